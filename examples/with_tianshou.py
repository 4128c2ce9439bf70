"""Trains Big2 with Tianshou's PPO, and scores the agent in the arena."""

from functools import partial

import gymnasium
import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams
from tianshou.utils.net.common import MLP

import cardhall
from cardhall.train import arena

STEPS_A_ROUND = 1024


class MaskedActor(MLP):
    """Only Tianshou's Q-learners look for a mask, so for PPO the network applies it."""

    def forward(self, obs, state=None, info=None):
        illegal = torch.as_tensor(obs.action_mask) == 0
        return super().forward(obs.observation).masked_fill(illegal, -1e9), state


class Critic(MLP):
    def forward(self, obs):
        return super().forward(obs.observation)


def train(rounds: int = 20, seed: int = 0) -> cardhall.agents.Agent:
    torch.manual_seed(seed)
    np.random.seed(seed)  # Tianshou shuffles with it
    make = partial(
        gymnasium.make, "cardhall/Big2-v0", observation="dict", reward="win", illegal="raise"
    )
    envs = DummyVectorEnv([make] * 32)
    envs.seed(seed)

    (size,), actions = envs.observation_space[0]["observation"].shape, envs.action_space[0]
    policy = DiscreteActorPolicy(
        actor=MaskedActor(input_dim=size, output_dim=actions.n, hidden_sizes=[64]),
        action_space=actions,
    )
    ppo = PPO(
        policy=policy,
        critic=Critic(input_dim=size, output_dim=1, hidden_sizes=[64]),
        optim=AdamOptimizerFactory(lr=2e-3),
        gamma=1.0,
        gae_lambda=0.9,
    )
    collector = Collector(ppo, envs, VectorReplayBuffer(STEPS_A_ROUND, len(envs)))
    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=collector,
            max_epochs=rounds,
            epoch_num_steps=STEPS_A_ROUND,
            collection_step_num_env_steps=STEPS_A_ROUND,
            update_step_num_repetitions=2,
            batch_size=256,
            verbose=False,
            show_progress=False,
        )
    )

    @torch.no_grad()
    def act(observations, masks):
        return policy(Batch(obs=Batch(observation=observations, action_mask=masks), info={})).act

    return cardhall.agents.from_network("big2", act, name="Tianshou")


if __name__ == "__main__":
    print(arena.evaluate("big2", train(), against="random", games=2000, workers=1))
