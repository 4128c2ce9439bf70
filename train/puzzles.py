"""Puzzles for language models: positions in which the choice matters, and a reward for replies."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import count as counting
from typing import Any

import numpy as np

from cardhall.agents import Agent, load
from cardhall.agents.agent import agents_contained, refusals_named, seed_shared_generators
from cardhall.agents.assessment import Assessment, assess, champion_of
from cardhall.agents.foreign.replies import text_of
from cardhall.agents.foreign.text import find_move
from cardhall.agents.loading import label, names
from cardhall.agents.play_outs import Guesses, price_moves
from cardhall.envs.adapters.text import prompt_of
from cardhall.envs.core.arrays import Bools, join_rows, where_true
from cardhall.envs.core.players import take_turns
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.seeds import checked_seed, derive_seed
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError, brief, whole_number
from cardhall.support.options import values_of
from cardhall.train.workers import Workers
from cardhall.train.workers.pool import using

__all__ = ["generate", "puzzle_reward"]

FORMAT = 1
MOST_PUZZLES = 1_000_000
GUESSES = 16
_MOST_GUESSES = 1024
_GAMES_IN_A_BATCH = 16
_SHARE_OF_CHOICES = 0.25  # a game's positions are much alike, so most are passed over
_LEAST_GAP = 0.05  # of the game's reward scale: one point of Big2
_MOST_BARREN_BATCHES = 20
_MESSAGE_KEYS = {"role", "content"}


def generate(
    game: str | Game,
    count: int,
    seed: int = 0,
    *,
    agent: Any = None,
    guesses: int = GUESSES,
    version: int = 1,
    workers: int | Workers | None = 1,
    ray: str | None = None,
    **rules: Any,
) -> Iterator[dict[str, Any]]:
    """`count` puzzles with different prompts, from games among `agent`, by default the champion.

    A seed fixes them and their order, whatever the workers, so a larger count only adds to them.
    """
    game = find_game(game)
    count = whole_number("count", count, 1, MOST_PUZZLES)
    champion = champion_of(game) if game.advisor else None
    if isinstance(agent, str) and champion and names(game).get(agent.strip().lower()) == champion:
        agent = None
    if agent is None and champion is None:
        raise InputError(f"{game.name} has no champion, so name an agent to value its moves")
    guesses = whole_number("guesses", guesses, 2, _MOST_GUESSES)
    maker = _Maker(game, game.rules(**rules), checked_seed(seed), agent, guesses, version)
    prompt_of(game, game.engine(1, maker.rules).view().readable(), version)
    return _first_different(maker, count, using(workers, ray))


def _first_different(
    maker: "_Maker", count: int, workers: AbstractContextManager[Workers]
) -> Iterator[dict[str, Any]]:
    seen: set[int] = set()
    barren = 0
    with workers as pool, closing(pool.map(maker.batch, counting())) as batches:
        while barren < _MOST_BARREN_BATCHES:
            barren += 1
            for puzzle in next(batches):
                if (digest := derive_seed(0, puzzle["prompt"])) not in seen:
                    seen.add(digest)
                    barren = 0
                    yield puzzle
                    if len(seen) == count:
                        return
    raise InputError(f"play under these rules gave only {len(seen):,} puzzles, not {count:,}")


@dataclass(frozen=True)
class _Maker:
    game: Game
    rules: Any
    seed: int
    agent: Any  # None for the champion
    guesses: int
    version: int

    def batch(self, number: int) -> list[dict[str, Any]]:
        """The puzzles of a few games, shuffled."""
        rng = np.random.default_rng(derive_seed(self.seed, "puzzle turns", number))
        seed = derive_seed(self.seed, "puzzle agent", number)
        source = champion_of(self.game) if self.agent is None else self.agent
        player = load(self.game, source, seed)
        with agents_contained(), refusals_named([player]):
            seed_shared_generators(derive_seed(seed, "shared"))
            view, positions = self._sampled_play(number, player, rng)
            if not len(view):
                return []
            found = self._assess(view, player, derive_seed(seed, "guesses"))
        return [
            self._puzzle(view, found, row, label(source), positions[row])
            for row in rng.permutation(where_true(self._matters(found))).tolist()
        ]

    def _sampled_play(
        self, number: int, player: Agent, rng: np.random.Generator
    ) -> tuple[View, list[dict[str, Any]]]:
        """Some of the turns that had a choice, and the deal and the moves that led to each."""
        # The arena hashes its seed with another word, so no seed there leads to these deals.
        first = derive_seed(self.seed, "puzzle deals", number)
        engine = self.game.engine(_GAMES_IN_A_BATCH, self.rules, seed=first)
        moves: list[list[str]] = [[] for _ in range(len(engine))]
        views, positions = [], []
        while len(playing := where_true(~engine.done)):
            view = engine.view(playing)
            taken = (view.legal.counts > 1) & (rng.random(len(view)) < _SHARE_OF_CHOICES)
            views.append(view[taken])
            for game in playing[taken]:
                positions.append({"seed": str(engine.seeds[game]), "moves": list(moves[game])})
            for game, move in zip(playing, take_turns(engine, player, playing), strict=True):
                moves[game].append(view.move_text(int(move)))
        return join_rows(views), positions

    def _assess(self, view: View, player: Agent, seed: int) -> Assessment:
        if self.agent is None:
            return assess(self.game, view, self.guesses)
        deals = Guesses.uniform(self.game, view, self.guesses, seed)
        prices = price_moves(deals, view.legal, player)
        chosen = view.legal.moves == np.asarray(player.choose(view))[view.legal.rows]
        inexact = np.zeros(len(view), np.bool_)
        return Assessment(view.legal, chosen * 1.0, prices.values, prices.errors, inexact)

    def _matters(self, found: Assessment) -> Bools:
        """Whether some move is worse than the agent's own by more than chance would explain."""
        legal = found.moves
        own = where_true(legal.moves == legal.best(found.probabilities)[legal.rows])[legal.rows]
        gaps = found.values[own] - found.values
        least = _LEAST_GAP * self.game.encoding(self.rules).reward_scale
        is_worse = (gaps >= least) & (gaps > found.margins(own))
        return np.bincount(legal.rows[is_worse], minlength=len(legal)) > 0

    def _puzzle(
        self, view: View, found: Assessment, row: int, agent: str, position: dict[str, Any]
    ) -> dict[str, Any]:
        values = found.values[slice(*view.legal.offsets[row : row + 2])].round(4) + 0.0  # no -0.0
        plays_a_mix = self.agent is None and self.game.solver
        return {
            "format": FORMAT,
            "game": self.game.name,
            "prompt": prompt_of(self.game, view.readable(row), self.version),
            "values": dict(zip(view.legal_texts(row), values.tolist(), strict=True)),
            "exact": bool(found.exact[row]),
            "against": f"the mix of {agent}" if plays_a_mix else agent,
            # One string, which no table library can take apart or round.
            "position": json.dumps({"rules": values_of(self.rules), **position}),
        }


