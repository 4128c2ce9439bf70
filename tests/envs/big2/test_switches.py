import pickle
from collections import Counter
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import IllegalMoveError, InputError, agents, records
from cardhall.envs import big2
from cardhall.envs.big2 import Kind, Rules
from tests.envs.big2 import referee
from tests.games import house_rules, play_randomly, seeds

DECK = referee.DECK
pools = st.sampled_from([DECK, DECK[:20], DECK[32:], DECK[:16] + DECK[44:], DECK[3::4]])
hands = pools.flatmap(lambda pool: st.sets(st.sampled_from(pool), min_size=1, max_size=13))


def at(hands, table=None, moves=(), **rules):
    env = big2.env(players=len(hands), **rules)
    env.reset(options={"position": {"hands": hands, "table": table}})
    for move in moves:
        env.step(env.text_to_action(move))
    return env


def test_a_preset_keeps_its_meaning():
    assert Rules(preset="charlesworth") == Rules(
        flushes="top", fours=True, opening="lowest-alone", payment="winner"
    )
    assert Rules(preset="patwa") == Rules(
        straights="to-ace", flushes="suit", opening="lowest", payment="winner"
    )
    assert Rules(preset="hong-kong") == Rules(
        straights="hong-kong", opening="lowest", last_card=True, payment="tiered"
    )
    assert Rules(preset="taiwan") == Rules(
        4, True, "lowest", "taiwan", True, "CDHS", "taiwan", "none", False, False, True, True
    )


def test_a_switch_beside_a_preset_overrides_it_even_with_its_default():
    wanted = replace(Rules(preset="taiwan"), players=3, triples=True)
    assert Rules(3, preset="Taiwan", triples=True) == wanted
    assert big2.env(preset="taiwan", triples=True, players=3).engine.rules == wanted
    assert big2.Engine(1, Rules(3), preset="taiwan", triples=True).rules == wanted
    assert Rules(**asdict(wanted)) == pickle.loads(pickle.dumps(wanted)) == wanted


@pytest.mark.parametrize(
    ("switch", "valid"),
    [
        ({"preset": "macau"}, "'charlesworth' or 'patwa' or 'hong-kong' or 'taiwan'"),
        ({"preset": ["taiwan"]}, "'charlesworth' or"),
        ({"straights": "wrap"}, "'to-2' or 'to-ace' or 'hong-kong' or 'taiwan'"),
        ({"suits": "DDHS"}, "DCHS in any order"),
        ({"bombs": 1}, "True or False"),
        ({"bomb": True}, "fours, bombs, last_card, preset"),
    ],
)
def test_a_wrong_switch_is_refused_with_the_valid_ones(switch, valid):
    with pytest.raises(InputError, match=valid):
        big2.env(**switch)


@pytest.mark.parametrize(
    ("preset", "counts", "compact"),
    [
        ("charlesworth", [1, 52, 78, 52, 9180, 5112, 3744, 0, 36, 2808, 13], 2185),
        ("patwa", [1, 52, 78, 52, 8160, 5116, 3744, 624, 32, 0, 0], 1470),
        ("hong-kong", [1, 52, 78, 52, 10200, 5108, 3744, 624, 40, 0, 0], 1470),
        ("taiwan", [1, 52, 78, 0, 10200, 0, 3744, 624, 40, 0, 0], 1470),
    ],
)
def test_each_preset_has_its_sets(preset, counts, compact):
    rules = Rules(preset=preset)
    found = Counter(big2.all_sets(rules).kind.tolist())
    assert [found[kind] for kind in Kind] == counts
    assert big2.Encoding(rules).action_count == compact
    assert big2.Encoding(rules, "full").action_count == sum(counts)


@settings(max_examples=100)
@given(house_rules, hands, st.floats(0, 1), st.sampled_from([1, 183, 30_000]))
def test_the_search_for_sets_finds_what_enumeration_does(rules, hand, place, most):
    table = int(place * (min(most, len(big2.all_sets(rules).cards)) - 1))
    cards = big2.move_text(table, rules).replace("pass", "").split()
    hand = sorted(hand - set(cards))
    legal = big2.legal_moves([big2.parse_cards(hand)], [table], rules=rules)[0]
    found = [tuple(big2.move_text(move, rules).replace("pass", "").split()) for move in legal]
    assert sorted(found) == sorted(referee.legal(hand, cards, rules))
    order = [(len(each), referee.strength(each, rules)) for each in found if each]
    assert order == sorted(order)


