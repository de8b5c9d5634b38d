"""The report's charts, tables and methods paragraph."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np

from proximap import plots
from proximap._analysis.results import DispersionResult, RedundancyResult, Stability, TestResult
from proximap._analysis.tabular import Row, Tabular
from proximap._data import summary
from proximap._data.record import Map
from proximap.plots._canvas import new_axes
from proximap.plots._classes import Column


@dataclass(frozen=True)
class Chart:
    """An SVG image in base64, with its name and how to read it."""

    name: str
    advice: str
    image: str
    wide: bool


@dataclass(frozen=True)
class Section:
    """A heading over tables that show themselves as HTML, (heading, text) rows and charts."""

    heading: str
    tables: Sequence[Tabular] = ()
    charts: Sequence[Chart] = ()
    rows: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True, repr=False)
class _Sources(Tabular):
    fit: Map
    notes: tuple[str, ...] = ()

    def _contents(self) -> tuple[str, Sequence[str], Sequence[Row]]:
        fit, sources = self.fit, self.fit.sources or ()
        weights = np.asarray(fit.source_weights)
        names = summary.axis_names(fit.coordinates.shape[1])
        if weights.ndim == 3:
            names = [f"{row} to {column}" for row in names for column in names]
        stress = [None] * len(sources) if fit.source_stress is None else fit.source_stress.tolist()
        rows = zip(sources, stress, *weights.reshape(len(sources), -1).T.tolist(), strict=True)
        headings = ("Source", "Stress-1", *(f"Weight: {name}" for name in names))
        return "Weights and stress of each source", headings, list(rows)


def _chart(
    draw: Callable[..., Any], subject: Any, advice: str, wide: bool = False, **options: Any
) -> Chart:
    size = (6.6, 5.2) if wide else (4.6, 3.7)  # small, so that its text is legible on a phone
    ax, stream = draw(subject, ax=new_axes(size, shown=False), **options), BytesIO()
    ax.figure.savefig(stream, format="svg", metadata={"Date": None})
    return Chart(ax.get_title(), advice, b64encode(stream.getvalue()).decode(), wide)


def summary_rows(fit: Map) -> list[tuple[str, str]]:
    """The printed summary, less the warnings and sources that have sections of their own."""
    elsewhere = {"Warning", *(f"Source {name}" for name in fit.sources or ())}
    return [row for row in summary.rows(fit) if row[0] not in elsewhere]


def diagnostics(fit: Map, dimensions: Mapping[int, float] | None) -> Iterator[Chart]:
    if fit.eigenvalues is not None or fit.spectrum is not None:
        advice = (
            "Axes after a sharp drop add little. Negative eigenvalues are the part of the "
            "dissimilarities that no Euclidean map can show."
        )
        yield _chart(plots.scree, fit, advice)
    if dimensions is not None:
        advice = "Look for the bend after which another dimension gains little."
        yield _chart(plots.stress_by_dimension, dimensions, advice)
    if fit.shepard is not None:
        advice = "Each blue dot is a pair. The nearer its orange fitted value, the truer the map."
        yield _chart(plots.shepard, fit, advice)
    if fit.point_stress is not None:
        advice = "Objects far beyond the mean are placed worst. Read their positions with care."
        yield _chart(plots.point_stress, fit, advice)
    if fit.alignment is not None:
        advice = "How far each object lies from its target once the map is turned to match."
        yield _chart(plots.residuals, fit, advice)


def _test_charts(test: TestResult, color_for: Callable[[Map], Column | None]) -> Iterator[Chart]:
    if test.null is not None and len(test.null):
        advice = "What chance alone gives. The p-value is the share that is as extreme as observed."
        yield _chart(plots.permutations, test, advice)
    if isinstance(test, DispersionResult):
        advice = "Groups that differ in spread can make PERMANOVA significant with equal centres."
        yield _chart(plots.dispersion, test, advice)
    if isinstance(test, RedundancyResult):
        advice = "The objects on the axes that the variables of the model explain."
        yield _chart(
            plots.plot,
            test.map,
            advice,
            True,
            color=color_for(test.map),
            title="Constrained ordination",
        )


def results(
    fit: Map,
    variables: Sequence[Tabular],
    tests: Sequence[TestResult],
    stability: Stability | None,
    color: Column | None,
) -> Iterator[Section]:
    def color_for(other: Map) -> Column | None:
        return color if other.labels == fit.labels else None

    if fit.source_weights is not None:
        advice = "A source far along one axis stretches the common map in that direction."
        chart = _chart(plots.source_weights, fit, advice, True)
        yield Section("Sources", [_Sources(fit)], [chart])
    if variables:
        yield Section("Variables", variables)
    for test in tests:
        yield Section(test.name, [test], list(_test_charts(test, color_for)))
    if stability is not None:
        advice = "Objects whose ellipses overlap could change places in another sample."
        chart = _chart(plots.stability, stability, advice, True, color=color_for(stability.map))
        yield Section("Stability", charts=[chart], rows=stability.rows)


def methods(fit: Map, tests: Sequence[TestResult]) -> str:
    """A paragraph for a paper: what was done, how well it fits, and with which software."""
    sentences = [summary.title(fit), *fit.notes]
    if fit.stress is not None:
        sentences.append(f"Kruskal's stress-1 was {summary.stress_in_words(fit)}")
    figures = dict(summary.rows(fit))
    phrases = {
        "Explained": "The axes explain",
        "Negative eigenvalues": "Negative eigenvalues make up",
        "Search": "Search:",
        "Procrustes disparity": "The map was aligned to a target with a Procrustes disparity of",
    }
    sentences += [f"{phrase} {figures[row]}" for row, phrase in phrases.items() if row in figures]
    sentences += [test.title for test in tests]
    settings = [f"{name} = {value}" for name, value in fit.settings.items() if value is not None]
    if settings:
        sentences.append(f"Settings: {', '.join(settings)}")
    sentences.append(f"Software: {', '.join(' '.join(each) for each in fit.versions.items())}")
    return " ".join(f"{text[:1].upper()}{text[1:].removesuffix('.')}." for text in sentences)
