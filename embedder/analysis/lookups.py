"""Joins a user's small look-up file, such as stores and their regions, to a column's categories."""

import numpy as np
import pandas as pd

from embedder.errors import EmbedderError
from embedder.runs import Column
from embedder.runs.display_names import are_names
from embedder.tables.reading import Table
from embedder.tables.roles.profiles import column_profile

MAX_ROWS = 200_000
MAX_COLUMNS = 50

Lookup = dict[str, dict[str, str | float]]


def _category_codes(column: Column, table: Table, name: str) -> pd.Series:
    """Return, for each row, the code of the category that the file's column `name`
    gives, or NaN.
    """
    known, key = column.categories.code_by_key, column.categories.key
    labels = table.labels(name)
    codes = [known.get(key(label), np.nan) for label in labels.categories]
    return pd.Series(np.array([*codes, np.nan])[labels.codes])


def read_lookup(column: Column, table: Table) -> Lookup:
    """Return the values of each of the file's other columns, by category label.

    The file's key is its column of the same name, or else the one that names the most categories.
    """
    if len(table) > MAX_ROWS or not 2 <= len(table.columns) <= MAX_COLUMNS:
        raise EmbedderError(
            f"A look-up file has a column of {column.name} and 1 to {MAX_COLUMNS - 1} more, in at "
            f"most {MAX_ROWS:,} rows. This one has {len(table.columns):,} and {len(table):,} rows."
        )
    matches = {name: _category_codes(column, table, name) for name in table.columns}
    namesakes = [name for name in matches if name.casefold() == column.name.casefold()]
    key = max(namesakes or matches, key=lambda name: matches[name].nunique())
    codes = matches[key].dropna().astype(int)
    if codes.empty:
        raise EmbedderError(
            f"This file names no category of {column.name}. It needs a column "
            f"'{column.name}' with labels such as '{column.labels[0]}'."
        )
    lookup: Lookup = {}
    for name in table.columns:
        if name != key:
            numeric = column_profile(table, name).role == "numeric"
            values = pd.Series(
                table.numbers(name) if numeric else table.labels(name).astype(object)
            )
            pairs = pd.DataFrame({"code": codes, "value": values}).dropna().drop_duplicates()
            if len(repeated := pairs["code"][pairs["code"].duplicated()]):
                raise EmbedderError(
                    f"'{column.labels[int(repeated.iloc[0])]}' has more than one value of "
                    f"'{name}' in this file. Keep one row for each {column.name}."
                )
            labels = [column.labels[int(code)] for code in pairs["code"]]
            lookup[name] = dict(zip(labels, pairs["value"].tolist(), strict=True))
    return lookup


def first_colouring(column: Column, lookup: Lookup) -> str | None:
    """Return the look-up column with the fewest distinct values, to colour the map by.

    A column with one value for all, or with a different name for each category, says nothing and is
    skipped.
    """
    kinds = {}
    for name, known in lookup.items():
        values = set(known.values())
        is_names = are_names(column, known) and any(isinstance(value, str) for value in values)
        if (len(values) > 1 or len(known) < len(column)) and not is_names:
            kinds[name] = len(values)
    return min(kinds, key=kinds.__getitem__, default=None)
