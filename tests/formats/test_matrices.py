"""One matrix in the many ways that people and programs lay it out."""

import gzip
import io
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import squareform

import proximap as px

LINE = squareform([1, 3, 7, 2, 6, 4.0])  # points at 0, 1, 3 and 7
ROWS = "a,0,1,3,7\nb,1,0,2,6\nc,3,2,0,4\nd,7,6,4,0\n"
FULL = ",a,b,c,d\n" + ROWS
BARE = "0,1,3,7\n1,0,2,6\n3,2,0,4\n7,6,4,0\n"
NUMBERED = "10,0,1,3,7\n30,1,0,2,6\n20,3,2,0,4\n40,7,6,4,0\n"
ABCD = tuple("abcd")

LABELLED = {
    "plain": FULL,
    "no header": ROWS,
    "no row labels": "a,b,c,d\n" + BARE,
    "short header": "a,b,c,d\n" + ROWS,
    "short header, padded": "a,b,c,d,\n" + ROWS,
    "spaces": "   a  b  c  d\n" + ROWS.replace(",", "   "),
    "tabs and spaces": "\ta b c d\na\t0 1 3 7\nb\t1 0 2 6\nc\t3 2 0 4\nd\t7 6 4 0\n",
    "semicolons": "sep=;\n" + FULL.replace(",", ";").replace("7", "7,0"),
    "markdown": "| |a|b|c|d|\n|---|---|---|---|---|\n"
    + "".join(f"|{row}|\n" for row in ROWS.replace(",", "|").split()),
    "old line ends": FULL.replace("\n", "\r"),
    "titles and notes": f"Table 2\nMade:,2020\n\n{FULL}\nSource: a survey, 1999\n",
    "title with spaces": "Table 2: road distances between four towns\n" + FULL.replace(",", " "),
    "offset": ",,,,,,\n" + "".join(f",{row},\n" for row in FULL.split()),
    "totals": FULL + "Total,11,9,9,17\n",
    "units": ",a,b,c,d\n,km,km,km,km\n" + ROWS,
    "comments": "# made by hand\n,a,b,c,d\n" + ROWS.replace("c,", "# checked\nc,"),
    "columns shuffled": ",d,a,c,b\na,7,0,3,1\nb,6,1,2,0\nc,4,3,0,2\nd,0,7,4,6\n",
    "header in capitals": ",A,B,C,D\n" + ROWS,
    "columns numbered": ",V1,V2,V3,V4\n" + ROWS,
    "row numbers too": ",town,a,b,c,d\n"
    + "".join(f"{i},{r}\n" for i, r in enumerate(ROWS.split())),
    "remarks": ",a,b,c,d,remarks\n"
    + ROWS.replace("0,2,6", "0,2,6,seen")
    .replace("7\n", "7,\n")
    .replace("4\n", "4,\n")
    .replace("0\n", "0,\n"),
    "lower": ",a,b,c,d\na,0,,,\nb,1,0,,\nc,3,2,0,\nd,7,6,4,0\n",
    "lower, ragged": "a,0\nb,1,0\nc,3,2,0\nd,7,6,4,0\n",
    "lower, under a title": "Towns\na,0\nb,1,0\nc,3,2,0\nd,7,6,4,0\n",
    "lower, with zeros above": ",a,b,c,d\na,0,0,0,0\nb,1,0,0,0\nc,3,2,0,0\nd,7,6,4,0\n",
    "upper": ",a,b,c,d\na,0,1,3,7\nb,NA,0,2,6\nc,NA,NA,0,4\nd,NA,NA,NA,0\n",
    "upper, flush left": "a b c d\na 0 1 3 7\nb 0 2 6\nc 0 4\nd 0\n",
    "pairs": "from,to,km\na,b,1\na,c,3\nd,a,7\nb,c,2\nb,d,6\nc,d,4\n",
    "mothur": "a b 1\na c 3\na d 7\nb c 2\nb d 6\nc d 4\n",
    "stacked by pandas": ",level_0,level_1,0\n"
    + "".join(f"{4 * i + j},{ABCD[i]},{ABCD[j]},{LINE[i, j]}\n" for i, j in np.ndindex(4, 4)),
    "melted by R": '"","Var1","Var2","value"\n'
    + "".join(f"{4 * i + j + 1},{ABCD[i]},{ABCD[j]},{LINE[i, j]}\n" for i, j in np.ndindex(4, 4)),
    "phylip": " 4\n" + ROWS.replace(",", " "),
    "phylip, lower": "4\na\nb 1\nc 3 2\nd 7 6\n 4\n",
    "phylip, upper": "4\na 1 3 7\nb 2 6\nc 4\nd\n",
    "nexus": "#nexus\nbegin taxa; taxlabels a 'b' c d; end;\nbegin distances; [x;y]\n"
    "format triangle=upper nodiagonal nolabels; matrix 1 3 7 2 6 4; end;",
    "nexus, interleaved": "#NEXUS\nBEGIN distances;\nDIMENSIONS ntax=4;\n"
    "FORMAT labels=left diagonal triangle=both interleave;\nMATRIX\n"
    "[1] a 0 1\nb 1 0\nc 3 2\nd 7 6\n\na 3 7\nb 2 6\nc 0 4\nd 4 0\n;\nEND;",
    "mega": "#MEGA\n!Title x;\n!Format DataFormat=UpperRight;\n#a\n#b_{north}\n"
    "#c\n#d\n1 3 7\n2 6\n4",
}
WITHOUT_DIAGONAL = {
    "square": ",a,b,c,d\na,,1,3,7\nb,1,,2,6\nc,3,2,,4\nd,7,6,4,\n",
    "dashes": ",a,b,c,d\na,-,,,\nb,1,-,,\nc,3,2,-,\nd,7,6,4,-\n",
    "crosses": ",a,b,c,d\na,x,1,3,7\nb,,x,2,6\nc,,,x,4\nd,,,,x\n",
    "lower": ",a,b,c\nb,1,,\nc,3,2,\nd,7,6,4\n",
    "lower, all rows": ",a,b,c\na,,,\nb,1,,\nc,3,2,\nd,7,6,4\n",
    "lower, as R prints it": "  a b c\nb 1\nc 3 2\nd 7 6 4\n",
    "lower, no header": "a\nb,1\nc,3,2\nd,7,6,4\n",
    "lower, no row labels": "a,b,c,d\n,,,\n1,,,\n3,2,,\n7,6,4,\n",
    "upper": ",b,c,d\na,1,3,7\nb,,2,6\nc,,,4\n",
    "upper, no header": "a,,1,3,7\nb,,,2,6\nc,,,,4\nd,,,,\n",
    "pairs": "a,b,value\na,b,1\na,c,3\na,d,7\nb,c,2\nb,d,6\nc,d,4\n",
}


