"""Results as tables: aligned text in a terminal, and HTML in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

Bundle = dict[str, str]  # what IPython shows, by media type


@dataclass(frozen=True)
class Table:
    """The first `text_columns` are aligned left, and the numbers after them right."""

    rows: Sequence[Mapping[str, str]]  # a row may lack some of the columns
    note: str = ""
    text_columns: int = 1

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def __str__(self) -> str:
        from rich import box, table
        from rich.console import Console

        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, name in enumerate(self.columns):
            grid.add_column(name, justify="left" if index < self.text_columns else "right")
        for cells in self._cells():
            grid.add_row(*cells)
        # Wide enough that no figure is ever cut short, and with users' names left as they are.
        console = Console(
            width=10_000, markup=False, emoji=False, color_system=None, force_jupyter=False
        )
        with console.capture() as capture:
            console.print(grid)
        return f"{capture.get()}{self.note}".rstrip("\n")

    def html(self) -> str:
        head = self._html_row("th", self.columns)
        body = "".join(self._html_row("td", cells) for cells in self._cells())
        note = escape(self.note).replace("\n", "<br>")
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><small>{note}</small>"

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return {"text/plain": str(self), "text/html": self.html()}

    def _cells(self) -> list[list[str]]:
        columns = self.columns
        return [[row.get(name, "") for name in columns] for row in self.rows]

    def _html_row(self, tag: str, cells: list[str]) -> str:
        # A notebook aligns every cell right unless it is told otherwise.
        styles = [' style="text-align:left"' * (i < self.text_columns) for i in range(len(cells))]
        tags = (f"<{tag}{s}>{escape(cell)}</{tag}>" for s, cell in zip(styles, cells, strict=True))
        return f"<tr>{''.join(tags)}</tr>"


class Tabular(ABC):
    """A result that a notebook shows as its table."""

    @abstractmethod
    def table(self) -> Table: ...

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return self.table()._repr_mimebundle_()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """For a list or a dict, IPython asks this instead. `Tabular` must be the first base."""
        printer.text(str(self.table()))
