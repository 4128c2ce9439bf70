"""A run's folder, and the settings that it holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cardhall.envs.core.registry import find_game, format_of
from cardhall.support.errors import InputError, one_of
from cardhall.support.options import build, stored_fields
from cardhall.train.runs.settings import ALGORITHMS, RunSettings
from cardhall.train.settings_file import LOCK_FILE, saved_settings, write_settings


@dataclass(frozen=True)
class RunFolder:
    path: Path
    settings: RunSettings

    @classmethod
    def open(cls, path: Path) -> Self:
        with saved_settings(path) as saved:
            algo = str(saved.pop("algo", None)).strip().lower()
            one_of("algo", algo, ALGORITHMS)
            return cls(path, build(ALGORITHMS[algo], saved, what="setting").completed())

    @property
    def version(self) -> int:
        """The format of its settings and checkpoints."""
        return format_of(find_game(self.settings.game).rules(**self.settings.rules))

    def require_unused(self) -> None:
        path = self.path
        if path.exists() and (not path.is_dir() or set(path.iterdir()) - {path / LOCK_FILE}):
            raise InputError(f"{path} is not empty: choose another folder, or resume its run")

    def write_settings(self) -> None:
        saved = {"algo": self.settings.algo, **stored_fields(self.settings)}
        write_settings(self.path, saved, self.version)
