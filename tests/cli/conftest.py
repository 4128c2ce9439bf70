import io

import pytest

from cardhall.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns its output, or its errors if it is to fail."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert main(line.split() if isinstance(line, str) else line) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run
