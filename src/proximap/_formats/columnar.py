"""Large text files: their two ends give the layout, and PyArrow reads the typed columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from mmap import mmap
from typing import Any

import numpy as np

from proximap._formats.arrow import arrow_floats, as_array
from proximap._formats.cells import GAPS, are_clean, clean, is_id_like, is_word, unescaped
from proximap._formats.delimited import all_rows, choose_separator, split_rows
from proximap._formats.framing import find_frame
from proximap._formats.grid import Grid, framed_grid, grid_of_cells, marks_for, parse_column
from proximap._formats.request import Request, require_room
from proximap._formats.wide_rows import WideRows, wide_rows
from proximap._runtime.pool import thread_count
from proximap._runtime.types import Array

LARGE_BYTES = 1 << 18
_HEAD_LINES, _TAIL_LINES = 24, 8
_BYTES_PER_CELL = 30  # times the working copies, for a cell held as a Python string
_MOST_RETRIES = 6
_WIDE_COLUMNS = 500


def _end_lines(data: bytes | mmap) -> list[tuple[int, int]]:
    """Where the first and last few lines start and stop; none if there are no others."""
    starts, stops = [0], [len(data)]
    for _ in range(_HEAD_LINES):
        starts.append(data.find(b"\n", starts[-1]) + 1 or len(data))
    for _ in range(_TAIL_LINES):
        stops.insert(0, data.rfind(b"\n", 0, max(stops[0] - 1, 0)) + 1)
    ends = [*pairwise(starts), *pairwise(stops)]
    return ends if starts[-1] < stops[0] else []


@dataclass(frozen=True)
class _Body:
    """The lines between the header and any footer: `data[span]`."""

    data: Any
    span: slice
    separator: str
    width: int
    decimal: str
    lengths: Array | None = None  # of the lines before they were evened

    def evened(self) -> "_Body":
        """Without blank and comment lines, and with short lines padded."""
        mark, lines = self.separator.encode(), self.data[self.span].split(b"\n")
        if self.separator == " ":
            lines = [line.strip() if b'"' in line else mark.join(line.split()) for line in lines]
        lines = [
            line
            for line in lines
            if line.strip(b' "' + mark) and (mark in line or not line.startswith(b"#"))
        ]
        lengths = [re.sub(rb'"[^"]*"', b"", line).count(mark) + 1 for line in lines]
        padded = (line + mark * (self.width - n) for line, n in zip(lines, lengths, strict=True))
        return replace(self, data=b"\n".join(padded), span=slice(None), lengths=np.array(lengths))

    def read(self, text: set[int], keep_blank: bool = False, **conversion: Any) -> Any:
        """An Arrow table with strings in the `text` columns and floats in the others."""
        import pyarrow as pa
        from pyarrow import csv

        names = list(map(str, range(self.width)))
        types = {name: pa.string() if j in text else pa.float64() for j, name in enumerate(names)}
        # Each block costs a fixed time for each column, so wide tables take large blocks.
        block = min(max(self.width << 13, 1 << 22), 1 << 26)
        return csv.read_csv(
            pa.BufferReader(pa.py_buffer(memoryview(self.data)[self.span])),
            csv.ReadOptions(column_names=names, block_size=block, use_threads=thread_count() > 1),
            csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=not keep_blank),
            csv.ConvertOptions(
                column_types=types,
                null_values=sorted(GAPS),
                decimal_point=self.decimal,
                **conversion,
            ),
        )


def _by_rows(body: _Body, text: set[int]) -> tuple[WideRows, Any] | None:
    """The numbers of a wide and regular body, and an Arrow table of any labels."""

    def column(lines: Any, text: set[int]) -> Any:
        return replace(body, data=lines, span=slice(None), width=1).read(text, keep_blank=True)

    def parse(lines: Array) -> Array:
        return as_array(column(lines, set()))

    if body.width < _WIDE_COLUMNS or not text <= {0}:
        return None
    try:
        wide = wide_rows(body.data, body.span, body.separator, body.width, bool(text), parse)
        labels = column(wide.labels, text) if text else None
    except ValueError:
        return None
    if labels is None:
        whole = not np.isnan(wide.numbers([0])).any()
    else:
        whole = len(labels) == len(wide) and "" not in labels.column(0).to_pylist()
    return (wide, labels) if whole else None


def _by_columns(
    body: _Body, text: set[int], left: int, uneven: bool, name: str
) -> tuple[_Body, Any] | None:
    """The body as it was read, and its Arrow table. Columns that hold a word join `text`."""
    for _ in range(_MOST_RETRIES):
        if uneven and body.lengths is None:
            require_room(body.width * body.data[:].count(b"\n") * 4, name)
            body = body.evened()
        try:
            table = body.read(text)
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
            return body, table
        uneven = True  # there may be rows of bare separators
    return None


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
    span, decimal = slice(ends[first][0], ends[last][1]), "." if thousands == "," else ","
    body, uneven = _Body(data, span, separator, width, decimal), len(set(map(len, sample))) > 1
    unused, wide = set(range(width)) - set(frame.columns), None
    if not (uneven or unused) and (by_rows := _by_rows(body, text)):
        wide, table = by_rows
    elif by_columns := _by_columns(body, text, left, uneven, request.name):
        body, table = by_columns
    else:
        return None
    height = len(wide or table)
    if any(table.column(j).null_count < height for j in unused):
        return None

    @cache
    def written(j: int) -> list[str]:
        source = table if j in text else body.read({j}, include_columns=[str(j)])
        cells: list[str] = source.column(str(j)).to_pylist()
        if are_clean(cells) and "'" not in "".join(cells):
            return cells
        cleaned = {cell: unescaped(clean(cell)) for cell in set(cells)}
        return [cleaned[cell] for cell in cells]

    if late := text - early:  # these may spell their numbers in a way that the sample did not
        cells = [["", *set(written(j))] for j in late]
        thousands = marks_for([*(row[:200] for row in sample), *cells], request, separator)
    parsed = {j: parse_column(written(j), thousands) for j in text}

    def numbers(chosen: Sequence[int]) -> Array:
        import pyarrow as pa

        if wide:
            array = wide.numbers(chosen)
            for j in text.intersection(chosen):
                array[:, chosen.index(j)] = parsed[j][0]
            return array
        columns = [arrow_floats(parsed[j][0]) if j in text else table.column(j) for j in chosen]
        if not columns:
            return np.empty((height, 0))
        return as_array(pa.Table.from_arrays(columns, names=list(map(str, chosen))))

    return framed_grid(
        frame,
        request,
        separator,
        words={j: word for j, (_, word) in parsed.items() if word},
        numbers=numbers,
        written=written,
        rows=range(first, first + height),
        lengths=None if body.lengths is None else np.minimum(body.lengths, frame.columns[-1] + 1),
    )


def text_grid(request: Request) -> Grid:
    """The grid of a delimited text file of any size."""
    data, separator = request.utf8, choose_separator(request)
    if len(data) > LARGE_BYTES:
        if grid := _typed_grid(request, separator):
            return grid
        require_room(_BYTES_PER_CELL * data[:].count(separator.encode()), request.name)
    return grid_of_cells(all_rows(request, separator), request, separator)
