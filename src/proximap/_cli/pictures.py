"""The options of pictures and reports, checked before a fit and drawn after it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import proximap as px
from proximap._cli.declaring import Group, flag_of, listed, number_or_word, option, switch
from proximap._cli.paths import picture_name, report_name
from proximap._cli.streams import tell
from proximap._runtime.errors import InputError, check_choice, warn

if TYPE_CHECKING:
    from proximap import Map

_FROM_FEATURES = ("features", "scores")


def stand_in(data: Any, k: int) -> "Map":
    """Random points under the data's labels, to try options on so that no fit is lost."""
    import numpy as np

    points = np.random.default_rng(0).random((len(data), min(k, len(data))))
    text = getattr(data, "text", {})
    return px.Map(coordinates=points, labels=data.labels, method="ordination", metadata=text)


class Look(Group):
    """What a picture and a report share."""

    panel = "Pictures"

    color: str | None = option(
        "COLUMN", "Colour by a column of the metadata, or by a text column of the input."
    )
    color_as: str | None = option("KIND", "Take that column as classes or as numbers.")
    arrows: list[str] | None = option(
        "NAMES",
        "Fit these metadata columns to the map. Also: 'metadata' for all its numeric columns, "
        "'features' for the table's columns, 'scores' for species scores (weighted averages).",
    )
    top: int | None = option("N", "How many of the strongest arrows or scores to draw.", min=1)
    title: str | None = option("TEXT", "The heading, instead of the method's name.")

    def shared(self) -> dict[str, Any]:
        return self.given("color", "color_as", "top", "title")

    def _arrow_sources(self, fit: "Map", metadata: Any, features: Any) -> list[tuple[Any, Any]]:
        """Each function that --arrows asks for, with its table."""
        from proximap.plots._classes import chosen_column, metadata_columns

        columns, sources = metadata_columns(fit, metadata), []
        chosen: dict[str, Any] = {}
        for name in listed(self.arrows, columns):
            if name in _FROM_FEATURES and name not in columns:
                if not isinstance(features, px.Table):
                    raise InputError(
                        f"--arrows {name} needs a table of features, as the input or --features. "
                        "For other variables give --metadata FILE --arrows metadata."
                    )
                fitter: Any = px.fit_variables if name == "features" else px.feature_scores
                sources.append((fitter, replace(features, text={}, order=())))
            elif name == "metadata" and name not in columns:
                if metadata is None or not metadata.columns:
                    raise InputError("--arrows metadata needs --metadata with a numeric column.")
                chosen |= {each: columns[each].values for each in metadata.columns}
            else:
                chosen[name] = chosen_column(fit, columns, name, "arrows").values
        return sources + [(px.fit_variables, chosen)] * bool(chosen)

    def check(self, fit: "Map", metadata: Any, features: Any) -> None:
        """Refuse what drawing would. Only the labels, text columns and shape of `fit` count."""
        if metadata is not None or self.color or self.color_as:
            from proximap.plots._classes import color_column, metadata_columns

            taken_as: Any = self.color_as or "auto"
            color_column(fit, metadata_columns(fit, metadata), self.color, taken_as)
        if self.arrows:
            self._arrow_sources(fit, metadata, features)

    def fitted_arrows(self, fit: "Map", metadata: Any, features: Any) -> list[Any]:
        """Fit what --arrows names, and tell its table."""
        if not self.arrows:
            return []
        from proximap.plots._layers import MOST_MARKS

        tested = {
            "permutations": 999 * (len(fit.labels) <= MOST_MARKS),
            "seed": fit.settings.get("seed", 0),
        }
        found = [
            fitter(fit, table, **tested if fitter is px.fit_variables else {})
            for fitter, table in self._arrow_sources(fit, metadata, features)
        ]
        for each in found:
            tell(f"\n{each!r}")
        return found


