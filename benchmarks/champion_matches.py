"""The long matches of Big2's champion and its search.

    python -m benchmarks.champion_matches champion
    python -m benchmarks.champion_matches search

Each rewrites its table in the manual.
"""

import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.__main__ import publish
from cardhall.envs.big2.switches import PRESETS
from cardhall.support.tables import Table
from cardhall.train import arena

CHAMPION, SEARCH, FORMER_CHAMPION = "champion-v3", "search-v3", "champion-v2"
GAMES, SEED = 96_000, 9300
RULES: dict[str, dict[str, Any]] = {
    "default": {},
    "3 players": {"players": 3},
    "2 players": {"players": 2},
    **{name: {"preset": name} for name in PRESETS},
}
SEARCH_GAMES = {FORMER_CHAMPION: 6000, "expert-v1": 4000}


def champion() -> Iterator[dict[str, str]]:
    for name, rules in RULES.items():
        score = arena.evaluate("big2", CHAMPION, FORMER_CHAMPION, GAMES, SEED, **rules)
        paired = arena.compare("big2", CHAMPION, FORMER_CHAMPION, "expert-v1", GAMES, SEED, **rules)
        yield {
            "rules": name,
            f"against {FORMER_CHAMPION}": str(score.payoff),
            f"lead over {FORMER_CHAMPION}, both against expert-v1": str(paired.difference),
        }


def search() -> Iterator[dict[str, str]]:
    for against, games in SEARCH_GAMES.items():
        paired = arena.compare("big2", SEARCH, CHAMPION, against, games, SEED)
        yield {
            "against three": against,
            "games": f"{games:,}",
            SEARCH: str(paired.agent.payoff),
            f"lead over {CHAMPION}": str(paired.difference),
        }


if __name__ == "__main__":
    (name,) = sys.argv[1:]
    rows = []
    for row in {"champion": champion, "search": search}[name]():
        print(row, flush=True)
        rows.append(row)
    publish(f"{name}-matches", Table(rows).markdown())
