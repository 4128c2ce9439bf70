from functools import partial
from io import BytesIO

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import cardhall
from cardhall import InputError
from cardhall.agents.big2.features import Features
from cardhall.envs.big2.switches import PRESETS
from cardhall.train import arena
from cardhall.train.ppo.buffer import MoveScoringBuffer
from cardhall.train.ppo.policy import MoveScoringPolicy, tuned_settings
from tests.games import GAMES


@pytest.mark.parametrize(
    ("game", "rules"),
    [("big2", {}), ("big-small", {}), *(("big2", {"preset": name}) for name in PRESETS)],
)
def test_torch_and_numpy_give_the_same_policy(game, rules):
    env = cardhall.sb3_env(game, 50, **rules)
    policy = MaskablePPO(
        MoveScoringPolicy, env, n_steps=32, policy_kwargs={"game": game, "rules": rules}, seed=0
    ).policy
    observations, masks = torch.as_tensor(env.reset()), env.action_masks()
    view, network = env.engine.view(), policy.export()
    options, scores = network.scored_options(view)
    each = view[options.rows]
    actions = env.encoding.to_actions(each, network.features.to_moves(each, options.moves))
    logits = np.full(masks.shape, -np.inf)
    logits[options.rows, actions] = scores
    expected = torch.distributions.Categorical(logits=torch.as_tensor(logits))
    with torch.no_grad():
        actions, values, log_probs = policy(observations, action_masks=masks)
        again = policy.evaluate_actions(observations, actions, torch.as_tensor(masks).float())
        np.testing.assert_allclose(policy.predict_values(observations), values, atol=1e-5)
        probs = policy.get_distribution(observations, masks).distribution.probs
    np.testing.assert_allclose(probs, expected.probs, atol=1e-5)
    np.testing.assert_allclose([log_probs, again[1]], [expected.log_prob(actions)] * 2, atol=1e-5)
    np.testing.assert_allclose(again[2], expected.entropy(), atol=1e-4)


def scoring_moves(env, game="big2", **options):
    options |= {"game": game, "width": 8}
    return MaskablePPO(MoveScoringPolicy, env, n_steps=16, batch_size=16, policy_kwargs=options)


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
@pytest.mark.parametrize("games", [1, 16])
def test_move_scoring_refuses_normalised_observations(game, games):
    scoring_moves(VecNormalize(cardhall.sb3_env(game, games), norm_obs=False), game).learn(1)
    with pytest.raises(InputError, match="pass norm_obs=False"):
        scoring_moves(VecNormalize(cardhall.sb3_env(game, games)), game).learn(1)


@pytest.mark.parametrize(
    ("game", "make", "cause"),
    [
        ("big2", lambda: cardhall.sb3_env("big2", actions="full"), "default action space"),
        ("big-small", lambda: cardhall.sb3_env("big-small", stakes="exact"), "default action"),
        ("big2", lambda: cardhall.sb3_env("big2", fours=True), "house rules as `rules`"),
        ("big2", lambda: VecFrameStack(cardhall.sb3_env("big2"), 2), "no frame stack"),
        ("big2", lambda: cardhall.sb3_env("big-small"), "big2's default observation"),
    ],
)
def test_move_scoring_refuses_other_spaces_at_once(game, make, cause):
    with pytest.raises(InputError, match=cause):
        scoring_moves(make(), game)


def test_move_scoring_takes_dict_observations_and_any_optimizer(tmp_path):
    env = DummyVecEnv([lambda: gymnasium.make("cardhall/Big2-v0", observation="dict")])
    given = {"optimizer_class": torch.optim.SGD, "optimizer_kwargs": {"momentum": 0.5}}
    scoring_moves(env, **given).learn(1).save(tmp_path / "model")
    model = MaskablePPO.load(tmp_path / "model")
    assert type(model.policy.optimizer) is torch.optim.SGD
    assert model.policy.optimizer.defaults["momentum"] == 0.5
    assert arena.evaluate("big2", model, "lowest", 8, workers=1).games == 8


