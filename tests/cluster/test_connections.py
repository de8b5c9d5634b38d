"""A cluster behind TLS, and one whose scheduler dies."""

import os
import shutil
import subprocess
import sys

import dask
import distributed
import numpy as np
import psutil
import pytest

import proximap as px
from proximap._cli import run
from proximap._runtime.cluster import local_cluster
from proximap._sources.remote import RemoteTiles

CLUSTER = """
import sys
from proximap._runtime.cluster import local_cluster
with local_cluster(1, 1, processes=False, protocol="tcp://") as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def store(square, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    px.write(px.Matrix("dissimilarity", square, tuple(map(str, range(len(square))))), "m.zarr")
    return "m.zarr"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_comes_from_the_configuration_of_dask(store, square, capsys):
    making = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -keyout key -out cert"
    subprocess.run(["openssl", *making.split()], check=True, capture_output=True)
    files = {"ca-file": "cert"} | {
        f"{role}.{name}": name
        for role in ("scheduler", "worker", "client")
        for name in ("cert", "key")
    }
    settings = {f"distributed.comm.tls.{key}": os.path.abspath(name) for key, name in files.items()}
    with dask.config.set(settings):
        security = distributed.Security()
    with local_cluster(1, 1, protocol="tls://", security=security) as cluster:
        command = ["classical", store, "-o", "map.csv", "--scheduler", cluster.scheduler_address]
        assert run(command) == 2
        assert "Cannot reach a Dask scheduler at tls://" in capsys.readouterr().err
        with dask.config.set(settings):
            assert run(command) == 0
    expected = px.classical(square).coordinates
    np.testing.assert_allclose(px.read("map.csv").to_numpy(), expected, atol=1e-3)


def test_a_scheduler_that_dies_is_a_plain_error(store, monkeypatch, capsys):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], text=True, **pipes) as cluster:
        address, gather = cluster.stdout.readline().strip(), RemoteTiles.gather

        def killing(*arguments):
            psutil.Process(cluster.pid).kill()
            return gather(*arguments)

        monkeypatch.setattr(RemoteTiles, "gather", killing)
        with dask.config.set({"distributed.comm.timeouts.connect": "2s"}):
            assert run(["classical", store, "-o", "map.csv", "--scheduler", address]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("proximap: error: The scheduler was lost")
    assert not os.path.exists("map.csv")
