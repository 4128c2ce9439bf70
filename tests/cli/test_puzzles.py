import json
from pathlib import Path

import pytest

from cardhall.cli import main
from cardhall.train import puzzles
from tests.games import ROOT

NIM = f"{ROOT}/examples/nim.py:GAME"
QUICK = "puzzles big-small --rule rounds=10 --workers 1"


def test_it_writes_the_puzzles_and_says_what_the_values_are(run, capsys):
    run(["puzzles", NIM, "--agent=perfect", "--count=2", "--workers=1", "--out=p.jsonl"])
    assert main(f"{QUICK} --count 5 --seed 3 --out p.jsonl".split()) == 0
    rows = [json.loads(line) for line in Path("p.jsonl").read_text().splitlines()]
    assert rows == list(puzzles.generate("big-small", 5, 3, rounds=10))
    exact = sum(row["exact"] for row in rows)
    assert f"against the mix of champion-v3, and exact in {exact} of" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{QUICK} --out games.jsonl", "is no file of puzzles"),
        (f"{QUICK} --out .", "is no file of puzzles"),
        (f"{QUICK} --out nowhere/p.jsonl", "cannot write nowhere"),
        (f"{QUICK} --out p.jsonl --count 0", "count must be"),
        (f"{QUICK} --out p.jsonl --seed -1", "seed must be"),
        (f"{QUICK} --out p.jsonl --agent champ", "unknown big-small agent"),
        ("puzzles NIM --out p.jsonl", "name an agent"),
        ("puzzles NIM --out p.jsonl --agent perfect --workers 1", "gave only"),
    ],
)
def test_bad_input_changes_nothing(run, line, message):
    Path("games.jsonl").write_text(record := '{"format": 2, "game": "big2", "moves": []}\n')
    words = [NIM if word == "NIM" else word for word in line.split()]
    assert message in run(words, status=2)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"games.jsonl": record}
