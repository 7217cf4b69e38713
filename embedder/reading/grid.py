"""From a grid of text under a header to named columns, without what is not data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from embedder.errors import EmbedderError
from embedder.phrases import counted, quoted
from embedder.reading.cells import (
    SPACES,
    TextCells,
    check_cell_length,
    flags,
    from_codes,
    matches,
    trimmed,
)
from embedder.reading.footer import find_footer
from embedder.reading.header import is_value
from embedder.reading.names import check_column_count, distinct_names
from embedder.reading.subheaders import count_subheaders, with_subheader
from embedder.reading.totals import inner_total, subtotal_rows

Columns = Sequence[TextCells]

_LABEL_COLUMNS = 5
_ROWS_TO_JUDGE_SUBHEADERS = 20
_RULE = r"^[ +:]*[-=]{3}[-=+: ]*$"


@dataclass
class Grid:
    """Cleans the rows under one header, whole or batch by batch.

    `cautious` is for rows to predict, where a row of blanks is still a row.
    """

    header: list[str]
    cautious: bool = False
    notes: list[str] = field(default_factory=list)
    _names: dict[int, str] | None = None
    _subheaders: list[list[str]] = field(default_factory=list)

    def clean(self, columns: Columns, *, is_last: bool) -> dict[str, TextCells]:
        columns = self._without(columns, self._ruled_rows(columns), "ruled line")
        columns = self._without(columns, self._repeated_headers(columns), "repeated header")
        if self._names is None:
            columns = self._without_subheaders(columns)
        for at in reversed(range(min(len(columns), _LABEL_COLUMNS))):
            columns = self._without(columns, subtotal_rows(columns, columns[at]), "subtotal row")
        blank = np.logical_and.reduce([column.codes < 0 for column in columns])
        if is_last:
            end, notes = find_footer(columns, blank, cautious=self.cautious)
            self.notes += notes
            columns, blank = _rows(columns, np.arange(end)), blank[:end]
        columns = self._without(columns, self._empty_rows(blank), "empty row")
        names = self._name(columns)
        for position, column in enumerate(columns):
            if position in names:
                check_cell_length(column, names[position])
            elif len(column.values):
                raise EmbedderError(
                    f"Column {position + 1} has no name and starts empty, but later holds "
                    f"{quoted(column.values[0].as_py())}. Give it a name in the header."
                )
        for position, name in list(names.items())[:_LABEL_COLUMNS]:
            if label := inner_total(columns[position]):
                self.notes.append(
                    f"Rows with {quoted(label)} in column {quoted(name)} were kept. "
                    "If they add up other rows, remove them from the file."
                )
        return {name: columns[position] for position, name in names.items()}

    def _empty_rows(self, blank: np.ndarray) -> np.ndarray:
        if not self.cautious:
            return blank
        # Several empty rows at the very end are a spreadsheet's padding.
        trailing = np.logical_and.accumulate(blank[::-1])[::-1]
        return trailing if trailing.sum() > 1 else np.zeros_like(blank)

    def _without(self, columns: Columns, unwanted: np.ndarray, noun: str) -> Columns:
        if unwanted.any():
            self.notes.append(f"Left out {counted(int(unwanted.sum()), noun)}.")
        return _rows(columns, np.flatnonzero(~unwanted))

    def _ruled_rows(self, columns: Columns) -> np.ndarray:
        """The lines that database shells draw: under the header, or with corners."""
        ruled = np.zeros(len(columns[0]), dtype=bool)
        for column in columns[:2]:
            is_rule = matches(column.values, _RULE)
            ruled |= column.spread(is_rule & matches(column.values, r"\+"), False)
            ruled[:1] |= self._names is None and column.spread(is_rule, False)[:1]
        for row in map(int, np.flatnonzero(ruled)):
            cells = [column.cell(row) for column in columns]
            ruled[row] = len(cells) > 1 and not "".join(cells).strip("-=+: ")
        return ruled

    def _repeated_headers(self, columns: Columns) -> np.ndarray:
        named = [(n, name.strip(SPACES)) for n, name in enumerate(self.header) if name.strip()]
        repeats = np.full(len(columns[0]), len(named) > 1)
        for position, name in named:
            if not repeats.any():
                break
            is_name = flags(pc.equal(trimmed(columns[position].values), name))
            repeats &= columns[position].spread(is_name, False)
        return repeats

    def _without_subheaders(self, columns: Columns) -> Columns:
        n_rows = len(columns[0])
        if not n_rows or any(is_value(column.cell(0).strip()) for column in columns):
            return columns
        top = [
            [column.cell(row).strip() for column in columns]
            for row in range(min(n_rows, _ROWS_TO_JUDGE_SUBHEADERS))
        ]
        n_subheaders = count_subheaders(list(takewhile(any, top)))
        self._subheaders = top[:n_subheaders]
        for row in self._subheaders:
            self.notes.append(f"Took the row {quoted(' '.join(row))} as part of the header.")
        return _rows(columns, np.arange(n_subheaders, n_rows))

    def _name(self, columns: Columns) -> dict[int, str]:
        if self._names is None:
            used = [
                position
                for position, column in enumerate(columns)
                if self.header[position].strip() or len(column.values)
            ]
            if len(used) < len(columns):
                self.notes.append(f"Left out {counted(len(columns) - len(used), 'empty column')}.")
            check_column_count(len(used))
            header = reduce(with_subheader, self._subheaders, self.header)
            names, notes = distinct_names([header[position] for position in used])
            self.notes += notes
            self._names = dict(zip(used, names, strict=True))
        return self._names


def _rows(columns: Columns, kept: np.ndarray) -> Columns:
    if len(kept) == len(columns[0]):
        return columns
    return [from_codes(column.codes[kept], column.values) for column in columns]


def header_notes(above: Sequence[Sequence[str]], header_row: int, unit: str) -> list[str]:
    """Say where the header is, and what was passed over to reach it."""
    titles = [" ".join(row) for row in above if "".join(row).strip()]
    notes = []
    if header_row == 0:
        notes.append(f"There is no header. If there is one, give its {unit} (--header-row).")
    elif header_row > 1:
        notes.append(f"The header is on {unit} {header_row}.")
    if titles:
        notes.append(
            f"Left out {counted(len(titles), unit)} above the table, from {quoted(titles[0])}."
        )
    return notes
