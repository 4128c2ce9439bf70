"""Big Small for a whole batch of games at once."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from cardhall.envs.big_small import hidden
from cardhall.envs.big_small.moves import BIG, FIRST_BET, allows, refusal, side_of, stake_of
from cardhall.envs.big_small.position import Position, read_decks, read_position
from cardhall.envs.big_small.rules import MAX_DEALER_CARDS, Rules, settle
from cardhall.envs.big_small.view import NO_CARD, View, packed_round
from cardhall.envs.core import bits, engine
from cardhall.envs.core.arrays import Bools, Ints, choose, rows_where, zero_rows
from cardhall.envs.core.engine import NOBODY, Games, Outcome
from cardhall.envs.core.seeds import SeedLike, Seeds, random_below
from cardhall.support.errors import InputError, whole_number

_SEAT_ORDER = np.array([[0, 1], [1, 0]])
_BIT = 1 << np.arange(MAX_DEALER_CARDS + 1)
_TOP_PLACE = bits.count(np.arange(2 << MAX_DEALER_CARDS)) - 1  # by the mask of a deck


@dataclass(eq=False)
class _State(engine.State):
    contester: Ints  # (games,)
    hands: Ints  # (games, 2) masks of the cards not yet shown
    face_down: Ints  # (games,)
    dealer_card: Ints  # (games,)
    dealer_left: Ints  # (games, 2) masks
    decks: Ints  # (games, 2, 9) bottom card first, so that a deck's size locates its top
    chips: Ints  # (games, 2)
    round: Ints  # (games,)
    last_card: Ints  # (games,)
    history: Ints  # (games, rounds) `packed_round`s, then 0


class Engine(engine.Engine[_State, View]):
    """A move is a card, or `bet(side, stake)`. Payoffs are +1, 0 and -1."""

    rules: Rules
    rules_type = Rules
    reset_options = ("dealer", "first", "position")

    @classmethod
    def imagine(
        cls, view: View, seed: SeedLike | None = None, face_down: Ints | None = None
    ) -> Self:
        """The viewed games with the dealer decks reshuffled.

        Where the observer is about to bet, the hidden card is `face_down`, or else random.
        """
        view.require_history()
        games = cls(len(view), view.rules, seed=seed)
        state, places = games._state, (games._all[:, None], _SEAT_ORDER[view.seat])
        state.hands[places], state.chips[places] = view.hands, view.chips
        state.dealer_left[places] = view.dealer_left
        state.decks[:] = hidden.shuffled_rest(state.seeds, state.dealer_left)
        state.dealer_card[:], state.round[:] = view.dealer_card, view.round
        state.history[:], state.last_card[:] = view._rounds, view.last_card
        state.done[:] = view.dealer_card == NO_CARD
        state.contester[:], state.face_down[:] = view.seat ^ ~view.contesting, view.face_down
        guessing = view.to_move & ~view.contesting
        choices = view.hands[guessing, 1]
        if face_down is None:
            state.face_down[guessing] = hidden.sample_cards(state.seeds[guessing], choices)
        else:
            given = np.broadcast_to(face_down, len(view))[guessing]
            state.face_down[guessing] = hidden.checked_cards(given, choices)
        state.seat[:] = state.contester ^ (state.face_down != NO_CARD)
        return games

    def decks(self, games: Games = None) -> Ints:
        """(games, 2, 9) dealer cards to come, top first, then 0: for critics, not agents."""
        chosen = self._select(games)
        places = bits.count(self._state.dealer_left[chosen])[..., None] - 1
        places = places - np.arange(MAX_DEALER_CARDS)
        return np.take_along_axis(self._state.decks[chosen], places, axis=2) * (places >= 0)

    def _blank(self, games: int) -> _State:
        zeros = partial(zero_rows, games)
        return _State(
            seeds=zeros(dtype=np.uint64),
            seat=zeros(),
            done=zeros(dtype=np.bool_),
            contester=zeros(),
            hands=zeros(2),
            face_down=zeros(),
            dealer_card=zeros(),
            dealer_left=zeros(2),
            decks=zeros(2, MAX_DEALER_CARDS, dtype=np.int8),
            chips=zeros(2),
            round=zeros(),
            last_card=zeros(),
            history=zeros(self.rules.rounds, dtype=np.int32),
        )

    def _deal(self, games: Ints, seeds: Seeds, last_winner: Ints) -> None:
        state = self._state
        state.hands[games], state.chips[games] = (1 << self.rules.cards) - 1, self.rules.chips
        state.dealer_left[games] = self._whole_deck
        state.decks[games, :, : self.rules.dealer_cards] = hidden.shuffled_decks(
            seeds, self.rules.dealer_cards
        )
        state.round[games], state.history[games], state.last_card[games] = 0, 0, NO_CARD
        self._open_round(games, random_below(seeds, 2))

    @property
    def _whole_deck(self) -> int:
        return (2 << self.rules.dealer_cards) - 2

    def _open_round(self, games: Ints, contesters: Ints) -> None:
        state, places = self._state, 2 * games + contesters
        left = state.dealer_left.ravel()[places]
        cards = state.decks.ravel()[MAX_DEALER_CARDS * places + _TOP_PLACE[left]]
        state.dealer_left.ravel()[places] = left ^ _BIT[cards]
        state.dealer_card[games], state.face_down[games] = cards, NO_CARD
        state.contester[games] = state.seat[games] = contesters

    def _arrange(self, games: Ints, options: dict[str, Any]) -> None:
        state, rules = self._state, self.rules
        contesters, decks = state.contester[games], [list(range(1, rules.dealer_cards + 1))] * 2
        if "position" in options:
            if "first" in options:
                raise InputError("a position names its own contester, so it takes no 'first'")
            position = self._place(games, options["position"])
            contesters[:], decks = position.contester, list(position.dealer_left)
        else:
            position, state.dealer_left[games] = None, self._whole_deck
        if "first" in options:
            contesters[:] = whole_number("first", options["first"], 0, 1)
        if "dealer" in options:
            for seat, deck in enumerate(read_decks(options["dealer"], decks, rules)):
                state.decks[games, seat, : len(deck)] = deck[::-1]
        self._open_round(games, contesters)
        if position and position.dealer_card not in (None, state.dealer_card[games[0]]):
            raise InputError("the position's dealer_card is not on top of its 'dealer' deck")

    def _place(self, games: Ints, typed: object) -> Position:
        state, position = self._state, read_position(typed, self.rules)
        contester, shown = position.contester, position.dealer_card
        left = [bits.mask_of(deck) for deck in position.dealer_left]
        below_top = np.array(left)
        if shown is not None:
            below_top[contester] ^= 1 << shown
        state.decks[games] = hidden.shuffled_rest(state.seeds[games], below_top)
        if shown is not None:
            state.decks[games, contester, left[contester].bit_count() - 1] = shown
        state.hands[games] = [bits.mask_of(hand) for hand in position.hands]
        state.dealer_left[games], state.chips[games] = left, position.chips
        state.round[games] = self.rules.rounds - position.rounds_left
        return position

    def _view(self, games: Ints, seats: Ints, to_move: Bools) -> View:
        state = self._state
        places = np.array((2 * games + seats, 2 * games + 1 - seats)).T
        contesting = state.contester[games] == seats
        return View(
            rules=self.rules,
            seat=seats,
            to_move=to_move,
            contesting=contesting,
            hands=state.hands.ravel()[places],
            face_down=choose(contesting, state.face_down[games], NO_CARD),
            dealer_card=state.dealer_card[games],
            dealer_left=state.dealer_left.ravel()[places],
            chips=state.chips.ravel()[places],
            round=state.round[games],
            last_card=state.last_card[games],
            _rounds=np.empty((*seats.shape, 0), np.int32),
        )

    def _add_history(self, view: View, games: Ints) -> None:
        view._rounds = self._state.history.take(games, axis=0)

    def _allows(self, games: Ints, moves: Ints) -> Bools:
        state = self._state
        seats = state.seat[games]
        places, contesting = 2 * games + seats, seats == state.contester[games]
        return allows(state.hands.ravel()[places], state.chips.ravel()[places], contesting, moves)

    def _refusal(self, game: int, move: int) -> str:
        view = self.view(game)
        return refusal(int(view.chips[0, 0]), bool(view.contesting[0]), move)

    def _play(self, games: Ints, moves: Ints) -> None:
        if contesting := rows_where(moves < FIRST_BET, games, moves):
            self._put_face_down(*contesting)
        if betting := rows_where(moves >= FIRST_BET, games, moves):
            self._settle(*betting)

    def _put_face_down(self, games: Ints, cards: Ints) -> None:
        self._state.face_down[games] = cards
        self._state.seat[games] ^= 1

    def _settle(self, games: Ints, bets: Ints) -> None:
        state, chips = self._state, self._state.chips.ravel()
        bettors, rounds = state.seat[games], state.round[games]
        cards, dealer_cards = state.face_down[games], state.dealer_card[games]
        gain, won = settle(cards, dealer_cards, side_of(bets) == BIG, stake_of(bets))
        bettor = 2 * games + bettors
        contester = bettor ^ 1
        chips[bettor] = stacks = chips[bettor] + won
        chips[contester] += gain
        state.hands.ravel()[contester] ^= 1 << cards
        entry = self.rules.rounds * games + rounds
        state.history.ravel()[entry] = packed_round(dealer_cards, cards, bets)
        state.round[games], state.last_card[games] = rounds + 1, cards
        over = (stacks == 0) | (rounds + 1 == self.rules.rounds)
        if ending := rows_where(over, games):
            self._close(*ending)
        if going_on := rows_where(~over, games, bettors):
            self._open_round(*going_on)

    def _close(self, games: Ints) -> None:
        state = self._state
        state.done[games], state.seat[games] = True, state.contester[games]
        state.face_down[games] = state.dealer_card[games] = NO_CARD

    def _winner(self, games: Ints) -> Ints:
        lead = self._state.chips.take(2 * games) - self._state.chips.take(2 * games + 1)
        return np.where(lead == 0, NOBODY, lead < 0)

    def _outcome(self, games: Ints) -> Outcome:
        chips = self._state.chips.take(games, axis=0)
        return Outcome(
            games, np.sign(chips - chips[:, ::-1]), self._winner(games), {"chips": chips}
        )
