"""Features as the transformed rows whose Euclidean distances a measure gives, a part at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from math import frexp, ldexp
from typing import TYPE_CHECKING, Any

import numpy as np

from proximap._data.rows import dense, is_sparse, numbered_parts
from proximap._runtime.types import Array

if TYPE_CHECKING:
    from proximap._sources.features import Features

Work = Callable[[Any, Array | None], Sequence[Any]]

_PART_CELLS = 1 << 16


@np.errstate(over="ignore", invalid="ignore")
def added(found: Iterable[Sequence[Any]]) -> list[Any]:
    """The sums of each result's first items, second items and so on, added in float64."""
    totals: list[Any] = []
    for each in found:
        for at, total in enumerate(totals):
            totals[at] = np.asarray(total, np.float64)
            totals[at] += each[at]
        totals = totals or list(each)
    return totals


@dataclass(frozen=True, eq=False)
class Embedded:
    """The rows are less a rough centre, `origin`, which keeps far-off data from cancelling."""

    measure: Any
    labels: Any
    masses: Array | None
    origin: Array
    unit: float
    sparse: bool
    least: int = 64  # rows in a part
    dtype: Any = np.float64

    @classmethod
    def of(cls, features: "Features", masses: Array | None) -> "Embedded":
        measure, labels = features.measure, features.table.labels
        numbers = np.unique(np.linspace(0, features.n - 1, 64).astype(int))
        sample = measure.embed(features.values[numbers], labels, numbers)
        if is_sparse(sample):
            origin, size = np.zeros(sample.shape[1]), np.abs(sample.data).max(initial=0.0)
        else:
            middle = np.median(sample, axis=0)
            spread, offset = np.abs(sample - middle).max(), np.abs(middle).max()
            origin, size = middle * (offset > 4 * spread), spread or offset
        exponent = frexp(size)[1]
        unit = ldexp(1.0, exponent * (abs(exponent) > 30))
        return cls(measure, labels, masses, origin, unit, is_sparse(sample))

    def known_good(self) -> "Embedded":
        """For later passes, once one has checked every row."""
        return replace(self, measure=self.measure.unchecked())

    def parts(self, block: Any, first_row: int) -> Iterator[tuple[Any, Array | None]]:
        """Rows and their masses, in pieces that stay in cache."""
        size = block.shape[0] if self.sparse else max(_PART_CELLS // block.shape[1], self.least)
        is_far = self.origin.any()
        for part, numbers in numbered_parts(block, first_row, size):
            rows = self.measure.embed(part, self.labels, numbers, self.dtype)
            rows = dense(rows) - self.origin if is_far else rows
            masses = None if self.masses is None else self.masses[numbers.start : numbers.stop]
            yield rows if self.unit == 1 else rows / self.unit, masses

    def listed(self, block: Any, first_row: int) -> list[Any]:
        return list(self.parts(block, first_row))

    def sums(self, work: Work, block: Any, first_row: int) -> list[Any]:
        return added(starmap(work, self.parts(block, first_row)))

    def projected(self, loadings: Array, mean: Array, block: Any, first_row: int) -> Array:
        along, parts = loadings.astype(self.dtype), self.parts(block, first_row)
        points = np.concatenate([rows @ along for rows, _ in parts], dtype=np.float64)
        for axis, shift in zip(points.T, mean @ loadings, strict=True):
            axis -= shift  # NumPy broadcasts slowly along so short a row
        return points
