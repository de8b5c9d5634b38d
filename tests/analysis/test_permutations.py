"""The engine, and each test's null distribution against a slow twin."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import proximap as px
from proximap._analysis.contrasts import adjusted_p_values
from proximap._analysis.permutations import p_value, permuted


def sample(n, seed=0):
    random = np.random.default_rng(seed)
    metadata = pd.DataFrame(
        {
            "site": random.permutation(np.array(list("aabc"))[np.arange(n) % 4]),
            "depth": random.normal(size=n),
            "heat": random.normal(size=n),
        }
    )
    return pdist(random.random((n, 6)), "braycurtis"), metadata


def orders_of(n, permutations, strata=None):
    return permuted(lambda orders: orders, n, permutations, 0, strata)


def all_of(result):
    return [result.statistic, *result.null]


def inner_products(condensed):
    centring = np.eye(len(square := squareform(condensed))) - 1 / len(square)
    return -0.5 * centring @ square**2 @ centring


def hat(*columns):
    design = np.column_stack([np.ones(len(columns[0])), *columns]).astype(float)
    return design @ np.linalg.pinv(design, rtol=1e-10)


@pytest.mark.parametrize(("strata", "possible"), [(None, 24), (np.array([1, 0, 1, 1]), 6)])
def test_every_allowed_order_is_equally_likely(strata, possible):
    orders = orders_of(4, 4800, strata)
    counts = Counter(map(tuple, orders[1:]))
    assert_array_equal(orders[0], range(4))
    assert len(counts) == possible and stats.chisquare(list(counts.values())).pvalue > 0.01
    assert strata is None or (strata[orders] == strata).all()


def test_ties_are_hits_despite_rounding():
    assert p_value(np.array([0.1 + 0.2, 0.3, 0.2999, 0.4])) == 3 / 4
    assert p_value(np.array([np.inf, np.inf, 5.0, 1.0])) == 2 / 4
    assert p_value(np.array([1.0])) is None


@pytest.mark.parametrize("gap", [10, 1e4, 1e9])
@pytest.mark.parametrize("model", ["side", "I(side == 'a')"])
def test_a_relabelling_of_the_same_groups_is_a_hit(gap, model):
    side = np.array(list("aaabbb"))
    points = np.random.default_rng(0).random((6, 2)) + gap * (side == "a")[:, None]
    same = [len(set(side[order][:3])) == 1 for order in orders_of(6, 199)]
    assert px.permanova(pdist(points), model, 199, metadata={"side": side}).p_value == np.mean(same)


def test_adjusted_p_values():
    p = np.array([0.04, 0.01, 0.6, 0.03, 0.03])
    assert_allclose(adjusted_p_values(p)[:, 0], [0.12, 0.05, 0.6, 0.12, 0.12])
    assert_allclose(adjusted_p_values(p)[:, 1], stats.false_discovery_control(p))


@pytest.mark.parametrize(("n", "permutations"), [(5, 34), (43, 38), (300, 2)])
def test_permanova_by_groups_and_by_formula(n, permutations):
    condensed, metadata = sample(n)
    inner, dummies = inner_products(condensed), pd.get_dummies(metadata.site).to_numpy()
    explained = np.array(
        [np.sum(hat(dummies[order]) * inner) for order in orders_of(n, permutations)]
    )
    expected = explained / 2 / ((np.trace(inner) - explained) / (n - 3))
    for model in metadata.site, "site + 1":
        found = px.permanova(condensed, model, permutations, metadata=metadata)
        assert_allclose(all_of(found), expected, rtol=1e-9)


@pytest.mark.parametrize("by", ["terms", "margin"])
def test_partial_model_permutes_the_residuals_of_its_condition(by):
    condensed, metadata = sample(20)
    site, depth, heat = pd.get_dummies(metadata.site).to_numpy(), *metadata.iloc[:, 1:].to_numpy().T
    rest = np.eye(20) - hat(heat)
    inner, ratios = rest @ inner_products(condensed) @ rest, []
    for order in orders_of(20, 49):
        s, d, h = site[order], depth[order], heat[order]
        residual = np.sum((np.eye(20) - hat(h, s, d)) * inner) / 15
        own = hat(h, s) - hat(h) if by == "terms" else hat(h, s, d) - hat(h, d)
        parts = (hat(h, s, d) - hat(h)) / 3, own / 2, hat(h, s, d) - hat(h, s)
        ratios.append([np.sum(part * inner) / residual for part in parts])
    ratios = np.array(ratios)
    found = px.dbrda(condensed, "site + depth", 49, metadata=metadata, condition="heat", by=by)
    assert_allclose(all_of(found), ratios[:, 0])
    table = found.table.loc[["site", "depth"]]
    assert_allclose(table["pseudo-F"], ratios[0, 1:])
    assert_allclose(table["p"], np.mean(ratios >= ratios[0], axis=0)[1:])


def test_anosim_with_ties():
    condensed, metadata = sample(41)
    ranks, expected = stats.rankdata(condensed.round(1)), []
    for order in orders_of(41, 20):
        site = metadata.site.to_numpy()[order]
        inside = (site[:, None] == site)[np.triu_indices(41, 1)]
        expected.append((ranks[~inside].mean() - ranks[inside].mean()) / (len(ranks) / 2))
    assert_allclose(all_of(px.anosim(condensed.round(1), metadata.site, 20)), expected)


@pytest.mark.parametrize("n", [4, 9, 37])
@pytest.mark.parametrize("digits", [1, 12])
@pytest.mark.parametrize(
    ("method", "twin"),
    [("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("kendall", stats.kendalltau)],
)
def test_mantel(n, digits, method, twin):
    one, other = (sample(n, seed)[0].round(digits) for seed in (1, 2))
    moved = (squareform(squareform(one)[np.ix_(order, order)]) for order in orders_of(n, 35))
    expected = np.array([twin(each, other).statistic for each in moved])
    sides = {"greater": expected, "less": -expected, "two-sided": abs(expected)}
    for alternative, signed in sides.items():
        found = px.mantel(one, other, 35, method=method, alternative=alternative)
        assert_allclose(all_of(found), expected, atol=1e-12)
        assert found.p_value == np.mean(signed >= signed[0] - 1e-12)


TESTS = {
    "groups": lambda d, m, **options: px.permanova(d, m.site, **options),
    "strata": lambda d, m, **options: px.permanova(d, m.site, strata=m.heat > 0, **options),
    "numeric": lambda d, m, **options: px.permanova(d, "depth", metadata=m, **options),
    "partial": lambda d, m, **options: px.dbrda(
        d, "depth", condition=m.site, metadata=m, **options
    ),
    "anosim": lambda d, m, **options: px.anosim(d, m.site, **options),
    "mantel": lambda d, m, **options: px.mantel(d, pdist(m[["depth", "heat"]]), **options),
    "dispersion": lambda d, m, **options: px.dispersion(
        d, m.index % 2, center="centroid", **options
    ),
}
P_VALUES = {
    **{name: lambda *a, test=test, **o: test(*a, **o).p_value for name, test in TESTS.items()},
    "align": lambda d, m, **o: (
        px.align(d[:48].reshape(24, 2), m.iloc[:, 1:], **o).alignment.p_value
    ),
    "arrow": lambda d, m, **o: px.fit_variables(d[:48].reshape(24, 2), m.depth, **o).p_values[0],
    "factor": lambda d, m, **o: px.fit_variables(m.iloc[:, 1:], m.site, **o).factor_p_values[0],
}


@pytest.mark.filterwarnings("ignore:The model explains nothing")
@pytest.mark.parametrize("name", P_VALUES)
def test_p_values_are_uniform_under_the_null(name):
    found = [P_VALUES[name](*sample(24, seed), permutations=19, seed=seed) for seed in range(300)]
    counts = np.bincount((np.rint(20 * np.array(found)).astype(int) - 1) // 2, minlength=10)
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("name", TESTS)
def test_the_seed_alone_decides(name):
    runs = [(1, 1), (1, 3), (2, 3)]
    one, again, other = (TESTS[name](*sample(70), seed=s, threads=t).null for s, t in runs)
    assert_array_equal(one, again)
    assert not np.allclose(one, other)


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize("size", [1e150, 1e-150])
def test_scale_does_not_matter(name, size):
    condensed, metadata = sample(30)
    scaled = metadata.assign(depth=metadata.depth / size, heat=metadata.heat / size)
    found = TESTS[name](condensed * size, scaled, permutations=9)
    assert_allclose(all_of(found), all_of(TESTS[name](condensed, metadata, permutations=9)))
