"""The passes of the descent over packed tiles. Points are batches of axes × padded objects."""

from typing import Any

import numpy as np

from proximap._runtime.kernels import inline, kernel
from proximap._runtime.lanes import (
    AHEAD,
    add_to,
    if_less,
    load,
    prefetch,
    registers,
    splat,
    sqrt,
    store,
    total,
    width,
)
from proximap._runtime.padding import aligned
from proximap._runtime.types import Array
from proximap._stress.bins import HEAVY, cell_of
from proximap._stress.geometry import axes_of, gap_to, hold, squares_to
from proximap._stress.losses import ABSENT, misfit
from proximap._stress.model import Model
from proximap._stress.packing import Packed, row_begin

# How a start's table of two rows gives the targets. `FACTOR`: δ as it is. `LINE`: an intercept and
# a slope. `LEVELS`: each cell's target. `RANGES`: its lowest and highest. The second row begins
# with a factor on all targets, except under `LINE`.
FACTOR, LINE, LEVELS, RANGES = range(4)


@inline
def _look_up(codes: Array, offset: int, table: Array, begin: int, out: Array) -> None:
    for column in range(np.uint64(begin), np.uint64(len(out))):
        out[column] = table[np.uint16(codes[np.uint64(offset) + column] & (HEAVY - 1))]


@kernel
def _pull(
    values: Any,
    codes: Any,
    weights: Any,
    height: int,
    on_diagonal: bool,
    axes: Any,
    rows: Array,
    columns: Array,
    tables: Array,
    line: Any,
    lows: Array,
    highs: Any,
    squared: Any,
    threshold: Any,
    by_point: Any,
    row_sums: Array,
    column_sums: Array,
    totals: Array,
) -> None:
    k, breadth = len(axes), columns.shape[2]
    point, forces = registers(columns, axes), registers(columns, axes)
    for start in range(len(rows)):
        by_row, by_column, out = rows[start], columns[start], column_sums[start]
        low_table, high_table = tables[start, 0], tables[start, 1]
        intercept, slope = splat(columns, low_table[0]), splat(columns, high_table[0])
        stretch, position = slope if line is None else splat(columns, 1), 0
        for row in range(height):
            begin = row_begin(row, on_diagonal)
            offset, position = position - begin, position + breadth - begin
            if codes is not None:
                _look_up(codes, offset, low_table, begin, lows)
                if highs is not None:
                    _look_up(codes, offset, high_table, begin, highs)
            hold(point, axes, by_row, row)
            losses = first = second = splat(columns, 0)
            for axis in range(k):
                forces[axis] = losses
            for column in range(begin, breadth, width(columns)):
                value = low = load(lows, column)
                if values is not None:
                    prefetch(values, offset + column + AHEAD)
                    value = low = load(values, offset + column)
                if line is not None:
                    low = if_less(value, 0, ABSENT, intercept + slope * value)
                square, weight = (
                    squares_to(point, axes, by_column, column),
                    load(weights, offset + column),
                )
                residual, loss, pull = misfit(
                    square, low, load(highs, column), stretch, weight, squared, threshold
                )
                losses += loss
                if line is not None:
                    weighted = residual if weights is None else weight * residual
                    first, second = first + weighted, second + weighted * value
                for axis in range(k):
                    force = pull * gap_to(point, axis, by_column, column)
                    add_to(out, axis * breadth + column, force)
                    forces[axis] -= force
                if by_point is not None:
                    add_to(out, k * breadth + column, loss)
            for axis in range(k):
                row_sums[start, axis, row] = total(forces[axis])
            if by_point is not None:
                row_sums[start, k, row] = total(losses)
            totals[start, 0] += total(losses)
            if line is not None:
                totals[start, 1] += total(first)
                totals[start, 2] += total(second)


def pull_tile(
    packed: Packed,
    rows: Array,
    columns: Array,
    tables: Array,
    rule: int,
    model: Model,
    by_point: bool,
) -> tuple[Array, Array, Array]:
    """Half the gradient, then each point's loss if `by_point`; and Σ loss, Σ w·r and Σ w·r·δ."""
    (count, k, breadth), dtype = columns.shape, columns.dtype
    sums = (
        np.zeros((count, k + by_point, rows.shape[2]), dtype),
        aligned((count, k + by_point, breadth), dtype),
        np.zeros((count, 3)),
    )
    lows, highs = aligned((2, breadth), dtype)
    _pull(
        packed.values,
        packed.codes,
        packed.weights,
        packed.height,
        packed.on_diagonal,
        axes_of(columns),
        rows,
        columns,
        tables,
        rule == LINE or None,
        lows,
        highs if rule == RANGES else None,
        *model.loss,
        by_point or None,
        *sums,
    )
    return sums


@kernel
def _sum_by_cell(
    codes: Array,
    weights: Any,
    height: int,
    on_diagonal: bool,
    axes: Any,
    rows: Array,
    columns: Array,
    shape: Array,
    distances: Array,
    sums: Array,
) -> None:
    breadth, typical, cuts = columns.shape[2], shape[0], shape[1]
    point, cells = registers(columns, axes), np.empty(breadth, np.uint16)
    for start in range(len(rows)):
        by_row, by_column, out, position = rows[start], columns[start], sums[start], 0
        for row in range(height):
            begin = row_begin(row, on_diagonal)
            offset, position = np.uint64(position - begin), position + breadth - begin
            hold(point, axes, by_row, row)
            for column in range(begin, breadth, width(columns)):
                store(distances, column, sqrt(squares_to(point, axes, by_column, column)))
            run = range(np.uint64(begin), np.uint64(breadth))
            if cuts > 0 or weights is not None:
                for at in run:
                    cells[at] = cell_of(codes[offset + at], distances[at], typical, cuts)
                for at in run:
                    weight, cell, distance = (
                        1.0 if weights is None else weights[offset + at],
                        cells[at],
                        distances[at],
                    )
                    total_distance, mass = (
                        out[2 * cell] + weight * distance,
                        out[2 * cell + 1] + weight,
                    )
                    out[2 * cell], out[2 * cell + 1] = total_distance, mass
            else:
                for at in run:
                    out[2 * codes[offset + at]] += distances[at]


def sum_by_cell(packed: Packed, rows: Array, columns: Array, shape: Array, count: int) -> Array:
    """Starts × cells × (Σ w·d, Σ w). The second is left out where it cannot change."""
    assert packed.codes is not None
    sums, distances = np.zeros((len(rows), 2 * count)), aligned(columns.shape[2:], columns.dtype)
    cells = packed.codes, packed.weights, packed.height, packed.on_diagonal
    _sum_by_cell(*cells, axes_of(columns), rows, columns, shape, distances, sums)
    return sums.reshape(len(rows), count, 2)
