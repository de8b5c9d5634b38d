"""A map, a matrix or a table as the rows and columns that every tabular format writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from proximap._data.matrix import Matrix
from proximap._data.record import Map, Placement
from proximap._data.summary import axis_names
from proximap._data.table import Table

Writable: TypeAlias = Map | Placement | Matrix | Table


@dataclass
class Tabulation:
    """Columns of text on either side of a block of numbers."""

    header: list[str]
    before: list[Sequence[Any]]
    numbers: Any
    after: list[Sequence[Any]]


def _by_source(matrix: Matrix, sources: Sequence[str]) -> Tabulation:
    values = matrix.to_numpy()
    cells = np.nonzero(~np.isnan(values))
    names = [np.array(each, dtype=object) for each in (sources, matrix.labels, matrix.labels)]
    text = [each[positions].tolist() for each, positions in zip(names, cells, strict=True)]
    return Tabulation(["source", "a", "b", matrix.kind], text, values[cells][:, None], [])


def tabulate(data: Writable) -> Tabulation:
    if isinstance(data, Matrix):
        if data.sources is not None:
            return _by_source(data, data.sources)
        corner = "similarity" if data.kind == "similarity" else ""
        return Tabulation([corner, *data.labels], [data.labels], data.to_numpy(), [])
    if isinstance(data, Table):
        columns = axis_names(len(data.columns)) if data.kind == "ordination" else data.columns
        corner = next(name for name in ("label", "id", "") if name not in data.names)
        text = [column.tolist() for column in data.text.values()]
        return Tabulation([corner, *columns, *data.text], [data.labels], data.values, text)
    points = np.asarray(data.coordinates)
    header = ["label", *axis_names(points.shape[1])]
    if isinstance(data, Placement):
        return Tabulation(
            [*header, "misfit"], [data.labels], np.column_stack([points, data.misfit]), []
        )
    if data.column_coordinates is None:
        return Tabulation(header, [data.labels], points, [])
    names = list(data.column_labels or map(str, range(len(data.column_coordinates))))
    if not set(names).isdisjoint(data.labels):
        names = [f"column {name}" for name in names]
    roles = ["row"] * len(points) + ["column"] * len(names)
    both = np.vstack([points, data.column_coordinates])
    return Tabulation([*header, "point"], [[*data.labels, *names]], both, [roles])
