"""From what callers pass (arrays, frames, other libraries' objects) to a `Table`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from proximap._data.labels import Positions, join, unique_labels
from proximap._data.matrix import Matrix
from proximap._data.rows import is_sparse
from proximap._data.table import Table
from proximap._runtime.errors import InputError, import_extra
from proximap._runtime.types import Array

LAZY_LIBRARIES = ("dask", "zarr")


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


def holds_vectors(data: Any) -> bool:
    """Whether `data` is a pandas series with a vector in each cell, as embeddings often are."""
    is_series = library_of(data) == "pandas" and hasattr(data, "iloc") and data.ndim == 1
    return is_series and len(data) > 0 and np.ndim(data.iloc[0]) == 1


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
    if library_of(data) in LAZY_LIBRARIES:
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
    if holds_vectors(data):
        rows = as_table(data.tolist(), origin)
        return replace(rows, labels=_axis_labels(data.index, origin), index=data.index)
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
