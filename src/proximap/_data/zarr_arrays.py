"""Reading Zarr arrays. Zarr gives a fill value for an absent chunk, so each is looked for first."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from proximap._runtime.errors import InputError, import_extra
from proximap._runtime.types import Array

ATTRIBUTE = "proximap"  # marks the stores that we write
_ABSENT = 2**64 - 1  # in a shard's index


@dataclass(frozen=True)
class _Chunks:
    """A Zarr array whose damage is an input error."""

    array: Any
    origin: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    ndim: int
    folder: Path | None  # where the chunks are plain files of numbers

    def _mapped(self, place: tuple[slice, ...]) -> Array:
        """Read in place. Zarr would copy the chunk twice, which costs as much as ten passes."""
        sides = self.array.chunks
        at = tuple(span.start // side for span, side in zip(place, sides, strict=True))
        file = self.folder / self.array.metadata.encode_chunk_key(at)
        chunk = np.memmap(file, self.dtype.newbyteorder("<"), "r", shape=sides)
        return chunk[tuple(slice(span.stop - span.start) for span in place)]

    def __getitem__(self, place: tuple[slice, ...]) -> Array:
        """One whole chunk."""
        try:
            return np.asarray(self._mapped(place) if self.folder else self.array[place], self.dtype)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"Cannot read {self.origin}: {error}. Is the store whole?") from error


def _grid(shape: tuple[int, ...], chunk: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(-(-length // side) for length, side in zip(shape, chunk, strict=True))


def _chunks_in_shard(array: Any, file: Any) -> int:
    """From the shard's index: an offset and a length for each chunk, and perhaps a checksum."""
    from zarr.abc.store import RangeByteRequest, SuffixByteRequest
    from zarr.core.sync import sync

    count, codec = prod(_grid(array.shards, array.chunks)), array.metadata.codecs[0]
    size = 16 * count + 4 * (len(codec.index_codecs) - 1)
    at_end = codec.to_dict()["configuration"]["index_location"] == "end"
    index = sync(
        file.get(byte_range=SuffixByteRequest(size) if at_end else RangeByteRequest(0, size))
    )
    return int((np.frombuffer(index.to_bytes(), "<u8", 2 * count)[::2] != _ABSENT).sum())


def _absent_chunks(array: Any) -> int:
    from zarr.core.sync import sync

    grid, present = _grid(array.shape, array.shards or array.chunks), 0
    # A last chunk of one diagonal cell holds only a zero, which Zarr does not store.
    lone = array.ndim == 2 and array.shape[0] == array.shape[1] and array.fill_value == 0
    lone = lone and all((array.shape[0] - 1) % side == 0 for side in array.chunks)
    for place in np.ndindex(*grid):
        file = array.store_path / array.metadata.encode_chunk_key(place)
        if sync(file.exists()):
            present += _chunks_in_shard(array, file) if array.shards else 1
        elif lone and not array.shards and place == (grid[0] - 1, grid[1] - 1):
            present += 1
    return prod(_grid(array.shape, array.chunks)) - present


def whole_array(array: Any, origin: str, plain_folder: Path | None = None) -> Any:
    """A Zarr array with every chunk in place, as a Dask array.

    `plain_folder` is that of a store whose chunks are all uncompressed, little-endian files.
    """
    dask_arrays = import_extra("dask.array", "dask")
    if not hasattr(array, "shape"):
        raise InputError(f"{origin} is a Zarr group. Name one array in it.")
    ours = array.attrs.get(ATTRIBUTE)
    if isinstance(ours, dict) and not ours.get("complete"):
        raise InputError(
            f"{origin} is unfinished: the run that wrote it was interrupted. Run the same "
            "`proximap distances` command, or px.distances call, again to resume it."
        )
    if absent := _absent_chunks(array):
        raise InputError(
            f"{origin} is unfinished: {absent:,} of its chunks {'is' if absent == 1 else 'are'} "
            f"absent, and would be read as {array.fill_value}. Finish writing it. If they do hold "
            "only that value, write it with Zarr's write_empty_chunks=True."
        )
    dtype = np.dtype(array.dtype).newbyteorder("=")
    return dask_arrays.from_array(
        _Chunks(array, origin, array.shape, dtype, array.ndim, plain_folder),
        array.chunks,
        name=f"zarr-{uuid4().hex}",
        inline_array=True,
        getitem=_Chunks.__getitem__,  # unlike Dask's own, it is never merged with later slicing
        meta=np.empty((0,) * array.ndim, dtype),
    )
