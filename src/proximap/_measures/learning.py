"""Building a chain of steps, with the passes over the training table that some of them need."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from proximap._data.coercion import numeric_array
from proximap._data.rows import dense, is_sparse, map_rows
from proximap._measures.cells import as_dense, by_column, cells, reduce_rows, with_cells
from proximap._measures.choice import Choice, positive_option
from proximap._measures.steps import Step, apply_steps
from proximap._runtime.errors import InputError, check_count
from proximap._runtime.memory import require_memory
from proximap._runtime.types import Array

_SAMPLE_ROWS = 256
_SAMPLE_CELLS = 1 << 18
_SINGULAR = 1e-12


def _visit(
    steps: Sequence[Step], labels: Sequence[str], work: Callable[[Any], Any], block: Any, first: int
) -> Any:
    block = apply_steps(steps, block, labels, range(first, first + block.shape[0]))
    return work(block.astype(np.float64, copy=False))


def _column_limits(block: Any) -> Array:
    """Each column's least and greatest value, gaps aside."""
    if not is_sparse(block):
        return np.array([np.fmin.reduce(block), np.fmax.reduce(block)])
    return np.array([dense(limit(axis=0)).ravel() for limit in (block.nanmin, block.nanmax)])


def _column_sums(block: Any) -> Array:
    return np.asarray(block.sum(axis=0))


def _column_moments(block: Any) -> tuple[int, Array, Array, Array]:
    """The count, and each column's mean, length about that mean, and limits."""
    n, limits = block.shape[0], _column_limits(block)
    means = np.clip(_column_sums(block) / n, *limits)
    units = _nonzero(limits[1] - limits[0])  # keeps the squares in range
    deviations = (cells(block) - by_column(block, means)) / by_column(block, units)
    squares = _column_sums(with_cells(block, deviations**2))
    if is_sparse(block):
        zeros = n - np.bincount(block.indices, minlength=len(means))
        squares += (np.sqrt(zeros) * means / units) ** 2
    return n, means, units * np.sqrt(squares), limits


def _nonzero(divisors: Array) -> Array:
    return np.where(divisors > 0, divisors, 1.0)


