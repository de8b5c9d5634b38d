"""scikit-bio's ordination.txt, which QIIME 2 also uses."""

import re
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np

from proximap._data.labels import unique_labels
from proximap._data.record import Map
from proximap._data.summary import axis_names
from proximap._data.table import Table
from proximap._formats.cells import to_floats
from proximap._formats.lines import number_lines
from proximap._formats.request import Request
from proximap._runtime.errors import InputError
from proximap._runtime.types import Array

_HEADING = re.compile(r"^(Eigvals|Proportion explained|Site)\t(\d+)(?:\t(\d+))?[\t ]*\n", re.M)


def recognises(request: Request) -> bool:
    return bool(request.opening and re.fullmatch(r"Eigvals\t\d+\s*", request.opening[0]))


def read(request: Request) -> Table:
    text = request.text
    blocks: dict[str, re.Match[str]] = {}
    for heading in _HEADING.finditer(text):
        blocks.setdefault(heading[1], heading)
    if "Site" not in blocks or "Site constraints" not in text:
        raise InputError(f"{request.name} lacks some of an ordination's six blocks. Is it whole?")

    def lines(name: str, count: int) -> list[list[str]]:
        following = (line for line in text[blocks[name].end() :].split("\n") if line.strip())
        return [line.rstrip().split("\t") for _, line in zip(range(count), following, strict=False)]

    def vector(name: str) -> Array | None:
        return to_floats(lines(name, 1)[0]) if name in blocks and int(blocks[name][2]) else None

    n, k = int(blocks["Site"][2]), int(blocks["Site"][3] or 0)
    rows = lines("Site", n)
    if not rows or len(rows) != n or any(len(row) != k + 1 for row in rows):
        raise InputError(f"The Site block of {request.name} is not the {n:,} × {k:,} it announces.")
    return Table(
        "ordination",
        np.array([to_floats(row[1:]) for row in rows]),
        unique_labels((row[0] for row in rows), request.name),
        tuple(axis_names(k)),
        origin=request.name,
        eigenvalues=vector("Eigvals"),
        explained=vector("Proportion explained"),
    )


def _vector(name: str, values: Array | None) -> bytes:
    cells = [] if values is None else list(map(repr, values.tolist()))
    return "\n".join([f"{name}\t{len(cells)}", *["\t".join(cells)] * bool(cells), "\n"]).encode()


def _points(name: str, labels: Sequence[str], points: Array) -> Iterator[bytes]:
    if broken := next((label for label in labels if re.search(r"[\t\n\r]", label)), None):
        raise InputError(f"ordination.txt cannot hold the label {broken!r}. Write .csv instead.")
    yield f"{name}\t{points.shape[0]}\t{points.shape[1]}\n".encode()
    if len(points):
        for label, line in zip(labels, number_lines(points, "\t"), strict=True):
            yield b"%b\t%b\n" % (label.encode(), line)


def write(data: object, labels: Sequence[str], points: Array, stream: BinaryIO) -> None:
    """The format requires eigenvalues, so a map with none gives its axes' sums of squares."""
    eigenvalues = getattr(data, "eigenvalues", None)
    if eigenvalues is None:
        eigenvalues = ((points - points.mean(axis=0)) ** 2).sum(axis=0)
    stream.write(_vector("Eigvals", eigenvalues))
    stream.write(_vector("Proportion explained", getattr(data, "explained", None)))
    if isinstance(data, Map) and data.column_coordinates is not None:
        stream.writelines(_points("Species", data.column_labels or (), data.column_coordinates))
    else:
        stream.write(b"Species\t0\t0\n")
    stream.write(b"\n")
    stream.writelines(_points("Site", labels, points))
    stream.write(b"\nBiplot\t0\t0\n\nSite constraints\t0\t0\n")
