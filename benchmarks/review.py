"""Whether the review is true and quick: its points lost beside plain matches, and its cost."""

import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Tables, one_core
from cardhall import agents, records
from cardhall.agents.big2.guessing import guess_deals
from cardhall.agents.play_outs import price_moves
from cardhall.envs import big2
from cardhall.envs.big2.switches import PRESETS
from cardhall.envs.core.arrays import join_rows
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.seeds import game_seeds
from cardhall.train import arena
from cardhall.train.arena.reviewing import Reviewer, review_players
from cardhall.train.workers import Workers

_SEED = 28_001
_BIG2_GAMES = {  # reviewed, and in the plain match
    "champion": (200, 0),
    "champion-v2": (2400, 24_000),
    "expert": (6000, 12_000),  # most of its loss is in rare blunders, which a small sample misses
    "greedy": (1000, 6000),
    "lowest": (1000, 4000),
    "random": (1000, 2000),
}
_PRESETS = (None, *PRESETS)
# The same games serve both, with the luck taken out of the score.
_BIG_SMALL_GAMES = {"champion": 20, "champion-v1": 200, "expert": 400, "kelly": 200, "random": 200}
_CHECKED_MISTAKES, _CHECKED_OVER, _FULL_PLAY_OUTS = 30, 2, 2000
_TIMED_GAMES = 1000
_SLOWEST_TO_REVIEW = {"big2": "random", "big-small": "kelly"}  # the most mistakes; large stacks


@contextmanager
def _recorded(game: str, agent: str, games: int, **options: Any) -> Iterator[tuple[Path, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "games.jsonl")
        yield (
            path,
            arena.evaluate(
                game, agent, "champion", games, _SEED, workers=1, record=path, **options
            ),
        )


def _row(lost: arena.Review, score: arena.Score | None) -> dict[str, str]:
    """A champion among champions loses nothing, by symmetry."""
    really = arena.Estimate(-score.mean, score.stderr, score.payoff.deals) if score else 0
    return {
        "agent": lost.player.partition("#")[0],
        "points lost": str(lost.lost),
        "games reviewed": f"{lost.games:,}",
        "really lost": str(really),
        "games played": f"{score.games:,}" if score else "",
    }


def big2_rows(presets: tuple[str | None, ...] = _PRESETS) -> Iterator[dict[str, str]]:
    for preset in presets:
        for agent, (reviewed, played) in _BIG2_GAMES.items():
            with _recorded("big2", agent, reviewed, preset=preset) as (path, score):
                started = time.process_time()
                lost = arena.review(path, score.deals.agent, workers=1)
                seconds = time.process_time() - started
            score = None
            if played:
                score = arena.evaluate(
                    "big2", agent, "champion", played, _SEED, workers=1, preset=preset
                )
            cost = {"ms per game": f"{1000 * seconds / lost.games:.1f}"}
            yield {"rules": preset or "default"} | _row(lost, score) | cost


def big_small_rows() -> Iterator[dict[str, str]]:
    for agent, games in _BIG_SMALL_GAMES.items():
        is_other = agent != "champion"
        with _recorded("big-small", agent, games, reduce_variance=is_other) as (path, score):
            started = time.process_time()
            lost = arena.review(path, score.deals.agent, workers=1)
            cost = {"ms per game": f"{1000 * (time.process_time() - started) / lost.games:.0f}"}
        yield _row(lost, score if is_other else None) | cost


def _mistakes_of(agent: str) -> Iterator[tuple[records.Record, agents.Mistake]]:
    """Every one over the limit, in the order of play, and not only the costliest."""
    with _recorded("big2", agent, 1000) as (path, _):
        for record in records.read(path):
            for mistake in agents.review(record, record.names.index(agent)):
                if mistake.lost > _CHECKED_OVER:
                    yield record, mistake


def _holding_up(agent: str) -> str:
    """A mistake holds up if its loss is clear of the noise of play-outs with no critic."""
    champion, held, listed, found = agents.load("big2", "champion", seed=0), 0, [], []
    for record, mistake in islice(_mistakes_of(agent), _CHECKED_MISTAKES):
        view = records.restore(record, mistake.number - 1).view()
        guesses = guess_deals(champion.policy, view, _FULL_PLAY_OUTS, game_seeds(len(found), 1))
        pair = LegalMoves.of_one_game(np.array([mistake.played.move, mistake.better.move]))
        prices = price_moves(guesses, pair, champion)
        listed.append(mistake.lost)
        found.append(prices.values[1] - prices.values[0])
        held += found[-1] > 1.96 * np.linalg.norm(prices.errors[1] - prices.errors[0])
    means = f"{np.mean(listed):.1f} listed, {np.mean(found):.1f} played out"
    return f"{held} of {len(found)}; mean loss {means}"


def _peak_megabytes(path: Path, games: int) -> str:
    tracemalloc.start()
    reviewer = Reviewer(Workers(1), keeps_rows=False)
    review_players(islice(records.read(path), games), "expert", reviewer)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f}"


def _seconds_for_one_game(game: str) -> str:
    """The slowest of ten, as `cardhall play` reviews them."""
    agent, seconds = _SLOWEST_TO_REVIEW[game], []
    with _recorded(game, agent, 10) as (path, _):
        for record in islice(records.read(path), 10):
            started = time.process_time()
            str(arena.review(record, agent, workers=1))
            seconds.append(time.process_time() - started)
    return f"{max(seconds):.2f}"


def _milliseconds_a_position() -> str:
    engine, champion, views = big2.Engine(20, seed=_SEED), agents.load("big2", "champion"), []
    while len(playing := np.flatnonzero(~engine.done)):
        view = engine.view(playing)
        views.append(view[view.legal.counts > 1])
        engine.advance(champion.choose(view), playing)
    view, started = join_rows(views), time.process_time()
    agents.move_values("big2", view)
    return f"{1000 * (time.process_time() - started) / len(view):.1f}"


def other_rows() -> Iterator[dict[str, str]]:
    def row(measure: str, result: str) -> dict[str, str]:
        return {"measure": measure, "result": result}

    for agent in ("champion-v2", "expert"):
        yield row(f"{agent}'s mistakes over 2 points that hold up", _holding_up(agent))
    for game in ("big2", "big-small"):
        yield row(
            f"CPU seconds for the slowest of ten games of {game}", _seconds_for_one_game(game)
        )
    yield row("CPU ms for move_values of a Big2 position with a choice", _milliseconds_a_position())
    with _recorded("big2", "expert", _TIMED_GAMES) as (path, _):
        peaks = (_peak_megabytes(path, games) for games in (_TIMED_GAMES // 4, _TIMED_GAMES))
        yield row("peak MB allocated for 250 games, and for 1,000", ", ".join(peaks))


def measure() -> Tables:
    with one_core():
        for game in ("big2", "big-small"):
            _seconds_for_one_game(game)  # loads the compiled code
        return {
            "review-big2": list(big2_rows()),
            "review-big-small": list(big_small_rows()),
            "review-cost": list(other_rows()),
        }
