"""Refusing the rows that a measure is not defined for. Each check returns its block unchanged."""

from collections.abc import Callable
from typing import Any

import numpy as np

from proximap._data.rows import dense
from proximap._measures.cells import cells, extremes, reduce_rows
from proximap._runtime.types import Array

_MOST_READS = 10**9  # the limit of NumPy's hypergeometric sampler


class BadRows(Exception):
    """Positions in a block, and a message with places for `{rows}` and `{purpose}`."""


def refuse(bad: Array, message: str) -> None:
    if bad.any():
        raise BadRows(np.flatnonzero(bad), message)


def refuse_cells(block: Any, bad: Array, message: str) -> None:
    refuse(reduce_rows(block, bad) > 0, message)


def refuse_empty(sizes: Array) -> Array:
    message = (
        "Every value is zero in {rows}, so {purpose} is undefined there. Remove such rows, or "
        "choose a measure that allows them, such as distance='euclidean' (--distance)."
    )
    refuse(sizes == 0, message)
    return sizes


def _no_infinity(block: Any) -> Any:
    message = "There is an infinite value in {rows}. Correct or remove it."
    refuse_cells(block, np.isinf(cells(block)), message)
    return block


def _surely_finite(values: Array) -> bool:
    if values.flags.forc and values.itemsize in (4, 8):  # one pass, at the speed of memory
        return bool(np.isfinite(np.vdot(values.ravel("K"), values.ravel("K"))))
    return all(map(np.isfinite, extremes(values)))


def _finite(block: Any) -> Any:
    if block.dtype.kind == "f" and not _surely_finite(cells(block)):
        message = (
            "There is a missing value (NaN) in {rows}, which {purpose} cannot use. Fill it in, or "
            "give distance='gower' (--distance gower), which allows gaps. "
            "A blank count should be 0."
        )
        refuse_cells(block, np.isnan(cells(block)), message)
        _no_infinity(block)
    return block


def _observed(block: Any) -> Any:
    gaps = reduce_rows(block, np.isnan(cells(block)))
    refuse(gaps == block.shape[1], "Every value is missing in {rows}. Remove such rows.")
    return _no_infinity(block)


def nonnegative(block: Any) -> Any:
    if cells(block).min(initial=0) < 0:
        message = (
            "There is a negative value in {rows}, but {purpose} needs counts or amounts. Correct "
            "it, or choose a measure for signed values, such as distance='euclidean' (--distance)."
        )
        refuse_cells(block, cells(block) < 0, message)
    return block


def _occupied(block: Any) -> Any:
    refuse_empty(reduce_rows(block, cells(block)))
    return block


def _varied(block: Any) -> Any:
    message = "All values are equal in {rows}, so {purpose} is undefined there. Remove such rows."
    refuse(dense(block.max(axis=1)).ravel() == dense(block.min(axis=1)).ravel(), message)
    return block


def _counts(block: Any) -> Any:
    values = cells(_occupied(nonnegative(block)))
    message = "There is a fraction in {rows}, but {purpose} draws from whole counts. Give those."
    refuse_cells(block, values != np.rint(values), message)
    message = "There are a billion counts or more in {rows}, which is past the limit of {purpose}."
    refuse(reduce_rows(block, values) >= _MOST_READS, message)
    return block


CHECKS: dict[str, Callable[[Any], Any]] = {
    "finite": _finite,
    "observed": _observed,
    "nonnegative": nonnegative,
    "occupied": _occupied,
    "varied": _varied,
    "counts": _counts,
}
