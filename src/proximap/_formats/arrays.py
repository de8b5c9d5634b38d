"""NumPy's .npy, which is mapped and not loaded, and .npz. Nothing is unpickled."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from proximap._data.coercion import numeric_array
from proximap._data.datasets import objects_in_condensed
from proximap._data.labels import Positions, unique_labels
from proximap._data.matrix import Matrix
from proximap._data.table import Table
from proximap._formats import squares
from proximap._formats.matrices import refuse_square_table
from proximap._formats.request import TABLE_KINDS, Request
from proximap._runtime.errors import InputError, name_some

_LABEL_KEYS = ("labels", "ids", "names")


def _dataset(values: Any, request: Request, names: Sequence[Any] | None = None) -> Matrix | Table:
    origin, kind, shape = request.name, request.kind, values.shape
    sparse = not isinstance(values, np.ndarray)
    square = len(shape) in (2, 3) and shape[-1] == shape[-2]
    if not (square or len(shape) in (1, 2)) or 0 in shape:
        raise InputError(f"Expected a vector, a table or square matrices in {origin}, not {shape}.")
    as_table = len(shape) < 3 and (kind in TABLE_KINDS or (len(shape) == 2 and not square))
    n = shape[0] if as_table else shape[-1]
    if len(shape) == 1 and not as_table:
        n = objects_in_condensed(n, origin)
    labels = Positions(n) if names is None else unique_labels(names, origin)
    if len(labels) != n:
        raise InputError(f"{origin} has {len(labels):,} labels for {n:,} objects.")
    if as_table:
        values = values[:, None] if len(shape) == 1 else values
        return Table("features", values, labels, Positions(values.shape[1]), origin=origin)
    if sparse:
        if kind is None:
            raise InputError(
                f"The square sparse matrix in {origin} may be features or known pairs. Say which "
                'with kind= (--kind): "features", "dissimilarity" or "similarity".'
            )
        values = Matrix.from_sparse(values).values
    elif square and kind is None:
        first = values if len(shape) == 2 else values[0]
        kind = squares.kind_by_diagonal(first)
        if kind != "dissimilarity" and not squares.is_symmetric(first):
            refuse_square_table(origin)
    return Matrix(
        "similarity" if kind == "similarity" else "dissimilarity",
        values,
        labels,
        origin,
        sources=tuple(Positions(shape[0])) if len(shape) == 3 else None,
    )


def read_npy(request: Request) -> Matrix | Table:
    if request.content is None and request.path is not None:
        array = np.load(request.path, mmap_mode="r", allow_pickle=False)
    else:
        array = np.load(request.open(), allow_pickle=False)
    numbers = numeric_array(array, request.name)
    return _dataset(array if numbers.dtype == array.dtype else numbers, request)


def read_npz(request: Request) -> Matrix | Table:
    with request.open() as stream, np.load(stream, allow_pickle=False) as bundle:
        if {"format", "data", "shape"} <= set(bundle.files):
            from scipy.sparse import csr_array, load_npz

            stream.seek(0)
            loaded = load_npz(stream)
            if hasattr(loaded, "check_format"):
                loaded.check_format()
            values = csr_array(loaded)
            values.sum_duplicates()
            return _dataset(values, request)
        arrays = {name: bundle[name] for name in bundle.files}
    text = [name for name, array in arrays.items() if array.dtype.kind in "US"]
    label_key = next((name for name in (*_LABEL_KEYS, *text) if name in arrays), None)
    numeric = [name for name in arrays if name != label_key and name not in text]
    chosen = (
        numeric if request.sheet is None else [name for name in numeric if name == request.sheet]
    )
    if len(chosen) != 1:
        raise InputError(
            f"{request.name} holds the arrays {name_some(arrays, 12)}. Choose one of numbers with "
            "sheet= (--sheet)."
        )
    names = None if label_key is None else arrays[label_key].astype(str).ravel().tolist()
    return _dataset(numeric_array(arrays[chosen[0]], request.name), request, names)
