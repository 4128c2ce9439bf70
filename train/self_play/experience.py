"""Plays a batch of games to their ends, and keeps the learner's decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from cardhall.agents import network
from cardhall.agents.features import Features
from cardhall.envs.arrays import Floats, Ints, where_true
from cardhall.envs.encoding import Encoding
from cardhall.envs.engine import Engine
from cardhall.envs.legal import LegalMoves
from cardhall.envs.players import EMPTY_SEAT, Player
from cardhall.train.runs.torch_network import Layers


@dataclass(eq=False)
class Experience:
    """Decisions that had more than one legal move."""

    whole: Floats  # (decisions, state and hidden features); the actor reads only the first part
    counts: Ints  # (decisions,) of legal moves
    moves: Floats  # (all their legal moves, move features)
    chosen: Ints  # (decisions,) among their own moves
    log_probs: Floats  # (decisions,)
    values: Floats  # (decisions, seats) the critic's, starting with the mover
    returns: Floats  # (decisions, seats)


@dataclass(frozen=True)
class Collector:
    layers: Layers
    features: Features
    encoding: Encoding[Any]
    gae_lambda: float

    @torch.no_grad()
    def play(
        self, engine: Engine[Any, Any], opponents: Sequence[Player], seating: Ints
    ) -> list[Experience]:
        """`seating` (games, seats) indexes `opponents`, and is EMPTY_SEAT for the learner."""
        turns = []
        while len(games := where_true(~engine.done)):
            movers, moves = seating[games, engine.seat[games]], np.zeros(len(games), np.int64)
            view = engine.view(games)
            free = view.legal.counts > 1
            moves[~free] = view.legal.moves[view.legal.offsets[:-1][~free]]
            for index, opponent in enumerate(opponents):
                if len(rows := where_true(free & (movers == index))):
                    moves[rows] = opponent.choose(view[rows])
            if len(rows := where_true(free & (movers == EMPTY_SEAT))):
                moves[rows], experience = self._decide(engine, games[rows])
                turns.append((games[rows], view.seat[rows], experience))
            engine.advance(moves, games)
        self._credit(turns, self.encoding.rewards(engine.outcome()) / self.encoding.reward_scale)
        return [experience for _, _, experience in turns]

    def _decide(self, engine: Engine[Any, Any], games: Ints) -> tuple[Ints, Experience]:
        view = engine.view(games, history=False)
        rows, actions = network.legal_actions(self.encoding.mask(view))
        states, moves = self.features(self.encoding.observe(view), rows, actions)
        summary = self.layers.summarise(torch.from_numpy(states))
        choice = self.layers.choice(summary, torch.from_numpy(moves), torch.from_numpy(rows))
        places = LegalMoves.from_rows(rows, np.arange(len(rows)), len(games))
        picks = places.best(choice.noisy())
        whole = np.hstack((states, self.features.hidden(engine, games)))
        values = network.judge(self.layers, torch.relu, torch.from_numpy(whole)).numpy()
        chosen, log_probs = picks - places.offsets[:-1], choice.log_probs.numpy()[picks]
        experience = Experience(whole, places.counts, moves, chosen, log_probs, values, 0 * values)
        return self.encoding.to_moves(view, actions[picks]), experience

    def _credit(self, turns: list[tuple[Ints, Ints, Experience]], payoffs: Floats) -> None:
        """Lambda-returns for all seats at once, backwards through each game's decisions."""
        players, targets = payoffs.shape[1], payoffs.copy()
        for games, seats, experience in reversed(turns):
            places = games[:, None], (seats[:, None] + np.arange(players)) % players
            experience.returns[:, :players] = returns = targets[places]
            values = experience.values[:, :players]
            targets[places] = values + self.gae_lambda * (returns - values)
