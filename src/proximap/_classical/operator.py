"""B = -1/2 J D² J as an operator, in units of the source's `unit` squared."""

from dataclasses import dataclass

import numpy as np

from proximap._classical.products import GROUP, multiply_tile
from proximap._runtime.memory import require_memory
from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.types import Array
from proximap._sources.source import Source

_CACHED_CELLS = 1 << 16


@dataclass(frozen=True)
class Squaring:
    """The squared distance `quadratic·δ² + linear·δ + constant` between different objects."""

    quadratic: float = 1.0
    linear: float = 0.0
    constant: float = 0.0

    def of(self, values: Array) -> Array:
        return (self.quadratic * values + self.linear) * values + self.constant


PLAIN = Squaring()


class Centred:
    """With masses m, the operator is √m (-1/2 J A Jᵀ) √m, where J removes the weighted mean."""

    def __init__(
        self, source: Source, masses: Array | None = None, squaring: Squaring = PLAIN
    ) -> None:
        self.source, self.n, self.squaring = source, source.n, squaring
        self.masses = np.ones(source.n) if masses is None else masses
        self.root_masses, self._shares = np.sqrt(self.masses), self.masses / self.masses.sum()
        self.null_vector = np.sqrt(self._shares)  # what centring sends to zero
        self._mean_squares: Array | None = None

    def _times_squares(self, vectors: Array) -> Array:
        count, group = len(vectors), GROUP * 8 // vectors.itemsize
        grouped = np.zeros((-(-count // group) * group, self.n), vectors.dtype)
        grouped[:count] = vectors
        if spare := count < len(grouped) and vectors.dtype == np.float64:
            grouped[-1] = self._shares
        terms = np.array([1 / self.source.unit, *vars(self.squaring).values()])
        products = self.source.tiles.gather(multiply_tile, grouped, terms)[0]
        if spare:  # a lane that would be idle saves a pass
            self._mean_squares = products[-1]
        return products[:count]

    def _off_null(self, vectors: Array) -> Array:
        return np.asarray(vectors - np.outer(vectors @ self.null_vector, self.null_vector))

    def times(self, vectors: Array, dtype: type = np.float64) -> Array:
        """The operator applied to each row of `vectors`, with the pass itself run in `dtype`."""
        weighted: Array = (self._off_null(vectors) * self.root_masses).astype(dtype)
        return self._off_null(-0.5 * self.root_masses * self._times_squares(weighted))

    @property
    def mean_squares(self) -> Array:
        """Each object's weighted mean squared distance to all."""
        if self._mean_squares is None:
            self._mean_squares = self._times_squares(self._shares[None])[0]
        return self._mean_squares

    @property
    def trace(self) -> float:
        return float(self.masses @ self.mean_squares) / 2

    def dense(self, scales: Array | None = None) -> Array:
        """The whole matrix. `scales` on its rows and columns take the place of √m."""
        require_memory(
            (24 if scales is None else 12) * self.n**2,  # an eigensolver makes copies
            f"The whole inner-product matrix of {self.n:,} objects",
            "px.classical with spectrum='auto' or 'top' does without it.",
        )
        matrix, blocks = self.source.square(), spans(self.n, _CACHED_CELLS // self.n + 1)
        sides = self.root_masses if scales is None else scales

        def square(rows: slice) -> Array:
            matrix[rows] = self.squaring.of(matrix[rows] / self.source.unit)
            np.fill_diagonal(matrix[rows, rows], 0.0)
            return np.asarray(matrix[rows] @ self._shares)

        def centre(rows: slice) -> None:
            part = matrix[rows]
            part -= offsets
            part -= offsets[rows, None]
            part *= sides
            part *= -0.5 * sides[rows, None]

        means = self._mean_squares = np.concatenate(run_blocks(square, blocks))
        offsets = means - self._shares @ means / 2
        run_blocks(centre, blocks)
        return matrix
