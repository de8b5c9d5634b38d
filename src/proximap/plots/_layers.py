"""What a map shows beside its objects, described once for the charts and for the report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from proximap._analysis.scores import FeatureScores
from proximap._analysis.variables import FittedVariables, fit_variables
from proximap._data.coercion import numeric_array
from proximap._data.labels import Positions, is_labelled
from proximap._data.record import Map, Placement
from proximap._runtime.errors import InputError, check_count
from proximap._runtime.types import Array
from proximap.plots._classes import Column, chosen_column
from proximap.plots._text import shortened

ARROW, RING = "arrow", "ring"
MOST_LABELS = 50
MOST_MARKS = 20_000
STRONGEST = 8
_RED, _DARK, _BROWN = "#b2182b", "#333333", "#7a4a12"


@dataclass(frozen=True, eq=False)
class Layer:
    """Further points in the map's frame, with a line to each from its origin, if it has one."""

    name: str
    points: Array
    color: str
    marker: str
    labels: Sequence[str] = ()
    origins: Array | None = None


def sample(n: int, most: int) -> Array:
    """Rows to draw: the same each time, and shuffled if many, so that no class hides another."""
    if n <= min(most, 1000):
        return np.arange(n)
    return np.random.default_rng(0).choice(n, min(n, most), replace=False)


def _new_objects(fit: Map, new: Any) -> Layer:
    labels: Sequence[str]
    if isinstance(new, Placement):
        points, labels = np.asarray(new.coordinates), new.labels
    else:
        points = np.atleast_2d(numeric_array(new, "new="))
        labels = Positions(len(points))
    if points.shape[1:] != fit.coordinates.shape[1:]:
        raise InputError(
            f"new= takes coordinates on this map's {fit.coordinates.shape[1]} axes, not the shape "
            f"{points.shape}. Pass what fit.place(...) or fit.transform(...) returned."
        )
    return Layer("New objects", points, _RED, "*", labels if is_labelled(labels) else ())


def _variable_layers(
    found: FittedVariables | FeatureScores, points: Array, top: int | None
) -> Iterator[Layer]:
    """Arrows whose lengths follow the correlation, centroids, or scores: the strongest `top`."""

    def strongest(strength: Array) -> tuple[Array, list[str]]:
        order = np.argsort(-strength, kind="stable")
        order = order[np.isfinite(strength[order])][:top]
        return order, [found.names[i] for i in order]

    def titled(name: str, order: Array) -> str:
        whole = len(found.names)
        return name if len(order) == whole else f"{name}\n(top {len(order)} of {whole:,})"

    if isinstance(found, FeatureScores):
        order, names = strongest(found.strength)
        yield Layer(titled("Feature scores", order), found.scores[order], _BROWN, "+", names)
        return
    order, names = strongest(found.r2)
    if names:
        r2 = found.r2[order]
        reach = 0.38 * np.ptp(points, axis=0).max() * np.sqrt(r2 / (r2[0] or 1))
        centre = np.tile(points.mean(axis=0), (len(order), 1))
        tips = centre + found.arrows[order] * reach[:, None]
        yield Layer(titled("Fitted variables", order), tips, _RED, ARROW, names, centre)
    factors = [found.factor_names[i] for i in np.argsort(-found.factor_r2, kind="stable")[:top]]
    levels = {
        f"{factor}: {level}" if len(factors) > 1 else level: centroid
        for factor in factors
        for level, centroid in found.centroids[factor].items()
    }
    if levels:
        name = "Centroids" if len(factors) > 1 else f"Centroids of {shortened(factors[0])}"
        yield Layer(name, np.array(list(levels.values())), _DARK, "+", list(levels))


def _is_other_map(fitted_to: Array, points: Array) -> bool:
    """Beyond rounding and the order of rows. Of a subset, only the number of axes is known."""
    if fitted_to.shape != points.shape:
        return bool(fitted_to.shape[1] != points.shape[1])
    if fitted_to is points:
        return False
    gaps = np.sort(fitted_to, axis=0) - np.sort(points, axis=0)
    return bool(np.abs(gaps).max() > 0.01 * np.ptp(points, axis=0).max())


def fitted_arrows(
    fit: Map, arrows: Any, columns: dict[str, Column], permutations: int = 0
) -> list[Any]:
    """`arrows` as a list of fitted variables and feature scores, fitting what is only a table."""
    if arrows is None:
        return []
    items = list(arrows) if isinstance(arrows, list | tuple) else [arrows]
    names = [item for item in items if isinstance(item, str)]
    items = [item for item in items if not isinstance(item, str)]
    if names:
        items.append({name: chosen_column(fit, columns, name, "arrows").values for name in names})
    for at, item in enumerate(items):
        if not isinstance(item, FittedVariables | FeatureScores):
            items[at] = fit_variables(fit, item, permutations=permutations)
        elif _is_other_map(item.coordinates, np.asarray(fit.coordinates)):
            raise InputError(
                "arrows= was not fitted to this map, or was fitted before it was aligned. "
                "Fit it again."
            )
    return items


def layers_of(
    fit: Map,
    points: Array,
    arrows: Sequence[Any],
    new: Any = None,
    top: int | None = STRONGEST,
) -> list[Layer]:
    """The layers that the map itself holds, then those asked for."""
    layers = []
    if fit.alignment is not None:
        target = np.asarray(fit.alignment.target)
        known = np.isfinite(target).all(axis=1)
        name = "True position" if fit.alignment.geographic else "Target"
        layers.append(Layer(name, target[known], _RED, RING, origins=points[known]))
    if fit.column_coordinates is not None:
        layers.append(Layer("Columns", fit.column_coordinates, _RED, "D", fit.column_labels or ()))
    if fit.drift is not None:
        # Drift is not in the map's units, so the longest arrow gets a tenth of its width.
        longest = np.linalg.norm(fit.drift, axis=1).max() or 1.0
        tips = points + fit.drift * (0.1 * np.ptp(points, axis=0).max() / longest)
        layers.append(Layer("Drift", tips, _DARK, ARROW, origins=points))
    if new is not None and len((placed := _new_objects(fit, new)).points):
        layers.append(placed)
    for found in arrows:
        layers += _variable_layers(found, points, None if top is None else check_count("top", top))
    return layers
