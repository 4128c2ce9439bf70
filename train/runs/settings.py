"""A training run's settings: one dataclass, which is also the command line and is saved."""

from dataclasses import dataclass, field, fields, replace
from math import isfinite
from os import PathLike
from typing import Any, ClassVar, Self

from cardhall.agents.catalog import shelf
from cardhall.envs.errors import InputError, brief, listed, whole_number
from cardhall.envs.registry import find_game
from cardhall.envs.seeds import MAX_SEED


def _setting(default: Any, meaning: str, kind: type, low: float, high: float) -> Any:
    return field(default=default, metadata={"help": meaning, "type": kind, "range": (low, high)})


@dataclass(frozen=True)
class RunSettings:
    algo: ClassVar[str]
    learner: ClassVar[str]  # where to import it from, as that loads torch
    keeps_latest: ClassVar[bool] = False  # rather than the agent that scored best at a check

    game: str
    against: tuple[str, ...] = ()  # whom to play and be checked against; by default, the baselines
    rules: dict[str, Any] = field(default_factory=dict)
    minutes: float = _setting(3.0, "how long to train", float, 1e-3, 1e6)
    steps: int | None = _setting(
        None, "train for this many steps instead, which repeats exactly", int, 1, 10**13
    )
    seed: int = _setting(0, "seeds the deals, the opponents and the network", int, 0, MAX_SEED)
    width: int = _setting(192, "units in the network's widest layer", int, 6, 4096)
    batch_size: int = _setting(2048, "steps in a minibatch", int, 2, 2**24)
    learning_rate: float = _setting(2e-3, "at the start; falls to a twentieth", float, 1e-9, 1)
    entropy: float = _setting(0.02, "the bonus at the start; falls to a quarter", float, 0, 10)
    gae_lambda: float = _setting(0.9, "how far back a result is credited", float, 0, 1)
    checks: int = _setting(20, "how often the agent is scored and saved", int, 1, 10_000)
    check_games: int = _setting(2000, "games against each opponent at a check", int, 1, 10**7)
    threads: int | None = _setting(None, "torch threads; by default, all cores", int, 1, 1024)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if not setting.metadata or (value is None and setting.default is None):
                continue
            low, high = setting.metadata["range"]
            if setting.metadata["type"] is int:
                object.__setattr__(self, setting.name, whole_number(setting.name, value, low, high))
            elif not (isinstance(value, int | float) and isfinite(value) and low <= value <= high):
                wanted = f"a number from {low:g} to {high:g}"
                raise InputError(f"{setting.name} must be {wanted}, not {brief(value)}")

    def completed(self) -> Self:
        """Checked, and with nothing left to a default that a later release might change."""
        game = find_game(self.game)
        if not isinstance(self.rules, dict):
            raise InputError(f"rules must be a dict, not {brief(self.rules)}")
        in_force = game.rules(**self.rules)
        against = (
            [self.against] if isinstance(self.against, str) else listed("against", self.against)
        )
        if not all(isinstance(each, str | PathLike) for each in against):
            raise InputError(
                "a run saves its opponents, so give each as a name, folder or file.py:attr"
            )
        names = tuple(map(str, against)) or shelf(game).baselines
        rules = {name: getattr(in_force, name) for name in self.rules}
        return replace(self, game=game.name, against=names, rules=rules)


@dataclass(frozen=True)
class PPOSettings(RunSettings):
    algo, learner = "ppo", "cardhall.train.ppo.learner:Learner"

    envs: int = _setting(512, "games played side by side", int, 2, 2**20)
    rollout: int = _setting(32, "steps in each game between updates", int, 1, 4096)
    epochs: int = _setting(2, "passes over each batch of games", int, 1, 100)


@dataclass(frozen=True)
class SelfPlaySettings(RunSettings):
    algo, learner = "self-play", "cardhall.train.self_play.learner:Learner"
    keeps_latest = True  # a score against the baselines says little of play against strong agents

    games: int = _setting(1536, "games between updates", int, 1, 2**20)
    pool: float = _setting(0.2, "the share of games against past selves and baselines", float, 0, 1)
    epochs: int = _setting(1, "passes over each batch of games", int, 1, 100)


ALGORITHMS: dict[str, type[RunSettings]] = {
    kind.algo: kind for kind in (PPOSettings, SelfPlaySettings)
}
