"""Individual-differences scaling: one common map, which each source stretches in its own way."""

from dataclasses import replace
from typing import Any

import numpy as np

from proximap._data.record import Map
from proximap._methods.advice import search_warnings
from proximap._methods.common import check_dimension, finished, plain_settings
from proximap._methods.respondents import respondents
from proximap._methods.stress_options import effort_of
from proximap._placing.orientation import orientation
from proximap._runtime.errors import check_choice
from proximap._runtime.pool import running
from proximap._runtime.types import Array
from proximap._sources.source import StoredSource
from proximap._stress.listed import ListObjective, Pairs
from proximap._stress.model import SCALINGS, TIES, Model, Weighting
from proximap._stress.scoring import score_pairs
from proximap._stress.search import Problem
from proximap._stress.solve import solve
from proximap._stress.spaces import Viewed
from proximap._stress.starts import ClassicalStart


def pooled(values: Array) -> Array:
    """Each pair's mean over the sources that know it."""
    counts = (~np.isnan(values)).sum(axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(counts, counts, np.nan))


def _standard_form(points: Array, views: Array, model: str, labels: Any) -> tuple[Array, Array]:
    """The common map as the average source sees it, and the weights that multiply it."""
    inner = views.mT @ views
    sizes, axes = np.linalg.eigh(inner.mean(axis=0))
    root = (axes * np.sqrt(sizes.clip(min=1e-30))) @ axes.T
    frame = orientation(
        points.T @ root, len(root), labels, None, "axes" if model == "indscal" else "all"
    )[0]
    back = np.linalg.inv(root @ frame.matrix)
    sizes, axes = np.linalg.eigh(back @ inner @ back.T)
    weights = (axes * np.sqrt(sizes.clip(min=0))[:, None]) @ axes.mT
    diagonals = np.diagonal(weights, axis1=1, axis2=2).copy()
    return frame.apply(points.T @ root), weights if model == "idioscal" else diagonals


def individual(
    matrices: Any,
    k: int = 2,
    model: str = "indscal",
    *,
    scaling: str = "ratio",
    ties: str = "primary",
    symmetrize: bool | str | None = None,
    starts: int | str = "auto",
    tol: float | None = None,
    max_iter: int = 2000,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Map:
    """Scale several sources' dissimilarities between the same objects together.

    Each source has its own transformation and is brought to the same size, so all count equally.
    The options from `ties` on are those of `px.nonmetric`.

    Args:
        matrices: A list of matrices, a mapping of them by name, a sources × n × n array, or what
            `px.read(path, source_column=...)` returned. NaN is a missing pair.
        k: The number of axes.
        model: Each source weights the axes (`"indscal"`), also turns them (`"idioscal"`), or sees
            the common map as it is (`"identity"`).
        scaling: `"ratio"`, `"interval"`, `"spline"` or `"ordinal"`.

    Returns:
        The common map. Source s sees `coordinates * source_weights[s]`, or under IDIOSCAL
        `coordinates @ source_weights[s]`.
    """
    options = {name: value for name, value in locals().items() if name != "matrices"}
    check_choice("model", model, ["indscal", "idioscal", "identity"])
    check_choice("scaling", scaling, SCALINGS)
    check_choice("ties", ties, TIES)
    with running(threads, progress):
        given, effort = respondents(matrices, symmetrize), effort_of(options)
        n, count = len(given.labels), len(given.names)
        k, largest = check_dimension(k, n), np.nanmax(given.values, axis=1, keepdims=True)
        sizes = largest * np.sqrt(np.nanmean((given.values / largest) ** 2, axis=1, keepdims=True))
        values, unit = given.values / sizes, float(sizes.mean())
        source = np.repeat(np.arange(count), values.shape[1])
        first, second = (np.tile(ends, count) + n * source for ends in np.triu_indices(n, 1))
        pairs = Pairs.sorting(
            count * n, first, second, values.ravel(), np.ones(values.size), source
        )
        objective = ListObjective(pairs, Model(scaling, ties))
        pattern = (
            np.eye(k, dtype=bool) if model == "indscal" else np.full((k, k), model == "idioscal")
        )
        space = Viewed(n, count, pattern, 1 / (2 * k))
        start = ClassicalStart(StoredSource(pooled(values), given.labels), Weighting(), k, None)
        solution = solve(Problem(objective, space, k), start, effort)
        best = solution.best.parameters[None]
        distances = objective.distances(space.points(best))[0]
        fitted = objective.normalised(objective.project(distances[None]))[0]
        fitted *= distances @ fitted / objective.norm
        score, scale = (
            score_pairs(pairs, distances, fitted),
            unit * (distances @ pairs.values) / (distances @ distances),
        )
        assert score.by_point is not None
        score = replace(score, by_point=score.by_point.reshape(count, n).sum(axis=0))
        points, weights = _standard_form(solution.points, space.views(best)[0], model, given.labels)
        own = objective.project(distances[None])[0]
    fit = Map(
        coordinates=points * scale,
        labels=given.labels,
        method="individual",
        sources=given.names,
        source_weights=weights,
        source_stress=np.sqrt(
            pairs.group_sums((distances - own) ** 2) / pairs.group_sums(distances**2)
        ),
        notes=given.notes,
        warnings=search_warnings(solution, effort),
        index=given.index,
        settings=plain_settings(options),
        **solution.fields,
        **score.fields(objective.model, unit, scale),
    )
    return finished(fit)
