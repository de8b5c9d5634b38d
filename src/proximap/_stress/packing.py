"""Tiles laid out for the descent: scaled, padded to whole lanes, with absent pairs marked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from proximap._runtime.kernels import inline, kernel
from proximap._runtime.lanes import (
    AHEAD,
    DOUBLES,
    add_to,
    if_less,
    load_between,
    maximum,
    prefetch,
    splat,
    store,
    total,
)
from proximap._runtime.padding import PADDING, aligned, padded
from proximap._runtime.types import Array
from proximap._sources.tiles import Tile, length
from proximap._stress.bins import Bins, locate
from proximap._stress.losses import ABSENT
from proximap._stress.model import Weighting


@dataclass(frozen=True, eq=False)
class Packed:
    """A tile's rows end to end, each from `row_begin` to the padded width.

    It holds either `values`, or their bins' `codes` and then the `tile` itself.
    """

    values: Array | None
    codes: Array | None
    weights: Array | None
    tile: Tile | None
    height: int
    on_diagonal: bool
    row_degrees: Array
    column_degrees: Array
    moments: Array  # Σw, Σw·δ and Σw·δ²: for each bin, or else for all


@inline
def row_begin(row: int, on_diagonal: bool) -> int:
    return (row + 1) // PADDING * PADDING if on_diagonal else 0


@inline
def read_lanes(cells: Any, given: Any, scale: float, floor: Any, row: int, column: int) -> Any:
    """Scaled values and weights in float64, with zeros in both for absent pairs."""
    stored, starts, breadth, on_diagonal = cells
    low, high = (row + 1 if on_diagonal else 0) - column, breadth - column
    prefetch(stored, starts[np.uint32(row)] + column + AHEAD)
    value = load_between(stored, starts[np.uint32(row)] + column, low, high) * scale
    weight = if_less(value, np.inf, 1, 0)
    value = maximum(value, 0)
    if given is not None:
        weight *= maximum(load_between(given[0], given[1][row] + column, low, high) * given[2], 0)
    if floor is not None:
        weight *= floor / maximum(value, floor)
    return value, weight


@kernel
def _pack(
    cells: Any,
    given: Any,
    scale: float,
    floor: Any,
    squared: Any,
    finder: Any,
    bin_codes: Any,
    out: Any,
    codes: Any,
    out_weights: Any,
    row_degrees: Array,
    column_degrees: Array,
    moments: Array,
) -> None:
    breadth, position = len(column_degrees), 0
    values, weights = np.empty(breadth), np.empty(breadth)
    for row in range(len(row_degrees)):
        begin = row_begin(row, cells[3])
        offset, position = position - begin, position + breadth - begin
        degree = mass = first = second = splat(moments, 0)
        for column in range(begin, breadth, DOUBLES):
            value, weight = read_lanes(cells, given, scale, floor, row, column)
            value = value if squared is None else value * value
            stiffness = weight if squared is None else 4 * weight * value
            add_to(column_degrees, column, stiffness)
            degree += stiffness
            if out_weights is not None:
                store(out_weights, offset + column, weight)
            if out is not None:
                store(out, offset + column, if_less(0, weight, value, ABSENT))
                mass, first = mass + weight, first + weight * value
                second += weight * value * value
            if codes is not None:
                store(values, column, value)
                store(weights, column, weight)
        row_degrees[row] = total(degree)
        moments[0, 0] += total(mass)
        moments[0, 1] += total(first)
        moments[0, 2] += total(second)
        if codes is not None:
            for at in range(np.uint64(begin), np.uint64(breadth)):
                found, share = locate(finder, values[at]), weights[at]
                codes[np.uint64(offset) + at] = bin_codes[found] if share > 0 else 0
                moments[found, 0] += share
                moments[found, 1] += share * values[at]
                moments[found, 2] += share * values[at] ** 2


def pack(
    tile: Tile, unit: float, weighting: Weighting, squared: bool, bins: Bins | None, dtype: type
) -> Packed:
    height, breadth = length(tile.rows), padded(length(tile.columns))
    skipped = (np.arange(1, height + 1) // PADDING).sum() * PADDING if tile.on_diagonal else 0
    shape = (height * breadth - int(skipped),)
    arrays = (
        None if bins else aligned(shape, dtype, np.empty),
        aligned(shape, np.uint16, np.empty) if bins else None,
        None if weighting.is_uniform else aligned(shape, dtype, np.empty),
    )
    sums = (
        np.zeros(height),
        aligned((breadth,), np.float64),
        np.zeros((len(bins.codes) if bins else 1, 3)),
    )
    coding: tuple[Any, Any] = (bins.finder, bins.codes) if bins else (None, None)
    _pack(*weighting.reading(tile, unit), squared or None, *coding, *arrays, *sums)
    return Packed(*arrays, tile if bins else None, height, tile.on_diagonal, *sums)
