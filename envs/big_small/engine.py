"""A batch of Big Small games, with what is particular to them: chosen deals and hidden cards."""

from typing import Any, Self

import numpy as np

from cardhall.envs.big_small import hidden
from cardhall.envs.big_small.kernel import LOOPS
from cardhall.envs.big_small.position import Position, read_decks, read_position
from cardhall.envs.big_small.rules import MAX_DEALER_CARDS, NO_CARD, Rules, open_round, refusal
from cardhall.envs.big_small.view import View
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Ints, Records
from cardhall.envs.core.compiled_game import CompiledEngine
from cardhall.envs.core.engine import Games
from cardhall.envs.core.seeds import SeedLike
from cardhall.support.compiled import compiled
from cardhall.support.errors import InputError, whole_number

_SEAT_ORDER = np.array([[0, 1], [1, 0]])


class Engine(CompiledEngine[View]):
    """A move is a card, or `bet(side, stake)`. Payoffs are +1, 0 and -1."""

    rules: Rules
    rules_type = Rules
    view_type = View
    loops = LOOPS
    reset_options = ("dealer", "first", "position")

    @classmethod
    def imagine(
        cls, view: View, seed: SeedLike | None = None, face_down: Ints | None = None
    ) -> Self:
        """The viewed games with the dealer decks reshuffled.

        Where the observer is about to bet, the hidden card is `face_down`, or else random.
        """
        hidden.check_view(view)
        batch = cls(len(view), view.rules, seed=seed)
        games, seeds = batch.records, batch.seeds
        for name in ("hands", "chips", "dealer_left"):
            games[name][batch._all[:, None], _SEAT_ORDER[view.seat]] = getattr(view, name)
        for name in ("dealer_card", "last_card", "face_down"):
            games[name] = getattr(view, name)
        games["decks"] = hidden.shuffled_rest(seeds, games["dealer_left"].astype(np.int64))
        games["rounds_played"] = view.round
        games["history"][:, : view.rules.rounds] = view.packed_history
        games["done"] = view.dealer_card == NO_CARD
        games["contester"] = view.seat ^ (view.contesting == 0)
        guessing = view.to_move & ~view.contesting
        choices = view.hands[guessing, 1]
        if face_down is None:
            games["face_down"][guessing] = hidden.sample_cards(seeds[guessing], choices)
        else:
            given = np.broadcast_to(face_down, len(view))[guessing]
            games["face_down"][guessing] = hidden.checked_cards(given, choices)
        games["seat"] = games["contester"] ^ (games["face_down"] != NO_CARD)
        return batch

    def decks(self, games: Games = None) -> Ints:
        """(games, 2, 9) dealer cards to come, top first, then 0: for critics, not agents."""
        chosen = self._select(games)
        places = bits.count(self.records["dealer_left"][chosen])[..., None] - 1
        places = places - np.arange(MAX_DEALER_CARDS)
        cards: Ints = np.take_along_axis(self.records["decks"][chosen], places, axis=2)
        return cards * (places >= 0)

    def _arrange(self, games: Ints, options: dict[str, Any]) -> None:
        records, rules = self.records, self.rules
        contesters = records["contester"][games]
        decks = [list(range(1, rules.dealer_cards + 1))] * 2
        position = None
        if "position" in options:
            if "first" in options:
                raise InputError("a position names its own contester, so it takes no 'first'")
            position = self._place(games, options["position"])
            contesters[:] = position.contester
            decks = list(position.dealer_left)
        else:
            records["dealer_left"][games] = bits.mask_of(decks[0])
        if "first" in options:
            contesters[:] = whole_number("first", options["first"], 0, 1)
        if "dealer" in options:
            for seat, deck in enumerate(read_decks(options["dealer"], decks, rules)):
                records["decks"][games, seat, : len(deck)] = deck[::-1]
        _open_rounds(records, games, contesters)
        if position and position.dealer_card not in (None, records["dealer_card"][games[0]]):
            raise InputError("the position's dealer_card is not on top of its 'dealer' deck")

    def _place(self, games: Ints, typed: object) -> Position:
        records, position = self.records, read_position(typed, self.rules)
        contester, shown = position.contester, position.dealer_card
        left = [bits.mask_of(deck) for deck in position.dealer_left]
        below_top = np.array(left)
        if shown is not None:
            below_top[contester] ^= 1 << shown
        records["decks"][games] = hidden.shuffled_rest(records["seeds"][games], below_top)
        if shown is not None:
            records["decks"][games, contester, left[contester].bit_count() - 1] = shown
        records["hands"][games] = [bits.mask_of(hand) for hand in position.hands]
        records["dealer_left"][games] = left
        records["chips"][games] = position.chips
        records["rounds_played"][games] = self.rules.rounds - position.rounds_left
        return position

    def _add_history(self, view: View, games: Ints) -> None:
        view.packed_history = self.records["history"][games, : self.rules.rounds].copy()

    def _details(self, results: Ints) -> dict[str, Ints | Bools]:
        return {"chips": results[1]}

    def _refusal(self, game: int, move: int) -> str:
        view = self.view(game)
        return refusal(int(view.chips[0, 0]), bool(view.contesting[0]), move)


@compiled
def _open_rounds(records: Records, games: Ints, contesters: Ints) -> None:
    for row in range(len(games)):
        open_round(records[games[row]], contesters[row])
