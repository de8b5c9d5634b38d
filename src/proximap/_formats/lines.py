"""Rows of numbers as text, with the fewest digits that read back exactly."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from proximap._data.rows import dense
from proximap._formats.arrow import arrow_floats
from proximap._runtime.pool import run_blocks, spans, thread_count

_BLOCK_CELLS = 1 << 20


def number_lines(values: Any, separator: str) -> Iterator[bytes]:
    """One line for each row, without its end. NaN is an empty cell."""
    import pyarrow as pa
    from pyarrow import csv

    n, width = values.shape
    options = csv.WriteOptions(include_header=False, delimiter=separator)

    def lines(span: slice) -> list[bytes]:
        block = dense(values[span])
        cells, height = arrow_floats(np.ravel(block, order="F")), len(block)
        columns = [cells.slice(j * height, height) for j in range(width)]
        sink = pa.BufferOutputStream()
        csv.write_csv(pa.RecordBatch.from_arrays(columns, names=[""] * width), sink, options)
        return list(sink.getvalue().to_pybytes().split(b"\n")[:-1])

    blocks = spans(n, min(_BLOCK_CELLS // width, 1 << 16))
    for wave in spans(len(blocks), thread_count()):
        for block in run_blocks(lines, blocks[wave]):
            yield from block
