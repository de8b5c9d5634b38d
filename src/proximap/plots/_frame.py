"""The size of a map's figure, and its limits at equal scale."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from proximap._runtime.types import Array


def figure_size(points: Array, k: int, beside: bool, keys: int) -> tuple[float, float]:
    """Inches, following the shape of the map so that equal scale leaves little empty."""
    width, height = (np.ptp(column) for column in points.T[:2])
    tall = {1: 2.0, 3: 5.0}.get(k) or 5.6 * np.clip(height / (width or 1), 0.55, 1)
    return 6.4 + 1.3 * beside, max(float(tall) + 1.1, 0.19 * keys + 1.2)


def set_frame(ax: Any, k: int, margin: float) -> None:
    if k == 3:
        limits = np.array([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()])
        sides = np.ptp(limits, axis=1)
        sides = np.maximum(sides, 0.4 * sides.max())
        x, y, z = limits.mean(axis=1, keepdims=True) + sides[:, None] * (-0.5, 0.5)
        ax.set(xlim=x, ylim=y, zlim=z)
        ax.set_box_aspect(sides, zoom=0.86)
        for axis, side in zip((ax.xaxis, ax.yaxis, ax.zaxis), sides, strict=True):
            axis.set_pane_color("#f8f8f8")
            axis.set_major_locator(
                MaxNLocator(int(5 * side / sides.max()) + 2, steps=[1, 2, 5, 10])
            )
            axis.labelpad = 8
        return
    ax.margins(margin)
    ax.autoscale()
    if k == 1:
        ax.set(ylim=(-1.2, 1.2), yticks=[])
        ax.spines["left"].set_visible(False)
        return
    width, height = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    if width < 1e-25:  # matplotlib's own equal scale takes no length for less than 1e-30
        ax.set_box_aspect(height / width)
        return
    # Axes that share their limits with others can only change their box.
    shares = ax.get_shared_x_axes().get_siblings(ax) + ax.get_shared_y_axes().get_siblings(ax)
    ax.set_aspect("equal", adjustable="box" if len(shares) > 2 else "datalim")
