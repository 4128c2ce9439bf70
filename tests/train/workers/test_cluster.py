"""On a real cluster of two nodes."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import psutil
import pytest

import cardhall
from benchmarks import nodes
from cardhall import AgentError
from cardhall.cli import main
from cardhall.train import arena, self_play
from cardhall.train.workers import WorkerError, Workers
from cardhall.train.workers.cluster import installation, mismatch, perform_on_node
from examples import nim
from tests.games import ROOT
from tests.room.clients import eventually

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """What is put in `site` comes first on the second node's import path."""
    site = tmp_path_factory.mktemp("site")
    with nodes.cluster() as started, pytest.MonkeyPatch.context() as patch:
        # Ray would let workers import from the working folder, which another machine lacks.
        patch.chdir(tmp_path_factory.mktemp("driver"))
        path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep)
        second = started.add_node(PYTHONPATH=path, NODE="second")
        yield SimpleNamespace(address=started.address, site=site, second=second)


@pytest.fixture
def refusal(capfd, tmp_path):
    def refusal(address, after_rays_warnings=False):
        command = f"evaluate big2 random --games 8 --record {tmp_path / 'games.jsonl'} --ray"
        assert main([*command.split(), address]) == 2
        assert not (tmp_path / "games.jsonl").exists()
        out, errors = capfd.readouterr()
        *earlier, last = errors.splitlines()
        assert out == ""
        assert after_rays_warnings or not earlier, errors
        return last

    return refusal


@pytest.mark.parametrize("address", ["", "nowhere", "ray://a:1", "a:b", "a:99999", ":1", "[a:1"])
def test_a_malformed_address_is_refused(refusal, address):
    assert "must be 'local', 'auto' or the head node's HOST:PORT" in refusal(address)


@pytest.mark.usefixtures("cluster")  # for its token, without which Ray does not even try
def test_an_address_without_ray_is_refused(refusal):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{server.getsockname()[1]}"
        assert f"cannot reach Ray at {address}" in refusal(address)
        server.listen()
        assert "not the head of a Ray cluster" in refusal(address, after_rays_warnings=True)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (RuntimeError("No node info found matching attributes: ''"), "ray start --address {}"),
        (ConnectionError("Could not find any running Ray instance."), "found no Ray cluster"),
    ],
    ids=["not-joined", "none-running"],
)
def test_rays_own_refusals_become_advice(refusal, cluster, error, advice):
    """In Ray's words. The first takes it a minute, and the second needs a machine with no Ray."""
    with patch("ray.init", side_effect=error):
        assert advice.format(cluster.address) in refusal(cluster.address)


IMPORTED_FIRST = """
import os, ray
from unittest.mock import patch
from cardhall.train.workers import WorkerError, Workers

for set_too_late in ({}, {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}):
    os.environ.update(set_too_late)
    with (
        patch("ray.init") as init,
        patch("ray.util.get_node_ip_address", return_value="127.0.1.1") as route_lookup,
    ):
        try:
            Workers(ray="local").start()
        except WorkerError as error:
            print(init.called, route_lookup.called, error)
"""


def test_a_local_cluster_that_would_listen_on_the_network_is_refused_before_it_starts():
    environment = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    command = [sys.executable, "-c", IMPORTED_FIRST]
    plain, too_late = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert plain.startswith("False False a local Ray cluster would listen on the network")
    assert too_late.startswith("False True a local Ray cluster would listen on the network")


def test_a_missing_extra_is_named(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "pip install 'cardhall[ray]'" in refusal("local")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise ModuleNotFoundError('No module named cardhall')", "cannot import cardhall"),
        ("__version__ = '0.0.1'", "has cardhall 0.0.1"),
    ],
    ids=["missing", "older"],
)
def test_a_node_without_the_drivers_cardhall_is_named(refusal, cluster, source, cause):
    (cluster.site / "cardhall.py").write_text(source)
    try:
        assert f"the Ray node {socket.gethostname()} {cause}" in refusal(cluster.address)
    finally:
        (cluster.site / "cardhall.py").unlink()


