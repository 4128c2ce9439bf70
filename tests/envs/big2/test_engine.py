import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import IllegalMoveError, InputError
from cardhall.envs import big2
from tests.envs.big2.referee import DECK, Referee
from tests.games import big2_rules, cases, house_rules, play_randomly, seeds, snapshot

HANDS = [" ".join(DECK[seat::4]) for seat in range(4)]  # a whole suit each


def at(position, moves=(), **rules):
    engine = big2.Engine(players=len(position["hands"]), **rules)
    engine.reset(options={"position": position})
    for move in moves:
        engine.step([big2.parse_move(move)])
    return engine


def assistant_of(engine):
    return next(iter(np.flatnonzero(engine.outcome().details["assistant"][0])), None)


@pytest.mark.parametrize("actions", ["compact", "full"])
def test_stored_games_end_as_recorded(actions):
    for case in cases("big2_games.jsonl"):
        env, expect, counts = (
            big2.env(players=len(case["hands"]), actions=actions),
            case["expect"],
            [],
        )
        env.reset(options={"hands": case["hands"], "leader": case["leader"]})
        for move in case["moves"]:
            counts.append(env.last()[0]["action_mask"].sum())
            env.step(env.text_to_action(move))
        assert counts == expect["legal_counts"]
        assert [case["bet"] * reward for reward in env.rewards.values()] == expect["payoffs"]
        assert [info["cards_left"] for info in env.infos.values()] == expect["cards_left"]
        assert env.engine.outcome().winner[0] == expect["winner"]
        assert assistant_of(env.engine) == expect["assistant"]


@settings(max_examples=120)
@given(big2_rules | house_rules, seeds)
def test_games_follow_the_rule_book_under_every_switch(rules, seed):
    engine, rng = big2.Engine(1, rules, seed=seed), np.random.default_rng(seed)
    hands = [big2.cards_text(hand).split() for hand in engine.hands()[0]]
    referee = Referee(hands, int(engine.seat[0]), rules)
    while not engine.done[0]:
        view = engine.view()
        assert view.seat[0] == referee.seat
        choices = referee.legal()
        assert sorted(view.legal_texts()) == sorted(" ".join(m) or "pass" for m in choices)
        assert {
            (view.seat[0] + k) % rules.players for k in view.passed[0].nonzero()[0]
        } == referee.passed
        move = view.legal.sample(rng)
        referee.play(tuple(view.move_text(move[0]).replace("pass", "").split()), choices)
        engine.step(move)
    assert engine.outcome().payoffs[0].tolist() == referee.payoffs()
    assert assistant_of(engine) == referee.assistant()
    history = engine.view(seats=0).readable().history
    assert [seat for seat, _ in history] == [seat for seat, _, _ in referee.log]


@pytest.mark.parametrize(
    ("kept", "rules", "expected"),
    [
        ("3H 4H", {}, [33, 23, -12, -44]),
        ("3H 2S", {}, [33, -33, 4, -4]),  # the 2 could have stopped the ace
        ("3H 2S", {"payment": "winner"}, [22, -2, -9, -11]),
        ("3H 2S", {"payment": "tiered"}, [33, -2, -9, -22]),
        # A 2; a straight flush; a straight flush and ten cards.
        ("3H 2S", {"payment": "taiwan"}, [66, -4, -18, -44]),
    ],
)
def test_the_rule_books_payments(kept, rules, expected):
    hands = ["AS", DECK[1::4][:11], DECK[0::4][:9], f"{kept} 5H"]
    payoffs = at({"hands": hands, "seat": 3}, ["5H", "AS"], **rules).outcome().payoffs[0]
    assert payoffs[[0, 3, 2, 1]].tolist() == expected


@pytest.mark.parametrize(
    ("position", "moves", "assistant"),
    [
        ({"hands": ["3D KD", "9S"]}, ["3D", "9S"], 0),  # a higher single
        ({"hands": ["3D 3C", "9S"]}, ["3D", "9S"], 0),  # a pair
        ({"hands": ["3D 4C", "9S"]}, ["3D", "9S"], None),
        ({"hands": ["5D", "9S"], "table": "4D"}, ["pass", "9S"], 0),  # its own last card
        ({"hands": ["3D 3C", "9S"], "table": "4D"}, ["pass", "9S"], None),  # the pair was not legal
        ({"hands": ["5D 5C 6D", "9S"], "table": "4D 4C"}, ["pass", "9S"], 0),
        ({"hands": ["3D 3C 2S", "9S 9H"]}, ["3D 3C", "9H 9S"], None),  # the winner played a pair
        ({"hands": ["9S", "3D KD"]}, ["9S"], None),  # it never had a turn
    ],
)
def test_the_assistant_is_whoever_could_have_prevented_it(position, moves, assistant):
    assert assistant_of(at(position, moves)) == assistant
    assert assistant_of(at(position, moves, assistant=False)) is None


def test_a_seat_skipped_before_the_winning_play_is_not_the_assistant():
    position = {"hands": ["3D 9S", "4D 5D", "2S 2H"]}
    locked = at(
        {**position, "seat": 2, "table": "3C"}, ["pass", "9S", "pass", "3D"], pass_locks=True
    )
    assert assistant_of(locked) is None
    open_round = at({**position, "seat": 2, "table": "3C"}, ["pass", "9S", "pass", "pass", "3D"])
    assert assistant_of(open_round) == 2


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_lowest_card_dealt_opens(players):
    engine = big2.Engine(200, players=players, opening="lowest", seed=0)
    dealt, legal = np.bitwise_or.reduce(engine.hands(), axis=1), engine.view().legal
    assert (big2.all_sets().cards[legal.moves] & (dealt & -dealt)[legal.rows]).all()


