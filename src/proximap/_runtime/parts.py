"""Numbered results of Dask tasks, to be visited many times. Importing this module imports Dask.

Our functions and arguments travel as bytes, which the scheduler passes on without opening them.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import is_dataclass
from threading import Lock
from typing import Any, NamedTuple
from uuid import uuid4
from weakref import WeakSet

import cloudpickle
import dask
import numpy as np
from dask.base import get_scheduler
from dask.optimization import cull
from dask.sizeof import sizeof
from dask.task_spec import Alias, DataNode, Task, TaskRef
from dask.threaded import get as threaded_get

from proximap._runtime.cluster import current_client, room_on_workers, workers_of
from proximap._runtime.memory import fits_in_memory
from proximap._runtime.pool import running, spans, thread_count

Work = Callable[..., Any]
Graph = dict[Any, Any]

_WAVE = 1024  # parts whose results may wait in memory together
_BUNDLE = 64  # kept parts that one task visits, which share the vectors that it carries
_importing = Lock()
used_clients: WeakSet[Any] = WeakSet()


class Part(NamedTuple):
    """Stands for one part's value among the leading arguments of a call."""

    parts: "Parts"
    number: int


class Parcel:
    """A pickled value that Dask neither opens nor copies into its own pickles, nor hashes."""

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


def _call(work: Parcel, arguments: Parcel, *values: Any) -> Any:
    with running(threads=1, progress=False):
        result = work.opened()(*values, *arguments.opened())
    if is_dataclass(result):  # or Dask would not count its arrays against the worker's memory
        sizeof.register(type(result), lambda record: sizeof(vars(record)))
    return result


def _call_on_each(work: Parcel, arguments: Parcel, *values: Any) -> list[Any]:
    function = work.opened()
    with running(threads=1, progress=False):
        calls = zip(values, arguments.opened(), strict=True)
        return [function(value, *own) for value, own in calls]


def _pin(value: Any) -> None:
    """While this task's result is held, the scheduler remembers how to make `value`."""


def _keys(work: Work, count: int) -> list[Any]:
    name = getattr(getattr(work, "func", work), "__name__", "work").strip("_<>")
    group = f"{name}-{uuid4().hex}"
    return [(group, number) for number in range(count)]


def _submit(client: Any, graph: Graph, keys: list[Any], **placing: Any) -> list[Any]:
    used_clients.add(client)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
        return list(client.get(graph, keys, sync=False, **placing))


def _gathered(client: Any, futures: list[Any]) -> list[Any]:
    """Past the scheduler, where the workers are sure to be in reach."""
    from distributed import LocalCluster

    return list(client.gather(futures, direct=isinstance(client.cluster, LocalCluster) or None))


def _computed(graph: Graph, keys: list[Any]) -> list[Any]:
    """On Dask's own scheduler for this process."""
    with running():
        return list((get_scheduler() or threaded_get)(graph, keys, num_workers=thread_count()))


