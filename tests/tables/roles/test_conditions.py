import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder.base.progress import ignore_progress
from embedder.errors import EmbedderError
from embedder.tables.reading import ReadOptions, read_batches, read_table
from embedder.tables.roles import assign_roles, parse_condition
from embedder.training import table as training_table
from embedder.training.table import TrainingTable

TABLE = read_table(
    b"""Open,Store type,code,Sales in EUR,when,age>65
1,a,007,"1,250.50",2015-06-30 09:00,yes
0,"b, large",7,0,2015-06-30 18:30,no
1,O'Neil,8,980,2015-07-01 00:00,no
1,,007,,2016-01-01 12:00,yes
,A,7,2000,,no
"""
)


def kept(table, text):
    condition = parse_condition(table, text)
    assert parse_condition(table, str(condition)) == condition
    return np.flatnonzero(condition.holds(table)).tolist()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Open = 1", [0, 2, 3]),
        ("open==1.0", [0, 2, 3]),
        ("Open != 0", [0, 2, 3, 4]),
        ("Open > 0", [0, 2, 3]),
        ('Open = ""', [4]),
        ("Store type = A", [0, 4]),
        ("Store type = b, large", [1]),
        ("Store type = O'Neil", [2]),
        ('"Store type" in a, "b, large"', [0, 1, 4]),
        ("Store type NOT IN ('a', 'O''Neil')", [1, 3]),
        ("Store type in [O'Neil,a]", [0, 2, 4]),
        ("code = 007", [0, 3]),
        ("code <> 7", [0, 2, 3]),
        ("Sales in EUR >= 1,250.50", [0, 4]),
        ("Sales in EUR = 1250.5", [0]),
        ("Sales in EUR < 1e3", [1, 2]),
        ("Sales in EUR ≤ 2,000", [0, 1, 2, 4]),
        ("Sales in EUR in 0, 980", [1, 2]),
        ('Sales in EUR != ""', [0, 1, 2, 4]),
        ("when <= 2015-06-30", [0, 1]),
        ("when = 30 June 2015", [0, 1]),
        ("when > 2015-06-30 12:00", [1, 2, 3]),
        ("when > 2015-06-30 00:00", [0, 1, 2, 3]),
        ("when > 2015-06", [2, 3]),
        ("when = 2016", [3]),
        ("age>65 = yes", [0, 3]),
        ("Store type = __import__('os').getcwd()", []),
    ],
)
def test_conditions_as_users_type_them(text, rows):
    assert kept(TABLE, text) == rows


def test_values_are_read_as_the_column_is():
    table = read_table(b"Tag;Umsatz\n13.02.2024;1.250,5\n01.03.2024;980\n02.03.2024;1,5\n")
    assert kept(table, "Umsatz > 1.000") == [0]
    assert kept(table, "Umsatz = 1,5") == kept(table, "Umsatz = 1.5") == [2]
    assert kept(table, "Tag >= 01.03.2024") == [1, 2]
    assert kept(read_table(pd.DataFrame({"x": np.float32([0.1, 0.2])})), "x <= 0.1") == [0]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("Open", "is not a condition"),
        ("Opn = 1", 'Did you mean "Open"'),
        ("Sales in USD > 3", 'no column "Sales in USD"'),
        ("Open =", "takes one value"),
        ("Open = 1 and code = 7", "more than one condition"),
        ("Store type > a", "holds labels"),
        ("Sales in EUR > lots", '"lots" is not clearly one'),
        ("when > 01/02/2016", "not clearly one"),
        ("when > soon", "Write it like 2024-01-31"),
        ("Open = 2", 'No row has Open = 2. Column "Open" has "0", "1"'),
        ("Sales in EUR > 5000", "runs from 0 to 2000"),
        (["Open = 0", "code = 8"], "No row has Open = 0 and code = 8"),
    ],
)
def test_one_clear_error(where, message):
    with pytest.raises(EmbedderError, match=message):
        assign_roles(TABLE, "Sales in EUR", where=where)


