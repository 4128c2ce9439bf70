import errno
import io
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cardhall import InputError, records
from cardhall.envs import big2
from tests.full_disk import largest_file
from tests.games import cases

CASE = cases("big_small_games.jsonl")[0]


def test_a_writer_that_is_killed_leaves_every_finished_record_readable(tmp_path):
    path = tmp_path / "games.jsonl"
    command = "evaluate big2 random --against random --games 100000000 --workers 1 --record"
    with subprocess.Popen([sys.executable, "-m", "cardhall", *command.split(), path]) as process:
        while process.poll() is None and not (path.exists() and path.stat().st_size > 100_000):
            time.sleep(0.005)
        process.kill()
    read = []
    whole_lines = path.read_bytes().count(b"\n")
    replayed = records.replay(path)
    read.extend(next(replayed)[1]["winner"] for _ in range(whole_lines))
    assert len(read) > 100


def test_writing_appends_even_after_a_last_line_with_no_end(tmp_path):
    path = tmp_path / "games.jsonl"
    path.write_text(json.dumps(CASE))
    records.Writer(path).write(CASE, CASE)
    assert len(list(records.replay(path))) == 3


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(CASE)[:-9].encode(),
        json.dumps([CASE]).encode(),
        json.dumps(CASE).encode("utf-16"),
        b"my notes\n",
    ],
    ids=["cut off", "array", "utf-16", "no records"],
)
def test_a_file_that_could_not_be_read_back_is_left_alone(tmp_path, content):
    path = tmp_path / "games.jsonl"
    path.write_bytes(content)
    with pytest.raises(InputError, match="does not end with a whole record"):
        records.Writer(path)
    assert path.read_bytes() == content


def test_a_record_that_only_half_fits_on_the_disk_costs_no_other_record(tmp_path):
    path = tmp_path / "games.jsonl"
    writer = records.Writer(path)
    writer.write(CASE)
    one = path.read_bytes()
    with largest_file(len(one) * 5 // 2), pytest.raises(OSError, match=r"games\.jsonl.*too large"):
        writer.write(CASE, CASE)
    assert path.read_bytes() == one * 2
    writer.write(CASE)
    assert len(list(records.replay(path))) == 3


def test_taking_back_a_cut_record_spares_one_that_another_writer_has_added(tmp_path, monkeypatch):
    path = tmp_path / "games.jsonl"
    writer = records.Writer(path)

    class CutShort(io.FileIO):
        def write(self, line):
            if len(line) == 1:
                raise OSError(errno.ENOSPC, "No space left on device")
            written = super().write(line[:20])
            monkeypatch.undo()
            writer.write(CASE)
            return written

    monkeypatch.setattr(Path, "open", lambda path, mode, **_: CutShort(path, mode))
    with pytest.raises(OSError, match="No space"):
        writer.write(CASE)
    assert len(list(records.replay(path))) == 1


def test_a_record_that_could_not_be_read_is_not_written(tmp_path):
    engine = big2.Engine(seed=0)
    with pytest.raises(InputError, match="bet must be"):
        records.record_of("big2", engine, bet=10**13)
    wordy = records.record_of("big2", engine, names=["a" * 2**18] * 4)
    with pytest.raises(InputError, match="must be shorter"):
        records.Writer(tmp_path / "games.jsonl").write(wordy)
    assert not (tmp_path / "games.jsonl").read_bytes()
