"""What the champion, or any other agent, makes of every legal move."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardhall.agents.agent import Agent, agents_contained, refusals_named, seed_shared_generators
from cardhall.agents.assessment import Assessment, advisor_of, require_view_of
from cardhall.agents.foreign.functions import is_slow
from cardhall.agents.loading import load, names
from cardhall.agents.mixes import sampled_chances, stated_chances
from cardhall.agents.play_outs import Guesses, price_moves
from cardhall.envs.core.arrays import Floats
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError, whole_number
from cardhall.support.tables import Table, Tabular

_CHAMPION = "the champion"
_SAME_VALUE = 1e-6
_TIES_NAMED = 6
_TIMES_ASKED = 256  # of an agent with no mix() method
_PLAY_OUTS = 3200
_FEWEST_GUESSES, _MOST_GUESSES = 4, 400


@dataclass(frozen=True)
class Advice:
    """One legal move, and what the champion or another agent makes of it."""

    move: int
    text: str
    probability: float  # that the agent's policy gives it
    value: float  # the payoff to expect after it, if the agent plays on in every seat
    margin: float = 0.0  # how far the value's 95% interval reaches either way
    among_best: bool = False  # whether its value is the highest, or cannot be told from that

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - self.margin, self.value + self.margin


class Ranking(Tabular, list[Advice]):
    """Every legal move, best first."""

    def __init__(
        self, moves: Iterable[Advice] = (), agent: str = _CHAMPION, plays_on: str = _CHAMPION
    ) -> None:
        super().__init__(moves)
        self.agent = agent
        self.plays_on = plays_on

    @property
    def tied(self) -> list[Advice]:
        """The best moves, if there are several that cannot be told apart."""
        best = [each for each in self if each.among_best]
        return best if len(best) > 1 else []

    def table(self, top: int = 12) -> Table:
        shown = self[: whole_number("top", top, 1, 10**9)]
        rows = [
            {
                "move": each.text,
                "probability": f"{each.probability:.1%}",
                "value": f"{each.value:+.2f}",
                "95% interval": "{:+.2f} to {:+.2f}".format(*each.interval),
            }
            for each in shown
        ]
        note = f"The best {len(shown):,} of {len(self):,} moves. " * (len(shown) < len(self))
        note += f"The choice is that of {self.agent}. " * (self.agent != self.plays_on)
        note += f"A value is the payoff to expect, if {self.plays_on} plays on in every seat."
        if tied := self.tied:
            more = f" and {len(tied) - _TIES_NAMED:,} more" * (len(tied) > _TIES_NAMED)
            texts = ", ".join(each.text for each in tied[:_TIES_NAMED])
            note += f"\nThe best moves cannot be told apart: {texts}{more}."
        return Table(rows, note)


def advise(game: str | Game, view: View, agent: Any = None) -> Ranking:
    """Every legal move of one game, best first. The same view always gets the same advice.

    If the view has several rows, they are guesses at one position, and the advice is their mean.
    `agent` is anything that `load` takes. By default it is the champion, who also plays on after
    the choice of an agent that is slow.
    """
    game = find_game(game)
    require_view_of(game, view)
    if not len(view) or not view.to_move.all():
        raise InputError(
            "the game is over or it is another seat's turn, so there is no move to make"
        )
    if not np.array_equal(view.legal.moves, np.tile(view.legal[0], len(view))):
        raise InputError("advice is about one position, but these games have different moves")
    count = int(np.clip(_PLAY_OUTS // view.legal.counts[0], _FEWEST_GUESSES, _MOST_GUESSES))
    if agent is None or _is_champion(game, agent):
        return _ranking(view, _by_champion(game, view, count))
    asked, legal = load(game, agent, seed=0), view[0].legal
    with agents_contained(), refusals_named([asked]):
        seed_shared_generators(0)
        chances = _chances(game, asked, view)
        if is_slow(asked):
            assessed = replace(_by_champion(game, view, count), probabilities=chances)
            return _ranking(view, assessed, asked.name)
        prices = price_moves(_guesses(game, view, count), legal, asked)
    assessed = Assessment(legal, chances, prices.values, prices.errors, np.zeros(1, np.bool_))
    return _ranking(view, assessed, asked.name, asked.name)


def _by_champion(game: Game, view: View, guesses: int) -> Assessment:
    view = view[:guesses]
    return advisor_of(game).assess(view, guesses // len(view), np.arange(len(view))).pooled()


def _chances(game: Game, agent: Agent, view: View) -> Floats:
    """For each legal move: its stated probability, or else how often it is chosen when asked."""
    # Even an agent with a mix is asked, so that one that cannot play here says why.
    asked_in = _guesses(game, view, 1 if is_slow(agent) else _TIMES_ASKED).engine
    sampled = sampled_chances(agent, asked_in, view.legal[0])
    stated = stated_chances(agent, view)
    return sampled if stated is None else stated.reshape(len(view), -1).mean(axis=0)


def _guesses(game: Game, view: View, count: int) -> Guesses:
    """Uniform ones at the view's one position, from its rows in turn."""
    return Guesses.uniform(game, view[np.arange(count) % len(view)], 1).pooled()


def _is_champion(game: Game, agent: Any) -> bool:
    known = names(game)
    return isinstance(agent, str) and known.get(agent.strip().lower(), "") == known.get("champion")


def _ranking(
    view: View, assessed: Assessment, agent: str = _CHAMPION, plays_on: str = _CHAMPION
) -> Ranking:
    values, best = assessed.values, assessed.values.argmax(axis=0, keepdims=True)
    among_best = values[best] - values <= assessed.margins(best) + _SAME_VALUE
    columns = view.legal[0], assessed.probabilities, values, assessed.margins(), among_best
    rows = zip(*(each.tolist() for each in columns), strict=True)
    advice = [Advice(move, view.move_text(move), *rest) for move, *rest in rows]
    advice.sort(key=lambda each: (-round(each.probability, 4), -each.value))
    return Ranking(advice, agent, plays_on)
