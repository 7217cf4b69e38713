"""A sheet reads the same in every format of workbook."""

import io
import re
import zipfile
from datetime import timedelta

import openpyxl
import pytest

from embedder.errors import EmbedderError
from embedder.runs.migration import reading_rules
from embedder.tables.reading import ReadOptions, Remembered, open_table, read_table, sheet_names
from tests.paths import FIXTURES
from tests.tables.reading.workbooks import Formatted, ods, xls, xlsb, xlsx, zipped

EVERY_FORMAT = pytest.mark.parametrize("write", [xlsx, xls, ods, xlsb])
# An empty row and column come first, so that a place counted from the first cell would be wrong.
SHARES = [
    [None],
    [None, "shop", "share", "points"],
    [None, "a", Formatted(0.05, "0%"), Formatted(0.5, '0.0"%"')],
    [None, "b", Formatted(0.125, "0.0%"), 2.5],
]
REGIONS = [
    [None],
    [None, "region", "shop", "sales"],
    [None, "North", "A", 5],
    [None, None, "B", 7],
    [None, "South", "C", 4],
    [None, None, "D", 9],
]
NORTH = (2, 3, 1)


def for_a_run_of_format_2(data):
    return open_table(
        data, ReadOptions(), remembered=Remembered(rules=reading_rules(2)), new_rows=True
    )


def regions(table):
    return list(table.to_frame()["region"].fillna(""))


@EVERY_FORMAT
def test_the_table_is_found_behind_a_cover_and_under_a_title(write):
    data = write([["Sales"], ["shop", "share"], ["007", 1.234], ["B", 0.05]])
    table = read_table(data, decimal=",")
    assert (sheet_names(data), table.options.header_row) == (["Cover", "Data"], 2)
    assert table.to_frame().to_dict("list") == {"shop": ["007", "B"], "share": [1.234, 0.05]}


@EVERY_FORMAT
def test_five_percent_is_five_and_a_quoted_sign_does_not_scale(write):
    table = read_table(write(SHARES))
    assert list(table.numbers("share")) == [5, 12.5]
    assert list(table.numbers("points")) == [0.5, 2.5]


@EVERY_FORMAT
def test_an_older_run_reads_percentages_as_it_learnt_them(write):
    shares = for_a_run_of_format_2(write(SHARES)).numbers("share")
    assert list(shares) == ([5, 12.5] if write is xlsx else [0.05, 0.125])


@EVERY_FORMAT
def test_a_merged_label_belongs_to_each_of_its_rows(write):
    assert regions(read_table(write(REGIONS, NORTH))) == ["North", "North", "South", ""]


@EVERY_FORMAT
def test_an_older_run_reads_merged_labels_as_it_learnt_them(write):
    second = "North" if write in (xlsx, xls) else ""
    assert regions(for_a_run_of_format_2(write(REGIONS, NORTH))) == ["North", second, "South", ""]


def test_durations_in_ods_are_seconds():
    worked = [["a", timedelta(hours=48, minutes=30)], ["b", timedelta(hours=30, seconds=10)]]
    table = read_table(ods([["shop", "worked"], *worked]))
    assert list(table.numbers("worked")) == [174_600, 108_010]


def test_repeated_cells_are_counted_before_they_are_made():
    with pytest.raises(EmbedderError, match="limit is 20,000,000 cells"):
        read_table(ods([[1] * 21], n_repeats=1_000_000))


def test_an_old_excel_workbook():
    table = read_table(FIXTURES / "inputs" / "old-excel.xls")
    assert (table.options.sheet, table.options.header_row) == ("Data", 3)
    assert list(table.labels("region")) == ["North", "North", "South"]
    assert list(table.numbers("sales")) == [10.5, 20, 31]
    assert str(table.dates("day")[2])[:10] == "2024-02-03"


MORNING = Formatted(45_323 + 9.5 / 24, "yyyy-mm-dd h:mm")
EVERY_KIND = [
    ["zip", "share", "flag", "when", "worked", "ratio", "count"],
    [Formatted(2826, "00000"), Formatted(1, "0%"), True, MORNING, None, 0.5, 1],
    [
        50667,
        Formatted(0.125, "0.0%"),
        1,
        Formatted(0.25, "h:mm"),
        Formatted(2, "[h]:mm"),
        "#DIV/0!",
        2,
    ],
]
AS_SHOWN = {
    "zip": ["02826", "50667"],
    "share": ["100%", "12.5%"],
    "flag": ["True", "1"],
    "when": ["2024-02-01 09:30:00", "06:00:00"],
    "worked": ["", 172_800],
    "ratio": [0.5, ""],
    "count": ["1", "2"],
}


def shown(table):
    return table.to_frame().astype(object).fillna("").to_dict("list")


def rewritten(data, pattern, replacement):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    part = "xl/worksheets/sheet2.xml"
    parts[part], n_changes = re.subn(pattern, replacement, parts[part])
    assert n_changes
    return zipped(parts)


def test_an_ordinary_xlsx_sheet_is_not_parsed_cell_by_cell(monkeypatch):
    data = xlsx(EVERY_KIND)
    assert shown(for_a_run_of_format_2(data)) == AS_SHOWN
    monkeypatch.delattr(openpyxl, "load_workbook")
    assert shown(read_table(data)) == AS_SHOWN


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (rb'<c (r="\w+") (s="\d+")', rb"<c \2 \1"),
        (rb'<c (r="\w+") (s="\d+") (t="n")', rb"<c \1 \3 \2"),
        (rb"</sheetData>", rb'<row r="2000"><c r="XFD2000" s="1"/></row></sheetData>'),
    ],
    ids=["style first", "style last", "a far coloured cell"],
)
def test_an_xlsx_sheet_reads_the_same_however_it_is_written(pattern, replacement):
    assert shown(read_table(rewritten(xlsx(EVERY_KIND), pattern, replacement))) == AS_SHOWN


def test_long_ids_in_xlsx_keep_every_digit():
    data = rewritten(xlsx([["id", "n"], [77, 1], [78, 2]]), b">77<", b">9007199254740993<")
    assert read_table(data).labels("id")[0] == "9007199254740993"


def test_a_date_before_1900_in_xlsx_is_no_time_of_day():
    born = [[name, Formatted(day, "yyyy-mm-dd")] for name, day in (("a", -363), ("b", 45_323))]
    assert list(read_table(xlsx([["name", "born"], *born])).labels("born")) == [
        "1899-01-01",
        "2024-02-01",
    ]
