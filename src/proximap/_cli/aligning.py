"""The options that turn a map to match a target."""

from typing import TYPE_CHECKING, Any

import proximap as px
from proximap._cli.declaring import PERMUTATIONS, Group, listed, option, switch
from proximap._cli.inputs import read_points
from proximap._runtime.errors import InputError

if TYPE_CHECKING:
    from proximap import Map


class Alignment(Group):
    panel = "Alignment"

    target: str | None = option(
        "FILE",
        "Turn the map to match known positions, latitudes and longitudes, or another map.",
        "--align-to",
        reads=True,
    )
    anchors: list[str] | None = option("NAMES", "Let only these objects decide the motion.")
    scale: bool | None = switch("Whether the map may change size.", "--scale/--no-scale")
    reflect: bool | None = switch("Whether the map may be mirrored.", "--reflect/--no-reflect")
    geographic: bool | None = switch(
        "Whether the target is latitude and longitude; by default its column names tell.",
        "--geographic/--no-geographic",
    )
    permutations: int | None = PERMUTATIONS

    def read(self) -> Any:
        if self.target is None:
            if self.given():
                raise InputError(f"--{next(iter(self.given()))} needs a target in --align-to FILE.")
            return None
        try:
            return read_points(self.target, None)
        except InputError:  # as many points as axes make a square, which could be a matrix
            return read_points(self.target)

    def apply(self, fit: "Map", target: Any, **options: Any) -> "Map":
        options = self.given("scale", "reflect", "geographic", "permutations") | options
        return px.align(fit, target, anchors=listed(self.anchors, fit.labels) or None, **options)
