"""A driver's values as Arrow columns, in the types that the database gave them."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from embedder.reading.cells import as_text
from embedder.reading.formats.frames import arrow_cells

_PLAIN_TYPES = {str, bool, int, float, Decimal, date, datetime, time, timedelta}


def as_column(values: Sequence[Any]) -> pa.Array:
    """Values of several types, which SQLite allows, and JSON, arrays and the like are text."""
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


def common_type(types: Collection[pa.DataType]) -> pa.DataType:
    """One for a whole column, whose blocks may differ, as when the first holds only NULL."""
    schemas = [pa.schema({"": kind}) for kind in types]
    with suppress(pa.ArrowException):
        if (kind := pa.unify_schemas(schemas, promote_options="permissive")[0].type) != pa.null():
            return kind
    return pa.string()


def in_type(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == pa.string() and column.type != kind:
        column = as_text(arrow_cells(column)).to_arrow()
    return column.cast(kind, safe=not pa.types.is_floating(kind))
