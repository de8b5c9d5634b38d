"""What the tests on dissimilarities share: their inputs, and how those are permuted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from proximap._analysis.metadata import Grouping, columns_for, grouping_from
from proximap._analysis.permutations import p_value, permuted
from proximap._data.matrix import refuse_remote, square_of
from proximap._runtime.errors import InputError, check_count
from proximap._runtime.memory import require_memory
from proximap._runtime.types import Array
from proximap._sources.source import Source


def require_local(source: Source, job: str) -> None:
    """Refuse a matrix on a cluster, whose pairs `pairs_among` would otherwise fetch one by one."""
    if not source.local:
        refuse_remote(source.n, job)


def pairs_among(source: Source, members: Array) -> Array:
    """The condensed vector of these objects, in this order."""
    first, second = np.triu_indices(len(members), 1)
    return source.pairs(members[first], members[second])


@dataclass(frozen=True, eq=False)
class Study:
    """Complete dissimilarities, the metadata of their objects, and how those are permuted."""

    source: Source
    columns: Mapping[str, Array] | None
    strata: Grouping | None
    permutations: int
    seed: int

    @classmethod
    def of(
        cls, source: Source, metadata: Any, strata: Any, permutations: int, seed: int
    ) -> "Study":
        require_local(source, "A permutation method")
        if source.n < 3:
            raise InputError(f"A test needs 3 objects or more, not {source.n}.")
        if source.largest == 0:
            raise InputError("All dissimilarities are zero, so there is nothing to test.")
        columns = None if metadata is None else columns_for(metadata, source.labels, "the metadata")
        blocks = None if strata is None else grouping_from(strata, columns, source.labels, "strata")
        return cls(source, columns, blocks, check_count("permutations", permutations, 0), seed)

    def reserve(self, bytes_per_pair: int) -> None:
        needed = bytes_per_pair * self.source.pair_count
        require_memory(needed, f"This test of {self.source.n:,} objects", "Test a random subset.")

    def grouping(self, groups: Any) -> Grouping:
        found = grouping_from(groups, self.columns, self.source.labels, "groups")
        if not (found.df and found.residual_df):
            fault = "a group of its own" if found.df else "the same group"
            raise InputError(
                f"{found.name!r} puts every object in {fault}. A test needs two groups or more, "
                "and two objects that share one."
            )
        return found

    def pairs(self, members: Array | None) -> Array:
        """A condensed vector of values up to 1, among `members` or all objects."""
        source = self.source
        return (
            source.condensed() if members is None else pairs_among(source, members)
        ) / source.unit

    def halved_squares(self) -> Array:
        """The square matrix of −½ `pairs`², which centring turns into inner products."""
        return square_of(-0.5 * self.pairs(None) ** 2, self.source.n)

    def in_units(self, squares: Any) -> Any:
        """A sum of squares of `pairs`, in the input's own units."""
        with np.errstate(over="ignore"):
            return squares * self.source.unit * self.source.unit

    def permuted(self, statistic: Callable[[Array], Array], members: Array | None = None) -> Array:
        chosen = np.arange(self.source.n) if members is None else members
        strata = None if self.strata is None else self.strata.codes[chosen]
        return permuted(statistic, len(chosen), self.permutations, self.seed, strata)

    def outcome(self, statistics: Array, *notes: str) -> dict[str, Any]:
        """The fields of a `TestResult` that follow from the headline statistic."""
        said = [*self.source.notes, *notes]
        if self.strata is not None:
            count = len(self.strata.levels)
            said.append(f"Permuted within the {count:,} strata of {self.strata.name!r}.")
            if self.permutations and np.allclose(statistics, statistics[0], rtol=1e-9, atol=1e-12):
                said.append(
                    "No permutation changed the statistic: only what varies inside a "
                    "stratum can be tested."
                )
        return {
            "statistic": float(statistics[0]),
            "p_value": p_value(statistics),
            "permutations": self.permutations,
            "null": statistics[1:] if self.permutations else None,
            "notes": tuple(said),
        }
