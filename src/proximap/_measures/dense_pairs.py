"""Sums over the columns for pairs of dense or bit-packed rows.

Differences are taken directly, in a register-blocked kernel like a matrix product's. Unlike a
product of rows they cannot cancel, and a pair's sum does not depend on the rows around it.
"""

from typing import Any

import numba
import numpy as np

from proximap._measures import terms
from proximap._measures.intrinsics import count_bits
from proximap._measures.prepared import Rows
from proximap._measures.terms import add_one, add_term, is_largest
from proximap._runtime.kernels import inline, kernel
from proximap._runtime.lanes import Lanes, load, splat, store, width
from proximap._runtime.padding import aligned
from proximap._runtime.types import Array


def _lane_count(values: Array) -> int:
    return int(Lanes(numba.from_dtype(values.dtype)).count)


def _panels(values: Array) -> Array:
    """Groups of rows, two vectors wide, each stored column by column and padded with zeros."""
    n, columns = values.shape
    group = 2 * _lane_count(values)
    panels = aligned((-(-n // group), columns, group), values.dtype)
    whole, rest = divmod(n, group)
    panels[:whole] = values[: n - rest].reshape(whole, group, columns).transpose(0, 2, 1)
    panels[whole:, :, :rest] = values[n - rest :].T
    return panels


@inline
def _advance(term: Any, sums: Any, x: Any, left: Any, right: Any) -> Any:
    return add_term(term, sums[0], x, left), add_term(term, sums[1], x, right)


@inline
def _put(out: Array, position: int, sums: Any) -> None:
    store(out, position, sums[0])
    store(out, position + width(out), sums[1])


@kernel
def _sum_panels(term: Any, a: Array, panels: Array, out: Array) -> None:
    # Six rows by two vectors fill the 16 registers of AVX2. Past the end the last row repeats.
    last, columns, lanes, stride = len(a) - 1, a.shape[1], width(a), out.shape[1]
    for panel in range(len(panels)):
        for i0 in range(0, len(a), 6):
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            i4, i5 = min(i0 + 4, last), min(i0 + 5, last)
            s0 = s1 = s2 = s3 = s4 = s5 = (splat(a, 0.0), splat(a, 0.0))
            for column in range(columns):
                position = (panel * columns + column) * 2 * lanes
                left, right = load(panels, position), load(panels, position + lanes)
                s0 = _advance(term, s0, splat(a, a[i0, column]), left, right)
                s1 = _advance(term, s1, splat(a, a[i1, column]), left, right)
                s2 = _advance(term, s2, splat(a, a[i2, column]), left, right)
                s3 = _advance(term, s3, splat(a, a[i3, column]), left, right)
                s4 = _advance(term, s4, splat(a, a[i4, column]), left, right)
                s5 = _advance(term, s5, splat(a, a[i5, column]), left, right)
            start = panel * 2 * lanes
            _put(out, i0 * stride + start, s0)
            _put(out, i1 * stride + start, s1)
            _put(out, i2 * stride + start, s2)
            _put(out, i3 * stride + start, s3)
            _put(out, i4 * stride + start, s4)
            _put(out, i5 * stride + start, s5)


@kernel
def _sum_matched_rows(term: Any, a: Array, b: Array, parts: Array, out: Array) -> None:
    columns, lanes = a.shape[1], width(a)
    whole = columns - columns % lanes
    for i in range(len(a)):
        sums = splat(a, 0.0)
        for position in range(i * columns, i * columns + whole, lanes):
            sums = add_term(term, sums, load(a, position), load(b, position))
        store(parts, 0, sums)
        so_far = parts[0]
        for lane in range(1, lanes):
            so_far = max(so_far, parts[lane]) if is_largest(term) else so_far + parts[lane]
        for column in range(whole, columns):
            so_far = add_one(term, a, so_far, a[i, column], b[i, column])
        out[i] = so_far


@kernel
def _count_differing_bits(a: Array, words: Array, counts: Array, out: Array) -> None:
    for i in range(len(a)):
        for word in range(len(words)):
            mine = a[i, word]
            for j in range(len(counts)):
                counts[j] += count_bits(mine ^ words[word, j])
        for j in range(len(counts)):
            out[i, j] = counts[j]
            counts[j] = 0


def _transposed(values: Array) -> Array:
    return np.array(values.T, order="C")


def _against_panels(term: Any, values: Array, panels: Array, count: int) -> Array:
    out = np.empty((len(values), panels.shape[0] * panels.shape[2]), values.dtype)
    _sum_panels(term, values, panels, out)
    return np.ascontiguousarray(out[:, :count])


def products(a: Array, b: Array) -> Array:
    """`a @ b.T` in float64. BLAS would round a row differently from one block to another."""
    return _against_panels(terms.product(1.0), a, _panels(b), len(b))


def sums_between(term: Any, a: Rows, b: Rows) -> Array:
    if a.values.dtype != np.uint64:
        return _against_panels(term, a.values, b.kept(_panels), len(b))
    out = np.empty((len(a), len(b)), a.dtype)
    _count_differing_bits(a.values, b.kept(_transposed), np.zeros(len(b), np.int64), out)
    return out


def sums_paired(term: Any, a: Rows, b: Rows) -> Array:
    if a.values.dtype == np.uint64:
        return np.asarray(np.bitwise_count(a.values ^ b.values).sum(axis=1), a.dtype)
    out = np.empty(len(a), a.values.dtype)
    _sum_matched_rows(term, a.values, b.values, np.empty(_lane_count(out), out.dtype), out)
    return out
