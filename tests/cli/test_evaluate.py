import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from cardhall.cli import main
from cardhall.cli.arguments import lineup
from cardhall.envs import big2
from cardhall.envs.core.registry import Suite, Track
from cardhall.support.errors import WriteError
from cardhall.train import arena
from cardhall.train.arena.matches import find_suite
from tests.games import ROOT

RUN = ROOT / "tests/formats/big2-run-1"


@pytest.fixture(autouse=True)
def own_journals(tmp_path, monkeypatch):
    monkeypatch.setattr("cardhall.train.arena.journal.user_state_path", lambda name: tmp_path)


def test_two_methods_are_compared_and_their_curves_drawn(run, tmp_path):
    for name in ("a-1", "a-2", "b-1", "b-2", "b-3"):
        shutil.copytree(RUN, tmp_path / name)
    line = "evaluate big2 --runs a-* --against lowest --games 8"
    (row,) = json.loads(run(f"{line} --compare b-* --json --curves bands.png"))
    assert (row["runs"], len(row["other_by_run"]), row["difference_mean"]) == (
        2,
        3,
        pytest.approx(0),
    )
    assert json.loads(run(f"{line} --runs b-* --json")) == [row]
    assert "a-2" in run(line)
    assert (tmp_path / "bands.png").stat().st_size > 10_000


def test_the_agent_may_still_follow_a_flag(run):
    assert run("evaluate big2 --games 8 greedy") == run("evaluate big2 greedy --games 8")


def test_a_command_resumes_in_its_second_match(run, tmp_path):
    (tmp_path / "bot.py").write_text(
        "import os\n"
        "def play(view, rng):\n"
        "    assert not (os.path.exists('broken') and view.seat.max() == 2)\n"
        "    return view.legal.sample(rng)\n"
    )
    tables = "--against lowest --against lowest,lowest,bot.py:play"
    line = f"evaluate big2 random {tables} --games 40 --json"
    whole = run(f"{line} --deals whole.csv")
    (tmp_path / "broken").touch()
    errors = run(f"{line} --record games.jsonl", status=2).splitlines()
    assert f"{arena.evaluate('big2', 'random', 'lowest', 40).payoff} per game over 40" in errors[0]
    assert "over 30 finished games" in errors[1]
    assert "--resume" in errors[2]
    (tmp_path / "broken").unlink()
    assert run(f"{line} --record games.jsonl --deals deals.csv --resume") == whole
    assert (tmp_path / "deals.csv").read_text() == (tmp_path / "whole.csv").read_text()
    assert len((tmp_path / "games.jsonl").read_text().splitlines()) == 80


BREAKABLE = (
    "import os\n"
    "def play(view, rng):\n"
    "    assert not os.path.exists('broken-{}')\n"
    "    return view.legal.sample(rng)\n"
)


@pytest.mark.parametrize(
    "line",
    [
        "benchmark big2 a.py:play b.py:play",
        "evaluate big2 random --games 8 --against a.py:play --against b.py:play",
    ],
    ids=["benchmark", "evaluate"],
)
def test_what_a_command_had_finished_is_not_played_again(run, tmp_path, monkeypatch, line):
    small = Suite("v1", 8, 0, {"random": Track("random")})
    monkeypatch.setitem(vars(big2.GAME), "benchmarks", [small])
    for name in "ab":
        (tmp_path / f"{name}.py").write_text(BREAKABLE.format(name))
    whole = run(line)
    (tmp_path / "broken-b").touch()
    run(line, status=2)
    run(line.replace(" --against b.py:play", "").replace(" b.py:play", ""))  # only its first part
    (tmp_path / "broken-b").rename(tmp_path / "broken-a")
    assert run(f"{line} --resume") == whole


