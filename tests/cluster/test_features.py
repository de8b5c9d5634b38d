"""Features that stay in their partitions."""

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy.spatial.distance import cdist

import proximap as px
from proximap._data import lazy_rows
from proximap._sources import features

LANDMARKS = {"landmarks": 96, "starts": 1}


def lazy_frame(frame):
    return dd.from_pandas(frame, npartitions=3, sort=False)


def assert_same_points(found, expected):
    assert isinstance(found, da.Array)
    np.testing.assert_allclose(found.compute(), expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (px.classical, {}),
        (px.classical, {"distance": "manhattan", "landmarks": 96}),
        (px.metric, {"standardize": "zscore", **LANDMARKS}),
        (px.nonmetric, LANDMARKS),
    ],
)
def test_a_dask_frame_gives_the_map_of_the_frame(client, frame, method, options):
    found, expected = method(lazy_frame(frame), **options), method(frame, **options)
    assert repr(found) == repr(expected)
    assert_same_points(found.coordinates, expected.coordinates)
    if expected.point_stress is not None:
        assert_same_points(found.point_stress, expected.point_stress)
    assert found.labels == expected.labels
    assert (found.labels[-1], found.labels[1666:1668]) == ("s4999", ("s1666", "s1667"))
    new = frame[::7][list("edcba")]
    placed = found.place(lazy_frame(new))
    assert_same_points(placed.coordinates, expected.transform(new))
    assert_same_points(placed.misfit, expected.place(new).misfit)


def test_partitions_of_parquet_go_in_and_come_out_with_their_ids(client, frame, parts, tmp_path):
    table = px.read(parts)
    assert not isinstance(table.labels, tuple)
    fit, expected = px.metric(table, **LANDMARKS), px.metric(frame, **LANDMARKS)
    assert "Text columns left out: 'site'." in fit.notes
    for _ in range(2):  # our own folder is replaced
        px.write(fit, tmp_path / "map.parquet")
    assert len(list((tmp_path / "map.parquet").glob("*.parquet"))) == 5
    written = pd.read_parquet(tmp_path / "map.parquet").set_index("label")
    assert list(written.index) == list(frame.index)
    np.testing.assert_allclose(written, expected.coordinates, atol=1e-3)
    px.write(fit.place(table), tmp_path / "placed.csv")
    placed = pd.read_csv(tmp_path / "placed.csv", index_col="label")
    pd.testing.assert_frame_equal(
        placed,
        expected.place(frame).to_frame().rename_axis("label"),
        atol=1e-3,
        check_index_type=False,
    )
    fit.save(tmp_path / "map.pxm")
    assert px.load(tmp_path / "map.pxm").labels == expected.labels
    (tmp_path / "map.parquet" / "notes.txt").write_text("mine")
    with pytest.raises(px.InputError, match="did not write"):
        px.write(fit, tmp_path / "map.parquet")
    assert (tmp_path / "map.parquet" / "notes.txt").read_text() == "mine"


def test_dask_reads_the_parts_under_their_ids(client, frame, parts):
    fit = px.metric(dd.read_parquet(parts, index="id"), **LANDMARKS)
    assert fit.labels == tuple(frame.index)
    assert_same_points(fit.coordinates, px.metric(frame, **LANDMARKS).coordinates)


def test_a_store_begun_on_a_cluster_resumes_without_one(two_workers, frame, tmp_path):
    frame[:60].to_parquet(rows := tmp_path / "rows.parquet", row_group_size=25)
    with distributed.Client(two_workers):
        expected = px.distances(px.read(rows), out=tmp_path / "m.zarr", block=16).to_numpy()
    (tmp_path / "m.zarr" / "c" / "2" / "1").unlink()
    found = px.distances(px.read(rows), out=tmp_path / "m.zarr", block=16).to_numpy()
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    np.testing.assert_allclose(found, cdist(frame[:60], frame[:60]))


