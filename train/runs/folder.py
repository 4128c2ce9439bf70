"""A run's folder, and the settings that it holds."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from cardhall.agents.loading import FIRST_RELEASE_VERSIONS, SECOND_RELEASE_VERSIONS
from cardhall.agents.saved import load_policy
from cardhall.envs.core.registry import Game, find_game
from cardhall.support.errors import InputError, one_of
from cardhall.support.options import build
from cardhall.train.runs.settings import ALGORITHMS, PARTS, RunSettings
from cardhall.train.settings_file import LOCK_FILE, NEWEST_FORMAT, saved_settings, write_settings

# By format and algorithm: the settings that a run of an earlier format may lack, and what it meant
# by that. These values stay as they are, whatever becomes of the defaults.
_MIGRATIONS: dict[int, dict[str, dict[str, Any]]] = {
    3: {
        "ppo": {"exploitability": False, "self_play": 0.0},
        "self-play": {
            "all_rules": False,
            "alternatives": 0.0,
            "bfloat16": None,
            "depth": 1,
            "exploitability": False,
        },
    },
}
# The settings that self-play no longer has. A run that named them goes on without.
RETIRED = {"features", "widen", "soften", "actor_rate", "look_ahead", "average", "overlap", "past"}
RETIRED |= {"epochs", "keep", "magnet", *PARTS}


@dataclass(frozen=True)
class RunFolder:
    path: Path
    settings: RunSettings

    @classmethod
    def open(cls, path: Path) -> Self:
        with saved_settings(path) as saved:
            algo = str(saved.pop("algo", None)).strip().lower()
            one_of("algo", algo, ALGORITHMS)
            version = saved.pop("format")
            for since, lacked in _MIGRATIONS.items():
                if version < since:
                    saved = lacked.get(algo, {}) | saved
            if algo == "self-play" and "without" not in saved:
                saved = _with_parts_named(saved)
            if "versions" not in saved:
                saved["versions"] = _released_versions(path, find_game(saved.get("game", "")))
            return cls(path, build(ALGORITHMS[algo], saved, what="setting").completed())

    def require_unused(self) -> None:
        path = self.path
        if path.exists() and (not path.is_dir() or set(path.iterdir()) - {path / LOCK_FILE}):
            raise InputError(f"{path} is not empty: choose another folder, or resume its run")

    def write_settings(self) -> None:
        saved = {"algo": self.settings.algo, **asdict(self.settings)}
        write_settings(self.path, saved, NEWEST_FORMAT)


def _released_versions(path: Path, game: Game) -> dict[str, int]:
    """Both releases wrote runs of format 1, but only the second noted an agent's rules."""
    release = SECOND_RELEASE_VERSIONS
    with suppress(InputError):  # without its agent, a run goes on as it would in the second
        if load_policy(game, path).learned_rules is None:
            release = FIRST_RELEASE_VERSIONS
    return release.get(game.name, {})


def _with_parts_named(saved: dict[str, Any]) -> dict[str, Any]:
    """An earlier run has a flag for each part that its network has."""
    without = [part for part in PARTS if not saved.get(part)]
    return {name: saved[name] for name in saved.keys() - RETIRED} | {"without": without}
