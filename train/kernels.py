"""Lets compiled loops work on torch's tensors, on the processor or on a CUDA device."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from cardhall.support.errors import InputError


class Kernels:
    def __init__(self, device: torch.device) -> None:
        if device.type not in ("cpu", "cuda") or device.index:
            raise InputError(
                f"games run on cpu or the first CUDA device, not on {device}; "
                "CUDA_VISIBLE_DEVICES says which is first"
            )
        if device.type == "cuda" and not find_spec("numba_cuda"):
            raise InputError("games on a CUDA device need numba-cuda: install cardhall[cuda]")
        self.device = device

    def zeros(self, dtype: DTypeLike, *shape: int) -> tuple[Tensor, Any]:
        """One piece of memory: as a tensor with a row of bytes for each row, and as an array."""
        *rows, last = shape
        width = last * np.dtype(dtype).itemsize
        raw = torch.zeros(*rows, width, dtype=torch.uint8, device=self.device)
        return raw.view(shape[0], -1), self._typed(raw, dtype)

    def copy_of(self, array: np.ndarray) -> Any:
        raw = torch.tensor(np.ascontiguousarray(array).view(np.uint8), device=self.device)
        return self._typed(raw, array.dtype)

    def ints(self, tensor: Tensor) -> Any:
        """A contiguous int64 tensor's own memory, as an array."""
        return self._typed(tensor.view(torch.uint8), np.int64)

    def run(self, function: Callable[..., None], rows: int, *arrays: Any) -> None:
        """`function(first, last, *arrays)` must treat each row of that range on its own."""
        if self.device.type == "cpu":
            function(0, rows, *arrays)
            return
        from cardhall.support.gpu_code import launch

        launch(function, rows, arrays, torch.cuda.current_stream().cuda_stream)

    def _typed(self, raw: Tensor, dtype: DTypeLike) -> Any:
        if self.device.type == "cpu":
            return raw.numpy().view(dtype)
        from cardhall.support.gpu_code import as_array

        return as_array(raw, np.dtype(dtype))
