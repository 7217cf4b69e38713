"""Workbooks, Parquet, DataFrames and packed files, told apart by their content."""

import gzip
import io
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from embedder.errors import EmbedderError
from embedder.tables.reading import read_table, sheet_names
from tests.tables.reading.workbooks import zipped

CSV = b"shop,sales\nA,1\nB,2\n"


@pytest.mark.parametrize(
    "source",
    [
        gzip.compress(CSV),
        zipped({"a/t.csv": CSV, "__MACOSX/a/._t.csv": b"\0", "README.txt": b"hello"}),
        io.BytesIO(CSV),
        pd.read_csv(io.BytesIO(CSV)).to_parquet(),
    ],
    ids=["gzip", "zip", "file", "parquet"],
)
def test_the_content_tells_the_format(source):
    table = read_table(source, name="anything.xlsx")
    assert (list(table.labels("shop")), list(table.numbers("sales"))) == (["A", "B"], [1, 2])
    assert read_table(table) is table


def test_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Yearly report"])
    sheet = workbook.create_sheet("Data")
    sheet.append(["Sales by postcode"])
    sheet.append([None, "zip", "day", "sales"])
    sheet.append([None, 2826, datetime(2024, 2, 1), 1.234])
    sheet.append([None, 50667, datetime(2024, 2, 2, 9, 30), 2.125])
    sheet.append([None, 50667, None, "n/a"])
    sheet.append([None, "Total", None, 3.359])
    sheet["B3"].number_format = "00000"
    workbook.save(path := tmp_path / "report.csv")
    table = read_table(path, decimal=",")
    assert (sheet_names(path), table.options.sheet) == (["Sheet", "Data"], "Data")
    assert list(table.labels("zip")) == ["02826", "50667", "50667"]
    assert_array_equal(table.numbers("sales"), [1.234, 2.125, np.nan])
    assert str(table.dates("day")[1]) == "2024-02-02T09:30:00"
    assert read_table(path, sheet="sheet").columns == ["Yearly report"]
    with pytest.raises(EmbedderError, match=r'no sheet "Other". The sheets are "Sheet", "Data"'):
        read_table(path, sheet="Other")
    assert sheet_names(CSV) == []


@pytest.mark.parametrize("stored", [lambda frame: frame, pd.DataFrame.to_parquet])
def test_native_types(stored):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["L", None, "S"], ["S", "M", "L"], ordered=True),
            "id": pd.array([2**60 + 1, None, 3], dtype="Int64"),
            "flag": [True, False, True],
            "money": [Decimal("1.234"), None, Decimal(2)],
            "day": [date(2024, 1, 2), None, date(2024, 1, 3)],
            "when": pd.to_datetime(["2024-01-02 23:30"] * 3).tz_localize("Asia/Tokyo"),
        },
        index=[5, 1, 3],
    )
    table = read_table(stored(frame))
    assert table.columns == list(frame.columns)
    assert (list(table.labels("size").categories), table.labels("size").ordered) == (
        ["S", "L"],
        True,
    )
    assert table.labels("id")[0] == str(2**60 + 1)
    assert list(table.labels("flag")) == ["True", "False", "True"]
    assert_array_equal(table.numbers("money"), [1.234, np.nan, 2])
    assert table.labels("day")[0] == "2024-01-02"
    assert str(table.dates("when")[0]) == "2024-01-02T23:30:00"


def test_intervals_keep_their_order():
    labels = read_table(pd.DataFrame({"age": pd.cut([50, 5], [0, 9, 99])})).labels("age")
    assert (list(labels.categories), labels.ordered) == (["(0, 9]", "(9, 99]"], True)


def test_parquet_folder(tmp_path):
    for year, frame in ((2023, {"a": [1], "b": ["x"]}), (2024, {"b": [None], "a": [2.5]})):
        (tmp_path / f"year={year}").mkdir()
        pd.DataFrame(frame).to_parquet(tmp_path / f"year={year}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    table = read_table(tmp_path)
    assert table.notes == ["Read 2 Parquet files."]
    assert (list(table.numbers("a")), list(table.labels("year"))) == ([1, 2.5], ["2023", "2024"])
    assert list(table.labels("b").codes) == [0, -1]


def test_an_accent_late_in_a_large_file_decides_the_encoding():
    text = "shop,sales\n" + "Berlin,1\n" * 150_000 + "München,2\nKöln,3\nDüsseldorf,4\n"
    for encoding in ("utf-8", "cp1252", "utf-16"):
        assert read_table(text.encode(encoding)).labels("shop")[-3] == "München"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"%PDF-1.7\n1 0 obj\n", "is a PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is a picture"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "is a picture"),
        (b"<!DOCTYPE html>\n<html>", "web page"),
        (b'[{"a": 1, "b": 2}]', "is JSON"),
        (bytes(range(256)), "binary data"),
        (b"\n \n", "is empty"),
        (gzip.compress(CSV)[:-9], "damaged or incomplete"),
        (b"PAR1\x15\0\0", "damaged or incomplete"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), 'holds "a.csv", "b.csv"'),
        ("no/such/file.csv", 'no file "no/such/file.csv"'),
        (7, "not int"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused_in_words(source, message):
    with pytest.raises(EmbedderError, match=message):
        read_table(source)


@pytest.mark.parametrize("control", ["\x1a", "\x01"])
def test_a_control_character_does_not_make_text_binary(control):
    table = read_table(f"shop,sales\nA{control}B,1\nC,2\n\x1a".encode())
    assert table.to_frame().to_dict("list") == {"shop": [f"A{control}B", "C"], "sales": ["1", "2"]}
