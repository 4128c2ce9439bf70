"""The render modes that all adapters offer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.registry import Game
from cardhall.envs.render.scene import Scene
from cardhall.envs.render.tableau import draw_text, print_scene
from cardhall.support.errors import InputError, one_of

Frame: TypeAlias = str | NDArray[np.uint8] | None
RENDER_MODES = ["ansi", "human", "rgb_array"]


def render_metadata() -> dict[str, Any]:
    """A new dict each time, as wrappers write to an env's metadata."""
    return {"render_modes": RENDER_MODES.copy(), "render_fps": 2}


def scene_of(game: Game) -> Callable[[Any, Any, int, bool], Scene]:
    if game.scene is None:
        raise InputError(f"{game.name} has no scene to render")
    return game.scene


@dataclass
class Renderer:
    game: Game
    encoding: Encoding[Any]
    mode: str | None
    reveal: bool  # whether to show the cards that the seat cannot see

    def __post_init__(self) -> None:
        one_of("reveal", self.reveal, [False, True])
        self.set_mode(self.mode)

    def set_mode(self, mode: str | None) -> None:
        one_of("render_mode", mode, [None, *RENDER_MODES])
        if mode is not None:
            scene_of(self.game)
        self.mode = mode

    def __call__(self, engine: Engine[Any, Any], seat: int, game: int = 0) -> Frame:
        if self.mode is None:
            return None
        scene = scene_of(self.game)(engine.copy(game), self.encoding, seat, self.reveal)
        if self.mode == "ansi":
            return draw_text(scene)
        if self.mode == "human":
            print_scene(scene)
            return None
        from cardhall.envs.render.picture import draw_picture  # Pillow loads only when it is needed

        return draw_picture(scene)
