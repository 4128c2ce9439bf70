import json
from itertools import repeat
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import InputError, records
from cardhall.envs import big2, big_small
from cardhall.envs.core.arrays import join_rows
from cardhall.train import arena
from tests.games import as_bytes, cases, play_randomly, seeds, variants

BIG2, BIG_SMALL = cases("big2_games.jsonl"), cases("big_small_games.jsonl")
POSITIONS = [
    (
        big2.GAME,
        {"players": 3, "pass_locks": True},
        {
            "hands": ["3D 5C 5H", "9S KD", "4D 2S"],
            "seat": 2,
            "table": "3C",
            "owner": 0,
            "played": ["AS", "", "7D 7C"],
        },
    ),
    (big2.GAME, {"players": 2, "opening": "lowest"}, {"hands": ["3D 5C 5H", "9S KD"], "seat": 1}),
    (
        big_small.GAME,
        {},
        {
            "hands": [[1, 4, 9], [0, 7, 8]],
            "dealer_left": [[4, 6, 7], [2, 3]],
            "chips": [3, 5],
            "contester": 1,
            "rounds_left": 4,
        },
    ),
]


def outcomes(source):
    return [outcome for _, outcome in records.replay(source)]


def assert_round_trip(game, engine):
    for index, record in enumerate(records.records_of(game, engine)):
        restored, original = records.restore(json.loads(json.dumps(record))), engine.copy(index)
        assert restored.rules == engine.rules
        assert (
            game.encoding(engine.rules).state(restored)
            == game.encoding(engine.rules).state(original)
        ).all()
        for seat in range(engine.rules.players):
            assert as_bytes(restored.view(seats=seat)) == as_bytes(original.view(seats=seat))
        assert records.record_of(game, restored) == record


def test_stored_games_of_both_kinds_replay_in_order_to_their_outcomes():
    mixed = [case for pair in zip(BIG2, BIG_SMALL, strict=True) for case in pair]
    assert outcomes(mixed) == [case["expect"] for case in mixed]


def test_a_record_is_written_in_the_stored_form():
    for game, case in ((big2.GAME, BIG2[0]), (big_small.GAME, BIG_SMALL[0])):
        expect = {key: value for key, value in case["expect"].items() if key != "legal_counts"}
        assert records.record_of(game, records.restore(case)) == case | {
            "format": 2,
            "expect": expect,
        }


@given(variants, seeds, st.integers(0, 20) | st.just(200))
def test_any_game_comes_back_from_its_record_finished_or_not(variant, seed, turns):
    game, rules = variant
    assert_round_trip(game, play_randomly(game.engine(2, rules, seed=seed), turns, seed))


@pytest.mark.parametrize(("game", "rules", "position"), POSITIONS)
@pytest.mark.parametrize("turns", [0, 1, 3, 200])
def test_a_game_from_a_chosen_position_comes_back_too(game, rules, position, turns):
    engine = game.engine(4, seed=0, **rules)
    engine.reset(options={"position": position})
    assert_round_trip(game, play_randomly(engine, turns))


def test_only_rules_that_differ_are_written():
    record = records.record_of(big2.GAME, big2.Engine(payment="winner"))
    assert record.keys() == {"format", "game", "payment", "bet", "hands", "leader", "moves"}


def test_a_record_reads_the_same_as_people_type_it():
    case = BIG2[0]
    typed = {
        "hands": [hand.replace(" ", ",").replace("S", "♠") for hand in case["hands"]],
        "leader": str(case["leader"]),
        "format": "1",
        "assistant": "TRUE",
        "moves": [move.lower().replace("t", "10").split() for move in case["moves"]],
        "game": "Big 2",
        "comment": "a note of the user's own",
    }
    assert outcomes([typed]) == [case["expect"]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"moves": ["5D 8D JD KD 2D", "3C"]}, r"move 2 \('3C'\): the hand does not hold 3C"),
        ({"moves": ["3D 3D"]}, r"move 1 \('3D 3D'\): 3D appears twice"),
        ({"moves": [*BIG2[0]["moves"], "pass"]}, r"move 69 \('pass'\): the game is over"),
        ({"hands": [BIG2[0]["hands"][0]] * 4}, "appears twice"),
        ({"format": 3}, "format version 3, and this cardhall reads 1 and 2"),
        ({"leader": None}, "the record has no 'leader'"),
        ({"pass_lock": True}, "did you mean 'pass_locks'"),
        ({"bet": -1}, "bet must be"),
        ({"moves": ["pass"] * 10_001}, "the limit is 10,000"),
    ],
)
def test_a_fault_names_its_file_line_move_and_cause_after_the_good_records(tmp_path, change, cause):
    path, good = tmp_path / "games.jsonl", []
    path.write_text(
        "".join(f"{json.dumps(each)}\n" for each in [*BIG2[:5], BIG2[0] | change, *BIG2[:3]])
    )
    with pytest.raises(InputError, match=f"games.jsonl, line 6.*{cause}"):
        good.extend(outcome for _, outcome in records.replay(path))
    assert good == [case["expect"] for case in BIG2[:5]]


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["hands", "seat", "chips"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=300)
@given(st.sampled_from([BIG2[0], BIG_SMALL[0]]), st.data(), json_values)
def test_any_value_in_any_field_is_an_outcome_or_an_input_error(case, data, value):
    key = data.draw(st.sampled_from([*case, "position", "rules", "names", "players", "chips"]))
    try:
        assert len(outcomes([case | {"moves": case["moves"][:3], key: value}])) == 1
    except InputError as error:
        assert str(error).startswith("record 1")  # noqa: PT017


