"""Turns the group headings among the rows, as in a report grouped by customer, into columns."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.tables.reading.cells import (
    TextCells,
    flags,
    from_codes,
    from_strings,
    matches,
    trimmed,
)
from embedder.tables.reading.cleanup.totals import Columns, Totals, without_total_word
from embedder.tables.reading.formats.grid import is_word

_MOST_LEVELS = 4
_FIRST_COLUMNS = 3


def _indents(column: TextCells) -> np.ndarray:
    """Return the number of leading spaces in each row's cell."""
    lengths = (
        pc.utf8_length(texts).to_numpy()
        for texts in (column.values, pc.utf8_ltrim_whitespace(column.values))
    )
    return column.spread(np.subtract(*lengths), 0)


def _heading_rows(columns: Columns, totals: Totals) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows that could be headings, the column of each, and which a total names."""
    filled = np.column_stack([column.codes >= 0 for column in columns])
    first, is_lone = filled.argmax(axis=1), filled.sum(axis=1) == 1
    named = {
        without_total_word(columns[first[row]].cell(row)) for row in np.flatnonzero(totals.sure)
    }
    is_named, is_empty_parent = np.zeros(len(first), bool), np.zeros(len(first), bool)
    for position, column in enumerate(columns[:_FIRST_COLUMNS]):
        in_total = flags(
            pc.is_in(trimmed(column.values), pa.array(list(named), column.values.type))
        )
        is_named |= column.spread(in_total, False) & (first == position)
        # An account with sub-accounts has a line of its own, with nothing in it but its code.
        is_empty_parent |= (np.diff(_indents(column), append=0) > 0) & (first == position)
    for position in totals.figures:
        is_empty_parent &= ~columns[position].spread(
            matches(columns[position].values, "[1-9]"), False
        )
    rows = np.flatnonzero(
        (is_lone | (is_named & is_empty_parent & bool(totals.figures)))
        & ~totals.sure
        & (first < _FIRST_COLUMNS)
    )
    rows = rows[np.array([is_word(columns[first[row]].cell(row).strip()) for row in rows], bool)]
    return rows, first[rows], is_named[rows]


def _levels(columns: Columns, rows: np.ndarray, places: np.ndarray) -> list[tuple[int, int, int]]:
    """Return a key for each heading that sorts by its depth.

    A deeper heading stands further right, is indented more, or comes right under another.
    """
    indents = {place: _indents(columns[place]) for place in set(places.tolist())}
    keys = [
        (int(place), int(indents[place][row]), 0) for row, place in zip(rows, places, strict=True)
    ]
    for n in range(len(rows) - 2, -1, -1):
        if rows[n + 1] == rows[n] + 1 and keys[n][:2] == keys[n + 1][:2]:
            keys[n] = (*keys[n][:2], keys[n + 1][2] - 1)
    return keys


@dataclass
class Headings:
    """The group headings of a table.

    `current` has the heading in force at each level, and carries it from batch to batch.
    """

    current: dict[tuple[int, int, int], str] = field(default_factory=dict)

    @classmethod
    def found_in(cls, columns: Columns, totals: Totals) -> "Headings | None":
        """Detect the levels of headings in the first batch, or return None if it has none.

        A row with only a name may be a customer with no figures. So a heading must open the table.
        Besides, the headings must have a column to themselves, or be named by totals, or stand
        among rows that are all full.
        """
        n_filled = np.sum([column.codes[:5] >= 0 for column in columns], axis=0)
        n_filled = n_filled[(n_filled > 0) & ~totals.sure[:5]]
        if len(columns) < 2 or not len(n_filled) or n_filled[0] != 1:
            return None
        rows, places, is_named = _heading_rows(columns, totals)
        filled = np.column_stack([column.codes >= 0 for column in columns])
        items = np.delete(filled, np.r_[rows, np.flatnonzero(totals.sure | ~filled.any(axis=1))], 0)
        levels = sorted(set(_levels(columns, rows, places)))
        if not 0 < len(levels) <= _MOST_LEVELS or len(items) < len(rows) or not len(items):
            return None
        has_own_column = not items[:, places].any()
        used = items[:, items.any(axis=0)]
        are_rest_full = (
            len(rows) > 1 and used.shape[1] > 2 and used.all() and len(items) >= 2 * len(rows)
        )
        if has_own_column or is_named.mean() >= 0.5 or are_rest_full:
            return cls(dict.fromkeys(levels, ""))
        return None

    def spread(self, columns: Columns, totals: Totals) -> tuple[np.ndarray, list[TextCells]]:
        """Return a mask of the heading rows, and a column of headings for each level."""
        rows, places, _ = _heading_rows(columns, totals)
        is_heading, texts = np.zeros(len(columns[0]), bool), [list(self.current.values())]
        for row, place, level in zip(rows, places, _levels(columns, rows, places), strict=True):
            if level in self.current:
                self.current |= {deeper: "" for deeper in self.current if deeper > level}
                self.current[level], is_heading[row] = columns[place].cell(row).strip(), True
                texts.append(list(self.current.values()))
        under = np.cumsum(is_heading)
        levels = (
            from_strings(pa.array(level, pa.large_string())) for level in zip(*texts, strict=True)
        )
        return is_heading, [from_codes(level.codes[under], level.values) for level in levels]


def filled_down(column: TextCells, is_total: np.ndarray) -> TextCells | None:
    """Repeat each group's label in all its rows, or return None if the column is not grouped.

    A pivot table writes a label only in the first row of its group, which a subtotal ends.
    """
    rows = np.flatnonzero(~is_total)
    opens = np.diff(rows, prepend=-2) > 1
    if opens.sum() < 2 or opens.all() or not np.array_equal(column.codes[rows] >= 0, opens):
        return None
    codes = column.codes.copy()
    codes[rows] = codes[rows[opens]][np.cumsum(opens) - 1]
    return from_codes(codes, column.values)
