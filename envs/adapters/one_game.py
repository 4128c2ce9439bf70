"""What the two adapters for a single game, PettingZoo's and Gymnasium's, offer alike."""

from abc import ABC, abstractmethod
from typing import Any

from cardhall.envs.adapters.actions import one_action
from cardhall.envs.adapters.rendering import Renderer, scene_of
from cardhall.envs.core.arrays import Floats
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.registry import Game
from cardhall.envs.core.view import View
from cardhall.envs.records import record_of
from cardhall.envs.render.scene import Scene
from cardhall.support.errors import InputError, one_of, whole_number


class OneGame(ABC):
    game: Game
    encoding: Encoding[Any]
    engine: Engine[Any, Any]
    _renderer: Renderer

    @property
    def render_mode(self) -> str | None:
        return self._renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._renderer.set_mode(mode)

    @abstractmethod
    def view(self) -> View:
        """What the seat to move may know, as agents take it."""

    def action_to_text(self, action: object) -> str:
        view = self.view()
        return view.move_text(self.encoding.action_to_move(view, one_action(self.encoding, action)))

    def text_to_action(self, text: str) -> int:
        return self.encoding.text_to_action(self.view(), text)

    def scene(self, seat: int | None = None, reveal: bool = False) -> Scene:
        """The table as a seat sees it: by default the one to move, or the learner.

        A notebook draws it, and `print` gives it as text. `reveal` turns all cards face up.
        """
        draw, view = scene_of(self.game), self.view()
        if not (view.to_move[0] or self.engine.done[0]):
            raise InputError("no game is running; call reset()")
        one_of("reveal", reveal, [False, True])
        seat = int(view.seat[0]) if seat is None else seat
        seat = whole_number("seat", seat, 0, self.engine.rules.players - 1)
        return draw(self.engine, self.encoding, seat, reveal)

    def _repr_mimebundle_(self, **_: object) -> object:
        try:
            return self.scene()._repr_mimebundle_()
        except InputError:
            return None  # there is nothing to draw, so IPython shows the env's name

    def record(self) -> dict[str, Any]:
        """The game so far as a record, hidden cards included."""
        return record_of(self.game, self.engine)

    def state(self) -> Floats:
        """The whole game, hidden cards included, for centralised critics."""
        state: Floats = self.encoding.state(self.engine)[0]
        return state
