"""What a map is aligned to: known positions, matched to the map's objects."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from proximap._analysis.metadata import labelled_table
from proximap._data.coercion import numeric_array
from proximap._data.labels import Positions, is_labelled, join, name_objects, unique_labels
from proximap._data.matrix import Matrix
from proximap._data.record import Map
from proximap._data.summary import axis_names
from proximap._data.table import Table
from proximap._measures.globe import EARTH_RADIUS_KM, LARGEST_DEGREES, on_unit_sphere
from proximap._runtime.errors import InputError, name_some
from proximap._runtime.types import Array

_DEGREES = r"(decimal)?[\W_]*({})([\W_]*(deg|degrees|dd))?[\W_]*"
_LATITUDE, _LONGITUDE = _DEGREES.format("lat|latitude"), _DEGREES.format("lon|long|lng|longitude")


@dataclass(frozen=True, eq=False)
class Target:
    """A point for each of the map's rows, NaN where there is none. Axes past `width` are zero."""

    points: Array
    width: int
    axes: tuple[str, ...] | None
    geographic: bool
    notes: tuple[str, ...]


def projected(degrees: Array) -> Array:
    """Latitude and longitude as km east and north: azimuthal equidistant about their centre."""
    globe = on_unit_sphere(degrees)
    x, y, z = np.nanmean(globe, axis=0)
    tilt, turn = np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)
    up = np.array([np.cos(tilt) * np.cos(turn), np.cos(tilt) * np.sin(turn), np.sin(tilt)])
    eastward = np.array([-np.sin(turn), np.cos(turn), 0.0])
    east, north = globe @ eastward, globe @ np.cross(up, eastward)
    reach = EARTH_RADIUS_KM * np.arctan2(np.hypot(east, north), globe @ up)
    bearing = np.arctan2(east, north)
    return np.column_stack([reach * np.sin(bearing), reach * np.cos(bearing)])


def _target_table(target: Any, labels: Sequence[str]) -> Table:
    origin = "the target"
    if isinstance(target, Matrix):
        raise InputError(f"Expected positions, but {target.origin} holds proximities.")
    if isinstance(target, Map):
        points = np.asarray(target.coordinates)
        return Table("ordination", points, target.labels, Positions(points.shape[1]), origin=origin)
    if isinstance(target, Mapping):
        points = numeric_array(list(target.values()), origin)
        points = np.atleast_2d(points.T).T
        if points.ndim != 2:
            raise InputError("A mapping must give one point for each label of the target.")
        names = unique_labels(target, origin)
        return Table("features", points, names, Positions(points.shape[1]), origin=origin)
    return labelled_table(target, labels, origin)


def _degree_columns(table: Table, geographic: bool | None) -> list[int] | None:
    """The positions of latitude and longitude among the numeric columns, if they are to be used."""
    if geographic is not None and not geographic:
        return None
    found = [
        [name for name in table.names if re.fullmatch(pattern, name, re.IGNORECASE)]
        for pattern in (_LATITUDE, _LONGITUDE)
    ]
    if all(len(names) == 1 for names in found):
        if worded := [name for (name,) in found if name in table.text]:
            raise InputError(
                f"In {table.origin}, {name_some(worded)} holds text. Give decimal degrees, "
                "negative to the south and west."
            )
        return [table.columns.index(name) for (name,) in found]
    if geographic and len(table.columns) != 2:
        raise InputError(f"Name one column of {table.origin} latitude and one longitude.")
    return [0, 1] if geographic else None


def matched_target(target: Any, fit: Map, geographic: bool | None) -> Target:
    """The target in the map's row order, with as many axes as the map."""
    n, k = fit.coordinates.shape
    table, notes = _target_table(target, fit.labels), []
    if isinstance(target, Mapping) or (is_labelled(fit.labels) and is_labelled(table.labels)):
        position = {label: row for row, label in enumerate(table.labels)}
        rows = np.array([position.pop(label, -1) for label in fit.labels])
        if rows.max() < 0:
            raise InputError(
                f"The map has {name_some(fit.labels, 3)} and {table.origin} has "
                f"{name_some(table.labels, 3) or 'nothing'}: no label is in both."
            )
        if position:
            notes.append(f"In the target but not on the map: {name_some(position)}.")
    else:
        rows = join(fit.labels, table.labels, table.origin)

    points = np.asarray(table.to_numpy()[rows], dtype=np.float64)
    points[rows < 0] = np.nan
    axes = tuple(table.columns) if is_labelled(table.columns) else None
    if (columns := _degree_columns(table, geographic)) is not None:
        points, axes = points[:, columns], ("East (km)", "North (km)")
        if len(outside := np.flatnonzero((np.abs(points) > LARGEST_DEGREES).any(axis=1))):
            raise InputError(
                f"The position of {name_objects(fit.labels, outside)} is not on the globe. Give "
                "latitude (up to ±90), then longitude, or set geographic=False (--no-geographic)."
            )
    elif table.kind == "ordination" and points.shape[1] > k:
        notes.append(f"The first {k} of the target's {points.shape[1]} axes are used.")
        points = points[:, :k]
    if not 0 < (width := points.shape[1]) <= k:
        raise InputError(
            f"The map has {k} axes, but {table.origin} has {width} numeric columns. Keep only its "
            "coordinates, or fit a map with as many axes (k=, -k)."
        )
    if len(infinite := np.flatnonzero(np.isinf(points).any(axis=1))):
        raise InputError(f"The target of {name_objects(fit.labels, infinite)} is infinite.")
    absent = np.isnan(points).any(axis=1)
    if columns is not None and not absent.all():
        points = projected(points)
    points = np.hstack([points, np.zeros((n, k - width))])
    points[absent] = np.nan
    on_earth = columns is not None
    if isinstance(target, Map) and target.alignment is not None:
        axes, on_earth = target.alignment.axes, target.alignment.geographic
    axes = axes and (*axes[:width], *axis_names(k)[width:])
    return Target(points, width, axes, on_earth, tuple(notes))
