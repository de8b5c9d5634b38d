"""The changes to the dissimilarities that leave no negative eigenvalue."""

import numpy as np

from proximap._classical.axes import DENSE_UP_TO
from proximap._classical.lanczos import top_eigenpairs
from proximap._classical.operator import PLAIN, Centred, Squaring
from proximap._runtime.types import Array
from proximap._sources.source import Source

CORRECTIONS = (None, "lingoes", "cailliez", "sqrt")
_NEGLIGIBLE = 1e-13


def lowest_eigenpair(operator: Centred, guess: Array | None = None) -> tuple[float, Array]:
    if operator.n <= DENSE_UP_TO:
        values, vectors = np.linalg.eigh(operator.dense())
        return float(values[0]), vectors.T[:1]
    # Shifted by a typical eigenvalue, so that one near zero is not chased to relative precision.
    shift = operator.trace / operator.n
    values, vectors = top_eigenpairs(
        lambda block: shift * block - operator.times(block), operator.null_vector, 1, 1e-8, guess
    )
    return shift - float(values[0]), vectors


def _cailliez(plain: Centred) -> float:
    """The smallest c for which B(δ + c) has no negative eigenvalue.

    For a unit vector v, vᵀB(δ + c)v is a parabola in c that is negative only below the answer.
    So each step moves to the upper root for the lowest eigenvector, and never overshoots.
    """
    linear_part = Centred(plain.source, squaring=Squaring(0.0, 2.0, 0.0))
    constant, vector = 0.0, None
    for _ in range(100):
        shifted = Centred(plain.source, squaring=Squaring(1.0, 2 * constant, constant**2))
        lowest, vector = lowest_eigenpair(shifted, vector)
        if lowest >= (0 if constant else -_NEGLIGIBLE * plain.trace):
            break
        slope = float(linear_part.times(vector)[0] @ vector[0]) + constant
        step = float(np.sqrt(slope**2 - 2 * lowest)) - slope
        constant += step
        if step <= 1e-7 * constant:  # convergence is quadratic
            break
    return constant


def corrected(source: Source, correction: str | None) -> tuple[Squaring, float, float | None]:
    """The squaring that a correction implies, the unit of its map, and its additive constant."""
    unit, plain = source.unit, Centred(source)
    if correction == "sqrt":
        return Squaring(0.0, 1.0, 0.0), float(np.sqrt(unit)), None
    if correction == "lingoes":
        lowest = lowest_eigenpair(plain)[0]
        constant = -lowest if lowest < -_NEGLIGIBLE * plain.trace else 0.0
        return Squaring(1.0, 0.0, 2 * constant), unit, constant * unit * unit
    if correction == "cailliez":
        constant = _cailliez(plain)
        return Squaring(1.0, 2 * constant, constant**2), unit, constant * unit
    return PLAIN, unit, None
