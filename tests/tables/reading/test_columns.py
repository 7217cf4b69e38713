"""Columns as numbers, dates and labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import embedder
from embedder.errors import EmbedderError
from embedder.tables.reading import AmbiguousColumn, Table, label_finder, label_key, read_table

NAN = np.nan


def column(cells, separator="\t", **options):
    lines = [f'r{separator}"{cell}"\n' for cell in cells]
    return read_table((f"k{separator}x\n" + "".join(lines)).encode(), **options)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "1,5"], [1.234, 1.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["2.310", "987"], [2310, 987]),
        (["1\u202f234,5", "7"], [1234.5, 7]),
        (["1'234.50", "12,34,567"], [1234.5, 1234567]),
        (["$130K", "$1.1M", "-$5", "$-6", "($7.50)"], [130_000, 1_100_000, -5, -6, -7.5]),
        (["12,50 €", "EUR 3,00", "4,00-"], [12.5, 3, -4]),
        (["$1,250", "$3,100"], [1250, 3100]),
        (["−3.5 %", "+4%", "１２％"], [-3.5, 4, 12]),
        (["1,5E+03", "2e-2"], [1500, 0.02]),
        (["-", "n/a", "#N/A", "", "NULL", "1e30"], [NAN] * 5 + [1e30]),
        (["inf", "-Infinity", "1e999", "3"], [NAN, NAN, NAN, 3]),
    ],
)
def test_numbers(cells, numbers):
    assert_array_equal(column(cells).numbers("x"), numbers)


@pytest.mark.parametrize("bad", ["ten", "1,5", "1.2.3", "(5", "5m", "0x10", "1-2", "--5"])
def test_a_cell_that_is_no_number_is_named(bad):
    with pytest.raises(EmbedderError) as error:
        column(["1.5", "2.5", bad]).numbers("x")
    assert f'Column "x", row 3: "{bad}" is not a number' in str(error.value)


def test_what_settles_a_decimal_mark():
    assert column(["1.234"], ",").numbers("x") == [1.234]
    assert column(["12,000"], ",").numbers("x") == [12000]
    assert column(["1,234"], ";").numbers("x") == [1.234]
    assert column(["1.234"], decimal=",").numbers("x") == [1234]
    assert read_table(b"x;y\n1.234;2,5\n").numbers("x") == [1234]
    assert read_table(b"x;y\n1,234;2.5\n").numbers("x") == [1234]
    for table in (column(["1,234"]), column(["1.234"], ";"), read_table(b'x,y\n1.234,"1,2"\n')):
        with pytest.raises(AmbiguousColumn, match=r"\"x\".*decimal='.' or decimal=','"):
            table.numbers("x")


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-03-15", "2024-03-15"),
        ("2024/3/5 7:05", "2024-03-05T07:05"),
        ("2024-03-15T23:30:10.5+09:00", "2024-03-15T23:30:10"),
        ("2024-03-15 23:30:10 UTC", "2024-03-15T23:30:10"),
        ("3/15/2024 12:05 AM", "2024-03-15T00:05"),
        ("3/15/24 1:05:00 PM", "2024-03-15T13:05"),
        ("15-03-99", "1999-03-15"),
        ("01.02.2024", "2024-02-01"),
        ("March 5th, 2024", "2024-03-05"),
        ("March 5, 2024 at 3:00 pm", "2024-03-05T15:00"),
        ("05-Mar-24", "2024-03-05"),
        ("05MAR2024", "2024-03-05"),
        ("Tue, 05 Mar 2024 10:00:00 GMT", "2024-03-05T10:00"),
        ("Tue Mar  5 10:00:00 CET 2024", "2024-03-05T10:00"),
        ("5. März 2024", "2024-03-05"),
        ("5 de marzo de 2024", "2024-03-05"),
        ("2024年3月5日", "2024-03-05"),
        ("20240305", "2024-03-05"),
        ("Mar-24", "2024-03-01"),
        ("2024-Q2", "2024-04-01"),
        ("45292.5", "2024-01-01T12:00"),
    ],
)
def test_dates(cell, moment):
    expected = np.array([moment, "NaT", "NaT"], dtype="datetime64[s]")
    assert_array_equal(column([cell, "", "n/a"]).dates("x"), expected, strict=True)


@pytest.mark.parametrize("bad", ["02/13/2024", "30/02/2024", "soon", "13/02/2024 25:00"])
def test_a_cell_that_is_no_date_is_named(bad):
    with pytest.raises(EmbedderError, match=f'row 3: "{bad}" is not a date'):
        column(["13/02/2024", "14/02/2024", bad]).dates("x")


def test_short_years_that_may_come_first_are_ambiguous():
    with pytest.raises(AmbiguousColumn, match="date_order='ymd'"):
        column(["24/03/01", "24/03/15", "24/03/29"]).dates("x")


def test_another_column_settles_the_date_order():
    table = read_table(b"ordered,sent\n01/02/2024,01/13/2024\n")
    assert str(table.dates("ordered")[0]) == "2024-01-02T00:00:00"


def test_spellings_merge_under_the_commonest():
    cells = ["paris", "Paris ", " Paris", "Ko\u0308ln", "Köln", "NA", ""]
    table = column(cells)
    assert list(table.labels("x"))[:6] == ["Paris"] * 3 + ["Köln"] * 2 + ["NA"]
    assert table.labels("x").codes[-1] == -1
    assert '"paris" into "Paris"' in " ".join(table.column_notes("x", "categorical"))
    assert list(table.take([0]).labels("x").categories) == ["Paris"]
    assert len(column(cells, keep_case=True).labels("x").categories) == 4


@pytest.mark.parametrize("values", [[7, 8], [7.0, 8.0], ["7", "8"], ["7.0", "8.0"], [7.0, "8"]])
def test_a_whole_number_is_one_label_in_any_type(values):
    assert list(read_table(pd.DataFrame({"x": values})).labels("x")) == ["7", "8"]


def test_codes_stay_as_typed():
    cells = ["007", "7", "12345678901234567890", "12345678901234567891", "1.10", "1.1"]
    assert list(column(cells).labels("x")) == cells
    assert label_key("7.0", False) == label_key(" ７", False) != label_key("007", False)
    assert label_key("A", True) != label_key("a", True)


@pytest.mark.parametrize(
    ("labels", "is_ordered"),
    [
        (["-1", "2", "10", "NA"], True),
        (["Mon", "Tues", "Friday", "Sun"], True),
        (["Jan", "April", "Sept"], True),
        (["a2", "A10", "b"], False),
    ],
)
def test_natural_order(labels, is_ordered):
    found = column(labels[::-1]).labels("x")
    assert (list(found.categories), found.ordered) == (labels, is_ordered)


def test_take_concat_and_pickle():
    table = read_table(b'shop,sales\nA,"1,500"\nB,"2,5"\nC,x\n')
    joined = pickle.loads(pickle.dumps(Table.concat([table.take([1]), table.take([0])])))
    assert list(joined.labels("shop")) == ["B", "A"]
    assert_array_equal(joined.numbers("sales"), [2.5, 1.5])
    assert table.take([0]).numbers("sales") == [1.5]
    assert table.head(1).to_dict("list") == {"shop": ["A"], "sales": ["1,500"]}


def test_find():
    table = read_table(b"Unit Price,a,A\n1,2,3\n")
    assert (table.find("unit  price"), table.find("A")) == ("Unit Price", "A")
    with pytest.raises(EmbedderError, match=r'no column "Unit Prize". Did you mean "Unit Price"'):
        table.find("Unit Prize")


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024050109", "2024-05-01T09:00"),
        ("2024050109.0", "2024-05-01T09:00"),
        ("202405010930", "2024-05-01T09:30"),
        ("1714555800", "2024-05-01T09:30"),
        ("1714555800123", "2024-05-01T09:30"),
        ("1714555800.5", "2024-05-01T09:30"),
        ("946684800", "2000-01-01"),
        ("8:35", "1900-01-01T08:35"),
        ("8:35:10 PM", "1900-01-01T20:35:10"),
        ("9 am", "1900-01-01T09:00"),
    ],
)
def test_times(cell, moment):
    assert column([cell, "n/a"]).dates("x")[0] == np.datetime64(moment)


def test_epoch_seconds_in_a_frame():
    table = read_table(pd.DataFrame({"x": [1714555800, None]}))
    assert table.dates("x")[0] == np.datetime64("2024-05-01T09:30")


def test_durations_are_seconds():
    assert list(column(["1:30", "48:20:05", "-0:01"]).numbers("x")) == [5400, 174005, -60]


@pytest.mark.parametrize(
    ("short", "years"),
    [
        (["58", "64", "03"], [1958, 1964, 2003]),
        (["55", "60"], [1955, 1960]),
        (["24", "35", "54"], [2024, 2035, 2054]),
        (["98", "28"], [1998, 2028]),
    ],
)
def test_the_century_goes_by_the_whole_column(short, years):
    moments = column([f"25 Mar {year}" for year in short]).dates("x")
    assert [str(moment)[:10] for moment in moments] == [f"{year}-03-25" for year in years]


def test_own_missing_markers_hold_in_every_role():
    text = b"shop,n\nNA,1\nA,-999.0\nB,withheld\nC,4\n"
    table = read_table(text, missing=["NA", "-999", "Withheld"])
    assert list(table.labels("shop").categories) == ["A", "B", "C"]
    assert_array_equal(table.numbers("n"), [1, NAN, NAN, 4])
    frame = pd.DataFrame({"n": [1, -999]})
    assert_array_equal(read_table(read_table(frame), missing=[-999]).numbers("n"), [1, NAN])


def test_a_column_of_mostly_bad_cells_is_never_blanked():
    with pytest.raises(EmbedderError, match="and 5 more"):
        column(["1", *"abcdefghijklmno"], bad_cells="blank").numbers("x")


def test_errors_name_the_row_of_the_file_among_chosen_rows():
    with pytest.raises(EmbedderError, match='row 4: "four"'):
        column(["1", "2", "3", "four"]).take([1, 3]).take([1]).numbers("x")


def test_labels_that_differ_only_in_punctuation():
    distinct = ["A-", "A+", "A", "C++", "C", "1.1", "11", "-5", "5", "<5"]
    cells = ["Bath.", "Bath", "Bath", "St. Ives", "St Ives", "St-Ives", "St Ives", *distinct]
    (note,) = column(cells).column_notes("x", "categorical")
    assert "3 labels" in note and '"Bath." beside "Bath"' in note
    assert note.remedies[0].option == "merge_punctuation"
    assert list(column(cells).labels("x")) == cells
    merged = column(cells, merge_punctuation=True).labels("x")
    assert list(merged) == ["Bath"] * 3 + ["St Ives"] * 4 + distinct


def test_a_run_finds_its_labels_behind_a_guard_or_punctuation():
    known = {"=1+1": 0, "'=x": 1, "=x": 2, "bath": 3}
    labels = ["'=1+1", "'=x", "Bath.", "'bath"]
    assert list(map(label_finder(known, False, False), labels)) == [0, 1, None, None]
    assert label_finder(known, False, True)("Bath.") == 3


@pytest.mark.parametrize(
    ("cells", "n_labels"),
    [
        (["001B00000a7Kq2x", "001B00000A7kq2X", "001B00000a7Kq2x"], 2),
        (["dQw4w9WgXcQ", "dqw4w9WgXcQ", "jNQXAC9IVRw"], 3),
        (["Paris", "paris", "PARIS"], 1),
        (["McDonald", "mcdonald", "iPhone12", "iphone12", "PowerBI", "powerbi"], 3),
        (["SKU-1001", "sku-1001", "Sku-1001"], 1),
    ],
)
def test_letter_case_counts_in_ids_and_not_in_words(cells, n_labels):
    assert len(read_table(pd.DataFrame({"x": cells})).labels("x").categories) == n_labels


def test_new_rows_keep_the_case_of_ids_whatever_else_they_hold(small):
    ids = ["001B00000a7Kq2x", "001B00000A7kq2X"]
    rows = pd.DataFrame({"account": ids * 30, "sales": [1.5, 90.5] * 30})
    run = embedder.train(rows, "sales", task="regression", library=False, **small)
    with pytest.warns(UserWarning, match="unseen"):
        among = run.predict(pd.DataFrame({"account": [*ids, *"abcdefghij"]}))["prediction"]
    assert list(among[:2]) == pytest.approx(list(run.predict(rows[:2])["prediction"]))
    assert among[0] < among[1]
