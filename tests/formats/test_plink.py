"""PLINK's matrices, whose labels lie in a second file."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

import proximap as px

LINE = squareform(pdist([[0], [1], [3], [7]]))
TRIANGLE = "1\n3\t2\n7\t6\t4\n"


@pytest.fixture
def plink(read, tmp_path):
    def plink(text, *samples):
        (tmp_path / "x.mdist.id").write_text("".join(f"{each}\n" for each in samples))
        return read(text, name="x.mdist")

    return plink


def test_only_repeated_iids_take_their_family(plink):
    with pytest.warns(px.ProximapWarning, match="IID '1' is repeated.*'F1_1'"):
        matrix = plink(TRIANGLE, "F1 1", "F1 2", "F2 1", "F2 3")
    assert matrix.labels == ("F1_1", "2", "F2_1", "3")
    assert_array_equal(matrix.to_numpy(), LINE)


def test_new_samples_may_share_an_iid(plink):
    fit = px.classical(plink("1\n3\t2\n", "P a", "P b", "P c"), k=1)
    with pytest.warns(px.ProximapWarning, match="repeated"):
        merged = plink(TRIANGLE + "4\t3\t1\t3\n", "P a", "P b", "P c", "F1 kid", "F2 kid")
    placed = fit.place(merged)
    assert placed.labels == ("F1_kid", "F2_kid")
    assert_allclose(abs(placed.coordinates - fit.coordinates[0]), [[7], [4]])


def test_a_lost_line_is_refused(plink):
    with pytest.raises(px.InputError, match="whole"):
        plink("1\n3\t2\n", "P a", "P b", "P c", "P d")


def test_an_absent_id_file_is_named(read):
    with pytest.warns(px.ProximapWarning, match=r"no x\.mdist\.id beside.*by position"):
        assert_array_equal(read(TRIANGLE, name="x.mdist").to_numpy(), LINE)


@pytest.mark.parametrize("name", ["x.mdist", "x.mibs", "x.dist"])
def test_the_id_file_is_not_the_matrix(read, name):
    with pytest.raises(px.InputError, match=f"Give the matrix, {name}, and keep"):
        read("F1\t1\nF1\t2\nF2\t3\n", name=f"{name}.id")
