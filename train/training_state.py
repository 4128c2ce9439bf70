"""How far a run has come, and the checkpoint file that holds that. Reading it needs no torch."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.support.errors import InputError
from cardhall.support.options import build, check, option_names, setting
from cardhall.train.settings_file import NEWEST_FORMAT

CHECKPOINT_FILE = "checkpoint.safetensors"
CURVE_FILE = "curve.csv"
CurvePoint = dict[str, Any]  # how far the run was, and a `Score.as_dict()` less the agent's name
# The columns of a lower bound and its interval, which every point of a check may have.
EXPLOITABILITY = ("exploitability", "exploitability_low", "exploitability_high")


@dataclass
class TrainingState:
    """How far a run has come."""

    steps: int = setting(0, low=0, high=2**62)
    seconds: float = setting(0.0, low=0, high=1e18)
    core_seconds: float = setting(0.0, low=0, high=1e18)  # without the checks
    best: float | None = setting(None, low=-1e18, high=1e18)  # the saved agent's mean payoff
    curve: list[CurvePoint] = field(default_factory=list)

    def __post_init__(self) -> None:
        check(self)
        for point in self.curve:
            check_point(point)


@dataclass
class _PointColumns:
    """What every point of a curve has."""

    steps: int = setting(low=0, high=2**62)
    against: str = setting()
    games: int = setting(low=1, high=2**62)
    mean: float = setting()
    low: float = setting()
    high: float = setting()

    def __post_init__(self) -> None:
        check(self)


def check_point(point: CurvePoint) -> None:
    columns = {name: point[name] for name in option_names(_PointColumns) if name in point}
    build(_PointColumns, columns, what="column")
    bound = [point.get(name) for name in EXPLOITABILITY]
    if bound != [None] * 3 and not all(isinstance(each, int | float) for each in bound):
        raise InputError(f"{', '.join(EXPLOITABILITY)} must all be numbers, or all be left out")


def write_checkpoint(path: Path, arrays: dict[str, np.ndarray], state: TrainingState) -> None:
    header = {"kind": "checkpoint", "format": NEWEST_FORMAT, "standing": asdict(state)}
    write_tensors(path, arrays, header)


def read_checkpoint(path: Path) -> tuple[dict[str, np.ndarray], TrainingState]:
    arrays, header = read_tensors(path, "checkpoint", NEWEST_FORMAT)
    try:
        state = build(TrainingState, header.get("standing"), what="field")
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    has_all = header["standing"].keys() >= {"steps", "seconds"} and state.best is not None
    if not (has_all and state.curve and all(p["steps"] <= state.steps for p in state.curve)):
        raise InputError(f"{path} is damaged: it does not say how far the run had come")
    return arrays, state
