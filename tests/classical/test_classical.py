import numpy as np
import pandas as pd
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from twins import RECT, STAR, assert_same_axes, bray_curtis, communities

import proximap as px


def test_three_points_on_a_line():
    with pytest.warns(px.ProximapWarning, match="Only 1 of the 2 axes"):
        fit = px.classical([1, 2, 1])
    assert_allclose(fit.coordinates, [[1, 0], [0, 0], [-1, 0]], atol=1e-12)
    assert_allclose(fit.eigenvalues, [2, 0])
    assert px.check([1, 2, 1]).euclidean
    assert px.check([1, 2, 1]).dimension == 1


def test_a_broken_triangle():
    found = px.check([1, 3, 1])
    assert not found.euclidean
    assert_allclose(found.negative_eigenvalues, [-5 / 6])
    assert found.violations == (("0", "2", "1", 1.0),)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_check_follows_scale_and_precision(dtype, scale):
    points = np.random.default_rng(0).normal(size=(300, 4))
    found = px.check((pdist(points) * scale).astype(dtype))
    assert (found.euclidean, found.dimension, found.violations) == (True, 4, ())
    assert not px.check((pdist(points) ** 1.01 * scale).astype(dtype)).euclidean


def test_check_says_when_it_samples():
    assert "sample of 2,000" in str(px.check(pdist(np.random.default_rng(0).random((2001, 2)))))


def test_zero_is_not_missing():
    fit = px.classical([0, 3, 4, 3, 4, 5])
    assert_allclose(fit.eigenvalues, [13.361305, 5.388695], rtol=1e-6)
    assert_allclose(fit.coordinates[0], fit.coordinates[1], atol=1e-12)


@pytest.mark.parametrize(("share", "total"), [("absolute", 4.25), ("positive", 4), ("trace", 3.75)])
@pytest.mark.parametrize("k", [1, 2])
def test_shares_do_not_move_with_k(share, total, k):
    assert_allclose(px.classical(STAR, k, share=share).explained, [2 / total] * k)


def test_corrections_of_the_star():
    assert px.classical(STAR, correction="lingoes").additive_constant == pytest.approx(0.25)
    assert px.classical(STAR, correction="cailliez").additive_constant == pytest.approx(0.3660254)
    with pytest.raises(px.InputError, match=r"0\.941176.*share='positive'.*cailliez"):
        px.classical(STAR, explained=0.99)


def test_a_large_negative_eigenvalue_is_no_axis():
    with pytest.warns(px.ProximapWarning, match="outweighs"):
        fit = px.classical([1, 2, 3, 9, 1, 2, 3, 1, 2, 1])
    assert_allclose(fit.eigenvalues, [40.911193, 1.588807], rtol=1e-6)


@pytest.mark.parametrize("sizes", [range(3, 130), [300], [3000]])
def test_repeated_eigenvalues(sizes):
    for n in sizes:
        fit = px.classical(np.ones(n * (n - 1) // 2))
        assert_allclose(fit.eigenvalues, [0.5, 0.5])
        assert_allclose(fit.explained, 1 / (n - 1), rtol=1e-6)
        assert_allclose(fit.coordinates.T @ fit.coordinates, np.eye(2) / 2, atol=1e-9)


def test_more_equal_eigenvalues_than_a_usual_block():
    corners = np.repeat(np.eye(10), 40, axis=0)
    fit = px.classical(pdist(corners), 9, spectrum="top")
    assert_allclose(fit.eigenvalues, 40)


@pytest.mark.parametrize("scale", [1e-150, 1e-12, 1e12, 1e150])
def test_extreme_scales(scale):
    assert_allclose(px.classical(RECT * scale).coordinates / scale, px.classical(RECT).coordinates)
    points = np.random.default_rng(0).normal(size=(30, 3))
    assert_allclose(
        px.classical(points * scale).coordinates / scale, px.classical(points).coordinates
    )


def test_narrow_integers_and_far_features():
    assert_allclose(
        px.classical((RECT * 51).astype(np.uint8)).eigenvalues, np.array([16, 9]) * 51**2
    )
    assert_allclose(
        px.classical((RECT * 4e8).astype(np.int32)).eigenvalues, np.array([16, 9]) * 16e16
    )
    points = np.random.default_rng(0).integers(50, size=(40, 3))
    assert_allclose(
        px.classical(points + 1e9).coordinates, px.classical(points).coordinates, atol=1e-6
    )


def layouts(condensed, folder):
    square = squareform(condensed)
    np.save(folder / "square.npy", square)
    yield from (condensed, square, np.asfortranarray(square), pd.DataFrame(square))
    yield np.load(folder / "square.npy", mmap_mode="r")
    yield np.kron(square, np.ones((2, 2)))[::2, ::2]


@pytest.mark.parametrize("n", [7, 217, 1100])
def test_every_layout_equals_the_plain_algebra(n, tmp_path):
    condensed = bray_curtis(n)
    spectrum, points = twins.classical(condensed, 3)
    for data in layouts(condensed, tmp_path):
        fit = px.classical(data, 3, spectrum="top")
        assert_allclose(fit.eigenvalues, spectrum[:3], rtol=1e-10)
        assert_same_axes(fit.coordinates, points, 1e-7)
        assert fit.stress == pytest.approx(twins.stress(condensed, points), rel=1e-7)
    assert_same_axes(px.classical(condensed.astype(np.float32), 3).coordinates, points, 1e-5)


def test_estimated_shares_are_within_a_percent_whatever_k():
    condensed = bray_curtis(2100)
    exact, two = px.classical(condensed, spectrum="full"), px.classical(condensed)
    assert exact.explained_error == 0 < two.explained_error < 0.01
    assert_allclose(two.explained, exact.explained, rtol=0.01)
    assert_allclose(two.eigenvalues, exact.eigenvalues, rtol=1e-9)
    chosen = px.classical(condensed, explained=0.55)
    assert_allclose(chosen.explained[:2], two.explained, rtol=1e-9)
    assert chosen.explained[:-1].sum() < 0.55 <= chosen.explained.sum()


@pytest.mark.parametrize("correction", ["lingoes", "cailliez", "sqrt"])
def test_corrections_of_a_larger_matrix(correction):
    condensed = bray_curtis(450)
    fit = px.classical(condensed, correction=correction)
    constant = fit.additive_constant or 0
    changed = {
        "lingoes": np.sqrt(condensed**2 + 2 * constant),
        "cailliez": condensed + constant,
        "sqrt": np.sqrt(condensed),
    }[correction]
    spectrum, points = twins.classical(changed, 2)
    assert_same_axes(fit.coordinates, points, 1e-7)
    assert fit.stress == pytest.approx(twins.stress(condensed, points))
    if constant:  # the smallest that will do leaves a second zero, and nothing below it
        assert_allclose(spectrum[-2:], 0, atol=1e-8 * spectrum[0])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "width"), [(50, 4), (30, 90), (2100, 1100)])
