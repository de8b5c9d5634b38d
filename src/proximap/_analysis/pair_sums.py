"""The sums over all pairs that a permutation test repeats."""

import numpy as np

from proximap._runtime import lanes
from proximap._runtime.kernels import kernel
from proximap._runtime.padding import aligned, padded
from proximap._runtime.pool import spans
from proximap._runtime.types import Array

_PARTS = 4
_GROUPINGS = _PARTS * lanes.DOUBLES
_TWO_ROWS = (0,) * (2 * _PARTS)
_STRIP = 256
_BATCH_CELLS = 1 << 22


@kernel
def _add_within(condensed: Array, codes: Array, shares: Array, sums: Array) -> None:
    """`codes` and `shares` are objects × `_GROUPINGS`, so the groupings lie across the lanes.

    Comparing codes costs the same for any number of groups. Two rows share each load of them.
    """
    n, zero = len(codes), lanes.splat(codes, 0)
    own, inside = lanes.registers(codes, _TWO_ROWS), lanes.registers(codes, _TWO_ROWS)
    for i in range(0, n - 1, 2):
        start = i * (2 * n - i - 3) // 2 - 1
        for part in range(2 * _PARTS):
            own[part], inside[part] = lanes.load(codes, i * _GROUPINGS + part * lanes.DOUBLES), zero
        for part in range(_PARTS):
            inside[part] = lanes.if_equal(
                own[part], own[_PARTS + part], condensed[start + i + 1], 0
            )
        for j in range(i + 2, n):
            upper = condensed[np.uint64(start + j)]
            lower = condensed[np.uint64(start + n - i - 2 + j)]
            for part in range(_PARTS):
                other = lanes.load(codes, j * _GROUPINGS + part * lanes.DOUBLES)
                below = _PARTS + part
                inside[part] = lanes.if_equal(own[part], other, inside[part] + upper, inside[part])
                inside[below] = lanes.if_equal(
                    own[below], other, inside[below] + lower, inside[below]
                )
        for part in range(2 * _PARTS):
            at = part % _PARTS * lanes.DOUBLES
            share = lanes.load(shares, i * _GROUPINGS + part * lanes.DOUBLES)
            lanes.add_to(sums, at, inside[part] * share)


def sums_within(condensed: Array, codes: Array, weights: Array) -> Array:
    """For each row of group `codes`, the sum over pairs in one group, times that group's weight."""
    sums, n = np.zeros(len(codes) + _GROUPINGS), codes.shape[1]
    across, shares = aligned((2, padded(n), _GROUPINGS), np.float64)[:, :n]
    for part in spans(len(codes), _GROUPINGS):
        batch = codes[part].T
        across[:, : batch.shape[1]], shares[:, : batch.shape[1]] = batch, weights[batch]
        _add_within(condensed, across, shares, sums[part.start :])
    return sums[: len(codes)]


@kernel
def _add_products(
    square: Array, condensed: Array, places: Array, orders: Array, sums: Array
) -> None:
    # The inverse orders, `places`, let the whole batch visit one row of `square` while it is in
    # the nearest cache, so that the scattered reads never wait for memory.
    (count, n), width = orders.shape, lanes.width(square)
    for source in range(n):
        row = square[source]
        for at in range(count):
            i = places[at, source]
            order, pairs = orders[at, i + 1 :], condensed[i * (2 * n - i - 1) // 2 :]
            whole, products = len(order) - len(order) % width, lanes.splat(row, 0.0)
            for j in range(0, whole, width):
                products += lanes.picked(row, order, j) * lanes.load(pairs, j)
            total = lanes.total(products)
            for j in range(whole, len(order)):
                total += row[order[j]] * pairs[j]
            sums[at] += total


def permuted_products(square: Array, condensed: Array, orders: Array) -> Array:
    """For each order, the sum over i < j of `square[order[i], order[j]]` times pair (i, j)."""
    sums, places = np.zeros(len(orders)), np.empty_like(orders)
    np.put_along_axis(places, orders, np.arange(len(square)), axis=1)
    _add_products(square, condensed, places, orders.astype(np.uint32), sums)
    return sums


@kernel
def concordance(ranks: Array, run_ends: Array, tree: Array) -> int:
    """Rising minus falling pairs of `ranks`, leaving out those within one run.

    `tree` is a zeroed Fenwick tree with a cell for each rank, from 1, and the unused cell 0.
    """
    score = start = 0
    for end in run_ends:
        for at in range(start, end):
            # Among the `start` earlier ranks: below - above = below + (not above) - start.
            score -= start
            for rank in (ranks[at] - 1, ranks[at]):
                while rank > 0:
                    score += tree[rank]
                    rank &= rank - 1
        for at in range(start, end):
            rank = ranks[at]
            while rank < len(tree):
                tree[rank] += 1
                rank += rank & -rank
        start = end
    return score


def permuted_forms(matrix: Array, basis: Array, orders: Array, directions: list[Array]) -> Array:
    """trace(VᵀMV) with V = basis[order] @ direction: a row for each order, a column a direction.

    All orders go through one matrix product, which reads only half of the symmetric M.
    """
    n, width = basis.shape
    traces = np.empty((len(orders), len(directions)))
    for batch in spans(len(orders), max(_BATCH_CELLS // basis.size, 1)):
        shuffled = basis[orders[batch].T]
        flat, product = shuffled.reshape(n, -1), np.empty(shuffled.shape)
        for strip in spans(n, _STRIP):
            before = slice(strip.start)
            both = 2 * (matrix[strip, before] @ flat[before]) + matrix[strip, strip] @ flat[strip]
            product[strip] = both.reshape(len(both), -1, width)
        forms = shuffled.transpose(1, 2, 0) @ product.transpose(1, 0, 2)
        for at, direction in enumerate(directions):
            traces[batch, at] = np.sum(forms @ direction * direction, axis=(1, 2))
    return traces
