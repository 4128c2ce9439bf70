"""Imports an agent or a game from the user's own module or file."""

import contextlib
import hashlib
import importlib
import importlib.util
import re
import sys
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from cardhall.support.errors import InputError
from cardhall.support.files import user_path

_REFERENCE = re.compile(r".+:[^\W\d][\w.]*")


def is_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text.strip()))


def import_reference(text: str) -> Any:
    """What "file.py:attr" or "module:attr" names. A module may be in the working folder."""
    place, _, attribute = text.strip().rpartition(":")
    try:
        # What the code prints must not mix with results on standard output.
        with contextlib.redirect_stdout(sys.stderr):
            is_file = place.lower().endswith(".py")
            module = _import_file(user_path(place)) if is_file else _import_module(place)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"importing {place} raised {error!r}") from error
    try:
        return attrgetter(attribute)(module)
    except AttributeError:
        raise InputError(f"{place} has nothing named {attribute!r}") from None


def _import_module(name: str) -> ModuleType:
    with _importing_from(Path.cwd()):
        return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"no file at {str(path)!r}")
    path = path.resolve()
    # A name of its own keeps a file called random.py, say, from replacing that module.
    digest = hashlib.blake2b(bytes(path) + path.read_bytes(), digest_size=8).hexdigest()
    name = f"_cardhall_agent_{digest}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or spec.loader is None:
            raise InputError(f"{path} is no Python file")
        with _importing_from(path.parent):
            sys.modules[name] = module = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
    return sys.modules[name]


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Makes `folder` importable, and has the modules that come from it copied whole.

    The arena hands each batch of deals a copy of the agent. With its module's variables in that
    copy, a module-level random generator cannot make the result depend on the workers.
    """
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        file = Path(getattr(sys.modules[name], "__file__", None) or "")
        installed = "site-packages" in file.parts or name.partition(".")[0] == "cardhall"
        if file.suffix == ".py" and file.is_relative_to(folder) and not installed:
            cloudpickle.register_pickle_by_value(sys.modules[name])
