"""Output folders that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from proximap._runtime.errors import InputError
from proximap._runtime.files import PathLike, drafting


def refuse_folder(path: PathLike) -> NoReturn:
    raise InputError(
        f"Cannot write {os.fspath(path)}: it exists, and holds something that proximap did not "
        "write. Choose another name."
    )


@contextmanager
def atomic_folder(path: PathLike, replacing: bool = False) -> Iterator[Path]:
    """Yield a folder that takes the place of `path` only if the block finishes.

    Unless `replacing`, `path` must be absent or an empty folder.
    """
    with drafting(path) as (target, holder):
        holder.mkdir()
        try:
            (draft := holder / "new").mkdir()
            yield draft
            if replacing and target.exists():
                target.rename(holder / "old")
            draft.rename(target)
        finally:
            if (holder / "old").exists() and not target.exists():
                (holder / "old").rename(target)
            shutil.rmtree(holder, ignore_errors=True)
