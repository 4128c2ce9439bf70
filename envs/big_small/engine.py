"""Big Small for a whole batch of games at once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cardhall.envs import bits, engine
from cardhall.envs.arrays import Bools, Ints, where_true
from cardhall.envs.big_small import hidden
from cardhall.envs.big_small.moves import FIRST_BET, allows, refusal, side_of, stake_of
from cardhall.envs.big_small.position import Position, read_decks, read_position
from cardhall.envs.big_small.rules import MAX_DEALER_CARDS, Rules, settle
from cardhall.envs.big_small.view import NO_CARD, View
from cardhall.envs.engine import NOBODY, Games, Outcome
from cardhall.envs.errors import InputError, whole_number
from cardhall.envs.options import build
from cardhall.envs.seeds import SeedLike, Seeds, random_below

_SEAT_ORDER = np.array([[0, 1], [1, 0]])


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
    history: Ints  # (games, rounds, 3)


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
        games = cls(len(view), view.rules, seed=seed)
        state, places = games._state, (games._all[:, None], _SEAT_ORDER[view.seat])
        state.hands[places], state.chips[places] = view.hands, view.chips
        state.dealer_left[places] = view.dealer_left
        state.decks[:] = hidden.shuffled_decks(state.seeds, state.dealer_left)
        state.dealer_card[:], state.round[:] = view.dealer_card, view.round
        state.history[:], state.done[:] = view.history, view.dealer_card == NO_CARD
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
        def zeros(*shape: int, dtype: type = np.int64) -> Any:
            return np.zeros((games, *shape), dtype)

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
            history=zeros(self.rules.rounds, 3, dtype=np.int32),
        )

    def _deal(self, games: Ints, seeds: Seeds, last_winner: Ints) -> None:
        state = self._state
        state.hands[games], state.chips[games] = (1 << self.rules.cards) - 1, self.rules.chips
        state.dealer_left[games] = self._whole_deck
        state.decks[games] = hidden.shuffled_decks(seeds, np.array([self._whole_deck] * 2))
        state.round[games], state.history[games] = 0, -1
        self._open_round(games, random_below(seeds, 2))

    @property
    def _whole_deck(self) -> int:
        return (2 << self.rules.dealer_cards) - 2

    def _open_round(self, games: Ints, contesters: Ints) -> None:
        state, places = self._state, 2 * games + contesters
        left = state.dealer_left.take(places)
        cards = state.decks.take(MAX_DEALER_CARDS * places + np.bitwise_count(left) - 1)
        state.dealer_left.put(places, left ^ np.int64(1) << cards)
        state.dealer_card[games], state.face_down[games] = cards, NO_CARD
        state.contester[games] = state.seat[games] = contesters

    def _arrange(self, options: dict[str, Any]) -> None:
        state = self._state
        if "position" in options:
            if len(options) > 1:
                raise InputError("give either 'position', or 'dealer' and 'first'")
            self._place(options["position"])
            return
        if "dealer" in options:
            decks = np.array(read_decks(options["dealer"], self.rules))
            state.decks[:, :, : self.rules.dealer_cards] = decks[:, ::-1]
        if "first" in options:
            state.contester[:] = whole_number("first", options["first"], 0, 1)
        state.dealer_left[:] = self._whole_deck
        self._open_round(self._all, state.contester.copy())

    def _place(self, typed: object) -> None:
        if not isinstance(typed, Position):
            typed = build(Position, typed, what="position field")
        state, position = self._state, read_position(typed, self.rules)
        contester, shown = position.contester, position.dealer_card
        left = [bits.mask_of(deck) for deck in position.dealer_left]
        below_top = np.array(left)
        if shown is not None:
            below_top[contester] ^= 1 << shown
        state.decks[:] = hidden.shuffled_decks(state.seeds, below_top)
        if shown is not None:
            state.decks[:, contester, left[contester].bit_count() - 1] = shown
        state.hands[:] = [bits.mask_of(hand) for hand in position.hands]
        state.dealer_left[:], state.chips[:] = left, position.chips
        state.round[:] = self.rules.rounds - position.rounds_left
        self._open_round(self._all, np.full(len(self), contester))

    def _view(self, games: Ints, seats: Ints, to_move: Bools) -> View:
        state = self._state
        places = _SEAT_ORDER.take(seats, axis=0)
        places += (2 * games)[:, None]
        contesting = state.contester[games] == seats
        return View(
            rules=self.rules,
            seat=seats,
            to_move=to_move,
            contesting=contesting,
            hands=state.hands.take(places),
            face_down=np.where(contesting, state.face_down[games], NO_CARD),
            dealer_card=state.dealer_card[games],
            dealer_left=state.dealer_left.take(places),
            chips=state.chips.take(places),
            round=state.round[games],
            history=state.history.take(games, axis=0),
        )

    def _allows(self, games: Ints, moves: Ints) -> Bools:
        state = self._state
        seats = state.seat[games]
        places, contesting = 2 * games + seats, seats == state.contester[games]
        return allows(state.hands.take(places), state.chips.take(places), contesting, moves)

    def _refusal(self, game: int, move: int) -> str:
        view = self.view(game)
        return refusal(int(view.chips[0, 0]), bool(view.contesting[0]), move)

    def _play(self, games: Ints, moves: Ints) -> None:
        state, is_card = self._state, moves < FIRST_BET
        if len(rows := where_true(is_card)):
            contesting = games[rows]
            state.face_down[contesting] = moves[rows]
            state.seat[contesting] ^= 1
        if len(rows := where_true(~is_card)):
            self._settle(games[rows], moves[rows])

    def _settle(self, games: Ints, bets: Ints) -> None:
        state = self._state
        bettors, rounds = state.seat[games], state.round[games]
        cards, dealer_cards = state.face_down[games], state.dealer_card[games]
        gain, won = settle(cards, dealer_cards, side_of(bets), stake_of(bets))
        bettor = 2 * games + bettors
        contester, stacks = bettor ^ 1, state.chips.take(bettor) + won
        state.chips.put(bettor, stacks)
        state.chips.put(contester, state.chips.take(contester) + gain)
        state.hands.put(contester, state.hands.take(contester) ^ 1 << cards)
        entry = 3 * (self.rules.rounds * games + rounds)
        for column, values in enumerate((dealer_cards, cards, bets)):
            state.history.put(entry + column, values)
        state.round[games] = rounds = rounds + 1
        over = (stacks == 0) | (rounds == self.rules.rounds)
        if np.count_nonzero(over):
            ended = games[over]
            state.done[ended], state.seat[ended] = True, state.contester[ended]
            state.face_down[ended] = state.dealer_card[ended] = NO_CARD
            games, bettors = games[~over], bettors[~over]
        self._open_round(games, bettors)

    def _winner(self, games: Ints) -> Ints:
        lead = self._state.chips.take(2 * games) - self._state.chips.take(2 * games + 1)
        return np.where(lead == 0, NOBODY, lead < 0)

    def _outcome(self, games: Ints) -> Outcome:
        chips = self._state.chips.take(games, axis=0)
        return Outcome(
            games, np.sign(chips - chips[:, ::-1]), self._winner(games), {"chips": chips}
        )
