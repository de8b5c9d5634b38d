"""Sharing out a sum of squared dissimilarities among the terms of a linear model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from proximap._analysis.algebra import basis_beyond, f_ratio, standardized
from proximap._analysis.formulas import Term, advice_on_codes, grouping_column, terms_in
from proximap._analysis.metadata import Grouping
from proximap._analysis.pair_sums import permuted_forms
from proximap._analysis.permutations import p_value
from proximap._analysis.study import Study
from proximap._analysis.tabular import Row
from proximap._runtime.errors import InputError, name_some, warn
from proximap._runtime.types import Array

TERM_ORDERS = ("terms", "margin")
COLUMNS = ("Term", "Type", "Df", "Sum of squares", "R²", "pseudo-F", "p")


def model_terms(study: Study, model: Any, is_condition: bool = False) -> Grouping | list[Term]:
    """One grouping, or else the terms of a numeric column or a formula."""
    if not isinstance(model, str) or study.columns is None:
        return study.grouping(model)
    if (name := grouping_column(model, study.columns)) is not None:
        return study.grouping(name)
    terms = terms_in(model, study.columns, study.source.labels, is_condition)
    if model in study.columns and (advice := advice_on_codes(terms[0], study.columns)):
        warn(advice)
    return terms


def as_terms(model: Grouping | list[Term], is_condition: bool = False) -> list[Term]:
    if isinstance(model, Grouping):
        return [replace(Term.of_groups(model), is_condition=is_condition)]
    return model


def table_row(
    study: Study, total: float, head: Row, share: float, statistics: Array | None = None
) -> Row:
    """A line under `COLUMNS`: `head` is the term, its type and its degrees of freedom."""
    test = (None, None) if statistics is None else (float(statistics[0]), p_value(statistics))
    return (*head, study.in_units(float(share * total)), float(share), *test)


def closing_rows(study: Study, total: float, residual_df: int, residual: float) -> list[Row]:
    return [
        table_row(study, total, ("Residual", None, residual_df), residual),
        table_row(study, total, ("Total", None, study.source.n - 1), 1.0),
    ]


def remove_span(matrix: Array, basis: Array) -> None:
    """Project both sides of a symmetric matrix away from orthonormal columns, in place."""
    product = matrix @ basis
    product -= basis @ (basis.T @ product) / 2
    matrix -= np.hstack([basis, product]) @ np.hstack([product, basis]).T


def _bases(known: Array, columns: Sequence[Array]) -> list[Array]:
    """`known`, then an orthonormal basis for what each set of columns adds to those before."""
    bases = [known]
    for each in columns:
        bases.append(basis_beyond(np.hstack(bases), each))
    return bases


def _own_directions(terms: Sequence[Term], basis: Array, known: Array) -> list[Array | None]:
    """What each term adds to all others, in `basis`. A term inside an interaction has `None`."""

    def own(term: Term) -> Array:
        others = [other.columns for other in terms if other is not term]
        return basis.T @ _bases(known, [*others, term.columns])[-1]

    return [
        None if any(term.factors < other.factors for other in terms) else own(term)
        for term in terms
    ]


@dataclass(frozen=True, eq=False)
class Partition:
    """A tested model. Sums of squares are in the units of `Study.pairs`.

    `inner` is the matrix of inner products less the conditions, and `basis` is orthonormal and
    spans what the model adds to them. `statistics` is the pseudo-F of the whole model.
    """

    inner: Array
    basis: Array
    total: float
    conditioned: float | None
    rows: tuple[Row, ...]
    statistics: Array
    notes: tuple[str, ...]


def partition(study: Study, given: Sequence[Term], by: str) -> Partition:
    """Test the terms in sequence or at the margin, permuting what the conditions leave."""
    n = study.source.n
    notes = [advice for term in given if (advice := advice_on_codes(term, study.columns))]
    scaled = [replace(term, columns=standardized(term.columns, axis=0)[0]) for term in given]
    terms = [term for term in scaled if not term.is_condition]
    conditions = [term for term in scaled if term.is_condition]
    known = np.hstack(_bases(np.full((n, 1), n**-0.5), [term.columns for term in conditions]))
    added = _bases(known, [term.columns for term in terms])
    full = np.hstack(added)
    basis, known_df, residual_df = full[:, known.shape[1] :], known.shape[1] - 1, n - full.shape[1]
    if not basis.size:
        raise InputError(
            "The model has no term that varies among the objects"
            f"{' beyond the conditions' * bool(conditions)}, so there is nothing to test."
        )
    if residual_df < 1:
        raise InputError(
            f"The model takes all {n - 1:,} degrees of freedom and leaves none to test against. "
            "Use fewer terms, or terms with fewer levels."
        )

    study.reserve(40)
    inner = study.halved_squares()
    total = float(-inner.sum() / n)
    remove_span(inner, known)
    remaining, shuffled = np.trace(inner) / total, full[:, 1:]
    if by == "terms":
        directions: list[Array | None] = [shuffled.T @ each for each in added[1:]]
        notes += ["Terms are added in sequence, each after those above it."] * (len(terms) > 1)
    else:
        directions = _own_directions(terms, shuffled, known)
        notes += ["Each term is tested after all the others."] * (len(terms) > 1)
    tested = {term: each for term, each in zip(terms, directions, strict=True) if each is not None}
    whole = np.eye(shuffled.shape[1])
    wanted = [whole, whole[:, known_df:], *tested.values()]
    shares = study.permuted(lambda orders: permuted_forms(inner, shuffled, orders, wanted)) / total
    residual = remaining - shares[:, 0]
    statistics = f_ratio(shares[:, 1], residual, basis.shape[1], residual_df)
    if residual[0] < -1e-13:
        raise InputError(
            "The dissimilarities are so far from Euclidean that this model leaves a negative sum "
            "of squares. Use fewer terms, or test the square roots of the dissimilarities."
        )

    rows = []
    if conditions:
        name = f"Condition({' + '.join(term.name for term in conditions)})"
        rows.append(table_row(study, total, (name, None, known_df), 1 - remaining))
    for (term, direction), share in zip(tested.items(), shares.T[2:], strict=True):
        df = direction.shape[1]
        ratios = f_ratio(share, residual, df, residual_df) if df else None
        rows.append(table_row(study, total, (term.name, term.kind, df), share[0], ratios))
    rows += closing_rows(study, total, residual_df, residual[0])
    if idle := [term.name for term, direction in tested.items() if not direction.size]:
        notes.append(f"Not tested, as adding nothing to the other terms: {name_some(idle)}.")
    if inside := [term.name for term in terms if term not in tested]:
        notes.append(f"Not tested at the margin, as part of an interaction: {name_some(inside)}.")
    if shares[0, 2:].min(initial=0.0) < -1e-13:
        notes.append("A negative sum of squares, from non-Euclidean input, means no effect.")
    if len(terms) > 1:
        notes.append("The pseudo-F above the table is that of all the terms together.")
    conditioned = float(total * (1 - remaining)) if conditions else None
    return Partition(inner, basis, total, conditioned, tuple(rows), statistics, tuple(notes))
