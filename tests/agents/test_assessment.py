import numpy as np
import pytest

from cardhall import InputError, agents
from cardhall.agents.assessment import assess, champion_of
from cardhall.agents.loading import names
from cardhall.envs import big2, big_small
from cardhall.envs.big2.switches import PRESETS
from tests.agents.test_advice import ENDGAME, big2_view
from tests.games import GAMES, play_randomly

each_game = pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)


def running(game, turns=3, **rules):
    engine = play_randomly(game.engine(4, seed=5, **rules), turns)
    return engine.view(~engine.done)


@each_game
def test_a_position_has_the_same_values_in_any_batch(game):
    view = running(game)
    values = agents.move_values(game, view, guesses=4)
    alone = [agents.move_values(game, view[row], guesses=4) for row in range(len(view))]
    assert values.shape == view.legal.moves.shape
    assert values == pytest.approx(np.concatenate(alone), abs=1e-3)


@pytest.mark.parametrize(
    ("game", "rules"), [(big_small.GAME, {}), *((big2.GAME, {"preset": p}) for p in PRESETS)]
)
def test_swapping_unseen_cards_changes_no_value(game, rules):
    view = running(game, **rules)
    swapped = game.engine.imagine(view, seed=1).view()
    values = agents.move_values(game, view, guesses=2)
    assert np.isfinite(values).all()
    assert values.tolist() == agents.move_values(game, swapped, guesses=2).tolist()


def test_values_are_the_payoffs_where_those_are_sure():
    view = big2_view(["2S 3D", "4D", "5D", "6D"])
    assert agents.move_values("big2", view).tolist() == [-3, 3]


@each_game
def test_a_seat_that_is_not_to_move_has_no_values(game):
    engine = game.engine(6, seed=0)
    view = engine.view(seats=0)
    assert 0 < view.to_move.sum() < 6
    own = agents.move_values(game, view[view.to_move], guesses=2)
    assert agents.move_values(game, view, guesses=2).tolist() == own.tolist()
    assert len(agents.move_values(game, view[~view.to_move])) == 0


def test_big_small_says_which_values_are_solved():
    engine = big_small.Engine(2, seed=0)
    engine.reset(options={"position": ENDGAME}, games=1)
    assessed = assess("big-small", engine.view())
    assert assessed.exact.tolist() == [False, True]
    assert (assessed.margins() > 0).tolist() == (assessed.moves.rows == 0).tolist()


def test_rows_that_are_guesses_at_one_position_pool_their_errors():
    view = big2_view(["3D 4C 6H 7S 9D TC JH KS AD", "3C 5D 5H 8C QD QS 2C"])
    one, many = (agents.advise("big2", view[np.zeros(rows, int)])[0] for rows in (1, 400))
    assert many.margin == pytest.approx(one.margin, rel=0.4)
    assert abs(many.value - one.value) < one.margin + many.margin


@each_game
def test_the_judge_is_the_games_newest_champion(game):
    assert champion_of(game) == names(game)["champion"]


@pytest.mark.parametrize(
    ("view", "guesses", "cause"),
    [
        (big_small.Engine(seed=0).view(), 1, "a view of big2"),
        (big2.Engine(seed=0).view(history=False), 1, "history"),
        (big2.Engine(seed=0).view(), 0, "guesses"),
    ],
)
def test_bad_input_is_named(view, guesses, cause):
    with pytest.raises(InputError, match=cause):
        agents.move_values("big2", view, guesses)
