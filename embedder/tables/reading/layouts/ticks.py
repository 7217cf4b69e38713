"""Several ticks in one cell, as survey forms write them: "Books;Garden"."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa

from embedder.base.text import quoted
from embedder.tables.reading.cells import Cells, TextCells, as_text, from_codes
from embedder.tables.reading.formats.grid import Named, is_word
from embedder.tables.reading.options import refusal
from embedder.tables.reading.values.labels import label_key

MOST_OPTIONS = 100
_MOST_OPTIONS_TO_ASK = 30
_MOST_VALUES_TO_ASK = 5_000
_MARKS = ";|\n,"


def _options(cells: TextCells) -> pd.Series:
    """Return each option of each distinct cell, indexed by the cell's code."""
    texts = pd.Series(cells.values.to_pandas(), dtype="str")
    mark = next((mark for mark in _MARKS if texts.str.contains(mark, regex=False).any()), ";")
    options = texts.str.split(mark, regex=False).explode().astype("str").str.strip()
    return options[options != ""]


def has_ticks(cells: Cells) -> bool:
    """Return whether a column's many values are combinations of a few words."""
    if not isinstance(cells, TextCells) or not 5 < len(cells.values) <= _MOST_VALUES_TO_ASK:
        return False
    options = _options(cells)
    n_options, lengths = options.nunique(), options.groupby(level=0).size()
    # In "Paris, France" a place always holds one kind of thing, where a tick can come alone.
    is_alone = options[lengths[options.index] == 1]
    return bool(
        n_options <= min(_MOST_OPTIONS_TO_ASK, len(cells.values) / 1.5)
        and lengths.nunique() > 2
        and is_alone.nunique() > 1
        and all(map(is_word, options.unique()))
    )


def split(name: str, cells: Cells, known: Collection[str], *, only_known: bool) -> Named:
    """Return a yes/no column for each option. `known` are the columns that a run was given."""
    cells, prefix = as_text(cells), f"{name}: "
    options = _options(cells)
    keys = options.map(lambda option: label_key(option, keep_case=False))
    earlier = [column.removeprefix(prefix) for column in known if column.startswith(prefix)]
    by_key: dict[str, str] = {}
    for option in (*earlier, *([] if only_known else options.value_counts().sort_index().index)):
        by_key.setdefault(label_key(option, keep_case=False), option)
    if len(by_key) > MOST_OPTIONS:
        fact = f"The limit is {MOST_OPTIONS} options, and {quoted(name)} has {len(by_key):,}."
        raise refusal(fact, split="Leave that column whole")
    return {
        prefix + option: from_codes(
            cells.spread(
                np.isin(np.arange(len(cells.values)), keys.index[keys == key]), False
            ).astype(int),
            pa.array(["no", "yes"]),
        )
        for key, option in by_key.items()
    }
