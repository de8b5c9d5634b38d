"""The objective over a list of pairs: exact, in float64, for any model and any pattern of pairs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from proximap._runtime.kernels import kernel
from proximap._runtime.lanes import load, splat, store, total, width
from proximap._runtime.padding import padded_copy
from proximap._runtime.types import Array
from proximap._sources.source import Source
from proximap._stress.cones import Basis, Cone
from proximap._stress.losses import misfit
from proximap._stress.model import TIES, Model, Weighting
from proximap._stress.monotone import fit_ordinal, tie_runs

_ROBUST_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of points sorted by group and value. Each group has a transformation of its own."""

    points: int
    first: Array
    second: Array
    values: Array
    weights: Array
    groups: Array  # bounds

    @classmethod
    def sorting(
        cls,
        points: int,
        first: Array,
        second: Array,
        values: Array,
        weights: Array,
        group: Array | None = None,
    ) -> "Pairs":
        order = np.argsort(values)
        order = order[(weights[order] > 0) & ~np.isnan(values[order])]
        bounds = np.array([0, len(order)])
        if group is not None:
            order = order[np.argsort(group[order], kind="stable")]
            bounds = np.searchsorted(group[order], np.arange(group.max() + 2))
        first, second = (each[order].astype(np.uint32) for each in (first, second))
        return cls(points, first, second, values[order], weights[order], bounds)

    @classmethod
    def of_source(cls, source: Source, weighting: Weighting) -> "Pairs":
        known = source.known_pairs("Use plain stress, or solver='landmark' on features.")
        weights = weighting.of_pairs(known.first, known.second, known.values)
        return cls.sorting(source.n, known.first, known.second, known.values / source.unit, weights)

    def group_sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.groups[:-1], axis=-1)

    def by_pair(self, by_group: Array) -> Array:
        return by_group if len(self.groups) == 2 else by_group.repeat(np.diff(self.groups), axis=-1)

    def by_point(self, values: Array) -> Array:
        ends = self.first, self.second
        return np.asarray(sum(np.bincount(end, values, self.points) for end in ends))


@kernel
def _squared_distances(points: Array, first: Array, second: Array, out: Array) -> None:
    for start in range(len(points)):
        squares = out[start]
        for axis in range(points.shape[1]):
            along = points[start, axis]
            for pair in range(len(first)):
                squares[pair] += (along[first[pair]] - along[second[pair]]) ** 2


@kernel
def _losses_and_gradients(
    points: Array,
    first: Array,
    second: Array,
    weights: Array,
    squares: Array,
    targets: Array,
    squared: Any,
    threshold: Any,
    losses: Array,
    gradients: Array,
) -> None:
    pulls = np.empty(len(weights))
    for start in range(len(points)):
        own_squares, own_targets = squares[start], targets[start % len(targets)]
        sums = splat(weights, 0)
        for at in range(0, len(weights), width(weights)):
            target, weight = load(own_targets, at), load(weights, at)
            _, loss, pull = misfit(
                load(own_squares, at), target, None, 1.0, weight, squared, threshold
            )
            sums += loss
            store(pulls, at, 2 * pull)
        losses[start] = total(sums)
        for axis in range(points.shape[1]):
            along, gradient = points[start, axis], gradients[start, axis]
            for pair in range(len(first)):
                force = pulls[pair] * (along[first[pair]] - along[second[pair]])
                gradient[first[pair]] += force
                gradient[second[pair]] -= force


