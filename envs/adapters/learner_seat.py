"""A batch of games from one learner's seat: the core of the Gymnasium and SB3 adapters.

The opponents move inside, so that a trajectory holds one seat's decisions and its own return.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import or_
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from cardhall.envs.adapters.actions import action_array, moves_of
from cardhall.envs.adapters.rendering import Frame, Renderer
from cardhall.envs.core.arrays import Bools, Floats, Ints, OwnsArrays
from cardhall.envs.core.engine import Engine, Outcome, ResetOptions, open_tables
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.players import EMPTY_SEAT, Player, as_list, one_for_each, play_on, reseed
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import SeedLike, Seeds, derive_seed, random_below
from cardhall.envs.core.stepper import Masks
from cardhall.envs.core.view import View
from cardhall.envs.records import Writer, records_of
from cardhall.envs.records.played_for import PlayedFor
from cardhall.support.errors import InputError, brief, listed, one_of, whole_number
from cardhall.support.memory import require_memory

Lineup: TypeAlias = Player | Sequence[Player]  # one for all the other seats, or one for each
_ON_ILLEGAL = ("forfeit", "raise", "substitute")
_FORFEITS_BEFORE_WARNING = 16  # more than the checkers of Gymnasium and SB3 make


@dataclass(frozen=True, eq=False)
class Transition:
    rewards: Floats  # (all games,)
    ended: Bools  # (all games,)
    illegal: Bools  # (all games,) whose action was illegal, and so forfeited or replaced
    outcome: Outcome  # of the games that ended by the rules


class LearnerSeat(OwnsArrays):
    """Each new game draws its opponents from `pool`, uniformly. `load` makes players of them."""

    def __init__(
        self,
        game: Game,
        games: int,
        pool: Sequence[Lineup],
        seat: int = 0,
        illegal: str = "forfeit",
        render_mode: str | None = None,
        reveal: bool = False,
        record: str | PathLike[str] | None = None,
        load: Callable[[Game, Any], Player] | None = None,
        **options: Any,
    ) -> None:
        one_of("illegal", illegal, _ON_ILLEGAL)
        self.game, self.encoding = game, game.configure(**options)
        self.seat = whole_number("seat", seat, 0, self.encoding.rules.players - 1)
        self.render_mode = render_mode
        self.renderer = Renderer(game, self.encoding, render_mode, reveal)
        self.illegal = illegal
        self._load = load
        self._seed: int | None = None  # of the opponents, from the first reset on
        self._excess_forfeits: int | None = 0  # over finished games; None once it has warned
        self._take(pool)
        games = whole_number("num_envs", games, 1, 2**62)
        # The caller still holds the last observations and masks while the next are written.
        require_memory(games, 3 * (4 * self.encoding.layout.size + self.encoding.action_count))
        self.engine = game.engine(games, self.encoding.rules)
        self.all: Ints = np.arange(games)
        self._stepper = self.encoding.stepper(self.engine)
        self.over[:] = True
        self._seating = self._lineups[np.zeros(games, np.int64)]
        self.no_outcome = self.engine.outcome()
        self._writer = None if record is None else Writer(record)
        self._played_for = PlayedFor(game)
        self._after_turns = None if record is None else self._played_for.note

    @property
    def over(self) -> Bools:
        """By the rules, by forfeit, or as they have not been reset yet."""
        return self._stepper.halted

    def reset(
        self, games: Ints, seed: SeedLike | None = None, options: ResetOptions = None
    ) -> None:
        """Start `games` anew, and play up to the learner's first turn in each."""
        if not len(games):
            return
        if self._seed is None:
            open_tables(self.engine)
        # The opponents' first moves can end a chosen position, so it all happens on a copy.
        fresh = dealt_copy(self.engine, games, seed, options)
        if len(seeded := _seeded_rows(seed, len(games))) or self._seed is None:
            self._seed = int(fresh.seeds[seeded[0] if len(seeded) else 0])
            for index, player in enumerate(self._players):
                if len(seeded) or not getattr(player, "is_seeded", False):
                    reseed(player, derive_seed(self._seed, "opponent", index))
        seating = self._drawn_lineups(fresh.seeds)
        for unfinished in self.engine.seeds[games].tolist():
            self._played_for.take(unfinished)
        pooled = self._players[: self._pooled]
        play_on(fresh, pooled, seating, np.arange(len(games)), self._after_turns)
        self._require_a_turn(fresh.done)
        self.engine.paste(fresh, games)
        self._seating[games] = seating
        self.over[games] = False

    def step(self, actions: Any, games: Ints, restart: Ints | None = None) -> Transition:
        """Play the actions of `games`, out of one action for every game, and the replies.

        The games in `restart` begin anew, and share the opponents' calls with the others.
        """
        if np.count_nonzero(self.over[games]):
            raise InputError("no game is running; call reset()")
        illegal = np.zeros(len(self.all), np.bool_)
        moving = playing = self._play(action_array(actions, len(self.all)), games, illegal)
        if restarting := restart is not None and len(restart):
            self.engine.reset(games=restart)
            self._seating[restart] = self._drawn_lineups(self.engine.seeds[restart])
            self.over[restart] = False
            moving = np.sort(np.concatenate((playing, restart)), kind="stable")
        if len(self._players) > self._pooled:  # let go of those whose last game is over
            del self._players[max(self._pooled, self._seating.max() + 1) :]
        play_on(self.engine, self._players, self._seating, moving, self._after_turns)
        ended = self.engine.done
        if restarting:
            self._require_a_turn(ended[restart])
        rewards = np.zeros(len(self.all), np.float32)
        if len(playing) == len(games) and not np.count_nonzero(ended):
            return Transition(rewards, ended, illegal, self.no_outcome)
        outcome = self.engine.outcome(playing)
        ended = illegal & (self.illegal == "forfeit")
        rewards[ended] = self.encoding.worst_reward
        rewards[outcome.games] = self.encoding.rewards(outcome)[:, self.seat]
        self._count_forfeits(int(np.count_nonzero(ended)) - len(outcome.games))
        ended[outcome.games] = True
        self.over[ended] = True
        if self._writer and ended.any():
            marks = map(self._played_for.take, self.engine.seeds[ended].tolist())
            self._writer.write(*map(or_, records_of(self.game, self.engine, ended), marks))
        return Transition(rewards, ended, illegal, outcome)

    def set_pool(self, pool: Sequence[Lineup]) -> None:
        """The players of the games under way stay on, after those of the new pool."""
        before = self._players
        self._take(pool)
        if self._seed is not None:
            self._seed = derive_seed(self._seed, "pool")
            for index, player in enumerate(self._players):
                if not any(player is known for known in before):
                    reseed(player, derive_seed(self._seed, "opponent", index))
        self._seating[self.over] = EMPTY_SEAT
        seating = self._seating.copy()
        for index in np.setdiff1d(seating, EMPTY_SEAT):
            self._seating[seating == index] = _place(before[index], self._players)

    def view(self) -> View:
        return self._stepper.view(self.all, self.seat)

    def observe(self, games: Ints | None = None) -> Floats:
        return self._stepper.observe(self.all if games is None else games, self.seat)

    def observe_with_masks(self, games: Ints | None = None) -> tuple[Floats, Masks]:
        return self._stepper.observe_with_masks(self.all if games is None else games, self.seat)

    def masks(self) -> Masks:
        return self._stepper.masks(self.all, self.seat)

    def render(self, game: int) -> Frame:
        return self.renderer(self.engine, self.seat, game)

    def _play(self, actions: Ints, games: Ints, illegal: Bools) -> Ints:
        """Flags the illegal actions, and returns the games that are not forfeited."""
        moves, flagged = moves_of(self._stepper, games, actions[games], self.illegal)
        if len(flagged):
            illegal[flagged] = True
            games, moves = games[moves != NO_MOVE], moves[moves != NO_MOVE]
        self.engine.advance(moves, games)
        return games

    def _count_forfeits(self, excess: int) -> None:
        if self._excess_forfeits is None:
            return
        self._excess_forfeits = max(self._excess_forfeits + excess, 0)
        if self._excess_forfeits >= _FORFEITS_BEFORE_WARNING:
            self._excess_forfeits = None
            warnings.warn(
                "the learner ignores the action mask, and forfeits most games by an illegal "
                "action; apply the mask, as MaskablePPO does, or make the env with "
                "illegal='substitute'",
                stacklevel=4,
            )

    def _drawn_lineups(self, seeds: Seeds) -> Ints:
        if len(self._lineups) == 1:
            return self._lineups.repeat(len(seeds), axis=0)
        # Flipping the seed's bits makes the draw independent of the deal.
        return self._lineups[random_below(~seeds, len(self._lineups))]

    def _require_a_turn(self, ended: Bools) -> None:
        if np.count_nonzero(ended):
            raise InputError(f"the game ends before seat {self.seat} has a turn")

    def _take(self, pool: Sequence[Lineup]) -> None:
        """A pool that is refused changes nothing."""
        others = self.encoding.rules.players - 1
        loaded = [[self._player(each) for each in as_list(lineup)] for lineup in pool]
        players: list[Player] = []
        places = [
            [EMPTY_SEAT, *(_place(p, players) for p in one_for_each("opponents", lineup, others))]
            for lineup in loaded
        ]
        self.pool, self._players, self._pooled = loaded, players, len(players)
        self._lineups = np.roll(places, self.seat, axis=1)  # each starts at the learner's left

    def _player(self, opponent: Any) -> Player:
        player = self._load(self.game, opponent) if self._load else opponent
        if not isinstance(player, Player):
            raise InputError(f"an opponent needs a method choose(view); {brief(player)} has none")
        return player


