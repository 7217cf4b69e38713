"""Finds the footnotes below a table. A row is left out only on positive evidence."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from embedder.tables.reading.cells import TextCells, spaced_sample
from embedder.tables.reading.formats.grid import NOTE, is_value, is_word

Columns = Sequence[TextCells]
FOOTER_ROWS = 100


def find_footer(columns: Columns, blank: np.ndarray, *, new_rows: bool, keeps_data: bool) -> int:
    """Return the number of rows above the footer.

    `blank` marks the empty rows. With `keeps_data`, no row that could be data is in the footer.
    """
    filled_rows = np.flatnonzero(~blank)
    n_filled = sum((column.codes >= 0 for column in columns), np.zeros(len(blank), np.int16))
    for row in map(int, filled_rows[:0:-1][:FOOTER_ROWS]):
        if n_filled[row] > 1 and (keeps_data or not _is_spread_note(_cells(columns, row))):
            break
        n_filled[row] = 1
    last_full = int(np.flatnonzero(n_filled > 1)[-1]) if (n_filled > 1).any() else len(blank)
    end = _start_of_notes(columns, blank, n_filled)
    end = max(end, last_full + 1) if keeps_data and last_full < len(blank) else end
    is_strict = new_rows or keeps_data
    for row in map(int, filled_rows[filled_rows < end][:0:-1][:FOOTER_ROWS]):
        cells = _cells(columns, row)
        first = next(n for n, cell in enumerate(cells) if cell)
        is_unique = not (columns[first].codes[:row] == columns[first].codes[row]).any()
        is_alone = n_filled[row] == 1 and last_full < len(blank)
        if not (is_alone and is_unique and _is_footnote(columns, first, row, n_filled, is_strict)):
            break
        end = row
    while end < len(blank) and end and blank[end - 1]:
        end -= 1
    return end


def _cells(columns: Columns, row: int) -> list[str]:
    return [column.cell(row).strip() for column in columns]


def _start_of_notes(columns: Columns, blank: np.ndarray, n_filled: np.ndarray) -> int:
    """Return the row where a heading such as "Footnotes:" or a ruled line opens the notes.

    The notes must hold no figures. If there are none, the result is the number of rows.
    """
    start = len(blank)
    for row in map(int, np.flatnonzero(~blank)[:0:-1][:FOOTER_ROWS]):
        text, *others = _cells(columns, row)
        if any(map(is_value, others)):
            return start
        is_heading = blank[row - 1] and (text.endswith((":", "：")) or NOTE.match(text))
        if n_filled[row] == 1 and (is_heading or re.fullmatch("[-_=]{3,}", text)):
            start = row
    return len(blank)


def _is_spread_note(cells: list[str]) -> bool:
    """Return whether the row is a note over several cells, as `Source:,Census` is.

    A note with commas in it is split in the same way.
    """
    first, *rest = filter(None, cells)
    return bool(NOTE.match(first)) and (first.endswith(":") or not any(map(is_value, rest)))


def _is_footnote(
    columns: Columns, position: int, row: int, n_filled: np.ndarray, is_strict: bool
) -> bool:
    """Return whether a row's only cell, in the column at `position`, is a footnote.

    With `is_strict`, length and a gap above are not enough evidence.
    """
    column = columns[position]
    text = column.cell(row).strip()
    if any((earlier.codes >= 0).any() for earlier in columns[:position]) or is_value(text):
        return False
    last_full = int(np.flatnonzero(n_filled[:row] > 1)[-1:].sum())
    body = np.unique(column.codes[: last_full + 1][-5_000:])
    usual = column.values.take(body[body >= 0])
    samples = [cell.strip() for cell in spaced_sample(usual, 100).to_pylist()]
    if NOTE.match(text) and not any(map(NOTE.match, samples)):
        return True
    if any(map(is_value, samples)) and not any(map(is_word, samples)):
        return is_word(text) and (" " in text or not is_strict)
    if is_strict:
        return False
    below_gap = (n_filled[last_full:row] == 0).any() and (n_filled[:last_full] != 1).all()
    longest = pc.max(pc.utf8_length(usual)).as_py() or 0
    is_prose = len(text.split()) >= 4 and len(text) > 2 * longest
    above = [column.cell(n) for n in range(last_full + 1, row) if n_filled[n]]
    return bool(below_gap or is_prose or any(map(NOTE.match, above)))
