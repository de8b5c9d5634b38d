"""Parquet files and folders of parts. The numbers of a large table stay on disk."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from proximap._data.matrix import Matrix
from proximap._data.table import Table
from proximap._formats.grid import Grid, Word
from proximap._formats.layout import interpret
from proximap._formats.parquet_rows import ParquetRows, RowGroup, open_file
from proximap._formats.request import Request, require_room
from proximap._runtime.cluster import current_client
from proximap._runtime.errors import InputError

LARGE_CELLS = 1 << 24
_HEAD_ROWS = 10_000


def _parts(request: Request) -> list[Path | bytes]:
    if request.content is not None or request.path is None:
        return [request.content or b""]
    if not request.path.is_dir():
        return [request.path]
    found = [
        file
        for file in request.path.rglob("*")
        if file.suffix.lower() in (".parquet", ".parq", ".pq")
        and file.is_file()
        and not any(part[0] in "._" for part in file.relative_to(request.path).parts)
    ]
    if not found:
        raise InputError(f"{request.name} is a folder with no Parquet files. Name a file.")
    # Part 2 comes before part 10.
    return [*sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))]


def _row_groups(request: Request) -> tuple[list[RowGroup], Any]:
    groups: list[RowGroup] = []
    schemas, start = [], 0
    for part in _parts(request):
        with open_file(part) as file:
            metadata = file.metadata
            schemas.append(file.schema_arrow)
        if set(schemas[-1].names) != set(schemas[0].names):
            raise InputError(f"The parts of {request.name} do not have the same columns.")
        for number in range(metadata.num_row_groups):
            if size := metadata.row_group(number).num_rows:
                groups.append(RowGroup(part, metadata, number, start, start + size))
                start += size
    if not groups:
        raise InputError(f"{request.name} has no rows.")
    return groups, schemas[0]


def _is_numeric(kind: Any) -> bool:
    from pyarrow import types

    tests = (types.is_floating, types.is_integer, types.is_boolean, types.is_decimal)
    return any(test(kind) for test in tests)


def read(request: Request) -> Matrix | Table:
    groups, schema = _row_groups(request)
    on_disk = request.content is None and not request.transpose
    if on_disk and request.kind in (None, "features") and current_client() is not None:
        # The first rows settle the layout, so that this process never holds every label.
        enough = max(_HEAD_ROWS, 2 * len(schema) + 5)
        head = _interpreted(request, [g for g in groups if g.start < enough], schema, least=0)
        if isinstance(head, Table) and head.kind == "features" and hasattr(head.values, "groups"):
            from proximap._formats.parquet_parts import partitioned

            return partitioned(head, groups, schema.names)
    return _interpreted(request, groups, schema, LARGE_CELLS)


def _interpreted(
    request: Request, groups: list[RowGroup], schema: Any, least: int
) -> Matrix | Table:
    """The numbers of a table of more than `least` cells stay on disk."""
    from pyarrow import types

    height = groups[-1].stop
    index = [
        name
        for name in (schema.pandas_metadata or {}).get("index_columns", [])
        if isinstance(name, str)
    ]
    columns: list[tuple[str, int]] = []  # each column's field, and its place if that is a list
    widths, single, text = {}, set(), set()
    for field in sorted(schema, key=lambda field: field.name not in index):
        name, kind, widths[field.name] = field.name, field.type, 0
        if name == "__null_dask_index__" and _is_numeric(kind):
            continue  # row numbers, which start again in each part
        if types.is_nested(kind) and _is_numeric(getattr(kind, "value_type", kind)):
            first = next(groups[0].batches([name], 1)).column(0)[0].as_py()
            kind, widths[name] = kind.value_type, len(first or [0])
        if not _is_numeric(kind):
            text.add(len(columns))
        elif types.is_float32(kind) or types.is_float16(kind):
            single.add(name)
        columns += [(name, place) for place in range(widths[name] or 1)]

    def numbers(chosen: Sequence[int]) -> Any:
        fields = {columns[j][0]: widths[columns[j][0]] for j in chosen if j not in text}
        if text.intersection(chosen):
            return np.column_stack(
                [np.full(height, np.nan) if j in text else numbers([j])[:] for j in chosen]
            )
        offered = {each: i for i, each in enumerate(each for each in columns if each[0] in fields)}
        dtype = np.dtype(np.float32 if fields and single.issuperset(fields) else np.float64)
        store = ParquetRows(
            groups, fields, [offered[columns[j]] for j in chosen], dtype, request.name
        )
        could_be_square = height <= 2 * len(chosen) + 4 and len(chosen) <= 2 * height
        if len(columns) * height > least and chosen and not could_be_square:
            return store
        require_room(4 * height * len(chosen), request.name)
        return store[:]

    @cache
    def written(j: int) -> list[str]:
        name, place = columns[j]
        require_room(30 * height, request.name)
        parts = (group.written(name, place if widths[name] else None) for group in groups)
        return [cell for part in parts for cell in part]

    names = {
        j: f"{name}_{place}"
        if widths[name]
        else re.sub(r"__(index_level_\d+|null_dask_index)__", "", name)
        for j, (name, place) in enumerate(columns)
    }
    if request.label_column is None and len(index) == 1 and names[0] == index[0]:
        request = (
            replace(request, label_column=index[0]) if len(set(written(0))) == height else request
        )
    words = dict.fromkeys(text, Word())
    return interpret(Grid(request.name, names, words, numbers, written, range(height)), request)
