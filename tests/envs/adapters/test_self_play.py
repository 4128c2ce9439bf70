import copy
import pickle
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cardhall
from cardhall import IllegalMoveError, InputError
from cardhall.envs import big2
from tests.games import seeds, snapshot, variants

SETUPS = [
    ("big2", {}),
    ("big2", {"preset": "taiwan", "players": 3, "reward": "win"}),
    ("big2", {"preset": "hong-kong", "actions": "full"}),
    ("big-small", {}),
    ("big-small", {"stakes": "exact", "rounds": 4, "reward": "chips"}),
]


def played(games, steps=90):
    rng, turns = np.random.default_rng(0), games.reset(seed=3)
    for _ in range(steps):
        yield turns
        turns = games.step(turns.sample(rng))


def contents(turns):
    return {each.name: getattr(turns, each.name).tolist() for each in fields(turns) if each.repr}


@pytest.mark.parametrize(("game", "options"), SETUPS)
@pytest.mark.parametrize("skip_forced", [False, True])
def test_each_game_goes_as_in_the_pettingzoo_env(game, options, skip_forced):
    games = cardhall.self_play_env(game, 3, skip_forced=skip_forced, **options)
    tables = [cardhall.envs.AECEnv(games.game, **options) for _ in range(3)]

    def skip(table):
        while skip_forced and table.view().legal.counts[0] == 1:
            table.step(int(table.last()[0]["action_mask"].argmax()))

    for row, table in enumerate(tables):
        table.reset(seed=5 + row)
        skip(table)
    rng, turns, ends = np.random.default_rng(0), games.reset(seed=5), 0
    while ends < 5:
        before, actions = turns, turns.sample(rng)
        turns = games.step(actions)
        for row, table in enumerate(tables):
            seen = table.last()[0]
            assert table.agent_selection == f"player_{before.seat[row]}"
            assert np.array_equal(before.observation[row], seen["observation"])
            assert np.array_equal(before.action_mask[row], seen["action_mask"])
            table.step(actions[row])
            skip(table)
            assert turns.rewards[row].tolist() == list(table.rewards.values())
            assert turns.done[row] == table.terminations["player_0"]
            if turns.done[row]:
                ends += 1
                table.reset()
                skip(table)


@pytest.mark.parametrize(("game", "options"), SETUPS)
def test_the_padded_list_holds_the_ids_of_the_mask_in_order(game, options):
    dense = cardhall.self_play_env(game, 40, **options)
    padded = cardhall.self_play_env(game, 40, legal="padded", copy=False, **options)
    for masked, listed in zip(played(dense), played(padded), strict=True):
        ids = [np.flatnonzero(mask).tolist() for mask in masked.action_mask]
        most = max(map(len, ids))
        assert listed.legal_actions.tolist() == [own + [-1] * (most - len(own)) for own in ids]
        assert np.array_equal(listed.observation, masked.observation)


@settings(max_examples=12, deadline=None)
@given(variants, st.sampled_from(["mask", "padded"]), st.booleans(), st.integers(2, 9))
def test_threads_change_nothing(variant, legal, skip_forced, threads):
    options = {"rules": variant[1], "legal": legal, "skip_forced": skip_forced}
    one, many = (cardhall.self_play_env(variant[0], 7, threads=n, **options) for n in (1, threads))
    for first, second in zip(played(one, 50), played(many, 50), strict=True):
        assert contents(first) == contents(second)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("wrong", "message"),
    [(0, "game 4: .*lead"), (-1, "game 4: an action must be"), (10**12, "game 4: an action")],
)
def test_one_illegal_action_stops_every_game(threads, wrong, message):
    games = cardhall.self_play_env("big2", 6, threads=threads)
    actions = games.reset(seed=0).action_mask.argmax(axis=1)
    before, actions[4] = snapshot(games.engine), wrong
    with pytest.raises(IllegalMoveError, match=message):
        games.step(actions)
    assert snapshot(games.engine) == before


@pytest.mark.parametrize("actions", [[1, 2], [0.5] * 3, None, [[1], [2, 3], [4]], "abc"])
def test_actions_of_the_wrong_shape_or_type_are_refused(actions):
    games = cardhall.self_play_env("big2", 3)
    with pytest.raises(InputError, match="call reset"):
        games.step(actions)
    games.reset()
    with pytest.raises(InputError, match="3 whole numbers"):
        games.step(actions)


