import json

import pytest

from cardhall import InputError, agents, records
from cardhall.agents.assessment import champion_of
from cardhall.envs import big2
from cardhall.envs.big2.switches import PRESETS
from cardhall.train import arena
from tests.agents.test_mistakes import BLUNDER
from tests.games import cases


@pytest.fixture(scope="module")
def match(tmp_path_factory):
    path = tmp_path_factory.mktemp("review") / "games.jsonl"
    return path, arena.evaluate("big2", "lowest", "champion", 160, record=path, workers=1)


@pytest.fixture(scope="module")
def report(match):
    return arena.review(match[0], "lowest", top=2, workers=1)


def test_the_points_lost_are_near_the_deficit_and_add_up(report):
    assert report.games == 160
    assert abs(report.lost.mean - 8.3) < 2 * report.lost.margin < 4
    assert sum(each.lost.mean for each in report.kinds) == pytest.approx(report.lost.mean)
    rows = json.loads(json.dumps(report.decisions))
    assert sum(row["lost"] for row in rows) / 160 == pytest.approx(report.lost.mean)
    assert ({row["seat"] for row in rows}, report.lost.deals) == ({0, 1, 2, 3}, 40)


def test_the_worst_moves_are_those_that_a_review_of_their_game_finds(match, report):
    games = list(records.read(match[0]))
    assert report.worst[0].lost >= report.worst[1].lost > 10
    for each in report.worst:
        found = {m.number: m for m in agents.review(games[each.record - 1], each.seat)}
        assert (found[each.number].lost, found[each.number].hand) == (each.lost, each.hand)


def test_the_report_is_the_same_on_workers_and_in_any_case(match, report):
    again = arena.review(match[0], " LOWEST", top=2, workers=2)
    assert (again.as_dict(), again.decisions) == (report.as_dict(), report.decisions)


def test_a_report_shows_itself(report):
    forms = report._repr_mimebundle_()
    for form in forms.values():
        assert report.kinds[0].kind in form
        assert report.worst[0].hand in form
    assert [len(axes.images) for axes in report.plot().axes] == [0, 1]


def test_a_player_with_no_mistake_is_told_so(match):
    report = arena.review(list(records.read(match[0]))[:2], "champion")
    assert (report.player, report.games, report.lost.interval) == ("champion", 6, (0, 0))
    assert "No move was clearly a mistake" in str(report)


def test_a_recorded_name_is_not_taken_for_todays_version():
    def named(*names):
        return BLUNDER | {"names": list(names)}

    assert arena.review(named("champion-v1", "Bo", "Cy"), "champion").player == "champion-v1"
    with pytest.raises(InputError, match="unknown player"):
        arena.review(named("champion", "Bo", "Cy"), champion_of(big2.GAME))
    with pytest.raises(InputError, match="could be champion-v"):
        arena.review(named("champion-v1", "champion-v2", "Cy"), "champion")


def test_one_game_has_an_interval_and_says_what_was_left_out():
    reviews = arena.review(BLUNDER)
    assert list(reviews) == ["Bo", "Cy", "Ann"]
    low, high = reviews["Ann"].lost.interval
    assert 0 < low <= high < 60
    skipped = arena.review(BLUNDER | {"played_for": [0]}, "Ann")
    assert (skipped.lost.mean, skipped.choices, skipped.skipped, skipped.unfinished) == (0, 0, 1, 1)
    assert "1 unfinished; 1 more" in str(skipped)


def test_the_points_of_two_games_are_never_added():
    duel = cases("big_small_games.jsonl")[0]
    both = [BLUNDER, duel | {"names": ["Ann"], "moves": duel["moves"][:2]}]
    assert {"Ann (big2)", "Ann (big-small)", "seat 1"} < set(arena.review(both))
    assert arena.review(both, "Ann", game="big2").games == 1
    with pytest.raises(InputError, match=r"could be Ann \(big-small\) or Ann \(big2\)"):
        arena.review(both, "Ann")


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_is_reviewed(preset, tmp_path):
    arena.evaluate("big2", "random", "lowest", 1, record=tmp_path / "g", preset=preset, players=3)
    report = arena.review(tmp_path / "g", "random", top=1)
    assert json.loads(json.dumps(report.as_dict(), allow_nan=False))["worst"][0]["lost"] >= 1


@pytest.mark.parametrize(
    ("games", "options", "cause"),
    [
        ([], {}, "no records"),
        ([BLUNDER], {"game": "big-small"}, "no records of big-small"),
        ([BLUNDER], {"player": "Anna"}, "Ann"),
        ([BLUNDER], {"top": 0}, "top"),
        ([BLUNDER, BLUNDER | {"moves": ["3D"]}], {}, "record 2, move 1"),
    ],
)
def test_bad_input_is_named(games, options, cause):
    with pytest.raises(InputError, match=cause):
        arena.review(games, **options)
