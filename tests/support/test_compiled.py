"""The cache of machine code, tried on a small copy of the package in processes of its own."""

import os
import pty
import shutil
import subprocess
import sys

import pytest

from tests.games import ROOT

CALLEE = """from cardhall.support.compiled import inlined
@inlined
def step(number):
    return number + {}
"""
CALLER = """from cardhall.envs.callee import step
from cardhall.support.compiled import compiled
@compiled
def twice(number):
    return step(step(number))
"""
FACTORIES = """from cardhall.support.compiled import compiled
def adding(amount):
    @compiled
    def step(number):
        for _ in range(amount):  # too long for LLVM to inline, so it is linked by name
            number = len([0] * number + [0])
        return number
    return step
def repeating(step):
    @compiled
    def loop(number):
        return step(step(number))
    return loop
"""
CALL = "from cardhall.envs.caller import twice; {}; print(twice(0))"
PLAY = """
import hashlib, numpy as np
from cardhall.envs import big2, big_small
digest, rng = hashlib.sha256(), np.random.default_rng(0)
for game, rules in RULES:
    engine = game.GAME.engine(GAMES, seed=0, auto_reset=True, **rules)
    encoding = game.GAME.configure(**rules)
    stepper = encoding.stepper(engine)
    for _ in range(90):
        view = engine.view()
        shown = stepper.observe_with_masks(np.arange(GAMES))
        actions = encoding.to_actions(view, view.legal.sample(rng))
        payoffs = engine.step(stepper.to_moves(np.arange(GAMES), actions)).payoffs
        for array in (encoding.observe(view), encoding.mask(view), *shown, payoffs):
            digest.update(array.tobytes())
digest = digest.hexdigest()
"""
RULES = "[(big2, {}), (big2, {'preset': 'taiwan'}), (big2, {'fours': True}), (big_small, {})]"


@pytest.fixture
def package(tmp_path):
    shutil.copytree(ROOT / "cardhall/support", tmp_path / "cardhall/support")
    (tmp_path / "cardhall/envs").mkdir()
    (tmp_path / "cardhall/__init__.py").touch()
    (tmp_path / "cardhall/envs/__init__.py").touch()
    (tmp_path / "cardhall/envs/callee.py").write_text(CALLEE.format(1))
    (tmp_path / "cardhall/envs/caller.py").write_text(CALLER)
    return tmp_path


def call(package, first="pass"):
    """The answer, and whether a terminal was told of compiling."""
    reader, terminal = pty.openpty()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package / "cache"), "PYTHONPATH": ""}
    command = [sys.executable, "-B", "-c", CALL.format(first)]
    answer = subprocess.check_output(command, cwd=package, env=environment, stderr=terminal)
    os.write(terminal, b".")
    told = b"compiling" in os.read(reader, 10_000)
    os.close(reader)
    os.close(terminal)
    return int(answer), told


def test_cached_code_is_used_until_a_callee_changes_or_the_file_is_damaged(package):
    assert call(package) == (2, True)
    assert call(package) == (2, False)
    (cached,) = (package / "cache").rglob("*.gz")
    damaged = bytearray(cached.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    cached.write_bytes(damaged)
    assert call(package) == (2, True)
    assert cached.read_bytes() != damaged
    (package / "cardhall/envs/callee.py").write_text(CALLEE.format(5))
    assert call(package) == (10, True)


def test_code_from_before_an_edit_is_not_cached_as_the_new(package):
    edit = f"open('cardhall/envs/callee.py', 'w').write({CALLEE.format(5)!r})"
    assert call(package, edit)[0] == 2
    assert call(package)[0] == 10


def test_a_module_that_is_edited_and_reloaded_runs_its_new_code(package):
    edited = CALLER.replace("step(step(number))", "step(number)")
    reload = (
        f"twice(0); open('cardhall/envs/caller.py', 'w').write({edited!r}); import importlib, sys;"
        "twice = importlib.reload(sys.modules['cardhall.envs.caller']).twice"
    )
    assert call(package, reload)[0] == 1


def test_closures_of_one_name_keep_their_own_code_when_cached_by_different_processes(package):
    (package / "cardhall/envs/loops.py").write_text(FACTORIES)

    def run(steps):
        made = f"[repeating(adding(each)) for each in {steps}]"
        total = "lambda _: sum(100**i * loop(0) for i, loop in enumerate(loops))"
        return call(package, f"from cardhall.envs.loops import *; loops = {made}; twice = {total}")

    assert run([1]) == (2, True)
    assert run([3]) == (6, True)
    assert run([1, 3]) == (602, False)


def test_a_closure_over_the_users_code_is_not_cached(package):
    (package / "cardhall/envs/loops.py").write_text(FACTORIES)
    use = "import mine; from cardhall.envs.loops import *; twice = repeating(mine.step)"
    for step in (1, 5):
        (package / "mine.py").write_text(CALLEE.format(step))
        assert call(package, use)[0] == 2 * step


def test_with_nowhere_to_write_it_compiles_in_memory(package):
    (package / "cache").touch()
    assert call(package) == (2, True)


@pytest.mark.parametrize(
    ("setting", "games"), [("NUMBA_DISABLE_JIT", 2), ("NUMBA_BOUNDSCHECK", 300)]
)
def test_the_engines_play_the_same_as_python_and_with_bounds_checks(setting, games):
    code, here = PLAY.replace("RULES", RULES).replace("GAMES", str(games)), {}
    exec(code, here)
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", f"{code}print(digest)"]
    there = subprocess.check_output(command, env=os.environ | {setting: "1"}, text=True)
    assert there.strip() == here["digest"]
