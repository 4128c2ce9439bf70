import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import InputError, records
from cardhall.envs import big2
from cardhall.envs.big2.switches import CHOICES, PRESETS
from tests.games import cases, play_randomly

PLAIN, HOUSE = cases("big2_games.jsonl")[0], cases("big2_house_games.jsonl")
switches = st.fixed_dictionaries(
    {},
    optional={name: st.sampled_from(values) for name, values in CHOICES.items()}
    | {"preset": st.sampled_from(list(PRESETS)), "suits": st.sampled_from(["DCHS", "SHCD"])},
)


def outcome_of(fields):
    ((_, outcome),) = records.replay(fields)
    return outcome


@settings(max_examples=25, deadline=None)
@given(switches, st.integers(2, 4))
def test_any_rules_come_back_from_a_record(chosen, players):
    engine = play_randomly(big2.Engine(seed=0, players=players, **chosen), 6)
    fields = json.loads(json.dumps(records.record_of("big2", engine)))
    assert fields["format"] == 2
    assert records.restore(fields).rules == engine.rules


@pytest.mark.parametrize(
    "chosen",
    [
        *({"preset": name} for name in PRESETS),
        {"preset": "taiwan", "players": 3, "triples": True},
        {"bombs": True},
        {"payment": "tiered"},
    ],
    ids=str,
)
def test_house_rules_are_written_as_a_preset_and_what_differs_from_it(chosen):
    fields = records.record_of("big2", big2.Engine(**chosen))
    assert list(fields.items())[:-4] == [("format", 2), ("game", "big2"), *chosen.items()]


def test_a_preset_is_named_only_under_house_rules():
    fields = records.record_of("big2", big2.Engine(opening="lowest", payment="winner"))
    assert list(fields)[:5] == ["format", "game", "opening", "payment", "bet"]


def test_in_format_1_a_key_like_a_house_rule_stays_a_note():
    assert outcome_of(PLAIN | {"present": "all", "suit": "grey"}) == PLAIN["expect"]
    with pytest.warns(UserWarning, match="'preset' is ignored .* needs format 2"):
        assert outcome_of(PLAIN | {"preset": "taiwan"}) == PLAIN["expect"]


def test_a_typed_record_without_a_format_may_name_house_rules():
    typed = {key: value for key, value in HOUSE[0].items() if key != "format"}
    assert outcome_of(typed | {"preset": " Charlesworth"}) == outcome_of(HOUSE[0])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"preset": "macau"}, "'charlesworth' or 'patwa' or 'hong-kong' or 'taiwan'"),
        ({"flushes": "low"}, "'ranks' or 'top' or 'suit' or 'none'"),
        ({"bomb": True}, "did you mean 'bombs'"),
    ],
)
def test_a_wrong_house_rule_is_refused_with_the_valid_ones(change, cause):
    with pytest.raises(InputError, match=cause):
        outcome_of(HOUSE[0] | change)


def test_a_deal_id_is_kept():
    with_id, without = records.read([PLAIN | {"deal": "7:12"}, PLAIN])
    assert (with_id.deal, without.deal) == ("7:12", None)
