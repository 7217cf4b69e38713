"""A few rows to predict are read as the training file was, unless they show otherwise."""

import pandas as pd
import pytest

from embedder.reading import ReadOptions, Remembered, open_table, read_table

TRAINING = """売上の一覧;;
日付;Shop;Amount
13/02/2024;東京本店;1.234,5
14/02/2024;大阪支店;20,25
""".encode("cp932")


@pytest.fixture(scope="module")
def remembered():
    table = read_table(TRAINING, encoding="cp932", keep_case=True)
    return Remembered.model_validate_json(table.choices(table.columns).model_dump_json())


def reading(source, remembered, **options):
    table = open_table(source, ReadOptions(**options), remembered=remembered)
    return str(table.dates("日付")[0])[:10], table.labels("Shop")[0], table.numbers("Amount")[0]


def test_choices_hold_no_cells(remembered):
    assert remembered.decimal == {"Amount": ","}
    assert remembered.date_order == {"日付": "dmy"}
    assert "東京" not in remembered.model_dump_json()


def test_what_is_open_is_read_as_in_training(remembered):
    new = "日付;shop;AMOUNT \n01/02/2024;京;1.234\n".encode("cp932")
    frame = pd.DataFrame({"日付": ["01/02/2024"], "Shop": ["京"], "Amount": ["1.234"]})
    for source in (new, frame, read_table(frame)):
        assert reading(source, remembered) == ("2024-02-01", "京", 1234)
        assert open_table(source, ReadOptions(), remembered=remembered).options.keep_case
    assert reading(new, remembered, date_order="mdy", decimal=".") == ("2024-01-02", "京", 1.234)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_in_another_form_is_read_in_its_own(remembered, encoding):
    new = "Amount,日付,Shop\n1.234,2024-01-02,京\n".encode(encoding)
    assert reading(new, remembered) == ("2024-01-02", "京", 1.234)


def test_rows_with_blanks_are_all_kept(remembered):
    new = "Shop,日付,Amount\n,,\nA,,\n\nB,,1\nTotal,,7\n,,\nA shop with a very long name,,\nC"
    table = open_table(new.encode(), ReadOptions(), remembered=remembered, new_rows=True)
    shops = ["", "A", "B", "Total", "", "A shop with a very long name", "C"]
    assert list(table.to_frame()["Shop"].fillna("")) == shops


def test_short_years_stay_first():
    training = read_table(b"day,n\n24/03/01,1\n24/03/29,2\n", date_order="ymd")
    new = open_table(b"day\n24/04/15\n", ReadOptions(), remembered=training.choices(["day"]))
    assert str(new.dates("day")[0])[:10] == "2024-04-15"
