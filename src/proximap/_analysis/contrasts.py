"""A test repeated on every pair of groups, with adjusted p-values."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from proximap._analysis.metadata import Grouping
from proximap._analysis.permutations import p_value
from proximap._analysis.results import TestResult
from proximap._analysis.study import Study
from proximap._analysis.tabular import Row
from proximap._runtime.errors import InputError
from proximap._runtime.types import Array

_MOST_GROUPS = 100


def adjusted_p_values(p: Array) -> Array:
    """Holm's and Benjamini and Hochberg's adjustments, as two columns."""
    order, rank = np.argsort(p), np.arange(1, len(p) + 1)
    adjusted = np.empty((len(p), 2))
    adjusted[order, 0] = np.maximum.accumulate(p[order] * rank[::-1])
    adjusted[order, 1] = np.minimum.accumulate((p[order] * len(p) / rank)[::-1])[::-1]
    return adjusted.clip(p[:, None], 1.0)


def pairwise_contrasts(
    study: Study,
    grouping: Grouping,
    name: str,
    statistic_name: str,
    test: Callable[[Grouping, Array], Array | None],
) -> TestResult:
    """Run `test(two groups, their members)`, which gives `None` for too few, on every pair."""
    if len(grouping.levels) > _MOST_GROUPS:
        raise InputError(
            f"{grouping.name!r} has {len(grouping.levels):,} groups, and pairwise contrasts "
            f"take {_MOST_GROUPS} at most. Leave out pairwise= (--pairwise)."
        )
    rows: list[Row] = []
    for one, other in combinations(range(len(grouping.levels)), 2):
        members = np.flatnonzero(np.isin(grouping.codes, (one, other)))
        levels = grouping.levels[one], grouping.levels[other]
        pair = Grouping(grouping.name, levels, (grouping.codes[members] == other).astype(np.int32))
        found = test(pair, members) if pair.residual_df else None
        figures = (None, None) if found is None else (float(found[0]), p_value(found))
        rows.append((*levels, len(members), *figures))
    raw = {at: row[-1] for at, row in enumerate(rows) if row[-1] is not None}
    adjusted = dict(zip(raw, adjusted_p_values(np.array([*raw.values()])).tolist(), strict=True))
    notes = [
        "Holm's p controls the family-wise error rate, and Benjamini and Hochberg's (BH) "
        "the false discovery rate."
    ]
    if any(row[-2] is None for row in rows):
        notes.append("Pairs without a statistic have too few objects to test.")
    return TestResult(
        name=f"Pairwise {name}",
        statistic_name=statistic_name,
        statistic=None,
        p_value=None,
        permutations=study.permutations,
        columns=("Group", "Against", "Objects", statistic_name, "p", "p (Holm)", "p (BH)"),
        rows=tuple((*row, *adjusted.get(at, (None, None))) for at, row in enumerate(rows)),
        notes=tuple(notes),
    )
