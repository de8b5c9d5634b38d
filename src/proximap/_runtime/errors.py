"""The one exception and the one warning that users meet, and help with their wording."""

import importlib
import os
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from numbers import Integral
from types import ModuleType
from typing import Any

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__))
_dropped: ContextVar[tuple[str, ...]] = ContextVar("dropped", default=())


class InputError(ValueError):
    """The input or an option cannot be used. The message names the cause and the remedy."""


class ProximapWarning(UserWarning):
    """The result stands, but the user should act on something."""


@contextmanager
def quietly(beginning: str = "") -> Iterator[None]:
    """Drop our warnings that begin so. Unlike a warnings filter, this spares other threads."""
    token = _dropped.set((*_dropped.get(), beginning))
    try:
        yield
    finally:
        _dropped.reset(token)


def warn(message: str) -> None:
    """Issue a `ProximapWarning` that points at the user's own line."""
    import inspect

    if message.startswith(_dropped.get()):
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ProximapWarning, stacklevel=level)


def name_some(names: Collection[Any], most: int = 5) -> str:
    """Quote the first few names and count the rest."""
    shown = ", ".join(repr(str(name)) for name in islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def check_choice(option: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not among the choices."""
    allowed = list(choices)
    if not isinstance(value, str | None) or value not in allowed:
        listed = ", ".join(repr(choice) for choice in allowed)
        raise InputError(f"{option} must be one of {listed}, not {value!r}.")


def check_count(option: str, value: Any, least: int = 1) -> int:
    """Return `value` as an int, refusing anything but a whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{option} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that an extra provides, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {module}. In proximap's source folder, run: pip install '.[{extra}]'"
        ) from error
