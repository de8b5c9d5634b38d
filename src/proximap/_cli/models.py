"""The options of the models, and of the search for their best map."""

import os
from dataclasses import replace
from typing import Any

import proximap as px
from proximap._cli.declaring import Group, number_or_word, option, switch
from proximap._cli.inputs import read_beside, read_points
from proximap._runtime.errors import InputError

_NAMED_STARTS = ("classical", "random")

TIES = option(
    "RULE",
    "Equal dissimilarities may get different distances (primary, the default), should get equal "
    "ones (secondary), or count by their mean (tertiary).",
)
SCALING = option(
    "NAME",
    "Distances follow a multiple of the dissimilarities (ratio, the default), a rising line "
    "(interval) or a rising curve (spline).",
)
STARTS = option(
    "N", "How many starts to try; by default (auto) many for small data and one for large."
)


def starts_of(group: Group) -> dict[str, Any]:
    return {name: number_or_word(text, int) for name, text in group.given("starts").items()}


class Model(Group):
    panel = "Model"

    k: int | None = option("N", "The number of axes; 2 by default.", "-k", min=1)


class Classical(Model):
    explained: float | None = option(
        "SHARE", "Instead of -k, keep the fewest axes that explain this share, such as 0.9."
    )
    correction: str | None = option(
        "NAME", "Against negative eigenvalues: lingoes, cailliez, sqrt."
    )
    masses: str | None = option(
        "FILE|COLUMN",
        "A weight for each object: a file, or a column of the metadata or the input.",
        reads=True,
    )
    share: str | None = option(
        "OF", "Shares are of the absolute eigenvalues (default), the positive ones, or the trace."
    )
    spectrum: str | None = option(
        "HOW", "That total is estimated on large data (auto), exact (full) or skipped (top)."
    )

    def weighed(self, data: Any, metadata: Any) -> tuple[Any, Any]:
        """The data without a column that serves as the masses, and the masses."""
        if (name := self.masses) is None:
            return data, None
        for table in metadata, data:
            if isinstance(table, px.Table) and name in table.columns:
                values = table.column(name)[:, None]
                masses = px.Table("metadata", values, table.labels, (name,), origin=table.origin)
                if table is data:
                    kept = [at for at, column in enumerate(table.columns) if column != name]
                    data = replace(
                        table,
                        values=table.values[:][:, kept],
                        columns=tuple(table.columns[at] for at in kept),
                        order=tuple(column for column in table.order if column != name),
                        notes=(
                            *table.notes,
                            f"Column {name!r} gives the masses, and is no feature.",
                        ),
                    )
                return data, masses
        if name != "-" and not os.path.exists(os.path.expanduser(name)):
            raise InputError(
                f"--masses {name} is neither a file nor a numeric column of the metadata or input."
            )
        return data, read_beside(name, "metadata")


class Metric(Model):
    scaling: str | None = SCALING
    loss: str | None = option(
        "NAME", "stress (default), sstress on squared distances, or huber to resist wild pairs."
    )
    huber: float | None = option(
        "SHARE", "Huber's threshold, as a share of the median dissimilarity; 0.1 by default."
    )


class Nonmetric(Model):
    ties: str | None = TIES


class Individual(Nonmetric):
    model: str | None = option(
        "NAME",
        "Each source stretches the axes (indscal, the default), also turns them (idioscal), or "
        "takes the map as it is (identity).",
    )
    scaling: str | None = option("NAME", "ratio (default), interval, spline or ordinal.")


class Unfolding(Model):
    ties: str | None = option(
        "RULE", "Equal ranks may get different distances (primary, default) or not (secondary)."
    )
    scaling: str | None = option("NAME", "ratio (default), interval or ordinal.")
    conditionality: str | None = option(
        "NAME",
        "Values compare across rows (unconditional, the default) or only within a row (row).",
    )
    strength: float | None = option(
        "LAMBDA", "The penalty on degenerate maps: lower is stronger; 0.5 by default."
    )
    omega: float | None = option("OMEGA", "The range of that penalty; 1 by default.")


class Solver(Group):
    panel = "Search"

    solver: str | None = option(
        "NAME", "exact, landmark, or auto for landmarks on features of over 20,000 objects."
    )
    landmarks: int | None = option("N", "How many objects to fit exactly before placing the rest.")


class Search(Group):
    panel = "Search"

    starts: str | None = STARTS
    tol: float | None = option("SHARE", "Stop when a step gains less than this share of the loss.")
    max_iter: int | None = option("N", "The most steps from one start.")

    def options(self) -> dict[str, Any]:
        return self.given() | starts_of(self)


class Guidance(Group):
    panel = "Weights, starts and constraints"

    weights: str | None = option(
        "FILE", "A weight for each pair, as a matrix or a list. 0 drops the pair.", reads=True
    )
    init: str | None = option(
        "START",
        "The first start: classical (default), random, or a map's file.",
        reads=True,
        words=_NAMED_STARTS,
    )
    fixed: str | None = option("FILE", "Keep these objects at these coordinates.", reads=True)
    linear: str | None = option("FILE", "Make the axes linear in these variables.", reads=True)
    diagonal: bool | None = switch("With --linear, make each axis a multiple of one variable.")
    sphere: bool | None = switch("Put all objects on a circle or a sphere.")

    def options(self) -> dict[str, Any]:
        if len(self.given("fixed", "linear", "sphere")) > 1:
            raise InputError("Give only one of --fixed, --linear and --sphere.")
        if self.diagonal and self.linear is None:
            raise InputError("--diagonal needs the variables in --linear FILE.")
        found: dict[str, Any] = {}
        if self.weights is not None:
            found["weights"] = read_beside(self.weights, "dissimilarity")
        if self.init is not None:
            named = self.init in _NAMED_STARTS
            found["init"] = self.init if named else read_points(self.init)
        if self.fixed is not None:
            found["constraint"] = px.Fixed(read_points(self.fixed))
        elif self.linear is not None:
            variables = read_beside(self.linear, "metadata")
            found["constraint"] = px.Linear(variables, bool(self.diagonal))
        elif self.sphere:
            found["constraint"] = px.Sphere()
        return found
