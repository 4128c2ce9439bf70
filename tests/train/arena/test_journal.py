import csv
import json
import shutil
from contextlib import nullcontext

import pytest

from cardhall import AgentError, InputError, agents, records
from cardhall.train import arena
from tests.games import ROOT
from tests.train.arena.stopping import First, Fragile, play


def lines(path):
    return sorted(path.read_text().splitlines())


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
