"""JSON Lines and the files of SPSS, Stata and SAS, for a new run and for one of format 3."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from embedder.errors import EmbedderError
from embedder.runs.migration import reading_rules
from embedder.tables.reading import ReadOptions, Remembered, open_table, read_table
from embedder.tables.roles.column_types import suggest_role
from tests.paths import FIXTURES
from tests.tables.reading.sas7bdat import sas7bdat

INPUTS = FIXTURES / "inputs"
ORDERS = [
    {"id": 1, "customer": {"city": "Köln", "home": {"floor": 2}}, "tags": ["a", "b"]},
    {"id": 2, "customer": None, "tags": []},
    {"id": 3, "customer": {"city": "Bonn"}},
]


def for_a_run_of_format_3(data):
    return open_table(
        data, ReadOptions(), remembered=Remembered(rules=reading_rules(3)), new_rows=True
    )


def json_lines(records):
    return "\n".join(map(json.dumps, records)).encode()


@pytest.fixture(params=[pyreadstat.write_sav, pyreadstat.write_dta], ids=["spss", "stata"])
def labelled(request, tmp_path):
    """Writes a file whose one column, x, has these values and labels."""

    def write(values, labels):
        frame = pd.DataFrame({"x": values})
        request.param(frame, tmp_path / "survey", variable_value_labels={"x": labels})
        return (tmp_path / "survey").read_bytes()

    return write


def test_a_scale_with_labelled_ends_is_a_number():
    table = read_table(INPUTS / "end-labels.sav")
    assert table.numbers("satisfaction").mean() == 4.75
    assert set(table.labels("region")) == {"North", "South", "East"}
    assert np.nanmax(table.numbers("income")) < 999
    assert np.nanmin(table.numbers("age")) > 0
    assert 'Column "income": 6 cells that the file declares missing read as blank.' in table.notes


def test_a_top_code_is_its_number_and_a_refusal_is_blank(labelled):
    data = labelled([0, 30, 41, 52, 89, 98], {0: "None", 89: "89 or older", 98: "Don't know"})
    assert_array_equal(read_table(data).numbers("x"), [0, 30, 41, 52, 89, np.nan])
    assert np.isnan(read_table(data, missing=["89 or older"]).numbers("x")[4])
    as_learnt = ["None", "30", "41", "52", "89 or older", "Don't know"]
    assert list(for_a_run_of_format_3(data).labels("x")) == as_learnt


def test_a_stray_code_does_not_cost_the_others_their_labels(labelled):
    table = read_table(labelled([1, 2] * 10 + [7, 9], {1: "yes", 2: "no", 9: "Refused"}))
    assert set(table.labels("x")) == {"yes", "no", "7", "Refused"}


def test_new_rows_take_labels_or_numbers_as_the_runs_own_did(labelled):
    def new_rows(values, trained_on):
        labels = {0: "never", 10: "always"}
        remembered = read_table(labelled(trained_on, labels)).choices(["x"])
        data = labelled(values, labels)
        return open_table(data, ReadOptions(), remembered=remembered, new_rows=True)

    assert list(new_rows([10, 0], trained_on=range(11)).numbers("x")) == [10, 0]
    assert list(new_rows([10, 5], trained_on=[0, 10]).labels("x")) == ["always", "5"]


def test_two_codes_may_share_a_label():
    path = INPUTS / "one-label-two-codes.dta"
    n_other = pd.read_stata(path, convert_categoricals=False)["party"].isin([8, 9]).sum()
    counts = read_table(path).labels("party").value_counts()
    assert (list(counts.index), counts["Other"]) == (["A", "B", "C", "Other"], n_other)


def test_statas_lettered_missing_values_get_a_note(tmp_path):
    frame, path = pd.DataFrame({"pay": [1.5, "a", np.nan, "a"]}), tmp_path / "pay.dta"
    pyreadstat.write_dta(frame, path, missing_user_values={"pay": ["a"]})
    table = read_table(path)
    assert_array_equal(table.numbers("pay"), [1.5, np.nan, np.nan, np.nan])
    assert 'Column "pay": 2 cells that the file declares missing read as blank.' in table.notes


@pytest.mark.parametrize(
    ("city", "encoding", "chosen"),
    [("Köln", "latin-1", None), ("Köln", "utf-8", None), ("Омск", "cp1251", "cp1251")],
)
def test_a_transport_file_in_any_encoding(tmp_path, city, encoding, chosen):
    pyreadstat.write_xport(pd.DataFrame({"city": ["########", "Bonn"]}), tmp_path / "t")
    data = (tmp_path / "t").read_bytes().replace(b"########", city.encode(encoding).ljust(8))
    table = read_table(data, encoding=chosen)
    assert list(table.labels("city")) == [city, "Bonn"]
    assert any("is a guess" in note for note in table.notes) == (encoding == "latin-1")


def test_sas_formats_tell_dates_and_times(tmp_path):
    frame = pd.DataFrame({"month": [23_376, None], "opens": [30_900, 0], "ran": [174_600, -60]})
    formats = {"month": "MONYY7.", "opens": "TIME8.", "ran": "TIME8."}
    pyreadstat.write_xport(frame, tmp_path / "t", variable_format=formats)
    table = read_table(tmp_path / "t")
    assert list(map(str, table.dates("month"))) == ["2024-01-01T00:00:00", "NaT"]
    assert suggest_role(table, "opens") == ("date", "times of day")
    assert list(table.numbers("ran")) == [174_600, -60]
    assert for_a_run_of_format_3(tmp_path / "t").numbers("month")[0] == 23_376


def test_rows_deleted_in_sas_stay_deleted():
    assert list(read_table(sas7bdat([10, 20, 30, 40], deleted=1)).numbers("x")) == [10, 30, 40]


def test_a_vietnamese_sas_file_keeps_the_last_letter_of_a_name():
    assert read_table(sas7bdat([10, 20], deleted=1, encoding_code=68)).columns == ["x"]


def test_nested_objects_become_columns():
    table = read_table(json_lines(ORDERS))
    assert table.columns == ["id", "customer.city", "customer.home.floor", "tags"]
    assert list(table.to_frame()["customer.city"].fillna("")) == ["Köln", "", "Bonn"]
    assert_array_equal(table.numbers("customer.home.floor"), [2, np.nan, np.nan])
    assert table.labels("tags")[0] == '["a", "b"]'
    earlier = for_a_run_of_format_3(json_lines(ORDERS))
    assert earlier.labels("customer")[2] == "{'city': 'Bonn', 'home': None}"


def test_new_records_have_the_runs_nested_columns_even_where_the_object_is_null():
    remembered = read_table(json_lines(ORDERS)).choices(["customer.city", "customer.home.floor"])
    table = open_table(json_lines(ORDERS[1:2]), ReadOptions(), remembered=remembered, new_rows=True)
    assert table.to_frame()[list(remembered.columns)].isna().all(axis=None)


def test_an_object_whose_keys_are_data_stays_one_column():
    table = read_table(json_lines({"n": n, "bought": {f"sku{n}": 1}} for n in range(300)))
    assert (table.columns, table.labels("bought")[7]) == (["n", "bought"], '{"sku7": 1}')


def test_too_many_keys_are_refused_before_the_rest_is_read():
    data = json_lines({f"key{n}": n} for n in range(5_001)) + b"\nnot JSON"
    with pytest.raises(EmbedderError, match=r"limit is 5,000 columns.* by line 5,001"):
        read_table(data)
