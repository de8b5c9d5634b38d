import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import cases, frame
from scipy.spatial.distance import squareform

import proximap as px
from proximap._data.matrix import PairList
from proximap._measures.similarities import CONVERSIONS, converted_alike

LABELS = tuple("abcd")


@cases("sim2diss")
def test_smacof(case):
    table, method = frame(case["data"][0]), case["settings"]["method"]
    expected = np.array(case["results"]["matrix"], dtype=float)
    np.fill_diagonal(expected, 0)
    if np.isnan(expected).any():  # a division by zero
        with pytest.raises(px.InputError, match="infinite"):
            px.from_similarities(table, method)
    else:
        assert_allclose(px.from_similarities(table, method).to_numpy(), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("7", [6.8, 6.5, 6.2]),
        ("percent", [0.998, 0.995, 0.992]),
        ("reverse", [0.8, 0.5, 0.2]),
        ("corr", np.sqrt([0.8, 0.5, 0.2])),
        ("log", np.log([4, 1.6, 1])),
        ("probability", np.arcsin([0.2, 0.5, 0.8]) ** -0.5),
        ("gravity", np.sqrt([0.7 * 1.0 / 0.6, 0.7 * 1.3 / 1.5, 1.0 * 1.3 / 2.4])),
        ("ranks", [5.5, 3.5, 1.5]),
    ],
)
def test_formulas(method, expected):
    assert_allclose(px.from_similarities([0.2, 0.5, 0.8], method).values, expected)


@pytest.mark.parametrize("method", CONVERSIONS)
def test_every_storage_gives_the_same_and_is_kept(method):
    condensed = np.array([0.2, 0.5, np.nan, 0.5, 0.9, 0.1])
    square = squareform(condensed, checks=False) + np.diag([np.nan] * 4)
    pairs = PairList.averaging(*np.triu_indices(4, 1), condensed, 4)
    expected = px.from_similarities(square, method).to_numpy()
    assert np.isnan(expected).sum() == 2 and not expected.diagonal().any()
    for values in condensed, pairs, np.array([square, square]):
        converted = px.from_similarities(px.Matrix("similarity", values, LABELS), method)
        assert type(converted.values) is type(values)
        for matrix in converted.to_numpy().reshape(-1, 4, 4):
            assert_allclose(matrix, expected)
    assert np.isnan(square.diagonal()).all()


def test_what_is_known_about_the_matrix_is_kept():
    values = np.array([[100, 90], [80, 100]])
    given = px.Matrix(
        "similarity", values, ("a", "b"), "ani.txt", ("Read.",), 0.01, True, "percent"
    )
    result = px.from_similarities(given, "percent")
    assert_array_equal(result.values, [[0, 0.1], [0.2, 0]])
    assert (result.kind, result.labels, result.origin) == ("dissimilarity", ("a", "b"), "ani.txt")
    assert result.absent_means_far and result.conversion is None and result.rounding == 1e-4
    assert result.notes[0] == "Read." and "1 - s/100" in result.notes[1]


def test_rounding_does_not_become_asymmetry_or_a_refusal():
    printed = px.Matrix(
        "similarity", np.array([[1, 0.9998], [0.9999, 1]]), ("a", "b"), rounding=1e-4
    )
    values = px.from_similarities(printed, "correlation").values
    assert values[0, 1] == values[1, 0] == pytest.approx(np.sqrt(1.5e-4))
    assert px.from_similarities([1 + 2e-16, 0, 0], "correlation").values.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("value", "method"),
    [(8, 7), (1.5, "correlation"), (0, "reciprocal"), (-0.5, "log"), (np.inf, "reverse")],
)
def test_an_impossible_result_names_the_pair(value, method):
    table = pd.DataFrame(squareform([0.5, 0.5, value]), index=list("abc"), columns=list("abc"))
    for data in table, px.Matrix("similarity", squareform(table), tuple("abc")):
        with pytest.raises(px.InputError, match=f"'b' and 'c' have the similarity {value}"):
            px.from_similarities(data, method)


@pytest.mark.parametrize("method", ["invert", None, True, np.nan])
def test_an_unknown_method_lists_the_known(method):
    with pytest.raises(px.InputError, match="complement, percent"):
        px.from_similarities([0.5], method)


@pytest.mark.parametrize("method", CONVERSIONS)
def test_new_similarities_are_converted_alike_only_where_other_pairs_do_not_matter(method):
    one, other = np.array([0.5, 0.2, 0.7]), np.array([0.5, 0.6, 0.95])
    first, second = (px.from_similarities(each, method).values[0] for each in (one, other))
    if first == second:
        assert converted_alike(one[:1], method, "the new objects") == [first]
    else:
        with pytest.raises(px.InputError, match="depends on all of them"):
            converted_alike(one[:1], method, "the new objects")
