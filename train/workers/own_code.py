"""Pickles an object together with the user's own modules, which another machine lacks."""

import io
import marshal
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, ModuleType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops its file's name, which errors quote
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


def own_modules() -> list[ModuleType]:
    """Those that are imported, and are not part of Python, of an installed package or of ours."""
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())

    def is_own(name: str, module: ModuleType) -> bool:
        file = str(object.__getattribute__(module, "__dict__").get("__file__"))  # wakes no lazy one
        return (
            file.endswith(".py")
            and not file.startswith(libraries)
            and name.partition(".")[0] != "cardhall"
            and module.__name__ == name
            and "site-packages" not in file
        )

    modules = list(sys.modules.items())
    return [each for name, each in modules if isinstance(each, ModuleType) and is_own(name, each)]


def dumps_with(modules: list[ModuleType], value: object) -> bytes:
    """What comes from `modules` is copied whole if it can be, and else named for an import."""
    try:
        with _by_value(modules):
            return dumps(value)
    except Exception:  # a module's variables may hold anything, and it may be on the nodes too
        return dumps(value)


@contextmanager
def _by_value(modules: list[ModuleType]) -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    added = [module for module in modules if module.__name__ not in already]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
