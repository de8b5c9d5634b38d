"""The matrix of squared dissimilarities times a few vectors, in one pass and never stored.

The vectors lie across the lanes, so each cell is read once and serves both halves of the matrix.
"""

from typing import Any

import numpy as np

from proximap._runtime.kernels import inline, kernel
from proximap._runtime.lanes import (
    DOUBLES,
    if_less,
    load,
    load_between,
    prefetch,
    registers,
    store,
    width,
)
from proximap._runtime.padding import aligned
from proximap._runtime.types import Array
from proximap._sources.tiles import Tile

GROUP = 8  # float64 vectors that cost no more than one; twice as many in float32
_PARTS = GROUP // DOUBLES  # the registers that a group fills
_ROWS = 8 // _PARTS  # each takes two registers, of 32 with AVX-512 and 16 with AVX2
_EACH_ROW = (0,) * _ROWS
_RUN = 256  # columns whose cells stay in the first-level cache
_PANEL = 2048  # columns whose vectors stay in the second


@inline
def _square_run(cells: Any, top: int, left: int, end: int, polynomial: Array, out: Array) -> None:
    values, starts, breadth, on_diagonal = cells
    scale, quadratic, linear, constant = polynomial[0], polynomial[1], polynomial[2], polynomial[3]
    for row in range(top, top + _ROWS):
        start, stop = (starts[row], breadth) if row < len(starts) else (0, 0)
        begin = row + 1 if on_diagonal else 0
        for column in range(left, end, DOUBLES):
            value = load_between(values, start + column, begin - column, stop - column) * scale
            square = if_less(value, np.inf, (quadratic * value + linear) * value + constant, 0)
            store(out, (row - top) * _RUN + column - left, square)


@inline
def _cross(source: Array, first: int, begin: int, count: int, across: Array, back: bool) -> None:
    """Copy a group of vectors to lie across the lanes, or add them back."""
    for part in range(_PARTS):
        for lane in range(across.shape[2]):
            along = source[first + part * across.shape[2] + lane, begin:]
            for column in range(count):
                if back:
                    along[column] += across[part, column, lane]
                across[part, column, lane] = 0 if back else along[column]


@kernel
def _multiply(
    cells: Any,
    polynomial: Array,
    by_row: Array,
    by_column: Array,
    row_sums: Array,
    column_sums: Array,
    squares: Array,
    by_rows: Array,
    by_columns: Array,
) -> None:
    values, starts, breadth, on_diagonal = cells
    step, factors, sums = width(by_row), registers(by_row, _EACH_ROW), registers(by_row, _EACH_ROW)
    row_factors, row_totals = by_rows[0], by_rows[1]
    column_factors, column_totals = by_columns[0], by_columns[1]
    for first in range(0, len(by_row), _PARTS * step):
        for panel in range(0, breadth, _PANEL):
            stop = min(panel + _PANEL, breadth)
            _cross(by_column, first, panel, stop - panel, column_factors, False)
            for top in range(0, min(len(starts), stop) if on_diagonal else len(starts), _ROWS):
                _cross(by_row, first, top, _ROWS, row_factors, False)
                for left in range(max(top, panel) if on_diagonal else panel, stop, _RUN):
                    end = min(left + _RUN, stop)
                    _square_run(cells, top, left, end, polynomial, squares)
                    next_top, next_left = (top, end) if end < stop else (top + _ROWS, panel)
                    for part in range(_PARTS):
                        for row in range(_ROWS):
                            at = (part * _ROWS + row) * step
                            factors[row], sums[row] = load(row_factors, at), load(row_totals, at)
                        for column in range(end - left):
                            if part == 0:
                                ahead = min(next_top + (column & (_ROWS - 1)), len(starts) - 1)
                                prefetch(values, starts[np.uint64(ahead)] + next_left + column)
                            at = (part * by_columns.shape[2] + left - panel + column) * step
                            factor, gained = load(column_factors, at), load(column_totals, at)
                            for row in range(_ROWS):
                                cell = squares[np.uint64(row * _RUN + column)]
                                sums[row] += factor * cell
                                gained += factors[row] * cell
                            store(column_totals, at, gained)
                        for row in range(_ROWS):
                            store(row_totals, (part * _ROWS + row) * step, sums[row])
                _cross(row_sums, first, top, _ROWS, row_totals, True)
            _cross(column_sums, first, panel, stop - panel, column_totals, True)


def multiply_tile(
    tile: Tile, by_row: Array, by_column: Array, polynomial: Array
) -> tuple[Array, Array, float]:
    """Both halves' share of A @ vectors, where A = a·s² + b·s + c off the diagonal, s = scale·δ.

    `polynomial` is (scale, a, b, c). The vectors are rows, a whole number of groups of them.
    """
    dtype, lanes = by_row.dtype, DOUBLES * 8 // by_row.itemsize
    sums = np.zeros(by_row.shape, dtype), np.zeros(by_column.shape, dtype)
    squares, panel = aligned((_ROWS * _RUN,), dtype), min(_PANEL, by_column.shape[1])
    by_rows, by_columns = (aligned((2, _PARTS, count, lanes), dtype) for count in (_ROWS, panel))
    _multiply(tile.cells, polynomial, by_row, by_column, *sums, squares, by_rows, by_columns)
    return *sums, 0.0
