"""A few rows to predict are read as the training file was, unless they show otherwise."""

import pandas as pd
import pytest
from pydantic import ValidationError

import embedder
from embedder import EmbedderError
from embedder.exports.shared_copy import shared_copy
from embedder.runs.migration import reading_rules
from embedder.tables.reading import ReadingRules, ReadOptions, Remembered, open_table, read_table
from tests.paths import FIXTURES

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


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman", "cp850", "cp037", "utf-7"])
def test_new_rows_are_read_in_the_remembered_encoding_whatever_the_guess(encoding):
    data = "Shop,n\nReferência m²,1\n".encode(encoding, "ignore")
    earlier = read_table(data, encoding=encoding).choices(["Shop"])
    new = open_table(data, ReadOptions(), remembered=earlier, new_rows=True)
    assert new.labels("Shop")[0].startswith("Referência m") and new.options.encoding == encoding


def test_a_remembered_encoding_that_this_machine_lacks_is_named():
    with pytest.raises(EmbedderError, match="'martian' is not a known text encoding"):
        open_table(TRAINING, ReadOptions(), remembered=Remembered(encoding="martian"))


def test_rows_with_blanks_are_all_kept(remembered):
    new = "Shop,日付,Amount\n,,\nA,,\n\nB,,1\nTotal,,7\n,,\nA shop with a very long name,,\nC"
    table = open_table(new.encode(), ReadOptions(), remembered=remembered, new_rows=True)
    shops = ["", "A", "B", "Total", "", "A shop with a very long name", "C"]
    assert list(table.to_frame()["Shop"].fillna("")) == shops


def test_short_years_stay_first():
    training = read_table(b"day,n\n24/03/01,1\n24/03/29,2\n", date_order="ymd")
    new = open_table(b"day\n24/04/15\n", ReadOptions(), remembered=training.choices(["day"]))
    assert str(new.dates("day")[0])[:10] == "2024-04-15"


def test_training_like_a_run_leaves_out_the_same_total():
    text = (
        "shop,day,n\n" + "".join(f"s{n % 3},Mon,{n}\n" for n in range(1, 31)) + ",,465\n"
    ).encode()
    first = read_table(text)
    again = open_table(text, ReadOptions(), remembered=first.choices(first.columns))
    assert (len(first), len(again)) == (30, 30)


FIRST_EDITION = {"encoding": None, "decimal": {}, "sheet": "Sheet", "columns": ["discount"]}


def test_a_run_of_the_first_edition_reads_new_rows_as_it_did():
    old = Remembered.model_validate(FIRST_EDITION | {"rules": reading_rules(1)})
    path = FIXTURES / "inputs" / "percent.xlsx"
    for source in (path, read_table(path)):
        new = open_table(source, ReadOptions(), remembered=old, new_rows=True)
        assert (new.numbers("discount")[0], new.labels("discount")[0]) == (0.05, "0.05")
        assert open_table(source, ReadOptions(), remembered=old).numbers("discount")[0] == 5
    new = open_table(b"born\n25/03/58\n", ReadOptions(), remembered=old, new_rows=True)
    assert str(new.dates("born")[0])[:4] == "2058"


@pytest.mark.parametrize("edition", [1, 2, 3])
def test_an_older_run_and_its_copy_keep_the_rules_of_its_edition(edition):
    run = embedder.load(FIXTURES / "runs" / f"format-{edition}-regression.embedder")
    for reading in (run.manifest.reading, shared_copy(run).manifest.reading):
        assert reading.rules.model_dump() == reading_rules(edition)
        assert reading.rules != ReadingRules()
        assert not reading.model_extra and not reading.rules.model_extra


def test_the_century_and_the_markers_are_remembered():
    training = read_table(b"ends,n\n25/03/24,-1\n25/03/54,2\n", missing=["-1"])
    remembered = training.choices(training.columns)
    new = open_table(b"ends,n\n25/03/54,-1\n", ReadOptions(), remembered=remembered, new_rows=True)
    assert str(new.dates("ends")[0])[:4] == "2054"
    assert pd.isna(new.numbers("n")[0])


@pytest.mark.parametrize(
    "nonsense", [{"columns": 5}, {"decimal": {"a": ";"}}, {"separator": ";;"}, {"header_row": -1}]
)
def test_nonsense_is_not_remembered(nonsense):
    with pytest.raises(ValidationError):
        Remembered.model_validate(FIRST_EDITION | nonsense)
