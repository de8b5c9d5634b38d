"""The sum of the negative eigenvalues, estimated without the spectrum."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from proximap._classical.lanczos import Krylov
from proximap._classical.operator import Centred
from proximap._runtime.progress import progress_bar
from proximap._runtime.types import Array

_PROBES = 16
_LEAST_PASSES, _MOST_PASSES = 6, 48
_AIM = 0.004  # of the sum of absolute eigenvalues
_NOISE = 1e-6  # of the largest eigenvalue, in a float32 pass


@dataclass(frozen=True, eq=False)
class NegativeMass:
    mass: float
    error: float
    lowest: float
    leading_vectors: Array  # nearly converged on the way, and a good start for the exact ones


def _negative_mass(
    values: Array, coefficients: Array, operator: Centred, probes: int
) -> tuple[float, float]:
    """Gauss quadrature over the probes, and its sampling error."""
    # A Ritz pair stands for this many eigenvalues; a converged, simple one for itself alone.
    multiplicity = (operator.n - 1) * coefficients[:, :probes] ** 2
    converged = np.linalg.norm(coefficients[:, -probes:], axis=1) < 0.03
    multiplicity[converged & (multiplicity.mean(axis=1) < 2.5)] = 1.0
    masses = np.where(values < -_NOISE * np.abs(values).max(), -values, 0.0) @ multiplicity
    # The trace is known, so the probes' error in it tells part of their error here.
    trace_errors = values @ multiplicity - operator.trace
    if (spread := trace_errors.var(ddof=1)) > 0:
        masses -= np.clip(np.cov(masses, trace_errors)[0, 1] / spread, -1, 0) * trace_errors
    return max(float(masses.mean()), 0.0), float(masses.std(ddof=1) / np.sqrt(probes))


def estimate_negative_mass(operator: Centred) -> NegativeMass:
    """Block Lanczos quadrature from random signs, until the estimate has settled."""
    n = operator.n
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (min(_PROBES, n - 1), n))
    times = partial(operator.times, dtype=np.float32)
    krylov = Krylov(times, operator.null_vector, probes, _MOST_PASSES)
    history = []
    with progress_bar("Negative eigenvalues", None) as advance:
        for passes in range(1, _MOST_PASSES + 1):
            krylov.extend()
            advance(1)
            values, coefficients = krylov.ritz()
            if krylov.exhausted:
                mass, error = float(-values[values < 0].sum()), 0.0
                break
            latest, sampling = _negative_mass(values, coefficients, operator, len(probes))
            history.append(latest)
            if passes < _LEAST_PASSES:
                continue
            # The kink at zero makes the estimates alternate about their limit.
            smoothed = np.convolve(history[-5:], [0.25, 0.5, 0.25], "valid")
            mass, drift = float(smoothed[-1]), float(np.ptp(smoothed))
            error = float(np.hypot(sampling, drift))
            if 2 * drift <= _AIM * (operator.trace + 2 * mass):
                break
    return NegativeMass(mass, error, float(values[-1]), coefficients[:_PROBES] @ krylov.basis)
