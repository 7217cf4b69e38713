"""One sheet of a workbook as a grid."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from embedder import limits
from embedder.errors import EmbedderError
from embedder.notes import Note, Remedy
from embedder.phrases import counted, listed, quoted
from embedder.reading.cells import Cells, is_missing_marker
from embedder.reading.formats.grid import TOP_ROWS, Blocks, Grid, Row, text_columns, without_padding
from embedder.reading.formats.sources import Source, as_source
from embedder.reading.names import check_column_count, name_key
from embedder.reading.options import ReadOptions, Remembered, refusal

_EXCEL_ROWS = 2**20
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,7}):\1([0-9]{1,7})"')


def sheet_names(source: Any) -> list[str]:
    """The sheets of a file that is a workbook; none for any other."""
    if (file := as_source(source)).format != "xlsx":
        return []
    file.check_size()
    with _open(file) as workbook:
        return [sheet.title for sheet in workbook.worksheets]


class SheetGrid(Grid):
    def __init__(self, source: Source, options: ReadOptions, remembered: Remembered) -> None:
        with _open(source) as workbook:
            sheet = _choose(workbook, options.sheet, remembered.sheet)
            others = [other.title for other in workbook.worksheets if other is not sheet]
            self._rows, self._fractions = _rows(sheet)
            self._merged = _merged_down(source, sheet)
        top = self._rows[: TOP_ROWS + (options.header_row or 0)]
        if not any(map(without_padding, top)):
            fact = f"Sheet {quoted(sheet.title)} of {source.name} has no table at its top."
            raise refusal(fact, sheet=f"Choose another: {listed(others, 30) or 'there is none'}")
        remedies = [Remedy(f"It also has {listed(others)}", "sheet")] if others else []
        note = Note(f"Read sheet {quoted(sheet.title)} of the workbook.", "sheet", *remedies)
        super().__init__(source.name, [note], sheet=sheet.title, lines=range(1, len(top) + 2))
        width = max(map(len, self._rows))
        self.top = [row + [""] * (width - len(row)) for row in top]

    def below(self, header: Row, first: int, *, new_rows: bool) -> Blocks:
        """A label that is written once beside several rows belongs to each."""
        rows, n_spread, done = self._rows, 0, (-1, -1)
        for column, top, bottom in self._merged:
            is_inside = first <= top < len(rows) and column < len(rows[top])
            # Only a damaged file has spans that overlap.
            if is_inside and rows[top][column] and (column, top) > done:
                for row in filter(any, rows[top + 1 : bottom + 1]):
                    row.extend([""] * (column + 1 - len(row)))
                    row[column] = rows[top][column]
                n_spread, done = n_spread + 1, (column, bottom)
        if n_spread:
            self.notes.append(f"Spread {counted(n_spread, 'merged cell')} over their rows.")
        return [text_columns(rows[first:], len(header))]

    def finished(self, column: Cells) -> Cells:
        """Numbers that the sheet stores as numbers owe nothing to a decimal mark."""
        missing = is_missing_marker(column.values)
        values = set(column.values.filter(~missing).to_pylist())
        others = values - self._fractions
        if others == values or not all(re.fullmatch("-?[0-9]+", value) for value in others):
            return column
        numbers = pc.if_else(missing, None, column.values).cast(pa.float64())
        return replace(column, values=numbers).to_arrow()


@contextmanager
def _open(source: Source) -> Iterator[Any]:
    import openpyxl

    with source.open() as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
                yield workbook
        except EmbedderError:
            raise
        # openpyxl has no error of its own for a damaged workbook.
        except Exception as error:
            raise source.unreadable(error) from None


def _choose(workbook: Any, wanted: str | None, remembered: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    for sheet in sheets.values():
        # Some programs write a wrong size for the sheet.
        sheet.reset_dimensions()
    if wanted is not None:
        alike = [title for title in sheets if name_key(title) == name_key(wanted)]
        if not alike:
            fact = f"There is no sheet {quoted(wanted)}."
            raise refusal(fact, sheet=f"The sheets are {listed(list(sheets), 30)}")
        return sheets[wanted if wanted in sheets else alike[0]]
    if remembered in sheets:
        return sheets[remembered]
    visible = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible"]
    return next(filter(_holds_a_table, visible), (visible or workbook.worksheets)[0])


def _holds_a_table(sheet: Any) -> bool:
    """A cover sheet has a few lines of text, mostly in one column."""
    top = sheet.iter_rows(max_row=50, values_only=True)
    n_filled = [n for row in top if (n := sum(value is not None for value in row))]
    n_wide = sum(n > 1 for n in n_filled)
    return n_wide > 1 and 2 * n_wide >= len(n_filled)


def _rows(sheet: Any) -> tuple[list[Row], set[str]]:
    """Return the cells as text, and those among them that were stored as fractional numbers."""
    rows: list[Row] = []
    fractions: set[str] = set()
    n_cells = width = 0
    for cells in sheet.iter_rows():
        row = without_padding([_text(cell) for cell in cells])
        fractions.update(_text(cell) for cell in cells if isinstance(cell.value, float))
        check_column_count(len(row))
        rows.append(row)
        width = max(width, len(row))
        n_cells = len(rows) * width if row else n_cells
        if n_cells > limits.MAX_SHEET_CELLS or len(rows) > _EXCEL_ROWS:
            raise EmbedderError(
                f"The limit is {limits.MAX_SHEET_CELLS:,} cells in a sheet, and "
                f"{quoted(sheet.title)} spans more. Save it as CSV."
            )
    while rows and not rows[-1]:
        rows.pop()
    return rows, fractions


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        value = int(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return str(value)


def _merged_down(source: Source, sheet: Any) -> list[tuple[int, int, int]]:
    """Each span's column, first row and last row, from 0. openpyxl's stream passes over them."""
    from openpyxl.utils import column_index_from_string as column_number

    found, tail = set(), b""
    with source.archive() as archive, archive.open(sheet._worksheet_path) as file:
        while chunk := file.read(2**22):
            found.update(_MERGED_DOWN.findall(tail + chunk))
            tail = chunk[-64:]
    return sorted((column_number(c.decode()) - 1, int(a) - 1, int(b) - 1) for c, a, b in found)
