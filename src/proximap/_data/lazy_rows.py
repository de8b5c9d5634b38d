"""Rows and labels that stay in Dask partitions, so that no process holds them all."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, overload

import cloudpickle
import numpy as np

from proximap._data.labels import Positions, unique_labels
from proximap._runtime.errors import InputError
from proximap._runtime.parts import Parts
from proximap._runtime.pool import spans
from proximap._runtime.tasks import Parcel, Work
from proximap._runtime.types import Array

_BLOCK_CELLS = 1 << 23
_PART_ROWS = 1 << 20
_HASHES_AT_ONCE = 1 << 23


def spans_of(sizes: Sequence[int]) -> list[slice]:
    return [slice(*edges) for edges in pairwise([0, *np.cumsum(sizes).tolist()])]


class _Marks(Positions):
    """What a worker has for lazy labels: marks that the client exchanges in any refusal."""

    def __getitem__(self, index: Any) -> Any:
        return f"<row {index}>"


class _Travelling:
    """Work for the workers, with any lazy labels that it refers to left behind."""

    def __init__(self, work: Work) -> None:
        left: list[LazyLabels] = []

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, value: Any) -> Any:
                if type(value) is not LazyLabels:
                    return super().reducer_override(value)
                left.append(value)
                return _Marks, (len(value),)

        Pickler(stream := io.BytesIO()).dump(work)
        self.packed, self._left = Parcel(stream.getvalue()), left

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            named = re.sub(r"'<row (\d+)>'", lambda at: repr(self._left[0][int(at[1])]), str(error))
            raise InputError(named) from None


def _by_blocks(packed: Parcel, part: Array, first_row: int) -> list[Any]:
    work, blocks = packed.opened(), spans(len(part), _BLOCK_CELLS // part.shape[1])
    return [work(part[block], first_row + block.start) for block in blocks]


def _stacked(packed: Parcel, part: Array, first_row: int) -> Array:
    return np.concatenate(_by_blocks(packed, part, first_row), dtype=np.float64)


def _rows_at(part: Array, rows: Array) -> Array:
    return np.asarray(part[rows])


@dataclass(frozen=True, eq=False)
class LazyRows:
    """A store of rows, as `_data.rows` describes. Part i has `sizes[i]` rows, never 0."""

    parts: Parts
    sizes: tuple[int, ...]
    row_shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of_array(cls, array: Any, convert: Work = np.asarray) -> "LazyRows":
        """From a Dask array of rows and columns. `convert` makes each block a NumPy array."""
        blocks = Parts.of_collection(array.rechunk({1: -1}, method="tasks"))
        sizes = {number: size for number, size in enumerate(array.chunks[0]) if size}
        parts = Parts.made(convert, [(blocks[number],) for number in sizes])
        return cls(parts, tuple(sizes.values()), array.shape[1:], array.dtype)

    @cached_property
    def spans(self) -> list[slice]:
        return spans_of(self.sizes)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.spans[-1].stop, *self.row_shape

    @cached_property
    def lazy(self) -> Any:
        chunks = self.sizes, *((width,) for width in self.row_shape)
        return self.parts.as_array(chunks, self.dtype)

    def __getitem__(self, index: slice | Array) -> Array:
        rows = np.arange(*index.indices(self.shape[0])) if isinstance(index, slice) else index
        order, found = np.argsort(rows), np.empty((len(rows), *self.row_shape), self.dtype)
        cuts = np.searchsorted(rows[order], [span.stop for span in self.spans[:-1]])
        slots = {number: own for number, own in enumerate(np.split(order, cuts)) if own.size}
        wanted = {number: (rows[own] - self.spans[number].start,) for number, own in slots.items()}
        for own, block in zip(slots.values(), self.parts.visit(_rows_at, wanted), strict=True):
            found[own] = block
        return found

    def map_rows(self, work: Callable[[Any, int], Any]) -> list[Any]:
        sent = _Travelling(work)
        firsts = {number: (span.start,) for number, span in enumerate(self.spans)}
        with sent.naming_rows():
            found = self.parts.visit(partial(_by_blocks, sent.packed), firsts)
            return [result for results in found for result in results]

    def stack_rows(self, work: Callable[[Any, int], Array], width: int) -> "LazyRows":
        sent = _Travelling(work)
        calls = [(self.parts[number], span.start) for number, span in enumerate(self.spans)]
        parts = Parts.made(partial(_stacked, sent.packed), calls)
        with sent.naming_rows():
            parts = parts.kept_if_room(8 * width * self.shape[0])
        return LazyRows(parts, self.sizes, (width,), np.dtype(np.float64))

    def with_labels(self, work: Work, labels: Sequence[str], *shared: Any) -> Parts:
        """`work(block, its labels, first_row, *shared)` for each part.

        Lazy labels must have the same parts. For mere positions, `work` gets `None`.
        """

        def own(number: int, span: slice) -> Any:
            if isinstance(labels, LazyLabels):
                return labels.rows.parts[number]
            return None if isinstance(labels, Positions) else labels[span]

        calls = [
            (self.parts[number], own(number, span), span.start, *shared)
            for number, span in enumerate(self.spans)
        ]
        return Parts.made(work, calls)


def in_parts(values: Array, like: Any) -> Any:
    """An array of one row an object as a Dask array, in the partitions of a store."""
    from dask.array import from_array

    return from_array(values, (like.sizes, *values.shape[1:]), name=False)


def zero_padded(head: Array, length: int) -> Any:
    from dask.array import concatenate, zeros

    return concatenate([head, zeros(length - len(head), chunks=16 * _PART_ROWS)])


def _hashes(labels: Array) -> Array:
    import pandas as pd  # two threads that begin with a submodule can deadlock

    return np.asarray(pd.util.hash_array(labels, categorize=False))


def _share(hashes: Array, bucket: int, count: int) -> Array:
    return np.asarray(hashes[hashes % count == bucket])


def _repeats(*shares: Array) -> Array:
    hashes = np.concatenate(shares)
    hashes.sort()
    return np.asarray(hashes[1:][hashes[1:] == hashes[:-1]][:1000])


def _labels_hashed_to(labels: Array, hashes: Array) -> Array:
    return np.asarray(labels[np.isin(_hashes(labels), hashes)][:10_000])


class LazyLabels(Sequence[str]):
    """Labels that are read a partition at a time. `rows` holds them as object arrays."""

    def __init__(self, parts: Parts, sizes: tuple[int, ...]) -> None:
        self.rows = LazyRows(parts, sizes, (), np.dtype(object))

    def __len__(self) -> int:
        return self.rows.shape[0]

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        if isinstance(index, slice):
            return tuple(self.rows[index])
        return str(self.rows[np.array([range(len(self))[index]])][0])

    def __iter__(self) -> Iterator[str]:
        return (label for part in self.rows.parts.values(at_once=2) for label in part)

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, Sequence) and list(self) == list(other))

    def __hash__(self) -> int:
        return len(self)

    def require_unique(self, origin: str) -> None:
        """The labels' hashes are compared in buckets; only those that agree are read again."""
        parts, count = self.rows.parts, -(-len(self) // _HASHES_AT_ONCE)
        each = range(len(parts))
        hashes = Parts.made(_hashes, [(parts[number],) for number in each])
        hashes = hashes.kept_if_room(8 * len(self))
        calls = [(hashes[number], bucket, count) for bucket in range(count) for number in each]
        shares = Parts.made(_share, calls).apart()
        buckets = [tuple(shares[at * len(each) + number] for number in each) for at in range(count)]
        if (repeated := np.concatenate(list(Parts.made(_repeats, buckets).values()))).size:
            found = parts.visit(_labels_hashed_to, dict.fromkeys(each, (repeated,)))
            unique_labels(np.concatenate(list(found)), origin)
