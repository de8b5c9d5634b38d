"""The one way in: any input and its options become features or a checked source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from proximap._data.coercion import as_table
from proximap._data.datasets import as_dataset
from proximap._data.matrix import Matrix
from proximap._data.rows import is_lazy
from proximap._data.table import Table
from proximap._runtime.errors import InputError, check_count, name_some
from proximap._runtime.types import Array
from proximap._sources.checks import require_complete
from proximap._sources.matrices import as_dissimilarities, checked_source, filled
from proximap._sources.source import Source, StoredSource

if TYPE_CHECKING:
    from proximap._sources.features import Features

Distance: TypeAlias = str | Callable[[Array, Array], float] | None
Standardize: TypeAlias = str | Sequence[str] | None


@dataclass(frozen=True, eq=False)
class Input:
    """What the user passed. The n × n work waits until `source` is asked for."""

    dataset: Matrix | Table
    features: "Features | None"
    symmetrize: bool | str | None
    fill: float | str | None

    @property
    def labels(self) -> Sequence[str]:
        return self.dataset.labels

    @property
    def n(self) -> int:
        return len(self.dataset)

    @cached_property
    def dissimilarities(self) -> Matrix:
        assert isinstance(self.dataset, Matrix)
        return as_dissimilarities(self.dataset)

    @cached_property
    def source(self) -> Source:
        if isinstance(self.dataset, Matrix):
            checked = checked_source(self.dissimilarities, self.symmetrize)
            return filled(checked, self.fill, self.dataset.absent_means_far)
        assert self.features is not None
        source, ceiling = self.features.source(), self.features.measure.ceiling
        if self.fill == "shortest-path" and ceiling is not None:
            vector = source.condensed()
            vector[vector >= ceiling * (1 - 1e-12)] = np.nan  # pairs that share nothing
            source = StoredSource(vector, self.labels)
        if source.largest == np.inf:
            raise InputError("Some distances overflow. Divide the features by a constant.")
        return filled(source, self.fill, absent_means_far=False)

    @property
    def notes(self) -> tuple[str, ...]:
        """How the input was taken."""
        dataset = self.dataset
        where = "" if dataset.origin == "the input" else f" in {dataset.origin}"
        later = self.source.notes if "source" in self.__dict__ else ()
        if isinstance(dataset, Matrix):
            missing = self.source.survey.missing
            gaps = f", with {missing:,} of {self.source.pair_count:,} pairs missing" * bool(missing)
            return f"Dissimilarities between {self.n:,} objects{where}{gaps}.", *self.source.notes
        assert self.features is not None
        width, measure = self.features.values.shape[1], self.features.measure
        taken = f"{self.n:,} objects × {width:,} features{where}, under {measure.description}."
        if dataset.text and measure.name != "gower":
            later += (f"Text columns kept for colour, not measured: {name_some(dataset.text)}.",)
        if dataset.unread:
            later += (f"Text columns left out: {name_some(dataset.unread)}.",)
        return taken, *dataset.notes, *later


def refuse_lazy_categories(table: Table) -> None:
    if is_lazy(table.values):
        raise InputError(
            f"Gower's measure takes text, nominal and ordinal columns only from a table in one "
            f"process, and {table.origin} stays in its partitions. Leave those columns out, or "
            "work without Dask."
        )


def features_of(
    table: Table,
    distance: Distance,
    options: Mapping[str, Any] | None,
    standardize: Standardize,
    seed: int,
) -> "Features":
    from proximap._measures.choice import choose
    from proximap._measures.measure import fit_measure
    from proximap._sources.features import Features

    choice = choose(distance, options, standardize, table.sequencing_counts)
    if choice.name == "gower" and (table.unread or choice.options.keys() & {"nominal", "ordinal"}):
        refuse_lazy_categories(table)
    measure = fit_measure(table, distance, options, standardize, seed)
    return Features(table, measure, measure.features(table))


def take(
    data: Any,
    distance: Distance = None,
    distance_options: Mapping[str, Any] | None = None,
    standardize: Standardize = None,
    symmetrize: bool | str | None = None,
    fill: float | str | None = None,
    seed: int = 0,
) -> Input:
    """What was taken before stays as it is, so that several fits share its distances."""
    if isinstance(data, Input):
        return data
    check_count("seed", seed, least=0)
    dataset = as_dataset(data) if distance is None else as_table(data)
    if len(dataset) < 2:
        raise InputError(f"At least 2 objects are needed, and {dataset.origin} has {len(dataset)}.")
    if isinstance(dataset, Matrix):
        if standardize or distance_options:
            raise InputError(
                "standardize= and distance_options= apply to features, but "
                f"{dataset.origin} was taken as dissimilarities. For features give distance=."
            )
        return Input(dataset, None, symmetrize, fill)
    if dataset.kind != "features" and distance is None:
        raise InputError(
            f"There is {'metadata' if dataset.kind == 'metadata' else 'an ordination'} in "
            f"{dataset.origin}. To map its columns as features, give distance= (--distance); "
            "'gower' takes mixed columns."
        )
    if symmetrize:
        raise InputError(
            f"symmetrize= applies to a square matrix, but {dataset.origin} was taken as features."
        )
    features = features_of(dataset, distance, distance_options, standardize, seed)
    return Input(dataset, features, None, fill)


def complete_source(
    data: Any,
    distance: Distance = None,
    distance_options: Mapping[str, Any] | None = None,
    standardize: Standardize = None,
    symmetrize: bool | str | None = None,
    fill: float | str | None = None,
    seed: int = 0,
) -> Source:
    """All pairs for a test, which never picks a measure for the user."""
    if distance is None and isinstance(data := as_dataset(data), Table):
        raise InputError(
            f"There are features in {data.origin}. Name the measure with distance= (--distance), "
            "the same as for the map."
        )
    taken = take(data, distance, distance_options, standardize, symmetrize, fill, seed)
    source = taken.source
    require_complete(source, "This test", "Give those pairs a value with fill= (--fill).")
    source.notes, source.index = taken.notes, taken.dataset.index
    return source
