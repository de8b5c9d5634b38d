"""Row transformations. What a row becomes never depends on the rows beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np

from proximap._data.labels import name_objects
from proximap._data.rows import is_sparse
from proximap._measures.cells import (
    as_dense,
    as_sparse,
    by_column,
    by_row,
    cells,
    divide_rows,
    extremes,
    reduce_rows,
    row_means,
    shift_columns,
    with_cells,
)
from proximap._measures.checks import (
    CHECKS,
    BadRows,
    nonnegative,
    refuse,
    refuse_cells,
    refuse_empty,
)
from proximap._measures.globe import LARGEST_DEGREES, on_unit_sphere
from proximap._runtime.errors import InputError
from proximap._runtime.types import Array


@dataclass(frozen=True, eq=False)
class Step:
    """One transformation, with what it learnt from the training table."""

    name: str
    purpose: str  # the measure or standardisation that messages blame
    number: float = 0.0
    seed: int = 0
    shift: Array | None = None
    weights: Any = None


def _bounded(block: Any, step: Step) -> Any:
    low, high = extremes(block)
    if max(-low, high) > step.number:
        message = (
            "A value in {rows} is so far beyond the others that {purpose} would overflow. "
            "Correct it, or remove the row."
        )
        refuse_cells(block, np.abs(cells(block)) > step.number, message)
    return block


def _proportions(block: Any, step: Step) -> Any:
    return divide_rows(block, refuse_empty(reduce_rows(block, cells(nonnegative(block)))))


def _lengths(block: Any, values: Array) -> Array:
    """The length of each row of `values`, through an exact rescaling where squares overflow."""
    with np.errstate(over="ignore"):
        squares = reduce_rows(block, values * values)
    if np.all((squares > 1e-200) & (squares < 1e200)):
        return np.asarray(np.sqrt(squares))
    scales = np.ldexp(0.5, np.frexp(reduce_rows(block, np.abs(values), np.maximum))[1])
    return np.asarray(scales * np.sqrt(reduce_rows(block, (values / by_row(block, scales)) ** 2)))


def _unit_length(block: Any, step: Step) -> Any:
    return divide_rows(block, refuse_empty(_lengths(block, cells(block))))


def _centre(block: Any, step: Step) -> Any:
    """A sparse row with zeros is left as it is, and its pairs are corrected for the mean later."""
    full = np.diff(block.indptr) == block.shape[1] if is_sparse(block) else True
    return with_cells(block, cells(block) - by_row(block, row_means(block) * full))


def _unit_spread(block: Any, step: Step) -> Any:
    means = row_means(block)
    lengths = _lengths(block, cells(block) - by_row(block, means))
    if is_sparse(block):
        lengths = np.hypot(lengths, means * np.sqrt(block.shape[1] - np.diff(block.indptr)))
    return divide_rows(block, lengths)


def _log(block: Any, step: Step) -> Any:
    if step.number:  # log(x + c) but for a constant, which centring removes
        return with_cells(block, np.log1p(cells(block) / step.number))
    message = (
        "There is a zero in {rows}, and {purpose} takes logarithms. Give distance_options="
        "{{'pseudocount': 1}} (--distance-option pseudocount=1), or distance='robust_aitchison'."
    )
    refuse(reduce_rows(block, cells(block) > 0) < block.shape[1], message)
    return np.log(as_dense(block))


def _robust_log(block: Any, step: Step) -> Any:
    present = cells(block) > 0
    logs = np.log(np.where(present, cells(block), 1.0))
    means = reduce_rows(block, logs) / reduce_rows(block, present)
    return with_cells(block, (logs - by_row(block, means)) * present)


def _columns(block: Any, step: Step) -> Any:
    """Shift and divide each column. A divisor of zero marks a column that held only zeros."""
    if step.shift is not None:
        block = shift_columns(block, step.shift)
    divisors = by_column(block, step.weights)
    if not step.weights.all():
        message = (
            "A column that was all zero in the fitted table has a value in {rows}, so {purpose} "
            "has no weight for it. Fit the old and new objects together, or remove the column."
        )
        refuse_cells(block, (divisors == 0) & (cells(block) != 0), message)
        divisors = np.where(divisors == 0, 1.0, divisors)
    return with_cells(block, cells(block) / divisors)


def _project(block: Any, step: Step) -> Any:
    from proximap._measures.dense_pairs import products

    return products(as_dense(block), step.weights)


def _globe(block: Any, step: Step) -> Any:
    degrees = as_dense(block)[:, step.weights]
    message = (
        "The position in {rows} is not on the globe: {purpose} needs latitude (-90 to 90) and "
        "then longitude (-360 to 360), in degrees. Correct it, or swap the columns."
    )
    refuse_cells(degrees, np.abs(degrees) > LARGEST_DEGREES, message)
    return on_unit_sphere(degrees)


def _rarefy(block: Any, step: Step) -> Any:
    message = (
        f"There are fewer than {step.number:,.0f} counts in {{rows}}, the depth of {{purpose}}. "
        "Remove such rows, or give a lower 'depth' in distance_options (--distance-option)."
    )
    refuse(reduce_rows(block, cells(block)) < step.number, message)
    drawn = as_sparse(block)
    for start, stop in zip(drawn.indptr[:-1], drawn.indptr[1:], strict=True):
        counts, columns = drawn.data[start:stop], drawn.indices[start:stop]
        # Seeded by content, so a row draws the same in any order, block or later call.
        content = crc32(np.concatenate([counts, columns]).astype("<i8").tobytes())
        generator = np.random.default_rng([step.seed, content])
        counts[:] = generator.multivariate_hypergeometric(counts.astype(np.int64), int(step.number))
    drawn.eliminate_zeros()
    return drawn if is_sparse(block) else drawn.toarray()


TRANSFORMATIONS: dict[str, Callable[[Any, Step], Any]] = {
    "presence": lambda block, _: with_cells(block, (cells(block) > 0).astype(np.float64)),
    "sqrt": lambda block, _: with_cells(block, np.sqrt(cells(block))),
    "log1p": lambda block, _: with_cells(block, np.log1p(cells(block))),
    "bounded": _bounded,
    "proportions": _proportions,
    "unit_length": _unit_length,
    "centre": _centre,
    "unit_spread": _unit_spread,
    "log": _log,
    "robust_log": _robust_log,
    "columns": _columns,
    "project": _project,
    "globe": _globe,
    "rarefy": _rarefy,
}


def apply_steps(steps: Sequence[Step], block: Any, labels: Sequence[str], rows: Any) -> Any:
    """The block after `steps`: itself if they only check it, and otherwise float64."""
    block = as_sparse(block) if is_sparse(block) else np.asarray(block)
    for step in steps:
        if step.name not in (*CHECKS, "bounded") and not is_sparse(block):
            block = np.ascontiguousarray(block, np.float64)  # a row's sum depends on its layout
        try:
            check = CHECKS.get(step.name)
            block = check(block) if check else TRANSFORMATIONS[step.name](block, step)
        except BadRows as bad:
            positions, message = bad.args
            names = name_objects(labels, np.asarray(rows)[positions])
            named = f"row {names}" if len(positions) == 1 else f"rows {names}"
            raise InputError(message.format(rows=named, purpose=step.purpose)) from None
    return block
