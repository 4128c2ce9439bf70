"""Stored records of format 2 keep their rules. test_samples.py replays them with the others."""

from pathlib import Path

from cardhall import records
from cardhall.envs.big2 import Rules


def test_stored_records_of_format_2_have_their_rules():
    stored = records.read(Path(__file__).with_name("big2-records-2.jsonl"))
    assert [record.rules for record in stored] == [
        Rules(preset="taiwan"),
        Rules(preset="taiwan", players=3, triples=True),
        Rules(preset="hong-kong"),
        Rules(preset="patwa", players=2),
        Rules(suits="SHCD", flushes="top", opening="lowest-alone"),
    ]