@settings(max_examples=10)
@given(house_rules)
def test_a_whole_deck_holds_every_set_once(rules):
    legal = big2.legal_moves([2**52 - 1], [big2.PASS], rules=rules)
    assert legal.moves.tolist() == list(range(1, len(big2.all_sets(rules).cards)))


@given(house_rules, seeds)
def test_compact_actions_lose_no_move(rules, seed):
    view, encoding = big2.Engine(20, rules, seed=seed).view(), big2.Encoding(rules)
    view = play_randomly(big2.Engine.imagine(view, seed), seed % 9).view()
    each = view[view.legal.rows]
    actions = encoding.to_actions(each, view.legal.moves)
    assert (encoding.to_moves(each, actions) == view.legal.moves).all()
    assert encoding.mask(view)[view.legal.rows, actions].all()
    assert encoding.mask(view).sum() == len(actions)


@given(house_rules, seeds, st.sampled_from(["random", "lowest", "greedy"]))
def test_the_baselines_play_legally_and_nobody_loses_more_than_the_worst(rules, seed, name):
    engine, agent = big2.Engine(30, rules, seed=seed), agents.load("big2", name, seed)
    while len(playing := np.flatnonzero(~engine.done)):
        engine.step(agent.choose(engine.view(playing)), playing)
    payoffs = engine.outcome().payoffs
    assert not payoffs.sum(axis=1).any()
    assert payoffs.min() >= -rules.worst_loss


def test_the_worst_taiwanese_loss_can_happen():
    loser = "2D 2C 2H 2S 3S 4S 5S 6S 7S 9D TD JC KH"
    env = at(["8D 8C 8H 8S 3D", loser], moves=["8D 8C 8H 8S 3D"], preset="taiwan")
    assert env.rewards["player_1"] == env.encoding.worst_reward == -13 * 256


@pytest.mark.parametrize(
    ("hands", "table", "rules", "move", "cause"),
    [
        (["3D KS", "4D"], None, {"last_card": True}, "3D", "must be the highest card"),
        (["3D 3C 3H 4D 4C", "KS"], "5D 6C 7D 8D 9D", {"bombs": True}, "3D 3C 3H 4D 4C", "cannot"),
        (["3D 3C 4D 4C", "KS"], "5D 5C 5H 5S", {"fours": True}, "3D 3C 4D 4C", "two pairs cannot"),
        (["5C 9S", "KS"], "5D", {"suits": "CDHS"}, "5C", "5C does not beat 5D"),
    ],
)
def test_a_refusal_names_the_house_rule(hands, table, rules, move, cause):
    with pytest.raises(IllegalMoveError, match=cause):
        at(hands, table, [move], **rules)


def test_the_lowest_card_of_the_suit_order_opens_alone():
    engine = big2.Engine(50, suits="SHCD", opening="lowest-alone", seed=0)
    assert {tuple(engine.view().legal_texts(row)) for row in range(50)} == {("3S",)}


def test_a_bomb_that_was_kept_back_makes_an_assistant():
    hands = ["3D 3C 3H 3S 4D", "9S"]
    for bombs in (False, True):
        env = at(hands, "5D", ["pass", "9S"], bombs=bombs)
        assert env.infos["player_0"]["assistant"] == bombs


def test_imagined_hands_hold_nothing_above_a_single_played_before_a_last_card():
    view = at(["3D 5C", "4D", "KH AS"], moves=["5C"], last_card=True).engine.view(seats=2)
    hands = big2.Engine.imagine(view[np.zeros(900, int)], seed=0).hands()
    counts = Counter(map(big2.cards_text, hands[:, 0]))
    assert set(counts) == set(DECK[:9])
    assert min(counts.values()) > 65


@settings(max_examples=10)
@given(seeds)
def test_imagined_games_under_the_last_card_rule_could_have_been_played(seed):
    engine = play_randomly(big2.Engine(40, preset="taiwan", players=3, seed=seed), 45)
    imagined = big2.Engine.imagine(engine.view(~engine.done), seed)
    assert len(list(records.replay(records.records_of(big2.GAME, imagined)))) == len(imagined)
