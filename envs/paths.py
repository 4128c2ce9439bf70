"""Paths as users give them."""

import os
from pathlib import Path

from cardhall.envs.errors import InputError, brief


def user_path(path: object) -> Path:
    """With `~` expanded where it can be; `Path.expanduser` raises where it cannot."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"expected a path, not {brief(path)}")
    return Path(os.path.expanduser(path))  # noqa: PTH111
