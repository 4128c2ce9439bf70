import gymnasium
import numpy as np
import pytest
import torch

from cardhall import AgentError, IllegalMoveError, InputError, agents
from cardhall.envs import big2, big_small
from cardhall.train import arena


def last_allowed(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def sampled(observations, masks):
    return torch.multinomial(torch.as_tensor(masks).float(), 1)[:, 0]


@pytest.mark.parametrize(
    ("game", "options"),
    [
        (big2.GAME, {}),
        (big2.GAME, {"actions": "full", "players": 3}),
        (big_small.GAME, {"tracker": False, "chips": 200}),
        (big_small.GAME, {"stakes": "exact"}),
    ],
)
def test_a_network_sees_and_plays_as_in_the_env_that_it_was_trained_on(game, options):
    env, seen = gymnasium.make(game.gymnasium_id, illegal="raise", **options), []

    def act(*arrays):
        seen.append(arrays)
        return last_allowed(*arrays)

    agent = agents.from_network(game, act, **options)
    (observation, info), ended = env.reset(seed=3), False
    while not ended:
        action = agent.act(env)
        np.testing.assert_equal(seen.pop(), (observation[None], info["action_mask"][None] == 1))
        assert action == np.flatnonzero(info["action_mask"])[-1]
        observation, _, ended, _, info = env.step(action)


def test_a_network_enters_the_arena_under_its_name():
    def highest_move(view, rng):
        return view.legal.best(view.legal.moves)

    agent = agents.from_network("big2", last_allowed, actions="full")
    score = arena.evaluate("big2", agent, "lowest", 16)
    assert score.agent == "last_allowed"
    assert score.payoff == arena.evaluate("big2", highest_move, "lowest", 16).payoff
    assert agents.from_network("big2", last_allowed, "mine").name == "mine"


@pytest.mark.parametrize(
    "agent",
    [
        agents.from_network("big2", sampled),
        agents.MoveFeatures("big2").agent(lambda choices: torch.rand(len(choices.moves))),
        lambda turn: turn.legal[torch.randint(len(turn.legal), ())],
        lambda view, rng: view.legal.best(torch.rand(len(view.legal.moves), requires_grad=True)),
    ],
)
def test_the_arenas_seed_fixes_what_torch_samples_and_leaves_its_generator_alone(agent):
    scores = []
    for seed in (1, 2):
        before = torch.manual_seed(seed).get_state()
        scores.append(arena.evaluate("big2", agent, "lowest", 16))
        assert torch.equal(torch.get_rng_state(), before)
    assert scores[0] == scores[1]


def test_a_seeded_agent_draws_anew_with_torch_at_each_turn():
    agent, view = agents.from_network("big2", sampled, seed=0), big2.Engine(seed=0).view()
    assert len({int(agent.choose(view)[0]) for _ in range(9)}) > 3


class OnGpu(torch.Tensor):
    """Like a tensor on a GPU, it becomes an array only through `cpu`."""

    def __array__(self, *_, **__):
        raise TypeError("use Tensor.cpu() first")

    def cpu(self):
        return self.as_subclass(torch.Tensor)


def on_gpu(values, dtype=None):
    return torch.as_tensor(values, dtype=dtype).as_subclass(OnGpu)


@pytest.mark.parametrize(
    "agent",
    [
        agents.from_network("big-small", lambda _, masks: on_gpu(masks.argmax(1))),
        agents.from_network("big-small", lambda _, masks: list(on_gpu(masks.argmax(1)))),
        agents.MoveFeatures("big-small").agent(lambda c: on_gpu(-c.actions, torch.bfloat16)),
        lambda view, rng: on_gpu(view.legal.best(on_gpu(-view.legal.moves, torch.bfloat16))),
    ],
)
def test_an_agent_may_answer_with_tensors_on_a_gpu_or_in_bfloat16(agent):
    own, plain = (
        arena.evaluate("big-small", each, "random", 8, workers=1, rounds=2)
        for each in (agent, lambda turn: turn.legal[0])
    )
    assert own.mean == plain.mean


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda _, masks: masks.argmin(axis=1), "illegal move: its mask rules out action"),
        (lambda _, masks: masks.argmax(axis=1) - masks.shape[1], "rules out action -"),
        (lambda _, masks: np.full(len(masks), 10**6), "rules out action 1000000"),
        (lambda _, masks: masks.argmax(axis=1) * 1.0, "whole-number action .* not float64"),
        (lambda _, masks: masks.astype(int), r"of shape \(\d+, 1470\)"),
    ],
)
def test_a_wrong_answer_stops_the_match_and_says_why(act, cause):
    with pytest.raises(AgentError, match=cause):
        arena.evaluate("big2", agents.from_network("big2", act), "lowest", 8)


def test_act_reports_a_masked_action_as_an_illegal_move():
    env = big2.env()
    env.reset(seed=0)
    with pytest.raises(IllegalMoveError, match="rules out action 0"):
        agents.from_network("big2", lambda *_: [0]).act(env)


def test_masks_keep_their_width_under_other_rules_that_fit():
    agent = agents.from_network("big-small", last_allowed, stakes="exact", rounds=4)
    assert arena.evaluate("big-small", agent, "counter", 8, rounds=2).games == 8
    with pytest.raises(AgentError, match=r"the model has \d+ actions, not"):
        arena.evaluate("big-small", agent, "counter", 8, rounds=6)


def test_a_bad_function_or_option_is_refused_at_once():
    with pytest.raises(InputError, match="expected a function"):
        agents.from_network("big2", "expert")
    with pytest.raises(InputError, match="did you mean 'actions'"):
        agents.from_network("big2", last_allowed, action="full")
