"""Datasets are loaded back by Minari itself, and held against the envs that replay the records."""

import sys

import minari
import numpy as np
import pytest
from minari.namespace import list_local_namespaces

from cardhall import InputError, records
from cardhall.envs.adapters import aec
from cardhall.envs.records import decisions, minari_dataset
from tests.full_disk import largest_file
from tests.games import cases

BIG2 = [case for case in cases("big2_games.jsonl") if len(case["hands"]) == 4][:3]
DUEL = next(case for case in cases("big2_games.jsonl") if len(case["hands"]) == 2)
BIG_SMALL = [case for case in cases("big_small_games.jsonl") if case.get("rounds", 18) == 18][:3]


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    # Small batches, so that a few records cross their borders.
    monkeypatch.setattr(decisions, "_AT_ONCE", 2)
    monkeypatch.setattr(minari_dataset, "_AT_ONCE", 3)
    return tmp_path


def cut(case, moves):
    return case | {"moves": case["moves"][:moves]}


def files(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def lived(record, options):
    """For each seat: what the PettingZoo env showed at its turns, what it did, and its reward."""
    env = aec.AECEnv(record.game, rules=record.rules, **options)
    env.reset(options=record.opening)
    seen, done = ({name: [] for name in env.agents} for _ in range(2))
    for text in record.moves:
        seen[env.agent_selection].append(env.last()[0])
        done[env.agent_selection].append(action := env.text_to_action(text))
        env.step(action)
    for seat, name in enumerate(env.agents):
        if env.terminations[name] or name == env.agent_selection:
            seen[name].append(env.observe(name))
        if len(seen[name]) > 1:
            actions = done[name][: len(seen[name]) - 1]
            yield seat, seen[name], actions, env.rewards[name], env.terminations[name]


@pytest.mark.parametrize("form", ["flat", "dict"])
@pytest.mark.parametrize(
    ("stored", "options"),
    [([*BIG2, DUEL], {}), (BIG2, {"reward": "win"}), (BIG_SMALL, {"stakes": "exact"})],
)
def test_each_seats_episode_is_what_the_env_showed_it(stored, options, form):
    chosen = [cut(stored[0], 0), *stored, cut(stored[0], 2), cut(stored[1], 11)]
    records.to_minari(chosen, "cards/all-v0", observation=form, **options)
    dataset = minari.load_dataset("cards/all-v0")
    origins = dataset.storage.get_episode_metadata(range(len(dataset)))
    expected = [
        (number, *seat)
        for number, record in enumerate(records.read(chosen))
        for seat in lived(record, options)
    ]
    for episode, origin, truth in zip(dataset, origins, expected, strict=True):
        number, seat, seen, actions, reward, finished = truth
        assert (origin["record"], origin["seat"]) == (number, seat)
        arrays = {key: np.stack([each[key] for each in seen]) for key in seen[0]}
        flat = {"observation": episode.observations, **episode.infos}
        np.testing.assert_equal(flat if form == "flat" else episode.observations, arrays)
        last = np.arange(len(actions)) == len(actions) - 1
        assert episode.actions.tolist() == actions
        assert episode.rewards.tolist() == (last * reward).tolist()
        assert episode.terminations.tolist() == (last & finished).tolist()
        assert episode.truncations.tolist() == (last & (not finished)).tolist()
    assert dataset.total_steps == sum(len(truth[3]) for truth in expected)


def test_returns_are_the_recorded_payoffs_at_bet_1():
    returns = [episode.rewards.sum() for episode in records.to_minari(BIG2, "plain-v0")]
    payoffs = [np.divide(case["expect"]["payoffs"], case.get("bet", 1)) for case in BIG2]
    assert returns == np.concatenate(payoffs).tolist()


def test_minari_lists_the_dataset_and_recovers_its_env():
    records.to_minari(DUEL, "cards/big2/duel-v3", observation="dict", actions="full")
    assert list(minari.list_local_datasets()) == ["cards/big2/duel-v3"]
    assert list_local_namespaces() == ["cards", "cards/big2"]
    dataset = minari.load_dataset("cards/big2/duel-v3")
    env = dataset.recover_environment(opponents="lowest")
    assert env.unwrapped.engine.rules.players == 2
    assert env.observation_space == dataset.observation_space
    assert env.action_space == dataset.action_space


def test_records_under_different_rules_name_no_env():
    assert records.to_minari([*BIG2, DUEL], "mixed-v0").env_spec is None


def test_a_player_picks_the_seats_with_that_name():
    named = [BIG2[0] | {"names": ["a", "b\0", "a"]}, BIG2[1], BIG2[2] | {"names": list("bbba")}]
    origins = records.to_minari(named, "a-v0", player="a").storage.get_episode_metadata(range(3))
    assert [(each["record"], each["seat"]) for each in origins] == [(0, 0), (0, 2), (2, 3)]
    origins = records.to_minari(named, "all-v0").storage.get_episode_metadata(range(4))
    assert [each["player"] for each in origins] == ["a", "b?", "a", ""]


def test_records_are_written_while_later_ones_are_unread(root):
    sizes = []

    def stream():
        for case in BIG2 * 3:
            sizes.append(sum(path.stat().st_size for path in root.rglob("*.hdf5")))
            assert not minari.list_local_datasets()
            yield case

    records.to_minari(stream(), "stream-v0")
    assert len(set(sizes)) > 3


@pytest.mark.parametrize(
    ("given", "name", "options", "cause"),
    [
        (BIG2, "old-v0", {}, "exists; choose another"),
        (BIG2, "old-v0/inner-v0", {}, "would not find a dataset inside"),
        (BIG2, "data/new-v0", {}, "would not find a dataset inside"),
        (BIG2, "new", {}, "is no Minari id"),
        (BIG2, "../new-v0", {}, "is no Minari id"),
        (BIG2, "aa//bb/new-v0", {}, "is no Minari id"),
        (BIG2, "n" * 300 + "-v0", {}, "is no Minari id"),
        (BIG2, None, {}, "is no Minari id"),
        ([], "new/one-v0", {}, "there are no records"),
        ([cut(BIG2[0], 1)], "new/one-v0", {}, "no step by anybody"),
        (BIG2, "new/one-v0", {"player": "me"}, "no step by a player named 'me'"),
        (BIG2, "new/one-v0", {"observation": "tuple"}, "'flat' or 'dict'"),
        (BIG2, "new/one-v0", {"stakes": "exact"}, "unknown option 'stakes'"),
        (BIG2, "new/one-v0", {"players": 2}, "cannot change its rules"),
        ([*BIG2, BIG_SMALL[0]], "new/one-v0", {}, "record 4: its game or its actions"),
        ([*BIG2, BIG2[0] | {"moves": ["pass"]}], "new/one-v0", {}, "record 4, move 1"),
    ],
)
def test_bad_input_changes_nothing(root, given, name, options, cause):
    records.to_minari(DUEL, "old-v0")
    before = files(root)
    with pytest.raises(InputError, match=cause):
        records.to_minari(given, name, **options)
    assert files(root) == before


def test_a_dataset_that_appears_meanwhile_is_kept():
    def overtaken():
        yield from BIG2
        records.to_minari(DUEL, "race-v0")

    with pytest.raises(InputError, match="exists"):
        records.to_minari(overtaken(), "race-v0")
    assert len(minari.load_dataset("race-v0")) == 2


def test_an_interrupt_leaves_nothing(root):
    def interrupted():
        yield from BIG2
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        records.to_minari(interrupted(), "new/one-v0")
    assert not files(root)


@pytest.mark.parametrize("module", ["minari", "h5py"])
def test_a_missing_extra_is_named(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"\[minari\]"):
        records.to_minari(BIG2, "new-v0")


@pytest.mark.parametrize("space", [100, 10_000, 400_000])
def test_a_full_disk_is_an_error_that_names_the_dataset_and_leaves_nothing(root, space):
    with largest_file(space), pytest.raises(InputError, match=r"cannot write .*new-v0: File too"):
        records.to_minari(BIG2, "new-v0")
    assert not files(root)


def test_the_env_of_a_dataset_has_its_house_rules():
    case = next(each for each in cases("big2_house_games.jsonl") if each["preset"] == "taiwan")
    dataset = records.to_minari(case, "taiwan-v0")
    env = dataset.recover_environment(opponents="lowest")
    assert env.unwrapped.engine.rules == records.Record.of(case).rules
    assert env.action_space == dataset.action_space
