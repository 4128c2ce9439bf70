import os
import subprocess
import sys
from pathlib import Path

import pytest
from argcomplete.finders import CompletionFinder

from cardhall.cli import main

# Asks as bash does at a Tab, through whichever function the script has registered.
IN_BASH = """
eval "$(cardhall completion bash)"
COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=($1) COMP_TYPE=9
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
$(complete -p cardhall | sed 's/.*-F \\([^ ]*\\) .*/\\1/') cardhall
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture
def tab(tmp_path, monkeypatch):
    """The words on offer after a line, in a folder that has `runs/mine`."""
    (tmp_path / "here/runs/mine").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "here")
    # It would take over file descriptor 9, which pytest may be using.
    monkeypatch.setattr(CompletionFinder, "_init_debug_stream", lambda self: None)

    def tab(line):
        typed, answer = f"cardhall {line}", tmp_path / "answer"
        asked = {"COMP_LINE": typed, "COMP_POINT": len(typed), "_ARGCOMPLETE": 1}
        for name, value in (asked | {"_ARGCOMPLETE_STDOUT_FILENAME": answer}).items():
            monkeypatch.setenv(name, str(value))
        with pytest.raises(SystemExit):
            main([])
        return set(answer.read_text().split())

    return tab


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("ex", "exploit export"),
        ("play big", "big2 big-small"),
        ("advise b", "big2 big-small"),
        ("train big2 --algo ", "ppo self-play"),
        ("evaluate big2 expert --ag", "--against"),
        ("evaluate big2 exp", "expert expert-v1"),
        ("evaluate big2 k", ""),
        ("tournament BigSmall counter k", "kelly kelly-v1"),
        ("play big2 --against lowest,gr", "lowest,greedy"),
        ("evaluate big2 r", "random runs/"),
        ("evaluate chess r", "runs/"),
        ("serve --agent runs/", "runs/mine/"),
        ("replay ", "runs/"),
        ("play big2 --rule p", "players= payment= pass_locks= preset="),
        ("play big2 --rule preset=h", "preset=hong-kong"),
        ("play big2 --rule bombs=", "bombs=true bombs=false"),
        ("play big-small --rule preset=", ""),
        ("fit --rule ro", "rounds="),
        ("evaluate big2 expert --games ", ""),
    ],
)
def test_tab_offers_what_fits_there(tab, line, words):
    assert tab(line) == set(words.split())


def test_it_works_in_bash():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "--norc", "-c", IN_BASH, "bash", "cardhall evaluate big-small kel"]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.stdout.split() == ["kelly", "kelly-v1"], done.stderr


def test_each_shell_gets_a_script_in_its_own_language(run):
    assert "#compdef cardhall" in run("completion zsh")
    assert "complete --command cardhall" in run("completion fish")
    assert "invalid choice" in run("completion dos", status=2)
