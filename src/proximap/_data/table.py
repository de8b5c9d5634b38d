"""Objects by columns: features, metadata or an existing ordination."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from proximap._data.rows import dense, is_sparse
from proximap._runtime.errors import InputError, name_some
from proximap._runtime.memory import require_memory
from proximap._runtime.types import Array


@dataclass(frozen=True, eq=False)
class Table:
    """One labelled object a row.

    Attributes:
        kind: `"features"`, `"metadata"` or `"ordination"`.
        values: The numeric columns: an array, a memory map, a SciPy CSR array or a store that is
            read in blocks. NaN is a missing value.
        labels: One for each row.
        columns: The names of the numeric columns.
        text: The other columns by name, as object arrays of strings with `None` for missing.
        order: The names of all columns as they stood, where `text` is not empty.
        levels: For text columns that are ordered categories, their levels from low to high.
        unread: The text columns of a partitioned table, which are not brought to one process.
        origin: What messages call this input, such as its file name.
        notes: Sentences for the summary on how the input was taken.
        sequencing_counts: A BIOM or QIIME table, whose default is Bray-Curtis on proportions.
        eigenvalues: An ordination's eigenvalues, if its file has them.
        explained: An ordination's share for each axis, if its file has them.
    """

    kind: Literal["features", "metadata", "ordination"]
    values: Any = field(repr=False)
    labels: Sequence[str] = field(repr=False)
    columns: Sequence[str] = field(repr=False)
    text: Mapping[str, Array] = field(default_factory=dict, repr=False)
    order: tuple[str, ...] = field(default=(), repr=False)
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict, repr=False)
    origin: str = "the input"
    notes: tuple[str, ...] = ()
    sequencing_counts: bool = False
    eigenvalues: Array | None = field(default=None, repr=False)
    explained: Array | None = field(default=None, repr=False)
    unread: tuple[str, ...] = field(default=(), repr=False)
    index: Any = field(default=None, repr=False)  # the caller's own pandas index

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all columns, numeric and text."""
        return self.order or (*self.columns, *self.text)

    def column(self, name: str) -> Array:
        """One column: floats with NaN for missing, or strings with `None`."""
        if name in self.text:
            return self.text[name]
        if name in self.unread:
            raise InputError(
                f"The text column {name!r} of {self.origin} stays in its partitions. Give it as "
                "metadata (--metadata), or work without Dask."
            )
        if name not in self.columns:
            raise InputError(
                f"There is no column {name!r} in {self.origin}, "
                f"which has {name_some(self.names, 12)}."
            )
        values = self.values if is_sparse(self.values) else self.to_numpy()
        return dense(values[:, [self.columns.index(name)]]).ravel().astype(np.float64)

    def to_numpy(self) -> Array:
        """The numeric columns as a dense array, objects × features."""
        if not isinstance(self.values, np.ndarray):
            needed = 8 * len(self) * len(self.columns)
            require_memory(needed, f"A dense copy of {self.origin}", "Use `.values` as it is.")
        return dense(self.values[:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.to_numpy(), dtype=dtype, copy=copy)

    def to_frame(self) -> Any:
        """All columns as a labelled pandas frame."""
        import pandas as pd

        frame = pd.DataFrame(self.to_numpy(), index=list(self.labels), columns=list(self.columns))
        return frame.assign(**self.text)[list(self.names)]
