"""Where descents begin: the classical map, and a map with its badly placed points moved."""

from functools import cached_property

import numpy as np

from proximap._classical.axes import Axes, Wanted, leading_axes
from proximap._classical.gower import Projection, coordinates_of
from proximap._classical.operator import Centred
from proximap._data.labels import Positions
from proximap._data.matrix import PairList
from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.types import Array
from proximap._sources.graph import as_graph, groups_of, paths_from, require_connected
from proximap._sources.source import ListSource, Source, StoredSource
from proximap._stress.listed import Pairs
from proximap._stress.model import Model, Weighting
from proximap._stress.scoring import score_list
from proximap._stress.settling import settle

_ALL_PIVOTS_UP_TO = 150
_PIVOTS = 32
_RANK_SAMPLE = 2000
_SKEW = 10  # the largest value over the median
_ROUGH = 1e-2  # residual of the eigenvectors; the descent forgets anything finer
_RELOCATION_TRIALS = 3


class ClassicalStart:
    """The classical map, with gaps filled by shortest paths from a few pivots."""

    def __init__(self, source: Source, weighting: Weighting, k: int, masses: Array | None) -> None:
        self.source, self.weighting, self.k, self.masses = source, weighting, k, masses
        given = weighting.given
        unweighted = given is not None and (given.survey.smallest <= 0 or given.survey.missing > 0)
        self._filled = self._filled_rows() if source.survey.missing or unweighted else None

    def on_ranks_if_skewed(self) -> "ClassicalStart":
        """For ordinal scaling, where a few huge values would otherwise decide the whole start."""
        source = self.source
        ranked = np.sort(source.sample(_RANK_SAMPLE)[2]) / source.unit
        if source.largest / source.unit > _SKEW * ranked[len(ranked) // 2] > 0:
            pivots = self._pivots()
            if self._filled is None:
                rows = source.block(pivots, np.arange(source.n)) / source.unit
            else:
                rows = self._filled[1]
            # Ranks become the distances that they would be in a Gaussian cloud in the plane.
            shares = np.searchsorted(ranked, rows) / (len(ranked) + 1)
            self._filled = pivots, np.sqrt(-np.log1p(-shares))
        return self

    def _pivots(self) -> Array:
        n = self.source.n
        if n <= _ALL_PIVOTS_UP_TO:
            return np.arange(n)
        return np.random.default_rng(0).choice(n, min(_PIVOTS + 2 * self.k, n), replace=False)

    def _counted(self, pairs: PairList) -> PairList:
        kept = self.weighting.of_pairs(pairs.first, pairs.second, pairs.values) > 0
        kept &= ~np.isnan(pairs.values)
        return PairList(
            pairs.first[kept], pairs.second[kept], pairs.values[kept] / self.source.unit
        )

    def _filled_rows(self) -> tuple[Array, Array]:
        """The pivots and their complete rows. Refuses objects that are not joined to the rest."""
        source, n = self.source, self.source.n
        pivots, graph = self._pivots(), None
        one, other = (each.ravel() for each in np.meshgrid(pivots, np.arange(n), indexing="ij"))
        values = source.pairs(one, other)
        direct = self._counted(PairList(one, other, values))
        if not isinstance(source, ListSource):  # the pivots' own pairs usually reach everything
            graph = as_graph(direct, n)
        if graph is None or groups_of(graph).any():
            graph = as_graph(self._counted(source.known_pairs()), n)
            require_connected(graph, source.labels)
        rows, slot = paths_from(graph, pivots), np.zeros(n, np.intp)
        slot[pivots] = np.arange(len(pivots))
        rows[slot[direct.first], direct.second] = direct.values
        return pivots, rows

    @staticmethod
    def _axes(operator: Centred, k: int) -> Axes:
        return leading_axes(operator, Wanted(min(k, operator.n - 1)), "top", tolerance=_ROUGH)

    def _points(self, k: int) -> Array:
        if self._filled is None:
            operator = Centred(self.source, self.masses)
            return coordinates_of(self._axes(operator, k), operator)
        pivots, rows = self._filled
        among = StoredSource(np.ascontiguousarray(rows[:, pivots]), Positions(len(pivots)))
        operator = Centred(among)
        projection = Projection.of(self._axes(operator, k), operator)
        return projection.place((rows.T / among.unit) ** 2).T

    def __call__(self, k: int) -> Array:
        return with_axes(self._points(k), k, jolt=1e-7)


def with_axes(points: Array, k: int, jolt: float) -> Array:
    """The points in k axes, jolted so that none share a spot and no axis is flat."""
    noise = np.random.default_rng(0).standard_normal((k, points.shape[1]))
    size = np.abs(points).max() or 1.0
    noise[: len(points)] *= jolt
    noise[len(points) :] *= 0.1
    noise[: len(points)] += points / size
    return noise


class Relocation:
    """Try every object at other spots, against the rest as they stand."""

    def __init__(self, source: Source, weighting: Weighting, model: Model) -> None:
        self.source, self.weighting, self.model = source, weighting, model

    @cached_property
    def _matrices(self) -> tuple[Pairs, Array, Array]:
        source = self.source
        first, second, values = source.sample(20_000)
        weights = self.weighting.of_pairs(first, second, values)
        sample = Pairs.sorting(source.n, first, second, values / source.unit, weights)
        square, weights = source.square(), np.ones((1, source.n))
        if not self.weighting.is_uniform:
            one, other = np.indices(square.shape).reshape(2, -1)
            weights = self.weighting.of_pairs(one, other, np.nan_to_num(square.ravel()))
        np.fill_diagonal(square, np.nan)
        return sample, (square / source.unit).astype(np.float32), weights.reshape(-1, source.n)

    def __call__(self, points: Array, generator: np.random.Generator) -> Array:
        sample, values, weights = self._matrices
        score, n = score_list(sample, points, self.model), len(values)
        elsewhere = points.T[generator.integers(n, size=(n, _RELOCATION_TRIALS))]
        starts = np.concatenate([points.T[:, None], -points.T[:, None], elsewhere], axis=1)
        model, tolerance = Model(threshold=self.model.threshold), 0.01 * points.std()

        def move(rows: slice) -> Array:
            own = weights[rows] if len(weights) > 1 else weights
            return settle(
                points,
                *score.curve.targets(values[rows]),
                own,
                starts[rows],
                model,
                score.stretch,
                tolerance,
            )[0]

        return np.concatenate(run_blocks(move, spans(n, 128))).T