def test_every_adapter_and_the_arena_save_their_games(tmp_path):
    path = tmp_path / "games.jsonl"
    vector, payoffs = gymnasium.make_vec("cardhall/BigSmall-v0", 4, record=path), []
    _, info = vector.reset(seed=0)
    for _ in range(40):
        _, rewards, ended, _, info = vector.step(info["action_mask"].argmax(axis=1))
        payoffs += rewards[ended].tolist()
    assert [{0: 1, 1: -1, None: 0}[each["winner"]] for each in outcomes(path)] == payoffs != []

    env = big2.env(players=2, record=path)
    env.reset(options={"position": {"hands": ["3D", "4D"]}})
    env.step(1)
    assert list(records.read(path))[-1].moves == env.record()["moves"] == ["3D"]

    score = arena.evaluate(
        "big2", "greedy", "lowest", 600, record=tmp_path / "match.jsonl", workers=2
    )
    saved = records.replay(tmp_path / "match.jsonl")
    assert (
        np.mean([outcome["payoffs"][record.names.index("greedy")] for record, outcome in saved])
        == score.mean
    )


@pytest.mark.parametrize(
    ("module", "stored", "options"), [(big2, BIG2, {}), (big_small, BIG_SMALL, {"stakes": "exact"})]
)
def test_arrays_are_what_the_env_showed_at_each_move(module, stored, options):
    chosen = [case for case in stored if case.get("rounds", 18) == 18][:3]
    chosen.append(chosen[0] | {"moves": chosen[0]["moves"][:3]})
    arrays, row = records.to_arrays(chosen, **options), 0
    for number, record in enumerate(records.read(chosen)):
        env, start = module.env(rules=record.rules, **options), row
        env.reset(options=record.opening)
        for text in record.moves:
            seen = env.last()[0]
            assert (arrays.observations[row] == seen["observation"]).all()
            assert (arrays.masks[row] == seen["action_mask"]).all()
            assert (arrays.records[row], arrays.actions[row]) == (number, env.text_to_action(text))
            env.step(arrays.actions[row])
            row += 1
        seats, finals = arrays.seats[start:row], list(env.rewards.values())
        assert np.bincount(seats, arrays.rewards[start:row]).tolist() == finals
        assert arrays.terminals[start:row].sum() == len(finals) * (number < 3)
        np.testing.assert_equal(
            arrays.returns[start:row], np.take(finals, seats) if number < 3 else np.nan
        )
    assert len(arrays) == row


def test_arrays_are_of_one_game():
    with pytest.raises(InputError, match="record 2: its game or its actions"):
        records.to_arrays([BIG2[0], BIG_SMALL[0]])


def test_full_action_ids_are_of_one_table_of_sets():
    mixed = [BIG2[0], BIG2[0] | {"format": 2, "suits": "SHCD", "moves": []}]
    assert len(records.to_arrays(mixed)) == len(BIG2[0]["moves"])
    with pytest.raises(InputError, match="record 2: its game or its actions"):
        records.to_arrays(mixed, actions="full")


@pytest.mark.parametrize("preset", ["charlesworth", "patwa", "hong-kong", "taiwan"])
@pytest.mark.parametrize("actions", ["compact", "full"])
def test_arrays_under_house_rules_have_the_legal_moves(preset, actions):
    case = next(each for each in cases("big2_house_games.jsonl") if each["preset"] == preset)
    arrays = records.to_arrays(case, actions=actions)
    assert arrays.masks.sum(axis=1).tolist() == case["expect"]["legal_counts"]
    assert arrays.masks[np.arange(len(arrays)), arrays.actions].all()


def test_batches_are_the_arrays_in_parts():
    whole, parts = records.to_arrays(BIG2[:5]), list(records.to_batches(iter(BIG2[:5]), 2))
    assert [sorted(set(part.records)) for part in parts] == [[0, 1], [2, 3], [4]]
    np.testing.assert_equal(vars(join_rows(parts)), vars(whole))
    with pytest.raises(InputError, match="record 2: its game or its actions"):
        list(records.to_batches([BIG2[0], BIG_SMALL[0]], 1))


def test_arrays_that_cannot_fit_are_refused_before_the_rest_is_read(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**8))
    endless = repeat(records.Record.of(BIG2[0]))
    with pytest.raises(
        InputError, match=r"need 0.\d GB of memory, but 0.1 GB .* records.to_batches"
    ):
        records.to_arrays(endless)
    assert len(next(records.to_batches(endless, 2))) == 2 * len(BIG2[0]["moves"])
