"""Arithmetic on a block of rows that is the same for a dense array and a CSR array.

The cells of a CSR block are its stored values. No function changes the block that it is given.
"""

from typing import Any

import numpy as np

from proximap._data.rows import dense, is_sparse
from proximap._runtime.memory import require_memory
from proximap._runtime.types import Array


def as_sparse(block: Any) -> Any:
    """A float64 CSR array with sorted columns and no stored zeros."""
    from scipy.sparse import csr_array

    tidy = isinstance(block, csr_array) and block.dtype == np.float64 and block.has_canonical_format
    if tidy and block.data.all():
        return block
    copy = csr_array(block.astype(np.float64))
    copy.sum_duplicates()
    copy.eliminate_zeros()
    return copy


def as_dense(block: Any) -> Array:
    if is_sparse(block):
        n, width = block.shape
        job = f"Making {n:,} sparse rows of {width:,} columns dense for this measure"
        require_memory(16 * n * width, job, "Choose a measure that leaves zeros as they are.")
    return dense(block)


def cells(block: Any) -> Array:
    return np.asarray(block.data if is_sparse(block) else block)


def with_cells(block: Any, values: Array) -> Any:
    if not is_sparse(block):
        return values
    return type(block)((values, block.indices, block.indptr), shape=block.shape)


def by_row(block: Any, values: Array) -> Array:
    """One value a row, laid out to combine with `cells(block)`."""
    return np.repeat(values, np.diff(block.indptr)) if is_sparse(block) else values[:, None]


def by_column(block: Any, values: Array) -> Array:
    """One value a column, laid out to combine with `cells(block)`."""
    return values[block.indices] if is_sparse(block) else values


def reduce_rows(block: Any, values: Array, operation: np.ufunc = np.add) -> Array:
    """Reduce values laid out like `cells(block)` along each row. An empty row gives 0."""
    if not is_sparse(block):
        return np.asarray(operation.reduce(values, axis=1, dtype=np.float64))
    reduced = np.zeros(block.shape[0])
    filled = np.flatnonzero(np.diff(block.indptr))
    reduced[filled] = operation.reduceat(values, block.indptr[filled], dtype=np.float64)
    return reduced


def row_means(block: Any) -> Array:
    return reduce_rows(block, cells(block)) / int(block.shape[1])


def divide_rows(block: Any, divisors: Array) -> Any:
    return with_cells(block, cells(block) / by_row(block, divisors))


def shift_columns(block: Any, shift: Array) -> Any:
    """`block - shift`. A sparse block stays so unless most of its columns move."""
    if not is_sparse(block) or 2 * np.count_nonzero(shift) > len(shift):
        return as_dense(block) - shift
    return block - as_sparse(shift[None, :])[np.zeros(block.shape[0], np.intp)]


def extremes(block: Any) -> tuple[float, float]:
    """Bounds on the cells that include zero; NaN if any cell is."""
    return float(cells(block).min(initial=0)), float(cells(block).max(initial=0))


def widened(block: Any, width: int) -> Any:
    """The block with columns of zeros added on the right."""
    if is_sparse(block):
        return type(block)((block.data, block.indices, block.indptr), (block.shape[0], width))
    return np.pad(block, ((0, 0), (0, width - block.shape[1])))
