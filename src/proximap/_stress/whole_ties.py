"""Heavy ties under the secondary rule, where each has one disparity and so needs three sums."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from proximap._runtime.kernels import kernel
from proximap._runtime.types import Array
from proximap._stress.bins import HEAVY
from proximap._stress.geometry import axes_of, distance_at
from proximap._stress.packing import Packed, row_begin
from proximap._stress.tiled import BinnedObjective


@kernel
def _add_ties(
    codes: Array,
    weights: Any,
    height: int,
    on_diagonal: bool,
    axes: Any,
    rows: Array,
    columns: Array,
    centres: Array,
    sums: Array,
) -> None:
    """Σ w, Σ w·e and Σ w·e² at each heavy tie's first cell, where e is d less the tie's centre."""
    breadth, position = columns.shape[1], 0
    for row in range(height):
        begin = row_begin(row, on_diagonal)
        offset, position = np.uint64(position - begin), position + breadth - begin
        for column in range(np.uint64(begin), np.uint64(breadth)):
            if codes[offset + column] >= HEAVY:
                cell = np.uint16(codes[offset + column] - HEAVY)
                weight = 1.0 if weights is None else weights[offset + column]
                error = distance_at(axes, rows, row, columns, column) - centres[cell]
                sums[cell, 0] += weight
                sums[cell, 1] += weight * error
                sums[cell, 2] += weight * error * error


def _tie_sums(packed: Packed, rows: Array, columns: Array, centres: Array) -> Array:
    assert packed.codes is not None
    cells = packed.codes, packed.weights, packed.height, packed.on_diagonal
    sums = np.zeros((len(centres), 3))
    _add_ties(*cells, axes_of(rows), rows, columns, centres, sums)
    return sums


def keeps_ties_whole(objective: BinnedObjective) -> bool:
    model = objective.model
    return bool(objective.bins.cuts) and model.scaling == "ordinal" and model.ties != "primary"


def whole_ties(
    objective: BinnedObjective, points: Array, levels: Array
) -> Iterator[tuple[float, Array, float]]:
    """Each heavy tie as a pooled chunk of one block. Its pairs are neither held nor sorted."""
    bins, centres = objective.bins, np.zeros(objective.bins.cell_count)
    centres[bins.first_cells[:-1]] = levels
    sums = reduce(np.add, objective.tiles.with_parts(_tie_sums, points, centres))
    for tie in np.flatnonzero(bins.is_heavy & (objective.masses > 0)):
        cell = bins.first_cells[tie]
        mass, first, second = sums[cell]
        block = np.array([[mass], [first + mass * centres[cell]], [0.0]])
        yield bins.finder[0][tie], block, max(second - first**2 / mass, 0.0)
