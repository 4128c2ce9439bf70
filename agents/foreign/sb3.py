"""Finds out what a Stable-Baselines3 model saw in training. Importing this loads torch.

The wrappers of its env are applied in play as well. If one cannot be, the model is refused.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from io import BytesIO
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Dict
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from cardhall.agents.agent import Agent, uniform
from cardhall.envs.adapters.sb3 import SB3Env
from cardhall.envs.adapters.single import SingleEnv
from cardhall.envs.core.arrays import Bools, Floats
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.registry import Game
from cardhall.support.errors import InputError, brief

_LEAVE_OBSERVATIONS = (
    Monitor,
    gymnasium.RewardWrapper,
    vec_env.VecCheckNan,
    vec_env.VecMonitor,
    vec_env.VecVideoRecorder,
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)
_TRIAL_STEPS = 12
_SAVED_SETUP = "cardhall_setup"  # an attribute of a model, which SB3 saves and loads with it
_SETUP_FORMAT = 1


@dataclass(frozen=True)
class Preprocessor:
    """Makes a model's inputs from an env's observations and masks."""

    as_dict: bool
    transforms: tuple[tuple[Any, ...], ...] = ()  # a name in `_TRANSFORMS`, and its arguments

    def __call__(self, observations: Floats, masks: Bools) -> Any:
        batch: Any = observations
        if self.as_dict:
            batch = {"observation": observations, "action_mask": masks.view(np.int8)}
        for name, *arguments in self.transforms:
            batch = _TRANSFORMS[name](*arguments, batch)
        return batch

    def then(self, *transform: Any) -> "Preprocessor":
        return replace(self, transforms=(*self.transforms, transform))


@dataclass(frozen=True)
class TrainingSetup:
    encoding: Encoding[Any]
    guessed: bool  # there was no env to ask, so the rules and the action space are unknown
    inputs: Preprocessor
    substitutes: bool  # whether the env had illegal="substitute"


class PlainObservations:
    """Tells a game's own observations from those that a wrapper has scaled or shifted."""

    def __init__(self, game: Game, encoding: Encoding[Any]) -> None:
        self._layout = encoding.layout
        opening = _opening(game, encoding)
        self._flags = [
            part for part in self._layout.slices.values() if set(opening[part].tolist()) == {0, 1}
        ]

    def include(self, observations: Floats) -> bool:
        low, high = observations.min(axis=0), observations.max(axis=0)
        flags = (observations[:, part] for part in self._flags)
        in_range = ((low >= self._layout.low) & (high <= self._layout.high)).all()
        return bool(in_range) and all((each == (each != 0)).all() for each in flags)


def game_of(env: Any) -> tuple[Game, Encoding[Any]]:
    """Of any SB3 `VecEnv` that has cardhall's envs inside."""
    if not (isinstance(env, vec_env.VecEnv) and env.has_attr("encoding")):
        raise InputError(f"expected a VecEnv of a cardhall game, as from sb3_env, not {brief(env)}")
    return env.get_attr("game", [0])[0], env.get_attr("encoding", [0])[0]


def zipped_with_setup(game: Game, model: Any, name: str) -> bytes:
    """SB3's zip file of the model, which then needs no env to be shown what it saw in training.

    The setup holds no class of cardhall's, so that later releases can read it.
    """
    setup, file = training_of(game, model, name), BytesIO()
    saved = copy(model)
    vars(saved)[_SAVED_SETUP] = {
        "format": _SETUP_FORMAT,
        "game": game.name,
        "updates": model._n_updates,
        "options": _options(setup.encoding) | {"rules": dataclasses.asdict(setup.encoding.rules)},
        "substitutes": setup.substitutes,
        "inputs": (setup.inputs.as_dict, setup.inputs.transforms),
    }
    saved.save(file)
    return file.getvalue()


def training_of(game: Game, model: Any, name: str) -> TrainingSetup:
    saved = vars(model).get(_SAVED_SETUP)
    if saved is None or saved["updates"] != model._n_updates:  # it has trained on, in another env
        return _setup_of_env(game, model, name)
    if saved["format"] > _SETUP_FORMAT:
        raise InputError(f"{name} was saved by a later release; upgrade cardhall")
    if saved["game"] != game.name:
        raise InputError(f"{name} was not trained on the observations of {game.name}")
    options = saved["options"] | {"rules": game.rules(**saved["options"]["rules"])}
    inputs = Preprocessor(*saved["inputs"])
    return TrainingSetup(game.configure(**options), False, inputs, saved["substitutes"])


