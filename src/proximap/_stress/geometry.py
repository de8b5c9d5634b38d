"""Distances from one point to a lane's worth of others, for kernels.

`point` is a value of `registers` for each axis. `axes` is a tuple as long as there are axes, so
each number of them gets its own unrolled kernel.
"""

from typing import Any

import numpy as np

from proximap._runtime.kernels import inline
from proximap._runtime.lanes import load, splat
from proximap._runtime.types import Array


def axes_of(points: Array) -> tuple[int, ...]:
    return (0,) * int(points.shape[-2])


@inline
def hold(point: Any, axes: Any, points: Array, column: int) -> None:
    for axis in range(len(axes)):
        point[axis] = splat(points, points[axis, column])


@inline
def gap_to(point: Any, axis: int, others: Array, column: int) -> Any:
    return load(others, axis * others.shape[1] + column) - point[axis]


@inline
def squares_to(point: Any, axes: Any, others: Array, column: int) -> Any:
    square = gap_to(point, 0, others, column) * gap_to(point, 0, others, column)
    for axis in range(1, len(axes)):
        square += gap_to(point, axis, others, column) * gap_to(point, axis, others, column)
    return square


@inline
def distance_at(axes: Any, rows: Array, row: int, columns: Array, column: Any) -> float:
    square = 0.0
    for axis in range(len(axes)):
        square += (columns[axis, column] - rows[axis, np.uint64(row)]) ** 2
    return float(np.sqrt(square))
