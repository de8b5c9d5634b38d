"""The three routes to a classical map. Each gives its axes, their unit and the record's fields."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from proximap._classical.axes import Axes, Totals, Wanted, leading_axes, without_noise
from proximap._classical.components import principal_components
from proximap._classical.corrections import corrected
from proximap._classical.gower import Projection, coordinates_of
from proximap._classical.operator import Centred
from proximap._data.rows import plain_array
from proximap._methods.common import complete, require_spread, sampled_pairs
from proximap._placing import landmarks
from proximap._placing.orientation import moved_rows, orientation
from proximap._placing.placer import Frame, MapPlacer
from proximap._placing.rules import ComponentRule, GowerRule, StressRule
from proximap._runtime.types import Array
from proximap._sources.intake import Input
from proximap._stress.curve import Curve
from proximap._stress.model import Model, Weighting
from proximap._stress.scoring import Score, score, score_list

Route: TypeAlias = tuple[Axes, float, dict[str, Any]]

_SPARE_AXES = 10  # the landmarks' leading axes hold the whole input's, if not in the same order
_EXACT_STRESS_UP_TO = 2000
_SCORING_ANCHORS = 512


@dataclass(frozen=True, eq=False)
class Recipe:
    taken: Input
    wanted: Wanted
    correction: str | None
    masses: Array | None
    spectrum: str
    seed: int


def _judge(points: Array, fit: Score) -> StressRule:
    return StressRule(np.ascontiguousarray(points), fit.curve, fit.stretch)


def _sampled_score(recipe: Recipe, points: Any, k: int, unit: float) -> Score:
    pairs, objects, sampled = sampled_pairs(recipe.taken, unit, recipe.seed)
    return score_list(pairs, points[objects][:, :k].T, Model(), sampled=sampled)


def by_matrix(recipe: Recipe) -> Route:
    taken, correction = recipe.taken, recipe.correction
    source = complete(taken.source, "Classical scaling")
    require_spread(source.largest)
    squaring, unit, constant = corrected(source, correction)
    operator = Centred(source, recipe.masses, squaring)
    measure = None if taken.features is None or taken.fill is not None else taken.features.measure
    euclidean = constant is not None or (
        measure is not None and (measure.euclidean or (measure.root_euclidean and bool(correction)))
    )
    axes = leading_axes(operator, recipe.wanted, recipe.spectrum, euclidean=euclidean)
    points, k = coordinates_of(axes, operator), len(axes.values)
    fit = score(source, points, Model(), Weighting())
    frame = orientation(points.T, k, taken.labels, recipe.masses, "signs")[0]
    frame = frame.then(Frame.scaling(unit, k))
    formula = GowerRule(Projection.of(axes, operator), squaring)
    anchors = landmarks.anchors_at(taken, np.arange(taken.n))
    return (
        axes,
        unit,
        {
            "coordinates": frame.apply(points.T),
            "additive_constant": constant,
            "placer": MapPlacer(anchors, source.unit, _judge(points, fit), frame, formula),
            **fit.fields(Model(), source.unit, unit),
        },
    )


def by_components(recipe: Recipe) -> Route:
    taken, features = recipe.taken, recipe.taken.features
    assert features is not None
    found = principal_components(features, recipe.masses, recipe.wanted, recipe.spectrum)
    axes, unit = found.axes, found.rows.unit
    require_spread(axes.values[0])
    points, k = found.points(features.values), len(axes.values)
    formula = ComponentRule(found.rows.origin + found.mean * unit, found.loadings / unit)
    value_unit = unit * unit if recipe.correction == "sqrt" else unit
    if taken.n <= _EXACT_STRESS_UP_TO:
        value_unit = taken.source.unit
        fit = score(taken.source, points[:].T, Model(), Weighting())
    else:
        fit = _sampled_score(recipe, points, k, value_unit)
    frame = orientation(points, k, taken.labels, recipe.masses, "signs")[0]
    frame = frame.then(Frame.scaling(unit, k))
    numbers = np.unique(np.linspace(0, taken.n - 1, _SCORING_ANCHORS).astype(np.intp))
    anchors, judge = landmarks.anchors_at(taken, numbers), _judge(points[numbers].T, fit)
    return (
        replace(axes, totals=None) if recipe.spectrum == "top" else axes,
        unit,
        {
            "coordinates": plain_array(moved_rows(points, frame)),
            "additive_constant": 0.0 if recipe.correction in ("lingoes", "cailliez") else None,
            "placer": MapPlacer(anchors, value_unit, judge, frame, formula),
            **fit.fields(Model(), value_unit, unit),
        },
    )


def _extrapolated_totals(operator: Centred, n: int) -> Totals:
    """The negative eigenvalues' sum grows with the objects, by less at each fourfold step."""
    inner, ratios, lowest = operator.dense(), [], 0.0
    for step in (16, 4, 1):
        roots = operator.root_masses[::step] / np.linalg.norm(operator.root_masses[::step])
        centring = np.eye(len(roots)) - np.outer(roots, roots)
        part = centring @ inner[::step, ::step] @ centring if step > 1 else inner
        totals = Totals.of_spectrum(np.linalg.eigvalsh(part)[::-1], operator.source.precision)
        ratios.append(totals.negative / (totals.trace or 1.0))
        lowest = totals.lowest
    earlier, latest = np.diff(ratios).clip(min=0)
    decay = min(latest / earlier, 1.5) if earlier else 0.0
    steps = np.arange(0.05, np.log(n / operator.n) / np.log(4), 0.1)
    rest = 0.1 * latest * (decay ** (steps + 0.5)).sum()
    trace, sampling = operator.trace, np.sqrt(1 / operator.n - 1 / n)
    negative = (ratios[-1] + rest) * trace
    return Totals(
        trace,
        negative,
        rest * trace / 2 + sampling * negative,
        lowest,
        trace_error=sampling * trace,
    )


