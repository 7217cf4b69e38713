"""Detects a CSV file's separator and quoting, and splits its text into rows and cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from embedder.base import limits
from embedder.errors import EmbedderError
from embedder.tables.reading.formats.grid import is_value

_ONE_COLUMN_OF_DECIMAL_COMMAS = r"[^,;\t|\n]+(?:\n(?:-?[0-9]+(?:,[0-9]*)?)?)*\n?"
_CANDIDATES = "\t;|,"
# A group that `*+` repeats must be atomic. Otherwise early Python 3.11, such as Debian 12's, keeps
# the text that a failed last round took, and an open quotation mark passes for a closed one.
_QUOTED = r'(?>[^"]++|"")*+'


@dataclass(frozen=True)
class Dialect:
    """How a CSV file separates and quotes its cells."""

    separator: str
    space_before_quotes: bool = False
    backslash_escapes: bool = False

    def rows(self, text: str, first_line: int = 1) -> Iterator[tuple[int, int, list[str]]]:
        """Yield each row's first line, the line after its last, and its cells."""
        if self.backslash_escapes:
            text = text.replace('\\"', '""')
        reader = csv.reader(
            io.StringIO(text), delimiter=self.separator, skipinitialspace=self.space_before_quotes
        )
        line = first_line
        try:
            for cells in reader:
                yield line, first_line + reader.line_num, cells
                line = first_line + reader.line_num
        except csv.Error:
            raise cell_too_long(line) from None

    def open_quote(self, text: str) -> int | None:
        """Return the position of a quotation mark that opens a cell and is not closed, or None."""
        last = text.rfind('"')
        if last < 0 or (last > 0 and text[last - 1] not in f'"\n \\{self.separator}'):
            return None
        inside = rf"[^{re.escape(self.separator)}\n{' ' if self.space_before_quotes else ''}]"
        closed = rf'(?>[^"]++|(?<={inside})"|"{_QUOTED}")*+'
        match = re.match(closed, text.replace('\\"', '""') if self.backslash_escapes else text)
        return match.end() if match and match.end() < len(text) else None

    def check_quotes(self, text: str, first_line: int) -> None:
        """Refuse a stray quote that would swallow the rows down to the next quote."""
        if self.backslash_escapes:
            return
        mark = re.escape(self.separator)
        for match in re.finditer(rf'"(?<![^{mark}\n]"){_QUOTED}"( *[^{mark}\n ])?', text):
            if match[1] and "\n" in match[0]:
                raise unclosed_quote(first_line + text.count("\n", 0, match.start()))


def whole_rows(
    blocks: Iterable[str], dialect: Dialect, line: int
) -> Iterator[tuple[int, int, str]]:
    """Yield the first line, length in lines and text of blocks that end outside any quotes."""
    text, quote = "", None
    for block in blocks:
        text += block
        if (quote := dialect.open_quote(text)) is None:
            n_lines = text.count("\n") + (not text.endswith("\n"))
            yield line, n_lines, text
            line, text = line + n_lines, ""
        elif len(text) - quote > 2 * limits.MAX_CELL_CHARACTERS:
            raise cell_too_long(line + text.count("\n", 0, quote))
    if quote is not None:
        if "\n" in text[quote:].rstrip("\n"):
            raise unclosed_quote(line + text.count("\n", 0, quote))
        yield line, text.count("\n") + (not text.endswith("\n")), text


def sniff_dialect(sample: str, separator: str | None, preferred: str | None) -> Dialect:
    """Choose the separator that splits the most rows, and splits them alike."""
    start = sample[:2_000]
    if separator is None and "," in start and re.fullmatch(_ONE_COLUMN_OF_DECIMAL_COMMAS, start):
        separator = ";"
    if separator is None:
        candidates = dict.fromkeys((preferred or "") + _CANDIDATES)
        scores = {mark: _evenness(sample, _dialect(sample, mark)) for mark in candidates}
        best = max(scores, key=scores.__getitem__)
        separator = best if scores[best][0] else " " if _is_aligned_by_spaces(sample) else ","
    return _dialect(sample, separator)


def _is_aligned_by_spaces(sample: str) -> bool:
    lines = (line for line in sample.split("\n", 50)[:50] if line.strip())
    header, *rows = [re.findall(r'"[^"]*"|\S+', line) for line in lines] or [[]]
    if len(rows) < 2 or len(set(map(len, rows))) > 1 or len(header) < 2:
        return False
    # R quotes its text, and writes no name over its row names.
    n_unnamed = len(rows[0]) - len(header)
    is_from_r = all(name.startswith('"') for name in header) and n_unnamed in (0, 1)
    is_even = len(header) == len(rows[0]) and any(map(is_value, rows[-1]))
    return is_from_r or (is_even and not any(map(is_value, header)))


def _dialect(sample: str, separator: str) -> Dialect:
    """Detect the style of quoting, given the separator."""
    mark = re.escape(separator)
    return Dialect(
        separator,
        space_before_quotes=separator == " "
        or bool(re.search(rf'{mark} +"[^"\n]+" *(?:{mark}|\n)', sample)),
        backslash_escapes=bool(re.search(rf'\\"[^{mark}\n"]', sample))
        and not re.search(rf'[^{mark}\n\\"]""[^"]', sample),
    )


def _evenness(sample: str, dialect: Dialect) -> tuple[int, int]:
    """Score a dialect by how many rows it splits alike, and then by how few quotes it leaves."""
    if dialect.separator not in sample:
        return 0, 0
    try:
        rows = [cells for _, _, cells in islice(dialect.rows(sample), 300) if cells]
    except EmbedderError:
        return 0, 0
    rows = [cells for cells in rows if not cells[0].startswith("# ")] or rows or [[""]]
    # Only an unbroken run of split rows counts. Otherwise titles with commas, and rows with decimal
    # commas below a header that has none, would add up to a win for the comma.
    runs = (list(run) for is_split, run in groupby(map(len, rows), lambda n: n > 1) if is_split)
    longest = max(runs, key=len, default=[])
    n_split = sum(len(cells) > 1 for cells in rows)
    is_one_column = len(rows[0]) == 1 and len(longest) < 3 and n_split < len(rows) / 3
    if not longest or is_one_column:
        return 0, 0
    # The wrong separator leaves the right one, and its quotes, inside the cells.
    leftovers = sum(cell.count('"') for cells in rows for cell in cells)
    return len(longest) + max(Counter(longest).values()), -leftovers


def cell_too_long(line: int) -> EmbedderError:
    return EmbedderError(
        f"The limit is {limits.MAX_CELL_CHARACTERS:,} characters in a cell, and one on line "
        f"{line:,} is longer. Shorten it, or close the quotation mark if one is left open."
    )


def unclosed_quote(line: int) -> EmbedderError:
    return EmbedderError(
        f"A quotation mark opens a cell on line {line:,} and does not close it, so the rows "
        "below would be lost. Close or remove it."
    )
