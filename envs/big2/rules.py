"""The rules of Big2, for one game. Cards are masks, and a move is a row of the table of sets."""

from enum import IntEnum
from typing import Any, NamedTuple

from cardhall.envs.big2.cards import FULL_DECK, HAND_SIZE, TWO, TWOS
from cardhall.envs.big2.sets import PASS, Kind
from cardhall.envs.big2.state import (
    MAX_TURNS,
    PAIRWISE,
    SCRATCH,
    TAIWAN,
    TIERED,
    WINNER,
    GameState,
    RuleBook,
)
from cardhall.envs.big2.subsets import (
    holds_straight_flush,
    insert_in_order,
    larger_candidates,
    ranks_held,
    single_candidates,
)
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.bits import lowest_member
from cardhall.envs.core.engine import NOBODY
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.seeds import draw_below, shuffle
from cardhall.support.compiled import compiled, elementwise, inlined
from cardhall.support.memory import local_record

DOUBLING_CARDS = 10


class Situation(NamedTuple):
    """All that decides what a seat may play."""

    hand: int
    table: int  # PASS on a lead
    required: int  # the card that the opening must contain, or 0
    before_last_card: bool  # with `last_card`: whether the seat to move next holds one card


class Doublings(NamedTuple):
    """How often each cause doubles a loser's payment."""

    many_cards: int
    twos: int
    four_of_a_rank: int
    straight_flush: int
    won_with_bomb: int
    won_with_two: int


class Objection(IntEnum):
    NONE = 0
    LEADER_PASSES = 1
    NOT_HELD = 2
    LOWEST_CARD_MISSING = 3
    LOWEST_CARD_NOT_ALONE = 4
    DOES_NOT_BEAT = 5
    NOT_THE_HIGHEST_CARD = 6


@compiled
def deal(game: GameState, rules: RuleBook) -> None:
    """The winner of the table's last game leads, or a random seat if there is none."""
    scratch = local_record(SCRATCH)
    deck = scratch.deck
    shuffle(game.seeds, 0, FULL_DECK, scratch.keys, deck)
    for seat in range(rules.players):
        hand = 0
        for place in range(HAND_SIZE * seat, HAND_SIZE * (seat + 1)):
            hand |= 1 << deck[place]
        game.hands[seat] = hand
    start_game(game, game.seat if game.done else draw_below(game.seeds, rules.players), rules)


@compiled
def start_game(game: GameState, leader: int, rules: RuleBook) -> None:
    """Begins play with the hands that the game holds."""
    if rules.opens_lowest:
        lowest = lowest_card(game.hands[0] | game.hands[1] | game.hands[2] | game.hands[3], rules)
        for seat in range(rules.players):
            if game.hands[seat] & lowest:
                leader = seat
    game.opens_lowest = rules.opens_lowest
    game.seat = game.owner = leader
    game.table = PASS
    game.faced = NO_MOVE
    game.passed = game.turns = 0
    game.start[0], game.start[1], game.start[2], game.start[3] = PASS, leader, leader, 0
    game.done = False
    game.played.fill(0)
    game.history.fill(NO_MOVE)


@compiled
def lowest_card(cards: int, rules: RuleBook) -> int:
    single = 1
    while cards and not cards & rules.cards[single]:
        single += 1
    return int(cards & rules.cards[single])


@inlined
def required_card(hand: int, opens_lowest: bool, turns: int, rules: RuleBook) -> int:
    return lowest_card(hand, rules) if opens_lowest and turns == 0 else 0


@elementwise
def beats(move: Any, table: Any, rules: RuleBook) -> Any:
    same_family = rules.family[move] == rules.family[table]
    stronger = same_family & (rules.strength[move] > rules.strength[table])
    return (table == PASS) | stronger | (rules.bomb[move] > rules.bomb[table])


@inlined
def objection(move: int, now: Situation, rules: RuleBook) -> Objection:
    """Why a move is not allowed, if it is not."""
    cards = rules.cards[move]
    passes = move == PASS
    if cards & ~now.hand:
        return Objection.NOT_HELD
    if now.required and not passes:
        if now.required & ~cards:
            return Objection.LOWEST_CARD_MISSING
        if rules.opens_alone and cards != now.required:
            return Objection.LOWEST_CARD_NOT_ALONE
    guarding = rules.last_card and now.before_last_card and not now.required
    if guarding and rules.kind[move] == Kind.SINGLE and now.hand & rules.higher_cards[move]:
        return Objection.NOT_THE_HIGHEST_CARD
    # Anything beats an empty table, and a pass nothing else. So one test serves both kinds of move.
    if passes == beats(move, now.table, rules):
        return Objection.LEADER_PASSES if passes else Objection.DOES_NOT_BEAT
    return Objection.NONE


