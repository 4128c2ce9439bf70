"""Files that an earlier cardhall wrote still open whole. A sample is never rewritten.

Stored agents play in agents/test_saved.py, stored runs resume in the trainers' tests, and the
room's database is in room/test_store.py.
"""

import csv
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from cardhall import records
from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver import FittedValues
from cardhall.cli import main
from cardhall.envs.big2 import Rules
from cardhall.train import arena, ppo
from cardhall.train.big_small.best_response import exploitability
from cardhall.train.curve import read_curve
from cardhall.train.runs.folder import RETIRED, RunFolder

HERE = Path(__file__).parent


def samples(pattern):
    found = sorted(HERE.glob(pattern))
    assert found
    return pytest.mark.parametrize("path", found, ids=lambda path: str(path.relative_to(HERE)))


def objects_in(text):
    return [json.loads(line) for line in text.splitlines()]


def holds(whole, part):
    """A later release may add keys, but must keep every one that was stored."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], each) for key, each in part.items())
    return json.loads(json.dumps(whole)) == part


@samples("*-records-*.jsonl")
def test_stored_records_replay_with_nothing_lost(path):
    stored = objects_in(path.read_text("utf-8"))
    for fields, (record, outcome) in zip(stored, records.replay(path), strict=True):
        assert holds(outcome, fields.get("expect", {"finished": False}))
        engine = records.restore(record)
        again = records.record_of(record.game, engine, bet=record.bet, names=record.names)
        assert holds(again | {"format": fields["format"]}, fields)
    assert len(records.to_arrays(path)) == sum(len(each["moves"]) for each in stored)


def test_stored_records_of_format_2_have_their_rules():
    stored = records.read(HERE / "big2-records-2.jsonl")
    assert [record.rules for record in stored] == [
        Rules(preset="taiwan"),
        Rules(preset="taiwan", players=3, triples=True),
        Rules(preset="hong-kong"),
        Rules(preset="patwa", players=2),
        Rules(suits="SHCD", flushes="top", opening="lowest-alone"),
    ]


@samples("*-positions-*.jsonl")
def test_stored_positions_have_their_values(path, capsys):
    assert main(["solve", str(path), "--json"]) == 0
    values = [each["value"] for each in objects_in(capsys.readouterr().out)]
    expected = [each["expect"]["value"] for each in objects_in(path.read_text())]
    assert values == pytest.approx(expected)


@samples("*/curve.csv")
def test_a_stored_curve_gives_every_column(path, tmp_path):
    rows = list(csv.DictReader(path.read_text().splitlines()))
    typed = [{k: text if k == "against" else float(text) for k, text in r.items()} for r in rows]
    assert list(read_curve(path.parent).points) == typed
    shutil.copy(path, tmp_path)
    assert list(read_curve(tmp_path).points) == typed


@samples("*/curve.csv")
def test_a_stored_run_keeps_every_setting(path):
    stored = json.loads(path.with_name("settings.json").read_text())
    settings = RunFolder.open(path.parent).settings
    retired = RETIRED if settings.algo == "self-play" else set()
    kept = {name: stored[name] for name in stored.keys() - retired}
    assert holds(asdict(settings) | {"algo": settings.algo, "format": stored["format"]}, kept)


@samples("*/curve.csv")
def test_a_stored_run_means_the_same_whatever_the_defaults_become(path, monkeypatch):
    settings = RunFolder.open(path.parent).settings
    init = type(settings).__init__
    monkeypatch.setattr(init, "__kwdefaults__", dict.fromkeys(init.__kwdefaults__, "changed"))
    assert RunFolder.open(path.parent).settings == settings


@samples("*-2/agent.safetensors")
def test_a_stored_agent_still_plays_well_under_its_house_rules(path):
    rules = RunFolder.open(path.parent).settings.rules
    assert arena.evaluate("big2", path, "random", 400, workers=1, **rules).interval[0] > 0.3


def test_a_run_stored_under_house_rules_resumes_with_what_it_had_learned(tmp_path):
    run = shutil.copytree(HERE / "big2-run-2", tmp_path / "run")
    ppo.resume(run, steps=20_481, rules={"preset": "taiwan"})
    first, _, last = (point["mean"] for point in read_curve(run).points[::2])
    assert first < 0 < last


@samples("*-fit-*/values.safetensors")
def test_stored_values_still_play_close_to_equilibrium(path):
    values = FittedValues.load(path)
    assert exploitability(Champion(0, values), values.rules).mean < 0.03  # 0.06 before the fit


@samples("*-fit-*")
def test_a_stored_fit_carries_on_with_what_it_had_finished(path, tmp_path):
    stored = json.loads((path / "settings.json").read_text())
    shutil.copytree(path, tmp_path / "variant")
    flags = [f"--rule={name}={value}" for name, value in stored["rules"].items()]
    settings = [f"--{n.replace('_', '-')}={stored[n]}" for n in ("exact_rounds", "effort", "seed")]
    for given in (flags, flags + settings):
        assert main(["fit", "--out", str(tmp_path), *given]) == 0
    kept, carried_on = (
        FittedValues.load(each).networks[1].layers
        for each in (path / "values.safetensors", tmp_path / "variant.safetensors")
    )
    assert [each.tobytes() for each in carried_on] == [each.tobytes() for each in kept]
