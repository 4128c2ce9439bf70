"""A batch of games from one learner's seat: the core of the Gymnasium and SB3 adapters.

The opponents move inside, so that a trajectory holds one seat's decisions and its own return.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from cardhall.envs.adapters.actions import action_array, moves_of
from cardhall.envs.adapters.rendering import Frame, Renderer
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.envs.core.engine import Engine, Outcome, ResetOptions
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.players import EMPTY_SEAT, Player, as_list, one_for_each, play_on, reseed
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import SeedLike, Seeds, derive_seed, random_below
from cardhall.envs.core.stepper import Masks
from cardhall.envs.core.view import View
from cardhall.envs.records import Writer, records_of
from cardhall.support.errors import InputError, brief, listed, one_of, whole_number
from cardhall.support.memory import require_memory

Lineup: TypeAlias = Player | Sequence[Player]  # one for all the other seats, or one for each


@dataclass(frozen=True, eq=False)
class Transition:
    rewards: Floats  # (all games,)
    ended: Bools  # (all games,)
    illegal: Bools  # (all games,) whose action was illegal, and so forfeited or replaced
    outcome: Outcome  # of the games that ended by the rules


class LearnerSeat:
    """Each new game draws its opponents from `pool`, uniformly."""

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
        **options: Any,
    ) -> None:
        one_of("illegal", illegal, ["forfeit", "raise", "substitute"])
        self.game, self.encoding = game, game.configure(**options)
        self.seat = whole_number("seat", seat, 0, self.encoding.rules.players - 1)
        self.render_mode = render_mode
        self._render = Renderer(game, self.encoding, render_mode, reveal)
        self.illegal = illegal
        self._players: list[Player] = []
        self._lineups = np.array([self._seated(lineup) for lineup in pool])
        games = whole_number("num_envs", games, 1, 2**62)
        # The caller still holds the last observations and masks while the next are written.
        require_memory(games, 3 * (4 * self.encoding.layout.size + self.encoding.action_count))
        self.engine = game.engine(games, self.encoding.rules)
        self.all: Ints = np.arange(games)
        self._stepper = self.encoding.stepper(self.engine)
        self.over = self._stepper.halted  # by the rules, by forfeit, or not yet reset
        self.over[:] = True
        self._seating = self._lineups[np.zeros(games, np.int64)]
        self.no_outcome = self.engine.outcome()
        self._writer = None if record is None else Writer(record)

    def reset(
        self, games: Ints, seed: SeedLike | None = None, options: ResetOptions = None
    ) -> None:
        """Start `games` anew, and play up to the learner's first turn in each."""
        if not len(games):
            return
        # The opponents' first moves can end a chosen position, so it all happens on a copy.
        fresh = dealt_copy(self.engine, games, seed, options)
        if len(seeded := _seeded_rows(seed, len(games))):
            for index, player in enumerate(self._players):
                reseed(player, derive_seed(int(fresh.seeds[seeded[0]]), "opponent", index))
        seating = self._drawn_lineups(fresh.seeds)
        play_on(fresh, self._players, seating, np.arange(len(games)))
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
        play_on(self.engine, self._players, self._seating, moving)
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
        ended[outcome.games] = True
        self.over |= ended
        if self._writer and ended.any():
            self._writer.write(*records_of(self.game, self.engine, ended))
        return Transition(rewards, ended, illegal, outcome)

    def view(self) -> View:
        return self._stepper.view(self.all, self.seat)

    def observe(self, games: Ints | None = None) -> Floats:
        return self._stepper.observe(self.all if games is None else games, self.seat)

    def observe_with_masks(self) -> tuple[Floats, Masks]:
        return self._stepper.observe_with_masks(self.all, self.seat)

    def masks(self) -> Masks:
        return self._stepper.masks(self.all, self.seat)

    def render(self, game: int) -> Frame:
        return self._render(self.engine, self.seat, game)

    def _play(self, actions: Ints, games: Ints, illegal: Bools) -> Ints:
        """Flags the illegal actions, and returns the games that are not forfeited."""
        moves, flagged = moves_of(self._stepper, games, actions[games], self.illegal)
        if len(flagged):
            illegal[flagged] = True
            games, moves = games[moves != NO_MOVE], moves[moves != NO_MOVE]
        self.engine.advance(moves, games)
        return games

    def _drawn_lineups(self, seeds: Seeds) -> Ints:
        if len(self._lineups) == 1:
            return self._lineups.repeat(len(seeds), axis=0)
        # Flipping the seed's bits makes the draw independent of the deal.
        return self._lineups[random_below(~seeds, len(self._lineups))]

    def _require_a_turn(self, ended: Bools) -> None:
        if np.count_nonzero(ended):
            raise InputError(f"the game ends before seat {self.seat} has a turn")

    def _seated(self, lineup: Lineup) -> Ints:
        """A lineup as indices into the players, by seat. It starts at the learner's left."""
        others = self.encoding.rules.players - 1
        indices = []
        for player in one_for_each("opponents", as_list(lineup), others):
            if not isinstance(player, Player):
                raise InputError(
                    f"an opponent needs a method choose(view); {brief(player)} has none"
                )
            if not any(player is known for known in self._players):
                self._players.append(player)
            indices.append([player is known for known in self._players].index(True))
        return np.roll([EMPTY_SEAT, *indices], self.seat)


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
