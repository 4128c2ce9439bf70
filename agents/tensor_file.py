"""Arrays with a versioned JSON header, as safetensors: reading one never runs code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cardhall.support.errors import InputError, brief
from cardhall.support.files import write_atomically
from cardhall.support.memory import memory_lacking

_KEY = "cardhall"


def write_tensors(path: Path, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]) -> None:
    """`header` has the file's `kind` and its `format` version."""
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_atomically(path, save(contiguous, {_KEY: json.dumps(header)}))


def read_tensors(
    path: Path, kind: str, newest_format: int
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        if lack := memory_lacking(path.stat().st_size):  # so whatever was written here can be read
            raise InputError(f"reading {path} needs {lack}")
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get(_KEY, "null"))
            _check_header(path, header, kind, newest_format)
            return {name: file.get_tensor(name) for name in file.keys()}, header  # noqa: SIM118
    except InputError:
        raise
    # The header may name a type that NumPy lacks, or a shape that it cannot make.
    except (AttributeError, RecursionError, SafetensorError, TypeError, ValueError) as error:
        cause = brief(str(error), 120)
        raise InputError(f"{path} is damaged, or no safetensors file: {cause}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def _check_header(path: Path, header: object, kind: str, newest_format: int) -> None:
    if not isinstance(header, dict) or header.get("kind") != kind:
        raise InputError(f"{path} is no cardhall {kind}")
    version = header.get("format")
    if type(version) is not int or version < 1:
        raise InputError(f"{path} is damaged: its format is {brief(version)}")
    if version > newest_format:
        raise InputError(
            f"{path} has format {brief(version)}, and this cardhall reads up to "
            f"{newest_format}; upgrade cardhall"
        )
