"""Reading and writing delimited text, beside pandas and scikit-bio."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import skbio
from harness import speed_up, timed
from scipy.spatial.distance import pdist

import proximap as px


def matrix_rows(path, n):
    values = pdist(np.random.default_rng(0).random((n, 10)))
    written = px.Matrix("dissimilarity", values, [f"s{i}" for i in range(n)])
    px.write(written, path)
    ours, matrix = timed(lambda: px.read(path))
    np.testing.assert_array_equal(matrix.values, written.to_numpy())
    job = f"Read a {n:,} × {n:,} TSV"
    peer, _ = timed(lambda: pd.read_csv(path, sep="\t", index_col=0), 2, warm_up=False)
    yield speed_up(job, ours, peer, "pandas", 1.5)
    peer, _ = timed(lambda: skbio.DistanceMatrix.read(str(path)), 1, warm_up=False)
    yield speed_up(job, ours, peer, "scikit-bio", 4)


def table_row(path, values):
    n, width = values.shape
    labels, columns = [f"s{i}" for i in range(n)], [f"x{j}" for j in range(width)]
    px.write(px.Table("features", values, labels, columns), path)
    ours, table = timed(lambda: px.read(path))
    np.testing.assert_array_equal(table.values, values)
    peer, _ = timed(lambda: pd.read_csv(path, index_col=0).to_numpy(float), 2, warm_up=False)
    return speed_up(f"Read a {n:,} × {width} CSV", ours, peer, "pandas", 1)


def writing_row(path, n):
    points = np.random.default_rng(0).normal(size=(n, 2))
    fit = px.Map(coordinates=points, labels=[f"s{i}" for i in range(n)], method="classical")
    frame = fit.to_frame()
    ours, _ = timed(lambda: px.write(fit, path))
    peer, _ = timed(lambda: frame.to_csv(path), 2, warm_up=False)
    return speed_up(f"Write {n:,} points as CSV", ours, peer, "pandas", 2)


def rows(matrix_size=4_000, table_size=60_000, points=1_000_000):
    with TemporaryDirectory() as folder:
        yield from matrix_rows(Path(folder, "matrix.tsv"), matrix_size)
        generator, table = np.random.default_rng(0), Path(folder, "table.csv")
        yield table_row(table, generator.integers(256, size=(table_size, 784)))
        yield table_row(table, generator.normal(size=(400_000, 20)).round(7))
        yield writing_row(Path(folder, "map.csv"), points)
