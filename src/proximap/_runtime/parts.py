"""Numbered results of Dask tasks, to be visited many times. Importing this module imports Dask."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import is_dataclass
from functools import partial, reduce
from time import monotonic
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from dask.optimization import cull
from dask.sizeof import sizeof
from dask.task_spec import Alias, DataNode, Task, TaskRef

from proximap._runtime.cluster import current_client, room_on_workers
from proximap._runtime.memory import fits_in_memory
from proximap._runtime.pool import running, spans
from proximap._runtime.tasks import (
    Graph,
    Parcel,
    Work,
    bundles,
    computed,
    gathered,
    new_keys,
    submit,
    submit_evenly,
)

Results = Iterable[tuple[int, Any]]  # by number

_WAVE = 1024  # parts whose results may wait in memory together
_FRESH_SECONDS = 1.0


class Part(NamedTuple):
    """Stands for one part's value among the leading arguments of a call."""

    parts: "Parts"
    number: int


def _call(work: Parcel, arguments: Parcel, *values: Any) -> Any:
    with running(threads=1, progress=False):
        result = work.opened()(*values, *arguments.opened())
    if is_dataclass(result):  # or Dask would not count its arrays against the worker's memory
        sizeof.register(type(result), lambda record: sizeof(vars(record)))
    return result


def _call_on_each(work: Parcel, arguments: Parcel, *values: Any) -> Any:
    function, collect = work.opened()
    with running(threads=1, progress=False):
        calls = zip(values, arguments.opened().items(), strict=True)
        return collect((number, function(value, *own)) for value, (number, own) in calls)


def _add_siblings(add: Work, nodes: Results) -> dict[int, Any]:
    """Go up a binary tree, whose node i has the children 2i and 2i + 1, as far as both are here."""
    held: dict[int, Any] = {}
    for node, value in nodes:
        while node ^ 1 in held:
            value, node = add(held.pop(node ^ 1), value), node >> 1
        held[node] = value
    return held


def _add_leaves(add: Work, results: Results) -> dict[int, Any]:
    return _add_siblings(add, (((1 << 62) + number, value) for number, value in results))


def _pin(value: Any) -> None:
    """While this task's result is held, the scheduler remembers how to make `value`."""


