"""Analysis of similarities: are pairs within groups closer in rank than pairs between them?"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from proximap._analysis.algebra import average_ranks
from proximap._analysis.contrasts import pairwise_contrasts
from proximap._analysis.metadata import Grouping
from proximap._analysis.pair_sums import sums_within
from proximap._analysis.results import TestResult
from proximap._analysis.study import Study
from proximap._runtime.pool import running
from proximap._runtime.types import Array
from proximap._sources.intake import Distance, Standardize, complete_source

_NAME, _STATISTIC = "ANOSIM", "R"


def _r_values(study: Study, grouping: Grouping, members: Array | None = None) -> Array:
    study.reserve(64)
    ranks, sizes = average_ranks(study.pairs(members)), grouping.sizes
    ranks -= (len(ranks) + 1) / 2  # the ranks between groups now sum to minus those within
    inside, ones = int(sizes @ (sizes - 1)) // 2, np.ones(len(sizes))
    sums = study.permuted(lambda orders: sums_within(ranks, grouping.codes[orders], ones), members)
    return np.asarray(0.0 - 2 * sums / float(inside * (len(ranks) - inside)))


def anosim(
    data: Any,
    groups: Any,
    permutations: int = 999,
    seed: int = 0,
    *,
    metadata: Any = None,
    strata: Any = None,
    pairwise: bool = False,
    distance: Distance = None,
    distance_options: Mapping[str, Any] | None = None,
    standardize: Standardize = None,
    symmetrize: bool | str | None = None,
    fill: float | str | None = None,
    threads: int | None = None,
) -> TestResult:
    """Test whether dissimilarities rank higher between groups than within them (ANOSIM).

    The other options are those of `px.permanova`.

    Args:
        data: Dissimilarities with no pair missing, or features with `distance`.
        groups: One value for each object, or the name of a column of `metadata`. It is always
            taken as categorical.

    Returns:
        The `statistic` R, from −1 to 1 and near 0 without a difference, and its `p_value`.
    """
    with running(threads):
        source = complete_source(
            data, distance, distance_options, standardize, symmetrize, fill, seed
        )
        study = Study.of(source, metadata, strata, permutations, seed)
        grouping, contrasts = study.grouping(groups), None
        if pairwise:
            contrasts = pairwise_contrasts(
                study, grouping, _NAME, _STATISTIC, lambda *pair: _r_values(study, *pair)
            )
        outcome = study.outcome(_r_values(study, grouping))
    figures = len(grouping.levels), source.n, outcome["statistic"], outcome["p_value"]
    return TestResult(
        name=_NAME,
        statistic_name=_STATISTIC,
        columns=("Term", "Groups", "Objects", _STATISTIC, "p"),
        rows=((grouping.name, *figures),),
        pairwise=contrasts,
        **outcome,
    )
