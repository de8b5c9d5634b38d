"""Names, refusals, new tables and stores."""

import subprocess
import sys
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from proximap import InputError
from proximap._data.archive import save
from proximap._data.coercion import as_table
from proximap._data.rows import stack_rows
from proximap._measures.measure import SAVED_CLASSES, fit_measure

layouts = pytest.mark.parametrize("layout", [np.asarray, csr_array], ids=["dense", "sparse"])


def labelled(values, columns="xyz", **changes):
    table = as_table(values)
    return replace(table, labels=tuple("abcdef"[: len(table)]), columns=tuple(columns), **changes)


class Store:
    """Rows that are read in blocks, and counted."""

    def __init__(self, values):
        self.values, self.shape, self.dtype, self.read = values, values.shape, values.dtype, 0

    def __getitem__(self, rows):
        self.read += len(self.values[rows])
        return self.values[rows]


@pytest.mark.parametrize(
    ("given", "name"),
    [
        (None, "euclidean"),
        ("L1", "manhattan"),
        ("Bray-Curtis", "braycurtis"),
        ("Ružička", "ruzicka"),
        ("robust.aitchison", "robust_aitchison"),
    ],
)
def test_aliases(counts, given, name):
    assert fit_measure(as_table(counts), given).name == name


def test_sequencing_tables_default_to_proportions(counts):
    table = replace(as_table(counts), sequencing_counts=True)
    assert fit_measure(table, None).description == "Bray-Curtis distance on proportions"
    assert fit_measure(table, "bray").description == "Bray-Curtis distance"
    rarefied = fit_measure(table, None, {"depth": "20"}, "rarefy")
    assert rarefied.description == "Bray-Curtis distance on counts rarefied to 20"


@layouts
@pytest.mark.parametrize(
    ("row", "names", "words"),
    [
        ([0, 0, 0], "bray cosine jaccard dice ruzicka kulczynski horn chord", "is zero"),
        ([0, 0, 0], "hellinger chisq robust_aitchison jensenshannon", "is zero"),
        ([1, -1, 2], "bray jaccard horn hellinger chisq aitchison jensenshannon", "negative"),
        ([1, 0, 2], "aitchison", "pseudocount"),
        ([0.1, 0.1, 0.1], "correlation", "equal"),
        ([1, np.nan, 2], "euclidean bray hamming mahalanobis", "gower"),
        ([1, -np.inf, 2], "euclidean canberra gower", "infinite"),
        ([np.nan] * 3, "gower", "missing"),
    ],
)
def test_undefined_rows_are_named(all_pairs, layout, row, names, words):
    table = labelled(layout(np.array([[1, 2, 3], row, [3, 1, 1], row], float)))
    for name in names.split():
        with pytest.raises(InputError, match=f"rows 'b', 'd'.*{words}|{words}.*rows 'b', 'd'"):
            all_pairs(table, name)


def test_a_bad_row_is_named_by_its_place_in_the_table(counts):
    measure, labels = fit_measure(as_table(counts), "cosine"), tuple("abcdef")
    block = np.vstack([counts[0], 0 * counts[0]])
    for method in measure.prepare, measure.embed:
        with pytest.raises(InputError, match="row 'c'"):
            method(block, labels, np.array([5, 2]))


def test_a_value_that_would_overflow_is_refused(prepared, counts):
    with pytest.raises(InputError, match=r"row '0'.*overflow"):
        prepared(fit_measure(as_table(counts), None), counts[:1] * 1e30, np.float32)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["euclid"], "one of euclidean, .*gower; not 'euclid'"),
        ([3], "one of euclidean"),
        (["cosine", {"p": 3}], "'p' is not among .* takes none"),
        (["cosine", "p=3"], "must map names"),
        (["minkowski", {"p": 0}], "positive number"),
        (["minkowski", {"p": 100}], "chebyshev"),
        (["aitchison", {"pseudocount": "some"}], "positive number"),
        (["mahalanobis"], "singular"),
        (["mahalanobis", {"VI": -np.eye(3)}], "semidefinite 3 × 3"),
        (["greatcircle"], "two numeric columns"),
        (["gower", {"nominal": "w"}], "no column 'w'"),
        (["gower", {"nominal": "x", "ordinal": "x"}], "both"),
        (["gower", {"ordinal": {"x": [1, 2]}}], "'4' in column 'x'"),
        (["gower", None, "zscore"], "own columns"),
        ([None, None, "normal"], "one of zscore"),
        ([None, {"depth": 7}, "rarefy"], "fewer than 7 counts in row 'a'"),
        ([None, None, "sqrt,rarefy"], "fraction"),
        ([lambda u, v: -1.0], "gave -1.0 for 'a' and 'b'"),
        ([lambda u, v: u - v], "one finite number"),
    ],
)
def test_bad_choices(all_pairs, arguments, words):
    with pytest.raises(InputError, match=words):
        all_pairs(labelled([[1, 2, 3], [4, 4, 1], [2, 0, 9]]), *arguments)


def test_other_refusals(all_pairs):
    words = pd.DataFrame({"size": ["S", "L"]})
    with pytest.raises(InputError, match=r"no numeric columns.*gower"):
        all_pairs(words, None)
    with pytest.raises(InputError, match="order of the text"):
        all_pairs(words, "gower", {"ordinal": ["size"]})
    with pytest.raises(InputError, match="row '1' is not on the globe"):
        all_pairs([[10, 20], [120, 30]], "greatcircle")
    with pytest.raises(InputError, match=r"needs about .* GB.*landmark"):
        all_pairs(np.zeros((3_000_000, 1)), None)


