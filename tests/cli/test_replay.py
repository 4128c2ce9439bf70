import io
import json
import re
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from PIL import Image

from cardhall.cli import main
from tests.full_disk import largest_file
from tests.games import ROOT, cases

CASES = cases("big2_games.jsonl")[:2] + cases("big_small_games.jsonl")[:2]
LINES = "".join(f"{json.dumps(case)}\n" for case in CASES)


@pytest.fixture(autouse=True)
def file(tmp_path):
    (tmp_path / "games.jsonl").write_text(LINES)
    return tmp_path / "games.jsonl"


@pytest.mark.parametrize("name", ["big2_games.jsonl", "big_small_games.jsonl"])
def test_json_gives_the_outcome_of_every_stored_game(run, name):
    printed = run(["replay", str(ROOT / "tests/cases" / name), "--json"])
    assert list(map(json.loads, printed.splitlines())) == [case["expect"] for case in cases(name)]


@pytest.mark.parametrize(
    "content",
    [
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.upper().replace("NULL", "null").encode(),
        json.dumps(CASES, indent=2, sort_keys=True).encode(),
    ],
    ids=["bom and blank lines", "utf-16", "upper case", "pretty array"],
)
def test_a_file_reads_the_same_however_it_was_saved(run, file, content):
    clean = run("replay games.jsonl --json")
    file.write_bytes(content)
    assert run("replay games.jsonl --json") == clean


def test_the_outcome_is_computed_and_not_copied(run, file, capsys):
    file.write_text(
        json.dumps(CASES[0] | {"expect": {"winner": 0}, "names": ["a", "b", "\x1b[2J", "d"]})
    )
    assert "line 1: seat 2 (?[2J) wins after 68 moves; assistant seat 1 (b)" in run(
        "replay games.jsonl"
    )


def test_stepping_shows_every_move_and_a_seat_sees_only_its_own_cards(run):
    whole, own = run("replay games.jsonl --step"), run("replay games.jsonl --step --seat 1")
    assert whole.count("╭") == own.count("╭") == 69
    assert "player_3: 5D 8D JD KD 2D" in own
    assert ["2♠" in text.partition("╰")[0] for text in (whole, own)] == [True, False]


def test_a_gif_has_a_frame_for_every_move(run, tmp_path):
    run("replay games.jsonl --number 3 --gif game.gif")
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == len(CASES[2]["moves"]) + 1


@pytest.mark.parametrize("number", [1, 3])
def test_a_review_finds_mistakes_in_random_play(run, number):
    mistakes = json.loads(run(f"replay games.jsonl --number {number} --review --seat 1 --json"))[
        "mistakes"
    ]
    assert mistakes
    for mistake in mistakes:
        assert (mistake["seat"], mistake["move"]) == (
            1,
            CASES[number - 1]["moves"][mistake["number"] - 1],
        )
        assert mistake["better_value"] > mistake["value"]


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (LINES[:-30], "", "line 4: the object is cut off"),
        ("", "", "there are no records"),
        (LINES, "--number 5", "there is no record 5"),
        (LINES, "--seat 7", "--seat must be"),
        (LINES, "--seat 0", "--seat goes with"),
        ('{"moves": "' + "x" * 2**21 + '"}', "", "longer than the limit"),
        ('{"moves": ' + "[" * 100_000, "", "nested deeper"),
    ],
    ids=range(7),
)
def test_a_bad_file_gets_one_line(run, file, content, flags, cause):
    file.write_text(content)
    (message,) = run(f"replay games.jsonl {flags}", status=2).splitlines()
    assert cause in message


def test_games_under_house_rules_give_their_outcomes(run):
    printed = run(["replay", str(ROOT / "tests/cases/big2_house_games.jsonl"), "--json"])
    for line, case in zip(printed.splitlines(), cases("big2_house_games.jsonl"), strict=True):
        assert json.loads(line).items() >= case["expect"].items()


def test_a_files_name_is_inert_in_results_and_errors(run, file):
    file.rename("a\x1b[2J.jsonl")
    assert run(["replay", "a\x1b[2J.jsonl"]).startswith("a?[2J.jsonl, line 1")
    assert "b?[2J" in run(["replay", "b\x1b[2J"], status=2)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "gbk"])
def test_a_terminal_that_is_not_utf_8_shows_every_card(file, monkeypatch, encoding):
    file.write_text(json.dumps(CASES[0] | {"moves": [], "names": ["小明"]}))
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(screen := io.BytesIO(), encoding))
    assert main(["replay", str(file), "--step"]) == 0
    shown = screen.getvalue().decode(encoding)
    assert set(re.findall(r"\b\w+[DCHS]\b", shown.replace("10", "T"))) == set(
        " ".join(CASES[0]["hands"]).split()
    )
    assert "?" not in shown


def test_a_full_disk_under_the_output_or_a_gif_is_one_line_that_names_it(run, file, capsys):
    file.write_text(json.dumps(CASES[0] | {"moves": [], "expect": None}))
    with Path("/dev/full").open("w") as full, redirect_stdout(full):
        assert main(["replay", str(file)]) == 2
    assert capsys.readouterr().err.startswith("cardhall: cannot write standard output: No space")
    with largest_file(1000):
        assert "cannot write game.gif" in run("replay games.jsonl --gif game.gif", status=2)
    assert list(Path().iterdir()) == [Path(file.name)]
