"""Block Lanczos with full reorthogonalisation, for a symmetric operator known only by products."""

from collections.abc import Callable

import numpy as np

from proximap._classical.products import GROUP
from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.progress import progress_bar
from proximap._runtime.types import Array

Product = Callable[[Array], Array]

_BREAKDOWN = 1e-9
_RESTART_BLOCKS = 18
_MOST_PASSES = 5000


def descending_eigh(matrix: Array) -> tuple[Array, Array]:
    """Eigenvalues from the largest down, and their vectors as rows."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors.T[::-1]


def _panels(rows: Array) -> list[slice]:
    return spans(rows.shape[1], max(-(-rows.shape[1] // 8), (1 << 17) // len(rows)))


def _overlaps(block: Array, rows: Array) -> Array:
    parts = run_blocks(lambda part: block[:, part] @ rows[:, part].T, _panels(rows))
    return np.asarray(np.sum(parts, axis=0))


def _remove(block: Array, overlaps: Array, rows: Array) -> None:
    def remove(part: slice) -> None:
        block[:, part] -= overlaps @ rows[:, part]

    run_blocks(remove, _panels(rows))


class Krylov:
    """A growing orthonormal basis (as rows), and the operator's projection onto it."""

    banded = True  # each block is coupled to its neighbours alone

    def __init__(self, times: Product, null_vector: Array, start: Array, most_blocks: int) -> None:
        self.times, self.n = times, len(null_vector)
        self._generator = np.random.default_rng(1)
        self._rows = np.empty((min(1 + most_blocks * len(start), self.n), self.n))
        self._rows[0] = null_vector  # the basis follows it
        self.projection = np.empty((0, 0))
        self.size = 0
        self._next = start

    @property
    def basis(self) -> Array:
        return self._rows[1 : 1 + self.size]

    @property
    def exhausted(self) -> bool:
        return self.size >= self.n - 1

    def _orthonormal(self, block: Array) -> Array:
        """Directions that the basis lacks. Random ones stand in for any that it already holds."""
        held, block = self._rows[: 1 + self.size], block[: self.n - 1 - self.size]
        lengths = np.sqrt(np.einsum("ij,ij->i", block, block))[:, None]
        block = self._normalised(block / np.where(lengths > 0, lengths, 1.0))[0]
        while True:
            _remove(block, _overlaps(block, held), held)
            block, least = self._normalised(block)
            if least > 0.5:
                return block

    def _normalised(self, block: Array) -> tuple[Array, float]:
        """The rows made orthonormal to each other, and the least squared length before that."""
        squares, axes = np.linalg.eigh(block @ block.T)
        lost = squares < max(_BREAKDOWN**2, 1e-13 * squares[-1])
        block = (axes / np.sqrt(np.where(lost, 1.0, squares))).T @ block
        block[lost] = self._generator.standard_normal((int(lost.sum()), self.n))
        return block, float(squares[0])

    def extend(self) -> Array:
        """Add one block, at the cost of one pass. Returns its image."""
        block = self._orthonormal(self._next)
        old, new = self.size, self.size + len(block)
        self._rows[1 + old : 1 + new], self.size = block, new
        image, grown = self.times(block), np.zeros((new, new))
        grown[:old, :old] = self.projection
        recent = max(old - len(block), 0)  # all that the image overlaps, but for rounding
        first = recent if self.banded else 0
        grown[old:, first:] = _overlaps(image, self.basis[first:])
        self.projection, self._next = grown, image.copy()  # only the lower triangle is read
        _remove(self._next, grown[old:, recent:], self.basis[recent:])
        return image

    def ritz(self) -> tuple[Array, Array]:
        """Ritz values from the largest down, and their vectors' coefficients as rows."""
        return descending_eigh(self.projection)


class _Restarting(Krylov):
    """It keeps the basis's images too, so that residuals are measured rather than estimated."""

    banded = False

    def __init__(self, times: Product, null_vector: Array, start: Array) -> None:
        super().__init__(times, null_vector, start, _RESTART_BLOCKS + 1)
        self._images = np.empty_like(self._rows)

    @property
    def images(self) -> Array:
        return self._images[: self.size]

    def extend(self) -> Array:
        image = super().extend()
        self.images[-len(image) :] = image
        return image

    def residuals(self, values: Array, coefficients: Array) -> Array:
        return np.asarray(
            coefficients @ self.images - values[:, None] * (coefficients @ self.basis)
        )

    def shrink(self, values: Array, coefficients: Array) -> None:
        """Keep only these Ritz vectors, and go on from the residuals of the first ones."""
        block = len(self._next)
        self._next = self.residuals(values[:block], coefficients[:block])
        basis, images = coefficients @ self.basis, coefficients @ self.images
        self.size, self.projection = len(values), np.diag(values)
        self.basis[:], self.images[:] = basis, images


def top_eigenpairs(
    times: Product, null_vector: Array, k: int, tolerance: float, guess: Array | None = None
) -> tuple[Array, Array]:
    """The k largest eigenvalues by signed value and their vectors as rows, `null_vector` aside.

    The block is wider than k, so equal eigenvalues are found as often as they are wanted.
    """
    n = len(null_vector)
    start = np.random.default_rng(0).standard_normal(
        (min(GROUP * ((k + 1) // GROUP + 1) - 1, n - 1), n)
    )
    if guess is not None:
        start[: len(guess)] = guess[: len(start)]
    krylov = _Restarting(times, null_vector, start)
    with progress_bar("Eigenvectors", None) as advance:
        for passes in range(1, _MOST_PASSES):
            krylov.extend()
            advance(1)
            values, coefficients = krylov.ritz()
            misses = np.linalg.norm(krylov.residuals(values[:k], coefficients[:k]), axis=1)
            allowed = tolerance * np.abs(values[:k]) + 1e-13 * np.abs(values).max()
            # A random block can lie in an eigenspace by chance of structure; a second pass tells.
            settled = (misses <= allowed).all() and (passes > 1 or guess is not None)
            if settled or krylov.exhausted:
                return values[:k], coefficients[:k] @ krylov.basis
            if krylov.size >= _RESTART_BLOCKS * len(start):
                kept = krylov.size // 3
                krylov.shrink(values[:kept], coefficients[:kept])
    raise np.linalg.LinAlgError("The eigenvectors did not converge.")
