"""Long lines of numbers, given to PyArrow as one column, which it reads in the order of the file.

Reading thousands of columns one after another takes it over twice as long.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from proximap._runtime.pool import run_blocks
from proximap._runtime.types import Array

_PIECE_BYTES = 1 << 21
_NEWLINE, _ZERO = b"\n0"


@dataclass(frozen=True)
class WideRows:
    """`parts` are runs of rows. `labels` holds the first cells, a line each, if they are text."""

    parts: Sequence[Array]
    labels: bytes

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def numbers(self, chosen: Sequence[int]) -> Array:
        array, columns = np.empty((len(self), len(chosen))), np.array(chosen, np.intp)
        ends = accumulate(map(len, self.parts), initial=0)

        def fill(item: tuple[Array, tuple[int, int]]) -> None:
            part, (start, stop) = item
            part.take(columns, axis=1, out=array[start:stop], mode="clip")

        run_blocks(fill, list(zip(self.parts, pairwise(ends), strict=True)))
        return array


def wide_rows(
    data: Any,
    span: slice,
    separator: str,
    width: int,
    labelled: bool,
    parse: Callable[[Array], Array],
) -> WideRows:
    """Raises `ValueError` unless each line of `data[span]` has `width` cells."""

    def read(bounds: tuple[int, int]) -> tuple[Array, bytes]:
        (first, last), labels, height = bounds, [], 0
        written = np.frombuffer(data, np.uint8, last - first, first)
        cuts, cells = written == ord(mark), np.full(len(written) + 1, _NEWLINE, np.uint8)
        # Arithmetic with the mask is several times faster than assigning through it.
        np.multiply(cuts.view(np.uint8), ord(mark) ^ _NEWLINE, out=cells[:-1])
        cells[:-1] ^= written
        start = first
        while start < last:
            stop, at = data.find(b"\n", start, last) + 1 or last, start - first
            if np.count_nonzero(cuts[at : stop - first]) != width - 1:
                raise ValueError("uneven lines")
            if labelled:
                labels.append(data[start : data.find(mark, start)])
                cells[at : at + len(labels[-1])] = _ZERO
            start, height = stop, height + 1
        found = parse(cells[:-1] if written[-1] == _NEWLINE else cells)
        return found.reshape(height, width), b"".join(label + b"\n" for label in labels)

    mark, edges = separator.encode(), [span.start]
    while edges[-1] < span.stop:
        edges.append(data.find(b"\n", edges[-1] + _PIECE_BYTES, span.stop) + 1 or span.stop)
    parts, labels = zip(*run_blocks(read, list(pairwise(edges))), strict=True)
    return WideRows(parts, b"".join(labels))
