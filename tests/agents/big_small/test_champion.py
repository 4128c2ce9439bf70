import subprocess
import sys

import numpy as np
import pytest

from cardhall.agents import load
from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver import FittedValues
from cardhall.envs import big_small
from cardhall.envs.big_small import Encoding, Engine, Position, Rules, ladder
from cardhall.support.errors import InputError
from cardhall.train.arena import evaluate
from cardhall.train.big_small.best_response import exploitability

ENDGAME = Position([[0, 3, 8, 9], [0, 5, 6, 8]], [[2, 7], [2, 5]], [3, 3], 0, 4)


def about_to_bet(position, card):
    engine = Engine()
    engine.reset(0, {"position": position})
    engine.step([card])
    return engine.view()


@pytest.mark.parametrize(("rounds", "against"), [(18, "counter"), (18, "kelly"), (10, "kelly")])
def test_it_beats_the_baselines(rounds, against):
    score = evaluate("big-small", "champion", against, 300, workers=1, rounds=rounds)
    assert score.mean > score.payoff.margin


def test_it_cannot_be_exploited_in_the_rounds_that_it_solves():
    assert exploitability(Champion(exact_rounds=3), Rules(), ENDGAME).mean < 1e-6
    assert exploitability(Champion(exact_rounds=0), Rules(), ENDGAME).mean > 1e-6


def test_it_draws_its_moves_by_their_chances():
    view = about_to_bet(Position([[0, 8, 10], [0, 6]], [[4], []], [2, 4], 0, 1), 0)
    mix = Champion().mix(view)
    moves = Champion()(view[np.zeros(4000, int)], np.random.default_rng(0))
    assert len(set(moves)) > 1
    for move in set(moves):
        assert np.mean(moves == move) == pytest.approx(
            mix.chances[mix.moves == move].sum(), abs=0.03
        )


def test_a_game_gets_the_same_mix_in_a_batch_of_other_rounds_and_roles():
    engine, rng = Engine(36, seed=0), np.random.default_rng(0)
    for game in range(1, 36):
        view = engine.view(np.arange(game, 36))
        moves = np.where(view.contesting, view.legal.sample(rng), big_small.bet(0, 1))
        engine.step(moves, np.arange(game, 36))
    view = engine.view(~engine.done)
    together = Champion().mix(view)
    for row in range(len(view)):
        alone = Champion().mix(view[row])
        np.testing.assert_allclose(
            np.sort(together.chances[row]), np.sort(alone.chances[0]), atol=1e-2
        )


def test_it_stakes_between_the_rungs_unless_the_env_has_the_ladder():
    # A stake of exactly 101 overtakes the Contester's high card, and no rung has it.
    view = about_to_bet(Position([[0, 10], [0]], [[5], []], [1095, 1000], 0, 1), 0)
    for stakes, on_rungs in (("exact", False), ("ladder", True)):
        mix = Champion().for_encoding(Encoding(Rules(), stakes=stakes)).mix(view)
        bets = mix.moves[mix.chances > 0]
        chips = np.full(len(bets), 1000)
        assert (ladder.to_moves(chips, ladder.to_actions(chips, bets)) == bets).all() == on_rungs


@pytest.mark.parametrize("stakes", ["ladder", "exact"])
def test_it_plays_a_whole_game_in_an_env(stakes):
    env, agent = big_small.env(stakes=stakes, chips=50), load("big-small", "champion", seed=0)
    env.reset(seed=0)
    while not any(env.terminations.values()):
        env.step(agent.act(env))
    assert sum(env.rewards.values()) == 0


@pytest.mark.parametrize(
    ("champion", "message"),
    [
        (Champion(), "cardhall fit"),
        (Champion(values=FittedValues(Rules())), "were fitted to"),
        (Champion(values=FittedValues(Rules(dealer_cards=6))), "unfinished"),
    ],
)
def test_it_says_why_it_cannot_play_under_other_rules(champion, message):
    with pytest.raises(InputError, match=message):
        champion.mix(Engine(dealer_cards=6).view())


def test_it_plays_without_torch():
    code = (
        "import sys, cardhall; from cardhall.envs.big_small import Engine;"
        "cardhall.agents.load('big-small', 'champion').choose(Engine().view());"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("hands", [[[0, 9], [1, 8]], [[0, 9], [1, 5, 8]]])
def test_it_plays_hands_that_have_no_card_to_spare(hands):
    position = Position(hands, [[2, 5, 7], [2, 5, 7]], [3, 3], 0, 4)
    view = about_to_bet(position, 9)
    for exact_rounds in (0, 2):
        assert load("big-small", Champion(exact_rounds)).choose(view)[0] in view.legal[0]
