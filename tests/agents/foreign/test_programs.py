import json
import subprocess
import sys
import time
from dataclasses import asdict

import psutil
import pytest

from cardhall import AgentError, InputError, agents, records
from cardhall.agents.loading import may_be_code
from cardhall.envs import big2
from cardhall.train import arena
from tests.games import ROOT

BOT = """
import json, os, subprocess, sys, time
def once(name):
    return not os.path.exists(name) and not open(name, "w").close()
for number, line in enumerate(sys.stdin):
    turn = json.loads(line)
    move = turn["legal"][-1]
    {}
    print(move, flush=True)
"""
SHORT = {"games": 8, "rounds": 1, "workers": 1}  # 8 turns, in 2 tasks


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = set(psutil.Process().children())
    yield tmp_path
    assert set(psutil.Process().children()) <= before


def bot(line="pass", **options):
    return agents.from_program(
        [sys.executable, "-S", "-c", BOT.format(line)], name="bot", **options
    )


def counts(agent, *names):
    score = arena.evaluate("big-small", agent, "counter", **SHORT)
    return [round(score.details[name].mean * score.games) for name in names]


def is_gone(pid):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize(("game", "workers"), [("big2", 2), ("big-small", 1)])
def test_the_c_example_plays_as_the_same_strategy_in_python(game, workers):
    subprocess.run(["cc", "-Wall", "-Werror", "-o", "a bot", ROOT / "examples/bot.c"], check=True)
    score = arena.evaluate(game, "run:'./a bot'", "random", 200, workers=workers)
    same = arena.evaluate(
        game, lambda turn: ([m for m in turn.legal if m != "pass"] or ["pass"])[0], "random", 200
    )
    assert (score.payoff, score.details["fallbacks"].mean) == (same.payoff, 0)


def test_a_line_holds_the_turn_and_no_more_and_any_spelling_answers_it(folder):
    view = big2.Engine(seed=0, preset="taiwan").view()
    agent = bot("open('line', 'w').write(line); move = ','.join(move.lower().split()) + '\\r'")
    assert agent.choose(view)[0] == view.legal.moves[-1]
    agent.policy.close()
    turn = json.loads(json.dumps(asdict(view.readable())))
    assert json.loads((folder / "line").read_text()) == {"protocol": 1, "game": "big2"} | turn


@pytest.mark.parametrize("other", ["itself", "text"])
def test_no_process_meets_a_deal_twice(folder, other):
    agent = bot(
        "print(json.dumps(turn['hand'] + turn['played'][0]), file=open(f'{os.getpid()}.seen', 'a'))"
    )
    text = agents.from_text(lambda prompt: "pass")
    arena.evaluate("big2", agent if other == "itself" else text, agent, 6, players=3, workers=1)
    dealt = [
        {frozenset(json.loads(line)) for line in path.read_text().splitlines()}
        for path in folder.glob("*.seen")
    ]
    assert len(dealt) == (9 if other == "itself" else 6)
    assert {len(hands) for hands in dealt} == {2}  # one for each deal


@pytest.mark.parametrize(
    ("fault", "timeouts", "logged"),
    [
        ("move = 'banana'", 0, "refused 'banana'"),
        ("move = 'big 99'", 0, "not a legal move"),
        ("print('hello', flush=True)", 0, "refused 'hello'"),
        ("sys.exit('goodbye')", 0, "goodbye"),
        ("os.kill(os.getpid(), 9)", 0, "died: Killed"),
        ("sys.stdout.writelines(iter(lambda: 'x' * 999, ''))", 0, "a line of more than"),
        ("time.sleep(99)", 1, "was late"),
        ("sys.stderr.writelines(iter(lambda: 'x' * 999, ''))", 1, "[...]"),
    ],
)
def test_a_fault_costs_one_move_and_is_logged(folder, fault, timeouts, logged):
    timeout = 0.5 if timeouts else 60
    agent = bot(f"if number == 1 and once('f'): {fault}", timeout=timeout, log="log")
    assert counts(agent, "asked", "fallbacks", "timeouts") == [8, 1, timeouts]
    assert logged in (folder / "log").read_text()
    assert (folder / "log").stat().st_size < 100_000


