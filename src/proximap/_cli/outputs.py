"""Where results go: a file, standard output, or a short table on a terminal."""

import sys
from functools import partial
from typing import Any, BinaryIO

import proximap as px
from proximap._cli.declaring import Group, option, switch
from proximap._cli.paths import json_name, map_name, table_name
from proximap._cli.streams import aligned, show, tell, to_standard_output

_SHOWN_ROWS, _SHOWN_COLUMNS = 20, 6

JSON = switch("Print the whole result as one JSON object on standard output.")
SAVE = option("FILE", "Save the map, for plot, report, place and align.", writes=map_name)


def _show_json(record: Any) -> None:
    from proximap._cli.results import write_json

    to_standard_output(partial(write_json, record))


def _short_table(data: Any) -> str:
    from proximap._formats.partitions import is_partitioned, pieces
    from proximap._formats.tabulation import tabulate

    lazy = is_partitioned(data)
    whole = tabulate(next(pieces(data).values(at_once=1)) if lazy else data)
    n, width = len(data.labels) if lazy else whole.numbers.shape[0], whole.numbers.shape[1]
    rows = [
        [whole.before[0][at], *(f"{value:.6g}" for value in numbers)]
        for at, numbers in enumerate(whole.numbers[:_SHOWN_ROWS, :_SHOWN_COLUMNS])
    ]
    table = aligned([whole.header[: 1 + min(width, _SHOWN_COLUMNS)], *rows])
    if n == len(rows) and width <= _SHOWN_COLUMNS:
        return table
    return f"{table}\n... of {n:,} rows and {width:,} columns. Write them all with -o FILE."


class TableOutput(Group):
    panel = "Output"

    output: str | None = option(
        "FILE",
        "Write the table to a .csv, .tsv, .xlsx, .parquet, .npy or .txt (scikit-bio) file, "
        "instead of standard output.",
        "-o",
        "--output",
        writes=table_name,
        words=("-",),
    )
    raw_labels: bool | None = switch(
        "Put no apostrophe before labels that a spreadsheet would run as formulas."
    )
    json: bool | None = JSON

    def write(self, data: Any, summary: str, record: Any = None) -> None:
        """Every table of coordinates or distances leaves through here. `record` is for --json."""
        from proximap._formats.writing import write_delimited

        raw, guarded = bool(self.raw_labels), 0

        def write_csv(stream: BinaryIO) -> None:
            nonlocal guarded
            guarded = write_delimited(data, stream, raw_labels=raw)

        to_file = self.output not in (None, "-")
        if to_file:
            guarded = px.write(data, str(self.output), raw_labels=raw)
        if self.json:
            _show_json(data if record is None else record)
        elif not to_file and sys.stdout is not None and sys.stdout.isatty():
            show(_short_table(data) + "\n")
        elif not to_file:
            to_standard_output(write_csv)
        if guarded:
            summary += (
                f"\n  {guarded:,} label{'s' * (guarded > 1)} that a spreadsheet would run as a "
                "formula got a leading apostrophe; --raw-labels turns that off."
            )
        tell(summary)


class MapOutput(TableOutput):
    save: str | None = SAVE

    def write(self, data: Any, summary: str, record: Any = None) -> None:
        if self.save is not None:
            data.save(self.save)
        super().write(data, summary, record)


class ResultOutput(Group):
    panel = "Output"

    output: str | None = option(
        "FILE",
        "Also write the result to a .json file.",
        "-o",
        "--output",
        writes=json_name,
        words=("-",),
    )
    json: bool | None = JSON

    def write(self, record: Any, words: str) -> None:
        from proximap._cli.results import write_json
        from proximap._runtime.files import atomic_write

        if self.output not in (None, "-"):
            with atomic_write(str(self.output)) as stream:
                write_json(record, stream)
        if self.json or self.output == "-":
            _show_json(record)
            tell(words)
        else:
            show(words)