@pytest.mark.parametrize(
    "options",
    [{"legal": "list"}, {"threads": 0}, {"num_envs": 10**12}, {"skip_forced": "no"}, {"player": 3}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        cardhall.self_play_env("big2", **options)


def test_arrays_are_the_callers_to_keep_unless_copy_is_off():
    kept = list(played(cardhall.self_play_env("big2", 4, legal="padded"), 20))
    reusing = cardhall.self_play_env("big2", 4, legal="padded", copy=False)
    assert list(map(contents, kept)) == list(map(contents, played(reusing, 20)))
    assert len({id(turns.observation) for turns in list(played(reusing, 5))}) == 1


@settings(max_examples=10, deadline=None)
@given(variants, seeds)
def test_without_auto_reset_each_game_ends_once_and_agents_may_play_it(variant, seed):
    game, rules = variant
    games = cardhall.self_play_env(game, 5, rules=rules, legal="view", auto_reset=False)
    agent, moves = cardhall.agents.load(game, "random", seed=0), np.zeros(5, int)
    turns, ends, rewards = games.reset(seed), 0, 0
    while turns.running.any():
        moves[turns.running] = agent.choose(games.view(turns.running))
        turns = games.step(moves)
        ends, rewards = ends + turns.done, rewards + turns.rewards
    assert ends.tolist() == [1] * 5
    assert np.array_equal(rewards, games.engine.outcome().payoffs)


def test_a_position_without_a_choice_is_refused_and_changes_nothing():
    games = cardhall.self_play_env("big2", 2, players=2, skip_forced=True)
    games.reset(seed=0)
    before = snapshot(games.engine)
    with pytest.raises(InputError, match="before any seat has a choice"):
        games.reset(options={"position": {"hands": ["3D", "4D"], "seat": 0}})
    assert snapshot(games.engine) == before


def test_a_substitute_is_the_nearest_legal_action_and_is_flagged():
    loose = cardhall.self_play_env("big2", 20, illegal="substitute", threads=2)
    strict, rng = cardhall.self_play_env("big2", 20), np.random.default_rng(0)
    turns = loose.reset(seed=0)
    strict.reset(seed=0)
    for _ in range(60):
        actions = rng.integers(60, size=20)
        nearest = cardhall.envs.nearest_legal(actions, turns.action_mask)
        turns = loose.step(actions)
        assert np.array_equal(turns.observation, strict.step(nearest).observation)
        assert np.array_equal(turns.illegal, actions != nearest)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alike_and_apart(clone):
    games = cardhall.self_play_env("big2", 4, threads=2)
    actions = games.reset(seed=0).action_mask.argmax(axis=1)
    other = clone(games)
    assert contents(other.step(actions)) == contents(games.step(actions))


def test_every_finished_game_is_recorded(tmp_path):
    games = cardhall.self_play_env("big2", 4, threads=2, record=tmp_path / "games.jsonl")
    rewards = [row for turns in played(games, 200) for row in turns.rewards[turns.done].tolist()]
    replayed = cardhall.records.replay(tmp_path / "games.jsonl")
    payoffs = [outcome["payoffs"] for _, outcome in replayed]
    assert len(rewards) > 4
    assert payoffs[: len(rewards)] == rewards


def test_sample_is_uniform():
    games = cardhall.self_play_env("big2", 4000)
    turns = games.reset(seed=[1] * 4000)
    ids, counts = np.unique(turns.sample(np.random.default_rng(0)), return_counts=True)
    assert ids.tolist() == np.flatnonzero(turns.action_mask[0]).tolist()
    assert np.abs(counts - counts.mean()).max() < 4 * counts.mean() ** 0.5
    assert big2.PASS not in ids


def test_a_long_list_is_sampled_alike_from_a_mask_and_from_ids():
    options = {"stakes": "exact", "chips": 200, "rounds": 2}
    masked, listed = (
        played(cardhall.self_play_env("big-small", 30, legal=legal, **options), 5)
        for legal in ("mask", "padded")
    )
    for pair in zip(masked, listed, strict=True):
        assert np.array_equal(*(turns.sample(np.random.default_rng(1)) for turns in pair))


@pytest.mark.parametrize("game", ["big2", "big-small"])
@pytest.mark.parametrize("fill", [0, -1])
def test_changing_reused_arrays_spoils_no_later_turn(game, fill):
    kept, reused = (
        cardhall.self_play_env(game, 9, legal="padded", copy=each) for each in (True, False)
    )
    rng, expected, turns = np.random.default_rng(0), kept.reset(seed=0), reused.reset(seed=0)
    for _ in range(40):
        assert contents(turns) == contents(expected)
        actions = turns.sample(rng)
        turns.legal_actions[:, ::8] = fill
        turns.observation.fill(7)
        turns.observation.flags.writeable = False
        expected, turns = kept.step(actions), reused.step(actions)


def test_padded_lists_too_large_for_memory_are_refused(monkeypatch):
    monkeypatch.setattr("cardhall.support.memory._available_bytes", lambda: 10**9)
    cardhall.self_play_env("big-small", 4096, legal="padded", chips=1000)
    with pytest.raises(InputError, match="4,096 games needs"):
        cardhall.self_play_env("big-small", 4096, legal="padded", chips=1000, stakes="exact")


def test_threads_that_rebalance_a_large_batch_change_nothing():
    one, many = (cardhall.self_play_env("big-small", 1500, threads=n) for n in (1, 3))
    for first, second in zip(played(one, 30), played(many, 30), strict=True):
        for name in ("observation", "action_mask", "seat", "rewards"):
            assert np.array_equal(getattr(first, name), getattr(second, name))
