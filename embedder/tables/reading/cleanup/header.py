"""Finds the header among the first rows of a grid, below any titles and comments."""

import re
from collections import Counter
from itertools import chain, pairwise
from statistics import median_low

from embedder.base.notes import Note, Remedy
from embedder.base.text import counted, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading.cleanup.left_out import LeftOutNote
from embedder.tables.reading.cleanup.subheaders import MOST_SUBHEADERS, n_numbering, with_subheader
from embedder.tables.reading.formats.grid import Grid, Row, is_value, is_word, without_padding
from embedder.tables.reading.names import check_column_count, name_key
from embedder.tables.reading.options import Remembered, refusal

# A spreadsheet may pad every row out to its last column.
_MOST_PADDED_COLUMNS = 2**14
_PERIOD = re.compile(r"\d[-/年]\d|\d\.\d+\.\d|[a-z]{2}|年")


def find_header(grid: Grid, line: int | None, remembered: Remembered) -> tuple[Row, int, int]:
    """Return the header, its line or 0 for none, and the first data row's index in `grid.top`.

    `line` is the header row that the user gave, if any. Notes are added to the grid.
    """
    rows, unit = grid.top, "row" if grid.sheet else "line"
    for row in rows:
        check_column_count(len(row if len(row) > _MOST_PADDED_COLUMNS else without_padding(row)))
    if not any(map(without_padding, rows)):
        raise EmbedderError(f"{grid.name} is empty. It needs a header and some rows.")
    sample = _Sample([[cell.strip() for cell in row] for row in rows])
    if line is None:
        first, has_header = _first_row(sample, remembered)
    else:
        first, has_header = sum(start <= line for start in grid.lines[1:]), line > 0
        if has_header and not any(map(without_padding, rows[first : first + 1])):
            fact = f"The header row holds the column names, but there are none on {unit} {line}."
            raise refusal(fact, header_row=f"Choose another {unit}")
    end = sample.end_of_header(first) if has_header else first
    header, body, line = rows[max(first, end - 1)], rows[end:], grid.lines[first] * has_header
    for n in range(end - 2, first - 1, -1):
        header = with_subheader(
            sample.rows[n], [name.strip() for name in header], remembered.columns
        )
    if not has_header:
        header = [""] * max(_usual_length(body), len(header))
        remedy = Remedy(f"If there is one, give its {unit}", "header_row")
        grid.notes.append(Note("There is no header.", "no-header", remedy))
    elif end - first > 1:
        grid.notes.append(f"The names join {unit}s {line} to {grid.lines[end - 1]}.")
    elif line > 1:
        grid.notes.append(f"The header is on {unit} {line}.")
    if titles := [" ".join(row) for row in rows[:first] if without_padding(row)]:
        fact = f"Left out {counted(len(titles), unit)} above the table"
        grid.notes.append(LeftOutNote(f"{fact}.", f"{fact}, from {quoted(titles[0])}."))
    second = sample.next_header(header, end) if remembered.rules.refuse_several_tables else None
    if second is not None:
        raise EmbedderError(
            f"{grid.name} holds several tables: another starts on {unit} {grid.lines[second]}, "
            f"with {quoted(', '.join(filter(None, rows[second])))}. Save the one that you want "
            "by itself."
        )
    if not grid.sheet and re.match(r"# (?!of)\s*\S", header[0]):
        header = [header[0][2:], *header[1:]]
    return _widened_header(header, body, grid.separator), line, end


def _widened_header(header: Row, body: list[Row], separator: str | None) -> Row:
    """Add blank names to a header that is shorter than its rows, where that is safe."""
    length = _usual_length(body)
    if length <= len(header):
        return header
    if not any(cell.strip() for row in body for cell in row[len(header) : length]):
        return header + [""] * (length - len(header))
    # R writes no name over its row names. With commas, the extra cell may be a stray comma's.
    names = [row[0] for row in body if row]
    are_names = separator in (" ", "\t") and len(set(names)) == len(names)
    are_numbered = all(row[0] == str(n) for n, row in enumerate(filter(None, body), start=1))
    return ["", *header] if length == len(header) + 1 and (are_numbered or are_names) else header