def test_move_scoring_asks_for_the_envs_house_rules_when_it_meets_a_set_of_theirs():
    with pytest.raises(InputError, match="house rules as `rules`"):
        scoring_moves(cardhall.sb3_env("big2", 64, preset="hong-kong")).learn(1)


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
@pytest.mark.parametrize(
    "export",
    [torch.jit.trace, torch.export.export, partial(torch.onnx.export, f=BytesIO(), dynamo=False)],
    ids=["trace", "export", "onnx"],
)
@pytest.mark.filterwarnings("ignore")
def test_a_trace_is_refused_as_it_would_be_a_constant(game, export):
    env = cardhall.sb3_env(game, 2)

    class Best(torch.nn.Module):
        def forward(self, observations, masks):
            return self.policy(observations, deterministic=True, action_masks=masks)[0]

    best = Best()
    best.policy = scoring_moves(env, game).policy
    with pytest.raises(InputError, match="cannot be traced or exported"):
        export(best, (torch.as_tensor(env.reset()), torch.as_tensor(env.action_masks())))


def tuned(env, **changes):
    changes = {"n_steps": 12, "batch_size": 16, "policy_kwargs": {"width": 16}} | changes
    return MaskablePPO(MoveScoringPolicy, env, seed=0, **tuned_settings(env, **changes))


def test_no_epoch_works_out_the_features_again(monkeypatch):
    describe, calls = Features.of_observations, []
    monkeypatch.setattr(Features, "of_observations", lambda *a: calls.append(0) or describe(*a))
    tuned(cardhall.sb3_env("big2", 8), n_epochs=3).learn(1)
    assert len(calls) == 12 + 1  # each step, and the value after the last


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_the_buffer_gives_each_free_turn_once_with_its_own_features_and_gae(game):
    """Beside SB3's own buffer, for a model that does not change."""
    same = {"learning_rate": 0, "gamma": 0.9, "gae_lambda": 0.6, "n_steps": 40}
    model, stock = (
        tuned(cardhall.sb3_env(game, 4), rollout_buffer_class=kind, **same).learn(1)
        for kind in (MoveScoringBuffer, MaskableRolloutBuffer)
    )
    ours = model.rollout_buffer
    free = stock.rollout_buffer.action_masks.sum(axis=1).reshape(4, 40).T > 1
    free[0] = True
    batches = list(ours.get(16))
    assert min(len(batch.actions) for batch in batches) >= 16
    returns = torch.cat([batch.returns for batch in batches])
    np.testing.assert_array_equal(np.sort(returns), np.sort(ours.returns[free]))
    for batch in batches:
        with torch.no_grad():
            values, log_probs, _ = model.policy.evaluate_actions(batch.observations, batch.actions)
        np.testing.assert_allclose(log_probs, batch.old_log_prob, atol=1e-5)
        np.testing.assert_allclose(values.ravel(), batch.old_values, atol=1e-4)
    for step, table in np.ndindex(39, 4):
        lam = 0.6 if free[step + 1, table] else 1
        later = ours.values[step + 1, table] + lam * ours.advantages[step + 1, table]
        expected = ours.rewards[step, table] + 0.9 * later * (
            1 - ours.episode_starts[step + 1, table]
        )
        assert ours.returns[step, table] == pytest.approx(expected, abs=1e-4)
    stocks = stock.rollout_buffer.returns.reshape(4, 40).T
    np.testing.assert_allclose(ours.returns[-1], stocks[-1], atol=1e-4)


def test_the_buffer_refuses_another_policy():
    env = cardhall.sb3_env("big-small", 2)
    with pytest.raises(InputError, match="needs a MoveScoringPolicy"):
        MaskablePPO("MlpPolicy", env, n_steps=2, rollout_buffer_class=MoveScoringBuffer).learn(1)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_tuned_settings_follow_the_envs_rules_and_survive_a_zip_file(preset, tmp_path):
    env = cardhall.sb3_env("big2", 8, preset=preset, illegal="raise")
    tuned(env).learn(1).save(tmp_path / "model")
    model = MaskablePPO.load(tmp_path / "model", env).learn(1)
    assert model.policy.export().learned_rules == (env.encoding.rules,)
    assert model.policy.optimizer.steps > 0


def test_the_critic_is_scaled_unless_a_wrapper_scales_the_rewards():
    env = DummyVecEnv([lambda: gymnasium.make("cardhall/Big2-v0", observation="dict")])
    assert tuned_settings(env)["policy_kwargs"]["value_scale"] > 1
    normalised = VecNormalize(env, norm_obs=False)
    assert tuned_settings(normalised)["policy_kwargs"]["value_scale"] == 1
    tuned(normalised).learn(1)
    with pytest.raises(InputError, match="expected a VecEnv of a cardhall game"):
        tuned_settings(gymnasium.make("cardhall/Big2-v0"))
