"""Finding the header among the first rows, below any titles and comments."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import chain, pairwise
from statistics import median_low
from typing import Any

from embedder.reading.cells import MISSING_MARKERS
from embedder.reading.names import name_key

Row = list[str]
SAMPLE_ROWS = 300
_VALUE = re.compile(
    r"[-+−(]?[$€£¥]? ?[-+−(]?[.,]?\d[\d.,'’\s:/T+Z年月日-]*(?:[eE][-+]?\d+)? ?[%€$KM円元)]?\)?"
    r"|(?:\d{1,2}[ -])?(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .-]+\d[\d ,:]*"
)
_PERIOD = re.compile(r"\d[-/年]\d|\d\.\d+\.\d|[a-z]{2}|年")


def is_value(cell: str) -> bool:
    """Whether a trimmed cell has the look of a number or a date."""
    return len(cell) < 40 and _VALUE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_MARKERS and not is_value(cell)


def usual_length(rows: list[Row]) -> int:
    lengths = Counter(len(row) for row in rows if any(row))
    return max(lengths, key=lambda n: (n > 1, lengths[n], n), default=0)


def find_header(written: list[Row], remembered: Mapping[str, Any]) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that row is a header."""
    rows = [[cell.strip() for cell in row] for row in written]
    known = {name_key(name) for name in remembered.get("columns", ())}
    n_known = [len(known & set(map(name_key, row))) for row in rows] if known else [0]
    if 2 * max(n_known) > len(known):
        return n_known.index(max(n_known)), True
    sample = _Sample(rows)
    first = next((n for n in range(len(rows)) if sample.is_table_row(n)), None)
    if first is None:
        first = next(n for n, row in enumerate(rows) if any(row))
    if remembered.get("header_row") == 0:
        return first, False
    if (named := sample.row_of_names()) is not None:
        return named - sample.is_under_spanning_names(named), True
    if first and sample.is_thin_header(first - 1):
        return first - 1, True
    return first, not sample.is_plainly_data(first)


