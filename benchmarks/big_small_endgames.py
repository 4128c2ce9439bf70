"""What responses take from a champion in level endgames.

    python -m benchmarks.big_small_endgames champion-v3

The exact best response gives the true figure. Beside it is the share that the searching response
finds, which shows how far to trust its score in the full game. That response solves these endgames,
so it is also tried with the search by networks that it uses in earlier rounds.
"""

import argparse
from functools import partial

import numpy as np

from cardhall import agents
from cardhall.agents.big_small.champion import ChampionV3
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Positions, Stages
from cardhall.agents.big_small.solver.stage_games import before_turning
from cardhall.envs.big_small import Engine, Position, Rules
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats
from cardhall.train.big_small.best_response import exploitability
from cardhall.train.big_small.search_response import SearchResponse

ROUNDS_LEFT = 4, 5, 6
MOST_LEAD, MOST_CHIPS = 6, 40
GAMES_PER_POSITION = 3  # about half of all games are level by then
ROUNDING = 1e-6
SEARCHERS = {
    "the searching response": ChampionV3(),
    "the same with no deep exact rounds": ChampionV3(exact_rounds=2),
}


def level_endgames(champion: str, games: int, seed: int) -> dict[int, Positions]:
    """By rounds left, the level positions that the champion reaches against itself."""
    engine, agent = Engine(games, seed=seed), agents.load("big-small", champion, seed)
    found = {}
    for left in sorted(ROUNDS_LEFT, reverse=True):
        while (view := engine.view(~engine.done)).rounds_left[0] > left:
            engine.step(agent.choose(view), ~engine.done)
        now = Stages.seen_in(view).positions
        level = (np.ptp(now.chips, axis=1) <= MOST_LEAD) & (now.chips.max(axis=1) <= MOST_CHIPS)
        found[left] = now[level]
    return found


def exact_figures(champion: str, positions: Positions) -> Floats:
    figures = []
    for hands, decks, chips in zip(positions.hands, positions.decks, positions.chips, strict=True):
        cards = ([bits.members(mask) for mask in masks] for masks in (hands, decks))
        position = Position(*cards, chips.tolist(), 0, positions.rounds_left)
        figures.append(exploitability(champion, Rules(), position).mean)
    return np.array(figures)


def expected_values(response: SearchResponse, role: int, positions: Positions) -> Floats:
    """To the Contester, over every way that the response's games against its agent can go."""
    values = np.sign(positions.chips[:, CONTESTER] - positions.chips[:, BETTOR], dtype=float)
    going = positions.chips[:, CONTESTER] > 0
    if positions.rounds_left and going.any():
        values[going] = before_turning(positions[going], partial(_stage_values, response, role))
    return values


def _stage_values(response: SearchResponse, role: int, stages: Stages) -> Floats:
    mix = response.opponent.mix_in(stages, 1 - role)
    rows, columns = mix.chances.nonzero()
    moves = response.replies(stages, role, mix)[rows], mix.moves[rows, columns]
    after = stages[rows].played(moves[role], moves[1 - role])
    return -np.bincount(
        rows, mix.chances[rows, columns] * expected_values(response, 1 - role, after)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("champion")
    parser.add_argument("--counts", type=int, nargs=3, default=[100, 100, 30], metavar="N")
    parser.add_argument("--seed", type=int, default=2026)
    given = parser.parse_args()
    found = level_endgames(given.champion, GAMES_PER_POSITION * max(given.counts), given.seed)
    for left, count in zip(ROUNDS_LEFT, given.counts, strict=True):
        positions = found[left][:count]
        exact = exact_figures(given.champion, positions)
        print(
            f"{len(positions)} positions with {left} rounds left: exact mean {exact.mean():.2g}, "
            f"most {exact.max():.2g}",
            flush=True,
        )
        for name, searcher in SEARCHERS.items() if exact.mean() > ROUNDING else ():
            response = SearchResponse(given.champion, Rules(), champion=searcher)
            first, second = (expected_values(response, r, positions) for r in (CONTESTER, BETTOR))
            print(f"  {name} finds {np.mean(first - second) / 2 / exact.mean():.0%}", flush=True)


if __name__ == "__main__":
    main()
