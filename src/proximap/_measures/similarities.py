"""Turning similarities into dissimilarities."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from proximap._data.datasets import as_matrix
from proximap._data.matrix import Matrix, PairList
from proximap._measures.names import canonical
from proximap._runtime.errors import InputError
from proximap._runtime.memory import require_memory
from proximap._runtime.types import Array


@dataclass(frozen=True)
class _Similarities:
    """Square matrices, or with `pairs` one value for each pair. NaN is absent."""

    s: Array
    n: int
    pairs: Callable[[], tuple[Array, ...]] | None
    noise: float

    @property
    def top(self) -> float:
        return float(np.fmax.reduce(self.s, axis=None, initial=np.nan))

    @property
    def bottom(self) -> float:
        return float(np.fmin.reduce(self.s, axis=None, initial=np.nan))

    def below(self, constant: float) -> Array:
        """`constant - s`, where a similarity that only rounding put above it gives zero."""
        gaps = constant - self.s
        gaps[(gaps < 0) & (gaps >= -self.noise)] = 0.0
        return gaps

    def expected(self) -> Array:
        """Row sum × column sum / total for each cell."""
        known = np.nan_to_num(self.s)
        if self.pairs is None:
            rows, columns = known.sum(axis=-1, keepdims=True), known.sum(axis=-2, keepdims=True)
            return np.asarray(rows * columns / rows.sum(axis=-2, keepdims=True))
        first, second = self.pairs()
        sums = np.bincount(first, known, self.n) + np.bincount(second, known, self.n)
        return np.asarray(sums[first] * sums[second] / sums.sum())

    def ranks(self) -> Array:
        """Average ranks among the cells of the square matrix, from the most similar."""
        from scipy.stats import rankdata

        if self.pairs is not None:  # each pair stands for two cells
            return np.asarray(2 * rankdata(-self.s, nan_policy="omit") - 0.5)
        cells = -self.s.reshape(-1, self.n**2)
        return np.asarray(rankdata(cells, axis=1, nan_policy="omit")).reshape(self.s.shape)


@dataclass(frozen=True)
class _Conversion:
    formula: str
    convert: Callable[[_Similarities], Array]
    slope: float = 0.0  # the factor on rounding errors, if it is linear
    uses_all: bool = False  # a pair's result depends on the other pairs


CONVERSIONS = {
    "complement": _Conversion("1 - s", lambda x: x.below(1), slope=1.0),
    "percent": _Conversion("1 - s/100", lambda x: x.below(100) / 100, slope=0.01),
    "reverse": _Conversion(
        "max + min - s", lambda x: x.below(x.top + x.bottom), slope=1.0, uses_all=True
    ),
    "correlation": _Conversion("sqrt(1 - s)", lambda x: np.sqrt(x.below(1))),
    "reciprocal": _Conversion("1/s", lambda x: 1 / x.s),
    "log": _Conversion("-log(s/max)", lambda x: np.log(x.top / x.s), uses_all=True),
    "gaussian": _Conversion(
        "sqrt(-log(s/max))", lambda x: np.sqrt(np.log(x.top / x.s)), uses_all=True
    ),
    "transition": _Conversion("1/sqrt(s)", lambda x: 1 / np.sqrt(x.s)),
    "probability": _Conversion("1/sqrt(asin(s))", lambda x: 1 / np.sqrt(np.arcsin(x.s))),
    "cooccurrence": _Conversion(
        "1/(1 + s × total/(row sum × column sum))",
        lambda x: np.where(x.s < 0, np.nan, 1 / (1 + x.s / x.expected())),
        uses_all=True,
    ),
    "gravity": _Conversion(
        "sqrt(row sum × column sum/(total × s))",
        lambda x: np.sqrt(x.expected() / x.s),
        uses_all=True,
    ),
    "ranks": _Conversion("the rank of -s", _Similarities.ranks, uses_all=True),
}
_ALIASES = {
    "confusion": "complement",
    "membership": "complement",
    "corr": "correlation",
    "exp": "log",
}


def _conversion(method: Any) -> _Conversion:
    constant = math.nan
    with suppress(TypeError, ValueError):
        constant = math.nan if isinstance(method, bool) else float(method)
    if math.isfinite(constant):
        return _Conversion(f"{constant:.15g} - s", lambda x: x.below(constant), slope=1.0)
    option = "Unless it is a number c, for c - s, the method (--from-similarity)"
    return CONVERSIONS[canonical(method, tuple(CONVERSIONS), _ALIASES, option)]


def _gather(matrix: Matrix, rounding: float) -> _Similarities:
    """A float64 copy, in which mirror cells that differ only by rounding are made equal."""
    n, stored = len(matrix), matrix.values
    given = np.asarray(stored.values if isinstance(stored, PairList) else stored)
    require_memory(32 * given.size, f"Converting {matrix.origin}", "Convert it in parts yourself.")
    s = given.astype(np.float64)
    precision = float(np.finfo(given.dtype).eps) if given.dtype.kind == "f" else 0.0
    noise = 8 * precision * float(np.abs(s).max(initial=0, where=np.isfinite(s)))
    if isinstance(stored, PairList):
        return _Similarities(s, n, lambda: (stored.first, stored.second), noise)
    if s.ndim == 1:
        return _Similarities(s, n, lambda: np.triu_indices(n, 1), noise)
    s[np.isinf(s) & np.eye(n, dtype=bool)] = np.nan  # as on the diagonal of 1 / distance
    mirror = s.swapaxes(-1, -2)
    s = np.where(np.abs(s - mirror) <= rounding + noise, (s + mirror) / 2, s)
    return _Similarities(s, n, None, noise)


def _refuse(bad: Array, similarities: _Similarities, matrix: Matrix, formula: str) -> None:
    cell = np.unravel_index(bad.argmax(), bad.shape)
    pair = cell[-2:] if similarities.pairs is None else [e[cell] for e in similarities.pairs()]
    one, other = (matrix.labels[int(position)] for position in pair)
    source = f" for {matrix.sources[cell[0]]!r}" if matrix.sources else ""
    raise InputError(
        f"In {matrix.origin}, {one!r} and {other!r} have the similarity {similarities.s[cell]:g}"
        f"{source}, for which {formula} is negative, infinite or undefined. Choose another method "
        "(--from-similarity), such as 'reverse' or a number c at the top of the scale, for c - s."
    )


def from_similarities(data: Any, method: str | float) -> Matrix:
    """Convert similarities, correlations or counts of confusions to dissimilarities.

    Maxima, minima, sums and ranks include the diagonal where there is one. Absent pairs stay
    absent, and an asymmetric matrix stays asymmetric.

    Args:
        data: A square array or frame, a condensed vector, or what `px.read` returned.
        method: A number c for c - s, or one of `"complement"` (1 - s), `"percent"` (1 - s/100),
            `"reverse"` (max + min - s), `"correlation"` (sqrt(1 - s)), `"reciprocal"`, `"log"`,
            `"gaussian"`, `"transition"`, `"probability"`, `"cooccurrence"`, `"gravity"` and
            `"ranks"`.

    Returns:
        Dissimilarities with a zero diagonal, labelled and stored like the input.

    Raises:
        InputError: A pair's dissimilarity would be negative, infinite or undefined.

    Examples:
        >>> from_similarities([[7, 5], [5, 7]], 7).to_numpy().tolist()
        [[0.0, 2.0], [2.0, 0.0]]
    """
    matrix = as_matrix(data)
    conversion = _conversion(method)
    formula, slope = conversion.formula, conversion.slope
    with np.errstate(all="ignore"):
        similarities = _gather(matrix, 0.0 if slope else matrix.rounding)
        values = conversion.convert(similarities)
    bad = ~(np.isnan(similarities.s) | (np.isfinite(values) & (values >= 0)))
    if np.isinf(similarities.s).any():  # which would spoil every other pair too
        bad = np.isinf(similarities.s)
    if values.ndim > 1:
        each = np.arange(len(matrix))
        values[..., each, each], bad[..., each, each] = 0.0, False
    if bad.any():
        _refuse(bad, similarities, matrix, formula)
    stored = matrix.values
    return replace(
        matrix,
        kind="dissimilarity",
        values=replace(stored, values=values) if isinstance(stored, PairList) else values,
        notes=(*matrix.notes, f"Similarities s were converted to dissimilarities as {formula}."),
        rounding=matrix.rounding * slope,
        conversion=None,
    )


def fixed_conversion(matrix: Matrix) -> str | float | None:
    """The conversion that fitting gave this matrix, in a form that new values cannot change."""
    method = matrix.conversion if matrix.kind == "similarity" else None
    if method is None or _conversion(method) is not CONVERSIONS["reverse"]:
        return method
    similarities = _gather(matrix, 0.0)
    return similarities.top + similarities.bottom


def converted_alike(values: Array, method: str | float, origin: str) -> Array:
    """New similarities under a `fixed_conversion`."""
    conversion = _conversion(method)
    if conversion.uses_all:
        raise InputError(
            f"The map's similarities were converted as {conversion.formula}, which depends on "
            f"all of them, so those in {origin} cannot be converted alike. Fit the old and new "
            "objects together."
        )
    with np.errstate(all="ignore"):
        converted = conversion.convert(_Similarities(np.array(values, np.float64), 0, None, 1e-12))
    return np.where(np.isnan(converted) & ~np.isnan(values), np.inf, converted)
