"""The rules of Big Small: the switches, and how one game is played and settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np

from cardhall.envs.core.arrays import Bools, Ints
from cardhall.envs.core.engine import NOBODY
from cardhall.envs.core.seeds import draw_below, shuffle
from cardhall.support.compiled import compiled, elementwise, inlined, record_type
from cardhall.support.errors import whole_number
from cardhall.support.memory import borrowed, local_record

SMALL, BIG = 0, 1
FIRST_BET = 11  # as a move, card `c` is `c`, and a bet is `FIRST_BET + 2 * stake + side`
MAX_CARDS = FIRST_BET
MAX_DEALER_CARDS = 9
MAX_ROUNDS = 18
MAX_STARTING_CHIPS = 1000
MOST_CHIPS = 2**22  # more than any game can have
QUICK_ROUNDS = 10
NO_CARD = -1
BETS_AT_ONCE = 64  # bets are listed in blocks, as a processor often mispredicts the end of a loop

_Numbers = TypeVar("_Numbers", int, Ints)

GameState: TypeAlias = Any  # one record of STATE
RuleBook: TypeAlias = Any  # one record of RULE_BOOK

STATE = record_type(
    seeds=np.uint64,
    seat=np.int64,  # to move
    contester=np.int64,
    face_down=np.int64,
    dealer_card=np.int64,
    last_card=np.int64,  # shown in the round before
    rounds_played=np.int64,
    hands=(np.int32, 2),  # masks of the cards not yet shown
    dealer_left=(np.int32, 2),  # masks
    chips=(np.int32, 2),
    done=np.bool_,
    decks=(np.int8, (2, MAX_DEALER_CARDS)),  # bottom card first, so a deck's size locates its top
    history=(np.int32, MAX_ROUNDS),  # `packed_round`s, then 0
)
RULE_BOOK = record_type(
    rounds=np.int64,
    dealer_cards=np.int64,
    cards=np.int64,
    chips=np.int64,
    chip_logs=(np.float32, 2**16),  # the observation's field `chips`, by stack
)
_SCRATCH = record_type(keys=(np.int64, MAX_DEALER_CARDS), deck=(np.int64, MAX_DEALER_CARDS))


@dataclass(frozen=True, init=False)
class Rules:
    """The rules in force. Every env and every match takes these as options."""

    rounds: int  # by default, two for each dealer card
    dealer_cards: int  # each dealer deck runs from 1 to this
    cards: int  # each hand runs from 0 to one below this; by default, dealer_cards + 2
    chips: int

    players = 2

    def __init__(
        self,
        rounds: int | None = None,
        dealer_cards: int = MAX_DEALER_CARDS,
        cards: int | None = None,
        chips: int = 10,
    ) -> None:
        dealer_cards = whole_number("dealer_cards", dealer_cards, 1, MAX_DEALER_CARDS)
        rounds = 2 * dealer_cards if rounds is None else rounds
        rounds = whole_number("rounds", rounds, 1, 2 * dealer_cards)
        cards = dealer_cards + 2 if cards is None else cards
        self.__dict__.update(
            rounds=rounds,
            dealer_cards=dealer_cards,
            cards=whole_number("cards", cards, (rounds + 1) // 2, MAX_CARDS),
            chips=whole_number("chips", chips, 1, MAX_STARTING_CHIPS),
        )

    @cached_property
    def highest_stake(self) -> int:
        return max(stake for stake, _ in self._ceilings())

    @cached_property
    def highest_stack(self) -> int:
        return max(stack for _, stack in self._ceilings())

    def _ceilings(self) -> list[tuple[int, int]]:
        hand, dealer = range(self.cards), range(1, self.dealer_cards + 1)
        return [ceiling(self.chips, hand, dealer, self.rounds, first) for first in (True, False)]


def ceiling(
    chips: int, hand: Sequence[int], dealer: Sequence[int], rounds: int, contests_first: bool
) -> tuple[int, int]:
    """The highest stake and stack in reach: the biggest gains come first, and all bets double."""
    gains = (card - low for card, low in zip(sorted(hand)[::-1], sorted(dealer), strict=False))
    stake = 0
    for index in range(rounds):
        if (index % 2 == 0) == contests_first:
            chips += max(next(gains), 0)
        else:
            stake, chips = chips, 2 * chips
    return stake, chips


@elementwise
def bet(side: _Numbers | Bools | int, stake: _Numbers) -> _Numbers:
    """The move that stakes that many chips on `BIG` or `SMALL`. Arrays work too."""
    move: _Numbers = FIRST_BET + 2 * stake + side  # type: ignore[assignment]
    return move


@elementwise
def side_of(bets: _Numbers) -> _Numbers:
    """`BIG` or `SMALL`."""
    return (bets - FIRST_BET) & 1


@elementwise
def stake_of(bets: _Numbers) -> _Numbers:
    """The chips that a bet stakes."""
    return (bets - FIRST_BET) >> 1


@compiled
def deal(game: GameState, rules: RuleBook) -> None:
    """Each seat gets chips, the cards from 0 up, and a shuffled dealer deck from 1 up.

    A seeded coin picks the first Contester.
    """
    scratch = local_record(_SCRATCH)
    deck = borrowed(scratch.deck)[: rules.dealer_cards]
    for seat in range(2):
        shuffle(game.seeds, seat, (1 << len(deck)) - 1, borrowed(scratch.keys), deck)
        game.chips[seat] = rules.chips
        game.hands[seat] = (1 << rules.cards) - 1
        game.dealer_left[seat] = (2 << len(deck)) - 2
        for place in range(len(deck)):
            game.decks[seat, place] = deck[place] + 1
    game.done = False
    game.rounds_played = 0
    game.last_card = NO_CARD
    game.history.fill(0)
    open_round(game, draw_below(game.seeds, 2))


@inlined
def open_round(game: GameState, contester: int) -> None:
    """Turns the top card of the Contester's dealer deck."""
    game.dealer_card = game.decks[contester, game.dealer_left[contester].bit_count() - 1]
    game.dealer_left[contester] ^= 1 << game.dealer_card
    game.face_down = NO_CARD
    game.contester = game.seat = contester


