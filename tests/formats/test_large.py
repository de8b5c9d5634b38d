"""The typed-column path for large text, and Parquet tables that stay on disk."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from oracles import CITIES
from scipy.spatial.distance import pdist, squareform

import proximap as px
from proximap._data.rows import map_rows
from proximap._formats import columnar, parquet, parquet_rows, wide_rows

POINTS = np.random.default_rng(0).normal(size=(9000, 40))
SQUARE = squareform(pdist(POINTS[:260]))
NAMES = [f"s{i}" for i in range(260)]
FRAME = pd.DataFrame(SQUARE, NAMES, NAMES)
LOWER = "".join(
    "\t".join([NAMES[i], *map(repr, SQUARE[i, : i + 1].tolist())]) + "\n" for i in range(260)
)


@pytest.fixture(params=["narrow", "wide"])
def typed_only(monkeypatch, request):
    monkeypatch.delattr(columnar, "all_rows")
    if request.param == "wide":
        monkeypatch.setattr(columnar, "_WIDE_COLUMNS", 2)
        monkeypatch.setattr(wide_rows, "_PIECE_BYTES", 50_000)
        monkeypatch.setattr("proximap._formats.request._CHUNK_BYTES", 100_000)


@pytest.mark.parametrize(
    "text",
    [
        lambda: FRAME.to_csv(sep="\t"),
        lambda: FRAME.to_csv(sep=";", decimal=",", lineterminator="\r\n"),
        lambda: FRAME.to_csv(sep=" ", index_label=False, quoting=2),
        lambda: FRAME.to_csv(sep=" ").replace(" ", "   "),
        lambda: FRAME.to_csv(lineterminator="\n").replace("\n", ",\n"),
        lambda: f"Table 1\n\n{FRAME.to_csv()}\nSource: a model\n",
        lambda: FRAME.to_csv().replace("\ns99,", "\n,,,\n \n# checked\ns99,"),
        lambda: FRAME.to_csv().replace("\ns99,", f"\n{',' * 260}\ns99,"),
        lambda: FRAME.where(np.tri(260, dtype=bool)).to_csv(),
        lambda: FRAME.where(np.tri(260, dtype=bool).T).to_csv(),
        lambda: LOWER,
    ],
)
def test_matrices(read, typed_only, text):
    matrix = read(text())
    assert list(matrix.labels) == NAMES
    assert_array_equal(matrix.to_numpy(), SQUARE)


@pytest.mark.parametrize(
    "labels", [None, [f"{i:05}" for i in range(1100)], [f'Zürich "{i}"' for i in range(1100)]]
)
def test_a_wide_matrix_is_read_by_rows(read, monkeypatch, labels):
    monkeypatch.delattr(columnar, "_by_columns")
    square = squareform(pdist(POINTS[:1100]))
    square[500, 700] = square[700, 500] = square[-1, 600] = square[600, -1] = np.nan
    frame = pd.DataFrame(square, labels, labels)
    matrix = read(frame.to_csv(header=bool(labels), index=bool(labels)).rstrip())
    assert_array_equal(matrix.to_numpy(), square)
    assert labels is None or list(matrix.labels) == labels


def test_a_short_line_and_a_long_one_do_not_cancel(read, monkeypatch):
    monkeypatch.setattr(columnar, "_WIDE_COLUMNS", 2)
    lines = pd.DataFrame(POINTS).add_prefix("x").to_csv(index=False).split("\n")
    lines[100], _, moved = lines[100].rpartition(",")
    lines[101] = f"{moved},{lines[101]}"
    with pytest.raises(px.InputError, match=r"row 10[12] has"):
        read("\n".join(lines))


def test_a_bare_triangle(read, typed_only):
    text = "".join("\t".join(map(repr, SQUARE[i, :i].tolist())) + "\n" for i in range(1, 260))
    assert_array_equal(read(text, "dissimilarity").to_numpy(), SQUARE)


def test_a_table_with_text_gaps_and_numeric_labels(read, typed_only):
    values = np.where(POINTS > 3, np.nan, POINTS)
    frame = pd.DataFrame(values, [f"{i:05}" for i in range(9000)]).add_prefix("x")
    table = read(frame.assign(soil=[None] * 4500 + ["wet, cold"] * 4490 + [None] * 10).to_csv())
    assert (table.labels[7], table.text["soil"][5000], table.text["soil"][0]) == (
        "00007",
        "wet, cold",
        None,
    )
    assert_array_equal(table.values, values)


def test_decimals_first_seen_in_the_middle(read, typed_only):
    rows = [f"s{i};7;3;average" for i in range(20_000)]
    rows[9000:9002] = "a;1.250;3;good", "b;0.5;3;good"
    table = read("\n".join(["id;x;y;grade", *rows]))
    assert (len(table), table.values[9000:9002, 0].tolist()) == (20_000, [1.25, 0.5])


def test_faults_in_the_middle_are_named(read, typed_only):
    text = FRAME.to_csv()
    with pytest.raises(px.InputError, match="row 101, column 's0' holds 'about"):
        read(text.replace("\ns99,", "\ns99,about "))
    with pytest.raises(px.InputError, match="row 261 has"):
        read(text[:-100])


def test_small_files_load_no_heavy_library():
    heavy = "{'pandas', 'pyarrow', 'scipy', 'numba'} & set(sys.modules)"
    code = f"import sys, proximap as px; px.read(sys.argv[1]); sys.exit(len({heavy}))"
    assert subprocess.run([sys.executable, "-c", code, CITIES]).returncode == 0


def test_parquet_from_pandas(tmp_path):
    FRAME.to_parquet(tmp_path / "matrix.parquet")
    matrix = px.read(tmp_path / "matrix.parquet")
    assert (matrix.kind, list(matrix.labels)) == ("dissimilarity", NAMES)
    assert_array_equal(matrix.values, SQUARE)
    columns = {"x": [1.5, None, 2], "n": [4, 9, 1], "ok": [True, False, True], "soil": list("aab")}
    pd.DataFrame(columns, pd.Index([7, 3, 5], name="plant")).to_parquet(tmp_path / "table.parquet")
    table = px.read(tmp_path / "table.parquet")
    assert (table.labels, table.text["soil"].tolist()) == (("7", "3", "5"), list("aab"))
    assert_array_equal(table.values, [[1.5, 4, 1], [np.nan, 9, 0], [2, 1, 1]])


@pytest.mark.parametrize("form", ["columns", "list", "fixed list"])
@pytest.mark.parametrize("parts", [1, 12])
def test_large_parquet_is_read_in_batches(tmp_path, monkeypatch, form, parts):
    monkeypatch.setattr(parquet, "LARGE_CELLS", 1000)
    monkeypatch.setattr(parquet_rows, "_BATCH_CELLS", 20_000)
    values = POINTS.astype(np.float32)
    if form == "columns":
        columns = {f"x{j}": column for j, column in enumerate(values.T)}
    else:
        columns = {
            "vector": pa.array(list(values), pa.list_(pa.float32(), 40 if form != "list" else -1))
        }
    whole = pa.table({"id": np.arange(9000), **columns})
    for part in range(parts):
        rows = whole.slice(part * 9000 // parts, 9000 // parts)
        pq.write_table(rows, tmp_path / f"part.{part}.parquet")
    table = px.read(tmp_path)
    store, chosen = table.values, np.array([8999, 3, 4000, 3])
    assert isinstance(store, parquet_rows.ParquetRows)
    assert (store.shape, store.dtype, table.labels[-1]) == (values.shape, np.float32, "8999")
    assert_array_equal(store[chosen], values[chosen])
    assert_array_equal(store[700:1600], values[700:1600])
    blocks, starts = zip(*map_rows(store, lambda block, start: (block, start)), strict=True)
    assert_array_equal(np.vstack(blocks), values)
    assert_array_equal(np.diff([*starts, 9000]), list(map(len, blocks)))


def test_lists_of_unequal_length_are_refused(tmp_path):
    pq.write_table(
        pa.table({"vector": [[1.0, 2.0], [3.0], [4.0, 5.0, 6.0]]}), tmp_path / "x.parquet"
    )
    with pytest.raises(px.InputError, match="differ in length"):
        px.read(tmp_path / "x.parquet")
