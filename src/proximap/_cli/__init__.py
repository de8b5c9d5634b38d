"""The command line. Nothing here imports NumPy or anything heavier until a command runs."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import typer

from proximap import __version__
from proximap._cli import maps, matrices, saved, stability, testing
from proximap._cli.assembling import command
from proximap._cli.helping import Command, Program
from proximap._cli.remedies import within_reach
from proximap._cli.streams import drop_output, show, tell, telling_warnings
from proximap._runtime.errors import InputError
from proximap._runtime.progress import showing_notices

_BAD_INPUT, _INTERRUPTED = 2, 130
# Typer exports only this subclass, and the parent's home depends on its version.
_UsageError: Any = typer.BadParameter.__base__
_PANELS: dict[str, list[Any]] = {
    "Make a map": [
        maps.classical, maps.metric, maps.nonmetric, maps.sammon, maps.individual, maps.unfold,
    ],
    "Use a map": [saved.plot, saved.report, saved.place, saved.align],
    "Examine the data": [
        matrices.distances, matrices.check, matrices.dimensions, testing.test,
        stability.stability,
    ],
}  # fmt: skip

app = typer.Typer(
    cls=Program,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _panel, _functions in _PANELS.items():
    for _function in _functions:
        app.command(cls=Command, rich_help_panel=_panel)(command(_function))


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"proximap {__version__}")
        raise typer.Exit


@app.callback()
def _proximap(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Multidimensional scaling: from distances or features to a map.

    Try: proximap classical distances.csv --plot map.png

    proximap COMMAND --help lists the options of a command.
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    given = list(arguments) or ["--help"]
    reworded = partial(within_reach, app, given[0])
    try:
        with showing_notices(), telling_warnings(reworded):
            return int(app(given, prog_name="proximap", standalone_mode=False) or 0)
    except _UsageError as error:
        where = error.ctx.command_path if error.ctx else "proximap"
        message = f"{error.format_message()} (see {where} --help)"
    except (InputError, ImportError, OSError) as error:
        message = reworded(str(error))
    except MemoryError:
        message = reworded(
            "Out of memory. Use fewer objects, or map features with --solver landmark."
        )
    tell(f"proximap: error: {message}")
    return _BAD_INPUT


def main() -> None:
    """The `proximap` program."""
    stopped: list[int] = []

    def stop(number: int, frame: object) -> None:
        stopped.append(128 + number)
        raise KeyboardInterrupt  # unwinding removes the drafts of output files

    def unraisable(failure: Any) -> None:
        if stopped:  # a callback from the compiler cannot pass the interruption on
            os._exit(stopped[0])
        sys.__unraisablehook__(failure)

    for number in signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    sys.unraisablehook = unraisable
    gc.set_threshold(100_000)  # imports make that many objects, and no garbage
    status = _INTERRUPTED
    try:
        status = run(sys.argv[1:])
    except BaseException:  # compiled code wraps an interruption in errors of its own
        if not stopped:
            raise
    if status:  # what is still buffered may be what failed, or block on a full pipe
        with suppress(OSError):
            drop_output(sys.stdout)
    gc.freeze()  # or the exit would search them all once more
    sys.exit(stopped[0] if stopped else status)