class Parts:
    """The values of `keys` in a Dask graph: kept where they were made, or made again when needed.

    `held` counts the bytes that these parts, and those they came from, keep in memory.
    """

    def __init__(self, graph: Graph, keys: list[Any], held: float = 0.0, kept: bool = False):
        self.graph, self.keys, self.held, self.kept = graph, keys, held, kept
        self._pins: list[Any] = []
        self._latest: list[Any] = []
        self._bundled: tuple[float, list[int], list[list[int]]] = 0.0, [], []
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
        keys = new_keys(cls.of_values, len(values))
        return cls({key: DataNode(key, each) for key, each in zip(keys, values, strict=True)}, keys)

    @classmethod
    def made(cls, make: Work, calls: Sequence[tuple[Any, ...]]) -> "Parts":
        """`make(*call)` for each call. Nothing runs yet."""
        keys, work, graph = new_keys(make, len(calls)), Parcel.of(make), Graph()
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

        if costs and not any(isinstance(each, TaskRef) for each in self.graph.values()):
            futures = submit_evenly(client, self.graph, self.keys, costs)
        else:  # parts stay where their inputs lie
            futures = submit(client, self.graph, self.keys)
        for future in as_completed(futures):
            if future.status in ("error", "cancelled"):
                future.result()
        return Parts(dict(zip(self.keys, futures, strict=True)), self.keys, self.held + size, True)

    def _kept_here(self, size: float) -> "Parts":
        kept = Parts.of_values(computed(self.graph, self.keys))
        return Parts(kept.graph, kept.keys, self.held + size, kept=True)

    def values(self, at_once: int = _WAVE) -> Iterator[Any]:
        """Each part in order, brought to this process with only `at_once` under way."""
        client = current_client()
        for wave in spans(len(self), at_once):
            keys = self.keys[wave]
            graph = cull(self.graph, keys)[0]
            if client is None:
                yield from computed(graph, keys)
            else:
                yield from gathered(client, submit(client, graph, keys))

    def _results(self, client: Any, tasks: Graph, pin: bool) -> list[Any]:
        keys = list(tasks)
        if client is None:
            return computed(cull(self.graph | tasks, keys)[0], keys)
        pins = new_keys(_pin, len(self) if pin else 0)
        if not self._is_known_to(client):
            pinning = zip(pins, self.keys, strict=False)
            tasks |= {key: Task(key, _pin, TaskRef(part)) for key, part in pinning}
            tasks = cull(self.graph | tasks, keys + pins)[0]
        futures = submit(client, tasks, keys + pins)
        self._pins = futures[len(keys) :] or self._pins
        # Letting go of them earlier is a message, after which Dask holds the next for 10 ms.
        self._latest = futures
        return gathered(client, futures[: len(keys)])

    def _is_known_to(self, client: Any) -> bool:
        return self.kept or bool(self._pins and self._pins[0].client is client)

    def _bundles(self, client: Any, numbers: list[int]) -> list[list[int]]:
        """Asking where parts lie is a twentieth of a short pass, so a fresh answer is reused."""
        asked, earlier, runs = self._bundled
        if numbers != earlier or monotonic() - asked > _FRESH_SECONDS:
            runs = bundles(client, {at: self.graph[self.keys[at]] for at in numbers})
            self._bundled = monotonic(), numbers, runs
        return runs

    def _waves(
        self, work: Work, arguments: dict[int, tuple[Any, ...]], collect: Callable[[Results], Any]
    ) -> Iterator[tuple[list[int], Results]]:
        """Some parts' numbers, and the items of what `collect` made of each task's results.

        The first visit to all parts leaves their graph on the scheduler, so later ones send none.
        """
        client, numbers, packed = current_client(), list(arguments), Parcel.of((work, collect))
        pin = client is not None and len(numbers) == len(self) and not self._is_known_to(client)
        for wave in spans(len(numbers), len(numbers) if pin else _WAVE):
            runs = [[number] for number in numbers[wave]]
            if client is not None and self.kept:
                runs = self._bundles(client, numbers[wave])
            tasks = {}
            for key, run in zip(new_keys(work, len(runs)), runs, strict=True):
                own = Parcel.of({number: arguments[number] for number in run})
                values = (TaskRef(self.keys[number]) for number in run)
                tasks[key] = Task(key, _call_on_each, packed, own, *values)
            found = self._results(client, tasks, pin)
            yield numbers[wave], (item for each in found for item in each.items())

    def visit(self, work: Work, arguments: dict[int, tuple[Any, ...]]) -> Iterator[Any]:
        """`work(part, *arguments[number])` for the parts named, in the order given."""
        for numbers, results in self._waves(work, arguments, dict):
            yield from map(dict(results).pop, numbers)

    def total(self, work: Work, arguments: dict[int, tuple[Any, ...]], add: Work) -> Any:
        """The sum under `add` of what `visit` would give. Workers add what they can.

        The terms meet in a fixed tree, so where a part lies changes not even the rounding.
        """
        waves = self._waves(work, arguments, partial(_add_leaves, add))
        tops = _add_siblings(add, (node for _, nodes in waves for node in nodes))
        return reduce(add, (tops[node] for node in sorted(tops)))

    def as_array(self, chunks: tuple[tuple[int, ...], ...], dtype: Any) -> Any:
        """The Dask array whose blocks are these parts, in C order."""
        from dask.array import Array

        name = f"proximap-{uuid4().hex}"
        blocks = [(name, *place) for place in np.ndindex(*map(len, chunks))]
        aliases = {block: Alias(block, key) for block, key in zip(blocks, self.keys, strict=True)}
        return Array(self.graph | aliases, name, chunks, meta=np.empty((0,) * len(chunks), dtype))
