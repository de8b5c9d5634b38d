"""The input of an estimator, under a metric that proximap or else scikit-learn computes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from sklearn.metrics import pairwise_distances

import proximap as px
from proximap._data.record import Map
from proximap._measures.choice import LARGEST_P
from proximap._measures.names import measure_name
from proximap._measures.recipes import RECIPES
from proximap._runtime.errors import (
    InputError,
)
from proximap._runtime.memory import require_memory


def own_measure(metric: Any, options: Mapping[str, Any]) -> dict[str, Any] | None:
    """proximap's arguments for a metric, or `None` if only scikit-learn can compute it."""
    if callable(metric):
        return {"distance": partial(metric, **options)}
    try:
        name = measure_name(metric)
    except InputError:
        return None
    in_radians, high_power = metric == "haversine", LARGEST_P < (options.get("p") or 0) < math.inf
    if in_radians or high_power or not set(options) <= set(RECIPES[name].options):
        return None
    return {"distance": name, "distance_options": options}


@dataclass(frozen=True, eq=False)
class Training:
    """The fitted input itself, not a copy, and how it is measured."""

    values: Any
    metric: Any
    options: Mapping[str, Any]

    @cached_property
    def measure(self) -> dict[str, Any] | None:
        return own_measure(self.metric, self.options)

    @cached_property
    def matrix(self) -> Any:
        if self.metric == "precomputed":
            return self.values
        n = self.values.shape[0]
        remedy = (
            "Fit a metric that proximap computes itself, and leave dissimilarity_matrix_ alone."
        )
        require_memory(12 * n * n, f"The dissimilarity matrix of {n:,} samples", remedy)
        if self.measure is None:
            return pairwise_distances(self.values, metric=self.metric, **self.options)
        return px.distances(self.values, **self.measure).to_numpy()

    def fitted(self, method: Callable[..., Map], k: int, **options: Any) -> Map:
        data = self.matrix if self.measure is None else self.values
        if self.metric == "precomputed" and data.shape[0] != data.shape[1]:
            raise InputError(f"A precomputed matrix must be square, not of shape {data.shape}.")
        return method(data, k, **self.measure or {}, **options)

    def comparable(self, new: Any) -> Any:
        """New samples in the form that the map takes."""
        if self.measure is not None or self.metric == "precomputed":
            return new
        return pairwise_distances(new, self.values, metric=self.metric, **self.options)
