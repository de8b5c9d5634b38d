"""One source solved and scored under a recipe."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from proximap._methods.common import require_spread
from proximap._methods.stress_options import Recipe
from proximap._placing.rules import StressRule
from proximap._runtime.types import Array
from proximap._sources.source import Source, StoredSource
from proximap._stress.curve import Curve
from proximap._stress.identical import identical_groups, in_canonical_order, snapped_to_zero
from proximap._stress.listed import ListObjective
from proximap._stress.model import Model, Weighting
from proximap._stress.scoring import Score, score
from proximap._stress.search import automatic_starts
from proximap._stress.solve import Solution, solve_source
from proximap._stress.spaces import Free, Merged
from proximap._stress.starts import ClassicalStart, with_axes

# The most objects to put in canonical order, for one start and for a search.
_CANONICAL_UP_TO = {False: 600, True: 3000}


@dataclass(frozen=True, eq=False)
class Fit:
    """A solved source: its points in its own unit, their scores, and how to place others."""

    points: Array
    solution: Solution
    score: Score
    ratio_score: Score
    rule: StressRule

    @property
    def motions(self) -> str:
        return self.solution.problem.space.motions


def _first_start(
    recipe: Recipe, source: Source, weighting: Weighting, masses: Array | None
) -> Callable[[int], Array]:
    classical = ClassicalStart(source, weighting, recipe.k, masses)  # refuses groups with no link
    init, generator = recipe.init, np.random.default_rng([recipe.effort.seed, 1])
    if not isinstance(init, str):
        return lambda k: with_axes(init, k, jolt=0.0)
    if recipe.model.scaling == "ordinal":
        classical = classical.on_ranks_if_skewed()
    return classical if init == "classical" else lambda k: generator.standard_normal((k, source.n))


def _solve(
    recipe: Recipe, source: Source, weighting: Weighting, masses: Array | None, slack: float
) -> tuple[Solution, Array]:
    """The solution, and the order of the objects in it."""
    order, first = np.arange(source.n), _first_start(recipe, source, weighting, masses)
    searching = (recipe.effort.starts or automatic_starts(source.pair_count)) > 1
    small = source.n <= _CANONICAL_UP_TO[searching]
    if small and isinstance(source, StoredSource) and recipe.constraint is None and masses is None:
        order, source, weighting = in_canonical_order(source, weighting)
        init = recipe.init if isinstance(recipe.init, str) else recipe.init[:, order]
        first = _first_start(replace(recipe, init=init), source, weighting, None)
    if recipe.constraint is not None:
        space = recipe.constraint.space(source.labels, recipe.k)
    else:
        groups = identical_groups(source, slack)
        space = Free(source.n) if groups is None else Merged(source.n, groups)
    return solve_source(
        source, weighting, recipe.model, space, recipe.k, first, recipe.effort
    ), order


def _rule(recipe: Recipe, solution: Solution, points: Array, fit: Score) -> StressRule:
    model, objective = recipe.model, solution.problem.objective
    if model.scaling == "ratio":
        return StressRule(points, Curve.line(0, 1, 0, 1), model=model)
    if model.is_plain or not isinstance(objective, ListObjective):
        return StressRule(points, fit.curve, fit.stretch, model)
    fitted = objective.disparities(objective.squares(solution.points[None]))[0]
    fitted = np.sqrt(fitted) if model.squared else fitted
    return StressRule(points, Curve.through(objective.pairs.values, fitted, fitted), model=model)


def fit_source(
    recipe: Recipe, source: Source, given: Source | None, masses: Array | None = None
) -> Fit:
    require_spread(source.largest)
    if recipe.model.threshold < np.inf:
        sample = source.sample(1 << 16)[2]
        median = np.median(sample) or np.median(sample[sample > 0]) or source.largest
        threshold = float(recipe.model.threshold * median / source.unit)
        recipe = replace(recipe, model=replace(recipe.model, threshold=threshold))
    plain = Weighting(given)
    solved, slack = snapped_to_zero(source) if recipe.sammon else (source, 0.0)
    weighting = Weighting.sammon(solved, given) if recipe.sammon else plain
    solution, order = _solve(recipe, solved, weighting, masses, slack)
    points = np.ascontiguousarray(solution.points[:, np.argsort(order)])
    in_order = (order == np.arange(source.n)).all() and not recipe.sammon
    fit = score(
        source, points, recipe.model, plain, solution.problem.objective if in_order else None
    )
    same = recipe.model.scaling == "ratio" and not recipe.sammon
    ratio_score = fit if same else score(source, points, Model(), weighting)
    rule = replace(
        _rule(recipe, solution, points, fit), masses=masses, floor=weighting.floor / source.unit
    )
    return Fit(points, solution, fit, ratio_score, rule)
