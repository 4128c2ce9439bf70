"""All that touches numba: compiling, the cache on disk, and three primitives."""

import gzip
import hashlib
import os
import pickle
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import serialize, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.extending import intrinsic, lower_builtin, overload_method, type_callable
from platformdirs import user_cache_path

from cardhall.support.files import write_atomically
from cardhall.support.memory import borrowed, local_record

_OPTIONS: dict[str, Any] = {
    "nogil": True,  # so that plain threads can share a batch
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Unless they are set, a function takes these two from whichever caller compiles it first.
    "fastmath": False,
    "forceinline": False,
}
_KEPT_SECONDS = 30 * 24 * 3600  # after its last use


def translate(function: Callable[..., Any], options: dict[str, bool], key: str | None) -> Any:
    """`function` as machine code, which is cached on disk if it has a `key`."""
    if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        return np.errstate(over="ignore")(function)  # hashes wrap around on purpose
    jit: Any = numba.njit
    dispatcher = jit(function, **_OPTIONS | options)
    if key is not None:
        dispatcher._cache = _DiskCache(f"{function.__module__}.{function.__qualname__}", key)
    return dispatcher


class _DiskCache(NullCache):
    """A file for each signature, named by all that its code depends on, and with a checksum.

    numba's own cache is unsafe here. It runs damaged code as it finds it, and two processes that
    compile different signatures at once can leave its index pointing at the wrong code.
    """

    def __init__(self, name: str, key: str) -> None:
        self._name = name
        self._key = key

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        path = self._path(sig, target_context)
        try:
            parts = pickle.loads(gzip.decompress(path.read_bytes()))
        except (OSError, EOFError, zlib.error):
            _begin_compiling()
            return None
        with suppress(OSError):
            path.touch()
        return CompileResult._rebuild(target_context, *parts)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses, which hold in this process alone
            return
        path = self._path(sig, cres.target_context)
        with suppress(OSError):  # with nowhere to write, the code serves this process alone
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, gzip.compress(serialize.dumps(cres._reduce()), 1))

    def _path(self, signature: Any, context: Any) -> Path:
        versions = numba.__version__, np.__version__
        target = context.codegen().magic_tuple(), os.environ.get("NUMBA_BOUNDSCHECK")
        text = repr((self._key, versions, target, [str(each) for each in signature]))
        return _cache_folder() / f"{self._name}-{hashlib.sha256(text.encode()).hexdigest()[:24]}.gz"


def _cache_folder() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen) / "cardhall" if chosen else user_cache_path("cardhall") / "compiled"


@cache
def _begin_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("cardhall is compiling; later runs will start at once.", file=sys.stderr)
    with suppress(OSError):
        for path in _cache_folder().glob("cardhall.*.gz"):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()


@intrinsic
def _count_bits(typing_context: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@overload_method(types.Integer, "bit_count")
def _bit_count(mask):  # type: ignore[no-untyped-def]
    """`mask.bit_count()`, for a mask that is not negative."""
    return lambda mask: _count_bits(mask)  # type: ignore[call-arg]


@intrinsic
def _leading_zeros(typing_context: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.ctlz(values[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), generate


@overload_method(types.Integer, "bit_length")
def _bit_length(mask):  # type: ignore[no-untyped-def]
    """`mask.bit_length()`, for a mask that is not negative."""
    return lambda mask: 64 - _leading_zeros(mask)  # type: ignore[call-arg]


@type_callable(borrowed)
def _type_of_borrowed(context: Any) -> Any:
    return lambda array: types.Array(array.dtype, array.ndim, array.layout)


@lower_builtin(borrowed, types.Array)  # type: ignore[untyped-decorator]
def _borrowed(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    array.meminfo = array.meminfo.type(None)  # which holds the count
    array.parent = array.parent.type(None)
    return array._getvalue()


@type_callable(local_record)
def _type_of_local_record(context: Any) -> Any:
    return lambda record_type: record_type.dtype


@lower_builtin(local_record, types.DType)  # type: ignore[untyped-decorator]
def _local_record(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    with builder.goto_entry_block():
        record = builder.alloca(context.get_data_type(signature.return_type))
    record.align = 32
    return record
