"""A training run's settings: one dataclass, which is also the command line and is saved."""

from dataclasses import KW_ONLY, dataclass, field, replace
from os import PathLike
from typing import Any, ClassVar, NamedTuple, Self, cast

from cardhall.agents.features import features_of
from cardhall.agents.loading import load, newest_versions, pinned
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.core.registry import find_game
from cardhall.envs.core.seeds import MAX_SEED
from cardhall.support.errors import InputError, listed, one_of
from cardhall.support.options import check, setting, values_of
from cardhall.train.workers import Workers

LENGTHS = ("minutes", "core_minutes", "steps")
_HARDWARE = ("threads", "workers", "ray", "device", "bfloat16")
# What a resumed run may change. Other hardware may need other sizes to keep it busy.
CHANGEABLE = {
    "ppo": (*LENGTHS, "threads"),
    "self-play": (*LENGTHS, *_HARDWARE, "games", "batches", "batch_size"),
}


@dataclass(frozen=True)
class RunSettings:
    algo: ClassVar[str]
    learner: ClassVar[str]  # where to import it from, as that loads torch
    keeps_latest: ClassVar[bool] = False  # rather than the agent that scored best at a check

    game: str
    _: KW_ONLY
    against: tuple[str, ...] = ()  # whom to play and be checked against; by default, the baselines
    rules: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)  # that `champion` and the like meant
    minutes: float = setting(3.0, "wall-clock time to train for", 1e-3, 1e6)
    core_minutes: float | None = setting(
        None, "train for this much CPU time instead, summed over the cores", 1e-3, 1e8
    )
    steps: int | None = setting(
        None, "train for this many steps instead, which is reproducible on the CPU", 1, 10**13
    )
    seed: int = setting(0, "seed of the deals, the opponents and the initial weights", 0, MAX_SEED)
    width: int = setting(128, "hidden units in the network's widest layer", 6, 4096)
    batch_size: int = setting(512, "minibatch size, in steps", 2, 2**24)
    learning_rate: float = setting(4e-3, "initial learning rate, annealed to a twentieth", 1e-9, 1)
    entropy: float = setting(0.08, "initial entropy coefficient, annealed to a quarter", 0, 10)
    gae_lambda: float = setting(0.55, "lambda of generalized advantage estimation", 0, 1)
    checks: int = setting(20, "number of evaluations, each with a checkpoint", 1, 10_000)
    check_games: int = setting(2000, "games against each opponent in an evaluation", 1, 10**7)
    exploitability: bool = setting(False, "big-small: also train a response at each evaluation")
    threads: int | None = setting(
        None, "torch threads; by default one in PPO, and half of them all in self-play", 1, 1024
    )

    def __post_init__(self) -> None:
        check(self, skip=("game", "against", "without"))  # each is checked in `completed`
        if self.steps is not None and self.core_minutes is not None:
            raise InputError("give steps or core_minutes, not both")

    def completed(self) -> Self:
        """Checked, and with nothing left to a default that a later release might change."""
        game = find_game(self.game)
        if self.exploitability and game.lower_bound is None:
            raise InputError(f"{game.name} has no response that is quick enough for every check")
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
            name: value
            for name, value in values_of(in_force).items()
            if name in self.rules or value != getattr(default, name)
        }
        return replace(self, game=game.name, against=names, rules=rules)

    def for_new_run(self) -> Self:
        """With what a run settles once, as it begins."""
        if (self.steps or self.core_minutes) and self.minutes != RunSettings.minutes:
            raise InputError("give only one of minutes, core_minutes and steps")
        return replace(self, versions=newest_versions(self.game) | self.versions)

    @property
    def opponents(self) -> list[str]:
        """As the run began with them, though a name may now mean a newer version."""
        return [pinned(self.game, each, self.versions) for each in self.against]


def _like(name: str, default: float | None) -> Any:
    """A setting of every run, with another default."""
    return field(default=default, metadata=RunSettings.__dataclass_fields__[name].metadata)


@dataclass(frozen=True, kw_only=True)
class PPOSettings(RunSettings):
    algo = "ppo"
    learner = "cardhall.train.ppo.learner:Learner"

    envs: int = setting(1024, "number of parallel environments", 2, 2**20)
    rollout: int = setting(16, "rollout length: steps in each environment per update", 1, 4096)
    epochs: int = setting(2, "epochs over each update's data", 1, 100)
    self_play: float | None = setting(
        None, "fraction of the games against itself; by default 0.9, or 0 with --against", 0, 1
    )

    def completed(self) -> Self:
        default = 0.0 if self.against else 0.9
        share = default if self.self_play is None else self.self_play
        return replace(super().completed(), self_play=share)

    @property
    def keeps_latest(self) -> bool:  # type: ignore[override]
        return bool(self.self_play)


class _Sizes(NamedTuple):
    width: int
    depth: int
    batch_size: int
    games: int
    batches: int
    learning_rate: float


class _Learning(NamedTuple):
    entropy: float
    alternatives: float
    guess: float