@pytest.mark.parametrize("layout", LABELLED)
def test_labelled_layouts(read, layout):
    matrix = read(LABELLED[layout])
    assert (matrix.kind, matrix.labels) == ("dissimilarity", ABCD)
    assert_array_equal(matrix.to_numpy(), LINE)


@pytest.mark.parametrize("layout", WITHOUT_DIAGONAL)
def test_no_diagonal_needs_the_kind_or_a_title(read, layout):
    text = WITHOUT_DIAGONAL[layout]
    for title in ("", "Table 1 - Ratings\n\n"):
        with pytest.raises(px.InputError, match="--kind"):
            read(title + text)
    for matrix in (read(text, "dissimilarity"), read("Distances in the north\n\n" + text)):
        assert (matrix.kind, matrix.labels) == ("dissimilarity", ABCD)
        assert_array_equal(matrix.to_numpy(), LINE)
    similar = read("Mean similarity ratings\n\n" + text)
    assert similar.kind == "similarity"
    assert_array_equal(similar.to_numpy(), np.where(np.eye(4), np.nan, LINE))


@pytest.mark.parametrize(
    "text",
    [
        "1\n3 2\n7 6 4\n",
        "1,,\n3,2,\n7,6,4\n",
        "1 3 7\n2 6\n4\n",
        ",1,3,7\n,,2,6\n,,,4\n",
        "0\n1 0\n3 2 0\n7 6 4 0\n",
        "1\n3\n7\n2\n6\n4\n",
        "0 1 1\n0 2 3\n0 3 7\n1 2 2\n1 3 6\n2 3 4\n",
        BARE,
        "0,1,2,3\n" + BARE,
        ",0,1,2,3\n0,0,1,3,7\n1,1,0,2,6\n2,3,2,0,4\n3,7,6,4,0\n",
    ],
)
def test_bare_numbers(read, text):
    assert_array_equal(read(text, "dissimilarity").to_numpy(), LINE)


