"""Coordinates from anywhere, as a `Map`."""

from dataclasses import replace
from typing import Any

import numpy as np

from proximap._data.coercion import as_table
from proximap._data.labels import name_objects
from proximap._data.matrix import Matrix
from proximap._data.record import Map
from proximap._runtime.errors import InputError


def as_map(fit: Any) -> Map:
    """A `Map` as it is; an ordination table, a frame or an array of coordinates made into one."""
    if isinstance(fit, Map):
        return fit
    if isinstance(fit, Matrix):
        raise InputError(
            f"Expected a map, but {fit.origin} holds proximities. Fit a map to them first."
        )
    table = as_table(fit, "the coordinates")
    coordinates = np.array(table.to_numpy(), dtype=np.float64)
    if not coordinates.size:
        raise InputError(f"There are no numbers in {table.origin}, so it is not a map.")
    if len(unknown := np.flatnonzero(~np.isfinite(coordinates).all(axis=1))):
        raise InputError(
            f"In {table.origin}, {name_objects(table.labels, unknown)} has a missing or infinite "
            "coordinate. Give it one or leave it out."
        )
    k = coordinates.shape[1]
    return Map(
        coordinates=coordinates,
        labels=table.labels,
        method="ordination",
        eigenvalues=None if table.eigenvalues is None else table.eigenvalues[:k],
        explained=None if table.explained is None else table.explained[:k],
        metadata=table.text,
        notes=table.notes,
        index=table.index,
    )


def gathered(fit: Map) -> Map:
    """The map with any Dask fields computed, once, for work that reads them many times."""
    fields = {name: getattr(fit, name) for name in ("coordinates", "point_stress", "spectrum")}
    arrays: dict[str, Any] = {
        name: np.asarray(values) for name, values in fields.items() if values is not None
    }
    return replace(fit, **arrays)
