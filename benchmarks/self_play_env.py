"""The self-play env beside OpenSpiel on one core, and what a second thread adds."""

from typing import Any

import numpy as np

import cardhall
from benchmarks.timing import Tables, Workload, one_core, race, spread

GAMES, GAMES_FOR_THREADS = 1024, 8192
PEERS = {"big2": "dou_dizhu", "big-small": "goofspiel(num_cards=13)"}
FORMS: dict[str, dict[str, Any]] = {
    "the defaults": {},
    'legal="padded", copy=False': {"legal": "padded", "copy": False},
}
_STEPS_TO_MIX = 150  # until a batch holds games of every age, and deals at its steady rate


def random_play(game: str, games: int, **options: Any) -> Workload:
    env, rng = cardhall.self_play_env(game, games, **options), np.random.default_rng(0)

    def step() -> int:
        env.step(env.turns.sample(rng))
        return games

    env.reset(seed=0)
    for _ in range(_STEPS_TO_MIX):
        step()
    return step


def measure() -> Tables:
    from benchmarks.peers import open_spiel

    rows = []
    for game, peer in PEERS.items():
        for form, options in FORMS.items():
            with one_core():
                alone = race({"own": random_play(game, GAMES, **options), "peer": open_spiel(peer)})
            shared = race(
                {str(n): random_play(game, GAMES_FOR_THREADS, threads=n, **options) for n in (1, 2)}
            )
            rows.append(
                {
                    "game": game,
                    "options": form,
                    "decisions per second": f"{round(np.median(alone['own']), -4):,.0f}",
                    "times the peer": spread(alone["own"] / alone["peer"]),
                    "gain from threads=2": spread(shared["2"] / shared["1"]),
                }
            )
    return {"self-play-env": rows}
