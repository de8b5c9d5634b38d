"""An MkDocs hook that writes the reference of every command from the program itself."""

from html import escape

import typer

from proximap._cli import app
from proximap._cli.helping import panels, usage

MARKER = "<!-- commands -->"


def _row(spelling, text):
    cells = f"<code>{escape(spelling)}</code>", escape(text, quote=False)
    return "| {} | {} |".format(*(cell.replace("|", "&#124;") for cell in cells))


def _section(name, command):
    line = f"proximap {name} {usage(command)}"
    blocks = [f"### proximap {name}", command.help, f"```text\n{line}\n```"]
    for heading, rows in panels(command.params).items():
        blocks.append("\n".join([f"| {heading} | |", "|---|---|", *(_row(*row) for row in rows)]))
    return "\n\n".join(blocks)


def on_page_markdown(markdown, **context):
    if MARKER not in markdown:
        return markdown
    commands = typer.main.get_command(app).commands
    return markdown.replace(MARKER, "\n\n".join(map(_section, commands, commands.values())))