@inlined
def legal_moves(now: Situation, rules: RuleBook, moves: Ints) -> int:
    """Fills the start of `moves`, which has room for all, in ascending order. Returns how many."""
    moves[0] = PASS
    count = int(objection(PASS, now, rules) == Objection.NONE)
    # Without these two rules, every single found is legal, and so is every set on a lead.
    free = not now.required and not now.before_last_card
    cards = single_candidates(now.hand, now.table, rules)
    while cards:
        single = rules.singles[lowest_member(cards)]
        if free or objection(single, now, rules) == Objection.NONE:
            count = insert_in_order(single, moves, count)
        cards &= cards - 1
    free &= now.table == PASS
    for place in range(count, larger_candidates(now.hand, now.table, rules, moves, count)):
        if free or objection(moves[place], now, rules) == Objection.NONE:
            count = insert_in_order(moves[place], moves, count)
    return count


@inlined
def next_seat(seat: int, passed: int, rules: RuleBook) -> int:
    """`passed` has a bit for each seat whose latest turn in this round was a pass."""
    seat = int(rules.seat_at[seat & 3, 1])
    for _ in range(rules.players - 1 if rules.pass_locks else 0):
        seat = int(rules.seat_at[seat, passed >> seat & 1])
    return seat


@inlined
def after_turn(
    move: int, seat: int, owner: int, passed: int, rules: RuleBook
) -> tuple[int, int, int]:
    """Who is to move next, who owns the table and who has passed. The owner leads afresh."""
    owner = owner if move == PASS else seat
    passed = passed & ~(1 << seat) | int(move == PASS) << seat
    seat = next_seat(seat, passed, rules)
    return seat, owner, 0 if seat == owner else passed


@inlined
def situation(game: GameState, rules: RuleBook) -> Situation:
    hand = game.hands[game.seat]
    required = required_card(hand, game.opens_lowest, game.turns, rules)
    following = game.hands[next_seat(game.seat, game.passed, rules)] if rules.last_card else 0
    return Situation(hand, game.table, required, following.bit_count() == 1)


@inlined
def goes_on(game: GameState) -> bool:
    # Only a game imagined from an altered view could outgrow its history.
    return bool(not game.done and game.turns < MAX_TURNS)


@inlined
def play(game: GameState, move: int, rules: RuleBook) -> None:
    """Makes a legal move."""
    seat, table = game.seat, game.table
    game.hands[seat] ^= rules.cards[move]
    game.played[seat] |= rules.cards[move]
    game.history[game.turns] = move
    game.turns += 1
    game.table = table if move == PASS else move
    if game.hands[seat] == 0:
        game.done = True
        return
    game.seat, game.owner, game.passed = after_turn(move, seat, game.owner, game.passed, rules)
    game.table = PASS if game.seat == game.owner else game.table
    game.faced = table if game.seat == next_seat(seat, 0, rules) else NO_MOVE


@compiled
def assistant_of(game: GameState, rules: RuleBook, moves: Ints) -> int:
    """The seat before the winner, if it could have kept the winner from playing a last single."""
    if not rules.assistant or rules.kind[game.table] != Kind.SINGLE or game.faced == NO_MOVE:
        return NOBODY
    before = (game.seat - 1) % rules.players
    its_move = game.history[game.turns - 2] if game.turns > 1 else PASS
    hand = game.hands[before] | rules.cards[its_move]
    for place in range(legal_moves(Situation(hand, game.faced, 0, True), rules, moves)):
        move = moves[place]
        if move != PASS and (rules.cards[move] == hand or not beats(game.table, move, rules)):
            return int(before)
    return NOBODY


@compiled
def doublings(hand: int, last_set: int, rules: RuleBook) -> Doublings:
    """Those of a loser's payment, when the winner went out with `last_set`."""
    many = int(hand.bit_count() >= DOUBLING_CARDS and rules.payment != WINNER)
    if rules.payment != TAIWAN:
        return Doublings(many, 0, 0, 0, 0, 0)
    kind = rules.kind[last_set]
    return Doublings(
        many,
        int((hand & TWOS).bit_count()),
        int(ranks_held(hand, 4) != 0),
        int(holds_straight_flush(hand, rules)),
        int(kind == Kind.QUADRO or kind == Kind.STRAIGHT_FLUSH),
        int(rules.rank[last_set] == TWO),
    )


@compiled
def bets_a_card(hand: int, last_set: int, rules: RuleBook) -> int:
    """What a loser pays for each card."""
    if rules.payment == TIERED and hand.bit_count() == HAND_SIZE:
        return 3
    return 1 << sum(doublings(hand, last_set, rules))


@compiled
def settle(game: GameState, assistant: int, rules: RuleBook, debts: Ints) -> None:
    """Adds what each seat pays each other, in bets, to `debts` (payer, payee)."""
    winner = game.seat
    for payer in range(rules.players):
        rate = bets_a_card(game.hands[payer], game.table, rules)
        for payee in range(rules.players):
            owed = rate * max(game.hands[payer].bit_count() - game.hands[payee].bit_count(), 0)
            if payee == winner:
                debts[payer if assistant == NOBODY else assistant, winner] += owed
            elif rules.payment == PAIRWISE and payee != assistant:
                debts[payer, payee] += owed


@inlined
def payoff_of(seat: int, debts: Ints) -> int:
    payoff = 0
    for other in range(len(debts)):
        payoff += debts[other, seat] - debts[seat, other]
    return payoff
