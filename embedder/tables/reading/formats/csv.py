"""Reads a CSV file as a grid.

Arrow parses the blocks in which every row is as long as the header. Other blocks are parsed row by
row in Python.
"""

import re
import zlib
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa
from pyarrow import csv

from embedder.base.notes import Note, Remedy
from embedder.base.text import counted, quoted
from embedder.tables.reading.cells import Cells, from_strings
from embedder.tables.reading.cleanup.left_out import LeftOutNote
from embedder.tables.reading.formats.csv_dialect import sniff_dialect, whole_rows
from embedder.tables.reading.formats.decoding import (
    BLOCK_BYTES,
    CUT_CHARACTER,
    Encoding,
    decoded,
    find_encoding,
)
from embedder.tables.reading.formats.grid import (
    NOTE,
    TOP_ROWS,
    Grid,
    Row,
    text_columns,
    without_padding,
)
from embedder.tables.reading.formats.sources import Source
from embedder.tables.reading.options import SEPARATOR_NAMES, ReadOptions, Remembered, refusal

_SAMPLE_CHARACTERS = 2**18
_MOST_CELLS_IN_A_BLOCK = 2**25
_LAYOUT_ACTIONS = {"separator": "Check the separator", "header_row": "Check the header row"}


class TextGrid(Grid):
    """A delimited text file, whose encoding and dialect are detected from its start."""

    def __init__(self, source: Source, options: ReadOptions, remembered: Remembered) -> None:
        with source.unpacked() as file:
            source.check_is_text(file.read(1024))
        chosen = options.encoding
        detected = Encoding(chosen) if chosen else find_encoding(source, remembered.encoding)
        encoding = detected.name
        super().__init__(source.name, encoding=encoding)
        self._rest = decoded(source, encoding)
        text, separator = next(self._rest).removeprefix("\ufeff"), options.separator
        # A few zero bytes are the padding of fixed-width cells; UTF-16 has them everywhere.
        if text.count("\0") > len(text) / 10:
            fact = f"{self.name} is not {encoding} text: it holds zero bytes. Save it as CSV."
            raise refusal(fact, encoding="If it is text, set the encoding")
        if declared := re.match(r'(?i)"?sep=([ -!#-~\t])"?[,;\t]*\n', text):
            text, separator = text[declared.end() - 1 :], separator or declared[1]
        sample = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
        self._start, self._dialect = text, sniff_dialect(sample, separator, remembered.separator)
        self.separator = self._dialect.separator
        top = list(islice(self._dialect.rows(sample), TOP_ROWS + (options.header_row or 0)))
        self.top, self.lines = [row for _, _, row in top], [1, *(end for _, end, _ in top)]
        if source.format != "text":
            self.notes.append(f"Unpacked a {source.format} file.")
        mark = SEPARATOR_NAMES.get(self.separator, quoted(self.separator))
        self.notes.append(f"Read as {encoding} text, with the {mark} as separator.")
        self.notes += detected.notes()

    def below(self, header: Row, first: int, *, new_rows: bool) -> Iterator[list[Cells]]:
        self._header, self._new_rows, self._n_short, self._n_comments = header, new_rows, 0, 0
        # In a file of rows to predict, ",," is a row of blanks and stays. An empty line is no row.
        self._skips_empty_lines = new_rows and len(header) > 1
        if len(header) == 1 and re.search("[,;\t|~^#:]", header[0]):
            remedy = Remedy("If it should have more, set the separator", "separator")
            fact = "The table has one column, as when whole lines are in quotation marks."
            self.notes.append(Note(fact, "one-column", remedy))
        n_above = self.lines[first] - 1
        texts = filter(None, chain(self._start.split("\n", n_above)[n_above:], self._rest))
        yield text_columns([], len(header))
        for line, n_lines, text in whole_rows(texts, self._dialect, n_above + 1):
            could_be_even = n_lines * (len(header) - 1) <= 2 * len(text)
            columns = self._even_block(text) if could_be_even else None
            if columns is None or len(columns[0]) < n_lines:
                self._dialect.check_quotes(text, line)
            yield columns or self._uneven_block(text, line)
        if self._n_comments:
            self.notes.append(LeftOutNote(f"Left out {counted(self._n_comments, 'comment line')}."))
        if self._n_short:
            self.notes.append(f"Filled out {counted(self._n_short, 'short row')} with blanks.")

    def all_rows(self) -> Iterator[Row]:
        for line, _, text in whole_rows(chain([self._start], self._rest), self._dialect, 1):
            yield from (cells for _, _, cells in self._dialect.rows(text, line))

    def _even_block(self, text: str) -> list[Cells] | None:
        """Parse a block quickly with Arrow, or return None if its rows are not all regular."""
        dialect = self._dialect
        if dialect.space_before_quotes or dialect.backslash_escapes or self._breaks_off(text):
            return None
        names = [str(position) for position in range(len(self._header))]
        data = text.encode(errors="replace")
        reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1)
        parsing = csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=True)
        parsing.ignore_empty_lines = self._skips_empty_lines
        converting = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        try:
            block = csv.read_csv(pa.BufferReader(data), reading, parsing, converting)
        except pa.ArrowInvalid:
            return None
        return [from_strings(column.combine_chunks()) for column in block.columns]

    def _uneven_block(self, text: str, first_line: int) -> list[Cells]:
        """Parse a block row by row, allowing for comments, notes and short rows."""
        width, join = len(self._header), self._dialect.separator.join
        n_named = len(without_padding(self._header))
        records = list(self._dialect.rows(text, first_line))
        last_full = max((line for line, _, cells in records if len(cells) == width), default=0)
        last_line = 0 if text.endswith("\n") else first_line + text.count("\n")
        rows: list[Row] = []
        for line, next_line, cells in records:
            is_uneven = len(cells) != width
            if len(cells) <= 1 and not "".join(cells).strip():
                if not self._skips_empty_lines and (width == 1 or rows[-1:] != [[]]):
                    rows.append([])
            elif is_uneven and re.match("# " if len(cells) > 1 else r"#\D", cells[0]):
                self._n_comments += 1
            elif is_uneven and line > last_full and _is_note(cells, rows[-1:] == [[]]):
                rows.append([join(without_padding(cells))])
            elif len(cells) > width and len(without_padding(cells)) > width:
                raise refusal(
                    f"Line {line:,} has {len(cells)} cells, but the header has {width}: "
                    f"{quoted(join(cells))}. Put quotes around cells that hold the separator.",
                    **_LAYOUT_ACTIONS,
                )
            elif next_line - 1 == last_line and self._is_cut(text, len(cells) < n_named):
                fact = f"Left out the last row (line {line:,}): it is cut short."
                self.notes.append(LeftOutNote("Left out 1 row that is cut short.", fact))
            else:
                self._n_short += len(cells) < n_named and (len(cells) > 1 or line < last_full)
                rows.append(cells)
        if len(rows) * width > _MOST_CELLS_IN_A_BLOCK:
            fact = (
                f"The header has {width:,} cells, but most rows from line {first_line:,} have few."
            )
            raise refusal(fact, **_LAYOUT_ACTIONS)
        return text_columns(rows, width)

    def _is_cut(self, text: str, is_short: bool) -> bool:
        """Return whether the file's last row was cut short. A row to predict never is."""
        return not self._new_rows and ((is_short and not self._n_short) or self._breaks_off(text))

    def _breaks_off(self, text: str) -> bool:
        """Return whether the text ends inside a character or a quoted cell."""
        if text.endswith("\n"):
            return False
        return text.endswith(CUT_CHARACTER) or self._dialect.open_quote(text) is not None


def _is_note(cells: Row, is_below_gap: bool) -> bool:
    """Return whether a line below the last full row is a sentence that the separator splits."""
    is_prose = all(cell.startswith(" ") for cell in cells[1:]) and " " in cells[0]
    return bool(NOTE.match(cells[0])) or (is_below_gap and is_prose)


def text_size(source: Source) -> tuple[int, int]:
    """Estimate the number of cells and of unpacked bytes from the start of the file."""
    with source.unpacked() as file:
        head = file.read(BLOCK_BYTES)
    if len(head) < BLOCK_BYTES:
        return 0, len(head)
    n_packed = len(head if source.format == "text" else zlib.compress(head))
    n_cells = max(head.count(mark) for mark in b",;\t|") + head.count(b"\n")
    return n_cells * source.size // n_packed, len(head) * source.size // n_packed
