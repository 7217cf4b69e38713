"""Reads the formatting that changes what a sheet's cells mean, which calamine does not give.

A cell shown as 5% is stored as 0.05, and a label that is merged down several rows is stored only in
the first. Rows and columns count from 0. The readers of .ods and .xls are here, and those of .xlsx
and .xlsb have modules of their own.
"""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from xml.parsers import expat

from embedder.tables.reading.formats.grid import check_cell_count
from embedder.tables.reading.formats.sources import Source

# A percent sign that is quoted or escaped in a format is only text, and does not scale.
PERCENT_FORMAT = re.compile(r'(?:"[^"]*"|\\.|[^"\\%])*%')
PADDED_FORMAT = re.compile("00+")

# A merged range is given by its column, its first row and its last row.
Span = tuple[int, int, int]
# Number formats are keyed by column, and then by row.
NumberFormats = defaultdict[int, dict[int, str]]


@dataclass
class Formatting:
    """The formatting of one sheet.

    It has the `number_formats` that matter, the cells that are `merged` down one column, and the
    addresses of the formulas whose value is `unsaved`.
    """

    number_formats: NumberFormats = field(default_factory=lambda: defaultdict(dict))
    merged: list[Span] = field(default_factory=list)
    unsaved: list[str] = field(default_factory=list)

    def add_percentages(self, cells: Iterable[tuple[int, int]]) -> None:
        for row, column in cells:
            self.number_formats[column][row] = "0%"


# It takes a sheet's title, so that a reader can skip the sheets that nobody asks for.
FormattingOf = Callable[[str], Formatting]


def ods_formatting(source: Source) -> FormattingOf:
    """Read the formatting of an .ods workbook, and check its number of cells.

    A small file can repeat one cell a million times, and calamine would create them all.
    """
    by_title = defaultdict[str, Formatting](Formatting)
    sheet = Formatting()
    n_earlier = n_cells = top = height = width = column = 0

    def visit(tag: str, given: dict[str, str]) -> None:
        nonlocal sheet, n_earlier, n_cells, top, height, width, column

        def number(of: str) -> int:
            return int(given.get(f"table:number-{of}", 1))

        if tag == "table:table":
            sheet = by_title[given.get("table:name", "")]
            n_earlier, height, width = n_cells, 0, 0
        elif tag == "table:table-row":
            top, height, column = height, height + number("rows-repeated"), 0
        elif tag.endswith("table-cell"):
            left, column = column, column + number("columns-repeated")
            if any("value" in attribute for attribute in given):
                width = max(width, column)
                check_cell_count(n_cells := n_earlier + height * width, source.name)
                if number("rows-spanned") > 1 and number("columns-spanned") == 1:
                    bottom = top + number("rows-spanned") - 1
                    sheet.merged += [(position, top, bottom) for position in range(left, column)]
            if given.get("office:value-type") == "percentage":
                sheet.add_percentages(product(range(top, height), range(left, column)))

    parser = expat.ParserCreate()
    parser.StartElementHandler = visit
    with source.archive() as archive, archive.open("content.xml") as file:
        parser.ParseFile(file)
    return by_title.__getitem__


def xls_formatting(source: Source) -> FormattingOf:
    """Return a function that reads the formatting of an .xls sheet with xlrd."""
    import xlrd

    # The file is opened only once a sheet is asked for, so that calamine detects a password first.
    @cache
    def opened() -> xlrd.Book:
        with source.open() as file:
            return xlrd.open_workbook(
                file_contents=file.read(),
                formatting_info=True,
                ragged_rows=True,
                on_demand=True,
                logfile=io.StringIO(),
            )

    def formatting_of(title: str) -> Formatting:
        book = opened()
        sheet = book.sheet_by_name(title)
        formats = (book.format_map.get(style.format_key) for style in book.xf_list)
        percent_styles = {
            index
            for index, entry in enumerate(formats)
            if entry and PERCENT_FORMAT.match(entry.format_str)
        }
        percentages = {
            (row, column)
            for row in range(sheet.nrows)
            for column in range(sheet.row_len(row))
            if sheet.cell_xf_index(row, column) in percent_styles
        }
        # xlrd's ranges stop one past their last row and column.
        merged = [
            (left, top, below - 1)
            for top, below, left, beside in sheet.merged_cells
            if beside == left + 1
        ]
        formatting = Formatting(merged=merged)
        formatting.add_percentages(percentages)
        return formatting

    return formatting_of