class WithOpponents(OwnsArrays):
    """What can be changed in a live Gymnasium, vector or SB3 env."""

    _learner: LearnerSeat

    def set_opponents(self, opponents: Any = None, pool: Any = None) -> None:
        """Takes effect from each table's next game. The arguments are those of a new env."""
        if opponents is None and pool is None:
            raise InputError("give either opponents or pool")
        self._learner.set_pool(pool_of(opponents, pool))

    @property
    def pool(self) -> list[list[Player]]:
        """The lineups that a new game draws from: each has one agent, or one for each seat."""
        return [list(lineup) for lineup in self._learner.pool]

    @pool.setter
    def pool(self, pool: Any) -> None:
        self.set_opponents(pool=pool)

    @property
    def illegal(self) -> str:
        """What an illegal action does: "forfeit", "raise" or "substitute"."""
        return self._learner.illegal

    @illegal.setter
    def illegal(self, illegal: str) -> None:
        one_of("illegal", illegal, _ON_ILLEGAL)
        self._learner.illegal = illegal


def pool_of(opponents: Any, pool: Any) -> list[Any]:
    """`opponents` is one agent, or one for each other seat. `pool` is a list of such choices."""
    if pool is None:
        return ["random" if opponents is None else opponents]
    if opponents is not None:
        raise InputError("give either opponents or pool")
    if not (lineups := listed("pool", pool)):
        raise InputError("pool is empty")
    return lineups


def _place(player: Player, players: list[Player]) -> int:
    """Adds a player that is new. Equal players may still have random numbers of their own."""
    if not any(player is known for known in players):
        players.append(player)
    return [player is known for known in players].index(True)


def dealt_copy(
    engine: Engine[Any, Any], games: Ints, seed: Any, options: ResetOptions
) -> Engine[Any, Any]:
    """A copy of `games`, reset. Where a list of seeds holds None, the table's next game follows."""
    fresh = engine.copy(games)
    seeded = _seeded_rows(seed, len(games))
    if len(seeded) == len(games):
        fresh.reset(seed, options)
        return fresh
    fresh.reset(None, options)
    if len(seeded):
        opened = engine.copy(games)
        opened.reset([0 if each is None else each for each in seed], options)
        fresh.paste(opened.copy(seeded), seeded)
    return fresh


def _seeded_rows(seed: Any, games: int) -> Ints:
    if isinstance(seed, list | tuple):
        return np.flatnonzero([each is not None for each in listed("seed", seed, games)])
    return np.arange(0 if seed is None else games)
