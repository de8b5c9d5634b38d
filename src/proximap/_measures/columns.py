"""Matching a table's columns to the fitted ones, and turning Gower's categories into numbers."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from proximap._data.labels import is_labelled, join
from proximap._data.rows import is_sparse, map_rows, stack_rows
from proximap._data.table import Table
from proximap._measures.cells import cells, widened
from proximap._measures.names import listed
from proximap._runtime.errors import InputError, name_some
from proximap._runtime.types import Array

# Three numbers or more in brackets, since two are an interval, which is a proper level.
_VECTOR = re.compile(r"[\[(]\s*([-+]?\d[\d.e+-]*[\s,]+){2}[-+.\d]")


@dataclass(frozen=True)
class Category:
    """A column that Gower's measure takes as levels: text, or numbers that stand for classes."""

    column: str
    levels: tuple[str, ...]
    ordered: bool


def _rearrange(positions: Array, block: Any) -> Any:
    """The columns at `positions`, where the one past the last is all zero."""
    absent = positions.max() == block.shape[1]
    return (widened(block, block.shape[1] + 1) if absent else block)[:, positions]


class _Rearranged:
    """A store or memory map whose columns are put in order as each block is read."""

    def __init__(self, values: Any, positions: Array) -> None:
        self.values, self.arrange = values, partial(_rearrange, positions)
        self.shape, self.dtype = (values.shape[0], len(positions)), values.dtype

    def __getitem__(self, rows: Any) -> Any:
        return self.arrange(self.values[rows])

    def _after(self, work: Callable[[Any, int], Any]) -> Callable[[Any, int], Any]:
        arrange = self.arrange
        return lambda block, first_row: work(arrange(block), first_row)

    def map_rows(self, work: Callable[[Any, int], Any]) -> list[Any]:
        return map_rows(self.values, self._after(work))

    def stack_rows(self, work: Callable[[Any, int], Array], width: int) -> Any:
        return stack_rows(self.values, self._after(work), width)


def _columns_at(values: Any, positions: Array) -> Any:
    if np.array_equal(positions, np.arange(values.shape[1])):
        return values
    return _rearrange(positions, values) if is_sparse(values) else _Rearranged(values, positions)


def _refuse_extra(extra: Sequence[str], table: Table, remedy: str) -> None:
    if extra:
        raise InputError(
            f"The column {name_some(extra)} of {table.origin} was not in the fitted table. {remedy}"
        )


def _match(wanted: Sequence[str], offered: Sequence[str], table: Table) -> Array:
    positions = join(wanted, offered, table.origin, "column")
    extra = [offered[each] for each in np.setdiff1d(np.arange(len(offered)), positions)]
    numeric = [name for name in extra if name not in table.text]
    _refuse_extra(numeric, table, "Leave it out (--ignore), or fit again with it.")
    return positions


def matched_values(table: Table, columns: Sequence[str]) -> Any:
    """The numeric values of `table`, which must have just these columns, in their order."""
    if table.columns is columns:
        return table.values
    return _columns_at(table.values, _match(columns, table.columns, table))


def matched_counts(table: Table, columns: Sequence[str], refusal: str | None) -> Any:
    """Counts in the fitted order, zero where absent, followed by the features that are new.

    `refusal` says why new features cannot be counted, where that is so.
    """
    if not (is_labelled(columns) and is_labelled(table.columns)):
        return matched_values(table, columns)
    place = {name: position for position, name in enumerate(table.columns)}
    positions = [place.pop(name, len(table.columns)) for name in columns]
    if len(place) == len(table.columns):
        raise InputError(
            f"No feature of {table.origin} ({name_some(table.columns, 3)}) is in the fitted table "
            f"({name_some(columns, 3)}). Features are matched by name."
        )
    if place:
        seen = np.sum(map_rows(table.values, lambda block, _: _occurring(block)), axis=0)
        place = {name: position for name, position in place.items() if seen[position]}
    if refusal:
        _refuse_extra(list(place), table, refusal)
    return _columns_at(table.values, np.array([*positions, *place.values()]))


