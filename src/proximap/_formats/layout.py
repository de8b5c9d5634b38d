"""What a grid holds: a known program's table, a matrix, a list of pairs or a table of objects."""

import re

import numpy as np

from proximap._data.datasets import objects_in_condensed
from proximap._data.labels import Positions
from proximap._data.matrix import Matrix
from proximap._data.table import Table
from proximap._formats import biom, plink, squares
from proximap._formats.grid import Grid
from proximap._formats.matrices import matrix_in
from proximap._formats.pairs import pairs_in
from proximap._formats.request import MATRIX_KINDS, TABLE_KINDS, Request
from proximap._formats.tables import table_in
from proximap._runtime.errors import InputError


def _coordinates(grid: Grid, request: Request) -> Table | None:
    """A map as `write` saves it, whose other columns are not axes."""
    axes = [j for j, name in grid.names.items() if re.fullmatch(r"MDS\d+", name)]
    if not axes or grid.names[axes[0]] != "MDS1" or request.kind in MATRIX_KINDS:
        return None
    others = [j for j in grid.names if j not in axes]
    return table_in(grid, request, "ordination", others if request.kind != "metadata" else ())


def _vector(grid: Grid, request: Request) -> Matrix | None:
    """One row or column of bare numbers: a condensed matrix, if the caller says so."""
    if grid.headed or grid.words or min(len(grid.rows), len(grid.names)) > 1 or not request.kind:
        return None
    values = grid.numbers(list(grid.names)).ravel()
    n = objects_in_condensed(len(values), request.name)
    square = squares.from_rows(
        np.split(values, np.arange(n - 1, 0, -1).cumsum()), n, request.name, True
    )
    notes = ["The values were taken in SciPy's condensed order: the upper triangle, by rows."]
    return squares.matrix_of(square, Positions(n), request, request.kind, notes=notes)


def interpret(grid: Grid, request: Request) -> Matrix | Table:
    grid = grid.without(map(grid.find, request.ignore))
    if list(grid.names.values())[:3] == ["label", "Group", "numOtus"]:  # mothur's shared file
        grid = grid.without([grid.find("label"), grid.find("numOtus")])
    if not grid.names:
        raise InputError(f"No column of {request.name} is left. Shorten ignore= (--ignore).")
    for reader in (biom.from_grid, plink.ordination, _coordinates):
        if (table := reader(grid, request)) is not None:
            return table
    if request.kind in TABLE_KINDS:
        return table_in(grid, request, request.kind)
    for finder in (_vector, matrix_in, pairs_in):
        if (matrix := finder(grid, request)) is not None:
            return matrix
    table = table_in(grid, request, None)
    corner = next(iter(grid.names.values()))
    if re.fullmatch(r"(otu|asv)s?([ _.]?id)?", corner, re.I) and not request.transpose:
        raise InputError(
            f"The rows of {request.name} are headed {corner!r}, so its samples may be columns. "
            'Give transpose=True (--transpose), or kind="features" (--kind features) to map rows.'
        )
    if not grid.headed and len(table.names) == 1 and not request.kind and not grid.words:
        raise InputError(
            f"{request.name} is one column of numbers. Say what it holds with kind= (--kind): "
            '"features", or "dissimilarity" for a condensed matrix.'
        )
    return table
