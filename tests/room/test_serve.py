"""`cardhall serve`."""

import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

from cardhall.cli import main
from tests.room.clients import PATIENCE, Client, fetch, open_socket

WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["anyio", "starlette", "uvicorn", "websockets"]))
from cardhall.cli import main
assert main(["agents"]) == 0
sys.exit(main(["serve"]))
"""


def test_serve_needs_no_set_up_and_stops_on_an_interrupt(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    command = [sys.executable, "-m", "cardhall", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            assert "<title>cardhall" in fetch(process.stdout.readline().split()[-1])
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
        finally:
            process.kill()
    assert [file.name for file in (tmp_path / ".cardhall").iterdir()] == ["room.sqlite"]


def test_agents_processes_do_not_import_from_the_working_folder_first(tmp_path):
    for module in ("random", "select"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit")
    # As the installed command does, -P leaves the working folder out of the room's own path.
    command = [sys.executable, "-P", "-m", "cardhall", "serve", "--port=0", "--pace=0", "--data=."]
    with subprocess.Popen(command, stdout=PIPE, text=True, cwd=tmp_path) as process:
        try:
            with open_socket(process.stdout.readline().split()[-1]) as socket:
                north = Client(socket, "North")
                north.ask("open", game="big-small")
                for seat in (0, 1):
                    north.ask("agent", seat=seat, agent="random")
                north.ask("deal")
                seats = north.until(lambda table: table["turn"] > 1)["seats"]
                assert [seat["missed_moves"] for seat in seats] == [[], []]
        finally:
            process.kill()


def test_without_the_extra_other_commands_work_and_serve_says_what_to_install():
    done = subprocess.run([sys.executable, "-c", WITHOUT_THE_EXTRA], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr == "cardhall: the card room needs websockets: pip install 'cardhall[room]'\n"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--port", "70000"], "from 0 to 65,535"),
        (["--host", "é..b"], "cannot listen on"),
        (["--allow-host", "cards.example:port"], "NAME or NAME:PORT"),
        (["--pace", "nan"], "pace must be a number from 0"),
        (["--port", "0", "--agent", "runs/none"], "no run folder"),
    ],
)
def test_bad_options_get_one_line_and_make_no_files(tmp_path, capsys, options, reason):
    assert main(["serve", "--data", str(tmp_path / "room"), *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert reason in line
    assert not (tmp_path / "room").exists()


def test_a_port_in_use_is_refused(room, tmp_path, capsys):
    assert main(["serve", "--data", str(tmp_path), "--port", room.url.rpartition(":")[2]]) == 2
    assert "cannot listen" in capsys.readouterr().err