class ListObjective:
    """Σ w·loss(d - d̂) / Σ w·d̂², with d̂ the best disparities of the dissimilarities' own size.

    Points are batches of axes × points, in the source's unit.
    """

    def __init__(self, pairs: Pairs, model: Model) -> None:
        self.pairs, self.model, self.count = pairs, model, len(pairs.values)
        self.cost = 1000 + self.count * (16.0 if model.scaling == "ordinal" else 4.0)
        self.is_stress = model.is_plain
        self.values = pairs.values**2 if model.squared else pairs.values
        self.sizes = pairs.group_sums(pairs.weights * self.values**2)
        self.norm = float(self.sizes.sum())
        self.typical = float(np.sqrt(self.norm / pairs.weights.sum()))
        self.degrees = pairs.by_point(pairs.weights * (4 * self.values if model.squared else 1))
        self._weights, self._targets = (
            padded_copy(pairs.weights, float),
            padded_copy(self.values[None], float),
        )

    @cached_property
    def _ties(self) -> Array:
        return tie_runs(self.values, self.pairs.groups)

    @cached_property
    def _cone(self) -> tuple[Array, Array, Cone]:
        groups = [self.values[begin:end] for begin, end in pairwise(self.pairs.groups)]
        bases = [
            Basis.over(self.model.scaling, each, each[0], each[-1]).at(each) for each in groups
        ]
        functions = np.zeros((max(map(len, bases)), self.count))
        for basis, begin in zip(bases, self.pairs.groups, strict=False):
            functions[: len(basis), begin : begin + basis.shape[1]] = basis
        weighted = functions * self.pairs.weights
        gram = np.stack([self.pairs.group_sums(weighted * each) for each in functions])
        return functions, weighted, Cone(gram.transpose(2, 0, 1))

    def squares(self, points: Array) -> Array:
        """The pairs' squared distances, padded to whole lanes."""
        out = np.zeros((len(points), len(self._weights)))
        _squared_distances(np.ascontiguousarray(points), self.pairs.first, self.pairs.second, out)
        return out

    def distances(self, points: Array) -> Array:
        return np.asarray(np.sqrt(self.squares(points)[:, : self.count]))

    def project(self, responses: Array) -> Array:
        """The least-squares fit to each row among the allowed transformations."""
        pairs = self.pairs
        if self.model.scaling == "ordinal":
            fitted, rule = np.empty(responses.shape), TIES.index(self.model.ties)
            responses = np.ascontiguousarray(responses)
            fit_ordinal(responses, pairs.weights, pairs.groups, self._ties, rule, fitted)
            return fitted
        functions, weighted, cone = self._cone
        if len(pairs.groups) == 2:
            return np.asarray(
                cone.coefficients((responses @ weighted.T)[:, None])[:, 0] @ functions
            )
        moments = pairs.group_sums(responses[:, None] * weighted).transpose(0, 2, 1)
        coefficients = pairs.by_pair(cone.coefficients(moments).transpose(0, 2, 1))
        return np.asarray((coefficients * functions).sum(axis=1))

    def normalised(self, fitted: Array) -> Array:
        """Rescale each group, in place, to its dissimilarities' size."""
        sizes = self.pairs.group_sums(fitted * fitted * self.pairs.weights)
        fitted *= self.pairs.by_pair(np.sqrt(self.sizes / np.where(sizes > 0, sizes, np.inf)))
        return (
            fitted if (sizes > 0).all() else fitted + self.values * self.pairs.by_pair(sizes == 0)
        )

    def disparities(self, squares: Array) -> Array:
        responses, threshold = squares[:, : self.count], self.model.threshold
        responses = responses if self.model.squared else np.sqrt(responses)
        fitted = self.normalised(self.project(responses))
        for _ in range(_ROBUST_ROUNDS if threshold < np.inf else 0):
            # Huber's loss lies under the parabola about these clipped responses.
            clipped = fitted + (responses - fitted).clip(-threshold, threshold)
            fitted = self.normalised(self.project(clipped))
        return fitted

    def against(self, points: Array, squares: Array, targets: Array) -> tuple[Array, Array]:
        pairs, model = self.pairs, self.model
        losses, gradients = np.empty(len(points)), np.zeros(points.shape)
        _losses_and_gradients(
            np.ascontiguousarray(points),
            pairs.first,
            pairs.second,
            self._weights,
            squares,
            targets if targets is self._targets else padded_copy(targets),
            *model.loss,
            losses,
            gradients,
        )
        return losses / self.norm, gradients / self.norm

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        squares = self.squares(points)
        fixed = self.model.scaling == "ratio"
        return self.against(points, squares, self._targets if fixed else self.disparities(squares))
