"""Parquet features for a cluster: each row group is read by the worker that needs it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from proximap._data.labels import Positions, is_labelled
from proximap._data.lazy_rows import LazyLabels, LazyRows
from proximap._data.table import Table
from proximap._formats.parquet_rows import ParquetRows, RowGroup
from proximap._runtime.errors import InputError
from proximap._runtime.parts import Parts
from proximap._runtime.types import Array


def _alone(group: RowGroup) -> RowGroup:
    """The group as a worker gets it: by its full path, and without its whole file's metadata."""
    assert isinstance(group.file, Path)
    return RowGroup(group.file.resolve(), None, group.number, 0, group.stop - group.start)


def _numbers(store: ParquetRows, group: RowGroup) -> Array:
    return replace(store, groups=[group])[:]


def _labels(group: RowGroup, field: str, first_row: int, origin: str) -> Array:
    try:
        cells = group.written(field)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {origin}: {error}") from error
    if "" in cells:
        raise InputError(
            f"In {origin}, row {first_row + cells.index('') + 1} has no label in {field!r}. Fill "
            "it in, or choose another column with label_column= (--label-column)."
        )
    return np.array(cells, object)


def partitioned(head: Table, groups: Sequence[RowGroup], fields: Sequence[str]) -> Table:
    """The whole table, laid out as its first rows were. `fields` are all that the files have."""
    store, sizes = replace(head.values, groups=[]), tuple(g.stop - g.start for g in groups)
    parts = Parts.made(_numbers, [(store, _alone(group)) for group in groups])
    labels: Sequence[str] = Positions(sum(sizes))
    if is_labelled(head.labels):
        others = (name for name in fields if name not in store.fields and name not in head.text)
        first = list(head.labels[: sizes[0]])
        field = next(name for name in others if groups[0].written(name) == first)
        calls = [(_alone(group), field, group.start, head.origin) for group in groups]
        labels = LazyLabels(Parts.made(_labels, calls), sizes)
        labels.require_unique(head.origin)
    rows = LazyRows(parts, sizes, (len(store.kept),), store.dtype)
    return replace(head, values=rows, labels=labels, text={}, order=(), unread=tuple(head.text))
