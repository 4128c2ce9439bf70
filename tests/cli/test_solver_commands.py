import json

import pytest

from cardhall.agents.big_small.solver import FittedValues
from cardhall.cli import main
from cardhall.train.big_small import lower_bound

GUESS = {
    "hands": [[0, 8, 10], [0, 6]],
    "dealer_left": [[4], []],
    "chips": [2, 4],
    "contester": 0,
    "rounds_left": 1,
}
OPENING = GUESS | {
    "hands": [list(range(11))] * 2,
    "dealer_left": [list(range(1, 10))] * 2,
    "rounds_left": 18,
}
SMALL = ["big-small", "counter", "--rule=dealer_cards=2"]


@pytest.fixture
def saved(tmp_path):
    def save(*positions):
        (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, positions)))
        return str(tmp_path / "p.jsonl")

    return save


def test_solve_prints_a_line_a_position_and_marks_estimates(saved, capsys):
    typed = {"Hands": ["0 8 T", "0,6"], "dealer-left": ["4", ""], "CHIPS": ["2", 4.0]}
    typed |= {"contester": "0", "rounds left": 1, "expect": {}}
    assert main(["solve", saved(GUESS, typed, OPENING), "--json", "--estimate"]) == 0
    clean, untidy, opening = map(json.loads, capsys.readouterr().out.splitlines())
    assert clean == untidy
    assert clean["value"] == pytest.approx(1 / 3)
    assert (clean["exact"], opening["exact"]) == (True, False)


def test_solve_shows_both_mixes_as_text(saved, capsys):
    assert main(["solve", saved(GUESS)]) == 0
    assert "Contester  10 (66.7%), 0 (33.3%)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        (OPENING, "the limit is"),
        (GUESS | {"hands": [[0, 8, 8], [0]]}, "8 appears twice"),
        (GUESS | {"chips": [0, 4]}, "chips must be"),
        (GUESS | {"rounds_left": 2}, "0 dealer cards"),
        (GUESS | {"format": 2}, "version 1"),
        (GUESS | {"chip": 3}, "did you mean 'chips'"),
        ({"hands": []}, "is missing"),
    ],
)
def test_solve_names_the_file_line_and_cause_of_a_bad_position(saved, capsys, position, cause):
    assert main(["solve", saved(GUESS, position)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "p.jsonl, line 2: " in line
    assert cause in line


def test_solve_refuses_a_file_with_no_positions(saved, capsys):
    assert main(["solve", saved()]) == 2
    assert "no positions" in capsys.readouterr().err


def test_advice_stakes_everything_on_a_sure_bet(capsys):
    line = "big-small --role bettor --dealer-card 5 --hand 0 3 6 10 --opponent-hand 6 7 9 10"
    assert main(["advise", *line.split(), "--chips", "21", "30", "--json", "--top=1"]) == 0
    (best,) = json.loads(capsys.readouterr().out)["moves"]
    assert (best["move"], best["probability"]) == ("big 21", 1)


def test_exploit_takes_small_variants_and_endgames(saved, capsys):
    assert main(["exploit", "big-small", "counter", "--rule", "dealer_cards=2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["exploitability"] > 0.5
    assert main(["exploit", "big-small", "champion", "--positions", saved(GUESS)]) == 0
    assert "+0.333333" in capsys.readouterr().out


def test_exploit_scores_a_response_in_the_full_game(capsys):
    given = ["--minutes", "0", "--games", "20", "--workers", "1", "--json"]
    assert main(["exploit", "big-small", "counter", *given]) == 0
    (score,) = json.loads(capsys.readouterr().out)
    assert (score["agent"], score["against"], score["games"]) == ("response", "counter", 20)
    assert (score["exploitability"], score["exact"], score["method"]) == (1, False, "trained")


def test_exploit_needs_no_flag_where_the_game_is_too_large_to_solve(monkeypatch, capsys):
    monkeypatch.setattr(lower_bound, "_BATCHED", lower_bound._Sizes(rows=10, games=40, samples=2))
    assert main(["exploit", "big-small", "counter", "--rule=rounds=10"]) == 0
    last_line = capsys.readouterr().out.splitlines()[-1]
    assert last_line.startswith("The exploitability of counter is at least +")
    assert "the trained response wins per game over 40 games" in last_line


def test_exploit_scores_a_searching_response_with_less_variance(capsys):
    given = ["--search", "--reduce-variance", "--games", "8", "--rule", "dealer_cards=2", "--json"]
    assert main(["exploit", "big-small", "champion-v1", "--workers", "1", *given]) == 0
    (score,) = json.loads(capsys.readouterr().out)
    assert score["mean"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["big2", "lowest", "--search"], "--search has no meaning in big2"),
        (["big2", "lowest", "--reduce-variance"], "--reduce-variance has no meaning in big2"),
        ([*SMALL, "--reduce-variance"], "no variance to reduce"),
        ([*SMALL, "--games=20000"], "--games has no effect"),
        ([*SMALL, "--ray=local"], "--ray has no effect"),
        ([*SMALL, "--workers=2"], "--workers has no effect"),
        (["big-small", "counter", "--minutes=-1"], "minutes must be from 0"),
        (["big-small", "counter", "--samples=1"], "samples must be"),
    ],
)
def test_exploit_refuses_flags_that_do_not_apply(given, cause, capsys):
    assert main(["exploit", *given]) == 2
    assert cause in capsys.readouterr().err


def test_fit_writes_values_for_a_variant(tmp_path, capsys):
    assert (
        main(["fit", "--out", str(tmp_path), "--rule", "dealer_cards=1", "--effort", "0.001"]) == 0
    )
    fitted = capsys.readouterr().out.strip()
    assert set(FittedValues.load(fitted).networks) == {1}
