import numpy as np
import pytest
from hypothesis import given, settings

from cardhall import IllegalMoveError, InputError
from cardhall.envs import NOBODY, big_small
from tests.games import big_small_rules, cases, play_randomly, seeds, snapshot

POSITION = {
    "hands": [[1, 4, 9], [0, 7]],
    "dealer_left": [[4, 6], [2]],
    "chips": [3, 5],
    "contester": 0,
    "rounds_left": 3,
}


def at(moves=(), **changes):
    engine = big_small.Engine()
    engine.reset(options={"position": POSITION | {"dealer_card": 4} | changes})
    for move in moves:
        engine.step([engine.view().parse_move(move)])
    return engine


def test_stored_games_end_as_recorded():
    for case in cases("big_small_games.jsonl"):
        env = big_small.env(rounds=case["rounds"], stakes="exact")
        env.reset(options={"dealer": case["dealer"], "first": case["first"]})
        for move in case["moves"]:
            env.step(env.text_to_action(move))
        winner = case["expect"]["winner"]
        assert [info["chips"] for info in env.infos.values()] == case["expect"]["chips"]
        assert list(env.rewards.values()) == {0: [1, -1], 1: [-1, 1], None: [0, 0]}[winner]


@settings(max_examples=100)
@given(big_small_rules(), seeds)
def test_every_variant_follows_the_rule_book(rules, seed):
    engine, rng = big_small.Engine(1, rules, seed=seed), np.random.default_rng(seed)
    contester, decks = int(engine.seat[0]), [list(deck[deck > 0]) for deck in engine.decks()[0]]
    decks[contester].insert(0, engine.view().dealer_card[0])
    assert [sorted(deck) for deck in decks] == [list(range(1, rules.dealer_cards + 1))] * 2
    hands, chips = [list(range(rules.cards)) for _ in "01"], [rules.chips] * 2
    for _ in range(rules.rounds):
        dealer, bettor = decks[contester].pop(0), 1 - contester
        assert engine.view().legal[0].tolist() == hands[contester]
        engine.step([card := hands[contester].pop(rng.integers(len(hands[contester])))])
        assert (engine.seat[0], engine.view().legal.counts[0]) == (bettor, 2 * chips[bettor] + 2)
        big, stake = rng.integers(2), rng.integers(chips[bettor] + 1)
        engine.step([big_small.bet(big, stake)])
        chips[contester] += max(card - dealer, 0)
        if card != dealer:
            chips[bettor] += stake if big == (card > dealer) else -stake
        contester = bettor
        if not chips[bettor]:
            break
    assert engine.outcome().details["chips"].tolist() == [chips]
    assert max(chips) <= rules.highest_stack


@pytest.mark.parametrize(
    ("moves", "chips"),
    [
        (["9", "big 2"], [8, 7]),
        (["9", "small 2"], [8, 3]),
        (["1", "small all"], [3, 10]),
        (["4", "big 5"], [3, 5]),
    ],
)
def test_how_a_round_is_settled(moves, chips):
    assert at(moves).view(seats=0).chips.tolist() == [chips]


def test_no_chips_loses_at_once_after_the_round_is_settled_in_full():
    outcome = at(["9", "small 5"]).outcome()
    assert (outcome.winner[0], outcome.details["chips"].tolist()) == (0, [[8, 0]])


def test_equal_chips_is_a_draw():
    outcome = at(["1", "big 2"], rounds_left=1).outcome()
    assert (outcome.winner[0], outcome.payoffs.tolist()) == (NOBODY, [[0, 0]])


@pytest.mark.parametrize(("rounds", "stake", "stack"), [(18, 6192, 12_384), (10, 387, 774)])
def test_the_highest_stake_and_stack(rounds, stake, stack):
    rules = big_small.Rules(rounds)
    assert (rules.highest_stake, rules.highest_stack) == (stake, stack)


def test_a_small_variant_takes_its_size_from_its_dealer_cards():
    assert big_small.Rules(dealer_cards=3) == big_small.Rules(6, 3, cards=5, chips=10)


def test_the_coin_and_the_decks_are_fair_and_independent():
    engine = big_small.Engine(18_000, seed=0)
    waiting_top = engine.decks()[np.arange(18_000), 1 - engine.seat, 0]
    cells = np.bincount(81 * engine.seat + 9 * (engine.view().dealer_card - 1) + waiting_top - 1)
    assert len(cells) == 162
    assert ((cells - cells.mean()) ** 2 / cells.mean()).sum() < 230  # chi-squared, p = 0.0003


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        (["5"], "the hand does not hold the 5"),
        (["big 1"], "the Contester plays a card"),
        (["9", "7"], "the Bettor calls big or small"),
        (["9", "big 6"], "a stake of 6 is more than the Bettor's 5 chips"),
    ],
)
def test_an_illegal_move_names_its_cause(moves, cause):
    with pytest.raises(IllegalMoveError, match=cause):
        at(moves)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dealer": [[1, 1, 2], range(1, 10)]}, r"1 appears twice in dealer\[0\]"),
        ({"dealer": [range(1, 10), range(1, 9)]}, "dealer deck 1 has 8 cards, not 9"),
        ({"dealer": [range(9), range(1, 10)]}, "from 1 to 9, not 0"),
        ({"first": 2}, "first must be a whole number from 0 to 1"),
        ({"position": POSITION | {"rounds_left": 5}}, "seat 0 has 2 dealer cards for 3 rounds"),
        ({"position": POSITION | {"chips": [0, 5]}}, "chips must be"),
        ({"position": POSITION | {"chips": [3, 9000]}}, "raise the rule 'chips'"),
        ({"position": POSITION | {"dealer_card": 2}}, "not in the Contester's dealer_left"),
    ],
)
def test_a_bad_deal_names_its_cause_and_changes_nothing(options, cause):
    engine = play_randomly(big_small.Engine(2, seed=1), turns=3)
    before = snapshot(engine)
    with pytest.raises(InputError, match=cause):
        engine.reset(options=options)
    assert snapshot(engine) == before


def test_a_copy_can_hold_another_face_down_card():
    view = at(["9"]).view()
    imagined = big_small.Engine.imagine(view[np.zeros(3, int)], face_down=np.array([1, 4, 9]))
    imagined.step([big_small.bet(big_small.BIG, 2)] * 3)
    assert imagined.view(seats=0).chips.tolist() == [[3, 3], [3, 5], [8, 7]]
    with pytest.raises(InputError, match="has not shown"):
        big_small.Engine.imagine(view, face_down=np.array([5]))
