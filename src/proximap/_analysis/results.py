"""The records of the permutation tests and of resampling."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from proximap._analysis.tabular import Row, Tabular, cell_text
from proximap._data.record import Map
from proximap._runtime.types import Array


def _for_json(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_for_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TestResult(Tabular):
    """A permutation test. It prints as a table.

    Attributes:
        name: The test, such as `"PERMANOVA"`.
        statistic_name: What `statistic` is, such as `"pseudo-F"`.
        statistic: The observed value. With several terms it is that of the whole model.
        p_value: (hits + 1) / (permutations + 1), or `None` without permutations.
        permutations: How many were made.
        columns: The table's headings.
        rows: The table's rows of plain strings, numbers and `None`.
        notes: How the input was taken, and what limits the test.
        null: The permuted values of `statistic`.
        pairwise: The contrasts between pairs of groups, where they were asked for. That result
            has a table but no `statistic` or `p_value` of its own.
    """

    __test__ = False  # keeps pytest from collecting this class by its name

    name: str
    statistic_name: str
    statistic: float | None
    p_value: float | None
    permutations: int
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    notes: tuple[str, ...] = ()
    null: Array | None = None
    pairwise: "TestResult | None" = None

    @property
    def title(self) -> str:
        """The result in one line."""
        figures = {self.statistic_name: self.statistic, "p": self.p_value}
        said = [
            f"{name} = {cell_text(value)}" for name, value in figures.items() if value is not None
        ]
        return f"{self.name}: {', '.join([*said, f'{self.permutations:,} permutations'])}"

    @property
    def table(self) -> Any:
        """The table as a pandas frame, indexed by its first column."""
        return self.to_frame()

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values for JSON, with `None` for a number that is not finite."""
        plain = {name: _for_json(value) for name, value in self._fields().items()}
        return plain | {"pairwise": None if self.pairwise is None else self.pairwise.to_dict()}

    def _fields(self) -> dict[str, Any]:
        names = ("name", "statistic_name", "statistic", "p_value", "permutations")
        return {name: getattr(self, name) for name in (*names, "columns", "rows", "notes")}

    def _contents(self) -> tuple[str, Sequence[str], Sequence[Row]]:
        return self.title, self.columns, self.rows

    def __repr__(self) -> str:
        return super().__repr__() + ("" if self.pairwise is None else f"\n\n{self.pairwise!r}")

    def _repr_html_(self) -> str:
        return super()._repr_html_() + (self.pairwise._repr_html_() if self.pairwise else "")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DispersionResult(TestResult):
    """A test of equal spread.

    Attributes:
        distances: Each object's distance to the centre of its group.
        groups: Each object's group.
        labels: Each object's label.
        p_parametric: The p-value of `statistic` under the F distribution.
    """

    distances: Array
    groups: tuple[str, ...]
    labels: Sequence[str]
    p_parametric: float

    def _fields(self) -> dict[str, Any]:
        return super()._fields() | {
            "p_parametric": self.p_parametric,
            "labels": list(self.labels),
            "groups": self.groups,
            "distances": self.distances.tolist(),
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RedundancyResult(TestResult):
    """A distance-based redundancy analysis.

    Attributes:
        map: The objects projected on the constrained axes that have positive eigenvalues.
        fitted: The same coordinates as the variables predict them.
        total_inertia: The sum of squares: conditioned + constrained + unconstrained.
        conditioned_inertia: The part that the conditions explain, or `None` without any.
        constrained_inertia: The part that the model explains beyond them.
        unconstrained_inertia: The rest.
        constrained_eigenvalues: Those that are not zero, largest first.
        unconstrained_eigenvalues: The same for the rest; `None` above 2,000 objects.
    """

    map: Map
    fitted: Array
    total_inertia: float
    conditioned_inertia: float | None
    constrained_inertia: float
    unconstrained_inertia: float
    constrained_eigenvalues: Array
    unconstrained_eigenvalues: Array | None

    def _fields(self) -> dict[str, Any]:
        parts = ("total", "conditioned", "constrained", "unconstrained")
        rest = self.unconstrained_eigenvalues
        return super()._fields() | {
            **{f"{part}_inertia": getattr(self, f"{part}_inertia") for part in parts},
            "constrained_eigenvalues": self.constrained_eigenvalues.tolist(),
            "unconstrained_eigenvalues": None if rest is None else rest.tolist(),
            "labels": list(self.map.labels),
            "coordinates": self.map.coordinates.tolist(),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """How a map's points vary over replicates.

    Attributes:
        map: The fit to the data as given.
        method: `"Jackknife"` or `"Bootstrap"`.
        replicates: Replicates × n × k, each moved, turned and scaled onto the map.
        covariances: n × k × k: the uncertainty of each point, from which its ellipse is drawn.
        stability: One minus the replicates' scatter about their mean, over their total scatter.
        cross_validity: One minus the scatter of their mean about the map, over the same total.
    """

    map: Map
    method: str
    replicates: Array
    covariances: Array
    stability: float
    cross_validity: float

    @property
    def rows(self) -> list[tuple[str, str]]:
        """The figures as (heading, text) rows."""
        return [
            ("Replicates", f"{len(self.replicates):,} ({self.method.lower()})"),
            ("Stability", f"{self.stability:.5f}"),
            ("Cross-validity", f"{self.cross_validity:.5f}"),
        ]

    def __repr__(self) -> str:
        lines = (f"  {heading:<14}  {text}" for heading, text in self.rows)
        return "\n".join([f"{self.method} stability", *lines])
