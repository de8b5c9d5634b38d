"""PHYLIP matrices, strict and relaxed, which mothur, Mash and FastANI also write."""

import re
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from proximap._data.matrix import Matrix
from proximap._formats import squares
from proximap._formats.cells import clean, is_word, to_floats
from proximap._formats.request import Request
from proximap._runtime.errors import InputError
from proximap._runtime.types import Array

_NAME_WIDTH = 10
_SHAPES = (("both", True), ("lower", False), ("lower", True), ("upper", False), ("upper", True))
_NAME_RULES: tuple[Callable[[str], Sequence[str]], ...] = (
    lambda line: [*line.split(None, 1), ""][:2],
    lambda line: line.strip().partition("\t")[::2],
    lambda line: (line[:_NAME_WIDTH], line[_NAME_WIDTH:]),
)
_GENOME_FILE = re.compile(r".*\.(fa|fna|fas|fasta)(\.gz)?", re.I)


def recognises(request: Request) -> bool:
    lines = request.opening
    if len(lines) < 2 or not lines[0].strip().isdecimal() or re.search(r"[,;]\s*[-\d]", lines[1]):
        return False
    # With numbers for names, only the lengths of the lines tell this from a bare triangle.
    lengths = [len(line.split()) for line in lines[1:3]]
    return is_word(lines[1].split()[0]) or lengths == [1, 2] or lengths[0] > 2


def _records(
    lines: list[str], lengths: list[int], split_name: Callable[[str], Sequence[str]]
) -> tuple[list[str], list[Array], int]:
    """As many records as have the expected lengths, and how many lines they take."""
    names: list[str] = []
    rows: list[Array] = []
    used = 0
    for length in lengths:
        if used == len(lines):
            break
        name, rest = split_name(lines[used])
        tokens, end = rest.split(), used + 1
        while len(tokens) < length and end < len(lines):
            tokens += lines[end].split()
            end += 1
        if len(tokens) != length:
            break
        try:
            rows.append(to_floats(tokens))
        except ValueError:
            break
        names.append(clean(name))
        used = end
    return names, rows, used


def _is_identity(square: Array, names: list[str], request: Request) -> bool:
    """Whether a lower triangle is FastANI's, which reports percentages from about 75 up."""
    named = request.name.endswith(".matrix") or all(map(_GENOME_FILE.fullmatch, names))
    printed = any(re.search(r"\t(\d{2,3}\.\d{6}|NA)\s*$", line) for line in request.opening[2:3])
    styled = printed or (named and request.opening[0].isdecimal() and (square % 1 > 0).any())
    return bool(styled and not ((square < 60) | (square > 100)).any())


def read(request: Request) -> Matrix:
    count, *lines = (line for line in request.text.split("\n") if line.strip())
    n = int(count)
    if not 0 < n <= len(lines):
        raise InputError(
            f"{request.name} announces {n:,} objects but has {len(lines):,} lines. Is it whole?"
        )
    furthest = 0
    for split_name, (shape, diagonal) in product(_NAME_RULES, _SHAPES):
        names, rows, used = _records(lines, squares.row_lengths(n, shape, diagonal), split_name)
        furthest = max(furthest, used)
        if len(rows) < n or used < len(lines):
            continue
        square = squares.from_rows(rows, n, request.name, upper=shape == "upper")
        kind = squares.kind_by_diagonal(square)
        if diagonal and shape != "both" and len(np.unique(square.diagonal())) > 1:
            continue  # names such as "Mus 1" gave each record an extra number
        if shape == "lower" and not diagonal and _is_identity(square, names, request):
            return squares.matrix_of(
                square, names, request, "similarity", conversion="percent", absent_means_far=True
            )
        return squares.matrix_of(square, names, request, kind or "dissimilarity")
    place = repr(lines[furthest].strip()[:30]) if furthest < len(lines) else "the end of the file"
    raise InputError(
        f"{request.name} starts as a PHYLIP matrix of {n:,} objects, but stops fitting a square or "
        f"a triangle at {place}. Check the count and that record; a file holds one matrix."
    )
