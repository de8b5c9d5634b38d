"""The options that say how an input becomes dissimilarities."""

import json
from typing import Any

from proximap._cli.declaring import SEED, Group, number_or_word, option, switch
from proximap._cli.inputs import Input
from proximap._runtime.errors import InputError


class Symmetry(Group):
    panel = "Dissimilarities"

    symmetrize: bool | None = switch(
        "Average the two halves of an asymmetric matrix, and set its diagonal to 0."
    )
    symmetrize_by: str | None = option(
        "RULE", "Symmetrise by another rule than the mean: min, max, upper or lower."
    )
    seed: int | None = SEED

    def options(self) -> dict[str, Any]:
        rule = self.symmetrize_by or self.symmetrize
        return self.given("seed") | ({"symmetrize": rule} if rule else {})


class Measure(Symmetry):
    distance: str | None = option(
        "NAME",
        "Take the input as features and compare its rows by: euclidean, manhattan, cosine, "
        "correlation, braycurtis, jaccard, hellinger, aitchison, gower and others. 'default' is "
        "Euclidean, or Bray-Curtis on proportions for a BIOM or QIIME table.",
    )
    distance_option: list[str] | None = option(
        "KEY=VALUE", "An option of the measure, such as p=3 or pseudocount=1. Repeatable."
    )
    standardize: str | None = option(
        "NAMES",
        "Scale the features first, in the order given: zscore, range, max, proportions, presence, "
        "sqrt, log1p, wisconsin, rarefy.",
    )
    fill: str | None = option(
        "VALUE", "What absent pairs are: a dissimilarity, shortest-path or missing."
    )

    def options(self) -> dict[str, Any]:
        found = super().options() | self.given("distance", "standardize")
        if self.fill is not None:
            found["fill"] = number_or_word(self.fill, float)
        if self.distance_option:
            found["distance_options"] = dict(map(_key_and_value, self.distance_option))
        return found

    def take(self, source: Input, likely: str | None = None) -> tuple[Any, dict[str, Any]]:
        """The data, and the options that every Python call takes with it."""
        options = self.options()
        data = source.open(source.path, "features" if self.distance else likely)
        if self.distance == "default":
            options |= default_measure(data, options)
        return data, options


def default_measure(data: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The measure that a map of this table takes when none is named."""
    from proximap._measures.choice import choose

    sequencing = getattr(data, "sequencing_counts", False)
    choice = choose(None, options.get("distance_options"), options.get("standardize"), sequencing)
    return {"distance": choice.name, "standardize": choice.standardized or None}


def _key_and_value(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--distance-option takes KEY=VALUE, such as p=3, not {text!r}.")
    return key.strip(), number_or_word(value, json.loads)
