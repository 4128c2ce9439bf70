import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common import vec_env

import cardhall
from cardhall import AgentError, InputError, agents
from cardhall.train import arena
from cardhall.train.workers import tasks


def learned(env, policy="MlpPolicy"):
    sizes = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
    return MaskablePPO(policy, env, seed=0, device="cpu", **sizes).learn(8)


def single(**options):
    return gymnasium.make("cardhall/Big2-v0", **options)


def batch(**options):
    return cardhall.sb3_env("big2", 2, **options)


def with_dicts():
    return vec_env.DummyVecEnv([lambda: single(observation="dict")])


def score(model, game="big2", **rules):
    return arena.evaluate(game, model, "random", 16, workers=1, **rules).mean


class Passing(vec_env.VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return self.shown(observations), rewards / 10, dones, infos

    def shown(self, observations):
        return observations


class Reversing(Passing):
    def shown(self, observations):
        return observations[:, ::-1].copy()


class Shaping(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + 0.01, *rest


class Smoothing(gymnasium.ObservationWrapper):
    before = 0

    def observation(self, observation):
        self.before = (self.before + observation) / 2
        return self.before


def frozen(env):
    """Its statistics would move on with the step that the test takes."""
    if isinstance(env, vec_env.VecNormalize):
        env.training = False
    elif isinstance(env, wrappers.NormalizeObservation):
        env.update_running_mean = False


REPEATED = {
    "normalised": lambda: vec_env.VecMonitor(vec_env.VecNormalize(batch())),
    "only rewards normalised": lambda: vec_env.VecNormalize(batch(), norm_obs=False),
    "own vec wrapper": lambda: Passing(batch()),
    "dicts": with_dicts,
    "dicts normalised": lambda: vec_env.VecNormalize(with_dicts(), norm_obs_keys=["observation"]),
    "dicts extracted": lambda: vec_env.VecExtractDictObs(with_dicts(), "observation"),
    "flattened": lambda: wrappers.FlattenObservation(single(observation="dict")),
    "transformed": lambda: wrappers.TransformObservation(single(), lambda x: 2 * x - 1, None),
    "normalised by gymnasium": lambda: wrappers.NormalizeObservation(single()),
    "own wrapper": lambda: ActionMasker(Shaping(single()), lambda e: e.unwrapped.action_masks()),
}


@pytest.mark.parametrize("name", REPEATED)
def test_a_model_plays_on_the_inputs_that_its_wrappers_gave_it(name):
    env = REPEATED[name]()
    has_dicts = isinstance(env.observation_space, gymnasium.spaces.Dict)
    model = learned(env, "MultiInputPolicy" if has_dicts else "MlpPolicy")
    frozen(env.venv if name == "normalised" else env)
    shown = model.get_env().reset()
    view = model.get_env().get_attr("engine")[0].view()
    agent = agents.load("big2", model)
    for _ in range(2):  # as on its way to a worker
        agent = tasks.loads(tasks.dumps(agent))
    seen = []
    agent.policy.act.args[0].features_extractor.register_forward_pre_hook(
        lambda _, inputs: seen.extend(inputs)
    )
    agent.choose(view)
    for key in shown if has_dicts else [...]:
        np.testing.assert_array_equal(seen[0][key], shown[key])


def test_scoring_leaves_a_normalisers_statistics_alone():
    env = vec_env.VecNormalize(batch())
    model = learned(env)
    before = env.obs_rms.copy()
    score(model)
    np.testing.assert_equal(vars(env.obs_rms), vars(before))


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: vec_env.VecFrameStack(batch(), 2), "VecFrameStack"),
        (lambda: Reversing(batch()), "Reversing"),
        (lambda: wrappers.FrameStackObservation(single(), 2), "FrameStackObservation"),
        (lambda: wrappers.DelayObservation(single(), 1), "DelayObservation"),
        (lambda: Shaping(Smoothing(single())), "Smoothing"),
        (lambda: wrappers.TransformAction(single(), lambda a: a, None), "TransformAction"),
    ],
)
def test_a_wrapper_that_cannot_be_repeated_is_named(make, named):
    with pytest.raises(InputError, match=f"trained under the wrapper {named},"):
        score(learned(make()))


def test_a_saved_model_scores_only_with_the_normaliser_of_its_training(tmp_path):
    env = vec_env.VecNormalize(batch())
    model = learned(env)
    model.save(tmp_path / "model")
    env.save(tmp_path / "stats")
    for other in (None, batch(), vec_env.VecNormalize(batch())):
        with pytest.raises(InputError, match=r"VecNormalize\.load"):
            score(MaskablePPO.load(tmp_path / "model", other))
    again = vec_env.VecNormalize.load(tmp_path / "stats", batch())
    assert score(MaskablePPO.load(tmp_path / "model", again)) == score(model)


@pytest.mark.parametrize(
    ("game", "options", "rules"),
    [
        ("big2", {}, {"preset": "charlesworth"}),
        ("big2", {"actions": "full"}, {"preset": "taiwan"}),
        ("big2", {"history": True}, {}),
        ("big-small", {"tracker": False}, {}),
        ("big-small", {"stakes": "exact"}, {}),
    ],
)
def test_a_saved_model_scores_the_same_without_an_env(game, options, rules, tmp_path):
    model = learned(cardhall.sb3_env(game, 2, **options, **rules))
    model.save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model")
    assert score(loaded, game, **rules) == score(model, game, **rules)
    tracks = [getattr(agents.load(game, m).policy.encoding, "tracker", 0) for m in (model, loaded)]
    assert tracks[0] == tracks[1]


def test_a_model_scores_the_same_once_its_processes_have_ended():
    env = vec_env.VecNormalize(vec_env.SubprocVecEnv([single], "fork"))
    try:
        model = learned(env)
        before = score(model)
    finally:
        env.close()
    assert score(model) == before


@pytest.mark.parametrize("attached", [True, False])
def test_full_action_ids_are_refused_under_rules_that_number_the_sets_anew(attached):
    model = learned(batch(actions="full"))
    model.env = model.env if attached else None
    score(model, players=3)
    for rules in ({"preset": "taiwan"}, {"flushes": "top"}):  # fewer sets, and as many
        with pytest.raises(AgentError, match="name other moves under these rules"):
            score(model, **rules)


@pytest.mark.parametrize("in_use", [False, True])
def test_scoring_leaves_a_gpus_generator_as_it_was(monkeypatch, in_use):
    model = learned(batch())
    generator = torch.Generator().manual_seed(123)  # stands in for a GPU's
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: in_use)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", generator.manual_seed)
    monkeypatch.setattr(torch.cuda, "get_rng_state_all", generator.get_state)
    monkeypatch.setattr(torch.cuda, "set_rng_state_all", generator.set_state)
    score(model)
    assert generator.initial_seed() == 123
