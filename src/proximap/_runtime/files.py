"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from proximap._runtime.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def drafting(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """The real target and a free name beside it. Any failure to write becomes an input error."""
    target = Path(os.path.realpath(path))
    try:
        yield target, target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror or error}.") from error


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` only if the block finishes."""
    with drafting(path := os.path.expanduser(path)) as (target, draft):
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device stays in place
            with open(path, "wb") as stream:
                yield stream
            return
        try:
            with open(draft, "xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
