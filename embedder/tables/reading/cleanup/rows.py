"""Turns the rows under a header into named columns, leaving out the rows that are not data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import takewhile
from typing import cast

import numpy as np
import pyarrow.compute as pc

from embedder.base import limits
from embedder.base.notes import Note, Remedy
from embedder.base.text import counted, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import (
    SPACES,
    Cells,
    TextCells,
    flags,
    from_codes,
    matches,
    trimmed,
)
from embedder.tables.reading.cleanup.footer import Columns, find_footer
from embedder.tables.reading.cleanup.header import find_header
from embedder.tables.reading.cleanup.headings import Headings, filled_down
from embedder.tables.reading.cleanup.left_out import LeftOutRows
from embedder.tables.reading.cleanup.subheaders import subheaders, with_subheader
from embedder.tables.reading.cleanup.totals import find_totals, is_total_label
from embedder.tables.reading.formats.grid import Grid, Row
from embedder.tables.reading.names import check_column_count, distinct_names
from embedder.tables.reading.options import ReadOptions, Remembered

_MOST_NAMED = 5
_ROWS_TO_JUDGE_SUBHEADERS = 20
_RULE = r"^[ +:]*[-=]{3}[-=+: ]*$"


class Cleaner:
    """Finds the table in a grid, and cleans its `blocks` of rows, whole or batch by batch."""

    def __init__(
        self, grid: Grid, options: ReadOptions, remembered: Remembered, new_rows: bool
    ) -> None:
        self.grid, self.notes, self.new_rows = grid, grid.notes, new_rows
        self.header, self.header_row, first = grid.header or [], None, 0
        if grid.header is None:
            self.header, self.header_row, first = find_header(grid, options.header_row, remembered)
        self.blocks = grid.below(self.header, first, new_rows=new_rows)
        self._names: dict[int, str] | None = None
        self._subheaders: list[Row] = []
        self._known, self._n_rows = remembered.columns, 0
        self.left_out = LeftOutRows()
        self._totals = options.following(remembered).totals
        self._headings: Headings | None = None
        self._reads_headings = remembered.rules.group_headings

    def clean(self, columns: Sequence[Cells], *, is_last: bool) -> dict[str, Cells]:
        """Return a batch's data rows by column name. The first batch decides the names."""
        if self.grid.header is None:
            columns = self._data_rows(cast(Columns, columns), is_last)
        if is_last:
            self.notes += self.left_out.notes()
        names = self._names = self._names or self._column_names(columns)
        for position, column in enumerate(columns):
            if isinstance(column, TextCells) and len(column.values):
                self._check_column(position, names.get(position), column)
        return {name: columns[position] for position, name in names.items()}

    def _data_rows(self, columns: Columns, is_last: bool) -> Columns:
        """Leave out ruled lines, further header rows, the footer, empty rows and totals."""
        columns = self._without(columns, self._ruled_rows(columns), "ruled line")
        columns = self._without(columns, self._repeated_headers(columns), "repeated header")
        if self._names is None:
            columns = self._without_subheaders(columns)
        blank = np.logical_and.reduce([column.codes < 0 for column in columns])
        if is_last:
            keeps_data = self._totals == "keep"
            end = find_footer(columns, blank, new_rows=self.new_rows, keeps_data=keeps_data)
            footnotes = end + np.flatnonzero(~blank[end:])
            self.left_out.add("footnote", len(footnotes), _labels(columns, footnotes))
            self.left_out.add("empty row", blank[end:].sum())
            columns, blank = _rows(columns, np.arange(end)), blank[:end]
        if self.new_rows:
            # Only several empty rows at the very end are a spreadsheet's padding.
            blank = np.logical_and.accumulate(blank[::-1])[::-1] & (blank[-2:].sum() > 1)
        self.left_out.add("empty row", blank.sum())
        return self._without_totals(columns, blank) if len(blank) else self._with_no_rows(columns)

    def _with_no_rows(self, columns: Columns) -> Columns:
        """Give an empty batch the columns of headings that the other batches have."""
        return [*columns, *[columns[0]] * (len(self._headings.current) if self._headings else 0)]

    def _without_totals(self, columns: Columns, unwanted: np.ndarray) -> Columns:
        """Leave out totals and `unwanted` rows, and append group headings as columns."""
        totals, added = find_totals(columns, self.header, new_rows=self.new_rows), list[TextCells]()
        if self._totals == "drop":
            totals = replace(totals, sure=totals.sure | totals.doubtful)
        if self._names is None and self._reads_headings:
            self._headings = Headings.found_in(columns, totals)
        if self._headings:
            is_heading, added = self._headings.spread(columns, totals)
            unwanted = unwanted | is_heading
            self.left_out.add("heading row", is_heading.sum())
            self.notes.append("The headings among the rows became a column.")
        elif totals.sure.any() and (labelled := filled_down(columns[0], totals.sure | unwanted)):
            columns = [labelled, *columns[1:]]
            self.notes.append("The label of each group's first row was given to all its rows.")
        if self._totals != "keep":
            rows, unwanted = np.flatnonzero(totals.sure), unwanted | totals.sure
            self.left_out.add("total row", len(rows), _labels(columns, rows))
        kept = np.flatnonzero(~unwanted)
        if self._totals is None and len(places := np.flatnonzero(totals.doubtful[kept])):
            self.notes.append(
                self._doubtful_totals_note(columns, kept[places], self._n_rows + places + 1)
            )
        self._n_rows += len(kept)
        return _rows([*columns, *added], kept)

    def _doubtful_totals_note(
        self, columns: Columns, rows: np.ndarray, numbers: np.ndarray
    ) -> Note:
        pairs = zip(_labels(columns, rows[:_MOST_NAMED]), numbers, strict=False)
        named = [f"row {number:,} ({quoted(label)})" for label, number in pairs]
        more = f" and {len(rows) - len(named):,} more" if len(rows) > len(named) else ""
        return Note(
            f"Kept {', '.join(named)}{more}, which may be a total, but the figures do not prove "
            "it. A total among the rows makes every figure wrong.",
            "doubtful-totals",
            Remedy("If so, leave such rows out", "totals", ("drop",)),
        )

    def _check_column(self, position: int, name: str | None, column: TextCells) -> None:
        """Refuse a column that has cells but was dropped as empty, or has too long a cell."""
        if name is None:
            raise EmbedderError(
                f"Column {position + 1} has no name and starts empty, but later holds "
                f"{quoted(column.values[0].as_py())}. Give it a name in the header."
            )
        if (longest := pc.max(pc.utf8_length(column.values)).as_py()) > limits.MAX_CELL_CHARACTERS:
            raise EmbedderError(
                f"The limit is {limits.MAX_CELL_CHARACTERS:,} characters in a cell, and column "
                f"{quoted(name)} has one of {longest:,}. Shorten it or remove the column."
            )

    def _without(self, columns: Columns, unwanted: np.ndarray, noun: str) -> Columns:
        """Leave out the `unwanted` rows, and count them under `noun`."""
        self.left_out.add(noun, unwanted.sum())
        return _rows(columns, np.flatnonzero(~unwanted))

    def _ruled_rows(self, columns: Columns) -> np.ndarray:
        """Mark the lines that database shells draw, under the header or with + as corners."""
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
        """Move rows of units, descriptions, tags or lower-level names into the header."""
        first_rows = range(min(len(columns[0]), _ROWS_TO_JUDGE_SUBHEADERS))
        rows = list(takewhile(any, ([c.cell(n).strip() for c in columns] for n in first_rows)))
        self._subheaders = subheaders([name.strip() for name in self.header], rows)
        # A first row of only dashes is a row of units in which no column has a unit.
        if rows[1:] and set(rows[0]) <= {"", "-"} and not (self.new_rows or self._subheaders):
            self._subheaders = [[""] * len(columns)]
        for row in rows[: len(self._subheaders)]:
            self.notes.append(f"Took the row {quoted(' '.join(row))} as part of the header.")
        self.left_out.add("extra header row", len(self._subheaders))
        return _rows(columns, np.arange(len(self._subheaders), len(columns[0])))

    def _column_names(self, columns: Sequence[Cells]) -> dict[int, str]:
        """Return the name of each column that is kept, by its position."""
        header = reduce(partial(with_subheader, known=self._known), self._subheaders, self.header)
        emptied = set()
        for position, *_ in self._headings.current if self._headings else ():
            # Headings that had a column to themselves keep its name.
            keeps_name = not len(columns[position].values) and position not in emptied
            emptied |= {position} if keeps_name else set()
            depth = len(header) - len(self.header) + 1
            name = header[position].strip() if keeps_name else ""
            header = [*header, name or ("Group" if depth == 1 else f"Group {depth}")]
        used = [
            position
            for position, column in enumerate(columns)
            if position not in emptied
            and (
                self.grid.header
                or position >= len(self.header)
                or self.header[position].strip()
                or len(column.values)
            )
        ]
        if n_empty := len(columns) - len(used) - len(emptied):
            self.notes.append(f"Left out {counted(n_empty, 'empty column')}.")
        check_column_count(len(used))
        return dict(
            zip(
                used,
                distinct_names([header[position] for position in used], self.notes),
                strict=True,
            )
        )


def _labels(columns: Columns, rows: np.ndarray) -> Iterator[str]:
    """Yield a label for each row: its first filled cell, or all up to one that reads as a total."""
    for row in rows:
        cells = [cell for column in columns if (cell := column.cell(row).strip())]
        n_shown = next((n for n, cell in enumerate(cells, 1) if is_total_label(cell)), 1)
        yield " ".join(cells[:n_shown])


def _rows(columns: Columns, kept: np.ndarray) -> Columns:
    if len(kept) == len(columns[0]):
        return columns
    return [from_codes(column.codes[kept], column.values) for column in columns]
