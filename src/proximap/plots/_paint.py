"""Each object's colour and shape, and the legend or colour bar that explains them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array

from proximap._runtime.types import Array
from proximap.plots._canvas import MUTED, key
from proximap.plots._classes import (
    BLUE,
    MANY_COLORS,
    MISSING,
    MOST_CLASSES,
    SCALE,
    Classes,
    Column,
    classes_of,
)
from proximap.plots._text import keep_plain, shortened

SHAPES = "os^vPXDp<>"


@dataclass(frozen=True, eq=False)
class Paint:
    """Each object's colour, as a row of `palette`, with the classes or the scale behind it."""

    codes: Array
    palette: Array
    name: str = ""
    classes: Classes | None = None
    scale: ScalarMappable | None = None


def paint_of(column: Column | None, n: int, shapes_free: bool) -> Paint:
    """With `shapes_free`, colours may repeat, since a shape tells those classes apart."""
    if column is None:
        return Paint(np.zeros(n, np.intp), to_rgba_array(BLUE))
    if column.holds_classes():
        classes = classes_of(column, MOST_CLASSES if shapes_free else len(MANY_COLORS))
        return Paint(classes.codes, to_rgba_array(classes.colors), column.name, classes)
    values = column.values
    known = np.isfinite(values)
    norm, colormap = Normalize(values[known].min(), values[known].max()), colormaps[SCALE]
    steps = np.minimum(np.asarray(norm(values)) * colormap.N, colormap.N - 1)
    palette = np.vstack([colormap(np.arange(colormap.N)), to_rgba_array(MISSING)])
    codes = np.where(known, steps, colormap.N).astype(np.intp)
    return Paint(codes, palette, column.name, scale=ScalarMappable(norm, colormap))


def shapes_and_keys(column: Column | None, paint: Paint) -> tuple[Array, list[Any]]:
    """Each object's place among the shapes, and the legend's entries for colours and shapes."""
    keys, shapes = [], np.zeros_like(paint.codes)
    shaped = None if column is None else classes_of(column, len(SHAPES) - 2)
    if (classes := paint.classes) is not None:
        laps = classes.laps
        if shaped and shaped.names == classes.names and (shaped.codes == classes.codes).all():
            laps, shaped = np.arange(len(laps)), None  # one entry shows both colour and shape
        entries = zip(classes.names, classes.colors, laps, strict=True)
        keys = [key(shortened(name), color, SHAPES[lap]) for name, color, lap in entries]
        shapes = laps[classes.codes]
    elif paint.scale is not None and paint.codes.max() == len(paint.palette) - 1:
        keys = [key("(missing)", MISSING)]
    if column is None or shaped is None:
        return shapes, keys
    prefix = f"{shortened(column.name)}: " if column.name else ""
    names = zip(shaped.names, SHAPES, strict=False)
    return shaped.codes, keys + [key(prefix + shortened(name), MUTED, s) for name, s in names]


def add_color_bar(ax: Any, paint: Paint, below_legend: bool) -> None:
    left = 1.13 if ax.name == "3d" else 1.03
    box = (left, 0.0, 0.03, 0.45) if below_legend else (left, 0.1, 0.03, 0.8)
    bar = ax.figure.colorbar(paint.scale, cax=ax.inset_axes(box), label=shortened(paint.name))
    bar.ax.tick_params(labelsize=8.5)
    bar.outline.set_visible(False)
    keep_plain([bar.ax.yaxis.label])
