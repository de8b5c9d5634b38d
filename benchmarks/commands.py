"""Commands as whole processes, cold and warm, beside the scripts that they replace."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Row, timed, versus
from inputs import communities

import proximap as px

CITIES = Path(__file__).resolve().parents[1] / "examples" / "us_cities.csv"

R_MATRIX = "d <- as.dist(read.delim('matrix.tsv', row.names = 1)); "
R_TABLE = "suppressMessages(library(vegan)); x <- read.csv('counts.csv', row.names = 1); "
PYTHON_MATRIX = "import pandas as pd; d = pd.read_csv('matrix.tsv', sep='\\t', index_col=0); "
PYTHON_TABLE = "import pandas as pd; x = pd.read_csv('counts.csv', index_col=0); "
BRAY = "from skbio.diversity import beta_diversity as b; d = b('braycurtis', x, x.index); "

# Each command, and its peers as (the most objects that it is run on, language, script).
JOBS = {
    "classical matrix.tsv -o out.csv": {
        "cmdscale": (300, "R", R_MATRIX + "write.csv(cmdscale(d), 'out.csv')"),
        "scikit-bio": (
            3000,
            "Python",
            PYTHON_MATRIX + "from skbio import DistanceMatrix as D; "
            "from skbio.stats.ordination import pcoa; "
            "pcoa(D(d.values, d.index), 'fsvd', 2).samples.to_csv('out.csv')",
        ),
    },
    "classical counts.csv -o out.csv": {
        "prcomp": (
            30_000,
            "R",
            "x <- read.csv('counts.csv', row.names = 1); "
            "write.csv(prcomp(x, rank. = 2)$x, 'out.csv')",
        ),
        "PCA": (
            30_000,
            "Python",
            PYTHON_TABLE + "from sklearn.decomposition import PCA; "
            "pd.DataFrame(PCA(2).fit_transform(x), x.index).to_csv('out.csv')",
        ),
    },
    "metric matrix.tsv --save map.pxmap -o out.csv": {
        "scikit-learn": (
            3000,
            "Python",
            PYTHON_MATRIX + "from sklearn.manifold import MDS; "
            "m = MDS(metric='precomputed', init='classical_mds'); "
            "pd.DataFrame(m.fit_transform(d), d.index).to_csv('out.csv')",
        ),
    },
    "place map.pxmap matrix.tsv -o out.csv": {},
    "nonmetric counts.csv --distance braycurtis -o out.csv": {
        "metaMDS": (
            300,
            "R",
            R_TABLE + "m <- metaMDS(vegdist(x), trace = 0); write.csv(m$points, 'out.csv')",
        ),
    },
    "distances counts.csv --distance braycurtis -o out.tsv": {
        "vegdist": (300, "R", R_TABLE + "write.table(as.matrix(vegdist(x)), 'out.tsv')"),
        "scikit-bio": (3000, "Python", PYTHON_TABLE + BRAY + "d.write('out.tsv')"),
    },
    "test counts.csv --distance braycurtis --metadata sites.csv --groups soil": {
        "adonis2": (300, "R", R_TABLE + "adonis2(x ~ soil, read.csv('sites.csv'))"),
        "scikit-bio": (
            3000,
            "Python",
            PYTHON_TABLE + BRAY + "from skbio.stats.distance import "
            "permanova; permanova(d, pd.read_csv('sites.csv', index_col=0), 'soil')",
        ),
    },
    "check matrix.tsv": {},
    "report map.pxmap -o out.html": {},
}
INTERPRETERS = {"R": ["Rscript", "-e"], "Python": [sys.executable, "-c"]}


def run(folder, *command):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)


def command(folder, *words):
    return partial(run, folder, sys.executable, "-m", "proximap", *words)


def write_inputs(folder, n):
    counts = pd.DataFrame(communities(n, seed=5).astype(int), [f"s{i}" for i in range(n)])
    counts.add_prefix("sp").rename_axis("id").to_csv(folder / "counts.csv")
    soil = pd.Series(np.random.default_rng(0).choice(list("abc"), n), counts.index, name="soil")
    soil.rename_axis("id").to_csv(folder / "sites.csv")
    if n <= 3000:
        px.write(px.distances(counts, "braycurtis"), folder / "matrix.tsv")


def first_runs(folder):
    write_inputs(folder, 300)
    cities = command(folder, "classical", CITIES, "--plot", "map.png")
    yield Row("Seconds for the city map, first run", timed(cities, 1, False)[0], 15, "", True)
    yield Row("Seconds for the city map, later runs", timed(cities, 3, False)[0], 2.5, "", True)
    for line in JOBS:
        shutil.rmtree(folder / "kernels", ignore_errors=True)
        seconds = timed(command(folder, *line.split()), 1, warm_up=False)[0]
        yield Row(f"Seconds with nothing compiled, n = 300: {line}", seconds, np.inf, "", True)


def later_runs(folder, n):
    write_inputs(folder, n)
    for line, scripts in JOBS.items():
        if n <= 3000 or line.startswith(("classical counts", "nonmetric")):
            peers = {
                name: partial(run, folder, *INTERPRETERS[language], script)
                for name, (most, language, script) in scripts.items()
                if n <= most
            }
            yield versus(f"n = {n:,}: {line}", command(folder, *line.split()), peers)


def rows():
    with tempfile.TemporaryDirectory() as folder:
        yield from first_runs(Path(folder))
        for n in 30, 300, 3000, 30_000:
            yield from later_runs(Path(folder), n)
