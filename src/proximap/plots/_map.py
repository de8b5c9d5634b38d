"""The picture of a map."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from proximap._analysis.ordination import as_map
from proximap._data import summary
from proximap._data.labels import is_labelled, join
from proximap._data.record import Map
from proximap._runtime.errors import InputError, check_choice
from proximap._runtime.types import Array
from proximap.plots._canvas import INK, add_legend, finish, key, new_axes
from proximap.plots._captions import axis_titles, fit_in_words, objects_name
from proximap.plots._classes import BLUE, ColorAs, chosen_column, color_column, metadata_columns
from proximap.plots._frame import figure_size, set_frame
from proximap.plots._labels import MOST_ASKED_LABELS, Labels
from proximap.plots._layers import (
    MOST_LABELS,
    MOST_MARKS,
    STRONGEST,
    fitted_arrows,
    layers_of,
    sample,
)
from proximap.plots._marks import draw_density, draw_layer, draw_marks, projected
from proximap.plots._outlines import draw_outlines, group_outlines, region_outlines
from proximap.plots._paint import add_color_bar, paint_of, shapes_and_keys
from proximap.plots._text import shortened

_GROUP_NOTES = {
    "ellipse": "Ellipses: 95% of a normal distribution fitted to each class",
    "hull": "",
}


def plot(
    fit: Any,
    color: Any = None,
    *,
    metadata: Any = None,
    marker: Any = None,
    axes: int | Sequence[int] | None = None,
    labels: Any = "auto",
    groups: Literal["ellipse", "hull"] | None = None,
    size: Literal["misfit"] | None = None,
    new: Any = None,
    arrows: Any = None,
    top: int | None = STRONGEST,
    regions: Any = None,
    color_as: ColorAs = "auto",
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a map at equal scale, with its fit written below it.

    An aligned map also shows its target, an unfolding its columns, and an asymmetric table its
    drift. Above 20,000 objects a flat map is a density image, and a 3-D map is a sample.

    Args:
        fit: A `Map`, an ordination from `px.read`, or plain coordinates.
        color: The name of a column of `metadata` or `fit.metadata`, or a value for each object.
        metadata: A table of columns, joined by label.
        marker: Like `color`, for the shape of the marks. It is always taken as classes.
        axes: One to three axes, numbered from 1. By default all of them up to k = 3, else 1 and 2.
        labels: `True`, `False` or the labels to show. `"auto"` shows up to 50 labelled objects.
        groups: Outline each class of `color` with its 95% `"ellipse"` or its convex `"hull"`.
        size: `"misfit"` makes each mark's area follow the object's share of the stress.
        new: What `fit.place` or `fit.transform` returned.
        arrows: What `px.fit_variables` or `px.feature_scores` returned, column names or a table
            to fit, or a list of these.
        top: How many of the strongest variables or features to show; `None` for all.
        regions: What `px.bootstrap` or `px.jackknife` returned, for each object's 95% ellipse.
        color_as: `"classes"` or `"numbers"`. `"auto"` takes text, two values, and repeated whole
            numbers from -1 to 20 as classes.
        title: Replaces the summary's first line; `""` for none.
        ax: The axes to draw on, instead of a new figure.

    Returns:
        The matplotlib axes.
    """
    check_choice("groups", groups, (None, *_GROUP_NOTES))
    check_choice("size", size, (None, "misfit"))
    fit = as_map(fit)
    coordinates = np.asarray(fit.coordinates)
    n, shown = len(coordinates), shown_axes(axes, coordinates.shape[1], ax)
    dense = n > MOST_MARKS and len(shown) < 3
    if dense and (marker is not None or size):
        raise InputError(
            f"Above {MOST_MARKS:,} objects the map is a density image, which has no marks. "
            "Leave out marker= and size= (--marker, --size)."
        )
    if size and fit.point_stress is None:
        raise InputError('This map has no stress per object. Leave out size="misfit" (--size).')
    columns = metadata_columns(fit, metadata)
    colored = color_column(fit, columns, color, color_as)
    shaped = None if marker is None else chosen_column(fit, columns, marker, "marker")
    paint = paint_of(colored, n, shapes_free=shaped is None and not dense)
    shapes, keys = shapes_and_keys(shaped, paint)
    layers = layers_of(fit, coordinates, fitted_arrows(fit, arrows, columns), new, top)
    named = named_rows(fit, labels)
    outlines = {
        "groups": group_outlines(coordinates, shown, paint, groups),
        "regions": region_outlines(coordinates, shown, paint, regions),
    }
    points = projected(coordinates, shown, spread=n > MOST_LABELS and not layers)
    if layers and color is None:
        keys.insert(0, key(objects_name(fit), BLUE))
    beside = bool(keys or layers or paint.scale)
    canvas = ax or new_axes(figure_size(points, len(shown), beside, len(keys)), len(shown) == 3)

    quality = fit_in_words(fit)
    if quality and len(shown) < coordinates.shape[1]:
        quality = f"In {coordinates.shape[1]} dimensions: {quality}"
    notes = [quality, _GROUP_NOTES.get(groups or "", "")]
    placer = Labels(canvas, clearance=3.5 if size else 2.0 * (fit.alignment is not None))
    if dense:
        draw_density(canvas, points, paint, square_cells=len(shown) == 2)
        notes.append("Deeper colour marks more objects")
    else:
        rows = sample(n, MOST_MARKS)
        weights = np.asarray(fit.point_stress)[rows] if size else None
        draw_marks(canvas, points[rows], paint.palette[paint.codes[rows]], shapes[rows], weights)
        placer.avoid_marks(points[rows])
        notes.append(f"A random sample of {len(rows):,} objects" * (len(rows) < n))
        notes.append("Larger marks fit worse" * bool(size))
    placer.add(points[named], [fit.labels[row] for row in named], INK)
    keys += [draw_layer(canvas, layer, shown, placer, labels is True) for layer in layers]
    for gid, (curves, colors) in outlines.items():
        draw_outlines(canvas, curves, colors, gid)
        if curves and gid == "regions" and len(shown) == 2:
            placer.avoid_curves(curves)
    notes.append("Drift: toward what a row rates as nearer; not to scale" * (fit.drift is not None))
    notes.append("Ellipses: a 95% region for each object's position" * (regions is not None))

    if keys:
        add_legend(canvas, keys, shortened(paint.name) if paint.classes else "")
    if paint.scale is not None:
        add_color_bar(canvas, paint, below_legend=bool(keys))
    set_frame(canvas, len(shown), margin=0.1 if placer.texts else 0.04)
    titles = axis_titles(fit)
    names = [titles[axis] for axis in shown] + [""] * (len(shown) == 1)
    heading = summary.title(fit) if title is None else str(title)
    return finish(canvas, heading, names, "\n".join(filter(None, notes)))


