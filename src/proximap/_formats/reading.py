"""`px.read`: recognise a file by its content and hand it to that format's reader."""

import codecs
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from proximap._data.matrix import Matrix
from proximap._data.rows import dense
from proximap._data.table import Table
from proximap._formats import (
    archives,
    arrays,
    biom,
    mega,
    nexus,
    ordination,
    parquet,
    phylip,
    plink,
    workbook,
    zarr_store,
)  # fmt: skip
from proximap._formats.columnar import text_grid
from proximap._formats.layout import interpret
from proximap._formats.request import MATRIX_KINDS, TABLE_KINDS, Request, unpack
from proximap._formats.tables import TableKind
from proximap._runtime.errors import InputError, check_choice, name_some
from proximap._runtime.files import PathLike

SWAPPED = "Rows and columns were swapped."


class _Format(NamedTuple):
    name: str
    recognises: Callable[[Request], bool]
    read: Callable[[Request], Matrix | Table]
    options: tuple[str, ...] = ()


def _starts(magic: bytes) -> Callable[[Request], bool]:
    return lambda request: request.magic.startswith(magic)


def _is_parquet(request: Request) -> bool:
    return (request.path is not None and request.path.is_dir()) or request.magic[:4] == b"PAR1"


def _is_workbook(request: Request) -> bool:
    return request.magic.startswith(b"\xd0\xcf\x11\xe0") or archives.zip_kind(request) == "workbook"


def _read_text(request: Request) -> Matrix | Table:
    if b"\0\0" in request.utf8[:256] or request.begins(("<!doctype", "<html", "<?xml", "%pdf")):
        raise InputError(f"{request.name} is in no known format. Save its table as CSV.")
    return interpret(text_grid(request), request)


_COLUMN_OPTIONS = ("label_column", "ignore", "source_column")
_FORMATS = (
    _Format("a Zarr store", zarr_store.recognises, zarr_store.read),
    _Format("Parquet", _is_parquet, parquet.read, _COLUMN_OPTIONS),
    _Format("a NumPy array", _starts(b"\x93NUMPY"), arrays.read_npy),
    _Format("BIOM", _starts(b"\x89HDF"), biom.read_hdf5),
    _Format("a workbook", _is_workbook, workbook.read, ("sheet", *_COLUMN_OPTIONS)),
    _Format(
        "NumPy arrays", lambda each: archives.zip_kind(each) == "npz", arrays.read_npz, ("sheet",)
    ),
    _Format("BIOM", lambda each: each.begins("{"), biom.read_json),
    _Format("NEXUS", lambda each: each.begins("#nexus"), nexus.read),
    _Format("MEGA", lambda each: each.begins("#mega"), mega.read),
    _Format("an ordination", ordination.recognises, ordination.read),
    _Format("a PLINK matrix", plink.recognises, plink.read),
    _Format("PHYLIP", phylip.recognises, phylip.read),
    _Format("delimited text", lambda each: True, _read_text, _COLUMN_OPTIONS),
)


def _opened(path: PathLike, request: Request) -> Request:
    """The request with its file found, and any compression or archive taken off."""
    file = Path(path).expanduser()
    if os.fspath(path) == "-":
        request = replace(request, content=unpack(sys.stdin.buffer, request.name))
    elif file.is_dir():
        return replace(request, path=file)
    elif file.is_file():
        request = replace(request, path=file)
    else:  # a pipe can be read only once
        with file.open("rb") as stream:
            request = replace(request, content=unpack(stream, request.name))
    request = archives.decompressed(request)
    return archives.zip_member(request) if archives.zip_kind(request) == "other" else request


def _transposed(data: Matrix | Table) -> Matrix | Table:
    if isinstance(data, Matrix):
        square = getattr(data.values, "ndim", 1) > 1
        return replace(data, values=data.values.swapaxes(-1, -2)) if square else data
    values = data.values.T.tocsr() if hasattr(data.values, "tocsr") else dense(data.to_numpy()).T
    left_out = f" Columns left out: {name_some(data.text)}." if data.text else ""
    return replace(
        data,
        kind="features",
        values=values,
        labels=data.columns,
        columns=data.labels,
        text={},
        order=(),
        notes=(*data.notes, SWAPPED + left_out),
    )


