"""Distance-based redundancy analysis: the axes that variables account for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from proximap._analysis.partition import (
    COLUMNS,
    TERM_ORDERS,
    as_terms,
    model_terms,
    partition,
    remove_span,
)
from proximap._analysis.results import RedundancyResult
from proximap._analysis.study import Study
from proximap._classical.axes import EXACT_SHARES_UP_TO
from proximap._classical.lanczos import descending_eigh
from proximap._data.record import Map
from proximap._placing.orientation import orientation
from proximap._runtime.errors import check_choice, warn
from proximap._runtime.pool import running
from proximap._sources.intake import Distance, Standardize, complete_source


def dbrda(
    data: Any,
    model: Any,
    permutations: int = 999,
    seed: int = 0,
    *,
    metadata: Any = None,
    condition: Any = None,
    by: str = "terms",
    strata: Any = None,
    distance: Distance = None,
    distance_options: Mapping[str, Any] | None = None,
    standardize: Standardize = None,
    symmetrize: bool | str | None = None,
    fill: float | str | None = None,
    threads: int | None = None,
) -> RedundancyResult:
    """Map the part of the dissimilarities that variables explain (distance-based RDA).

    Negative eigenvalues stay in the analysis. The other options are those of `px.permanova`.

    Args:
        data: Dissimilarities with no pair missing, or features with `distance`.
        model: A formula or a column of `metadata`, or one group for each object.
        condition: What is removed first, for a partial analysis, in the same forms as `model`.
            `Condition(...)` in the formula does the same.

    Returns:
        The `map` of the constrained axes, the inertias and eigenvalues, the pseudo-F `statistic`
        and `p_value` of the model, and a `table` of its terms.
    """
    check_choice("by", by, TERM_ORDERS)
    with running(threads):
        source = complete_source(
            data, distance, distance_options, standardize, symmetrize, fill, seed
        )
        study = Study.of(source, metadata, strata, permutations, seed)
        terms = as_terms(model_terms(study, model))
        if condition is not None:
            terms += as_terms(model_terms(study, condition, True), True)
        found = partition(study, terms, by)
        inner, noise = found.inner, max(4 * source.precision, 1e-13) * found.total
        product = inner @ found.basis
        values, vectors = descending_eigh(found.basis.T @ product)
        k = max(int(np.sum(values > noise)), 1)
        kept = np.where(values[:k] > noise, values[:k], 0.0)
        lengths = np.sqrt(kept)
        coordinates = product @ vectors[:k].T / np.where(kept > 0, lengths, np.inf)
        signs = np.diag(orientation(coordinates, k, source.labels, None, "signs")[0].matrix)
        fitted = found.basis @ vectors[:k].T * lengths
        unconstrained, rest = float(np.trace(inner) - values.sum()), None
        if source.n <= EXACT_SHARES_UP_TO:
            remove_span(inner, found.basis)
            spectrum = np.linalg.eigvalsh(inner)[::-1]
            rest = study.in_units(spectrum[np.abs(spectrum) > noise])
    constrained = values[np.abs(values) > noise]
    names = " + ".join(term.name for term in terms if not term.is_condition)
    warnings = () if kept.any() else ("The model explains nothing, so its one axis is all zeros.",)
    for warning in warnings:
        warn(warning)
    return RedundancyResult(
        name="Distance-based RDA",
        statistic_name="pseudo-F",
        columns=COLUMNS,
        rows=found.rows,
        map=Map(
            coordinates=coordinates * signs * source.unit,
            labels=source.labels,
            index=source.index,
            method="dbrda",
            eigenvalues=study.in_units(kept),
            explained=kept / found.total,
            explained_total=float(kept.sum() / found.total),
            explained_error=0.0,
            notes=(*source.notes, f"Constrained by {names}."),
            warnings=warnings,
            settings={"share": "trace"},
        ),
        fitted=fitted * signs * source.unit,
        total_inertia=study.in_units(found.total),
        conditioned_inertia=found.conditioned and study.in_units(found.conditioned),
        constrained_inertia=study.in_units(float(values.sum())),
        unconstrained_inertia=study.in_units(unconstrained),
        constrained_eigenvalues=study.in_units(constrained),
        unconstrained_eigenvalues=rest,
        **study.outcome(found.statistics, *found.notes),
    )
