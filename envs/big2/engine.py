"""A batch of Big2 games, with what is particular to them: chosen deals, hidden hands and debts."""

from typing import Any, Self

import numpy as np

from cardhall.envs.big2 import hidden
from cardhall.envs.big2.cards import TWOS
from cardhall.envs.big2.kernel import LOOPS, rule_book
from cardhall.envs.big2.notation import cards_text, text_among
from cardhall.envs.big2.position import read_deal, read_position, read_seat
from cardhall.envs.big2.rules import (
    Objection,
    Situation,
    assistant_of,
    bets_a_card,
    doublings,
    objection,
    settle,
    situation,
    start_game,
)
from cardhall.envs.big2.sets import PASS, Kind, Sets, all_sets
from cardhall.envs.big2.state import MAX_TURNS, SCRATCH
from cardhall.envs.big2.switches import Rules
from cardhall.envs.big2.view import FACED, NOTES, View
from cardhall.envs.core.arrays import Bools, Ints, Records
from cardhall.envs.core.compiled_game import CompiledEngine
from cardhall.envs.core.engine import NOBODY, Games
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.seeds import SeedLike
from cardhall.support.compiled import compiled
from cardhall.support.errors import InputError
from cardhall.support.memory import borrowed, local_record


class Engine(CompiledEngine[View]):
    """Moves are indices into `all_sets(rules)`. A finished game's `seat` is its winner."""

    rules: Rules
    rules_type = Rules
    view_type = View
    loops = LOOPS
    reset_options = ("hands", "leader", "position")

    @classmethod
    def imagine(cls, view: View, seed: SeedLike | None = None, hands: Ints | None = None) -> Self:
        """The viewed games with other hidden cards: at random, or `hands` (observer's first)."""
        hidden.check_view(view)
        batch = cls(len(view), view.rules, seed=seed)
        games, players = batch.records, view.rules.players
        if hands is None:
            hands = hidden.sample_hands(view, batch.seeds)
        seats = (view.seat[:, None] + np.arange(players)) % players
        games["hands"][batch._all[:, None], seats] = hidden.checked_hands(view, hands)
        games["played"][batch._all[:, None], seats] = view.played
        games["seat"] = (view.seat + view.mover) % players
        games["owner"] = (view.seat + view.owner) % players
        games["passed"] = (view.passed << seats).sum(axis=1)
        games["done"] = (view.cards_left == 0).any(axis=1)
        games["start"], games["faced"] = view.notes[:, :FACED], view.notes[:, FACED]
        for name in ("table", "turns", "history", "opens_lowest"):
            games[name] = getattr(view, name)
        return batch

    def hands(self, games: Games = None) -> Ints:
        """(games, players) masks of every seat's cards: for critics and referees, not agents."""
        hands: Ints = self.records["hands"][self._select(games), : self.rules.players]
        return hands

    def rewound(self) -> Self:
        """A copy of the games as they stood when their history began."""
        view, earlier, players = self.view(seats=0), self.copy(), self.rules.players
        cards, games = all_sets(self.rules).cards[np.maximum(view.history, PASS)], earlier.records
        for seat in range(players):
            spent = (cards * (view.history_seats == seat)).sum(axis=1)
            games["hands"][:, seat] |= spent
            games["played"][:, seat] ^= spent
        games["turns"], games["history"], games["done"] = 0, NO_MOVE, False
        earlier._take_up_start(earlier._all)
        return earlier

    def debts(self, games: Games = None, assistant: bool = True) -> Ints:
        """(finished games, payer, payee) in bets: as paid, or as if nobody were the assistant."""
        chosen = self._select(games)
        over = chosen[self._state.done[chosen]]
        debts = np.zeros((len(over), self.rules.players, self.rules.players), np.int64)
        _settle(self.records, over, bool(assistant), rule_book(self.rules), debts)
        return debts

    def why_doubled(self, game: int = 0) -> list[str]:
        """For each seat of a finished game: why it owes more than a bet a card, or else ""."""
        (game,) = self._select(game)
        if not self._state.done[game]:
            raise InputError("the game is not over, so nobody pays yet")
        last_set, hands = int(self.records["table"][game]), self.hands(game)[0].tolist()
        return [_doublings_in_words(hand, last_set, self.rules) if hand else "" for hand in hands]

    def _arrange(self, games: Ints, options: dict[str, Any]) -> None:
        state = self._state
        if "position" in options:
            if len(options) > 1:
                raise InputError("give either 'position', or 'hands' and 'leader'")
            self._place(games, options["position"])
            return
        leaders = state.seat[games]
        if "hands" in options:
            hands = read_deal(options["hands"], self.rules)
            state.records["hands"][games, : len(hands)] = hands
        if "leader" in options:
            leaders[:] = read_seat("leader", options["leader"], self.rules)
        _start(state.records, games, leaders, rule_book(self.rules))
        if "leader" in options and (state.seat[games] != leaders).any():
            raise InputError(f"seat {leaders[0]} cannot lead: it lacks the lowest card dealt")

    def _place(self, games: Ints, position: object) -> None:
        records, setup = self.records, read_position(position, self.rules)
        for name in ("hands", "played"):
            records[name][games, : self.rules.players] = getattr(setup, name)
        records["start"][games] = setup.table, setup.seat, setup.owner, setup.passed
        records["opens_lowest"][games] = False
        self._take_up_start(games)

    def _take_up_start(self, games: Ints) -> None:
        """Sets the round as the games' `start` has it."""
        records = self.records
        table, seat, owner, passed = records["start"][games].T
        records["table"][games], records["seat"][games] = table, seat
        records["owner"][games], records["passed"][games] = owner, passed
        # The seat before is answerable only for what the position shows: that it faced this table.
        maybe_skipped = self.rules.pass_locks & ((seat - 1) % self.rules.players != owner)
        records["faced"][games] = np.where((table == PASS) | maybe_skipped, NO_MOVE, table)

    def _add_history(self, view: View, games: Ints) -> None:
        view.history = np.empty((len(games), MAX_TURNS), np.int16)
        view.notes = np.empty((len(games), NOTES), np.int16)
        _recall(self.records, games, view.history, view.notes)

    def _details(self, results: Ints) -> dict[str, Ints | Bools]:
        return {"cards_left": results[1], "assistant": results[2].astype(np.bool_)}

    def _refusal(self, game: int, move: int) -> str:
        now = situation(self.records[game], rule_book(self.rules)[0])
        return _in_words(move, now, self.rules)