def test_other_source_code_and_late_nodes_are_caught_too():
    assert mismatch(*installation()) is None
    assert "other source code" in mismatch(cardhall.__version__, "another digest")
    assert "install the driver's 9.9" in perform_on_node("9.9", b"", b"")


def test_ctrl_c_ends_a_match_and_its_tasks_with_one_line(cluster, tmp_path):
    (tmp_path / "bot.py").write_text(
        "import os, time\n"
        "def play(turn):\n"
        f"    os.mkdir({str(tmp_path)!r} + f'/{{os.getpid()}}.pid')\n"
        "    time.sleep(3600)\n"
    )
    command = f"-m cardhall evaluate big2 {tmp_path}/bot.py:play --ray auto"
    with subprocess.Popen(
        [sys.executable, *command.split()],
        env=os.environ | {"RAY_ADDRESS": cluster.address},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as driver:
        try:
            eventually(lambda: any(tmp_path.glob("*.pid")) or driver.poll() is not None)
            os.killpg(driver.pid, signal.SIGINT)
            assert driver.communicate(timeout=30)[0] == b"cardhall: interrupted\n"
        finally:
            driver.kill()
    assert driver.returncode == 130
    eventually(lambda: not any(psutil.pid_exists(int(f.stem)) for f in tmp_path.glob("*.pid")))


def test_rays_report_of_a_dead_worker_stays_out_of_the_json(cluster, tmp_path):
    (tmp_path / "bot.py").write_text(
        "import os, pathlib\n"
        f"died = pathlib.Path({str(tmp_path / 'died')!r})\n"
        "def play(turn):\n"
        "    if 'RAY_JOB_ID' in os.environ and not died.exists():\n"
        "        died.touch()\n"
        "        os._exit(1)\n"
        "    return turn.legal[0]\n"
    )
    line = f"evaluate big-small {tmp_path}/bot.py:play --against random --games 4 --json --ray"
    command = [sys.executable, "-m", "cardhall", *line.split(), cluster.address]
    done = subprocess.run(command, capture_output=True, check=True)
    assert json.loads(done.stdout)[0]["games"] == 4
    assert b"worker died" in done.stderr


class Stubborn:
    def choose(self, view):
        return view.legal.moves[view.legal.offsets[:-1]]


class TestConnected:
    @pytest.fixture(scope="class")
    @staticmethod
    def workers(cluster):
        with Workers(ray=cluster.address) as workers:
            yield workers

    def test_both_nodes_work_and_arrays_come_back_writable(self, workers, tmp_path):
        def meet(size):
            (tmp_path / os.environ.get("NODE", "head")).touch()
            while len(list(tmp_path.iterdir())) < 2:
                time.sleep(0.02)
            return np.arange(size)

        for array in workers.map(meet, [10**6] * 2):
            array += 1
            assert array[-1] == 10**6
        assert workers.size == 2

    def test_the_numbers_and_records_are_those_of_one_core(self, workers, cluster, tmp_path):
        def results(record, **where):
            return [
                arena.evaluate("big2", "random", "greedy", 1100, 1, players=2, **where),
                arena.compare("big-small", "kelly", "random", "shield", 20, record=record, **where),
                arena.tournament(
                    "big-small", ["kelly", "random"], precision=0.2, rounds=10, **where
                ),
                arena.benchmark("big-small", "bluffer", games=8, **where),
                record.read_bytes(),
            ]

        workers.start()
        assert results(tmp_path / "a", ray=cluster.address) == results(tmp_path / "b", workers=1)
        with pytest.raises(WorkerError, match=f"connected to Ray at {cluster.address}, not"):
            arena.evaluate("big2", "random", "random", ray="127.0.0.1:1")

    def test_agents_that_only_the_driver_has_can_play(self, workers, tmp_path):
        own = tmp_path / "own"

        def ratings(workers):
            def last_to_be_loaded():
                shutil.rmtree(own)
                return Stubborn()

            shutil.copytree(ROOT / "tests/formats/big2-run-1", own / "run")
            (own / "picking.py").write_text("from random import choice\npick = lambda x: choice(x)")
            (own / "bot.py").write_text("import picking\nplay = lambda t: picking.pick(t.legal)")
            field = [f"{own}/bot.py:play", own / "run", last_to_be_loaded]
            return arena.tournament("big2", field, 4, workers=workers, players=2)

        assert ratings(workers) == ratings(1)

    def test_a_game_from_outside_can_be_played(self, workers):
        def by_name(view, rng):
            return cardhall.agents.load("nim", "random", seed=0).policy(view, rng)

        cardhall.register_game(nim.GAME)
        cardhall.agents.register("nim", "stubborn", Stubborn)
        match = partial(arena.evaluate, "nim", by_name, "stubborn", 100)
        assert match(workers=workers) == match(workers=1)

    @pytest.mark.parametrize("game", ["big2", "nim"])
    def test_self_play_learns_the_same_weights_as_on_one_core(
        self, workers, cluster, game, tmp_path
    ):
        def weights(name, **where):
            tiny = {"games": 60, "batches": 3, "width": 24, "checks": 1, "check_games": 8}
            steps = 3000 if game == "big2" else 400
            settings = self_play.Settings(game, steps=steps, threads=1, **tiny, **where)
            return (self_play.train(settings, tmp_path / name) / "agent.safetensors").read_bytes()

        cardhall.register_game(nim.GAME)
        workers.start()
        with patch("ray.get", wraps=sys.modules["ray"].get) as fetched:
            on_ray = weights("ray", ray=cluster.address)
        assert fetched.call_count > 2 + 3  # the nodes' checks, and more than one update
        assert on_ray == weights("here", workers=1)

    def test_a_failing_agent_is_reported_as_on_one_core(self, workers):
        messages = set()
        for each in (workers, 1):
            with pytest.raises(AgentError, match=r"ZeroDivision.*test_cluster.py:\d") as error:
                arena.evaluate("big2", lambda turn: 1 / 0, "lowest", 8, workers=each)
            messages.add(str(error.value))
        assert len(messages) == 1

    def test_a_task_that_always_runs_out_of_memory_is_given_up(self, workers):
        """Ray's own retries are off, so this is how its memory monitor's verdict arrives."""
        workers.start()
        ray = sys.modules["ray"]
        with (
            patch("ray.get", side_effect=ray.exceptions.OutOfMemoryError("killed")) as fetched,
            pytest.raises(WorkerError, match="ran out of memory 4 times"),
        ):
            list(workers.map(abs, [-1]))
        assert len({call.args for call in fetched.call_args_list}) == 4
        assert list(workers.map(abs, [-1])) == [1]

    @pytest.mark.parametrize("victim", ["worker", "node"])
    def test_a_death_loses_nothing_and_counts_nothing_twice(
        self, workers, cluster, victim, tmp_path
    ):
        node, killed = cluster.second.pid, tmp_path / "killed"

        def play(view, rng):
            if os.environ.get("NODE") == "second" and not killed.exists():
                # By its second leg, the node holds the reply to its first.
                if view.seat[0] != int(os.environ.setdefault(victim, str(view.seat[0]))):
                    killed.touch()
                    if victim == "node":
                        for process in psutil.Process(node).children(recursive=True):
                            if process.pid != os.getpid():
                                process.kill()
                    os.kill(os.getpid(), signal.SIGKILL)
            elif "RAY_JOB_ID" in os.environ and not killed.exists():
                time.sleep(0.02)  # which leaves legs for the second node
            return view.legal.sample(rng)

        play.games_at_once = 4
        match = partial(arena.evaluate, "big-small", play, "random", 120)
        assert match(workers=workers, record=tmp_path / "a") == match(
            workers=1, record=tmp_path / "b"
        )
        assert killed.exists()
        assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
