"""The decorators for compiled code. Importing this module imports Numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from proximap._runtime.progress import notice

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be regrouped, but NaN and infinity keep their meaning and division stays exact.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


@cache
def _last_change(folder: Path) -> int:
    shared = map(Path(__file__).with_name, ["kernels.py", "lanes.py", "padding.py"])
    sources = [*folder.glob("*.py"), *shared]
    return max(source.stat().st_mtime_ns for source in sources)


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A full disk or a damaged entry costs a compilation, not the run."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba watches the kernel's own file, but not those of the helpers merged into it.
        folder = Path(self._py_func.__code__.co_filename).parent
        return *super()._index_key(signature, codegen), _last_change(folder)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first imports all that compiling needs: a third of a second.
        rtsys.initialize(context)
        try:
            found = self._load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None
        # Two first runs at once can file one signature's code under another.
        return found if found and tuple(found.signature.args) == tuple(signature) else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("proximap."):
            self.said = True
            notice("compiling kernels for this machine; later runs reuse them.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and cache on disk where that is possible."""
    compiled = numba.njit(**_OPTIONS, _nrt=True)(function)
    with suppress(RuntimeError, OSError):  # no folder can be written
        compiled._cache = _ForgivingCache(function)
    return cast(F, compiled)


def inline(function: F) -> F:
    """A helper that only kernels call, merged into each of them.

    It counts no references, which in an inner loop would cost more than its work. So it can
    neither make an array nor return one.
    """
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return cast(F, numba.njit(**_OPTIONS, **options)(function))