@dataclass
class Chain:
    """The steps so far. Each new one learns from the table as those before it leave it."""

    values: Any
    labels: Sequence[str]
    columns: Sequence[str]
    options: Mapping[str, Any]
    seed: int
    steps: list[Step] = field(default_factory=list)

    def sample(self) -> Any:
        """A few transformed rows. A store gives its first, which need only one read."""
        n, width = self.values.shape
        count = min(n, _SAMPLE_ROWS, max(_SAMPLE_CELLS // width, 16))
        spread = isinstance(self.values, np.ndarray) or is_sparse(self.values)
        rows = np.linspace(0, n - 1, count).astype(np.intp) if spread else np.arange(count)
        block = self.values[rows if spread else slice(0, count)]
        return apply_steps(self.steps, block, self.labels, rows).astype(np.float64)

    def follow(self, choice: Choice, nominal: Collection[str]) -> None:
        """Append every step of a choice. Gower's `nominal` columns are not scaled."""
        recipe, purpose = choice.recipe, f"{choice.recipe.title} distance"
        plan = [(name, f"standardize={name!r}") for name in choice.standardized]
        plan += [(name, purpose) for name in recipe.steps]
        if choice.name == "gower":
            self._add("observed", purpose)
            shift, spread = self._scaling("range", may_skip_shift=True)
            weights = np.where([column in nominal for column in self.columns], 1.0, spread)
            self.steps.append(Step("columns", purpose, shift=shift, weights=weights))
        elif choice.name != "callable" or plan:  # a function may have its own rule for gaps
            self._add("finite", plan[0][1] if plan else purpose)
        for position, (name, blamed) in enumerate(plan, 1):
            self._add(name, blamed, may_skip_shift=recipe.ignores_shifts and position == len(plan))

    def _add(self, name: str, purpose: str, may_skip_shift: bool = False) -> None:
        step = partial(Step, purpose=purpose)
        if name in ("max", "wisconsin", "profiles", "sqrt", "log1p", "presence"):
            self.steps.append(step("nonnegative"))
        if name in ("zscore", "range"):
            shift, spread = self._scaling(name, may_skip_shift)
            self.steps.append(step("columns", shift=shift, weights=spread))
        elif name in ("max", "wisconsin"):
            maxima = np.max(self._over_blocks(_column_limits), axis=(0, 1))
            self.steps.append(step("columns", weights=maxima))
            self.steps += [step("proportions")] if name == "wisconsin" else []
        elif name == "profiles":
            self.steps.append(step("occupied"))
            sums = np.sum(self._over_blocks(_column_sums), axis=0)
            self.steps += [step("proportions"), step("columns", weights=np.sqrt(sums / sums.sum()))]
        elif name == "rarefy":
            self.steps.append(step("counts"))
            self.steps.append(step(name, number=self._depth(), seed=self.seed))
        elif name == "log":
            self.steps.append(step(name, number=self._pseudocount()))
        elif name == "whiten":
            self._add_whitening(purpose)
        elif name == "globe":
            self.steps.append(step(name, weights=self._latitude_and_longitude()))
        else:
            self.steps.append(step(name))

    def _over_blocks(self, work: Callable[[Any], Any]) -> list[Any]:
        return map_rows(self.values, partial(_visit, tuple(self.steps), self.labels, work))

    def _scaling(self, name: str, may_skip_shift: bool) -> tuple[Array, Array]:
        """What to take from each column and what to divide it by: 1 for a constant column."""
        if name == "range":
            low, high = _column_limits(np.concatenate(self._over_blocks(_column_limits)))
            shift, spread = low, high - low
        else:
            parts = zip(*self._over_blocks(_column_moments), strict=True)
            counts, means, lengths, limits = map(np.array, parts)
            low, high = _column_limits(np.concatenate(limits))
            shift = np.clip(counts / counts.sum() @ means, low, high)
            lengths = np.hypot(lengths, np.sqrt(counts)[:, None] * (means - shift))
            spread = np.hypot.reduce(lengths) / np.sqrt(max(counts.sum() - 1, 1))
        if may_skip_shift and is_sparse(self.values):  # move only the columns that have no zeros
            shift = np.clip(0.0, low, high)
        return np.nan_to_num(shift), _nonzero(spread)

    def _pseudocount(self) -> float:
        given = self.options.get("pseudocount") not in (0, "0")
        return positive_option(self.options, "pseudocount", 0.0) if given else 0.0

    def _depth(self) -> int:
        if depth := positive_option(self.options, "depth", 0.0):
            return check_count("The rarefaction depth", int(depth) if depth.is_integer() else depth)
        return int(min(self._over_blocks(lambda block: reduce_rows(block, cells(block)).min())))

    def _latitude_and_longitude(self) -> Array:
        if len(self.columns) != 2:
            raise InputError(
                "Great-circle distance needs two numeric columns, latitude and longitude in "
                f"degrees, not {len(self.columns):,}. Leave the others out (--ignore)."
            )
        first, second = (name.lower() for name in self.columns)
        swapped = "lat" not in first and ("lon" in first or "lng" in first or "lat" in second)
        return np.array([1, 0] if swapped else [0, 1])

    def _add_whitening(self, purpose: str) -> None:
        n, width = self.values.shape
        job = f"The covariance of {width:,} columns"
        require_memory(40 * width**2, job, "Choose another distance, or fewer columns.")
        if self.options.get("VI") is not None:
            shift = as_dense(self.sample()[:1])[0]
            self.steps.append(Step("columns", purpose, shift=shift, weights=np.ones(width)))
            weights = _square_root(self.options["VI"], width)
        else:
            self._add("zscore", purpose)
            products = sum(self._over_blocks(lambda block: as_dense(block.T @ block)))
            variances, axes = np.linalg.eigh(products / max(n - 1, 1))
            if variances[0] <= _SINGULAR * variances[-1]:
                raise InputError(
                    f"Mahalanobis distance is undefined: the covariance of these {n:,} rows and "
                    f"{width:,} columns is singular. Remove constant or dependent columns, or "
                    "give its inverse as distance_options={'VI': ...}."
                )
            weights = (axes / np.sqrt(variances)).T
        self.steps.append(Step("project", purpose, weights=np.ascontiguousarray(weights)))


def _square_root(inverse_covariance: Any, width: int) -> Array:
    """W such that WᵀW is the given matrix."""
    given = numeric_array(inverse_covariance, "the option 'VI'").astype(np.float64)
    if given.shape == (width, width) and np.isfinite(given).all():
        units = np.sqrt(_nonzero(given.diagonal()))
        values, axes = np.linalg.eigh((given + given.T) / 2 / np.outer(units, units))
        if values[0] >= -_SINGULAR * values[-1]:
            return np.asarray((axes * np.sqrt(np.maximum(values, 0))).T * units)
    raise InputError(f"The option 'VI' must be a positive semidefinite {width} × {width} matrix.")
