"""MEGA distance files."""

import re

import numpy as np

from proximap._data.matrix import Matrix
from proximap._formats import squares
from proximap._formats.cells import to_floats
from proximap._formats.request import Request
from proximap._runtime.errors import InputError


def read(request: Request) -> Matrix:
    text = re.sub(r"\[[^\]]*\]", " ", request.text).lstrip()[len("#mega") :]
    settings = " ".join(re.findall(r"!\s*format[^;]*;", text, re.I))
    text = re.sub(r"![^;]*;|^\s*title\b.*", " ", text, flags=re.I | re.M)
    name = re.compile(r"^[ \t]*#([^\n{]*).*", re.M)  # a group may follow in braces
    names = [found.strip().removesuffix("_") for found in name.findall(text)]
    tokens, n = name.sub("", text).replace("n/c", "?").split(), len(names)
    stated = re.search(r"ntaxa\s*=\s*(\d+)", settings, re.I)
    if n < 2 or 2 * len(tokens) != n * (n - 1) or (stated and int(stated[1]) != n):
        raise InputError(
            f"{request.name} has {n:,} names and {len(tokens):,} values, which is not a whole MEGA "
            "distance matrix. Export the distances again, without standard errors."
        )
    upper = "upperright" in settings.lower()
    lengths = squares.row_lengths(n, "upper" if upper else "lower", diagonal=False)
    rows = np.split(to_floats(tokens), np.cumsum(lengths)[:-1])
    square = squares.from_rows(rows, n, request.name, upper)
    return squares.matrix_of(square, names, request, "dissimilarity")
