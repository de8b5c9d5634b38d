"""Where dissimilarities come from: a stored matrix, a list of pairs, or features and a measure."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations_with_replacement
from math import frexp, ldexp
from typing import Any

import numpy as np

from proximap._data.matrix import PairList, square_of
from proximap._runtime.memory import require_memory
from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.types import Array
from proximap._sources.survey import Survey, survey_tile
from proximap._sources.tiles import Layout, Tile, Tiles, read_only, strips

EXACT_UP_TO = 20_000  # rows of features whose pairs are all solved, unless the user chooses
_BLOCK_SIDE = 1024


def sample_pairs(n: int, count: int, seed: int = 0) -> tuple[Array, Array]:
    """All pairs if there are at most `count`, else that many drawn at random."""
    if n * (n - 1) // 2 <= count:
        first, second = np.triu_indices(n, 1)
        return first, second
    generator = np.random.default_rng([seed, count])
    one = generator.integers(n, size=count)
    other = (one + generator.integers(1, n, size=count)) % n
    return np.minimum(one, other), np.maximum(one, other)


def condensed_starts(n: int) -> Array:
    """Pair (i, j), with i < j, is at `condensed_starts(n)[i] + j` in SciPy's order."""
    rows = np.arange(n, dtype=np.int64)
    return rows * (2 * n - rows - 3) // 2 - 1


class Source(ABC):
    """Symmetric values between labelled objects. NaN is a missing pair."""

    notes: tuple[str, ...] = ()
    index: Any = None  # of the pandas frame that it came from
    precision = float(np.finfo(np.float64).eps)
    local = True  # whether the tiles are in this process

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels, self.n = labels, len(labels)
        self.pair_count = self.n * (self.n - 1) // 2

    @abstractmethod
    def _lookup(self, first: Array, second: Array) -> Array:
        """The values of pairs with `first < second`."""

    def layout(self) -> Layout:
        return list(combinations_with_replacement(spans(self.n, _BLOCK_SIDE), 2))

    def tile(self, rows: slice, columns: slice) -> Tile:
        objects = np.arange(self.n)
        return Tile.of_block(self.block(objects[rows], objects[columns]), rows, columns)

    @cached_property
    def tiles(self) -> Tiles:
        layout = self.layout()
        return Tiles(self.n, layout, lambda index: self.tile(*layout[index]))

    @cached_property
    def survey(self) -> Survey:
        return Survey.joined(self.tiles.each(survey_tile))

    @property
    def largest(self) -> float:
        return self.survey.largest

    @property
    def unit(self) -> float:
        """A power of two near the largest value. Solvers divide by it, and never overflow."""
        return ldexp(1.0, min(max(frexp(self.largest)[1], -1000), 1000))

    def pairs(self, one: Array, other: Array) -> Array:
        """The float64 values of pairs in any order, with rounding below zero taken off."""
        first, second = np.minimum(one, other), np.maximum(one, other)
        values, apart = np.zeros(first.shape), first != second
        values[apart] = self._lookup(first[apart], second[apart])
        return np.maximum(values, 0.0, out=values)

    def block(self, rows: Array, columns: Array) -> Array:
        """The values between two lists of objects."""
        return self.pairs(rows[:, None], columns[None, :])

    def sample(self, count: int) -> tuple[Array, Array, Array]:
        """The known ones among `sample_pairs`: both objects, and the value."""
        first, second = sample_pairs(self.n, count)
        values = self.pairs(first, second)
        known = ~np.isnan(values)
        return first[known], second[known], values[known]

    def known_pairs(self, remedy: str = "Use fewer objects.") -> PairList:
        count = self.pair_count - self.survey.missing
        require_memory(100 * count, f"A list of {count:,} pairs", remedy)
        return PairList(*map(np.concatenate, zip(*self.tiles.each(_known_in), strict=True)))

    def condensed(self) -> Array:
        """A float64 vector in SciPy's order."""
        require_memory(8 * self.pair_count, f"{self.pair_count:,} pairs", "Use fewer objects.")
        vector, starts = np.empty(self.pair_count), condensed_starts(self.n)
        for tile in self.tiles.each(_itself):
            for row, start in enumerate(tile.starts, tile.rows.start):
                begin, end = max(row + 1, tile.columns.start), tile.columns.stop
                cells = tile.values[start + begin - tile.columns.start :][: end - begin]
                np.maximum(cells, 0, out=vector[starts[row] + begin : starts[row] + end])
        return vector

    def square(self) -> Array:
        require_memory(12 * self.n**2, f"A square matrix of {self.n:,} objects", "Use fewer.")
        return square_of(self.condensed(), self.n)


