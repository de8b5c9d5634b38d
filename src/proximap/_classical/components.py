"""Classical scaling under a Euclidean measure, as principal components: exact, with no n × n."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING, Any

import numpy as np

from proximap._classical.axes import Axes, Totals, Wanted, enough_axes, without_noise
from proximap._classical.embedded import Embedded, Work, added
from proximap._classical.lanczos import Product, descending_eigh, top_eigenpairs
from proximap._classical.scatter import scatter, scatter_times, scatter_trace
from proximap._data.rows import map_rows, stack_rows
from proximap._runtime.errors import InputError
from proximap._runtime.pool import run_blocks
from proximap._runtime.types import Array

if TYPE_CHECKING:
    from proximap._sources.features import Features

COVARIANCE_UP_TO = 1024  # columns
_MOST_BLOCKS = 32  # whose products are held together
_MOST_SPARSE_PRODUCTS = 1 << 23
_SINGLE_FROM = 1 << 30  # multiplications, from which float32 features are multiplied as they are
_SINGLE_RESOLVES = 1e-3  # of the sum of squares: an eigenvalue this large then has six digits


@dataclass(frozen=True, eq=False)
class Components:
    """Axes whose vectors are loadings, and the mean of the `rows` that they apply to."""

    axes: Axes
    rows: Embedded
    mean: Array

    @property
    def loadings(self) -> Array:
        """Columns × axes. An axis with no positive eigenvalue is zero."""
        return np.ascontiguousarray(self.axes.vectors.T * (self.axes.values > 0))

    def points(self, values: Any) -> Any:
        work = partial(self.rows.known_good().projected, self.loadings, self.mean)
        return stack_rows(values, work, len(self.axes.values))


def _require_finite(values: Any) -> None:
    if not np.isfinite(values).all():
        raise InputError("A few values are too large beside the rest. Check them, or take logs.")


def _top_loadings(times: Product, width: int, count: int) -> tuple[Array, Array]:
    """A last column of zeros stands in for the direction that the eigensolver sets aside."""

    def widened(block: Array) -> Array:
        product = np.zeros(block.shape)
        product[:, :-1] = times(block[:, :-1])
        return product

    values, vectors = top_eigenpairs(widened, np.arange(width + 1.0) // width, count, 1e-8)
    return values, vectors[:, :-1]


def _by_covariance(rows: Embedded, values: Any, mass: float, wanted: Wanted) -> Components | None:
    """`None` if the rows' type is too coarse for the wanted axes."""
    n, width, single = values.shape[0], len(rows.origin), rows.dtype == np.float32
    long = replace(rows, least=4 * width)  # or adding the products would outlast making them
    found = map_rows(values, partial(long.sums, scatter), least=max(long.least, n // _MOST_BLOCKS))
    product, sums = (np.asarray(each, np.float64) for each in added(found))
    if single and not np.isfinite(product).all():
        return None
    _require_finite(product)
    covariance, spectrum, vectors = product - np.outer(sums, sums / mass), np.zeros(n), None
    if wanted.k is not None and 100 * wanted.k < width - 200:  # too few to repay all vectors
        sizes = np.linalg.eigvalsh(covariance)[::-1]
    else:
        sizes, vectors = descending_eigh(covariance)
    spectrum[:width] = without_noise(sizes, float(np.finfo(rows.dtype).eps)).clip(min=0)[:n]
    totals = Totals(float(spectrum[:width].sum()), spectrum=spectrum)
    count = wanted.count_in(spectrum[:width], totals, complete=True) or 0
    if single and spectrum[count - 1] < _SINGLE_RESOLVES * product.trace():
        return None
    if vectors is None:
        vectors = _top_loadings(lambda block: block @ covariance, width, count)[1]
    loadings = np.pad(vectors[:count], ((0, max(count - width, 0)), (0, 0)))
    return Components(Axes(spectrum[:count], loadings, totals), rows, sums / mass)


def _by_products(rows: Embedded, values: Any, mass: float, wanted: Wanted) -> Components:
    n, width, least = values.shape[0], len(rows.origin), max(values.shape[0] // _MOST_BLOCKS, 64)
    # Cutting up a sparse table costs more than multiplying by it, so that is done once.
    kept = map_rows(values, rows.listed, 2 * values.nnz // n) if rows.sparse else []

    def add_up(rows: Embedded, work: Work) -> list[Any]:
        if kept:
            return added(run_blocks(lambda parts: added(starmap(work, parts)), kept))
        return added(map_rows(values, partial(rows.sums, work), least=least))

    size, sums = add_up(rows, scatter_trace)
    _require_finite(size)
    mean, rows = sums / mass, rows.known_good()

    def times(block: Array) -> Array:
        (product,) = add_up(rows, partial(scatter_times, np.ascontiguousarray(block.T)))
        return np.asarray(product.T - np.outer(block @ mean, sums))

    leading, totals = partial(_top_loadings, times, width), Totals(float(size - sums @ mean))
    axes = enough_axes(leading, min(n, width + 1), wanted, totals)
    sizes = without_noise(axes.values, float(np.finfo(float).eps))
    return Components(replace(axes, values=sizes), rows, mean)


def principal_components(
    features: "Features", masses: Array | None, wanted: Wanted, spectrum: str
) -> Components:
    rows, values, n = Embedded.of(features, masses), features.values, features.n
    width, mass, found = len(rows.origin), n if masses is None else masses.sum(), None
    # A sparse row adds the products of all its values to the covariance, one by one.
    crowded = rows.sparse and spectrum != "full" and values.nnz**2 > n * _MOST_SPARSE_PRODUCTS
    if crowded or width > COVARIANCE_UP_TO:
        return _by_products(rows, values, mass, wanted)
    plain = not (rows.sparse or rows.origin.any()) and rows.unit == 1 and masses is None
    if plain and values.dtype == np.float32 and n * width**2 >= _SINGLE_FROM:
        found = _by_covariance(replace(rows, dtype=np.float32), values, mass, wanted)
    found = found or _by_covariance(rows, values, mass, wanted)
    assert found is not None
    return found
