"""A card table described once, to be drawn as text or as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from cardhall.envs.render.tableau import Named, Row, Tableau, draw_text
from cardhall.support.terminal import encodable, printable

_NOTEBOOK_WIDTH = 620  # pixels


@dataclass(frozen=True)
class Scene(Tableau):
    """A table as one seat sees it. `print` gives it as text, and a notebook draws it."""

    log: Sequence[str] = ()  # all that has happened in public, in order
    tracker: str = ""  # a card count for people, where the rows do not show one

    def __str__(self) -> str:
        return draw_text(self, fit=encodable)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        """A picture for a notebook, and text for IPython in a terminal."""
        from cardhall.envs.render.picture import draw_picture, small_png

        forms = {"text/plain": str(self), "image/png": small_png(draw_picture(self))}
        return forms, {"image/png": {"width": _NOTEBOOK_WIDTH}}

    def with_names(self, names: Sequence[str]) -> Self:
        """The same scene with `player_0` and so on replaced."""
        by_agent = {f"player_{seat}": printable(name) for seat, name in enumerate(names)}

        def named(text: str) -> str:
            return Named.of(text, by_agent)

        def renamed(rows: list[Row]) -> list[Row]:
            return [replace(row, label=named(row.label), note=named(row.note)) for row in rows]

        return replace(
            self,
            seats=renamed(self.seats),
            middle=renamed(self.middle),
            caption=named(self.caption),
            log=list(map(named, self.log)),
        )
