"""Typed rows as the tables of a result, and back.

A row is a dataclass whose fields are the table's columns. A field that is an Interval fills three columns,
NAME, NAME_low and NAME_high, and one that is a dict fills a column NAME_KEY for each of its keys.
The columns themselves are fixed in schemas.py, so renaming a field is an error and never a new format.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, NamedTuple, Self, TypeVar, get_args, get_origin, get_type_hints

import polars as pl

Row = TypeVar("Row")
_ENDINGS = ("", "_low", "_high")


class Interval(NamedTuple):
    """A figure with the ends of its 95% interval, which are None where there is too little data for one."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, value: float, low: float, high: float) -> Self | None:
        """From the statistics' own figures, in which NaN stands for no value."""
        if (known := or_none(value)) is None:
            return None
        return cls(known, or_none(low), or_none(high))

    @classmethod
    def in_row(cls, row: Mapping[str, Any], name: str) -> Self | None:
        if row.get(name) is None:
            return None
        return cls(row[name], row.get(f"{name}_low"), row.get(f"{name}_high"))


def or_none(value: float) -> float | None:
    """None in place of NaN."""
    return float(value) if value == value else None


def interval_columns(*names: str) -> dict[str, type[pl.DataType]]:
    return {name + ending: pl.Float64 for name in names for ending in _ENDINGS}


def table_of(rows: Iterable[Any], schema: pl.Schema) -> pl.DataFrame:
    flat = [dict(pair for name, value in vars(row).items() for pair in _columns(name, value)) for row in rows]
    if unknown := {name for row in flat for name in row} - set(schema):
        raise ValueError(f"the table has no columns {sorted(unknown)}")
    return pl.DataFrame(flat, schema).fill_nan(None)


def _columns(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Interval):
        yield from zip((name + ending for ending in _ENDINGS), value, strict=True)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _columns(f"{name}_{key}", inner)
    elif isinstance(value, bool):
        yield name, int(value)
    elif value is not None:
        yield name, value.value if isinstance(value, Enum) else value


def rows_of(table: pl.DataFrame, kind: type[Row]) -> list[Row]:
    """The table may have more columns than the row has fields."""
    types = _field_types(kind)
    return [
        kind(**{name: _field(row, name, field_type) for name, field_type in types.items()})
        for row in table.iter_rows(named=True)
    ]


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    """Without their `| None`."""
    hints = get_type_hints(kind)
    declared = {field.name: hints[field.name] for field in fields(kind)}
    return {
        name: get_args(hint)[0] if isinstance(hint, UnionType) else hint for name, hint in declared.items()
    }


def _field(row: Mapping[str, Any], name: str, field_type: Any) -> Any:
    if field_type is Interval:
        return Interval.in_row(row, name)
    if get_origin(field_type) is dict:
        keys, inner_type = get_args(field_type)
        present = [key for key in keys if row.get(f"{name}_{key}") is not None]
        return {key: _field(row, f"{name}_{key}", inner_type) for key in present}
    if row[name] is not None and issubclass(field_type, Enum | bool):
        return field_type(row[name])
    return row[name]
