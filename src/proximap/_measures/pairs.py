"""From prepared rows to distances: the sums over columns, and each measure's last step."""

from typing import Any

import numpy as np

from proximap._data.rows import is_sparse
from proximap._measures import dense_pairs, sparse_pairs, terms
from proximap._measures.cells import cells, widened
from proximap._measures.prepared import Rows
from proximap._measures.recipes import Form, Recipe
from proximap._runtime.kernels import kernel
from proximap._runtime.types import Array

_ROOT, _SHARE, _UNION, _KULCZYNSKI = map(int, (Form.ROOT, Form.SHARE, Form.UNION, Form.KULCZYNSKI))
_MOST_SLACK = 1e-5


@kernel
def _finish(form: int, sums: Array, left: Array, right: Array, step: int, constants: Array) -> None:
    """Turn sums into distances in place. Row i meets the sizes from `right[i * step]` on."""
    unit, ceiling, slack = constants[0], constants[1], constants[2]
    for i in range(len(sums)):
        row, a, sizes = sums[i], left[i], right[i * step :]
        if form == _ROOT:
            for j in range(len(row)):
                row[j] = np.sqrt(row[j])
        elif form == _SHARE:
            for j in range(len(row)):
                row[j] /= a + sizes[j]
        elif form == _UNION:
            for j in range(len(row)):
                row[j] = (row[j] + row[j]) / (a + sizes[j] + row[j])
        elif form == _KULCZYNSKI:
            for j in range(len(row)):
                both, gap = a + sizes[j], a - sizes[j]
                share = max(row[j] * both - gap * gap, 0) / (4 * a * sizes[j])
                row[j] = share if row[j] < both - both * slack else 1
        if unit != 1 or ceiling > 0:  # pairs that share nothing must tie, whatever the rounding
            for j in range(len(row)):
                value = row[j] * unit
                row[j] = ceiling if abs(value - ceiling) < ceiling * slack else value


@kernel
def scatter_upper(tile: Array, first_row: int, first_column: int, n: int, out: Array) -> None:
    """Copy the cells of a tile that lie above the diagonal into a condensed vector."""
    for offset in range(len(tile)):
        i = first_row + offset
        skipped = max(i + 1 - first_column, 0)
        source = tile[offset, skipped:]
        target = out[i * (2 * n - i - 3) // 2 + first_column + skipped - 1 :]
        for j in range(len(source)):
            target[j] = source[j]


def _term(name: str, parameter: float) -> Any:
    if name != "power":
        return getattr(terms, name)(1.0)
    return terms.small_power(parameter) if parameter in (3, 4) else terms.power(parameter)


def _recast(rows: Rows, width: int, dtype: Any) -> Rows:
    if rows.values.shape[1] < width:  # the other side has features that these rows never saw
        rows = Rows(rows.kept(widened, width), rows.dtype, rows.extras)
    if rows.dtype != dtype:
        values = rows.values.astype(dtype) if rows.values.dtype.kind == "f" else rows.values
        rows = Rows(values, dtype, rows.extras)
    return rows


def _has_gaps(values: Any) -> bool:
    return bool(np.isnan(cells(values)).any())


def distances(
    recipe: Recipe, parameter: float, unit: float, a: Rows, b: Rows, paired: bool
) -> Array:
    """Every row of `a` against every row of `b`, or a column of row i against row i.

    `unit` undoes the scaling of the rows. `parameter` is Minkowski's p or the globe's radius.
    """
    width, dtype = max(a.values.shape[1], b.values.shape[1]), np.promote_types(a.dtype, b.dtype)
    a, b = _recast(a, width, dtype), _recast(b, width, dtype)
    engine = sparse_pairs if is_sparse(a.values) else dense_pairs

    def summed(term: Any) -> Array:
        if paired:
            return np.asarray(engine.sums_paired(term, a, b)[:, None])
        return np.asarray(engine.sums_between(term, a, b))

    sums = summed(_term(recipe.term, parameter))
    if recipe.term == "power":
        np.power(sums, 1 / parameter, out=sums)
    elif recipe.term == "capped" and (a.kept(_has_gaps) or b.kept(_has_gaps)):
        with np.errstate(invalid="ignore"):  # no column in common: a missing pair
            sums /= width - summed(terms.missing(1.0))
    elif recipe.term in ("capped", "unequal"):
        sums /= width
    elif "centre" in recipe.steps and engine is sparse_pairs:
        gaps = a.extras[:, None] - (b.extras[:, None] if paired else b.extras)
        np.maximum(sums - width * gaps**2, 0, out=sums)

    slack = min((width + 8) * float(np.finfo(sums.dtype).eps), _MOST_SLACK)
    constants = np.array([unit, recipe.ceiling or 0, slack], sums.dtype)
    left, right = (rows.extras.astype(sums.dtype, copy=False) for rows in (a, b))
    _finish(int(recipe.form), sums, left, right, int(paired), constants)
    if "globe" in recipe.steps:
        np.minimum(np.multiply(sums, 0.5, out=sums), 1, out=sums)
        np.multiply(np.arcsin(sums, out=sums), 2 * parameter, out=sums)
    return sums.astype(dtype, copy=False)
