"""The numbers of a Parquet table, read from disk a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from proximap._formats.arrow import as_array
from proximap._runtime.errors import InputError
from proximap._runtime.pool import run_blocks, thread_count
from proximap._runtime.types import Array

R = TypeVar("R")

_BATCH_CELLS = 1 << 20


@dataclass(frozen=True)
class RowGroup:
    """One row group of one file."""

    file: Path | bytes
    metadata: Any
    number: int
    start: int
    stop: int

    def batches(self, fields: list[str], size: int) -> Iterator[Any]:
        with open_file(self.file, self.metadata) as file:
            yield from file.iter_batches(
                size, [self.number], fields, use_threads=thread_count() > 1
            )

    def written(self, field: str, place: int | None = None) -> list[str]:
        """One field, or one place in its lists, as text."""
        batches = self.batches([field], 1 << 16)
        cells = (cell for batch in batches for cell in batch.column(0).to_pylist())
        cells = cells if place is None else (cell[place] for cell in cells)
        return ["" if cell is None else str(cell) for cell in cells]


def open_file(file: Path | bytes, metadata: Any = None) -> Any:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    source = pa.BufferReader(file) if isinstance(file, bytes) else file
    return ParquetFile(source, metadata=metadata, buffer_size=1 << 16, pre_buffer=False)


@dataclass(frozen=True)
class ParquetRows:
    """A store of rows, as `_data.rows` describes.

    `fields` gives each field's width if it is a list and 0 if it is one number; `kept` picks
    from the columns that they make together.
    """

    groups: Sequence[RowGroup]
    fields: dict[str, int]
    kept: list[int]
    dtype: np.dtype[Any]
    origin: str

    @property
    def shape(self) -> tuple[int, int]:
        return self.groups[-1].stop, len(self.kept)

    def _block(self, batch: Any) -> Array:
        import pyarrow as pa

        def plain(names: list[str], columns: list[Any]) -> Array:
            wanted = pa.from_numpy_dtype(self.dtype)
            cast = [
                each if each.type == wanted else each.cast(wanted, safe=False) for each in columns
            ]
            return as_array(pa.Table.from_arrays(cast, names=names), self.dtype)

        if not any(self.fields.values()):
            return plain(list(self.fields), [batch.column(name) for name in self.fields])
        parts = []
        for name, width in self.fields.items():
            column = batch.column(name)
            if width and column.value_lengths().unique().to_pylist() != [width]:
                raise InputError(f"In {self.origin}, the lists in {name!r} differ in length.")
            cells = plain([name], [column.flatten() if width else column])
            parts.append(cells.reshape(len(batch), width or 1))
        block = parts[0] if len(parts) == 1 else np.hstack(parts)
        return block if block.shape[1] == len(self.kept) else block[:, self.kept]

    def _batches(self, group: RowGroup) -> Iterator[tuple[Any, int]]:
        size = min(max(_BATCH_CELLS // len(self.kept), 256), 1 << 14)
        start = group.start
        try:
            for batch in group.batches(list(self.fields), size):
                yield batch, start
                start += len(batch)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {self.origin}: {error}") from error

    def map_rows(self, work: Callable[[Any, int], R]) -> list[R]:
        def visit(group: RowGroup) -> list[R]:
            # Threads share out the row groups or, where there is only one, its batches.
            batches, results = self._batches(group), []
            while wave := list(islice(batches, thread_count())):
                results += run_blocks(lambda each: work(self._block(each[0]), each[1]), wave)
            return results

        return [result for results in run_blocks(visit, self.groups) for result in results]

    def __getitem__(self, index: slice | Array) -> Array:
        n, width = self.shape
        rows = np.arange(*index.indices(n)) if isinstance(index, slice) else np.arange(n)[index]
        order = np.argsort(rows, kind="stable")
        wanted, found = rows[order], np.empty((len(rows), width), self.dtype)

        def fill(group: RowGroup) -> None:
            done, last = np.searchsorted(wanted, [group.start, group.stop])
            for batch, start in self._batches(group) if done < last else ():
                stop = np.searchsorted(wanted, start + len(batch))
                if stop > done:
                    found[order[done:stop]] = self._block(batch)[wanted[done:stop] - start]
                if (done := stop) == last:
                    return

        run_blocks(fill, self.groups if width else [])
        return found
