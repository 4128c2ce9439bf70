from collections import defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import cardhall
from cardhall import InputError
from tests.games import snapshot, variants


def collect(collector, steps, take_every):
    """The batches, and for comparison each finished game's decisions and rewards, kept by hand."""
    rng, turns = np.random.default_rng(0), collector.reset(seed=1)
    running, finished, batches, count = defaultdict(list), [], [], 0
    for step in range(1, steps + 1):
        actions, tags = turns.sample(rng), count + np.arange(len(turns.seat))
        count += len(tags)
        for row, tag in enumerate(tags):
            legal = {*np.flatnonzero(turns.action_mask[row]), *turns.legal_actions[row]} - {-1}
            seen = turns.observation[row].copy()
            running[row].append((tag, turns.seat[row], seen, legal, actions[row]))
        turns = collector.step(actions, tag=tags)
        finished += [(running.pop(row), turns.rewards[row]) for row in np.flatnonzero(turns.done)]
        if step % take_every == 0 or step == steps:
            batches.append(collector.take())
    return batches, finished


@settings(max_examples=12, deadline=None)
@given(variants, st.sampled_from(["mask", "padded"]), st.booleans(), st.integers(1, 120))
def test_each_seat_gets_its_own_trajectory_whenever_it_is_taken(variant, legal, skip, take_every):
    games = cardhall.self_play_env(
        variant[0], 3, rules=variant[1], legal=legal, skip_forced=skip, copy=False
    )
    batches, finished = collect(cardhall.Collector(games, gamma=0.9), 120, take_every)
    found = {
        tag: (each, row) for each in batches for row, tag in enumerate(each.extras.get("tag", ()))
    }
    assert len(found) == sum(map(len, batches)) == sum(len(made) for made, _ in finished) > 0
    for made, rewards in finished:
        for seat, reward in enumerate(rewards):
            own = [each for each in made if each[1] == seat]
            for place, (tag, _, seen, ids, action) in enumerate(own):
                (batch, row), to_come = found[tag], len(own) - 1 - place
                assert row == found[own[0][0]][1] + place
                assert (batch.seat[row], batch.action[row], batch.index[row]) == (seat, action, tag)
                assert np.array_equal(batch.observation[row], seen)
                held = {*np.flatnonzero(batch.action_mask[row]), *batch.legal_actions[row]}
                assert held - {-1} == ids
                _, _, following, next_ids, _ = own[place + 1] if to_come else (0, 0, 0, set(), 0)
                assert (batch.next_observation[row] == following).all()
                held = {
                    *np.flatnonzero(batch.next_action_mask[row]),
                    *batch.next_legal_actions[row],
                }
                assert held - {-1} == next_ids
                assert (batch.done[row], batch.reward[row]) == (not to_come, reward * (not to_come))
                assert batch.returns[row] == pytest.approx(reward * 0.9**to_come, rel=1e-5)


@pytest.fixture(scope="module")
def batch():
    games = cardhall.self_play_env("big2", 4, players=3, skip_forced=True)
    return collect(cardhall.Collector(games, gamma=0.9), 80, 80)[0][0]


def test_lambda_returns_less_the_values_are_gae(batch):
    values = np.random.default_rng(0).normal(size=len(batch))
    errors = batch.reward + 0.9 * batch.following(values) - values
    advantages = np.zeros(len(batch) + 1)
    for row in reversed(range(len(batch))):
        advantages[row] = errors[row] + 0.9 * 0.7 * advantages[row + 1] * ~batch.done[row]
    assert batch.lambda_returns(values, 0.7) - values == pytest.approx(advantages[:-1], abs=1e-4)
    assert batch.lambda_returns(values, 1) == pytest.approx(batch.returns, abs=1e-4)


def test_values_of_all_seats_are_followed_through_every_seats_decisions(batch):
    values = np.random.default_rng(0).normal(size=(len(batch), 4))
    returns = batch.lambda_returns(values, 0.7)
    for game in np.unique(batch.game):
        rows = sorted(np.flatnonzero(batch.game == game), key=lambda row: -batch.index[row])
        target = batch.final_rewards[rows[0]]
        for row in rows:
            assert returns[row] == pytest.approx([*np.roll(target, -batch.seat[row]), 0], abs=1e-4)
            target = 0.9 * (0.7 * target + 0.3 * np.roll(values[row, :3], batch.seat[row]))


