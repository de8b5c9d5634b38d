"""Charts that show how well a map fits."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from proximap._analysis.ordination import as_map
from proximap._data import summary
from proximap._data.record import Map
from proximap._runtime.errors import InputError, check_count
from proximap._runtime.types import Array
from proximap.plots._canvas import INK, MUTED, add_legend, finish, key, name_ticks, needed, new_axes
from proximap.plots._classes import BLUE, POOLED, VERMILION
from proximap.plots._marks import MOST_VECTOR_MARKS

_LEADING, _TRAILING = 20, 8


def scree(fit: Map, *, ax: Axes | None = None) -> Axes:
    """The eigenvalues of classical scaling, with the negative ones below the line.

    A long spectrum shows its 20 largest and 8 most negative values. Where the spectrum was not
    computed, the k eigenvalues of the map are shown.
    """
    fit = as_map(fit)
    found = fit.eigenvalues if fit.spectrum is None else fit.spectrum
    values = np.sort(needed(found, "only an unaligned classical map has eigenvalues"))[::-1]
    ranks = np.arange(len(values))
    negative = values < -1e-10 * np.abs(values).max()
    if len(values) > _LEADING + _TRAILING:
        ranks = ranks[(ranks < _LEADING) | (negative & (ranks >= len(values) - _TRAILING))]
    places = np.arange(len(ranks)) + 1.5 * (ranks > np.arange(len(ranks)))
    kinds = np.where(negative[ranks], 2, ranks >= fit.coordinates.shape[1])
    styles = [("In the map", BLUE), ("Left out", POOLED), ("Negative", VERMILION)]
    ax = ax or new_axes()
    colors = [styles[kind][1] for kind in kinds]
    ax.vlines(places, 0, values[ranks], colors=colors, lw=2)
    ax.scatter(places, values[ranks], s=30, c=colors, zorder=3)
    if places[-1] >= len(ranks):
        ax.axvline(_LEADING + 0.25, color=MUTED, lw=0.6, ls=":")
    ax.axhline(0, color=MUTED, lw=0.6)
    ticks = [i for i in range(len(ranks)) if len(ranks) <= 14 or i in (0, 4, 9, 14, 19)]
    ticks = sorted({*ticks, len(ranks) - 1})
    ax.set_xticks(places[ticks], [f"{rank + 1:,}" for rank in ranks[ticks]])
    if len(set(kinds)) > 1:
        add_legend(ax, [key(*styles[kind]) for kind in np.unique(kinds)], loc="upper right")
    n = len(fit.labels)
    notes = [f"{len(ranks)} of the {n:,} eigenvalues"] * (len(ranks) < n)
    if fit.negative_share is not None:
        notes.append(f"Negative share {fit.negative_share:.2%}")
    return finish(ax, "Scree plot", ("Axis", "Eigenvalue"), " · ".join(notes))


def stress_by_dimension(stresses: Mapping[int, float], *, ax: Axes | None = None) -> Axes:
    """Stress against the number of dimensions, from what `px.stress_by_dimension` returned."""
    if not (isinstance(stresses, Mapping) and stresses):
        raise InputError("Expected {k: stress}, as px.stress_by_dimension returns it.")
    ks, values = zip(*sorted(stresses.items()), strict=True)
    ax = ax or new_axes()
    ax.plot(ks, values, "o-", color=BLUE, clip_on=False)
    for k, value in zip(ks, values, strict=True) if len(ks) <= 10 else ():
        ax.annotate(f"{value:.3f}", (k, value), (4, 5), textcoords="offset points", fontsize=8.5)
    ax.margins(0.12)
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return finish(ax, "Stress by dimension", ("Dimensions", "Stress-1"))


def shepard(fit: Map, *, ax: Axes | None = None) -> Axes:
    """Distance on the map against dissimilarity, with the fitted transformation."""
    fit = as_map(fit)
    pairs = needed(fit.shepard, "this map kept no pairs for a Shepard diagram")
    count, n = len(pairs.distance), len(fit.labels)
    ax = ax or new_axes()
    dots: dict[str, Any] = {"color": BLUE, "lw": 0, "rasterized": count > MOST_VECTOR_MARKS}
    dots |= {
        "s": np.clip(250 / np.sqrt(count), 3, 24),
        "alpha": np.clip(18 / np.sqrt(count), 0.2, 0.8),
    }
    ax.scatter(pairs.dissimilarity, pairs.distance, **dots)
    order = np.lexsort((pairs.disparity, pairs.dissimilarity))
    x, y = pairs.dissimilarity[order], pairs.disparity[order]
    ordinal = "ordinal" in (fit.scaling or "")
    if (np.diff(y) >= -1e-9 * np.abs(y).max()).all():
        ax.plot(x, y, color=VERMILION, lw=1.5, drawstyle="steps-post" if ordinal else "default")
        fitted = key("Fitted transformation", VERMILION, "", ls="-")
    else:  # several transformations, such as one for each source, form no single curve
        ax.scatter(x, y, **{**dots, "color": VERMILION, "s": dots["s"] / 3})
        fitted = key("Disparities", VERMILION, ".")
    low, high = ax.get_ylim()
    ax.set_ylim(top=high + 0.1 * (high - low))  # a strip for the legend, clear of every dot
    add_legend(ax, [key("Pairs", BLUE, ms=4), fitted], loc="upper left", ncols=2, borderaxespad=0)
    notes = [f"Linear R² {pairs.linear_r2:.4f}"]
    if ordinal:
        notes[0] += f" · Non-metric R² {pairs.nonmetric_r2:.4f}"
    if fit.stress is not None:
        notes.append(f"Stress-1 {summary.stress_in_words(fit)}")
    names, total = ("Dissimilarity", "Distance on the map"), n * (n - 1) // 2
    if fit.column_coordinates is not None:
        total = n * len(fit.column_coordinates)
    elif fit.sources is not None:
        total *= len(fit.sources)
        names = ("Dissimilarity, each source at one size", "Distance on the source's map")
    if count < total:
        notes[0] += f" · {count:,} of {total:,} pairs"
    return finish(ax, "Shepard diagram", names, "\n".join(notes))


def _largest(
    ax: Any, values: Array, labels: Sequence[str], top: int, write: Callable[[float], str]
) -> str:
    """Draw the `top` largest values as bars and the mean as a line, and describe them."""
    known = np.flatnonzero(np.isfinite(values))
    rows = known[np.argsort(-values[known], kind="stable")[:top]]
    mean = values[known].mean()
    ax.barh(range(len(rows)), values[rows], color=BLUE, height=0.7)
    ax.axvline(mean, color=INK, lw=0.8, ls="--")
    name_ticks(ax.yaxis, [labels[row] for row in rows])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    part = f"The {len(rows)} largest of {len(known):,} · " * (len(rows) < len(known))
    return f"{part}Dashed line: the mean, {write(mean)}"


def _percent(share: float) -> str:
    return np.format_float_positional(100 * share, 3, fractional=False, trim="-") + "%"


def point_stress(fit: Map, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Each object's share of the stress, for the `top` objects that fit worst."""
    fit, top = as_map(fit), check_count("top", top)
    shares = np.asarray(needed(fit.point_stress, "this map has no stress per object"))
    ax = ax or new_axes()
    caption = _largest(ax, shares, fit.labels, top, _percent)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda share, _: _percent(share))
    title = "Stress per object" if fit.column_coordinates is None else "Stress per row"
    return finish(ax, title, ("Share of the stress", ""), caption)


def residuals(fit: Map, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Each object's distance from its target after `px.align`, for the `top` farthest."""
    fit, top = as_map(fit), check_count("top", top)
    alignment = needed(fit.alignment, "this map is not aligned. Use px.align (--align-to) first")
    ax = ax or new_axes()
    caption = _largest(ax, np.asarray(alignment.residuals), fit.labels, top, "{:.3g}".format)
    name = "Distance from the " + ("true position (km)" if alignment.geographic else "target")
    return finish(ax, "Procrustes residuals", (name, ""), caption + " km" * alignment.geographic)
