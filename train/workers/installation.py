"""What Ray runs on a node. It travels whole, so that it also runs where cardhall is missing."""

import hashlib
import socket
from importlib import import_module
from pathlib import Path
from typing import Any


def describe() -> tuple[str, str]:
    """The version of cardhall here, and a digest that tells two commits of one version apart."""
    digest = hashlib.blake2b()
    for part in ("support", "envs", "agents", "train"):
        folder = Path(import_module(f"cardhall.{part}").__path__[0])
        for source in sorted(path.read_text("utf-8") for path in folder.rglob("*.py")):
            digest.update(source.encode())
    return import_module("cardhall").__version__, digest.hexdigest()


def complaint(version: str, digest: str | None = None) -> str | None:
    """Why this node might not give the driver's numbers."""
    node = f"the Ray node {socket.gethostname()}"
    remedy = f"install the driver's {version} there"
    try:
        own = import_module("cardhall").__version__
    except Exception as error:  # a broken installation may raise anything
        return f"{node} cannot import cardhall ({error}); {remedy}"
    if own != version:
        return f"{node} has cardhall {own}; {remedy}"
    if digest is not None and digest != describe()[1]:
        return f"{node} has cardhall {own} with other source code; {remedy}"
    return None


def perform(version: str, function: bytes, task: bytes) -> Any:
    """A node may have joined since the others were checked."""
    return complaint(version) or import_module("cardhall.train.workers.tasks").perform(
        function, task
    )
