"""Every fit, as a function and as an estimator, on other sizes, types and layouts of input."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import s_gd2
from harness import Row, timed, versus
from inputs import clusters, communities
from scipy import sparse
from scipy.spatial.distance import squareform
from skbio import DistanceMatrix
from skbio.stats.ordination import pcoa
from sklearn import manifold
from sklearn.decomposition import PCA

import proximap as px
from proximap.sklearn import MDS, ClassicalMDS

SIZES = 30, 300, 3000, 30_000


def jaccard(n, dtype="float64"):
    return px.distances(communities(n, seed=1), "jaccard", dtype=dtype).to_numpy()


def matrices(n):
    """Only float32 at 30,000 objects, where scikit-bio's copies of float64 would not fit."""
    flat = px.distances(np.random.default_rng(0).random((n, 300)), "manhattan", dtype="float32")
    yield "a slowly decaying spectrum", flat.to_numpy(), 2
    del flat
    square = jaccard(n, "float32" if n > 3000 else "float64")
    yield "float32", square.astype(np.float32, copy=False), 2
    yield "k = 10", square, 10
    if n <= 3000:
        yield "k = 1", square, 1
        yield "Fortran order", np.asfortranarray(square), 2
        yield "a frame", pd.DataFrame(square), 2
        yield "condensed", squareform(square), 2


def eigenvalue_error(true, values):
    return np.abs(np.asarray(values) / true - 1).max()


def scikit_bio(data, k, method):
    return pcoa(DistanceMatrix(np.asarray(data)), method, k, seed=0, warn_neg_eigval=False).eigvals


def classical(n):
    for form, data, k in matrices(n):
        job = f"n = {n:,}, {form}"
        misfit = partial(eigenvalue_error, px.classical(data, k, spectrum="top").eigenvalues)
        peers = {
            f"scikit-bio's {method}": partial(scikit_bio, data, k, method)
            for method in ("fsvd", "eigh")[: 1 + (n <= 3000)]
        }
        ours = partial(px.classical, data, k)
        yield versus(f"Classical, {job}", lambda ours=ours: ours().eigenvalues, peers, misfit)
        if n <= 3000 and form in ("float32", "k = 10", "a frame"):
            ours, peer = (
                lambda kind=kind, data=data, k=k: (
                    kind(k, metric="precomputed").fit(data).eigenvalues_
                )
                for kind in (ClassicalMDS, manifold.ClassicalMDS)
            )
            yield versus(f"ClassicalMDS, {job}", ours, {"scikit-learn": peer}, misfit)


def tables(n):
    table = clusters(n, 200)
    yield "float32", table.astype(np.float32), 2
    yield "Fortran order", np.asfortranarray(table), 2
    yield "a frame", pd.DataFrame(table), 2
    yield "k = 10", table, 10
    yield "embeddings", clusters(n, 768).astype(np.float32), 2
    yield "wide", clusters(min(n, 3000), 5000), 2
    rare = sparse.diags_array(1 / np.arange(1, 5001) ** 0.5)
    yield "sparse", sparse.random_array((n, 5000), density=0.005, format="csr", rng=0) @ rare, 2


def variance_error(true, points):
    return eigenvalue_error(true, np.square(np.asarray(points, float)).sum(axis=0))


def components(n):
    for form, data, k in tables(n):
        job = f"{data.shape[0]:,} × {data.shape[1]:,} features, {form}"
        ours, peer = partial(px.classical, data, k), {"PCA": partial(PCA(k).fit_transform, data)}
        misfit = partial(variance_error, ours().eigenvalues)
        yield versus(f"Classical, {job}", lambda ours=ours: ours().coordinates, peer, misfit)
        if form in ("a frame", "embeddings", "sparse"):
            ours = partial(ClassicalMDS(k).fit_transform, data)
            yield versus(f"ClassicalMDS, {job}", ours, peer, misfit)


def stress_jobs(n):
    square = jaccard(n, "float32" if n > 3000 else "float64")
    yield "float32", square.astype(np.float32, copy=False), 2, "ratio"
    yield "k = 1", square, 1, "ratio"
    yield "k = 10", square, 10, "ratio"
    if n <= 3000:
        yield "a frame in Fortran order", pd.DataFrame(np.asfortranarray(square)), 2, "ratio"
        gaps = squareform(square)
        gaps[np.random.default_rng(0).random(len(gaps)) < 0.1] = np.nan
        yield "condensed, with gaps", gaps, 2, "ratio"
    yield "ties", np.ceil(7 * square), 2, "ordinal"


def stress_peers(data, k, scaling):
    values, peers = np.asarray(data, float), {}
    if values.ndim == 2:
        peer = manifold.MDS(
            k, metric_mds=scaling == "ratio", metric="precomputed", init="classical_mds"
        )
        peers["scikit-learn"] = partial(peer.fit_transform, values)
        values = squareform(values)
    if scaling == "ratio" and k in (2, 3):
        n, known = len(squareform(values, checks=False)), ~np.isnan(values)
        weights = None if known.all() else known + 1e-12
        given = {"w": weights, "num_dimensions": k, "random_seed": 0}
        peers["s_gd2"] = partial(s_gd2.mds_direct, n, np.nan_to_num(values, nan=1), **given)
    return peers


def stress(n):
    """With default settings, so that on small inputs ours is a search and a peer one descent."""
    for form, data, k, scaling in stress_jobs(n):
        job, is_metric = f"{scaling}, n = {n:,}, {form}", scaling == "ratio"
        peers = stress_peers(data, k, scaling) if n <= 3000 else {}
        misfit = partial(px.stress, data, scaling=scaling, ties="secondary") if peers else None
        method = px.metric if is_metric else partial(px.nonmetric, ties="secondary")
        yield versus(f"Stress, {job}", partial(method, data, k), peers, misfit)
        if np.ndim(data) == 2 and n <= 300:  # from there on it runs the function's starts
            ours = MDS(k, metric_mds=is_metric, metric="precomputed")
            peers.pop("s_gd2", None)
            yield versus(f"MDS, {job}", partial(ours.fit_transform, data), peers, misfit)


def with_a_busy_core(n):
    square, table = jaccard(n), clusters(10 * n)
    jobs = {
        "classical": partial(px.classical, square),
        "metric": partial(px.metric, square),
        "nonmetric": partial(px.nonmetric, square),
        "landmarks": partial(MDS().fit, table),
        "distances": partial(px.distances, table[:n], "manhattan"),
        "permanova": partial(px.permanova, square, np.arange(n) % 4),
    }
    for name, call in jobs.items():
        idle = timed(call)[0]
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
            try:
                busy = timed(call)[0]
            finally:
                hog.kill()
        job = f"{name}, n = {n:,}: time with one of two cores taken, over idle"
        yield Row(job, busy / idle, 2.5, f"{busy:.3g} s against {idle:.3g} s", at_most=True)


def rows():
    for area in classical, components, stress:
        for n in SIZES:
            yield from area(n)
    yield from with_a_busy_core(3000)
