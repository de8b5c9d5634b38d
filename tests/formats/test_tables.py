"""Tables of objects: their labels, their text columns and their gaps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import proximap as px

VALUES = [[1.5, 20], [2.5, 10], [0.5, 40], [4.5, 30]]
BARE = "1.5,20\n2.5,10\n0.5,40\n4.5,30\n"
ROWS = "p,1.5,20\nq,2.5,10\nr,0.5,40\ns,4.5,30\n"


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (BARE, "0123"),
        ("x,y\n" + BARE, "0123"),
        ("0,1\n" + BARE.replace("0\n", "0.0\n"), "0123"),
        ("# x y\n" + BARE.replace(",", " "), "0123"),
        ("# x,y\n" + BARE, "0123"),
        (ROWS, "pqrs"),
        ("x,y\n" + ROWS, "pqrs"),
        ("x,y,\n" + ROWS, "pqrs"),
        ("town,x,y\n" + ROWS, "pqrs"),
        ("town,1990,2000\n" + ROWS, "pqrs"),
        ("town,x,y\n,cm,kg\n" + ROWS + "Mean,2.25,25\n", "pqrs"),
        ("town,x,y\n-,-,-\n" + ROWS, "pqrs"),
        ("Survey of 2020\nSite:,north\n\ntown,x,y\n" + ROWS + "\nChecked by hand\n", "pqrs"),
        (",Sizes,\ntown,x,y\n" + ROWS, "pqrs"),
        ("x,y,name\n1.5,20,p\n2.5,10,q\n0.5,40,r\n4.5,30,s\n", "pqrs"),
        ("Sample ID,x,y\n7,1.5,20\n3,2.5,10\n9,0.5,40\n1,4.5,30\n", "7391"),
        (",0,1\n0,1.5,20\n1,2.5,10\n2,0.5,40\n3,4.5,30\n", "0123"),
        ("#id,x,y\n#1,1.5,20\n#2,2.5,10\n#3,0.5,40\n#4,4.5,30\n", ["#1", "#2", "#3", "#4"]),
    ],
)
def test_layouts(read, text, labels):
    table = read(text)
    assert (table.kind, list(table.labels)) == ("features", list(labels))
    assert_array_equal(table.to_numpy(), VALUES)


def test_text_and_classes_are_kept_but_are_not_features(read):
    table = read("label,x,soil,y\n1,1.5,wet,20\n0,2.5,,10\n1,0.5,dry,40\n0,4.5,wet,30\n")
    assert (table.names, table.columns) == (("label", "x", "soil", "y"), ("x", "y"))
    assert table.text["soil"].tolist() == ["wet", None, "dry", "wet"]


def test_a_column_that_counts_the_rows_is_refused(read):
    text = "x,run,y\n1.5,1,20\n2.5,2,10\n0.5,3,40\n4.5,4,30\n"
    with pytest.raises(px.InputError, match=r"'run' just counts.*--label-column.*--ignore"):
        read(text, "features")
    assert read(text, label_column="run").labels == tuple("1234")
    assert_array_equal(read(text, ignore=["run"]).to_numpy(), VALUES)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,x,y\n" + ROWS.replace("q", "p"), {}, "'p' is repeated"),
        ("id,x,y\n" + ROWS.replace("q", ""), {}, "row 3 has no label"),
        ("id,x,y\n" + ROWS.replace("10", "<5"), {}, "row 3, column 'y' holds '<5'"),
        ("id,x,y\n" + ROWS.replace("q,", "q,1,"), {}, "row 3 has 4 cells"),
        ("id,x,y\n" + ROWS, {"ignore": ["z"]}, "no column 'z'"),
        ("id,x,y\n" + ROWS, {"kind": "dissimilarity"}, "not a square"),
        ("id,x,y\n" + ROWS, {"sheet": "a"}, "--sheet"),
        ("id,x,y\n" + ROWS.replace("r,", '"r,'), {}, "never closes"),
        ("id,site\na,Rome\nb,Paris, Texas\nc,Oslo\n", {}, "row 3 has 3 cells"),
        ("OTU,x,y\n" + ROWS, {}, "--transpose"),
    ],
)
def test_refusals(read, text, options, message):
    with pytest.raises(px.InputError, match=message):
        read(text, **options)


def test_numbered_columns_of_counts_are_not_a_row(read):
    counts = np.random.default_rng(0).poisson(1, size=(30, 8))
    assert_array_equal(read(pd.DataFrame(counts).to_csv(index=False)).values, counts)


def test_transpose(read):
    table = read("gene,p,q,r,s\nx,1.5,2.5,0.5,4.5\ny,20,10,40,30\n", transpose=True)
    assert (table.labels, table.columns) == (tuple("pqrs"), ("x", "y"))
    assert_array_equal(table.to_numpy(), VALUES)


def test_new_objects_keep_their_gaps_and_column_names(read):
    table = read(",10,20,30\nnew,1,,3\n", "features")
    assert (table.labels, table.columns) == (("new",), ("10", "20", "30"))
    assert_array_equal(table.to_numpy(), [[1, np.nan, 3]])


def test_a_matrix_can_be_taken_as_features(read):
    assert read(",a,b\na,0,1\nb,1,0\n", "features").columns == ("a", "b")


def test_two_text_columns_with_the_same_values_are_not_pairs(read):
    table = read("before,after,x\nyes,no,1.5\nno,no,2.5\nyes,yes,7\nno,yes,3\n")
    assert table.columns == ("x",)


def test_qiime_metadata(read):
    text = "#SampleID\tyear\tdepth\n#q2:types\tcategorical\t\n#s0\t1\t1\n"
    text += "s1\t2008\t3\ns2\t2009\ns3\t2009\t5\n"
    table = read(text)
    assert (table.kind, table.labels) == ("metadata", ("s1", "s2", "s3"))
    assert table.text["year"].tolist() == ["2008", "2009", "2009"]
    assert_array_equal(table.column("depth"), [3, np.nan, 5])


def test_metadata_may_mix_numbers_and_words(read):
    table = read("name,dose\na,1\nb,2\nc,high\n", "metadata")
    assert table.text["dose"].tolist() == ["1", "2", "high"]


def test_mothur_counts_leave_out_their_bookkeeping(read):
    table = read(
        "label\tGroup\tnumOtus\tOtu1\tOtu2\n0.03\ta\t2\t5\t0\n0.03\tb\t2\t1\t9\n0.03\tc\t2\t1\t3\n"
    )
    assert (table.labels, table.columns) == (("a", "b", "c"), ("Otu1", "Otu2"))


def test_true_and_false_are_presences(read):
    assert read(",x,y\na,True,False\nb,True,True\nc,False,True\n").values[0].tolist() == [1, 0]


@pytest.mark.parametrize("separator", ";| ")
def test_a_decimal_comma_after_text_columns_is_no_separator(read, separator):
    table = read("id;soil;use;pH\na;clay;hay;5,1\nb;sand;hay;6,3\n".replace(";", separator))
    assert (table.labels, table.column("pH").tolist()) == (("a", "b"), [5.1, 6.3])
    pairs = read("a;b;distance\nx;y;1,5\nx;z;3,25\ny;z;2\n".replace(";", separator))
    assert pairs.to_numpy()[0].tolist() == [0, 1.5, 3.25]


@pytest.mark.parametrize(
    "text",
    ["Bird counts\nSite 1,5\nSite 2,7\nSite 3,4\n", "id,n,taxon\na,5,k;p\nb,7,k;q\nc,4,k;r\n"],
)
def test_other_separators_inside_cells_leave_commas_in_charge(read, text):
    assert read(text).to_numpy().tolist() == [[5], [7], [4]]
