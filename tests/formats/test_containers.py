"""Workbooks, arrays and archives, whole and damaged."""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import proximap as px
from proximap._runtime import memory

SQUARE = np.array([[0, 1.5, 3], [1.5, 0, 2], [3, 2, 0]])
CELLS = [["nm", 434, 445, 465], [434, 0, 1.5, 3], [445, "1,5", 0, 2], [465, 3, "2", 0]]
TSV = "\ta\tb\tc\na\t0\t1.5\t3\nb\t1.5\t0\t2\nc\t3\t2\t0\n"


def saved(save, *arguments, **options):
    stream = io.BytesIO()
    save(stream, *arguments, **options)
    return stream.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, content in members.items():
            bundle.writestr(name, content)
    return stream.getvalue()


def open_document(rows):
    """The least that makes an .ods workbook of one sheet."""
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )

    def cell(value):
        typed = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={typed}>{text}</table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    manifest = f"<manifest:manifest {spaces}></manifest:manifest>"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": manifest, "content.xml": content})


def biom_hdf5(stream, indices=(0, 1, 1)):
    with h5py.File(stream, "w") as file:
        file["sample/ids"], file["observation/ids"] = ["a", "b"], ["x", "y"]
        for name, part in {"data": [5.0, 1, 2], "indices": indices, "indptr": [0, 2, 3]}.items():
            file[f"sample/matrix/{name}"] = part


BIOM = {
    "rows": [{"id": "x"}, {"id": "y"}],
    "columns": [{"id": "a"}, {"id": "b"}],
    "matrix_type": "dense",
    "data": [[5, 0], [1, 2]],
}
ARTIFACT = {"u/metadata.yaml": "type: DistanceMatrix", "u/data/distance-matrix.tsv": TSV}
MATRICES = {
    "xlsx": workbook(
        Notes=[["About"], ["Made in", 2020]], Data=[[], *([None, *row] for row in CELLS)]
    ),
    "xls": Path(__file__).with_name("square.xls").read_bytes(),  # CELLS, as xlwt saves them
    "ods": open_document(CELLS),
    "npy": saved(np.save, SQUARE),
    "condensed": saved(np.save, [1.5, 3, 2]),
    "npz": saved(np.savez_compressed, d=SQUARE, labels=list("abc")),
    "qza": zipped(ARTIFACT | {"u/provenance/data/metadata.tsv": "id\n"}),
    "zip": zipped({"d.tsv": TSV}),
    "gzip": gzip.compress(TSV.encode()),
    "bzip2": bz2.compress(TSV.encode(), 1),
    "xz": lzma.compress(TSV.encode()),
    "parquet": pd.DataFrame(SQUARE, list("abc"), list("abc")).to_parquet(),
}
TABLES = {"json": json.dumps(BIOM).encode(), "hdf5": saved(biom_hdf5)}


@pytest.mark.parametrize("form", MATRICES)
def test_content_tells_the_format(read, form):
    matrix = read(MATRICES[form], name="data.dist")
    assert matrix.kind == "dissimilarity"
    assert_array_equal(matrix.to_numpy(), SQUARE)


@pytest.mark.parametrize("form", TABLES)
def test_biom_samples_become_rows(read, form):
    table = read(TABLES[form])
    assert (table.labels, table.values.toarray().tolist()) == (("a", "b"), [[5, 1], [0, 2]])


@pytest.mark.parametrize("form", [*MATRICES, *TABLES])
def test_a_file_cut_short_is_refused(read, form):
    content = (MATRICES | TABLES)[form]
    for size in (3, 20, len(content) // 2, len(content) - 9):
        with pytest.raises(px.InputError):
            read(content[:size])


# Not HDF5, whose library can loop for ever on a damaged string heap.
@pytest.mark.parametrize("form", [*MATRICES, "json", "text"])
def test_damage_raises_nothing_but_input_error(read, form):
    random = np.random.default_rng(0)
    content = np.frombuffer((MATRICES | TABLES).get(form, TSV.encode()), np.uint8)
    refused = 30
    for _ in range(30):
        damaged = content.copy()
        damaged[random.integers(len(content), size=6)] = random.integers(256, size=6)
        with contextlib.suppress(px.InputError):
            read(damaged.tobytes())
            refused -= 1
    assert refused > 0


@pytest.mark.parametrize("form", ["xlsx", "xls", "ods"])
def test_a_workbooks_numbers_become_labels_as_typed(read, form):
    assert read(MATRICES[form], sheet="Data").labels == ("434", "445", "465")


def test_sheets(read):
    both = workbook(First=CELLS, Second=[["x", "y"], [1, 9], [5, 2], [4, 4]])
    with pytest.raises(px.InputError, match=r"'First', 'Second'.*--sheet"):
        read(both)
    assert read(both, sheet="Second").columns == read(both, sheet=2).columns == ("x", "y")
    with pytest.raises(px.InputError, match="#DIV/0!"):
        read(workbook(Data=[["x", "y"], [1, 9], [5, "#DIV/0!"], [4, 4]]))


def test_npy_is_mapped(read):
    assert isinstance(read(MATRICES["npy"]).values, np.memmap)


def test_sparse_npz_stays_sparse(read):
    assert read(saved(sparse.save_npz, sparse.csc_array(SQUARE[:2]))).values.nnz == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(np.save, np.array([{}, 1, 2], dtype=object)), "Cannot read"),
        (saved(np.savez, d=np.array([{}, 1, 2], dtype=object)), "Cannot read"),
        (saved(np.savez, one=SQUARE, other=SQUARE), "--sheet"),
        (saved(biom_hdf5, (0, 1, 99)), "Cannot read"),
        (zipped({"u/metadata.yaml": "type: Phylogeny[Rooted]"}), "Phylogeny"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "no known format"),
    ],
    ids=["pickled npy", "pickled npz", "two arrays", "bad index", "tree", "picture"],
)
def test_refusals(read, content, message):
    with pytest.raises(px.InputError, match=message):
        read(content)


def test_what_unpacks_to_more_than_fits_is_refused(read, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 1 << 20)
    vast = bytes(12 << 20)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    artifact = zipped(ARTIFACT | {"u/data/distance-matrix.tsv": vast})
    for content in (gzip.compress(vast, 1), artifact, saved(book.save)):
        with pytest.raises(px.InputError, match="of memory"):
            read(content)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(px.InputError, match=r"Cannot read .*absent\.csv"):
        px.read(tmp_path / "absent.csv")