def _usual_length(rows: list[Row]) -> int:
    """Return the commonest length of the filled rows, preferring rows of several cells."""
    lengths = Counter(len(row) for row in rows if any(row))
    return max(lengths, key=lambda n: (n > 1, lengths[n], n), default=0)


def _first_row(sample: "_Sample", remembered: Remembered) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that row is a header."""
    rows = sample.rows
    known = {name_key(name) for name in remembered.columns}
    n_known = [len(known & set(map(name_key, row))) for row in rows] if known else [0]
    if 2 * max(n_known) > len(known):
        return n_known.index(max(n_known)), True
    filled = [n for n, row in enumerate(rows) if any(row)]
    first = next(filter(sample.is_table_row, filled), filled[0])
    if remembered.header_row == 0:
        return first, False
    if (named := sample.row_of_names()) is not None:
        return sample.top_of_header(named), True
    if first and sample.is_thin_header(first - 1):
        return first - 1, True
    return first, not sample.is_plainly_data(first)


class _Sample:
    """The first rows of a file, of which the later ones show which columns hold numbers or dates.

    Those are the `value_columns`. The methods take a row by its index `n`.
    """

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        filled = [row for row in rows if any(row)]
        several = [row for row in filled if _n_filled(row) > 1] or filled
        body = several[len(several) // 2 :][:50]
        self.length = _usual_length(body)
        self.usual_filled = median_low(_n_filled(row) for row in body)
        self.value_columns = []
        for column in range(self.length):
            cells = [row[column] for row in body if column < len(row)]
            n_values = sum(map(is_value, cells))
            if n_values and n_values >= sum(map(is_word, cells)):
                self.value_columns.append(column)

    def is_wide(self, n: int) -> bool:
        """Return whether the row is about as long as the usual row, and over half as full."""
        row = self.rows[n]
        return 2 * _n_filled(row) > self.usual_filled and len(row) >= self.length - 1

    def is_table_row(self, n: int) -> bool:
        return self.is_wide(n) and not self._is_remark(n) and not self._numbers_the_columns(n)

    def _is_remark(self, n: int) -> bool:
        cell = next(filter(None, self.rows[n]), "")
        return bool(re.match(r"#(?:\s|#|$)\s*\S", cell)) or cell.endswith((":", "："))

    def row_of_names(self) -> int | None:
        """Return the fullest row above the data that has words in the `value_columns`."""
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

    def top_of_header(self, named: int) -> int:
        """Move up from a row of names for as long as the row above belongs to the header too."""
        top, names = named, self.rows[named]
        while top > max(0, named - MOST_SUBHEADERS):
            above = self.rows[top - 1]
            if (
                len(above) != len(names)
                or self._is_remark(top - 1)
                or self._numbers_the_columns(top - 1)
            ):
                break
            repeats = len(set(names) - {""}) < _n_filled(names)
            completes = any(upper and not name for upper, name in zip(above, names, strict=True))
            # A lone cell is a title, unless it stands over names that span others already.
            is_lone_top = top < named and any(above[1:]) and not above[0]
            if not (is_lone_top or (_n_filled(above) > 1 and (repeats or completes))):
                break
            top, names = top - 1, with_subheader(above, names)
        return top

    def end_of_header(self, first: int) -> int:
        """Return the index of the row below a header that starts at row `first`."""
        named = self.row_of_names()
        is_inside = named is not None and self.top_of_header(named) <= first < named
        return named + 1 if named and is_inside else first + 1

    def next_header(self, header: Row, first: int) -> int | None:
        """Return the row at which a second table starts, if there is one.

        It stands below a gap or a title, and has new names over all the columns of figures.
        """
        names = {"", *(name.strip() for name in header)}
        data = (row for row in self.rows[first:] if any(map(is_value, row)))
        labels = {(column, cell) for row in data for column, cell in enumerate(row) if cell}
        with_values: set[int] = set()
        for n, (row, below) in enumerate(pairwise(self.rows[first:]), start=first):
            if with_values and not self.is_table_row(n - 1) and any(map(is_value, below)):
                with_words = {column for column, cell in enumerate(row) if is_word(cell)}
                is_new = not names.issuperset(row[1:]) and labels.isdisjoint(enumerate(row))
                if is_new and with_values <= with_words:
                    return n
            with_values |= {column for column, cell in enumerate(row) if is_value(cell)}
        return None

    def is_thin_header(self, n: int) -> bool:
        """Return whether a row such as `# a,b`, `a,,` or `,b` is the header, as data follows it."""
        row = self.rows[n]
        if len(row) != self.length or not any(row) or self._numbers_the_columns(n):
            return False
        lacks_one = _n_filled(row) == self.length - 1 and self._is_data(n + 1)
        return self._recurs(n + 1) or (lacks_one and (not row[0] or self.is_plainly_data(n + 1)))

    def is_plainly_data(self, n: int) -> bool:
        """Return whether the row has numbers or dates that cannot be column names."""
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
        """Return whether the row has dates over columns of plain numbers."""
        values, *below = (filter(is_value, row) for row in self.rows[n : n + 20])
        return any(map(_PERIOD.search, values)) and not any(map(_PERIOD.search, chain(*below)))

    def _header_merit(self, n: int) -> tuple[int, bool, bool, bool]:
        """Return a sort key that is larger for a row that is more likely to be the header."""
        row = self.rows[n]
        leads_rows = n + 1 < len(self.rows) and any(self.rows[n + 1])
        # A header may leave the name of an index column blank.
        n_named = min(_n_filled(row) + (not row[0]), self.length)
        return n_named, self.is_table_row(n), len(row) >= self.length, leads_rows

    def _in_value_columns(self, n: int) -> Row:
        return [self.rows[n][column] for column in self.value_columns if column < len(self.rows[n])]

    def _is_data(self, n: int) -> bool:
        is_row = n < len(self.rows) and self.is_table_row(n)
        return is_row and any(map(is_value, self._in_value_columns(n)))

    def _recurs(self, n: int) -> bool:
        """Return whether a label of this row occurs again further down its column."""
        labels = {(column, cell) for column, cell in enumerate(self.rows[n]) if is_word(cell)}
        later = (row for row in self.rows[n + 1 :] if row != self.rows[n])
        return any(labels.intersection(enumerate(row)) for row in later)

    def _is_series(self, n: int, shortest: int) -> bool:
        """Return whether the row's numbers could be names: years, or a count from 0 or 1."""
        cells = [cell for cell in self.rows[n] if is_value(cell)]
        if len(cells) < shortest or not all(cell.isdecimal() for cell in cells):
            return False
        numbers = [int(cell) for cell in cells]
        steps = {later - earlier for earlier, later in pairwise(numbers)}
        if all(1900 <= number <= 2100 for number in numbers):
            return len(steps) <= 1 and steps <= {1, -1, 5, 10}
        return shortest == 1 and numbers[0] <= 1 and steps <= {1}

    def _numbers_the_columns(self, n: int) -> bool:
        """Return whether the row only numbers the columns, above the real header."""
        if not n_numbering(self.rows[n]):
            return False
        below = next((m for m in range(n + 1, len(self.rows)) if self.is_wide(m)), None)
        if below is None:
            return False
        values = self._in_value_columns(below)
        if n_numbering(self.rows[n]) < _n_filled(self.rows[n]):
            # With a label, it could be data or a header, unless a full row of names follows.
            names = self.rows[below]
            return (
                bool(values)
                and all(map(is_word, values))
                and bool(names[0])
                and len(set(values)) == len(values)
            )
        return any(map(is_word, values)) if values else not self._recurs(below)


def _n_filled(row: Row) -> int:
    return len(row) - row.count("")
