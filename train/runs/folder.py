"""The files of a training run."""

import io
import json
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

from cardhall.support.errors import InputError, brief, one_of
from cardhall.support.files import write_atomically
from cardhall.support.json_lines import read_objects
from cardhall.support.options import build
from cardhall.train.curve import Curve
from cardhall.train.report.csv_text import write_csv
from cardhall.train.runs.settings import ALGORITHMS, RunSettings

_FORMAT = 1
CurvePoint = dict[str, Any]  # how far the run was, and a `Score.as_dict()` less the agent's name


@dataclass(frozen=True)
class RunFolder:
    path: Path
    settings: RunSettings

    @classmethod
    def open(cls, path: Path) -> Self:
        file = path / "settings.json"
        if not file.is_file():
            raise InputError(f"there is no run to resume in {path}")
        entries = list(islice(read_objects(file), 2))
        if len(entries) != 1:
            raise InputError(f"{file} must hold one JSON object")
        with entries[0].blamed() as saved:
            version, algo = saved.pop("format", None), str(saved.pop("algo", None)).strip().lower()
            if str(version) != str(_FORMAT):
                raise InputError(f"it has format {brief(version)}; this cardhall reads {_FORMAT}")
            one_of("algo", algo, ALGORITHMS)
            return cls(path, build(ALGORITHMS[algo], saved, what="setting").completed())

    def require_unused(self) -> None:
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise InputError(f"{self.path} is not empty: choose another folder, or resume its run")

    def write_settings(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        saved = {"format": _FORMAT, "algo": self.settings.algo, **asdict(self.settings)}
        write_atomically(self.path / "settings.json", f"{json.dumps(saved, indent=2)}\n".encode())

    def write_curve(self, curve: list[CurvePoint]) -> None:
        table = io.StringIO()
        write_csv(table, curve)
        write_atomically(self.path / "curve.csv", table.getvalue().encode())
        figure = Curve(f"{self.settings.game}, trained by {self.settings.algo}", curve).plot()
        picture = io.BytesIO()
        figure.savefig(picture, format="png")
        write_atomically(self.path / "curve.png", picture.getvalue())
