"""Trains Big2 with TorchRL's PPO, and scores the agent in the arena."""

import gymnasium
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import DTypeCastTransform, GymWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import cardhall
from cardhall.train import arena

STEPS_A_ROUND = 2048


def train(rounds: int = 15, seed: int = 0) -> cardhall.agents.Agent:
    torch.manual_seed(seed)
    games = gymnasium.make_vec(
        "cardhall/Big2-v0",
        num_envs=64,
        observation="dict",
        reward="win",
        illegal="raise",
        autoreset_mode="Disabled",  # TorchRL resets the finished games itself
    )
    env = GymWrapper(games, categorical_action_encoding=True)
    env = env.append_transform(DTypeCastTransform(torch.int8, torch.bool, ["action_mask"]))
    env.set_seed(seed)

    size, actions = games.encoding.layout.size, games.encoding.action_count
    actor = ProbabilisticActor(
        TensorDictModule(MLP(size, actions, num_cells=[64]), ["observation"], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        default_interaction_type="random",
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(size, 1, num_cells=[64]))
    add_advantages = GAE(gamma=1.0, lmbda=0.9, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimizer = torch.optim.Adam(ppo.parameters(), lr=2e-3)

    collector = Collector(
        env, actor, frames_per_batch=STEPS_A_ROUND, auto_register_policy_transforms=False
    )
    for _, rollout in zip(range(rounds), collector, strict=False):
        with torch.no_grad():
            steps = add_advantages(rollout).reshape(-1)
        for _ in range(2):
            for rows in torch.randperm(len(steps)).split(256):
                loss = ppo(steps[rows])
                optimizer.zero_grad()
                (loss["loss_objective"] + loss["loss_critic"] + loss["loss_entropy"]).backward()
                optimizer.step()
    collector.shutdown()

    @torch.no_grad()
    def act(observations, masks):
        seen = TensorDict(observation=observations, action_mask=masks, batch_size=[len(masks)])
        return actor(seen)["action"]

    return cardhall.agents.from_network("big2", act, name="TorchRL")


if __name__ == "__main__":
    print(arena.evaluate("big2", train(), against="random", games=2000, workers=1))
