"""The Mantel test of the correlation between two sets of dissimilarities."""

from collections.abc import Callable, Mapping
from math import sqrt
from typing import Any

import numpy as np

from proximap._analysis.algebra import average_ranks, standardized
from proximap._analysis.pair_sums import concordance, permuted_products
from proximap._analysis.permutations import p_value
from proximap._analysis.results import TestResult
from proximap._analysis.study import Study, pairs_among, require_local
from proximap._data.labels import join
from proximap._data.matrix import square_of
from proximap._runtime.errors import InputError, check_choice
from proximap._runtime.pool import run_blocks, running, stop_if_abandoned, thread_count
from proximap._runtime.types import Array
from proximap._sources.intake import Distance, Standardize, complete_source

_STATISTICS = {"pearson": "Pearson's r", "spearman": "Spearman's rho", "kendall": "Kendall's tau"}
_ALTERNATIVES: dict[str, Callable[[Array], Array]] = {
    "greater": np.positive,
    "less": np.negative,
    "two-sided": np.abs,
}


def _pearson(study: Study, pairs: list[Array]) -> Array:
    moving, fixed = run_blocks(lambda values: standardized(values)[0], pairs)
    square = square_of(moving, study.source.n)
    return study.permuted(lambda orders: permuted_products(square, fixed, orders))


def _kendall(study: Study, pairs: list[Array]) -> Array:
    """Tau-b. The pairs are sorted once by the fixed values, and the moving ranks are counted."""
    _, ranks, moving_ties = np.unique(pairs[0], return_inverse=True, return_counts=True)
    square, by_fixed = square_of(ranks + 1, study.source.n), np.argsort(pairs[1])
    first, second = (ends[by_fixed] for ends in np.triu_indices(len(square), 1))
    fixed_ties = np.unique(pairs[1], return_counts=True)[1]
    run_ends = np.cumsum(fixed_ties)
    untied = [
        float(ties @ (len(ranks) - ties.astype(float))) / 2 for ties in (moving_ties, fixed_ties)
    ]

    def score(order: Array) -> int:
        stop_if_abandoned()
        tree = np.zeros(len(moving_ties) + 1, np.int64)
        return concordance(square[order[first], order[second]], run_ends, tree)

    scores = study.permuted(lambda orders: np.array([score(order) for order in orders]))
    return scores / sqrt(untied[0] * untied[1])


def mantel(
    data: Any,
    other: Any,
    permutations: int = 999,
    seed: int = 0,
    *,
    method: str = "pearson",
    alternative: str = "greater",
    other_distance: Distance = None,
    other_standardize: Standardize = None,
    metadata: Any = None,
    strata: Any = None,
    distance: Distance = None,
    distance_options: Mapping[str, Any] | None = None,
    standardize: Standardize = None,
    symmetrize: bool | str | None = None,
    fill: float | str | None = None,
    threads: int | None = None,
) -> TestResult:
    """Test the correlation between two sets of dissimilarities among the same objects.

    The other options are those of `px.permanova`. `symmetrize` and `fill` apply to `data` alone.

    Args:
        data: Dissimilarities with no pair missing, or features with `distance`.
        other: The same, with `other_distance`. It is joined by label and may hold more objects.
        method: `"pearson"`, `"spearman"` or `"kendall"` (tau-b, much the slowest).
        alternative: `"greater"` tests for a positive correlation; or `"less"` or `"two-sided"`.
        other_distance: The measure between the rows of `other`, if it is features.
        other_standardize: How those features are scaled.

    Returns:
        The correlation as `statistic`, and its `p_value`.
    """
    check_choice("method", method, _STATISTICS)
    check_choice("alternative", alternative, _ALTERNATIVES)
    with running(threads):
        source = complete_source(
            data, distance, distance_options, standardize, symmetrize, fill, seed
        )
        study = Study.of(source, metadata, strata, permutations, seed)
        try:
            second = complete_source(other, other_distance, None, other_standardize, seed=seed)
        except InputError as error:
            raise InputError(
                f"In the second input: {error} Its own options are other_distance= "
                "(--other-distance) and other_standardize= (--other-standardize)."
            ) from error
        require_local(second, "Comparing with the second input")
        rows = join(source.labels, second.labels, "the second input")
        study.reserve(
            64 + (48 + 32 * thread_count()) * (method == "kendall") + 64 * (method == "spearman")
        )
        in_order = np.array_equal(rows, np.arange(second.n))
        pairs = [source.condensed(), second.condensed() if in_order else pairs_among(second, rows)]
        for which, values in zip(("first", "second"), pairs, strict=True):
            if values.min() == values.max():
                raise InputError(
                    f"All dissimilarities of the {which} input are equal, so none can correlate."
                )
        if method == "spearman":
            pairs = run_blocks(average_ranks, pairs)
        statistics = (_kendall if method == "kendall" else _pearson)(study, pairs).clip(-1, 1)
    notes = [f"Second input: {note}" for note in second.notes]
    if second.n > source.n:
        notes.append(f"Only the {source.n:,} objects of the first input are compared.")
    outcome = study.outcome(statistics, *notes)
    outcome["p_value"] = p_value(_ALTERNATIVES[alternative](statistics))
    return TestResult(
        name="Mantel test",
        statistic_name=_STATISTICS[method],
        columns=("Method", "Alternative", "Objects", "Correlation", "p"),
        rows=((method, alternative, source.n, outcome["statistic"], outcome["p_value"]),),
        **outcome,
    )
