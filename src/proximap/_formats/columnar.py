"""Large text files: their two ends give the layout, and PyArrow reads the typed columns."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from proximap._formats.arrow import arrow_floats, as_array
from proximap._formats.cells import GAPS, clean, is_id_like, is_word, unescaped
from proximap._formats.delimited import all_rows, choose_separator, split_rows
from proximap._formats.framing import find_frame
from proximap._formats.grid import Grid, framed_grid, grid_of_cells, marks_for, parse_column
from proximap._formats.request import Request, require_room
from proximap._runtime.pool import thread_count
from proximap._runtime.types import Array

LARGE_BYTES = 1 << 18
_HEAD_LINES, _TAIL_LINES = 24, 8
_BYTES_PER_CELL = 30  # times the working copies, for a cell held as a Python string
_MOST_RETRIES = 6


def _end_lines(data: bytes) -> list[tuple[int, int]]:
    """Where the first and last few lines start and stop; none if there are no others."""
    starts, stops = [0], [len(data)]
    for _ in range(_HEAD_LINES):
        starts.append(data.find(b"\n", starts[-1]) + 1 or len(data))
    for _ in range(_TAIL_LINES):
        stops.insert(0, data.rfind(b"\n", 0, max(stops[0] - 1, 0)) + 1)
    ends = [*pairwise(starts), *pairwise(stops)]
    return ends if starts[-1] < stops[0] else []


def _evened(body: bytes, separator: str, width: int) -> tuple[bytes, Array]:
    """Without blank and comment lines, and with short lines padded; also each line's length."""
    mark = separator.encode()
    lines = body.split(b"\n")
    if separator == " ":
        lines = [line.strip() if b'"' in line else mark.join(line.split()) for line in lines]
    lines = [
        line
        for line in lines
        if line.strip(b' "' + mark) and (mark in line or not line.startswith(b"#"))
    ]
    lengths = [re.sub(rb'"[^"]*"', b"", line).count(mark) + 1 for line in lines]
    padded = (line + mark * (width - n) for line, n in zip(lines, lengths, strict=True))
    return b"\n".join(padded), np.array(lengths)


def _read(body: Any, separator: str, width: int, text: set[int], **conversion: Any) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, range(width)))
    types = {name: pa.string() if j in text else pa.float64() for j, name in enumerate(names)}
    # Each block costs a fixed time for each column, so wide tables take large blocks.
    block = min(max(width << 13, 1 << 20), 1 << 26)
    return csv.read_csv(
        pa.BufferReader(pa.py_buffer(body)),
        csv.ReadOptions(column_names=names, block_size=block, use_threads=thread_count() > 1),
        csv.ParseOptions(delimiter=separator),
        csv.ConvertOptions(column_types=types, null_values=sorted(GAPS), **conversion),
    )


def _typed_grid(request: Request, separator: str) -> Grid | None:
    """`None` where the file is too irregular for typed columns."""
    data = request.utf8
    ends = _end_lines(data)
    rows = split_rows((data[start:stop].decode() for start, stop in ends), separator)
    if not ends or len(rows) != len(ends) or not any(map(any, rows[_HEAD_LINES:])):
        return None
    frame = find_frame(rows, request, spaced=separator == " ", whole=False)
    first, last = frame.body[0], frame.body[-1]
    if first > _HEAD_LINES - 5 or last < _HEAD_LINES + 2:
        return None
    if frame.body != [i for i in range(first, last + 1) if any(rows[i])]:
        return None
    sample = [rows[i] for i in frame.body]
    width, left = max(frame.columns[-1] + 1, *map(len, sample)), frame.columns[0]
    # Whatever is read as text is parsed again cell by cell, so a few rows settle this.
    few = sample[:3] + sample[-1:]
    text = {j for row in few for j, cell in enumerate(row) if is_word(cell)}
    if frame.header and is_id_like(frame.header[left]):
        text.add(left)
    early = set(text)
    thousands = marks_for((row[:200] for row in sample), request, separator)
    body: Any = memoryview(data)[ends[first][0] : ends[last][1]]
    lengths, table, uneven = None, None, len(set(map(len, sample))) > 1
    for _ in range(_MOST_RETRIES):
        if uneven and lengths is None:
            require_room(width * data.count(b"\n") * 4, request.name)
            body, lengths = _evened(bytes(body), separator, width)
        try:
            table = _read(
                body, separator, width, text, decimal_point="." if thousands == "," else ","
            )
        except ValueError as error:
            if column := re.match(r"In CSV column #(\d+)", str(error)):
                text.add(int(column[1]))
            elif uneven:
                return None
            uneven = uneven or not column
            continue
        blank = (
            "" in table.column(left).to_pylist() if left in text else table.column(left).null_count
        )
        if uneven or not blank:
            break
        uneven, table = True, None  # there may be rows of bare separators
    unused = set(range(width)) - set(frame.columns)
    if table is None or any(table.column(j).null_count < len(table) for j in unused):
        return None

    @cache
    def written(j: int) -> list[str]:
        source = (
            table if j in text else _read(body, separator, width, {j}, include_columns=[str(j)])
        )
        cells = source.column(str(j)).to_pylist()
        cleaned = {cell: unescaped(clean(cell)) for cell in set(cells)}
        return [cleaned[cell] for cell in cells]

    if late := text - early:  # these may spell their numbers in a way that the sample did not
        cells = [["", *set(written(j))] for j in late]
        thousands = marks_for([*(row[:200] for row in sample), *cells], request, separator)
    parsed = {j: parse_column(written(j), thousands) for j in text}

    def numbers(chosen: Sequence[int]) -> Array:
        import pyarrow as pa

        columns = [arrow_floats(parsed[j][0]) if j in text else table.column(j) for j in chosen]
        if not columns:
            return np.empty((len(table), 0))
        return as_array(pa.Table.from_arrays(columns, names=list(map(str, chosen))))

    return framed_grid(
        frame,
        request,
        separator,
        words={j: word for j, (_, word) in parsed.items() if word},
        numbers=numbers,
        written=written,
        rows=range(first, first + len(table)),
        lengths=None if lengths is None else np.minimum(lengths, frame.columns[-1] + 1),
    )


def text_grid(request: Request) -> Grid:
    """The grid of a delimited text file of any size."""
    data, separator = request.utf8, choose_separator(request)
    if len(data) > LARGE_BYTES:
        if grid := _typed_grid(request, separator):
            return grid
        require_room(_BYTES_PER_CELL * data.count(separator.encode()), request.name)
    return grid_of_cells(all_rows(request, separator), request, separator)
