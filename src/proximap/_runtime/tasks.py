"""Sending tasks to Dask, and choosing their workers. Importing this module imports Dask."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any
from uuid import uuid4
from weakref import WeakSet

import cloudpickle
import dask
import numpy as np
from dask.base import get_scheduler
from dask.optimization import cull
from dask.threaded import get as threaded_get

from proximap._runtime.cluster import workers_of
from proximap._runtime.pool import running, thread_count

Work = Callable[..., Any]
Graph = dict[Any, Any]

_BUNDLE = 64  # kept parts that one task visits, which share the vectors that it carries
_importing = Lock()
used_clients: WeakSet[Any] = WeakSet()


class Parcel:
    """A pickled value, which the scheduler passes on and which Dask neither copies nor hashes."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled, self._token = np.frombuffer(pickled, np.uint8), uuid4().hex

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        return cls(cloudpickle.dumps(value))

    def __dask_tokenize__(self) -> str:
        return self._token

    def opened(self) -> Any:
        with _importing:  # a fresh worker's threads would otherwise import the same modules at once
            return pickle.loads(self._pickled.data)


def new_keys(work: Work, count: int) -> list[Any]:
    name = getattr(getattr(work, "func", work), "__name__", "work").strip("_<>")
    group = f"{name}-{uuid4().hex}"
    return [(group, number) for number in range(count)]


def submit(client: Any, graph: Graph, keys: list[Any], **placing: Any) -> list[Any]:
    used_clients.add(client)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
        return list(client.get(graph, keys, sync=False, **placing))


def submit_evenly(client: Any, graph: Graph, keys: list[Any], costs: Sequence[float]) -> list[Any]:
    """Give each worker a run of keys, by its threads, since a pass waits for the busiest."""
    if not (workers := workers_of(client)):
        return submit(client, graph, keys)
    shares = np.cumsum([each["nthreads"] for each in workers.values()])
    middles = (np.cumsum(costs) - np.divide(costs, 2)) / np.sum(costs) * shares[-1]
    futures: list[Any] = []
    for address, stop in zip(workers, np.searchsorted(middles, shares), strict=True):
        if own := keys[len(futures) : stop]:
            needed = cull(graph, own)[0]
            futures += submit(client, needed, own, workers=[address], allow_other_workers=True)
    return futures


def bundles(client: Any, futures: dict[int, Any]) -> list[list[int]]:
    """The numbers of results that lie on one worker, in as few runs as keep its threads busy."""
    holders, workers = client.who_has(list(futures.values())), workers_of(client)
    by_worker, found = defaultdict(list), []
    for number, future in futures.items():
        by_worker[min(holders.get(future.key, ()), default="")].append(number)
    for address, own in by_worker.items():
        threads = workers[address]["nthreads"] if address in workers else len(own)
        count = min(threads * -(-len(own) // (threads * _BUNDLE)), len(own))
        found += [run.tolist() for run in np.array_split(own, count)]
    return found


def gathered(client: Any, futures: list[Any]) -> list[Any]:
    """Past the scheduler, where the workers are sure to be in reach."""
    from distributed import LocalCluster

    return list(client.gather(futures, direct=isinstance(client.cluster, LocalCluster) or None))


def computed(graph: Graph, keys: list[Any]) -> list[Any]:
    """On Dask's own scheduler for this process."""
    with running():
        return list((get_scheduler() or threaded_get)(graph, keys, num_workers=thread_count()))
