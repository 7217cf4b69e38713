"""Reads headers of several rows, with names that span others or rows of units, tags or numbers."""

import re
from collections import Counter
from collections.abc import Container
from itertools import takewhile

from embedder.tables.reading.formats.grid import Row, is_value, is_word

MOST_SUBHEADERS = 3
_YEAR = r"(19|20)\d\d"
_NUMBERING_LABEL = r"(?i)(col|spalte|sp\.|nr|no\b|№|#|графа)"
_SURVEY_ANSWERS = {"Response", "Open-Ended Response"}


def subheaders(header: Row, rows: list[Row]) -> list[Row]:
    """Return those of the first `rows` that belong to the header. All cells must be trimmed."""
    if len(rows) < 3 or len(header) < 2:
        return []
    if _numbers_named_columns(rows[0], rows[1:]):
        return [[""] * len(header)]
    start = next((n for n, row in enumerate(rows) if any(map(is_value, row))), len(rows))
    top = rows[: min(start, MOST_SUBHEADERS)] if rows[start + 1 :] else []
    below = list(zip(*rows[len(top) :], strict=True))
    header_rows = list(takewhile(lambda row: _is_subheader(row, below), top))
    return header_rows or (rows[:1] if _completes(header, rows[0], rows[1:]) else [])


def n_numbering(row: Row) -> int:
    """Return how many cells count up from 0 or 1 to the row's end, after at most one label."""
    cells = [cell.strip("()[]") for cell in row if cell]
    cells = cells[1:] if cells and is_word(cells[0]) else cells
    counting = [str(number) for number in range(len(cells) + 1)]
    return len(cells) if len(cells) > 1 and cells in (counting[:-1], counting[1:]) else 0


def with_subheader(header: Row, subheader: Row, known: Container[str] = ()) -> Row:
    """Complete the names that are blank, repeated, or written once across several columns.

    Where some name spans columns, the lower row holds names and not units, so all are joined,
    but for those that a run knows as they stand.
    """
    names = [name.strip() for name in header]
    spanned = _spanned(names, subheader)
    for column in spanned:
        names[column] = names[column - 1]
    uses = Counter(names)
    return [
        f"{name} {below}".strip()
        if below and (not name or uses[name] > 1 or (spanned and name not in known))
        else written
        for name, written, below in zip(names, header, subheader, strict=True)
    ]


def _spanned(header: Row, subheader: Row) -> list[int]:
    """Return the columns that have no name of their own, but stand under their neighbour's."""
    spanned: list[int] = []
    for column in range(1, len(header)):
        has_neighbour = header[column - 1] or spanned[-1:] == [column - 1]
        if not header[column] and has_neighbour and subheader[column] and subheader[column - 1]:
            spanned.append(column)
    return spanned


def _numbers_named_columns(row: Row, below: list[Row]) -> bool:
    """Return whether a row under the header only numbers the columns."""
    if not n_numbering(row):
        return False
    if is_word(label := next(filter(None, row))):
        return bool(re.match(_NUMBERING_LABEL + r".*\b(nr|no|num\w*)\.?$", label))
    columns = zip(row, zip(*below, strict=True), strict=True)
    return all(row) and len(row) > 2 and any(all(map(is_word, cells)) for _, cells in columns)


def _completes(header: Row, row: Row, below: list[Row]) -> bool:
    """Return whether the row holds survey answers or years, and alone has a blank first cell."""
    lacks_key = not row[0] and all(other[0] for other in below)
    are_names = all(re.fullmatch(_YEAR, cell) for cell in filter(is_value, row))
    return lacks_key and are_names and bool(_spanned(header, row) or _SURVEY_ANSWERS & set(row))


def _is_subheader(row: Row, columns: list[tuple[str, ...]]) -> bool:
    """Return whether the row has words over columns of figures, and no label that recurs."""
    over_values, others = [], []
    for cell, below in zip(row, columns, strict=True):
        if not cell:
            continue
        if any(map(is_value, below)) and not any(map(is_word, below)):
            over_values.append(cell)
        elif cell in below:
            return False
        else:
            others.append(cell)
    words = set(filter(is_word, over_values))
    if all(re.fullmatch(r"(?i)-|[(\[].*[)\]]|units?|#\w.*", cell) for cell in others):
        return bool(words)
    # One word may be a stray in a row of data, as in "Ann, absent, absent".
    return len(words) > 1
