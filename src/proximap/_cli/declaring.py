"""Options are declared once, in groups, and a command names the groups that it takes."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import typer

from proximap._cli.paths import Checker
from proximap._runtime.errors import InputError


@dataclass(frozen=True)
class Declaration:
    help: str
    flags: tuple[str, ...] | None  # `None` for an argument
    default: Any
    reads: bool
    writes: Checker | None
    words: tuple[str, ...]
    settings: Mapping[str, Any]

    def for_typer(self, name: str, panel: str) -> Any:
        settings = {"help": self.help, **self.settings}
        if self.flags is None:
            return typer.Argument(..., **settings)
        flags = self.flags or (flag_of(name),)
        return typer.Option(self.default, *flags, **{"rich_help_panel": panel, **settings})


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def option(
    metavar: str | None,
    help: str,
    *flags: str,
    default: Any = None,
    reads: bool = False,
    writes: Checker | None = None,
    words: tuple[str, ...] = (),
    **settings: Any,
) -> Any:
    """An option, by default `None` so that the Python function's own default holds.

    `reads` marks an input file. `writes` marks an output file, and checks its name. `words` are
    the values of either that name no file.
    """
    return Declaration(help, flags, default, reads, writes, words, {"metavar": metavar, **settings})


def switch(help: str, *flags: str) -> Any:
    return option(None, help, *flags)


def file_argument(metavar: str, help: str) -> Any:
    return Declaration(help, None, ..., True, None, (), {"metavar": metavar})


def listed(values: Sequence[str] | None, whole: Container[str] = ()) -> list[str]:
    """The items of a repeated option, split at commas unless they are known names."""
    parts = (
        [value] if value in whole else map(str.strip, value.split(",")) for value in values or ()
    )
    return [item for part in parts for item in part]


def number_or_word(text: str, kind: Callable[[str], Any]) -> Any:
    try:
        return kind(text)
    except ValueError:
        return text


def refuse_unused(given: Mapping[str, Any], function: Callable[..., Any], choice: str) -> None:
    if unused := [name for name in given if name not in signature(function).parameters]:
        raise InputError(f"{flag_of(unused[0])} does not apply to {choice}. Leave it out.")


class Group:
    """Options that share a help panel. An instance holds their values under the same names."""

    panel = "Options"
    may_be_distributed = False  # whether a command that takes this group can use a cluster

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def given(self, *names: str) -> dict[str, Any]:
        """The values that the user gave, of these options or of all."""
        return {
            name: value
            for name in names or vars(self)
            if (value := getattr(self, name)) is not None
        }


SEED = option("N", "Fixes every random choice; 0 by default.", min=0, rich_help_panel=Group.panel)
PERMUTATIONS = option("N", "Permutations behind each p-value; 999 by default.", min=0)