def test_the_last_winner_leads_and_a_new_table_draws_lots():
    engine = play_randomly(big2.Engine(400, seed=0))
    winners = engine.outcome().winner
    engine.reset()
    assert (engine.seat == winners).all()
    engine.reset(seed=0)
    assert np.bincount(engine.seat).min() > 70


def test_every_card_reaches_every_seat_equally_often():
    hands = big2.Engine(20_000, seed=0).hands()
    shares = (hands[..., None] >> np.arange(52) & 1).mean(axis=0)
    assert abs(shares - 0.25).max() < 4.5 * (0.25 * 0.75 / 20_000) ** 0.5


def test_the_longest_game_fits_in_the_history():
    engine = big2.Engine()
    engine.reset(options={"hands": HANDS, "leader": 0})
    # Lowest single after lowest single, with all the others passing, until each has one card.
    while not engine.done[0]:
        view = engine.view()
        legal, owner_cards = view.legal[0], view.cards_left[0, view.owner[0]]
        takes_over = owner_cards == 1 and view.cards_left[0, 0] > 1 and len(legal) > 1
        engine.step([legal[1] if takes_over and view.table[0] else legal[0]])
    assert 150 < engine.view().turns[0] <= engine.view().history.shape[1]


@pytest.mark.parametrize(
    ("position", "move", "cause"),
    [
        ({}, "pass", "the leader may not pass"),
        ({}, "KS", "the hand does not hold KS"),
        ({"table": "4D 4C 4H"}, "9D 9C", "a pair cannot beat a triple"),
        ({"table": "TD"}, "9C", "9C does not beat TD"),
    ],
)
def test_an_illegal_move_names_its_cause(position, move, cause):
    engine = at({"hands": ["9D 9C 3S", "5D"], **position})
    with pytest.raises(IllegalMoveError, match=cause):
        engine.step([big2.parse_move(move)])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hands": [HANDS[0].replace("3D", "3C"), *HANDS[1:]]}, "3C appears twice"),
        ({"hands": ["3D", *HANDS[1:]]}, "hand 0 has 1 cards, not 13"),
        ({"hands": HANDS[:3]}, "hands must have 4 entries"),
        ({"hands": "3D"}, "hands must be a list"),
        ({"hands": HANDS, "leader": 4}, "leader must be a whole number from 0 to 3"),
        ({"hands": HANDS, "leader": 0, "moves": ["3D", "3D"]}, "move 2, '3D': the hand does not"),
        ({"hand": HANDS}, "did you mean 'hands'"),
        ({"position": {"hands": ["3D", "4D", "5D", ""]}}, "hand 3 is empty"),
        ({"position": {"hands": ["3D", "4D", "5D", "6D"], "table": "3D"}}, "3D appears twice"),
        ({"position": {"hands": HANDS, "owner": 2}}, "nobody owns it"),
        ({"position": {"seat": 1}}, "'hands' is missing"),
    ],
)
def test_a_bad_deal_names_its_cause_and_changes_nothing(options, cause):
    engine = play_randomly(big2.Engine(2, seed=1), turns=9)
    before = snapshot(engine)
    with pytest.raises(InputError, match=cause):
        engine.reset(seed=5, options=options)
    assert snapshot(engine) == before


def test_a_chosen_leader_must_hold_the_lowest_card_where_that_opens():
    with pytest.raises(InputError, match="lacks the lowest card"):
        big2.Engine(opening="lowest").reset(options={"hands": HANDS, "leader": 1})


def test_liability_follows_the_hidden_cards_of_a_copy():
    view = at({"hands": ["3D 4C", "9S"]}, ["3D"]).view()
    for other_card, assistant in (("KD", 0), ("3C", 0), ("4C", None)):
        hands = np.array([[big2.parse_cards("9S"), big2.parse_cards(other_card)]])
        imagined = big2.Engine.imagine(view, hands=hands)
        imagined.step([big2.parse_move("9S")])
        assert assistant_of(imagined) == assistant


@settings(max_examples=25)
@given(big2_rules | house_rules, seeds, st.integers(0, 80))
def test_rewinding_gives_the_games_as_they_were_dealt(rules, seed, turns):
    engine = big2.Engine(4, rules, seed=seed)
    dealt, played = snapshot(engine), snapshot(play_randomly(engine, turns))
    assert snapshot(engine.rewound()) == dealt
    assert snapshot(engine) == played


@pytest.mark.parametrize("pass_locks", [False, True])
def test_rewinding_stops_at_the_position_that_was_given(pass_locks):
    position = {"hands": ["4D 9S", "5D 5C", "KD", "7H 2S"], "played": ["3D", "", "", "3S"]}
    position |= {"table": "3S", "owner": 3, "seat": 1, "passed": [0]}
    engine = at(position, ["5C", "KD"], pass_locks=pass_locks)
    assert snapshot(engine.rewound())[0] == snapshot(at(position, pass_locks=pass_locks))[0]


def test_hidden_cards_must_fit_what_was_seen():
    view = at({"hands": ["3D 4C", "9S"]}, ["3D"]).view()
    with pytest.raises(InputError, match="a card that it cannot have"):
        big2.Engine.imagine(view, hands=np.array([[view.hand[0], big2.parse_cards("3D")]]))


def test_a_lowest_opening_shows_that_lower_cards_are_undealt():
    engine = play_randomly(big2.Engine(300, players=2, opening="lowest", seed=0), turns=1)
    dealt = np.bitwise_or.reduce(big2.Engine(300, players=2, seed=0).hands(), axis=1)
    imagined = np.bitwise_or.reduce(big2.Engine.imagine(engine.view(), seed=1).hands(), axis=1)
    assert not (imagined & (dealt & -dealt) - 1).any()
