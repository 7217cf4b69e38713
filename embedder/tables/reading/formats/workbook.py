"""Reads one sheet of a workbook as a grid, with its cells as the spreadsheet shows them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import compress, repeat, zip_longest
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.base.notes import Note, Remedy
from embedder.base.text import counted, listed, quoted
from embedder.tables.reading.cells import Cells, TextCells, from_strings, is_missing_marker
from embedder.tables.reading.formats.formatting import PADDED_FORMAT, PERCENT_FORMAT, NumberFormats
from embedder.tables.reading.formats.grid import TOP_ROWS, Blocks, Grid, Named, Row, without_padding
from embedder.tables.reading.formats.sheets import Rows, Sheet, open_sheets
from embedder.tables.reading.formats.sources import WORKBOOKS, Source, as_source
from embedder.tables.reading.names import check_column_count, name_key
from embedder.tables.reading.options import ReadOptions, Remembered, refusal

_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?(e-\d+)?")
_ODS_DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d?)M(\d\d?(?:\.\d+)?)S")
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")


def sheet_names(source: Any) -> list[str]:
    """Return the titles of a workbook's sheets, or an empty list for any other file."""
    if (file := as_source(source)).format not in WORKBOOKS:
        return []
    file.check_size()
    with open_sheets(file) as sheets:
        return [sheet.title for sheet in sheets]


class SheetGrid(Grid):
    """One sheet as text, so that its header and totals are found as in a CSV file."""

    def __init__(self, source: Source, options: ReadOptions, remembered: Remembered) -> None:
        # These map a cell's text to its fraction or duration, and to what is stored if different.
        self._numbers: dict[str, float] = {}
        self._stored: dict[str, str] = {}
        self._is_ods = source.format == "ods"
        rules, is_xlsx = remembered.rules, source.format == "xlsx"
        self._restores_integers = is_xlsx and rules.xlsx_by_calamine
        self._unifies_line_breaks = is_xlsx and rules.xlsx_line_breaks
        with open_sheets(
            source, xlsx_by_calamine=rules.xlsx_by_calamine, check_all=options.sheet is None
        ) as sheets:
            sheet = _choose_sheet(sheets, options.sheet, remembered.sheet)
            others = [other.title for other in sheets if other is not sheet]
            rows, formatting = sheet.read()
        self._cells = self._texts(rows, formatting.number_formats)
        self._merged, unsaved = sorted(formatting.merged), formatting.unsaved
        if source.format in ("ods", "xlsb") and not rules.ods_xlsb_merged_cells:
            self._merged = []
        top = self._cells[: TOP_ROWS + (options.header_row or 0)].tolist()
        if not any(map(without_padding, top)):
            fact = f"Sheet {quoted(sheet.title)} of {source.name} has no table at its top."
            raise refusal(fact, sheet=f"Choose another: {listed(others, 30) or 'there is none'}")
        remedies = [Remedy(f"It also has {listed(others)}", "sheet")] if others else []
        note = Note(f"Read sheet {quoted(sheet.title)} of the workbook.", "sheet", *remedies)
        super().__init__(source.name, [note], sheet=sheet.title, lines=range(1, len(top) + 2))
        if unsaved:
            self.notes.append(
                f"{counted(len(unsaved), 'formula')} with no saved value read as blank: "
                f"{listed(unsaved)}. Open the workbook in a spreadsheet and save it again."
            )
        self.top, self.is_xlsx = top, is_xlsx

    def below(self, header: Row, first: int, *, new_rows: bool) -> Blocks:
        """Return the rows under the header, with a merged label repeated in each of its rows."""
        cells, n_spread, done = self._cells, 0, (-1, -1)
        for column, top, bottom in self._merged:
            is_inside = first <= top < len(cells) and column < cells.shape[1]
            # Only a damaged file has spans that overlap.
            if is_inside and cells[top, column].strip() and (column, top) > done:
                for row in filter(_is_filled, cells[top + 1 : bottom + 1]):
                    row[column] = cells[top, column]
                n_spread, done = n_spread + 1, (column, bottom)
        if n_spread:
            self.notes.append(f"Spread {counted(n_spread, 'merged cell')} over their rows.")
        blank = [""] * len(cells[first:])
        columns = [*cells[first:].T, *[blank] * len(header)][: len(header)]
        return [[from_strings(pa.array(column, pa.string())) for column in columns]]

    def finished(self, columns: Named) -> tuple[Named, Named]:
        read, stored = {}, {}
        for name, column in columns.items():
            texts = column.values.to_pylist()
            read[name] = self._native(self._on_one_scale(name, column, texts))
            if not self._stored.keys().isdisjoint(texts):
                stored[name] = self._native(_respelled(column, self._stored))
                if not isinstance(read[name], TextCells) and isinstance(stored[name], TextCells):
                    self.notes.append(f"Column {quoted(name)}: durations were read in seconds.")
        return read, stored

    def _on_one_scale(self, name: str, column: TextCells, texts: list[str]) -> TextCells:
        """Put a column that mixes percentages and plain numbers on the scale of most cells.

        A column's cells may differ in format, but 0.05 beside a 10% is 5%.
        """
        is_percent = [text.endswith("%") and text in self._stored for text in texts]
        if not any(is_percent):
            return column
        is_plain = [bool(_PLAIN_NUMBER.fullmatch(normalize("NFKC", text))) for text in texts]
        if not any(is_plain):
            return column
        if column.counts[is_percent].sum() < column.counts[is_plain].sum():
            return _respelled(column, self._stored)
        self.notes.append(
            f"Column {quoted(name)}: numbers among its percentages were read as such."
        )
        scaled = {t: _percent(float(normalize("NFKC", t))) for t in compress(texts, is_plain)}
        return _respelled(column, scaled)

    def _native(self, column: TextCells) -> Cells:
        """Convert a column that the sheet stores as numbers, so that no decimal mark applies."""
        texts = pc.if_else(is_missing_marker(column.values), None, column.values).to_pylist()
        values = set(filter(None, texts))
        others = values - self._numbers.keys()
        if others == values or not all(re.fullmatch("-?[0-9]+", value) for value in others):
            return column
        numbers = [text and float(self._numbers.get(text, text)) for text in texts]
        return replace(column, values=pa.array(numbers, pa.float64())).to_arrow()

    def _texts(self, rows: Rows, number_formats: NumberFormats) -> np.ndarray:
        """Return the sheet as an array of strings, without blank rows and columns at its ends."""
        cells = np.empty((len(rows), max(map(len, rows), default=0)), object, order="F")
        for column, values in enumerate(zip_longest(*rows, fillvalue="")):
            cells[:, column] = self._column_texts(values, number_formats[column])
        while len(cells) and not _is_filled(cells[-1]):
            cells = cells[:-1]
        while cells.size and not _is_filled(cells[:, -1]):
            cells = cells[:, :-1]
        check_column_count(cells.shape[1])
        return cells

    def _column_texts(self, values: Sequence[Any], number_formats: dict[int, str]) -> list[str]:
        """Return a column's cells as text, formatting each distinct cell only once."""
        from python_calamine import CellError

        if CellError in (types := set(map(type, values))):
            values = [value.value if type(value) is CellError else value for value in values]
        if number_formats or bool in types:
            # The type keeps True apart from 1.
            formats = map(number_formats.get, range(len(values)), repeat(""))
            cells = list(zip(values, formats, map(type, values), strict=True))
            shown = {cell: self._shown(cell[0], cell[1]) for cell in dict.fromkeys(cells)}
            return list(map(shown.__getitem__, cells))
        # Most distinct values are plain fractions, which need none of the rules for showing a cell.
        distinct = dict.fromkeys(values)
        texts = {value: repr(value) for value in distinct if type(value) is float and value % 1}
        self._numbers.update(zip(texts.values(), texts, strict=True))
        texts |= {value: self._shown(value, "") for value in distinct if value not in texts}
        return list(map(texts.__getitem__, values))

    def _shown(self, value: Any, number_format: str) -> str:
        """Return a cell as a CSV file of the sheet would have it, but with all its digits."""
        # calamine gives a float for each number, but whole ones may be codes, and so stay text.
        if self._restores_integers and type(value) is float and value.is_integer():
            value = int(value) if abs(value) < 1e15 else value
        shown = stored = _text(value, number_format)
        if self._is_ods and (span := _ODS_DURATION.fullmatch(stored)):
            hours, minutes, seconds = map(float, span.groups()[1:])
            duration = timedelta(hours=hours, minutes=minutes, seconds=seconds)
            value = -duration if span[1] else duration
        if isinstance(value, float):
            self._numbers[stored] = value
        if (
            "%" in number_format
            and type(value) in (int, float)
            and PERCENT_FORMAT.match(number_format)
        ):
            shown = _percent(value)
        elif isinstance(value, timedelta):
            # The fraction tells it from a time of day.
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            sign = "-" if value.days < 0 else ""
            shown = f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}.0"
            self._numbers[shown] = value.total_seconds()
        elif "_x00" in stored or ("\r" in stored and self._unifies_line_breaks):
            shown = _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), stored)
            shown = re.sub("\r\n?", "\n", shown)
        if shown != stored:
            self._stored[shown] = stored
        return shown


