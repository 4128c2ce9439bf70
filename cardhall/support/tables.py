"""Results as tables: aligned text in a terminal, HTML in a notebook, and Markdown in a page."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from cardhall.support.terminal import encodable, inert

Bundle = dict[str, str]  # what IPython shows, by media type
_ESCAPED = r"\\\g<0>"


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
        # Stand-ins can be longer than what they replace, so they go in before the layout.
        head, *body = (list(map(encodable, cells)) for cells in self._lines())
        for index, name in enumerate(head):
            grid.add_column(name, justify="left" if index < self.text_columns else "right")
        for cells in body:
            grid.add_row(*cells)
        # Wide enough that no figure is ever cut short, and with users' names left as they are.
        console = Console(
            width=10_000, markup=False, emoji=False, color_system=None, force_jupyter=False
        )
        with console.capture() as capture:
            console.print(grid)
        return f"{capture.get()}{encodable(self._note())}".rstrip("\n")

    def html(self) -> str:
        names, *rows = self._lines()
        head = self._html_row("th", names)
        body = "".join(self._html_row("td", cells) for cells in rows)
        note = escape(self._note()).replace("\n", "<br>")
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><small>{note}</small>"

    def markdown(self, markup: bool = False) -> str:
        """The rows, without the note. Cells show as they are, unless they hold `markup`."""
        special = r"\|" if markup else r"[\\|<>*_`\[\]!&~$]"
        head, *body = (
            f"| {' | '.join(re.sub(special, _ESCAPED, cell) for cell in cells)} |"
            for cells in self._lines()
        )
        return "\n".join([head, "|---" * len(self.columns) + "|", *body])

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return {"text/plain": str(self), "text/html": self.html()}

    def _lines(self) -> list[list[str]]:
        """The head and then the rows. A cell may hold a user's name, so it is made inert."""
        columns = self.columns
        lines = [columns, *([row.get(name, "") for name in columns] for row in self.rows)]
        return [[inert(str(cell)) for cell in cells] for cells in lines]

    def _note(self) -> str:
        return "\n".join(map(inert, self.note.split("\n")))

    def _html_row(self, tag: str, cells: list[str]) -> str:
        # A notebook aligns every cell right unless it is told otherwise.
        styles = [' style="text-align:left"' * (i < self.text_columns) for i in range(len(cells))]
        tags = (f"<{tag}{s}>{escape(cell)}</{tag}>" for s, cell in zip(styles, cells, strict=True))
        return f"<tr>{''.join(tags)}</tr>"


class Tabular(ABC):
    """A result that `print` and a notebook show as its table."""

    @abstractmethod
    def table(self) -> Table: ...

    def __str__(self) -> str:
        return str(self.table())

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return self.table()._repr_mimebundle_()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """For a list or a dict, IPython asks this instead. `Tabular` must be the first base."""
        printer.text(str(self.table()))