@layouts
def test_new_rows_are_matched_by_name_and_scaled_like_the_old(prepared, counts, layout):
    old, new = counts[:6, :3], counts[6:10, :3]
    measure = fit_measure(labelled(layout(old)), "manhattan", None, "zscore")
    rows, spread = prepared(measure, old), old.std(axis=0, ddof=1)
    for table in new, labelled(layout(new[:, ::-1]), "zyx"):
        found = measure.between(prepared(measure, table), rows)
        assert_allclose(found, cdist(new / spread, old / spread, "cityblock"), atol=1e-14)
    for table, words in [
        (labelled(new, "xyw"), "'z' is missing"),
        (labelled(counts[:2, :4], "xyzw"), "'w' .* not in the fitted table"),
        (as_table(new[:, :2]), "3 columns, but 2"),
    ]:
        with pytest.raises(InputError, match=words):
            measure.features(table)


@layouts
@pytest.mark.parametrize("name", [None, "euclidean", "jaccard", "hellinger", "jensenshannon"])
def test_unseen_features_count(prepared, all_pairs, layout, name):
    both = np.random.default_rng(0).integers(1, 9, (4, 70))
    both[:3, 60:] = both[3:, :5] = 0
    columns = [f"taxon{number}" for number in range(70)]
    old = labelled(layout(both[:3, :60]), columns[:60], sequencing_counts=True)
    new = labelled(layout(both[3:, :4:-1]), columns[:4:-1], sequencing_counts=True)
    expected = all_pairs(labelled(both, columns, sequencing_counts=True), name)[[2, 4, 5]]
    measure = fit_measure(old, name)
    found = measure.between(prepared(measure, new), prepared(measure, old))
    assert_allclose(found[0], expected, rtol=1e-13)
    if name == "hellinger":
        embedded = csr_array(measure.embed(measure.features(new)[:], new.labels, [0])).toarray()
        assert_allclose(embedded[0], np.sqrt(both[3, :60] / both[3].sum()))


@layouts
def test_unseen_features_are_refused_where_they_cannot_count(layout):
    old = labelled(layout([[1, 2, 0], [4, 4, 0]]), sequencing_counts=True)
    measure = fit_measure(old, "chisquare")
    assert measure.features(labelled(layout([[1, 0]]), "xw")).shape == (1, 3)
    with pytest.raises(InputError, match=r"'w'.*together"):
        measure.features(labelled(layout([[1, 1]]), "xw"))
    with pytest.raises(InputError, match=r"all zero in the fitted table .* row 'a'"):
        measure.prepare(layout([[1, 1, 1]]), ["a"], [0])
    with pytest.raises(InputError, match="No feature"):
        measure.features(labelled(layout([[1, 1]]), "vw"))


def test_gower_places_new_levels_and_caps_new_extremes(prepared):
    old = pd.DataFrame({"kind": ["a", "b"], "length": [0, 10]})
    new = pd.DataFrame({"length": [5, 50], "kind": ["b", "c"]})
    measure = fit_measure(as_table(old), "gower")
    found = measure.between(prepared(measure, new), prepared(measure, old))
    assert_allclose(found, [[0.75, 0.25], [1, 1]])


@pytest.mark.parametrize(
    ("name", "passes"), [("euclidean", 0), ("bray", 0), ("chisquare", 1), ("mahalanobis", 2)]
)
def test_a_store_is_read_only_as_needed(name, passes):
    x = np.random.default_rng(0).random((20_000, 3))
    table = replace(as_table(x), values=Store(x), columns=tuple("xyz"))
    measure = fit_measure(table, name)
    assert table.values.read == passes * len(x) + 256
    assert measure.features(table) is table.values
    turned = measure.features(replace(table, columns=tuple("zyx")))
    assert_array_equal(stack_rows(turned, lambda block, _: block, 3), x[:, ::-1])


def test_plain_euclidean_rows_are_not_copied():
    x = np.random.default_rng(0).random((9, 3))
    assert fit_measure(as_table(x), None).embed(x, (), range(9)) is x


def test_a_measure_holds_only_what_can_be_saved(tmp_path):
    measure = fit_measure(as_table(pd.DataFrame({"kind": ["a", "b"], "x": [0, 1]})), "gower")
    save(measure, tmp_path / "measure.zip")
    values = [getattr(measure, each.name) for each in fields(measure)]
    items = [item for value in values for item in (value if type(value) is tuple else [value])]
    assert {type(item) for item in items if is_dataclass(item)} < set(SAVED_CLASSES)


def test_names_conversions_and_embedding_need_no_compiler():
    program = """
import sys
from proximap._measures import measure, similarities
from proximap._data.coercion import as_table
table = as_table([[1.0, 2], [3, 1]])
measure.fit_measure(table, "hellinger").embed(table.values, table.labels, range(2))
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("distance", ["cosine", "gower"])
@pytest.mark.parametrize("kind", [np.array, list, tuple])
def test_a_column_of_vectors_is_told_how_to_become_a_table(distance, kind):
    rows = np.random.default_rng(0).normal(size=(4, 1200)).tolist()
    with pytest.raises(InputError, match=r"vector in each cell.*series\.tolist"):
        fit_measure(as_table(pd.Series(map(kind, rows)).to_frame()), distance)


def test_intervals_and_declared_vectors_are_classes():
    table = pd.DataFrame({"age": pd.cut([1, 7], [0, 5, 10]), "rgb": [(255, 0, 0), (0, 0, 255)]})
    measure = fit_measure(as_table(table), "gower", {"nominal": "rgb"})
    assert [len(each.levels) for each in measure.categories] == [2, 2]