def _is_filled(texts: np.ndarray) -> bool:
    return any(map(str.strip, texts))


def _percent(fraction: float) -> str:
    return f"{(Decimal(f'{fraction:.15g}') * 100).normalize():f}%"


def _respelled(column: TextCells, spellings: dict[str, str]) -> TextCells:
    values = pa.array([spellings.get(text, text) for text in column.values.to_pylist()])
    return from_strings(replace(column, values=values).to_arrow())


def _choose_sheet(sheets: list[Sheet], wanted: str | None, remembered: str | None) -> Sheet:
    """Return the `wanted` sheet, or the run's, or else the first visible one with a table."""
    by_title = {sheet.title: sheet for sheet in sheets}
    if wanted is not None:
        alike = [sheet for sheet in sheets if name_key(sheet.title) == name_key(wanted)]
        if not alike:
            fact = f"There is no sheet {quoted(wanted)}."
            raise refusal(fact, sheet=f"The sheets are {listed(list(by_title), 30)}")
        return by_title.get(wanted, alike[0])
    if remembered in by_title:
        return by_title[remembered]
    visible = [sheet for sheet in sheets if sheet.is_visible]
    return next(filter(_holds_a_table, visible), (visible or sheets)[0])


def _holds_a_table(sheet: Sheet) -> bool:
    """Return whether the sheet is more than a cover, which has a few lines mostly in one column."""
    n_filled = [n for row in sheet.top(50) if (n := sum(value != "" for value in row))]
    n_wide = sum(n > 1 for n in n_filled)
    return n_wide > 1 and 2 * n_wide >= len(n_filled)


def _text(value: Any, number_format: str) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        value = int(value)
    if type(value) is int and PADDED_FORMAT.fullmatch(number_format):
        return str(value).zfill(len(number_format))
    return str(value)
