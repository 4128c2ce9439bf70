"""Refuses a batch that cannot fit, before any of it is allocated."""

from pathlib import Path

from cardhall.envs.errors import InputError

_SURELY_FITS = 2**26
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_memory(games: int, bytes_per_game: int) -> None:
    needed = games * bytes_per_game
    if needed > _SURELY_FITS and needed > (available := _available_bytes()):
        raise InputError(
            f"a batch of {games:,} games needs {needed / 1e9:,.1f} GB of memory, "
            f"but {available / 1e9:,.1f} GB is available"
        )


def _available_bytes() -> int:
    import psutil

    available = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(available, int(limit)) if limit.isdigit() else available
