"""Sums over some rows X with masses m, from which principal components follow."""

from typing import Any

import numpy as np

from proximap._data.rows import dense, is_sparse
from proximap._runtime.kernels import kernel
from proximap._runtime.lanes import DOUBLES, add_to, load, splat
from proximap._runtime.padding import aligned
from proximap._runtime.types import Array


def _column_sums(rows: Any, masses: Array | None) -> Array:
    return np.asarray((np.ones(rows.shape[0], rows.dtype) if masses is None else masses) @ rows)


def _weighted(rows: Any, masses: Array | None) -> Any:
    return rows if masses is None else rows * masses[:, None]


def scatter(rows: Any, masses: Array | None) -> tuple[Array, Array]:
    """XᵀmX, and the weighted column sums."""
    return dense(_weighted(rows, masses).T @ rows), _column_sums(rows, masses)


def scatter_trace(rows: Any, masses: Array | None) -> tuple[float, Array]:
    """The trace of XᵀmX, and the weighted column sums."""
    squares = rows.power(2).sum(axis=1) if is_sparse(rows) else np.einsum("ij,ij->i", rows, rows)
    return float(squares.sum() if masses is None else masses @ squares), _column_sums(rows, masses)


@kernel
def _sparse_product(
    values: Array, columns: Array, starts: Array, masses: Array, vectors: Array, out: Array
) -> None:
    """The vectors lie across the lanes, so a stored value serves them all at once."""
    for row in range(len(masses)):
        stored, along = range(np.uint64(starts[row]), np.uint64(starts[row + 1])), splat(vectors, 0)
        for at in stored:
            along += values[at] * load(vectors, DOUBLES * columns[at])
        along *= masses[row]
        for at in stored:
            add_to(out, DOUBLES * columns[at], values[at] * along)


def scatter_times(vectors: Array, rows: Any, masses: Array | None) -> tuple[Array]:
    """XᵀmX times each column of `vectors`."""
    if not is_sparse(rows):
        return (rows.T @ _weighted(rows @ vectors, masses),)
    product, weights = np.empty(vectors.shape), np.ones(rows.shape[0]) if masses is None else masses
    for first in range(0, vectors.shape[1], DOUBLES):
        group = vectors[:, first : first + DOUBLES]
        across, out = aligned((2, len(vectors), DOUBLES), np.float64)
        across[:, : group.shape[1]] = group
        _sparse_product(rows.data, rows.indices, rows.indptr, weights, across, out)
        product[:, first : first + DOUBLES] = out[:, : group.shape[1]]
    return (product,)