def _setup_of_env(game: Game, model: Any, name: str) -> TrainingSetup:
    env = model.get_env() if hasattr(model, "get_env") else None
    outer, base = _unwrapped(env, vec_env.VecEnvWrapper, "venv")
    single = base.envs[0] if isinstance(base, vec_env.DummyVecEnv) else base
    inner, core = _unwrapped(single, gymnasium.Wrapper, "env")
    if is_ours := isinstance(core, SingleEnv | SB3Env):
        if core.game.name != game.name:
            raise InputError(f"{name} was not trained on the observations of {game.name}")
        encoding = core.encoding
        inputs = _through_gymnasium(inner, core, name)
    else:
        encoding = _encoding_in(base, name)
        space = (model if base is None else base).observation_space
        inputs = Preprocessor(isinstance(space, Dict))
    for wrapper in outer:
        inputs = _through_vec_wrapper(wrapper, core if is_ours else None, inputs, model, name)

    normalisers = [each for each in outer if isinstance(each, vec_env.VecNormalize)]
    # SB3 saves both with a model: its latest inputs, and under VecNormalize also the plain ones.
    latest, unnormalised = (vars(model).get(key) for key in ("_last_obs", "_last_original_obs"))
    forgotten = not normalisers and latest is None and unnormalised is not None
    latest = _flat(unnormalised if any(each.norm_obs for each in normalisers) else latest)
    guessed = encoding is None
    if not is_ours:
        encoding = _inferred_encoding(game, encoding, space, latest, name)
    can_check = latest is not None and not (is_ours and inputs.transforms)
    if forgotten or (can_check and not PlainObservations(game, encoding).include(latest)):
        raise InputError(
            f"{name} was trained on observations that VecNormalize or another wrapper had changed; "
            "load it with that wrapper, as in MaskablePPO.load(file, VecNormalize.load(stats, env))"
        )
    return TrainingSetup(encoding, guessed, inputs, _substitutes(env))


def _substitutes(env: Any) -> bool:
    with suppress(AttributeError, EOFError, OSError):  # there may be none, or it may be closed
        return bool(env.has_attr("illegal") and env.get_attr("illegal", [0])[0] == "substitute")
    return False


def _unwrapped(env: Any, kind: type, link: str) -> tuple[list[Any], Any]:
    """The wrappers of that kind, innermost first, and what they wrap."""
    found: list[Any] = []
    while isinstance(env, kind):
        found.insert(0, env)
        env = getattr(env, link)
    return found, env


def _flat(batch: Any) -> Any:
    return batch.get("observation") if isinstance(batch, dict) else batch


def _encoding_in(env: Any, name: str) -> Any:
    """Asks an env that cannot be looked into, such as one in other processes."""
    with suppress(AttributeError, EOFError, OSError):  # there may be none, or it may be closed
        for kind in (gymnasium.ObservationWrapper, gymnasium.ActionWrapper):
            if isinstance(env, vec_env.SubprocVecEnv) and any(env.env_is_wrapped(kind)):
                raise InputError(
                    f"{name} was trained under an {kind.__name__} in other processes; attach the "
                    "same env in a DummyVecEnv, as in MaskablePPO.load(file, env)"
                )
        if env.has_attr("encoding"):
            return env.get_attr("encoding", [0])[0]
    return None


def _inferred_encoding(game: Game, told: Any, space: Any, latest: Any, name: str) -> Encoding[Any]:
    """The encoding that an env told of, or else the one that the model's inputs point to."""
    candidates = [told or game.configure()]
    for option in () if told else dataclasses.fields(candidates[0]):
        if isinstance(option.default, bool):
            candidates += [replace(c, **{option.name: not option.default}) for c in candidates]
    if isinstance(space, Dict) and space.keys() == {"observation", "action_mask"}:
        space = space["observation"]
    fitting = [each for each in candidates if space.shape == (each.layout.size,)]
    if not fitting or not isinstance(fitting[0], game.encoding):
        raise InputError(
            f"{name} was not trained on the observations of {game.name}, or a wrapper such as a "
            "frame stack had changed them"
        )
    first, *others = fitting
    for other in others if latest is not None else ():  # `tracker=False` blanks a field
        usual, changed = _opening(game, first), _opening(game, other)
        blank = [p for p in first.layout.slices.values() if usual[p].any() and not changed[p].any()]
        if blank and not any(latest[:, part].any() for part in blank):
            return other
    return first


def _opening(game: Game, encoding: Encoding[Any]) -> Floats:
    engine = game.engine(1, encoding.rules)
    engine.reset(0)
    observation: Floats = encoding.observe(engine.view())[0]
    return observation


def _through_gymnasium(chain: Sequence[Any], core: Any, name: str) -> Preprocessor:
    inputs = Preprocessor(isinstance(core.observation_space, Dict))
    chain = [each for each in chain if not isinstance(each, _LEAVE_OBSERVATIONS)]
    if not chain:
        return inputs
    form = "dict" if inputs.as_dict else "flat"
    options = _options(core.encoding)
    env = fresh = SingleEnv(core.game, [Agent(uniform)], form, illegal="raise", **options)
    for wrapper in chain:
        with _refusing(wrapper, name):
            if isinstance(wrapper, gymnasium.ObservationWrapper):
                below = wrapper.env
                spaces = {n: getattr(below, n) for n in ("observation_space", "action_space")}
                alone = _rewrapped(wrapper, below, SimpleNamespace(**spaces))
                inputs = inputs.then("wrap", alone)
            env = _rewrapped(wrapper, wrapper.env, env)
            _try_out(vec_env.DummyVecEnv([lambda env=env: env]), fresh, inputs)  # type: ignore[misc]
    return inputs