class Pictures(Look):
    plot: str | None = option(
        "FILE", "Draw the map to a .png, .svg or .pdf file.", writes=picture_name
    )
    diagnostics: str | None = option(
        "FILE",
        "Draw the Shepard diagram, the scree, the stress per object and whatever else applies, "
        "side by side.",
        writes=picture_name,
    )
    report: str | None = option(
        "FILE", "Write an interactive .html report that works offline.", writes=report_name
    )
    marker: str | None = option("COLUMN", "Shape the marks by a column.")
    groups: str | None = option("OUTLINE", "Outline each class of --color: ellipse or hull.")
    ellipses: bool | None = switch("The same as --groups ellipse.")
    size: str | None = option("WHAT", "'misfit' draws objects that fit worse as larger marks.")
    axes: str | None = option("1,2", "The one, two or three axes to draw.")
    labels: bool | None = switch(
        "Name every object, or none; by default up to 50.", "--labels/--no-labels"
    )
    label: list[str] | None = option("NAMES", "Name only these objects.")

    def _drawing(self, fit: "Map") -> dict[str, Any]:
        options = self.given("marker", "groups", "size", "labels")
        if self.ellipses:
            options.setdefault("groups", "ellipse")
        if self.axes is not None:
            options["axes"] = [number_or_word(axis, int) for axis in listed([self.axes])]
        if self.label:
            options["labels"] = listed(self.label, fit.labels)
        return options

    def check(self, fit: "Map", metadata: Any, features: Any) -> None:
        super().check(fit, metadata, features)
        if not (options := self._drawing(fit)):
            return
        from proximap.plots._classes import chosen_column, metadata_columns
        from proximap.plots._layers import MOST_MARKS
        from proximap.plots._map import named_rows, shown_axes

        if self.groups not in (None, "ellipse", "hull"):
            raise InputError(
                f"--groups takes the outline here, 'ellipse' or 'hull', not {self.groups!r}. "
                "To outline the classes of a column, give --color COLUMN --groups ellipse."
            )
        check_choice("--size", self.size, (None, "misfit"))
        if "groups" in options and self.color is None:
            raise InputError("--groups and --ellipses outline classes. Name them with --color.")
        if self.marker is not None:
            chosen_column(fit, metadata_columns(fit, metadata), self.marker, "marker")
        flat = len(shown_axes(options.get("axes"), fit.coordinates.shape[1], None)) < 3
        if (self.marker or self.size) and flat and len(fit.labels) > MOST_MARKS:
            raise InputError(
                f"Above {MOST_MARKS:,} objects the map is a density image, which has no marks. "
                "Leave out --marker and --size."
            )
        named_rows(fit, options.get("labels", "auto"))

    def draw(
        self, fit: "Map", metadata: Any, features: Any, new: Any = None, stability: Any = None
    ) -> None:
        arrows = self.fitted_arrows(fit, metadata, features)
        shared: dict[str, Any] = {**self.shared(), "metadata": metadata, "arrows": arrows or None}
        if self.plot is None and self.report is None:
            idle = self.given().keys() - {"diagnostics", "arrows", "top"}
            if flags := ", ".join(sorted(map(flag_of, idle))):
                warn(f"{flags} had no effect without --plot FILE.")
        if self.plot is not None:
            ax = px.plot(fit, new=new, regions=stability, **shared, **self._drawing(fit))
            px.plots.save(ax, self.plot)
        if self.diagnostics is not None:
            px.plots.save(_diagnostics(fit), self.diagnostics)
        if self.report is not None:
            px.report(fit, self.report, new=new, stability=stability, **shared)


def _diagnostics(fit: "Map") -> Any:
    """One of the axes of a figure with every diagnostic chart that the map has data for."""
    from proximap.plots._canvas import CHART_SIZE, new_axes

    plots = px.plots
    needs: list[tuple[Any, Any]] = [
        (plots.shepard, fit.shepard),
        (plots.scree, fit.eigenvalues),
        (plots.point_stress, fit.point_stress),
        (plots.residuals, fit.alignment),
        (plots.source_weights, fit.source_weights),
    ]
    if not (charts := [chart for chart, field in needs if field is not None]):
        raise InputError("Plain coordinates have no diagnostics. Give a map from --save.")
    across = len(charts) if len(charts) <= 3 else 2
    down = -(-len(charts) // across)
    figure = new_axes((CHART_SIZE[0] * across, CHART_SIZE[1] * down), shown=False).figure
    figure.clear()
    drawn = [
        chart(fit, ax=figure.add_subplot(down, across, at)) for at, chart in enumerate(charts, 1)
    ]
    return drawn[0]
