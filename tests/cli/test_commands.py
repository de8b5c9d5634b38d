"""Each command gives what its Python call gives."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import shared
from scipy.spatial.distance import pdist, squareform

import proximap as px
from proximap._cli.results import read_test, write_json

BRAY = "counts.csv --distance braycurtis"


def frame(name):
    return pd.read_csv(name, index_col=0)


@pytest.mark.parametrize(
    ("line", "options"),
    [
        (
            "classical cities.csv --explained 0.9 --share trace",
            {"explained": 0.9, "share": "trace"},
        ),
        ("classical cities.csv -k 3 --correction lingoes", {"k": 3, "correction": "lingoes"}),
        (
            "classical counts.csv --distance minkowski --distance-option p=3 "
            "--standardize sqrt,range",
            {
                "distance": "minkowski",
                "distance_options": {"p": 3},
                "standardize": ["sqrt", "range"],
            },
        ),
        (
            "metric cities.csv --scaling interval --init random --starts 2 --seed 4 --threads 1",
            {"scaling": "interval", "init": "random", "starts": 2, "seed": 4},
        ),
        ("metric cities.csv --sphere --starts 1", {"constraint": px.Sphere(), "starts": 1}),
        (
            "nonmetric counts.csv --ties secondary --max-iter 3",
            {"ties": "secondary", "max_iter": 3},
        ),
        ("sammon counts.csv --landmarks 8", {"landmarks": 8}),
    ],
)
@pytest.mark.filterwarnings("ignore::proximap.ProximapWarning")
def test_a_map_is_the_python_map(cli, line, options):
    method, path = line.split()[:2]
    fit, outcome = getattr(px, method)(px.read(path), **options), cli(line)
    assert [row[0] for row in outcome.rows] == ["label", *fit.labels]
    assert_array_equal(outcome.numbers, fit.coordinates)
    assert outcome.err.endswith(f"{fit!r}\n")


def test_json_holds_the_record_beside_the_file(cli):
    record = cli("classical cities.csv --json -o map.csv").record
    assert_allclose(record["eigenvalues"], [9582144, 1686820], atol=1)
    assert record["labels"] == list(frame("map.csv").index) and record["loss"] is None
    assert_array_equal(record["coordinates"], px.read("map.csv").to_numpy())
    assert len(record["shepard"]["distance"]) == 45


@pytest.mark.parametrize("n", [3, 30_000])
def test_json_is_strict_and_exact_at_any_size(n):
    rng = np.random.default_rng(n)
    points = rng.normal(size=(n, 2)) * 10.0 ** rng.integers(-300, 300, (n, 2))
    gaps, stream = np.resize([np.nan, -np.inf, 1.0], n), io.BytesIO()
    write_json({"points": points, "x": points[:, 0], "gaps": gaps, "one": np.nan}, stream)
    found = json.loads(stream.getvalue(), parse_constant=pytest.fail)
    assert found["points"] == points.tolist() and found["x"] == points[:, 0].tolist()
    assert found["gaps"] == [None, None, 1.0] * (n // 3) and found["one"] is None


def test_guarded_labels_are_counted(cli):
    frame("counts.csv").rename({"s0": "=1+1"}).to_csv("odd.csv")
    guarded, raw = cli("classical odd.csv"), cli("classical odd.csv --raw-labels -o -")
    assert guarded.rows[1][0] == "'=1+1" and "1 label that" in guarded.err
    assert raw.rows[1][0] == "=1+1" and "apostrophe" not in raw.err


def test_similarities_symmetry_and_gaps(cli):
    Path("s.csv").write_text(",a,b,c\na,7,5,\nb,3,7,6\nc,,6,7\n")
    line = "distances s.csv --from-similarity 7 --fill 9"
    assert squareform(cli(f"{line} --symmetrize").numbers).tolist() == [3, 9, 1]
    assert squareform(cli(f"{line} --symmetrize-by max").numbers).tolist() == [4, 9, 1]


def test_distances_of_chosen_columns(cli):
    expected = squareform(pdist(frame("counts.csv")[list("def")], "braycurtis"))
    assert_allclose(cli(f"distances {BRAY} --ignore a,b --ignore c").numbers, expected)
    assert cli(f"distances {BRAY} --transpose --json").record["labels"] == list("abcdef")


def test_masses_from_a_file_the_metadata_or_the_input(cli):
    counts, depth = frame("counts.csv"), frame("sites.csv").depth
    depth.to_csv("masses.csv")
    counts.assign(depth=depth).to_csv("both.csv")
    expected = px.classical(counts, masses=depth).coordinates
    for rest in (
        "counts.csv --masses masses.csv",
        "counts.csv --metadata sites.csv --masses depth",
        "both.csv --masses depth",
    ):
        assert_allclose(cli(f"classical {rest}").numbers, expected, atol=1e-9)


def test_weights_starts_and_constraints_from_files(cli):
    cli("distances counts.csv -o weights.csv")
    cli("classical counts.csv --save start.pxmap")
    counts, variables = px.read("counts.csv"), frame("sites.csv")[["pH", "depth"]]
    fit = px.metric(counts, weights=px.distances(counts), init=px.classical(counts))
    found = cli("metric counts.csv --weights weights.csv --init start.pxmap").numbers
    assert_allclose(found, fit.coordinates, atol=1e-6)
    Path("fixed.csv").write_text("id,x,y\ns1,0,3\ns0,20,5\n")
    found = cli("metric counts.csv --fixed fixed.csv --starts 1").numbers
    assert_allclose(found[:2], [[20, 5], [0, 3]], atol=1e-9)
    variables.to_csv("linear.csv")
    found = cli("metric counts.csv --linear linear.csv --diagonal --starts 1").numbers
    correlations = np.corrcoef(found.T, variables[::-1].T)[:2, 2:]
    assert_allclose(np.abs(correlations).max(axis=1), 1)


def test_pictures_show_what_was_asked(cli):
    line = f"classical {BRAY} --metadata sites.csv --color soil --ellipses --arrows metadata,scores"
    outcome = cli(f"{line} --title Meadows --plot map.svg --diagnostics fit.svg")
    drawn, charts = Path("map.svg").read_text(), Path("fit.svg").read_text()
    assert all(text in drawn for text in ("Meadows", "loam", "Ellipses", "pH", "Feature scores"))
    assert charts.count('id="axes_') == 3 and "Shepard" in charts
    assert "depth" in outcome.err


def test_plot_takes_a_saved_map_or_coordinates(cli):
    cli("classical cities.csv --save map.pxmap -o map.csv")
    for name in "map.pxmap", "map.csv":
        cli(f"plot {name} -o map.svg --label Miami")
        drawn = Path("map.svg").read_text()
        assert "Miami" in drawn and "Denver" not in drawn


def test_align_at_once_or_later(cli):
    cli("classical cities.csv --save map.pxmap")
    options = "--no-scale --anchors Miami,Seattle,Denver --json"
    later = cli(f"align map.pxmap positions.csv {options}").record
    at_once = cli(f"classical cities.csv --align-to positions.csv {options}").record
    assert later["coordinates"] == at_once["coordinates"] and later["alignment"]["scale"] == 1
    places = dict(zip(later["labels"], later["coordinates"], strict=True))
    assert places["Seattle"][0] < places["Miami"][0] and places["Seattle"][1] > places["Miami"][1]


@pytest.mark.parametrize("stored", [False, True])
def test_place_finds_the_true_distances(cli, stored):
    points = pd.DataFrame([[0, 0], [3, 0], [3, 4], [0, 4], [1, 1]], list("pqrst"), ["x", "y"])
    square = pd.DataFrame(squareform(pdist(points)), points.index, points.index)
    table = square.iloc[:, :4] if stored else points
    table[:4].to_csv("old.csv"), table[4:].to_csv("new.csv")
    old = cli("classical old.csv --save map.pxmap").numbers
    placed = cli("place map.pxmap new.csv --plot map.svg")
    assert placed.rows[0] == ["label", "MDS1", "MDS2", "misfit"] and "Misfit" in placed.err
    assert_allclose(np.linalg.norm(old - placed.numbers[0, :2], axis=1), square.iloc[4, :4])
    assert "New objects" in Path("map.svg").read_text()


def test_the_report_of_place_shows_the_new_objects(cli):
    Path("new.csv").write_text("id,a,b,c,d,e,f\nnewcomer,9,3,8,4,12,6\n")
    cli("classical counts.csv --save map.pxmap")
    cli("place map.pxmap new.csv --report map.html")
    assert "newcomer" in Path("map.html").read_text(encoding="utf-8")


def test_a_saved_map_is_found_under_the_home_folder(cli, folder, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(folder))
    fitted = cli("classical cities.csv --save map.pxmap").numbers
    assert_array_equal(px.load("~/map.pxmap").coordinates, fitted)


def test_outputs_go_under_the_home_folder_and_spare_the_input(cli, refused, folder, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(folder))
    before = set(folder.iterdir())
    cli("classical cities.csv -o ~/a.csv --save ~/a.pxmap --plot ~/a.svg --report ~/a.html")
    cli("distances counts.csv --distance euclidean -o ~/a.zarr")
    px.write(px.read("cities.csv"), "~/b.zarr")
    written = {path.name for path in set(folder.iterdir()) - before}
    assert written == {"a.csv", "a.pxmap", "a.svg", "a.html", "a.zarr", "b.zarr"}
    assert "would replace the input" in refused("classical cities.csv -o ~/cities.csv")


def test_picture_options_without_a_picture_are_named(cli):
    line = "classical counts.csv --metadata sites.csv --color soil --ellipses"
    assert "--color, --ellipses had no effect" in cli(line).err
    assert "no effect" not in cli(f"{line} --plot map.svg").err


def test_check_names_the_broken_triangle(cli):
    Path("d.csv").write_text(",a,b,c\na,0,1,3\nb,1,0,1\nc,3,1,0\n")
    record = cli("check d.csv --json").record
    assert record["euclidean"] is False
    assert record["violations"] == [{"start": "a", "end": "c", "via": "b", "excess": 1}]


@pytest.mark.parametrize(
    ("method", "rest", "subject", "options"),
    [
        ("permanova", "--groups soil --pairwise", "soil", {"pairwise": True}),
        ("permanova", "--formula 'soil + pH' --by margin", "soil + pH", {"by": "margin"}),
        ("dispersion", "--groups soil --center centroid", "soil", {"center": "centroid"}),
        ("anosim", "--groups soil --seed 2", "soil", {"seed": 2}),
        ("dbrda", "--formula soil --condition pH --save a.pxmap", "soil", {"condition": "pH"}),
        (
            "mantel",
            "--other counts.csv --other-distance cosine --correlation spearman --strata soil",
            None,
            {"other_distance": "cosine", "method": "spearman", "strata": "soil"},
        ),
    ],
)
def test_a_test_is_the_python_test_and_reads_back(cli, method, rest, subject, options):
    counts, sites = px.read("counts.csv"), px.read("sites.csv", "metadata")
    expected = getattr(px, method)(
        counts, subject or counts, 49, metadata=sites, distance="braycurtis", **options
    )
    line = f"test {BRAY} --metadata sites.csv --method {method} --permutations 49 {rest}"
    assert cli(f"{line} -o test.json --plot test.svg").out == f"{expected!r}\n"
    assert read_test("test.json").to_dict() == expected.to_dict()
    assert Path("test.svg").exists()


def test_groups_may_be_a_text_column_of_the_input(cli):
    frame("counts.csv").join(frame("sites.csv").soil).to_csv("both.csv")
    inside = cli("test both.csv --distance default --groups soil --json").record
    beside = cli("test counts.csv --distance euclidean --metadata sites.csv --groups soil --json")
    assert inside["rows"] == beside.record["rows"]


def test_a_report_holds_tests_and_dimensions(cli):
    cli(f"classical {BRAY} --save map.pxmap")
    cli(f"test {BRAY} --metadata sites.csv --groups soil --method dbrda -o same.json")
    cli("test counts.csv --distance cosine --metadata sites.csv --groups soil -o other.json")
    found = cli(f"dimensions {BRAY} -k 3 --starts 2 -o k.json --plot k.svg --json").record
    expected = px.stress_by_dimension(px.read("counts.csv"), [1, 2, 3], distance="bray", starts=2)
    assert found["stress"] == list(expected.values())
    outcome = cli(
        "report map.pxmap --test same.json --test other.json --dimensions k.json -o a.html"
    )
    assert "other.json may not be" in outcome.err and "same.json" not in outcome.err
    page = Path("a.html").read_text()
    assert all(text in page for text in ("PERMANOVA", "Constrained ordination", "the bend"))


def test_individual_from_files_sheets_or_a_list(cli):
    rng, names = np.random.default_rng(1), list("pqrstu")
    points, pairs = rng.normal(size=(6, 2)), []
    with pd.ExcelWriter("all.xlsx") as book:
        for who, weights in {"ann": (1, 2), "bo": (2, 1), "cy": (1, 1)}.items():
            square = pd.DataFrame(squareform(pdist(points * weights)), names, names)
            square.to_csv(f"{who}.csv"), square.to_excel(book, sheet_name=who)
            pairs += [(who, *pair, value) for pair, value in square.stack().items()]
    pd.DataFrame(pairs, columns=["who", "a", "b", "distance"]).to_csv("long.csv", index=False)
    for given in (
        "ann.csv bo.csv cy.csv",
        "all.xlsx --sheets ann,bo,cy",
        "long.csv --source-column who",
    ):
        record = cli(f"individual {given} --starts 3 --json").record
        assert record["sources"] == ["ann", "bo", "cy"] and record["stress"] < 1e-4


def test_unfold_writes_rows_and_columns(cli):
    outcome = cli("unfold counts.csv --starts 1 --omega 2")
    fit = px.unfold(px.read("counts.csv"), starts=1, omega=2)
    assert [row[-1] for row in outcome.rows[1:]] == ["row"] * 15 + ["column"] * 6
    assert_array_equal(np.array(outcome.rows[1:16])[:, 1:3].astype(float), fit.coordinates)


@pytest.mark.parametrize(
    ("rest", "function", "options"),
    [
        ("--method classical", "jackknife", {"method": "classical"}),
        ("--by bootstrap --replicates 9 --starts 1", "bootstrap", {"replicates": 9, "starts": 1}),
        (
            "--by permuted --permutations 9 --starts 1",
            "permuted_stress",
            {"permutations": 9, "starts": 1},
        ),
    ],
)
def test_stability(cli, rest, function, options):
    expected = getattr(px, function)(px.read("counts.csv"), **options)
    assert cli(f"stability counts.csv {rest} --plot a.svg -o a.json").out == f"{expected!r}\n"
    assert Path("a.svg").exists() and json.loads(Path("a.json").read_text())


def test_dune_reaches_the_known_stress(cli):
    assert "0.11832" in cli(f"nonmetric {shared('reference/data/dune.csv')} --distance bray").err


def test_from_a_qiime_table_to_a_report(cli):
    table, samples = shared("formats/qiime2_table.qza"), shared("formats/qiime2_metadata.tsv")
    cli(f"classical {table} --save map.pxmap")
    tested = cli(
        f"test {table} --distance default --metadata {samples} --groups body-site -o t.json"
    )
    assert "Bray-Curtis distance on proportions" in tested.out
    assert (
        "warning" not in cli(f"report map.pxmap --metadata {samples} --test t.json -o a.html").err
    )
    assert tested.out.splitlines()[0] in Path("a.html").read_text()


def test_from_ratings_to_weights(cli):
    ratings = shared("formats/survey_ratings_long.csv")
    outcome = cli(f"individual {ratings} --source-column respondent --from-similarity reverse")
    assert "R01" in outcome.err and outcome.rows[1][0] == "Cola"
