"""From what callers pass (arrays, frames, other libraries' objects) to a `Matrix` or a `Table`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np

from proximap._data.labels import Positions, is_labelled, join, unique_labels
from proximap._data.matrix import GATHERED_UP_TO, Matrix, refuse_remote
from proximap._data.rows import is_dask, is_lazy, is_sparse
from proximap._data.table import Table
from proximap._runtime.errors import InputError, import_extra
from proximap._runtime.progress import notice
from proximap._runtime.types import Array

_LAZY_LIBRARIES = ("dask", "zarr")


def library_of(data: object) -> str:
    """The top-level package that defines the type of `data`, without importing anything."""
    roots = [each.__module__.partition(".")[0] for each in type(data).__mro__]
    return next((root for root in roots if root in ("pandas", "polars", "skbio")), roots[0])


def numeric_array(data: Any, origin: str) -> Array:
    """`data` as an array of real numbers, without a copy where it is one. Masked cells are NaN."""
    if isinstance(data, str | bytes | os.PathLike):
        raise InputError(f"Expected numbers for {origin}, not a file name. Use px.read first.")
    if np.ma.isMaskedArray(data):
        return np.asarray(np.ma.filled(data.astype(np.float64), np.nan))
    try:
        array = np.asarray(data)
        if array.dtype.kind in "OUS":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected a regular array of numbers for {origin}: {error}.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"Expected real numbers for {origin}, not {array.dtype}.")
    return array


def _axis_labels(axis: Any, origin: str, noun: str = "label") -> Sequence[str]:
    if type(axis).__name__ == "RangeIndex" and axis.start == 0 and axis.step == 1:
        return Positions(len(axis))
    return unique_labels(axis, origin, noun)


def _frame_table(frame: Any, origin: str) -> Table:
    import pandas as pd

    names = _axis_labels(frame.columns, origin, "column name")
    dtypes = list(frame.dtypes)
    if any(dtype == np.dtype(object) for dtype in dtypes):
        frame = frame.infer_objects()
        dtypes = list(frame.dtypes)
    numeric = np.array([dtype.kind in "biuf" for dtype in dtypes], dtype=bool)
    numbers = frame if numeric.all() else frame.iloc[:, numeric]
    if numbers.shape[1] and all(isinstance(dtype, pd.SparseDtype) for dtype in numbers.dtypes):
        numbers = numbers.sparse.to_dense()
    values = numbers.to_numpy()
    if values.dtype.kind not in "biuf":
        values = numbers.to_numpy(np.float64, na_value=np.nan)
    text, levels = {}, {}
    for position in np.flatnonzero(~numeric).tolist():
        column = frame.iloc[:, position]
        strings = column.astype(str).to_numpy(object, copy=True)
        strings[column.isna().to_numpy()] = None
        text[names[position]] = strings
        if getattr(column.dtype, "ordered", False):
            levels[names[position]] = tuple(map(str, column.dtype.categories))
    return Table(
        "features",
        values,
        _axis_labels(frame.index, origin),
        tuple(names[position] for position in np.flatnonzero(numeric).tolist()) if text else names,
        text=text,
        order=tuple(names) if text else (),
        levels=levels,
        origin=origin,
        index=frame.index,
    )


def as_table(data: Any, origin: str = "the input") -> Table:
    """Take `data` as objects × columns. A vector or a series is one column."""
    if isinstance(data, Table):
        return data
    if isinstance(data, Matrix) or library_of(data) == "skbio":
        raise InputError(
            f"Expected a table of features, but {getattr(data, 'origin', origin)} holds "
            "proximities already. Leave out distance= (--distance), or give --kind features."
        )
    if library_of(data) in _LAZY_LIBRARIES:
        import_extra("dask", "dask")
        from proximap._data.lazy_inputs import lazy_table

        return lazy_table(data, origin)
    if library_of(data) == "polars":
        data = data.collect() if hasattr(data, "collect") else data
        data = data.to_pandas()
    elif isinstance(data, Mapping):
        import pandas as pd

        try:
            data = pd.DataFrame(dict(data))
        except ValueError as error:
            raise InputError(f"The columns of {origin} do not form a table: {error}.") from error
    if library_of(data) == "pandas" and hasattr(data, "iloc"):
        return _frame_table(data if data.ndim == 2 else data.to_frame(), origin)
    if is_sparse(data):
        from scipy.sparse import csr_array

        values = csr_array(data)
        numeric_array(values.data, origin)
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
    else:
        values = numeric_array(data, origin)
        values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2:
        raise InputError(f"Expected rows and columns in {origin}, not the shape {values.shape}.")
    n, width = values.shape
    return Table("features", values, Positions(n), Positions(width), origin=origin)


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
    if library_of(data) in _LAZY_LIBRARIES and not hasattr(data, "columns"):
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


def is_by_label(data: Any) -> bool:
    """Whether `data` is a mapping from labels to single values, and not one of columns."""
    return isinstance(data, Mapping) and all(
        each is None or np.isscalar(each) or not hasattr(each, "__len__") for each in data.values()
    )


def joined_columns(data: Any, labels: Sequence[str], origin: str) -> dict[str, Array]:
    """The columns of a table, frame, series or plain sequence, with rows in `labels` order.

    A mapping from labels to values is one column. Numeric columns are floats with NaN for
    missing; the others are strings with `None`.
    """
    if is_by_label(data):
        import pandas as pd

        data = pd.Series(list(data.values()), index=list(map(str, data)), name=origin)
    elif (isinstance(data, list | tuple | np.ndarray | range) and np.ndim(data) == 1) or (
        library_of(data) == "pandas" and not hasattr(data, "iloc")
    ):
        data = {origin: data}
    table = as_table(data, origin)
    rows = join(labels, table.labels, table.origin)
    return {name: table.column(name)[rows] for name in table.names}
