"""Tiles of the upper triangle, and passes over them. Every solver is written as such passes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from proximap._runtime.memory import fits_in_memory
from proximap._runtime.padding import PADDING, padded_copy
from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.types import Array

Layout: TypeAlias = list[tuple[slice, slice]]
Work: TypeAlias = Callable[..., Any]

BLOCK_SIDE = 4096  # of a Zarr or Dask matrix that we make
_MOST_TILE_PAIRS = 1 << 23
_TILES_AT_ONCE = 64


def length(span: slice) -> int:
    return int(span.stop - span.start)


def read_only(array: Array) -> Array:
    """A flat view that cannot be written, so that kernels are compiled for one kind only."""
    view = np.asarray(array).reshape(-1)
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class Tile:
    """Some rows by some columns. Cell (r, c), counted from the corner, is `values[starts[r] + c]`.

    That serves a square array, a condensed vector and a loose block alike, with no copy.
    A tile whose corner is on the diagonal holds only the cells with c > r.
    """

    values: Array
    starts: Array
    rows: slice
    columns: slice

    @classmethod
    def of_block(cls, block: Array, rows: slice, columns: slice) -> "Tile":
        dtype = np.float32 if block.dtype == np.float32 else np.float64
        values = read_only(np.ascontiguousarray(block, dtype))
        return cls(values, np.arange(length(rows)) * length(columns), rows, columns)

    @property
    def on_diagonal(self) -> bool:
        return bool(self.rows.start == self.columns.start)

    @property
    def cells(self) -> tuple[Array, Array, int, bool]:
        """The tile as kernels take it."""
        return self.values, self.starts, length(self.columns), self.on_diagonal

    def listed(self) -> tuple[Array, Array, Array]:
        """Every pair's two object numbers and its value."""
        shape = length(self.rows), length(self.columns)
        row, column = np.triu_indices(shape[0], 1 if self.on_diagonal else -shape[0], shape[1])
        values = self.values[self.starts[row] + column].astype(np.float64)
        return row + self.rows.start, column + self.columns.start, values


def strips(n: int) -> Layout:
    """Runs of whole rows with about equal numbers of pairs."""
    pairs = n * (n - 1) // 2
    count = max(1 << int(np.log2(max(pairs >> 16, 1)) / 2), -(-pairs // _MOST_TILE_PAIRS))
    cuts = n * (1 - np.sqrt(1 - np.arange(count) / count))
    edges = sorted({*(int(cut) // PADDING * PADDING for cut in cuts), n})
    return [(slice(start, stop), slice(start, n)) for start, stop in pairwise(edges)]


def even_sides(n: int, most: int) -> tuple[int, ...]:
    """As few lengths as cover n, all equal but the last, which is nearly so."""
    return tuple(map(length, spans(n, -(-n // -(-n // most)))))


def call_with_parts(tile: Any, work: Work, rows: Array, columns: Array, *shared: Any) -> Any:
    by_column = padded_copy(columns)
    return work(tile, by_column if rows is columns else padded_copy(rows), by_column, *shared)


class Tiles:
    """One payload for each tile of a layout: a `Tile`, or whatever was derived from it.

    Work may run in another process, so it returns its result and changes nothing else.
    """

    def __init__(self, n: int, layout: Layout, payload: Callable[[int], Any]) -> None:
        self.n, self.layout, self._payload = n, layout, payload

    def run(self, work: Work, arguments: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
        """`work(payload, *arguments[index])` for each tile, in order."""
        for wave in spans(len(self.layout), _TILES_AT_ONCE):
            yield from run_blocks(
                lambda index: work(self._payload(index), *arguments[index]),
                range(wave.start, wave.stop),
            )

    def derive(self, make: Work, *shared: Any, size: float) -> "Tiles":
        """The tiles `make(payload, *shared)`: kept if their `size` bytes fit, else made anew."""
        if fits_in_memory(size):
            return Tiles(self.n, self.layout, list(self.each(make, *shared)).__getitem__)
        return Tiles(self.n, self.layout, lambda index: make(self._payload(index), *shared))

    def each(self, work: Work, *shared: Any) -> Iterator[Any]:
        """`work(payload, *shared)` for each tile, in order."""
        return self.run(work, [shared] * len(self.layout))

    def _calls(self, work: Work, vectors: Array, *shared: Any) -> list[tuple[Any, ...]]:
        # One view for each span, so that tiles that travel together carry it once.
        views = {
            (span.start, span.stop): vectors[..., span] for place in self.layout for span in place
        }
        parts = ([views[span.start, span.stop] for span in place] for place in self.layout)
        return [(work, *both, *shared) for both in parts]

    def with_parts(self, work: Work, vectors: Array, *shared: Any) -> Iterator[Any]:
        """`work(payload, row_part, column_part, *shared)`, the parts cut from `vectors[..., n]`."""
        return self.run(call_with_parts, self._calls(work, vectors, *shared))

    def gather(self, work: Work, vectors: Array, *shared: Any) -> tuple[Array, Any]:
        """Add up the (row sums, column sums, totals) that `work` gives under `with_parts`."""
        sums, totals = np.empty(0), 0.0
        results = self.with_parts(work, vectors, *shared)
        for place, (*parts, tile_totals) in zip(self.layout, results, strict=True):
            if not sums.size:  # in the parts' own precision, since converting would triple the cost
                sums = np.zeros((*parts[0].shape[:-1], self.n), parts[0].dtype)
            for span, part in zip(place, parts, strict=True):
                sums[..., span] += part[..., : length(span)]
            totals = totals + tile_totals
        return sums.astype(np.float64, copy=False), totals
