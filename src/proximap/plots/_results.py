"""Charts of permutation tests, stability and individual differences."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from proximap._analysis.ordination import as_map
from proximap._data import summary
from proximap._data.record import Map
from proximap.plots._canvas import (
    CHART_SIZE,
    FAINT,
    INK,
    add_legend,
    finish,
    key,
    name_ticks,
    needed,
    new_axes,
)
from proximap.plots._classes import BLUE, FEW_COLORS, MOST_CLASSES, VERMILION, Column, classes_of
from proximap.plots._labels import Labels
from proximap.plots._layers import MOST_LABELS
from proximap.plots._map import plot, shown_axes
from proximap.plots._marks import MOST_VECTOR_MARKS


def permutations(result: Any, *, ax: Axes | None = None) -> Axes:
    """The permuted values of a test's statistic, with the observed value marked."""
    null = np.asarray(needed(getattr(result, "null", None), "this result has no permuted values"))
    finite = null[np.isfinite(null)]
    ax = ax or new_axes()
    # Permutations that differ only by rounding would ask for bins too narrow to exist.
    ax.hist(finite.astype(np.float32).astype(np.float64), bins=30, color=FEW_COLORS[4])
    keys = [key("Permuted", FEW_COLORS[4], "s")]
    if np.isfinite(result.statistic):
        ax.axvline(result.statistic, color=VERMILION, lw=1.8)
        keys.append(key("Observed", VERMILION, "", ls="-"))
    add_legend(ax, keys)
    caption = f"{result.statistic_name} = {result.statistic:.5g} · p = {result.p_value:.4g}"
    caption += f" · {len(null):,} permutations"
    return finish(ax, result.name, (result.statistic_name, "Permutations"), caption)


def dispersion(result: Any, *, ax: Axes | None = None) -> Axes:
    """Each object's distance to the centre of its group, from what `px.dispersion` returned."""
    lack = "expected the result of px.dispersion"
    distances = np.asarray(needed(getattr(result, "distances", None), lack))
    classes = classes_of(Column("", np.array(result.groups, dtype=object)), MOST_CLASSES)
    count, n = len(classes.names), len(distances)
    ax = ax or new_axes((CHART_SIZE[0], max(CHART_SIZE[1], 1.4 + 0.22 * count)))
    for code in range(count):
        low, middle, high = np.quantile(distances[classes.codes == code], (0.25, 0.5, 0.75))
        ax.barh(code, high - low, 0.6, low, color="#eeeeee", edgecolor=FAINT)
        ax.plot([middle, middle], [code - 0.3, code + 0.3], color=INK, lw=1.5, zorder=4)
    heights = classes.codes + np.random.default_rng(0).uniform(-0.22, 0.22, n)
    style: dict[str, Any] = {"lw": 0, "zorder": 3, "rasterized": n > MOST_VECTOR_MARKS}
    colors = np.array(classes.colors)[classes.codes]
    ax.scatter(distances, heights, np.clip(150 / np.sqrt(n), 2, 22), colors, **style)
    name_ticks(ax.yaxis, classes.names)
    ax.set_ylim(count - 0.4, -0.6)
    ax.set_xlim(left=0)
    test = "" if result.p_value is None else f" · p = {result.p_value:.4g}"
    caption = f"Boxes: median and quartiles · {result.statistic_name} = {result.statistic:.5g}"
    return finish(ax, "Dispersion by group", ("Distance to the group's centre", ""), caption + test)


def stability(result: Any, color: Any = None, **options: Any) -> Axes:
    """A map with each object's 95% ellipse, from `px.bootstrap` or `px.jackknife`.

    `color` and the other options, `ax=` among them, are those of `px.plot`.
    """
    needed(getattr(result, "covariances", None), "expected px.bootstrap's or px.jackknife's result")
    count = len(result.replicates)
    title = f"{result.method} stability {result.stability:.4f} over {count:,} replicates"
    return plot(result.map, color, **{"regions": result, "title": title, **options})


def source_weights(fit: Map, *, axes: Any = None, ax: Axes | None = None) -> Axes:
    """How much each source of `px.individual` stretches two axes, by default the first two.

    A source on the dashed diagonal weighs both alike. Under IDIOSCAL a weight is the length that
    the source gives to a unit step along the axis.
    """
    fit = as_map(fit)
    weights = np.asarray(needed(fit.source_weights, "only px.individual gives source weights"))
    weights = np.abs(weights) if weights.ndim == 2 else np.linalg.norm(weights, axis=2)
    ax = ax or new_axes((CHART_SIZE[0], CHART_SIZE[0]))
    shown = shown_axes(axes, weights.shape[1], ax)
    names = [f"Weight on {summary.axis_names(weights.shape[1])[axis]}" for axis in shown]
    points, sources = weights[:, shown], fit.sources or ()
    if len(shown) == 1:
        ax.barh(range(len(points)), points[:, 0], color=BLUE, height=0.7)
        name_ticks(ax.yaxis, sources)
        ax.invert_yaxis()
        return finish(ax, "Source weights", (names[0], ""))
    reach = 1.12 * points.max()
    ax.plot(*np.tile([0, reach], (len(shown), 1)), color=FAINT, ls="--", lw=1, zorder=0.5)
    ax.scatter(*points.T, color=BLUE, edgecolors="white", linewidths=0.5, zorder=3)
    if len(sources) <= MOST_LABELS:
        placer = Labels(ax)
        placer.add(points, sources, INK)
        placer.avoid_marks(points)
    ax.set(xlim=(0, reach), ylim=(0, reach), aspect="equal")
    return finish(ax, "Source weights", names, "On the dashed line the axes count equally")
