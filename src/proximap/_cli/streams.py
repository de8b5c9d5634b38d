"""Standard output and standard error: plain text, closed pipes and warnings."""

import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, BinaryIO

from proximap._runtime.errors import InputError, ProximapWarning

# What moves a terminal's cursor, starts an escape sequence or reorders the line.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_told: list[str] = []


def plain(text: str) -> str:
    """`text` with every control character but the line end spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def drop_output(stream: IO[Any] | None) -> None:
    """Send a broken stream to nowhere, so that Python's last flush has nothing to complain of."""
    if stream is not None:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def tell(text: str) -> None:
    """Print to standard error. Nothing is lost if nobody listens."""
    _told.append(text)
    if sys.stderr is not None:
        try:
            print(plain(text), file=sys.stderr, flush=True)
        except OSError:
            drop_output(sys.stderr)


def to_standard_output(write: Callable[[BinaryIO], object]) -> None:
    """Call `write`. A reader that has had enough is no error, and the other outputs follow."""
    if sys.stdout is None:
        raise InputError("Standard output is closed. Name a file with -o.")
    try:
        write(sys.stdout.buffer)
        sys.stdout.buffer.flush()
    except OSError as error:
        with suppress(OSError):
            drop_output(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            reason = error.strerror or error
            raise InputError(f"Cannot write to standard output: {reason}.") from error


def show(text: str) -> None:
    """Print a result in words to standard output."""
    _told.append(text)
    line = f"{plain(text)}\n"
    to_standard_output(lambda out: out.write(line.encode(sys.stdout.encoding, "backslashreplace")))


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table with its first column flush left and the others flush right."""
    from rich.cells import cell_len

    cells = [[plain(cell).replace("\n", r"\n") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(at: int, cell: str) -> str:
        room = " " * (widths[at] - cell_len(cell))
        return room + cell if at else cell + room

    return "\n".join("  ".join(map(padded, range(len(row)), row)) for row in cells)


@contextmanager
def telling_warnings(reworded: Callable[[str], str]) -> Iterator[None]:
    """Hold all warnings back, and afterwards tell those of ours that no summary has."""

    def tell_the_rest() -> None:
        for text in (str(each.message) for each in caught if each.category is ProximapWarning):
            if not any(text in said for said in _told):
                tell(f"proximap: warning: {reworded(text)}")

    _told.clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ProximapWarning)
        try:
            yield
        except InputError:  # whose cause a warning may name
            tell_the_rest()
            raise
    tell_the_rest()