@pytest.mark.parametrize(
    "header",
    [",10,30,20,40", "10,30,20,40", "nm,10,30,20,40", ",X10,X30,X20,X40", ",10.0,30.0,20.0,40.0"],
)
def test_numbers_as_labels(read, header):
    matrix = read(f"{header}\n{NUMBERED}")
    assert matrix.labels == ("10", "30", "20", "40")
    assert_array_equal(matrix.to_numpy(), LINE)


@pytest.mark.parametrize("corner", ["", "label", "town"])
def test_labels_stay_text(read, corner):
    labels = ("001", "1", "NA", "1e3", "Zürich", "北京")
    rows = [[label, *(str(abs(i - j)) for j in range(6))] for i, label in enumerate(labels)]
    assert read("\n".join(map(",".join, [[corner, *labels], *rows]))).labels == labels
    assert read(f"{corner},x\n" + "".join(f"{label},2.5\n" for label in labels)).labels == labels


def test_unquoted_labels_with_spaces(read):
    text = "New York Rome Oslo\nNew York 0 1 3\nRome 1 0 2\nOslo 3 2 0\n"
    assert read(text).labels == ("New York", "Rome", "Oslo")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FULL.replace("c,3,2,0,4\n", ""), "no row for 'c'"),
        (FULL.replace("d,7,6,4,0\n", ""), "no row for 'd'"),
        (FULL.replace("\nb,", "\nbb,"), "no row for 'b'"),
        (LABELLED["lower"].replace("\na,", "\nz,"), "no row for 'a'"),
        (LABELLED["lower"].replace("d,7,6,4,0\n", ""), "no row for 'd'"),
        (BARE.replace("7,6,4,0\n", ""), "lost a row"),
        (BARE.replace("1,0,2,6\n", ""), "lost a row"),
        (FULL[:-5], "row 5 has 3 cells"),
        (LABELLED["lower, ragged"][:-5], "whole"),
        (FULL.replace("b", "a"), "'a' is repeated"),
        (FULL.replace("2,6", "2,six"), "row 3, column 'd' holds 'six'"),
        (",x,y,z\na,5,0,2\nb,1,3,9\nc,4,4,1\n", "--kind"),
        ("5,0,2\n1,3,9\n4,4,1\n", "--kind"),
        (";a;b\na;0;1.250\nb;1.250;0\n", "--decimal"),
        ("a,b,distance\nRome,Oslo,1\nrome,Bern,2\nOslo,Bern,2\n", "two spellings"),
        ("1000000000\na 0\nb 1 0\n", "announces"),
        ("4\na\nb 1\nc 3 2\nd 7 6\n", "PHYLIP"),
        (LABELLED["nexus"].replace("6 4;", "6;"), "5 entries"),
        (LABELLED["mega"][:-2], "5 values"),
        ("", "empty"),
        (",a,b\n", "no rows"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(px.InputError, match=message):
        read(text)


def test_a_peak_on_the_diagonal_means_similarities(read):
    assert read(",a,b,c\na,1,.5,-.2\nb,.5,1,.3\nc,-.2,.3,1\n").kind == "similarity"
    assert read("1\n.5 1\n-.2 .3 1\n").to_numpy()[0].tolist() == [1, 0.5, -0.2]


def test_values_are_as_written(read):
    text = ",a,b,c\na,0.1,3,\nb,4,0,inf\nc,,-2,0\n"
    expected = np.array([[0.1, 3, np.nan], [4, 0, np.inf], [np.nan, -2, 0]])
    assert_array_equal(read(text).to_numpy(), expected)
    assert_array_equal(read(text, transpose=True).to_numpy(), expected.T)


@pytest.mark.parametrize(
    ("one", "other", "rounding"),
    [("3", "4", 0), ("3.01", "3.02", 0), ("3.001", "3.000", 1e-3), ("2182", "2183", 1)],
)
def test_rounding_needs_four_digits(read, one, other, rounding):
    assert read(f"0,{one},2\n{other},0,1\n2,1,0\n").rounding == rounding


@pytest.mark.parametrize(
    ("cell", "other", "separator"),
    [
        ('"1,234.5"', "2", ","), ("1.234,5", "2", ";"), ("1\xa0234,5", "2", ";"),
        ("1'234.5", "2", ";"), ("1,2345E+03", "2", ";"), ("１２３４.５", "2", "\t"),
        ("1234,5", "0,5", " "), ("+1234.50", "2", "|"),
    ],
)  # fmt: skip
def test_number_spellings(read, cell, other, separator):
    rows = [["0", cell, other], [cell, "0", other], [other, other, "0"]]
    assert read("\n".join(map(separator.join, rows))).to_numpy()[0, 1] == 1234.5


def test_the_decimal_option_settles_thousands(read):
    text = "\ta\tb\na\t0\t1,250\nb\t1,250\t0\n"
    assert [read(text, decimal=mark).to_numpy()[0, 1] for mark in ".,"] == [1250, 1.25]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["Zürich", "Køge", "é", "São Tomé – €", "µ", "°±²", "Ärzte"])
