"""The options of the stress methods, checked and gathered into a recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from proximap._data.labels import join
from proximap._methods.common import check_dimension, check_number
from proximap._runtime.errors import InputError, check_choice, check_count
from proximap._runtime.types import Array
from proximap._sources.intake import Input
from proximap._stress.constraints import Fixed, Linear, Sphere, labelled_points
from proximap._stress.model import Model
from proximap._stress.solve import Effort

INPUT_OPTIONS = ("distance", "distance_options", "standardize", "symmetrize", "fill", "seed")


@dataclass(frozen=True, eq=False)
class Recipe:
    """`model.threshold` is still relative to the median, and `init` is axes × objects or a name."""

    k: int
    model: Model
    effort: Effort
    sammon: bool = False
    init: Array | str = "classical"
    constraint: Fixed | Linear | Sphere | None = None


def effort_of(options: Mapping[str, Any]) -> Effort:
    starts, tolerance = options["starts"], options["tol"]
    if isinstance(starts, str):
        check_choice("starts, if not a number,", starts, ["auto"])
    return Effort(
        None if isinstance(starts, str) else check_count("starts", starts),
        None if tolerance is None else 0.0 if tolerance == 0 else check_number("tol", tolerance, 0),
        check_count("max_iter", options["max_iter"], least=0),
        check_count("seed", options["seed"], least=0),
    )


def given_points(points: Any, taken: Input, origin: str) -> Array:
    """Coordinates from the user, as axes × objects of ordinary size."""
    labels, values = labelled_points(points, origin)
    values = values[join(taken.labels, labels, origin)]
    if not values.size or not np.isfinite(values).all():
        raise InputError(f"Every object needs finite coordinates in {origin}.")
    values = values / (np.abs(values).max() or 1.0)
    values -= values.mean(axis=0)
    return np.asarray(values.T / (np.abs(values).max() or 1.0))


def recipe_of(taken: Input, model: Model, sammon: bool, options: Mapping[str, Any]) -> Recipe:
    k, init, effort = check_dimension(options["k"], taken.n), options["init"], effort_of(options)
    if init is None or isinstance(init, str):
        check_choice(
            "init, if not coordinates,", init := init or "classical", ["classical", "random"]
        )
    else:
        init, effort = given_points(init, taken, "init"), replace(effort, starts=effort.starts or 1)
        if len(init) != k or not init.any():
            raise InputError(f"init needs k = {k} columns, and points that are not all the same.")
    if not isinstance(constraint := options["constraint"], Fixed | Linear | Sphere | None):
        raise InputError(
            f"constraint must be px.Fixed, px.Linear or px.Sphere, not {constraint!r}."
        )
    return Recipe(k, model, effort, sammon, init, constraint)
