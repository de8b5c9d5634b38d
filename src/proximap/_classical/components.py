"""Classical scaling under a Euclidean measure, as principal components: exact, with no n × n."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from math import frexp, ldexp
from operator import iadd
from typing import TYPE_CHECKING, Any

import numpy as np

from proximap._classical.axes import (
    Axes,
    Totals,
    Wanted,
    enough_axes,
    without_noise,
)
from proximap._classical.lanczos import descending_eigh, top_eigenpairs
from proximap._classical.scatter import scatter, scatter_times, scatter_trace
from proximap._data.rows import dense, is_sparse, map_rows, numbered_parts
from proximap._runtime.errors import InputError
from proximap._runtime.pool import run_blocks
from proximap._runtime.types import Array

if TYPE_CHECKING:
    from proximap._sources.features import Features

Work = Callable[[Any, Array | None], Sequence[Any]]
AddUp = Callable[[Work], list[Any]]

COVARIANCE_UP_TO = 1024  # columns
_PART_CELLS = 1 << 16
_PRECISION = float(np.finfo(np.float64).eps)


def embedded_parts(
    measure: Any, labels: Any, block: Any, first_row: int
) -> Iterator[tuple[Any, range]]:
    """A block's transformed rows and their numbers, in pieces that stay in cache."""
    size = block.shape[0] if is_sparse(block) else max(_PART_CELLS // block.shape[1], 256)
    for part, numbers in numbered_parts(block, first_row, size):
        yield measure.embed(part, labels, numbers), numbers


@np.errstate(over="ignore", invalid="ignore")
def _added(found: Iterable[Sequence[Any]]) -> list[Any]:
    totals: list[Any] = []
    for each in found:
        totals = list(map(iadd, totals, each)) if totals else list(each)
    return totals


@dataclass(frozen=True, eq=False)
class _Rows:
    """Transformed rows less a rough centre, which keeps far-off data from cancelling."""

    measure: Any
    labels: Any
    masses: Array | None
    origin: Array
    unit: float

    @classmethod
    def of(cls, features: "Features", masses: Array | None) -> "_Rows":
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
        return cls(measure, labels, masses, origin, ldexp(1.0, exponent * (abs(exponent) > 30)))

    def parts(self, block: Any, first_row: int) -> Iterator[tuple[Any, Array | None]]:
        """Rows and their masses."""
        for rows, numbers in embedded_parts(self.measure, self.labels, block, first_row):
            rows = dense(rows) - self.origin if self.origin.any() else rows
            masses = None if self.masses is None else self.masses[numbers.start : numbers.stop]
            yield rows if self.unit == 1 else rows / self.unit, masses

    def listed(self, block: Any, first_row: int) -> list[Any]:
        return list(self.parts(block, first_row))

    def sums(self, work: Work, block: Any, first_row: int) -> list[Any]:
        return _added(starmap(work, self.parts(block, first_row)))


def _require_finite(values: Any) -> None:
    if not np.isfinite(values).all():
        raise InputError("A few values are too large beside the rest. Check them, or take logs.")


def _by_covariance(add_up: AddUp, n: int, mass: float, wanted: Wanted) -> tuple[Axes, Array]:
    product, sums = add_up(scatter)
    width, spectrum = len(sums), np.zeros(n)
    _require_finite(product)
    values, vectors = descending_eigh(product - np.outer(sums, sums / mass))
    spectrum[:width] = without_noise(values, _PRECISION).clip(min=0)[:n]
    totals = Totals(float(spectrum[:width].sum()), spectrum=spectrum)
    count = wanted.count_in(spectrum[:width], totals, complete=True) or 0
    loadings = np.pad(vectors[:count], ((0, max(count - width, 0)), (0, 0)))
    return Axes(spectrum[:count], loadings, totals), sums / mass


def _by_products(add_up: AddUp, n: int, mass: float, wanted: Wanted) -> tuple[Axes, Array]:
    size, sums = add_up(scatter_trace)
    width, mean = len(sums), sums / mass
    _require_finite(size)

    # A last column of zeros stands in for the direction that the eigensolver sets aside.
    def times(block: Array) -> Array:
        vectors, product = np.ascontiguousarray(block[:, :-1].T), np.zeros(block.shape)
        product[:, :-1] = add_up(partial(scatter_times, vectors))[0].T
        product[:, :-1] -= np.outer(mean @ vectors, sums)
        return product

    def leading(count: int) -> tuple[Array, Array]:
        values, vectors = top_eigenpairs(times, np.arange(width + 1.0) // width, count, 1e-8)
        return values, vectors[:, :-1]

    axes = enough_axes(leading, min(n, width + 1), wanted, Totals(size - sums @ mean))
    return replace(axes, values=without_noise(axes.values, _PRECISION)), mean


def principal_components(
    features: "Features", masses: Array | None, wanted: Wanted
) -> tuple[Axes, Array, float]:
    """Axes whose vectors are loadings, the centre of the transformed rows, and their unit."""
    rows, values, n = _Rows.of(features, masses), features.values, features.n
    wide, kept = len(rows.origin) > COVARIANCE_UP_TO, []
    if wide and is_sparse(values) and features.measure.sparse:
        # Cutting up a sparse table costs more than multiplying by it, so that is done once.
        kept = map_rows(values, rows.listed, 2 * features.cells_per_row)

    def add_up(work: Work) -> list[Any]:
        if kept:
            return _added(run_blocks(lambda parts: _added(starmap(work, parts)), kept))
        return _added(map_rows(values, partial(rows.sums, work)))

    solve = _by_products if wide else _by_covariance
    axes, mean = solve(add_up, n, n if masses is None else masses.sum(), wanted)
    return axes, rows.origin + mean * rows.unit, rows.unit