def _itself(tile: Tile) -> Tile:
    return tile


def _known_in(tile: Tile) -> tuple[Array, Array, Array]:
    first, second, values = tile.listed()
    known = ~np.isnan(values)
    return first[known], second[known], np.maximum(values[known], 0.0)


class StoredSource(Source):
    """A contiguous float matrix or condensed vector, in memory or mapped, read in place."""

    def __init__(self, values: Array, labels: Sequence[str]) -> None:
        super().__init__(labels)
        self.values = read_only(values)
        self.starts = condensed_starts(self.n) if values.ndim == 1 else np.arange(self.n) * self.n
        self.precision = float(np.finfo(values.dtype).eps)

    def _lookup(self, first: Array, second: Array) -> Array:
        return np.asarray(self.values[self.starts[first] + second])

    def layout(self) -> Layout:
        return strips(self.n)

    def tile(self, rows: slice, columns: slice) -> Tile:
        return Tile(self.values, self.starts[rows] + columns.start, rows, columns)


class StreamedSource(Source):
    """Values that are computed or converted again whenever a pass needs them."""

    def __init__(
        self,
        labels: Sequence[str],
        between: Callable[[slice, slice], Array],
        paired: Callable[[Array, Array], Array],
    ) -> None:
        super().__init__(labels)
        self._between, self._paired = between, paired

    def _lookup(self, first: Array, second: Array) -> Array:
        parts = spans(len(first), _BLOCK_SIDE)
        found = run_blocks(lambda part: self._paired(first[part], second[part]), parts)
        return np.concatenate([np.empty(0), *found])

    def tile(self, rows: slice, columns: slice) -> Tile:
        return Tile.of_block(self._between(rows, columns), rows, columns)


class ListSource(Source):
    """A few known pairs among many, costing time and memory by their number."""

    def __init__(self, known: PairList, labels: Sequence[str]) -> None:
        super().__init__(labels)
        keys = known.first.astype(np.int64) * self.n + known.second
        order = np.argsort(keys, kind="stable")
        self._keys, values = keys[order], known.values[order].astype(np.float64)
        self.known = PairList(known.first[order], known.second[order], values)
        self.survey = Survey(
            largest=float(values.max(initial=0.0)),
            smallest=float(values.min(initial=np.inf)),
            smallest_positive=float(values.min(initial=np.inf, where=values > 0)),
            missing=self.pair_count - len(values),
        )

    def _lookup(self, first: Array, second: Array) -> Array:
        keys = first.astype(np.int64) * self.n + second
        slots = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[slots] == keys, self.known.values[slots], np.nan)

    def sample(self, count: int) -> tuple[Array, Array, Array]:
        total = len(self._keys)
        chosen = np.random.default_rng(0).choice(total, min(count, total), replace=False)
        return self.known.first[chosen], self.known.second[chosen], self.known.values[chosen]

    def known_pairs(self, remedy: str = "") -> PairList:
        return self.known

    def condensed(self) -> Array:
        require_memory(8 * self.pair_count, f"{self.pair_count:,} pairs", "Use fewer objects.")
        vector = np.full(self.pair_count, np.nan)
        vector[condensed_starts(self.n)[self.known.first] + self.known.second] = self.known.values
        return vector
