"""From a grid of text under a header to named columns, without what is not data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from embedder.errors import EmbedderError
from embedder.reading.cells import TextCells, check_cell_length, from_codes
from embedder.reading.footer import find_footer, inner_total
from embedder.reading.header import is_units_row, is_value
from embedder.reading.names import check_column_count, distinct_names
from embedder.reading.wording import counted, quoted

_LABEL_COLUMNS = 5


@dataclass
class Grid:
    """Cleans the rows under one header, whole or batch by batch.

    `cautious` is for rows to predict, where a row of blanks is still a row.
    """

    header: list[str]
    cautious: bool = False
    notes: list[str] = field(default_factory=list)
    _names: dict[int, str] | None = None

    def clean(self, columns: Sequence[TextCells], *, is_last: bool) -> dict[str, TextCells]:
        blank = np.logical_and.reduce([column.codes < 0 for column in columns])
        end = len(blank)
        if is_last:
            end, notes = find_footer(columns, blank, cautious=self.cautious)
            self.notes += notes
        empty = self._empty_rows(blank[:end])
        units = np.zeros(end, dtype=bool)
        if self._names is None and (written := _units_row(columns, end)):
            units[0] = True
            self.notes.append(f"Left out the row of units under the header: {quoted(written)}.")
        repeats = self._repeated_headers(columns, end)
        if empty.any():
            self.notes.append(f"Left out {counted(int(empty.sum()), 'empty row')}.")
        if repeats.any():
            self.notes.append(f"Left out {counted(int(repeats.sum()), 'repeat')} of the header.")
        kept = np.flatnonzero(~(empty | repeats | units))
        if len(kept) < len(blank):
            columns = [from_codes(column.codes[kept], column.values) for column in columns]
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

    def _repeated_headers(self, columns: Sequence[TextCells], end: int) -> np.ndarray:
        named = [(n, name) for n, name in enumerate(self.header) if name.strip()]
        repeats = np.full(end, len(named) > 1)
        for position, name in named:
            if not repeats.any():
                break
            code = columns[position].values.index(name).as_py()
            repeats &= (columns[position].codes[:end] == code) & (code >= 0)
        return repeats

    def _name(self, columns: Sequence[TextCells]) -> dict[int, str]:
        if self._names is None:
            used = [
                position
                for position, column in enumerate(columns)
                if self.header[position].strip() or len(column.values)
            ]
            if len(used) < len(columns):
                self.notes.append(f"Left out {counted(len(columns) - len(used), 'empty column')}.")
            check_column_count(len(used))
            names, notes = distinct_names([self.header[position] for position in used])
            self.notes += notes
            self._names = dict(zip(used, names, strict=True))
        return self._names


def _units_row(columns: Sequence[TextCells], n_rows: int) -> str | None:
    if n_rows == 0 or any(is_value(column.cell(0).strip()) for column in columns):
        return None
    top = [[column.cell(row) for column in columns] for row in range(min(n_rows, 20))]
    return " ".join(top[0]) if len(columns) > 1 and is_units_row(top) else None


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