def _as_asked(data: Matrix | Table, request: Request) -> Matrix | Table:
    kind = request.kind
    if isinstance(data, Matrix):
        if kind in TABLE_KINDS:
            raise InputError(
                f"{request.name} holds proximities, not {kind}. Give a table with one object a "
                "row, or leave out distance= (--distance) and kind= (--kind)."
            )
        if request.source_column is None or data.sources is not None:
            return data
    elif kind in MATRIX_KINDS:
        raise InputError(
            f"{request.name} has {len(data):,} rows and {len(data.names):,} columns of values, "
            "which is not a square, a triangle or a list of pairs. Check that it is whole, or "
            "leave out kind= (--kind, --from-similarity) to read it as a table."
        )
    elif request.source_column is None:
        return replace(data, kind=cast(TableKind, kind or data.kind))
    raise InputError(
        f"source_column= (--source-column) needs a list of pairs, unlike {request.name}."
    )


def read(
    path: PathLike,
    kind: str | None = None,
    *,
    sheet: str | int | None = None,
    transpose: bool = False,
    label_column: str | int | None = None,
    ignore: str | Iterable[str | int] = (),
    source_column: str | int | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Matrix | Table:
    """Read a matrix, a list of pairs or a table, recognising the format by its content.

    Values are as written, except that a triangle is mirrored and repeated pairs are averaged.
    Columns and sheets are given by name, or by number from 1.

    Args:
        path: A file, a folder of Parquet parts, a Zarr store, or `"-"` for standard input.
        kind: `"dissimilarity"`, `"similarity"`, `"features"`, `"metadata"` or `"ordination"`.
            Needed only where the file cannot tell, as with a triangle that has no diagonal.
        sheet: The sheet of a workbook, or the array of an .npz file.
        transpose: Whether the objects are the file's columns.
        label_column: The column that names the objects.
        ignore: Columns to leave out.
        source_column: In a list of pairs, the column of respondents to keep apart.
        header: Whether the first row holds column names, where that cannot be seen.
        decimal: `"."` or `","`, where numbers such as 1,234 leave it open.
        encoding: The text encoding, if it is not Unicode or Windows-1252.

    Returns:
        A `Matrix` of proximities or a `Table`. Its `notes` say how the file was taken.

    Raises:
        InputError: The file is absent, damaged, too large for memory, or needs an option.
    """
    check_choice("kind", kind, (None, *MATRIX_KINDS, *TABLE_KINDS))
    check_choice("decimal", decimal, (None, ".", ","))
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"px.read takes the name of a file, not a {type(path).__name__}.")
    name = "standard input" if os.fspath(path) == "-" else Path(path).name or os.fspath(path)
    request = Request(
        name,
        kind=kind,
        sheet=sheet,
        transpose=transpose,
        label_column=label_column,
        ignore=(ignore,) if isinstance(ignore, str | int) else tuple(ignore or ()),
        source_column=source_column,
        header=header,
        decimal=decimal,
        encoding=encoding,
    )
    try:
        request.encoding = encoding and codecs.lookup(encoding).name
        request = _opened(path, request)
        found = next(each for each in _FORMATS if each.recognises(request))
        for option in ("sheet", *_COLUMN_OPTIONS):
            if getattr(request, option) not in (None, ()) and option not in found.options:
                flag = option.replace("_", "-")
                raise InputError(f"{name} is {found.name}, which takes no {option}= (--{flag}).")
        data = found.read(request)
    except (InputError, ImportError):
        raise
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)}: {error.strerror or error}.") from error
    except Exception as error:  # each library has its own errors for a damaged file
        reason = str(error).strip().rstrip(".")[:300]
        raise InputError(f"Cannot read {name}: {reason}. Is the file whole?") from error
    data = replace(data, notes=(*request.notes, *data.notes))
    return _as_asked(_transposed(data) if transpose else data, request)