def test_the_client_holds_neither_all_rows_nor_all_labels(client, monkeypatch, tmp_path):
    n, gathered, gather = 400_000, [], client.gather
    rows = da.random.default_rng(0).random((n, 40), chunks=(50_000, -1))
    table = dd.from_dask_array(rows).map_partitions(
        lambda part: part.set_axis("s" + part.index.astype(str))
    )

    def arrays_in(value):
        if isinstance(value, dict):
            return arrays_in(list(value.values()))
        if isinstance(value, list | tuple):
            return [array for each in value for array in arrays_in(each)]
        return [np.asarray(value)]

    def counting(*futures, **options):
        gathered.extend(arrays_in(found := gather(*futures, **options)))
        return found

    monkeypatch.setattr(client, "gather", counting)
    fit = px.metric(table, **LANDMARKS)
    px.write(fit, tmp_path / "map.parquet")
    # What arrives is the landmarks and the pairs that the stress is sampled on.
    assert 0 < sum(len(each) for each in gathered if each.shape[1:] == (40,)) < n / 6
    assert 0 < sum(len(each) for each in gathered if each.shape[1:] == (3,)) < n / 6
    assert 0 < sum(each.size for each in gathered if each.dtype == object) < 2000
    gathered.clear()
    assert "400,000 objects" in repr(fit)
    assert not gathered
    assert fit.labels[n - 1] == "s399999"


def test_arrays_and_zarr_need_no_client(frame, tmp_path):
    values, expected = frame.to_numpy(), px.metric(frame.to_numpy(), **LANDMARKS)
    stored = zarr.create_array(tmp_path / "rows.zarr", data=values, chunks=(900, 2))
    lazy = da.from_array(values, ((1, 0, 2999, 2000), (2, 3)))
    for data in lazy, lazy[lazy[:, 0] > -1], stored, px.read(tmp_path / "rows.zarr"):
        assert_same_points(px.metric(data, **LANDMARKS).coordinates, expected.coordinates)


def test_exact_scaling_of_many_rows_computes_their_distances_in_blocks(frame, monkeypatch):
    monkeypatch.setattr(features, "EXACT_UP_TO", 100)
    monkeypatch.setattr(features, "BLOCK_SIDE", 1000)
    few = frame[:2500]
    found = px.classical(lazy_frame(few), distance="manhattan", solver="exact")
    assert_same_points(found.coordinates, px.classical(few, distance="manhattan").coordinates)


def test_distances_of_dask_features_are_lazy(frame):
    matrix = px.distances(lazy_frame(frame[:50]), "manhattan", block=16)
    assert isinstance(matrix.values, da.Array)
    np.testing.assert_allclose(matrix.to_numpy(), cdist(frame[:50], frame[:50], "cityblock"))
    assert px.classical(matrix).labels == tuple(frame.index[:50])


def test_a_square_frame_is_a_matrix_joined_by_label(frame):
    matrix = px.distances(frame[:9]).to_frame()
    found = px.classical(lazy_frame(matrix.iloc[:, ::-1]))
    pd.testing.assert_frame_equal(
        found.to_frame(), px.classical(matrix).to_frame().rename_axis("label")
    )


def test_a_symmetric_map_takes_its_signs_from_the_labels():
    grid = np.indices((80, 50)).reshape(2, -1).T[np.random.default_rng(0).permutation(4000)]
    table = pd.DataFrame(grid, [f"p{i * 7 % 4000 + 1000}" for i in range(1, 4001)])
    for data in table, table.reset_index(drop=True):
        assert_same_points(
            px.classical(lazy_frame(data)).coordinates, px.classical(data).coordinates
        )


def test_a_function_serves_as_the_distance(frame):
    options = {"distance": lambda a, b: abs(a - b).max(), "landmarks": 12, "starts": 1}
    found = px.metric(lazy_frame(frame[:90]), **options)
    assert_same_points(found.coordinates, px.metric(frame[:90], **options).coordinates)


def test_a_worker_names_a_bad_row_by_its_label(client, frame):
    bad = frame.copy()
    bad.loc["s4321", "b"] = np.nan
    with pytest.raises(px.InputError, match=r"missing value \(NaN\) in row 's4321'"):
        px.classical(lazy_frame(bad))


def test_a_label_repeated_in_another_partition_is_refused(frame, monkeypatch):
    monkeypatch.setattr(lazy_rows, "_HASHES_AT_ONCE", 2000)
    with pytest.raises(px.InputError, match="the label 's3' is repeated"):
        px.classical(lazy_frame(frame.rename(index={"s4000": "s3"})))


def test_an_index_that_restarts_in_each_partition_is_no_label(frame):
    table = lazy_frame(frame).reset_index(drop=True)
    assert px.classical(table).labels[4999] == "4999"


def test_categories_are_refused_rather_than_dropped_or_gathered(frame):
    for data, options in (frame.assign(site="north"), None), (frame, {"nominal": "a"}):
        with pytest.raises(px.InputError, match="stays in its partitions"):
            px.metric(lazy_frame(data), distance="gower", distance_options=options)
