"""Parquet's types."""

import io
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from embedder.errors import EmbedderError
from embedder.tables.reading import ReadOptions, read_batches, read_table


def parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def test_a_warehouses_last_day():
    ends = pa.array([datetime(9999, 12, 31)], pa.timestamp("us"))
    data = parquet({"ends": ends}, use_deprecated_int96_timestamps=True, store_schema=False)
    assert str(read_table(data).dates("ends")[0]) == "9999-12-31T00:00:00"


def test_long_ids_stored_as_decimals_stay_apart():
    ids = ["12345678901234567890", "12345678901234567891", "0", "2.5"]
    data = parquet({"id": pa.array(map(Decimal, ids), pa.decimal128(38, 10))})
    assert list(read_table(data).labels("id")) == ids


def test_periods_are_dates():
    data = pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M")}).to_parquet()
    assert [str(day)[:10] for day in read_table(data).dates("month")] == [
        "2024-01-01",
        "2024-02-01",
    ]


def test_partition_values_stay_text(tmp_path):
    for store in ("007", "a%2Fb", "__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / f"store={store}").mkdir()
        (tmp_path / f"store={store}" / "0.parquet").write_bytes(parquet({"n": [1]}))
    assert list(read_table(tmp_path).to_frame()["store"].fillna("")) == ["007", "", "a/b"]
    (tmp_path / "_delta_log").mkdir()
    for folder in (tmp_path, tmp_path / "store=007"):
        with pytest.raises(EmbedderError, match="is a Delta table"):
            read_table(folder)


def test_new_rows_keep_their_stored_columns_batch_by_batch():
    days = [date(2024, 1, n) for n in range(1, 8)]
    columns = pa.table(
        {
            "day": days,
            "n": pa.array(range(7), pa.decimal128(20, 2)),
            "s": [" "] * 7,
            "tags": [["a", "b"]] * 7,
            "who": [{"name": "x"}] * 7,
            "pairs": pa.array([[("k", "v")]] * 7, pa.map_(pa.string(), pa.string())),
        }
    )
    data = parquet(columns, row_group_size=3)
    parts = list(read_batches(data, ReadOptions(), new_rows=True, batch_rows=2))
    stored = [pa.table({name: part.stored(name) for name in part.columns}) for part in parts]
    assert pa.concat_tables(stored).equals(columns)


def test_categories_keep_their_type():
    frame = pd.DataFrame({"flag": pd.Categorical([True, False]), "n": pd.Categorical([3, 4])})
    assert read_table(frame).to_frame().to_dict("list") == {"flag": [True, False], "n": [3, 4]}