@elementwise
def highest_bet(chips: Any) -> Any:
    """The Bettor stakes from 0 to all their chips, so every bet up to this one is legal."""
    return bet(BIG, chips)


@elementwise
def is_legal(move: Any, hand: Any, chips: Any, contesting: Any) -> Any:
    """The Contester plays a card from hand, and the Bettor bets."""
    held = (move >= 0) & (move < MAX_CARDS) & (hand >> (move & 15) & 1 == 1)
    affordable = (move >= FIRST_BET) & (move <= highest_bet(chips))
    return contesting & held | (contesting == 0) & affordable


@inlined
def legal_moves(hand: int, chips: int, contesting: bool, moves: Ints) -> int:
    """Fills the start of `moves` in ascending order, and a block more at most. Returns how many."""
    count = 0
    if contesting:
        for card in range(MAX_CARDS):
            moves[np.uint64(count)] = card
            count += is_legal(card, hand, chips, True)
        return count
    while count < most_moves(chips, False):
        for step in range(BETS_AT_ONCE):
            moves[np.uint64(count + step)] = FIRST_BET + count + step
        count += BETS_AT_ONCE
    return most_moves(chips, False)


@inlined
def most_moves(chips: int, contesting: bool) -> int:
    return MAX_CARDS if contesting else max(highest_bet(chips) + 1 - FIRST_BET, 0)


def refusal(chips: int, contesting: bool, move: int) -> str:
    """Why a move is not legal."""
    if move < 0:
        return f"{move} is no move"
    if contesting:
        if move >= FIRST_BET:
            return "the Contester plays a card, and cannot bet"
        return f"the hand does not hold the {move}"
    if move < FIRST_BET:
        return "the Bettor calls big or small, and cannot play a card"
    return f"a stake of {stake_of(move)} is more than the Bettor's {chips} chips"


@elementwise
def settle(card: Any, dealer_card: Any, big: Any, stake: Any) -> tuple[Any, Any]:
    """What the Contester gains, and what the Bettor wins or loses."""
    above = card > dealer_card
    won = (2 * stake * (above == big) - stake) * (card != dealer_card)
    return (card - dealer_card) * above, won


@inlined
def play(game: GameState, move: int, rules: RuleBook) -> None:
    """Makes a legal move."""
    contester, bettor = game.contester, 1 - game.contester
    if game.seat == contester:
        game.face_down = move
        game.seat = bettor
        return
    gain, won = settle(game.face_down, game.dealer_card, side_of(move) == BIG, stake_of(move))
    game.chips[contester] += gain
    game.chips[bettor] += won
    game.hands[contester] ^= 1 << game.face_down
    game.last_card = game.face_down
    game.history[game.rounds_played] = packed_round(game.dealer_card, game.face_down, move)
    game.rounds_played += 1
    if game.chips[bettor] == 0 or game.rounds_played == rules.rounds:
        game.done = True
        game.seat = contester
        game.face_down = game.dealer_card = NO_CARD
    else:
        open_round(game, bettor)


@inlined
def payoff_of(chips: int, other_chips: int) -> int:
    return int(np.sign(chips - other_chips))


@inlined
def winner_of(chips_0: int, chips_1: int) -> int:
    """More chips wins, and equal chips is a draw."""
    return NOBODY if chips_0 == chips_1 else int(chips_0 < chips_1)


@elementwise
def packed_round(dealer_card: Any, card: Any, call: Any) -> Any:
    return dealer_card | card << 4 | call << 8
