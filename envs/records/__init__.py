"""Games as JSON Lines: writing them, checking them, and turning them into training data."""

from cardhall.envs.records.decisions import Decisions, to_arrays, to_batches
from cardhall.envs.records.format import Record, read, record_of, records_of
from cardhall.envs.records.minari_dataset import to_minari
from cardhall.envs.records.replaying import replay, restore
from cardhall.envs.records.writer import Writer

__all__ = [
    "Decisions",
    "Record",
    "Writer",
    "read",
    "record_of",
    "records_of",
    "replay",
    "restore",
    "to_arrays",
    "to_batches",
    "to_minari",
]
