import json

import numpy as np
import pytest

from cardhall import InputError
from cardhall.agents.tensor_file import read_tensors, write_tensors


def with_header(path, change):
    write_tensors(path, {"a": np.zeros(4, np.float32)}, {"kind": "agent", "format": 1})
    data = path.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    change(header := json.loads(data[8:end]))
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data[end:])


def own(text):
    return lambda header: header["__metadata__"].update(cardhall=text)


@pytest.mark.parametrize(
    "change",
    [
        lambda header: header["a"].update(dtype="BF16", shape=[8]),
        lambda header: header["a"].update(dtype="F8_E4M3", shape=[16]),
        lambda header: header["a"].update(dtype="\x1b[2J\n"),
        lambda header: header["a"].update(shape=[4] + [1] * 99),
        lambda header: header["a"].update(shape=[2**62, 4]),
        lambda header: header.update(
            b={"dtype": "F32", "shape": [0, 2**63], "data_offsets": [16, 16]}
        ),
        lambda header: header["a"].update(data_offsets=[8, 0]),
        lambda header: header.pop("__metadata__"),
        own("{"),
        own("[" * 100_000),
        own("9" * 5000),
        own('{"kind": "agent", "format": [1]}'),
        own('{"kind": "agent", "format": true}'),
    ],
)
def test_a_damaged_header_is_one_line_that_names_the_file(change, tmp_path):
    with_header(path := tmp_path / "agent.safetensors", change)
    with pytest.raises(InputError, match=r"agent\.safetensors is (damaged|no cardhall)") as error:
        read_tensors(path, "agent", 1)
    assert str(error.value).isprintable()


@pytest.mark.parametrize(("free", "fits"), [(2**32, True), (2**29, False)])
def test_only_the_memory_limits_a_files_size(free, fits, tmp_path, monkeypatch):
    """The file is sparse, and its header wrong, so that nothing large is read."""
    monkeypatch.setattr("cardhall.support.memory._available_bytes", lambda: free)
    with (path := tmp_path / "wide.safetensors").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(InputError, match="is damaged" if fits else r"needs 2\.1 GB of memory"):
        read_tensors(path, "agent", 1)
