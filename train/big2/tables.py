"""Big2 games that live on the learner's device, by the engine's own rules and the agents' features.

Every table has its own rule set and its own working room, so a GPU gives each a thread.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cardhall.agents.big2.counting import COUNT
from cardhall.agents.big2.features import hidden_parts, rule_flags
from cardhall.agents.big2.features.choices import describe_choice
from cardhall.agents.big2.features.columns import (
    HAND,
    HISTORY,
    MORE_HAND,
    MORE_HISTORY,
    MORE_MOVE,
    MORE_POSITION,
    MOVE,
    OTHERS,
    POSITION,
)
from cardhall.agents.big2.features.hands import DEAL, describe_deal
from cardhall.agents.big2.features.history import SHOWN, read_turns
from cardhall.agents.big2.seen import SEEN, Seen, note_sight, plain_book, plain_suits
from cardhall.agents.big2.splitting import holding_type
from cardhall.envs.big2 import Engine, Rules
from cardhall.envs.big2.cards import DECK_SIZE, MAX_PLAYERS
from cardhall.envs.big2.observation import sight_of
from cardhall.envs.big2.rulebook import rule_book
from cardhall.envs.big2.rules import (
    assistant_of,
    deal,
    legal_moves,
    payoff_of,
    play,
    settle,
    situation,
)
from cardhall.envs.big2.state import GAME, MAX_TURNS, MOST_FOUND, RULE_BOOK, Game, RuleBook
from cardhall.envs.core.arrays import Ints, Records
from cardhall.envs.core.engine import NOBODY
from cardhall.envs.core.seeds import draw_below, next_seed
from cardhall.support.compiled import compiled, record_type
from cardhall.train.kernels import Kernels
from cardhall.train.self_play.on_device import Described, Tables

# The slowest thread holds up all the others. So the rare hand that has more sets, such as one with
# ten of a suit, is described without its strongest ones, to the critic too. It may still play them.
_SETS_IN_A_SPLIT = 192
_ROOM = record_type(
    luck=np.uint64,  # for the decoys
    seen=SEEN,
    count=COUNT,
    deal=DEAL,
    movers=(np.int8, MAX_TURNS),
    seats=(np.int8, MAX_TURNS),  # the same, counted from the seat to move
    held=(np.int64, MAX_PLAYERS),
    debts=(np.int64, (MAX_PLAYERS, MAX_PLAYERS)),
    decks=(np.int64, 2 * DECK_SIZE),
    holding=holding_type(_SETS_IN_A_SPLIT),
    sets=(np.int16, (MAX_PLAYERS, MOST_FOUND)),
)


class Big2Tables(Tables):
    features_version = 2

    def __init__(self, kernels: Kernels, size: int, variants: Sequence[Rules]) -> None:
        super().__init__(kernels, size, variants, MAX_PLAYERS)
        flags = np.stack([rule_flags(rules) for rules in variants])
        self._flags = torch.tensor(flags, device=kernels.device)
        self._game_bytes, games = kernels.zeros(GAME, size)
        books = np.concatenate([rule_book(rules) for rules in variants], dtype=RULE_BOOK)
        plain = np.concatenate([plain_book(rules) for rules in variants], dtype=RULE_BOOK)
        self._plain_books = kernels.copy_of(plain)
        rooms = kernels.zeros(_ROOM, size)[1]
        self._state = games, rooms, kernels.ints(self.variant), kernels.copy_of(books)
        self._standing = tuple(map(kernels.ints, (self.seat, self.options, self.payoffs)))

    def deal(self, seeds: Tensor) -> None:
        ints = self._kernels.ints
        self._kernels.run(_deal, len(seeds), *self._state, self._standing, ints(seeds))

    def advance(self, moves: Tensor) -> None:
        ints = self._kernels.ints
        self._kernels.run(_advance, len(moves), *self._state, self._standing, ints(moves))

    def copy_into(self, engine: Engine) -> None:
        torch.from_numpy(engine.records.view(np.uint8)).copy_(
            self._game_bytes[: len(engine)].ravel()
        )

    def describe(self, tables: Tensor, offsets: Tensor, recalls: Tensor) -> Described:
        kernels, rows, options = self._kernels, len(tables), int(offsets[-1])
        legal = tables.new_empty(options)
        blocks = [
            kernels.zeros(POSITION, rows),
            kernels.zeros(MOVE, options),
            kernels.zeros(MORE_POSITION, rows),
            kernels.zeros(MORE_MOVE, options),
            kernels.zeros(HISTORY, rows, OTHERS),
            kernels.zeros(MORE_HISTORY, rows, OTHERS),
            kernels.zeros(SHOWN, rows, OTHERS),
            kernels.zeros(HAND, 2 * rows, MAX_PLAYERS),  # the real deal and a decoy, in turn
            kernels.zeros(MORE_HAND, 2 * rows, MAX_PLAYERS),
        ]
        raw, out = zip(*blocks, strict=True)
        asked = map(kernels.ints, (tables, offsets, recalls.long(), legal))
        kernels.run(_describe, rows, *self._state, self._plain_books, *asked, out)
        position, moves, more_position, more_moves, *history, _, hands, more_hands = (
            each.view(torch.float32) for each in raw
        )
        hidden = torch.cat(hidden_parts(hands, more_hands), dim=1)
        return Described(
            states=torch.cat(
                (position, more_position, self._flags[self.variant[tables]], *history), 1
            ),
            moves=torch.cat((moves, more_moves), dim=1),
            hidden=hidden[0::2],
            decoys=hidden[1::2],
            legal=legal,
        )


@compiled
def _deal(
    first: int,
    last: int,
    games: Records,
    rooms: Records,
    variants: Ints,
    books: Records,
    standing: tuple[Ints, Ints, Ints],
    seeds: Ints,
) -> None:
    for table in range(first, last):
        game, room, rules = games[table], rooms[table], books[variants[table]]
        game.seeds = room.luck = np.uint64(seeds[table])
        for seat in range(MAX_PLAYERS):
            game.hands[seat] = 0  # the last game here may have had more seats
        deal(game, NOBODY, rules, room.decks)
        _reach_a_choice(table, game, room, rules, standing)


@compiled
def _advance(
    first: int,
    last: int,
    games: Records,
    rooms: Records,
    variants: Ints,
    books: Records,
    standing: tuple[Ints, Ints, Ints],
    moves: Ints,
) -> None:
    for table in range(first, last):
        game, room, rules = games[table], rooms[table], books[variants[table]]
        if not game.done:
            room.movers[game.turns] = game.seat
            play(game, moves[table], rules)
            _reach_a_choice(table, game, room, rules, standing)


@compiled
def _reach_a_choice(
    table: int, game: Game, room: Any, rules: RuleBook, standing: tuple[Ints, Ints, Ints]
) -> None:
    """Plays the forced turns, and settles the game if they end it."""
    seats, options, payoffs = standing
    found = room.sets[0]
    while not game.done:
        seats[table], options[table] = game.seat, legal_moves(situation(game, rules), rules, found)
        if options[table] > 1:
            return
        room.movers[game.turns] = game.seat
        play(game, found[0], rules)
    options[table] = 0
    for payer in range(MAX_PLAYERS):
        for payee in range(MAX_PLAYERS):
            room.debts[payer, payee] = 0
    settle(game, assistant_of(game, rules, found), rules, room.debts)
    for seat in range(MAX_PLAYERS):
        payoffs[table, seat] = payoff_of(seat, room.debts)


@compiled
def _describe(
    first: int,
    last: int,
    games: Records,
    rooms: Records,
    variants: Ints,
    books: Records,
    plain_books: Records,
    tables: Ints,
    offsets: Ints,
    recalls: Ints,
    legal: Ints,
    out: tuple[Records, ...],
) -> None:
    states, options, more_states, more_options, history, more_history, shown, hands, more = out
    for row in range(first, last):
        game, room, variant = games[tables[row]], rooms[tables[row]], variants[tables[row]]
        rules, plain, seen = books[variant], plain_books[variant], room.seen
        for place in range(legal_moves(situation(game, rules), rules, room.sets[0])):
            legal[offsets[row] + place] = room.sets[0, place]
        note_sight(sight_of(game, game.seat, rules.players), rules, seen)
        turns = game.turns if recalls[row] else 0
        for turn in range(turns):
            ahead = room.movers[turn] - game.seat
            room.seats[turn] = ahead if ahead >= 0 else ahead + rules.players
        recalled = history[row], more_history[row], shown[row]
        read_turns(game.history, room.seats, turns, seen, plain, room.held, recalled)
        tools = room.count, room.holding, room.sets[0]
        described = states, options, more_states, more_options
        describe_choice(row, seen, legal, offsets, shown[row], plain, tools, described)
        for place in range(MAX_PLAYERS):
            hand = game.hands[(game.seat + place) % rules.players] if place < rules.players else 0
            room.deal.hands[place] = plain_suits(hand, rules)
        for at in range(2 * row, 2 * row + 2):
            if at % 2:
                _deal_a_decoy(seen, room)
            describe_deal(
                room.deal, seen.table, plain, room.holding, room.sets, hands[at], more[at]
            )


@compiled
def _deal_a_decoy(seen: Seen, room: Any) -> None:
    """Gives the other seats as many cards as they hold, at random from the unseen ones."""
    for seat in range(1, MAX_PLAYERS):
        room.deal.hands[seat] = 0
    cards = seen.unseen
    while cards:
        room.luck = next_seed(room.luck)
        place = draw_below(room.luck, cards.bit_count())  # among the places that are still free
        for seat in range(1, MAX_PLAYERS):
            free = seen.cards_left[seat] - room.deal.hands[seat].bit_count()
            if 0 <= place < free:
                room.deal.hands[seat] |= cards & -cards
            place -= free
        cards &= cards - 1
