"""The passes that look at every value once: extremes, gaps, and the two halves' agreement."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from proximap._runtime.kernels import inline, kernel
from proximap._runtime.lanes import (
    AHEAD,
    DOUBLES,
    absolute,
    if_less,
    interleave,
    load_between,
    maximum,
    minimum,
    prefetch,
    registers,
    splat,
    store,
    total,
)
from proximap._runtime.types import Array
from proximap._sources.tiles import Tile, length

RELATIVE_ROUNDING = 1e-6  # a few units in the last place of a float32
_BLOCK = 128
_EACH_LANE = (0,) * DOUBLES
_SHUFFLES = DOUBLES.bit_length() - 1


@dataclass(frozen=True)
class Survey:
    largest: float
    smallest: float
    smallest_positive: float
    missing: int

    @classmethod
    def joined(cls, parts: Iterable["Survey"]) -> "Survey":
        found = list(parts)
        return cls(
            max(part.largest for part in found),
            min(part.smallest for part in found),
            min(part.smallest_positive for part in found),
            sum(part.missing for part in found),
        )


@kernel
def _survey(values: Array, starts: Array, breadth: int, on_diagonal: bool, extremes: Array) -> int:
    """Leaves each lane's largest, smallest and smallest positive value. Returns the gaps."""
    high, low, low_positive = splat(extremes, 0), splat(extremes, np.inf), splat(extremes, np.inf)
    known, cells = splat(extremes, 0), 0
    for row in range(len(starts)):
        start, begin = starts[row], row + 1 if on_diagonal else 0
        cells += breadth - begin
        for column in range(begin, breadth, DOUBLES):
            prefetch(values, start + column + AHEAD)
            value = load_between(values, start + column, 0, breadth - column)
            high, low = maximum(value, high), minimum(value, low)
            low_positive = minimum(if_less(0, value, value, np.inf), low_positive)
            known += if_less(-1, absolute(value), 1, 0)
    for slot, extreme in enumerate((high, low, low_positive)):
        store(extremes, slot * DOUBLES, extreme)
    return cells - int(total(known))


def survey_tile(tile: Tile) -> Survey:
    extremes = np.empty((3, DOUBLES))
    missing = _survey(*tile.cells, extremes)
    low, low_positive = extremes[1:].min(axis=1).tolist()
    return Survey(float(extremes[0].max()), low, low_positive, missing)


@inline
def _transpose(square: Any, spare: Any) -> None:
    """Perfect shuffles, which turn a square of lanes over its diagonal."""
    for _ in range(_SHUFFLES):
        for row in range(DOUBLES // 2):
            spare[2 * row], spare[2 * row + 1] = interleave(square[row], square[row + DOUBLES // 2])
        for row in range(DOUBLES):
            square[row] = spare[row]


@inline
def _lanes_of(values: Array, starts: Array, row: int, column: int, breadth: int, ahead: int) -> Any:
    """NaN becomes a number here, so that two of them agree."""
    start = starts[np.uint64(min(row, len(starts) - 1))] + column
    prefetch(values, start + ahead)
    return maximum(
        load_between(values, start, 0, breadth - column if row < len(starts) else 0), -1e300
    )


@kernel
def _worst_gap(
    values: Array, starts: Array, mirror: Array, mirror_starts: Array, on_diagonal: bool
) -> float:
    """The most by which a cell and its mirror differ beyond float32 rounding."""
    gaps, height, breadth = np.zeros(DOUBLES), len(starts), len(mirror_starts)
    turned, spare, worst = registers(gaps, _EACH_LANE), registers(gaps, _EACH_LANE), splat(gaps, 0)
    for top in range(0, height, _BLOCK):
        for left in range(top if on_diagonal else 0, breadth, DOUBLES):
            next_rows = mirror_starts[min(left + DOUBLES, breadth - 1)] - mirror_starts[left]
            for row in range(top, min(top + _BLOCK, height), DOUBLES):
                for lane in range(DOUBLES):
                    turned[lane] = _lanes_of(
                        mirror, mirror_starts, left + lane, row, height, next_rows
                    )
                _transpose(turned, spare)
                for lane in range(DOUBLES):
                    one, other = (
                        _lanes_of(values, starts, row + lane, left, breadth, 16),
                        turned[lane],
                    )
                    allowed = RELATIVE_ROUNDING * minimum(absolute(one), absolute(other))
                    worst = maximum(absolute(one - other) - allowed, worst)
    store(gaps, 0, worst)
    for lane in range(1, DOUBLES):
        gaps[0] = max(gaps[0], gaps[lane])
    return float(gaps[0])


def first_unequal(tile: Tile, mirror: Tile, slack: float) -> tuple[int, int] | None:
    """A cell that differs from its mirror by more than `slack` and float32 rounding."""
    if (
        _worst_gap(tile.values, tile.starts, mirror.values, mirror.starts, tile.on_diagonal)
        <= slack
    ):
        return None
    for row, start in enumerate(tile.starts):
        one, other = tile.values[start:][: length(tile.columns)], mirror.values[mirror.starts + row]
        agree = np.isclose(one, other, RELATIVE_ROUNDING, slack, equal_nan=True)
        if not agree.all():
            return tile.rows.start + row, tile.columns.start + int(agree.argmin())
    return None
