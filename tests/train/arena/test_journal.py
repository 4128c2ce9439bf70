import csv
import itertools
import json
import shutil
from contextlib import nullcontext

import numpy as np
import pytest

from cardhall import AgentError, InputError, agents, records
from cardhall.envs import big2
from cardhall.train import arena
from cardhall.train.arena.agents import ArenaAgent
from cardhall.train.arena.identity import traits_in_format_1, traits_of
from tests.games import ROOT


class Fragile:
    """Plays at random, and after so many calls fails late in a game."""

    name = "fragile"
    games_at_once = 8

    def __init__(self, fails_at=np.inf, error=KeyError):
        self.calls, self.fails_at, self.error = 0, fails_at, error
        self.agent = agents.load("big2", "random")

    def reseed(self, seed):
        self.agent.reseed(seed)

    def choose(self, view):
        self.calls += 1
        if self.calls >= self.fails_at and view.turns.max() > 72:
            raise self.error
        return self.agent.choose(view)


def lines(path):
    return sorted(path.read_text().splitlines())


def play(agent, record=None, game="big2", **options):
    return arena.evaluate(game, agent, "random", 96, workers=1, record=record, **options)


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_a_match_that_stops_twice_ends_with_the_same_numbers_and_records(tmp_path, journals, error):
    whole = play(steady := Fragile(), tmp_path / "whole.jsonl")
    record, kept = tmp_path / "games.jsonl", []
    for resume in (False, True):
        with pytest.raises((AgentError, KeyboardInterrupt)) as stop:
            play(
                Fragile(steady.calls // 3, error),
                record,
                resume=resume,
                deals=tmp_path / "d.csv",
            )
        kept.append(len(lines(record)))
        assert f"over {kept[-1]} finished games" in stop.value.__notes__[-1]
        assert len(lines(tmp_path / "d.csv")) == 1 + kept[-1]
    assert 0 < kept[0] < kept[1] < 96
    assert any(count % 8 for count in kept)  # so games were kept out of a task that failed
    resumed = play(last := Fragile(), record, resume=True)
    assert resumed == whole
    assert resumed.deals.payoffs.tolist() == whole.deals.payoffs.tolist()
    assert lines(record) == lines(tmp_path / "whole.jsonl")
    assert last.calls < 0.6 * steady.calls
    assert list(journals.iterdir()) == []


def test_games_that_end_in_a_worker_before_it_fails_are_kept(tmp_path):
    def late_failure(view, rng):
        assert view.turns.max() < 70
        return view.legal.sample(rng)

    with pytest.raises(AgentError, match="AssertionError"):
        arena.evaluate("big2", late_failure, "random", 400, workers=2, record=tmp_path / "g.jsonl")
    assert 0 < len(list(records.replay(tmp_path / "g.jsonl"))) < 100


def test_a_text_agent_is_not_asked_again_what_it_has_answered(tmp_path):
    def agent(fails_at=None):
        def ask(prompt):
            if len(asked) == fails_at:
                raise ConnectionError
            asked.append(prompt)
            return prompt.split("\n\n")[-2].splitlines()[1]

        return agents.from_text(ask, at_once=1)

    def match(agent, file, **options):
        rules = {"dealer_cards": 2, "chips": 2, "reduce_variance": True}
        return arena.evaluate(
            "big-small", agent, "champion-v1", 12, record=tmp_path / file, **rules | options
        )

    asked = []
    whole, needed = match(agent(), "whole.jsonl"), len(asked)
    asked.clear()
    with pytest.raises(AgentError, match="ConnectionError"):
        match(agent(fails_at=needed // 2), "games.jsonl")
    assert match(agent(), "games.jsonl", resume=True) == whole
    assert len(asked) == needed
    assert lines(tmp_path / "games.jsonl") == lines(tmp_path / "whole.jsonl")


@pytest.fixture
def stopped(tmp_path, journals):
    with pytest.raises(AgentError):
        play(Fragile(300), tmp_path / "games.jsonl")
    (journal,) = journals.iterdir()
    return journal


def test_a_kill_in_the_middle_of_a_write_loses_and_repeats_nothing(tmp_path, stopped):
    stopped.write_bytes(stopped.read_bytes()[:-20])
    assert play(Fragile(), tmp_path / "games.jsonl", resume=True) == play(Fragile())
    assert len(lines(tmp_path / "games.jsonl")) == 96


def test_a_damaged_journal_is_refused(tmp_path, stopped):
    stopped.write_bytes(stopped.read_bytes().replace(b'"payoff":[', b'"payoff":[1', 1))
    with pytest.raises(InputError, match="damaged on line 3"):
        play(Fragile(), tmp_path / "games.jsonl", resume=True)


@pytest.mark.parametrize("options", [{"seed": 1}, {"players": 3}, {"precision": 1}])
def test_another_match_cannot_resume_into_the_record(tmp_path, stopped, options):
    before = lines(tmp_path / "games.jsonl")
    with pytest.raises(InputError, match="no unfinished match with these options"):
        play(Fragile(), tmp_path / "games.jsonl", resume=True, **options)
    assert (lines(tmp_path / "games.jsonl"), stopped.exists()) == (before, True)


def test_a_refusal_says_which_option_changed(tmp_path, stopped):
    with pytest.raises(InputError, match="had seed 0, not 1"):
        play(Fragile(), tmp_path / "games.jsonl", resume=True, seed=1)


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


@pytest.mark.parametrize("record", [None, "games.jsonl"])
def test_a_journal_belongs_to_the_match_that_is_at_work(tmp_path, journals, monkeypatch, record):
    monkeypatch.setattr("cardhall.train.arena.journal._SECONDS_BEFORE_WRITING", 0)
    record = record and tmp_path / record

    class Meddler(Fragile):
        def choose(self, view):
            if self.calls == 200:
                with pytest.raises(InputError, match="another process is playing"):
                    play(Fragile(), record, resume=True)
                with pytest.raises(InputError, match="another") if record else nullcontext():
                    play(Fragile(), record)
                seen.extend(journals.iterdir())
            return super().choose(view)

    seen = []
    play(Meddler(), record)
    assert len(seen) == 1


def test_a_match_needs_no_journal(tmp_path, journals, capsys):
    journals.write_text("a file, where the folder should be")
    assert play("lowest", tmp_path / "games.jsonl") == play("lowest")
    assert "cannot be resumed" in capsys.readouterr().err


def test_each_game_has_a_row_that_leads_to_its_record(tmp_path):
    files = {"record": tmp_path / "games.jsonl", "deals": tmp_path / "deals.csv"}
    pair = arena.compare("big2", "random", "random", "random", 12, 5, **files)
    rows = list(csv.DictReader(files["deals"].read_text().splitlines()))
    recorded = {
        (each["names"][each["scored"]], each["deal"], each["scored"]): each
        for each in map(json.loads, lines(files["record"]))
    }
    assert len(rows) == len(recorded) == 24
    for row in rows:
        record = recorded[row["agent"], row["deal"], int(row["seat"])]
        assert record["expect"]["payoffs"][record["scored"]] == int(row["payoff"])
        assert record["hands"] == recorded["random#1", row["deal"], 0]["hands"]
        assert record["names"].count("random#3") == 3
    deals = pair.agent.deals
    assert deals.ids == ["s5-d0", "s5-d1", "s5-d2"]
    assert deals.payoffs.ravel().tolist() == [int(row["payoff"]) for row in rows[:12]]
    assert deals.payoffs.mean() == pair.agent.mean


class First:
    name, games_at_once, tasks = "first", 4, 0

    def reseed(self, seed):
        self.tasks += 1

    def choose(self, view):
        return view.legal.moves[view.legal.offsets[:-1]]


@pytest.mark.parametrize(
    ("game", "rules"), [("big2", {"preset": "taiwan", "players": 3}), ("big-small", {"rounds": 10})]
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_match_that_an_earlier_release_left_unfinished_resumes(
    version, game, rules, journals, monkeypatch
):
    monkeypatch.chdir("/")  # the working folder is part of a journal's name
    whole = arena.evaluate(game, fresh := First(), "random", 24, workers=1, **rules)
    shutil.copytree(ROOT / f"tests/formats/journals-{version}", journals, dirs_exist_ok=True)
    resumed = arena.evaluate(game, last := First(), "random", 24, workers=1, resume=True, **rules)
    assert resumed == whole
    assert last.tasks == fresh.tasks - 4 + (version > 1)  # one is played again, to know the agent


def test_a_match_against_the_champion_of_an_earlier_release_is_refused(journals, monkeypatch):
    monkeypatch.chdir("/")
    shutil.copytree(ROOT / "tests/formats/journals-1-champion", journals, dirs_exist_ok=True)
    options = {"workers": 1, "resume": True, "rounds": 2, "dealer_cards": 2}
    with pytest.raises(InputError, match="cannot resume: champion has changed: its version"):
        arena.evaluate("big-small", First(), "champion", 24, **options)


def test_a_match_is_refused_once_a_name_means_a_newer_version(monkeypatch):
    class Failing(First):
        def choose(self, view):
            assert self.tasks < 4
            return super().choose(view)

    def against_expert(agent, **options):
        return arena.evaluate("big2", agent, "expert", 96, workers=1, **options)

    with pytest.raises(AgentError):
        against_expert(Failing())
    monkeypatch.setitem(big2.GAME.agents, "expert-v2", big2.GAME.agents["greedy"])
    with pytest.raises(InputError, match="cannot resume: expert has changed: its version"):
        against_expert(First(), resume=True)


@pytest.mark.parametrize("exact", ["champion-v2", "expert-v1", "search-v2"])
def test_in_format_1_a_name_meant_the_version_of_that_release(exact):
    short, meant = (ArenaAgent.of(big2.GAME, name) for name in (exact[:-3].title(), exact))
    assert traits_in_format_1(short) == traits_of(meant)
