"""The leading axes of an inner-product matrix, and the shares that they explain."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from proximap._classical.lanczos import descending_eigh, top_eigenpairs
from proximap._classical.operator import Centred
from proximap._classical.quadrature import estimate_negative_mass
from proximap._runtime.errors import InputError
from proximap._runtime.types import Array

SHARES = {"absolute": 2, "positive": 1, "trace": 0}  # times the negative mass, added to the trace
SPECTRA = ("auto", "full", "top")
DENSE_UP_TO = 200
DENSE_SHARE = 1 / 12  # of the eigenpairs, from which finding them all is faster
EXACT_SHARES_UP_TO = 2000


@dataclass(frozen=True, eq=False)
class Totals:
    """What is known of the whole spectrum."""

    trace: float
    negative: float = 0.0
    negative_error: float = 0.0
    lowest: float = 0.0
    spectrum: Array | None = None
    trace_error: float = 0.0

    @classmethod
    def of_spectrum(cls, spectrum: Array, precision: float) -> "Totals":
        spectrum = without_noise(spectrum, precision)
        negative = float(np.abs(spectrum[spectrum < 0].sum()))
        return cls(float(spectrum.sum()), negative, 0.0, float(spectrum[-1]), spectrum)

    def denominator(self, share: str) -> float:
        return self.trace + SHARES[share] * self.negative


@dataclass(frozen=True, eq=False)
class Axes:
    """Eigenvalues from the largest down, with unit vectors as rows."""

    values: Array
    vectors: Array
    totals: Totals | None


@dataclass(frozen=True)
class Wanted:
    """How many axes: `k`, or else as many as reach `explained`."""

    k: int | None
    explained: float | None = None
    share: str = "absolute"

    def count_in(self, values: Array, totals: Totals, complete: bool) -> int | None:
        """The number of axes, or `None` if more eigenvalues are needed to tell."""
        if self.explained is None:
            return self.k
        denominator = totals.denominator(self.share)
        reached = np.cumsum(values.clip(min=0)) >= self.explained * denominator * (1 - 1e-12)
        if reached.any():
            return int(reached.argmax()) + 1
        most = totals.denominator("positive") / denominator
        if complete or values[-1] <= 0 or self.explained > most:
            raise InputError(
                f"explained={self.explained:g} is out of reach: all positive axes together explain "
                f"{most:.6f}, and negative eigenvalues hold the rest. Ask for less, use "
                "share='positive' (--share), or add correction='lingoes', 'cailliez' or 'sqrt' "
                "(--correction)."
            )
        return None


def noise_level(values: Array, precision: float) -> float:
    """Eigenvalues this near zero are rounding, in the input or in the solver."""
    return float(max(4 * precision, 1e-13) * np.abs(values).max())


def without_noise(values: Array, precision: float) -> Array:
    return np.where(np.abs(values) <= noise_level(values, precision), 0.0, values)


def enough_axes(
    leading: Callable[[int], tuple[Array, Array]], n: int, wanted: Wanted, totals: Totals | None
) -> Axes:
    """Ask `leading(count)` for ever more eigenpairs until `wanted` is met."""
    k = wanted.k
    if totals is not None and totals.spectrum is not None:
        k = wanted.count_in(totals.spectrum, totals, complete=True)
    count = min(k or 7, n - 1)
    while True:
        values, vectors = leading(count)
        if k is None and totals is not None:
            k = wanted.count_in(values, totals, complete=count == n - 1)
        if k is not None:
            return Axes(values[:k], vectors[:k], totals)
        count = min(3 * count + 2, n - 1)


def leading_axes(
    operator: Centred,
    wanted: Wanted,
    spectrum: str,
    *,
    euclidean: bool = False,
    tolerance: float | None = None,
) -> Axes:
    """The wanted axes. `euclidean` says that no eigenvalue can be negative."""
    n, precision = operator.n, operator.source.precision
    residual = tolerance or (1e-9 if n <= EXACT_SHARES_UP_TO else 1e-6)
    totals, guess, whole = None, None, None

    def leading(count: int) -> tuple[Array, Array]:
        nonlocal guess
        if whole is not None:
            values, vectors = whole
        elif count > DENSE_SHARE * n and n <= 4 * EXACT_SHARES_UP_TO:
            values, vectors = descending_eigh(operator.dense())
        else:
            values, guess = top_eigenpairs(
                operator.times, operator.null_vector, count, residual, guess
            )
            vectors = guess
        return values[:count], vectors[:count]

    if n <= DENSE_UP_TO:
        whole = descending_eigh(operator.dense())
        totals = Totals.of_spectrum(whole[0], precision)
    elif spectrum == "full" or (spectrum == "auto" and n <= EXACT_SHARES_UP_TO):
        totals = Totals.of_spectrum(np.linalg.eigvalsh(operator.dense())[::-1], precision)
    elif spectrum == "auto" and euclidean:
        totals = Totals(operator.trace)
    elif spectrum == "auto":
        negative = estimate_negative_mass(operator)
        totals = Totals(operator.trace, negative.mass, negative.error, negative.lowest)
        guess, residual = negative.leading_vectors, 1e-5  # which one float64 pass confirms
    axes = enough_axes(leading, n, wanted, totals)
    values = without_noise(axes.values, precision)
    return replace(axes, values=values, totals=None if spectrum == "top" else totals)
