"""Reading one sheet of an .xlsx workbook."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from embedder import limits
from embedder.errors import EmbedderError
from embedder.phrases import counted, listed, quoted
from embedder.reading.cells import Cells, TextCells, is_missing_marker
from embedder.reading.delimited import text_columns
from embedder.reading.forms import Forms
from embedder.reading.grid import Grid, header_notes
from embedder.reading.header import SAMPLE_ROWS, Row, find_header
from embedder.reading.merged import fill_down, merged_down
from embedder.reading.names import check_column_count, name_key
from embedder.reading.options import ReadOptions
from embedder.reading.sources import Source, as_source, check_unpacked_size
from embedder.reading.table import Table

_EXCEL_ROWS = 2**20


def sheet_names(source: Any) -> list[str]:
    """The sheets of a workbook; none for anything else."""
    if isinstance(source, Table | pd.DataFrame):
        return []
    file = as_source(source)
    if file.is_folder or file.format() != "xlsx":
        return []
    with _open(file) as workbook:
        return [sheet.title for sheet in workbook.worksheets]


def read_workbook(source: Source, options: ReadOptions, remembered: Mapping[str, Any]) -> Table:
    with _open(source) as workbook:
        titles = [sheet.title for sheet in workbook.worksheets]
        sheet = _choose(workbook, options.sheet, remembered.get("sheet"))
        rows, fractions = _rows(sheet)
        merged = merged_down(source, sheet)
    if not any(cell.strip() for row in rows[:SAMPLE_ROWS] for cell in row):
        raise EmbedderError(
            f"Sheet {quoted(sheet.title)} of {source.name} has no table at its top. "
            f"The sheets are {listed(titles, 30)} (--sheet)."
        )
    width = max(map(len, rows))
    if options.header_row is None:
        top = [row + [""] * (width - len(row)) for row in rows[:SAMPLE_ROWS]]
        first, has_header = find_header(top, remembered)
    else:
        first, has_header = max(options.header_row - 1, 0), options.header_row > 0
        if has_header and not any(rows[first : first + 1] and rows[first]):
            raise EmbedderError(
                f"The header row must hold the column names, but row {first + 1} of sheet "
                f"{quoted(sheet.title)} is empty. Choose another row (--header-row)."
            )
    header = rows[first] if has_header else []
    grid = Grid(header + [""] * (width - len(header)), cautious=bool(remembered))
    if n_filled := fill_down(rows, merged, first + has_header):
        grid.notes.append(f"Spread {counted(n_filled, 'merged cell')} over the rows beside them.")
    columns = grid.clean(text_columns(rows[first + has_header :], width), is_last=True)
    header_row = first + 1 if has_header else 0
    others = [title for title in titles if title != sheet.title]
    notes = [
        f"Read sheet {quoted(sheet.title)} of the workbook."
        + (f" It also has {listed(others)} (--sheet)." if others else ""),
        *header_notes(rows[:first], header_row, "row"),
        *grid.notes,
    ]
    resolved = replace(
        options, sheet=sheet.title, header_row=header_row, encoding=None, separator=None
    )
    cells = {name: _with_native_numbers(column, fractions) for name, column in columns.items()}
    return Table(source.name, cells, Forms(resolved, remembered), notes)


@contextmanager
def _open(source: Source) -> Iterator[Any]:
    import openpyxl

    with source.archive() as archive:
        check_unpacked_size(source.name, sum(member.file_size for member in archive.infolist()))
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
            raise EmbedderError(
                f"There is no sheet {quoted(wanted)}. The sheets are {listed(list(sheets), 30)}."
            )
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
        row = [_text(cell) for cell in cells]
        fractions.update(
            text for text, cell in zip(row, cells, strict=True) if isinstance(cell.value, float)
        )
        while row and not row[-1]:
            row.pop()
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


def _with_native_numbers(column: TextCells, fractions: set[str]) -> Cells:
    """Numbers that the sheet stores as numbers owe nothing to a decimal mark."""
    values = column.values.to_pylist()
    missing = is_missing_marker(column.values)
    if not fractions.intersection(values) or not all(
        is_missing or value in fractions or re.fullmatch("-?[0-9]+", value)
        for value, is_missing in zip(values, missing, strict=True)
    ):
        return column
    numbers = pc.if_else(missing, None, column.values).cast(pa.float64())
    return replace(column, values=numbers).to_arrow()
