"""Results that print as a table, in a terminal or as HTML."""

from collections.abc import Sequence
from html import escape
from typing import Any, TypeAlias

Cell: TypeAlias = str | int | float | None
Row: TypeAlias = tuple[Cell, ...]

_MOST_ROWS = 60


def cell_text(cell: Cell) -> str:
    return "" if cell is None else f"{cell:.5g}" if isinstance(cell, float) else str(cell)


class Tabular:
    """A result that shows itself as a title, a table and notes."""

    notes: tuple[str, ...]

    def _contents(self) -> tuple[str, Sequence[str], Sequence[Row]]:
        """The title, the headings and the rows."""
        raise NotImplementedError

    def to_frame(self) -> Any:
        """The table as a pandas frame, indexed by its first column."""
        import pandas as pd

        _, columns, rows = self._contents()
        return pd.DataFrame(list(rows), columns=list(columns)).set_index(columns[0])

    def _shown(self) -> tuple[str, list[list[str]], list[bool], list[str]]:
        """The title, the cells under their headings, which columns hold text, and the notes."""
        title, columns, rows = self._contents()
        shown, hidden = rows[:_MOST_ROWS], len(rows) - _MOST_ROWS
        cells = [list(columns), *([cell_text(cell) for cell in row] for row in shown)]
        is_text = [any(isinstance(row[at], str) for row in shown) for at in range(len(columns))]
        more = [f"{hidden:,} more rows are not shown."] if hidden > 0 else []
        return title, cells, is_text, [*more, *self.notes]

    def __repr__(self) -> str:
        title, cells, is_text, notes = self._shown()
        styles = [
            f"{'<' if text else '>'}{max(map(len, column))}"
            for text, column in zip(is_text, zip(*cells, strict=True), strict=True)
        ]
        lines = ("  ".join(map(format, row, styles)).rstrip() for row in cells)
        return "\n  ".join([title, *lines, *notes])

    def _repr_html_(self) -> str:
        title, cells, is_text, notes = self._shown()

        def line(row: list[str], tag: str) -> str:
            return "".join(
                f'<{tag} style="text-align:{"left" if text else "right"}">{escape(cell)}</{tag}>'
                for cell, text in zip(row, is_text, strict=True)
            )

        body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in cells[1:])
        return (
            '<div class="tex2jax_ignore mathjax_ignore"><table>'
            f'<caption style="text-align:left">{escape(title)}</caption>'
            f"<thead><tr>{line(cells[0], 'th')}</tr></thead><tbody>{body}</tbody></table>"
            f"{''.join(f'<p>{escape(note)}</p>' for note in notes)}</div>"
        )
