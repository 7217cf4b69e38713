"""Blanks, dates, extreme values and odd sizes."""

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder import EmbedderError
from embedder.base.limits import MAX_CATEGORIES
from embedder.tables.reading import read_batches
from embedder.training import chunks


@pytest.fixture
def train(small):
    return lambda data, target="sales", **options: embedder.train(
        data, target, library=False, **small | options
    )


def test_blanks_are_a_category_and_rows_without_a_target_are_counted(train, shops):
    table = shops.assign(store=shops["store"].mask(shops["store"] == "12"))
    table.loc[:6, "sales"] = np.nan
    table.loc[::9, "price"] = np.nan
    run = train(table.to_csv(index=False).encode())
    assert set(run.vectors("store").index) == {"7", "007", "8", "NA", "=1+1", "(blank)"}
    assert "Left out 7 rows with no value in the target 'sales'." in run.notes
    assert run.summary()["rows"] == 593
    new = pd.DataFrame({"store": [None, "NA"], "sky": "rain", "price": [5, np.nan]})
    assert run.predict(new)["prediction"].tolist() == pytest.approx([45, 35], abs=3)


def test_a_date_gives_labelled_parts(train):
    when = pd.date_range("2023-01-01", periods=900, freq="17h")
    run = train(
        pd.DataFrame({"when": when, "sales": 10.0 * (when.day_of_week > 4) + when.month}),
        date=["when"],
    )
    assert run.columns == [f"when {part}" for part in ("weekday", "month", "day", "year", "hour")]
    assert list(run.vectors("when month").index[:2]) == ["Jan", "Feb"]
    days = run.column("when weekday")
    assert [days.labels[at] for at in np.flatnonzero(days.means > 11)] == ["Sat", "Sun"]


def test_constants_infinities_and_huge_values_end_in_finite_numbers(train, shops):
    table = shops.assign(same=1.0, kind="x", wild=shops["price"])
    table.loc[:3, "wild"] = [np.inf, -np.inf, 1e30, -1e30]
    run = train(table, categorical=["store", "sky", "kind"], numeric=["price", "same", "wild"])
    assert run.metrics["rmse"] < run.baseline["rmse"] / 4
    assert np.isfinite(run.predict(table)["prediction"]).all()


def test_a_target_near_1e30_is_learnt(train, shops):
    run = train(shops.assign(sales=shops["sales"] * 1e29))
    assert run.metrics["r2"] > 0.95


def test_a_class_with_one_row_keeps_its_label(train, shops):
    table = shops.assign(sales=np.where(shops["sales"] > 45, "high", "low"))
    table.loc[5, "sales"] = "lone"
    chances = train(table).predict(shops)
    assert chances["probability_lone"].between(0, 0.2).all()
    assert (chances["prediction"] == table["sales"]).mean() > 0.9


def test_zeros_train_under_a_log_scale(train, shops):
    table = shops.assign(sales=shops["sales"].mask(shops["store"] == "7", 0))
    predicted = train(table, target_scale="log").predict(shops[:2])["prediction"]
    assert predicted[0] < 1 and predicted[1] == pytest.approx(shops["sales"][1], rel=0.2)


def test_ten_rows_train(train, shops):
    run = train(shops[:10], categorical=["sky"], task="regression")
    assert set(run.vectors("sky").index) == {"sun", "rain"}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[:5], {"categorical": ["sky"]}, "at least 10 rows"),
        (lambda t: t[:0], {}, "no rows"),
        (lambda t: t.assign(sales=3), {}, "only one value"),
        (lambda t: t, {"numeric": ["price"]}, "categorical"),
        (lambda t: t, {"categorical": ["shop"]}, "shop"),
        (lambda t: t.assign(sales=-t["sales"]), {"target_scale": "log"}, "linear scale"),
        (lambda t: t, {"task": "multiclass"}, "100"),
        (lambda t: t, {"members": 0}, "members"),
        (lambda t: t, {"split_by": "sales"}, "is the target"),
    ],
)
def test_what_cannot_train_is_refused_in_words(train, shops, change, options, message):
    with pytest.raises(EmbedderError, match=message):
        train(change(shops), **options)


def test_a_split_by_time_holds_out_the_latest_rows(train, shops):
    """Sales jump in the last tenth, which a split at random would let the network learn."""
    table = shops.assign(day=np.arange(600) + 0.5)
    table.loc[540:, "sales"] += 100
    run = train(table, categorical=["store", "sky"], split_by="day", target_scale="linear")
    assert run.manifest.scores.held_out == "the latest rows by day"
    assert run.metrics["mae"] > 80


def test_a_split_by_group_keeps_whole_groups_off_the_map(train, shops):
    assert train(shops, split_by="store").column("store").counts.tolist() == pytest.approx(
        [90] * 5, abs=10
    )


def test_a_million_ids_get_a_warning_and_a_cap(train):
    ids = np.concatenate([np.arange(1_000_000), np.tile(np.arange(50), 100)])
    table = pd.DataFrame({"id": ids, "sales": (ids < 50) + np.sin(np.arange(len(ids))) / 10})
    run = train(table, categorical=["id"], epochs=1, batch_size=4096)
    labels = run.column("id").labels
    assert len(labels) <= MAX_CATEGORIES + 1
    assert {*map(str, range(50)), "(other)"} <= set(labels)
    assert any("most frequent" in note for note in run.notes)


def test_a_folder_read_in_batches_learns_the_same_levels(train, shops, tmp_path, monkeypatch):
    """Each file holds one store, so the rows must be shuffled across the files."""
    for at, (_, rows) in enumerate(shops.groupby("store")):
        rows.to_parquet(tmp_path / f"{at}.parquet")
    monkeypatch.setattr("embedder.tables.reading.read._LARGE_CELLS", 100)
    monkeypatch.setitem(read_batches.__kwdefaults__, "batch_rows", 100)
    monkeypatch.setattr(chunks, "MAX_CHUNK_ROWS", 320)
    monkeypatch.delattr("embedder.api.sources.open_table")
    run = train(tmp_path, target_scale="linear")
    assert run.summary()["rows"] == 600
    assert np.abs(run.predict(shops)["prediction"] - shops["sales"]).mean() < 1.5
