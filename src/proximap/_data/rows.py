"""Reading the rows of a table a block at a time, wherever they are stored.

A table's `values` is a NumPy array, a CSR array, or a store with `shape`, `dtype` and indexing by
a slice or by an array of row numbers. A store that knows better how to visit its rows (by row
group, or on a cluster) has its own `map_rows(work)`, with the meaning given below.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.progress import progress_bar
from proximap._runtime.types import Array

R = TypeVar("R")

_BLOCK_CELLS = 1 << 20


def dense(block: Any) -> Array:
    return np.asarray(block.toarray() if hasattr(block, "toarray") else block)


def is_sparse(values: Any) -> bool:
    return hasattr(values, "tocsr")


def is_lazy(values: Any) -> bool:
    """Whether these are `LazyRows`, which stay in Dask's partitions."""
    return hasattr(values, "parts")


def is_dask(values: Any) -> bool:
    return hasattr(values, "dask")


def labels_at(labels: Any, rows: Array) -> Any:
    """Labels to be looked up at these rows only. Lazy ones are fetched together, and once."""
    if not hasattr(labels, "rows"):
        return labels
    return dict(zip(rows.tolist(), labels.rows[rows], strict=True))


def plain_array(values: Any) -> Any:
    """What users get for a result of `stack_rows`: the array itself, or a store's lazy one."""
    return getattr(values, "lazy", values)


def row_spans(values: Any, cost: int = 0, least: int = 16) -> list[slice]:
    """Blocks of about a million stored numbers, or as many units of a `cost` for each row."""
    n, width = values.shape
    per_row = max(values.nnz // max(n, 1) if is_sparse(values) else width, cost, 1)
    return spans(n, max(min(_BLOCK_CELLS // per_row, 1 << 16), least))


def numbered_parts(block: Any, first_row: int, size: int) -> Iterator[tuple[Any, range]]:
    """A block in pieces of `size` rows, each with its rows' numbers in the table."""
    for part in spans(block.shape[0], size):
        whole = size >= block.shape[0]  # slicing would copy a sparse block
        yield block if whole else block[part], range(first_row + part.start, first_row + part.stop)


def map_rows(values: Any, work: Callable[[Any, int], R], cost: int = 0, least: int = 16) -> list[R]:
    """`work(block, first_row)` for consecutive blocks, in memory of `least` rows or more, in order.

    `work` may run in another process, so it returns its result and changes nothing else.
    """
    if hasattr(values, "map_rows"):
        return list(values.map_rows(work))
    return run_blocks(lambda span: work(values[span], span.start), row_spans(values, cost, least))


def stack_rows(values: Any, work: Callable[[Any, int], Array], width: int, cost: int = 0) -> Any:
    """The n × `width` float64 array whose rows `work(block, first_row)` gives.

    A store with its own `stack_rows` may return another store.
    """
    if hasattr(values, "stack_rows"):
        return values.stack_rows(work, width)
    stacked = np.empty((values.shape[0], width))

    def fill(block: Any, first_row: int) -> None:
        stacked[first_row : first_row + block.shape[0]] = work(block, first_row)
        advance(block.shape[0])

    with progress_bar("Placing", len(stacked)) as advance:
        map_rows(values, fill, cost)
    return stacked
