"""Zip files and compressed streams. Members are read into memory, never unpacked to disk."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any

from proximap._formats.request import Request, require_room, unpack
from proximap._formats.workbook import require_sheet_room
from proximap._runtime.errors import InputError, name_some

_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_QIIME_DATA = re.compile(
    r"[^/]+/data/(distance-matrix\.tsv|ordination\.txt|feature-table\.biom|metadata\.tsv)"
)


def decompressed(request: Request) -> Request:
    for magic, opener in _OPENERS.items():
        if request.magic.startswith(magic):
            with request.open() as stream:
                stream.seek(-4, io.SEEK_END)
                size = int.from_bytes(stream.read(), "little") if opener is gzip.open else 0
                stream.seek(0)
                # The stated size is noise in a file that was cut short, and cannot exceed this.
                size = size if size < 1100 * stream.seek(0, io.SEEK_END) else 0
                stream.seek(0)
                return replace(request, content=unpack(opener(stream), request.name, size))
    return request


def zip_kind(request: Request) -> str | None:
    """`"workbook"`, `"npz"` or `"other"` for a zip file, and `None` for any other file."""
    if not request.magic.startswith(b"PK\x03\x04"):
        return None
    with request.open() as stream, zipfile.ZipFile(stream) as bundle:
        names = bundle.namelist()
        if "manifest.json" in names:
            raise InputError(
                f"{request.name} is a saved map, not data. Open it with px.load, or give it "
                "to proximap plot, report, place or align as the first argument."
            )
        if "content.xml" in names or any(name.startswith("xl/") for name in names):
            kind = "workbook"
            require_sheet_room(bundle, request.name)
        elif all(name.endswith(".npy") for name in names):
            kind = "npz"
        else:
            return "other"
        require_room(sum(member.file_size for member in bundle.infolist()), request.name)
    return kind


def zip_member(request: Request) -> Request:
    """The data of a QIIME 2 artifact, or the one file in a plain zip."""
    with request.open() as stream, zipfile.ZipFile(stream) as bundle:
        names = [name for name in bundle.namelist() if not re.search(r"/$|^__MACOSX/", name)]
        described = [name for name in names if re.fullmatch(r"[^/]+/metadata\.yaml", name)]
        if described and not (names := list(filter(_QIIME_DATA.fullmatch, names))):
            with bundle.open(described[0]) as member:
                kind = re.search(r"^type: (.*)", member.read(4096).decode(errors="replace"), re.M)
            raise InputError(
                f"{request.name} is a QIIME 2 artifact of type {kind[1] if kind else 'unknown'}. "
                "Give a distance matrix, a feature table or an ordination."
            )
        if len(names) != 1:
            raise InputError(f"{request.name} holds {name_some(names)}. Unzip the one to read.")
        with bundle.open(names[0]) as member:
            content = unpack(member, request.name, bundle.getinfo(names[0]).file_size)
    return replace(request, path=None, content=content)
