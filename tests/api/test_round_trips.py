"""One table in several formats gives one result, and what is written reads back the same."""

import codecs
import io
import zipfile
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import embedder
from embedder import EntityEmbedder
from embedder.exports.row_files import Request, table_bytes, table_workbook
from embedder.exports.spreadsheet import workbook_bytes
from embedder.exports.vectors import export_files, export_zip


def test_parquet_columns_pass_through_unchanged(command, shops_run_file, tmp_path):
    rows = pa.table(
        {
            "store": ["007", "7"],
            "sky": ["sun", "rain"],
            "price": pa.array([Decimal("1.10"), None], pa.decimal128(6, 2)),
            "day": [date(2024, 1, 2), None],
            "id": pa.array([Decimal(10**20), Decimal(1)], pa.decimal128(38, 0)),
            "tags": [["a"], []],
        }
    )
    pq.write_table(rows, tmp_path / "in.parquet")
    command("predict", shops_run_file, tmp_path / "in.parquet", "--out", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").drop_columns("prediction").equals(rows)


def test_downloads_read_back_as_the_same_rows(shops_run, shops):
    table = shops_run.read(shops[:6].to_csv(index=False).encode())
    text, sheet = (make(Request(shops_run), table) for make in (table_bytes, table_workbook))
    assert text.startswith(codecs.BOM_UTF8) and b"'=1+1" in text
    cells = openpyxl.load_workbook(io.BytesIO(sheet)).active
    assert [cells[at].value for at in ("A3", "A7", "C2")] == ["007", "=1+1", shops["price"][0]]
    assert cells["A7"].data_type == "s"
    for download in (text, sheet):
        pd.testing.assert_frame_equal(shops_run.predict(download), shops_run.predict(table))


def test_a_workbook_keeps_long_ids_and_control_characters():
    frame = pd.DataFrame({"id": [10**17 + 1, 2], "text": ["a\x07b", "c"], "n": ["1", None]})
    read = embedder.read_table(workbook_bytes(frame)).to_frame().fillna("")
    assert read.to_numpy().tolist() == [[str(10**17 + 1), "a\x07b", "1"], ["2", "c", ""]]


def test_the_command_blanks_bad_cells_and_own_markers(command, shops_run_file, tmp_path):
    (path := tmp_path / "new.csv").write_text("store,sky,price\n7,sun,2\n7,sun,two\n7,sun,-1\n")
    assert "--bad-cells blank" in command("predict", shops_run_file, path, exit_code=1).stderr
    done = command("predict", shops_run_file, path, "--bad-cells", "blank", "--missing", "-1")
    _, bad, marked = pd.read_csv(io.StringIO(done.stdout))["prediction"]
    assert bad == pytest.approx(marked)
    assert '1 bad cell read as blank (row 2: "two")' in done.stderr


def test_percentages_predict_alike_from_a_csv_file_and_a_workbook(small):
    workbook, lines = openpyxl.Workbook(), ["shop,discount,units"]
    workbook.active.append(lines[0].split(","))
    for n in range(60):
        shop, discount, units = "abc"[n % 3], n % 7 * 5, n % 7 * 3 + n % 3
        workbook.active.append([shop, discount / 100, units])
        workbook.active.cell(n + 2, 2).number_format = "0%"
        lines.append(f"{shop},{discount}%,{units}")
    workbook.save(sheet := io.BytesIO())
    run = embedder.train(sheet, "units", task="regression", library=False, **small | {"epochs": 3})
    pd.testing.assert_frame_equal(run.predict("\n".join(lines).encode()), run.predict(sheet))
    assert run.predict(sheet)["prediction"].nunique() == 21


def test_a_frame_of_decimals_mixed_case_and_boolean_categories(small):
    X = pd.DataFrame(
        {"city": ["Paris", "paris", "Rome"] * 20, "fee": [Decimal("1.5"), Decimal(2)] * 30}
    )
    y = pd.Series(X["city"] == "Rome", dtype="category")
    with pytest.warns(UserWarning, match='"Paris", "paris". They are kept apart'):
        fitted = EntityEmbedder(random_state=0, **small).fit(X, y)
    assert (fitted.run_.columns, list(fitted.transform(X)[:2, -1])) == (["city"], [1.5, 2])
    predicted = fitted.run_.predict(X)["prediction"]
    assert (predicted.dtype, list(predicted[:3])) == (bool, [False, False, True])


def test_heavier_rows_count_for_more(small):
    X = pd.DataFrame({"shop": ["a", "a", "b", "b", "c"] * 80})
    y, weights = np.tile([0.0, 10, 0, 10, 5], 80), np.tile([9, 1, 1, 9, 0], 80)
    fitted = EntityEmbedder(random_state=0, task="regression", loss="squared", **small)
    run = fitted.fit(X, y, sample_weight=weights).run_
    assert list(run.vectors("shop").index) == ["a", "b"]
    np.testing.assert_allclose(run.predict(X[:4])["prediction"], [1, 1, 9, 9], atol=1)


def test_only_the_pages_export_is_marked_for_excel(shops_run):
    plain = export_files(shops_run, "csv")["store.csv"]
    with zipfile.ZipFile(io.BytesIO(export_zip(shops_run, "csv"))) as archive:
        assert archive.read("store.csv") == codecs.BOM_UTF8 + plain
    assert not plain.startswith(codecs.BOM_UTF8)
