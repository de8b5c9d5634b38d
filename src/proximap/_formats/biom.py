"""BIOM feature tables as TSV, JSON and HDF5. Their samples are columns, and become rows."""

import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from proximap._data.labels import unique_labels
from proximap._data.table import Table
from proximap._formats.grid import Grid
from proximap._formats.request import Request, require_room
from proximap._runtime.errors import InputError

_CORNER = re.compile(r"#\s*(otu|asv|feature)([ _]?id)?", re.I)


def _table(
    counts: Any, samples: Iterable[str], features: Iterable[str], origin: str, *notes: str
) -> Table:
    from scipy.sparse import csr_array

    values = csr_array(counts, dtype=np.float64)
    values.check_format()
    values.sum_duplicates()
    return Table(
        "features",
        values,
        unique_labels(samples, origin),
        unique_labels(features, origin, "feature"),
        origin=origin,
        notes=notes,
        sequencing_counts=True,
    )


def from_grid(grid: Grid, request: Request) -> Table | None:
    first, *others = sorted(grid.names, key=lambda j: not _CORNER.fullmatch(grid.names[j]))
    from_biom = any("constructed from biom" in line.lower() for line in grid.caption)
    if request.kind == "metadata" or not (from_biom or _CORNER.fullmatch(grid.names[first])):
        return None
    text = [j for j in others if j in grid.words and not grid.words[j].stray]
    samples = [j for j in others if j not in text]
    grid.require_numbers(samples)
    grid.require_even_rows()
    notes = ["Samples are the columns of the file.", *grid.left_out(text)]
    counts = grid.numbers(samples)[:].T
    return _table(counts, map(grid.name, samples), grid.written(first), grid.origin, *notes)


def read_json(request: Request) -> Table:
    from scipy.sparse import coo_array

    require_room(8 * len(request.utf8), request.name)
    document = json.loads(request.text)
    if not {"rows", "columns", "data", "matrix_type"} <= document.keys():
        raise InputError(f"{request.name} is JSON, but not a BIOM table. Save the data as CSV.")
    features, samples = ([each["id"] for each in document[axis]] for axis in ("rows", "columns"))
    shape, data = (len(features), len(samples)), np.array(document["data"], dtype=np.float64)
    if tuple(document.get("shape", shape)) != shape:
        raise ValueError(f"it names {shape[0]} features and {shape[1]} samples, unlike its shape")
    if document["matrix_type"] == "dense":
        return _table(data.reshape(shape).T, samples, features, request.name)
    row, column, value = data.reshape(-1, 3).T
    counts = coo_array((value, (row.astype(np.int64), column.astype(np.int64))), shape)
    return _table(counts.T, samples, features, request.name)


def read_hdf5(request: Request) -> Table:
    import h5py
    from scipy.sparse import csr_array

    with request.open() as stream, h5py.File(stream) as file:
        names = [f"sample/matrix/{part}" for part in ("data", "indices", "indptr")]
        names += ["sample/ids", "observation/ids"]
        if not all(name in file for name in names):
            raise InputError(f"{request.name} is HDF5, but not a BIOM table. Save it as .npy.")
        parts = [file[name] for name in names]
        if any(part.external or part.is_virtual for part in parts):
            raise ValueError("its values lie in other files")
        require_room(sum(part.nbytes for part in parts), request.name)
        samples, features = (part.asstr("utf-8")[:] for part in parts[3:])
        counts = csr_array(tuple(part[:] for part in parts[:3]), (len(samples), len(features)))
    return _table(counts, samples, features, request.name)
