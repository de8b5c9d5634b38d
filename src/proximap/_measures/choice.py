"""The user's `distance`, `distance_options` and `standardize`, checked and put into words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from proximap._measures.globe import EARTH_RADIUS_KM
from proximap._measures.names import STANDARDIZATION_TITLES, measure_name, standardization_names
from proximap._measures.recipes import Recipe, recipe_of
from proximap._measures.steps import Step
from proximap._runtime.errors import InputError, name_some

LARGEST_P = 32  # higher powers of ordinary differences leave the range of float64
_MINKOWSKI_CASES = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}


@dataclass(frozen=True)
class Choice:
    name: str
    standardized: list[str]
    options: Mapping[str, Any]
    parameter: float  # Minkowski's p, or the radius of the globe

    @property
    def recipe(self) -> Recipe:
        return recipe_of(self.name)

    def describe(self, steps: Sequence[Step]) -> str:
        numbers, value = {step.name: step.number for step in steps}, self.parameter
        details = {
            "minkowski": f" (p = {value:g})",
            "greatcircle": " in km" if value == EARTH_RADIUS_KM else f" (radius {value:g})",
            "aitchison": f" (pseudocount {numbers['log']:g})" if numbers.get("log") else "",
        }
        rarefied = f"counts rarefied to {numbers.get('rarefy', 0):,.0f}"
        titles = STANDARDIZATION_TITLES | {"rarefy": rarefied}
        basis = ", then ".join(titles[each] for each in self.standardized)
        title = f"{self.recipe.title} distance{details.get(self.name, '')}"
        return f"{title} on {basis}" if basis else title


def _check_options(options: object, allowed: Sequence[str], title: str) -> dict[str, Any]:
    if not isinstance(options, Mapping | None):
        raise InputError(f"distance_options must map names to values, not be {options!r}.")
    if unknown := [name for name in options or () if name not in allowed]:
        raise InputError(
            f"{name_some(unknown)} is not among the distance_options (--distance-option) of "
            f"{title}, which takes {name_some(allowed) or 'none'}."
        )
    return dict(options or {})


def positive_option(options: Mapping[str, Any], name: str, default: float) -> float:
    """An option that must be a number above zero. Only Minkowski's p may be infinite."""
    if options.get(name) is None:
        return default
    try:
        value = float(options[name])
    except (TypeError, ValueError):
        value = math.nan
    if not value > 0 or (value == math.inf and name != "p"):
        raise InputError(
            f"The distance option {name!r} must be a positive number, not {options[name]!r}."
        )
    return value


def choose(distance: object, given: object, standardize: object, sequencing: bool) -> Choice:
    standardized = standardization_names(standardize)
    if distance is None:
        distance = "braycurtis" if sequencing else "euclidean"
        standardized = standardized or (["proportions"] if sequencing else [])
    name = "callable" if callable(distance) else measure_name(distance)
    recipe, parameter = recipe_of(name), 0.0
    allowed = [*recipe.options, *(["depth"] if "rarefy" in standardized else [])]
    options = _check_options(given, allowed, f"{recipe.title} distance")
    if name == "gower" and standardized:
        raise InputError(
            "Gower's distance scales its own columns. Leave out standardize= (--standardize)."
        )
    if name == "greatcircle":
        parameter = positive_option(options, "radius", EARTH_RADIUS_KM)
    elif name == "minkowski":
        p = positive_option(options, "p", 2.0)
        if LARGEST_P < p < math.inf:
            raise InputError(
                f"Minkowski's p can be at most {LARGEST_P}, not {p:g}. For the limit of high "
                "powers give distance='chebyshev' (--distance chebyshev)."
            )
        name, parameter = (_MINKOWSKI_CASES[p], 0.0) if p in _MINKOWSKI_CASES else (name, p)
    return Choice(name, standardized, options, parameter)