class Parts:
    """The values of `keys` in a Dask graph: kept where they were made, or made again when needed.

    `held` counts the bytes that these parts, and those they came from, keep in memory.
    """

    def __init__(self, graph: Graph, keys: list[Any], held: float = 0.0, kept: bool = False):
        self.graph, self.keys, self.held, self.kept = graph, keys, held, kept
        self._pins: list[Any] = []
        self._latest: list[Any] = []
        self._merges = True

    @classmethod
    def of_collection(cls, collection: Any) -> "Parts":
        """A Dask array's blocks in C order, or a Dask frame's partitions."""
        delayed = collection.to_delayed()
        delayed = delayed if isinstance(delayed, list) else delayed.ravel()
        graph = dict(delayed[0].__dask_graph__())
        if current_client() is not None:  # optimising drops the futures of what was persisted
            from distributed import futures_of

            graph |= {future.key: future for future in futures_of(collection)}
        return cls(graph, [each.key for each in delayed])

    @classmethod
    def of_values(cls, values: Sequence[Any]) -> "Parts":
        keys = _keys(cls.of_values, len(values))
        return cls({key: DataNode(key, each) for key, each in zip(keys, values, strict=True)}, keys)

    @classmethod
    def made(cls, make: Work, calls: Sequence[tuple[Any, ...]]) -> "Parts":
        """`make(*call)` for each call. Nothing runs yet."""
        keys, work, graph = _keys(make, len(calls)), Parcel.of(make), Graph()
        parents: set[Parts] = set()
        for key, call in zip(keys, calls, strict=True):
            inputs = [each for each in call if isinstance(each, Part)]
            nodes = (part.parts._node(part.number) for part in inputs)
            graph[key] = Task(key, _call, work, Parcel.of(call[len(inputs) :]), *nodes)
            parents.update(part.parts for part in inputs)
        for parent in parents:
            graph.update(parent.graph)
        return cls(cull(graph, keys)[0], keys, sum(parent.held for parent in parents))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, number: int) -> Part:
        return Part(self, number)

    def _node(self, number: int) -> Any:
        """A part's last step runs inside the task that needs it, so its value never travels."""
        key = self.keys[number]
        while isinstance(node := self.graph[key], Alias) and node.target != key:
            key = node.target
        return node if self._merges and isinstance(node, Task) else TaskRef(key)

    def apart(self) -> "Parts":
        """Keep each part a task of its own, where one consumer takes many of them."""
        self._merges = False
        return self

    def _dealt_out(self, client: Any, costs: Sequence[float]) -> list[Any]:
        """Futures of the parts. Each pass waits for the busiest worker, so the costs are evened."""
        threads = {address: each["nthreads"] for address, each in workers_of(client).items()}
        if not (costs and threads) or any(
            isinstance(each, TaskRef) for each in self.graph.values()
        ):
            return _submit(client, self.graph, self.keys)  # parts stay where their inputs lie
        loads, shares, futures = dict.fromkeys(threads, 0.0), defaultdict(list), Graph()
        for cost, key in sorted(zip(costs, self.keys, strict=True), reverse=True):
            address = min(loads, key=loads.__getitem__)
            loads[address] += cost / threads[address]
            shares[address].append(key)
        for address, keys in shares.items():
            graph, placing = cull(self.graph, keys)[0], {"allow_other_workers": True}
            futures.update(
                zip(keys, _submit(client, graph, keys, workers=[address], **placing), strict=True)
            )
        return [futures[key] for key in self.keys]

    def kept_if_room(self, size: float, costs: Sequence[float] = ()) -> "Parts":
        """These parts computed and held, if their `size` bytes fit with ease; else as they are.

        `costs` are those of visiting each part, in any unit.
        """
        client = current_client()
        if client is None:
            return self._kept_here(size) if fits_in_memory(2 * size) else self
        if self.held + size > room_on_workers(client):
            return self
        from distributed import as_completed

        futures = self._dealt_out(client, costs)
        for future in as_completed(futures):
            if future.status in ("error", "cancelled"):
                future.result()
        return Parts(dict(zip(self.keys, futures, strict=True)), self.keys, self.held + size, True)

    def _kept_here(self, size: float) -> "Parts":
        kept = Parts.of_values(_computed(self.graph, self.keys))
        return Parts(kept.graph, kept.keys, self.held + size, kept=True)

    def values(self, at_once: int = _WAVE) -> Iterator[Any]:
        """Each part in order, brought to this process with only `at_once` under way."""
        client = current_client()
        for wave in spans(len(self), at_once):
            keys = self.keys[wave]
            graph = cull(self.graph, keys)[0]
            if client is None:
                yield from _computed(graph, keys)
            else:
                yield from _gathered(client, _submit(client, graph, keys))

    def _bundles(self, client: Any, numbers: Sequence[int]) -> list[list[int]]:
        """Kept parts that lie on one worker go together, in as few tasks as keep it busy."""
        if client is None or not self.kept:
            return [[number] for number in numbers]
        holders = client.who_has([self.graph[self.keys[number]] for number in numbers])
        by_worker, workers, bundles = defaultdict(list), workers_of(client), []
        for number in numbers:
            by_worker[min(holders.get(self.keys[number], ()), default="")].append(number)
        for address, own in by_worker.items():
            threads = workers[address]["nthreads"] if address in workers else len(own)
            count = min(threads * -(-len(own) // (threads * _BUNDLE)), len(own))
            bundles += [own[start::count] for start in range(count)]
        return bundles

    def _results(self, client: Any, tasks: Graph, pin: bool) -> list[Any]:
        keys = list(tasks)
        if client is None:
            return _computed(cull(self.graph | tasks, keys)[0], keys)
        pins = _keys(_pin, len(self) if pin else 0)
        if not self._is_known_to(client):
            pinning = zip(pins, self.keys, strict=False)
            tasks |= {key: Task(key, _pin, TaskRef(part)) for key, part in pinning}
            tasks = cull(self.graph | tasks, keys + pins)[0]
        futures = _submit(client, tasks, keys + pins)
        self._pins = futures[len(keys) :] or self._pins
        # Letting go of them earlier is a message, after which Dask holds the next for 10 ms.
        self._latest = futures
        return _gathered(client, futures[: len(keys)])

    def _is_known_to(self, client: Any) -> bool:
        return self.kept or bool(self._pins and self._pins[0].client is client)

    def visit(self, work: Work, arguments: dict[int, tuple[Any, ...]]) -> Iterator[Any]:
        """`work(part, *arguments[number])` for the parts named, in the order given.

        The first visit to all parts leaves their graph on the scheduler, so later ones send none.
        """
        client, numbers, packed = current_client(), list(arguments), Parcel.of(work)
        pin = client is not None and len(numbers) == len(self) and not self._is_known_to(client)
        for wave in spans(len(numbers), len(numbers) if pin else _WAVE):
            bundles = self._bundles(client, numbers[wave])
            tasks = {
                key: Task(
                    key,
                    _call_on_each,
                    packed,
                    Parcel.of([arguments[number] for number in bundle]),
                    *(TaskRef(self.keys[number]) for number in bundle),
                )
                for key, bundle in zip(_keys(work, len(bundles)), bundles, strict=True)
            }
            found: dict[int, Any] = {}
            for bundle, results in zip(bundles, self._results(client, tasks, pin), strict=True):
                found.update(zip(bundle, results, strict=True))
            yield from map(found.pop, numbers[wave])

    def as_array(self, chunks: tuple[tuple[int, ...], ...], dtype: Any) -> Any:
        """The Dask array whose blocks are these parts, in C order."""
        from dask.array import Array

        name = f"proximap-{uuid4().hex}"
        blocks = [(name, *place) for place in np.ndindex(*map(len, chunks))]
        aliases = {block: Alias(block, key) for block, key in zip(blocks, self.keys, strict=True)}
        return Array(self.graph | aliases, name, chunks, meta=np.empty((0,) * len(chunks), dtype))
