"""A matrix too large to gather stays in its blocks."""

import numpy as np
import pytest

import proximap as px
from proximap._sources.remote import RemoteSource

da = pytest.importorskip("dask.array")

N = 3010
GROUPS = np.arange(N) % 3


@pytest.fixture
def remote(monkeypatch):
    monkeypatch.setattr(RemoteSource, "_lookup", lambda *_: pytest.fail("Pairs were fetched."))
    places = da.arange(N, chunks=1600, dtype="f4")
    return abs(places[:, None] - places)


def mantel_in_another_order(remote):
    labels = tuple(map(str, range(N)))
    local = px.Matrix("dissimilarity", np.arange(1.0, 7.0), labels[3::-1])
    return px.mantel(local, px.Matrix("dissimilarity", remote, labels))


@pytest.mark.parametrize(
    "call",
    [
        lambda remote: px.permanova(remote, GROUPS, pairwise=True),
        lambda remote: px.anosim(remote, GROUPS, pairwise=True),
        lambda remote: px.dispersion(remote, GROUPS),
        lambda remote: px.dbrda(remote, GROUPS),
        lambda remote: px.mantel(remote, remote),
        mantel_in_another_order,
        px.jackknife,
        px.bootstrap,
        px.permuted_stress,
    ],
)
def test_a_test_refuses_before_it_fetches_any_pair(remote, call):
    with pytest.raises(px.InputError, match="stay in their Dask or Zarr blocks"):
        call(remote)
