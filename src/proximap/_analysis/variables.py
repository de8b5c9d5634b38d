"""Variables fitted to a map, as arrows and centroids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from proximap._analysis.algebra import NEGLIGIBLE, standardized
from proximap._analysis.metadata import Grouping, columns_for, is_known, is_text
from proximap._analysis.ordination import as_map
from proximap._analysis.permutations import p_value, permuted
from proximap._analysis.tabular import Row, Tabular
from proximap._data.labels import name_objects
from proximap._data.summary import axis_names
from proximap._runtime.errors import InputError, name_some
from proximap._runtime.pool import running
from proximap._runtime.types import Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedVariables(Tabular):
    """Variables fitted to a map. It prints as a table, which `to_frame()` returns.

    Attributes:
        names: The numeric variables.
        arrows: For each, the unit vector along which it rises fastest (variables × k).
        r2: The share of its variance that the map's axes explain.
        p_values: Its p-value; NaN without permutations.
        factor_names: The categorical variables.
        factor_r2: For each, the share of the map's sum of squares that lies between its levels.
        factor_p_values: Its p-value; NaN without permutations.
        centroids: The mean point of each level, by variable and then by level.
        coordinates: The points of the map that they were fitted to.
        permutations: How many were made.
        notes: Which objects and variables were left out, and why.
    """

    names: tuple[str, ...]
    arrows: Array
    r2: Array
    p_values: Array
    factor_names: tuple[str, ...]
    factor_r2: Array
    factor_p_values: Array
    centroids: Mapping[str, Mapping[str, Array]]
    coordinates: Array
    permutations: int
    notes: tuple[str, ...]

    def _contents(self) -> tuple[str, Sequence[str], Sequence[Row]]:
        k = self.arrows.shape[1]
        kinds = ["numeric"] * len(self.names) + ["categorical"] * len(self.factor_names)
        arrows = self.arrows.tolist() + [[None] * k] * len(self.factor_names)
        r2 = [*self.r2.tolist(), *self.factor_r2.tolist()]
        p = [
            None if np.isnan(each) else float(each)
            for each in (*self.p_values, *self.factor_p_values)
        ]
        rows = [
            (name, kinds[at], *arrows[at], r2[at], p[at])
            for at, name in enumerate((*self.names, *self.factor_names))
        ]
        title = f"Variables fitted to the map: {self.permutations:,} permutations"
        return title, ("Variable", "Type", *axis_names(k), "R²", "p"), rows


def _fit_together(
    points: Array, columns: Mapping[str, Array], permutations: int, seed: int
) -> dict[str, tuple[Any, float, float | None]]:
    """The arrow or the centroids, R² and p-value of variables known for the same objects."""
    centred, _ = standardized(points)
    basis, lengths, axes = np.linalg.svd(centred, full_matrices=False)
    kept = lengths > NEGLIGIBLE
    basis, to_arrow = basis[:, kept], axes[kept] / lengths[kept, None]
    factors = [Grouping.of(name, column) for name, column in columns.items() if is_text(column)]
    names = [name for name, column in columns.items() if not is_text(column)]
    values = np.empty((len(points), 0))
    if names:
        values, _ = standardized(np.column_stack([columns[name] for name in names]), axis=0)

    def shares(orders: Array) -> Array:
        products = np.tensordot(basis[orders], values, axes=(1, 0))
        shuffled = centred[orders] if factors else centred
        between = (factor.between_squares(shuffled) for factor in factors)
        return np.column_stack([np.sum(products**2, axis=1), *between])

    r2 = permuted(shares, len(points), permutations, seed)
    arrows = values.T @ basis @ to_arrow
    arrows /= np.maximum(np.linalg.norm(arrows, axis=1, keepdims=True), np.finfo(float).tiny)
    places: dict[str, Any] = dict(zip(names, arrows, strict=True))
    for factor in factors:
        places[factor.name] = dict(zip(factor.levels, factor.means(points), strict=True))
    return {
        name: (place, min(float(r2[0, at]), 1.0), p_value(r2[:, at]))
        for at, (name, place) in enumerate(places.items())
    }


def _can_be_fitted(known: Array) -> bool:
    if is_text(known):
        return 1 < len(set(known)) < len(known)
    return len(known) > 2 and bool(known.min() < known.max())


def fit_variables(
    fit: Any, variables: Any, *, permutations: int = 999, seed: int = 0, threads: int | None = None
) -> FittedVariables:
    """Fit each numeric variable to a map as an arrow, and each categorical one as centroids.

    A variable with missing values is fitted to the objects that have it, and `notes` names the
    others.

    Args:
        fit: A `Map`, an ordination from `px.read`, or plain coordinates.
        variables: A table, a frame, a series or a mapping of columns, joined by label.
        permutations: How many to make for the p-values; 0 skips them.
        seed: Fixes the permutations.
        threads: How many to use; by default, all cores.

    Returns:
        `arrows`, `r2` and `p_values` by `names`; `centroids`, `factor_r2` and `factor_p_values` by
        `factor_names`.
    """
    fit = as_map(fit)
    points, columns = np.asarray(fit.coordinates), columns_for(variables, fit.labels, "variable")
    sharing_objects: dict[bytes, list[str]] = {}
    for name, column in columns.items():
        if _can_be_fitted(column[known := is_known(column)]):
            sharing_objects.setdefault(known.tobytes(), []).append(name)
    fitted, notes = {}, []
    with running(threads):
        for pattern, names in sharing_objects.items():
            known = np.frombuffer(pattern, bool)
            present = {name: columns[name][known] for name in names}
            fitted.update(_fit_together(points[known], present, permutations, seed))
            if not known.all():
                absent = name_objects(fit.labels, np.flatnonzero(~known))
                notes.append(f"Left out of {name_some(names)} for want of a value: {absent}.")
    if skipped := [name for name in columns if name not in fitted]:
        notes.append(
            f"{name_some(skipped)} cannot be fitted: a variable needs three values or more, not "
            "all the same, and a categorical one needs a level that two objects share."
        )
    if not fitted:
        raise InputError(notes[0] if notes else "There are no variables to fit.")
    numeric, factors = (
        tuple(name for name in columns if name in fitted and is_text(columns[name]) == text)
        for text in (False, True)
    )

    def figures(names: Sequence[str], part: int) -> Array:
        return np.array([fitted[name][part] for name in names], dtype=np.float64)

    return FittedVariables(
        names=numeric,
        arrows=figures(numeric, 0).reshape(len(numeric), points.shape[1]),
        r2=figures(numeric, 1),
        p_values=figures(numeric, 2),
        factor_names=factors,
        factor_r2=figures(factors, 1),
        factor_p_values=figures(factors, 2),
        centroids={name: fitted[name][0] for name in factors},
        coordinates=points,
        permutations=int(permutations),
        notes=tuple(notes),
    )
