"""Our Zarr store of a matrix: a square array in blocks, with its labels in a file beside them."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from dask.array import asarray
from dask.tokenize import tokenize

from proximap._data.labels import Positions, is_labelled, unique_labels
from proximap._data.lazy_inputs import block_values
from proximap._data.lazy_rows import spans_of
from proximap._data.matrix import Matrix
from proximap._data.rows import is_dask
from proximap._data.zarr_arrays import ATTRIBUTE, whole_array
from proximap._runtime.errors import InputError, import_extra
from proximap._runtime.files import PathLike
from proximap._runtime.folders import atomic_folder, refuse_folder
from proximap._runtime.parts import Parts
from proximap._runtime.progress import notice, progress_bar
from proximap._runtime.types import Array
from proximap._sources.feature_blocks import digest
from proximap._sources.tiles import BLOCK_SIDE, even_sides

if TYPE_CHECKING:
    from proximap._sources.features import Features

_LABELS = "labels.json"
_BLOCKS_AT_ONCE = 256
_PLAIN_BYTES = {"name": "bytes", "configuration": {"endian": "little"}}


def _description(folder: Path) -> dict[str, Any] | None:
    """What we recorded in a store of ours; `None` for anything else."""
    try:
        return dict(json.loads((folder / "zarr.json").read_bytes())["attributes"][ATTRIBUTE])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def check_store_path(path: PathLike) -> None:
    """Refuse a name that holds anything but an empty folder or a store of ours."""
    folder = Path(path)
    if (
        folder.exists()
        and _description(folder) is None
        and (folder.is_file() or os.listdir(folder))
    ):
        refuse_folder(path)


def read_store(path: PathLike) -> Matrix | None:
    """The matrix in a store of ours, left on disk; `None` for another program's store."""
    return None if _description(Path(path)) is None else _stored(path)


def _stored(path: PathLike) -> Matrix:
    array = import_extra("zarr", "dask").open_array(folder := Path(path).resolve(), mode="r")
    name, ours = Path(path).name, array.attrs[ATTRIBUTE]
    plain = [codec.to_dict() for codec in array.metadata.codecs] == [_PLAIN_BYTES]
    values = whole_array(array, name, folder if plain else None)
    labels: Sequence[str] = Positions(len(values))
    if ours["labelled"]:
        labels = unique_labels(json.loads((folder / _LABELS).read_bytes()), name)
    if values.shape != (len(labels), len(labels)):
        raise InputError(f"{name} has {len(labels):,} labels for the shape {values.shape}.")
    return Matrix(ours["kind"], values, labels, name, tuple(ours["notes"]))


