"""A grid as objects by columns: which column has the labels, and which are numbers."""

import re
from collections.abc import Sequence
from typing import Any, Literal, cast

import numpy as np

from proximap._data.labels import Positions, unique_labels
from proximap._data.table import Table
from proximap._formats.cells import MISSING_TEXT, is_id_like
from proximap._formats.framing import SUMMARY
from proximap._formats.grid import Grid
from proximap._formats.request import Request
from proximap._runtime.errors import InputError
from proximap._runtime.types import Array

TableKind = Literal["features", "metadata", "ordination"]

_LABEL_OPTIONS = "label_column= (--label-column)"
_STRAY_REMEDY = f", or name the column with ignore= (--ignore) or {_LABEL_OPTIONS}"
_ALSO_MEASURED = re.compile(r"# .*|index|no", re.I)
_CODE = re.compile(r"0\d+|\d+[a-z]|[a-z]+\d+", re.I)
_ROWS_JUDGED = 1000
_MOST_CODES = 6


def _is_distinct(cells: Sequence[str]) -> bool:
    found = set(cells)
    return len(found) == len(cells) and "" not in found


def _is_whole(grid: Grid, column: int) -> bool:
    return not np.modf(np.nan_to_num(grid.numbers([column])[:_ROWS_JUDGED]))[0].any()


def _counting(values: Any, likely: bool) -> Array:
    """Which columns go up by one a row. It takes less to tell where such a column is `likely`."""
    head = np.asarray(values[:_ROWS_JUDGED], dtype=np.float64)
    with np.errstate(invalid="ignore"):
        steps = (np.diff(head, axis=0) == 1).all(axis=0) & (head[0] % 1 == 0)
    from_start = np.isin(head[0], (0, 1)) & (len(head) >= (3 if likely else 5))
    return np.flatnonzero(steps & (from_start | (likely and len(head) >= 10)))


def _id_columns(grid: Grid) -> list[int]:
    """Columns named as identifiers. Past the first, only plain names count: "plot" may be data."""
    first = next(iter(grid.names))
    return [
        j
        for j, name in grid.names.items()
        if grid.headed
        and is_id_like(name)
        and (j == first or name.lower().endswith(("id", "label", "name")))
        and (not _ALSO_MEASURED.fullmatch(name) or j in grid.words or _is_whole(grid, j))
    ]


def _holds_codes(grid: Grid, column: int) -> bool:
    """Whether a column of mostly numbers has codes such as 007 or 12b among whole numbers."""
    head = grid.numbers([column])[:_ROWS_JUDGED]
    if not _is_whole(grid, column) or (
        column not in grid.words and len(np.unique(head)) < len(head)
    ):
        return False
    return any(map(_CODE.fullmatch, grid.written(column)[:_ROWS_JUDGED]))


def _label_column(grid: Grid, request: Request, ids: list[int]) -> int | None:
    if request.label_column is not None:
        return grid.find(request.label_column)
    first = next(iter(grid.names))
    if first in ids and 2 * len(set(grid.written(first))) > len(grid.rows) + 1:
        return first  # a few repeats are slips, to be refused; many make it a class
    worded = [j for j in grid.names if j in grid.words and not grid.words[j].stray]
    leads = first in ids or first in worded or _holds_codes(grid, first)
    if request.kind == "metadata":
        if len(grid.names) == 1 and not ids:
            return None
        leads = leads or first in grid.words or len(_counting(grid.numbers([first]), True)) > 0
    candidates = [*[first] * leads, *ids, *worded]
    return next((j for j in candidates if _is_distinct(grid.written(j))), None)


def _labels_in(grid: Grid, column: int) -> tuple[str, ...]:
    cells = grid.written(column)
    if "" in cells:
        raise InputError(
            f"In {grid.origin}, row {grid.rows[cells.index('')] + 1} has no label in "
            f"{grid.name(column)!r}. Fill it in, or choose another column with {_LABEL_OPTIONS}."
        )
    return unique_labels(cells, grid.origin)


