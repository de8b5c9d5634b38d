"""The help pages. Typer's own show Python's types, and differ from one version to the next."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

_GENERAL = "Options"
_NAME_COLUMN = 26


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar)
    flags = ", ".join(sorted(parameter.opts, key=len) + parameter.secondary_opts)
    return flags if parameter.is_flag else f"{flags} {parameter.metavar}"


def panels(parameters: list[Any]) -> dict[str, list[tuple[str, str]]]:
    """The spelling and the help of each parameter, under its heading."""
    found: dict[str, list[tuple[str, str]]] = {"Arguments": []}
    for each in parameters:
        is_option = each.param_type_name == "option"
        heading = (getattr(each, "rich_help_panel", None) or _GENERAL) if is_option else "Arguments"
        text = (each.help or "") + " Required." * (is_option and each.required)
        found.setdefault(heading, []).append((_spelling(each), text))
    found[_GENERAL] = found.pop(_GENERAL, [])  # last, after what is particular to the command
    return {heading: rows for heading, rows in found.items() if rows}


def usage(command: Any) -> str:
    arguments = (each.metavar for each in command.params if each.param_type_name == "argument")
    return " ".join([*arguments, "[OPTIONS]"])


def _write_page(formatter: Any, text: str | None, sections: dict[str, list[Any]]) -> None:
    formatter.write_paragraph()
    with formatter.indentation():
        formatter.write_text(text)
    for heading, rows in sections.items():
        with formatter.section(heading):
            formatter.write_dl(rows, col_max=_NAME_COLUMN)


class Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write_usage(ctx.command_path, usage(self))
        _write_page(formatter, self.help, panels(self.get_params(ctx)))


class Program(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write_usage(ctx.command_path, "COMMAND ...")
        commands: dict[str, Any] = dict(self.commands)
        sections: dict[str, list[Any]] = {}
        for name, each in commands.items():
            sections.setdefault(each.rich_help_panel, []).append((name, each.help.splitlines()[0]))
        _write_page(formatter, self.help, sections | panels(self.get_params(ctx)))
