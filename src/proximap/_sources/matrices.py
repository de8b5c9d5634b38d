"""From a user's matrix to a checked source: conversion, symmetry and the filling of gaps."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from proximap._data.datasets import as_matrix
from proximap._data.labels import join
from proximap._data.matrix import Matrix, PairList, refuse_remote
from proximap._data.rows import is_dask
from proximap._runtime.errors import InputError, check_choice
from proximap._runtime.memory import fits_in_memory, require_memory
from proximap._runtime.pool import run_blocks
from proximap._runtime.types import Array
from proximap._sources import checks
from proximap._sources.graph import complete_by_paths
from proximap._sources.source import ListSource, Source, StoredSource, StreamedSource
from proximap._sources.survey import first_unequal

_LIST_DENSITY = 0.15  # with more of the pairs known, tiles beat a list
_FOLDS: dict[str, Callable[[Array, Array], Any]] = {
    "mean": lambda upper, lower: np.fmin(upper, lower) / 2 + np.fmax(upper, lower) / 2,
    "min": np.fmin,
    "max": np.fmax,
    "upper": lambda upper, lower: upper,
    "lower": lambda upper, lower: lower,
}


def as_dissimilarities(matrix: Matrix) -> Matrix:
    """Convert similarities whose scale is known, and refuse the others."""
    if matrix.kind == "dissimilarity":
        return matrix
    if matrix.conversion is None:
        raise InputError(
            f"There are similarities in {matrix.origin}, and a map needs dissimilarities. Convert "
            "them with px.from_similarities(data, method) or --from-similarity METHOD: 'reverse' "
            "for ratings, 'correlation' for correlations, or the top of the scale, such as 1."
        )
    from proximap._measures.similarities import from_similarities

    return from_similarities(matrix, matrix.conversion)


def _unchecked_source(values: Any, matrix: Matrix) -> Source:
    labels = matrix.labels
    if isinstance(values, PairList):
        listed = ListSource(values, labels)
        if len(values.values) < _LIST_DENSITY * listed.pair_count and len(values.values):
            return listed
        return StoredSource(listed.condensed(), labels)
    if values.ndim == 2 and values.flags.f_contiguous:
        values = values.T
    if values.dtype in (np.float32, np.float64) and values.flags.c_contiguous:
        return StoredSource(values, labels)
    large = values.size > 1 << 24
    if values.ndim == 2 and large and (_is_mapped(values) or not fits_in_memory(8 * values.size)):
        return StreamedSource(labels, lambda *place: values[place], lambda *pair: values[pair])
    require_memory(8 * values.size, f"Converting {matrix.origin}", "Store it as float32.")
    narrow = values.dtype.itemsize <= 2 and large
    return StoredSource(np.array(values, np.float32 if narrow else np.float64, order="C"), labels)


def _is_mapped(values: Any) -> bool:
    base = getattr(values, "base", None)
    return isinstance(values, np.memmap) or (base is not None and _is_mapped(base))


def _check_symmetry(source: Source, matrix: Matrix) -> None:
    slack = checks.rounding_slack(source, matrix)
    found = run_blocks(
        lambda place: first_unequal(source.tile(*place), source.tile(*place[::-1]), slack),
        source.layout(),
    )
    for cell in filter(None, found):
        raise checks.asymmetry_error(matrix, *cell)


def _folded(square: Array, rule: str) -> Array:
    n = len(square)
    require_memory(4 * n * n, f"Symmetrising {n:,} objects", "Store the matrix symmetric.")
    vector, end = np.empty(n * (n - 1) // 2), 0
    for row in range(n - 1):
        halves = square[row, row + 1 :].astype(float), square[row + 1 :, row].astype(float)
        start, end = end, end + n - 1 - row
        vector[start:end] = _FOLDS[rule](*halves)
    return vector


def _remote_source(matrix: Matrix, symmetrize: bool | str | None) -> Source:
    from proximap._sources.remote import RemoteSource

    if symmetrize:
        remedy = "Pass (D + D.T) / 2 with a zero diagonal."
        refuse_remote(len(matrix), "symmetrize= (--symmetrize)", remedy)
    source = RemoteSource(matrix.values, matrix.labels)
    source.check(matrix)
    checks.check_range(source, matrix)
    source.notes = matrix.notes
    return source


def checked_source(
    matrix: Matrix, symmetrize: bool | str | None = None, *, any_diagonal: bool = False
) -> Source:
    """The source of a matrix that is symmetric, finite and not negative."""
    values, notes = matrix.values, list(matrix.notes)
    if matrix.sources is not None:
        raise InputError(
            f"There are {len(matrix.sources)} sources in {matrix.origin}. Use px.individual "
            "(proximap individual), or leave out source_column= (--source-column) to average them."
        )
    if is_dask(values):
        return _remote_source(matrix, symmetrize)
    square = not isinstance(values, PairList) and values.ndim == 2
    if symmetrize:
        rule = "mean" if symmetrize is True else str(symmetrize)
        check_choice("symmetrize", rule, _FOLDS)
        if square:
            values, square = _folded(np.asarray(values), rule), False
            notes.append(f"Symmetrised ({rule} of the two halves), with the diagonal set to 0.")
    source = _unchecked_source(values, matrix)
    if square:
        if not any_diagonal:
            checks.check_diagonal(np.diagonal(values).astype(np.float64), source, matrix)
        _check_symmetry(source, matrix)
        if matrix.rounding and not np.array_equal(values, values.T, equal_nan=True):
            source = StoredSource(_folded(values, "mean"), matrix.labels)
    checks.check_range(source, matrix)
    source.notes = tuple(notes)
    return source


def filled(source: Source, fill: float | str | None, absent_means_far: bool) -> Source:
    """The source with its missing pairs treated as `fill` says."""
    if isinstance(fill, str):
        check_choice("fill, if not a number,", fill, ["shortest-path", "missing"])
    elif fill is not None and not (isinstance(fill, Real) and 0 <= fill < np.inf):
        raise InputError(f"fill must be a dissimilarity, finite and not negative, not {fill!r}.")
    missing = source.survey.missing
    if missing and fill is None and absent_means_far:
        raise InputError(
            f"{missing:,} pairs, such as {checks.first_pair(source, np.isnan)[0]}, are absent, "
            "which in this format means beyond a cutoff: far apart, not unknown. Say what they "
            f"are with fill= (--fill): a value (the largest present is {source.largest:g}), "
            "'shortest-path', or 'missing' to leave them out."
        )
    if not missing or fill is None or fill == "missing":
        return source
    if not source.local:
        refuse_remote(source.n, "fill= (--fill)", "px.metric leaves missing pairs out.")
    if isinstance(fill, str):
        complete, how = complete_by_paths(source), "shortest paths"
    else:
        vector = np.nan_to_num(source.condensed(), copy=False, nan=fill)
        complete, how = StoredSource(vector, source.labels), f"{fill:g}"
    complete.notes = (*source.notes, f"{missing:,} absent pairs filled with {how}.")
    return complete


def weight_source(given: Any, source: Source) -> Source | None:
    """The user's pair weights, if any, checked and put in the order of the source's objects."""
    if given is None:
        return None
    weights = as_matrix(given, "the weights")
    if not source.local:
        refuse_remote(source.n, "Weighting pairs", "A pair that is NaN is left out there.")
    order = join(source.labels, weights.labels, weights.origin)
    try:
        found = checked_source(weights, any_diagonal=True)
    except InputError as error:
        reason = str(error).partition(". ")[0]
        raise InputError(f"{reason}. Weights must be symmetric, finite and not negative.") from None
    if found.n == source.n and (order == np.arange(source.n)).all():
        return found
    if not isinstance(found, ListSource):
        return StoredSource(found.square()[np.ix_(order, order)], source.labels)
    position = np.full(found.n, -1)
    position[order] = np.arange(source.n)
    one, other = position[found.known.first], position[found.known.second]
    values = np.where(np.minimum(one, other) < 0, np.nan, found.known.values)
    known = PairList.averaging(one, other, values, source.n)
    return _unchecked_source(known, replace(weights, labels=source.labels))
