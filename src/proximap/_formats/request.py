"""A file to read, with what the caller said about it."""

import io
from dataclasses import dataclass, field
from functools import cached_property
from mmap import ACCESS_COPY, mmap
from pathlib import Path
from typing import IO

import numpy as np

from proximap._runtime.errors import InputError
from proximap._runtime.memory import require_memory

MATRIX_KINDS = ("dissimilarity", "similarity")
TABLE_KINDS = ("features", "metadata", "ordination")

_HEAD_BYTES = 1 << 16
_CHUNK_BYTES = 1 << 24
_WORKING_COPIES = 3  # the bytes, their parsed columns and the array
_LAST_ASCII = 127
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def require_room(size: float, name: str) -> None:
    remedy = "Save the data as .npy or Parquet, which are read a part at a time."
    require_memory(_WORKING_COPIES * size, f"Reading {name}", remedy)


def unpack(stream: IO[bytes], name: str, stated_size: int = 0) -> bytes:
    """All of a stream, stopping as soon as it is known not to fit."""
    require_room(stated_size, name)
    chunks: list[bytes] = []
    while chunk := stream.read(_CHUNK_BYTES):
        chunks.append(chunk)
        require_room(_CHUNK_BYTES * (len(chunks) - 1), name)
    return b"".join(chunks)


@dataclass
class Request:
    """The options of `read`, and either a `path` or the `content` itself."""

    name: str
    path: Path | None = None
    content: bytes | None = None
    kind: str | None = None
    sheet: str | int | None = None
    transpose: bool = False
    label_column: str | int | None = None
    ignore: tuple[str | int, ...] = ()
    source_column: str | int | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    notes: list[str] = field(default_factory=list)

    def open(self) -> IO[bytes]:
        if self.content is None and self.path is not None:
            return self.path.open("rb")
        return io.BytesIO(self.content or b"")

    @cached_property
    def magic(self) -> bytes:
        with self.open() as stream:
            return stream.read(8)

    @cached_property
    def utf8(self) -> bytes | mmap:
        """The whole file in UTF-8, with plain line ends and no byte-order mark."""
        with self.open() as stream:
            size = stream.seek(0, io.SEEK_END)
            require_room(size, self.name)
            stream.seek(0)
            mapped = self.content is None and size > _CHUNK_BYTES
            data = mmap(stream.fileno(), 0, access=ACCESS_COPY) if mapped else stream.read()
        if self.encoding or np.frombuffer(data, np.uint8).max(initial=0) > _LAST_ASCII:
            data = self._decode(data[:]).removeprefix("\ufeff").encode()
        if data.find(b"\r") < 0:
            return data
        return data[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def _decode(self, data: bytes) -> str:
        from charset_normalizer import from_bytes

        allowed = [self.encoding] if self.encoding else _ENCODINGS
        matches = from_bytes(data, cp_isolation=allowed, threshold=float("inf"))
        # Labels are not prose, so the library's ranking of valid UTF-8 cannot be trusted.
        match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
        if match is None:
            raise InputError(
                f"{self.name} is in no known format, nor is it text in {' or '.join(allowed)}. "
                "If it is text, name its encoding with encoding= (--encoding)."
            )
        if not self.encoding and match.encoding == "cp1252":
            self.notes.append("The text was read as Windows-1252; --encoding names another.")
        return str(match)

    @property
    def text(self) -> str:
        return str(self.utf8, "utf-8")

    @cached_property
    def opening(self) -> list[str]:
        """The first few lines that are not blank, the last perhaps cut short."""
        lines = self.utf8[:_HEAD_BYTES].decode(errors="ignore").split("\n")
        return [line for line in lines if line.strip()][:100]

    def begins(self, text: str | tuple[str, ...]) -> bool:
        return bool(self.opening) and self.opening[0].lstrip().lower().startswith(text)
