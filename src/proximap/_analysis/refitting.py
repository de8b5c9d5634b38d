"""A map, and the means to fit the same model to variants of its input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from proximap._analysis.algebra import standardized
from proximap._analysis.ordination import gathered
from proximap._analysis.procrustes import best_rotation
from proximap._data.labels import Positions
from proximap._data.matrix import Matrix, refuse_remote
from proximap._data.record import Map
from proximap._data.rows import is_dask
from proximap._methods.classical import classical
from proximap._methods.stress import metric, nonmetric, sammon
from proximap._methods.stress_options import INPUT_OPTIONS
from proximap._runtime.errors import InputError, check_choice
from proximap._runtime.pool import run_blocks
from proximap._runtime.types import Array
from proximap._sources.intake import Input, take
from proximap._sources.source import Source, StoredSource
from proximap._stress.model import Model, Weighting
from proximap._stress.replicates import Replicate, fit_replicates
from proximap._stress.scoring import score
from proximap._stress.starts import ClassicalStart

Variant: TypeAlias = Callable[[int], Array]  # from a replicate's number to its condensed vector
Fitted: TypeAlias = tuple[Array, float]  # objects × axes, and the stress

# Each method, and the options of its own that replicates can follow.
_METHODS: dict[str, tuple[Callable[..., Map], tuple[str, ...]]] = {
    "classical": (classical, ()),
    "metric": (metric, ("scaling", "starts")),
    "nonmetric": (nonmetric, ("ties", "starts")),
    "sammon": (sammon, ("starts",)),
}
_MOST_OBJECTS = 5000
_MOST_RANDOM_STARTS = 24
_RANDOM_START_PAIRS = 200_000  # a replicate's pairs times its random starts
_TRIAL_REPLICATES, _TRIAL_STARTS = 16, 4
_OTHER_MAP = 0.01  # Procrustes disparity


def checked_input(data: Any, method: str, options: dict[str, Any]) -> Input:
    """The input, once it is known that it can be refitted by this method with these options."""
    check_choice("method", method, _METHODS)
    carried = {*INPUT_OPTIONS, *_METHODS[method][1], "threads", "progress"}
    if others := sorted(set(options) - carried):
        raise InputError(
            f"{others[0]}= cannot be carried over to the replicates of method={method!r}. "
            "Leave it out."
        )
    taken = take(data, **{name: options[name] for name in INPUT_OPTIONS if name in options})
    if taken.n > _MOST_OBJECTS:
        raise InputError(f"Refitting takes at most {_MOST_OBJECTS:,} objects. Use a sample.")
    if isinstance(taken.dataset, Matrix) and is_dask(taken.dataset.values):
        refuse_remote(taken.n, "Refitting")
    return taken


def _is_better_elsewhere(new: Fitted, old: Fitted) -> bool:
    match = best_rotation(standardized(new[0])[0], standardized(old[0])[0])[1]
    return bool(new[1] < old[1] and 1 - match**2 > _OTHER_MAP)


@dataclass(frozen=True, eq=False)
class Refitter:
    fit: Map
    taken: Input
    model: Model

    @classmethod
    def of(cls, taken: Input, k: int, method: str, options: dict[str, Any]) -> "Refitter":
        """Fit what `checked_input` returned."""
        fit = gathered(_METHODS[method][0](taken.dataset, k, **options))
        scaling = "ordinal" if method == "nonmetric" else options.get("scaling", "ratio")
        return cls(fit, taken, Model(scaling, options.get("ties", "primary")))

    def generator(self, number: int, *purpose: int) -> np.random.Generator:
        """Random numbers that depend on the seed and the replicate alone."""
        return np.random.default_rng([self.fit.settings["seed"], number, *purpose])

    def _weighted(self, values: Array) -> tuple[Source, Weighting]:
        source = StoredSource(values, Positions(int(np.sqrt(2 * len(values))) + 1))
        if not source.largest:
            raise InputError("A replicate has only identical objects. More data is needed.")
        return source, Weighting.sammon(source) if self.fit.method == "sammon" else Weighting()

    def _descended(self, make: Callable[[int], Replicate], numbers: Sequence[int]) -> list[Fitted]:
        pair_count = self.taken.source.pair_count
        found = fit_replicates(lambda at: make(numbers[at]), len(numbers), pair_count, self.model)
        return [(points.T, stress) for points, stress in found]

    def refit(
        self, variant: Variant, count: int, near: Callable[[int], Array] | None = None
    ) -> list[Fitted]:
        """Fit each variant from its classical map, and from `near(number)` too if that is given."""
        k = self.fit.coordinates.shape[1]

        def make(number: int) -> Replicate:
            source, weighting = self._weighted(variant(number))
            try:
                starts = [ClassicalStart(source, weighting, k, None)(k)]
            except InputError:  # it names the objects by their places in the replicate
                raise InputError(
                    "A replicate has too few known pairs to hold its objects together. Give the "
                    "missing pairs a value with fill= (--fill)."
                ) from None
            if near is not None:
                starts.append(near(number).T / np.abs(self.fit.coordinates).max())
            return source, weighting, np.stack(starts)

        def classically(number: int) -> Fitted:
            source, weighting, starts = make(number)
            return starts[0].T, score(source, starts[0], self.model, weighting).stress

        if self.fit.method == "classical":
            return run_blocks(classically, range(count))
        return self._descended(make, range(count))

    def best_maps(self, variant: Variant, count: int, near: Callable[[int], Array]) -> list[Array]:
        """`refit`, then random starts too if a trial shows that they reach other, better maps.

        Replicates that stayed in the full map's minimum would overstate its stability.
        """
        found = self.refit(variant, count, near)
        affordable = _RANDOM_START_PAIRS // self.taken.source.pair_count
        most = min(_MOST_RANDOM_STARTS, affordable, (self.fit.starts or 1) - 1)

        def at_random(numbers: Sequence[int], starts: int) -> list[Fitted]:
            def make(number: int) -> Replicate:
                shape = (starts, *found[number][0].T.shape)
                points = self.generator(number, 1).standard_normal(shape)
                return *self._weighted(variant(number)), points

            return self._descended(make, numbers)

        if most:
            tried = range(0, count, -(-count // _TRIAL_REPLICATES))
            trial = at_random(tried, min(most, _TRIAL_STARTS))
            if any(map(_is_better_elsewhere, trial, found[:: tried.step])):
                both = zip(found, at_random(range(count), most), strict=True)
                found = [min(pair, key=lambda each: each[1]) for pair in both]
        return [points for points, _ in found]
