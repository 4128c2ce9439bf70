import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import cardhall
from cardhall import IllegalMoveError, InputError, agents
from cardhall.envs import big2, big_small
from cardhall.train import arena

LOWEST_IN_EVERY_FORM = """
from dataclasses import dataclass

def text(turn):
    return turn.legal[1] if turn.table and len(turn.legal) > 1 else turn.legal[0]

def cards(turn):
    return text(turn).lower().split()

def policy(view, rng):
    return [view.parse_move(text(view.readable(row))) for row in range(len(view))]

@dataclass
class Batched:
    def choose(self, view):
        return policy(view, None)

batched = Batched()
factory = lambda: batched
number = 3
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "my_bot.py").write_text(LOWEST_IN_EVERY_FORM)
    (tmp_path / "broken.py").write_text("1 / 0")
    (tmp_path / "model.zip").write_bytes(b"PK")
    (tmp_path / "bot.js").write_text("console.log(1)")
    (tmp_path / "empty").mkdir()
    return tmp_path


@pytest.mark.parametrize("place", ["my_bot", "my_bot.py"])
@pytest.mark.parametrize("form", ["text", "cards", "policy", "Batched", "batched", "factory"])
def test_a_users_agent_enters_in_any_form(folder, place, form):
    mine = arena.evaluate("big2", f"{place}:{form}", "greedy", 8)
    assert mine.payoff == arena.evaluate("big2", "lowest", "greedy", 8).payoff


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("gredy", "did you mean 'greedy'"),
        ("", "unknown big2 agent"),
        ("runs/none", "no run folder"),
        ("empty", "it has no agent.safetensors"),
        ("my_bot.py", "say which agent"),
        ("my_bot.py:nothing", "has nothing named 'nothing'"),
        ("my_bot.py:number", "is no agent"),
        ("missing.py:play", "no file at"),
        ("missing:play", "No module named 'missing'"),
        ("broken.py:play", "raised ZeroDivisionError"),
        ("./bot.js", "give the command that runs it, as in 'run:node ./bot.js'"),
        ("run:", "expected a command"),
        ("run:./bot.js", "it is not executable"),
        ("run:no-such-program", "no such program"),
        ("run:node 'bot.js", "No closing quotation"),
        ("model.zip", "opening one can run code"),
    ],
)
def test_an_agent_that_cannot_be_loaded_says_why(folder, agent, cause):
    with pytest.raises(InputError, match=cause):
        agents.load("big2", agent)


def test_a_plain_name_means_the_newest_version():
    assert agents.load("big2", " Expert").policy is agents.load("BIG 2", "expert-v1").policy


@pytest.mark.parametrize(
    ("game", "options"),
    [(big2.GAME, {}), (big2.GAME, {"actions": "full"}), (big_small.GAME, {"stakes": "exact"})],
)
def test_a_users_sb3_model_plays_and_its_seed_fixes_its_play(game, options):
    model = MaskablePPO("MlpPolicy", cardhall.sb3_env(game, **options), n_steps=64)
    first, second = (arena.evaluate(game, model, "random", 16) for _ in range(2))
    assert first == second


def test_a_model_that_learned_with_substitutes_is_scored_with_them():
    native = cardhall.sb3_env("big-small", illegal="substitute")
    for env in (native, gymnasium.make("cardhall/BigSmall-v0", illegal="substitute")):
        model = PPO("MlpPolicy", env, n_steps=64, seed=0)

        def act(observations, masks, model=model):
            return cardhall.envs.nearest_legal(model.predict(observations)[0], masks)

        by_hand = agents.from_network("big-small", act)
        scores = [arena.evaluate("big-small", each, "random", 16) for each in (model, by_hand)]
        assert scores[0].payoff == scores[1].payoff


def test_a_model_that_ignores_masks_is_refused():
    with pytest.raises(InputError, match="train it with MaskablePPO"):
        agents.load("big2", PPO("MlpPolicy", cardhall.sb3_env("big2"), n_steps=64))


@pytest.mark.parametrize("options", [{"chips": 200}, {"stakes": "exact"}, {"tracker": False}])
def test_act_fits_any_stake_to_the_envs_actions(options):
    env = gymnasium.make("cardhall/BigSmall-v0", illegal="raise", **options)
    agent = agents.load("big-small", "random", seed=0)
    for seed in range(10):
        (_, info), ended = env.reset(seed=seed), False
        while not ended:
            action = agent.act(env)
            assert info["action_mask"][action]
            _, _, ended, _, info = env.step(action)


def test_act_refuses_the_wrong_game_and_an_illegal_answer():
    env = big2.env()
    env.reset(seed=0)
    with pytest.raises(InputError, match="plays big-small, not big2"):
        agents.load("big-small", "counter").act(env)
    with pytest.raises(IllegalMoveError, match="the leader may not pass"):
        agents.load("big2", lambda view, rng: np.zeros(1, int)).act(env)


def test_importing_cardhall_loads_nothing_heavy_and_builds_no_table():
    code = (
        "import sys, cardhall;"
        "print({'torch', 'numba', 'scipy', 'matplotlib', 'PIL'} & sys.modules.keys() or None,"
        "cardhall.envs.big2.sets._sets.cache_info().currsize)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None 0\n"


def test_a_model_observes_as_in_the_env_that_it_was_trained_on():
    model = MaskablePPO("MlpPolicy", cardhall.sb3_env("big-small", tracker=False), n_steps=64)
    assert not agents.load("big-small", model).policy.encoding.tracker


@pytest.mark.parametrize("form", ["agent", "make"])
def test_a_network_from_a_file_keeps_the_name_that_it_was_given(folder, form):
    (folder / "net.py").write_text(
        "from cardhall.agents import from_network\n"
        "make = lambda name='mine': from_network('big2', lambda _, masks: masks.argmax(1), name)\n"
        "agent, unnamed = make(), make(None)\n"
    )
    assert agents.load("big2", f"net.py:{form}").name == "mine"
    assert agents.load("big2", "net.py:unnamed").name == "net.py:unnamed"
