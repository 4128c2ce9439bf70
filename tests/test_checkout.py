import os
import shutil
import subprocess
import sys

from tests.games import ROOT


def test_a_checkout_without_symlinks_plays(tmp_path):
    """Git on Windows writes a symlink as a small text file."""
    parts = ("envs", "agents", "train")
    for part in (*parts, "cardhall"):
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns(*parts))
    for part in parts:
        (tmp_path / "cardhall" / part).write_text(f"../{part}")
    code = (
        "from cardhall.train import arena;"
        "arena.evaluate('big-small', 'random', 'random', 2, workers=1); print(arena.__file__)"
    )
    shown = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )
    assert shown.startswith(bytes(tmp_path / "train"))
