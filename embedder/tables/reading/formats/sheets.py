"""Opens a workbook's sheets. calamine reads them, except that openpyxl reads unusual .xlsx."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, cached_property, partial
from itertools import islice
from typing import Any

from embedder.base import limits
from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.tables.reading.formats.formatting import (
    Formatting,
    FormattingOf,
    ods_formatting,
    xls_formatting,
)
from embedder.tables.reading.formats.grid import check_cell_count
from embedder.tables.reading.formats.sources import Source
from embedder.tables.reading.formats.xlsb import xlsb_formatting
from embedder.tables.reading.formats.xlsx import Survey, survey_sheet
from embedder.tables.reading.names import check_column_count

# These start at the sheet's first cell. An empty cell is "", and rows may differ in length.
Rows = list[Sequence[Any]]

_EXCEL_ROWS = 2**20
_LEAST_BYTES_IN_A_CELL = 15
_FORMATTING_READERS = {"ods": ods_formatting, "xls": xls_formatting, "xlsb": xlsb_formatting}


class Sheet:
    """One sheet, whose values come from calamine and whose formatting from `formatting_of`."""

    def __init__(self, workbook: Any, metadata: Any, formatting_of: FormattingOf) -> None:
        self.title, self._workbook, self._formatting_of = metadata.name, workbook, formatting_of
        self.is_visible = metadata.visible == type(metadata.visible).Visible

    @cached_property
    def _sheet(self) -> Any:
        return self._workbook.get_sheet_by_name(self.title, load_merged_cells=False)

    def top(self, n_rows: int) -> Rows:
        return self._sheet.to_python(skip_empty_area=False, nrows=n_rows)

    def read(self) -> tuple[Rows, Formatting]:
        last_row, last_column = self._sheet.end or (0, 0)
        self._check_span(last_row + 1, last_column + 1)
        return self._values(), self._formatting_of(self.title)

    def _values(self) -> Rows:
        return self._sheet.to_python(skip_empty_area=False)

    def _check_span(self, n_rows: int, n_columns: int) -> None:
        check_cell_count(n_rows * n_columns, quoted(self.title))
        if n_rows > _EXCEL_ROWS:
            raise EmbedderError(f"Sheet {quoted(self.title)} has more rows than a sheet can hold.")


class XlsxSheet(Sheet):
    """An .xlsx sheet, which is streamed with openpyxl where calamine does not suit it.

    openpyxl is ten times slower, but reads any sheet, and a row at a time.
    """

    def __init__(
        self,
        workbook: Any,
        metadata: Any,
        source: Source,
        streamed: Callable[[], Any],
        by_calamine: bool,
    ) -> None:
        super().__init__(workbook, metadata, lambda _: self._survey.formatting)
        self._source, self._streamed, self._by_calamine = source, streamed, by_calamine

    @cached_property
    def _survey(self) -> Survey:
        return survey_sheet(self._source, self.title)

    @property
    def _is_streamed(self) -> bool:
        return not (self._by_calamine and self._survey.suits_calamine)

    def top(self, n_rows: int) -> Rows:
        if not self._is_streamed:
            return super().top(n_rows)
        return [_values_of(cells) for cells in islice(self._stream(), n_rows)]

    def read(self) -> tuple[Rows, Formatting]:
        if not self._is_streamed:
            return super().read()
        rows: Rows = []
        surveyed, width = self._survey.formatting, 0
        formatting = Formatting(merged=surveyed.merged, unsaved=surveyed.unsaved)
        for row, cells in enumerate(self._stream()):
            rows.append(values := _values_of(cells))
            check_column_count(width := max(width, len(values)))
            self._check_span(len(rows), width if values else 0)
            for column, cell in enumerate(cells[: len(values)]):
                if cell.data_type == "n" and cell.number_format not in (None, "General"):
                    formatting.number_formats[column][row] = cell.number_format
        return rows, formatting

    def _values(self) -> Rows:
        return self._sheet.to_python(skip_empty_area=False, preserve_errors=True)

    def _stream(self) -> Iterator[Sequence[Any]]:
        sheet = self._streamed()[self.title]
        # Some programs write a wrong size for the sheet.
        sheet.reset_dimensions()
        return sheet.iter_rows()


def _values_of(cells: Sequence[Any]) -> list[Any]:
    """Return a row's values without the empty cells at its end, which may be only coloured."""
    values = ["" if cell.value is None else cell.value for cell in cells]
    while values and isinstance(values[-1], str) and not values[-1].strip():
        values.pop()
    return values


def _check_sizes(source: Source) -> None:
    """Refuse a workbook with too large a sheet, before minutes are spent on reading it.

    The size that a sheet declares may count cells that are only coloured, so where the file is
    large enough to matter, its values are counted.
    """
    with source.archive() as archive:
        for member in archive.filelist:
            is_large = member.file_size > _LEAST_BYTES_IN_A_CELL * limits.MAX_SHEET_CELLS
            if is_large and member.filename.startswith("xl/worksheets/"):
                n_cells = 0
                with archive.open(member) as file:
                    while chunk := file.read(2**22):
                        n_cells += sum(map(chunk.count, (b"</v>", b"</is>", b"</x:v>")))
                        check_cell_count(n_cells, source.name)


@contextmanager
def open_sheets(
    source: Source, *, xlsx_by_calamine: bool = True, check_all: bool = False
) -> Iterator[list[Sheet]]:
    """Open a workbook and give its sheets. `check_all` first checks each .xlsx sheet's size."""
    import openpyxl
    import python_calamine as calamine

    with source.open() as file, warnings.catch_warnings(), ExitStack() as opened:
        warnings.filterwarnings("ignore", module="openpyxl")

        @cache
        def streamed() -> Any:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return opened.enter_context(closing(book))

        try:
            sheet_of: Callable[..., Sheet]
            if source.format != "xlsx":
                sheet_of = partial(Sheet, formatting_of=_FORMATTING_READERS[source.format](source))
            else:
                sheet_of = partial(
                    XlsxSheet, source=source, streamed=streamed, by_calamine=xlsx_by_calamine
                )
                if check_all:
                    _check_sizes(source)
            with calamine.load_workbook(file) as book:
                grids = (s for s in book.sheets_metadata if s.typ == type(s.typ).WorkSheet)
                yield [sheet_of(book, metadata) for metadata in grids]
        except calamine.PasswordError:
            raise EmbedderError(
                f"{source.name} is protected by a password. Save a copy without one."
            ) from None
        except (EmbedderError, KeyboardInterrupt, SystemExit, GeneratorExit):
            raise
        # openpyxl has no error of its own for a damaged workbook, and calamine may panic.
        except BaseException as error:
            raise source.unreadable(error) from None
