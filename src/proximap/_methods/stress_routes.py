"""From options to a stress map: exactly, or through landmarks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from proximap._data.matrix import refuse_remote
from proximap._data.record import Map
from proximap._data.rows import plain_array
from proximap._methods.advice import degeneracy_warnings, search_warnings
from proximap._methods.common import landmark_count, record, sampled_pairs
from proximap._methods.stress_fit import Fit, fit_source
from proximap._methods.stress_options import INPUT_OPTIONS, Recipe, recipe_of
from proximap._placing import landmarks
from proximap._placing.anchors import MatrixAnchors
from proximap._placing.orientation import moved_rows, orientation
from proximap._placing.placer import Frame, MapPlacer
from proximap._runtime.pool import running
from proximap._runtime.types import Array
from proximap._sources.intake import Input, take
from proximap._sources.matrices import weight_source
from proximap._sources.source import Source, StoredSource
from proximap._stress.constraints import Fixed
from proximap._stress.identical import signatures
from proximap._stress.model import Model
from proximap._stress.scoring import Score, needs_list, score_list


def _pinned_frame(
    recipe: Recipe, taken: Input, points: Array, free_scale: float
) -> tuple[Frame, Array]:
    assert isinstance(recipe.constraint, Fixed)
    full = recipe.constraint.full(taken.labels, recipe.k)
    pinned = ~np.isnan(full[:, 0])
    wanted, found = full[pinned], points.T[pinned]
    spread = found - found.mean(axis=0)
    scale = (
        (spread * wanted).sum() / (spread**2).sum() if np.ptp(wanted, axis=0).any() else free_scale
    )
    frame = Frame(scale * np.eye(recipe.k), wanted.mean(axis=0) - scale * found.mean(axis=0))
    return frame, np.where(pinned[:, None], full, frame.apply(points.T))


def served(source: Source, model: Model) -> Source:
    """The source, unless its tiles are elsewhere and the model has to sort or list all pairs."""
    if not source.local and (model.scaling in ("ordinal", "spline") or needs_list(source, model)):
        remedy = "Ratio scaling works there, and features can take any scaling by landmarks."
        loss = "" if model.is_plain else " under this loss"
        refuse_remote(source.n, f"Exact {model.scaling} scaling{loss}", remedy)
    return source


def _exact(recipe: Recipe, taken: Input, weights: Any) -> tuple[Fit, Score, dict[str, Any]]:
    source, k = served(taken.source, recipe.model), recipe.k
    fit = fit_source(recipe, source, weight_source(weights, source))
    scale = source.unit * (fit.ratio_score.best_scale if recipe.model.is_plain else 1.0)
    if fit.motions == "none":
        frame, coordinates = _pinned_frame(recipe, taken, fit.points, scale)
    else:
        frame = orientation(fit.points.T, k, taken.labels, None, fit.motions)[0].then(
            Frame.scaling(scale, k)
        )
        coordinates = frame.apply(fit.points.T)
    anchors, rule = landmarks.anchors_at(taken, np.arange(taken.n)), fit.rule
    if isinstance(anchors, MatrixAnchors):
        rule = replace(rule, signatures=signatures(source))
    placer = (
        MapPlacer(anchors, source.unit, rule, frame)
        if isinstance(recipe.constraint, Fixed | None)
        else None
    )
    fields = fit.score.fields(
        recipe.model,
        source.unit,
        float(np.abs(frame.matrix).max() if fit.motions == "none" else scale),
    )
    return fit, fit.ratio_score, {"coordinates": coordinates, "placer": placer, **fields}


def _by_landmarks(recipe: Recipe, taken: Input, count: int) -> tuple[Fit, Score, dict[str, Any]]:
    k, model, seed = recipe.k, recipe.model, recipe.effort.seed
    numbers, masses = landmarks.choose(taken, count, seed)
    masses /= masses.max()
    anchors = landmarks.anchors_at(taken, numbers, rough=True)
    source = landmarks.source_among(taken, anchors)
    init = recipe.init if isinstance(recipe.init, str) else recipe.init[:, numbers]
    products = StoredSource(np.outer(masses, masses).astype(np.float32), source.labels)
    fit = fit_source(replace(recipe, init=init), source, products, masses)
    placer = MapPlacer(anchors, source.unit, fit.rule, Frame.scaling(1.0, k))
    placed = placer.place_all(
        landmarks.rows_against(taken, anchors), taken.labels, with_misfit=True
    )
    pairs, objects, sampled = sampled_pairs(taken, source.unit, seed)
    points = placed[objects][:, :k].T
    overall = score_list(pairs, points, model, sampled=sampled)
    if recipe.sammon:
        pairs = replace(pairs, weights=1 / np.maximum(pairs.values, fit.rule.floor))
    ratio_score = score_list(pairs, points, Model())
    scale = source.unit * (ratio_score.best_scale if model.is_plain else 1.0)
    frame = orientation(placed, k, taken.labels)[0].then(Frame.scaling(scale, k))
    rows = plain_array(placed)
    squares = np.einsum("ij,ij->i", rows[:, :k], rows[:, :k])  # with the anchors', the mean of d²
    overall = replace(overall, by_point=rows[:, k] ** 2 * (squares + squares.mean()))
    return (
        fit,
        ratio_score,
        {
            "coordinates": plain_array(moved_rows(placed, frame)),
            "solver": "landmark",
            "placer": replace(placer, frame=frame),
            **overall.fields(model, source.unit, scale),
        },
    )


def stress_map(method: str, data: Any, model: Model, options: Mapping[str, Any]) -> Map:
    with running(options["threads"], options["progress"]):
        taken = take(data, *(options[name] for name in INPUT_OPTIONS))
        recipe = recipe_of(taken, model, method == "sammon", options)
        needs_all_pairs = {
            f"{name}=": options[name] is not None for name in ("weights", "constraint")
        }
        count = landmark_count(
            taken, recipe.k, options["solver"], options["landmarks"], needs_all_pairs
        )
        fit, ratio_score, fields = (
            _exact(recipe, taken, options["weights"])
            if count is None
            else _by_landmarks(recipe, taken, count)
        )
        solution = fit.solution
        if recipe.sammon:
            fields |= {"loss": ratio_score.stress**2, "loss_name": "Sammon's error"}
        elif model.squared:
            fields |= {"loss": solution.best.value**0.5, "loss_name": "S-stress"}
        elif not model.is_plain:
            fields |= {"loss": solution.best.value, "loss_name": "Huber loss"}
        warnings = search_warnings(solution, recipe.effort)
        if model.scaling == "ordinal":
            warnings += degeneracy_warnings(fit.score, fit.ratio_score.stress, fit.points.size)
        return record(
            taken,
            {**options, "landmarks": count},
            method=method,
            warnings=warnings,
            **solution.fields,
            **fields,
        )
