"""A real Ray cluster on this machine's loopback, whose nodes have one CPU each."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil

_HEAD = """
import sys, ray
from cardhall.train.workers.connection import connected
with connected("local", cores=1):
    print(ray.get_runtime_context().gcs_address, flush=True)
    sys.stdin.read()
"""
# As `ray start --address` does, which has no way to stay on the loopback.
_NODE = """
import sys, types
from ray.cluster_utils import Cluster
cluster = Cluster()
cluster.head_node = types.SimpleNamespace(gcs_address=sys.argv[1])  # which another process holds
cluster.add_node(wait=False, num_cpus=1)
print("started", flush=True)
sys.stdin.read()
"""
_SETTINGS = {
    "RAY_AUTH_TOKEN": secrets.token_hex(),  # or Ray would write one to the home folder
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # or whatever else runs on the machine would starve them
    # A dead node is noticed in 2 seconds rather than 20.
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_failure_threshold": "3",
}


@dataclass
class Cluster:
    address: str
    folder: str
    stack: ExitStack

    def add_node(self, **environment: str) -> subprocess.Popen[str]:
        node = self.stack.enter_context(_python([_NODE, self.address], self.folder, environment))
        self.stack.callback(kill, node.pid)
        if not node.stdout.readline():
            raise RuntimeError("a Ray node did not start")
        return node


@contextmanager
def cluster() -> Iterator[Cluster]:
    """With only its head node, which ends when its input closes."""
    with (
        private_settings() as folder,
        _python([_HEAD], folder, {}) as head,
        ExitStack() as stack,
    ):
        yield Cluster(head.stdout.readline().strip(), folder, stack)


@contextmanager
def private_settings() -> Iterator[str]:
    """Any Ray that starts within leaves its files in this folder, which is then removed."""
    with (
        TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        patch.dict(os.environ, _SETTINGS, RAY_TMPDIR=folder),
    ):
        yield folder


def kill(pid: int) -> None:
    """A process and all that it started, with no warning."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _python(arguments: list[str], folder: str, environment: dict) -> subprocess.Popen[str]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", *arguments]
    return subprocess.Popen(command, cwd=folder, env=os.environ | environment, **pipes)
