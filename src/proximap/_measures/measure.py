"""A distance measure, with all that it learnt from the table it was fitted to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from proximap._data.labels import Positions
from proximap._data.rows import is_sparse
from proximap._data.table import Table
from proximap._measures.callables import Function, called_distances
from proximap._measures.cells import (
    as_dense,
    as_sparse,
    cells,
    extremes,
    reduce_rows,
    row_means,
    with_cells,
)
from proximap._measures.checks import CHECKS
from proximap._measures.choice import choose
from proximap._measures.columns import (
    Category,
    encoded_values,
    find_categories,
    matched_counts,
    matched_values,
    refuse_vectors,
)
from proximap._measures.learning import Chain
from proximap._measures.prepared import Rows, packed_bits
from proximap._measures.recipes import Recipe, recipe_of
from proximap._measures.steps import Step, apply_steps
from proximap._runtime.errors import InputError, check_count
from proximap._runtime.memory import require_memory
from proximap._runtime.pool import run_blocks, spans
from proximap._runtime.progress import progress_bar
from proximap._runtime.types import Array

_TILE_ROWS, _TILE_COLUMNS = 192, 384  # whole register blocks, in a tile that stays in cache
_ORDINARY_EXPONENT = 30  # float32 holds the squares of values up to this power of two, and sums
_FAR_FROM_ORIGIN = 16


@dataclass(frozen=True, eq=False)
class Measure:
    """A way to compare rows that treats new rows exactly as it did the fitted ones.

    Attributes:
        name: The canonical name, or `"callable"`.
        description: The measure and its standardisation, in words.
        ceiling: The distance between two rows that share nothing, where there is one.
        columns: The fitted columns.
        steps: The checks and transformations that each row goes through.
        categories: The columns that Gower's measure takes as levels.
        parameter: Minkowski's p, or the radius of the globe.
        sparse: Prepared rows are sparse, whatever the block that they came from.
        centre: Taken from prepared rows that lie far from the origin.
        exponent: Prepared rows are divided by two to this power.
    """

    name: str
    description: str
    ceiling: float | None
    columns: Sequence[str] = field(repr=False)
    steps: tuple[Step, ...] = field(repr=False)
    categories: tuple[Category, ...] = field(default=(), repr=False)
    parameter: float = 0.0
    sequencing_counts: bool = False
    sparse: bool = False
    centre: Array | None = field(default=None, repr=False)
    exponent: int = 0
    function: Function | None = None

    @cached_property
    def _recipe(self) -> Recipe:
        return replace(recipe_of(self.name), ceiling=self.ceiling)

    @property
    def euclidean(self) -> bool:
        """The distance is the Euclidean distance between embedded rows."""
        return self._recipe.term == "squared" and self._recipe.degree == 1

    @property
    def root_euclidean(self) -> bool:
        """The distance's square root is the Euclidean distance between embedded rows."""
        return self._recipe.term == "squared" and self._recipe.degree == 2

    def features(self, table: Table) -> Any:
        """The table's values with the fitted columns in their order.

        Features that a sequencing table has and the fitted one lacked follow as extra columns.
        """
        if self.categories:
            return encoded_values(table, self.columns, self.categories)
        if not (self.sequencing_counts or table.sequencing_counts):
            return matched_values(table, self.columns)
        tied_to_columns = self._recipe.term in ("", "unequal") or any(
            step.name in ("columns", "centre", "globe") for step in self.steps
        )
        refusal = (
            f"The {self.description} depends on the set of features, so fit the old and new "
            "objects together."
        )
        return matched_counts(table, self.columns, refusal if tied_to_columns else None)

    def unchecked(self) -> "Measure":
        """The same measure, for rows that have passed its checks."""
        return replace(self, steps=tuple(step for step in self.steps if step.name not in CHECKS))

    def embed(self, block: Any, labels: Sequence[str], rows: Any, dtype: Any = np.float64) -> Any:
        """Transformed rows in the fitted columns, for a `euclidean` or `root_euclidean` measure.

        `rows` holds the block's positions in `labels`, to name any that are refused.
        """
        block = as_dense(block) if "centre" in self._recipe.steps else block
        block = apply_steps(self.steps, block, labels, rows)
        if block.shape[1] > len(self.columns):  # unseen features lie at right angles to every axis
            block = block[:, : len(self.columns)]
        if self._recipe.factor != 1:
            block = block * math.sqrt(self._recipe.factor)
        return block.astype(dtype, copy=False)

    def prepare(
        self, block: Any, labels: Sequence[str], rows: Any, dtype: Any = np.float64
    ) -> Rows:
        """Check and transform a block for `between`, `paired` and `condensed`.

        The rows are float64, whatever `dtype`, if float32 could not hold their distances.
        """
        recipe = self._recipe
        dtype = np.dtype(np.float64 if abs(self.exponent) > _ORDINARY_EXPONENT else dtype)
        working = np.dtype(np.float64) if recipe.precise or self.sparse else dtype
        if is_sparse(block) != self.sparse:
            block = as_sparse(block) if self.sparse else as_dense(block)
        block = apply_steps(self.steps, block, labels, rows)
        if self.centre is not None:
            block = block - np.pad(self.centre, (0, block.shape[1] - len(self.centre)))
        if self.exponent:
            block = with_cells(block, np.ldexp(cells(block).astype(np.float64), -self.exponent))
        if recipe.degree is not None and (block.dtype.kind == "f" or block.dtype.itemsize > 4):
            limit = 2.0 ** (0.85 * np.finfo(dtype).maxexp / 2)
            limit = min(limit, 2 ** (1000 / max(self.parameter, 1) - 1))
            apply_steps([Step("bounded", self.description, limit)], block, labels, rows)
        if not self.sparse:
            block = np.require(block, working, ["C", "A", "W"])

        extras = np.zeros(block.shape[0], working)
        if self.name == "callable":
            extras = np.array([labels[row] for row in rows], dtype=object)
        elif recipe.uses_sizes:
            sized = cells(block) ** 2 if recipe.term == "squared" else cells(block)
            extras = reduce_rows(block, sized).astype(working)
        elif self.sparse and "centre" in recipe.steps:
            extras = row_means(block)
        bits = "presence" in recipe.steps and not self.sparse
        return Rows(packed_bits(block) if bits else block, dtype, extras)

    def between(self, a: Rows, b: Rows) -> Array:
        """The len(a) × len(b) distances, on the calling thread. `b` keeps its packed layout."""
        return self._distances(a, b, paired=False)

    def paired(self, a: Rows, b: Rows) -> Array:
        """The distance from each row of `a` to the same row of `b`."""
        if len(a) != len(b):
            raise ValueError(f"Cannot pair {len(a)} rows with {len(b)}.")
        return self._distances(a, b, paired=True)[:, 0]

    def condensed(self, rows: Rows) -> Array:
        """The distances of all pairs, in the order of SciPy's `pdist`."""
        from proximap._measures.pairs import scatter_upper

        n, count = len(rows), math.comb(len(rows), 2)
        remedy = "Fit the features themselves, with solver='landmark' (--solver landmark)."
        require_memory(count * rows.dtype.itemsize, f"Every distance among {n:,} objects", remedy)
        out = np.empty(count, rows.dtype)
        with progress_bar("Distances", count) as advance:
            if self.name == "callable":  # each pair once, and on one thread
                for i in range(n - 1):
                    scatter_upper(self.between(rows[i : i + 1], rows[i + 1 :]), i, i + 1, n, out)
                    advance(n - 1 - i)
                return out
            chunks = [(span.start, rows[span]) for span in spans(n, _TILE_COLUMNS)]

            def fill(span: slice) -> None:
                band = rows[span]
                for start, chunk in chunks[span.start // _TILE_COLUMNS :]:
                    scatter_upper(self.between(band, chunk), span.start, start, n, out)
                advance(math.comb(n - span.start, 2) - math.comb(n - span.stop, 2))

            run_blocks(fill, spans(n, _TILE_ROWS))
        return out

    def _distances(self, a: Rows, b: Rows, paired: bool) -> Array:
        if self.name == "callable":
            return called_distances(self.function, a, b, paired)
        from proximap._measures.pairs import distances

        unit = math.ldexp(self._recipe.factor, self.exponent * (self._recipe.degree or 0))
        return distances(self._recipe, self.parameter, unit, a, b, paired)


SAVED_CLASSES = (Measure, Step, Category, Positions)


def _conditioned(measure: Measure, sample: Any) -> Measure:
    """The measure with the layout, centre and scale that suit rows like these."""
    recipe, centre, exponent = measure._recipe, None, 0
    low, high = extremes(sample)
    if recipe.degree is not None:
        size = max(-low, high)
        if recipe.ignores_shifts and not is_sparse(sample):
            middle = np.sort(sample, axis=0)[len(sample) // 2]  # keeps whole numbers whole
            spread = float(np.abs(sample - middle).max())
            if size > _FAR_FROM_ORIGIN * spread:
                centre, size = middle, spread or size
        exponent = math.frexp(size)[1]
        if abs(exponent) * recipe.degree > 1020 and recipe.degree > 1:
            raise InputError(
                f"The squares of values near {size:.0e} are beyond the range of floating point. "
                "Rescale the table, or give distance='euclidean' (--distance euclidean)."
            )
        if abs(exponent) <= _ORDINARY_EXPONENT and recipe.term != "power":
            exponent = 0
    ceiling = None if low < 0 else measure.ceiling  # signed rows can lie farther apart still
    return replace(
        measure, ceiling=ceiling, sparse=is_sparse(sample), centre=centre, exponent=exponent
    )


def fit_measure(
    table: Table,
    distance: str | Function | None,
    options: Mapping[str, Any] | None = None,
    standardize: str | Sequence[str] | None = None,
    seed: int = 0,
) -> Measure:
    """Learn what `distance` and `standardize` need from a table, reading it only if they do."""
    choice = choose(distance, options, standardize, table.sequencing_counts)
    categories = find_categories(table, choice.options) if choice.name == "gower" else ()
    columns = table.names if categories and table.text else table.columns
    if not len(table):
        raise InputError(f"There are no rows in {table.origin}.")
    if not len(columns):
        refuse_vectors(table, table.text)
        raise InputError(
            f"There are no numeric columns in {table.origin}."
            + (" For text columns give distance='gower' (--distance gower)." if table.text else "")
        )
    values = encoded_values(table, columns, categories) if categories else table.values
    chain = Chain(values, table.labels, columns, choice.options, check_count("seed", seed, 0))
    chain.follow(choice, nominal={each.column for each in categories if not each.ordered})
    measure = Measure(
        choice.name,
        choice.describe(chain.steps),
        choice.recipe.ceiling,
        columns,
        tuple(chain.steps),
        categories,
        choice.parameter,
        table.sequencing_counts,
        function=distance if callable(distance) else None,
    )
    return _conditioned(measure, chain.sample())