def test_encodings(read, encoding, label):
    for padding in ("", "\n"):  # an even length could pass for UTF-16
        text = FULL.replace("b", label) + padding
        assert read(text.encode(encoding)).labels[1] == label


def test_valid_utf8_is_never_taken_for_another_encoding(read):
    labels = ("Bشذaص", "رaa", "BBaa", "Baغ")
    assert read("".join(f"{label},0,1.5,2\n" for label in labels)).labels == labels


def test_another_encoding_is_named(read):
    assert read(FULL.replace("b", "Омск").encode("cp1251"), encoding="cp1251").labels[1] == "Омск"


def test_gzip_on_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(FULL.encode()))))
    assert_array_equal(px.read("-").to_numpy(), LINE)


def test_respondents_are_averaged_or_kept_apart(read):
    text = "who,a,b,similarity\n1,x,y,2\n1,x,z,3\n1,y,z,\n2,y,x,4\n2,z,x,5\n2,z,y,7\n"
    assert squareform(read(text).to_numpy(), checks=False).tolist() == [3, 4, 7]
    apart = read(text, source_column="who")
    assert (apart.sources, apart.values[:, 0, 1].tolist()) == (("1", "2"), [2, 4])


def test_both_directions_of_a_pair_stay_as_written(read):
    matrix = read("a,b,distance\nx,y,3\ny,x,4\nx,z,5\ny,z,1\n")
    assert matrix.to_numpy()[:2].tolist() == [[0, 3, 5], [4, 0, 1]]


def test_few_known_pairs_stay_a_list(read):
    matrix = read("".join(f"s{i} s{i + 1} 0.{i + 1}\n" for i in range(70_000)))
    assert (len(matrix), len(matrix.values.values), matrix.absent_means_far) == (
        70_001,
        70_000,
        True,
    )


@pytest.mark.parametrize("n", [3, 399, 400, 513])
def test_a_condensed_vector_becomes_the_square_that_scipy_gives(n):
    condensed = np.random.default_rng(n).random(n * (n - 1) // 2, np.float32)
    condensed[1] = np.nan
    found = px.Matrix("dissimilarity", condensed, list(map(str, range(n)))).to_numpy()
    assert_array_equal(found, squareform(condensed, checks=False), strict=True)
