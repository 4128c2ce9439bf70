"""A game from outside the package needs an engine, an encoding and one call."""

from dataclasses import dataclass

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test

import cardhall
from cardhall import envs
from cardhall.envs.adapters import openspiel
from cardhall.train import arena, ppo, self_play


@dataclass(frozen=True)
class Rules:
    players: int = 2


@dataclass(eq=False)
class State(envs.State):
    pile: np.ndarray


@dataclass(eq=False)
class View(envs.View):
    pile: np.ndarray

    def _legal_moves(self):
        mask = (np.arange(1, 4) <= self.pile[:, None]) & self.to_move[:, None]
        return envs.LegalMoves.from_rows(*mask.nonzero(), len(self))


class Nim(envs.Engine):
    """Move `n` takes `n + 1` cards from the pile, and whoever takes the last card wins."""

    rules_type = Rules

    def _blank(self, games):
        return State(*(np.zeros(games, kind) for kind in (np.uint64, int, bool, int)))

    def _deal(self, games, seeds, last_winner):
        self._state.pile[games], self._state.seat[games] = 7 + seeds % 4, 0

    def _view(self, games, seats, to_move):
        return View(self.rules, seats, to_move, self._state.pile[games])

    def _play(self, games, moves):
        self._state.pile[games] -= moves + 1
        self._state.done[games] = self._state.pile[games] == 0
        self._state.seat[games] ^= ~self._state.done[games]

    def _outcome(self, games):
        winner = self._state.seat[games]
        return envs.Outcome(games, np.where(winner[:, None] == [0, 1], 1, -1), winner)


@dataclass(frozen=True)
class Encoding(envs.Encoding):
    layout = envs.Layout(envs.Field("pile", (11,), "The cards left, one-hot."))
    action_count, worst_reward = 3, -1.0

    def _write(self, view, out):
        out[:] = view.pile[:, None] == np.arange(11)


@pytest.fixture(autouse=True)
def registered():
    cardhall.register_game(cardhall.Game("nim", Nim, Encoding))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_gets_the_adapters():
    api_test(pettingzoo.make("aec", "cardhall/nim-v0"))
    check_env(gymnasium.make("cardhall/Nim-v0").unwrapped, skip_render_check=True)
    assert gymnasium.make_vec("cardhall/Nim-v0", 5).reset(seed=0)[0].shape == (5, 11)


def test_it_gets_training_and_the_arena(tmp_path):
    settings = ppo.Settings(
        "nim", steps=20_000, envs=128, rollout=8, batch_size=128, width=48, checks=1, threads=1
    )
    trained = ppo.train(settings, tmp_path)
    field = [trained, "random", lambda turn: max(turn.pile % 4 - 1, 0)]
    ratings = arena.tournament("nim", field, 1000).ratings
    assert list(ratings) == ["<lambda>", str(trained), "random"]
    assert ratings[str(trained)].mean - ratings["random"].mean > 0.4


def test_it_gets_self_play(tmp_path):
    sizes = {"games": 150, "batch_size": 32, "width": 32, "checks": 1, "threads": 1, "workers": 1}
    trained = self_play.train(self_play.Settings("nim", steps=20_000, **sizes), tmp_path)
    assert arena.evaluate("nim", trained, "random", 1000).interval[0] > 0.5


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_gets_the_parts_for_a_new_algorithm():
    parallel_api_test(pettingzoo.make("parallel", "cardhall/nim-v0"))
    pyspiel.random_sim_test(openspiel.load("nim"), num_sims=3, serialize=False, verbose=False)
    games = cardhall.self_play_env("nim", 8, legal="padded", skip_forced=True, threads=2)
    collector, features = cardhall.Collector(games), cardhall.agents.MoveFeatures("nim")
    turns = collector.reset(seed=0)
    for _ in range(12):
        assert np.array_equal(features(games.view()).legal_actions, turns.legal_actions)
        turns = collector.step(np.maximum(turns.observation.argmax(axis=1) % 4 - 1, 0))
    batch = collector.take()
    piles = batch.observation.argmax(axis=1)
    assert piles.min() > 1
    assert np.array_equal(batch.returns, np.where(piles % 4, 1, -1))
