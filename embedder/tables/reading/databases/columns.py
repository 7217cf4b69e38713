"""Converts a driver's values to Arrow columns, in the types that the database gave them."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from embedder.tables.reading.cells import as_text
from embedder.tables.reading.formats.dataframes import arrow_cells

_PLAIN_TYPES = {str, bool, int, float, Decimal, date, datetime, time, timedelta}


def as_column(values: Sequence[Any]) -> pa.Array:
    """Convert a driver's values to an Arrow array.

    Values of several types, which SQLite allows, become text, as do JSON, arrays and the like.
    """
    types = set(map(type, values)) - {type(None)}
    if types == {int, float} or (len(types) <= 1 and types <= _PLAIN_TYPES):
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            return pa.array(values, from_pandas=True)
    return pa.array(map(_text, values), pa.string())


def _text(value: Any) -> str | None:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value is None else str(value)


def from_duckdb(column: pa.Array) -> pa.Array:
    """Convert intervals to durations and the date "infinity" to a blank, as for PostgreSQL."""
    if pa.types.is_interval(column.type):
        return as_column([span and _duration(*span) for span in column.to_pylist()])
    if pa.types.is_date32(column.type) or pa.types.is_timestamp(column.type):
        bits = column.type.bit_width
        is_endless = pc.equal(pc.abs(column.view(f"int{bits}")), 2 ** (bits - 1) - 1)
        return pc.if_else(is_endless, None, column)
    return column


def _duration(months: int, days: int, nanoseconds: int) -> timedelta:
    """Convert an interval, taking a year as 365 days and a month as 30, as psycopg does."""
    return timedelta(30 * months + 5 * int(months / 12) + days, microseconds=nanoseconds // 1000)


def common_type(types: Collection[pa.DataType]) -> pa.DataType:
    """Return one type for a column whose blocks differ, as when the first holds only NULL."""
    schemas = [pa.schema({"": kind}) for kind in types]
    with suppress(pa.ArrowException):
        if (kind := pa.unify_schemas(schemas, promote_options="permissive")[0].type) != pa.null():
            return kind
    return pa.string()


def in_type(column: pa.Array, kind: pa.DataType) -> pa.Array:
    """Cast a block of a column to the column's `common_type`."""
    if kind == pa.string() and column.type != kind:
        column = as_text(arrow_cells(column)).to_arrow()
    return column.cast(kind, safe=not pa.types.is_floating(kind))
