"""Refusing output paths before any work is spent."""

import os
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from proximap._runtime.errors import InputError

Checker = Callable[[str], object]


def table_name(path: str) -> None:
    from proximap._formats.writing import check_writable

    check_writable(path)


def matrix_name(path: str) -> None:
    from proximap._formats.writing import check_writable

    check_writable(path, matrix=True)


def _is_resumed_or_replaced(path: str, check_name: Checker) -> bool:
    """Whether a folder is one that this output wrote. `matrix_name` has refused other stores."""
    if check_name is matrix_name:
        return Path(path).suffix.lower() == ".zarr"
    from proximap._formats.partitions import is_our_folder

    return check_name is table_name and is_our_folder(path)


def picture_name(path: str) -> None:
    from proximap.plots import check_picture_path

    check_picture_path(path)


def report_name(path: str) -> None:
    from proximap._report import check_report_path

    check_report_path(path)


def json_name(path: str) -> None:
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"Cannot write the result to {path}: end the name with .json.")


def map_name(path: str) -> None:
    if path == "-":
        raise InputError("A saved map needs a file name, such as map.pxmap.")


def _identity(path: str) -> Hashable:
    """What two names of one file share, through symbolic and hard links."""
    with suppress(OSError, ValueError):
        status = os.fstat(sys.stdin.fileno()) if path == "-" and sys.stdin else os.stat(path)
        return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def _id_name(path: str) -> str:
    """The second file in which PLINK keeps a matrix's labels."""
    return f"{path.removesuffix('.gz')}.id"


def check_paths(inputs: Sequence[str], outputs: Iterable[tuple[str, str, Checker]]) -> None:
    """`outputs` are the flag, the path and the check of its name."""
    if inputs.count("-") > 1:
        raise InputError("Only one file can come from standard input (-).")
    read = [os.path.expanduser(name) for path in inputs for name in (path, _id_name(path))]
    taken = {
        _identity(path): f"the input {path}" for path in read if path == "-" or os.path.exists(path)
    }
    for flag, typed, check_name in outputs:
        path = os.path.expanduser(typed)
        target = Path(os.path.realpath(path))
        if (identity := _identity(path)) in taken and path != "-":
            raise InputError(f"{flag} {path} would replace {taken[identity]}. Choose another name.")
        check_name(path)
        for folder in filter(os.path.isdir, read):
            if target.is_relative_to(os.path.realpath(folder)):
                raise InputError(f"{flag} {path} lies in the input {folder}. Write it elsewhere.")
        if target.is_dir() and not _is_resumed_or_replaced(path, check_name):
            raise InputError(f"Cannot write {path}: it is a folder.")
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
        # A file is replaced by a draft beside it, and a pipe or device is written in place.
        in_place = os.path.exists(path) and not os.path.isfile(path)
        written = [path] if in_place else filter(Path.exists, (target, target.parent))
        if not all(os.access(each, os.W_OK) for each in written):
            raise InputError(f"Cannot write {path}: permission denied.")
        taken[identity] = f"the output of {flag}"
