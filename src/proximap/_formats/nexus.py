"""The DISTANCES block of a NEXUS file."""

import re

import numpy as np

from proximap._data.matrix import Matrix
from proximap._formats import squares
from proximap._formats.cells import to_floats
from proximap._formats.request import Request
from proximap._runtime.errors import InputError

_TOKEN = re.compile(r"""\[[^\]]*\]|('(?:[^']|'')*'|"[^"]*"|[;=\n]|[^\s;=\[]+)""")


def _commands(text: str) -> dict[tuple[str, str], list[str]]:
    """The tokens of each command, line ends included, by block and command name."""
    tokens = [*filter(None, _TOKEN.findall(text))][1:]
    found, block, start = {}, "", 0
    for stop in [i for i, token in enumerate(tokens) if token == ";"]:
        while tokens[start] == "\n":
            start += 1
        name, rest, start = tokens[start].lower(), tokens[start + 1 : stop], stop + 1
        if name == "begin":
            block = "".join(rest).strip().lower()
        found[block, name] = rest
    return found


def _name(token: str) -> str:
    return token[1:-1].replace("''", "'") if token[0] in "'\"" else token


def _interleaved(tokens: list[str]) -> list[str]:
    """Gather each object's lines into one record."""
    records: dict[str, list[str]] = {}
    start = 0
    for stop in [*(i for i, token in enumerate(tokens) if token == "\n"), len(tokens)]:
        if stop > start:
            records.setdefault(tokens[start], [tokens[start]]).extend(tokens[start + 1 : stop])
        start = stop + 1
    return [token for record in records.values() for token in record]


def read(request: Request) -> Matrix:
    commands = _commands(request.text)
    if ("distances", "matrix") not in commands:
        raise InputError(f"{request.name} has no DISTANCES block with a MATRIX that ends in ';'.")
    words = [
        word
        for key in (("distances", "format"), ("distances", "dimensions"), ("taxa", "dimensions"))
        for word in commands.get(key, [])
    ]
    settings = " ".join(" ".join(words).lower().split())

    def setting(name: str, default: str) -> str:
        found = re.search(rf"\b{name} = (\S+)", settings)
        return _name(found[1]) if found else default

    def switched_on(name: str) -> bool:
        return not re.search(rf"\bno ?{name}\b", settings) and setting(name, "") not in (
            "no",
            "false",
        )

    tokens = commands["distances", "matrix"]
    if "interleave" in settings and switched_on("interleave"):
        tokens = _interleaved(tokens)
    missing = setting("missing", "?")
    tokens = ["?" if token == missing else token for token in tokens if token != "\n"]
    names = [_name(token) for token in commands.get(("taxa", "taxlabels"), []) if token != "\n"]
    shape, diagonal, labelled = (
        setting("triangle", "lower"),
        switched_on("diagonal"),
        switched_on("labels"),
    )
    n = int(setting("ntax", str(len(names))))
    lengths = squares.row_lengths(n, shape, diagonal) if n <= len(tokens) + 1 else []
    if not lengths or sum(lengths) + n * labelled != len(tokens):
        raise InputError(
            f"The MATRIX of {request.name} has {len(tokens):,} entries, which does not fit "
            f"NTAX={n} and TRIANGLE={shape.upper()}. Check its DIMENSIONS and FORMAT."
        )
    stops = np.cumsum(np.add(lengths, labelled)).tolist()
    rows = [
        to_floats(tokens[stop - size : stop]) for stop, size in zip(stops, lengths, strict=True)
    ]
    if labelled:
        names = [_name(tokens[start]) for start in [0, *stops[:-1]]]
    if shape == "both" and not diagonal:
        rows = [np.insert(row, i, np.nan) for i, row in enumerate(rows)]
    if len(names) != n:
        raise InputError(f"{request.name} names {len(names):,} of its {n:,} taxa. Add TAXLABELS.")
    square = squares.from_rows(rows, n, request.name, upper=shape == "upper")
    return squares.matrix_of(square, names, request, "dissimilarity")
