import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import cardhall
from cardhall.envs.big2.switches import PRESETS
from cardhall.envs.core.view import View
from examples import nim

VARIANTS = [
    *(("big2", {"preset": preset}) for preset in PRESETS),
    ("big2", {"players": 2, "seat": 1}),
    ("big-small", {"rounds": 4}),
    ("big-small", {"rounds": 4, "reward": "chips"}),
    (nim.GAME, {}),
]
each_variant = pytest.mark.parametrize(("game", "options"), VARIANTS, ids=str)


def play(env, seed, choose):
    """The prompts, the return and the infos of a game."""
    prompt, info = env.reset(seed=seed)
    prompts, total, infos, over = [prompt], 0.0, [], False
    while not over:
        prompt, reward, over, _, info = env.step(choose(info["legal"]))
        prompts.append(prompt)
        infos.append(info)
        total += reward
    return prompts, total, infos


@pytest.mark.parametrize("game", ["big2", "big-small", nim.GAME], ids=str)
@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checker(game):
    check_env(cardhall.text_env(game))


@each_variant
def test_it_plays_the_game_that_the_numeric_env_plays(game, options):
    words = cardhall.text_env(game, lost=False, **options)
    exact = {"stakes": "exact"} if game == "big-small" else {}
    numbers = cardhall.entry_points.single_env(game, **exact, **options)
    prompts, total, infos = play(words, 3, lambda legal: f"I see.\n**Move:** {legal[-1].lower()}")
    numbers.reset(seed=3)
    for prompt, info in zip(prompts, infos, strict=False):
        turn = numbers.view().readable()
        assert (prompt, info["move"]) == (turn.prompt(), turn.legal[-1])
        _, reward, over, _, last = numbers.step(numbers.text_to_action(info["move"]))
    assert over
    assert (total, infos[-1]["payoff"]) == (reward, last["payoff"])
    assert not any(info["illegal_action"] or "lost" in info for info in infos)


def test_a_stake_that_has_no_action_id_is_played_as_written():
    env = cardhall.text_env("big-small", chips=1000, lost=False)
    _, info = env.reset(seed=0)
    while "big 0" not in info["legal"]:
        *_, info = env.step(info["legal"][0])
    assert env.step("big 777")[4]["move"] == "big 777"
    assert env.view().readable().history[-1][2] == "big 777"


@each_variant
def test_no_game_of_legal_moves_returns_less_than_a_forfeit(game, options):
    env, rng = cardhall.text_env(game, lost=False, **options), np.random.default_rng(0)
    _, forfeit, (info,) = play(env, 0, lambda legal: "Let me think about it.")
    assert info["illegal_action"]
    assert (info["move"], info["legal"]) == ("", [])
    assert "Move: " in info["refusal"]
    for seed in range(3):
        assert forfeit <= play(env, seed, lambda legal: legal[0])[1]
        assert forfeit <= play(env, seed, lambda legal: legal[rng.integers(len(legal))])[1]
    with pytest.raises(cardhall.InputError, match="call reset"):
        env.step("pass")


@pytest.mark.parametrize(("game", "rules"), [("big2", {"players": 2}), ("big-small", {})])
def test_an_unreadable_reply_loses_at_least_as_much_as_any_legal_move(game, rules):
    env, checked = cardhall.text_env(game, **rules), 0
    _, info = env.reset(seed=1)
    while legal := info["legal"]:
        if len(legal) <= 12 and checked < 3:
            lost = np.array([copy.deepcopy(env).step(move)[4]["lost"] for move in legal])
            values = cardhall.agents.move_values(game, env.view())
            assert lost - lost.min() == pytest.approx(values.max() - values, abs=1e-8)
            assert copy.deepcopy(env).step(None)[4]["lost"] >= lost.max()
            checked += len(legal) > 1
        *_, info = env.step(legal[0])
    assert checked


def test_the_champions_own_moves_lose_nothing():
    env, champion = cardhall.text_env("big2"), cardhall.agents.load("big2", "champion")
    *_, infos = play(env, 0, lambda _: env.view().move_text(champion.choose(env.view())[0]))
    assert {info["lost"] for info in infos} == {0.0}


def test_without_a_champion_there_is_no_price():
    *_, infos = play(cardhall.text_env(nim.GAME, "perfect"), 0, lambda legal: legal[0])
    assert not any("lost" in info for info in infos)


def test_it_can_raise_and_leave_the_game_as_it_was():
    env = cardhall.text_env("big2", illegal="raise", lost=False)
    prompt, info = env.reset(seed=0)
    absent = next(
        card for card in ("3D", "3C", "3H", "4D") if card not in env.view().readable().hand
    )
    with pytest.raises(cardhall.IllegalMoveError, match=f"{absent} is not a legal move"):
        env.step(f"Move: {absent}")
    assert env.view().readable().prompt() == prompt
    assert env.step(info["legal"][0])[4]["refusal"] == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [({"illegal": "substitute"}, "illegal must be"), ({"version": 9}, "version must be")],
)
def test_bad_options_are_refused_when_it_is_made(options, message):
    with pytest.raises(cardhall.InputError, match=message):
        cardhall.text_env("big2", **options)


def test_a_game_without_prompts_is_refused(monkeypatch):
    monkeypatch.setattr(nim.View, "readable", View.readable)
    with pytest.raises(cardhall.InputError, match="nim has no prompts"):
        cardhall.text_env(nim.GAME)


def test_unseeded_copies_play_games_of_their_own():
    env = cardhall.text_env("big2")
    copies = env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert len({each.reset()[0] for each in copies}) == 3
    assert len({each.reset(seed=5)[0] for each in copies}) == 1


def test_gymnasiums_vector_envs_hand_over_whole_prompts():
    makers = [lambda: cardhall.text_env("big2", lost=False)] * 2
    envs = gymnasium.vector.SyncVectorEnv(makers)
    prompts, infos = envs.reset(seed=0)
    assert prompts[1] == makers[0]().reset(seed=1)[0]
    assert envs.step((infos["legal"][0][0], "?"))[2].tolist() == [False, True]
    with pytest.raises(ValueError, match="shared_memory"):
        gymnasium.vector.AsyncVectorEnv(makers)
