"""Choosing landmarks: a weighted sample that stands for all objects and loses no rare ones."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from proximap._data.matrix import Matrix
from proximap._data.rows import labels_at, map_rows, numbered_parts
from proximap._measures.similarities import fixed_conversion
from proximap._placing.anchors import FeatureAnchors, MatrixAnchors
from proximap._runtime.types import Array
from proximap._sources.intake import Input
from proximap._sources.source import Source, StoredSource

AUTOMATIC_COUNT = 1024
_POOL = 1024
_PIVOTS = 48
_CANDIDATES = 16  # for each landmark
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class _Columns:
    """Some columns of a source, as a store of rows."""

    source: Source
    columns: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.n, len(self.columns)

    def __getitem__(self, rows: slice) -> Array:
        return self.source.block(np.arange(rows.start, rows.stop), self.columns)


def anchors_at(taken: Input, numbers: Array, rough: bool = False) -> FeatureAnchors | MatrixAnchors:
    features = taken.features
    if features is None:
        assert isinstance(taken.dataset, Matrix)
        return MatrixAnchors(taken.labels, numbers, fixed_conversion(taken.dataset))
    return FeatureAnchors(features.measure, features.values[numbers], taken.labels, numbers, rough)


def rows_against(taken: Input, anchors: FeatureAnchors | MatrixAnchors) -> Any:
    """All objects, in the form that these anchors compare with."""
    return (
        _Columns(taken.source, anchors.numbers) if taken.features is None else taken.features.values
    )


def source_among(taken: Input, anchors: FeatureAnchors | MatrixAnchors) -> Source:
    known = labels_at(taken.labels, anchors.numbers)
    labels = tuple(known[number] for number in anchors.numbers.tolist())
    if isinstance(anchors, MatrixAnchors):
        return StoredSource(taken.source.block(anchors.numbers, anchors.numbers), labels)
    return StoredSource(anchors.measure.condensed(anchors.prepared), labels)


@dataclass(frozen=True, eq=False)
class _Importance:
    """Each object's chance of being chosen: higher in a small group, and far from every pivot."""

    pivots: FeatureAnchors | MatrixAnchors
    by_group: Array
    reach: float  # the root mean square distance to the nearest pivot
    rate: float  # landmarks for each object
    offset: float

    def candidates(self, labels: Any, block: Any, first_row: int) -> Array:
        """Rows of (object, chance, chance once a candidate, group, distance to its pivot)."""
        found = []
        for part, rows in numbered_parts(block, first_row, 2048):
            values = self.pivots.distances(part, labels, rows)
            group, numbers = values.argmin(axis=1), np.arange(rows.start, rows.stop)
            gap = values[numbers - rows.start, group].astype(np.float64) / self.reach
            if (unknown := np.isnan(gap)).any():  # a missing pair, which `argmin` finds first
                known = np.nan_to_num(values[unknown], nan=np.inf)
                group[unknown] = known.argmin(axis=1)
                gap[unknown] = np.nan_to_num(known.min(axis=1) / self.reach, posinf=1.0)
            chance = (self.rate * (0.6 + 0.2 * self.by_group[group] + 0.2 * gap**2)).clip(max=1)
            first_chance = (_CANDIDATES * chance).clip(max=1)
            kept = (numbers * _GOLDEN + self.offset) % 1 < first_chance
            found.append(
                np.stack([numbers, chance, chance / first_chance, group, gap], axis=1)[kept]
            )
        return np.concatenate(found)


def _importance(taken: Input, count: int, generator: np.random.Generator) -> _Importance:
    """Spread pivots over a random pool, each drawn by its squared distance from those before."""
    pool = np.sort(generator.choice(taken.n, min(_POOL, taken.n), replace=False))
    among = source_among(taken, anchors_at(taken, pool, rough=True))
    chosen: list[int] = []
    nearest, rows = np.ones(len(pool)), []
    while len(chosen) < _PIVOTS and nearest.any():
        chosen.append(generator.choice(len(pool), p=nearest**2 / (nearest**2).sum()))
        row = among.block(np.array(chosen[-1:]), np.arange(len(pool)))[0]
        rows.append(np.nan_to_num(row, nan=among.largest) / among.unit)
        nearest = np.min(rows, axis=0)
    shares = np.bincount(np.argmin(rows, axis=0), minlength=len(chosen)).clip(min=1) / len(pool)
    # Pivots in order along a path, so that sampling down the list spreads over the space.
    path = [0]
    while len(path) < len(chosen):
        gaps = rows[path[-1]][chosen]
        gaps[path] = np.inf
        path.append(int(gaps.argmin()))
    reach = max(float(np.sqrt(np.mean(nearest**2))), 1e-3) * among.unit
    pivots = anchors_at(taken, pool[chosen][path], rough=True)
    return _Importance(
        pivots, 1 / (len(chosen) * shares[path]), reach, count / taken.n, generator.random()
    )


def choose(taken: Input, count: int, seed: int) -> tuple[Array, Array]:
    """`count` objects, and how many objects each stands for."""
    if count >= taken.n:
        return np.arange(taken.n), np.ones(taken.n)
    generator = np.random.default_rng(seed)
    importance = _importance(taken, count, generator)
    work = partial(importance.candidates, taken.labels)
    numbers, chance, second, group, gap = np.concatenate(
        map_rows(rows_against(taken, importance.pivots), work)
    ).T
    adjusted = second.copy()
    for _ in range(50):  # until the chances, none above 1, add up to the count
        adjusted = (adjusted * min(count, len(second)) / adjusted.sum()).clip(max=1)
    order = np.lexsort((np.where(group % 2, -gap, gap), group))
    reached = np.cumsum(adjusted[order])
    picked = np.unique(
        order[np.searchsorted(reached, (np.arange(count) + 0.5) * reached[-1] / count)]
    )
    masses = (second / chance / adjusted)[picked]
    return numbers[picked].astype(np.intp), masses * taken.n / masses.sum()
