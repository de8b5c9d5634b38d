"""Telling a matrix of proximities from a table of features."""

from collections.abc import Mapping
from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np

from proximap._data.coercion import (
    LAZY_LIBRARIES,
    as_table,
    holds_vectors,
    library_of,
    numeric_array,
)
from proximap._data.labels import Positions, is_labelled, join, unique_labels
from proximap._data.matrix import GATHERED_UP_TO, Matrix, refuse_remote
from proximap._data.rows import is_dask, is_lazy, is_sparse
from proximap._data.table import Table
from proximap._runtime.errors import InputError, import_extra
from proximap._runtime.progress import notice


def objects_in_condensed(length: int, origin: str) -> int:
    n = (1 + isqrt(1 + 8 * length)) // 2
    if n * (n - 1) // 2 != length:
        raise InputError(
            f"A condensed vector has n(n-1)/2 values, but {origin} has {length:,}: "
            f"{n} objects need {n * (n - 1) // 2:,} and {n + 1} need {n * (n + 1) // 2:,}."
        )
    return n


def _labels_in_text(table: Table) -> Table:
    """A frame with no index, as in Polars, carries a matrix's labels in a text column."""
    if len(table.text) == 1 and not is_labelled(table.labels) and is_labelled(table.columns):
        (names,) = table.text.values()
        if set(names) <= set(table.columns):
            labels = unique_labels(names, table.origin)
            return replace(table, labels=labels, text={}, order=(), index=None)
    return table


def _matrix_in(table: Table) -> Matrix | None:
    """The matrix that a table holds, or `None` when it is a table of features."""
    rows, columns, values = table.labels, table.columns, table.values
    if is_lazy(values) and not table.unread and len(rows) <= 2 * len(columns):
        rows, values = tuple(rows) if is_labelled(rows) else rows, values.lazy
    elif table.text or not isinstance(values, np.ndarray):
        return None
    if is_labelled(rows) and is_labelled(columns):
        shared = set(rows) & set(columns)
        if len(shared) == len(rows) == len(columns):
            if tuple(rows) != tuple(columns):
                values = values[:, join(rows, columns, table.origin)]
        elif len(rows) == len(columns) or 2 * len(shared) > max(len(rows), len(columns)):
            try:
                join(columns, rows, f"the rows of {table.origin}")
                join(rows, columns, f"the columns of {table.origin}")
            except InputError as error:
                raise InputError(f"{error} If these are features, give distance=.") from None
    if len(rows) != len(columns):
        return None
    named_by_columns = is_labelled(columns) and not is_labelled(rows)
    labels, index = (columns, None) if named_by_columns else (rows, table.index)
    return Matrix("dissimilarity", values, labels, table.origin, index=index)


def _dataset(data: Any, origin: str) -> Matrix | Table:
    if isinstance(data, Matrix | Table):
        return data
    if library_of(data) == "skbio" and hasattr(data, "ids"):
        return Matrix("dissimilarity", data.data, unique_labels(data.ids, origin), origin)
    if holds_vectors(data):
        return as_table(data, origin)
    if library_of(data) in LAZY_LIBRARIES and not hasattr(data, "columns"):
        import_extra("dask", "dask")
        from proximap._data.lazy_inputs import dask_array

        data = dask_array(data, origin)
        if data.ndim == 1:
            raise InputError(
                f"A Dask or Zarr matrix must be square, and {origin} is a vector. For a condensed "
                "matrix pass it as a NumPy array; for one feature give distance= (--distance)."
            )
        if data.shape == (len(data), len(data)):
            return Matrix("dissimilarity", data, Positions(len(data)), origin)
    elif not (isinstance(data, Mapping) or hasattr(data, "columns") or is_sparse(data)):
        data = numeric_array(data, origin)
        if data.ndim == 1:
            n = objects_in_condensed(len(data), origin)
            return Matrix("dissimilarity", data, Positions(n), origin)
    table = as_table(data, origin)
    if is_sparse(table.values) and len(table) == len(table.columns):
        raise InputError(
            "A square sparse matrix may be features or a graph. For features give distance=; "
            "for known pairs pass px.Matrix.from_sparse(graph)."
        )
    matrix = _matrix_in(_labels_in_text(table))
    return table if matrix is None else matrix


def as_dataset(data: Any, origin: str = "the input") -> Matrix | Table:
    """Take a square array or a vector as dissimilarities, and any other table as features."""
    found = _dataset(data, origin)
    if isinstance(found, Table) or not is_dask(found.values) or len(found) > GATHERED_UP_TO:
        return found
    from proximap._data.lazy_inputs import block_values

    notice(f"a matrix of only {len(found):,} objects is solved in this process.")
    return replace(found, values=block_values(found.values.compute()))


def as_matrix(data: Any, origin: str = "the input") -> Matrix:
    """Take `data` as proximities, refusing a table."""
    dataset = as_dataset(data, origin)
    if isinstance(dataset, Table):
        raise InputError(
            f"Expected a square matrix or a condensed vector for {dataset.origin}, not a table of "
            f"{len(dataset):,} rows and {len(dataset.names):,} columns."
        )
    if is_dask(dataset.values):
        refuse_remote(len(dataset), f"This use of {dataset.origin}")
    return dataset