def by_landmarks(recipe: Recipe, count: int) -> Route:
    taken = recipe.taken
    numbers, masses = landmarks.choose(taken, count, recipe.seed)
    anchors = landmarks.anchors_at(taken, numbers, rough=True)
    source = complete(landmarks.source_among(taken, anchors), "Classical scaling")
    require_spread(source.largest)
    squaring, unit, _ = corrected(source, recipe.correction)
    operator = Centred(
        source, masses if recipe.masses is None else masses * recipe.masses[numbers], squaring
    )
    totals = None if recipe.spectrum == "top" else _extrapolated_totals(operator, taken.n)
    wanted = recipe.wanted
    wide = leading_axes(
        operator, Wanted(min((wanted.k or 100) + _SPARE_AXES, source.n - 1)), "top", tolerance=1e-4
    )
    # Axes near the rounding level would only magnify it.
    wide = replace(wide, values=np.where(wide.values > 1e-5 * wide.values[0], wide.values, 0.0))
    formula, width = GowerRule(Projection.of(wide, operator), squaring), len(wide.values)
    rule = StressRule(np.zeros((width, source.n)), Curve.line(0, 1, 0, 1))
    placer = MapPlacer(anchors, source.unit, rule, Frame.scaling(1.0, width), formula)
    placed = placer.place_all(
        landmarks.rows_against(taken, anchors), taken.labels, with_misfit=False
    )
    turn, sizes = orientation(placed, width, taken.labels, recipe.masses)
    sizes = without_noise(sizes, 1e-12)
    k = wanted.k if totals is None else wanted.count_in(sizes, totals, complete=True)
    assert k is not None
    turn = Frame(turn.matrix[:, :k], turn.shift[:k])
    projection = Projection(
        formula.projection.loadings @ turn.matrix, turn.apply(formula.projection.offset)
    )
    points = moved_rows(placed, turn)
    fit, frame = _sampled_score(recipe, points, k, source.unit), Frame.scaling(unit, k)
    placer = MapPlacer(
        anchors, source.unit, _judge(points[numbers].T, fit), frame, GowerRule(projection, squaring)
    )
    return (
        Axes(sizes[:k], wide.vectors[:k], totals),
        unit,
        {
            "coordinates": plain_array(moved_rows(points, frame)),
            "solver": "landmark",
            "placer": placer,
            **fit.fields(Model(), source.unit, unit),
        },
    )
