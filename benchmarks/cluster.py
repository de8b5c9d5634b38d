"""Scaling on a local Dask cluster: speed, memory, and what one pass sends.

`python benchmarks/cluster.py` prints only the tasks and bytes, which docs/cluster.md quotes.
"""

import pickle
import resource
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import dask.array as da
import numpy as np
import pyarrow as pa
from distributed import Client
from harness import Row, timed
from pyarrow import parquet

import proximap as px
from proximap._classical.operator import Centred
from proximap._data.labels import Positions
from proximap._runtime import parts
from proximap._runtime.cluster import local_cluster
from proximap._sources.remote import RemoteSource
from proximap._sources.tiles import BLOCK_SIDE, even_sides
from proximap._stress.model import Model, Weighting
from proximap._stress.tiled import LineObjective


@contextmanager
def workers(count):
    with local_cluster(count, 1) as cluster, Client(cluster) as client:
        yield client


def speed_rows(n, folder):
    """The clusters start from the Zarr store, and the in-memory path from a loaded array."""
    features, store = np.random.default_rng(0).gamma(2, size=(n, 20)), folder / "matrix.zarr"
    px.distances(features, "braycurtis", out=store, dtype="float32")
    methods, seconds = (px.classical, px.metric), {}
    for count in 1, 2:
        with workers(count):
            for method in methods:
                seconds[method, count] = timed(partial(method, px.read(store)), repeats=2)[0]
    square = px.read(store).to_numpy()
    for method in methods:
        here = timed(partial(method, square, threads=2), repeats=2)[0]
        one, two, job = seconds[method, 1], seconds[method, 2], f"{method.__name__}, n = {n:,}"
        yield Row(f"{job}: two workers against one", one / two, 1.6, f"{two:.3g} s, {one:.3g} s")
        detail = f"{two:.3g} s against {here:.3g} s"
        yield Row(f"{job}: two workers' time over in-memory", two / here, 2, detail, at_most=True)
    del square
    with workers(1):
        tiles = RemoteSource(px.read(store).values, Positions(n))
        operator, vectors = Centred(tiles), np.ones((7, n))
        objective = LineObjective(tiles, Weighting(), Model(), np.float32)
        points = np.random.default_rng(0).random((1, 2, n))
        passes = {
            "classical": partial(operator.times, vectors),
            "ratio": partial(objective.evaluate, points),
        }
        for name, call in passes.items():
            each = timed(call)[0] / tiles.pair_count * 1e9
            yield Row(f"t_pair, {name} pass (ns)", each, np.inf, "one thread", at_most=True)


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def map_partitions(folder):
    """Run in a process of its own, which is the client and the scheduler."""
    with workers(2) as client:
        fit = partial(px.metric, px.read(folder / "features"))
        seconds, found = timed(fit, repeats=1, warm_up=False)
        px.write(found, folder / "map.parquet")
        print(seconds, peak_bytes(), *client.run(peak_bytes).values())


def memory_rows(n, folder, width=50, part_rows=250_000):
    generator = np.random.default_rng(0)
    centres = 3 * generator.standard_normal((20, width))
    (folder / "features").mkdir()
    for number, first in enumerate(range(0, n, part_rows)):
        rows = range(first, min(first + part_rows, n))
        values = centres[generator.integers(20, size=len(rows))]
        values = (values + generator.standard_normal(values.shape)).astype(np.float32)
        columns = {"id": [f"s{row}" for row in rows]} | {
            f"x{j}": values[:, j] for j in range(width)
        }
        parquet.write_table(pa.table(columns), folder / "features" / f"part-{number}.parquet")
    # A process inherits its parent's peak, so a shell stands between them.
    command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, __file__, str(folder)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    seconds, *peaks = map(float, output.split())
    detail = f"client and workers: {', '.join(f'{peak / 1e9:.2f}' for peak in peaks)} GB"
    job = f"{n:,} × {width} rows on two workers"
    yield Row(f"{job}: largest process (GB)", max(peaks) / 1e9, 2, detail, at_most=True)
    yield Row("t_row (µs)", 2e6 * seconds / n, np.inf, f"{seconds:.3g} s in all", at_most=True)


def rows(n=30_000, feature_rows=10_000_000):
    with tempfile.TemporaryDirectory() as folder:
        yield from speed_rows(n, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        yield from memory_rows(feature_rows, Path(folder))


def traffic(client, call):
    """The tasks that `call` runs, and the MB that it sends, gets back and moves between workers."""
    sent, back, submit, gather = [], [], parts.submit, client.gather

    def submitting(client, graph, keys):
        sent.append(len(pickle.dumps(graph)))
        return submit(client, graph, keys)

    def gathering(*futures, **options):
        back.append(len(pickle.dumps(found := gather(*futures, **options))))
        return found

    def counters():
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
        moved = client.run(
            lambda dask_worker: sum(each["total"] for each in dask_worker.transfer_incoming_log)
        )
        return np.array([sum(tasks.values()), sum(moved.values())])

    before = counters()
    with patch.object(parts, "submit", submitting), patch.object(client, "gather", gathering):
        call()
    tasks, moved = counters() - before
    return (
        f"{tasks} tasks, {sum(sent) / 1e6:.1f} MB out, {sum(back) / 1e6:.1f} MB back, "
        f"{moved / 1e6:.1f} MB between workers"
    )


def print_traffic(n=30_000, feature_rows=1_000_000):
    with workers(2) as client:
        for name, room in ("kept", np.inf), ("read again", 0):
            with patch.object(parts, "room_on_workers", lambda client, room=room: room):
                ones = da.ones((n, n), chunks=even_sides(n, BLOCK_SIDE)[0], dtype=np.float32)
                source = RemoteSource(ones, Positions(n))
                operator = Centred(source)
                objective = LineObjective(source, Weighting(), Model(), np.float32)
            generator = np.random.default_rng(0)
            classical = partial(operator.times, generator.random((4, n)))
            ratio = partial(objective.evaluate, generator.random((1, 2, n)))
            print(f"classical pass, n = {n:,}, {name}: {traffic(client, classical)}")
            print(f"ratio pass, n = {n:,}, {name}: {traffic(client, ratio)}")
            del source, operator, objective, classical, ratio
        for count in feature_rows, 2 * feature_rows:
            table = da.random.default_rng(0).random((count, 50), "f4", chunks=(250_000, -1))
            print(f"landmark fit, {count:,} rows: {traffic(client, partial(px.metric, table))}")


if __name__ == "__main__":
    map_partitions(Path(sys.argv[1])) if sys.argv[1:] else print_traffic()
