"""Opening a saved map."""

import json
import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from proximap._classical.gower import Projection
from proximap._classical.operator import Squaring
from proximap._data.archive import FORMAT_NAME, FORMAT_VERSION, MANIFEST, Unpacker, all_strings
from proximap._data.labels import Positions
from proximap._data.record import Alignment, Map, Placer, Shepard
from proximap._formats.saved_checks import check_map, require
from proximap._measures import measure
from proximap._measures.callables import Function
from proximap._placing.anchors import FeatureAnchors, MatrixAnchors
from proximap._placing.placer import Frame, MapPlacer
from proximap._placing.rules import ComponentRule, GowerRule, StressRule
from proximap._runtime.errors import InputError
from proximap._runtime.files import PathLike
from proximap._runtime.memory import require_memory
from proximap._runtime.types import Array
from proximap._stress.curve import Curve
from proximap._stress.model import Model

# All that a file can ask to have built.
CLASSES: dict[str, type] = {
    each.__name__: each
    for each in (
        *(Map, Shepard, Alignment, Positions),
        *(MapPlacer, Frame, FeatureAnchors, MatrixAnchors, GowerRule, ComponentRule, StressRule),
        *(Projection, Squaring, Curve, Model),
        *measure.SAVED_CLASSES,
    )
}
_TEXT_GROWTH = 16  # from bytes of JSON to bytes of Python objects


@cache
def _field_types(name: str) -> dict[str, Any]:
    return get_type_hints(CLASSES[name], localns=CLASSES)


def _conforms(value: Any, hint: Any) -> bool:
    """Whether an unpacked value is of the type that its field declares."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint == Array:
        return isinstance(value, np.ndarray)
    if origin in (Union, UnionType):
        return any(_conforms(value, each) for each in arguments)
    if origin is Mapping:
        return (
            isinstance(value, dict)
            and all_strings(value)
            and all(_conforms(each, arguments[1]) for each in value.values())
        )
    if origin in (Sequence, tuple):
        if not isinstance(value, tuple):
            return origin is Sequence and isinstance(value, Positions)
        one_of_each = {type(each): each for each in value}.values()
        return all(_conforms(each, arguments[0]) for each in one_of_each)
    accepted: dict[Any, Any] = {Any: object, float: (int, float), Placer: MapPlacer}
    return isinstance(value, accepted.get(hint, origin or hint))


def _build(name: str, fields: dict[str, Any]) -> Any:
    require(name in CLASSES, f"{name!r} is no part of a map")
    hints = _field_types(name)
    require(fields.keys() == hints.keys(), f"{name} has other fields than it should")
    for field, hint in hints.items():
        require(_conforms(fields[field], hint), f"{name}.{field} is of the wrong type")
    return CLASSES[name](**fields)


def _read(bundle: zipfile.ZipFile, where: str) -> Map:
    members = bundle.infolist()
    manifest = None
    if MANIFEST in bundle.namelist():
        sizes = (
            each.file_size * (_TEXT_GROWTH if each.filename.endswith(".json") else 1)
            for each in members
        )
        require_memory(sum(sizes), f"Opening {where}", "If the map is small, the file is damaged.")
        manifest = json.loads(bundle.read(MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT_NAME:
        raise InputError(f"{where} is not a saved map. Make one with fit.save (--save).")
    version = manifest["version"]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{where} was saved by a newer proximap, in format version {version}. This one reads "
            f"up to version {FORMAT_VERSION}: upgrade proximap."
        )
    require(version == FORMAT_VERSION, f"there is no format version {version}")
    fit: Map = Unpacker(bundle, _build).unpack(manifest["map"])
    check_map(fit)
    return fit


def _with_function(fit: Map, function: Function, where: str) -> Map:
    if not callable(function) or fit.settings.get("distance") != "callable":
        raise InputError(
            "distance= takes the function that a map was fitted with. A named measure is in the "
            f"file already. Check that {where} was fitted with a function, and pass that."
        )
    placer = fit.placer
    if not (isinstance(placer, MapPlacer) and isinstance(placer.anchors, FeatureAnchors)):
        return fit
    anchors = replace(placer.anchors, measure=replace(placer.anchors.measure, function=function))
    return replace(fit, placer=replace(placer, anchors=anchors))


def load(path: PathLike, distance: Function | None = None) -> Map:
    """Open a map that `Map.save` or `--save` wrote. No code in the file is run.

    Args:
        path: The file.
        distance: The function that the map was fitted with, if it was one. Without it the map
            opens, but cannot place new objects.

    Returns:
        The record as it was saved.

    Raises:
        InputError: The file is missing, damaged, not a saved map, or from a newer proximap.
    """
    where = os.fspath(path)
    try:
        bundle = zipfile.ZipFile(os.path.expanduser(where))
    except OSError as error:
        raise InputError(f"Cannot read {where}: {error.strerror or error}.") from error
    except Exception as error:
        raise InputError(
            f"{where} is not a saved map, or is damaged or cut short. "
            "Copy it again, or make one with fit.save (--save)."
        ) from error
    try:
        with bundle:
            fit = _read(bundle, where)
    except InputError:
        raise
    except Exception as error:  # zipfile, NumPy, Arrow and pandas each fail in several ways
        raise InputError(
            f"The saved map {where} is damaged ({error}). Copy it again, or fit and save it again."
        ) from error
    return fit if distance is None else _with_function(fit, distance, where)
