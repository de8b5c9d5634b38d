"""What is minimised: a transformation, a loss and pair weights."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from proximap._runtime.types import Array
from proximap._sources.source import Source
from proximap._sources.tiles import Tile

SCALINGS = ("ratio", "interval", "spline", "ordinal")
TIES = ("primary", "secondary", "tertiary")


@dataclass(frozen=True)
class Model:
    """`threshold` is Huber's, in the source's unit; plain stress has an infinite one."""

    scaling: str = "ratio"
    ties: str = "primary"
    squared: bool = False
    threshold: float = np.inf

    @property
    def is_plain(self) -> bool:
        return not self.squared and self.threshold == np.inf

    @property
    def loss(self) -> tuple[bool | None, float | None]:
        """`squared` and `threshold` as `misfit` takes them."""
        return self.squared or None, None if self.threshold == np.inf else float(self.threshold)

    @property
    def in_words(self) -> str:
        return f"ordinal, {self.ties} ties" if self.scaling == "ordinal" else self.scaling


@dataclass(frozen=True, eq=False)
class Weighting:
    """The user's weights, if any, divided by δ for Sammon: by `floor` where δ is smaller."""

    given: Source | None = field(default=None, repr=False)
    floor: float = 0.0

    @classmethod
    def sammon(cls, source: Source, given: Source | None = None) -> "Weighting":
        return cls(given, max(source.survey.smallest_positive, 1e-12 * source.largest))

    @property
    def is_uniform(self) -> bool:
        return self.given is None and not self.floor

    def of_pairs(self, first: Array, second: Array, values: Array) -> Array:
        weights = np.ones(len(values))
        if self.given is not None:
            weights = np.nan_to_num(self.given.pairs(first, second)) / self.given.unit
        return weights * self.floor / np.maximum(values, self.floor) if self.floor else weights

    def reading(self, tile: Tile, unit: float) -> tuple[Any, Any, float, float | None]:
        """What `read_lanes` takes: the cells, the user's weights, the scale and Sammon's floor."""
        given = None
        if self.given is not None:
            weights = self.given.tile(tile.rows, tile.columns)
            given = weights.values, weights.starts, 1 / self.given.unit
        return tile.cells, given, 1 / unit, self.floor / unit or None
