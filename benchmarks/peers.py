"""The nearest games in other libraries, each driven the quickest way that we know."""

import random
import warnings

import jax
import pettingzoo
import pgx
import pyspiel
import rlcard
from open_spiel.python.observation import make_observation
from pgx.experimental import act_randomly, auto_reset

from benchmarks import workloads
from benchmarks.timing import Workload

CARD_GAMES = ("leduc_holdem", "texas_holdem", "gin_rummy", "hanabi")


def open_spiel(name: str) -> Workload:
    game = pyspiel.load_game(name)
    observer = make_observation(game)  # fills an array, which is quicker than observation_tensor

    def play() -> int:
        state, decisions = game.new_initial_state(), 0
        while (player := state.current_player()) != terminal:
            if player >= 0:
                observer.set_from(state, player)
                state.apply_action(random.choice(state.legal_actions()))
                decisions += 1
            elif player == chance:  # the deal, which is uniform in both games
                state.apply_action(random.choice(state.legal_actions()))
            else:
                for seat in seats:
                    observer.set_from(state, seat)
                state.apply_actions([random.choice(state.legal_actions(seat)) for seat in seats])
                decisions += len(seats)
        return decisions

    terminal, chance = int(pyspiel.PlayerId.TERMINAL), int(pyspiel.PlayerId.CHANCE)
    seats = range(game.num_players())
    return play


def rlcard_doudizhu() -> Workload:
    env = rlcard.make("doudizhu", {"seed": 0})

    def play() -> int:
        (state, _), decisions = env.reset(), 0
        while not env.is_over():
            state, _ = env.step(random.choice(list(state["legal_actions"])))
            decisions += 1
        return decisions

    return play


def pettingzoo_card_games() -> dict[str, Workload]:
    ids = [name for name in pettingzoo.aec_registry if any(game in name for game in CARD_GAMES)]
    with warnings.catch_warnings(action="ignore"):
        envs = {name.removeprefix("classic/"): pettingzoo.make("aec", name) for name in ids}
    return {f"PettingZoo {name}": workloads.aec(env) for name, env in envs.items()}


def pgx_leduc(games: int) -> Workload:
    env, key = pgx.make("leduc_holdem"), jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, games))
    step_all = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def decide(state: pgx.State, key: jax.Array) -> tuple[pgx.State, jax.Array]:
        key, to_choose, to_deal = jax.random.split(key, 3)
        actions = act_randomly(to_choose, state.legal_action_mask)
        return step_all(state, actions, jax.random.split(to_deal, games)), key

    def step() -> int:
        nonlocal state, key
        state, key = jax.block_until_ready(decide(state, key))
        return games

    return step
