"""The command that tests groups or variables against dissimilarities."""

from dataclasses import replace
from typing import Any

import proximap as px
from proximap._cli.declaring import PERMUTATIONS, Group, option, refuse_unused, switch
from proximap._cli.inputs import Input, Metadata, read_beside, refuse_transposed
from proximap._cli.measuring import Measure, default_measure
from proximap._cli.outputs import ResultOutput
from proximap._cli.paths import map_name, picture_name
from proximap._runtime.errors import InputError, check_choice

_TESTS = ("permanova", "dispersion", "anosim", "mantel", "dbrda")


class Test(Group):
    panel = "Test"

    method: str = option(
        "NAME",
        "permanova (default) for differences between groups, dispersion for differences in "
        "spread, anosim, mantel, or dbrda for a constrained ordination.",
        default="permanova",
    )
    groups: str | None = option(
        "COLUMN",
        "The column to test. PERMANOVA and dbRDA also take a formula, such as 'site * depth'.",
        "--groups",
        "--formula",
    )
    permutations: int | None = PERMUTATIONS
    strata: str | None = option("COLUMN", "Permute only within the classes of this column.")
    pairwise: bool | None = switch("Also compare each pair of groups, with adjusted p-values.")
    by: str | None = option(
        "HOW", "Test each term after those before it (terms, the default) or all others (margin)."
    )
    center: str | None = option("NAME", "For dispersion: median (default) or centroid.")
    condition: str | None = option("FORMULA", "For dbRDA: what to remove first.")


class Mantel(Group):
    panel = "Mantel test"

    other: str | None = option("FILE", "The second matrix or table of features.", reads=True)
    other_distance: str | None = option("NAME", "The measure between the rows of that table.")
    other_standardize: str | None = option("NAMES", "How its features are scaled.")
    other_kind: str | None = option("KIND", "What it holds, where it cannot tell; see --kind.")
    correlation: str | None = option("NAME", "pearson (default), spearman or kendall.")
    alternative: str | None = option("SIDE", "greater (default), less or two-sided.")

    def subject(self) -> tuple[Any, dict[str, Any]]:
        """The second input, and the options that go with it."""
        if self.other is None:
            raise InputError("A Mantel test needs a second matrix or table in --other FILE.")
        options = self.given("other_distance", "other_standardize", "alternative")
        options |= {} if self.correlation is None else {"method": self.correlation}
        kind = self.other_kind or (self.other_distance and "features")
        return read_beside(self.other, kind, own={"kind": "--other-kind"}), options


class TestOutput(ResultOutput):
    plot: str | None = option(
        "FILE",
        "Draw the permutations, or the spread of each group, or the map of a dbRDA.",
        writes=picture_name,
    )
    save: str | None = option("FILE", "Save the map of a dbRDA, for plot.", writes=map_name)


def _text_columns(data: Any) -> Any:
    """The input's own text columns, as metadata."""
    import numpy as np

    if not getattr(data, "text", None):
        return None
    return replace(data, kind="metadata", values=np.empty((len(data), 0)), columns=(), order=())


def _require_measure(data: Any, options: dict[str, Any]) -> None:
    if isinstance(data, px.Table) and "distance" not in options:
        usual = default_measure(data, options)
        scaled = f" --standardize {','.join(names)}" if (names := usual["standardize"]) else ""
        raise InputError(
            f"There are features in {data.origin}, so name the measure of the map. If the map was "
            f"made without one, give --distance default (--distance {usual['distance']}{scaled})."
        )


def test(
    design: Test,
    described: Metadata,
    mantel: Mantel,
    source: Input,
    measure: Measure,
    output: TestOutput,
) -> None:
    """Test groups or variables: PERMANOVA, dispersion, ANOSIM, Mantel or dbRDA."""
    given = design.given()
    method, subject = given.pop("method").lower(), given.pop("groups", None)
    check_choice("--method", method, _TESTS)
    function, choice = getattr(px, method), f"--method {method}"
    unused = design.given("groups") if method == "mantel" else mantel.given()
    refuse_unused(
        given | unused | ({} if method == "dbrda" else output.given("save")), function, choice
    )
    if method == "mantel":
        subject, own = mantel.subject()
        given |= own
    elif subject is None:
        raise InputError("Name the column to test with --groups, or give a --formula.")
    if output.plot and design.permutations == 0 and method not in ("dispersion", "dbrda"):
        raise InputError("--plot draws the permutations, so --permutations cannot be 0.")
    data, options = measure.take(source)
    _require_measure(data, options)
    metadata = _text_columns(data) if described.metadata is None else described.read()
    refuse_transposed(data, metadata)
    result = function(data, subject, metadata=metadata, **given, **options)
    if output.save is not None:
        result.map.save(output.save)
    output.write(result, repr(result))
    if output.plot is not None:
        chart = px.plots.dispersion if method == "dispersion" else px.plots.permutations
        px.plots.save(px.plot(result.map) if method == "dbrda" else chart(result), output.plot)
