"""Numbers between Arrow and NumPy, without importing pandas."""

from typing import Any

import numpy as np

from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.types import Array

_TILE_ROWS = 1 << 10


def as_array(table: Any, dtype: Any = np.float64) -> Array:
    """Numeric Arrow columns as rows × columns, with NaN for nulls."""
    array = np.empty(table.shape, dtype)
    tiles, start = [], 0
    for batch in table.to_batches():
        step = max(_TILE_ROWS, (1 << 17) // table.num_columns) if table.num_columns else 1
        tiles += [(batch, span, start) for span in spans(len(batch), step)]
        start += len(batch)

    def fill(tile: tuple[Any, slice, int]) -> None:
        batch, span, first = tile
        part = batch if span.stop - span.start == len(batch) else batch[span]
        tensor = part.to_tensor(null_to_nan=True, row_major=False)
        array[first + span.start : first + span.stop] = tensor.to_numpy()

    run_blocks(fill, tiles if table.num_columns else [])
    return array


def arrow_floats(values: Array) -> Any:
    """A float64 Arrow array with nulls for NaN. `pyarrow.array` would import pandas."""
    import pyarrow as pa

    values = np.ascontiguousarray(values, dtype=np.float64)
    valid = np.packbits(~np.isnan(values), bitorder="little")
    return pa.Array.from_buffers(
        pa.float64(), len(values), [pa.py_buffer(valid), pa.py_buffer(values)]
    )
