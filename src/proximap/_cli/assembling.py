"""From a function of option groups to the flat command that Typer parses."""

from collections.abc import Callable, Iterator, Mapping
from inspect import Parameter, Signature
from typing import Any, get_type_hints

from proximap._cli.declaring import Declaration, Group, flag_of
from proximap._cli.paths import check_paths
from proximap._cli.resources import Cluster, Machine


def _declared(group: type[Group]) -> dict[str, tuple[Any, Declaration]]:
    return {name: (hint, getattr(group, name)) for name, hint in get_type_hints(group).items()}


def _parts(whole: Any) -> dict[str, Any]:
    return {name: kind for name, kind in get_type_hints(whole).items() if name != "return"}


def _groups(whole: Any) -> Iterator[type[Group]]:
    """The groups that a function takes, directly or bundled in dataclasses."""
    for kind in _parts(whole).values():
        yield from [kind] if issubclass(kind, Group) else _groups(kind)


def _called(whole: Any, groups: Mapping[type[Group], Group]) -> Any:
    parts = _parts(whole).items()
    return whole(**{name: groups.get(kind) or _called(kind, groups) for name, kind in parts})


def _files(group: Group) -> Iterator[tuple[str, str, Declaration]]:
    for name, value in group.given().items():
        declared = getattr(type(group), name)
        flag = (declared.flags or (flag_of(name),))[0]
        if (declared.reads or declared.writes) and value not in declared.words:
            for path in value if isinstance(value, list | tuple) else [value]:
                yield flag, path, declared


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Turn a function of groups into one of all their options, which first checks the paths."""
    taken: list[type[Group]] = [*_groups(function), Machine]
    taken += [Cluster] * any(kind.may_be_distributed for kind in taken)
    kinds = {kind.__name__.lower(): kind for kind in taken}

    def door(**values: Any) -> None:
        groups: dict[type[Group], Any] = {
            kind: kind(**{name: values[f"{key}_{name}"] for name in _declared(kind)})
            for key, kind in kinds.items()
        }
        files = [file for group in groups.values() for file in _files(group)]
        check_paths(
            [path for _, path, declared in files if declared.reads],
            [(flag, path, declared.writes) for flag, path, declared in files if declared.writes],
        )
        with groups[Machine].running(), groups.get(Cluster, Cluster()).running():
            _called(function, groups)

    parameters = [
        Parameter(
            f"{key}_{name}",
            Parameter.KEYWORD_ONLY,
            default=declared.for_typer(name, kind.panel),
            annotation=hint,
        )
        for key, kind in kinds.items()
        for name, (hint, declared) in _declared(kind).items()
    ]
    door.__name__, door.__doc__ = function.__name__, function.__doc__
    door.__annotations__ = {each.name: each.annotation for each in parameters}
    door.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return door
