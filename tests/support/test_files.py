import errno
import pickle

import pytest

from cardhall import InputError
from cardhall.support.files import write_atomically
from tests.full_disk import largest_file


def test_a_full_disk_names_the_file_and_leaves_it_as_it_was(tmp_path):
    path = tmp_path / "agent.bin"
    path.write_bytes(b"old")
    with largest_file(10), pytest.raises(InputError) as caught:
        write_atomically(path, bytes(100))
    from_a_worker = pickle.loads(pickle.dumps(caught.value))
    assert str(from_a_worker) == f"cannot write {path}: File too large"
    assert from_a_worker.errno == errno.EFBIG
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_link_stays_a_link_and_its_file_keeps_its_permissions(tmp_path):
    page, link = tmp_path / "page.md", tmp_path / "link.md"
    page.touch(0o600)
    link.symlink_to(page)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (page.read_bytes(), page.stat().st_mode & 0o777) == (b"new", 0o600)
