"""Recognising a square or a triangle in a grid, and matching its columns to its rows."""

import re
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from proximap._data.labels import Positions, unique_labels
from proximap._data.matrix import Matrix
from proximap._formats import squares
from proximap._formats.cells import is_id_like, is_number, number
from proximap._formats.framing import SUMMARY
from proximap._formats.grid import Grid
from proximap._formats.request import Request
from proximap._runtime.errors import InputError, name_some
from proximap._runtime.types import Array

_IF_FEATURES = 'If these are features, give kind="features" (--kind features).'


def _respelled(names: list[str], labels: list[str]) -> list[str]:
    """Column names as the rows spell them, despite case, spacing and R's `make.names`."""

    def key(name: str) -> str:
        name = str(number(name)).removesuffix(".0") if is_number(name) else name
        return re.sub(r"^x(?=\d)|[\W_]", "", name.casefold())

    exact, loose = set(labels), {key(label): label for label in labels}
    if exact.issuperset(names) or len(loose) < len(labels):
        return names
    return [name if name in exact else loose.get(key(name) or name, name) for name in names]


def _label_column(grid: Grid, request: Request) -> int | None:
    if request.label_column is not None:
        return grid.find(request.label_column)
    first, names = next(iter(grid.names)), set(grid.names.values())
    worded = [j for j in grid.names if j in grid.words and not grid.words[j].stray]
    for column in [*worded[:3], *(j for j, name in grid.names.items() if name == "label")]:
        if 2 * len(names.intersection(grid.written(column))) > len(grid.rows):
            return column
    if first in worded or (grid.headed and is_id_like(grid.names[first])):
        return first
    if grid.headed and 2 * len(names.intersection(grid.written(first))) > len(grid.rows):
        return None if len(grid.names) == len(grid.rows) and is_number(grid.names[first]) else first
    if len(grid.names) != len(grid.rows) + 1:
        return None
    return first if first in grid.words else worded[0] if len(worded) == 1 else None


def _flush_right(values: Array) -> Array:
    """Move an upper triangle that was typed flush left to its place."""
    height, width = values.shape
    if width < 2 or np.isnan(values[0, -1]) or not np.isnan(values[1:, -1]).all():
        return values
    lengths = np.maximum(width - np.arange(height), 0)
    if any(not np.isnan(row[n:]).all() for row, n in zip(values, lengths, strict=True)):
        return values
    moved = np.full_like(values, np.nan)
    for target, row, n in zip(moved, values, lengths, strict=True):
        target[width - n :] = row[:n]
    return moved


def _refuse_unmatched(rows: list[str], columns: list[str], origin: str) -> NoReturn:
    problems = [
        f"no {noun} for {name_some(absent)}"
        for noun, have, want in (("row", set(rows), columns), ("column", set(columns), rows))
        if (absent := [label for label in want if label not in have])
    ]
    raise InputError(
        f"{origin} looks like a matrix, but has {' and '.join(problems)}. Mend the file, or leave "
        f"a column out with ignore= (--ignore). {_IF_FEATURES}"
    )


def _by_label(
    values: Array, rows: list[str], columns: list[str], origin: str
) -> tuple[Array, list[str]]:
    """Put the columns in the rows' order. A triangle may lack its empty row and column."""
    unique_labels(rows, origin)
    unique_labels(columns, origin, "column name")
    if rows == columns:
        return values, rows
    known = set(rows)
    extra = [name for name in columns if name not in known]
    labels = extra + rows if extra == columns[:1] else rows + extra
    stepped = rows[1:] == columns[:-1] or rows[:-1] == columns[1:] or len(rows) != len(columns)
    if len(extra) > 1 or len(labels) > len(columns) + 1 or (extra and not stepped):
        _refuse_unmatched(rows, columns, origin)
    position = {label: i for i, label in enumerate(labels)}
    square = np.full((len(labels), len(labels)), np.nan)
    square[np.ix_([position[row] for row in rows], [position[name] for name in columns])] = values
    if len(labels) > min(values.shape):
        seen = ~np.isnan(square)
        if not squares.empty_half(square) or not (seen.any(axis=0) | seen.any(axis=1)).all():
            _refuse_unmatched(rows, columns, origin)
    elif squares.empty_half(values) and not squares.empty_half(square):
        square = np.where(np.isnan(square), square.T, square)
    return square, labels


def _by_position(values: Array, n: int | None, kind: str | None) -> Array | None:
    """The square for `n` objects, or as many as fit, adding what a triangle leaves out."""
    height, width = values.shape
    if min(height, width) + 1 == max(height, width) == n:
        for padding, empty in (
            (((n - height, 0), (0, n - width)), "upper"),
            (((0, n - height), (n - width, 0)), "lower"),
        ):
            square = np.pad(values, padding, constant_values=np.nan)
            if squares.empty_half(square) == empty and np.isnan(square.diagonal()).all():
                return square
    if height != width or n not in (None, height, height + 1):
        return None
    half, diagonal = squares.empty_half(values), values.diagonal()
    if half and n is None:
        peak = kind != "dissimilarity" and (diagonal == np.fmax.reduce(values, axis=None)).all()
        n = height if peak or not np.nan_to_num(diagonal).any() else height + 1
    if n != height + 1:
        return values
    padding = ((1, 0), (0, 1)) if half == "upper" else ((0, 1), (1, 0))
    return np.pad(values, padding, constant_values=np.nan) if half else None


