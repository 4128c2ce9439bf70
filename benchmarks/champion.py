"""How fast Big2's champions and their searches decide, on one core."""

import time

import numpy as np

from benchmarks.timing import Tables, one_core
from cardhall import agents
from cardhall.envs import big2

_GAMES = {  # in a batch, and one at a time
    "champion-v1": (4096, 16),
    "champion-v2": (4096, 16),
    "champion-v3": (4096, 16),
    "search-v1": (16, 4),
    "search-v2": (16, 4),
    "search-v3": (16, 16),
}


def _seconds_a_choice(name: str, games: int, batch: int) -> tuple[float, float]:
    """CPU seconds per turn that has a choice, and per turn of any kind, among four of the agent."""
    agent = agents.load("big2", name, seed=0)
    seconds = choices = turns = 0.0
    for first in range(0, games, batch):
        engine = big2.Engine(batch, seed=first)
        while len(playing := np.flatnonzero(~engine.done)):
            view, started = engine.view(playing), time.process_time()
            moves = agent.choose(view)
            seconds += time.process_time() - started
            choices += np.count_nonzero(view.legal.counts > 1)
            turns += len(view)
            engine.advance(moves, playing)
    return seconds / choices, seconds / turns


def measure() -> Tables:
    rows = []
    with one_core():
        _seconds_a_choice("search-v3", 1, 1)  # loads the compiled code
        for name, (together, alone) in _GAMES.items():
            for games, batch in ((together, together), (alone, 1)):
                choice, turn = _seconds_a_choice(name, games, batch)
                rows.append(
                    {
                        "agent": name,
                        "games at once": f"{batch:,}",
                        "choices per second": f"{1 / choice:,.0f}",
                        "ms per choice": f"{1000 * choice:.3g}",
                        "ms per turn, with the forced ones": f"{1000 * turn:.3g}",
                    }
                )
    return {"champion-speed": rows}
