"""A table of features with the measure that compares its rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from proximap._data.rows import is_lazy, is_sparse, labels_at
from proximap._data.table import Table
from proximap._measures.measure import Measure
from proximap._runtime.memory import fits_in_memory, require_memory
from proximap._runtime.pool import run_blocks, spans, thread_count
from proximap._runtime.progress import notice
from proximap._runtime.types import Array
from proximap._sources.source import EXACT_UP_TO, Source, StoredSource, StreamedSource
from proximap._sources.tiles import BLOCK_SIDE

if TYPE_CHECKING:
    from proximap._sources.feature_blocks import FeatureBlocks

_PAIRED_CELLS = 1 << 18


@dataclass(frozen=True, eq=False)
class Features:
    table: Table
    measure: Measure
    values: Any

    @property
    def n(self) -> int:
        return len(self.table)

    @property
    def lazy(self) -> bool:
        """Whether the rows stay in Dask's partitions."""
        return is_lazy(self.table.values)

    def blocks(self, side: int, dtype: str) -> "FeatureBlocks":
        from proximap._sources.feature_blocks import FeatureBlocks

        return FeatureBlocks(self, side, dtype)

    @property
    def cells_per_row(self) -> int:
        values = self.values
        return max(int(values.nnz // self.n if is_sparse(values) else values.shape[1]), 1)

    @property
    def matrix_fits(self) -> bool:
        """Whether all pairs, and a solver's working copy of them, can be held."""
        return fits_in_memory(7 * self.n**2)

    def all_prepared(self) -> Any:
        stored = self.n * self.cells_per_row
        require_memory(
            16 * stored, f"Exact scaling of {self.n:,} rows", "Use solver='landmark' (--solver)."
        )
        labels = labels_at(self.table.labels, np.arange(self.n))
        return self.measure.prepare(self.values[:], labels, range(self.n))

    def paired(self, first: Array, second: Array) -> Array:
        """The dissimilarities of the listed pairs, reading only their rows."""
        values = self.values
        parts = spans(len(first), max(_PAIRED_CELLS // self.cells_per_row, 1))
        objects, labels = np.arange(0), self.table.labels
        if not (isinstance(values, np.ndarray) or is_sparse(values)):
            objects = np.union1d(first, second)  # a store is slow to ask, so it is asked once
            values = values[objects]
            if self.measure.function is not None:  # the only measure that reads every label
                labels = labels_at(labels, objects)

        def prepared(rows: Array) -> Any:
            block = values[np.searchsorted(objects, rows) if objects.size else rows]
            return self.measure.prepare(block, labels, rows)

        def compare(part: slice) -> Array:
            return self.measure.paired(prepared(first[part]), prepared(second[part]))

        return np.concatenate(run_blocks(compare, parts))

    def source(self) -> Source:
        """All pairs: stored if they fit, else computed again on every pass."""
        if self.lazy and self.n > EXACT_UP_TO:
            from proximap._sources.remote import RemoteSource

            return RemoteSource(self.blocks(BLOCK_SIDE, "float64").as_array(), self.table.labels)
        if self.lazy:
            notice(f"a table of only {self.n:,} rows is solved in this process.")
        measure, rows, labels = self.measure, self.all_prepared(), self.table.labels
        if self.matrix_fits:
            return StoredSource(measure.condensed(rows), labels)
        seconds = self.n**2 / 2 * self.values.shape[1] / 1e10 / thread_count()
        notice(
            f"the matrix does not fit in memory, so each of some tens of passes computes "
            f"{self.n**2 / 2:.1e} distances again: roughly {seconds:,.0f}"
            " s a pass. solver='landmark' is far faster."
        )
        return StreamedSource(
            labels,
            lambda one, other: measure.between(rows[one], rows[other]),
            lambda one, other: measure.paired(rows[one], rows[other]),
        )
