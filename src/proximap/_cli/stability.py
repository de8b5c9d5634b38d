"""The command that tells how far to trust a map."""

import proximap as px
from proximap._cli.declaring import Group, flag_of, option, refuse_unused
from proximap._cli.inputs import Input, Metadata, refuse_transposed
from proximap._cli.measuring import Measure
from proximap._cli.models import SCALING, STARTS, TIES, Model, starts_of
from proximap._cli.outputs import ResultOutput
from proximap._cli.pictures import Pictures, stand_in
from proximap._runtime.errors import InputError, check_choice

_METHODS = ("classical", "metric", "nonmetric", "sammon")
_RESAMPLING = {"jackknife": "jackknife", "bootstrap": "bootstrap", "permuted": "permuted_stress"}


class Resampling(Group):
    panel = "Resampling"

    by: str = option(
        "HOW",
        "Leave out each object in turn (jackknife, the default), resample features or respondents "
        "(bootstrap), or compare the stress with that of shuffled data (permuted).",
        default="jackknife",
    )
    replicates: int | None = option("N", "Bootstrap samples; 200 by default.")
    permutations: int | None = option("N", "Shuffled data sets; 99 by default.")


class Refit(Model):
    method: str = option(
        "NAME",
        "The map to examine: classical, metric (default), nonmetric or sammon.",
        default="metric",
    )
    scaling: str | None = SCALING
    ties: str | None = TIES
    starts: str | None = STARTS


def stability(
    resampling: Resampling,
    model: Refit,
    source: Input,
    measure: Measure,
    output: ResultOutput,
    pictures: Pictures,
    described: Metadata,
) -> None:
    """Tell how far to trust a map: jackknife, bootstrap, or stress against shuffled data."""
    counts, fitting = resampling.given(), model.given() | starts_of(model)
    by, method = counts.pop("by"), fitting.pop("method")
    check_choice("--by", by, _RESAMPLING)
    check_choice("--method", method, _METHODS)
    function = getattr(px, _RESAMPLING[by])
    refuse_unused(counts, function, f"--by {by}")
    refuse_unused(fitting, getattr(px, method), f"--method {method}")
    if by == "permuted" and (unused := pictures.given().keys() - {"plot"}):
        raise InputError(f"{flag_of(min(unused))} does not apply to --by permuted. Leave it out.")
    (data, options), metadata = measure.take(source), described.read()
    refuse_transposed(data, metadata)
    pictures.check(stand_in(data, model.k or 2), metadata, data)
    result = function(data, method=method, **counts, **fitting, **options)
    output.write(result, repr(result))
    if by != "permuted":
        pictures.draw(result.map, metadata, data, stability=result)
    elif pictures.plot is not None:
        px.plots.save(px.plots.permutations(result), pictures.plot)
