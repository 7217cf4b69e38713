"""Small files after faults in published ones, each with its right reading."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from embedder.tables.reading import AmbiguousColumn, BadCells, ReadOptions, open_table, read_table
from tests.paths import FIXTURES

INPUTS = FIXTURES / "inputs"


def day_range(table, column):
    days = table.dates(column).astype("datetime64[D]")
    return str(days.min()), str(days.max())


def test_titles_semicolons_and_decimal_commas():
    table = read_table(INPUTS / "title-semicolon.csv")
    assert (len(table), table.options.header_row, table.options.separator) == (6, 4, ";")
    assert list(table.labels("Filiale").categories) == ["Görlitz", "Köln", "München"]
    assert list(table.labels("PLZ").categories) == ["02826", "50667", "80331"]
    assert_array_equal(table.numbers("Umsatz"), [1204.5, 987.25, 2310, 1002.75, 1480.1, 2055.9])
    assert day_range(table, "Datum") == ("2024-03-01", "2024-03-16")
    assert table.notes[0] == "Read as windows-1252 text, with the semicolon as separator."


def test_na_is_a_region_but_not_a_number():
    table = read_table(INPUTS / "na-is-a-region.csv")
    regions = table.labels("region")
    assert ((regions == "NA").sum(), regions.isna().sum()) == (3, 1)
    assert np.isnan(table.numbers("units")).sum() == 2


def test_cp932():
    table = read_table(INPUTS / "cp932.csv")
    assert set(table.labels("店舗")) == {"東京本店", "大阪支店", "札幌支店"}
    assert_array_equal(table.numbers("売上（円）"), [12000, 9800, 21500, np.nan, 10100, 15300])


def test_gbk_with_empty_line_and_columns():
    table = read_table(INPUTS / "gbk.csv")
    assert (len(table), table.columns) == (6, ["城市", "类别", "销量"])


def test_utf16_with_money():
    table = read_table(INPUTS / "utf16-tab-money.csv")
    assert table.columns == ["Area", "Month", "Price", "Change"]
    assert_array_equal(table.numbers("Price"), [1250, 980.5, 1310, -20])
    assert_array_equal(table.numbers("Change"), [3.5, -1.2, 4.8, np.nan])
    assert day_range(table, "Month") == ("2021-03-01", "2021-04-01")


def test_the_last_rows_settle_the_date_order():
    table = read_table(INPUTS / "day-first-late.csv")
    assert day_range(table, "date") == ("2023-02-01", "2023-02-14")
    assert day_range(table.take([0, 1]), "date") == ("2023-02-01", "2023-02-02")


def test_ambiguous_dates_are_never_guessed():
    path = INPUTS / "day-or-month.csv"
    with pytest.raises(AmbiguousColumn, match=r"\"date\".*01/02/2023.*date_order='dmy'"):
        read_table(path).dates("date")
    assert day_range(read_table(path, date_order="dmy"), "date") == ("2023-02-01", "2023-08-07")
    assert day_range(read_table(path, date_order="mdy"), "date") == ("2023-01-02", "2023-07-08")


def test_total_row():
    table = read_table(INPUTS / "total-row.csv")
    assert_array_equal(table.numbers("sales"), [10, 20, 30, 40])
    assert 'Left out 1 total row: "Total".' in table.notes


def test_awkward_labels():
    table = read_table(INPUTS / "awkward-labels.csv")
    assert table.columns == ["item (kind)", "size, cm", "item (kind) (2)", "y/x"]
    assert list(table.labels("item (kind)"))[:2] == ["=1+1", '<a href="x">link</a>']


@pytest.mark.parametrize(
    ("name", "n_rows", "columns"),
    [
        ("numbering-row-with-label.csv", 5, ["Lager", "Ort", "Paletten", "Fläche (m²)", "Wert"]),
        (
            "survey-two-row-header.csv",
            6,
            [
                "Respondent ID",
                "Start Date",
                "Which site do you work at? Response",
                "Which site do you work at? Other (please specify)",
                "How would you rate the canteen? Food",
                "How would you rate the canteen? Prices",
                "Hours a week Open-Ended Response",
            ],
        ),
        (
            "three-row-header.xlsx",
            5,
            ["Region", "Sales 2023 Shop", "Sales 2023 Web", "Sales 2024 Shop", "Sales 2024 Web"],
        ),
        ("total-is-a-customer.csv", 5, ["customer", "region", "litres"]),
    ],
)
def test_where_the_table_starts_and_ends(name, n_rows, columns):
    table = read_table(INPUTS / name)
    assert (len(table), table.columns) == (n_rows, columns)
    again = open_table(INPUTS / name, ReadOptions(), remembered=table.choices(columns[-2:]))
    assert (len(again), again.columns) == (n_rows, columns)


def test_a_date_with_its_hour():
    moments = read_table(INPUTS / "date-hour.csv").dates("Date + hour")
    assert (str(moments.min()), str(moments.max())) == (
        "2024-05-01T00:00:00",
        "2024-05-03T23:00:00",
    )


def test_times_of_day():
    moments = read_table(INPUTS / "clock-times.csv").dates("leaves")
    assert (str(moments.min())[11:], str(moments.max())[11:]) == ("05:00:00", "19:11:00")


def test_a_workbooks_durations():
    table = read_table(INPUTS / "durations.xlsx")
    minutes = table.numbers("time on task") / 60
    assert (minutes.min(), minutes.max()) == (20, 2900)
    assert 'Column "time on task": durations were read in seconds.' in table.notes


def test_births_are_in_the_past():
    table = read_table(INPUTS / "birth-two-digit-year.csv")
    assert day_range(table, "born") == ("1958-03-25", "2003-05-19")
    assert day_range(table, "joined") == ("2021-01-14", "2024-09-16")
    assert "century: 1958 to 2003" in table.column_notes("born", "date")[-1]


def test_percentages_settle_the_decimal_mark():
    closes = read_table(INPUTS / "dots-settled-by-percent.csv").numbers("Fecho")
    assert_array_equal(closes, [101_250, 101_504, 101_100, 99_980])


def test_bad_cells_are_named_together_or_left_blank():
    with pytest.raises(BadCells, match=r"row 5: .17/032024.*row 10: .undisclosed.*='blank'"):
        read_table(INPUTS / "one-bad-cell.csv").check({"day": "date", "takings": "numeric"})
    table = read_table(INPUTS / "one-bad-cell.csv", bad_cells="blank")
    assert len(table) == 16
    assert list(np.flatnonzero(np.isnat(table.dates("day")))) == [4]
    assert list(np.flatnonzero(np.isnan(table.numbers("takings")))) == [9]
    assert 'blank (row 10: "undisclosed")' in table.column_notes("takings", "numeric")[-1]


def test_percentages_are_the_same_in_a_workbook():
    text, sheet = (read_table(INPUTS / f"percent.{suffix}") for suffix in ("csv", "xlsx"))
    assert list(sheet.numbers("discount")[:3]) == [5, 10, 25]
    assert sheet.to_frame().equals(text.to_frame())


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("pounds-1252.csv", "£2.50"),
        ("square-metres-1252.csv", "Area (m²)"),
        ("portuguese-1252.txt", "Referência"),
    ],
)
def test_a_guessed_encoding_is_announced_and_the_right_one_is_a_choice_away(name, word):
    def texts(table):
        return [*table.columns, *table.to_frame().to_numpy().ravel()]

    guessed, right = read_table(INPUTS / name), read_table(INPUTS / name, encoding="windows-1252")
    (note,) = (n for n in guessed.notes if "is a guess" in n)
    assert f'"{texts(guessed)[texts(right).index(word)]}"' in note
    assert "windows-1252" in note and "cp932 for Japanese" in note
    assert not any("is a guess" in n for n in right.notes)
