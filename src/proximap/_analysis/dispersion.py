"""The test of whether groups are equally spread out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from proximap._analysis.algebra import f_ratio, standardized
from proximap._analysis.contrasts import pairwise_contrasts
from proximap._analysis.metadata import Grouping
from proximap._analysis.partition import remove_span
from proximap._analysis.results import DispersionResult
from proximap._analysis.study import Study
from proximap._runtime.errors import InputError, check_choice, name_some
from proximap._runtime.pool import run_blocks, running
from proximap._runtime.types import Array
from proximap._sources.intake import Distance, Standardize, complete_source

_MOST_STEPS = 5000
_ROUNDING = 1e-12


def spatial_median(points: Array) -> Array:
    """The place with the least sum of distances to centred points.

    Weiszfeld's iteration, with Vardi and Zhang's step where it stands on a point.
    """
    place, close = np.zeros(points.shape[1]), _ROUNDING * np.abs(points).max(initial=0.0)
    for _ in range(_MOST_STEPS):
        offsets = points - place
        lengths = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        weights = 1 / np.where(lengths > close, lengths, np.inf)
        pull, held = weights @ offsets, np.sum(lengths <= close)
        if (force := np.linalg.norm(pull)) <= held + _ROUNDING * len(points):
            break
        place = place + (1 - held / force) * pull / weights.sum()
    return place


def _squares_to_medians(study: Study, groups: list[Array]) -> Array:
    """Squared distances on the axes of positive eigenvalues, less those on the negative ones."""
    study.reserve(80)
    n, inner = study.source.n, study.halved_squares()
    remove_span(inner, np.full((n, 1), n**-0.5))
    values, vectors = np.linalg.eigh(inner)
    squares = np.zeros(n)

    def measure(members: Array) -> None:
        for sign in (1, -1):
            kept = sign * values > _ROUNDING * values[-1]
            points = vectors[np.ix_(members, kept)] * np.sqrt(sign * values[kept])
            points -= points.mean(axis=0)
            squares[members] += sign * np.sum((points - spatial_median(points)) ** 2, axis=1)

    run_blocks(measure, groups)
    return squares


def _squares_to_centroids(study: Study, groups: list[Array]) -> Array:
    """The same for centroids, which follow from each group's own dissimilarities."""
    study.reserve(40)
    halved, squares = study.halved_squares(), np.empty(study.source.n)
    for members in groups:
        means = halved[np.ix_(members, members)].mean(axis=1)
        squares[members] = means.mean() - 2 * means
    return squares


_CENTRES = {"median": _squares_to_medians, "centroid": _squares_to_centroids}


def _f_values(
    study: Study, distances: Array, grouping: Grouping, members: Array | None = None
) -> Array | None:
    if grouping.sizes.max() < 3:  # two objects are equally far from their centre
        return None
    chosen = distances if members is None else distances[members]
    centred, spread = standardized(chosen[:, None])
    centred *= spread > 1e-9 * chosen.max()  # differences that are only rounding
    between = study.permuted(lambda orders: grouping.between_squares(centred[orders]), members)
    return f_ratio(between, 1 - between, grouping.df, grouping.residual_df)


def dispersion(
    data: Any,
    groups: Any,
    permutations: int = 999,
    seed: int = 0,
    *,
    metadata: Any = None,
    center: str = "median",
    strata: Any = None,
    pairwise: bool = False,
    distance: Distance = None,
    distance_options: Mapping[str, Any] | None = None,
    standardize: Standardize = None,
    symmetrize: bool | str | None = None,
    fill: float | str | None = None,
    threads: int | None = None,
) -> DispersionResult:
    """Test whether groups differ in spread, by each object's distance to its group's centre.

    Squared distances along axes with negative eigenvalues are subtracted. The other options are
    those of `px.permanova`.

    Args:
        data: Dissimilarities with no pair missing, or features with `distance`.
        groups: One value for each object, or the name of a column of `metadata`. It is always
            taken as categorical.
        center: `"median"`, the spatial median, needs all principal coordinates and so time in
            n³. `"centroid"` needs n².

    Returns:
        The F `statistic`, its `p_value`, a `table` of the groups and each object's `distances`.
    """
    from scipy.special import fdtrc

    check_choice("center", center, _CENTRES)
    with running(threads):
        source = complete_source(
            data, distance, distance_options, standardize, symmetrize, fill, seed
        )
        study = Study.of(source, metadata, strata, permutations, seed)
        grouping, contrasts = study.grouping(groups), None
        members = [np.flatnonzero(grouping.codes == code) for code in range(grouping.df + 1)]
        squares = _CENTRES[center](study, members)
        distances = np.sqrt(squares.clip(min=0)) * source.unit
        if (statistics := _f_values(study, distances, grouping)) is None:
            raise InputError(
                f"No group of {grouping.name!r} has 3 objects, so their spreads cannot be compared."
            )
        if pairwise:
            contrasts = pairwise_contrasts(
                study, grouping, "dispersion", "F", lambda *pair: _f_values(study, distances, *pair)
            )
    p_parametric = float(fdtrc(grouping.df, grouping.residual_df, statistics[0]))
    notes = [
        f"Distances to the {center}s of {grouping.name!r}. F has {grouping.df} and "
        f"{grouping.residual_df} degrees of freedom; the parametric p is {p_parametric:.4g}."
    ]
    if negative := int(np.sum(squares < -_ROUNDING)):
        notes.append(f"Squared distances below zero are taken as zero: {negative:,} of them.")
    sizes, means = grouping.sizes.tolist(), grouping.means(distances[:, None])[:, 0].tolist()
    if small := [level for level, size in zip(grouping.levels, sizes, strict=True) if size < 3]:
        notes.append(f"Spread is understated in groups of under 3 objects: {name_some(small)}.")
    return DispersionResult(
        name="Dispersion",
        statistic_name="F",
        columns=("Group", "Objects", "Mean distance"),
        rows=tuple(zip(grouping.levels, sizes, means, strict=True)),
        pairwise=contrasts,
        distances=distances,
        groups=tuple(grouping.levels[code] for code in grouping.codes),
        labels=source.labels,
        p_parametric=p_parametric,
        **study.outcome(statistics, *notes),
    )
