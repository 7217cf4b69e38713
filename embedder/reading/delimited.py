"""Reading a CSV file as blocks of text columns."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TextIO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from embedder.errors import EmbedderError
from embedder.phrases import counted, quoted
from embedder.reading.cells import TextCells, from_strings
from embedder.reading.decoding import CUT_CHARACTER
from embedder.reading.footer import NOTE
from embedder.reading.grid import Grid, header_notes
from embedder.reading.header import Row
from embedder.reading.layout import find_layout, without_padding
from embedder.reading.options import SEPARATOR_NAMES, ReadOptions
from embedder.reading.records import read_lines, sniff_dialect, whole_rows

_SAMPLE_CHARACTERS = 2**18
_BLOCK_CHARACTERS = 2**22
_MOST_CELLS_IN_A_BLOCK = 8 * _BLOCK_CHARACTERS


class DelimitedText:
    """Works out the layout from the first lines; `blocks` then reads the rest."""

    def __init__(
        self, name: str, stream: TextIO, options: ReadOptions, remembered: Mapping[str, Any]
    ) -> None:
        sample = read_lines(stream, _SAMPLE_CHARACTERS).removeprefix("\ufeff")
        # A few zero bytes are the padding of fixed-width cells; UTF-16 has them everywhere.
        if sample.count("\0") > len(sample) / 10:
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
        layout = find_layout(name, sample, self._dialect, options.header_row, remembered)
        self._first_line = layout.first_line
        self._start = "".join(sample.split("\n", layout.first_line - 1)[layout.first_line - 1 :])
        separator = self._dialect.separator
        self.options = replace(options, separator=separator, header_row=layout.header_row)
        self.grid = Grid(layout.header, cautious=bool(remembered))
        self.grid.notes += [
            f"Read as {options.encoding} text, with the "
            f"{SEPARATOR_NAMES.get(separator, quoted(separator))} as separator.",
            *header_notes(layout.above, layout.header_row, "line"),
        ]
        if len(layout.header) == 1 and re.search("[,;\t|~^#:]", layout.header[0]):
            self.grid.notes.append(
                "The table has one column. If it should have more, set the separator "
                "(--separator), or remove the quotation marks around whole lines."
            )

    def blocks(self) -> Iterator[list[TextCells]]:
        blocks = whole_rows(
            self._start, self._stream, self._dialect, self._first_line, _BLOCK_CHARACTERS
        )
        yield self._columns([])
        for line, text in blocks:
            n_lines = text.count("\n") + (not text.endswith("\n"))
            could_be_even = n_lines * (len(self.grid.header) - 1) <= 2 * len(text)
            columns = self._even_block(text) if could_be_even else None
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
        if dialect.space_before_quotes or dialect.backslash_escapes or self._breaks_off(text):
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
        n_named = len(without_padding(self.grid.header))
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
                rows.append([self._dialect.separator.join(without_padding(cells))])
            elif len(cells) > width and len(without_padding(cells)) > width:
                raise self._overlong(line, cells)
            elif next_line - 1 == last_line and self._is_cut(text, len(cells) < n_named):
                self.grid.notes.append(f"Left out the last row (line {line:,}): it is cut short.")
            else:
                self._n_short_rows += len(cells) < n_named and (len(cells) > 1 or line < last_full)
                rows.append(cells)
        if len(rows) * width > _MOST_CELLS_IN_A_BLOCK:
            raise EmbedderError(
                f"The header has {width:,} cells, but most rows from line {first_line:,} have far "
                "fewer. Set the separator (--separator) or the header row (--header-row)."
            )
        return self._columns(rows)

    def _overlong(self, line: int, cells: Row) -> EmbedderError:
        return EmbedderError(
            f"Line {line:,} has {len(cells)} cells, but the header has {len(self.grid.header)}: "
            f"{quoted(self._dialect.separator.join(cells))}. Put quotes around cells that hold "
            "the separator, or set the separator (--separator) or the header row (--header-row)."
        )

    def _is_cut(self, text: str, is_short: bool) -> bool:
        if self.grid.cautious:
            return False
        return (is_short and not self._n_short_rows) or self._breaks_off(text)

    def _breaks_off(self, text: str) -> bool:
        """Whether the text ends inside a character or a quoted cell."""
        if text.endswith("\n"):
            return False
        return text.endswith(CUT_CHARACTER) or self._dialect.open_quote(text) is not None

    def _columns(self, rows: list[Row]) -> list[TextCells]:
        return text_columns(rows, len(self.grid.header))


def text_columns(rows: list[Row], width: int) -> list[TextCells]:
    return [
        from_strings(pa.array([row[n] if n < len(row) else "" for row in rows], pa.string()))
        for n in range(width)
    ]


def _is_note(cells: Row, is_below_gap: bool) -> bool:
    """Whether a line below the last full row is a sentence that the separator happens to split."""
    is_prose = all(cell.startswith(" ") for cell in cells[1:]) and " " in cells[0]
    return bool(NOTE.match(cells[0])) or (is_below_gap and is_prose)
