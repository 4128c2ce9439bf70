"""An agent's games against itself, kept so that any of them can be played again with one change."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cardhall.agents import Agent, load
from cardhall.agents.play_outs import play_out
from cardhall.envs.big2 import GAME, Engine, Rules, View
from cardhall.envs.core.arrays import Bools, Floats, Ints, join_rows, take_rows, where_true
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.players import play_on
from cardhall.envs.core.seeds import checked_seed, derive_seed
from cardhall.support.errors import InputError, whole_number
from cardhall.train.report.estimate import Estimate
from cardhall.train.report.findings import Findings

Cases = Mapping[str, Estimate | None]
_FEWEST_DEALS = 30  # a rarer case is left out, as its interval could not be trusted
_GAMES_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class RecordedTurns:
    """Some turns of a study's games, each with the move that the agent made."""

    view: View  # without its history
    game: Ints  # (turns,) an index into the games
    move: Ints  # (turns,)

    def __len__(self) -> int:
        return len(self.game)

    def __getitem__(self, rows: Ints | Bools) -> Self:
        chosen = np.arange(len(self))[rows]
        return replace(take_rows(self, chosen), view=self.view[chosen])

    def weakest(self) -> Ints:
        """The lowest single on a lead, and otherwise the weakest set that beats the table."""
        return load(GAME, "lowest").choose(self.view)


class Games:
    """Every deal is played once with each hand leading. Seats count from the leader.

    `agent` is anything that `cardhall.agents.load` takes.
    """

    def __init__(self, agent: Any, games: int = 10_000, seed: int = 0, **rules: Any) -> None:
        self.seed = checked_seed(seed)
        self.rules: Rules = GAME.rules(**rules)
        if self.rules.has_house_rules:
            raise InputError("a study asks about the usual sets, so it takes no house rules")
        if self.rules.opening != "any":
            raise InputError("a study chooses who leads, so it needs the rule opening='any'")
        players, self.agent = self.rules.players, load(GAME, agent, seed)
        self.deals = -(-whole_number("games", games, _FEWEST_DEALS * players, 10**6) // players)
        dealt = Engine(self.deals, self.rules, seed=derive_seed(seed, "study")).hands()
        seats = np.arange(players)
        self.hands = dealt[:, (seats[:, None] + seats) % players].reshape(-1, players)
        played = self._finished(_dealt(self.hands, self.rules))
        self.outcome = played.outcome()
        debts = played.debts(assistant=False)
        self.unassisted_payoffs = debts.sum(axis=1) - debts.sum(axis=2)
        self._moves = played.view().history  # (games, turns)

    def __len__(self) -> int:
        return len(self.hands)

    def turns(self, wanted: Callable[[View], Bools]) -> RecordedTurns:
        """Replays the games, and keeps the turns that `wanted` flags."""
        engine, views, games, moves = _dealt(self.hands, self.rules), [], [], []
        for column in self._moves.T:
            if not len(running := where_true(column != NO_MOVE)):
                break
            view = engine.view(running, history=False)
            kept = wanted(view)
            views.append(view[kept])
            games.append(running[kept])
            moves.append(column[running[kept]])
            engine.advance(column[running], running)
        return RecordedTurns(join_rows(views), np.concatenate(games), np.concatenate(moves))

    def sample(self, turns: RecordedTurns) -> RecordedTurns:
        """At most as many as there are deals, which bounds the cost of playing them again."""
        return turns[np.random.default_rng(self.seed).permutation(len(turns))[: self.deals]]

    def payoffs_with(self, hands: Ints) -> Ints:
        """(games, seats) of new games with these hands."""
        return self._finished(_dealt(hands, self.rules)).outcome().payoffs

    def payoffs_after(
        self, turns: RecordedTurns, moves: Ints, rules: Rules | None = None
    ) -> Floats:
        """The mover's, had it made `moves` at those turns. `rules` may change the payment."""
        if not len(turns):
            return np.zeros(0)
        engine, before = _dealt(self.hands[turns.game], rules or self.rules), turns.view.turns
        for turn in range(before.max()):
            behind = where_true(before > turn)
            engine.advance(self._moves[turns.game[behind], turn], behind)
        return play_out(engine, np.arange(len(engine)), moves, self._reseeded(len(engine)))

    def gains(self, turns: RecordedTurns) -> Floats:
        """What each move won over the weakest set, with the same cards and the same past."""
        won = self.outcome.payoffs[turns.game, turns.view.seat]
        return won - self.payoffs_after(turns, turns.weakest())

    def estimate(
        self, samples: Floats | Ints | Bools, games: Ints | None = None
    ) -> Estimate | None:
        """The mean of one sample for each game, or for each of `games`."""
        deals = (np.arange(len(self)) if games is None else games) // self.rules.players
        return Estimate.of(samples, deals) if len(np.unique(deals)) >= _FEWEST_DEALS else None

    def shares(
        self, turns: RecordedTurns, flags: Bools, among: Bools, cases: Mapping[str, Bools]
    ) -> Cases:
        return {
            name: self.estimate(flags[among & rows], turns.game[among & rows])
            for name, rows in cases.items()
        }

    def findings(
        self, title: str, case: str, series: Mapping[str, Cases], note: str, percent: bool = False
    ) -> Findings:
        known = {name: {k: v for k, v in each.items() if v} for name, each in series.items()}
        source = f"From {len(self):,} games of {self.agent.name} against itself."
        if any(None in each.values() for each in series.values()):
            source += f" Cases that arose in fewer than {_FEWEST_DEALS} deals are left out."
        return Findings(title, case, known, f"{note} {source}", percent)

    def _finished(self, engine: Engine) -> Engine:
        agent = self._reseeded(len(engine))
        games, seating = np.arange(len(engine)), np.zeros(engine.hands().shape, np.int64)
        for start in range(0, len(engine), _GAMES_AT_ONCE):
            play_on(engine, [agent], seating, games[start : start + _GAMES_AT_ONCE])
        return engine

    def _reseeded(self, games: int) -> Agent:
        """Reseeding makes an answer the same whichever questions came before it."""
        self.agent.reseed(derive_seed(self.seed, "agent", games))
        return self.agent


def _dealt(hands: Ints, rules: Rules) -> Engine:
    """New games with these hands, led by seat 0."""
    engine = Engine(len(hands), rules, seed=0)
    engine.reset(0, {"leader": 0})
    return Engine.imagine(replace(engine.view(), hand=hands[:, 0]), seed=0, hands=hands)