def test_nothing_that_an_agent_prints_reaches_the_json(tmp_path):
    (tmp_path / "loud.py").write_text(
        "import atexit, os, sys, numpy as np\n"
        "atexit.register(print, 'bye')\n"
        "class Loud:\n"
        "    def __init__(self): print('made')\n"
        "    def reseed(self, seed): np.random.seed(seed); print('seeded', file=sys.__stdout__)\n"
        "    def choose(self, view):\n"
        "        os.write(1, b'thinking')\n"
        "        return view.legal.moves[view.legal.offsets[:-1]]\n"
    )
    command = [sys.executable, "-m", "cardhall", "evaluate", "big-small", "loud.py:Loud", "--json"]
    done = subprocess.run([*command, "--games=4"], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout)[0]["games"] == 4
    assert all(word in done.stderr for word in (b"made", b"seeded", b"thinking", b"bye"))


def test_a_trained_agent_under_other_rules_says_so_once(capsys):
    arena.evaluate("big2", RUN, "lowest", 8)
    assert capsys.readouterr().err == ""
    arena.evaluate("big2", RUN, RUN, 8, payment="winner")
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith("learned under payment=pairwise, and plays here under payment=winner")


def test_an_agent_that_cannot_play_says_so_before_any_game(run, tmp_path):
    line = "tournament big-small random counter champion --rule rounds=14 --record games.jsonl"
    (message,) = run(line, status=2).splitlines()
    assert message.startswith("cardhall: champion cannot play here: the champion has no values")
    assert not (tmp_path / "games.jsonl").exists()


def test_a_partial_benchmark_plays_the_first_deals_and_says_so(run, monkeypatch):
    def shorten(games):
        suite = replace(big2.GAME.benchmarks[0], games=games)
        monkeypatch.setitem(vars(big2.GAME), "benchmarks", [suite])

    shorten(24)
    whole = json.loads(run("benchmark big2 greedy --games 500 --json"))
    assert {(row["partial"], row["games"]) for row in whole} == {(False, 24)}
    assert "partial" not in run("benchmark big2 greedy --games 24")
    shorten(48)
    first = json.loads(run("benchmark big2 greedy --games 24 --json"))
    assert first == [row | {"partial": True} for row in whole]
    assert "partial: payoff per game over the first 24 of" in run(
        "benchmark big2 greedy --games 24"
    )


def test_the_benchmark_fills_the_presets_that_a_page_marks(run, tmp_path, monkeypatch):
    monkeypatch.setitem(
        vars(big2.GAME), "benchmarks", [replace(s, games=8) for s in big2.GAME.benchmarks]
    )
    page = tmp_path / "page.md"
    page.write_text("<!-- big2-v1 -->\n<!-- end -->\n<!-- big2-taiwan-v1 -->\n<!-- end -->\n")
    rows = json.loads(run("benchmark big2 greedy --update page.md --json"))
    assert {row["benchmark"] for row in rows} == {"big2-v1", "big2-taiwan-v1"}
    seed = find_suite("big2", "Taiwan").seed
    score = arena.evaluate("big2", "greedy", "random", 8, seed, preset="taiwan")
    assert str(score.payoff) in page.read_text().split("taiwan")[1]
    assert run("benchmark big2 greedy").count("Benchmark") == 1
    assert run("benchmark big2 greedy --suite presets").count("Benchmark") == 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("big2", "AGENT or --runs is required"),
        ("big2 lowest --runs greedy random", "either AGENT or --runs"),
        ("big2 --runs none-*", "no run matches"),
        ("big2 lowest --curves a.png", "goes with --runs"),
        ("big2 lowest --deals no/such.csv", "cannot write the deals"),
        ("big2 lowest --deals same --record same", "cannot hold both"),
        ("big2 lowest --timeout 1", "is for programs"),
        ("big2 lowest --reduce-variance", "cannot be reduced in big2"),
    ],
)
def test_bad_input_gets_one_line(run, line, cause):
    (message,) = run(f"evaluate {line}", status=2).splitlines()
    assert cause in message


