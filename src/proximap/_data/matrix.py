"""Proximities between objects, as the user gave them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

import numpy as np

from proximap._data.labels import Positions, unique_labels
from proximap._data.rows import is_dask
from proximap._runtime.errors import InputError
from proximap._runtime.memory import require_memory
from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.types import Array

GATHERED_UP_TO = 3000  # objects of a Dask matrix: up to here the solvers do better with all pairs


def refuse_remote(n: int, job: str, remedy: str = "") -> NoReturn:
    raise InputError(
        f"{job} needs all pairs in one process, but those of these {n:,} objects stay in their "
        f"Dask or Zarr blocks. {remedy or 'Classical and ratio scaling work there.'} If the matrix "
        "fits in memory, pass it as a NumPy array (.to_numpy() or .compute()) or an .npy file."
    )


def square_of(condensed: Array, n: int) -> Array:
    """SciPy's `squareform`, threaded, and without an import that would outlast a small fit."""
    square = np.empty((n, n), condensed.dtype)

    def fill(rows: slice) -> None:
        end = rows.start * (2 * n - rows.start - 1) // 2
        square[rows, rows] = 0
        for row in range(rows.start, rows.stop):
            start, end = end, end + n - 1 - row
            square[row, row + 1 :] = condensed[start:end]
        square[rows, rows] += square[rows, rows].T
        square[rows.stop :, rows] = square[rows, rows.stop :].T

    run_blocks(fill, spans(n, n if n < 400 else 64))
    return square


@dataclass(frozen=True, eq=False)
class PairList:
    """The known pairs of a mostly unknown matrix: each once, with `first < second`."""

    first: Array
    second: Array
    values: Array

    @classmethod
    def averaging(cls, one: Array, other: Array, values: Array, n: int) -> "PairList":
        """From pairs in any order: repeats are averaged, self-pairs and NaN left out."""
        kept = (one != other) & ~np.isnan(values)
        keys = np.minimum(one, other)[kept].astype(np.int64) * n + np.maximum(one, other)[kept]
        keys, slot, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return cls(keys // n, keys % n, np.bincount(slot, values[kept], len(keys)) / counts)


@dataclass(frozen=True, eq=False)
class Matrix:
    """Dissimilarities or similarities between labelled objects, with their values as written.

    Attributes:
        kind: `"dissimilarity"` or `"similarity"`.
        values: A square NumPy or Dask array, a condensed vector in SciPy's order, or a list of
            known pairs. With `sources`, an array of sources × n × n. NaN is an absent pair.
        labels: One for each object.
        origin: What messages call this input, such as its file name.
        notes: Sentences for the summary on how the input was taken.
        rounding: The unit of the last printed digit of the largest values, where a text file has
            four or more significant digits. Mirror cells may differ by this much.
        absent_means_far: Absent pairs lay beyond a cutoff, so fitting needs `fill=`.
        conversion: The `from_similarities` method that the format implies, or `None`.
        sources: The names of respondents that were kept apart, or `None`.
    """

    kind: Literal["dissimilarity", "similarity"]
    values: Any = field(repr=False)
    labels: Sequence[str] = field(repr=False)
    origin: str = "the input"
    notes: tuple[str, ...] = ()
    rounding: float = 0.0
    absent_means_far: bool = False
    conversion: str | float | None = None
    sources: tuple[str, ...] | None = None
    index: Any = field(default=None, repr=False)  # the caller's own pandas index

    @classmethod
    def from_sparse(cls, graph: Any, labels: Sequence[Any] | None = None) -> "Matrix":
        """Dissimilarities from a square SciPy sparse matrix whose stored cells are the known pairs.

        A stored zero is a dissimilarity of zero. A pair stored in both directions is averaged.
        """
        cells, n = graph.tocoo(), graph.shape[0]
        names = Positions(n) if labels is None else unique_labels(labels, "the labels")
        if graph.shape != (len(names), len(names)):
            raise InputError(f"Expected a {len(names)} × {len(names)} graph, not {graph.shape}.")
        return cls("dissimilarity", PairList.averaging(cells.row, cells.col, cells.data, n), names)

    def __len__(self) -> int:
        return len(self.labels)

    def to_numpy(self) -> Array:
        """The square matrix, with NaN for absent pairs."""
        n, values = len(self), self.values
        if not isinstance(values, PairList) and values.ndim > 1 and not is_dask(values):
            return np.asarray(values)
        require_memory(8 * n * n, f"A square matrix of {n:,} objects", "Use `.values` as it is.")
        if is_dask(values):
            return np.asarray(values)
        if not isinstance(values, PairList):
            return square_of(values, n)
        square = np.full((n, n), np.nan)
        square[values.first, values.second] = square[values.second, values.first] = values.values
        if self.kind == "dissimilarity":
            np.fill_diagonal(square, 0.0)
        return square

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.to_numpy(), dtype=dtype, copy=copy)

    def to_frame(self) -> Any:
        """The square matrix as a labelled pandas frame."""
        import pandas as pd

        return pd.DataFrame(self.to_numpy(), index=list(self.labels), columns=list(self.labels))
