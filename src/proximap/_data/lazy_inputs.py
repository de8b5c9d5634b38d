"""Dask arrays and frames, and Zarr arrays, as a `Table` that nothing has gathered."""

from typing import Any

import numpy as np

from proximap._data.labels import Positions, unique_labels
from proximap._data.lazy_rows import LazyLabels, LazyRows
from proximap._data.rows import dense, is_dask
from proximap._data.table import Table
from proximap._runtime.errors import InputError
from proximap._runtime.parts import Parts
from proximap._runtime.types import Array


def block_values(block: Any) -> Array:
    """A Dask array's block, which may be masked or sparse, as a plain array."""
    if np.ma.isMaskedArray(block):
        return np.asarray(np.ma.filled(block.astype(np.result_type(block, np.float32)), np.nan))
    return dense(block)


def dask_array(data: Any, origin: str) -> Any:
    """A Dask or Zarr array as a Dask array of real numbers, with known chunks."""
    if not is_dask(data):
        from proximap._data.zarr_arrays import whole_array

        data = whole_array(data, origin)
    if data.dtype.kind not in "biuf":
        raise InputError(f"Expected real numbers for {origin}, not {data.dtype}.")
    return data.copy().compute_chunk_sizes() if np.isnan(data.shape).any() else data


def _array_table(array: Any, origin: str) -> Table:
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or not array.size:
        raise InputError(f"Expected rows and columns in {origin}, not the shape {array.shape}.")
    rows, (n, width) = LazyRows.of_array(array, block_values), array.shape
    return Table("features", rows, Positions(n), Positions(width), origin=origin)


def _extent(frame: Any) -> tuple[int, int | None]:
    """A partition's length, and its first row number if the index only counts rows."""
    index = frame.index
    counts = index.name is None and index.dtype.kind in "iu" and (np.diff(index) == 1).all()
    return len(index), int(index[0]) if counts and len(index) else None


def _numbers(frame: Any, columns: Array, dtype: Any) -> Array:
    return np.asarray(frame.iloc[:, columns].to_numpy(dtype, na_value=np.nan))


def _index(frame: Any) -> Array:
    return np.array(list(map(str, frame.index)), object)


def _frame_table(frame: Any, origin: str) -> Table:
    frames = Parts.of_collection(frame)
    extents = frames.visit(_extent, dict.fromkeys(range(len(frames)), ()))
    filled = {number: extent for number, extent in enumerate(extents) if extent[0]}
    numeric = np.flatnonzero([dtype.kind in "biuf" for dtype in frame.dtypes])
    if not filled or not numeric.size:
        raise InputError(f"There are no {'numeric columns' if filled else 'rows'} in {origin}.")
    sizes, firsts = zip(*filled.values(), strict=True)
    dtype = np.dtype("f4" if all(frame.dtypes.iloc[numeric] == "float32") else "f8")
    parts = Parts.made(_numbers, [(frames[number], numeric, dtype) for number in filled])
    rows = LazyRows(parts, sizes, (len(numeric),), dtype)
    labels: Any = Positions(sum(sizes))
    # Dask's default index starts again in each partition.
    if any(first not in (0, span.start) for first, span in zip(firsts, rows.spans, strict=True)):
        parts = Parts.made(_index, [(frames[number],) for number in filled])
        labels = LazyLabels(parts, sizes)
        labels.require_unique(origin)
    names = unique_labels(frame.columns, origin, "column name")
    columns: Any = tuple(names[position] for position in numeric)
    unread = tuple(names[position] for position in np.setdiff1d(range(len(names)), numeric))
    if not unread and list(frame.columns) == list(range(len(names))):
        columns = Positions(len(names))
    return Table("features", rows, labels, columns, origin=origin, unread=unread)


def lazy_table(data: Any, origin: str) -> Table:
    if not hasattr(data, "divisions"):
        return _array_table(dask_array(data, origin), origin)
    return _frame_table(data if data.ndim == 2 else data.to_frame(), origin)