def _through_vec_wrapper(
    wrapper: Any, core: Any, inputs: Preprocessor, model: Any, name: str
) -> Preprocessor:
    if isinstance(wrapper, vec_env.VecNormalize):
        return inputs.then(*_normaliser(wrapper, model, name)) if wrapper.norm_obs else inputs
    if isinstance(wrapper, vec_env.VecExtractDictObs):
        return inputs.then("extract", wrapper.key)
    if not isinstance(wrapper, _LEAVE_OBSERVATIONS):
        with _refusing(wrapper, name):
            if wrapper.observation_space != wrapper.venv.observation_space:
                raise ValueError
            if core is not None:
                options = _options(core.encoding) | {"illegal": "raise"}
                fresh = SB3Env(core.game, wrapper.num_envs, [Agent(uniform)], **options)
                _try_out(
                    _rewrapped(wrapper, wrapper.venv, fresh), fresh, Preprocessor(as_dict=False)
                )
    return inputs


def _normaliser(wrapper: Any, model: Any, name: str) -> tuple[Any, ...]:
    """It shares the wrapper's statistics, as the agent shares the model's weights."""
    statistics = wrapper.obs_rms
    parts = statistics.values() if isinstance(statistics, dict) else [statistics]
    if model.num_timesteps and any(each.count < 1 for each in parts):
        raise InputError(
            f"the VecNormalize of {name} is a new one, without the statistics of its training; "
            "use VecNormalize.load"
        )
    return "normalise", statistics, wrapper.epsilon, wrapper.clip_obs


def _normalised(statistics: Any, epsilon: float, clip: float, batch: Any) -> Any:
    # Not the wrapper's own method: a VecNormalize cannot be pickled twice, as an agent may be.
    if isinstance(statistics, dict):
        return batch | {k: _normalised(s, epsilon, clip, batch[k]) for k, s in statistics.items()}
    scaled = (batch - statistics.mean) / np.sqrt(statistics.var + epsilon)
    return scaled.clip(-clip, clip).astype(np.float32)


def _row_by_row(wrapper: Any, batch: Any) -> Any:
    if isinstance(batch, dict):
        batch = [dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)]
    rows = [deepcopy(wrapper.observation(row)) for row in batch]  # it may reuse a buffer
    if isinstance(rows[0], dict):
        return {key: np.stack([row[key] for row in rows]) for key in rows[0]}
    return np.stack(rows)


# Of a batch of observations, flat or in a dict. Saved models hold these names.
_TRANSFORMS: dict[str, Callable[..., Any]] = {
    "normalise": _normalised,
    "extract": lambda key, batch: batch[key],
    "wrap": _row_by_row,
}


def _options(encoding: Encoding[Any]) -> dict[str, Any]:
    names = (each.name for each in dataclasses.fields(encoding) if each.init)
    return {name: getattr(encoding, name) for name in names}


def _rewrapped(wrapper: Any, old: Any, new: Any) -> Any:
    """A copy of a wrapper, around `new` in place of `old`, whose statistics stand still."""
    members = vars(wrapper).get("class_attributes")  # SB3's list of them cannot be copied
    twin = object.__new__(type(wrapper))
    vars(twin).update(deepcopy(vars(wrapper), {id(old): new, id(members): members}))
    if isinstance(twin, wrappers.NormalizeObservation):
        twin.update_running_mean = False
    return twin


def _try_out(env: Any, core: Any, inputs: Preprocessor) -> None:
    """Raises unless `env`, a wrapping of `core`, takes its actions and shows `inputs` of it."""
    rng = np.random.default_rng(0)
    env.seed(0)
    shown = env.reset()
    turns = []
    for _ in range(_TRIAL_STEPS):
        view = core.engine.view()
        masks = core.encoding.mask(view)
        turns.append((deepcopy(shown), core.encoding.observe(view), masks))
        shown = env.step(core.encoding.to_actions(view, view.legal.sample(rng)))[0]
    for shown, observations, masks in reversed(turns):  # so that a wrapper with a memory differs
        made = inputs(observations, masks)
        pairs = [(made[k], shown[k]) for k in shown] if isinstance(shown, dict) else [(made, shown)]
        if not all(a.shape == b.shape and np.allclose(a, b) for a, b in pairs):
            raise ValueError


@contextmanager
def _refusing(wrapper: Any, name: str) -> Iterator[None]:
    try:
        if isinstance(wrapper, gymnasium.ActionWrapper):
            raise ValueError
        yield
    except Exception as error:  # a user's wrapper may raise anything
        raise InputError(
            f"{name} was trained under the wrapper {type(wrapper).__name__}, which changes its "
            "observations or actions in a way that cannot be repeated one turn at a time"
        ) from error
