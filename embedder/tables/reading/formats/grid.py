"""The `Grid` that every format's reader gives, and rough tests of what a raw cell looks like."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from embedder.base import limits
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import MISSING_MARKERS, Cells, as_text, from_strings
from embedder.tables.reading.options import Origin

Row = list[str]
Named = dict[str, Cells]
Blocks = Iterable[Sequence[Cells]]
TOP_ROWS = 300
_VALUE = re.compile(
    r"(?:[-+−(]?[$€£¥]? ?[-+−(]?[.,]?\d[\d.,'’\s:/T+Z年月日-]*(?:[eE][-+]?\d+)? ?[%€$KM円元)]?\)?"
    r"|(?:\d{1,2}[ -])?(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .-]+\d[\d ,:]*"
    r")(?:(?<=:\d\d) ?(?i:[ap]m))?"
)
NOTE = re.compile(
    r"(?i)\s*(?:(?:data )?sources?|(?:foot)?notes?|quellen?|hinweise?|anmerkung(?:en)?|stand"
    r"|fuentes?|notas?|fonte|bron|remarks?|legend|(?:last )?updated|generated|exported)\s*[:：]"
    r"|\s*(?:(?:generated|exported|printed|downloaded|created) (?:on|by|at|from) |end of \w+"
    r"|©|\(c\) |copyright\b|※|[*†‡]+ ?\w+ \w|# |_{3}|`{3}|[(\[]?\d{1,2}[.)\]] \w+ \w"
    r"|(?:foot)?notes$|\(?\d+ rows?(?: affected| selected| in set.*)?\)?\.?$"
    r"|[(（]?(?:注|資料|出典|出所|備考|备注|数据来源|资料来源|来源)\d?[)）:：\s])"
)


@dataclass
class Grid:
    """A source's cells, with notes on how they were read. Each block is a list of columns.

    A format that stores its `header` has no other rows than the table's. A format that is laid out
    for people gives its `top` rows, in which the header is then found, and the `lines` that they
    start on.
    """

    name: str
    notes: list[str] = field(default_factory=list)
    header: Row | None = None
    blocks: Blocks = ()
    top: list[Row] = field(default_factory=list)
    lines: Sequence[int] = ()
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    origin: Origin | None = None
    is_xlsx: bool = False
    # These are decisions for a run to remember, keyed by a field of `Remembered` and a column.
    settled: dict[tuple[str, str], str] = field(default_factory=dict)

    def below(self, header: Row, first: int, *, new_rows: bool) -> Blocks:
        """Return the rows from `top[first]` on, as wide as the header, in at least one block."""
        return self.blocks

    def all_rows(self) -> Iterator[Row]:
        """Yield every row as text, a header that the file does not store as such included."""
        width = len(self.header or max(self.top, key=len, default=[]))
        for block in self.below([""] * width, 0, new_rows=False):
            columns = (as_text(cells).to_arrow().fill_null("").to_pylist() for cells in block)
            yield from map(list, zip(*columns, strict=True))

    def finished(self, columns: Named) -> tuple[Named, Named]:
        """Return a cleaned batch's columns as they are read, and any that are stored otherwise."""
        return columns, {}


def check_cell_count(n_cells: int, name: str) -> None:
    if n_cells > limits.MAX_SHEET_CELLS:
        raise EmbedderError(
            f"The limit is {limits.MAX_SHEET_CELLS:,} cells in a sheet, and {name} spans more. "
            "Save it as CSV."
        )


def is_value(cell: str) -> bool:
    """Return whether a trimmed cell looks like a number or a date."""
    return len(cell) < 40 and _VALUE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Return whether a trimmed cell is text other than a number, a date or a missing marker."""
    return cell.lower() not in MISSING_MARKERS and not is_value(cell)


def without_padding(row: Row) -> Row:
    """Return the row without the blank cells at its end."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def text_columns(rows: list[Row], width: int) -> list[Cells]:
    """Transpose rows into `width` columns, filling out short rows with blanks."""
    return [
        from_strings(pa.array([row[n] if n < len(row) else "" for row in rows], pa.string()))
        for n in range(width)
    ]
