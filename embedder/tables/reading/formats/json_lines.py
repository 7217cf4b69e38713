"""Reads JSON Lines as a grid. A nested object's fields become columns, such as `customer.city`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from embedder.base import limits
from embedder.base.text import listed
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import Cells
from embedder.tables.reading.formats.dataframes import frame_grid
from embedder.tables.reading.formats.grid import Grid
from embedder.tables.reading.formats.sources import Source
from embedder.tables.reading.names import check_column_count
from embedder.tables.reading.options import ReadOptions, Remembered

# A key's values by row. Records may share few keys, so a row that lacks the key takes no memory.
Field = dict[int, Any]
# An object with more keys than this is a look-up table, whose keys are data and not names.
_MOST_NESTED_KEYS = 200


def json_lines_grid(source: Source, options: ReadOptions, remembered: Remembered) -> Grid:
    fields, n_rows = _read_fields(source)
    named, notes = list(fields.items()), []
    if remembered.rules.nested_json:
        named = [leaf for key in fields for leaf in _leaf_columns(key, fields[key], remembered)]
        check_column_count(len(named))
        if nested := [name for name, _ in named if name not in fields]:
            notes.append(f"The fields of nested objects became columns: {listed(nested)}.")
        if as_text := [name for name, field in named if _write_as_json(field)]:
            notes.append(f"Lists and objects in {listed(as_text)} were read as text.")
    columns = [_cells(field, n_rows) for _, field in named]
    return Grid(source.name, notes, [name for name, _ in named], [columns])


def _read_fields(source: Source) -> tuple[dict[str, Field], int]:
    """Return the values of each top-level key, and the number of records."""
    fields, n_rows = defaultdict[str, Field](dict), 0
    with source.unpacked() as file:
        for number, line in enumerate(file, start=1):
            if not line.strip():
                continue
            try:
                items = json.loads(line).items()
            except (ValueError, AttributeError):
                raise EmbedderError(
                    f"{source.name} is JSON, and line {number:,} is not one whole record. Save it "
                    "as JSON Lines, with a record on each line, or as CSV."
                ) from None
            for key, value in items:
                fields[key][n_rows] = value
            n_rows += 1
            if len(fields) > limits.MAX_COLUMNS:
                raise EmbedderError(
                    f"The limit is {limits.MAX_COLUMNS:,} columns, and {source.name} has "
                    f"{len(fields):,} different keys by line {number:,}. Save a copy with only "
                    "the keys that you need."
                )
    return fields, n_rows


def _leaf_columns(name: str, field: Field, remembered: Remembered) -> Iterator[tuple[str, Field]]:
    """Yield the name and values of each column that one key gives.

    A run gets the columns that it knows, whatever these records hold.
    """
    if dict not in set(map(type, field.values())) and any(v is not None for v in field.values()):
        yield name, field
        return
    children, others = defaultdict[str, Field](dict), {}
    for row, value in field.items():
        if isinstance(value, dict):
            for key, child in value.items():
                children[key][row] = child
        elif value is not None:
            others[row] = value
    known = [column for column in remembered.columns if column.startswith(f"{name}.")]
    if not known and (name in remembered.columns or not 0 < len(children) <= _MOST_NESTED_KEYS):
        yield name, field
        return
    columns = [(name, others)] if others or name in remembered.columns else []
    for key, child in children.items():
        columns += _leaf_columns(f"{name}.{key}", child, remembered)
    names = {column for column, _ in columns}
    yield from columns
    yield from ((column, {}) for column in known if column not in names)


def _write_as_json(field: Field) -> bool:
    """Replace each list or object by its text, and return whether there was any."""
    rows = [row for row, value in field.items() if type(value) in (dict, list)]
    field.update({row: json.dumps(field[row], ensure_ascii=False) for row in rows})
    return bool(rows)


def _cells(field: Field, n_rows: int) -> Cells:
    # As objects, or a blank would turn long ids into floats.
    values = np.full(n_rows, None)
    values[list(field)] = np.fromiter(field.values(), object, len(field))
    ((cells,),) = frame_grid(pd.DataFrame(values, dtype=object), "").blocks
    return cells
