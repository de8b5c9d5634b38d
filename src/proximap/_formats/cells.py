"""What one cell of text means: a number in some spelling, a gap or a word."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from math import nan

import numpy as np

from proximap._runtime.errors import InputError
from proximap._runtime.types import Array

MISSING_TEXT = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})
GAPS = MISSING_TEXT | {"na", "n.a.", "NAN", "-nan", "None", "?", ".", "-", "--", "---", "–", "—"}

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_PLAIN = re.compile(rf"[+-]?(?:(?:\d+\.?\d*|\.\d+){_EXPONENT}|(?i:inf|infinity))", re.ASCII)
_DECIMAL_COMMA = re.compile(rf"[+-]?\d*,\d+{_EXPONENT}")
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'", "$": "", "€": "", "£": ""})
_FORMULA = re.compile(r"'*\s*[=+\-@].*?[^\W_]", re.DOTALL)
_ID_LIKE = re.compile(
    r"|#.*|unnamed: 0|\.\.\.1|(.*[ _.\-])?(ids?|labels?|names?)|(row|sample|site|subject|object"
    r"|item|case|plot|specimen|individual|respondent|participant|patient|station|feature|otu)"
    r"s?[ _.\-]?(id|names?|no\.?|number)?|i?id|index|no\.?|nr\.?",
)


def clean(cell: str) -> str:
    """Without stray spaces, and with accents in one form, so that equal-looking labels match."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip("\ufeff\u200b")
    return cell.strip("\0").strip()


def are_clean(cells: Sequence[str]) -> bool:
    """A quick proof that `clean` would change none of them."""
    joined = f"|{'|'.join(cells)}|"
    return joined.isascii() and joined.isprintable() and "| " not in joined and " |" not in joined


def number(cell: str, thousands: str = ",") -> float | None:
    """The value of a cell: NaN for a gap, `None` for a word.

    `thousands` holds the marks that group digits in a cell such as 1,234 or 1.234.
    """
    if "." not in thousands and _PLAIN.fullmatch(cell):
        return float(cell)
    if cell in GAPS:
        return nan
    if cell[0].isalpha() and not _PLAIN.fullmatch(cell):
        return None
    cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS).strip()
    scale = 100 if cell.endswith("%") else 1
    cell = cell.removesuffix("%").rstrip()
    either = _EITHER.fullmatch(cell)
    if (not either or either[1] in thousands) and (grouped := _GROUPED.fullmatch(cell)):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}") / scale
    if _PLAIN.fullmatch(cell) or _DECIMAL_COMMA.fullmatch(cell):
        return float(cell.replace(",", ".")) / scale
    return None


def is_number(cell: str) -> bool:
    return cell not in GAPS and number(cell) is not None


def is_word(cell: str) -> bool:
    return number(cell) is None


def thousands_marks(cells: Iterable[str], separator: str | None, origin: str) -> str:
    """Which of 1,234 and 1.234 mean over a thousand, judged by the file's other numbers.

    `separator` is `None` for a workbook.
    """
    decimal, unclear = set(), {}
    for cell in cells:
        if either := _EITHER.fullmatch(cell):
            unclear[either[1]] = cell
        elif (last := max(cell.rfind("."), cell.rfind(","))) >= 0 and is_number(cell):
            grouping = cell.count(cell[last]) > 1
            decimal.add("." if (cell[last] == ".") != grouping else ",")
    if decimal == {","}:
        return "" if separator in (",", None) else "."
    if decimal == {"."}:
        return ","
    if separator == "," and not decimal:
        return ","
    usual = "," if separator == ";" else "."
    if cell := next((cell for mark, cell in unclear.items() if mark != usual), ""):
        raise InputError(
            f"In {origin}, the mark in {cell!r} may be a decimal mark or may group thousands. "
            "Name the decimal mark with decimal= (--decimal)."
        )
    return "." if usual == "," else ","


def is_id_like(name: str) -> bool:
    return bool(_ID_LIKE.fullmatch(name.lower())) or name.endswith(("ID", "Id"))


def runs_as_formula(label: str) -> bool:
    """Whether a spreadsheet would run this text, or would once its apostrophes were gone."""
    return bool(_FORMULA.match(label)) and not _PLAIN.fullmatch(label.lstrip("'"))


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and runs_as_formula(cell) else cell


def to_floats(tokens: Sequence[str]) -> Array:
    """Plain numbers, with NaN for gaps. A word raises `ValueError`."""
    if not GAPS.isdisjoint(tokens):
        tokens = ["nan" if token in GAPS else token for token in tokens]
    return np.array(tokens, dtype=np.float64)
