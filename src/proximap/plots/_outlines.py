"""Ellipses and hulls, in one to three dimensions."""

from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from proximap._runtime.errors import InputError
from proximap._runtime.types import Array
from proximap.plots._paint import Paint

_CHI_SQUARE_95 = {1: 3.841458820694124, 2: 5.991464547107979, 3: 7.814727903251179}
_TURN = np.linspace(0, 2 * np.pi, 97)[:, None]


def _ellipse(centre: Array, covariance: Array) -> list[Array]:
    """The curves around 95% of a normal distribution: one for each pair of principal axes."""
    variances, directions = np.linalg.eigh(covariance)
    radii = (directions * np.sqrt(np.maximum(variances, 0) * _CHI_SQUARE_95[len(centre)])).T
    if len(centre) == 1:
        return [np.array([centre - radii[0], centre + radii[0]])]
    return [centre + np.cos(_TURN) * a + np.sin(_TURN) * b for a, b in combinations(radii, 2)]


def _hull(points: Array) -> list[Array]:
    from scipy.spatial import ConvexHull

    n, k = points.shape
    if k == 1:
        return [np.array([points.min(axis=0), points.max(axis=0)])]
    if n <= k:
        return [np.array(pair) for pair in combinations(points, 2)]
    unit = (points - points.mean(axis=0)) / (np.ptp(points, axis=0).max() or 1.0)
    # "QJ" lets Qhull take points that coincide or lie on a line.
    hull = ConvexHull(unit, qhull_options="QJ")
    if k == 2:
        return [points[hull.vertices]]
    return [points[[*face, face[0]]] for face in hull.simplices]


def _outline(points: Array, kind: str) -> list[Array]:
    """The curves of a group's `"hull"` or `"ellipse"`. An ellipse needs three objects."""
    if kind == "hull":
        return _hull(points)
    if len(points) < 3:
        return []
    return _ellipse(points.mean(axis=0), np.atleast_2d(np.cov(points.T)))


def draw_outlines(ax: Any, curves: list[Array], colors: Any, gid: str) -> None:
    if not curves:
        return
    if ax.name == "3d":
        wires = Line3DCollection(curves, colors=colors, linewidths=0.6, alpha=0.6, gid=gid)
        ax.add_collection(wires, autolim=False)
        ax.auto_scale_xyz(*np.vstack(curves).T, had_data=True)
        return
    if curves[0].shape[1] == 1:
        height = [-1, -1, 1, 1]
        curves = [np.column_stack([ends[[0, 1, 1, 0], 0], height]) for ends in curves]
    faces, edges = to_rgba_array(colors, 0.1), to_rgba_array(colors, 0.85)
    shapes = PolyCollection(curves, facecolors=faces, edgecolors=edges, linewidths=0.9)
    shapes.set(zorder=0.8, gid=gid)
    ax.add_collection(shapes)


def group_outlines(
    coordinates: Array, shown: list[int], paint: Paint, kind: str | None
) -> tuple[list[Array], list[Array]]:
    if kind is None:
        return [], []
    if paint.classes is None:
        raise InputError("groups= (--groups) outlines classes. Name them with color= (--color).")
    found = [
        (curve, paint.palette[code])
        for code in range(paint.classes.proper)
        for curve in _outline(coordinates[paint.codes == code][:, shown], kind)
    ]
    return [curve for curve, _ in found], [color for _, color in found]


def region_outlines(
    coordinates: Array, shown: list[int], paint: Paint, regions: Any
) -> tuple[list[Array], list[Array]]:
    if regions is None:
        return [], []
    own = getattr(regions, "map", None)
    if own is None or not np.array_equal(own.coordinates, coordinates):
        raise InputError(
            "regions= takes the result of px.bootstrap or px.jackknife for this very map. "
            "Draw its own map, with px.plots.stability(result)."
        )
    found = [
        (curve, paint.palette[code])
        for centre, covariance, code in zip(
            coordinates, regions.covariances, paint.codes, strict=True
        )
        for curve in _ellipse(centre[shown], covariance[np.ix_(shown, shown)])
    ]
    return [curve for curve, _ in found], [color for _, color in found]
