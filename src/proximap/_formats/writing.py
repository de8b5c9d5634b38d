"""`px.write`: maps, matrices and tables, in the format that the extension names."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from proximap._data.labels import is_labelled
from proximap._data.matrix import Matrix
from proximap._data.record import Map
from proximap._data.rows import dense, row_spans
from proximap._data.table import Table
from proximap._formats import ordination, partitions, workbook
from proximap._formats.arrow import arrow_floats
from proximap._formats.cells import runs_as_formula
from proximap._formats.lines import number_lines
from proximap._formats.partitions import is_partitioned
from proximap._formats.tabulation import Tabulation, Writable, tabulate
from proximap._runtime.errors import InputError, import_extra
from proximap._runtime.files import PathLike, atomic_write
from proximap._runtime.pool import spans
from proximap._runtime.types import Array

_EXTENSIONS = (".csv", ".tsv", ".txt", ".parquet", ".npy", ".xlsx")


def _text_cells(cells: Sequence[Any], separator: str, raw: bool) -> tuple[list[bytes], set[str]]:
    """Cells ready to be joined, and those among them that were given an apostrophe."""
    if not is_labelled(cells):
        return [b"%d" % position for position in range(len(cells))], set()
    # A CSV file may be opened with any of the usual separators.
    separators = ",;|\t" if separator == "," else re.escape(separator)
    special = re.compile(f'["\\r\\n{separators}]')
    changed: dict[str | None, Any] = {None: ""}
    guarded = set()
    suspect = re.compile(rf"^['\s=+\-@]|{special.pattern}").search
    for cell in filter(suspect, filter(None, cells)):
        text = cell
        if not raw and runs_as_formula(cell):
            text = f"'{cell}"
            guarded.add(cell)
        changed[cell] = '"{}"'.format(text.replace('"', '""')) if special.search(text) else text
    return [changed.get(cell, cell).encode() for cell in cells], guarded


def write_delimited(
    data: Writable, binary_stream: BinaryIO, separator: str = ",", raw_labels: bool = False
) -> int:
    """Write UTF-8 text to an open binary stream; see `write`."""
    records = partitions.pieces(data).values(at_once=2) if is_partitioned(data) else [data]
    guarded = (
        _write_lines(tabulate(record), binary_stream, separator, raw_labels, headed=not number)
        for number, record in enumerate(records)
    )
    return sum(guarded)


def _write_lines(
    table: Tabulation, binary_stream: BinaryIO, separator: str, raw_labels: bool, headed: bool
) -> int:
    texts = [
        _text_cells(each, separator, raw_labels)
        for each in (table.header, *table.before, *table.after)
    ]
    header, *columns = (cells for cells, _ in texts)
    numbers = [number_lines(table.numbers, separator)] if table.numbers.shape[1] else []
    split = len(table.before)
    rows = chain([header] * headed, zip(*columns[:split], *numbers, *columns[split:], strict=True))
    lines = map(separator.encode().join, rows)
    while batch := list(islice(lines, max((1 << 16) // len(header), 1))):
        binary_stream.write(b"\n".join(batch) + b"\n")
    return len(set().union(*(guarded for _, guarded in texts)))


def _write_parquet(data: Writable, stream: BinaryIO) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    table = tabulate(data)
    corner = table.header[0] or ("label" if "label" not in table.header else "")
    names = [corner, *table.header[1:]]
    before, after = (
        [pa.array(list(each), pa.string()) for each in side] for side in (table.before, table.after)
    )
    types = (
        [pa.string()] * len(before)
        + [pa.float64()] * table.numbers.shape[1]
        + [pa.string()] * len(after)
    )
    n, width = table.numbers.shape
    with ParquetWriter(
        stream, pa.schema(zip(names, types, strict=True)), use_dictionary=False
    ) as writer:
        for span in spans(n, max((1 << 23) // max(width, 1), 256)):
            block = np.ascontiguousarray(dense(table.numbers[span]).T, dtype=np.float64)
            columns = [
                *(each[span] for each in before),
                *map(arrow_floats, block),
                *(each[span] for each in after),
            ]
            writer.write_table(pa.Table.from_arrays(columns, names=names))


def _workbook_rows(table: Tabulation) -> Iterator[Sequence[Any]]:
    yield table.header
    for span in row_spans(table.numbers):
        block = dense(table.numbers[span]).astype(np.float64)
        for i, row in enumerate(block.tolist(), span.start):
            yield [*(each[i] for each in table.before), *row, *(each[i] for each in table.after)]


def _numbers(data: Writable) -> Array:
    return data.to_numpy() if isinstance(data, Matrix | Table) else np.asarray(data.coordinates)


def is_store_name(path: PathLike | None) -> bool:
    return path is not None and Path(path).suffix.lower() == ".zarr"


def check_writable(path: PathLike, matrix: bool = False) -> None:
    """Refuse an unknown extension or an absent folder, before any work is spent."""
    file = Path(path)
    if is_store_name(file) and matrix:
        import_extra("zarr", "dask")
        import_extra("dask", "dask")
        from proximap._sources.matrix_store import check_store_path

        check_store_path(file)
    elif is_store_name(file):
        raise InputError(f"Only a matrix goes to Zarr. End the name {file.name} with .parquet.")
    elif file.suffix.lower() not in _EXTENSIONS:
        raise InputError(
            f"Cannot tell the format of {file.name}. End its name with {', '.join(_EXTENSIONS)}."
        )
    if not file.parent.is_dir():
        raise InputError(f"Cannot write {file}: there is no folder {file.parent}.")


def write(data: Writable, path: PathLike, *, raw_labels: bool = False) -> int:
    """Write coordinates, a matrix or a table. Numbers read back exactly.

    Args:
        data: A `Map`, a `Placement`, a `Matrix` or a `Table`.
        path: Ends in .csv, .tsv, .parquet, .xlsx, .npy (numbers only) or .txt (scikit-bio's
            ordination format for coordinates, and TSV for anything else). A matrix can also go to
            .zarr. Lazy coordinates make .parquet a folder, with a file for each partition.
        raw_labels: In CSV and TSV, text that a spreadsheet would run as a formula gets a leading
            apostrophe, which `read` takes off again. This turns that off.

    Returns:
        How many labels were given an apostrophe.

    Raises:
        InputError: The extension is unknown, or the file cannot be written.
    """
    if not isinstance(data, Writable):
        raise InputError(
            f"px.write takes a Map, a Placement, a Matrix or a Table, not a {type(data).__name__}."
        )
    check_writable(path := os.path.expanduser(path), matrix=isinstance(data, Matrix))
    extension = Path(path).suffix.lower()
    if isinstance(data, Matrix) and is_store_name(path):
        from proximap._sources.matrix_store import write_matrix

        write_matrix(data, path)
        return 0
    if extension == ".parquet" and is_partitioned(data):
        partitions.write_folder(data, path, _write_parquet)
        return 0
    with atomic_write(path) as stream:
        if extension == ".npy":
            np.save(stream, tabulate(data).numbers if isinstance(data, Map) else _numbers(data))
        elif extension == ".txt" and getattr(data, "kind", "ordination") == "ordination":
            ordination.write(data, data.labels, _numbers(data), stream)
        elif extension == ".parquet":
            _write_parquet(data, stream)
        elif extension == ".xlsx":
            table = tabulate(data)
            height = table.numbers.shape[0] + 1
            workbook.write(_workbook_rows(table), height, len(table.header), stream)
        else:
            return write_delimited(data, stream, "," if extension == ".csv" else "\t", raw_labels)
    return 0
