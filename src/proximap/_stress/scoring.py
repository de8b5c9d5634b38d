"""Kruskal's stress-1 of exactly these points, and the diagnostics that go with it.

Points are axes × objects. They, and everything in a `Score`, are in the source's unit.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from proximap._data.record import Shepard
from proximap._runtime.types import Array
from proximap._sources.source import ListSource, Source
from proximap._stress.cones import Cone
from proximap._stress.curve import Curve
from proximap._stress.line_sums import line_sums
from proximap._stress.listed import ListObjective, Pairs
from proximap._stress.model import Model, Weighting
from proximap._stress.sorted_passes import ordinal_sums, spline_sums
from proximap._stress.tiled import BinnedObjective

SHEPARD_PAIRS = 5000
_LISTED_PAIRS = {"ratio": 5000, "interval": 5000, "spline": 150_000, "ordinal": 150_000}


@dataclass(frozen=True, eq=False)
class Score:
    """Weighted sums over the pairs, for distances d and their best disparities d̂."""

    mass: float  # Σ w
    distances: float  # Σ w·d
    disparities: float  # Σ w·d̂
    size: float  # Σ w·d²
    fitted_size: float  # Σ w·d̂²
    residual: float  # Σ w·(d - d̂)²
    by_point: Array | None  # each object's mean of w·(d - stretch·d̂)²
    curve: Curve
    shown: Array  # δ, d and d̂ of some pairs, as rows
    error: float = 0.0

    @property
    def stress(self) -> float:
        return float(np.sqrt(self.residual / self.size)) if self.size else float(self.residual > 0)

    @property
    def stretch(self) -> float:
        """The factor on the disparities against which a fitted map is at rest."""
        return self.size / self.fitted_size if self.fitted_size else 1.0

    @property
    def best_scale(self) -> float:
        """For a ratio score, the factor on the points that minimises Σ w·(δ - d)²."""
        slope = self.curve.highs[-1] / self.curve.knots[-1]
        return float(1 / (slope * self.stretch)) if slope else 1.0

    @property
    def rsq(self) -> float:
        product = (self.size + self.fitted_size - self.residual) / 2
        covariance = product - self.distances * self.disparities / self.mass
        one = self.size - self.distances**2 / self.mass
        other = self.fitted_size - self.disparities**2 / self.mass
        if min(one, other) <= 1e-12 * self.size:  # one side is constant
            return float(self.stress < 1e-6)
        return float(min(covariance**2 / (one * other), 1.0))

    def fields(self, model: Model, unit: float, map_unit: float | None = None) -> dict[str, Any]:
        """The fields of a `Map`."""
        accounted, shares = 1 - self.stress**2, self.by_point
        if shares is not None:
            shares = (shares + 1e-300) / (shares + 1e-300).sum()  # equal, in a perfect fit
        values, distances, disparities = self.shown
        stretch = map_unit or unit
        return {
            "stress": self.stress,
            "stress_error": self.error,
            "scaling": model.in_words,
            "rsq": self.rsq,
            "dispersion_accounted": accounted,
            "congruence": float(np.sqrt(max(accounted, 0.0))),
            "point_stress": shares,
            "shepard": Shepard(
                values * unit, distances * stretch, disparities * stretch, self.rsq, accounted
            ),
        }


def score_pairs(pairs: Pairs, distances: Array, fitted: Array) -> Score:
    weights, last = pairs.weights, slice(pairs.groups[-2], None)
    size, fitted_size = float(weights @ distances**2), float(weights @ fitted**2)
    misfits = weights * (distances - fitted * (size / (fitted_size or 1.0))) ** 2
    shown = np.linspace(0, len(fitted) - 1, min(len(fitted), SHEPARD_PAIRS)).round().astype(int)
    return Score(
        float(weights.sum()),
        float(weights @ distances),
        float(weights @ fitted),
        size,
        fitted_size,
        float(weights @ (distances - fitted) ** 2),
        pairs.by_point(misfits) / pairs.by_point(np.ones(len(fitted))).clip(min=1),
        Curve.through(pairs.values[last], fitted[last], fitted[last]),
        np.stack([pairs.values[shown], distances[shown], fitted[shown]]),
    )


def score_list(pairs: Pairs, points: Array, model: Model, *, sampled: bool = False) -> Score:
    """If the pairs are `sampled` at random, the score has an error and no stress by point."""
    objective = ListObjective(pairs, Model(model.scaling, model.ties))
    distances = objective.distances(points[None])
    fitted, distances = objective.project(distances)[0], distances[0]
    score = score_pairs(pairs, distances, fitted)
    if model.scaling == "ratio" and objective.norm:
        score = replace(
            score, curve=Curve.line(0, np.sqrt(score.fitted_size / objective.norm), 0, 1)
        )
    if not sampled:
        return score
    # The delta method, for the square root of a ratio of two means.
    spread = np.std((distances - fitted) ** 2 - score.stress**2 * distances**2) * len(fitted) ** 0.5
    error = spread / (2 * score.stress * score.size) if score.residual * score.size else 0.0
    return replace(score, by_point=None, error=float(error))


def _sample(source: Source, points: Array, weighting: Weighting) -> tuple[Array, Array]:
    first, second, values = source.sample(SHEPARD_PAIRS)
    counted = weighting.of_pairs(first, second, values) > 0
    distances = np.linalg.norm(points[:, first] - points[:, second], axis=0)
    return values[counted] / source.unit, distances[counted]


def _shown(values: Array, distances: Array, curve: Curve) -> Array:
    lows, highs = curve.targets(values[None])
    return np.stack([values, distances, distances.clip(lows[0], highs[0])])[:, np.argsort(values)]


def _partners(source: Source) -> Any:
    """How many known pairs each object has."""
    if not source.survey.missing:
        return source.n - 1
    # With all points at the origin and the line at 1, each known pair has a squared residual of 1.
    nowhere, line = np.zeros((1, source.n)), np.array([1.0, 0.0])
    return source.tiles.gather(line_sums, nowhere, source.unit, Weighting(), line)[0][0].clip(min=1)


def _score_line(source: Source, points: Array, scaling: str, weighting: Weighting) -> Score:
    """One pass about a line that a sample suggests, corrected to the best line afterwards."""
    values, distances = _sample(source, points, weighting)
    line = np.array([0.0, distances @ values / (values @ values or 1.0)])
    lowest = max(source.survey.smallest, 0.0) / source.unit
    sums, (mass, first, drift) = source.tiles.gather(
        line_sums, points, source.unit, weighting, line
    )
    product, second = sums[1:].sum(axis=1) / 2
    gram = np.array([[mass, first], [first, second]])
    moments = gram @ line + (drift, product)
    residual = sums[0].sum() / 2
    basis = np.array([[1.0, 0.0], [-lowest, 1.0]] if scaling == "interval" else [[0.0, 1.0]])
    best = Cone(basis @ gram @ basis.T).coefficients(basis @ moments) @ basis
    fitted_size, change = best @ gram @ best, best - line
    residual = max(residual - 2 * change @ (drift, product) + change @ gram @ change, 0.0)
    stretched = best * (1 + residual / (fitted_size or 1.0))
    if scaling == "ratio":
        step = stretched[1] - line[1]
        by_point = (sums[0] - 2 * step * sums[1] + step**2 * sums[2]).clip(min=0)
    else:
        by_point = source.tiles.gather(line_sums, points, source.unit, weighting, stretched)[0][0]
        residual = by_point.sum() / 2 / (1 + residual / (fitted_size or 1.0))  # without cancelling
    line = best
    curve = Curve.line(line[0], line[1], lowest, source.largest / source.unit)
    return Score(
        mass,
        moments[0],
        line @ gram[0],
        fitted_size + residual,
        fitted_size,
        residual,
        by_point / _partners(source),
        curve,
        _shown(values, distances, curve),
    )


def binned_curve(objective: BinnedObjective, lows: Array, highs: Array, farthest: float) -> Curve:
    bins, used = objective.bins, objective.masses > 0
    knots = np.where(bins.is_heavy, bins.finder[0][:-1], objective.means)
    return Curve.through(
        np.maximum.accumulate(knots[used]), lows[used], highs[used].clip(max=farthest)
    )


def _score_binned(objective: BinnedObjective, points: Array, weighting: Weighting) -> Score:
    """Exact sums. The curve and the shares by point come from the bins."""
    source = objective.source
    batch: Array = points[None].astype(objective.dtype)
    lows, highs, _, rule = objective.fit(batch)
    if objective.model.scaling == "ordinal":
        residual, fitted_size, distance_sum = ordinal_sums(objective, points, lows[0])
    else:
        residual, fitted_size, distance_sum = spline_sums(objective, points)
    tables = objective.tables(lows, highs, 1 + residual / (fitted_size or 1.0))
    by_point = objective.pull(batch, tables, rule, by_point=True)[0][0, -1]
    values, distances = _sample(source, points, weighting)
    curve = binned_curve(
        objective, lows[0], highs[0], float(np.linalg.norm(np.ptp(points, axis=1)))
    )
    return Score(
        objective.masses.sum(),
        distance_sum,
        distance_sum,
        fitted_size + residual,
        fitted_size,
        residual,
        by_point / _partners(source),
        curve,
        _shown(values, distances, curve),
    )


def needs_list(source: Source, model: Model) -> bool:
    """Whether tiles cannot serve this source or model."""
    unusual = model.ties == "tertiary" or not (model.is_plain or model.scaling == "ratio")
    return unusual or isinstance(source, ListSource)


def score(
    source: Source, points: Array, model: Model, weighting: Weighting, at_hand: object = None
) -> Score:
    """`at_hand` is an objective under the same model and weights, whose preparation is reused."""
    model, points = Model(model.scaling, model.ties), np.ascontiguousarray(points, np.float64)
    if isinstance(at_hand, ListObjective):
        return score_list(at_hand.pairs, points, model)
    if needs_list(source, model) or source.pair_count <= _LISTED_PAIRS[model.scaling]:
        return score_list(Pairs.of_source(source, weighting), points, model)
    if model.scaling in ("ratio", "interval"):
        return _score_line(source, points, model.scaling, weighting)
    if not isinstance(at_hand, BinnedObjective):
        at_hand = BinnedObjective(source, weighting, model, np.float32)
    return _score_binned(at_hand, points, weighting)
