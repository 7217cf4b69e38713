import io

import pandas as pd
import pytest

import embedder
from benchmarks import planted
from embedder.analysis.comparison import changes


@pytest.fixture(scope="module")
def halves(samples):
    return planted.halves(pd.read_csv(samples / "stores.csv"), 0)


@pytest.fixture(scope="module")
def first(halves):
    return embedder.train(halves[0], "sales", library=False)


def changed(first, second, column, view="effect"):
    table = changes(first.column(column), second.column(column), view).table
    return set(table["category"][table["changed"]])


def test_a_run_has_not_changed_from_itself(first):
    found = changes(first.column("store"), first.column("store"), "effect")
    assert found.table["distance"].max() < 1e-9 and found.summary.startswith("None of the")


def test_changed_stores_are_found_and_the_untouched_are_not(first, halves):
    frame, planted_stores = planted.with_changed_stores(halves[1], 0)
    # Growth that all share is no change in any one.
    second = embedder.train(frame.assign(sales=frame["sales"] * 1.1), "sales", library=False)
    # In a store of a few dozen rows, a quarter more is at the edge of what the gate lets by.
    larger = {store for store in planted_stores if (frame["store"] == store).sum() >= 80}
    assert len(larger) >= 8
    assert larger <= changed(first, second, "store") <= planted_stores
    assert len(changed(first, second, "store", "pattern")) == 5
    assert changed(first, second, "month") == changed(first, second, "lottery") == set()


def test_both_days_that_trade_places_are_listed(command, bikes_run, samples, tmp_path):
    frame = pd.read_csv(samples / "bikes.csv").drop(columns=["casual", "registered"])
    frame["weekday"] = frame["weekday"].replace({"Fri": "Sun", "Sun": "Fri"})
    bikes_run.save(tmp_path / "first.embedder")
    embedder.train(frame, "bikers", library=False).save(tmp_path / "second.embedder")
    said = command("compare", tmp_path / "first.embedder", tmp_path / "second.embedder", "weekday")
    table = pd.read_csv(io.StringIO(said.stdout), index_col="category")
    assert list(table.columns) == ["rows", "distance", "changed"]
    assert (
        set(table.index[table["changed"]])
        == set(table["distance"].nlargest(2).index)
        == {"Fri", "Sun"}
    )
