"""The saved-map format: a zip of a JSON manifest and the members it names. Nothing is pickled.

The manifest mirrors the record. Whatever JSON has no form for is an object whose first key is a
tag, such as `{"array": "3.npy"}` or `{"record": "Shepard", "fields": {...}}`. Class and field names
are therefore part of the format: changing one needs a new version and a migration.
"""

import json
import math
import sys
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from numbers import Real
from typing import IO, Any

import numpy as np

from proximap._data.rows import is_sparse
from proximap._runtime.files import PathLike, atomic_write
from proximap._runtime.types import Array

FORMAT_NAME = "proximap-map"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"

_INLINE_STRINGS = 8


def library_versions() -> dict[str, str]:
    loaded = (name for name in ("proximap", "numpy", "scipy", "numba") if name in sys.modules)
    return {name: sys.modules[name].__version__ for name in loaded}


def all_strings(items: Any) -> bool:
    return all(issubclass(kind, str) for kind in set(map(type, items)))


def _index_to_arrow(index: Any) -> bytes | None:
    """The levels of a pandas index, or `None` if Arrow would not give them back as they are."""
    import pandas as pd
    import pyarrow as pa

    unnamed = index.set_names([None] * index.nlevels)  # or a level named 0 would shadow the first
    levels = pd.DataFrame({str(at): unnamed.get_level_values(at) for at in range(index.nlevels)})
    for name in levels.select_dtypes("category"):  # unused categories name objects not on the map
        levels[name] = levels[name].cat.remove_unused_categories()
    try:
        table, sink = pa.Table.from_pandas(levels, preserve_index=False), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        stream: bytes = sink.getvalue().to_pybytes()
        restored = _index_from_arrow(stream, isinstance(index, pd.MultiIndex))
        return stream if restored.is_unique and restored.equals(index) else None
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        return None


def _index_from_arrow(stream: bytes, nested: bool) -> Any:
    import pandas as pd
    import pyarrow as pa

    table = pa.ipc.open_stream(stream).read_all()
    table.validate(full=True)
    levels = table.to_pandas()
    return pd.MultiIndex.from_frame(levels) if nested else pd.Index(levels["0"])


class _Packer:
    """Turns values into their manifest entries, writing each array and list of strings once."""

    def __init__(self, bundle: zipfile.ZipFile) -> None:
        self.bundle = bundle
        self.arrays: dict[int, tuple[str, Any]] = {}  # holding the array keeps its id its own
        self.texts: dict[tuple[Any, ...], str] = {}

    def _member(self, suffix: str, write: Callable[[IO[bytes]], object]) -> str:
        name = f"{len(self.bundle.filelist)}.{suffix}"
        with self.bundle.open(name, "w", force_zip64=True) as member:
            write(member)
        return name

    def _text(self, items: tuple[Any, ...]) -> str:
        if (name := self.texts.get(items)) is None:
            encoded = json.dumps(items, separators=(",", ":")).encode()
            name = self.texts[items] = self._member("json", lambda member: member.write(encoded))
        return name

    def _array(self, value: Any) -> Any:
        if value.dtype.kind in "OU":
            return {"column": self._text(tuple(value.tolist()))}
        if id(value) not in self.arrays:
            name = self._member("npy", lambda member: np.save(member, value, allow_pickle=False))
            self.arrays[id(value)] = name, value
        return {"array": self.arrays[id(value)][0]}

    def _index(self, index: Any) -> Any:
        import pandas as pd

        nested, entry = isinstance(index, pd.MultiIndex), dict[str, Any]()
        if isinstance(index, pd.RangeIndex):
            entry = {"range": [index.start, index.stop, index.step]}
        elif index.inferred_type == "string" and not index.hasnans:  # the labels, once more
            entry = {"labels": self._text(tuple(index.tolist())), "dtype": str(index.dtype)}
        elif (stream := _index_to_arrow(index)) is not None:
            name = self._member("arrow", lambda member: member.write(stream))
            entry = {"arrow": name, "nested": nested}
        names = [name if isinstance(name, Real | None) else str(name) for name in index.names]
        return {"index": entry, "names": self.pack(tuple(names))} if entry else None

    def pack(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, Real):
            return float(value) if math.isfinite(value) else {"float": repr(value)}
        if callable(value):  # the user's own function, and whatever it holds, stays out
            return None
        if is_dataclass(value):
            packed = {each.name: self.pack(getattr(value, each.name)) for each in fields(value)}
            return {"record": type(value).__name__, "fields": packed}
        if isinstance(value, Mapping):
            return {"mapping": [self.pack(item) for item in value.items()]}
        if isinstance(value, Sequence):
            if len(value) > _INLINE_STRINGS and all_strings(value):
                return {"strings": self._text(tuple(value))}
            return [self.pack(item) for item in value]
        if hasattr(value, "nlevels"):
            return self._index(value)
        if is_sparse(value):
            parts = value.data[: value.nnz], value.indices[: value.nnz], value.indptr, value.shape
            return {"sparse": self.pack(parts)}
        return self._array(np.asarray(value))


def save(record: object, path: PathLike) -> None:
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as bundle:
        packed = _Packer(bundle).pack(record)
        manifest = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "map": packed}
        bundle.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest))


class Unpacker:
    """The inverse of `_Packer`. `build(name, fields)` makes a record. Damage raises any error."""

    def __init__(self, bundle: zipfile.ZipFile, build: Callable[[str, dict[str, Any]], Any]):
        self.bundle, self.build = bundle, build
        self.array, self.text = cache(self._array), cache(self._text)

    def _array(self, name: str) -> Array:
        with self.bundle.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            # The checksum is compared only once the member has been read to its end.
            if member.read(1) or array.dtype.kind not in "biuf":
                raise ValueError(f"{name} is not one array of numbers")
        return array.astype(array.dtype.newbyteorder("="), copy=False)

    def _text(self, name: str) -> tuple[str | None, ...]:
        items = json.loads(self.bundle.read(name))
        if not isinstance(items, list) or not set(map(type, items)) <= {str, type(None)}:
            raise ValueError(f"{name} is not a list of strings")
        return tuple(items)

    def _index(self, entry: Any) -> Any:
        import pandas as pd

        if "range" in entry:
            return pd.RangeIndex(*entry["range"])
        if "labels" in entry:
            return pd.Index(self.text(entry["labels"]), dtype=entry["dtype"])
        return _index_from_arrow(self.bundle.read(entry["arrow"]), entry["nested"])

    def _sparse(self, data: Array, indices: Array, starts: Array, shape: tuple[int, int]) -> Any:
        from scipy.sparse import csr_array

        rows = csr_array((data, indices, starts), shape=shape)
        rows.check_format(full_check=True)
        if (starts[1:] < starts[:-1]).any():  # SciPy lets this pass where no value is stored
            raise ValueError("the sparse rows overlap")
        return rows

    def unpack(self, entry: Any) -> Any:
        match entry:
            case list():
                return tuple(map(self.unpack, entry))
            case {"record": name, "fields": packed}:
                return self.build(name, {key: self.unpack(each) for key, each in packed.items()})
            case {"mapping": items}:
                return dict(self.unpack(items))
            case {"float": spelling}:
                return float(spelling)
            case {"array": name}:
                return self.array(name)
            case {"strings": name}:
                return self.text(name)
            case {"column": name}:
                return np.array(self.text(name), dtype=object)
            case {"sparse": parts}:
                return self._sparse(*self.unpack(parts))
            case {"index": index, "names": names}:
                return self._index(index).set_names(list(self.unpack(names)))
            case dict():
                raise ValueError("the manifest has an unknown kind of entry")
        return entry
