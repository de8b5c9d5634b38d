"""The fitted objects that new ones are compared with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from proximap._data.coercion import as_table, holds_vectors, library_of
from proximap._data.labels import is_labelled, join
from proximap._data.matrix import Matrix
from proximap._data.rows import is_lazy, labels_at, plain_array
from proximap._data.table import Table
from proximap._measures.similarities import converted_alike
from proximap._runtime.errors import InputError
from proximap._runtime.types import Array
from proximap._sources.intake import refuse_lazy_categories
from proximap._sources.matrices import as_dissimilarities

if TYPE_CHECKING:
    from proximap._measures.measure import Measure


def _new_table(new: Any) -> Table:
    """A vector or a series of numbers is one new object."""
    if library_of(new) == "pandas" and new.ndim == 1 and not holds_vectors(new):
        new = new.to_frame().T.infer_objects()
    elif isinstance(new, list | tuple | np.ndarray) and np.ndim(new[:1]) == 1:
        new = [new]
    return as_table(new, "the new objects")


@dataclass(frozen=True, eq=False)
class FeatureAnchors:
    """Rows of the fitted table. `rough` allows float32 distances."""

    measure: "Measure"
    rows: Any = field(repr=False)
    labels: Sequence[str] = field(repr=False)
    numbers: Array = field(repr=False)  # of the rows in the fitted table
    rough: bool = False

    def _prepare(self, block: Any, labels: Sequence[str], rows: Any) -> Any:
        return self.measure.prepare(block, labels, rows, np.float32 if self.rough else np.float64)

    @cached_property
    def prepared(self) -> Any:
        labels = self.labels
        if self.measure.function is not None:  # the only measure that reads every label
            labels = labels_at(labels, self.numbers)
        return self._prepare(self.rows, labels, self.numbers)

    def read(self, new: Any) -> tuple[Table, Any]:
        if isinstance(new, Matrix):
            raise InputError(
                f"This map was fitted to features, but {new.origin} holds proximities. "
                "Give the new objects' features."
            )
        table = _new_table(new)
        if self.measure.categories:
            refuse_lazy_categories(table)
        return table, self.measure.features(table)

    def distances(self, block: Any, labels: Sequence[str], rows: range) -> Array:
        return self.measure.between(self._prepare(block, labels, rows), self.prepared)


@dataclass(frozen=True, eq=False)
class MatrixAnchors:
    """Objects known by their labels: all that were fitted, and the `numbers` of those in use."""

    labels: Sequence[str] = field(repr=False)
    numbers: Array = field(repr=False)
    conversion: str | float | None = None  # if the map was fitted to similarities

    def _table_of(self, matrix: Matrix) -> Table:
        """A larger matrix gives the rows of the objects that were not fitted."""
        values, fitted = matrix.to_numpy(), set(self.labels)
        rows = [row for row, label in enumerate(matrix.labels) if label not in fitted]
        if not rows or not is_labelled(matrix.labels):
            rows = list(range(len(matrix)))
        labels = tuple(matrix.labels[row] for row in rows)
        return Table("features", values[rows], labels, matrix.labels, origin=matrix.origin)

    def read(self, new: Any) -> tuple[Table, Any]:
        if library_of(new) == "skbio":
            new = Matrix("dissimilarity", new.data, new.ids)
        conversion = None if getattr(new, "kind", "") == "dissimilarity" else self.conversion
        if isinstance(new, Matrix):
            table = self._table_of(new if conversion is not None else as_dissimilarities(new))
        else:
            table = _new_table(new)
        where = f"the columns of {table.origin} (a new object needs its value to each fitted one)"
        if is_labelled(self.labels) and is_labelled(table.columns):
            wanted = [self.labels[number] for number in self.numbers]
            columns = join(wanted, table.columns, where, "fitted object")
        else:
            columns = join(self.labels, table.columns, where, "fitted object")[self.numbers]
        if conversion is not None:
            return table, converted_alike(table.to_numpy()[:, columns], conversion, table.origin)
        if is_lazy(table.values):
            return table, type(table.values).of_array(plain_array(table.values)[:, columns])
        return table, table.to_numpy()[:, columns]

    def distances(self, block: Any, labels: Sequence[str], rows: range) -> Array:
        values = np.asarray(block, np.float64)
        slack = 1e-6 * np.fmax.reduce(values, axis=1, keepdims=True, initial=0.0)
        for row, column in np.argwhere(np.isinf(values) | (values < -slack))[:1]:
            raise InputError(
                f"The dissimilarity from {labels[rows[row]]!r} to "
                f"{self.labels[self.numbers[column]]!r} is {values[row, column]:g}. "
                "It must be finite and not negative."
            )
        return np.maximum(values, 0.0)
