import csv
import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from cardhall.cli import benchmark
from cardhall.envs import big2, big_small
from cardhall.support.tables import Table
from cardhall.train import arena
from cardhall.train.arena.matches import find_suite
from cardhall.train.big_small import lower_bound
from cardhall.train.report.markdown import Section


def test_evaluate_prints_the_arenas_numbers_as_json(run):
    rows = json.loads(
        run("evaluate big2 greedy --against lowest --against random --games 40 --seed 3 --json")
    )
    assert rows == [
        arena.evaluate("big2", "greedy", name, 40, 3).as_dict() for name in ("lowest", "random")
    ]
    assert {"agent", "against", "games", "mean", "stderr", "win_rate"} < rows[0].keys()


def test_evaluate_prints_a_table_with_intervals_and_draws_it(run, tmp_path):
    table = run(
        "evaluate big2 greedy --games 30 --rule players=3 --rule Pass-Locks=YES --plot a.png"
    )
    assert (
        str(arena.evaluate("big2", "greedy", "lowest", 30, players=3, pass_locks=True).payoff)
        in table
    )
    assert all(column in table for column in ("win rate", "cards left", "assistant rate"))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_compare_gives_the_paired_difference(run):
    line = "evaluate big2 greedy --compare lowest --against random,lowest,greedy --games 40"
    pair = arena.compare("big2", "greedy", "lowest", ["random", "lowest", "greedy"], 40)
    assert str(pair.difference) in run(line)
    assert json.loads(run(f"{line} --json"))[0]["difference_mean"] == pair.difference.mean


def test_a_users_names_and_prints_stay_text(run, tmp_path):
    name = "=[bold]$x_$.py:play"
    (tmp_path / name[:-5]).write_text(
        "print('hi')\ndef play(turn):\n print(1)\n return turn.legal[0]"
    )
    line = f"evaluate big-small {name} --games 4"
    assert name in run(f"{line} --plot a.svg")
    assert next(csv.DictReader(run(f"{line} --csv").splitlines()))["agent"] == f"'{name}"
    assert json.loads(run(f"{line} --json"))[0]["agent"] == name


def test_a_tournament_in_every_format(run, tmp_path):
    line = "tournament big-small random counter kelly --games 40"
    result = arena.tournament("big-small", ["random", "counter", "kelly"], 40)
    assert json.loads(run(f"{line} --json")) == result.as_dict()
    assert len(run(f"{line} --csv").splitlines()) == 1 + 6
    assert str(result.ratings["kelly"]) in run(f"{line} --plot map.png")
    assert (tmp_path / "map.png").stat().st_size > 10_000


@pytest.fixture
def short_benchmark(monkeypatch):
    suite = replace(find_suite("big-small"), games=20)
    monkeypatch.setitem(vars(big_small.GAME), "benchmarks", [suite])
    monkeypatch.setattr(lower_bound, "_BATCHED", lower_bound._Sizes(rows=10, games=20, samples=2))
    monkeypatch.setattr(lower_bound, "_NEAR_EQUILIBRIUM", -1)


def test_the_benchmark_rewrites_its_part_of_a_page_only(run, tmp_path, short_benchmark):
    page = tmp_path / "page.md"
    page.write_bytes(
        "\ufeffbefore\r\n<!-- big-small-v1 -->\r\nold\r\n<!-- end -->\r\nafter".encode()
    )
    run("benchmark big-small random expert --update page.md")
    lines = page.read_bytes().decode().split("\r\n")
    assert (lines[0], lines[-1]) == ("\ufeffbefore", "after")
    assert [line.split("|")[1].strip() for line in lines[2:-2]] == [
        "agent",
        "---",
        "expert-v1",
        "random",
    ]


def test_a_named_agents_row_joins_those_of_the_page(run, tmp_path, short_benchmark):
    (page := tmp_path / "page.md").write_text("<!-- big-small-v1 -->\n<!-- end -->")
    section = Section.find(page, "big-small-v1")
    run("benchmark big-small counter --update page.md")
    (counter,) = section.rows()
    assert float(counter["exploitability"].split()[0]) > 0.8
    other = counter | {"agent": "my_*bot*|2", "expert": "+0.9 ± 0.1"}
    section.replace(Table([counter | {"shield": "stale"}, other]).markdown())
    run("benchmark big-small counter --update page.md")
    assert section.rows() == [other, counter]
    section.replace(Table([counter | {"expert": "soon"}]).markdown())
    assert "no score for 'counter'" in run("benchmark big-small kelly --update page.md", status=2)


