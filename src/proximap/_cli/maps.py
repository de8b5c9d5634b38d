"""The commands that make a map."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import proximap as px
from proximap._cli import models
from proximap._cli.aligning import Alignment
from proximap._cli.declaring import SEED, file_argument, listed, option
from proximap._cli.inputs import Input, Metadata, Reading, refuse_transposed
from proximap._cli.measuring import Measure, Symmetry
from proximap._cli.models import Guidance, Search, Solver
from proximap._cli.outputs import MapOutput
from proximap._cli.pictures import Pictures, stand_in
from proximap._runtime.errors import InputError

if TYPE_CHECKING:
    from proximap import Map

_AXES_IF_UNKNOWN = 10


@dataclass
class Delivery:
    """What surrounds every fit: checks before it, and outputs after it."""

    output: MapOutput
    pictures: Pictures
    described: Metadata
    alignment: Alignment

    @cached_property
    def metadata(self) -> Any:
        return self.described.read()

    def make(
        self, method: Callable[..., "Map"], data: Any, options: dict[str, Any], sample: Any = None
    ) -> None:
        """`sample` is one labelled input, where `data` is several."""
        sample, target = data if sample is None else sample, self.alignment.read()
        refuse_transposed(sample, self.metadata)
        if self.metadata is not None or target is not None or self.pictures.given():
            k = options.get("k", _AXES_IF_UNKNOWN if "explained" in options else 2)
            trial = stand_in(sample, k)
            self.pictures.check(trial, self.metadata, sample)
            if target is not None:
                with warnings.catch_warnings(action="ignore"):
                    self.alignment.apply(trial, target, permutations=0)
        fit = method(data, **options)
        if target is not None:
            fit = self.alignment.apply(fit, target, seed=options.get("seed", 0))
        self.output.write(fit, repr(fit))  # first, so that a picture that fails costs no fit
        self.pictures.draw(fit, self.metadata, sample)


@dataclass
class StressFit:
    """What the three stress commands share."""

    source: Input
    measure: Measure
    delivery: Delivery
    search: Search
    solver: Solver
    guidance: Guidance

    def make(self, method: Callable[..., "Map"], model: models.Model) -> None:
        data, options = self.measure.take(self.source)
        options |= self.search.options() | self.solver.given() | self.guidance.options()
        self.delivery.make(method, data, options | model.given())


def classical(
    model: models.Classical, source: Input, measure: Measure, delivery: Delivery, solver: Solver
) -> None:
    """Classical scaling, or principal coordinates analysis (PCoA)."""
    data, options = measure.take(source)
    data, masses = model.weighed(data, delivery.metadata)
    delivery.make(px.classical, data, options | model.given() | solver.given() | {"masses": masses})


def metric(model: models.Metric, fit: StressFit) -> None:
    """Metric scaling: distances as near as can be to the dissimilarities."""
    fit.make(px.metric, model)


def nonmetric(model: models.Nonmetric, fit: StressFit) -> None:
    """Non-metric scaling (NMDS): distances in the order of the dissimilarities."""
    fit.make(px.nonmetric, model)


def sammon(model: models.Model, fit: StressFit) -> None:
    """Sammon mapping: metric scaling that cares most for near neighbours."""
    fit.make(px.sammon, model)


class Sources(Reading):
    paths: list[str] = file_argument(
        "INPUT...", "A list of ratings with --source-column, or one matrix for each source."
    )
    sheets: list[str] | None = option("NAMES", "The sheets of a workbook that are one source each.")

    def matrices(self) -> dict[str, Any]:
        """Each matrix under its sheet's or its file's name."""
        if self.sheets:
            if len(self.paths) > 1:
                raise InputError("--sheets takes the sources from one workbook. Give only that.")
            return {
                name: Reading(**vars(self) | {"sheet": name}).open(self.paths[0])
                for name in listed(self.sheets)
            }
        if len(set(self.paths)) < len(self.paths):
            raise InputError("A file is given twice. Give each source once.")
        stems = [Path(path).stem for path in self.paths]
        names = stems if len(set(stems)) == len(stems) else self.paths
        return {name: self.open(path) for name, path in zip(names, self.paths, strict=True)}


def individual(
    model: models.Individual,
    source: Sources,
    symmetry: Symmetry,
    delivery: Delivery,
    search: Search,
) -> None:
    """One map for several respondents, each weighing its axes (INDSCAL)."""
    matrices = source.matrices()
    first = next(iter(matrices.values()))
    if len(matrices) == 1 and getattr(first, "sources", None) is None:
        raise InputError(
            f"{first.origin} was read as one source. Name the column of respondents with "
            "--source-column, list a workbook's --sheets, or give one file for each source."
        )
    options = model.given() | symmetry.options() | search.options()
    delivery.make(px.individual, first if len(matrices) == 1 else matrices, options, first)


class Rankings(Reading):
    path: str = file_argument(
        "INPUT", "A table of respondents by items, where a lower value is a stronger preference."
    )
    seed: int | None = SEED


def unfold(model: models.Unfolding, source: Rankings, delivery: Delivery, search: Search) -> None:
    """Unfolding: respondents and the items that they ranked on one map."""
    options = model.given() | source.given("seed") | search.options()
    delivery.make(px.unfold, source.open(source.path, "features"), options)
