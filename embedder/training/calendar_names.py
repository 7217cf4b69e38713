"""Names a column's numbered weekdays or months, where a date in the table shows which is which."""

from dataclasses import replace
from itertools import product

import pandas as pd

from embedder.network.encoding.categories import read_labels
from embedder.tables.reading import Table
from embedder.tables.roles.calendar import DatePart
from embedder.training.profiles import Run

NAMED_PARTS: tuple[DatePart, ...] = ("weekday", "month")


def with_calendar_names(run: Run, table: Table) -> Run:
    """Return the run with a look-up of names for each column that numbers a part of a date."""
    lookups = dict(run.annotations.lookups)
    numbered = [
        column
        for column in run.manifest.encoder.categorical
        if 2 < len(column) <= 12 and column.part is None and all(map(str.isdigit, column.labels))
    ]
    for column, date, part in product(numbered, run.manifest.roles.dates, NAMED_PARTS):
        pairs = pd.DataFrame({"code": column.encode(table), "name": read_labels(table, date, part)})
        pairs = pairs[pairs["code"] < len(column)].dropna().drop_duplicates()
        if len(pairs) == len(column) == pairs["code"].nunique() == pairs["name"].nunique():
            names = {column.labels[code]: name for code, name in pairs.to_numpy()}
            lookups.setdefault(column.name, {part: names})
    return replace(run, annotations=run.annotations.model_copy(update={"lookups": lookups}))
