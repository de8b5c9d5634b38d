"""Whether dissimilarities are Euclidean, and where they fail to be a metric."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from proximap._classical.axes import noise_level
from proximap._classical.operator import Centred
from proximap._methods.classical import object_masses
from proximap._methods.common import complete
from proximap._runtime.kernels import kernel
from proximap._runtime.pool import run_blocks, running, spans
from proximap._runtime.types import Array
from proximap._sources.intake import take
from proximap._sources.source import Source, StoredSource

_ALL_TRIPLES_UP_TO = 2000
_WHOLE_SPECTRUM_UP_TO = 6000
_MOST_VIOLATIONS = 10


class Violation(NamedTuple):
    """The way from `start` to `end` is longer, by `excess`, than the way through `via`."""

    start: str
    end: str
    via: str
    excess: float


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What `px.check` found.

    Attributes:
        euclidean: Whether no eigenvalue of B is negative beyond the input's rounding.
        dimension: The number of positive eigenvalues: for Euclidean data, the dimensions needed.
        negative_eigenvalues: Those beyond `tolerance`, the most negative first.
        negative_share: Their share of the sum of absolute eigenvalues.
        tolerance: Eigenvalues this near to 0 were counted as 0.
        violations: The worst breaks of the triangle inequality: `start`, `end`, `via`, `excess`.
        violated_pairs: How many of the examined pairs have a shorter way through a third object.
        notes: How the input was taken, and which findings come from a sample of the objects.
    """

    euclidean: bool
    dimension: int
    negative_eigenvalues: Array
    negative_share: float
    tolerance: float
    violations: tuple[Violation, ...]
    violated_pairs: int
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        negatives, plural = self.negative_eigenvalues, "s" * (self.dimension != 1)
        lines = [f"Euclidean, in {self.dimension} dimension{plural}."]
        if not self.euclidean:
            lines = [
                f"Not Euclidean: {self.dimension} positive eigenvalue{plural} and {len(negatives)} "
                f"negative, down to {negatives[0]:.7g}.",
                f"The negative ones are {self.negative_share:.2%} of the sum of absolute values.",
            ]
        if self.violations:
            lines.append(
                f"Pairs that break the triangle inequality: {self.violated_pairs:,}. The worst:"
            )
            lines += [
                f"  {each.start} to {each.end} is {each.excess:.6g} shorter by way of {each.via}"
                for each in self.violations
            ]
        else:
            lines.append("No triple breaks the triangle inequality.")
        return "\n".join([*lines, *self.notes])


@kernel
def _shortest_detours(square: Array, begin: int, out: Array) -> None:
    for via in range(len(square)):
        for row in range(len(out)):
            leg, onward, best = square[begin + row, via], square[via, begin:], out[row]
            for column in range(len(onward)):
                detour, so_far = leg + onward[column], best[column]
                best[column] = detour if detour < so_far else so_far


def _violations(source: Source, slack: float) -> tuple[tuple[Violation, ...], int]:
    square = source.square()
    excess = np.zeros_like(square)

    def measure(rows: slice) -> None:
        direct = square[rows, rows.start :]
        shortest = direct.copy()
        _shortest_detours(square, rows.start, shortest)
        excess[rows, rows.start :] = np.triu(direct - shortest, 1)

    run_blocks(measure, spans(source.n, 16))
    starts, ends = np.nonzero(excess > slack)
    worst = np.argsort(-excess[starts, ends], kind="stable")[:_MOST_VIOLATIONS]
    labels = source.labels
    return tuple(
        Violation(
            labels[i], labels[j], labels[int((square[i] + square[j]).argmin())], float(excess[i, j])
        )
        for i, j in zip(starts[worst], ends[worst], strict=True)
    ), len(starts)


def _at_most(source: Source, count: int) -> Source:
    if source.n <= count and source.local:
        return source
    count = min(count, source.n)
    chosen = np.sort(np.random.default_rng(0).choice(source.n, count, replace=False))
    rows = [source.block(chosen[part], chosen) for part in spans(count, 256)]
    return StoredSource(np.concatenate(rows), [source.labels[each] for each in chosen])


def check(data: Any, *, threads: int | None = None, **input_options: Any) -> Check:
    """Tell whether dissimilarities are Euclidean, and which triples break the triangle inequality.

    Triples come from a sample above 2,000 objects, and eigenvalues above 6,000.

    Args:
        data: As for `px.classical`.
        threads: As for `px.classical`.
        **input_options: `distance`, `distance_options`, `standardize`, `symmetrize` and `fill`.
    """
    with running(threads):
        taken = take(data, **input_options)
        source = complete(taken.source, "The check")
        notes = taken.notes
        for found, count in ("Triples", _ALL_TRIPLES_UP_TO), ("Eigenvalues", _WHOLE_SPECTRUM_UP_TO):
            if source.n > count:
                notes += (f"{found} are those of a random sample of {count:,} objects.",)
        part = _at_most(source, _WHOLE_SPECTRUM_UP_TO)
        values = np.linalg.eigvalsh(Centred(part).dense())
        # Errors of up to `error` in the entries, with random signs, move an eigenvalue this far.
        size = part.largest / part.unit
        error = max(
            2 * source.precision * size, getattr(taken.dataset, "rounding", 0) / 2 / part.unit
        )
        tolerance = max(error * size * np.sqrt(part.n), 1e-12 * np.abs(values).max())
        if values[0] < -tolerance:  # not Euclidean anyway, so count all that the spectrum shows
            tolerance = noise_level(values, source.precision)
        negatives = values[values < -tolerance]
        violations, count = _violations(_at_most(source, _ALL_TRIPLES_UP_TO), 3 * error * part.unit)
    return Check(
        not negatives.size,
        int((values > tolerance).sum()),
        negatives * part.unit * part.unit,
        float(np.abs(negatives).sum() / (np.abs(values).sum() or 1.0)),
        float(tolerance * part.unit * part.unit),
        violations,
        count,
        notes,
    )


def inner_products(data: Any, *, masses: Any = None, **input_options: Any) -> Array:
    """The double-centred matrix B = -1/2 J D² J, as an n × n array in the input's order.

    Args:
        data: As for `px.classical`.
        masses: Weights of the objects, whose weighted mean then becomes the origin.
        **input_options: `distance`, `distance_options`, `standardize`, `symmetrize` and `fill`.
    """
    with running():
        taken = take(data, **input_options)
        source = complete(taken.source, "The inner-product matrix")
        return Centred(source, object_masses(masses, taken)).dense(np.full(source.n, source.unit))
