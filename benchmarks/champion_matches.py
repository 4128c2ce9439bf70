"""The long matches of Big2's champion and its search.

    python -m benchmarks.champion_matches champion
    python -m benchmarks.champion_matches search

Each rewrites its table in the manual.
"""

import sys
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


def champion() -> list[dict[str, str]]:
    rows = []
    for name, rules in RULES.items():
        score = arena.evaluate("big2", CHAMPION, FORMER_CHAMPION, GAMES, SEED, **rules)
        paired = arena.compare("big2", CHAMPION, FORMER_CHAMPION, "expert-v1", GAMES, SEED, **rules)
        rows.append(
            {
                "rules": name,
                f"against {FORMER_CHAMPION}": str(score.payoff),
                "lead over it, against expert-v1": str(paired.difference),
            }
        )
    return rows


def search() -> list[dict[str, str]]:
    rows = []
    for against, games in SEARCH_GAMES.items():
        paired = arena.compare("big2", SEARCH, CHAMPION, against, games, SEED)
        rows.append(
            {
                "against three": against,
                "games": f"{games:,}",
                SEARCH: str(paired.agent.payoff),
                f"lead over {CHAMPION}": str(paired.difference),
            }
        )
    return rows


if __name__ == "__main__":
    (name,) = sys.argv[1:]
    table = Table({"champion": champion, "search": search}[name]()).markdown()
    publish(f"{name}-matches", table)
    print(table)
