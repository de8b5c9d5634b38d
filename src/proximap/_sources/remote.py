"""A Dask matrix as a source. Its tiles stay on the workers, and only vectors travel."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import isqrt
from typing import Any, NoReturn

import numpy as np

from proximap._data.lazy_inputs import block_values
from proximap._data.lazy_rows import spans_of
from proximap._data.matrix import Matrix, PairList, refuse_remote
from proximap._runtime.parts import Parts
from proximap._runtime.types import Array
from proximap._sources import checks
from proximap._sources.source import Source
from proximap._sources.survey import Survey, first_unequal, survey_tile
from proximap._sources.tiles import Layout, Tile, Tiles, Work, call_with_parts, length

Sums = dict[int, Any]  # by the first object of each side

_TOTALS = -1
_MERGED_BYTES = 32 << 20
_LEAST_SIDES = 8
_WIDEST = 8192


def _add(one: Sums, other: Sums) -> Sums:
    return one | {key: one[key] + each if key in one else each for key, each in other.items()}


def _sums_by_side(tile: Any, rows: slice, columns: slice, *call: Any) -> Sums:
    by_row, by_column, totals = call_with_parts(tile, *call)
    sums = {rows.start: by_row[..., : length(rows)], _TOTALS: totals}
    return _add(sums, {columns.start: by_column[..., : length(columns)]})


class RemoteTiles(Tiles):
    def __init__(self, n: int, layout: Layout, parts: Parts) -> None:
        self.n, self.layout, self.parts = n, layout, parts

    def run(self, work: Work, arguments: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
        return self.parts.visit(work, dict(enumerate(arguments)))

    def gather(self, work: Work, vectors: Array, *shared: Any) -> tuple[Array, Any]:
        calls = zip(self.layout, self._calls(work, vectors, *shared), strict=True)
        arguments = dict(enumerate((*place, *call) for place, call in calls))
        sums = self.parts.total(_sums_by_side, arguments, _add)
        totals = sums.pop(_TOTALS)
        return np.concatenate([sums[side] for side in sorted(sums)], -1, dtype=np.float64), totals

    def derive(self, make: Work, *shared: Any, size: float) -> Tiles:
        calls = [(self.parts[number], *shared) for number in range(len(self.layout))]
        return RemoteTiles(self.n, self.layout, Parts.made(make, calls).kept_if_room(size))


def _side_lengths(array: Any) -> tuple[int, ...]:
    """The finer axis's chunks, with small ones merged, since each tile costs a task and vectors."""
    enough = min(len(array) // _LEAST_SIDES, isqrt(_MERGED_BYTES // max(array.itemsize, 4)))
    sides: list[int] = []
    for chunk in filter(None, max(array.chunks, key=len)):
        if sides and sides[-1] + chunk <= enough:
            sides[-1] += chunk
        else:
            count = 1 if chunk <= _WIDEST else -(-2 * chunk // _WIDEST)
            sides += [(chunk + extra) // count for extra in range(count)]
    return tuple(sides)


def _z_order(place: Sequence[int]) -> int:
    """The bits of row and column in turn. A run of tiles in this order touches few sides."""
    return 2 * int(f"{place[0]:b}", 4) + int(f"{place[1]:b}", 4)


def _tile(block: Any, rows: slice, columns: slice) -> Tile:
    return Tile.of_block(block_values(block), rows, columns)


def _values_at(tile: Tile, rows: Array, columns: Array) -> Array:
    return np.asarray(tile.values[tile.starts[rows] + columns])


def _inspect(tile: Tile, mirror: Any, slack: float) -> tuple[Survey, Array, tuple[int, int] | None]:
    """A tile's survey, its part of the diagonal, and a cell that its mirror block contradicts."""
    other = tile if mirror is None else _tile(mirror, tile.columns, tile.rows)
    each = np.arange(length(tile.rows) if tile.on_diagonal else 0)
    return survey_tile(tile), _values_at(tile, each, each), first_unequal(tile, other, slack)


class RemoteSource(Source):
    """A square Dask array, of which the solvers see the blocks on and above the diagonal."""

    local = False

    def __init__(self, array: Any, labels: Sequence[str]) -> None:
        super().__init__(labels)
        lengths = _side_lengths(array)
        self.sides, self.dtype = spans_of(lengths), np.dtype("f4" if array.dtype == "f4" else "f8")
        self.precision = float(np.finfo(self.dtype).eps)
        grid = array.rechunk((lengths, lengths), method="tasks")
        self._blocks = Parts.of_collection(grid)
        self._places = sorted(np.column_stack(np.triu_indices(len(lengths))).tolist(), key=_z_order)
        self._numbers = np.zeros((len(lengths), len(lengths)), np.intp)
        self._numbers[tuple(np.transpose(self._places))] = range(len(self._places))

    def layout(self) -> Layout:
        return [(self.sides[row], self.sides[column]) for row, column in self._places]

    def _block(self, row: int, column: int) -> Any:
        return self._blocks[row * len(self.sides) + column]

    @cached_property
    def tiles(self) -> RemoteTiles:
        layout = self.layout()
        calls = [(self._block(*at), *spans) for at, spans in zip(self._places, layout, strict=True)]
        size = self.dtype.itemsize * sum(length(rows) * length(columns) for rows, columns in layout)
        pairs = [
            length(rows) * length(columns) / (1 + (rows == columns)) for rows, columns in layout
        ]
        return RemoteTiles(self.n, layout, Parts.made(_tile, calls).kept_if_room(size, pairs))

    def _lookup(self, first: Array, second: Array) -> Array:
        starts = np.array([side.start for side in self.sides])
        row, column = (np.searchsorted(starts, each, "right") - 1 for each in (first, second))
        numbers = self._numbers[row, column]
        order = np.argsort(numbers, kind="stable")
        visited, begins = np.unique(numbers[order], return_index=True)
        rows, columns = (first - starts[row]).astype("i4"), (second - starts[column]).astype("i4")
        slots = zip(visited.tolist(), np.split(order, begins[1:]), strict=False)
        wanted = {number: (rows[own], columns[own]) for number, own in slots}
        values = np.empty(len(first))
        values[order] = np.concatenate([values[:0], *self.tiles.parts.visit(_values_at, wanted)])
        return values

    def _inspected(self, numbers: Sequence[int], slack: float) -> Iterator[Any]:
        calls = []
        for number in numbers:
            row, column = self._places[number]
            mirror = None if row == column else self._block(column, row)
            calls.append((self.tiles.parts[number], mirror, slack))
        return Parts.made(_inspect, calls).values()

    def check(self, matrix: Matrix) -> None:
        """The diagonal, the symmetry and the survey, in one pass if the halves agree closely."""
        found = self._inspected(range(len(self._places)), 0.0)
        surveys, diagonals, cells = zip(*found, strict=True)
        self.survey = Survey.joined(surveys)
        checks.check_diagonal(np.concatenate(diagonals, dtype=np.float64), self, matrix)
        if suspects := [number for number, cell in enumerate(cells) if cell]:
            for _, _, cell in self._inspected(suspects, checks.rounding_slack(self, matrix)):
                if cell:
                    raise checks.asymmetry_error(matrix, *cell)

    def known_pairs(self, remedy: str = "") -> PairList:
        if not self.survey.missing:
            self.condensed()
        remedy = "Check that every object has known pairs, or fill the gaps."
        refuse_remote(self.n, "Linking objects that have this few known pairs", remedy)

    def condensed(self) -> NoReturn:
        refuse_remote(self.n, "This method or option")

    def square(self) -> NoReturn:
        self.condensed()
