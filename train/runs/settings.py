"""A training run's settings: one dataclass, which is also the command line and is saved."""

from dataclasses import KW_ONLY, Field, dataclass, field, fields, replace
from math import isfinite
from os import PathLike
from typing import Any, ClassVar, Self

from cardhall.agents import load
from cardhall.agents.features import features_of
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.core.registry import find_game
from cardhall.envs.core.seeds import MAX_SEED
from cardhall.support.errors import InputError, brief, listed, one_of, whole_number
from cardhall.support.options import stored_fields


def _setting(default: Any, meaning: str, kind: type, low: float, high: float) -> Any:
    return field(default=default, metadata={"help": meaning, "type": kind, "range": (low, high)})


def _option(default: str | bool | None, meaning: str, metavar: str = "") -> Any:
    kind = bool if isinstance(default, bool) else str
    return field(default=default, metadata={"help": meaning, "type": kind, "metavar": metavar})


LENGTHS = ("minutes", "core_minutes", "steps")
HARDWARE = ("threads", "workers", "ray", "device", "bfloat16")  # a resumed run may change these


@dataclass(frozen=True)
class RunSettings:
    algo: ClassVar[str]
    learner: ClassVar[str]  # where to import it from, as that loads torch
    keeps_latest: ClassVar[bool] = False  # rather than the agent that scored best at a check

    game: str
    _: KW_ONLY
    against: tuple[str, ...] = ()  # whom to play and be checked against; by default, the baselines
    rules: dict[str, Any] = field(default_factory=dict)
    minutes: float = _setting(3.0, "how long to train", float, 1e-3, 1e6)
    core_minutes: float | None = _setting(
        None, "train for this much CPU time instead, summed over the cores", float, 1e-3, 1e8
    )
    steps: int | None = _setting(
        None, "train for this many steps instead; on the CPU that repeats exactly", int, 1, 10**13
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
            if setting.metadata and not (value is None and setting.default is None):
                object.__setattr__(self, setting.name, _checked(setting, value))
        if self.steps is not None and self.core_minutes is not None:
            raise InputError("give steps or core_minutes, not both")

    def completed(self) -> Self:
        """Checked, and with nothing left to a default that a later release might change."""
        game = find_game(self.game)
        if not isinstance(self.rules, dict):
            raise InputError(f"rules must be a dict, not {brief(self.rules)}")
        in_force = game.rules(**self.rules)
        default = game.rules()
        against = (
            [self.against] if isinstance(self.against, str) else listed("against", self.against)
        )
        if not all(isinstance(each, str | PathLike) for each in against):
            raise InputError(
                "a run saves its opponents, so give each as a name, folder or file.py:attr"
            )
        names = tuple(map(str, against)) or game.baselines
        rules = {  # a preset becomes its switches
            name: getattr(in_force, name)
            for name in stored_fields(in_force)
            if name in self.rules or getattr(in_force, name) != getattr(default, name)
        }
        return replace(self, game=game.name, against=names, rules=rules)

    def for_new_run(self) -> Self:
        """With what a run settles once, as it begins."""
        return self


def _like(name: str, default: float) -> Any:
    """A setting of every run, with another default."""
    return field(default=default, metadata=RunSettings.__dataclass_fields__[name].metadata)


def _later(setting: Any) -> Any:
    """A setting that the first run folders lack, so that it is stored only where it is set."""
    return field(default=setting.default, metadata={**setting.metadata, "added_later": True})


def _checked(setting: Field[Any], value: Any) -> Any:
    name = setting.name
    kind = setting.metadata["type"]
    if kind is int:
        return whole_number(name, value, *setting.metadata["range"])
    if kind is bool:
        one_of(name, value, [True, False])
        return bool(value)
    if kind is str:
        if not isinstance(value, str | PathLike):
            raise InputError(f"{name} must be text, not {brief(value)}")
        return str(value)
    low, high = setting.metadata["range"]
    if not (isinstance(value, int | float) and isfinite(value) and low <= value <= high):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {brief(value)}")
    return value


@dataclass(frozen=True, kw_only=True)
class PPOSettings(RunSettings):
    algo = "ppo"
    learner = "cardhall.train.ppo.learner:Learner"

    envs: int = _setting(512, "games played side by side", int, 2, 2**20)
    rollout: int = _setting(32, "steps in each game between updates", int, 1, 4096)
    epochs: int = _setting(2, "passes over each batch of games", int, 1, 100)


@dataclass(frozen=True, kw_only=True)
class SelfPlaySettings(RunSettings):
    algo = "self-play"
    learner = "cardhall.train.self_play.learner:Learner"
    keeps_latest = True  # a score against the baselines says little of play against strong agents

    width: int = _like("width", 256)
    batch_size: int = _like("batch_size", 512)
    learning_rate: float = _like("learning_rate", 5e-3)
    entropy: float = _like("entropy", 0.03)
    games: int = _setting(2048, "games between updates", int, 1, 2**20)
    batches: int = _setting(2, "batches of those games, for the workers to share", int, 1, 4096)
    keep: float = _setting(0.4, "about what share of the decisions to learn from", float, 0.01, 1)
    epochs: int = _setting(1, "passes over each batch of games", int, 1, 100)
    pool: float = _setting(0.2, "the share of games against past selves and baselines", float, 0, 1)
    past: float = _setting(0.5, "the share of those that is against past selves", float, 0, 1)
    history: bool = _option(True, "let the network read the order of the past moves")
    guess: float = _setting(0.3, "the weight of a head that guesses the hidden cards", float, 0, 10)
    start: str | None = _option(None, "start from this network, and take its shape", "AGENT")
    workers: int | None = _setting(None, "processes that play; by default, all cores", int, 1, 1024)
    ray: str | None = _option(None, "play on this Ray cluster; 'local' starts one", "ADDRESS")
    device: str = _option("auto", "where torch learns, such as cpu or cuda:1", "NAME")
    features: int | None = _later(
        _setting(None, "the inputs' version; by default, the start's or the newest", int, 1, 99)
    )
    widen: int | None = _later(_setting(None, "give the start this many units", int, 6, 4096))
    soften: float = _later(
        _setting(1.0, "divide the start's scores by this, so that it tries more", float, 0.01, 100)
    )
    actor_rate: float = _later(
        _setting(1.0, "the policy's share of the critic's learning rate", float, 0, 100)
    )
    look_ahead: float = _later(
        _setting(
            0.0,
            "above 0, learn from unplayed moves too, and this much less from results",
            float,
            0,
            1,
        )
    )
    all_rules: bool = _later(_option(False, "mix in other rule sets, such as Big2's presets"))
    average: int = _later(
        _setting(0, "save the weights' mean over about this many minibatches", int, 0, 10**6)
    )
    overlap: bool = _later(_option(False, "let the workers play on during each update"))
    bfloat16: bool | None = _later(
        _setting(
            None,
            "play and learn in bfloat16; by default only learn, on a processor that has it",
            bool,
            0,
            1,
        )
    )

    def for_new_run(self) -> Self:
        start, newest = self.starting_policy(), features_of(find_game(self.game), None).version
        version = self.features or (start.features.version if start else newest)
        # A run folder that names no version has the first.
        settings = replace(self, features=version if version > 1 else None)
        if self.look_ahead and not (start and start.shape.critic):
            raise InputError("look_ahead needs a trained critic, so start from a self-play agent")
        if start is None:
            if self.widen or self.soften != 1:
                raise InputError("widen and soften change a start, so give one")
            return settings
        width = self.widen or start.shape.width
        if width < start.shape.width or version < start.features.version:
            raise InputError(
                f"{self.start} has width {start.shape.width} and features "
                f"{start.features.version}, and a run that starts from it cannot have less"
            )
        return replace(settings, width=width, history=start.shape.history)

    def starting_policy(self) -> NetworkPolicy | None:
        if self.start is None:
            return None
        policy = load(self.game, self.start).policy
        if not isinstance(policy, NetworkPolicy):
            raise InputError(f"{self.start} is no trained network, so no run can start from it")
        return policy


ALGORITHMS: dict[str, type[RunSettings]] = {
    kind.algo: kind for kind in (PPOSettings, SelfPlaySettings)
}
