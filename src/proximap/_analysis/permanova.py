"""Permutational analysis of variance on dissimilarities."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from proximap._analysis.algebra import f_ratio
from proximap._analysis.contrasts import pairwise_contrasts
from proximap._analysis.metadata import Grouping
from proximap._analysis.pair_sums import sums_within
from proximap._analysis.partition import (
    COLUMNS,
    TERM_ORDERS,
    closing_rows,
    model_terms,
    partition,
    table_row,
)
from proximap._analysis.results import TestResult
from proximap._analysis.study import Study
from proximap._runtime.errors import InputError, check_choice
from proximap._runtime.pool import running
from proximap._runtime.types import Array
from proximap._sources.intake import Distance, Standardize, complete_source

_NAME, _STATISTIC = "PERMANOVA", "pseudo-F"


def _one_way(
    study: Study, grouping: Grouping, members: Array | None = None
) -> tuple[Array, float, float]:
    """The pseudo-F values, the total sum of squares and the observed share within groups."""
    study.reserve(16 if members is None else 56)
    squares, weights = study.pairs(members), 1 / grouping.sizes
    total = float(np.square(squares, out=squares).sum() / len(grouping.codes))
    sums = study.permuted(
        lambda orders: sums_within(squares, grouping.codes[orders], weights), members
    )
    within = sums / total if total else np.ones_like(sums)
    return f_ratio(1 - within, within, grouping.df, grouping.residual_df), total, within[0]


def permanova(
    data: Any,
    groups: Any,
    permutations: int = 999,
    seed: int = 0,
    *,
    metadata: Any = None,
    by: str = "terms",
    strata: Any = None,
    pairwise: bool = False,
    distance: Distance = None,
    distance_options: Mapping[str, Any] | None = None,
    standardize: Standardize = None,
    symmetrize: bool | str | None = None,
    fill: float | str | None = None,
    threads: int | None = None,
) -> TestResult:
    """Test whether groups or other variables account for the dissimilarities (PERMANOVA).

    Args:
        data: Dissimilarities with no pair missing, or features with `distance`.
        groups: One value for each object, always taken as categorical. With `metadata`, it may
            be the name of a column, which keeps its type, or a formula such as `"site * depth"`.
            `C(name)` makes a numeric column categorical.
        permutations: How many to make; 0 gives the statistics without p-values.
        seed: Fixes the permutations.
        metadata: A table of variables, joined by label.
        by: `"terms"` tests each term after those before it, `"margin"` after all the others.
        strata: A column's name or one value for each object. Objects are permuted only within
            their stratum.
        pairwise: Also test each pair of groups, with adjusted p-values.
        distance: The measure between rows of features. There is no default.
        distance_options: The measure's options, as for `px.classical`.
        standardize: How features are scaled, as for `px.classical`.
        symmetrize: How an asymmetric matrix is made symmetric, as for `px.classical`.
        fill: A value for missing pairs, or `"shortest-path"`.
        threads: How many to use; by default, all cores. The result is the same.

    Returns:
        The pseudo-F `statistic` and `p_value` of the whole model, and a `table` of its terms.
    """
    check_choice("by", by, TERM_ORDERS)
    with running(threads):
        source = complete_source(
            data, distance, distance_options, standardize, symmetrize, fill, seed
        )
        study = Study.of(source, metadata, strata, permutations, seed)
        model, contrasts, notes = model_terms(study, groups), None, tuple[str, ...]()
        if isinstance(model, Grouping):
            if pairwise:
                contrasts = pairwise_contrasts(
                    study, model, _NAME, _STATISTIC, lambda *pair: _one_way(study, *pair)[0]
                )
            statistics, total, within = _one_way(study, model)
            head = (model.name, "categorical", model.df)
            rows = (
                table_row(study, total, head, 1 - within, statistics),
                *closing_rows(study, total, model.residual_df, within),
            )
        elif pairwise:
            raise InputError(
                f"pairwise= (--pairwise) compares the groups of one categorical column, which "
                f"{groups!r} is not. For a numeric column write C(name)."
            )
        else:
            found = partition(study, model, by)
            statistics, rows, notes = found.statistics, found.rows, found.notes
    return TestResult(
        name=_NAME,
        statistic_name=_STATISTIC,
        columns=COLUMNS,
        rows=rows,
        pairwise=contrasts,
        **study.outcome(statistics, *notes),
    )
