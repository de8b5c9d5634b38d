"""The commands that compute dissimilarities or examine them."""

import proximap as px
from proximap._cli.declaring import Group, option
from proximap._cli.inputs import Input
from proximap._cli.measuring import Measure
from proximap._cli.models import TIES, Search, Solver
from proximap._cli.outputs import ResultOutput, TableOutput
from proximap._cli.paths import matrix_name, picture_name
from proximap._cli.streams import aligned, tell


class MatrixOutput(TableOutput):
    output: str | None = option(
        "FILE",
        "Write the matrix to a .csv, .tsv, .xlsx, .parquet or .npy file, instead of standard "
        "output; or block by block to a .zarr store, which resumes if it is interrupted.",
        "-o",
        "--output",
        writes=matrix_name,
        words=("-",),
    )
    dtype: str | None = option("TYPE", "float64 (default), or float32 for half the size.")
    block: int | None = option("N", "The most rows in a Zarr block; 4096 by default.", min=1)


def distances(source: Input, measure: Measure, output: MatrixOutput) -> None:
    """Write the labelled square matrix of dissimilarities that a map would be made from."""
    from proximap._formats.writing import is_store_name
    from proximap._methods.distances import matrix_of
    from proximap._sources.intake import take

    store = output.output if is_store_name(output.output) else None
    if store is not None and output.json:
        raise px.InputError("--json would gather the whole Zarr matrix. Leave it out.")
    data, options = measure.take(source)
    matrix = matrix_of(take(data, **options), options, store, **output.given("dtype", "block"))
    record = output.json and {
        "labels": matrix.labels,
        "dissimilarities": matrix.to_numpy(),
        "notes": matrix.notes,
    }
    title = f"Dissimilarities between {len(matrix):,} objects"
    summary = "\n  ".join([title, *matrix.notes])
    if store is None:
        output.write(matrix, summary, record)
    else:
        tell(summary)


def check(source: Input, measure: Measure, output: ResultOutput) -> None:
    """Tell whether dissimilarities are Euclidean and obey the triangle inequality."""
    data, options = measure.take(source)
    found = px.check(data, **options)
    output.write(found, repr(found))


class Dimensions(Group):
    panel = "Model"

    up_to: int = option("N", "Try 1 to N axes; 6 by default.", "-k", "--up-to", default=6, min=1)
    scaling: str = option(
        "NAME", "ordinal (default), ratio, interval or spline.", default="ordinal"
    )
    ties: str | None = TIES
    plot: str | None = option(
        "FILE",
        "Draw stress against the number of axes.",
        writes=picture_name,
        rich_help_panel="Output",
    )


def dimensions(
    model: Dimensions,
    source: Input,
    measure: Measure,
    output: ResultOutput,
    search: Search,
    solver: Solver,
) -> None:
    """Tell the stress for each number of axes, to help choose k."""
    if model.ties is not None and model.scaling != "ordinal":
        raise px.InputError("--ties applies to --scaling ordinal only.")
    data, options = measure.take(source)
    options |= model.given("scaling", "ties") | search.options() | solver.given()
    found = px.stress_by_dimension(data, range(1, min(model.up_to, len(data)) + 1), **options)
    rows = ([str(k), f"{stress:.5f}"] for k, stress in found.items())
    record = {"scaling": model.scaling, "dimensions": list(found), "stress": list(found.values())}
    output.write(record, aligned([["Axes", f"Stress-1 ({model.scaling})"], *rows]))
    if model.plot is not None:
        px.plots.save(px.plots.stress_by_dimension(found), model.plot)