def _occurring(block: Any) -> Array:
    if is_sparse(block):
        return np.bincount(block.indices[cells(block) != 0], minlength=block.shape[1]) > 0
    return np.asarray(block.any(axis=0))


def refuse_vectors(table: Table, names: Iterable[str]) -> None:
    """Cells that hold arrays arrive as text, which Gower's measure would take for classes."""
    for name in names:
        if _VECTOR.match(next((cell for cell in table.text[name] if cell is not None), "")):
            raise InputError(
                f"The column {name!r} of {table.origin} holds a vector in each cell. Pass that "
                "column alone, or spread it out with pd.DataFrame(series.tolist(), series.index)."
            )


def _level(value: Any) -> str:
    """One spelling for a class, whether a table holds it as a number or as text."""
    return value if isinstance(value, str) else repr(float(value) + 0.0).removesuffix(".0")


def _distinct(column: Array) -> tuple[list[str], Array]:
    """The sorted levels of a column, and each cell's position among them; -1 for a gap."""
    import pandas as pd

    codes, levels = pd.factorize(column, sort=True)
    return [_level(level) for level in levels], codes


def find_categories(table: Table, options: Mapping[str, Any]) -> tuple[Category, ...]:
    """Text columns, and those that the options `nominal` and `ordinal` name."""
    nominal = [str(name) for name in listed(options.get("nominal"))]
    given = options.get("ordinal")
    orders = given if isinstance(given, Mapping) else dict.fromkeys(listed(given))
    ordinal = {str(name): tuple(map(_level, listed(order))) for name, order in orders.items()}
    if both := [name for name in nominal if name in ordinal]:
        raise InputError(f"The column {name_some(both)} cannot be both nominal and ordinal.")
    refuse_vectors(table, (name for name in table.text if name not in {*nominal, *ordinal}))
    categories = []
    for name in dict.fromkeys([*table.text, *nominal, *ordinal]):
        order = () if name in nominal else ordinal.get(name) or table.levels.get(name, ())
        if name in ordinal and name in table.text and not order:
            raise InputError(
                f"The order of the text in column {name!r} is not known. Give its levels, as in "
                f"distance_options={{'ordinal': {{{name!r}: ['low', 'high']}}}}."
            )
        levels = order or tuple(_distinct(table.column(name))[0])
        categories.append(Category(name, levels, bool(order) or name in ordinal))
    return tuple(categories)


def _codes(column: Array, category: Category) -> Array:
    found, cell_levels = _distinct(column)
    code = {level: position for position, level in enumerate(category.levels)}
    unseen = [level for level in found if level not in code]
    if unseen and category.ordered:
        raise InputError(
            f"The value {name_some(unseen)} in column {category.column!r} has no place in its "
            f"order, {name_some(category.levels, 12)}. Give every level in the option 'ordinal'."
        )
    code |= {level: len(category.levels) + position for position, level in enumerate(unseen)}
    return np.asarray(np.array([*(code[level] for level in found), np.nan])[cell_levels])


def encoded_values(table: Table, columns: Sequence[str], categories: Sequence[Category]) -> Array:
    """Numeric and text columns in the fitted order, with level numbers for the categories."""
    offered = table.names if table.text else table.columns
    names = [offered[position] for position in _match(columns, offered, table)]
    category_of = {category.column: category for category in categories}
    numbers = dict(zip(table.columns, table.to_numpy().T, strict=True))
    encoded = np.empty((len(table), len(columns)))
    for position, (fitted, name) in enumerate(zip(columns, names, strict=True)):
        column = table.text[name] if name in table.text else numbers[name]
        if fitted in category_of:
            column = _codes(column, category_of[fitted])
        elif name in table.text and any(cell is not None for cell in column):
            raise InputError(
                f"The column {name!r} of {table.origin} holds text, but was fitted as numbers."
            )
        encoded[:, position] = column
    return encoded
