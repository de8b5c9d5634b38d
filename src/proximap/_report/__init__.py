"""The report: one HTML file that needs nothing but a browser."""

import gzip
from base64 import b64encode
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from proximap._analysis.ordination import as_map, gathered
from proximap._analysis.results import Stability, TestResult
from proximap._data import summary
from proximap._data.record import Map
from proximap._formats.writing import write_delimited
from proximap._report import sections
from proximap._report.explorer import MOST_POINTS, explorer_data
from proximap._runtime.errors import InputError
from proximap._runtime.files import PathLike, atomic_write
from proximap.plots._captions import fit_in_words
from proximap.plots._classes import ColorAs, color_column, metadata_columns
from proximap.plots._layers import MOST_MARKS, STRONGEST, fitted_arrows, layers_of


def check_report_path(path: PathLike) -> None:
    """Refuse a name that a browser would not open as a page."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write a report to {path}: end the name with .html.")


def _packed_coordinates(fit: Map) -> str:
    stream = BytesIO()
    write_delimited(fit, stream)
    return b64encode(gzip.compress(stream.getvalue(), compresslevel=1, mtime=0)).decode()


def report(
    fit: Any,
    path: PathLike,
    metadata: Any = None,
    *,
    color: Any = None,
    color_as: ColorAs = "auto",
    new: Any = None,
    arrows: Any = None,
    top: int | None = STRONGEST,
    tests: Any = (),
    stability: Any = None,
    dimensions: Mapping[int, float] | None = None,
    title: str | None = None,
) -> None:
    """Write an interactive report as one HTML file that works offline.

    It holds the map, its diagnostics, a methods paragraph and the coordinates. Above 100,000
    objects the map shows a random sample and says so; the download always has every object.

    Args:
        fit: A `Map`, an ordination from `px.read`, or plain coordinates.
        path: A name ending in `.html`.
        metadata: A table of columns, joined by label. Every column goes into the file.
        color: The column to colour by at first, or a value for each object.
        color_as: Whether `color` holds classes or numbers, as for `px.plot`.
        new: What `fit.place` or `fit.transform` returned, shown as stars.
        arrows: Fitted variables or feature scores, as for `px.plot`.
        top: How many of the strongest of those the map shows; `None` for all.
        tests: One result of `px.permanova` and the like, or several.
        stability: What `px.bootstrap` or `px.jackknife` returned.
        dimensions: What `px.stress_by_dimension` returned.
        title: The heading, instead of the summary's first line.
    """
    check_report_path(path)
    fit = gathered(as_map(fit))
    tests = list(tests) if isinstance(tests, list | tuple) else [tests]
    if not all(isinstance(test, TestResult) for test in tests):
        raise InputError("tests= takes the results of px.permanova, px.anosim and the like.")
    if not isinstance(stability, Stability | None):
        raise InputError("stability= takes the result of px.bootstrap or px.jackknife.")
    columns = metadata_columns(fit, metadata)
    first = color_column(fit, columns, color, color_as)
    n = len(fit.coordinates)
    variables = fitted_arrows(fit, arrows, columns, permutations=999 * (n <= MOST_MARKS))
    layers = layers_of(fit, fit.coordinates, variables, new, top)
    pages = Environment(
        loader=PackageLoader(__name__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = pages.get_template("report.html").render(
        title=title or summary.title(fit),
        subtitle=summary.title(fit) if title else "",
        quality=fit_in_words(fit),
        warnings=fit.warnings,
        n=n,
        shown=min(n, MOST_POINTS),
        summary=sections.summary_rows(fit),
        charts=list(sections.diagnostics(fit, dimensions)),
        results=list(sections.results(fit, variables, tests, stability, first)),
        methods=sections.methods(fit, tests),
        data=explorer_data(fit, list(columns.values()), first, layers),
        coordinates=_packed_coordinates(fit),
        plotly=get_plotlyjs(),
    )
    with atomic_write(path) as stream:
        stream.write(page.encode("utf-8", "replace"))
