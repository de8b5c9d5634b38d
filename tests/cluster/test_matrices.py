"""Exact scaling of Dask matrices, on worker processes and on Dask's own threads."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pytest
import threadpoolctl
from scipy.spatial.distance import cdist

import proximap as px
from proximap._runtime import parts
from proximap._runtime.cluster import local_cluster
from proximap._runtime.pool import thread_count
from proximap._sources.intake import take
from proximap._sources.remote import RemoteTiles

UNEVEN = (700, 1, 909, 1400), (1500, 1510)


def euclidean(points, side):
    """The matrix of these points, with each block computed when a worker needs it."""
    rows = da.from_array(points, (side, -1))
    options = {"concatenate": True, "align_arrays": False, "meta": np.eye(0)}
    return da.blockwise(cdist, "ij", rows, "ik", rows, "jk", **options)


def assert_same_map(found, expected):
    assert repr(found) == repr(expected)
    size = np.abs(expected.coordinates).max()
    np.testing.assert_allclose(found.coordinates, expected.coordinates, atol=1e-5 * size)
    np.testing.assert_allclose(found.point_stress, expected.point_stress, rtol=1e-3)
    np.testing.assert_array_equal(found.shepard.dissimilarity, expected.shepard.dissimilarity)


@pytest.mark.parametrize("method", [px.classical, px.metric])
def test_uneven_chunks_give_the_map_and_summary_of_the_matrix_in_memory(client, square, method):
    found, expected = method(da.from_array(square, UNEVEN)), method(square)
    assert_same_map(found, expected)
    np.testing.assert_allclose(found.transform(square[:3]), found.coordinates[:3], atol=1e-4)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (px.classical, {"correction": "sqrt", "spectrum": "top"}),
        (px.classical, {"correction": "lingoes", "masses": np.arange(3010) % 3 + 1}),
        (px.metric, {"scaling": "interval"}),
        (px.metric, {"loss": "huber"}),
        (px.sammon, {}),
    ],
)
def test_other_models_need_no_client(square, method, options):
    single = square.astype(np.float32)
    found, expected = method(da.from_array(single, 1100), **options), method(single, **options)
    assert found.stress == pytest.approx(expected.stress, rel=1e-4)
    np.testing.assert_allclose(found.coordinates, expected.coordinates, atol=0.05)


def test_a_constraint_holds(points, square):
    options = {"constraint": px.Linear(points)}
    found = px.metric(da.from_array(square, 1100), **options)
    design = np.column_stack([points, np.ones(len(points))])
    linear = design @ np.linalg.lstsq(design, found.coordinates)[0]
    np.testing.assert_allclose(found.coordinates, linear, atol=1e-9)
    assert found.stress == pytest.approx(px.metric(square, **options).stress, rel=1e-5)


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_persisted_inputs_are_used_where_they_lie(client, square, frame):
    lazy = da.from_array(square, 1600).persist()
    assert_same_map(px.classical(lazy, spectrum="top"), px.classical(square, spectrum="top"))
    table = dd.from_pandas(frame, npartitions=3, sort=False).persist()
    fit = px.classical(table)
    del table
    assert fit.labels[4000] == "s4000"


def test_missing_pairs_are_left_out(square):
    gappy = square.copy()
    gappy[5, 2000:2500] = gappy[2000:2500, 5] = np.nan
    # At the default stop one point is still moving, and magnifies this CPU's float32 rounding.
    assert_same_map(px.metric(da.from_array(gappy, 1100), tol=1e-10), px.metric(gappy, tol=1e-10))


def test_lookups_find_any_pair(square):
    source = take(da.from_array(square, ((3, 700, 2307), (5,) * 602))).source
    one, other = np.random.default_rng(0).integers(len(square), size=(2, 5000))
    np.testing.assert_array_equal(source.pairs(one, other), square[one, other])
    assert source.pairs(one[:2], one[:2]).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        ([(2900, 17)], 99.0),
        ([(17, 18)], np.nan),
        ([(1800, 1800)], 1.0),
        ([(4, 2900), (2900, 4)], -3.0),
        ([(4, 2900), (2900, 4)], np.inf),
        ([(4, 2900), (2900, 4)], np.nan),
    ],
)
def test_bad_cells_get_the_refusal_that_they_get_in_memory(square, cells, value):
    bad = square.copy()
    bad[tuple(zip(*cells, strict=True))] = value
    messages = []
    for data in bad, da.from_array(bad, UNEVEN):
        with pytest.raises(px.InputError) as refusal:
            px.classical(data)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]


def test_rounding_between_the_halves_is_accepted(square):
    rounded = square.copy()
    rounded[4, 2900], rounded[2900, 4], rounded[7, 7] = 0.0, 1e-7, 1e-7
    assert take(da.from_array(rounded, UNEVEN)).source.largest == square.max()


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (px.nonmetric, "ordinal"),
        (lambda lazy: px.stress(lazy, np.arange(len(lazy)), "ordinal"), "ordinal"),
        (lambda lazy: px.metric(lazy, scaling="spline"), "spline"),
        (lambda lazy: px.metric(lazy, weights=np.ones(lazy.shape)), "Weighting"),
        (lambda lazy: px.metric(np.asarray(lazy), weights=lazy), "the weights"),
        (lambda lazy: px.classical(lazy, symmetrize=True), "symmetrize="),
        (lambda lazy: px.classical(da.where(lazy > 30, np.nan, lazy), fill=30), "fill="),
        (lambda lazy: px.classical(lazy, spectrum="full"), "option"),
        (lambda lazy: px.classical(lazy, solver="landmark"), "landmark"),
        (lambda lazy: px.from_similarities(lazy, "reverse"), "This use"),
        (lambda lazy: px.permanova(lazy, np.arange(len(lazy)) % 2), "method"),
    ],
)
def test_what_needs_all_pairs_in_one_process_is_refused(square, call, named):
    with pytest.raises(px.InputError, match=f"{named}.* stay in their Dask or Zarr blocks"):
        call(da.from_array(square, 1600))


def test_a_small_matrix_takes_every_option(square):
    small = square[:40, :40]
    assert repr(px.nonmetric(da.from_array(small, 7))) == repr(px.nonmetric(small))


def test_later_passes_send_vectors_and_no_graph(client, square, monkeypatch):
    monkeypatch.setattr(parts, "room_on_workers", lambda client: 0)
    tiles = take(da.from_array(square, 1600)).source.tiles
    first = list(tiles.each(lambda tile: float(tile.values.max())))
    sent, submit = [], parts.submit
    monkeypatch.setattr(parts, "submit", lambda *call: sent.append(call[1]) or submit(*call))
    assert list(tiles.each(lambda tile: float(tile.values.max()))) == first
    assert max(first) == square.max()
    assert [len(graph) for graph in sent] == [3]  # a task for each tile, and none of the array's


def test_threads_do_not_multiply_in_a_worker(client, square):
    def threads(tile):
        blas = {each["num_threads"] for each in threadpoolctl.threadpool_info()}
        return os.getpid(), thread_count(), blas

    limits = client.run(lambda: threadpoolctl.threadpool_limits(2, "blas") and None)
    found = list(take(da.from_array(square, 1600)).source.tiles.each(threads))
    assert len(limits) == 2
    assert all(pid != os.getpid() and rest == [1, {1}] for pid, *rest in found)


@pytest.mark.parametrize("room", [1e12, 0], ids=["kept", "read again"])
def test_a_killed_worker_changes_nothing(client, points, monkeypatch, room):
    monkeypatch.setattr(parts, "room_on_workers", lambda client: room)
    lazy = euclidean(points, 1100)
    undisturbed, passes, run = px.metric(lazy), [], RemoteTiles.gather
    before = set(client.run(os.getpid).values())

    def run_with_a_kill(tiles, work, *arguments):
        passes.append(work)
        if len(passes) == 8:  # in the descent, and while the other worker is busy with its tiles
            victim = min(before)

            def dying(*call):
                if os.getpid() == victim:
                    os.kill(victim, signal.SIGKILL)
                return work(*call)

            found = run(tiles, dying, *arguments)
            if victim in client.run(os.getpid).values():  # it happened to get no tile
                os.kill(victim, signal.SIGKILL)
            return found
        return run(tiles, work, *arguments)

    monkeypatch.setattr(RemoteTiles, "gather", run_with_a_kill)
    disturbed = px.metric(lazy)
    assert len(passes) > 10
    assert min(before) not in client.run(os.getpid).values()
    np.testing.assert_array_equal(disturbed.coordinates, undisturbed.coordinates)
    assert disturbed.stress == undisturbed.stress


def test_a_matrix_of_three_times_the_workers_memory_is_scaled_exactly():
    limit, n = 450e6, 18_400
    points = np.random.default_rng(2).gamma(3, size=(n, 2)) * [2, 1]
    lazy = euclidean(points, 1150)
    assert lazy.nbytes >= 3 * 2 * limit
    px.classical(cdist(points[:300], points[:300]), spectrum="top")  # compiles the kernels here
    with local_cluster(2, 1, memory_limit=limit) as cluster, distributed.Client(cluster) as client:
        workers = client.run(os.getpid)
        fit = px.classical(lazy, spectrum="top")
        assert client.run(os.getpid) == workers  # none was restarted for passing its limit
    axes, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(fit.eigenvalues, sizes**2, rtol=1e-10)
    np.testing.assert_allclose(np.abs(fit.coordinates), np.abs(axes * sizes), atol=1e-8)
    assert fit.stress < 1e-7