@pytest.mark.parametrize(
    "line", ["evaluate big2 greedy --against lowest", "tournament big2 greedy lowest"]
)
def test_a_finished_match_prints_its_score_though_its_deals_cannot_be_written(
    run, capsys, monkeypatch, line
):
    def full_disk(path, data):
        raise WriteError(28, "No space left on device", str(path))

    whole = run(f"{line} --games 8 --json")
    monkeypatch.setattr("cardhall.train.arena.deals_file.write_atomically", full_disk)
    assert main([*line.split(), "--games=8", "--json", "--deals=deals.csv"]) == 2
    printed = capsys.readouterr()
    assert (printed.out, "cannot write deals.csv" in printed.err) == (whole, True)


def test_a_contest_goes_on_without_the_program_that_fails(run):
    rows = run("tournament big2 run:false greedy lowest --games 24 --timeout 5 --workers 1 --csv")
    assert [row.split(",")[0] for row in rows.splitlines()[1:]] == ["greedy", "lowest", "run:false"]
    assert "exited with code 1" in rows


ENTRANTS = """
import itertools, os
calls = itertools.count()

def exits(turn):
    return os._exit(3) if next(calls) else turn.legal[0]

def hangs(turn):
    return sum(itertools.count()) if next(calls) else turn.legal[0]  # which holds the GIL

def last(turn):
    return turn.legal[-1]
"""


@pytest.mark.parametrize(("name", "reason"), [("exits", "killed its"), ("hangs", "clock of 1 s")])
def test_an_entrant_that_kills_or_hangs_its_process_is_withdrawn(run, tmp_path, name, reason):
    (tmp_path / "all.py").write_text(ENTRANTS)
    line = "--games 8 --rule rounds=2 --workers 1 --json"
    result = json.loads(
        run(f"tournament big-small all.py:last all.py:{name} random {line} --timeout 1")
    )
    (withdrawn,) = result["withdrawn"]
    assert (withdrawn["agent"], reason in withdrawn["reason"]) == (f"all.py:{name}", True)
    alone = arena.evaluate("big-small", "all.py:last", "random", 8, rounds=2)
    assert result["scores"][0] == alone.as_dict()


def test_a_clock_that_nobody_would_have_is_refused(run):
    assert "there is none" in run("tournament big2 greedy lowest --timeout 1", status=2)
    assert "is for programs" in run("evaluate big2 greedy --timeout 1", status=2)


def test_a_fallback_in_any_match_of_a_command_is_told(run, monkeypatch):
    table = run("evaluate big2 greedy --against lowest --against run:cat --games 4 --workers 1")
    assert "a fallback made 100.0% of the choices of run:cat" in table
    monkeypatch.setitem(vars(big2.GAME), "benchmarks", [Suite("v1", 8, 0, {"a": Track("random")})])
    assert "100.00%" in run("benchmark big2 run:cat --workers 1").partition("by a fallback")[2]


def test_a_command_keeps_its_quoted_commas_in_a_lineup():
    assert lineup("lowest, run:bot 'a,b',run:bot") == ["lowest", "run:bot 'a,b'", "run:bot"]


def test_a_resumed_command_refuses_a_later_opponent_that_changed(run, tmp_path):
    (tmp_path / "bot.py").write_text(
        "import os\n"
        "def play(view, rng):\n"
        "    assert not (os.path.exists('broken') and view.seat.max() == 2)\n"
        "    return view.legal.sample(rng)\n"
    )
    shutil.copytree(RUN, tmp_path / "run")
    line = "evaluate big2 random --against lowest --against run,run,bot.py:play --games 8"
    line += " --record games.jsonl"
    (tmp_path / "broken").touch()
    run(line, status=2)
    (tmp_path / "broken").unlink()
    weights = tmp_path / "run/agent.safetensors"
    original = weights.read_bytes()
    weights.write_bytes(original[:-4] + bytes([original[-4] ^ 1]) + original[-3:])
    assert "run has changed: its weights" in run(f"{line} --resume", status=2)
    assert "had agents" in run(f"{line.replace('run,run', 'run,lowest')} --resume", status=2)
    weights.write_bytes(original)
    run(f"{line} --resume")
    assert len((tmp_path / "games.jsonl").read_text().splitlines()) == 16
