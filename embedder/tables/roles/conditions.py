"""Row filters: conditions such as `Open = 1`, and the rows that meet them.

A condition is data, and nothing in it is ever run. It says how its column is compared and holds
its values in one spelling, so it chooses alike in every batch of a file and in a later file.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from embedder.base.notes import Note, Remedy
from embedder.base.text import listed, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table, label_key

Operator = Literal["=", "!=", "<", "<=", ">", ">=", "in", "not in"]
OPERATORS: tuple[Operator, ...] = get_args(Operator)
ReadAs = Literal["categorical", "numeric", "date"]
ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
BLANK = ""

_NEEDS_QUOTES = re.compile(r"""^$|^\s|\s$|["'`,=<>≠≤≥()\[\]]|\bin\b""", re.IGNORECASE)
_latest: "WeakKeyDictionary[Table, tuple[Condition, Table]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Condition:
    """A comparison of one column with some values. Its `str` is what a user would type.

    Get one from `parse_condition` or `make_condition`. `values` are labels, numbers with a decimal
    point, or ISO dates, and "" stands for a blank.
    """

    column: str
    operator: Operator
    values: tuple[str, ...]
    read_as: ReadAs = "categorical"

    def __str__(self) -> str:
        values = ", ".join(map(_quote_if_needed, self.values))
        return f"{_quote_if_needed(self.column)} {self.operator} {values}"

    def holds(self, table: Table) -> np.ndarray:
        """Return a boolean mask of the rows that meet the condition.

        A blank differs from every value, and is neither above nor below one.
        """
        if self.operator in ORDERINGS:
            return ORDERINGS[self.operator](*self._comparable(table, self.values[0]))
        if self.read_as == "categorical":
            wanted = set(self._label_keys(table, self.values))
            is_wanted = np.array([key in wanted for key in self._column_keys(table)])
            equal = is_wanted[table.labels(self.column).codes]
        else:
            equal = np.zeros(len(table), bool)
            for value in self.values:
                cells, other = self._comparable(table, value)
                equal |= np.isnan(cells) if value == BLANK else cells == other
        return equal if self.operator in ("=", "in") else ~equal

    def value_rows(self, table: Table) -> np.ndarray:
        """Count the rows that have each of the condition's values."""
        if self.read_as != "categorical":
            alone = (replace(self, operator="=", values=(value,)) for value in self.values)
            return np.array([condition.holds(table).sum() for condition in alone])
        keys, codes = self._column_keys(table), table.labels(self.column).codes.astype(np.int64)
        rows: Counter[str] = Counter()
        for key, n_rows in zip(keys, np.bincount(codes % len(keys), None, len(keys)), strict=True):
            rows[key] += n_rows
        return np.array([rows[key] for key in self._label_keys(table, self.values)])

    def _label_keys(self, table: Table, labels: Iterable[str]) -> list[str]:
        """Normalise labels in the way that this column's labels are compared."""
        keep_case, keep_zeros = table.keeps_case(self.column), table.keeps_zeros(self.column)
        return [label_key(label, keep_case, keep_zeros) for label in labels]

    def _column_keys(self, table: Table) -> list[str]:
        """Return the column's keys in the order of their codes. The blank, code -1, is last."""
        labels = table.labels(self.column).categories.tolist()
        return [*self._label_keys(table, labels), BLANK]

    def _comparable(self, table: Table, value: str) -> tuple[np.ndarray, Any]:
        """Return column and value at one precision: noon on 31 July is not after 31 July."""
        if self.read_as == "date":
            moment = np.datetime64(value) if value else np.datetime64("NaT", "s")
            return table.dates(self.column).astype(moment.dtype), moment
        is_single = getattr(table.cells(self.column), "type", None) == pa.float32()
        number = (np.float32 if is_single else np.float64)(value or "nan")
        return table.numbers(self.column), number


def _quote_if_needed(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def joined(conditions: Sequence[Condition]) -> str:
    """Write the conditions as one text, joined by "and"."""
    return " and ".join(map(str, conditions))


def meets(table: Table, conditions: Sequence[Condition]) -> np.ndarray:
    """Return the positions of the rows that meet every condition."""
    kept = np.ones(len(table), bool)
    for condition in conditions:
        kept &= condition.holds(table)
    return np.flatnonzero(kept)


def chosen_rows(table: Table, conditions: Sequence[Condition]) -> Table:
    """Return a table of the rows that meet the conditions, or raise if there are none.

    The last result of each condition is cached, so that its columns need not be parsed again.
    """
    chosen = table
    for condition in conditions:
        if (known := _latest.get(chosen)) and known[0] == condition:
            chosen = known[1]
            continue
        rows = meets(chosen, [condition])
        if len(rows) == len(chosen):
            continue
        if not len(rows):
            raise no_rows_error(table, conditions)
        _latest[chosen] = condition, chosen.take(rows)
        chosen = _latest[chosen][1]
    return chosen


def no_rows_error(table: Table, conditions: Sequence[Condition]) -> EmbedderError:
    """Return the error that explains why no row meets the conditions."""
    unmet = next((c for c in conditions if not c.holds(table).any()), None)
    if unmet:
        fact = (
            f"No row has {unmet}. Column {quoted(unmet.column)} {_describe_values(table, unmet)}."
        )
    else:
        fact = f"No row has {joined(conditions)}: a row must meet every condition."
    return EmbedderError(Note(fact, "no-rows-chosen", Remedy("Change the filter", "where")))


def _describe_values(table: Table, condition: Condition) -> str:
    if condition.read_as == "categorical":
        labels = table.labels(condition.column).categories.tolist()
        return f"has {listed(labels, 12)}" if labels else "is empty"
    is_date = condition.read_as == "date"
    values = table.dates(condition.column) if is_date else table.numbers(condition.column)
    values = values[~np.isnan(values)]
    if not len(values):
        return "is empty"
    return f"runs from {spelled(values.min())} to {spelled(values.max())}"


def spelled(value: Any) -> str:
    """Write a number or a date in the standard spelling that a condition holds."""
    if np.isnan(value):
        return BLANK
    if isinstance(value, np.datetime64):
        return str(value).removesuffix("T00:00:00").replace("T", " ")
    return repr(float(value)).removesuffix(".0")
