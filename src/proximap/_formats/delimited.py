"""Delimited text: choosing the separator and cutting lines into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from proximap._formats.cells import are_clean, clean, is_number, is_word
from proximap._formats.header import Row
from proximap._formats.request import Request
from proximap._runtime.errors import InputError

_QUOTED = re.compile(r'(?<![^,;|])"(?:[^"]|"")*"(?![^,;|])')
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t ]*', re.I)
_JUDGED_CHARACTERS = 1000


def split_rows(lines: Iterable[str], separator: str) -> list[Row]:
    """Cleaned cells. A space as the separator stands for any run of white space."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [row if are_clean(row) else list(map(clean, row)) for row in rows]


def _commas_are_decimal(rows: list[Row], separator: str) -> bool:
    """Whether the commas lie inside numbers when the lines are cut at this other separator."""
    marked = [cell for row in rows for cell in row[:20] if "," in cell]
    if separator != " ":
        return 2 * sum(map(is_number, marked)) > len(marked)
    # "Site 1,5" may be a label and a count, so spaces also need a header of three or more names.
    headed = len(rows[0]) > 2 and "," not in "".join(rows[0]) and len(set(map(len, rows))) == 1
    return bool(headed and marked and all(map(is_number, marked)))


def choose_separator(request: Request) -> str:
    """The separator that cuts most lines, most evenly, into most numbers."""
    if request.opening and (declared := _DECLARED.fullmatch(request.opening[0])):
        return declared[1]
    lines = [line for line in request.opening if not line.startswith("#")] or request.opening
    lines = [_QUOTED.sub(lambda cell: cell[0].replace("\t", " "), line) for line in lines]
    scores: dict[str, float] = {}
    decimal_commas = False
    for separator in "\t;|, ":
        rows = split_rows((line[:_JUDGED_CHARACTERS] + "\n" for line in lines), separator)
        cut = [row for row in rows if len(row) > 1]
        if 5 * len(cut) <= 2 * len(rows):
            continue
        cells = [cell for row in cut for cell in row[:20] if cell]
        share = sum(map(is_number, cells)) / max(len(cells), 1)
        if separator == "\t":
            # Columns lined up by hand mix tabs with spaces.
            mixed = [cell for cell in cells if re.fullmatch(r"[\d.]+( +[\d.]+)+", cell)]
            return " " if 4 * sum(not is_number(cell) for cell in mixed) > len(cut) else "\t"
        whole = [
            len(row)
            for row, line in zip(rows, lines, strict=False)
            if len(line) < _JUDGED_CHARACTERS
        ]
        evenness = max(Counter(whole).values(), default=0) / len(rows)
        if separator != "," and _commas_are_decimal(rows, separator):
            decimal_commas = True
            scores.pop(",", None)
        if separator == "," and decimal_commas:
            continue
        if separator != " " or share >= 0.5 or not scores:
            scores[separator] = share + evenness / 4 - 0.25 * (separator == " ")
    return max(scores, key=scores.__getitem__, default=",")


def _join_spaced_labels(rows: list[Row]) -> None:
    """Mend unquoted labels such as New York, where words lead and numbers follow."""
    body = [row for row in rows if row and is_word(row[0]) and not is_word(row[-1])]
    counts = [sum(map(is_word, row)) for row in body]
    if len(set(counts)) < 2 or any(
        any(map(is_word, r[n:])) for r, n in zip(body, counts, strict=True)
    ):
        return
    tails = [len(row) - count for row, count in zip(body, counts, strict=True)]
    if len({b - a for a, b in pairwise(tails)}) > 1:
        return
    for row, count in zip(body, counts, strict=True):
        row[:count] = [" ".join(row[:count])]
    labels = [row[0] for row in body]
    words = " ".join(labels).split()
    for row in rows:
        if row[-len(words) :] == words:
            row[-len(words) :] = labels


def all_rows(request: Request, separator: str) -> list[Row]:
    rows = split_rows(io.StringIO(text := request.text), separator)
    if text.count('"') % 2 and any("\n" in cell for cell in rows[-1]):
        raise InputError(f"In {request.name}, a quote opens in row {len(rows)} and never closes.")
    if separator == " ":
        _join_spaced_labels(rows)
    return rows