def test_features_equal_their_distances(n, width, store):
    rng = np.random.default_rng(0)
    table = rng.poisson(0.1, (n, width)) * rng.lognormal(size=width) + np.eye(n, width)
    masses = rng.random(n) + 0.1
    fit = px.classical(store(table), masses=masses)
    expected = px.classical(px.distances(table), masses=masses, spectrum="full")
    assert_allclose(
        fit.coordinates, expected.coordinates, atol=1e-6 * np.abs(fit.coordinates).max()
    )
    assert_allclose(fit.explained, expected.explained)
    assert fit.explained_error == 0


def test_cosine_is_linear_only_under_the_square_root():
    table = communities(90, 12)
    for correction, power in (None, 1), ("sqrt", 0.5):
        fit = px.classical(table, distance="cosine", correction=correction)
        assert_same_axes(
            fit.coordinates, twins.classical(pdist(table, "cosine") ** power, 2)[1], 1e-7
        )


def test_many_rows_need_no_matrix():
    table = np.random.default_rng(0).normal(size=(200_000, 5)) * [5, 3, 1, 1, 1]
    fit = px.classical(table)
    assert fit.solver == "exact"
    assert_allclose(
        fit.eigenvalues, np.linalg.svd(table - table.mean(0), compute_uv=False)[:2] ** 2
    )
    part = twins.stress(pdist(table[:3000]), fit.coordinates[:3000])
    assert 0 < fit.stress_error < 0.002
    assert fit.stress == pytest.approx(part, rel=0.05)


@given(st.integers(5, 40), st.integers(0, 999))
def test_row_order_does_not_matter(n, seed):
    rng = np.random.default_rng(seed)
    frame = px.distances(pd.DataFrame(rng.normal(size=(n, 4))).rename(index=str)).to_frame()
    shuffled = frame.iloc[rng.permutation(n), rng.permutation(n)]
    assert_allclose(
        px.classical(shuffled).to_frame().loc[frame.index],
        px.classical(frame).to_frame(),
        atol=1e-8,
    )


def test_threads_change_nothing_and_the_input_stays():
    condensed = bray_curtis(2100)
    before = condensed.copy()
    one, three = (px.classical(condensed, threads=threads) for threads in (1, 3))
    assert_array_equal(one.coordinates, three.coordinates)
    assert_array_equal(one.explained, three.explained)
    assert_array_equal(condensed, before)


def singular_axes(rows, k, masses=None):
    roots = np.sqrt(np.ones(len(rows)) if masses is None else masses)[:, None]
    centred = rows - np.average(rows, axis=0, weights=masses)
    _, sizes, axes = np.linalg.svd(roots * centred, full_matrices=False)
    return sizes**2, np.abs(centred @ axes[:k].T)


@pytest.mark.parametrize("first_scale", [1, 1e4, 1e30])
def test_large_float32_features_lose_no_axis(first_scale):
    """Beside a huge first axis, float32 products could not resolve the second."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(4500, 500)) / np.arange(1, 501) ** 0.5
    rows += min(first_scale, 1e4) * rng.normal(size=(4500, 1)) / 10
    rows = (rows * max(first_scale / 1e4, 1)).astype(np.float32)
    fit, (sizes, points) = px.classical(rows), singular_axes(rows.astype(float), 2)
    np.testing.assert_allclose(fit.eigenvalues, sizes[:2], rtol=1e-6)
    np.testing.assert_allclose(fit.explained, sizes[:2] / sizes.sum(), rtol=1e-6)
    np.testing.assert_allclose(
        abs(fit.coordinates) / points.max(0), points / points.max(0), atol=1e-4
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_crowded_sparse_rows_give_the_principal_axes(weighted):
    rows = sparse.random_array((2500, 300), density=0.25, format="csr", rng=0)
    masses = np.random.default_rng(0).uniform(0.5, 2, 2500) if weighted else None
    sizes, points = singular_axes(rows.toarray(), 9, masses)
    fit = px.classical(rows, 9, masses=masses)
    np.testing.assert_allclose(fit.explained, sizes[:9] / sizes.sum(), rtol=1e-9)
    np.testing.assert_allclose(np.abs(fit.coordinates), points, atol=1e-5)
    whole = px.classical(rows, masses=masses, spectrum="full").spectrum
    np.testing.assert_allclose(whole[:300], sizes, rtol=1e-9)
