"""The tutorials' shell commands run in order, with fewer games and less training."""

import ast
import re
import shlex
import shutil
import subprocess
from itertools import cycle, islice
from pathlib import Path

import pytest

from tests.chat import chat_server
from tests.games import ANY_MOVE, ROOT
from tests.manual import blocks

TUTORIALS = ROOT / "docs/tutorials"
SHORT = {
    "evaluate": "--games 4 --workers 1",
    "tournament": "--games 4 --workers 1 --timeout 60",
    "puzzles": "--count 2 --workers 1",
    "train": "--minutes 0.002 --checks 1 --check-games 10",
    "play": "--games 1 --seed 0",
}


@pytest.fixture
def follow(run):
    """Runs a tutorial's commands, and returns what those of cardhall printed."""

    def follow(name, typed=""):
        code = "".join(blocks(TUTORIALS / f"{name}.md", "sh"))
        code = code.replace("examples/", f"{shlex.quote(str(ROOT))}/examples/")
        screens = []
        # The room's own tests start it, on a free port.
        for line in re.findall(r"^(?!pip install|cardhall serve).+", code, re.MULTILINE):
            program, *words = shlex.split(line)
            if program == "cardhall":
                screens.append(run([*words, *SHORT.get(words[0], "").split()], typed=typed))
            else:
                subprocess.run([program, *words], check=True)
        return screens

    return follow


def test_strategy(follow):
    code = ast.parse("".join(blocks(TUTORIALS / "strategy.md", "python")))
    functions = [ast.unparse(each) for each in code.body if isinstance(each, ast.FunctionDef)]
    Path("mine.py").write_text("\n".join(functions))
    reviewed, compared = follow("strategy")
    assert "points lost" in reviewed
    assert "difference" in compared


def test_language_model(follow, monkeypatch):
    with chat_server(monkeypatch) as requests:
        follow("language-model")
    assert requests
    assert len(Path("puzzles.jsonl").read_text().splitlines()) == 2


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_contest(follow):
    Path("bot.js").write_text(*blocks(TUTORIALS / "contest.md", "js"))
    (ranking,) = follow("contest")
    assert "rating" in ranking
    assert "withdrawn" not in ranking.lower()


def test_play(follow):
    tries = islice(cycle(ANY_MOVE), 5000)
    played, reviewed, replayed, advised = follow("play", typed="\n".join(tries))
    assert "Final score" in played
    assert "points lost" in reviewed
    assert "you: " in replayed
    assert "probability" in advised


def test_new_game(follow):
    _, played = follow("new-game", typed="1\n" * 50)
    assert "Final score" in played
