import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.path import Path
from scipy.stats import chi2

import proximap as px
from proximap._data.labels import Positions


def drawn(ax, gid):
    return [each for each in ax.get_children() if each.get_gid() == gid]


def colors(ax):
    return [to_hex(color) for color in drawn(ax, "objects")[0].get_facecolors()]


def legend(ax):
    entries = zip(ax.get_legend().get_texts(), ax.get_legend().legend_handles, strict=True)
    return {text.get_text(): to_hex(handle.get_color()) for text, handle in entries}


def caption(ax):
    return drawn(ax, "caption")[0].get_text()


def test_a_map_shows_its_points_labels_and_fit(make_map):
    fit = make_map(k=4, explained=np.array([0.5, 0.25, 0.125, 0.1]), explained_total=0.975)
    ax = px.plot(fit, axes=(3, 1))
    assert np.array_equal(drawn(ax, "objects")[0].get_offsets(), fit.coordinates[:, [2, 0]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("MDS3 (12.5%)", "MDS1 (50.0%)")
    assert caption(ax) == "In 4 dimensions: Stress-1 0.06250 (ratio) · 97.5% explained"
    assert tuple(text.get_text() for text in drawn(ax, "label")) == fit.labels


@pytest.mark.parametrize("scale", [1e-150, 1e-12, 1, 1e150])
@pytest.mark.parametrize("n", [12, 30_000])
def test_flat_axes_have_equal_scale(make_map, scale, n):
    ax = px.plot(make_map(n).coordinates * scale)
    ax.figure.draw_without_rendering()
    across, up = ax.bbox.size / np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    assert across / up == pytest.approx(1, abs=0.006)  # matplotlib settles within 0.5%


def test_three_axes_have_equal_scale_and_hold_every_point(make_map):
    fit = make_map(k=3)
    ax = px.plot(fit)
    ax.figure.draw_without_rendering()
    limits = np.array([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()])
    per_unit = ax.get_box_aspect() / np.ptp(limits, axis=1)
    assert per_unit == pytest.approx(per_unit[0])
    assert ((limits[:, 0] < fit.coordinates) & (fit.coordinates < limits[:, 1])).all()


def test_given_axes_are_used_even_when_shared(make_map):
    left, right = Figure().subplots(1, 2, sharex=True, sharey=True)
    assert px.plot(make_map(k=3), ax=left) is left
    assert px.plot(make_map(), ax=right) is right
    left.figure.draw_without_rendering()
    assert left.get_aspect() == right.get_aspect() == 1


def test_colours_are_joined_by_label_with_grey_for_missing(make_map):
    fit = make_map(4)
    sites = pd.DataFrame({"site": ["day 10", "day 2", None, "day 10", "unused"]})
    sites.index = ["object 3", "object 2", "object 1", "object 0", "other"]
    for color, metadata in [("site", sites), ("site", sites.reset_index()), (sites["site"], None)]:
        ax = px.plot(fit, color, metadata=metadata)
        key = legend(ax)
        assert list(key) == ["day 2", "day 10", "(missing)"]
        assert colors(ax) == [key[name] for name in ("day 10", "(missing)", "day 2", "day 10")]
        assert key["(missing)"] == "#c4c4c4"
        assert ax.get_legend().get_title().get_text() == "site"


def test_codes_are_classes_and_measurements_get_a_colour_bar(make_map):
    fit, codes = make_map(40), np.arange(40) % 10
    key = legend(px.plot(fit, codes))
    assert list(key) == list("0123456789")
    assert len(set(key.values())) == 10
    assert list(legend(px.plot(fit, codes > 4))) == ["False", "True"]
    for ax, high in [(px.plot(fit, 30 * codes), 270), (px.plot(fit, codes, color_as="numbers"), 9)]:
        assert ax.get_legend() is None
        assert ax.child_axes[0].get_ylim() == (0, high)
        assert colors(ax)[:10] == [
            to_hex(matplotlib.colormaps["viridis"](i / 9)) for i in range(10)
        ]


def test_many_classes_stay_distinct_and_the_smallest_are_pooled(make_map):
    names = [f"class {i}" for i in [*range(30), *range(30), 30, 31, 32]]
    ax = px.plot(make_map(63), names)
    handles = ax.get_legend().legend_handles
    assert len({(each.get_color(), each.get_marker()) for each in handles}) == 31
    assert list(legend(ax))[-2:] == ["class 29", "(3 more)"]


def test_markers_and_sizes_follow_their_columns(make_map):
    shares = np.arange(1, 7) / 21
    fit = make_map(6, point_stress=shares, metadata={"sex": np.array(list("fmfmff"), object)})
    ax = px.plot(fit, "sex", marker="sex", size="misfit")
    women, men = drawn(ax, "objects")
    assert np.array_equal(men.get_offsets(), fit.coordinates[[1, 3]])
    assert np.corrcoef(women.get_sizes(), shares[[0, 2, 4, 5]])[0, 1] == pytest.approx(1)
    assert [each.get_marker() for each in ax.get_legend().legend_handles] == ["o", "s"]
    assert list(legend(px.plot(fit, marker="sex"))) == ["sex: f", "sex: m"]


def test_ellipses_and_hulls_enclose_their_classes(make_map):
    fit, classes = make_map(60), np.arange(60) % 2
    ellipses = drawn(px.plot(fit, classes, groups="ellipse"), "groups")[0].get_paths()
    hulls = drawn(px.plot(fit, classes, groups="hull"), "groups")[0].get_paths()
    for code in (0, 1):
        points = fit.coordinates[classes == code]
        away = ellipses[code].vertices - points.mean(axis=0)
        squares = np.sum(away @ np.linalg.inv(np.cov(points.T)) * away, axis=1)
        assert squares == pytest.approx(chi2.ppf(0.95, 2))
        drawn_in = points + 1e-6 * (points.mean(axis=0) - points)
        assert Path(hulls[code].vertices).contains_points(drawn_in).all()
        assert set(map(tuple, hulls[code].vertices)) <= set(map(tuple, points))


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("groups", ["ellipse", "hull"])
def test_tiny_flat_and_coincident_classes_can_be_outlined(make_map, k, groups):
    points = make_map(16, k).coordinates
    points[6:11], points[11:] = points[6], np.outer(np.arange(5), np.ones(k))
    ax = px.plot(points, list("abbcccdddddeeeee"), groups=groups)
    ax.figure.canvas.draw()
    assert len(drawn(ax, "groups")) == 1


def test_layers_are_drawn_where_the_record_puts_them(make_map):
    fit = make_map()
    target = pd.DataFrame(fit.coordinates[::-1] + 50, index=fit.labels).iloc[:5]
    ax = px.plot(px.align(fit, target, permutations=0))
    assert np.allclose(drawn(ax, "Target")[0].get_offsets(), target)

    columns, drift = np.array([[0.0, 1], [2, 3]]), fit.coordinates[:, ::-1]
    both = replace(fit, column_labels=("tea", "toast"), column_coordinates=columns, drift=drift)
    ax = px.plot(both, new=px.Placement(("late",), np.array([[5.0, 6]]), np.zeros(1)))
    assert list(legend(ax)) == ["Rows", "Columns", "Drift", "New objects"]
    assert np.array_equal(drawn(ax, "Columns")[0].get_offsets(), columns)
    assert np.array_equal(drawn(ax, "New objects")[0].get_offsets(), [[5, 6]])
    assert [text.get_text() for text in drawn(ax, "label")][-3:] == ["tea", "toast", "late"]
    (arrows,) = drawn(ax, "Drift")
    assert np.allclose(np.arctan2(arrows.V, arrows.U), np.arctan2(*drift.T[::-1]))


def test_arrows_point_up_the_gradient_and_only_the_strongest_show(make_map):
    fit = make_map(60)
    x, y = fit.coordinates.T
    noise = np.random.default_rng(1).normal(size=60)
    table = {"noise": noise, "north-east": x + y + 0.3 * noise, "west": -x}
    ax = px.plot(fit, arrows=list(table), metadata=table, top=2)
    assert [text.get_text() for text in drawn(ax, "label")] == ["west", "north-east"]
    (arrows,) = drawn(ax, "Fitted variables\n(top 2 of 3)")
    assert np.degrees(np.arctan2(np.abs(arrows.V), arrows.U)) == pytest.approx([180, 45], abs=5)
    lengths = np.hypot(arrows.U, arrows.V)
    assert (lengths[1] / lengths[0]) ** 2 == pytest.approx(px.fit_variables(fit, table).r2[1])


@pytest.mark.parametrize("fitter", [px.fit_variables, px.feature_scores])
def test_arrows_from_before_an_alignment_are_refused(make_map, fitter):
    fit = make_map()
    found = fitter(fit, np.exp(fit.coordinates))
    with pytest.raises(px.InputError, match="before it was aligned"):
        px.plot(px.align(fit, -fit.coordinates, permutations=0), arrows=found)
    copy = fit.coordinates[::-1].round(3)
    assert len(drawn(px.plot(copy, arrows=found), "label")) == 2


def test_an_empty_batch_of_new_objects_adds_nothing(make_map):
    assert px.plot(make_map(), new=np.zeros((0, 2))).get_legend() is None


def test_centroids_and_feature_scores_are_drawn(make_map):
    fit, halves = make_map(), np.repeat([[1.0, 0], [0, 1]], 6, axis=0)
    ax = px.plot(fit, arrows=[px.feature_scores(fit, halves), {"half": list("aaaaaabbbbbb")}])
    means = fit.coordinates.reshape(2, 6, 2).mean(axis=1)
    assert np.allclose(drawn(ax, "Centroids of half")[0].get_offsets(), means)
    scores = drawn(ax, "Feature scores")[0].get_offsets()
    assert np.allclose(np.sort(scores, axis=0), np.sort(means, axis=0))


def test_regions_are_the_95_percent_ellipses_of_the_shown_axes(make_map, make_stability):
    result = make_stability(make_map(k=3))
    ax = px.plots.stability(result, axes=(1, 3))
    curve = drawn(ax, "regions")[0].get_paths()[4].vertices - result.map.coordinates[4, [0, 2]]
    assert curve.max(axis=0) == pytest.approx(np.sqrt(chi2.ppf(0.95, 2)) * 0.1 / np.array([1, 3]))
    assert ax.get_title() == "Jackknife stability 0.9876 over 7 replicates"
    with pytest.raises(px.InputError, match="this very map"):
        px.plot(make_map(13, 3), regions=result)


def test_a_million_points_are_an_image_by_class_in_a_small_svg(tmp_path):
    classes = np.arange(1_000_000) % 2
    points = np.random.default_rng(0).normal(size=(len(classes), 2)) + np.outer(classes, [20, 9])
    ax = px.plot(
        px.Map(coordinates=points, labels=Positions(len(points)), method="metric"), classes
    )
    (image,) = ax.images
    pixels, (left, right, bottom, top) = image.get_array(), image.get_extent()

    def pixel(x, y):
        row, column = (y - bottom) / (top - bottom), (x - left) / (right - left)
        return pixels[int(row * pixels.shape[0]), int(column * pixels.shape[1])] / 255

    assert [to_hex(pixel(0, 0)), to_hex(pixel(20, 9))] == list(legend(ax).values())
    assert pixel(0, 0)[3] > pixel(2, 0)[3] > pixel(10, 4)[3] == 0
    px.plots.save(ax, tmp_path / "map.svg")
    assert (tmp_path / "map.svg").stat().st_size < 500_000


def test_a_large_solid_map_says_that_it_is_a_sample(make_map):
    assert "A random sample of 20,000 objects" in caption(px.plot(make_map(25_000, 3)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color": "site"}, "no column 'site'.*metadata="),
        ({"color": "sight", "metadata": {"site": range(12)}}, "There is 'site'"),
        ({"color": [1, 2]}, "12 objects, but 2"),
        ({"color": pd.Series({"object 0": "a"})}, "'object 1'.* is missing"),
        ({"color": np.ones((12, 2))}, "one value for each object"),
        ({"color": list("ab") * 6, "color_as": "numbers"}, "holds no numbers"),
        ({"axes": (0, 1)}, "from 1 to 2"),
        ({"axes": (1, 1)}, "different axes"),
        ({"groups": "hull"}, "Name them with color="),
        ({"groups": "circle"}, "must be one of"),
        ({"size": "misfit"}, "no stress per object"),
        ({"labels": ["nobody"]}, "'nobody' is missing"),
        ({"new": np.ones((2, 5))}, r"fit\.place"),
    ],
)
def test_bad_options_are_refused_with_the_remedy(make_map, options, message):
    with pytest.raises(px.InputError, match=message):
        px.plot(make_map(), **options)


def test_save_writes_each_format_and_refuses_others(make_map, tmp_path):
    ax = px.plot(make_map())
    for name, start in [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]:
        px.plots.save(ax, tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    with pytest.raises(px.InputError, match=r"\.png, \.svg or \.pdf"):
        px.plots.save(ax, tmp_path / "a.doc")
    assert len(list(tmp_path.iterdir())) == 3


def test_a_first_picture_needs_no_heavy_import_and_leaves_the_style_alone(tmp_path):
    script = """
import sys, numpy, matplotlib, proximap as px
style = dict(dict.items(matplotlib.rcParams))
fit = px.Map(coordinates=numpy.eye(3, 2), labels=("a", "b", "c"), method="metric")
px.plot(fit).figure.savefig("map.png")
assert not {"pandas", "scipy", "numba", "matplotlib.pyplot"} & sys.modules.keys()
assert dict(dict.items(matplotlib.rcParams)) == style
from matplotlib import pyplot
assert px.plot(fit).figure is pyplot.gcf()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "map.png").stat().st_size > 0
