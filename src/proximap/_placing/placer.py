"""What a map keeps in order to place objects, a block at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from proximap._data.labels import name_objects
from proximap._data.record import Placement
from proximap._data.rows import numbered_parts, plain_array, stack_rows
from proximap._placing.anchors import FeatureAnchors, MatrixAnchors
from proximap._placing.rules import ComponentRule, GowerRule, StressRule
from proximap._runtime.errors import InputError, warn
from proximap._runtime.pool import running, stop_if_abandoned
from proximap._runtime.types import Array

_BLOCK_CELLS = 1 << 17
_STRAY = 10  # times the map's radius, or as a misfit


@dataclass(frozen=True, eq=False)
class Frame:
    """From working coordinates to the user's: `points @ matrix + shift`."""

    matrix: Array
    shift: Array

    @classmethod
    def scaling(cls, factor: float, k: int) -> "Frame":
        return cls(factor * np.eye(k), np.zeros(k))

    def then(self, other: "Frame") -> "Frame":
        return Frame(self.matrix @ other.matrix, other.apply(self.shift))

    def apply(self, points: Array) -> Array:
        return np.asarray(points @ self.matrix + self.shift)


@dataclass(frozen=True, eq=False)
class MapPlacer:
    """Without a `formula`, `rule` places the objects; with one, it only scores them."""

    anchors: FeatureAnchors | MatrixAnchors
    unit: float
    rule: StressRule
    frame: Frame
    formula: GowerRule | ComponentRule | None = None

    def moved(self, matrix: Array, shift: Array) -> "MapPlacer":
        return replace(self, frame=self.frame.then(Frame(matrix, shift)))

    def _place_part(
        self, block: Any, labels: Sequence[str], rows: range, with_misfit: bool
    ) -> Array:
        anchors, formula, misfit = self.anchors, self.formula, np.zeros(len(rows))
        if with_misfit or not isinstance(formula, ComponentRule):
            values = anchors.distances(block, labels, rows)
            values *= 1 / self.unit
        if isinstance(formula, ComponentRule) and isinstance(anchors, FeatureAnchors):
            points = formula.place(anchors.measure.embed(block, labels, rows))
        elif isinstance(formula, GowerRule):
            points = formula.place(values, labels, rows)
        else:
            points, misfit = self.rule.place(values, labels, rows)
        if with_misfit and formula is not None:
            misfit = self.rule.misfit(values, points)
        return np.column_stack([self.frame.apply(points), misfit])

    def place_block(
        self, labels: Sequence[str], with_misfit: bool, block: Any, first_row: int
    ) -> Array:
        """Coordinates, and then the misfit as a last column."""
        placed = []
        size = max(_BLOCK_CELLS // len(self.anchors.numbers), 32)
        for part, rows in numbered_parts(block, first_row, size):
            stop_if_abandoned()
            placed.append(self._place_part(part, labels, rows, with_misfit))
        if not np.isfinite(whole := np.concatenate(placed)).all():
            raise InputError("Some objects lie too far from the map. Check their unit.")
        return whole

    def place_all(self, values: Any, labels: Sequence[str], with_misfit: bool) -> Any:
        work = partial(self.place_block, labels, with_misfit)
        return stack_rows(values, work, len(self.frame.shift) + 1, cost=len(self.anchors.numbers))

    def _warn_of_strays(self, placed: Array, labels: Sequence[str]) -> None:
        fitted = self.frame.apply(self.rule.points.T)
        middle = fitted.mean(axis=0)
        reach = _STRAY * np.abs(fitted - middle).max()
        far = (np.abs(placed[:, :-1] - middle) > reach).any(axis=1) | (placed[:, -1] > _STRAY)
        if far.any():
            warn(
                f"{name_objects(labels, np.flatnonzero(far))}: far beyond every fitted object, so "
                "the map cannot show where. Check that the unit and the measure are the same."
            )

    def place(self, new: Any, with_misfit: bool = True) -> Placement:
        with running():
            table, values = self.anchors.read(new)
            placed = plain_array(self.place_all(values, table.labels, with_misfit))
        if isinstance(placed, np.ndarray):
            self._warn_of_strays(placed, table.labels)
        return Placement(table.labels, placed[:, :-1].copy(), placed[:, -1].copy(), table.index)
