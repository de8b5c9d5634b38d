"""The columns of a text file, a sheet or a Parquet file, before their layout is known."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from proximap._formats.cells import is_word, number, thousands_marks, unescaped
from proximap._formats.framing import Frame, find_frame
from proximap._formats.header import Row
from proximap._formats.request import Request
from proximap._runtime.errors import InputError, name_some
from proximap._runtime.memory import require_memory
from proximap._runtime.types import Array


class Word(NamedTuple):
    """The first cell of a column that is no number. It is `stray` among mostly numbers."""

    row: int = 0
    stray: bool = False


@dataclass(frozen=True)
class Grid:
    """Columns, keyed by their position in the file.

    Attributes:
        names: Each column's header cell, or "".
        words: The columns that are not all numbers and gaps.
        numbers: Gives some columns as a rows × columns array, NaN for gaps and words.
        written: Gives one column as text.
        rows: Each row's position in the file, from 0.
        lengths: How many cells each line of a text file had.
        caption: The titles and notes around the table.
    """

    origin: str
    names: dict[int, str]
    words: dict[int, Word]
    numbers: Callable[[Sequence[int]], Any]
    written: Callable[[int], list[str]]
    rows: Sequence[int]
    headed: bool = True
    lengths: Array | None = None
    separator: str | None = None
    caption: Sequence[str] = ()
    declares_types: bool = False
    notes: Sequence[str] = ()

    def name(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def find(self, wanted: str | int) -> int:
        """The column with this name or, failing that, this number from 1."""
        for fold in (str, str.casefold):
            for column in self.names:
                if fold(self.name(column)) == fold(str(wanted)):
                    return column
        if str(wanted).isdecimal() and int(wanted) - 1 in self.names:
            return int(wanted) - 1
        offered = name_some([self.name(column) for column in self.names], 12)
        raise InputError(f"There is no column {wanted!r} in {self.origin}, which has {offered}.")

    def without(self, columns: Iterable[int]) -> "Grid":
        dropped = set(columns)
        return replace(self, names={j: name for j, name in self.names.items() if j not in dropped})

    def left_out(self, columns: Sequence[int]) -> list[str]:
        """The note that names these columns, if there are any."""
        return [f"Columns left out: {name_some([*map(self.name, columns)])}."] if columns else []

    def require_numbers(self, columns: Iterable[int], remedy: str = "") -> None:
        for column in columns:
            if column in self.words:
                row = self.words[column].row
                name, cell = self.names[column] or column + 1, self.written(column)[row][:60]
                raise InputError(
                    f"In {self.origin}, row {self.rows[row] + 1}, column {name!r} holds {cell!r}, "
                    f"which is not a number. Correct the cell or empty it{remedy}."
                )

    def require_even_rows(self) -> None:
        if self.lengths is not None and np.ptp(self.lengths):
            usual = Counter(self.lengths.tolist()).most_common(1)[0][0]
            row = int(np.argmax(self.lengths != usual))
            raise InputError(
                f"In {self.origin}, row {self.rows[row] + 1} has {self.lengths[row]} cells where "
                f"others have {usual}. Check that the file is whole, that gaps are marked NA, and "
                "that labels with a separator in them are quoted."
            )


def parse_column(cells: Sequence[str], thousands: str) -> tuple[Array, Word | None]:
    if len(cells) > 1000 and all(map(is_word, cells[:: len(cells) // 100])):
        return np.full(len(cells), np.nan), Word(0)
    parsed = {cell: number(cell, thousands) for cell in set(cells)}
    found = [parsed[cell] for cell in cells]
    values = np.array(found, dtype=np.float64)
    if not (words := found.count(None)):
        return values, None
    return values, Word(found.index(None), int(np.sum(~np.isnan(values))) >= words)


def marks_for(rows: Iterable[Row], request: Request, separator: str | None) -> str:
    """The marks that group thousands. First cells count last, as they may be labels like 1.10."""
    if request.decimal:
        return "," if request.decimal == "." else "." * (separator is not None)
    first, others = set(), set()
    for row in rows:
        first.update(row[:1])
        others.update(row[1:])
    marked = [cell for cell in others if "." in cell or "," in cell]
    return thousands_marks(sorted(marked or first), separator, request.name)


def framed_grid(frame: Frame, request: Request, separator: str | None, **parts: Any) -> Grid:
    names = {j: frame.header[j] if frame.header else "" for j in frame.columns}
    if separator is not None:
        names = {j: unescaped(name) for j, name in names.items()}
    parts["words"].update(dict.fromkeys(frame.categorical or (), Word()))
    return Grid(
        request.name,
        names,
        headed=frame.header is not None,
        separator=separator,
        caption=frame.caption,
        declares_types=frame.categorical is not None,
        notes=frame.notes,
        **parts,
    )


def _blank_marked_diagonal(rows: list[Row]) -> None:
    """People cross out the diagonal with a mark that elsewhere would be a word."""
    for mark in ("x", "X", "*", "×", "\\"):
        marked = [row for row in rows if row[1:].count(mark) == 1]
        places = [row.index(mark, 1) for row in marked]
        if len(places) > 2 and len(places) >= len(rows) - 2 and set(np.diff(places)) == {1}:
            for row, place in zip(marked, places, strict=True):
                row[place] = "-"


def grid_of_cells(rows: list[Row], request: Request, separator: str | None = None) -> Grid:
    """From cleaned rows of text. `separator` is `None` for a sheet."""
    _blank_marked_diagonal([row for row in rows[:5000] if len(row) - row.count("") > 1])
    frame = find_frame(rows, request, spaced=separator == " ")
    body, width = [rows[i] for i in frame.body], frame.columns[-1] + 1
    require_memory(32 * len(body) * width, f"Reading {request.name}", "Check its longest line.")
    thousands = marks_for(body, request, separator)
    columns = list(zip(*((row + [""] * width)[:width] for row in body), strict=True))
    values, words = np.empty((len(body), width)), {}
    for j, cells in enumerate(columns):
        values[:, j], word = parse_column(cells, thousands)
        if word:
            words[j] = word
    return framed_grid(
        frame,
        request,
        separator,
        words=words,
        numbers=lambda chosen: values.take(np.array(chosen, dtype=np.intp), axis=1),
        written=lambda j: list(columns[j] if separator is None else map(unescaped, columns[j])),
        rows=frame.body,
        lengths=np.minimum([len(row) for row in body], width),
    )
