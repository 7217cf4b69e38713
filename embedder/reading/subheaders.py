"""Rows that belong to the header: units, descriptions, tags, and names under a spanning one."""

import re
from collections import Counter

from embedder.reading.header import Row, is_value, is_word

MOST_SUBHEADERS = 3
_FEWEST_ROWS_BELOW = 2


def count_subheaders(rows: list[Row]) -> int:
    """How many of the first rows under the header, given trimmed, are no data."""
    start = next((n for n, row in enumerate(rows) if any(map(is_value, row))), len(rows))
    if len(rows) - start < _FEWEST_ROWS_BELOW or len(rows[0]) < 2:
        return 0
    top = rows[: min(start, MOST_SUBHEADERS)]
    columns = list(zip(*rows[len(top) :], strict=True))
    return next((n for n, row in enumerate(top) if not _is_subheader(row, columns)), len(top))


def _is_subheader(row: Row, columns: list[tuple[str, ...]]) -> bool:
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


def with_subheader(header: Row, subheader: Row) -> Row:
    """Complete the names that are blank, repeated, or written once across several columns."""
    names = [name.strip() for name in header]
    for at in range(1, len(names)):
        if not names[at] and subheader[at] and subheader[at - 1]:
            names[at] = names[at - 1]
    uses = Counter(names)
    return [
        f"{name} {below}".strip() if below and (not name or uses[name] > 1) else written
        for name, written, below in zip(names, header, subheader, strict=True)
    ]