def _presences(grid: Grid, columns: list[int]) -> Array | None:
    """A table of nothing but TRUE and FALSE, as ones and zeros."""
    flags = []
    for column in columns:
        cells = np.char.lower(grid.written(column))
        if not np.isin(cells, ("true", "false")).all():
            return None
        flags.append(cells == "true")
    return np.column_stack(flags).astype(np.float64) if flags else None


def _looks_like_metadata(values: Any, text: int) -> bool:
    """Descriptions rather than measurements: mostly text and small sets of codes."""
    width = values.shape[1]
    if not width or text < 2 or 3 * text < 2 * width:
        return not width
    head = np.asarray(values[:_ROWS_JUDGED]).T
    codes = sum(len(np.unique(each)) <= min(_MOST_CODES, len(each) // 3) for each in head)
    return bool(width - codes < text and codes)


def _totals(values: Array, names: Sequence[str]) -> list[int]:
    """The columns that are named as totals or means, and are those of the other columns."""
    named = [position for position, name in enumerate(names) if SUMMARY.fullmatch(name)]
    if not named or len(names) - len(named) < 2:
        return []
    sums = np.nansum(np.delete(values, named, axis=1), axis=1)
    targets = sums, sums / (len(names) - len(named))
    return [
        at for at in named if any(np.allclose(values[:, at], each, rtol=0.01) for each in targets)
    ]


def table_in(grid: Grid, request: Request, kind: str | None, text: Sequence[int] = ()) -> Table:
    """The grid as a table of this kind, or the likelier one. `text` columns are kept as written."""
    ids = _id_columns(grid)
    label_column = _label_column(grid, request, ids)
    kind = kind or ("metadata" if grid.declares_types else None)
    columns, notes = [j for j in grid.names if j != label_column], list(grid.notes)
    labels: Sequence[str] = Positions(len(grid.rows))
    if label_column is not None:
        labels = _labels_in(grid, label_column)
        where = repr(name) if (name := grid.names[label_column]) else label_column + 1
        notes.append(f"Labels come from column {where}.")
    if not grid.headed:
        notes.append("The first row was taken for data, not for column names.")
    as_text = {*text, *grid.words, *ids}
    numeric = [j for j in columns if j not in as_text]
    values = grid.numbers(numeric)
    if not numeric and kind != "metadata" and (flags := _presences(grid, columns)) is not None:
        values, numeric, as_text = flags, columns, set()
    strays = [j for j in columns if j in grid.words and grid.words[j].stray and j not in text]
    if kind is None:
        worded = len(columns) - len(numeric) - len(strays)
        kind = "metadata" if not strays and _looks_like_metadata(values, worded) else "features"
    # Metadata may leave off its last cells, but cells past the header mean a shifted row.
    if kind != "metadata" or grid.separator == " " or not [*grid.names.values()][-1]:
        grid.require_even_rows()
    if kind != "metadata":
        grid.require_numbers(strays, _STRAY_REMEDY)
    if kind == "features":
        for position in _totals(values, [grid.name(j) for j in numeric])[::-1]:
            columns.remove(column := numeric.pop(position))
            values = np.delete(values, position, axis=1)
            notes.append(f"Column {grid.name(column)!r} holds totals or means and was left out.")
        for position in _counting(values, label_column is None and grid.headed):
            raise InputError(
                f"In {grid.origin}, {grid.name(numeric[position])!r} just counts the rows. Use it "
                f"for labels with {_LABEL_OPTIONS}, or leave it out with ignore= (--ignore)."
            )
    distinct = unique_labels(map(grid.name, columns), grid.origin, "column name")
    names = dict(zip(columns, distinct, strict=True))
    kept = {
        names[j]: np.array(
            [None if cell in MISSING_TEXT else cell for cell in grid.written(j)], object
        )
        for j in columns
        if j in as_text
    }
    return Table(
        cast(TableKind, kind),
        values,
        labels,
        tuple(names[j] for j in numeric) if grid.headed or kept else Positions(len(numeric)),
        text=kept,
        order=tuple(names.values()) if kept else (),
        origin=grid.origin,
        notes=tuple(notes),
    )
