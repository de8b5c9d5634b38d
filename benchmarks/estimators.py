"""The scikit-learn estimators against the plain functions: at most 10% more time."""

from functools import partial

import numpy as np
from harness import Row, speed_up, timed
from scipy.spatial.distance import cdist
from sklearn import manifold

import proximap as px
from proximap.sklearn import MDS, ClassicalMDS


def rows(exact=3000, large=60_000):
    """From about 2,200 objects on, both sides run the same starts."""
    table = np.random.default_rng(0).standard_normal((large, 50), np.float32)
    table /= np.arange(1, 51)
    inputs = {
        "precomputed": cdist(table[:exact], table[:exact], "cityblock"),
        "euclidean": table[:exact],
        "cosine": table,
    }
    methods = {
        "ClassicalMDS": (ClassicalMDS, px.classical),
        "MDS": (MDS, px.metric),
        "non-metric MDS": (partial(MDS, metric_mds=False), partial(px.nonmetric, ties="secondary")),
    }
    for name, (estimator, function) in methods.items():
        for metric, data in inputs.items():
            distance = None if metric == "precomputed" else metric
            calls = (
                partial(function, data, distance=distance),
                partial(estimator(metric=metric).fit, data),
            )
            # In turn, so that a slow spell of the machine falls on both.
            turns = [[timed(call, 1, warm_up=False)[0] for call in calls] for _ in range(10)]
            plain, ours = np.min(turns, axis=0)
            job = f"{name}, {metric}, n = {len(data):,}: time over the plain function's"
            yield Row(job, ours / plain, 1.1, f"{ours:.3g} s against {plain:.3g} s", at_most=True)
    for n in 20, 100:  # where the few extra starts weigh most
        for name, metric_mds in ("MDS", True), ("non-metric MDS", False):
            options = {"metric_mds": metric_mds, "random_state": 0}
            ours, fit = timed(partial(MDS(**options).fit, table[:n]))
            peer, theirs = timed(partial(manifold.MDS(init="random", **options).fit, table[:n]))
            detail = f"stress {fit.stress_:.4g} against {theirs.stress_:.4g}"
            yield speed_up(f"{name}, n = {n}", ours, peer, "scikit-learn", 1, detail)
