"""Standard output holds a command's results and nothing else."""

import json
import subprocess
import sys

import pytest

# C buffers what `puts` prints until the process ends.
LOUD = """
import ctypes, os
os.write(1, b"imported")
def play(turn):
    ctypes.CDLL(None).puts(b"buffered")
    os.write(1, b"thinking")
    return turn.legal[0]
"""


@pytest.mark.parametrize(
    "line",
    [
        "evaluate big-small loud.py:play --against random --games 4 --rule rounds=2 --workers 2",
        "exploit big-small loud.py:play --rule rounds=2 --samples 2",
    ],
    ids=["in-workers", "in-process"],
)
def test_what_an_agents_c_code_prints_stays_out_of_the_json(line, tmp_path):
    (tmp_path / "loud.py").write_text(LOUD)
    command = [sys.executable, "-m", "cardhall", *line.split(), "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)
    assert "imported" in done.stderr
    assert "thinking" in done.stderr
