"""The distances between the rows of a table, as square blocks that Dask tasks compute."""

from hashlib import sha256
from typing import TYPE_CHECKING, Any

import numpy as np

from proximap._data.lazy_rows import LazyLabels, LazyRows, spans_of
from proximap._data.rows import is_sparse
from proximap._measures.measure import Measure
from proximap._measures.prepared import Rows
from proximap._runtime.errors import InputError
from proximap._runtime.parts import Parts
from proximap._runtime.pool import spans
from proximap._runtime.types import Array
from proximap._sources.tiles import even_sides

if TYPE_CHECKING:
    from proximap._sources.features import Features

_BAND, _RUN = 192, 768  # rows and columns of a piece that stays in cache


def _prepared(block: Any, measure: Measure, labels: Any) -> Rows:
    return measure.prepare(block, labels, range(len(labels)))


def digest(block: Any) -> str:
    arrays = (block.data, block.indices, block.indptr) if is_sparse(block) else (block,)
    state = sha256()
    for array in arrays:
        state.update(np.ascontiguousarray(array, np.float64).data)
    return state.hexdigest()


def _block(one: Rows, other: Rows | None, measure: Measure, dtype: Any, turned: bool) -> Array:
    """Without `other` it is a block on the diagonal, whose halves are made to agree exactly."""
    columns = one if other is None else other
    block = np.zeros((len(one), len(columns)), dtype)
    bands = [(band, one[band]) for band in spans(len(one), _BAND)]
    with np.errstate(over="ignore"):
        for run in spans(len(columns), _RUN):
            chunk = columns[run]
            for band, rows in bands:
                if other is not None or band.start < run.stop:
                    block[band, run] = measure.between(rows, chunk)
    if other is None:
        block = np.triu(block, 1)
        block += block.T
    if np.fmax.reduce(block, axis=None) == np.inf:
        raise InputError("Some distances overflow. Divide the features by a constant.")
    return block.T if turned else block


class FeatureBlocks:
    """The rows cut into sides of at most `side`, and the blocks between those."""

    def __init__(self, features: "Features", side: int, dtype: Any) -> None:
        self.measure, self.dtype, values = features.measure, np.dtype(dtype), features.values
        self.lengths = even_sides(features.n, side)
        self.sides, self.labels = spans_of(self.lengths), features.table.labels
        if isinstance(self.labels, LazyLabels):
            self.labels = tuple(self.labels)
        if isinstance(values, LazyRows):
            regrouped = values.lazy.rechunk({0: self.lengths}, method="tasks")
            self._rows = LazyRows.of_array(regrouped).parts
        else:
            values = values[:]
            self._rows = Parts.of_values([values[span] for span in self.sides])
        calls = [
            (self._rows[number], self.measure, self.labels[span])
            for number, span in enumerate(self.sides)
        ]
        self._prepared = Parts.made(_prepared, calls).apart()

    def digests(self) -> list[str]:
        """Of the features, the same however they are stored. Also refuses unusable rows."""
        each = dict.fromkeys(range(len(self.sides)), ())
        list(self._prepared.visit(len, each))
        return list(self._rows.visit(digest, each))

    def at(self, places: list[tuple[int, int]]) -> Parts:
        """The blocks at these places in the grid."""
        prepared = self._prepared
        return Parts.made(
            _block,
            [
                (
                    prepared[min(row, column)],
                    None if row == column else prepared[max(row, column)],
                    *(self.measure, self.dtype, row > column),
                )
                for row, column in places
            ],
        )

    def as_array(self) -> Any:
        each = range(len(self.sides))
        blocks = self.at([(row, column) for row in each for column in each])
        return blocks.as_array((self.lengths, self.lengths), self.dtype)
