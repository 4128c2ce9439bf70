"""Big2 for a whole batch of games at once: the rules of one game, mapped over the batch."""

from typing import Any, Self

import numpy as np

from cardhall.envs.big2 import hidden
from cardhall.envs.big2.cards import DECK_SIZE, MAX_PLAYERS
from cardhall.envs.big2.kernel import rule_book
from cardhall.envs.big2.notation import cards_text, text_among
from cardhall.envs.big2.observation import sight_of
from cardhall.envs.big2.position import read_deal, read_position, read_seat
from cardhall.envs.big2.rules import (
    Objection,
    Situation,
    assistant_of,
    deal,
    goes_on,
    objection,
    payoff_of,
    play,
    settle,
    situation,
    start_game,
)
from cardhall.envs.big2.sets import PASS, Kind, Sets, all_sets
from cardhall.envs.big2.state import GAME, MAX_TURNS, MOST_FOUND, Game, RuleBook
from cardhall.envs.big2.switches import Rules
from cardhall.envs.big2.view import FACED, NOTES, View
from cardhall.envs.core.arrays import Bools, Ints, Records
from cardhall.envs.core.compiled_engine import REFUSED, CompiledEngine, RecordState
from cardhall.envs.core.engine import NOBODY, Games, Outcome
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.seeds import SeedLike, next_seed
from cardhall.support.compiled import compiled, inlined
from cardhall.support.errors import InputError

_FROM_THE_LAST_GAME = np.zeros(0, np.int64)  # as winners: take them and the seeds from there


class Engine(CompiledEngine[View]):
    """Moves are indices into `all_sets(rules)`. A finished game's `seat` is its winner."""

    rules: Rules
    rules_type = Rules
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

    def debts(self, games: Games = None, assistant: bool = True) -> Ints:
        """(finished games, payer, payee) in bets: as paid, or as if nobody were the assistant."""
        chosen = self._select(games)
        over = chosen[self._state.done[chosen]]
        return self._settled(over, assistant)[0]

    def _blank(self, games: int) -> RecordState:
        return RecordState(np.zeros(games, GAME))

    def _deal_by_seed(self, games: Ints, last_winner: Ints) -> None:
        _deal(self.records, games, last_winner, rule_book(self.rules))

    def _deal_next(self, games: Ints) -> None:
        _deal(self.records, games, _FROM_THE_LAST_GAME, rule_book(self.rules))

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
        for name in ("table", "seat", "owner", "passed"):
            records[name][games] = getattr(setup, name)
        records["start"][games] = setup.table, setup.seat, setup.owner, setup.passed
        records["opens_lowest"][games] = False
        # The seat before is answerable only for what the position shows: that it faced this table.
        before = (setup.seat - 1) % self.rules.players
        maybe_skipped = self.rules.pass_locks and before != setup.owner
        records["faced"][games] = NO_MOVE if setup.table == PASS or maybe_skipped else setup.table

    def _view(self, games: Ints, seats: Ints, to_move: Bools) -> View:
        count, by_seat = len(games), (len(games), self.rules.players)
        filled: tuple[Any, ...] = (
            np.empty(count, np.int64),  # hand
            np.empty(count, np.int64),  # table
            np.empty(count, np.int64),  # turns
            np.empty(count, np.int64),  # mover
            np.empty(count, np.int64),  # owner
            np.empty(by_seat, np.int64),  # played
            np.empty(by_seat, np.int64),  # cards_left
            np.empty(by_seat, np.bool_),  # passed
            np.empty(count, np.bool_),  # opens_lowest
        )
        _look(self.records, games, seats, *filled)
        no_history = np.empty((count, 0), np.int16)
        return View(self.rules, seats, to_move, *filled, history=no_history, notes=no_history)  # type: ignore[misc]

    def _add_history(self, view: View, games: Ints) -> None:
        view.history = np.empty((len(games), MAX_TURNS), np.int16)
        view.notes = np.empty((len(games), NOTES), np.int16)
        _recall(self.records, games, view.history, view.notes)

    def _allows(self, games: Ints, moves: Ints) -> Bools:
        allowed = np.empty(len(games), np.bool_)
        _allows(self.records, games, moves, rule_book(self.rules), allowed)
        return allowed

    def _refusal(self, game: int, move: int) -> str:
        now = situation(self.records[game], rule_book(self.rules)[0])
        return refusal(move, now, self.rules)

    def _play_if_legal(self, games: Ints, moves: Ints, trusting: bool) -> int:
        return _play_if_legal(self.records, games, moves, trusting, rule_book(self.rules))

    def _winner(self, games: Ints) -> Ints:
        return self._state.seat[games]

    def _outcome(self, games: Ints) -> Outcome:
        return self._settled(games, assisted=True)[1]

    def _settled(self, games: Ints, assisted: bool) -> tuple[Ints, Outcome]:
        by_seat = len(games), self.rules.players
        debts = np.zeros((*by_seat, self.rules.players), np.int64)
        payoffs, cards_left = np.zeros(by_seat, np.int64), np.zeros(by_seat, np.int64)
        assistant = np.zeros(by_seat, np.bool_)
        books = rule_book(self.rules)
        _settle(self.records, games, assisted, books, debts, payoffs, cards_left, assistant)
        details: dict[str, Ints | Bools] = {"cards_left": cards_left, "assistant": assistant}
        return debts, Outcome(games, payoffs, self._winner(games), details)