class _Sample:
    """The first rows of a file. The later ones show which columns hold numbers or dates."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        filled = [row for row in rows if any(row)]
        several = [row for row in filled if _n_filled(row) > 1] or filled
        body = several[len(several) // 2 :][:50]
        self.length = usual_length(body)
        self.usual_filled = median_low(_n_filled(row) for row in body)
        self.value_columns = []
        for column in range(self.length):
            cells = [row[column] for row in body if column < len(row)]
            n_values = sum(map(is_value, cells))
            if n_values and n_values >= sum(map(is_word, cells)):
                self.value_columns.append(column)

    def is_wide(self, n: int) -> bool:
        row = self.rows[n]
        return 2 * _n_filled(row) > self.usual_filled and len(row) >= self.length - 1

    def is_table_row(self, n: int) -> bool:
        first_cell = next((cell for cell in self.rows[n] if cell), "")
        is_remark = re.match(r"#(?:\s|#|$)\s*\S", first_cell) or first_cell.endswith((":", "："))
        return self.is_wide(n) and not is_remark and not self._numbers_the_columns(n)

    def row_of_names(self) -> int | None:
        """The fullest row above the data with words where the columns hold numbers or dates."""
        candidates: list[int] = []
        n_data_rows = 0
        for n, row in enumerate(self.rows):
            cells = self._in_value_columns(n)
            n_words, n_values = sum(map(is_word, cells)), sum(map(is_value, cells))
            if n_words > n_values or (n_words and not n_data_rows and not candidates):
                after_gap = not any(self.rows[n - 1])
                is_sparse_header = (not row[0] or _n_filled(row) > 1) and self._is_data(n + 1)
                if (self.is_wide(n) or is_sparse_header) and (not n_data_rows or after_gap):
                    candidates.append(n)
            elif self._is_data(n):
                n_data_rows += 1
                fullest = max((_n_filled(self.rows[c]) for c in candidates), default=0)
                if fullest >= self.usual_filled or n_data_rows > 20:
                    break
        best = max(candidates, key=self._header_merit, default=None)
        if best is None:
            return None
        # A header of years has no words over its numbers, and is fuller than any title above it.
        below = next((n for n in range(best + 1, len(self.rows)) if self.is_table_row(n)), best)
        is_fuller = _n_filled(self.rows[below]) > _n_filled(self.rows[best])
        names_times = self._is_series(below, 2) or self._names_periods(below)
        return below if is_fuller and names_times else best

    def is_under_spanning_names(self, n: int) -> bool:
        """Whether names repeat in this row, and the row above tells them apart."""
        names = [cell for cell in self.rows[n] if cell]
        return (
            n > 0
            and len(set(names)) < len(names)
            and len(self.rows[n - 1]) == len(self.rows[n])
            and _n_filled(self.rows[n - 1]) > 1
            and not self._numbers_the_columns(n - 1)
        )

    def is_thin_header(self, n: int) -> bool:
        """Whether `# a,b`, `a,,` or `,b` is the header after all, since data follows at once."""
        row = self.rows[n]
        if len(row) != self.length or not any(row) or self._numbers_the_columns(n):
            return False
        return self._recurs(n + 1) or (not row[0] and all(row[1:]) and self._is_data(n + 1))

    def is_plainly_data(self, n: int) -> bool:
        cells = self._in_value_columns(n)
        if not any(map(is_value, cells)) or any(map(is_word, cells)) or n + 1 == len(self.rows):
            return False
        if self._recurs(n):
            return True
        values = [cell for cell in self.rows[n] if is_value(cell)]
        numbers = [float(cell) for cell in values if re.fullmatch(r"\d+(\.\d+)?", cell)]
        is_scale = len(numbers) == len(values) > 3 and numbers == sorted(set(numbers))
        return not (is_scale or self._names_periods(n) or self._is_series(n, 1))

    def _names_periods(self, n: int) -> bool:
        """Whether the row has dates over columns of plain numbers."""
        own, *below = (filter(is_value, row) for row in self.rows[n : n + 20])
        return any(map(_PERIOD.search, own)) and not any(map(_PERIOD.search, chain(*below)))

    def _header_merit(self, n: int) -> tuple[int, bool, bool, bool]:
        row = self.rows[n]
        leads_rows = n + 1 < len(self.rows) and any(self.rows[n + 1])
        # A header may leave the name of an index column blank.
        n_named = min(_n_filled(row) + (not row[0]), self.length)
        return n_named, self.is_table_row(n), len(row) >= self.length, leads_rows

    def _in_value_columns(self, n: int) -> Row:
        return [self.rows[n][column] for column in self.value_columns if column < len(self.rows[n])]

    def _is_data(self, n: int) -> bool:
        return (
            n < len(self.rows)
            and self.is_table_row(n)
            and any(map(is_value, self._in_value_columns(n)))
        )

    def _recurs(self, n: int) -> bool:
        """Whether a label of this row comes again in its column."""
        labels = {(column, cell) for column, cell in enumerate(self.rows[n]) if is_word(cell)}
        later = (row for row in self.rows[n + 1 :] if row != self.rows[n])
        return any(labels.intersection(enumerate(row)) for row in later)

    def _is_series(self, n: int, shortest: int) -> bool:
        """Whether the row's numbers are years, or count up from 0 or 1, as names do."""
        cells = [cell for cell in self.rows[n] if is_value(cell)]
        if len(cells) < shortest or not all(cell.isdecimal() for cell in cells):
            return False
        numbers = [int(cell) for cell in cells]
        steps = {later - earlier for earlier, later in pairwise(numbers)}
        if all(1900 <= number <= 2100 for number in numbers):
            return len(steps) <= 1 and steps <= {1, -1, 5, 10}
        return shortest == 1 and numbers[0] <= 1 and steps <= {1}

    def _numbers_the_columns(self, n: int) -> bool:
        cells = [cell.strip("()[]") for cell in self.rows[n] if cell]
        counts_up = any(
            cells == [str(start + step) for step in range(len(cells))] for start in (0, 1)
        )
        if not counts_up or len(cells) < 2:
            return False
        below = next((m for m in range(n + 1, len(self.rows)) if self.is_wide(m)), None)
        if below is None:
            return False
        values = self._in_value_columns(below)
        return any(map(is_word, values)) if values else not self._recurs(below)


def _n_filled(row: Row) -> int:
    return len(row) - row.count("")
