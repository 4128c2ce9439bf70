"""Times workloads side by side on one core."""

import os
import platform
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path

import numpy as np

Workload = Callable[[], int]  # does a little work, and returns how many decisions that was
Tables = dict[str, list[dict[str, str]]]


@contextmanager
def one_core() -> Iterator[None]:
    """Where the system allows, keeps this process and the threads that it starts on one core."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def rate(workload: Workload, seconds: float) -> float:
    started, decisions = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        decisions += workload()
    return decisions / elapsed


def race(
    workloads: dict[str, Workload], rounds: int = 9, seconds: float = 0.4
) -> dict[str, np.ndarray]:
    """Each workload's rate in every round. Taking turns spreads the machine's moods over all."""
    for workload in workloads.values():
        workload()
    rates = [[rate(workload, seconds) for workload in workloads.values()] for _ in range(rounds)]
    return dict(zip(workloads, np.transpose(rates), strict=True))


def spread(ratios: np.ndarray) -> str:
    """The median of the rounds, and their range."""
    decimals = 0 if np.median(ratios) >= 100 else 1 if np.median(ratios) >= 5 else 2
    low, middle, high = (f"{value:,.{decimals}f}" for value in np.percentile(ratios, [0, 50, 100]))
    return f"{middle} ({low} to {high})"


def processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor()


def machine() -> str:
    installed = {each.name.lower().replace("_", "-"): each.version for each in distributions()}
    wanted = ("numpy", "open-spiel", "rlcard", "pettingzoo", "pgx", "stable-baselines3")
    versions = ", ".join(f"{name} {installed[name]}" for name in wanted if name in installed)
    return (
        f"{processor()}, {os.cpu_count()} cores; Python {platform.python_version()},\n{versions}."
    )
