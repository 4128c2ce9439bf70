"""Trains Big2 with RLlib's PPO, and scores the agent in the arena."""

import os

# Ray reads this as it is imported. Without it, the cluster would listen on the network.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import nn

import cardhall
from cardhall.train import arena
from cardhall.train.workers import connected

STEPS_A_ROUND = 2048


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        (size,), actions = self.observation_space["observation"].shape, self.action_space.n
        self.actor = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, actions))
        self.critic = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1))

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        # RLlib also acts on a finished game, whose mask is all zero: with -inf, that would be NaN.
        logits = self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, -1e9)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def train(rounds: int = 15, seed: int = 0) -> cardhall.agents.Agent:
    config = (
        PPOConfig()
        # With "cardhall:" in front, Gymnasium imports the package in each of Ray's workers too.
        .environment(
            "cardhall:cardhall/Big2-v0",
            env_config={"observation": "dict", "reward": "win", "illegal": "raise"},
        )
        .env_runners(
            num_env_runners=0,
            num_envs_per_env_runner=64,
            gym_env_vectorize_mode="vector_entry_point",  # all 64 games in one engine
        )
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(
            train_batch_size_per_learner=STEPS_A_ROUND,
            minibatch_size=256,
            num_epochs=2,
            lr=2e-3,
            gamma=1.0,
            lambda_=0.9,
            use_kl_loss=False,
        )
        .debugging(seed=seed)
    )
    with connected("local", cores=2):  # as ray.init(), but it contacts no other host
        ppo = config.build_algo()
        for _ in range(rounds):
            ppo.train()
        module = ppo.get_module()
        ppo.stop()

    def act(observations, masks):
        seen = {"observation": torch.as_tensor(observations), "action_mask": torch.as_tensor(masks)}
        logits = module.forward_inference({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS]
        return torch.distributions.Categorical(logits=logits).sample()

    return cardhall.agents.from_network("big2", act, name="RLlib")


if __name__ == "__main__":
    print(arena.evaluate("big2", train(), against="random", games=2000, workers=1))
