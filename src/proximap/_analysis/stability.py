"""How far to trust a map: the jackknife, the bootstrap, and stress against permuted data."""

from typing import Any

import numpy as np

from proximap._analysis import variants
from proximap._analysis.permutations import p_value
from proximap._analysis.procrustes import best_rotation
from proximap._analysis.refitting import Refitter, checked_input
from proximap._analysis.results import Stability, TestResult
from proximap._data.matrix import Matrix
from proximap._data.record import Map
from proximap._methods.individual import pooled
from proximap._methods.respondents import has_sources, respondents
from proximap._runtime.errors import InputError, check_count
from proximap._runtime.pool import running
from proximap._runtime.types import Array
from proximap._sources.intake import Input

_JACKKNIFE_UP_TO = 1000


def _onto(points: Array, target: Array) -> Array:
    middle = target.mean(axis=0)
    points = points - points.mean(axis=0)
    rotation, product = best_rotation(points, target - middle)
    return np.asarray(points @ rotation * (product / (points**2).sum()) + middle)


def _summarised(fit: Map, method: str, replicates: Array, inflation: float) -> Stability:
    size = np.abs(fit.coordinates).max()
    scaled = replicates / size
    gaps, total = scaled - scaled.mean(axis=0), (scaled**2).sum()
    bias = len(scaled) * ((scaled.mean(axis=0) - fit.coordinates / size) ** 2).sum()
    covariances = np.einsum("rna,rnb->nab", gaps, gaps) * inflation * size * size
    return Stability(
        fit,
        method,
        replicates,
        covariances,
        float(1 - (gaps**2).sum() / total),
        float(1 - bias / total),
    )


def jackknife(data: Any, k: int = 2, *, method: str = "metric", **options: Any) -> Stability:
    """Leave out each object in turn, and see how far the others move. For up to 1,000 objects.

    Args:
        data: As for `px.metric`.
        k: The number of axes.
        method: `"metric"`, `"nonmetric"`, `"sammon"` or `"classical"`.
        **options: That method's `scaling`, `ties`, `starts`, `seed`, `threads` and `progress`, and
            the options on how to take the input.
    """
    with running(options.get("threads"), options.get("progress")):
        taken = checked_input(data, method, options)
        if not check_count("k", k) + 2 <= (n := taken.n) <= _JACKKNIFE_UP_TO:
            raise InputError(
                f"The jackknife takes {k + 2} to {_JACKKNIFE_UP_TO:,} objects, not {n:,}."
            )
        refitter = Refitter.of(taken, k, method, options)
        points = refitter.fit.coordinates
        values, (first, second) = taken.source.condensed(), np.triu_indices(n, 1)
        found = refitter.best_maps(
            lambda out: values[(first != out) & (second != out)],
            n,
            lambda out: np.delete(points, out, 0),
        )
        replicates = np.zeros((n, n, k))
        for out, others in enumerate(found):
            replicates[out, np.arange(n) != out] = _onto(others, np.delete(points, out, 0))
    # The object left out stands at its mean over the other replicates, adding no scatter.
    replicates[np.arange(n), np.arange(n)] = replicates.sum(axis=0) / (n - 1)
    return _summarised(refitter.fit, "Jackknife", replicates, (n - 2) / (n - 1))


def _check_resampling(taken: Input) -> None:
    if taken.features is None:
        raise InputError(
            "One matrix has nothing to resample. Give the features, or the respondents "
            "apart with source_column= (--source-column); or use the jackknife."
        )
    measure = taken.features.measure
    if len(measure.columns) < 2 or measure.name in ("mahalanobis", "greatcircle"):
        raise InputError(
            f"The bootstrap needs several columns that can stand in for each other, which those "
            f"of {taken.dataset.origin} under {measure.description} cannot. Use the jackknife."
        )


def bootstrap(
    data: Any, k: int = 2, *, method: str = "metric", replicates: int = 200, **options: Any
) -> Stability:
    """Confidence regions for the points, by resampling the features or the respondents.

    Args:
        data: A table of features, or several sources' matrices as for `px.individual`, whose mean
            is then mapped.
        k: The number of axes.
        method: As for `px.jackknife`.
        replicates: How many resamples to fit.
        **options: As for `px.jackknife`.
    """
    count = check_count("replicates", replicates, least=2)
    with running(options.get("threads"), options.get("progress")):
        if has_sources(data):
            given = respondents(data, options.pop("symmetrize", None))
            mean = pooled(given.values)
            data = Matrix("dissimilarity", mean, given.labels, notes=given.notes, index=given.index)
            refitter = Refitter.of(checked_input(data, method, options), k, method, options)
            resample = variants.resampled_respondents(refitter, given.values)
        else:
            taken = checked_input(data, method, options)
            _check_resampling(taken)
            refitter = Refitter.of(taken, k, method, options)
            resample = variants.resampled_features(refitter, options)
        points = refitter.fit.coordinates
        found = refitter.best_maps(resample, count, lambda number: points)
    aligned = np.stack([_onto(each, points) for each in found])
    return _summarised(refitter.fit, "Bootstrap", aligned, 1 / (count - 1))


def permuted_stress(
    data: Any, k: int = 2, *, method: str = "metric", permutations: int = 99, **options: Any
) -> TestResult:
    """Test whether the stress is lower than that of data with no structure.

    Features are shuffled within each column, and dissimilarities among the pairs. The data and
    every shuffle get the same single start, so the statistic can lie above the map's own stress.

    Args:
        data: As for `px.metric`.
        k: The number of axes.
        method: As for `px.jackknife`.
        permutations: How many shuffles to fit.
        **options: As for `px.jackknife`.
    """
    count = check_count("permutations", permutations)
    with running(options.get("threads"), options.get("progress")):
        refitter = Refitter.of(checked_input(data, method, options), k, method, options)
        values, fit = refitter.taken.source.condensed(), refitter.fit
        shuffle = variants.shuffled(refitter, options, values)
        found = refitter.refit(lambda number: shuffle(number) if number else values, count + 1)
    stresses = np.array([stress for _, stress in found])
    p, null = p_value(-stresses), stresses[1:]
    return TestResult(
        name="Stress against permuted data",
        statistic_name="stress-1",
        statistic=float(stresses[0]),
        p_value=p,
        permutations=count,
        columns=("Scaling", "Observed", "Lowest permuted", "Median permuted", "p"),
        rows=((fit.scaling, float(stresses[0]), float(null.min()), float(np.median(null)), p),),
        notes=fit.notes,
        null=null,
    )
