"""Writes CSV files and workbooks that are safe to open in a spreadsheet (no formula injection)."""

import codecs
import io
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import EmbedderError

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 2**20 - 1, 2**14, 2**15 - 1
# A spreadsheet holds 15 digits, and XML no control characters.
_MOST_DIGITS = 15
_PLAIN_INTEGER = rf"0|-?[1-9][0-9]{{0,{_MOST_DIGITS - 1}}}"
# A control character is written like _x000D_, so text of that form has its underscore escaped.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_WIDEST = 100
_BLOCK_CELLS = 2_000_000
# Spreadsheets skip leading spaces, and East Asian ones also take the full-width signs.
_FORMULA = r"^[\t\r]|^[\s\p{Z}\x00\x{feff}]*[=+\-@＝＋－＠]"
_NUMBER = r"^ *(-|[+-]\p{Sc}?[.,]?[0-9][0-9.,' \xa0]*([eE][+-]?[0-9]+)? ?[%\p{Sc}KMB]?) *$"
# A spreadsheet may split at a semicolon or a tab too, and run what follows it as a formula.
_NEEDS_QUOTES = r'[,;"\t\r\n]'


def csv_bytes(frame: pd.DataFrame, *, header: bool = True) -> bytes:
    """Return UTF-8 CSV without the index. Text that would run as a formula gets an apostrophe."""
    if not len(frame.columns):
        return b""
    # Neither library's writer serves. Arrow's quotes all text or none, so it would quote headers
    # and the numbers that `predict` passes through. pandas' leaves semicolons and tabs unquoted,
    # and takes about four times as long over vectors.
    parts = []
    if header:
        parts.append(_csv_lines([_escaped_text(pa.array([str(name)])) for name in frame.columns]))
    n_rows = max(1, _BLOCK_CELLS // len(frame.columns))
    for start in range(0, len(frame), n_rows):
        block = frame.iloc[start : start + n_rows]
        parts.append(_csv_lines([_csv_cells(column) for _, column in block.items()]))
    return b"".join(parts)


def marked_csv_bytes(frame: pd.DataFrame) -> bytes:
    """Return CSV with a byte-order mark, without which Excel does not take it for UTF-8."""
    return codecs.BOM_UTF8 + csv_bytes(frame)


def workbook_bytes(frame: pd.DataFrame) -> bytes:
    """Return a workbook of one sheet. Text columns of plain whole numbers become numbers."""
    return sheets_bytes({"Data": frame}, reads_integers=True)


def sheets_bytes(sheets: Mapping[str, pd.DataFrame], *, reads_integers: bool = False) -> bytes:
    """Return a workbook in which text stays text: 007 keeps its zeros, and =1+1 is no formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def cell(sheet: Any, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
        text.data_type = "s"
        return text

    workbook = Workbook(write_only=True)
    for title, frame in sheets.items():
        check_fits_a_sheet(*frame.shape)
        columns = [
            [str(name), *_sheet_values(column, reads_integers)] for name, column in frame.items()
        ]
        sheet = workbook.create_sheet(title)
        sheet.freeze_panes = "A2"
        for place, values in enumerate(columns, start=1):
            longest = max(10 if isinstance(v, float) else len(str(v)) for v in values[:100])
            sheet.column_dimensions[get_column_letter(place)].width = min(longest + 2, _WIDEST)
        for row in zip(*columns, strict=True):
            sheet.append([cell(sheet, value) for value in row])
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def fits_a_sheet(n_rows: int, n_columns: int) -> bool:
    return n_rows <= _SHEET_ROWS and n_columns <= _SHEET_COLUMNS


def check_fits_a_sheet(n_rows: int, n_columns: int) -> None:
    if not fits_a_sheet(n_rows, n_columns):
        raise EmbedderError(
            f"A sheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} columns, and this table has "
            f"{n_rows:,} rows of {n_columns:,}. Choose CSV instead."
        )


def _sheet_values(column: pd.Series, reads_integers: bool) -> list[Any]:
    """Convert a column to values that a sheet holds without loss."""
    values = column.astype(object).where(column.notna(), None).tolist()
    if pd.api.types.is_float_dtype(column):
        return [value if value is None or np.isfinite(value) else str(value) for value in values]
    if pd.api.types.is_bool_dtype(column):
        return values
    if all(isinstance(value, datetime | None) for value in values):
        return [value and value.replace(tzinfo=None) for value in values]
    texts = column.dropna().astype("str")
    if texts.str.len().gt(_CELL_CHARACTERS).any():
        raise EmbedderError(
            f"A sheet holds {_CELL_CHARACTERS:,} characters in a cell, and column "
            f"'{column.name}' has more. Choose CSV instead."
        )
    may_be_numbers = reads_integers or pd.api.types.is_integer_dtype(column)
    kind = int if may_be_numbers and texts.str.fullmatch(_PLAIN_INTEGER).all() else str
    return [None if value is None else kind(value) for value in values]


def _csv_cells(column: pd.Series) -> pa.Array:
    """Return a column as the text of its CSV cells. Each distinct label is escaped only once."""
    if pd.api.types.is_float_dtype(column) or pd.api.types.is_integer_dtype(column):
        numbers = pa.chunked_array(pa.array(column, from_pandas=True))
        return numbers.cast(pa.large_string()).combine_chunks()
    codes, values = pd.factorize(column.astype("str") if column.dtype == object else column)
    distinct = _escaped_text(pa.array(values.astype(str).to_numpy(object), pa.large_string()))
    return distinct.take(pa.array(codes, mask=codes < 0))


def _escaped_text(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before each formula, and quote the cells that need it."""
    cells = cells.cast(pa.large_string())
    is_formula = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER)
    )
    cells = pc.if_else(is_formula, _joined("'", cells), cells)
    quoted = _joined('"', pc.replace_substring(cells, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(cells, _NEEDS_QUOTES), quoted, cells)


def _joined(*parts: pa.Array | str, between: str = "") -> pa.Array:
    """Concatenate arrays and strings element by element, taking nulls as empty."""
    arrays = [pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in parts]
    mark = pa.scalar(between, pa.large_string())
    return pc.binary_join_element_wise(*arrays, mark, null_handling="replace")


def _csv_lines(columns: list[pa.Array]) -> bytes:
    """Join columns of cells into lines of CSV."""
    lines = _joined(*columns, between=",")
    if len(columns) == 1:
        # Readers skip an empty line, which would shift every row after it.
        lines = pc.if_else(pc.equal(lines, ""), '""', lines)
    lines = _joined(lines, "\n")
    _, offsets, text = lines.buffers()
    return text[: np.frombuffer(offsets, np.int64)[len(lines)]].to_pybytes()
