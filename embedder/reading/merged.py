"""A workbook's merged cells: a label that is written once beside several rows belongs to each."""

import re
from typing import Any

from embedder.reading.header import Row
from embedder.reading.sources import Source

# A column's position, and the first and last row, all from 0.
Span = tuple[int, int, int]

_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,7}):\1([0-9]{1,7})"')
_CHUNK_BYTES = 2**22
_OVERLAP_BYTES = 64


def merged_down(source: Source, sheet: Any) -> list[Span]:
    """openpyxl passes over merged cells when it streams a sheet, so the XML is searched here."""
    from openpyxl.utils import column_index_from_string

    found, tail = set(), b""
    with source.archive() as archive, archive.open(sheet._worksheet_path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            found.update(_MERGE.findall(tail + chunk))
            tail = chunk[-_OVERLAP_BYTES:]
    return sorted(
        (column_index_from_string(letters.decode()) - 1, int(top) - 1, int(bottom) - 1)
        for letters, top, bottom in found
    )


def fill_down(rows: list[Row], spans: list[Span], first_row: int) -> int:
    """Fill `rows` in place from `first_row` on, and return how many cells were spread."""
    n_spread, done = 0, (-1, -1)
    for column, top, bottom in spans:
        is_inside = first_row <= top < len(rows) and column < len(rows[top])
        # Only a damaged file has spans that overlap.
        if is_inside and rows[top][column] and (column, top) > done:
            for row in filter(any, rows[top + 1 : bottom + 1]):
                row.extend([""] * (column + 1 - len(row)))
                row[column] = rows[top][column]
            n_spread, done = n_spread + 1, (column, bottom)
    return n_spread
