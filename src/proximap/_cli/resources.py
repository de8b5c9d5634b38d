"""The options that say where a command runs: threads here, or a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from proximap._cli.declaring import Group, option, switch
from proximap._runtime.errors import warn


class Machine(Group):
    """Every command takes these."""

    threads: int | None = option("N", "Threads to use; all cores by default.", min=1)
    progress: bool | None = switch(
        "Show a bar on long runs; by default on a terminal.", "--progress/--no-progress"
    )

    def running(self) -> Any:
        import_module("numpy")  # its BLAS can only be held to one thread once it is loaded
        from proximap._runtime.pool import running

        return running(self.threads, self.progress)


class Cluster(Group):
    panel = "Cluster"

    scheduler: str | None = option(
        "ADDRESS",
        "Join this Dask cluster, such as tcp://host:8786, to work on Zarr or Parquet input.",
    )
    workers: int | None = option(
        "N", "Start a Dask cluster of N processes on this machine instead.", min=1
    )

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self.given():
            yield
            return
        from proximap._runtime.cluster import connected

        with connected(self.scheduler, self.workers) as client:
            from proximap._runtime.tasks import used_clients

            yield
            if client not in used_clients:
                warn(
                    "The cluster had nothing to do. It works on Parquet or Zarr features, large "
                    "Zarr matrices, and distances written to Zarr."
                )
