import itertools
import os
import pickle
import random
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import cloudpickle
import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from benchmarks import nodes
from cardhall import InputError
from cardhall.train.workers import WorkerError, Workers
from cardhall.train.workers.local import LocalProcesses
from cardhall.train.workers.tasks import dumps, loads, result_of
from tests.room.clients import eventually
from tests.room.test_store import has_ended

pytestmark = pytest.mark.xdist_group("workers")


@pytest.fixture(scope="module")
def two():
    with Workers(2) as workers:
        yield workers


@pytest.fixture(params=["one", "two"])
def workers(request, two):
    return two if request.param == "two" else Workers(1)


def test_results_come_in_the_order_of_the_tasks(workers):
    delays = [0.2, 0, 0.1, 0, 0]
    assert list(workers.map(lambda delay: time.sleep(delay) or delay, delays)) == delays


def test_only_a_few_tasks_are_taken_ahead(workers):
    tasks = itertools.count()
    assert list(itertools.islice(workers.map(abs, tasks), 3)) == [0, 1, 2]
    assert next(tasks) <= 3 + 2 * workers.size


def test_a_task_has_one_thread_and_its_arrays_are_the_callers_own(workers):
    def task(size):
        print("this must not mix with the reply")
        return np.arange(size), {pool["num_threads"] for pool in threadpool_info()}

    [(array, threads)] = workers.map(task, [10**6])
    array += 1
    assert (array[-1], threads) == (10**6, {1})


def test_the_same_processes_serve_every_map(two):
    pids = {pid for _ in range(5) for pid in two.map(lambda _: os.getpid(), range(4))}
    assert len(pids) <= 2
    assert os.getpid() not in pids


def test_an_exception_comes_back_and_is_not_retried(two, tmp_path):
    def fail(make_error):
        with (tmp_path / "runs").open("a") as runs:
            runs.write("x")
        raise make_error()

    with pytest.raises(KeyError, match=r"(?s)oops.*In the worker.*in fail"):
        list(two.map(fail, [lambda: KeyError("oops")]))
    with pytest.raises(RuntimeError, match=r"ValueError.*lock"):
        list(two.map(fail, [lambda: ValueError(threading.Lock())]))
    assert (tmp_path / "runs").read_text() == "xx"


def test_a_worker_killed_halfway_through_its_reply_costs_only_that_task(two, tmp_path):
    def task(number):
        with (tmp_path / "runs").open("a") as runs:
            runs.write(str(number))
        if number == 1 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            threading.Thread(target=die_once_writing, args=[sys._getframe()], daemon=True).start()
            return np.full(2 * 10**7, number)
        return np.full(1, number)

    def die_once_writing(frame):
        while frame.f_code.co_name != "serve":
            frame = frame.f_back
        main = threading.main_thread().ident
        while sys._current_frames()[main] is not frame:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGKILL)

    assert [each[-1] for each in two.map(task, range(4))] == [0, 1, 2, 3]
    assert sorted((tmp_path / "runs").read_text()) == list("01123")


def test_a_task_that_kills_every_worker_is_given_up(two):
    with pytest.raises(WorkerError, match=r"4 workers in a row died .* code 3"):
        list(two.map(os._exit, [3]))
    assert list(two.map(abs, [-1])) == [1]


def test_closing_does_not_wait_for_running_tasks():
    with Workers(2) as workers:
        results = workers.map(lambda seconds: time.sleep(seconds) or os.getpid(), [0, 3600, 3600])
        worker = psutil.Process(next(results))
    assert has_ended(worker)


def test_niceness_lowers_the_priority_of_the_workers_and_never_the_callers():
    own = os.nice(0)
    with Workers(2, niceness=3) as apart, Workers(1, niceness=3) as here:
        assert list(apart.map(os.nice, [0, 0])) == [min(own + 3, 19)] * 2
        assert list(here.map(os.nice, [0])) == [own]


def test_aborting_a_task_ends_what_it_started_and_frees_its_place(tmp_path):
    def stuck(_):
        child = subprocess.Popen(["sleep", "3600"])
        (tmp_path / str(child.pid)).touch()
        child.wait()

    with closing(LocalProcesses(1)) as processes:
        first = processes.submit(cloudpickle.dumps(stuck), pickle.dumps(None))
        second = processes.submit(pickle.dumps(abs), pickle.dumps(-1))
        eventually(lambda: any(tmp_path.iterdir()))
        [child] = [psutil.Process(int(file.name)) for file in tmp_path.iterdir()]
        processes.abort(first)
        assert result_of(processes.wait(second)) == 1
        eventually(lambda: has_ended(child))
    assert len(list(tmp_path.iterdir())) == 1  # it was not run again


@pytest.mark.parametrize("draw", [random.choice, random.random, np.random.choice, np.random.rand])
def test_a_function_imported_from_random_still_uses_the_seeded_global_generator(draw):
    assert loads(dumps(draw)) is draw


@pytest.mark.parametrize(("count", "ray"), [(0, None), (1.5, None), (True, None), (None, 6379)])
def test_bad_settings_are_refused(count, ray):
    with pytest.raises(InputError, match="must be"):
        Workers(count, ray)


TRAINER = """
import os, sys, time
from cardhall.support.progress import deferred_interrupt
from cardhall.train.workers import Workers

def work(task):
    open(task, "x").close()  # which fails if the task is run again
    while not os.path.exists(task + "-may-end"):
        time.sleep(0.02)
    return task

with deferred_interrupt() as interrupted, Workers(2, *sys.argv[1:]) as workers:
    print(*workers.map(work, ["first"]), interrupted.is_set(), flush=True)
    list(workers.map(work, ["endless"]))
"""


@pytest.fixture
def private_ray():
    with nodes.private_settings():
        yield


@pytest.mark.usefixtures("private_ray")
@pytest.mark.parametrize("ray", [[], ["local"]], ids=["cores", "ray"])
def test_workers_outlive_a_deferred_ctrl_c_but_not_their_driver(ray, tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", TRAINER, *ray],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as driver:
        try:
            eventually((tmp_path / "first").exists)
            os.killpg(driver.pid, signal.SIGINT)
            (tmp_path / "first-may-end").touch()
            assert driver.stdout.readline() == b"first True\n"
            eventually((tmp_path / "endless").exists)
            started = psutil.Process(driver.pid).children(recursive=True)
            listening = {
                each.laddr.ip.removeprefix("::ffff:")
                for process in started
                for each in process.net_connections()
                if each.status == psutil.CONN_LISTEN
            }
            commands = [" ".join(process.cmdline()) for process in started]
        finally:
            driver.kill()
    for process, command in zip(started, commands, strict=True):
        if re.match(r"ray::\w+Agent", command):  # no workers, and Ray leaves them a minute
            nodes.kill(process.pid)
    eventually(lambda: all(map(has_ended, started)))
    assert listening == ({"127.0.0.1"} if ray else set())
    assert not any("dashboard.py" in each for each in commands)  # it would call other hosts
