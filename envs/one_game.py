"""What the two adapters for a single game, PettingZoo's and Gymnasium's, offer alike."""

from abc import ABC, abstractmethod
from typing import Any

from cardhall.envs.arrays import Floats
from cardhall.envs.encoding import Encoding
from cardhall.envs.engine import Engine
from cardhall.envs.records import record_of
from cardhall.envs.registry import Game
from cardhall.envs.view import View


class OneGame(ABC):
    game: Game
    encoding: Encoding[Any]
    engine: Engine[Any, Any]

    @abstractmethod
    def view(self) -> View:
        """What the seat to move may know, as agents take it."""

    def action_to_text(self, action: object) -> str:
        view = self.view()
        return view.move_text(self.encoding.action_to_move(view, action))

    def text_to_action(self, text: str) -> int:
        return self.encoding.text_to_action(self.view(), text)

    def record(self) -> dict[str, Any]:
        """The game so far as a record, hidden cards included."""
        return record_of(self.game, self.engine)

    def state(self) -> Floats:
        """The whole game, hidden cards included, for centralised critics."""
        state: Floats = self.encoding.state(self.engine)[0]
        return state
