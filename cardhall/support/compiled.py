"""Marks the functions that numba compiles. numba itself loads when the first one is called.

With `NUMBA_DISABLE_JIT=1` they all run as plain Python, and a debugger can step through them.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cached_property, update_wrapper
from operator import attrgetter
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PACKAGE = Path(__file__).parent.parent
_LAYERS = ("support", "envs", "agents", "train")  # each imports only from those before it
_CONSTANTS = (int, float, str, bytes, np.generic, np.dtype, type(None))
_source_hashes: dict[str, str | None] = {}  # by module


def compiled(function: _Function) -> _Function:
    """For a function whose callers vouch for every index: it checks no bounds."""
    return cast(_Function, _Compiled(function))


def one_signature(function: _Function) -> _Function:
    """As `compiled`, for callers that also vouch for the types and layouts of their first call.

    Looking up the types is half the cost of a call.
    """
    return cast(_Function, _OneSignature(function))


def inlined(function: _Function) -> _Function:
    """As `compiled`, for a function that costs less than a call to it."""
    return cast(_Function, _Compiled(function, forceinline=True))


def elementwise(function: _Function) -> _Function:
    """For arithmetic that Python calls as it is, on arrays too, and compiled code inlines."""
    return cast(_Function, _Elementwise(function, forceinline=True))


def bounds_checked(function: _Function) -> _Function:
    """For a loop over arrays that a user may have made: a wrong index raises `IndexError`."""
    return cast(_Function, _Compiled(function, boundscheck=True))


def fast_math(function: _Function) -> _Function:
    """As `compiled`, but sums of floats may be reordered, so that they can use vectors."""
    return cast(_Function, _Compiled(function, fastmath=True))


def record_type(**fields: Any) -> np.dtype[Any]:
    """A structured type whose fields read as attributes, in compiled code and in Python alike."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


class _Compiled:
    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        update_wrapper(self, function)
        self._function = function
        self._options = options
        _source_hashes.clear()  # its module may have been loaded anew, from a changed file

    # As a property, it leads straight to the machine code, with no Python call in between.
    __call__ = property(attrgetter("_machine_code"))

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @cached_property
    def _numba_type_(self) -> Any:
        """What numba asks of a function that compiled code calls, and builds into the caller."""
        from cardhall.support.machine_code import translate

        options = self._options | {"no_cpython_wrapper": True}  # which takes as long as the rest
        # Kept here, as its type holds it only weakly.
        self._callee = translate(_named_apart(self._function), options, None)
        return self._callee._numba_type_

    @cached_property
    def _machine_code(self) -> Any:
        from cardhall.support.machine_code import translate

        return translate(_named_apart(self._function), self._options, _cache_key(self))


class _Elementwise(_Compiled):
    __call__ = property(attrgetter("_function"))


class _OneSignature(_Compiled):
    __call__ = property(attrgetter("_entry_point"))

    def _entry_point(self, *arguments: Any) -> Any:
        """Serves the first call, and puts the machine code in its own place."""
        dispatcher = self._machine_code
        answer = dispatcher(*arguments)
        if hasattr(dispatcher, "signatures"):  # or it is plain Python
            vars(self)["_entry_point"] = dispatcher.compile(dispatcher.signatures[0])
        return answer


def _named_apart(function: Any) -> Callable[..., Any]:
    """A closure's copy whose name tells what it captures, or any other function as it is.

    Cached machine code is linked by name, so two closures of one name could run each other's code.
    """
    if "<locals>" not in function.__qualname__:
        return cast(FunctionType, function)
    digest = hashlib.sha256(_describe(function, set()).encode()).hexdigest()[:16]
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = f"{function.__name__}_{digest}"
    return copy


def _cache_key(function: _Compiled) -> str | None:
    """All that a function's machine code depends on, or None if it must not be cached."""
    modules: set[str] = set()
    description = _describe(function, modules)
    hashes = [_source_hash(module) for module in sorted(modules)]
    return None if None in hashes else repr((description, hashes))


def _describe(value: Any, modules: set[str]) -> str:
    """A function and all that it captures, as text. Adds the modules of their code to `modules`."""
    if isinstance(value, _Compiled):
        return _describe(value._function, modules) + repr(value._options)
    if isinstance(value, FunctionType):
        modules.add(value.__module__)
        name = f"{value.__module__}.{value.__qualname__}"
        if "<locals>" not in name:
            return name
        captured = (value.__defaults__, *(cell.cell_contents for cell in value.__closure__ or ()))
        return f"{name}:{value.__code__.co_firstlineno}{_describe(captured, modules)}"
    if isinstance(value, tuple):
        fields = getattr(value, "_fields", "")
        return f"{fields}({', '.join(_describe(each, modules) for each in value)})"
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if not isinstance(value, _CONSTANTS):
        modules.add("")  # its text may not tell all, and no hash of source covers it
    return repr(value)


def _source_hash(module: str) -> str | None:
    """A hash of all the source that a module can reach, or None if its code must not be cached.

    Machine code has its callees and constants built in, so the module's own file is not enough.
    """
    package, _, inner = module.partition(".")
    layer = inner.partition(".")[0]
    if package != "cardhall" or layer not in _LAYERS:
        return None
    if module not in _source_hashes:
        layers = _LAYERS[: _LAYERS.index(layer) + 1]
        # Once a file has changed under a running program, its source and its code may differ.
        # In a zip archive, there are no files to hash.
        unchanged = _PACKAGE.is_dir() and all(
            _hash_of(each) == _HASHES_AT_IMPORT[each] for each in layers
        )
        hashes = "".join(_HASHES_AT_IMPORT[each] for each in layers)
        _source_hashes[module] = hashes if unchanged else None
    return _source_hashes[module]


def _hash_of(layer: str) -> str:
    digest = hashlib.sha256(sys.version.encode())
    for path in sorted(_folder_of(layer).rglob("[!.]*.py")):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def _folder_of(layer: str) -> Path:
    """Inside the package when it is installed, and beside it in a checkout."""
    inside = _PACKAGE / layer
    return inside if inside.is_dir() else _PACKAGE.parent / layer


_HASHES_AT_IMPORT = {layer: _hash_of(layer) for layer in _LAYERS}
