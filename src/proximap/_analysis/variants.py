"""Dissimilarities from an input that is resampled or shuffled."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from proximap._analysis.refitting import Refitter, Variant
from proximap._data.table import Table
from proximap._methods.distances import distances
from proximap._methods.individual import pooled
from proximap._runtime.errors import InputError
from proximap._runtime.types import Array

_REDRAWS = 50


def _changed_features(
    refitter: Refitter,
    options: Mapping[str, Any],
    change: Callable[[Array, np.random.Generator], Array],
) -> Variant:
    """Dissimilarities from changed features, drawn again where the measure refuses them."""
    features, settings = refitter.taken.features, refitter.fit.settings
    assert features is not None
    if features.measure.categories:
        raise InputError("Text columns cannot be resampled. Code them as numbers.")
    table = features.table
    values, labels = table.to_numpy(), tuple(table.labels)
    carried: dict[str, Any] = {name: options.get(name) for name in ("distance_options", "fill")}
    carried |= {name: settings[name] for name in ("standardize", "seed")}
    distance = options.get("distance") or settings["distance"]

    def variant(number: int) -> Array:
        generator = refitter.generator(number)
        for _ in range(_REDRAWS):
            changed = Table("features", change(values, generator), labels, table.columns)
            try:
                return np.asarray(distances(changed, distance, **carried).values)
            except InputError as error:
                reason = error
        raise InputError(f"The features are too few or too sparse to resample: {reason}")

    return variant


def resampled_features(refitter: Refitter, options: Mapping[str, Any]) -> Variant:
    """As many columns as there are, drawn with replacement."""
    return _changed_features(
        refitter, options, lambda table, random: random.choice(table, table.shape[1], axis=1)
    )


def resampled_respondents(refitter: Refitter, ratings: Array) -> Variant:
    """The mean of rows drawn with replacement. A pair that none rated stays as it was fitted."""
    fitted = refitter.taken.source.condensed()

    def variant(number: int) -> Array:
        drawn = pooled(refitter.generator(number).choice(ratings, len(ratings)))
        return np.where(np.isnan(drawn), fitted, drawn)

    return variant


def shuffled(refitter: Refitter, options: Mapping[str, Any], values: Array) -> Variant:
    """Features shuffled within each column, or else the known `values` among their pairs."""
    if refitter.taken.features is not None:
        return _changed_features(
            refitter, options, lambda table, random: random.permuted(table, axis=0)
        )
    known = ~np.isnan(values)

    def variant(number: int) -> Array:
        changed = values.copy()
        changed[known] = refitter.generator(number).permutation(values[known])
        return changed

    return variant
