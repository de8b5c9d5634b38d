"""The data behind the report's interactive map."""

from base64 import b64encode
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from proximap._data.record import Map
from proximap._runtime.types import Array
from proximap.plots._captions import axis_titles, objects_name
from proximap.plots._classes import BLUE, MISSING, MOST_CLASSES, POOLED, SCALE, Column, classes_of
from proximap.plots._layers import MOST_LABELS, MOST_MARKS, Layer, sample

MOST_POINTS = 100_000
_MOST_AXES = 10


def _packed(values: Array, dtype: str = "<f8") -> str:
    return b64encode(values.astype(dtype).tobytes()).decode()


def _by_axis(points: Array) -> list[str]:
    return [_packed(axis) for axis in points.T[:_MOST_AXES]]


def _column(column: Column, rows: Array) -> dict[str, Any]:
    name, values = column.name or "Value", column.values[rows]
    if not column.holds_classes():
        return {"name": name, "numbers": _packed(values)}
    classes = classes_of(replace(column, values=values), MOST_CLASSES)
    entries = zip(classes.names, classes.colors, classes.laps.tolist(), strict=True)
    # Classes that share one entry of the legend still show their own names on hover.
    pooled = np.array(classes.colors)[classes.codes] == POOLED
    return {
        "name": name,
        "codes": _packed(classes.codes, "u1"),
        "classes": [{"name": name, "color": color, "lap": lap} for name, color, lap in entries],
        "texts": np.where(pooled, values, np.array(None)).tolist() if pooled.any() else None,
    }


def _layer(layer: Layer) -> dict[str, Any]:
    rows = sample(len(layer.points), MOST_MARKS)
    part = f" ({len(rows):,} of {len(layer.points):,})" * (len(rows) < len(layer.points))
    return {
        "name": layer.name + part,
        "color": layer.color,
        "marker": layer.marker,
        "points": _by_axis(layer.points[rows]),
        "origins": None if layer.origins is None else _by_axis(layer.origins[rows]),
        "labels": [layer.labels[row] for row in rows] if len(layer.labels) else None,
    }


def explorer_data(
    fit: Map, columns: list[Column], first: Column | None, layers: list[Layer]
) -> dict[str, Any]:
    """Plain values for JSON, with the arrays of numbers as base64."""
    rows = sample(len(fit.labels), MOST_POINTS)
    if first is not None:
        columns = [first, *(column for column in columns if column.values is not first.values)]
    figures = []
    if fit.point_stress is not None:
        figures.append(("Share of the stress (%)", 100 * fit.point_stress))
    if fit.alignment is not None:
        figures.append(("Procrustes residual", np.asarray(fit.alignment.residuals)))
    return {
        "labels": [fit.labels[row] for row in rows.tolist()],
        "points": _by_axis(fit.coordinates[rows]),
        "axes": axis_titles(fit)[:_MOST_AXES],
        "columns": [_column(column, rows) for column in columns]
        + [{"name": name, "numbers": _packed(values[rows])} for name, values in figures],
        "first": -1 if first is None else 0,
        "layers": [_layer(layer) for layer in layers],
        "mostLabels": MOST_LABELS,
        "objects": {"name": objects_name(fit), "color": BLUE},
        "missing": MISSING,
        "scale": [to_hex(color) for color in colormaps[SCALE](np.linspace(0, 1, 17))],
    }
