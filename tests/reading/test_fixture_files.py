"""Small files after faults in published ones, each with its right reading."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from embedder.reading import AmbiguousColumn, read_table

INPUTS = Path(__file__).parents[1] / "fixtures" / "inputs"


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
    assert 'Left out the total row "Total" at the bottom.' in table.notes


def test_awkward_labels():
    table = read_table(INPUTS / "awkward-labels.csv")
    assert table.columns == ["item (kind)", "size, cm", "item (kind) (2)", "y/x"]
    assert list(table.labels("item (kind)"))[:2] == ["=1+1", '<a href="x">link</a>']