@compiled
def _deal(records: Records, games: Ints, last_winners: Ints, books: Records) -> None:
    room = np.empty(2 * DECK_SIZE, np.int64)
    for row in range(len(games)):
        game = records[games[row]]
        if len(last_winners):
            last_winner = last_winners[row]
        else:
            last_winner = game.seat if game.done else NOBODY
            game.seeds = next_seed(game.seeds)
        deal(game, last_winner, books[0], room)


@compiled
def _start(records: Records, games: Ints, leaders: Ints, books: Records) -> None:
    for row in range(len(games)):
        start_game(records[games[row]], leaders[row], books[0])


@compiled
def _look(
    records: Records,
    games: Ints,
    observers: Ints,
    hands: Ints,
    tables: Ints,
    turns: Ints,
    movers: Ints,
    owners: Ints,
    played: Ints,
    cards_left: Ints,
    passed: Bools,
    opens_lowest: Bools,
) -> None:
    players = passed.shape[1]
    for row in range(len(games)):
        game = records[games[row]]
        seen = sight_of(game, observers[row], players)
        hands[row], tables[row] = seen.hand, seen.table
        movers[row], owners[row] = seen.mover, seen.owner
        turns[row], opens_lowest[row] = game.turns, game.opens_lowest
        for seat in range(MAX_PLAYERS):
            if seat < players:
                played[row, seat] = seen.played[seat]
                cards_left[row, seat] = seen.cards_left[seat]
                passed[row, seat] = seen.passed >> seat & 1


@compiled
def _recall(records: Records, games: Ints, history: Ints, notes: Ints) -> None:
    for row in range(len(games)):
        game = records[games[row]]
        for turn in range(MAX_TURNS):
            history[row, turn] = game.history[turn]
        for column in range(FACED):
            notes[row, column] = game.start[column]
        notes[row, FACED] = game.faced


@inlined
def _is_legal(game: Game, move: int, trusting: bool, rules: RuleBook) -> bool:
    if not goes_on(game) or not 0 <= move < rules.moves:
        return False
    if trusting:
        return not rules.cards[move] & ~game.hands[game.seat]
    return objection(move, situation(game, rules), rules) == Objection.NONE


@compiled
def _allows(records: Records, games: Ints, moves: Ints, books: Records, allowed: Bools) -> None:
    for row in range(len(games)):
        allowed[row] = _is_legal(records[games[row]], moves[row], False, books[0])


@compiled
def _play_if_legal(
    records: Records, games: Ints, moves: Ints, trusting: bool, books: Records
) -> int:
    rules, ended = books[0], 0
    for row in range(len(games)):
        if not _is_legal(records[games[row]], moves[row], trusting, rules):
            return REFUSED
    for row in range(len(games)):
        play(records[games[row]], moves[row], rules)
        ended += records[games[row]].done
    return ended


@compiled
def _settle(
    records: Records,
    games: Ints,
    assisted: bool,
    books: Records,
    debts: Ints,
    payoffs: Ints,
    cards_left: Ints,
    is_assistant: Bools,
) -> None:
    rules, moves = books[0], np.empty(MOST_FOUND, np.int64)
    for row in range(len(games)):
        game = records[games[row]]
        assistant = assistant_of(game, rules, moves) if assisted else NOBODY
        settle(game, assistant, rules, debts[row])
        for seat in range(rules.players):
            cards_left[row, seat] = game.hands[seat].bit_count()
            is_assistant[row, seat] = seat == assistant
            payoffs[row, seat] = payoff_of(seat, debts[row])


def refusal(move: int, now: Situation, rules: Rules) -> str:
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
