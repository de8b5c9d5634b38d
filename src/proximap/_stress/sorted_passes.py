"""Exact ordinal and spline stress over all pairs, in chunks of rising dissimilarity."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from proximap._runtime.kernels import inline, kernel
from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.types import Array
from proximap._stress.bins import HEAVY, cell_of
from proximap._stress.chunk_pooling import pooled_chunk
from proximap._stress.cones import Cone
from proximap._stress.geometry import axes_of, distance_at
from proximap._stress.model import TIES
from proximap._stress.monotone import fit_rising
from proximap._stress.packing import Packed, row_begin
from proximap._stress.tiled import BinnedObjective
from proximap._stress.whole_ties import keeps_ties_whole, whole_ties

R = TypeVar("R")

_CHUNK_PAIRS = 1 << 15
_ROUNDS = 8  # of a large input, so that an eighth of its pairs is held at a time
_LEAST_ROUND_PAIRS = 1 << 23
_MOST_BLOCKS = 1 << 21  # of all chunks together; it takes heavy ties or no stress to have more


@inline
def _marks(codes: Array, begin: int, count: int, lowest: int, highest: int) -> int:
    """A bit for each code in the range, so that the others cost no branch."""
    marks = 0
    for step in range(count):
        cell = codes[np.uint64(begin + step)] & (HEAVY - 1)
        marks |= ((cell >= lowest) & (cell <= highest)) << step
    return marks


@kernel
def _partition(
    cells: Any,
    scale: float,
    codes: Array,
    weights: Any,
    axes: Any,
    rows: Array,
    columns: Array,
    shape: Array,
    chunk_of_cell: Array,
    lowest: int,
    highest: int,
    filled: Array,
    out: Array,
) -> None:
    """Put the wanted chunks' pairs in `out` as (δ, d[, w]), or only count them if it is empty."""
    stored, starts, _, on_diagonal = cells
    breadth, position = columns.shape[1], 0
    for row in range(len(starts)):
        begin, start = row_begin(row, on_diagonal), starts[row]
        offset, position = position - begin, position + breadth - begin
        for left in range(begin, breadth, 64):
            marks = _marks(codes, offset + left, min(64, breadth - left), lowest, highest)
            while marks:
                column = np.uint64(left + trailing_zeros(marks))
                code, marks = codes[np.uint64(offset + column)], marks & (marks - 1)
                distance = (
                    distance_at(axes, rows, row, columns, column)
                    if len(out) or code >= HEAVY
                    else 0.0
                )
                cell = cell_of(code, distance, shape[0], shape[1]) if code >= HEAVY else code
                chunk = chunk_of_cell[cell]
                if chunk >= 0:
                    to = np.uint64(filled[np.uint32(chunk)])
                    filled[np.uint32(chunk)] += 1
                    if len(out):
                        value = stored[np.uint64(start + column)] * scale
                        out[to, 0], out[to, 1] = max(value, 0.0), distance
                        if weights is not None:
                            out[to, 2] = weights[np.uint64(offset + column)]


def _partition_tile(
    packed: Packed, rows: Array, columns: Array, unit: float, cutting: tuple[Array, Array, int, int]
) -> tuple[Array, Array]:
    assert packed.tile is not None and packed.codes is not None
    given = (
        packed.tile.cells,
        1 / unit,
        packed.codes,
        packed.weights,
        axes_of(rows),
        rows,
        columns,
        *cutting,
    )
    bounds, fields = np.zeros(cutting[1].max() + 2, np.int64), 2 + (packed.weights is not None)
    _partition(*given, bounds[1:], np.empty((0, fields)))
    pairs = np.empty((np.cumsum(bounds, out=bounds)[-1], fields))
    if len(pairs):
        _partition(*given, bounds.copy(), pairs)
    return pairs, bounds


