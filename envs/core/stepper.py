"""An engine in an encoding's terms: action ids go in, and observations and legal ids come out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Bools, Floats, Ints, OwnsArrays
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import NO_MOVE, LegalMoves
from cardhall.envs.core.view import View
from cardhall.support.compiled import bounds_checked
from cardhall.support.errors import InputError

MOVER = -1  # as a seat: whoever is to move in each game
Masks = NDArray[np.int8]
NO_OBSERVATIONS: Floats = np.zeros((0, 0), np.float32)
NO_MASKS: Masks = np.zeros((0, 0), np.int8)
ACTIONS, MOVES, LEGAL_MOVES = range(3)  # what a step may be given
REFUSED = -1
BLOCK = 8  # legal ids are written so many at a time
_MOST_DEALS_WITHOUT_A_CHOICE = 100


@dataclass(eq=False)
class Turns:
    """The turn that waits in each game, and the rewards of the games that the last step ended.

    An array that the env's `legal` option does not ask for has no columns.
    """

    observation: Floats  # (games, size) of the seat to move
    action_mask: Bools  # (games, actions)
    legal_actions: Ints  # (games, most) in ascending order, and then -1
    seat: Ints  # (games,) who is to move
    running: Bools  # (games,) False only for a finished game that is not dealt again
    rewards: Floats  # (games, seats) zero unless `done`
    done: Bools  # (games,) whether the last step ended the game that was here
    illegal: Bools  # (games,) whether the last step played a substitute
    # Each game's first legal ids and the number of all, so that `sample` seldom has to search.
    _lists: Ints = field(repr=False)
    _counts: Ints = field(repr=False)

    def sample(self, rng: np.random.Generator) -> Ints:
        """A legal action for each game, uniformly; -1 where none is running."""
        if not self.observation.shape[1]:
            raise InputError("with legal='view', draw from view().legal.sample(rng)")
        drawn = np.empty(len(self._counts), np.int64)
        _draw(self._lists, self._counts, self.action_mask, rng.random(len(drawn)), drawn)
        return drawn


class Stepper(OwnsArrays):
    """What the adapters drive. This one works through views, and so for any game.

    A compiled game has a subclass that checks no bounds, so `games` and every array to fill must
    be the adapter's own, and never a user's.
    """

    def __init__(self, engine: Engine[Any, Any], encoding: Any) -> None:
        self.engine = engine
        self.encoding = encoding
        # Games that stand still for a reason that the engine does not know, such as a forfeit.
        self.halted: Bools = np.zeros(len(engine), np.bool_)

    def view(self, games: Ints, seat: int = MOVER, history: bool = True) -> View:
        view: View = self.engine.view(games, None if seat == MOVER else seat, history)
        view.to_move &= ~self.halted[games]
        return view

    def to_moves(self, games: Ints, actions: Ints) -> Ints:
        """The move that each action names for the seat to move, or `NO_MOVE` if it is illegal."""
        known = (actions >= 0) & (actions < self.encoding.action_count)
        moves = self.encoding.to_moves(self.view(games, history=False), actions * known)
        return np.where(known & self.engine.allows(moves, games), moves, np.int64(NO_MOVE))

    def step(
        self,
        choices: Ints,
        given: int,
        part: range,
        skip_forced: bool,
        deal_again: bool,
        turns: Turns,
    ) -> int:
        """Plays the `choices` of a part of the batch, and fills that part's rows of `turns`.

        If one is illegal, it plays none and returns `REFUSED`; otherwise, the most legal actions
        that a game has. `LEGAL_MOVES` are not checked, and may hold `NO_MOVE`.
        """
        engine, games = self.engine, np.arange(part.start, part.stop)
        moves, running = choices[games], ~engine.done[games]
        if given == ACTIONS:
            moves = self.to_moves(games, moves)
        if given != LEGAL_MOVES and not engine.allows(moves[running], games[running]).all():
            return REFUSED
        moving = running & (moves != NO_MOVE)
        engine.advance(moves[moving], games[moving])
        if skip_forced:
            play_forced(engine, games[moving])
        if len(ended := games[moving & engine.done[games]]):
            turns.done[ended] = True
            turns.rewards[ended] = self.encoding.rewards(engine.outcome(ended))
            if deal_again:
                deal(engine, ended, skip_forced)
        turns.seat[games] = engine.seat[games]
        return self._show_turns(games, turns) if turns.observation.shape[1] else 0

    def show(self, games: Ints, seat: int, observations: Floats, masks: Masks = NO_MASKS) -> None:
        """Fills a row for each game, in each of the two arrays that has any rows."""
        view = self.view(games, seat, self.encoding.reads_history)
        if len(observations):
            self.encoding.observe(view, observations)
        if len(masks):
            self.encoding.mask(view, masks)

    def observe(self, games: Ints, seat: int = MOVER) -> Floats:
        observations = np.empty((len(games), self.encoding.layout.size), np.float32)
        self.show(games, seat, observations)
        return observations

    def masks(self, games: Ints, seat: int = MOVER) -> Masks:
        masks = np.empty((len(games), self.encoding.action_count), np.int8)
        self.show(games, seat, NO_OBSERVATIONS, masks)
        return masks

    def observe_with_masks(self, games: Ints, seat: int = MOVER) -> tuple[Floats, Masks]:
        observations = np.empty((len(games), self.encoding.layout.size), np.float32)
        masks = np.empty((len(games), self.encoding.action_count), np.int8)
        self.show(games, seat, observations, masks)
        return observations, masks

    def _show_turns(self, games: Ints, turns: Turns) -> int:
        part = slice(games[0], games[-1] + 1)
        masks, lists = turns.action_mask[part], turns._lists[part]
        if not masks.shape[1]:
            masks = np.empty((len(games), self.encoding.action_count), np.bool_)
            lists.fill(NO_MOVE)
        self.show(games, MOVER, turns.observation[part], masks.view(np.int8))
        rows, actions = np.divmod(np.flatnonzero(masks), masks.shape[1])
        legal = LegalMoves.from_rows(rows, actions, len(games))
        places = np.arange(len(rows)) - legal.offsets[rows]
        fit = places < lists.shape[1]
        lists[rows[fit], places[fit]] = actions[fit]
        turns._counts[part] = legal.counts
        return int(legal.counts.max())


def play_forced(engine: Engine[Any, Any], games: Ints) -> Ints:
    """Plays on in `games` until a seat has a choice, and returns those that are then over."""
    playing = games
    while len(playing):
        legal = engine.view(playing, None, False).legal
        forced = legal.counts == 1
        if len(playing := playing[forced]):
            engine.advance(legal.moves[legal.offsets[:-1][forced]], playing)
    return games[engine.done[games]]


def deal(engine: Engine[Any, Any], games: Ints, skip_forced: bool) -> None:
    """Starts the next game at each table. With `skip_forced`, that is the next with a choice."""
    for _ in range(_MOST_DEALS_WITHOUT_A_CHOICE):
        engine.reset(games=games)
        if not skip_forced or not len(games := play_forced(engine, games)):
            return
    raise InputError("under these rules no seat ever has a choice, so use skip_forced=False")


@bounds_checked
def _draw(lists: Ints, counts: Ints, masks: Bools, uniforms: Floats, drawn: Ints) -> None:
    for row in range(len(drawn)):
        place = int(uniforms[row] * counts[row])
        if place < lists.shape[1]:
            drawn[row] = lists[row, place] if counts[row] else NO_MOVE
            continue
        drawn[row] = NO_MOVE
        for action in range(masks.shape[1]):
            place -= masks[row, action]
            if place < 0:
                drawn[row] = action
                break