@dataclass(frozen=True)
class MatrixStore:
    """A store that is being written. Blocks are not compressed, so a whole one has a known size."""

    folder: Path
    lengths: tuple[int, ...]
    dtype: np.dtype[Any]

    def _open(self) -> Any:
        return import_extra("zarr", "dask").open_array(self.folder, mode="r+")

    def begin(self, kind: str, labels: Sequence[str], notes: Sequence[str], recipe: Any) -> None:
        """Create the store, or check that the one in place came from the same `recipe`."""
        zarr, names = import_extra("zarr", "dask"), list(labels) if is_labelled(labels) else None
        identity = json.dumps([kind, names, self.lengths, self.dtype.name, recipe], sort_keys=True)
        fingerprint = sha256(identity.encode()).hexdigest()
        check_store_path(self.folder)
        if (ours := _description(self.folder)) is not None:
            if ours.get("fingerprint") != fingerprint:
                raise InputError(
                    f"{self.folder.name} was {'made' if ours.get('complete') else 'begun'} from "
                    "other input or options, so this run cannot resume it. Remove it, or choose "
                    "another name."
                )
            return
        ours = {"kind": kind, "labelled": names is not None, "notes": list(notes)}
        with atomic_folder(self.folder) as draft:
            zarr.create_array(
                draft,
                shape=(len(labels), len(labels)),
                chunks=(self.lengths[0], self.lengths[0]),
                dtype=self.dtype,
                compressors=None,
                fill_value=np.inf,  # which no program can take for a dissimilarity
                zarr_format=3,
                attributes={ATTRIBUTE: ours | {"fingerprint": fingerprint, "complete": False}},
            )
            if names is not None:
                (draft / _LABELS).write_text(json.dumps(names))

    def has(self, row: int, column: int) -> bool:
        file = self.folder / "c" / str(row) / str(column)
        return file.is_file() and file.stat().st_size == self.lengths[0] ** 2 * self.dtype.itemsize

    def put(self, block: Array, row: int, column: int, mirrored: bool = False) -> None:
        sides = spans_of(self.lengths)
        try:
            array = self._open()
            array[sides[row], sides[column]] = block
            if mirrored:
                array[sides[column], sides[row]] = block.T
        except OSError as error:
            raise InputError(
                f"Cannot write {self.folder}: {error.strerror or error}. Every worker must have "
                "this folder under the same name. Running again resumes."
            ) from error

    def missing(self) -> list[tuple[int, int]]:
        each = range(len(self.lengths))
        return [(row, column) for row in each for column in each if not self.has(row, column)]

    def fill(self, blocks: Parts, places: list[tuple[int, int]], mirrored: bool) -> None:
        """Write each block where it is computed, and then mark the store as finished."""
        if 0 < (absent := len(self.missing())) < (total := len(self.lengths) ** 2):
            notice(f"resuming {self.folder.name}: {absent:,} of {total:,} blocks are left.")
        calls = [
            (blocks[number], row, column, mirrored and row != column)
            for number, (row, column) in enumerate(places)
        ]
        with progress_bar("Distances", len(places)) as advance:
            for _ in Parts.made(self.put, calls).values(_BLOCKS_AT_ONCE):
                advance(1)
        if self.missing():
            raise InputError(
                f"The workers' blocks did not reach {self.folder}. Write to a shared file system."
            )
        for draft in self.folder.glob("c/*/*.partial"):  # of a process that was killed
            draft.unlink(missing_ok=True)
        attributes = self._open().attrs
        attributes[ATTRIBUTE] = attributes[ATTRIBUTE] | {"complete": True}


def write_distances(
    features: "Features", options: Any, notes: Sequence[str], path: PathLike, dtype: str, side: int
) -> Matrix:
    """`options` are whatever else the distances depend on, beside the measure's description."""
    check_store_path(path)
    blocks = features.blocks(side, dtype)
    store = MatrixStore(Path(path).resolve(), blocks.lengths, blocks.dtype)
    recipe = blocks.digests(), features.measure.description, tokenize(options)
    store.begin("dissimilarity", blocks.labels, notes, recipe)
    places = sorted({(min(place), max(place)) for place in store.missing()})
    store.fill(blocks.at(places), places, mirrored=True)
    return _stored(path)


def write_matrix(
    matrix: Matrix, path: PathLike, dtype: str | None = None, side: int = BLOCK_SIDE
) -> Matrix:
    """Write a matrix as it is: by default in float32 if it is that, and otherwise in float64."""
    if matrix.sources is not None:
        raise InputError(f"A Zarr store takes one matrix, not {len(matrix.sources)} sources.")
    square = matrix.values if is_dask(matrix.values) else matrix.to_numpy()
    lengths = even_sides(len(matrix), side)
    number = np.dtype(dtype or ("f4" if square.dtype == "f4" else "f8"))
    grid = asarray(square).rechunk((lengths, lengths), method="tasks")
    blocks = Parts.of_collection(grid)
    store = MatrixStore(Path(path).resolve(), lengths, number)
    digests = list(blocks.visit(digest, dict.fromkeys(range(len(blocks)), ())))
    store.begin(matrix.kind, matrix.labels, matrix.notes, digests)
    places = store.missing()
    calls = [(blocks[row * len(lengths) + column],) for row, column in places]
    store.fill(Parts.made(block_values, calls), places, mirrored=False)
    return _stored(path)
