"""What measures and standardisations are called."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from proximap._measures.recipes import RECIPES
from proximap._runtime.errors import InputError

STANDARDIZATION_TITLES = {
    "zscore": "z-scores",
    "range": "columns scaled to their range",
    "max": "columns divided by their maximum",
    "proportions": "proportions",
    "presence": "presence and absence",
    "sqrt": "square roots",
    "log1p": "log(1 + x)",
    "wisconsin": "Wisconsin-standardised values",
    "rarefy": "rarefied counts",
}
MEASURE_NAMES = tuple(RECIPES)
STANDARDIZATIONS = tuple(STANDARDIZATION_TITLES)

_MEASURE_ALIASES = {
    "l2": "euclidean",
    "squaredeuclidean": "sqeuclidean",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "chebychev": "chebyshev",
    "maximum": "chebyshev",
    "pearson": "correlation",
    "ružička": "ruzicka",
    "dice": "sorensen",
    "sørensen": "sorensen",
    "bray": "braycurtis",
    "morisitahorn": "horn",
    "chisq": "chisquare",
    "chisquared": "chisquare",
    "js": "jensenshannon",
    "haversine": "greatcircle",
}
_STANDARDIZATION_ALIASES = {
    "standardize": "zscore",
    "total": "proportions",
    "proportion": "proportions",
    "pa": "presence",
    "squareroot": "sqrt",
    "rarefaction": "rarefy",
}


def canonical(given: object, known: Sequence[str], aliases: Mapping[str, str], option: str) -> str:
    """The known name that `given` spells, whatever its case and punctuation."""

    def bare(name: str) -> str:
        return re.sub(r"[\s._-]", "", name.lower())

    spellings = {**aliases, **{bare(name): name for name in known}}
    if not isinstance(given, str) or bare(given) not in spellings:
        raise InputError(f"{option} must be one of {', '.join(known)}; not {given!r}.")
    return spellings[bare(given)]


def measure_name(given: object) -> str:
    return canonical(given, MEASURE_NAMES, _MEASURE_ALIASES, "distance= (--distance)")


def listed(given: Any) -> list[Any]:
    """The items of a collection or of a comma-separated string; anything else is one item."""
    if isinstance(given, str):
        return [item.strip() for item in given.split(",")]
    return [] if given is None else list(given) if hasattr(given, "__iter__") else [given]


def standardization_names(given: object) -> list[str]:
    option = "standardize= (--standardize)"
    return [
        canonical(name, STANDARDIZATIONS, _STANDARDIZATION_ALIASES, option)
        for name in listed(given)
    ]
