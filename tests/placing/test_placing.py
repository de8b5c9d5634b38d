import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist, pdist, squareform
from twins import FIVE, communities

import proximap as px
from proximap._stress.curve import Curve

METHODS = [px.classical, px.metric, px.nonmetric, px.sammon]


@pytest.mark.parametrize("method", [px.classical, px.metric, px.sammon])
def test_the_fifth_point_lands_at_its_true_distances(method):
    true = cdist(FIVE[4:], FIVE[:4])
    for fit, new in (method(pdist(FIVE[:4])), true), (method(FIVE[:4]), FIVE[4]):
        placed = fit.place(new)
        assert_allclose(cdist(placed.coordinates, fit.coordinates), true, rtol=1e-7)
        assert placed.misfit[0] < 1e-7


@pytest.mark.parametrize("method", METHODS)
def test_fitted_objects_keep_their_places_and_batches_do_not_matter(method):
    table = communities(70)
    square = squareform(pdist(table, "braycurtis"))
    by_features, by_matrix = method(table[:60], distance="braycurtis"), method(square[:60, :60])
    for fit, rows in (by_features, table), (by_matrix, square[:, :60]):
        placed = fit.transform(rows)
        assert_allclose(placed[:60], fit.coordinates, atol=1e-12)
        assert_allclose([fit.transform(row)[0] for row in rows[60:]], placed[60:], atol=1e-7)


@pytest.mark.parametrize("correction", ["lingoes", "cailliez", "sqrt"])
def test_corrections_apply_to_new_objects(correction):
    square = squareform(twins.bray_curtis(20))
    fit = px.classical(square, correction=correction)
    assert_allclose(fit.transform(square), fit.coordinates, atol=1e-12)


def test_placing_finds_the_least_stress_despite_gaps():
    square = squareform(twins.bray_curtis(40))
    fit, new = px.metric(square[:30, :30]), square[30:, :30].copy()
    new[:, ::4] = np.nan
    for point, row in zip(fit.transform(new), new, strict=True):

        def loss(at, row=row):
            return np.nansum((cdist([at], fit.coordinates)[0] - row) ** 2)

        assert (
            loss(point) <= min(minimize(loss, start).fun for start in fit.coordinates[::5]) + 1e-9
        )
    with pytest.raises(px.InputError, match="missing for '0'"):
        px.classical(square[:30, :30]).transform(new)
    with pytest.raises(px.InputError, match="Too few"):
        fit.transform(np.full(30, np.nan))


def test_columns_and_labels_are_matched_by_name():
    table = pd.DataFrame(communities(30, 8), columns=list("abcdefgh")).rename(index="s{}".format)
    fit = px.metric(table[:25], standardize="zscore")
    placed = fit.place(table[25:].iloc[:, ::-1])
    assert_array_equal(placed.coordinates, fit.transform(table[25:]))
    assert placed.to_frame().index.equals(table.index[25:])
    whole = px.distances(table)
    frame = whole.to_frame()
    fit = px.classical(frame.iloc[:25, :25])
    assert_allclose(fit.transform(frame.iloc[25:, ::-1]), fit.transform(whole))
    with pytest.raises(px.InputError, match="'s0' is missing"):
        fit.transform(frame.iloc[25:, 1:])


def test_a_transformation_beyond_its_range():
    curve = Curve.through(np.array([2.0, 3, 3, 4]), *[np.array([1.0, 2, 5, 6])] * 2)
    lows, highs = curve.targets(np.array([[1, 2.5, 3, 3.5, 8]]))
    assert_allclose(lows, [[0.5, 1.5, 2, 5.5, 12]])
    assert_allclose(highs, [[0.5, 1.5, 5, 5.5, 12]])


