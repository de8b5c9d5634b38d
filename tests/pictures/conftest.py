import numpy as np
import pytest

from proximap import Map
from proximap._analysis.results import Stability


@pytest.fixture
def make_map():
    """Maps built by hand, so that a picture is tested apart from any fit."""

    def make(n=12, k=2, **fields):
        defaults = {
            "coordinates": np.random.default_rng(n).normal(size=(n, k)) / np.arange(1, k + 1),
            "labels": tuple(f"object {i}" for i in range(n)),
            "method": "metric",
            "stress": 0.0625,
            "scaling": "ratio",
        }
        return Map(**defaults | fields)

    return make


@pytest.fixture
def make_stability():
    def make(fit):
        n, k = fit.coordinates.shape
        covariances = np.tile(np.diag(0.01 / np.arange(1, k + 1) ** 2), (n, 1, 1))
        return Stability(fit, "Jackknife", np.zeros((7, n, k)), covariances, 0.9876, 0.99)

    return make


@pytest.fixture
def awkward():
    """Text that a page, matplotlib, Plotly or a spreadsheet would like to act on."""
    return (
        *("<script>window.ran = 1</script>", "</script>", "<b>bold</b>", "$x_1$", r"$\nosuch{$"),
        *("_under", "Zürich", "=1+1", "&lt;", "<!--", "%{x}", "{{ 7 }}"),
    )
