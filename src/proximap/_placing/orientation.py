"""The one orientation of a map among all those that fit equally well."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from proximap._data.labels import is_labelled
from proximap._data.rows import is_lazy, map_rows, stack_rows
from proximap._placing.placer import Frame
from proximap._runtime.types import Array

_SYMMETRIC = 1e-5  # a third moment this small, against its terms' sizes, is zero


def _weights(masses: Array | None, block: Array, first_row: int) -> Array:
    return np.ones(len(block)) if masses is None else masses[first_row : first_row + len(block)]


def _moments(masses: Array | None, k: int, block: Array, first_row: int) -> Array:
    rows = np.vstack([block.T[:k], np.ones(len(block))])
    return np.asarray((rows * _weights(masses, block, first_row)) @ rows.T)


def _skews(masses: Array | None, frame: Frame, block: Array, first_row: int) -> Array:
    axes = frame.matrix.T @ block.T[: len(frame.matrix)] + frame.shift[:, None]
    cubes = axes * axes * axes
    weights = _weights(masses, block, first_row)
    return np.stack([cubes @ weights, np.abs(cubes) @ weights])


def _along(frame: Frame, axis: int, block: Array) -> Array:
    return np.asarray(block[:, : len(frame.matrix)] @ frame.matrix[:, axis] + frame.shift[axis])


def _reach(frame: Frame, axis: int, block: Array, first_row: int) -> float:
    return float(np.abs(_along(frame, axis, block)).max())


def _least_away(
    block: Array, labels: Any, first_row: int, frame: Frame, axis: int, reach: float
) -> tuple[Any, float] | None:
    """The smallest label, or position, off the origin, and the side that it lies on."""
    along = _along(frame, axis, block)
    if not (away := np.flatnonzero(np.abs(along) > 1e-4 * reach).tolist()):
        return None
    row = away[0] if labels is None else min(away, key=labels.__getitem__)
    return first_row + row if labels is None else labels[row], float(np.sign(along[row]))


def _sign_by_label(points: Any, labels: Sequence[str], frame: Frame, axis: int) -> float:
    shared = frame, axis, max(map_rows(points, partial(_reach, frame, axis)))
    if is_lazy(points):
        found = points.with_labels(_least_away, labels, *shared).values()
    else:
        found = [_least_away(points, labels if is_labelled(labels) else None, 0, *shared)]
    return float(min(filter(None, found), default=(None, 1.0))[1])


def _principal_frame(
    points: Any, k: int, masses: Array | None, motions: str
) -> tuple[Frame, Array]:
    moments = np.sum(map_rows(points, partial(_moments, masses, k)), axis=0)
    centre = moments[-1, :-1] / moments[-1, -1] * (motions != "turns")
    scatter = moments[:-1, :-1] - moments[-1, -1] * np.outer(centre, centre)
    sizes, turn = (np.diag(scatter), np.eye(k)) if motions == "axes" else np.linalg.eigh(scatter)
    order = np.argsort(-sizes, kind="stable")
    return Frame(turn[:, order], -centre @ turn[:, order]), sizes[order]


def orientation(
    points: Any, k: int, labels: Sequence[str], masses: Array | None = None, motions: str = "all"
) -> tuple[Frame, Array]:
    """The frame that orients the first k columns, and each moved axis's sum of squares.

    `motions` are those that leave the model unchanged: "all" centres and turns to principal axes,
    "turns" keeps the origin, "axes" only centres and reorders, and "signs" does none of these.
    Each also flips axes to a positive third moment.
    """
    frame, sizes = Frame.scaling(1.0, k), np.empty(0)
    if motions != "signs":
        frame, sizes = _principal_frame(points, k, masses, motions)
    skews, magnitudes = np.sum(map_rows(points, partial(_skews, masses, frame)), axis=0)
    signs = np.where(skews < 0, -1.0, 1.0)
    for axis in np.flatnonzero(np.abs(skews) <= _SYMMETRIC * magnitudes).tolist():
        signs[axis] = _sign_by_label(points, labels, frame, axis)
    return frame.then(Frame(np.diag(signs), np.zeros(k))), sizes


def _move(frame: Frame, block: Array, first_row: int) -> Array:
    return frame.apply(block[:, : len(frame.matrix)])


def moved_rows(points: Any, frame: Frame) -> Any:
    return stack_rows(points, partial(_move, frame), len(frame.shift))
