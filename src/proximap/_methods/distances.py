"""Dissimilarities from features."""

import os
from collections.abc import Mapping
from typing import Any

from proximap._data.coercion import as_table
from proximap._data.matrix import Matrix
from proximap._runtime.errors import check_choice, check_count, import_extra
from proximap._runtime.files import PathLike
from proximap._runtime.pool import running
from proximap._sources.intake import Distance, Input, Standardize, features_of
from proximap._sources.tiles import BLOCK_SIDE


def distances(
    features: Any,
    distance: Distance = None,
    *,
    distance_options: Mapping[str, Any] | None = None,
    standardize: Standardize = None,
    fill: str | None = None,
    out: PathLike | None = None,
    dtype: str = "float64",
    block: int = BLOCK_SIDE,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Matrix:
    """The dissimilarities between all rows of a table.

    The other options are those of `px.classical`. Without `distance` the measure is Euclidean, or
    Bray-Curtis on proportions for a BIOM or QIIME table.

    Args:
        features: One object a row.
        out: A Zarr store to write the square matrix to, a block at a time and on the current Dask
            cluster if there is one. The same call resumes an interrupted run.
        dtype: `"float64"`, or `"float32"` to round the results to half the size.
        block: The most rows in a block of a Zarr or Dask matrix.

    Returns:
        A labelled matrix. `.values` is the condensed vector, and `.to_numpy()` the square. With
        `out`, or for Dask features, `.values` is a square Dask array.
    """
    with running(threads, progress):
        table = as_table(features)
        rows = features_of(table, distance, distance_options, standardize, seed)
        options = {"distance_options": distance_options, "seed": seed}
        return matrix_of(Input(table, rows, None, fill), options, out, dtype, block)


def matrix_of(
    taken: Input,
    options: Mapping[str, Any],
    out: PathLike | None,
    dtype: str = "float64",
    block: int = BLOCK_SIDE,
) -> Matrix:
    """All pairs of an input that was taken with these `options`."""
    check_choice("dtype", dtype, ["float64", "float32"])
    check_count("block", block)
    if out is not None:
        out = os.path.expanduser(out)
        import_extra("zarr", "dask"), import_extra("dask", "dask")
        from proximap._sources.matrix_store import write_distances, write_matrix
    rows = taken.features
    if rows is None or taken.fill is not None:
        values = taken.source.condensed().astype(dtype, copy=False)
    elif out is not None:
        recipe = rows.measure.function, options.get("distance_options"), options.get("seed", 0)
        return write_distances(rows, recipe, taken.notes, out, dtype, block)
    elif rows.lazy:
        values = rows.blocks(block, dtype).as_array()
    else:
        values = rows.measure.condensed(rows.all_prepared()).astype(dtype, copy=False)
    matrix = Matrix(
        "dissimilarity", values, taken.labels, notes=taken.notes, index=taken.dataset.index
    )
    return matrix if out is None else write_matrix(matrix, out, dtype, block)