def _lost_lines(values: Array) -> bool:
    """Whether a table that is not square is what remains of a matrix."""
    wide = values if values.shape[0] < values.shape[1] else values.T
    if len(wide) < 3 or (wide < 0).any() or np.mean(wide == 0) > 2 / len(wide) + 0.05:
        return False
    if not wide.diagonal().any() and squares.is_symmetric(wide):
        return True
    on, beside = wide.diagonal() == 0, wide.diagonal(1) == 0
    cut = int(np.argmin(on))
    if wide.shape[1] != len(wide) + 1 or not beside[cut:].all():
        return False
    return squares.is_symmetric(np.delete(wide, cut, axis=1))


def _kind(square: Array, grid: Grid, corner: str, request: Request) -> str:
    by_diagonal = squares.kind_by_diagonal(square)
    named = squares.named_kind([corner, *grid.caption])
    if kind := request.kind or (
        "similarity" if by_diagonal == "similarity" else named or by_diagonal
    ):
        return kind
    if 2 * np.isnan(square.diagonal()).sum() >= len(square):
        squares.refuse_unknown_kind(request.name, "has no diagonal and does not name its quantity")
    return "dissimilarity"  # which fitting refuses until the diagonal is dealt with


def refuse_square_table(origin: str) -> NoReturn:
    raise InputError(
        f"{origin} is square, but is neither symmetric nor zero on the diagonal. Say what it holds "
        'with kind= (--kind): "features", "dissimilarity" or "similarity".'
    )


def _unmatched(
    values: Array, labels: Sequence[str] | None, grid: Grid, request: Request
) -> Array | None:
    """The square in a table whose column names say nothing of its rows."""
    square = _by_position(values, None if labels is None else len(labels), request.kind)
    if square is None:
        if not request.kind and _lost_lines(values):
            raise InputError(
                f"{grid.origin} looks like a matrix that lost a row or a column: it has "
                f"{values.shape[0]:,} rows of {values.shape[1]:,} values. If a column holds "
                f"labels, name it with label_column= (--label-column). {_IF_FEATURES}"
            )
        return None
    if not (request.kind or squares.is_symmetric(square) or not square.diagonal().any()):
        grid.require_even_rows()
        refuse_square_table(grid.origin)
    return square


def matrix_in(grid: Grid, request: Request, objects: Sequence[str] | None = None) -> Matrix | None:
    """The matrix that a grid holds, or `None`. `objects` are labels known from elsewhere."""
    height = len(grid.rows)
    if height > 2 * len(grid.names) + 2:
        return None
    label_column = _label_column(grid, request)
    columns = [j for j in grid.names if j != label_column]
    rows = [] if label_column is None else grid.written(label_column)
    names = dict(zip(columns, _respelled([grid.names[j] for j in columns], rows), strict=True))
    known, notes = set(rows), list(grid.notes)
    shared = [j for j in columns if names[j] in known and names[j]]
    matched = 2 * len(shared) > min(height, len(columns))
    if matched:
        aside = [
            j
            for j in set(columns).difference(shared)
            if (j in grid.words and not grid.words[j].stray)
            or SUMMARY.fullmatch(names[j])
            or is_id_like(names[j])
        ]
        columns = [j for j in columns if j not in aside]
        notes += grid.left_out(aside)
    elif not columns or any(j in grid.words and not grid.words[j].stray for j in columns):
        return None
    values, header = grid.numbers(columns), [names[j] for j in columns]
    if not isinstance(values, np.ndarray):  # a store, which is never near square
        return None
    values = _flush_right(values)
    if matched and all(is_number(names[j]) for j in shared):
        # Numbered rows and numbered features share labels by chance.
        own = np.array([values[rows.index(names[j]), columns.index(j)] for j in shared[:50]])
        numbered = header == [str(i) for i in range(len(header))] or len(header) != height
        matched = not numbered or len(np.unique(own)) <= 1 + len(own) // 10
    labels: Sequence[str] | None = objects or rows or (header if grid.headed else None)
    if matched:
        grid.require_numbers(columns)
        square, labels = _by_label(values, rows, header, grid.origin)
    elif (found := _unmatched(values, labels, grid, request)) is not None:
        grid.require_numbers(columns)
        square = found
        if rows and grid.headed:
            if any(names[j] != rows[columns.index(j)] for j in shared):
                _refuse_unmatched(rows, header, grid.origin)
            notes.append("The columns are named unlike the rows, and were taken in the same order.")
    else:
        return None
    half, lengths = squares.empty_half(square), grid.lengths
    cut_short = lengths is not None and height > 1 and lengths[-1] <= lengths[-2]
    if not half or (half == "upper" and cut_short and np.isnan(square[-1, -2:]).all()):
        grid.require_even_rows()
    corner = "" if label_column is None else grid.names[label_column]
    kind = _kind(square, grid, corner, request)
    return squares.matrix_of(square, labels or Positions(len(square)), request, kind, notes=notes)
