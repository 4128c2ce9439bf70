import json

import pytest
from PIL import Image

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
        ('{"moves": "' + "x" * 2**21 + '"}', "", "longer than the limit"),
        ('{"moves": ' + "[" * 100_000, "", "nested deeper"),
    ],
    ids=range(6),
)
def test_a_bad_file_gets_one_line(run, file, content, flags, cause):
    file.write_text(content)
    (message,) = run(f"replay games.jsonl {flags}", status=2).splitlines()
    assert cause in message
