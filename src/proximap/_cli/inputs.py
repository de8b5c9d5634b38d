"""The files that commands read."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import proximap as px
from proximap._cli.declaring import Group, file_argument, listed, option, switch
from proximap._runtime.errors import InputError, name_some

if TYPE_CHECKING:
    from proximap import Map, Matrix, Table

_READING_FLAG = re.compile(r"--(kind|sheet|label-column|ignore|header|decimal|encoding)\b")
_MOST_PLAIN_AXES = 3


class Reading(Group):
    panel = "Reading the input"

    kind: str | None = option(
        "KIND",
        "What the file holds, where it cannot tell: dissimilarity, similarity, features, metadata "
        "or ordination.",
    )
    from_similarity: str | None = option(
        "METHOD",
        "The values are similarities. Convert them by: the top of the scale (7 gives 7 - s), "
        "reverse, complement, percent, correlation, reciprocal, log, gaussian, transition, "
        "probability, cooccurrence, gravity or ranks.",
    )
    sheet: str | None = option("NAME", "The sheet of a workbook, by name or by number from 1.")
    transpose: bool | None = switch("The objects are the file's columns, not its rows.")
    label_column: str | None = option("COLUMN", "The column that names the objects.")
    ignore: list[str] | None = option("COLUMNS", "Columns to leave out, separated by commas.")
    source_column: str | None = option(
        "COLUMN", "In a list of ratings, the column of respondents to keep apart."
    )
    header: bool | None = switch(
        "Whether the first row holds column names.", "--header/--no-header"
    )
    decimal: str | None = option("MARK", "The decimal mark: a point or a comma.")
    encoding: str | None = option("NAME", "The text encoding, if not Unicode or Windows-1252.")

    def open(self, path: str, likely: str | None = None) -> "Matrix | Table":
        """Every command's main input comes through here. `likely` is its kind, unless given."""
        options = self.given(*Reading.__annotations__)
        options["ignore"] = listed(self.ignore)
        method, kind = options.pop("from_similarity", None), options.pop("kind", likely)
        if method is None:
            return px.read(path, kind, **options)
        if kind not in (None, "similarity"):
            raise InputError(
                f"--from-similarity converts a matrix of similarities, but the input is taken as "
                f"{kind} here. Leave it out, or leave out --kind and --distance."
            )
        # The fit converts them, so that the map knows to convert new objects too.
        return replace(px.read(path, "similarity", **options), conversion=method)


class Input(Reading):
    may_be_distributed = True

    path: str = file_argument(
        "INPUT",
        "A matrix of dissimilarities, a list of pairs, or a table with one object a row, in any "
        "known format; - for standard input.",
    )


class Metadata(Group):
    panel = "Metadata"

    metadata: str | None = option(
        "FILE", "A table that describes the objects, joined by label.", reads=True
    )
    metadata_sheet: str | None = option("NAME", "The sheet of the metadata's workbook.")
    metadata_label_column: str | None = option("COLUMN", "Its column that names the objects.")

    def read(self) -> Any:
        if self.metadata is None:
            return None
        own = {name: f"--metadata-{name}" for name in ("sheet", "label-column")}
        sheet, labels = self.metadata_sheet, self.metadata_label_column
        return read_beside(self.metadata, "metadata", own, sheet=sheet, label_column=labels)


def refuse_transposed(data: "Matrix | Table", metadata: "Table | None") -> None:
    """Refuse a table whose columns, and not its rows, are what the metadata describes."""
    from proximap._data.labels import is_labelled

    if metadata is None or not isinstance(data, px.Table):
        return
    if not (is_labelled(data.columns) and is_labelled(metadata.labels)):
        return
    described = set(metadata.labels)
    named = [column for column in data.columns if column in described]
    if 2 * len(named) <= len(data.columns):
        return
    joins = data.labels[0] in described if is_labelled(data.labels) else len(data) == len(metadata)
    if joins:
        return
    raise InputError(
        f"{metadata.origin} describes the columns of {data.origin} ({name_some(named, 3)}), but "
        "its rows were taken as the objects. Give --transpose, or leave it out if you gave it."
    )


def read_beside(
    path: str, kind: str | None, own: dict[str, str] | None = None, **options: Any
) -> Any:
    """A file other than the main input. `own` has the flags that stand for its reading options."""
    try:
        return px.read(path, kind, **options)
    except InputError as error:
        reason = _READING_FLAG.sub(lambda flag: (own or {}).get(flag[1], flag[0]), str(error))
        advice = " Such options apply to the main input only, so save this file as a plain CSV."
        raise InputError(reason + advice * bool(_READING_FLAG.search(reason))) from error


def _is_saved_map(path: str) -> bool:
    import zipfile

    from proximap._data.archive import MANIFEST

    file = os.path.expanduser(path)
    if path != "-" and os.path.isfile(file):
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as bundle:
            return MANIFEST in bundle.namelist()
    return False


def read_points(path: str, kind: str | None = "ordination") -> Any:
    """A saved map, or coordinates beside the main input."""
    return px.load(path) if _is_saved_map(path) else read_beside(path, kind)


class MapInput(Reading):
    path: str = file_argument(
        "MAP", "A map from --save, a file of coordinates, or an ordination from QIIME 2 or PLINK."
    )

    def load(self) -> "Map":
        from proximap._analysis.ordination import as_map

        if _is_saved_map(self.path):
            return px.load(self.path)
        data = self.open(self.path)
        if (
            isinstance(data, px.Table)
            and data.kind != "ordination"
            and len(data.columns) > _MOST_PLAIN_AXES
        ):
            raise InputError(
                f"{data.origin} holds {data.kind}, not a map. Fit a map to it first, or give "
                "--kind ordination if its columns are axes."
            )
        return as_map(data)