def test_the_first_move_has_more_time():
    assert counts(bot("time.sleep(0.6 * once('f'))", timeout=0.4), "fallbacks") == [0]


def test_a_flood_of_moves_is_cut_off(folder):
    arena.evaluate("big2", agents.from_program("yes pass", log="log"), "lowest", 32, workers=1)
    assert "flooded its output" in (folder / "log").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [("1 / 0", "exited with code 1.*ZeroDivisionError"), ("time.sleep(99)", "was late")],
)
def test_a_program_that_keeps_giving_no_reply_stops_the_match(line, cause):
    clock = {"timeout": 0.05, "startup": 0.05} if "late" in cause else {}
    with pytest.raises(AgentError, match=f"'bot' gave no reply on . turns in a row: it {cause}"):
        arena.evaluate("big2", bot(line, **clock), "lowest", 8, workers=1)


def test_a_record_marks_the_fallbacks_moves_and_keeps_what_was_refused():
    agent = bot("move = move if turn['table'] else 'no'", fallback=lambda turn: turn.legal[0])
    arena.evaluate("big2", agent, "lowest", 8, players=2, record="games.jsonl", workers=1)
    marked = [(each, n) for each in records.read("games.jsonl") for n in each.played_for]
    assert marked
    for record, number in marked:
        turn = records.restore(record, number).view().readable()
        assert (turn.table, turn.legal[0], record.replies[number]) == (
            [],
            record.moves[number],
            ["no"],
        )


def test_what_a_program_started_ends_with_the_match(folder):
    start = "subprocess.Popen(['sleep', '99'], start_new_session=number > 0).pid"
    counts(bot(f"print({start}, file=open('pids', 'a'))"))
    assert [is_gone(int(pid)) for pid in (folder / "pids").read_text().split()] == [True] * 8


def test_a_program_ends_when_its_match_is_killed(folder):
    code = (
        "import os, pathlib; from cardhall.agents.foreign.process import Process\n"
        "process = Process(['sh', '-c', 'echo $$; exec sleep 99'], pathlib.Path(), print)\n"
        "print(int(process.ask(b'', 60)), flush=True); os.kill(os.getpid(), 9)"
    )
    assert is_gone(int(subprocess.run([sys.executable, "-c", code], capture_output=True).stdout))


def test_no_shell_reads_the_command(folder):
    with pytest.raises(AgentError):
        arena.evaluate("big2", "run:true ; touch made > made", "lowest", 8, workers=1)
    assert not (folder / "made").exists()


def test_a_command_counts_as_code_even_beside_a_file_of_its_name(folder):
    (folder / "run:true").touch()
    assert may_be_code("big2", "run:true")
    with pytest.raises(InputError, match="no saved agent"):
        agents.load("big2", folder / "run:true")


def test_a_program_whose_file_changed_does_not_resume(folder):
    def match(line, **options):
        (folder / "bot.py").write_text(BOT.format(line))
        return arena.evaluate("big2", f"run:{sys.executable} -S bot.py", "lowest", 8, **options)

    with pytest.raises(AgentError):
        match("assert number or once('f')")
    with pytest.raises(InputError, match="no longer plays"):
        match("move = turn['legal'][0]", resume=True)
    assert match("pass", resume=True) == match("pass")


@pytest.mark.parametrize(
    ("lines", "rate"), [("(move, '')", 0), ("('', ' ', move)", 0), ("('',)", 1)]
)
def test_an_empty_line_is_an_answer_only_if_no_move_comes_with_it(folder, lines, rate):
    (folder / "bot.py").write_text(
        "import json, sys\n"
        "for turn in sys.stdin:\n"
        "    move = json.loads(turn)['legal'][-1]\n"
        f"    for line in {lines}: print(line, flush=True)\n"
    )
    score = arena.evaluate("big2", f"run:{sys.executable} -S bot.py", "lowest", 8, players=2)
    assert score.details["fallback_rate"].mean == rate
    assert score.details["timeouts"].mean == 0
