import itertools
import shutil
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from cardhall import AgentError, InputError, agents
from cardhall.envs import big2
from cardhall.train import arena
from cardhall.train.arena.matches import play_against
from cardhall.train.arena.runner import MatchRunner
from examples import nim
from tests.games import ROOT
from tests.train.arena.stopping import First, play


def sweep_member(setting, calls=np.inf):
    """All have one label. `setting` is a number or weights, and picks among the legal moves."""
    made = []

    def policy(view, rng):
        made.append(1)
        if len(made) > calls:
            raise KeyboardInterrupt
        return view.legal.moves[view.legal.offsets[:-1] + int(np.sum(setting)) % view.legal.counts]

    policy.games_at_once = 8
    return policy


@pytest.mark.parametrize(
    ("first", "second", "change"),
    [(1, 2, "no longer plays"), (np.ones(1), np.ones(1) + 1e-3, "its weights in setting")],
)
def test_agents_of_one_label_keep_their_own_journals(journals, first, second, change):
    with pytest.raises(KeyboardInterrupt):
        play(sweep_member(first, calls=100))
    with pytest.raises(InputError, match=f"cannot resume: policy .*{change}"):
        play(sweep_member(second), resume=True)
    whole = play(sweep_member(second))
    with pytest.raises(KeyboardInterrupt):
        play(sweep_member(second, calls=100))
    assert len(list(journals.iterdir())) == 2
    assert play(sweep_member(first), resume=True) == play(sweep_member(first))
    assert play(sweep_member(second), resume=True) == whole
    assert list(journals.iterdir()) == []


def test_an_agent_with_random_numbers_of_its_own_resumes(capsys):
    def agent(calls):
        own, policy = np.random.default_rng(), sweep_member(0, calls)
        return lambda view, rng: policy(view, rng) * 0 + view.legal.sample(own)

    with pytest.raises(KeyboardInterrupt):
        play(agent(60))
    assert play(agent(np.inf), resume=True).games == 96
    assert "nothing to resume" not in capsys.readouterr().err


def test_another_model_behind_one_function_is_refused(capsys):
    def agent(model, api_key, fails=False):
        def ask(prompt):
            if fails and "Round 2" in prompt:
                raise ConnectionError(model, api_key)
            return prompt.split("\n\n")[-2].splitlines()[1]

        return agents.from_text(ask)

    match = {"game": "big-small", "rounds": 2}
    with pytest.raises(AgentError):
        play(agent("small", "old", fails=True), **match)
    with pytest.raises(InputError, match="ask has changed: its model"):
        play(agent("large", "old"), resume=True, **match)
    play(agent("small", "new"), resume=True, **match)
    assert "nothing to resume" not in capsys.readouterr().err


def picking(max_tokens):
    return lambda moves: moves[max_tokens]


@pytest.mark.parametrize(
    ("first", "second", "change"),
    [
        (picking(0), picking(-1), "its setting pick.max_tokens"),
        (lambda moves: moves[0], lambda moves: moves[-1], "its code"),
        (lambda moves: moves[0], lambda moves: next(iter(moves)), None),
    ],
)
def test_a_text_agent_may_be_mended_only_if_it_still_answers_the_same(first, second, change):
    def agent(pick, calls):
        def ask(prompt):
            next(calls)
            return pick(prompt.split("\n\n")[-2].splitlines()[1:])

        return agents.from_text(ask, at_once=1)

    match = {"game": "big-small", "rounds": 2}
    with pytest.raises(AgentError):
        play(agent(first, iter(range(40))), **match)
    with pytest.raises(InputError, match=f"ask has changed {change}") if change else nullcontext():
        resumed = play(agent(second, itertools.count()), resume=True, **match)
        assert resumed == play(agent(second, itertools.count()), **match)


