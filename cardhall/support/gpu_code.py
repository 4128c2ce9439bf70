"""Runs the functions of `cardhall.support.compiled` on a CUDA device, through numba-cuda."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda import types
from numba.cuda.extending import overload_method

from cardhall.support.compiled import source_of

_THREADS_A_BLOCK = 64
_FEWEST_BLOCKS = 128  # numba warns of a smaller launch
_MOST_REGISTERS = 128  # these threads mostly wait for memory, so it pays to have more of them
_specialized: dict[Callable[..., None], Any] = {}  # typing records takes longer than a launch


def as_array(raw: Any, dtype: np.dtype[Any]) -> Any:
    """A device's bytes, such as a tensor's, as an array that a kernel can take."""
    return cuda.as_cuda_array(raw, sync=False).view(dtype)


def launch(function: Callable[..., None], rows: int, arrays: tuple[Any, ...], stream: int) -> None:
    """Queues `function(row, row + 1, *arrays)` for each row, in a thread of its own.

    It checks no bounds and raises nothing. A function's arrays must keep their types.
    """
    if function not in _specialized:
        _specialized[function] = kernel_of(function).specialize(rows, arrays)
    blocks = max(-(-rows // _THREADS_A_BLOCK), _FEWEST_BLOCKS)
    _specialized[function][blocks, _THREADS_A_BLOCK, _stream(stream)](rows, arrays)


def kernel_of(function: Callable[..., None]) -> Any:
    for_rows = _translated(function)

    def kernel(rows: int, arrays: tuple[Any, ...]) -> None:
        row = cuda.grid(1)
        if row < rows:
            for_rows(row, row + 1, *arrays)

    return cuda.jit(kernel, max_registers=_MOST_REGISTERS)


@cache
def _stream(handle: int) -> Any:
    return cuda.external_stream(handle)


@cache
def _translated(function: Callable[..., Any]) -> Any:
    """A copy for the device, which calls the device's copies of other compiled functions."""
    source = source_of(function)
    assert source is not None
    used = {name: source.__globals__.get(name) for name in source.__code__.co_names}
    callees = {name: _translated(each) for name, each in used.items() if source_of(each)}
    return cuda.jit(FunctionType(source.__code__, source.__globals__ | callees), device=True)


@overload_method(types.Integer, "bit_count", target="cuda")
def _bit_count(mask):  # type: ignore[no-untyped-def]
    return lambda mask: np.int64(cuda.popc(np.int64(mask)))