@pytest.mark.parametrize(
    ("method", "scaling"), [(px.metric, "ratio"), (px.nonmetric, "ordinal"), (px.sammon, "ratio")]
)
def test_landmarks_come_close_to_the_exact_fit(method, scaling):
    table = communities(1500)
    fit = method(table, distance="braycurtis", landmarks=500, starts=1)
    true = twins.stress(pdist(table, "braycurtis"), fit.coordinates, scaling)
    assert true <= 1.02 * method(table, distance="braycurtis", starts=1).stress
    assert abs(fit.stress - true) <= 4 * fit.stress_error <= 0.05 * true
    assert "landmark (500 landmarks)" in str(fit)
    assert fit.point_stress.sum() == pytest.approx(1)
    assert_allclose(fit.transform(table[:200]), fit.coordinates[:200], atol=5e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, "matrix"])
def test_classical_landmarks(form):
    table = communities(1500)
    exact = px.classical(table, distance="braycurtis")
    data, distance = (
        (pdist(table, "braycurtis"), None) if form == "matrix" else (form(table), "braycurtis")
    )
    fit = px.classical(data, distance=distance, landmarks=500)
    assert procrustes(exact.coordinates, fit.coordinates)[2] < 1 - 0.999**2
    assert abs(fit.explained_total - exact.explained_total) <= 2 * fit.explained_error <= 0.1


def test_a_rare_far_cluster_is_not_lost():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(30_000, 6)).astype(np.float32)
    table[:4, 0] += 60
    table[4:8, 1] += 60
    fit = px.metric(table, threads=1)
    assert fit.solver == "landmark"
    assert_allclose(np.linalg.norm(fit.coordinates[:8], axis=1), 60, rtol=0.1)
    assert cdist(fit.coordinates[:4], fit.coordinates[4:8]).min() > 40
    assert_array_equal(px.metric(table, threads=3).coordinates, fit.coordinates)


@pytest.mark.parametrize("method", [7, "reverse", "reciprocal"])
def test_new_similarities_are_converted_as_the_fitted_ones(method, tmp_path):
    ratings = 1 + 6 / (1 + squareform(twins.bray_curtis(9)))
    fit = px.classical(px.Matrix("similarity", ratings, tuple("abcdefghi"), conversion=method))
    fit.save(tmp_path / "map")
    converted = px.from_similarities(ratings, method).to_numpy()
    converted[0, 0] = {7: 0, "reverse": ratings.min(), "reciprocal": 1 / 7}[method]
    expected = px.classical(px.from_similarities(ratings, method)).transform(converted[:1])
    assert_allclose(px.load(tmp_path / "map").transform(ratings[:1]), expected, atol=1e-12)
    with pytest.raises(px.InputError, match="together"):
        px.metric(px.Matrix("similarity", ratings, tuple("abcdefghi"), conversion="ranks")).place(
            ratings
        )


@pytest.mark.parametrize("method", METHODS)
def test_another_unit_gets_a_warning(method):
    square = squareform(twins.bray_curtis(21))
    with pytest.warns(px.ProximapWarning, match="'0': far beyond"):
        method(square[:20, :20]).place(1000 * square[20:, :20])


@pytest.mark.parametrize("kind", [np.array, list])
def test_a_series_of_vectors_is_a_table_of_features(kind):
    rows = np.random.default_rng(0).normal(size=(6, 6))  # square, and still not a matrix
    series = pd.Series(map(kind, rows), index=list("abcdef"))
    fit, expected = px.classical(series), px.classical(rows, distance="euclidean")
    np.testing.assert_allclose(fit.to_frame().loc[list("abcdef")], expected.coordinates)
    np.testing.assert_allclose(fit.transform(series[:2]), expected.coordinates[:2])
    with pytest.raises(px.InputError, match="regular array"):
        px.classical(pd.Series([[1.0, 2.0], [3.0], [4.0, 5.0]]))


def test_a_landmark_map_places_a_row_alike_in_batches_of_any_size():
    rows = np.random.default_rng(1).gamma(3, size=(5000, 5))
    fit = px.metric(rows, landmarks=96, starts=1)
    batches = [fit.transform(batch) for batch in np.split(rows, [1, 8, 50, 700, 3100])]
    np.testing.assert_allclose(np.concatenate(batches), fit.transform(rows), atol=1e-12)