def puzzle_reward(
    completions: Sequence[Any],
    *,
    values: Sequence[Mapping[str, float | None] | str],
    game: Sequence[str],
    position: Sequence[str],
    format: Sequence[int] = (),
    **_: Any,
) -> list[float]:
    """For each completion, the value of its move less the best: a reward function for TRL.

    A completion is text or a list of messages, and the other arguments are the puzzles' columns.
    One that gives no legal move loses twice as much as the worst move.
    """
    if unknown := set(format) - {FORMAT}:
        found = brief(unknown.pop())
        raise InputError(f"a puzzle has format version {found}, and this cardhall reads {FORMAT}")
    if not len(completions) == len(values) == len(game) == len(position):
        raise InputError("each completion needs its own entry in values, game and position")
    return list(map(_reward, completions, values, game, position))


def _reward(completion: Any, values: Any, game: str, position: str) -> float:
    known, view = _values_in(values), _view_of(game, str(position))
    if known.keys() != set(view.legal_texts()):
        raise InputError("a puzzle's values are not those of the legal moves of its position")
    best = max(known.values())
    try:
        move = find_move(_reply_in(completion), view, view.readable())
    except InputError:
        return 2 * (min(known.values()) - best)
    return known[view.move_text(move)] - best


def _values_in(values: Any) -> dict[str, float]:
    """Arrow gives every row the moves of all rows, with None for those that are not its own."""
    try:
        given = dict(json.loads(values) if isinstance(values, str) else values)
        return {move: float(value) for move, value in given.items() if value is not None}
    except (ValueError, TypeError):
        raise InputError(f"{brief(values)} are no puzzle's values") from None


def _reply_in(completion: Any) -> str:
    """Of a conversation, the assistant's last message. Anything else is read as an agent's is."""
    messages = completion if isinstance(completion, list) else [completion]
    if not all(isinstance(each, Mapping) and each.keys() & _MESSAGE_KEYS for each in messages):
        return text_of(completion)
    own = [each for each in messages if each.get("role", "assistant") == "assistant"]
    return text_of(own[-1].get("content")) if own else ""


@lru_cache(maxsize=256)  # a trainer asks about each puzzle several times in a row
def _view_of(name: str, position: str) -> View:
    game = find_game(name)
    try:
        fields = json.loads(position)
        rules, seed, moves = dict(fields["rules"]), int(fields["seed"]), fields["moves"]
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{brief(position)} is no puzzle's position") from None
    engine = game.engine(1, game.rules(**rules))
    engine.reset(seed, {"moves": moves})
    view: View = engine.view()
    return view
