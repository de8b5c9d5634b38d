"""The float64 pass that scores a map against a line in the dissimilarities, with no copy."""

from typing import Any

import numpy as np

from proximap._runtime.kernels import kernel
from proximap._runtime.lanes import DOUBLES, add_to, registers, splat, sqrt, total
from proximap._runtime.padding import aligned
from proximap._runtime.types import Array
from proximap._sources.tiles import Tile
from proximap._stress.geometry import axes_of, hold, squares_to
from proximap._stress.model import Weighting
from proximap._stress.packing import read_lanes, row_begin


@kernel
def _line_sums(
    cells: Any,
    given: Any,
    scale: float,
    floor: Any,
    axes: Any,
    rows: Array,
    columns: Array,
    line: Array,
    row_sums: Array,
    column_sums: Array,
    totals: Array,
) -> None:
    breadth, intercept, slope, point = columns.shape[1], line[0], line[1], registers(rows, axes)
    for row in range(len(cells[1])):
        hold(point, axes, rows, row)
        squares = products = sizes = masses = firsts = residuals = splat(rows, 0)
        for column in range(row_begin(row, cells[3]), breadth, DOUBLES):
            value, weight = read_lanes(cells, given, scale, floor, row, column)
            residual = sqrt(squares_to(point, axes, columns, column)) - (intercept + slope * value)
            pull, first = weight * residual, weight * value
            square, product, size = pull * residual, pull * value, first * value
            add_to(column_sums, column, square)
            add_to(column_sums, breadth + column, product)
            add_to(column_sums, 2 * breadth + column, size)
            squares, products, sizes = squares + square, products + product, sizes + size
            masses, firsts, residuals = masses + weight, firsts + first, residuals + pull
        row_sums[0, row], row_sums[1, row] = total(squares), total(products)
        row_sums[2, row] = total(sizes)
        totals[0] += total(masses)
        totals[1] += total(firsts)
        totals[2] += total(residuals)


def line_sums(
    tile: Tile, rows: Array, columns: Array, unit: float, weighting: Weighting, line: Array
) -> tuple[Array, Array, Array]:
    """With r = d - line(δ): each object's Σ w·r², Σ w·r·δ and Σ w·δ²; then Σ w, Σ w·δ, Σ w·r."""
    sums = np.zeros((3, rows.shape[1])), aligned((3, columns.shape[1]), np.float64), np.zeros(3)
    _line_sums(*weighting.reading(tile, unit), axes_of(rows), rows, columns, line, *sums)
    return sums
