"""The library's messages suggest the options of a fit, which other commands may not have."""

import re
from typing import Any

import typer

_SUGGESTION = re.compile(r"(?:(?<=[ (])--|(?<= )(?=\w+=(?!\w)))(solver|fill|distance)\b")
_CLAUSE = re.compile(r", or |\. ")
_INSTEAD = {
    "solver": "Use fewer objects.",
    "fill": "Put the absent values into the file.",
    "distance": "Features must first become a matrix, with proximap distances.",
}
_REFIT = "New objects are measured as the map's were, so mend them or fit the map again."


def within_reach(app: typer.Typer, name: str, message: str) -> str:
    """`message` up to its first suggestion that the command of this name cannot follow."""
    if not (suggestions := list(_SUGGESTION.finditer(message))):
        return message
    program: Any = typer.main.get_command(app)
    if name not in program.commands:
        return message
    flags = {flag for each in program.commands[name].params for flag in each.opts}
    for found in suggestions:
        option, breaks = found[1], list(_CLAUSE.finditer(message, 0, found.start()))
        if f"--{option}" in flags or not breaks:
            continue
        kept = f"{message[: breaks[-1].start()]}."
        if breaks[-1][0] == ", or ":  # the remedy before it stands
            return kept
        return f"{kept} {_REFIT if (name, option) == ('place', 'distance') else _INSTEAD[option]}"
    return message
