"""Everything but the fits, from 30 to 30,000 objects, beside the fastest peer for each."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from harness import versus
from inputs import clusters, communities
from scipy import sparse
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform
from skbio.stats import distance as skbio
from skbio.stats.ordination import center_distance_matrix
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances

import proximap as px
from proximap.sklearn import ClassicalMDS


def distances(n):
    counts = communities(n, seed=2)
    thin = sparse.random_array((n, 5000), density=0.005, format="csr", rng=0)
    jobs = [
        ("braycurtis", "a frame of integers", pd.DataFrame(counts.astype(int))),
        ("euclidean", "Fortran order", np.asfortranarray(counts)),
        ("cosine", "float32", counts.astype(np.float32)),
        ("cosine", "sparse", thin),
        ("manhattan", "sparse", thin),
    ]
    for measure, form, table in jobs[1:3] if n > 3000 else jobs:
        other = table.copy() if n > 3000 else None  # OpenBLAS's threaded XXᵀ crashes at that size
        peers = {"scikit-learn": partial(pairwise_distances, table, other, metric=measure)}
        if form != "sparse" and n <= 3000:
            peers["SciPy"] = partial(pdist, table, measure)
        yield versus(f"{measure}, n = {n:,}, {form}", partial(px.distances, table, measure), peers)


def tests(n):
    count = 999 if n <= 3000 else 9
    square, other = (
        px.distances(communities(n, seed=seed), "braycurtis", dtype="float32").to_numpy()
        for seed in (3, 4)
    )
    groups, job = np.random.default_rng(0).integers(3, size=n), f"n = {n:,}, {count} permutations"

    def peers(test, second, *engines):
        def call(**options):
            given = skbio.DistanceMatrix(second) if second is other else second
            return test(skbio.DistanceMatrix(square), given, permutations=count, **options)

        return {f"scikit-bio, {each}": partial(call, engine=each) for each in engines} or {
            "scikit-bio": call
        }

    for name, second in [("permanova", groups), ("mantel", other)][: 1 + (n <= 3000)]:
        theirs = peers(getattr(skbio, name), second, "cython", "numba")
        yield versus(f"{name}, {job}", partial(getattr(px, name), square, second, count), theirs)
    if n <= 3000:
        ours = partial(px.anosim, square, groups, count)
        yield versus(f"anosim, {job}", ours, peers(skbio.anosim, groups))
        ours = partial(px.dispersion, square, groups, count)
        yield versus(
            f"dispersion, {job}", ours, peers(partial(skbio.permdisp, dimensions=0), groups)
        )
        vector = squareform(square)

        def by_hand(points):
            found = pdist(points)
            return np.sqrt(1 - (found @ vector) ** 2 / (found @ found) / (vector @ vector))

        points = px.classical(square).coordinates
        ours, peer = partial(px.stress, square, points, "ratio"), partial(by_hand, points)
        yield versus(f"stress of a map, n = {n:,}", ours, {"SciPy and NumPy": peer})


def inner_products(n):
    square = px.distances(communities(n, seed=3), "braycurtis").to_numpy()
    peer = {"scikit-bio": partial(center_distance_matrix, square)}
    return versus(f"inner products, n = {n:,}", partial(px.inner_products, square), peer)


def maps(n, folder):
    table, groups = clusters(2 * n, 100), np.random.default_rng(0).integers(4, size=n)
    fit, pca = px.classical(table[:n]), PCA(2).fit(table[:n])
    peer, estimator = {"PCA": partial(pca.transform, table[n:])}, ClassicalMDS().fit(table[:n])
    yield versus(f"transform, n = {n:,}", partial(fit.transform, table[n:]), peer)
    yield versus(
        f"ClassicalMDS.transform, n = {n:,}", partial(estimator.transform, table[n:]), peer
    )
    target = table[:n, :2]
    ours = partial(px.align, fit, target, permutations=0)  # SciPy has no test
    peer = partial(procrustes, target, fit.coordinates)
    yield versus(f"align, n = {n:,}", ours, {"SciPy": peer})

    def saved():
        fit.save(folder / "map")
        return px.load(folder / "map")

    def pickled():
        (folder / "pickle").write_bytes(pickle.dumps(fit))
        return pickle.loads((folder / "pickle").read_bytes())

    yield versus(f"save and load, n = {n:,}", saved, {"pickle": pickled})

    def drawn():
        axes = px.plot(fit, groups.astype(str), labels=False)
        px.plots.save(axes, folder / "map.png")
        plt.close(axes.figure)

    def scattered():
        figure, axes = plt.subplots(layout="constrained")
        for group in range(4):
            axes.scatter(*fit.coordinates[groups == group].T, label=str(group))
        figure.legend(loc="outside right")
        figure.savefig(folder / "map.png", dpi=300)
        plt.close(figure)

    yield versus(f"picture, n = {n:,}", drawn, {"matplotlib": scattered})


def rows():
    with tempfile.TemporaryDirectory() as folder:
        for area in distances, tests, partial(maps, folder=Path(folder)):
            for n in 30, 300, 3000, 30_000:
                yield from area(n)
    yield from map(inner_products, (30, 300, 3000, 10_000))
