"""Classical scaling under a Euclidean measure, as principal components: exact, with no n × n."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from math import frexp, ldexp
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
from proximap._data.rows import dense, is_sparse, map_rows
from proximap._runtime.errors import InputError
from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.types import Array

if TYPE_CHECKING:
    from proximap._sources.features import Features

COVARIANCE_UP_TO = 1024  # columns
_PART_CELLS = 1 << 16
_PRECISION = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class _Rows:
    """Transformed rows less a rough centre, which keeps far-off data from cancelling."""

    measure: Any
    labels: Any
    masses: Array | None
    origin: Array
    unit: float

    def parts(self, block: Any, first_row: int) -> Any:
        """(rows, their masses, the rows times their masses), in pieces that stay in cache."""
        size = block.shape[0] if is_sparse(block) else max(_PART_CELLS // block.shape[1], 256)
        for part in spans(block.shape[0], size):
            numbers = range(first_row + part.start, first_row + part.stop)
            rows = self.measure.embed(block[part], self.labels, numbers)
            rows = dense(rows) - self.origin if self.origin.any() else rows
            rows = rows if self.unit == 1 else rows / self.unit
            if self.masses is None:
                yield rows, np.ones(len(numbers)), rows
            else:
                masses = self.masses[numbers.start : numbers.stop]
                yield rows, masses, rows * masses[:, None]

    def listed(self, block: Any, first_row: int) -> list[Any]:
        return list(self.parts(block, first_row))

    def products(self, vectors: Array | None, block: Any, first_row: int) -> tuple[Any, Any, Any]:
        return _products(vectors, self.parts(block, first_row))


def _products(vectors: Array | None, parts: Iterable[Any]) -> tuple[Any, Any, Any]:
    """XᵀMX, or its product with `vectors`; the column sums; and for zeros the sum of squares."""
    product: Any = 0.0
    sums, size = 0.0, 0.0
    for rows, masses, weighted in parts:
        product = product + dense(weighted.T @ (rows if vectors is None else rows @ vectors.T))
        sums = sums + masses @ rows
        if vectors is not None and not vectors.any():
            size += (weighted * rows).sum()
    return product, sums, size


def principal_components(
    features: "Features", masses: Array | None, wanted: Wanted
) -> tuple[Axes, Array, float]:
    """Axes whose vectors are loadings, the centre of the transformed rows, and their unit."""
    n, measure, labels = features.n, features.measure, features.table.labels
    numbers = np.unique(np.linspace(0, n - 1, 64).astype(int))
    sample = measure.embed(features.values[numbers], labels, numbers)
    middle = np.median(dense(sample), axis=0)
    spread = float(np.abs(dense(sample) - middle).max())
    far = isinstance(sample, np.ndarray) and np.abs(middle).max() > 4 * spread
    exponent = frexp(spread or np.abs(middle).max())[1]
    rows = _Rows(measure, labels, masses, middle * far, ldexp(1.0, exponent * (abs(exponent) > 30)))
    width, mass = len(middle), n if masses is None else masses.sum()
    # Cutting up a sparse table costs more than multiplying by it, so that is done once.
    wide = is_sparse(sample) and width > COVARIANCE_UP_TO
    kept = map_rows(features.values, rows.listed, 4 * features.cells_per_row) if wide else []

    @np.errstate(over="ignore", invalid="ignore")
    def centred_products(vectors: Array | None) -> tuple[Array, Array, float]:
        found = (
            run_blocks(partial(_products, vectors), kept)
            if kept
            else map_rows(features.values, partial(rows.products, vectors))
        )
        product, sums, size = (reduce(np.add, each) for each in zip(*found, strict=True))
        mean = sums / mass
        product -= np.outer(sums, mean if vectors is None else vectors @ mean)
        if not np.isfinite(product).all():
            raise InputError(
                "A few values are too large beside the rest. Check them, or take logs."
            )
        return product.T, mean, size - sums @ mean

    if width <= COVARIANCE_UP_TO:
        covariance, mean, _ = centred_products(None)
        values, vectors = descending_eigh(covariance)
        spectrum = np.zeros(n)
        spectrum[:width] = without_noise(values, _PRECISION).clip(min=0)[:n]
        totals = Totals(float(spectrum[:width].sum()), spectrum=spectrum)
        count = wanted.count_in(spectrum[:width], totals, complete=True) or 0
        loadings = np.pad(vectors[:count], ((0, max(count - width, 0)), (0, 0)))
        axes = Axes(spectrum[:count], loadings, totals)
    else:
        _, mean, trace = centred_products(np.zeros((1, width)))

        def leading(count: int) -> tuple[Array, Array]:
            # A column of zeros stands in for the direction that the eigensolver sets aside.
            def times(block: Array) -> Array:
                return np.pad(centred_products(block[:, :-1])[0], ((0, 0), (0, 1)))

            values, vectors = top_eigenpairs(times, np.arange(width + 1.0) // width, count, 1e-8)
            return values, vectors[:, :-1]

        axes = enough_axes(leading, min(n, width + 1), wanted, Totals(trace))
        axes = replace(axes, values=without_noise(axes.values, _PRECISION))
    return axes, rows.origin + mean * rows.unit, rows.unit
