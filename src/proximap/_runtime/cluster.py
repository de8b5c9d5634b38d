"""Finding, joining and starting a Dask cluster. Importing this module does not import Dask."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from proximap._runtime.errors import InputError, import_extra
from proximap._runtime.pool import thread_count
from proximap._runtime.progress import notice

_CONNECT_SECONDS = 4
_WORKER_SECONDS = 60
_COMFORTABLE_SHARE = 0.5  # of a worker's limit; Dask begins to spill at 0.6
_WORKER_BASE = 300 << 20  # the interpreter and its libraries
_LEAN = {
    "distributed.worker.profile.enabled": False,  # it feeds the dashboard
    # Dask's own setting gives every freed array back at once, to be faulted in again by the next.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
}


def current_client() -> Any:
    """The client that Dask's own collections would use, or `None`."""
    if "distributed" not in sys.modules:
        return None
    from dask.base import get_scheduler

    client = getattr(get_scheduler(), "__self__", None)
    return client if isinstance(client, sys.modules["distributed"].Client) else None


def workers_of(client: Any) -> dict[str, Any]:
    return dict(client.scheduler_info(n_workers=-1)["workers"])


def room_on_workers(client: Any) -> float:
    """The bytes that the workers can hold together, with space left to work in."""
    import psutil

    workers = workers_of(client).values()
    limits = (
        each["memory_limit"] or psutil.virtual_memory().total / len(workers) for each in workers
    )
    return float(sum(max(_COMFORTABLE_SHARE * limit - _WORKER_BASE, 0) for limit in limits))


def _joined(distributed: Any, address: str, stack: ExitStack) -> Any:
    try:
        # A client keeps its timeout for good, and a busy scheduler deserves a longer one.
        distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False).close()
        client = stack.enter_context(distributed.Client(address))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {str(error).rstrip('.')}. Check that "
            "`dask scheduler` runs there, or start a cluster on this machine with --workers N."
        ) from error
    if not workers_of(client):
        notice(f"waiting for a worker to join {address}.")
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {address} has no workers. Start some: dask worker {address}"
            ) from error
    return client


def local_cluster(workers: int, threads: int, **options: Any) -> Any:
    """Worker processes that listen on the loopback interface only."""
    distributed = import_extra("distributed", "dask")
    with import_extra("dask", "dask").config.set(_LEAN):
        return distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address=None,
            # Even without a dashboard the scheduler serves HTTP, by default on a fixed port.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
            **options,
        )


@contextmanager
def connected(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    """Make a client current: of the cluster at an address, or of a new one on our threads."""
    if scheduler is not None and workers is not None:
        raise InputError("--scheduler joins a cluster and --workers starts one. Give only one.")
    distributed = import_extra("distributed", "dask")
    with ExitStack() as stack:
        stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
        if workers is None:
            client = _joined(distributed, str(scheduler), stack)
        else:
            cluster = stack.enter_context(local_cluster(workers, max(thread_count() // workers, 1)))
            client = stack.enter_context(distributed.Client(cluster))
        try:
            yield client
        except distributed.KilledWorker as error:
            raise InputError(
                "Several workers died on the same block, probably for lack of memory. Give them "
                "more, or use smaller blocks (--block) or Parquet row groups."
            ) from error
        except Exception as error:
            cut_off = isinstance(error, distributed.comm.CommClosedError)
            if isinstance(error, InputError) or not (
                cut_off or isinstance(error, CancelledError) or client.status != "running"
            ):
                raise
            raise InputError(
                "The scheduler was lost or restarted before the work was done. Check the cluster "
                "and run again; an unfinished Zarr store resumes."
            ) from error
