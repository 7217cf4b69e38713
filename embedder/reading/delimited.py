"""Reading a CSV file as blocks of text columns."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, TextIO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from embedder.errors import EmbedderError
from embedder.reading.cells import TextCells, from_strings
from embedder.reading.footer import NOTE
from embedder.reading.grid import Grid, header_notes
from embedder.reading.header import SAMPLE_ROWS, Row, find_header, usual_length
from embedder.reading.names import check_column_count
from embedder.reading.options import SEPARATOR_NAMES, ReadOptions
from embedder.reading.records import read_lines, sniff_dialect, whole_rows
from embedder.reading.wording import counted, quoted

_SAMPLE_CHARACTERS = 2**18
_BLOCK_CHARACTERS = 2**22


class DelimitedText:
    """Works out the layout from the first lines; `blocks` then reads the rest."""

    def __init__(
        self, name: str, stream: TextIO, options: ReadOptions, remembered: Mapping[str, Any]
    ) -> None:
        sample = read_lines(stream, _SAMPLE_CHARACTERS).removeprefix("\ufeff")
        if "\0" in sample:
            raise EmbedderError(
                f"{name} is not {options.encoding} text: it holds zero bytes. "
                "Save the table as CSV, or set the encoding (--encoding)."
            )
        separator = options.separator
        if declared := re.match(r'(?i)"?sep=([ -!#-~\t])"?[,;\t]*\n', sample):
            separator = separator or declared[1]
            sample = sample[declared.end() - 1 :]
        self._stream = stream
        self._dialect = sniff_dialect(sample, separator, remembered.get("separator"))
        self._n_short_rows = self._n_comments = 0
        header, header_row, above = self._find_layout(name, sample, options.header_row, remembered)
        self._start = "".join(sample.split("\n", self._first_line - 1)[self._first_line - 1 :])
        self.options = replace(options, separator=self._dialect.separator, header_row=header_row)
        mark = SEPARATOR_NAMES.get(self._dialect.separator, quoted(self._dialect.separator))
        self.grid = Grid(header, cautious=bool(remembered))
        self.grid.notes += [
            f"Read as {options.encoding} text, with the {mark} as separator.",
            *header_notes(above, header_row, "line"),
        ]

    def _find_layout(
        self, name: str, sample: str, header_row: int | None, remembered: Mapping[str, Any]
    ) -> tuple[Row, int, list[Row]]:
        records = list(islice(self._dialect.rows(sample), SAMPLE_ROWS + (header_row or 0)))
        rows = [cells for _, _, cells in records]
        if not any(cell.strip() for row in rows for cell in row):
            raise EmbedderError(f"{name} is empty. It needs a header and some rows.")
        check_column_count(max(len(_without_padding(row)) for row in rows))
        if header_row is None:
            first, has_header = find_header(rows, remembered)
        else:
            first = next((n for n, record in enumerate(records) if record[1] > header_row), -1)
            has_header = header_row > 0
            if has_header and (first < 0 or not _without_padding(rows[first])):
                raise EmbedderError(
                    f"The header row must hold the column names, but {name} has none on line "
                    f"{header_row}. Choose another line (--header-row)."
                )
        line, next_line, header = records[first]
        self._first_line = next_line if has_header else line
        body = rows[first + has_header :]
        length = usual_length(body)
        if not has_header:
            return [""] * max(length, len(header)), 0, rows[:first]
        if header[0].startswith("# ") and not self._is_number_sign(header[0]):
            header = [header[0][2:], *header[1:]]
        if length > len(header):
            header = self._widened(header, body, length, line)
        return header, line, rows[:first]

    @staticmethod
    def _is_number_sign(name: str) -> bool:
        return bool(re.match(r"# +(of\b|$)", name))

    def _widened(self, header: Row, body: list[Row], length: int, line: int) -> Row:
        """Fit a header to rows that are longer than it."""
        if not any(cell.strip() for row in body for cell in row[len(header) : length]):
            return header + [""] * (length - len(header))
        row_names = [row[0] for row in body if len(row) == length]
        is_even = all(len(row) == length for row in body[:-1] if row)
        if length == len(header) + 1 and is_even and len(set(row_names)) == len(row_names) > 1:
            # R writes no name over its row names, and quotes them.
            if all(name == str(n) for n, name in enumerate(row_names, start=1)):
                return ["", *header]
        return header

    def blocks(self) -> Iterator[list[TextCells]]:
        blocks = whole_rows(
            self._start, self._stream, self._dialect, self._first_line, _BLOCK_CHARACTERS
        )
        yield self._columns([])
        for line, text in blocks:
            columns = self._even_block(text)
            n_lines = text.count("\n") + (not text.endswith("\n"))
            if columns is None or len(columns[0]) < n_lines:
                self._dialect.check_quotes(text, line)
            yield columns or self._uneven_block(text, line)
        if self._n_comments:
            self.grid.notes.append(f"Left out {counted(self._n_comments, 'comment line')}.")
        if self._n_short_rows:
            self.grid.notes.append(
                f"Filled out {counted(self._n_short_rows, 'short row')} with blanks."
            )

    def _even_block(self, text: str) -> list[TextCells] | None:
        """The fast way, for a block in which every row has as many cells as the header."""
        dialect = self._dialect
        ends_in_quotes = not text.endswith("\n") and dialect.open_quote(text) is not None
        if dialect.space_before_quotes or dialect.backslash_escapes or ends_in_quotes:
            return None
        names = [str(position) for position in range(len(self.grid.header))]
        data = text.encode(errors="replace")
        try:
            block = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                arrow_csv.ParseOptions(
                    delimiter=dialect.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=self._skips_empty_lines,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        return [from_strings(column.combine_chunks()) for column in block.columns]

    @property
    def _skips_empty_lines(self) -> bool:
        """Where rows of blanks are kept, an empty line must not pass for one."""
        return self.grid.cautious and len(self.grid.header) > 1

    def _uneven_block(self, text: str, first_line: int) -> list[TextCells]:
        width = len(self.grid.header)
        n_named = len(_without_padding(self.grid.header))
        rows = []
        last_line = 0 if text.endswith("\n") else first_line + text.count("\n")
        for line, next_line, cells in self._dialect.rows(text, first_line):
            if len(cells) <= 1 and not "".join(cells).strip():
                if not self._skips_empty_lines:
                    rows.append([])
            elif len(cells) != width and re.match("# " if len(cells) > 1 else r"#\D", cells[0]):
                self._n_comments += 1
            elif len(cells) != width and NOTE.match(cells[0]):
                rows.append([self._dialect.separator.join(_without_padding(cells))])
            elif len(cells) > width and len(_without_padding(cells)) > width:
                raise EmbedderError(
                    f"Line {line:,} has {len(cells)} cells, but the header has {width}: "
                    f"{quoted(self._dialect.separator.join(cells))}. Put quotes around cells that "
                    "hold the separator, or set the separator (--separator) or the header row "
                    "(--header-row)."
                )
            elif next_line - 1 == last_line and self._is_cut(text, len(cells) < n_named):
                self.grid.notes.append(f"Left out the last row (line {line:,}): it is cut short.")
            else:
                self._n_short_rows += 1 < len(cells) < n_named
                rows.append(cells)
        return self._columns(rows)

    def _is_cut(self, text: str, is_short: bool) -> bool:
        if self.grid.cautious:
            return False
        return (is_short and not self._n_short_rows) or self._dialect.open_quote(text) is not None

    def _columns(self, rows: list[Row]) -> list[TextCells]:
        return text_columns(rows, len(self.grid.header))


def text_columns(rows: list[Row], width: int) -> list[TextCells]:
    return [
        from_strings(pa.array([row[n] if n < len(row) else "" for row in rows], pa.string()))
        for n in range(width)
    ]


def _without_padding(row: Row) -> Row:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]
