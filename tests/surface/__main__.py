"""Writes the references again: in place, or into the folder that is given."""

import sys
from pathlib import Path

from tests.games import ROOT
from tests.surface.texts import FILES

folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT
for name, write in FILES.items():
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(write(), encoding="utf-8")
