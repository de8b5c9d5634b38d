"""Features placed on a map at the weighted average of the objects that have them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from proximap._analysis.algebra import standardized
from proximap._analysis.metadata import labelled_table
from proximap._analysis.ordination import as_map
from proximap._analysis.tabular import Row, Tabular
from proximap._data.labels import join, name_objects
from proximap._data.rows import dense, map_rows
from proximap._data.summary import axis_names
from proximap._data.table import Table
from proximap._runtime.errors import InputError
from proximap._runtime.pool import running
from proximap._runtime.types import Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FeatureScores(Tabular):
    """Features on a map. It prints as a table, strongest first, which `to_frame()` returns.

    Attributes:
        names: The features, in the table's order.
        scores: Their points (features × k); NaN for a feature that no object has.
        strength: The share of the map's weighted sum of squares that each accounts for. It is
            large for a feature that is both abundant and far from the centre.
        coordinates: The points of the map that they were placed on.
        notes: How the table was taken.
    """

    names: tuple[str, ...]
    scores: Array
    strength: Array
    coordinates: Array
    notes: tuple[str, ...]

    def _contents(self) -> tuple[str, Sequence[str], Sequence[Row]]:
        figures = np.column_stack([self.scores, self.strength]).tolist()
        rows = [(self.names[at], *figures[at]) for at in np.argsort(-self.strength, kind="stable")]
        columns = ("Feature", *axis_names(self.scores.shape[1]), "Strength")
        return f"Weighted-average scores of {len(rows):,} features", columns, rows


def _weighted_sums(table: Table, rows: Array, points: Array) -> tuple[Array, Array]:
    """For each feature, its sums over `points`; and each object's total weight."""
    object_of = np.full(len(table), -1)
    object_of[rows] = np.arange(len(rows))

    def add_up(block: Any, first_row: int) -> tuple[Array, Array, Array]:
        mapped = np.flatnonzero(object_of[first_row : first_row + block.shape[0]] >= 0)
        objects, block = object_of[first_row + mapped], block[mapped].astype(np.float64)
        totals = dense(block.sum(axis=1))
        if len(bad := mapped[~np.isfinite(totals) | (dense((block < 0).sum(axis=1)) > 0)]):
            raise InputError(
                f"In {table.origin}, {name_objects(table.labels, first_row + bad)} has a negative, "
                "missing or infinite value, which cannot be a weight. Use px.fit_variables."
            )
        depth = np.where(totals > 0, totals, 1.0) if table.sequencing_counts else np.ones(1)
        return block.T @ (points[objects] / depth[:, None]), objects, totals / depth

    sums, weights = np.zeros((len(table.columns), points.shape[1])), np.empty(len(rows))
    for part, objects, totals in map_rows(table.values, add_up):
        sums += part
        weights[objects] = totals
    return sums, weights


def feature_scores(
    fit: Any, features: Any, *, expand: bool = False, threads: int | None = None
) -> FeatureScores:
    """Place each feature at the mean of the objects' points, weighted by its abundance in them.

    Args:
        fit: A `Map`, an ordination from `px.read`, or plain coordinates.
        features: Amounts that are not negative, one object a row, joined by label. A sparse table
            stays sparse. Sequencing counts are taken as proportions of each sample.
        expand: Averages crowd towards the centre. This spreads them out on each axis to the
            weighted variance of the objects.
        threads: How many to use; by default, all cores.

    Returns:
        The features' `names`, `scores` and `strength`.
    """
    fit = as_map(fit)
    table = labelled_table(features, fit.labels, "the features")
    coordinates = np.asarray(fit.coordinates)
    rows = join(fit.labels, table.labels, table.origin)
    with running(threads):
        points, size = standardized(coordinates)
        sums, weights = _weighted_sums(table, rows, np.column_stack([points, np.ones(len(rows))]))
    if not weights.any():
        raise InputError(f"There is no amount above zero in {table.origin}, so nothing to average.")
    present = sums[:, -1] > 0
    shares, weights = sums[present, -1] / weights.sum(), weights / weights.sum()
    centre = weights @ points
    offsets = sums[present, :-1] / sums[present, -1:] - centre
    spread, shrunk = weights @ (points - centre) ** 2, shares @ offsets**2
    strength, scores = np.zeros(len(sums)), np.full((len(sums), len(centre)), np.nan)
    strength[present] = shares * np.sum(offsets**2, axis=1) / (spread.sum() or 1.0)
    if expand:
        apart = shrunk > 1e-24 * spread.sum()
        offsets[:, apart] *= np.sqrt(spread[apart] / shrunk[apart])
    scores[present] = weights @ coordinates + size * offsets
    notes = ["Counts are taken as proportions of each sample."] * table.sequencing_counts
    if not present.all():
        absent = name_objects(table.columns, np.flatnonzero(~present))
        notes.append(f"No score, as no object on the map has any: {absent}.")
    return FeatureScores(
        names=tuple(table.columns),
        scores=scores,
        strength=strength,
        coordinates=coordinates,
        notes=tuple(notes),
    )