def test_batches_and_memory_choose_the_same_rows(shops, shops_csv, monkeypatch):
    monkeypatch.setattr(training_table, "read_batches", partial(read_batches, batch_rows=7))
    where = ["store in 007, 8, nine", "price > 7"]
    expected = shops[shops.store.isin(["007", "8"]) & (shops.price > 7)]
    on_disk = TrainingTable.on_disk(shops_csv, ReadOptions(), ignore_progress)
    for whole in (on_disk, TrainingTable.in_memory(read_table(shops_csv))):
        source = whole.where(where)
        assert source.row_numbers.tolist() == (expected.index + 1).tolist()
        sales = np.full(source.n_rows, np.nan)
        for start, batch in source.batches():
            sales[start : start + len(batch)] = batch.numbers("sales")
        assert sales.tolist() == expected.sales.tolist()
        assert source.notes[0].startswith(f"Kept {len(expected)} of 600 rows")
        assert [doubt.fact for doubt in source.doubts] == ['No row has "nine" in column "store".']
        with pytest.raises(EmbedderError, match="No row has price > 99"):
            whole.where("price > 99")


def test_a_run_learns_from_the_chosen_rows_and_remembers_them(shops_csv, small, command, library):
    run = embedder.train(shops_csv, "sales", where="store not in 7, NA", **small)
    assert set(run.vectors("store").index) == {"007", "8", "12", "=1+1"}
    assert "Trained on the rows where store not in 7, NA." in command("show", run.id).stdout

    def again(*flags):
        name = command("train", shops_csv, "--like", run.id, "--epochs", 1, *flags).stdout.strip()
        summary = json.loads(command("show", name, "--json").stdout)
        return summary["rows"], summary["where"]

    assert again() == (400, ["store not in 7, NA"])
    assert again("--where", "store = 8") == (100, ["store = 8"])
    assert again("--where", "") == (600, [])


def test_inspect_reports_the_suggested_filter(shops, command, tmp_path):
    is_open = shops.index % 5 > 0
    days = shops.assign(Open=is_open.astype(int), sales=shops.sales * is_open)
    days.to_csv(path := tmp_path / "days.csv", index=False)
    inspect = partial(command, "inspect", path, "--target", "sales", "--json")
    (warning,) = json.loads(inspect().stdout)["warnings"]
    assert warning["columns"] == ["Open"] and warning["text"].endswith("(--where '').")
    assert json.loads(inspect().stdout)["where"] == ["Open = 1"]
    assert json.loads(inspect("--where", "").stdout)["where"] == []
    found = json.loads(inspect("--where", "Open = 1").stdout)
    assert (found["rows"], found["warnings"], found["columns"][-1]["role"]) == (480, [], "ignore")


def test_a_stray_word_among_numbers_can_be_left_out():
    weights = [*(f"{n}.5" for n in range(39)), "broken"]
    y = [n * 7 % 40 for n in range(40)]
    table = read_table(pd.DataFrame({"shop": list("ab") * 20, "weight": weights, "y": y}))
    source = TrainingTable.in_memory(table).where("weight != broken")
    assert assign_roles(table, "y", where=source.conditions).numeric == ("weight",)
    assert source.sample.numbers("weight").tolist() == [n + 0.5 for n in range(39)]


def test_a_large_file_is_filtered_with_the_date_order_that_a_run_remembers(tmp_path):
    remembered = read_table(b"day,y\n13/02/2024,1\n14/02/2024,2\n").choices(["day"])
    (path := tmp_path / "later.csv").write_text("day,y\n01/03/2024,1\n02/04/2024,2\n")
    source = TrainingTable.on_disk(path, ReadOptions(), ignore_progress, remembered)
    assert source.where("day = 2024-04").row_numbers.tolist() == [2]
