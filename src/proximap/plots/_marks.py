"""The points of a map: as marks with a colour, a shape and a size, or as a density image."""

from typing import Any

import numpy as np

from proximap._runtime.types import Array
from proximap.plots._canvas import key
from proximap.plots._labels import MOST_ASKED_LABELS, Labels
from proximap.plots._layers import ARROW, MOST_LABELS, MOST_MARKS, RING, Layer, sample
from proximap.plots._paint import SHAPES, Paint

MOST_VECTOR_MARKS = 2000


def draw_marks(
    ax: Any, points: Array, colors: Array, shapes: Array, weights: Array | None = None
) -> None:
    """A mark for each point. Beyond a small least size, its area follows its weight."""
    n = len(points)
    areas = np.full(n, np.clip(450 / np.sqrt(n), 3, 42))
    if weights is not None and weights.max() > 0:
        areas *= 0.2 + 4 * weights / weights.max()
    style = {"edgecolors": "white", "linewidths": 0.5 * (n <= 1000), "zorder": 3, "gid": "objects"}
    style |= {"alpha": 1.0 if n <= 100 else 0.85, "rasterized": n > MOST_VECTOR_MARKS}
    if ax.name == "3d":
        style["depthshade"] = False  # fading would change the colours that the legend shows
    for shape in np.unique(shapes):
        rows = shapes == shape
        ax.scatter(*points[rows].T, s=areas[rows], c=colors[rows], marker=SHAPES[shape], **style)


def draw_density(ax: Any, points: Array, paint: Paint, square_cells: bool) -> None:
    """An image whose cells take the mean colour of their objects, deeper where there are more."""
    side = np.clip(1.5 * np.sqrt(len(points)), 200, 500)
    columns = [np.ascontiguousarray(column) for column in points.T]
    low = np.array([column.min() for column in columns])
    spans = np.array([column.max() for column in columns]) - low
    spans = np.where(spans > 0, spans, spans.max() / side or 1.0)
    steps = np.full(2, spans.max() / side) if square_cells else spans / (side, side / 4)
    width, height = (spans / steps).astype(np.intp) + 1
    across, up = (((columns[i] - low[i]) / steps[i]).astype(np.intp) for i in (0, 1))
    cells = up * width + across
    counts = np.bincount(cells, minlength=width * height)
    image = np.empty((width * height, 4))
    for channel in range(3):
        sums = np.bincount(cells, paint.palette[:, channel].take(paint.codes), len(counts))
        image[:, channel] = sums / np.maximum(counts, 1)
    # Depth follows the logarithm of the count, from a floor at which a lone object still shows.
    depth = np.log(np.maximum(counts, 1)) / np.log(max(np.quantile(counts[counts > 0], 0.98), 2))
    image[:, 3] = np.where(counts > 0, 0.6 + 0.4 * np.minimum(depth, 1), 0)
    pixels = np.rint(255 * image).astype(np.uint8).reshape(height, width, 4)
    extent = np.column_stack([low, low + steps * (width, height)]).ravel()
    ax.use_sticky_edges = False
    ax.imshow(pixels, extent=extent, origin="lower", interpolation="none", aspect="auto")


def projected(points: Array, shown: list[int], spread: bool = False) -> Array:
    """The shown axes. One axis lies along a line, or in a band if its marks need `spread`."""
    if len(shown) > 1:
        return points[:, shown]
    heights = np.random.default_rng(0).uniform(-0.8, 0.8, len(points)) * spread
    return np.column_stack([points[:, shown[0]], heights])


def draw_layer(ax: Any, layer: Layer, shown: list[int], placer: Labels, all_labels: bool) -> Any:
    """Draw one layer and return its entry in the legend."""
    rows = sample(len(layer.points), MOST_MARKS)
    points, many = projected(layer.points[rows], shown), len(rows) > MOST_VECTOR_MARKS
    style = {"color": layer.color, "zorder": 4, "rasterized": many, "gid": layer.name}
    if len(layer.labels) and len(rows) <= (MOST_ASKED_LABELS if all_labels else MOST_LABELS):
        placer.add(points, layer.labels, layer.color)
    if layer.origins is None or len(layer.labels):  # a ring or a drift belongs to its object
        placer.avoid_marks(points)
    if layer.origins is not None:
        origins = projected(layer.origins[rows], shown)
        placer.avoid_lines(origins, points)
        if layer.marker == ARROW:
            flat = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches"}
            flat |= {"width": 0.013, "headwidth": 5, "headlength": 6, "headaxislength": 5.5}
            solid = {"linewidth": 1, "arrow_length_ratio": 0.1}
            ax.quiver(
                *origins.T, *(points - origins).T, **style, **(solid if len(shown) == 3 else flat)
            )
            ax.plot(*points.T, ls="none")  # arrows alone would not widen the frame
            return key(layer.name, layer.color, ">", ls="-", lw=1, ms=4)
        path = np.stack([origins, points, np.full_like(points, np.nan)], axis=1)
        ax.plot(
            *path.reshape(-1, path.shape[2]).T,
            color=layer.color,
            lw=0.6,
            alpha=0.6,
            rasterized=many,
        )
    area = np.clip(300 / np.sqrt(len(rows)), 3, 28) * {"*": 3, RING: 4}.get(layer.marker, 1)
    if layer.marker == RING:
        ax.scatter(*points.T, s=area, facecolors="none", lw=0.9, **style)
        return key(layer.name, layer.color, fillstyle="none", ms=9)
    ax.scatter(*points.T, s=area, marker=layer.marker, lw=1.1 * (layer.marker == "+"), **style)
    return key(layer.name, layer.color, layer.marker)