# Both are by whether the agent samples its moves, as only then must it settle on the right mix.
_LEARNING = {False: _Learning(0.24, 8, 0.6), True: _Learning(0.05, 3, 0)}
# Then by the least number of steps in the run: a longer one can afford more.
_SIZES = {
    False: {
        0: _Sizes(96, 1, 1024, 512, 2, 8e-3),
        15_000_000: _Sizes(160, 2, 1536, 1024, 2, 8e-3),
        70_000_000: _Sizes(192, 3, 3072, 1536, 2, 6e-3),
        300_000_000: _Sizes(256, 3, 4096, 2048, 4, 5e-3),
    },
    True: {
        0: _Sizes(160, 1, 512, 512, 1, 5e-3),
        4_000_000: _Sizes(192, 2, 1024, 512, 1, 5e-3),
        25_000_000: _Sizes(256, 3, 1536, 1024, 1, 4e-3),
    },
}
_STEPS_A_CORE_MINUTE = 900_000
# Fields of a `Shape`. An older network may lack them.
PARTS = ("history", "layer_norm", "by_seat", "foresight")


@dataclass(frozen=True, kw_only=True)
class SelfPlaySettings(RunSettings):
    algo = "self-play"
    learner = "cardhall.train.self_play.learner:Learner"
    keeps_latest = True  # a score against the baselines says little of play against strong agents

    width: int | None = _like("width", None)  # type: ignore[assignment]
    depth: int | None = setting(None, "residual layers in the actor and in the critic", 1, 64)
    batch_size: int | None = _like("batch_size", None)  # type: ignore[assignment]
    learning_rate: float | None = _like("learning_rate", None)  # type: ignore[assignment]
    entropy: float | None = _like("entropy", None)  # type: ignore[assignment]
    gae_lambda: float = _like("gae_lambda", 0.65)
    games: int | None = setting(None, "games played per update", 1, 2**20)
    batches: int | None = setting(None, "parts of those games, for the workers to share", 1, 4096)
    alternatives: float | None = setting(
        None, "also value each unplayed move, with this many times its probability", 0, 1000
    )
    pool: float | None = setting(None, "fraction of the games played against the baselines", 0, 1)
    guess: float | None = setting(
        None, "weight of the auxiliary loss for predicting hidden cards", 0, 10
    )
    all_rules: bool = setting(False, "train on a mix of rule sets, such as Big2's presets")
    start: str | None = setting(
        None, "initialize from this network's weights and architecture", metavar="AGENT"
    )
    workers: int | None = setting(None, "cores that play games; by default, all", 1, 1024)
    ray: str | None = setting(
        None, "collect rollouts on this Ray cluster; 'local' starts one", metavar="ADDRESS"
    )
    device: str = setting("auto", "torch device, such as cpu or cuda:1", metavar="NAME")
    bfloat16: bool | None = setting(None, "compute in bfloat16; by default, if the device has it")
    without: tuple[str, ...] = ()  # parts to leave out of the network, for an ablation

    def completed(self) -> Self:
        # Games against baselines would pull a mix away from equilibrium.
        default = 0.0 if self._samples_moves and not self.against else 0.05
        pool = default if self.pool is None else self.pool
        without = listed("without", self.without)
        for part in without:
            one_of("each of without", part, PARTS)
        return replace(super().completed(), pool=pool, without=tuple(map(str, without)))

    def for_new_run(self) -> Self:
        settings = super().for_new_run()
        if start := settings.starting_policy():
            shape = start.shape
            for name, value in (("width", shape.width), ("depth", shape.depth)):
                if getattr(self, name) not in (value, None):
                    raise InputError(f"{self.start} has {name} {value}, so leave {name} out")
            kept = shape if shape.critic else shape._replace(by_seat=True)  # it gets a new critic
            without = tuple(part for part in PARTS if not getattr(kept, part))
            if extra := set(self.without) - set(without):
                raise InputError(f"{self.start} has {min(extra)}, so the run cannot go without it")
            settings = replace(settings, width=shape.width, depth=shape.depth, without=without)
        return cast(Self, settings.sized())

    def sized(self) -> Any:
        """With a number for each setting that was left to the run's length or to the game."""
        by_steps = _SIZES[self._samples_moves]
        # A core plays each batch and one learns, so any further cores add no steps.
        cores = min(Workers(self.workers).size, (self.batches or by_steps[0].batches) + 1)
        steps = self.steps or (self.core_minutes or self.minutes * cores) * _STEPS_A_CORE_MINUTE
        sizes = by_steps[max(least for least in by_steps if least <= steps or self.start)]
        defaults = sizes._asdict() | _LEARNING[self._samples_moves]._asdict()
        if self.start:  # with the batches of the longest runs, it begins about where a run ends
            defaults |= {name: defaults[name] / 4 for name in ("learning_rate", "entropy")}
        left_open = {name: each for name, each in defaults.items() if getattr(self, name) is None}
        return replace(self, **left_open)

    @property
    def _samples_moves(self) -> bool:
        return features_of(find_game(self.game)).stochastic

    def starting_policy(self) -> NetworkPolicy | None:
        if self.start is None:
            return None
        policy = load(self.game, pinned(self.game, self.start, self.versions)).policy
        if not isinstance(policy, NetworkPolicy):
            raise InputError(f"{self.start} is no trained network, so no run can start from it")
        return policy


ALGORITHMS: dict[str, type[RunSettings]] = {
    kind.algo: kind for kind in (PPOSettings, SelfPlaySettings)
}
