import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from embedder.base import limits
from embedder.errors import EmbedderError
from embedder.tables.reading import (
    ReadOptions,
    Table,
    cells,
    is_large,
    parquet_partitions,
    read_batches,
    read_table,
)
from embedder.tables.reading.formats import decoding


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 333)


def batches(tmp_path, content, batch_rows=200):
    (path := tmp_path / "table").write_bytes(content)
    return list(read_batches(path, ReadOptions(), batch_rows=batch_rows))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_batches_are_the_whole_table(tmp_path, pack):
    rows = "".join(f'"shop\n{n % 7}";{n},5;{"late" * (n > 900)};\n' for n in range(1000))
    content = pack(f"Title\nshop;sales;note;\n{rows}\nTotal;500000;;\nSource: tills\n".encode())
    parts = batches(tmp_path, content)
    assert [len(part) for part in parts] == [200] * 5
    assert all(part.columns == ["shop", "sales", "note"] for part in parts)
    assert_array_equal(Table.concat(parts).numbers("sales"), np.arange(1000) + 0.5)
    pd.testing.assert_frame_equal(Table.concat(parts).to_frame(), read_table(content).to_frame())


def test_a_form_holds_for_later_batches(tmp_path):
    rows = "13/02/2024\t1,5\n" * 200 + "01/02/2024\t1.234\n" * 200 + "02/13/2024\t1.5\n" * 200
    first, second, third = batches(tmp_path, f"day\tx\n{rows}".encode())
    assert (first.numbers("x")[0], second.numbers("x")[0]) == (1.5, 1234)
    assert [str(part.dates("day")[0])[:10] for part in (first, second)] == [
        "2024-02-13",
        "2024-02-01",
    ]
    with pytest.raises(EmbedderError, match=r'row 401: "1.5" is not a number with a decimal comma'):
        third.numbers("x")
    with pytest.raises(EmbedderError, match=r"row 401: .* not a date written day first"):
        third.dates("day")


def test_parquet_batches(tmp_path):
    frame = pd.DataFrame({"n": range(500), "text": [None] * 400 + ["x"] * 100})
    parts = batches(tmp_path, frame.to_parquet(row_group_size=130))
    assert [len(part) for part in parts] == [200, 200, 100]
    assert [len(part.labels("text").categories) for part in parts] == [0, 0, 1]
    assert_array_equal(Table.concat(parts).numbers("n"), frame["n"])


def test_batches_have_no_size_limit(tmp_path, monkeypatch):
    (path := tmp_path / "table.csv").write_text("a,b\n" + "x,1\n" * 50)
    assert not is_large(path)
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 100)
    assert is_large(path)
    assert sum(map(len, read_batches(path, ReadOptions()))) == 50


def test_very_many_values_are_joined_group_by_group(monkeypatch):
    monkeypatch.setattr(cells, "_MOST_VALUES_TO_HASH", 10)
    labels = [f"{n % 300}é" for n in range(900)]
    table = read_table("\n".join(["id", *labels]).encode())
    assert (list(table.labels("id")), len(table.cells("id").values)) == (labels, 300)


def test_partitions_read_apart_are_the_whole_folder(tmp_path):
    frame = pd.DataFrame({"shop": list("abcdefg"), "sales": range(7)})
    for year, part in {2022: frame, 2023: frame[:0], 2024: frame[["sales", "shop"]]}.items():
        (tmp_path / f"year={year}").mkdir()
        part.to_parquet(tmp_path / f"year={year}" / "part.parquet", row_group_size=2)
    pieces = [
        Table.concat(read_batches(tmp_path, ReadOptions(), partition=partition))
        for partition in parquet_partitions(tmp_path, 4)
    ]
    assert [len(piece) for piece in pieces] == [4, 3, 0, 4, 3]
    assert all(piece.columns == ["shop", "sales", "year"] for piece in pieces)
    assert Table.concat(pieces).to_frame().equals(read_table(tmp_path).to_frame())
    assert parquet_partitions(__file__, 4) == []
