import numpy as np
import pytest

from cardhall import InputError, agents
from cardhall.agents.big_small.solver import solve
from cardhall.envs import big2, big_small
from cardhall.envs.core.players import play_on
from tests.games import GAMES, play_randomly

ENDGAME = {
    "hands": [[0, 8, 10], [0, 6]],
    "dealer_left": [[4], []],
    "chips": [2, 4],
    "contester": 0,
    "rounds_left": 1,
}


def big2_view(hands, **position):
    engine = big2.Engine(players=len(hands))
    engine.reset(options={"position": {"hands": hands, **position}})
    return engine.view()


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
@pytest.mark.parametrize("turns", [0, 1, 4])
def test_advice_covers_every_legal_move_best_first_and_cannot_peek(game, turns):
    view = play_randomly(game.engine(seed=2), turns).view()
    advice = agents.advise(game, view)
    assert sorted(each.move for each in advice) == view.legal[0].tolist()
    assert sum(each.probability for each in advice) == pytest.approx(1)
    assert advice[0].probability == pytest.approx(
        max(each.probability for each in advice), abs=1e-4
    )
    assert agents.advise(game, game.engine.imagine(view, seed=9).view()) == advice


def test_big2_advice_begins_with_the_champions_move():
    view = big2.Engine(6, seed=0).view()
    moves = agents.load("big2", "champion").choose(view)
    for row, move in enumerate(moves):  # moves that differ only in their suits can tie
        chances = {each.move: each.probability for each in agents.advise("big2", view[row])}
        assert chances[move] == pytest.approx(max(chances.values()), abs=1e-4)


def test_going_out_is_worth_its_exact_payoff():
    advice = agents.advise("big2", big2_view(["9D 9C", "3D 4D 5C", "6D 7C"]))
    assert (advice[0].text, advice[0].value) == ("9D 9C", 5)


def test_a_blunder_is_worth_what_it_costs():
    values = {
        each.text: each.value
        for each in agents.advise("big2", big2_view(["2S 3D", "4D", "5D", "6D"]))
    }
    assert values["2S"] == 3
    assert values["3D"] == -3


def test_values_follow_the_rules_in_force():
    engine = big2.Engine(payment="winner", seed=0)
    hands = ["2S 2H 2D", *(big2.cards_text(0x1FFF << 13 * seat) for seat in range(3))]
    engine.reset(options={"position": {"hands": hands}})
    assert max(each.value for each in agents.advise("big2", engine.view())) == 39


@pytest.mark.parametrize("moves", [[], [8]], ids=["contester", "bettor"])
def test_big_small_advice_is_the_solution(moves):
    engine = big_small.Engine()
    engine.reset(options={"position": ENDGAME, "moves": moves})
    value = solve(big_small.Position(**ENDGAME)).value * (-1 if moves else 1)
    advice = agents.advise("big-small", engine.view())
    assert [each.value for each in advice if each.probability > 1e-4] == pytest.approx(
        [value] * sum(each.probability > 1e-4 for each in advice), abs=1e-5
    )
    assert max(each.value for each in advice) == pytest.approx(value, abs=1e-5)


def test_there_is_no_advice_after_the_game():
    with pytest.raises(InputError, match="no move to make"):
        agents.advise("big2", play_randomly(big2.Engine(seed=0)).view())


def test_advice_shows_as_a_table_that_says_when_it_is_cut_short():
    advice = agents.advise("big2", big2_view(["9D 9C", "3D 4D 5C", "6D 7C"]))
    assert len(advice.table().rows) == 3
    (row,) = advice.table(top=1).rows
    assert (row["move"], row["value"]) == ("9D 9C", "+5.00")
    assert "best 1 of 3 moves" in advice.table(top=1).note
    assert "moves" not in advice.table().note


def test_a_sure_payoff_has_no_margin_and_a_guessed_one_has():
    advice = agents.advise("big2", big2_view(["9D 9C", "3D 4D 5C", "6D 7C"]))
    assert (advice[0].interval, advice.tied) == ((5, 5), [])
    assert all(each.margin > 0 for each in advice[1:])
    assert "told apart" not in advice.table().note


def test_moves_that_differ_only_in_suit_cannot_be_told_apart():
    advice = agents.advise("big2", big2_view(["2H 2S 3D", "4D 5C 8H"], table="AS"))
    assert {each.text for each in advice.tied} == {"2H", "2S"}
    assert "cannot be told apart: 2" in advice.table().note


def test_big_small_values_have_a_margin_where_they_are_fitted():
    engine = big_small.Engine(seed=0)
    assert 0 < agents.advise("big-small", engine.view())[0].margin < 0.1
    engine.reset(options={"position": ENDGAME})
    assert {each.margin for each in agents.advise("big-small", engine.view())} == {0}


def test_another_agents_intervals_cover_what_its_moves_are_worth():
    view = big2_view(["3D 4C 6H 7S 9D TC JH KS AD", "3C 5D 5H 8C QD QS 2C"])
    advice = agents.advise("big2", view, "lowest")
    assert [each.probability for each in advice] == [1] + [0] * 8
    assert (advice[0].text, advice.plays_on) == ("3D", "lowest")
    covered = 0
    for each in advice:
        engine = big2.Engine.imagine(view[np.zeros(8000, int)], seed=10**6)
        engine.advance(np.full(8000, each.move))
        play_on(engine, [agents.load("big2", "lowest")], np.zeros((8000, 2), int), np.arange(8000))
        covered += abs(engine.outcome().payoffs[:, 0].mean() - each.value) <= each.margin < 0.6
    assert covered >= 7


def test_a_slow_agent_is_asked_once_and_the_champion_gives_the_values():
    prompts, view = [], big2_view(["9D 9C", "3D 4D 5C", "6D 7C"])
    advice = agents.advise(
        "big2", view, agents.from_text(lambda text: prompts.append(text) or "9C")
    )
    assert (len(prompts), advice[0].text, advice[0].probability) == (1, "9C", 1)
    assert {a.value for a in advice} == {a.value for a in agents.advise("big2", view)}
