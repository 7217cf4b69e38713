"""New rows are read in a run's units, on its clock and with its codes, or the doubt is reported."""

import io
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

import embedder
from embedder.exports.shared_copy import shared_copy
from embedder.runs.migration import reading_rules
from embedder.tables.reading import ReadingRules, ReadOptions, Remembered, open_table, read_table
from embedder.tables.roles.condition_parsing import parse_condition
from tests.paths import FIXTURES

CODES = FIXTURES / "inputs/codes-with-zeros.csv"
PERCENT = ["0%", "5%", "7%", "10%", "20%", "30%"]
FRACTIONS = [0, 0.05, 0.07, 0.1, 0.2, 0.3]
WHOLE = [0, 5, 7, 10, 20, 30]
WINTER = ["2024-01-09T07:00:00+01:00", "2024-02-19T23:00:00+01:00"]


def after(training, new, *, new_rows=True, **changes):
    stored = read_table(pd.DataFrame({"x": training})).choices(["x"]).model_dump_json()
    remembered = Remembered.model_validate_json(stored).model_copy(update=changes)
    frame = pd.DataFrame({"x": new})
    return open_table(frame, ReadOptions(), remembered=remembered, new_rows=new_rows)


def predicted(run, rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        values = run.predict(rows)["prediction"].to_numpy()
    return values, " ".join(str(warning.message) for warning in caught)


@pytest.fixture(scope="module")
def workbook():
    book = openpyxl.Workbook()
    book.active.append(["shop", "discount", "sales"])
    for n, noise in enumerate(np.random.default_rng(0).normal(0, 2, 600)):
        book.active.append(["ABCDE"[n % 5], FRACTIONS[n % 6], 100 + 500 * FRACTIONS[n % 6] + noise])
        book.active.cell(n + 2, 2).number_format = "0%"
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("role", ["numeric", "categorical"])
def test_a_workbook_and_its_frame_predict_the_same(workbook, small, role):
    inputs = {"categorical": ["shop"], "numeric": []}
    inputs[role].append("discount")
    run = embedder.train(read_table(workbook), "sales", library=False, **inputs, **small)
    expected, said = predicted(run, workbook)
    assert expected[5] == pytest.approx(250, abs=10) and not said
    frame = pd.read_excel(io.BytesIO(workbook), engine="openpyxl")
    typed = frame.assign(discount=(frame["discount"] * 100).round())
    for rows in (frame, frame.to_parquet(), typed, read_table(workbook).to_frame()):
        np.testing.assert_array_equal(predicted(run, rows)[0], expected)
    one, said = predicted(run, frame[5:6])
    assert one == pytest.approx(expected[5]) and "0.3 was read as 30%" in said
    assert shared_copy(run).manifest.reading.magnitude["discount"].in_percent


@pytest.mark.parametrize(
    ("training", "new", "expected", "said"),
    [
        (PERCENT, FRACTIONS, WHOLE, "0.3 was read as 30%"),
        (PERCENT, np.float32(FRACTIONS), WHOLE, "0.3 was read as 30%"),
        (PERCENT, ["0,3"], [30], "0.3 was read as 30%"),
        (PERCENT, [30], [30], ""),
        (PERCENT, [2], [2], ""),
        (PERCENT, ["0.3%"], [0.3], ""),
        (PERCENT, ["30%", "0.3"], [30, 0.3], "could be a fraction or a percentage"),
        (["95%", "99%"], [5], [5], ""),
        (["120%", "250%", "80%"], [1.5], [150], "0.3 was read as 30%"),
        (["0.2%", "0.5%", "0.9%"], [0.5], [0.5], ""),
        (["0.2%", "0.5%", "0.9%"], [0.005], [0.5], "0.3 was read as 30%"),
        (["0.2%", "3%", "40%"], [0.3], [0.3], "could be a fraction or a percentage"),
        (FRACTIONS, PERCENT, FRACTIONS, "30% was read as 0.3"),
        ([0.2, 0.5, 0.9], ["0.5%"], [0.5], "1% is 1 and not 0.01"),
        (WHOLE, ["30%"], [30], ""),
        (WHOLE, [0.3], [0.3], ""),
        (FRACTIONS, [30], [30], ""),
    ],
)
def test_numbers_come_in_the_runs_units(training, new, expected, said):
    table = after(training, new)
    assert list(table.numbers("x")) == expected
    reports = [conversion.description for conversion in table.conversions("x", "numeric")]
    assert [said in report for report in reports] == ([True] if said else [])


def test_labels_are_spelled_as_the_runs():
    assert list(after(["5.0%", "7.5%"], [0.05, 0.075]).labels("x")) == ["5.0%", "7.5%"]
    assert list(after(FRACTIONS, ["0%", "30%"]).labels("x")) == ["0", "0.3"]


def test_training_like_a_run_keeps_its_units_and_its_filter():
    table = after(PERCENT, FRACTIONS, new_rows=False)
    assert table.choices(["x"]).magnitude["x"].in_percent
    assert parse_condition(table, "x > 7").holds(table).sum() == 3
    assert parse_condition(table, "x > 0.2").holds(table).sum() == 5
    plain = read_table(pd.DataFrame({"x": FRACTIONS}))
    assert parse_condition(plain, "x > 10%").holds(plain).sum() == 2


def test_a_column_that_only_filters_is_remembered(workbook, small):
    inputs = {"categorical": ["shop"], "numeric": [], "where": "discount > 7"}
    run = embedder.train(read_table(workbook), "sales", library=False, **inputs, **small)
    rows = pd.DataFrame({"shop": "A", "discount": [0.05, 0.2, 0.3]})
    for model in (run, embedder.Run.of(shared_copy(run))):
        assert "1 row has a value that training left out" in predicted(model, rows)[1]


@pytest.mark.parametrize("new_rows", [True, False])
@pytest.mark.parametrize(
    ("training", "new", "hour", "n_moved"),
    [
        (WINTER, ["2024-04-02T08:00:00+02:00"], 8, 0),
        (WINTER, pd.to_datetime(["2024-04-02 08:00"]).tz_localize("Europe/Berlin"), 8, 0),
        (pd.to_datetime(WINTER), ["2024-04-02T08:00:00+02:00"], 8, 0),
        (["2024-07-01T07:00:00-04:00"], ["2024-12-02T08:00:00-05:00"], 8, 0),
        (WINTER, ["2024-01-02T08:00:00Z"], 9, 1),
        (WINTER, ["2024-01-02T08:00:00+02:00"], 7, 1),
        ([*WINTER, "2024-07-01T07:00:00+01:00"], ["2024-04-02T08:00:00+02:00"], 7, 1),
    ],
)
def test_only_another_places_times_are_moved(training, new, hour, n_moved, new_rows):
    table = after(training, new, new_rows=new_rows)
    assert pd.Timestamp(table.dates("x")[0]).hour == hour
    assert sum(conversion.n_rows for conversion in table.conversions("x", "date")) == n_moved


def test_predict_keeps_summer_time_and_reports_a_conversion(small):
    times = pd.date_range("2024-01-01", periods=900, freq="h", tz="Europe/Paris")
    sales = 10 + 90 * (times.hour == 8) + np.random.default_rng(0).normal(0, 1, 900)
    frame = pd.DataFrame({"time": times.map(pd.Timestamp.isoformat), "sales": sales})
    run = embedder.train(frame, "sales", date=["time"], library=False, **small)
    for time, is_moved in (("2024-04-02T08:00:00+02:00", False), ("2024-01-02T07:00:00Z", True)):
        values, said = predicted(run, pd.DataFrame({"time": [time]}))
        assert values[0] == pytest.approx(100, rel=0.25)
        assert ("'time': 1 row has a time in another zone" in said) == is_moved


def test_a_run_of_the_third_edition_reads_as_it_did_but_trains_by_todays_rules():
    rules = ReadingRules(**reading_rules(3))
    old = {"rules": rules, "local_zones": {}, "magnitude": {}, "dotted_codes": ()}
    april = ["2024-04-02T08:00:00+02:00"]
    assert pd.Timestamp(after(WINTER, april, **old).dates("x")[0]).hour == 7
    assert pd.Timestamp(after(WINTER, april, new_rows=False, **old).dates("x")[0]).hour == 8
    assert list(after(PERCENT, [0.3], **old).numbers("x")) == [0.3]
    assert len(after(["V58.61"], ["250", "250.0", "V58.61"], **old).labels("x").categories) == 2


def test_codes_keep_their_zeros(small):
    run = embedder.train(CODES, "cost", library=False, **small)
    column = run.embedded["diagnosis"]
    assert len(column.labels) == 7
    codes = ["250", "250.0", "250.00"]
    rows = pd.DataFrame({"diagnosis": codes, "ward": "A"})
    for model in (run, shared_copy(run, min_rows=1)):
        encoded = model.embedded["diagnosis"].categories.encode(model.read(rows))
        assert [column.labels[code] for code in encoded] == codes
    table = run.read(rows)
    assert list(parse_condition(table, "diagnosis = 250.0").holds(table)) == [False, True, False]
    assert "Read the column as text" in predicted(run, rows.astype({"diagnosis": float}))[1]


@pytest.mark.parametrize("other", ["2", "2.5", "online"])
def test_numbers_still_lose_their_zeros(other):
    assert len(read_table(pd.DataFrame({"x": ["1", "1.0", other]})).labels("x").categories) == 2
