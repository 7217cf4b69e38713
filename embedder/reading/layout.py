"""The layout of a CSV file, from its first lines: the header, and where the rows start."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from embedder.errors import EmbedderError
from embedder.reading.header import SAMPLE_ROWS, Row, find_header, usual_length
from embedder.reading.names import check_column_count
from embedder.reading.records import Dialect

# A spreadsheet may pad every row out to its last column.
_MOST_PADDED_COLUMNS = 2**14


@dataclass(frozen=True)
class Layout:
    """`header_row` and `first_line` count lines from 1. Without a header, the names are empty."""

    header: Row
    header_row: int
    first_line: int
    above: list[Row]


def find_layout(
    name: str, sample: str, dialect: Dialect, header_row: int | None, remembered: Mapping[str, Any]
) -> Layout:
    records = list(islice(dialect.rows(sample), SAMPLE_ROWS + (header_row or 0)))
    rows = [cells for _, _, cells in records]
    for row in rows:
        check_column_count(len(row if len(row) > _MOST_PADDED_COLUMNS else without_padding(row)))
    if not any(map(without_padding, rows)):
        raise EmbedderError(f"{name} is empty. It needs a header and some rows.")
    if header_row is None:
        first, has_header = find_header(rows, remembered)
    else:
        first = next((n for n, record in enumerate(records) if record[1] > header_row), -1)
        has_header = header_row > 0
        if has_header and (first < 0 or not without_padding(rows[first])):
            raise EmbedderError(
                f"The header row must hold the column names, but {name} has none on line "
                f"{header_row}. Choose another line (--header-row)."
            )
    line, next_line, header = records[first]
    body = rows[first + has_header :]
    if not has_header:
        return Layout([""] * max(usual_length(body), len(header)), 0, line, rows[:first])
    if header[0].startswith("# ") and not header[0].startswith("# of") and header[0][2:].strip():
        header = [header[0][2:], *header[1:]]
    return Layout(_fitted(header, body), line, next_line, rows[:first])


def _fitted(header: Row, body: list[Row]) -> Row:
    """Fit a header to rows that are longer than it, where that is safe."""
    length = usual_length(body)
    if length <= len(header):
        return header
    if not any(cell.strip() for row in body for cell in row[len(header) : length]):
        return header + [""] * (length - len(header))
    # R writes no name over its row numbers.
    are_numbered = all(row[0] == str(n) for n, row in enumerate(filter(None, body), start=1))
    return ["", *header] if length == len(header) + 1 and are_numbered else header


def without_padding(row: Row) -> Row:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]
