"""PLINK: matrices whose labels lie in a `.id` file beside them, and `--mds-plot` output."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from proximap._data.labels import unique_labels
from proximap._data.matrix import Matrix
from proximap._data.table import Table
from proximap._formats.columnar import text_grid
from proximap._formats.grid import Grid
from proximap._formats.matrices import matrix_in
from proximap._formats.request import MATRIX_KINDS, Request
from proximap._formats.tables import table_in
from proximap._runtime.errors import InputError, name_some, warn

_KINDS = {".dist": "dissimilarity", ".mdist": "dissimilarity", ".mibs": "similarity"}
_ID_ENDINGS = tuple(f"{suffix}.id" for suffix in _KINDS)


def _labels(families: list[str], individuals: list[str], origin: str) -> tuple[str, ...]:
    """Each IID, with its FID where it repeats. The others then match any other run's labels."""
    counts = Counter(individuals)
    pairs = zip(families, individuals, strict=True)
    labels = unique_labels(
        (f"{fid}_{iid}" if counts[iid] > 1 else iid for fid, iid in pairs), origin
    )
    if repeated := [iid for iid, count in counts.items() if count > 1]:
        warn(
            f"In {origin}, the IID {name_some(repeated)} is repeated, so those samples are "
            f"labelled FID_IID, as in {labels[individuals.index(repeated[0])]!r}. If a saved map "
            "or metadata knows one by its IID alone, give the others new IIDs in that file."
        )
    return labels


def _id_name(name: object) -> str:
    return f"{str(name).removesuffix('.gz')}.id"


def _id_file(request: Request) -> Path | None:
    beside = Path(_id_name(request.path))
    return beside if request.path and beside.is_file() else None


def _suffix(request: Request) -> str:
    return Path(request.name.lower().removesuffix(".gz")).suffix


def recognises(request: Request) -> bool:
    if request.name.lower().endswith(_ID_ENDINGS):
        return request.kind != "metadata"
    return _id_file(request) is not None or _suffix(request) in (".mdist", ".mibs")


def _labels_beside(request: Request) -> tuple[tuple[str, ...] | None, str]:
    """The labels from the .id file, and a note on where they came from."""
    if (file := _id_file(request)) is None:
        note = (
            f"There is no {_id_name(request.name)} beside {request.name}, so the samples have no "
            "names and are matched by position. Put the .id file that PLINK wrote in that folder."
        )
        warn(note)
        return None, note
    lines = Request(file.name, file, encoding=request.encoding).text.splitlines()
    rows = [line.split() for line in lines if line.strip() and not line.startswith("#")]
    labels = _labels([row[0] for row in rows], [row[:2][-1] for row in rows], file.name)
    return labels, f"Labels come from {file.name}."


def read(request: Request) -> Matrix:
    if request.name.lower().endswith(_ID_ENDINGS):
        raise InputError(
            f"{request.name} holds only the names of the samples. Give the matrix, "
            f"{request.name[: -len('.id')]}, and keep this file beside it."
        )
    labels, note = _labels_beside(request)
    kind = request.kind if request.kind in MATRIX_KINDS else _KINDS.get(_suffix(request))
    bare = replace(request, kind=kind, header=False)
    grid = text_grid(bare)
    grid.require_numbers(grid.names)
    matrix = matrix_in(grid, bare, labels)
    # A triangle that lost its last line must not pass for one without a diagonal.
    if matrix is None or (_suffix(request) == ".mibs" and len(grid.rows) < len(matrix)):
        count = f" of the {len(labels):,} objects in its .id file" if labels else ""
        raise InputError(f"{request.name} is not a square or a triangle{count}. Is it whole?")
    is_ibs = matrix.kind == "similarity" and _suffix(request) == ".mibs"
    return replace(matrix, notes=(*matrix.notes, note), conversion=1.0 if is_ibs else None)


def ordination(grid: Grid, request: Request) -> Table | None:
    if list(grid.names.values())[:4] != ["FID", "IID", "SOL", "C1"]:
        return None
    family, individual, solution, *_ = grid.names
    labels = _labels(grid.written(family), grid.written(individual), grid.origin)
    written = grid.written
    named = replace(grid, written=lambda j: list(labels) if j == individual else written(j))
    by_individual = replace(request, label_column="IID")
    return table_in(named.without([solution]), by_individual, "ordination", [family])
