"""How each kind of map turns an object's dissimilarities, or its features, into a point.

Dissimilarities and points are in the map's working unit. `points` is axes × anchors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from proximap._classical.gower import Projection
from proximap._classical.operator import PLAIN, Squaring
from proximap._data.labels import name_objects
from proximap._runtime.errors import InputError
from proximap._runtime.types import Array
from proximap._stress.curve import Curve
from proximap._stress.model import Model
from proximap._stress.settling import settle

_CAREFUL_STARTS = 6


@dataclass(frozen=True, eq=False)
class GowerRule:
    projection: Projection
    squaring: Squaring

    def place(self, values: Array, labels: Sequence[str], rows: range) -> Array:
        squares = values * values
        if self.squaring != PLAIN:  # no correction sets an object apart from its double
            squares = np.where(values == 0, 0, self.squaring.of(values))
        points = self.projection.place(squares)
        if (gaps := np.flatnonzero(np.isnan(points[:, 0]))).size:
            raise InputError(
                "Classical scaling needs a dissimilarity to every fitted object, but one is "
                f"missing for {name_objects(labels, gaps + rows.start)}. px.metric allows gaps."
            )
        return points


@dataclass(frozen=True, eq=False)
class ComponentRule:
    """Principal components: coordinates are linear in the transformed features."""

    centre: Array
    loadings: Array

    def place(self, embedded: Any) -> Array:
        embedded = (
            embedded if embedded.shape[1] == len(self.centre) else embedded[:, : len(self.centre)]
        )
        if isinstance(embedded, np.ndarray):
            return np.asarray((embedded - self.centre) @ self.loadings)
        return np.asarray(embedded @ self.loadings - self.centre @ self.loadings)


@dataclass(frozen=True, eq=False)
class StressRule:
    """Least stress through the fitted curve. Also what scores the points of the other rules.

    `masses` weigh the anchors, `floor` is Sammon's, and `signatures` are the first few rows of the
    fitted matrix, where a zero alone does not prove two objects the same.
    """

    points: Array
    curve: Curve
    stretch: float = 1.0
    model: Model = field(default_factory=Model)
    masses: Array | None = None
    floor: float = 0.0
    signatures: Array | None = None

    @cached_property
    def _spread(self) -> float:
        return float(np.sqrt(self.points.var(axis=1).sum()))

    @cached_property
    def _trilateration(self) -> tuple[Array, Array]:
        """Loadings, axes × anchors, on the squared distances; and the offset."""
        masses = np.ones(self.points.shape[1]) if self.masses is None else self.masses
        centre, roots = self.points @ masses / masses.sum(), np.sqrt(masses)
        about = self.points.T - centre
        loadings = -0.5 * np.linalg.pinv(about * roots[:, None], 1e-6).T * roots[:, None]
        return np.ascontiguousarray(loadings.T), centre - (about**2).sum(axis=1) @ loadings

    def _settle(
        self, values: Array, targets: tuple[Array, Array], starts: Array, tolerance: float
    ) -> Any:
        weights = np.ones((1, values.shape[1])) if self.masses is None else self.masses[None]
        if self.floor:
            weights = weights.astype(values.dtype) * self.floor / np.fmax(values, self.floor)
        if self.model.squared:
            lows, highs = (np.where(each < 0, each, each.clip(min=0) ** 2) for each in targets)
            targets = lows, highs
        return settle(self.points, *targets, weights, starts, self.model, self.stretch, tolerance)

    def misfit(self, values: Array, points: Array) -> Array:
        return np.asarray(
            self._settle(values, self.curve.targets(values), points[:, None], np.inf)[2]
        )

    def _starts(self, values: Array, lows: Array, nearest: Array, has_gaps: bool) -> Array:
        """By the nearest anchor, and by trilateration; in float64 also from far-flung anchors."""
        squares = lows.clip(min=0) ** 2 * self.stretch**2
        if has_gaps:
            gaps = np.isnan(values)
            means = squares.sum(axis=1) / (~gaps).sum(axis=1)
            squares = np.where(gaps, means[:, None], squares)
        beside = self.points.T[nearest] + 1e-4 * self._spread * np.cos(np.arange(len(self.points)))
        # Row by row, since a matrix product would round each row by the size of its batch.
        loadings, offset = self._trilateration
        solved = np.vecdot(squares[:, None], loadings.astype(squares.dtype)) + offset
        starts = np.stack([solved, beside], axis=1)
        if values.dtype != np.float64:
            return starts
        directions = np.random.default_rng(0).standard_normal(
            (_CAREFUL_STARTS // 2, len(self.points))
        )
        flung = self.points.mean(axis=1) + self._spread * np.concatenate([directions, -directions])
        return np.concatenate([starts, np.tile(flung, (len(starts), 1, 1))], axis=1)

    def _doubles(self, values: Array, nearest: Array) -> tuple[Array, Array]:
        """The rows that are the same as an anchor, and those anchors."""
        rows = np.flatnonzero(values[np.arange(len(values)), nearest] == 0)
        if self.signatures is None or not rows.size:
            return rows, nearest[rows]
        row, anchor = np.nonzero(values[rows] == 0)
        own, fitted = values[rows[row], : len(self.signatures)], self.signatures.T[anchor]
        same = ~(np.abs(own - fitted) > 1e-4 * np.maximum(own, fitted)).any(axis=1)
        row, first = np.unique(row[same], return_index=True)
        return rows[row], anchor[same][first]

    def place(self, values: Array, labels: Sequence[str], rows: range) -> tuple[Array, Array]:
        nearest = values.argmin(axis=1)
        if has_gaps := bool(np.isnan(values[np.arange(len(values)), nearest]).any()):
            known = (~np.isnan(values)).sum(axis=1)
            if (few := np.flatnonzero(known <= min(len(self.points), values.shape[1] - 1))).size:
                raise InputError(
                    f"Too few values are known for {name_objects(labels, few + rows.start)}"
                    f": a point in {len(self.points)} dimensions needs {len(self.points) + 1}."
                )
            nearest = np.nanargmin(values, axis=1)
        targets = self.curve.targets(values)
        tolerance = self._spread * (1e-9 if values.dtype == np.float64 else 2e-3)
        points, _, misfit = self._settle(
            values, targets, self._starts(values, targets[0], nearest, has_gaps), tolerance
        )
        doubles, originals = self._doubles(values, nearest)
        if doubles.size:
            points[doubles] = self.points.T[originals]
            misfit[doubles] = self.misfit(values[doubles], points[doubles])
        return points, misfit