@compiled
def _start(records: Records, games: Ints, leaders: Ints, books: Records) -> None:
    for row in range(len(games)):
        start_game(records[games[row]], leaders[row], books[0])


@compiled
def _recall(records: Records, games: Ints, history: Ints, notes: Ints) -> None:
    for row in range(len(games)):
        game = records[games[row]]
        for turn in range(MAX_TURNS):
            history[row, turn] = game.history[turn]
        for column in range(FACED):
            notes[row, column] = game.start[column]
        notes[row, FACED] = game.faced


@compiled
def _settle(records: Records, games: Ints, assisted: bool, books: Records, debts: Ints) -> None:
    moves = borrowed(local_record(SCRATCH).moves)
    for row in range(len(games)):
        game = records[games[row]]
        assistant = assistant_of(game, books[0], moves) if assisted else NOBODY
        settle(game, assistant, books[0], debts[row])


def _doublings_in_words(hand: int, last_set: int, rules: Rules) -> str:
    book = rule_book(rules)[0]
    counts, rate = doublings(hand, last_set, book), bets_a_card(hand, last_set, book)
    causes = {
        f"holds {hand.bit_count()} cards": counts.many_cards,
        f"holds {cards_text(hand & TWOS)}": counts.twos,
        "holds four of a rank": counts.four_of_a_rank,
        "holds a straight flush": counts.straight_flush,
        f"the winner went out with {_a_set_like(last_set, all_sets(rules))}": counts.won_with_bomb,
        "the winner went out on a 2": counts.won_with_two,
    }
    found = [text for text, count in causes.items() if count]
    return f"owes {rate} bets a card: {'; '.join(found)}" if found else ""


def _in_words(move: int, now: Situation, rules: Rules) -> str:
    """An objection to a move, in words."""
    sets = all_sets(rules)
    if not 0 <= move < len(sets.cards):
        return f"{move} is no move; moves run from 0 to {len(sets.cards) - 1}"
    match objection(move, now, rule_book(rules)[0]):
        case Objection.LEADER_PASSES:
            return "the leader may not pass"
        case Objection.NOT_HELD:
            return f"the hand does not hold {cards_text(sets.cards[move] & ~now.hand)}"
        case Objection.LOWEST_CARD_MISSING:
            return f"the opening must contain {cards_text(now.required)}, the lowest card dealt"
        case Objection.LOWEST_CARD_NOT_ALONE:
            return f"the opening is {cards_text(now.required)} alone, the lowest card dealt"
        case Objection.NOT_THE_HIGHEST_CARD:
            return "the next seat holds one card, so a single must be the highest card in the hand"
    if sets.family[move] != sets.family[now.table] or sets.kind[move] < sets.kind[now.table]:
        return f"{_a_set_like(move, sets)} cannot beat {_a_set_like(now.table, sets)}"
    return f"{text_among(sets, move)} does not beat {text_among(sets, now.table)}"


def _a_set_like(move: int, sets: Sets) -> str:
    kind = Kind(sets.kind[move])
    return kind.text if kind in (Kind.TWO_PAIRS, Kind.FOUR_OF_A_KIND) else f"a {kind.text}"
