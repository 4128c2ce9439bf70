from itertools import product

import numpy as np
import pytest

from cardhall.train.self_play.advantages import END, Decisions, keep_probabilities, targets

POLICY = np.array([0.7, 0.25, 0.05], np.float32)
REWARDS = np.array([[1, -1], [-2, 2], [4, -4]], np.float32)  # after each move


def last_decision(played, tried, value=0.5):
    return Decisions(
        seats=np.array([1]),
        following=np.array([END]),
        values=np.array([[value, -value]], np.float32),
        rewards=REWARDS[[played]],
        counts=np.array([3]),
        played=np.array([played]),
        probabilities=POLICY,
        alternatives=np.array(tried, int),
        alternative_values=REWARDS[tried],
    )


@pytest.mark.parametrize("alternatives", [0, 2, 8])
def test_on_average_the_targets_are_the_true_value_and_the_true_gradient(alternatives):
    chances, returns, advantages = np.minimum(alternatives * POLICY, 1), 0, 0
    for played, flags in product(range(3), product([False, True], repeat=3)):
        weight = POLICY[played] * np.where(flags, chances, 1 - chances).prod()
        tried = [move for move in range(3) if flags[move] and move != played]
        found = targets(last_decision(played, tried), 0.5, alternatives)
        returns += weight * found.returns[0]
        advantages += weight * found.advantages
    value = POLICY @ REWARDS
    assert returns == pytest.approx(value, abs=1e-5)
    assert advantages == pytest.approx(POLICY * (REWARDS - value)[:, 1], abs=1e-5)


def test_with_every_move_tried_it_does_not_matter_which_was_played():
    first, second = (targets(last_decision(move, [1 - move, 2]), 0.5, 100) for move in (0, 1))
    assert first.returns == pytest.approx(second.returns)
    assert first.advantages == pytest.approx(second.advantages)
    assert first.outcomes.tolist() == second.outcomes.tolist() == REWARDS[:, 1].tolist()


def test_without_alternatives_the_returns_are_lambda_returns():
    two_games = Decisions(
        seats=np.array([0, 0, 1]),
        following=np.array([2, END, END]),
        values=np.array([[1, -1], [0, 0], [3, -3]], np.float32),
        rewards=np.array([[7, -7], [-2, 2], [7, -7]], np.float32),
        counts=np.array([2, 2, 2]),
        played=np.array([0, 2, 5]),
        probabilities=np.full(6, 0.5, np.float32),
        alternatives=np.zeros(0, int),
        alternative_values=np.zeros((0, 2), np.float32),
    )
    returns, advantages, outcomes = targets(two_games, 0.25, 0)
    assert returns[:, 0] == pytest.approx([0.75 * 3 + 0.25 * 7, -2, 7])
    assert outcomes[two_games.played].tolist() == [3, -2, -7]
    of_movers = np.array([3, -2, -4])
    assert advantages[two_games.played] == pytest.approx(0.5 * of_movers / of_movers.std())


def test_decisions_with_large_gradients_are_kept_more_often():
    advantages = np.array([0.1, -0.1, -1, 0.5, 0.5, 0, 0])
    plain, large, dull = keep = keep_probabilities(advantages, np.array([2, 3, 2]), 0.2)
    assert large > plain > dull > 0
    assert keep.mean() == pytest.approx(0.2)