def test_padded_gives_a_row_to_each_trajectory(batch):
    padded = batch.padded(batch.action, -1)
    own = np.split(batch.action, batch.offsets[1:-1])
    assert [row[row >= 0].tolist() for row in padded] == [each.tolist() for each in own]


def test_only_the_kept_decisions_are_collected_and_extras_are_padded():
    collector = cardhall.Collector(cardhall.self_play_env("big2", 6, auto_reset=False))
    rng, turns, width, count = np.random.default_rng(0), collector.reset(seed=0), 0, 0
    while turns.running.any():
        keep, width = (turns.seat == 1) & turns.running, width + 1
        count += keep.sum()
        wide = np.full((keep.sum(), width), width)
        turns = collector.step(turns.sample(rng), keep, wide=wide, seat=turns.seat)
    batch = collector.take()
    assert batch.seat.tolist() == batch.extras["seat"].tolist() == [1] * count
    assert np.array_equal(batch.extras["wide"].sum(axis=1), batch.extras["wide"][:, 0] ** 2)
    assert len(batch.offsets) == 6 + 1
    assert len(collector.take()) == 0


def test_a_reset_drops_only_the_games_that_it_cuts_short():
    collector = cardhall.Collector(cardhall.self_play_env("big-small", 2, rounds=1))
    for steps in (3, 2):
        turns = collector.reset(seed=0)
        for _ in range(steps):
            turns = collector.step(turns.action_mask.argmax(axis=1))
    assert sorted(collector.take().index) == [0, 1, 2, 3, 6, 7, 8, 9]


def test_a_refused_step_collects_nothing():
    games = cardhall.self_play_env("big-small", 2, rounds=1)
    collector = cardhall.Collector(games)
    collector.reset(seed=0)
    collector.step([0, 0], value=[1, 2])
    before = snapshot(games.engine)
    for actions, extras, message in [
        ([11, 0], {"value": [0, 0]}, "game 1"),
        ([11, 11], {"value": [0]}, "value must have 2 rows"),
        ([11, 11], {}, "the same extras"),
        ([11, 11], {"value": [0, 0], "keep": [0, 1]}, "2 booleans"),
    ]:
        with pytest.raises(InputError, match=message):
            collector.step(actions, **extras)
    assert snapshot(games.engine) == before
    collector.step([11, 11], value=[3, 4])
    assert sorted(collector.take().extras["value"]) == [1, 2, 3, 4]


def test_a_step_behind_the_collectors_back_is_noticed():
    collector = cardhall.Collector(cardhall.self_play_env("big-small", 1))
    collector.reset()
    collector.games.step([0])
    with pytest.raises(InputError, match="through its collector"):
        collector.step([11])


def test_legal_actions_among_the_extras_are_padded_with_no_action():
    games, rng = cardhall.self_play_env("big2", 4, legal="padded"), np.random.default_rng(0)
    collector = cardhall.Collector(games)
    turns = collector.reset(seed=0)
    while not turns.done.any():
        turns = collector.step(turns.sample(rng), legal_actions=turns.legal_actions)
    batch = collector.take()
    assert np.array_equal(batch.extras["legal_actions"], batch.legal_actions)


def test_tensors_in_bfloat16_are_kept_as_float32():
    collector = cardhall.Collector(cardhall.self_play_env("big-small", 4, rounds=1))
    turns, rng = collector.reset(seed=0), np.random.default_rng(0)
    halves = torch.full((4,), 0.5, dtype=torch.bfloat16, requires_grad=True)
    for _ in range(2):
        turns = collector.step(turns.sample(rng), value=halves)
    taken = collector.take()
    assert taken.extras["value"].dtype == np.float32
    assert taken.extras["value"].tolist() == [0.5] * 8
    assert np.array_equal(taken.lambda_returns(halves.repeat(2), 1), taken.returns)
