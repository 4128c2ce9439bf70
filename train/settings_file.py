"""The `settings.json` of a folder that a long job works in, and the lock that keeps it to one."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from cardhall.support.errors import InputError, brief
from cardhall.support.files import write_atomically
from cardhall.support.json_lines import read_objects
from cardhall.support.options import plain

SETTINGS_FILE = "settings.json"
LOCK_FILE = ".lock"
NEWEST_FORMAT = 3
_CLAIMED_FORMAT = 1


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder if need be, and refuses a second user. A process that dies holds nothing."""
    from filelock import FileLock, Timeout  # slow to import

    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / LOCK_FILE, blocking=False))
        except Timeout:
            raise InputError(
                f"another run is at work in {folder}; let it end, or stop it"
            ) from None
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror or error}") from None
        yield


def write_settings(folder: Path, settings: Mapping[str, Any], version: int) -> None:
    text = json.dumps({"format": version, **settings}, indent=2)
    write_atomically(folder / SETTINGS_FILE, f"{text}\n".encode())


@contextmanager
def saved_settings(folder: Path) -> Iterator[dict[str, Any]]:
    """The settings, with their `format`. An `InputError` about them gains the file's name."""
    file = folder / SETTINGS_FILE
    entries = list(islice(read_objects(file), 2))
    if len(entries) != 1:
        raise InputError(f"{file} must hold one JSON object")
    with entries[0].blamed() as saved:
        version = plain(saved.get("format"))
        if version not in range(1, NEWEST_FORMAT + 1):
            raise InputError(
                f"it has format {brief(version)}; this cardhall reads 1 to {NEWEST_FORMAT}"
            )
        yield saved | {"format": version}


@contextmanager
def claimed(folder: Path, settings: Mapping[str, Any]) -> Iterator[None]:
    """Locks the folder for a job that is new there, or that began there with the same settings."""
    with locked(folder):
        if not (folder / SETTINGS_FILE).exists():
            write_settings(folder, settings, _CLAIMED_FORMAT)
        with saved_settings(folder) as saved:
            if saved != json.loads(json.dumps({"format": _CLAIMED_FORMAT, **settings})):
                raise InputError("it has other settings; use those, or another folder")
        yield
