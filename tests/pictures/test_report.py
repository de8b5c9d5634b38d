"""The report, driven in headless Chromium."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import oracles
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import proximap as px
from proximap._data.labels import Positions
from proximap._data.record import Shepard

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --enable-unsafe-swiftshader"
)


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        oracles.unavailable("Playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        oracles.unavailable("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS.split())


@pytest.fixture
def open_report(browser, tmp_path):
    """Write a report and open it. Any console error or request then fails the test."""
    page, path, problems = browser.new_page(), tmp_path / "report.html", []
    page.set_default_timeout(90_000)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.stack))
    own = (path.as_uri(), "data:", "blob:")
    page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))

    def show(fit, *metadata, width=1200, **options):
        px.report(fit, path, *metadata, **options)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return settled(page)

    yield show
    page.close()
    assert problems == []


def settled(page):
    page.wait_for_selector("#map[aria-busy=false]")
    return page


def plotted(page, expression):
    return settled(page).locator("#map").evaluate(f"map => {expression}")


def search(page, text, outcome):
    page.fill("#search", text)
    page.locator("#found").get_by_text(outcome).wait_for()
    return settled(page).locator("#matches button").all_text_contents()


def fills(page):
    return plotted(page, "[...map.querySelectorAll('.point')].map((mark) => mark.style.fill)")


def labels(page):
    return settled(page).locator(".annotation-text").all_text_contents()


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    with open(download.value.path(), encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))[1:]


def test_recolouring_hiding_and_hovering(open_report, make_map):
    metadata = {"site": ["gut", "palm", None] * 4, "depth": [*np.linspace(0.5, 9.5, 11), np.nan]}
    page = open_report(make_map(), metadata, color="site")
    assert fills(page) == ["rgb(0, 114, 178)", "rgb(230, 159, 0)", "rgb(196, 196, 196)"] * 4
    page.get_by_role("button", name="gut").click()
    assert fills(page) == ["rgb(230, 159, 0)", "rgb(196, 196, 196)"] * 4
    page.select_option("#color", label="depth")
    missing, lowest, *_, highest = fills(page)
    assert (missing, lowest, highest) == (
        "rgb(196, 196, 196)",
        "rgb(68, 1, 84)",
        "rgb(253, 231, 37)",
    )
    page.locator(".point").nth(1).hover(force=True)
    page.locator("#tip").wait_for()
    assert page.inner_text("#tip").splitlines()[0] == "object 0"
    assert page.inner_text("#tip").splitlines()[-2:] == ["depth: 0.5", "site: gut"]


def test_search_axes_and_three_dimensions(open_report, make_map):
    fit = make_map(k=4)
    page = open_report(fit)
    assert search(page, "OBJECT 1", "3 matches") == ["object 1", "object 10", "object 11"]
    assert plotted(page, "[...map.data[1].x]") == fit.coordinates[[1, 10, 11], 0].tolist()
    assert page.inner_text("#chosen strong") == "object 1"
    assert search(page, "nobody", "0 matches") == []
    page.select_option("#axis-y", label="MDS4")
    assert plotted(page, "[...map.data[0].y]") == fit.coordinates[:, 3].tolist()
    page.check("#solid")
    assert plotted(page, "[...map.data[0].z]") == fit.coordinates[:, 2].tolist()
    assert page.locator("#map .gl-container canvas").is_visible()
    assert not page.locator(".no-webgl").count()
    assert len(labels(page)) >= 10
    before = page.locator("#map").screenshot()
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(420, 330, steps=4)
    page.mouse.up()
    page.wait_for_function("document.getElementById('map').layout.scene.camera.eye.x < 0")
    assert settled(page).locator("#map").screenshot() != before
    page.uncheck("#solid")
    assert len(fills(page)) == 12


def test_the_keyboard_zooms_and_zooming_brings_out_labels(open_report, make_map):
    page = open_report(make_map(80))
    low, high = plotted(page, "map.layout.xaxis.range")
    assert labels(page) == []
    for _ in range(6):  # search, colour, two axes, labels and then the map
        page.keyboard.press("Tab")
    for key in ("+", "+", "+", "+", "ArrowRight"):
        page.keyboard.press(key)
    left, right = plotted(page, "map.layout.xaxis.range")
    assert right - left == pytest.approx(0.7**4 * (high - low), rel=0.05)
    assert left + right > low + high
    assert labels(page)
    page.keyboard.press("0")
    assert plotted(page, "map.layout.xaxis.range") == pytest.approx([low, high], rel=0.02)


def test_text_stays_text_in_the_page_and_the_download(open_report, make_map, awkward):
    tag = awkward[0]
    fit = make_map(labels=awkward, notes=(tag,), warnings=(tag,), settings={"distance": tag})
    test = px.permanova(pdist(fit.coordinates), awkward[:2] * 6, pairwise=True, permutations=9)
    page = open_report(fit, pd.DataFrame({tag: awkward}, awkward), color=tag, title=tag, tests=test)
    assert sorted(labels(page)) == sorted(awkward)
    assert sorted(page.locator("#legend button span + span").all_text_contents()) == sorted(awkward)
    assert search(page, "<b>", "1 match") == ["<b>bold</b>"]
    for place in ("h1", ".warnings", ".facts", "#methods", "#color", "#chosen", ".table"):
        assert tag in page.text_content(place)
    assert page.evaluate("window.ran") is None
    assert not page.locator("b").count()
    rows = downloaded(page)
    assert np.array_equal(np.array([row[1:3] for row in rows], float), fit.coordinates)
    assert rows[6][0] == "Zürich"
    assert rows[7][0] == "'=1+1"


def test_every_section_fits_a_phone(open_report, make_map, make_stability):
    plain = make_map()
    distances, groups = pdist(plain.coordinates), list("abc") * 4
    fit = replace(
        px.align(plain, plain.coordinates[::-1], permutations=9),
        spectrum=np.linspace(5, -1, 12),
        shepard=Shepard(distances, distances, distances, 1.0, 1.0),
        point_stress=np.full(12, 1 / 12),
        sources=("Ann", "Bo"),
        source_weights=np.array([[1.25, 0.5], [0.75, 1.5]]),
        source_stress=np.array([0.1, 0.2]),
        column_labels=("tea",),
        column_coordinates=np.zeros((1, 2)),
        drift=plain.coordinates,
        settings={"seed": 0},
    )
    tests = [
        px.permanova(distances, groups, pairwise=True, permutations=99),
        px.dispersion(distances, groups, permutations=99),
        px.dbrda(distances, groups, permutations=99),
    ]
    options = {"tests": tests, "stability": make_stability(fit), "dimensions": {1: 0.2, 2: 0.1}}
    page = open_report(fit, {"x": plain.coordinates[:, 0]}, arrows="x", width=360, **options)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    images = page.evaluate("[...document.images].map((each) => each.naturalWidth && each.alt)")
    assert len(images) == 12 and all(images)
    layers = ["Rows", "Target", "Columns", "Drift", "Fitted variables"]
    assert page.locator("#legend span + span").all_text_contents() == layers
    cells = page.locator("td").all_text_contents()
    assert {"Ann", "1.25", f"{tests[0].statistic:.5g}"} <= set(cells)
    methods = page.inner_text("#methods")
    assert all(part in methods for part in ("0.06250 (ratio)", "seed = 0", np.__version__))


def test_an_item_among_its_admirers_keeps_its_name(open_report, make_map):
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    crowd = 0.06 * np.column_stack([np.cos(angles), np.sin(angles)])
    rows = np.vstack([crowd, [[-1, -1], [1, 1]]])
    item = {"column_labels": ("cake",), "column_coordinates": np.zeros((1, 2))}
    assert "cake" in labels(open_report(make_map(26, coordinates=rows, **item)))


def test_placed_objects_are_stars_with_their_names(open_report):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 4)), list("abcdefghijkl"))
    fit = px.classical(table[:10], 3)
    placed = fit.place(table[10:])
    page = open_report(fit, new=placed)
    assert page.locator("#legend button").all_text_contents() == ["●Fitted objects", "★New objects"]
    assert plotted(page, "map.data[1].marker.symbol") == "star"
    assert plotted(page, "[...map.data[1].y]") == placed.coordinates[:, 1].tolist()
    assert {"k", "l"} <= set(labels(page))
    page.check("#solid")
    assert plotted(page, "[...map.data[1].z]") == placed.coordinates[:, 2].tolist()


def test_pooled_classes_keep_their_own_values(open_report, make_map):
    page = open_report(make_map(33), color=[*range(100, 132), np.nan], color_as="classes")
    assert page.locator("#legend span + span").all_text_contents()[-2:] == ["(2 more)", "(missing)"]
    search(page, "object 31", "1 match")
    assert page.inner_text("#chosen").endswith("Value: 131")


def test_a_map_of_one_axis(open_report, make_map):
    fit = make_map(5, 1)
    page = open_report(fit)
    assert plotted(page, "[...map.data[0].x]") == fit.coordinates[:, 0].tolist()
    assert sorted(labels(page)) == list(fit.labels)
    assert not page.locator("#axis-y").is_visible()


def test_a_large_map_says_that_it_is_a_sample(open_report, make_map):
    n = 100_500
    fit = make_map(n, labels=Positions(n))
    page = open_report(fit, color=np.arange(n) % 10)
    assert "sample of 100,000 of the 100,500" in page.inner_text("#sample")
    assert plotted(page, "[map.data[0].type, map.data[0].x.length]") == ["scattergl", 100_000]
    assert search(page, "54321", "1 match") == ["54321"]
    assert plotted(page, "map.data[1].x[0]") == fit.coordinates[54321, 0]
    assert "Value: 1" in page.inner_text("#chosen")
    assert len(downloaded(page)) == n


def test_bad_input_leaves_no_file(make_map, tmp_path):
    for name, options, message in [
        ("a.csv", {}, r"\.html"),
        ("a.html", {"color": "site"}, "no column 'site'"),
        ("a.html", {"new": np.zeros((1, 3))}, "new="),
        ("a.html", {"stability": 0.9}, "stability="),
        ("a.html", {"tests": [0.05]}, "tests="),
    ]:
        with pytest.raises(px.InputError, match=message):
            px.report(make_map(), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