def shown_axes(axes: Any, k: int, ax: Axes | None) -> list[int]:
    flat, solid = (ax is not None and (ax.name == "3d") == wanted for wanted in (False, True))
    if axes is None:
        axes = range(1, min(k, 3 if solid or (k == 3 and not flat) else 2) + 1)
    chosen = list(axes) if np.iterable(axes) else [axes]
    known = all(isinstance(axis, Integral) and 1 <= int(axis) <= k for axis in chosen)
    if not (known and 1 <= len(chosen) <= 3 and len(set(chosen)) == len(chosen)):
        raise InputError(
            f"axes= (--axes) takes one to three different axes from 1 to {k}, not {axes!r}."
        )
    if flat if len(chosen) == 3 else solid:
        raise InputError('Three axes, and only three, need an ax= made with projection="3d".')
    return [axis - 1 for axis in chosen]


def named_rows(fit: Map, labels: Any) -> Array:
    n = len(fit.labels)
    if isinstance(labels, str):
        check_choice("labels", labels, ("auto", True, False))
        labels = is_labelled(fit.labels) and n <= MOST_LABELS
    if np.iterable(labels):
        rows = join([str(label) for label in labels], list(fit.labels), "the map", "label")
    else:
        rows = np.arange(n if labels else 0)
    if len(rows) > MOST_ASKED_LABELS:
        raise InputError(
            f"A picture has room for at most {MOST_ASKED_LABELS:,} labels, not {len(rows):,}. "
            "List those to show in labels=, or search them in the report (--report)."
        )
    return rows