def _map_chunks(
    objective: BinnedObjective, points: Array, work: Callable[[Array], R]
) -> Iterator[R]:
    """`work` on each chunk's (δ, d[, w]) rows. A heavy tie is split by distance, or left out."""
    source, bins = objective.source, objective.bins
    shape, masses = objective.shape.astype(np.float64), np.zeros(bins.cell_count)
    left_out = np.arange(bins.cell_count) == 0
    if keeps_ties_whole(objective):
        left_out[1:] = np.repeat(bins.is_heavy, np.diff(bins.first_cells))
    if bins.cuts and not keeps_ties_whole(objective):
        masses = objective.cell_sums(points[None].astype(objective.dtype))[0, :, 1]
    else:
        masses[bins.first_cells[:-1]] = np.where(bins.is_heavy, 0.0, objective.masses)
    if not masses.any():
        return
    pairs = masses / objective.masses.sum() * source.pair_count
    # A chunk is pooled by itself, so it may not reach across a tie that is left out.
    ranks = (np.cumsum(pairs) - pairs) // _CHUNK_PAIRS + np.cumsum(left_out)
    chunk_of_cell = np.full(bins.cell_count, -1)
    chunk_of_cell[~left_out] = np.unique(ranks[~left_out], return_inverse=True)[1]
    last, rounds = chunk_of_cell.max(), min(math.ceil(pairs.sum() / _LEAST_ROUND_PAIRS), _ROUNDS)
    for wanted in spans(last + 1, last // rounds + 1):
        own = np.where(chunk_of_cell < wanted.stop, chunk_of_cell - wanted.start, -1)
        cells = np.flatnonzero(own >= 0)
        lowest = bins.first_cells[np.searchsorted(bins.first_cells, cells[0], "right") - 1]
        cutting = shape, own.astype(np.int32), int(lowest), int(cells[-1])
        parts = list(objective.tiles.with_parts(_partition_tile, points, source.unit, cutting))

        def on_chunk(chunk: int, parts: Any = parts) -> R | None:
            rows = np.concatenate(
                [pairs[bounds[chunk] : bounds[chunk + 1]] for pairs, bounds in parts]
            )
            return work(rows) if len(rows) else None

        found = run_blocks(on_chunk, range(wanted.stop - wanted.start))
        yield from (each for each in found if each is not None)
        del parts, on_chunk


def ordinal_sums(
    objective: BinnedObjective, points: Array, levels: Array
) -> tuple[float, float, float]:
    """Σ w·(d - d̂)², Σ w·d̂² and Σ w·d. What a chunk pools stays pooled in the fit to all pairs.

    `levels` are the bins' own disparities, about which heavy ties are summed without cancelling.
    """
    rule = TIES.index(objective.model.ties)
    most = _MOST_BLOCKS // min(objective.count // _CHUNK_PAIRS + 1, objective.bins.cell_count)

    def pooled_with_value(rows: Array) -> tuple[float, Array, float]:
        return rows[0, 0], *pooled_chunk(rows, rule, most)

    chunks = list(_map_chunks(objective, points, pooled_with_value))
    if keeps_ties_whole(objective):
        chunks += whole_ties(objective, points, levels)
        chunks.sort(key=lambda chunk: chunk[0])
    masses, sums, spreads = np.concatenate([blocks for _, blocks, _ in chunks], axis=1)
    means, fitted = sums / masses, fit_rising(sums[None], masses[None])[0]
    residual = sum(within for *_, within in chunks) + masses @ (means - fitted) ** 2
    pooled = fitted != means
    return residual + spreads[pooled].sum(), masses @ fitted**2 + spreads[~pooled].sum(), sums.sum()


def spline_sums(objective: BinnedObjective, points: Array) -> tuple[float, float, float]:
    """Σ w·(d - d̂)², Σ w·d̂² and Σ w·d, from inner products of the functions and distances."""

    def products(rows: Array) -> Array:
        values, distances, *given = rows.T.copy()
        weights = given[0] if given else 1.0
        functions = np.vstack([objective.basis.at(values), distances])
        return np.asarray((functions * weights) @ functions.T)

    gram = np.sum(list(_map_chunks(objective, points, products)), axis=0)
    fitted = float(Cone(gram[:-1, :-1]).coefficients(gram[-1, :-1]) @ gram[-1, :-1])
    return max(gram[-1, -1] - fitted, 0.0), fitted, gram[0, -1]
