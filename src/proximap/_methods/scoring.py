"""Stress of any map, and by number of dimensions."""

from collections.abc import Iterable
from typing import Any

from proximap._methods.common import check_dimension, require_spread
from proximap._methods.stress import metric, nonmetric
from proximap._methods.stress_options import INPUT_OPTIONS, given_points
from proximap._methods.stress_routes import served
from proximap._runtime.errors import InputError, check_choice, quietly, warn
from proximap._runtime.pool import running
from proximap._sources.intake import take
from proximap._sources.matrices import weight_source
from proximap._stress.model import SCALINGS, TIES, Model, Weighting
from proximap._stress.scoring import score
from proximap._stress.starts import with_axes


def stress(
    data: Any,
    coordinates: Any,
    scaling: str,
    *,
    ties: str = "primary",
    weights: Any = None,
    threads: int | None = None,
    **input_options: Any,
) -> float:
    """Kruskal's stress-1 of any map, over all pairs. The map's size and position do not matter.

    Args:
        data: As for `px.metric`.
        coordinates: A map, a labelled table or an n × k array.
        scaling: `"ratio"`, `"interval"`, `"spline"` or `"ordinal"`.
        ties: As for `px.nonmetric`.
        weights: As for `px.metric`.
        threads: As for `px.classical`.
        **input_options: `distance`, `distance_options`, `standardize`, `symmetrize` and `fill`.
    """
    check_choice("scaling", scaling, SCALINGS)
    check_choice("ties", ties, TIES)
    with running(threads):
        taken = take(data, **input_options)
        source, points = taken.source, given_points(coordinates, taken, "the coordinates")
        require_spread(source.largest)
        if not points.any():
            raise InputError("All points are on one spot, so the map has no stress.")
        given = weight_source(weights, source)
        model = Model(scaling, ties if scaling == "ordinal" else "primary")
        return score(served(source, model), points, model, Weighting(given)).stress


def stress_by_dimension(
    data: Any, dimensions: Iterable[int] = range(1, 7), *, scaling: str = "ordinal", **options: Any
) -> dict[int, float]:
    """The lowest stress-1 found for each number of dimensions. Look for the elbow.

    Args:
        data: As for `px.metric`.
        dimensions: The values of k to try. Those of n and above are left out.
        scaling: `"ordinal"`, `"ratio"`, `"interval"` or `"spline"`.
        **options: Any other option of `px.nonmetric` or `px.metric`.
    """
    check_choice("scaling", scaling, SCALINGS)
    method = nonmetric if scaling == "ordinal" else metric
    options |= {} if scaling == "ordinal" else {"scaling": scaling}
    found: dict[int, float] = {}
    last = None
    with running(options.get("threads")), quietly():
        taken = take(data, **{name: options[name] for name in INPUT_OPTIONS if name in options})
        n = taken.n
        for k in sorted({check_dimension(k, k + 1) for k in dimensions if k < n}):
            fit = method(taken, k, **options)
            if last is not None and (fit.stress or 0) > (last.stress or 0):  # a local minimum
                grown = with_axes(last.coordinates.T, k, jolt=0.0).T
                from_last: dict[str, Any] = {"init": grown, "starts": 1}
                fit = method(taken, k, **options | from_last)
            found[k], last = min([fit.stress or 0.0, *found.values()]), fit
    # Below two pairs for each coordinate, even noise fits well.
    if loose := [k for k, value in found.items() if value < 0.01 and n - 1 < 4 * k]:
        warn(f"{n} objects fit almost any data in {loose[0]} or more dimensions. Choose fewer.")
    return found
