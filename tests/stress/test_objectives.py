"""The kernels against plain NumPy."""

import numba
import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist, squareform

import proximap as px
from proximap._data.labels import Positions
from proximap._sources.source import StoredSource
from proximap._stress import sorted_passes
from proximap._stress.listed import ListObjective, Pairs
from proximap._stress.model import Model, Weighting
from proximap._stress.monotone import sort_run
from proximap._stress.tiled import BinnedObjective, LineObjective


def problem(n, k, ties=False, weighted=False):
    rng = np.random.default_rng(n)
    points = rng.normal(size=(n, k))
    values = pdist(points) * rng.lognormal(0, 0.2, n * (n - 1) // 2)
    values = np.ceil(values).clip(max=5) if ties else values
    weights = rng.integers(4, size=len(values)).astype(float) if weighted else None
    if weighted:
        values[rng.random(len(values)) < 0.1] = np.nan
    return values, points, weights


def objectives(values, weights, model):
    labels = Positions(len(squareform(values, checks=False)))
    source = StoredSource(values, labels)
    weighting = Weighting(None if weights is None else StoredSource(weights, labels))
    tiled = BinnedObjective if model.scaling in ("ordinal", "spline") else LineObjective
    listed = ListObjective(Pairs.of_source(source, weighting), model)
    return source.unit, listed, tiled(source, weighting, model, np.float64)


def plain_loss(values, points, weights, model):
    weights = np.ones(len(values)) if weights is None else weights
    known = ~np.isnan(values) & (weights > 0)
    power = 2 if model.squared else 1
    values, distances, weights = (
        values[known] ** power,
        pdist(points)[known] ** power,
        weights[known],
    )
    fitted = twins.disparities(values, distances, weights, model.scaling, model.ties)
    size = weights @ values**2
    gaps = np.abs(distances - fitted * np.sqrt(size / (weights @ fitted**2)))
    clipped = np.minimum(gaps, model.threshold)
    return weights @ (clipped * (2 * gaps - clipped)) / size


MODELS = [
    Model(),
    Model(squared=True),
    Model(threshold=0.02),
    Model("interval"),
    Model("spline"),
    Model("ordinal"),
    Model("ordinal", "secondary"),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(
    ("k", "ties", "weighted"),
    [(1, False, False), (2, True, False), (5, False, True), (3, True, True)],
)
def test_values_and_gradients(model, k, ties, weighted):
    values, points, weights = problem(211, k, ties, weighted)
    unit, listed, tiled = objectives(values, weights, model)
    values, points = values / unit, points / unit
    (value,), (gradient,) = listed.evaluate(points.T[None])
    assert value == pytest.approx(plain_loss(values, points, weights, model), rel=1e-10)
    step = 1e-7 * np.random.default_rng(0).normal(size=points.shape)
    ahead, behind = (plain_loss(values, points + sign * step, weights, model) for sign in (1, -1))
    assert (gradient.T * step).sum() == pytest.approx((ahead - behind) / 2, rel=1e-4)
    (tiled_value,), (tiled_gradient,) = tiled.evaluate(points.T[None])
    tolerance = 1e-2 if isinstance(tiled, BinnedObjective) else 1e-10
    assert tiled_value == pytest.approx(value, rel=tolerance)
    assert np.linalg.norm(tiled_gradient - gradient) <= 3 * tolerance * np.linalg.norm(gradient)


@pytest.mark.parametrize("scaling", ["ratio", "interval", "ordinal"])
@pytest.mark.parametrize("rule", ["primary", "secondary"])
@pytest.mark.parametrize(
    ("ties", "weighted"), [(False, False), (True, False), (False, True), (True, True)]
)
def test_large_scores_are_exact(scaling, rule, ties, weighted, monkeypatch):
    monkeypatch.setattr(sorted_passes, "_LEAST_ROUND_PAIRS", 100_000)
    values, points, weights = problem(760, 2, ties, weighted)
    found = px.stress(values, points, scaling, ties=rule, weights=weights)
    assert found == pytest.approx(twins.stress(values, points, scaling, rule, weights), rel=1e-9)


@pytest.mark.parametrize("rule", ["primary", "secondary"])
@pytest.mark.parametrize("weighted", [False, True])
def test_heavy_ties_among_distinct_values(rule, weighted, monkeypatch):
    monkeypatch.setattr(sorted_passes, "_LEAST_ROUND_PAIRS", 60_000)
    values, points, weights = problem(760, 2, weighted=weighted)
    draws = np.random.default_rng(0).random(len(values))
    for tie, start in (0.0, 0.0), (0.9, 0.1), (1.0, 0.2), (2.5, 0.3):
        values[(draws > start) & (draws < start + 0.03)] = tie
    values = values.clip(max=3.5)
    found = px.stress(values, points, "ordinal", ties=rule, weights=weights)
    assert found == pytest.approx(twins.stress(values, points, "ordinal", rule, weights), rel=1e-9)


def test_heavy_secondary_ties_are_not_sorted_nor_lost_to_rounding(monkeypatch):
    monkeypatch.delattr(sorted_passes, "pooled_chunk")
    rng = np.random.default_rng(0)
    points = rng.random((5, 2)).repeat(152, axis=0)
    values, points = pdist(points) ** 2, points + 1e-7 * rng.normal(size=points.shape)
    assert px.stress(values, points, "ordinal", ties="secondary") == pytest.approx(
        twins.stress(values, points, "ordinal", "secondary"), rel=1e-7
    )


def test_large_spline_score():
    values, points, _ = problem(760, 2)
    # Its knots are quantiles of a sample of the pairs.
    assert px.stress(values, points, "spline") == pytest.approx(
        twins.stress(values, points, "spline"), rel=1e-4
    )


@pytest.mark.parametrize("decimals", [2, 12])
def test_large_score_near_zero(decimals):
    rng = np.random.default_rng(0)
    points = rng.random((760, 2))
    values, points = (
        np.exp(3 * pdist(points)).round(decimals),
        points + 1e-5 * rng.normal(size=points.shape),
    )
    assert px.stress(values, points, "ordinal") == pytest.approx(
        twins.stress(values, points, "ordinal"), rel=1e-6
    )


@numba.njit
def kernel_sort(keys, order, begin, end, spare, ints):
    sort_run(keys, order, begin, end, spare, ints)


@given(st.lists(st.floats(0, 1e300) | st.sampled_from([0.0, 1.0]), max_size=300))
def test_sorting(numbers):
    keys, order = np.array(numbers, float), np.arange(len(numbers))
    kernel_sort(keys, order, 0, len(keys), keys.copy(), np.empty((3, len(keys) + 1), np.int64))
    assert_array_equal(keys, np.sort(numbers))
    assert_array_equal(np.array(numbers)[order], keys)


@pytest.mark.parametrize("n", [30, 600])
def test_quoted_figures(n):
    values = twins.bray_curtis(n)
    for fit, scaling in (
        (px.metric(values, starts=1), "ratio"),
        (px.nonmetric(values, starts=1), "ordinal"),
    ):
        distances = pdist(fit.coordinates)
        fitted = twins.disparities(values, distances, np.ones(len(values)), scaling)
        assert fit.rsq == pytest.approx(np.corrcoef(distances, fitted)[0, 1] ** 2)
        assert fit.congruence == pytest.approx(
            distances @ fitted / np.linalg.norm(distances) / np.linalg.norm(fitted)
        )
        assert distances @ values == pytest.approx(distances @ distances)
        shares = squareform((distances - fitted / fit.congruence**2) ** 2).sum(axis=1)
        from_bins = n > 550 and scaling == "ordinal"
        error = np.abs(fit.point_stress - shares / shares.sum()).sum()
        assert error < (0.01 if from_bins else 1e-9)
