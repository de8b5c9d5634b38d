"""Least stress for single objects against fixed points: the one routine that places anything."""

from typing import Any

import numpy as np

from proximap._runtime.kernels import kernel
from proximap._runtime.lanes import if_less, load, registers, splat, total, width
from proximap._runtime.padding import padded, padded_copy
from proximap._runtime.types import Array
from proximap._stress.geometry import axes_of, gap_to, hold, squares_to
from proximap._stress.losses import ABSENT, misfit
from proximap._stress.model import Model

_MOST_STEPS = 500


@kernel
def _settle(
    axes: Any,
    anchors: Array,
    lows: Array,
    highs: Any,
    weights: Array,
    starts: Array,
    ease: Array,
    stretch: float,
    squared: Any,
    threshold: Any,
    tolerance: float,
    points: Array,
    scores: Array,
) -> None:
    k, breadth = len(axes), anchors.shape[1]
    held, forces = registers(anchors, axes), registers(anchors, axes)
    trial, point, gradient = np.empty((k, 1), anchors.dtype), np.empty(k), np.empty(k)
    for item in range(len(starts)):
        row, weight_row = item * breadth, item % len(weights) * breadth
        for start in range(starts.shape[1]):
            for axis in range(k):
                trial[axis, 0] = starts[item, start, axis]
                point[axis], gradient[axis] = trial[axis, 0], 0.0  # as rounded, so no move is seen
            value, stress, stride = np.inf, 0.0, ease[item]
            for _ in range(_MOST_STEPS):
                hold(held, axes, trial, 0)
                losses = residuals = sizes = splat(anchors, 0)
                for axis in range(k):
                    forces[axis] = losses
                for column in range(0, breadth, width(anchors)):
                    square, low = squares_to(held, axes, anchors, column), load(lows, row + column)
                    weight = if_less(low, 0.5 * ABSENT, 0, load(weights, weight_row + column))
                    high = load(highs, row + column)
                    residual, own, pull = misfit(
                        square, low, high, stretch, weight, squared, threshold
                    )
                    losses, sizes = losses + own, sizes + weight * square
                    if threshold is not None:
                        residuals += weight * residual * residual
                    for axis in range(k):
                        forces[axis] -= pull * gap_to(held, axis, anchors, column)
                loss, size = total(losses), total(sizes)
                if loss <= value:
                    # Barzilai and Borwein's step: the last move tells the curvature along it.
                    moved = turned = 0.0
                    for axis in range(k):
                        move, slope = trial[axis, 0] - point[axis], total(forces[axis])
                        moved, turned = (
                            moved + move * move,
                            turned + move * (slope - gradient[axis]),
                        )
                        point[axis], gradient[axis] = trial[axis, 0], slope
                    stride = min(moved / turned, 8 * stride) if turned > 0 else 2 * stride
                    value, squares = loss, loss if threshold is None else total(residuals)
                    stress = np.sqrt(squares / size) if size > 0 else 0.0
                else:
                    stride *= 0.3
                reach = 0.0
                for axis in range(k):
                    trial[axis, 0] = point[axis] - stride * gradient[axis]
                    reach += (stride * gradient[axis]) ** 2
                if reach <= tolerance**2:
                    break
            if value < scores[item, 0]:
                scores[item, 0], scores[item, 1] = value, stress
                for axis in range(k):
                    points[item, axis] = point[axis]


def _padded(block: Array, filler: float, dtype: Any) -> Array:
    if block.shape[1] == padded(block.shape[1]):
        return np.ascontiguousarray(block, dtype)
    return padded_copy(block, dtype, filler)


def settle(
    anchors: Array,
    lows: Array,
    highs: Array,
    weights: Array,
    starts: Array,
    model: Model,
    stretch: float,
    tolerance: float,
) -> tuple[Array, Array, Array]:
    """Each object's best point from its starts (objects × starts × axes), its loss and stress-1.

    `anchors` is axes × anchors. `lows` and `highs` are objects × anchors, and their type is the
    working precision; `weights` has a row for each object, or one for all.
    """
    dtype = lows.dtype
    stiffness = weights.sum(axis=1) * (8 * anchors.var(axis=1).sum() if model.squared else 1)
    ease = np.broadcast_to(1 / stiffness.clip(min=1e-30), len(lows)).astype(np.float64)
    points, scores = np.zeros(starts.shape[::2]), np.full((len(starts), 2), np.inf)
    _settle(
        axes_of(anchors),
        _padded(anchors, 0, dtype),
        _padded(lows, ABSENT, dtype),
        None if highs is lows else _padded(highs, ABSENT, dtype),
        _padded(weights, 0, dtype),
        np.ascontiguousarray(starts, np.float64),
        ease,
        float(stretch),
        *model.loss,
        float(tolerance),
        points,
        scores,
    )
    return points, scores[:, 0], scores[:, 1]
