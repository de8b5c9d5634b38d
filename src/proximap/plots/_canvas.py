"""Making, finishing and saving a figure."""

import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from proximap._runtime.errors import InputError
from proximap._runtime.files import PathLike, atomic_write
from proximap.plots._text import keep_plain, shortened

INK, MUTED, FAINT = "#222222", "#595959", "#d0d0d0"
CHART_SIZE = (5.2, 3.9)
# Without a date, the same chart gives the same PDF.
_FORMATS: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


def needed(value: Any, lack: str) -> Any:
    """A field that a chart cannot do without."""
    if value is None:
        raise InputError(f"Nothing to draw: {lack}.")
    return value


def new_axes(
    size: tuple[float, float] = CHART_SIZE, solid: bool = False, shown: bool = True
) -> Any:
    """Axes on a figure of their own, in three dimensions if `solid`."""
    layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1)
    options: dict[str, Any] = {"figsize": size, "dpi": 150, "layout": layout}
    # A notebook and `plt.show()` see only pyplot's figures, but pyplot is slow to import.
    if shown and {"matplotlib.pyplot", "ipykernel"} & sys.modules.keys():
        from matplotlib import pyplot

        figure = pyplot.figure(**options)
    else:
        figure = Figure(**options)
        FigureCanvasAgg(figure)
    return figure.add_subplot(projection="3d" if solid else None)


def finish(ax: Any, title: str, names: Sequence[str], caption: str = "") -> Axes:
    """Add the title, the axis names and a caption below them."""
    solid = ax.name == "3d"
    axes = (ax.xaxis, ax.yaxis, ax.zaxis) if solid else (ax.xaxis, ax.yaxis)
    texts = [axis.set_label_text(name) for axis, name in zip(axes, names, strict=True)]
    if title:
        # matplotlib's own wrapping would read dollar signs as mathematics.
        width = max(int(13 * ax.bbox.width / ax.figure.dpi), 20)
        lines = [textwrap.fill(line, width) for line in title.splitlines()]
        texts.append(ax.set_title("\n".join(lines), fontsize=11, pad=9))
    if caption:
        below = "axes fraction" if solid else ("axes fraction", ax.xaxis.label)
        note = ax.annotate(caption, (0.5, 0), (0, -7), below, "offset points", gid="caption")
        note.set(ha="center", va="top", fontsize=8.5, color=MUTED)
        texts.append(note)
    keep_plain(texts)
    ax.tick_params(labelsize=8.5)
    if not solid:
        ax.spines[["top", "right"]].set_visible(False)
    finished: Axes = ax
    return finished


def name_ticks(axis: Any, names: Sequence[str]) -> None:
    axis.set_ticks(range(len(names)), [shortened(name) for name in names])
    keep_plain(axis.get_ticklabels())


def key(name: str, color: Any, marker: str = "o", **style: Any) -> tuple[str, Line2D]:
    """An entry for `add_legend`."""
    return name, Line2D([], [], **{"color": color, "marker": marker, "ls": "none", **style})


def add_legend(
    ax: Any, keys: Sequence[tuple[str, Line2D]], title: str = "", **placement: Any
) -> None:
    """A legend of plain text, to the right of the axes unless `placement` says otherwise."""
    placement = placement or {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    legend = ax.legend(
        [handle for _, handle in keys],
        [""] * len(keys),  # matplotlib would leave out a name that starts with an underscore
        title=title,
        fontsize=8.5,
        title_fontsize=9,
        alignment="left",
        frameon=False,
        handletextpad=0.5,
        **placement,
    )
    for text, (name, _) in zip(legend.get_texts(), keys, strict=True):
        text.set_text(name)
    keep_plain([*legend.get_texts(), legend.get_title()])


def check_picture_path(path: PathLike) -> str:
    """Refuse a file name that `save` would refuse, before any work is done.

    Returns:
        The format: `"png"`, `"svg"` or `"pdf"`.
    """
    extension = Path(path).suffix.lower().removeprefix(".")
    if extension not in _FORMATS:
        raise InputError(f"Cannot draw to {path}: end the name with .png, .svg or .pdf.")
    return extension


def save(ax: Axes, path: PathLike) -> None:
    """Write the figure that holds `ax`. The file appears whole or not at all.

    Args:
        ax: What a chart function returned.
        path: A name ending in `.png`, `.svg` or `.pdf`.
    """
    extension = check_picture_path(path)
    figure: Any = ax.figure.figure
    with atomic_write(path) as stream:
        figure.savefig(stream, format=extension, metadata=_FORMATS[extension])