def test_what_a_text_agent_changes_in_play_is_no_part_of_its_identity():
    class Model:
        calls, cost, errors = 0, 0.0, 0

        def __call__(self, prompt):
            if self.calls == 40 and not self.errors:
                self.errors += 1
                raise ConnectionError
            self.calls, self.cost = self.calls + 1, self.cost + 0.1
            return prompt.split("\n\n")[-2].splitlines()[1]

    match = {"game": "big-small", "rounds": 2}
    agent = agents.from_text(model := Model(), at_once=1)
    with pytest.raises(AgentError):
        play(agent, **match)
    resumed, calls = play(agent, resume=True, **match), model.calls
    assert resumed == play(agent, **match)
    # Three games wait for each reply that is under way, and only their calls can be cut off.
    assert calls - (model.calls - calls) <= 3


def test_a_text_agents_opponent_that_was_rewritten_is_refused(tmp_path):
    def ask(prompt):
        next(calls)
        return prompt.split("\n\n")[-2].splitlines()[1]

    def match(place, **options):
        (file := tmp_path / "other.py").write_text(f"play = lambda turn: turn.legal[{place}]")
        return arena.evaluate(
            "big2", agents.from_text(ask, at_once=1), f"{file}:play", 8, **options
        )

    calls = iter(range(20))
    with pytest.raises(AgentError):
        match("-1")
    calls = itertools.count()
    with pytest.raises(InputError, match="play has changed its code"):
        match("0", resume=True)
    assert match("0 - 1", resume=True) == match("-1")


def test_a_match_against_the_champion_of_an_earlier_release_goes_on_against_it(
    journals, monkeypatch, capsys
):
    monkeypatch.chdir("/")
    shutil.copytree(ROOT / "tests/formats/journals-1-champion", journals, dirs_exist_ok=True)
    options = {"workers": 1, "rounds": 2, "dealer_cards": 2}
    resumed = arena.evaluate("big-small", First(), "champion", 24, resume=True, **options)
    assert capsys.readouterr().err == (
        "cardhall: champion stays champion-v2, which it was when this match began\n"
    )
    assert (resumed.against, resumed.games) == ("champion", 24)
    assert not list(journals.glob("*.jsonl"))


class FailsLater(First):
    def choose(self, view):
        assert self.tasks < 4
        return super().choose(view)


def against_expert(agent, resume=False):
    return arena.evaluate("big2", agent, "expert", 96, workers=1, resume=resume)


def against_greedy_and_then_expert(agent, resume=False):
    with MatchRunner(96, workers=1, resume=resume) as runner:
        return [
            play_against(runner, big2.GAME, [agent], against, 0, {})
            for against in ("greedy", "expert")
        ]


@pytest.mark.parametrize("scores", [against_expert, against_greedy_and_then_expert])
def test_a_resumed_call_keeps_its_opponents_when_a_name_means_a_newer_one(scores, monkeypatch):
    unbroken = scores(First())
    with pytest.raises(AgentError):
        scores(FailsLater())
    monkeypatch.setitem(big2.GAME.agents, "expert-v2", big2.GAME.agents["lowest"])
    assert scores(First(), resume=True) == unbroken
    assert scores(First()) != unbroken


def test_a_game_of_ones_own_has_versions_of_its_own():
    game = replace(nim.GAME, agents={"champion-v1": (lambda view, rng: view.legal.sample(rng), "")})
    assert arena.evaluate(game, "champion", "random", 8, workers=1).games == 8


def test_a_match_against_a_version_that_is_gone_is_refused(monkeypatch):
    with monkeypatch.context() as newer:
        newer.setitem(big2.GAME.agents, "expert-v2", big2.GAME.agents["lowest"])
        with pytest.raises(AgentError):
            against_expert(FailsLater())
    with pytest.raises(InputError, match="expert stands for expert-v2 here"):
        against_expert(First(), resume=True)


def test_an_attempt_that_played_nothing_binds_no_version(monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        against_expert(sweep_member(0, calls=0))
    monkeypatch.setitem(big2.GAME.agents, "expert-v2", big2.GAME.agents["lowest"])
    with pytest.raises(KeyboardInterrupt):
        against_expert(sweep_member(0, calls=150), resume=True)
    assert against_expert(sweep_member(0), resume=True) == against_expert(sweep_member(0))
