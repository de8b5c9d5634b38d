"""Groups, formulas and results as a user meets them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from scipy.spatial.distance import pdist, squareform

import proximap as px
from proximap._analysis.dispersion import spatial_median
from proximap._runtime import memory

RANDOM = np.random.default_rng(3)
LABELS = [f"s{i}" for i in range(24)]
METADATA = pd.DataFrame(
    {
        "body-site": np.repeat(["gut", "palm", "tongue"], 8),
        "subject": np.tile(["x", "y"], 12),
        "plot": np.tile([1, 2, 3, 4], 6),
        "Depth (cm)": RANDOM.random(24),
        "C": RANDOM.random(24),
    },
    LABELS,
)
SITE = METADATA["body-site"]
POINTS = RANDOM.normal(size=(24, 3)) + 2 * (SITE == "gut").to_numpy()[:, None]
SQUARE = pd.DataFrame(squareform(pdist(POINTS)), LABELS, LABELS)


def permanova(model, metadata=METADATA, **options):
    return px.permanova(SQUARE, model, 99, metadata=metadata, **options)


def test_one_euclidean_feature_gives_the_analysis_of_variance():
    expected = stats.f_oneway(*POINTS[:, 0].reshape(3, 8)).statistic
    assert px.permanova(POINTS[:, :1], SITE, distance="euclidean").statistic == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("groups", "metadata"),
    [
        (SITE[::-1], None),
        (SITE[::-1].to_dict(), None),
        (pd.Categorical(SITE), None),
        (np.repeat([10, 2, 7], 8), None),
        ("body-site", METADATA[::-1]),
        ("body-site", METADATA[::-1].reset_index()),
        ("body-site", pl.from_pandas(METADATA[::-1].reset_index())),
        ("~ `body-site`", METADATA),
        ("C(body-site)", METADATA),
    ],
)
def test_every_way_to_give_groups(groups, metadata):
    found, expected = permanova(groups, metadata), permanova(list(SITE), None)
    assert_allclose(found.null, expected.null)
    assert (found.statistic, found.rows[0][1:3]) == (
        pytest.approx(expected.statistic),
        ("categorical", 2),
    )


def test_a_numeric_column_keeps_its_type_and_codes_are_pointed_out():
    with pytest.warns(px.ProximapWarning, match=r"C\(plot\)"):
        assert permanova("plot").rows[0][1:3] == ("numeric", 1)
    assert permanova("C(plot)").rows[0][1:3] == ("categorical", 3)
    assert "C(plot)" in repr(permanova("subject + plot"))
    assert "C(plot)" not in repr(permanova("I(plot)"))
    assert px.anosim(SQUARE, "plot", metadata=METADATA).rows[0][1] == 4


def test_awkward_names_work_inside_a_formula():
    found = permanova("body-site * Depth (cm) + C(plot)")
    assert [row[:3] for row in found.rows] == [
        ("body-site", "categorical", 2),
        ("Depth (cm)", "numeric", 1),
        ("C(plot)", "categorical", 3),
        ("body-site:Depth (cm)", "mixed", 2),
        ("Residual", None, 15),
        ("Total", None, 23),
    ]
    assert found.table["R²"][:-1].sum() == pytest.approx(1)


def test_aliased_and_nested_terms():
    table = permanova("C(plot) + subject").table
    assert table.loc["subject", "Df"] == 0 and np.isnan(table.loc["subject", "p"])
    assert list(permanova("subject / C(plot)").table["Df"]) == [1, 2, 20, 23]
    marginal = permanova("body-site * subject", by="margin")
    assert marginal.rows[0] == pytest.approx(permanova("body-site * subject").rows[2])
    assert len(marginal.rows) == 3


def test_a_variable_far_from_zero_loses_nothing():
    near, far = (permanova("t", {"t": offset + np.arange(24.0)}) for offset in (0, 1e15))
    assert far.statistic == pytest.approx(near.statistic, rel=1e-12)


def test_strata_that_hold_the_groups_fixed_are_pointed_out():
    found = permanova("body-site", strata="body-site")
    assert found.p_value == 1 and "No permutation changed" in repr(found)


@pytest.mark.parametrize("test", [px.permanova, px.anosim, px.dispersion])
def test_a_contrast_is_the_test_on_its_two_groups(test):
    strata = METADATA["subject"]
    contrasts = test(SQUARE, SITE, 99, strata=strata, pairwise=True).pairwise
    assert len(contrasts.rows) == 3
    for one, other, count, statistic, p, holm, false_discovery in contrasts.rows:
        kept = SITE.index[SITE.isin([one, other])]
        alone = test(SQUARE.loc[kept, kept], SITE, 99, strata=strata)
        assert (count, statistic, p) == (16, pytest.approx(alone.statistic), alone.p_value)
        assert p <= false_discovery <= holm


def test_two_lone_objects_have_no_contrast():
    contrasts = px.permanova(SQUARE, ["a", "b"] + ["c"] * 22, pairwise=True).pairwise
    assert contrasts.rows[0] == ("a", "b", 2, None, None, None, None)


def test_dispersion_of_euclidean_points():
    groups = POINTS.reshape(3, 8, 3)
    found = px.dispersion(SQUARE, SITE, center="centroid")
    expected = np.linalg.norm(groups - groups.mean(axis=1, keepdims=True), axis=2)
    assert_allclose(found.distances, expected.ravel())
    assert_allclose([found.statistic, found.p_parametric], stats.f_oneway(*expected))
    medians = [
        optimize.root(
            lambda at, g=g: np.sum((g - at).T / np.linalg.norm(g - at, axis=1), 1),
            g.mean(0),
            tol=1e-13,
        ).x
        for g in groups
    ]
    expected = np.linalg.norm(groups - np.array(medians)[:, None], axis=2)
    assert_allclose(px.dispersion(SQUARE * 1e150, SITE).distances, 1e150 * expected.ravel(), 1e-8)


@pytest.mark.parametrize(
    ("line", "median"), [([-4, 0, 1, 1, 2], 1), ([-1, 0, 1], 0), ([-1, -1, -1, 3], -1), ([0], 0)]
)
def test_a_median_that_starts_or_ends_on_a_point(line, median):
    assert spatial_median(np.array(line, float)[:, None]) == pytest.approx([median], abs=1e-9)


@pytest.mark.parametrize("center", ["median", "centroid"])
def test_equal_spreads_are_not_told_apart_by_rounding(center):
    found = px.dispersion(np.full(66, 0.1), np.arange(12) % 3, center=center)
    assert (found.statistic, found.p_value) == (0, 1)


def test_euclidean_dbrda_is_redundancy_analysis():
    design = np.column_stack([pd.get_dummies(SITE), METADATA["C"]]).astype(float)
    centred = POINTS - POINTS.mean(axis=0)
    predicted = design @ np.linalg.lstsq(design, centred)[0]
    _, singular, axes = np.linalg.svd(predicted, full_matrices=False)
    axes *= np.sign(np.sum((centred @ axes.T) ** 3, axis=0))[:, None]
    found = px.dbrda(SQUARE, "body-site + C", metadata=METADATA)
    assert_allclose(found.map.eigenvalues, singular**2)
    assert_allclose(found.map.coordinates, centred @ axes.T)
    assert_allclose(found.fitted, predicted @ axes.T)
    assert list(found.map.labels) == LABELS and "of the trace" in repr(found.map)


def test_a_model_that_explains_nothing_still_has_its_test():
    with pytest.warns(px.ProximapWarning, match="explains nothing"):
        found = px.dbrda(pdist([[0], [1], [0], [1]]), list("aabb"))
    assert (found.statistic, found.p_value) == (0, 1)
    assert_array_equal(found.map.coordinates, np.zeros((4, 1)))


def test_conditions_may_be_in_the_formula_or_beside_it():
    inside = px.dbrda(SQUARE, "body-site + Condition(C + subject)", metadata=METADATA)
    beside = px.dbrda(SQUARE, SITE, condition="C + subject", metadata=METADATA)
    assert_allclose(inside.null, beside.null)
    assert inside.rows[0][:3] == ("Condition(C + subject)", None, 2)


def test_mantel_joins_by_label_and_measures_features():
    features = pd.DataFrame(POINTS, LABELS)[::-1]
    found = px.mantel(SQUARE.iloc[:20, :20], features, other_distance="euclidean")
    assert (found.statistic, found.p_value) == (pytest.approx(1), 0.001)


@pytest.mark.parametrize("test", [px.permanova, px.anosim, px.dispersion, px.dbrda])
@pytest.mark.parametrize("permutations", [0, np.int64(9)])
def test_results_are_plain_and_text_stays_text(test, permutations):
    name, condensed = "<b>$x$", pdist(POINTS)
    metadata = {name: SITE.replace("gut", "<script>")}
    options = {} if test is px.dbrda else {"pairwise": True}
    result = test(condensed, name, permutations, metadata=metadata, **options)
    assert_array_equal(condensed, pdist(POINTS))
    assert {type(cell) for row in result.rows for cell in row} <= {str, int, float, type(None)}
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["p_value"] == result.p_value
    assert (result.p_value is None) == (result.null is None) == (permutations == 0)
    page = result._repr_html_()
    assert name in repr(result) and "&lt;b&gt;" in page
    assert "<b>" not in page and "<script>" not in page


def test_perfect_separation_is_infinite_and_still_json():
    found = px.permanova(pdist(np.repeat([[0], [1]], 10, axis=0)), np.repeat([0, 1], 10))
    assert (found.statistic, found.p_value, found.to_dict()["statistic"]) == (np.inf, 0.001, None)


GAPS = METADATA.assign(C=METADATA["C"].drop("s4"), subject=METADATA["subject"].drop("s7"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: permanova("C", GAPS), "'C' is missing or infinite for 's4'"),
        (lambda: permanova("plot + center(C)", GAPS), "'s4'"),
        (lambda: permanova("plot * subject", GAPS), "'s7'"),
        (lambda: permanova(GAPS["subject"]), "'s7'"),
        (lambda: permanova(SITE, GAPS, strata="subject"), "'s7'"),
        (lambda: permanova("log(plot - 1)"), "no finite value for 's0'"),
        (lambda: permanova("log(plot - 1.5)"), "no finite value for 's0'"),
        (lambda: permanova("subject", METADATA[1:]), "'s0' is missing"),
        (lambda: permanova("bodysite"), "neither a column.*'body-site'"),
        (lambda: permanova("subject +* ("), "neither a column"),
        (lambda: permanova("d ~ subject"), "right side"),
        (lambda: permanova("subject", None), "give metadata="),
        (lambda: permanova(None), "one value for each"),
        (lambda: permanova(METADATA), "one value for each"),
        (lambda: permanova([0, 1] * 5), "counts must agree"),
        (lambda: permanova([0] * 24), "the same group"),
        (lambda: permanova(range(24)), "a group of its own"),
        (lambda: permanova("1"), "no term that varies"),
        (lambda: permanova("x", {"x": [0.1] * 24}), "no term that varies"),
        (lambda: permanova("C(x) + 1", {"x": range(24)}), "degrees of freedom"),
        (lambda: permanova("subject + C", pairwise=True), "one categorical column"),
        (lambda: permanova(SITE, by="both"), "by must be"),
        (lambda: permanova(SITE, seed=-1), "seed"),
        (lambda: px.permanova(SQUARE, SITE, 1.5), "permutations"),
        (lambda: px.permanova(SQUARE, SITE, 10**15), "memory"),
        (lambda: px.permanova(POINTS, SITE), "distance="),
        (lambda: px.permanova(SQUARE * 0, SITE), "are zero"),
        (lambda: px.permanova([1, 2, np.nan], [0, 0, 1]), "fill="),
        (lambda: px.permanova([1, 3, 1], "x", metadata={"x": [0, 1, 2]}), "negative sum"),
        (lambda: px.anosim(SQUARE, "site", metadata=METADATA), "no column 'site'"),
        (lambda: px.anosim(np.ones(20503), np.arange(203) // 2, pairwise=True), "100 at most"),
        (lambda: px.dispersion(SQUARE, np.arange(24) // 2), "has 3 objects"),
        (lambda: px.dbrda(SQUARE, SITE, condition=SITE), "beyond the conditions"),
        (lambda: px.mantel(SQUARE, np.ones(276)), "second input are equal"),
        (lambda: px.mantel(SQUARE, POINTS), "other_distance="),
        (lambda: px.mantel(SQUARE, SQUARE.iloc[1:, 1:]), "'s0' is missing"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(px.InputError, match=message):
        call()


def test_a_test_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**7)
    with pytest.raises(px.InputError, match="random subset"):
        px.anosim(np.ones(1200 * 1199 // 2), np.arange(1200) % 2)


def test_the_map_of_dbrda_keeps_the_index_of_a_frame():
    index = pd.Index(range(100, 112), name="plot")
    frame = pd.DataFrame(np.random.default_rng(0).random((12, 3)), index)
    metadata = pd.DataFrame({"depth": np.arange(12.0) ** 2}, index)
    found = px.dbrda(frame, "depth", metadata=metadata, distance="manhattan", permutations=0)
    pd.testing.assert_index_equal(found.map.to_frame().index, index)
