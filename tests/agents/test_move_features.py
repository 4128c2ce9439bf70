import numpy as np
import pytest

import cardhall
from cardhall import InputError
from cardhall.agents import MoveFeatures
from cardhall.envs import big2, big_small
from cardhall.train import arena


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("big2", {}),
        ("big2", {"actions": "full", "players": 2}),
        ("big2", {"preset": "taiwan", "history": True}),
        ("big2", {"preset": "charlesworth"}),
        ("big-small", {"chips": 30, "history": True}),
    ],
)
def test_the_choices_line_up_with_the_envs_legal_actions(game, options):
    games = cardhall.self_play_env(game, 30, legal="padded", **options)
    features, rng, turns = MoveFeatures(game, **options), np.random.default_rng(0), games.reset(0)
    for _ in range(20):
        choices = features(games.view())
        assert np.array_equal(choices.legal_actions, turns.legal_actions)
        assert choices.states.shape == (30, features.state_size)
        assert choices.padded_moves.shape == (*turns.legal_actions.shape, features.move_size)
        assert np.array_equal(choices.padded_moves[turns.legal_actions >= 0], choices.moves)
        assert np.isfinite(choices.moves).all()
        scores = rng.random(turns.legal_actions.shape)
        best = np.where(turns.legal_actions >= 0, scores, -1).argmax(axis=1)
        actions = choices.actions[choices.best(scores)]
        assert np.array_equal(actions, turns.legal_actions[np.arange(30), best])
        turns = games.step(actions)


def test_a_move_has_the_same_features_in_both_action_spaces():
    view = big2.Engine(50, seed=0).view()
    compact, full = MoveFeatures("big2")(view), MoveFeatures("big2", actions="full")(view)
    moves = big2.Encoding().to_moves(view[compact.rows], compact.actions)
    assert not np.array_equal(moves, full.actions)
    assert np.array_equal(compact.moves[np.lexsort((moves, compact.rows))], full.moves)


def test_a_scoring_function_enters_the_arena():
    def last_id(observations, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)

    scoring = MoveFeatures("big2").agent(lambda choices: choices.actions)
    agents = scoring, cardhall.agents.from_network("big2", last_id)
    first, second = (arena.evaluate("big2", each, "lowest", 40, workers=1) for each in agents)
    assert first.mean == second.mean


def test_a_sampling_agent_follows_the_softmax():
    agent = MoveFeatures("big-small").agent(
        lambda choices: np.log(choices.actions + 1.0), seed=0, sample=True
    )
    cards = agent.choose(big_small.Engine(6600, seed=0).view())
    assert np.bincount(cards) == pytest.approx(100 * np.arange(1, 12), rel=0.25)


def test_a_view_of_another_game_or_off_turn_is_refused():
    with pytest.raises(InputError, match="a view of big2"):
        MoveFeatures("big2")(big_small.Engine().view())
    with pytest.raises(InputError, match="no seat is to move"):
        MoveFeatures("big2")(big2.Engine(20, seed=0).view(seats=0))
