"""Several sources' dissimilarities between the same objects, checked and lined up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from proximap._data.datasets import as_matrix
from proximap._data.labels import join, unique_labels
from proximap._data.matrix import Matrix
from proximap._runtime.errors import InputError
from proximap._runtime.memory import require_memory
from proximap._runtime.types import Array
from proximap._sources.matrices import as_dissimilarities, checked_source, filled


@dataclass(frozen=True, eq=False)
class Respondents:
    names: tuple[str, ...]
    labels: Sequence[str]
    values: Array  # sources × pairs, in SciPy's order, with NaN for missing
    notes: tuple[str, ...]
    index: Any


def has_sources(data: Any) -> bool:
    """Whether `data` is several matrices rather than one, or a table."""
    if isinstance(data, Mapping | list | tuple) and data:
        first = next(iter(data.values() if isinstance(data, Mapping) else data))
        return isinstance(first, Matrix) or np.ndim(first) == 2
    return getattr(data, "sources", None) is not None or getattr(data, "ndim", 0) == 3


def _named_matrices(data: Any) -> tuple[dict[str, Matrix], tuple[str, ...]]:
    if isinstance(data, Matrix) and data.sources is not None:
        whole = as_dissimilarities(data)
        parts = zip(data.sources, whole.values, strict=True)
        return {
            name: replace(whole, values=values, sources=None, origin=f"source {name!r}")
            for name, values in parts
        }, whole.notes
    if not (isinstance(data, Mapping | list | tuple) or getattr(data, "ndim", 0) == 3):
        raise InputError(
            "Give one matrix for each source: a list, a mapping by name, a sources × n × n array, "
            "or a file of ratings read with source_column= (--source-column)."
        )
    names = unique_labels(data if isinstance(data, Mapping) else range(len(data)), "the sources")
    parts = zip(names, data.values() if isinstance(data, Mapping) else data, strict=True)
    return {
        name: as_dissimilarities(as_matrix(each, f"source {name!r}")) for name, each in parts
    }, ()


def respondents(data: Any, symmetrize: bool | str | None = None) -> Respondents:
    matrices, notes = _named_matrices(data)
    if len(matrices) < 2:
        raise InputError("At least 2 sources are needed. For one matrix use px.metric.")
    leader = next(iter(matrices.values()))
    first, second = np.triu_indices(len(leader), 1)
    require_memory(150 * len(matrices) * len(first), f"{len(matrices):,} sources", "Use fewer.")
    values = np.empty((len(matrices), len(first)))
    for row, matrix in zip(values, matrices.values(), strict=True):
        join(matrix.labels, leader.labels, leader.origin)
        order = join(leader.labels, matrix.labels, matrix.origin)
        source = filled(checked_source(matrix, symmetrize), None, matrix.absent_means_far)
        row[:] = source.pairs(order[first], order[second])
        if not source.largest:
            raise InputError(f"There is no dissimilarity above 0 in {matrix.origin}. Leave it out.")
    taken = f"Dissimilarities between {len(leader):,} objects from {len(matrices):,} sources."
    return Respondents(tuple(matrices), leader.labels, values, (taken, *notes), leader.index)
