"""What the recipes share: choosing the solver, sampled stress, and the finished record."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from proximap._data.matrix import Matrix, refuse_remote
from proximap._data.record import Map
from proximap._data.rows import is_lazy, is_sparse
from proximap._data.table import Table
from proximap._placing import landmarks
from proximap._runtime.errors import InputError, check_choice, check_count, warn
from proximap._runtime.pool import spans
from proximap._runtime.types import Array
from proximap._sources.checks import require_complete
from proximap._sources.intake import Input
from proximap._sources.source import EXACT_UP_TO, Source, sample_pairs
from proximap._stress.listed import Pairs


def check_dimension(k: Any, n: int) -> int:
    if check_count("k", k) >= n:
        raise InputError(f"{n} objects span at most {n - 1} dimensions, so k={k} is too many.")
    return int(k)


def check_number(option: str, value: Any, above: float, up_to: float = np.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not above < float(value) <= up_to:
        limit = "" if up_to == np.inf else f" and at most {up_to:g}"
        raise InputError(f"{option} must be a number above {above:g}{limit}, not {value!r}.")
    return float(value)


def require_spread(largest: float) -> None:
    if largest == 0:
        raise InputError("All dissimilarities are 0: the objects are identical, and have no map.")


def landmark_count(
    taken: Input, k: int, solver: str, count: int | None, needs_all_pairs: Mapping[str, bool]
) -> int | None:
    """How many landmarks to use, or `None` for the exact solver.

    `needs_all_pairs` tells, by option, whether one that landmarks cannot serve was given.
    """
    check_choice("solver", solver, ["auto", "exact", "landmark"])
    features = taken.features
    needs = {**needs_all_pairs, "fill=": features is not None and taken.fill is not None}
    obstacles = [option for option, given in needs.items() if given]
    if solver == "exact":
        if count is not None:
            raise InputError("landmarks= does not go with solver='exact'. Leave one of them out.")
        return None
    wants_exact = obstacles or taken.n <= EXACT_UP_TO
    if (
        solver == "auto"
        and count is None
        and (not features or (wants_exact and features.matrix_fits))
    ):
        return None
    if obstacles:
        raise InputError(
            f"{obstacles[0]} needs all pairs of the {taken.n:,} objects, not landmarks. "
            "Leave it out, or use solver='exact' (--solver exact)."
        )
    if features is None:
        if not taken.source.local:
            refuse_remote(taken.n, "The landmark solver on a matrix", "Use solver='exact'.")
        require_complete(taken.source, "The landmark solver", "Use solver='exact'.")
    if count is None:
        return min(max(landmarks.AUTOMATIC_COUNT, 4 * k), taken.n)
    return min(check_count("landmarks", count, least=k + 1), taken.n)


def sampled_pairs(taken: Input, unit: float, seed: int) -> tuple[Pairs, Array, bool]:
    """Pairs to score a map on, the objects that they number, and whether they are a sample."""
    features = taken.features
    # A stored value of a sparse row costs about as much as four dense ones.
    width = 1 if features is None else features.cells_per_row * 4 ** is_sparse(features.values)
    count = int(np.clip((1 << 20) // width, 1 << 13, 1 << 16))
    first, second = sample_pairs(taken.n, count, seed + 1)
    values = (
        taken.source.pairs(first, second) if features is None else features.paired(first, second)
    )
    objects, ends = np.unique([first, second], return_inverse=True)
    first, second = ends.reshape(2, -1)
    pairs = Pairs.sorting(len(objects), first, second, values / unit, np.ones(len(values)))
    return pairs, objects, taken.n * (taken.n - 1) // 2 > count


def drift_arrows(taken: Input, coordinates: Array) -> Array | None:
    """Each object's mean pull toward those that it is nearer to than they are to it."""
    matrix = taken.dataset
    if not (
        taken.symmetrize and isinstance(matrix, Matrix) and getattr(matrix.values, "ndim", 1) == 2
    ):
        return None
    square, arrows = taken.dissimilarities.values, np.zeros(coordinates.shape)
    scaled = coordinates / (np.abs(coordinates).max() or 1.0)
    for rows in spans(taken.n, (1 << 20) // taken.n + 1):
        skew = np.nan_to_num(square[:, rows].T.astype(np.float64) - square[rows]) / 2
        gaps = scaled - scaled[rows, None]
        pulls = skew / np.linalg.norm(gaps, axis=-1).clip(min=1e-12)
        arrows[rows] = np.einsum("ij,ijk->ik", pulls, gaps) / (taken.n - 1)
    return arrows if arrows.any() else None


def plain_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as the record keeps them: data and functions by their names alone."""

    def plain(value: Any) -> Any:
        if value is None or isinstance(value, str | Real):
            return value
        if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
            return tuple(value)
        if isinstance(value, Mapping) and len(value) < 100:
            return {str(key): plain(each) for key, each in value.items()}
        return getattr(value, "__name__", type(value).__name__)

    return {
        name: plain(value) for name, value in options.items() if name not in ("threads", "progress")
    }


def finished(fit: Map) -> Map:
    """Check that nothing overflowed, and issue the record's warnings."""
    for values in fit.coordinates, fit.eigenvalues, fit.spectrum:
        if isinstance(values, np.ndarray) and not np.isfinite([values.min(), values.max()]).all():
            raise InputError(
                "The values are too large for floating point. Divide them by a constant."
            )
    for message in fit.warnings:
        warn(message)
    return fit


def _in_partitions(fit: Map, rows: Any) -> Map:
    """A map of Dask features has lazy fields even where it was solved in this process."""
    from proximap._data.lazy_rows import in_parts

    fields = {name: getattr(fit, name) for name in ("coordinates", "point_stress")}
    held = {name: each for name, each in fields.items() if isinstance(each, np.ndarray)}
    return replace(fit, **{name: in_parts(each, rows) for name, each in held.items()})


def record(taken: Input, options: Mapping[str, Any], **fields: Any) -> Map:
    dataset, settings = taken.dataset, plain_settings(options)
    if taken.features is not None:
        settings["distance"] = taken.features.measure.name
        if taken.features.table.sequencing_counts and options["distance"] is None:
            settings["standardize"] = settings["standardize"] or "proportions"
    fit = Map(
        labels=taken.labels,
        index=dataset.index,
        notes=taken.notes,
        metadata=dict(dataset.text) if isinstance(dataset, Table) else {},
        drift=drift_arrows(taken, fields["coordinates"]),
        settings=settings,
        **fields,
    )
    fit = finished(fit)
    return _in_partitions(fit, dataset.values) if is_lazy(dataset.values) else fit


def complete(source: Source, job: str) -> Source:
    remedy = "px.metric (proximap metric) leaves missing pairs out, and fill= (--fill) fills them."
    require_complete(source, job, remedy)
    return source
