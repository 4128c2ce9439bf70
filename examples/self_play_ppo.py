"""Learns Big2 by self-play, with PPO and a network that scores each legal move.

python examples/self_play_ppo.py [CPU seconds]
"""

import sys
import time

import numpy as np
import torch
from torch import nn

import cardhall
from cardhall.train import arena

GAMES, STEPS, MINIBATCH = 256, 32, 512
REWARD_SCALE, GAE_LAMBDA, CLIP, ENTROPY, LEARNING_RATE = 20, 0.9, 0.2, 0.02, 2e-3
features = cardhall.agents.MoveFeatures("big2")


class Network(nn.Module):
    def __init__(self, width=96):
        super().__init__()
        self.position = nn.Sequential(nn.Linear(features.state_size, width), nn.ReLU())
        self.context, self.move = nn.Linear(width, 48), nn.Linear(features.move_size, 48)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(48, 1))
        self.value = nn.Linear(width, 1)

    def forward(self, states, moves, rows):
        """A score for each move, and a value for each position. `rows` pairs them up."""
        position = self.position(torch.as_tensor(states))
        joined = self.move(torch.as_tensor(moves)) + self.context(position)[rows]
        return self.score(joined)[:, 0], self.value(position)[:, 0]


def log_softmax(scores, rows, positions):
    """Over the moves of each position."""
    rows = torch.as_tensor(rows)
    tops = scores.new_full((positions,), -1e9).scatter_reduce(0, rows, scores.detach(), "amax")
    scores = scores - tops[rows]
    return scores - scores.new_zeros(positions).index_add(0, rows, scores.exp()).log()[rows]


@torch.no_grad()
def play(network, collector, rng):
    """The decisions of the games that end within the next steps."""
    for _ in range(STEPS):
        choices = features(collector.games.view())
        scores, values = network(choices.states, choices.moves, choices.rows)
        log_probs = log_softmax(scores, choices.rows, len(choices)).numpy()
        picks = choices.best(log_probs + rng.gumbel(size=len(log_probs)))  # a softmax sample
        moves = np.empty(len(choices), object)  # each position has its own number of them
        for game, own in enumerate(np.split(choices.moves, choices.offsets[1:-1])):
            moves[game] = own
        kept = {"states": choices.states, "moves": moves, "pick": picks - choices.offsets[:-1]}
        collector.step(choices.actions[picks], **kept, old=log_probs[picks], value=values)
    return collector.take()


def learn(network, optimizer, batch, rng):
    kept = batch.extras
    targets = batch.lambda_returns(kept["value"] * REWARD_SCALE, GAE_LAMBDA) / REWARD_SCALE
    advantages = targets - kept["value"]
    advantages = (advantages - advantages.mean()) / advantages.std()
    for part in np.array_split(rng.permutation(len(batch)), 1 + len(batch) // MINIBATCH):
        counts = np.array([len(own) for own in kept["moves"][part]])
        rows = np.arange(len(part)).repeat(counts)
        scores, values = network(kept["states"][part], np.concatenate(kept["moves"][part]), rows)
        log_probs = log_softmax(scores, rows, len(part))
        chosen = log_probs[counts.cumsum() - counts + kept["pick"][part]]
        ratios = (chosen - torch.as_tensor(kept["old"][part])).exp()
        gains = torch.as_tensor(advantages[part])
        loss = -torch.minimum(ratios * gains, ratios.clamp(1 - CLIP, 1 + CLIP) * gains).mean()
        loss += (values - torch.as_tensor(targets[part])).square().mean()
        loss += ENTROPY * (log_probs.exp() * log_probs).sum() / len(part)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def train(seconds, seed=0):
    torch.manual_seed(seed)
    network, rng = Network(), np.random.default_rng(seed)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    collector = cardhall.Collector(cardhall.self_play_env("big2", GAMES, skip_forced=True))
    collector.reset(seed)
    play(network, collector, rng)  # the first use compiles, which is no training time
    started = time.process_time()
    while (share_left := 1 - (time.process_time() - started) / seconds) > 0:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * share_left
        learn(network, optimizer, play(network, collector, rng), rng)

    @torch.no_grad()
    def score(choices):
        return network(choices.states, choices.moves, choices.rows)[0]

    return features.agent(score, name="self-play PPO")


if __name__ == "__main__":
    torch.set_num_threads(1)
    agent = train(float(sys.argv[1]) if sys.argv[1:] else 15)
    print(arena.evaluate("big2", agent, against="greedy", games=4000, workers=1))
