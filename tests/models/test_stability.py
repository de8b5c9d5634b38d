from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from oracles import cases, dissimilarities
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform

import proximap as px


def jackknife_of(case):
    scaling = case["settings"]["type"]
    options = {"method": "nonmetric"} if scaling == "ordinal" else {"scaling": scaling}
    return px.jackknife(dissimilarities(case), **options)


@cases("jackknife", lambda case: case["id"].startswith("ekman"))
def test_jackknife(case):
    result, expected = jackknife_of(case), case["results"]
    assert result.stability == pytest.approx(expected["stability_frobenius"], abs=1e-4)
    assert procrustes(expected["comparison_points"], result.replicates.mean(axis=0))[2] < 1e-3


@cases("jackknife", lambda case: not case["id"].startswith("ekman"))
def test_the_references_lower_stability_comes_from_mirrored_replicates(case):
    """Its mean map is ours with one axis shrunk, as if some replicates had not been matched."""
    expected, n = case["results"], len(case["labels"])
    scaling, mirrored = case["settings"]["type"], {"wish_ratio": 1, "kinship_interval": 4}
    replicates = px.jackknife(dissimilarities(case), scaling=scaling, starts=1).replicates
    theirs = np.array(expected["comparison_points"])
    shrunk = np.linalg.svd(np.linalg.lstsq(replicates.mean(axis=0), theirs)[0])[0][:, 1]
    mirror = np.eye(2) - 2 * np.outer(shrunk, shrunk)

    def with_mirrored(chosen):
        spoilt = replicates.copy()
        spoilt[list(chosen)] @= mirror
        mean = spoilt.mean(axis=0)
        return procrustes(theirs, mean)[2], n * np.sum(mean**2) / np.sum(spoilt**2)

    disparity, stability = min(map(with_mirrored, combinations(range(n), mirrored[case["id"]])))
    assert disparity < with_mirrored([])[0] / 5
    total = expected["loss"] / (1 - expected["stability_frobenius"])
    assert stability == pytest.approx(n * np.sum(theirs**2) / total, abs=0.02)


@cases("jackknife", lambda case: not case["id"].startswith("ekman"))
def test_replicates_leave_the_full_maps_minimum_for_better_ones(case):
    square, scaling = dissimilarities(case), case["settings"]["type"]
    result = px.jackknife(square, scaling=scaling)
    for out, replicate in enumerate(result.replicates):
        rest = np.delete(np.delete(square, out, 0), out, 1)
        stress = px.stress(rest, np.delete(replicate, out, 0), scaling)
        assert stress == pytest.approx(px.metric(rest, scaling=scaling).stress, abs=1e-4)


@pytest.mark.parametrize("method", ["classical", "metric", "nonmetric", "sammon"])
@pytest.mark.parametrize("n", [14, 70])
def test_a_replicate_is_the_fit_without_its_object(method, n):
    table = np.random.default_rng(0).normal(size=(n, 4)) * [3, 2, 0.6, 0.6]
    result = px.jackknife(table, method=method)
    alone = getattr(px, method)(table[1:])
    assert procrustes(alone.coordinates, result.replicates[0, 1:])[2] < 1e-4


def test_bootstrap_ellipses_cover_the_truth():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(20, 2))
    sources = [squareform(pdist(truth) * rng.lognormal(0, 0.2, 190)) for _ in range(40)]
    result = px.bootstrap(sources)
    gaps = px.align(truth, result.map, permutations=0).coordinates - result.map.coordinates
    reach = np.einsum("na,nab,nb->n", gaps, np.linalg.inv(result.covariances), gaps)
    assert 1 < reach.mean() < 3.5  # chi-squared with 2 degrees of freedom


def test_bootstrap_of_features_is_seeded():
    table = twins.communities(15)
    one, two = (
        px.bootstrap(table, distance="braycurtis", replicates=50, threads=each) for each in (1, 2)
    )
    assert_array_equal(one.replicates, two.replicates)
    assert 0.5 < one.stability < 0.999
    with pytest.raises(px.InputError, match="nothing to resample"):
        px.bootstrap(pdist(table))


def test_permuted_stress_tells_structure_from_none():
    structured = px.permuted_stress(
        twins.communities(20), method="nonmetric", distance="braycurtis"
    )
    assert_allclose(structured.p_value, 0.01)
    noise = [np.random.default_rng(seed).random(45) for seed in range(20)]
    assert (
        0.3
        < np.mean([px.permuted_stress(each, permutations=19, starts=1).p_value for each in noise])
        < 0.7
    )


@pytest.mark.parametrize("method", ["classical", "metric"])
@pytest.mark.parametrize("resample", [px.jackknife, px.bootstrap])
def test_dask_features_give_the_same_replicates(resample, method):
    da = pytest.importorskip("dask.array")
    table = np.random.default_rng(0).normal(size=(12, 2)) @ twins.communities(2)
    lazy, local = (resample(each, method=method) for each in (da.from_array(table, 5), table))
    assert_allclose(lazy.replicates, local.replicates, atol=1e-6 * np.abs(table).max())


def test_shuffled_places_keep_longitude_apart_from_latitude():
    places = pd.DataFrame(np.random.default_rng(0).uniform(0, 80, (9, 2)), columns=["lat", "lon"])
    places["lon"] += 100
    result = px.permuted_stress(places[["lon", "lat"]], distance="greatcircle", permutations=5)
    assert result.null.max() < 0.05  # any places in one region are nearly flat


def test_what_cannot_be_refitted_is_refused():
    table = np.random.default_rng(0).normal(size=(8, 3))
    with pytest.raises(px.InputError, match="stand in for each other"):
        px.bootstrap(table, distance="mahalanobis", distance_options={"VI": np.diag([1, 9, 99])})
    with pytest.raises(px.InputError, match=r"ties= .*method='metric'"):
        px.jackknife(table, ties="secondary")
    values = pdist(table)
    values[1:7] = np.nan  # the first object hangs on the second alone
    with pytest.raises(px.InputError, match="replicate has too few known pairs"):
        px.jackknife(values)