@pytest.mark.parametrize(
    ("heading", "cause"), [("| agent | score |", "lacks 'expert'"), ("| agent |", "broken heading")]
)
def test_rows_that_cannot_be_read_are_not_lost(run, tmp_path, heading, cause):
    text = f"<!-- big-small-v1 -->\n{heading}\n|---|---|\n| mine | +0.9 |\n<!-- end -->"
    (page := tmp_path / "page.md").write_text(text)
    assert cause in run("benchmark big-small kelly --update page.md", status=2)
    assert page.read_text() == text


def test_a_row_has_the_agents_exact_name(run, tmp_path, short_benchmark):
    (page := tmp_path / "page.md").write_text("<!-- big-small-v1 -->\n<!-- end -->")
    run("benchmark big-small Kelly kelly-v1 --update page.md")
    assert [row["agent"] for row in Section.find(page, "big-small-v1").rows()] == ["kelly-v1"]


def test_a_slow_agent_plays_the_first_deals_for_the_main_table_alone(run, tmp_path, monkeypatch):
    def slow(view, rng):
        return view.legal.sample(rng)

    slow.games_at_once = 64
    suites = [replace(each, games=24) for each in big2.GAME.benchmarks]
    monkeypatch.setitem(vars(big2.GAME), "benchmarks", suites)
    own = {name: big2.GAME.agents[name] for name in ("lowest", "greedy", "expert-v1")}
    monkeypatch.setitem(vars(big2.GAME), "agents", own | {"slow": (slow, "")})
    monkeypatch.setattr(benchmark, "_SLOW_GAMES", 12)
    page = tmp_path / "page.md"
    page.write_text("<!-- big2-v1 -->\n<!-- end -->\n<!-- big2-taiwan-v1 -->\n<!-- end -->\n")
    run("benchmark big2 --update page.md --workers 1")
    main, preset = (Section.find(page, name).rows() for name in ("big2-v1", "big2-taiwan-v1"))
    (row,) = (each for each in main if each["games"] != "24")
    assert (row["agent"], row["games"], len(main), len(preset)) == ("slow", "12", 5, 4)
    assert row["expert"] in run("benchmark big2 slow --games 12")
    assert "games" not in preset[0]
    assert "slow" not in run("benchmark big2 --workers 1")


def test_agents_lists_both_games(run):
    listed = {(row["game"], row["name"]) for row in json.loads(run("agents --json"))}
    assert {("big2", "lowest"), ("big2", "expert"), ("big-small", "counter")} < listed


def test_train_numbers_its_runs_and_resumes_the_latest(run):
    line = "train big-small --steps 32 --envs 8 --rollout 4 --width 6 --check-games 4 --threads 1"
    assert [run(line), run(line)] == ["runs/big-small-1\n", "runs/big-small-2\n"]
    assert run("train big-small --resume --steps 64") == "runs/big-small-2\n"
    assert "can change only" in run("train big-small --resume --width 12", status=2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "required"),
        ("evaluate poker lowest", "unknown game 'poker'"),
        ("evaluate big2 counter", "unknown big2 agent 'counter'"),
        ("evaluate big2 lowest --games many", "invalid int value"),
        ("evaluate big2 lowest --games -4", "games must be"),
        ("evaluate big2 lowest --rule players", "NAME=VALUE"),
        ("evaluate big2 lowest --rule seed=1", "unknown rule 'seed'"),
        ("evaluate big2 lowest --plot no/such.png", "there is no folder"),
        ("evaluate big2 lowest --rule self=1", "unknown rule 'self'"),
        ("replay ~nobody-by-this-name/a.jsonl", "cannot read"),
        ("tournament big2 lowest", "2 to 32 agents"),
        ("benchmark big2 --suite v0", "unknown benchmark version"),
        ("benchmark big2 --games 0", "--games must be a whole number"),
        ("benchmark big2 --games 8 --update page.md", "not allowed with"),
        ("benchmark big2 --update nowhere.md", "nowhere.md"),
        ("train big2 --minutes nan", "minutes must be"),
        ("train big2 --resume", "no run to resume"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(run, line, cause):
    (message,) = run(line, status=2).splitlines()
    assert cause in message


def test_output_survives_a_stream_that_is_not_unicode():
    command = [sys.executable, "-m", "cardhall", "play", "big2", "--against", "lowest"]
    plain = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"Final score" in subprocess.check_output(command, env=plain, stdin=subprocess.DEVNULL)


def test_ctrl_c_inside_compiled_code_is_an_interrupt_and_no_agents_fault(run, tmp_path):
    (tmp_path / "bot.py").write_text(
        "def play(view, rng):\n raise SystemError from KeyboardInterrupt()"
    )
    assert run("evaluate big2 bot.py:play", status=130) == "cardhall: interrupted\n"
