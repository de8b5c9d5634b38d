"""The commands that take a finished map."""

from typing import Any

import proximap as px
from proximap._cli.aligning import Alignment
from proximap._cli.declaring import SEED, Group, file_argument, option
from proximap._cli.inputs import MapInput, Metadata, Reading, read_beside
from proximap._cli.outputs import MapOutput, TableOutput
from proximap._cli.paths import picture_name, report_name
from proximap._cli.pictures import Look, Pictures
from proximap._cli.streams import aligned
from proximap._runtime.errors import InputError, warn

_WORST = 5


class Described(Metadata):
    features: str | None = option(
        "FILE", "The table of features, for --arrows features or scores.", reads=True
    )

    def tables(self) -> tuple[Any, Any]:
        return self.read(), self.features and read_beside(self.features, "features")


class Plot(Pictures):
    plot: str | None = option(
        "FILE", "Draw the map to a .png, .svg or .pdf file.", "-o", "--plot", writes=picture_name
    )


def plot(source: MapInput, pictures: Plot, described: Described) -> None:
    """Draw a saved map or another program's ordination."""
    if not pictures.given("plot", "diagnostics", "report"):
        raise InputError("Name the picture's file, as in -o map.png.")
    fit, tables = source.load(), described.tables()
    pictures.check(fit, *tables)
    pictures.draw(fit, *tables)


class Report(Group):
    panel = "Report"

    output: str = option(
        "FILE", "The .html file to write.", "-o", "--report", default=..., writes=report_name
    )
    test: list[str] | None = option(
        "FILE", "Include a result of proximap test -o FILE.json. Repeatable.", reads=True
    )
    dimensions: str | None = option(
        "FILE", "Include a result of proximap dimensions -o FILE.json.", reads=True
    )


def report(source: MapInput, page: Report, look: Look, described: Described) -> None:
    """Write an interactive report of a map and its tests, as one offline HTML file."""
    from proximap._cli.results import read_dimensions, read_test

    fit, (metadata, features) = source.load(), described.tables()
    tests = [read_test(path) for path in page.test or ()]
    for path, result in zip(page.test or (), tests, strict=True):
        # The first note of each says what was measured, and how.
        if fit.settings and result.notes[:1] != fit.notes[:1]:
            warn(
                f"The test in {path} may not be of the map's dissimilarities. The map: "
                f"{' '.join(fit.notes[:1])} The test: {' '.join(result.notes[:1])}"
            )
    px.report(
        fit,
        page.output,
        metadata,
        arrows=look.fitted_arrows(fit, metadata, features) or None,
        tests=tests,
        dimensions=None if page.dimensions is None else read_dimensions(page.dimensions),
        **look.shared(),
    )


class NewObjects(Reading):
    may_be_distributed = True

    map: str = file_argument("MAP", "A map from --save.")
    path: str = file_argument(
        "NEW",
        "The new objects' features if the map came from features; otherwise their "
        "dissimilarities to the fitted objects, one new object a row.",
    )

    def placed_on(self, fit: Any) -> Any:
        from proximap._formats.reading import SWAPPED

        new = self.open(self.path, fit.settings.get("distance") and "features")
        try:
            return fit.place(new)
        except InputError as error:
            if self.transpose or not any(note.startswith(SWAPPED) for note in fit.notes):
                raise
            advice = "The map was fitted with --transpose, which this file may need too."
            raise InputError(f"{error} {advice}") from error


def _misfit_summary(placed: Any, fit: Any) -> str:
    import numpy as np

    misfit, count = placed.misfit, len(placed.labels)
    if isinstance(misfit, np.ndarray):
        worst = np.argsort(-misfit, kind="stable")[:_WORST]
        typical = f"median {np.median(misfit):.5f}"
    else:  # lazy, and a median would gather it
        worst, typical = misfit.argtopk(_WORST).compute(), f"mean {misfit.mean().compute():.5f}"
    rows = zip(worst.tolist(), np.asarray(misfit[worst]), strict=True)
    table = [["Worst placed", "Misfit"], *([placed.labels[i], f"{own:.5f}"] for i, own in rows)]
    own = "" if fit.stress is None else f"; the map's own stress-1 is {fit.stress:.5f}"
    return "\n  ".join(
        [
            f"Placed {count:,} new object{'s' * (count != 1)} on a map of {len(fit.labels):,}",
            f"Misfit, each object's stress-1: {typical}{own}",
            *aligned(table).splitlines(),
        ]
    )


def place(
    source: NewObjects, output: TableOutput, pictures: Pictures, described: Described
) -> None:
    """Place new objects on a saved map, and tell how well each fits.

    --plot and --report set them apart from the fitted objects, to which the other picture options
    apply.
    """
    fit, tables = px.load(source.map), described.tables()
    pictures.check(fit, *tables)
    placed = source.placed_on(fit)
    output.write(placed, _misfit_summary(placed, fit))
    pictures.draw(fit, *tables, new=placed)


class Target(Alignment):
    target: str = file_argument(
        "TARGET", "Known positions, latitudes and longitudes, or another map, joined by label."
    )
    seed: int | None = SEED


def align(
    source: MapInput, target: Target, output: MapOutput, pictures: Pictures, described: Described
) -> None:
    """Shift, turn and scale a map to match known positions or another map (Procrustes)."""
    fit, tables = source.load(), described.tables()
    pictures.check(fit, *tables)
    fit = target.apply(fit, target.read(), **target.given("seed"))
    output.write(fit, repr(fit))
    pictures.draw(fit, *tables)
