"""Where self-play learns, and how the workers' games get there."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import torch
from llvmlite.binding import get_host_cpu_features

from cardhall.support.errors import InputError, brief
from cardhall.train.self_play.rollout import Batch, Experience, Played, play
from cardhall.train.workers import Workers


def device_named(name: str) -> torch.device:
    """The name "auto" means a CUDA device if there is one, and otherwise the CPU."""
    name = name.strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, dtype=torch.float64, device=name).device  # the optimizer needs those
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot train on the device {brief(name)}: {cause[:200]}") from None


def has_bfloat16(device: torch.device) -> bool:
    """Whether it multiplies such numbers itself, at twice the speed or more."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and bool(get_host_cpu_features().get("avx512bf16"))


class Rollouts:
    """Plays batches of games on the workers, while the caller learns."""

    def __init__(self, workers: Workers, stack: ExitStack) -> None:
        self._workers = workers
        self._waiter = ThreadPoolExecutor(1)
        stack.callback(self._waiter.shutdown, cancel_futures=True)

    def start(self, batches: list[Batch]) -> Callable[[], list[Played]]:
        """Returns the function that waits for them."""
        games: Callable[[], list[Played]] = partial(list, self._workers.map(play, batches))
        return games if self._workers.in_this_process else self._waiter.submit(games).result

    def seconds_elsewhere(self, played: list[Played]) -> float:
        """The CPU time that this process's own clock leaves out."""
        return 0 if self._workers.in_this_process else sum(each.core_seconds for each in played)


def joined(parts: list[Experience], device: torch.device) -> Experience:
    """As tensors on the device."""
    columns = {}
    for name in vars(parts[0]):
        whole = torch.cat([torch.as_tensor(getattr(part, name)) for part in parts]).to(device)
        columns[name] = whole.view(torch.bfloat16) if whole.dtype == torch.int16 else whole
    return Experience(**columns)
