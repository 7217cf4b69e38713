"""`embedder predict` and `embedder transform`."""

import io

import numpy as np
import pandas as pd
import pytest

from embedder.exports import row_files


def text_frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


@pytest.fixture
def new_file(tmp_path):
    def write(text):
        (path := tmp_path / "new.csv").write_text(text)
        return path

    return write


def test_predict_adds_a_column_and_leaves_the_input_as_typed(command, shops_run_file, new_file):
    file = new_file("id;price;sky;store\n001;5,0;rain;007\n002;5,0;rain;NA\n003;5,0;rain;99\n")
    result = command("predict", shops_run_file, file)
    output = text_frame(result.stdout)
    assert list(output) == ["id", "price", "sky", "store", "prediction"]
    assert output.iloc[0, :4].tolist() == ["001", "5,0", "rain", "007"]
    assert output["prediction"][:2].astype(float).tolist() == pytest.approx([55, 35], abs=2)
    assert "'store': 1 row has an unseen category" in result.stderr


def test_classes_get_a_probability_each(command, binary_run, samples, tmp_path):
    binary_run.save(run := tmp_path / "load.embedder")
    output = text_frame(command("predict", run, samples / "bikes.csv").stdout)
    assert list(output)[-3:] == ["prediction", "probability_busy", "probability_quiet"]
    assert set(output["prediction"]) == {"busy", "quiet"}


def test_transform_keeps_the_other_columns(command, shops_run, shops_run_file, shops_csv, shops):
    result = command("transform", shops_run_file, shops_csv, "--view", "weights")
    output, expected = (
        pd.read_csv(io.StringIO(result.stdout)),
        shops_run.transform(shops, "weights"),
    )
    assert list(output) == ["sales", *expected]
    np.testing.assert_allclose(output[list(expected)], expected, rtol=1e-6)


def test_no_cell_runs_as_a_formula_and_parquet_is_exact(command, shops_run_file, new_file):
    file = new_file("store,sky,price\n=1+1,rain,5\n")
    assert text_frame(command("predict", shops_run_file, file).stdout)["store"][0] == "'=1+1"
    command("predict", shops_run_file, file, "--out", out := file.with_suffix(".parquet"))
    assert pd.read_parquet(out)["store"].tolist() == ["=1+1"]


def test_an_input_column_called_prediction_is_kept(command, shops_run_file, new_file):
    file = new_file("store,sky,price,prediction\n8,rain,5,mine\n")
    output = text_frame(command("predict", shops_run_file, file).stdout)
    assert output["prediction (input)"][0] == "mine"
    assert float(output["prediction"][0]) == pytest.approx(25, abs=2)


def test_a_row_that_the_reader_left_out_is_noted(command, shops_run_file, new_file):
    file = new_file("store,sky,price\n7,rain,5\n8,sun,4\n12,sun,2\nTotal,,11\n")
    result = command("predict", shops_run_file, file)
    assert text_frame(result.stdout)["store"].tolist() == ["7", "8", "12"]
    assert "Total" in result.stderr


@pytest.mark.parametrize("name", ["predict", "transform"])
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_batches_give_what_one_pass_does(
    command, shops_run_file, shops, tmp_path, monkeypatch, name, suffix
):
    new = shops.assign(store=shops["store"].replace("8", "unknown store"))
    new.to_parquet(file := tmp_path / "new.parquet")
    read = pd.read_csv if suffix == ".csv" else pd.read_parquet
    command(name, shops_run_file, file, "--out", whole := tmp_path / f"whole{suffix}")
    sizes, piece = [], row_files.Request._piece
    monkeypatch.setattr(row_files, "MAX_BATCH_ROWS", 70)
    monkeypatch.setattr(
        row_files.Request, "_piece", lambda r, t, f: sizes.append(len(t)) or piece(r, t, f)
    )
    result = command(name, shops_run_file, file, "--out", batched := tmp_path / f"parts{suffix}")
    assert max(sizes) == 70
    pd.testing.assert_frame_equal(read(batched), read(whole), atol=1e-4)
    assert "'store': 100 rows have an unseen category" in result.stderr


def test_a_fault_in_a_late_batch_leaves_the_old_file(
    command, shops_run_file, shops, tmp_path, monkeypatch
):
    monkeypatch.setattr(row_files, "MAX_BATCH_ROWS", 300)
    (folder := tmp_path / "parts").mkdir()
    shops.assign(code=7).to_parquet(folder / "a.parquet")
    shops.assign(code="007").to_parquet(folder / "b.parquet")
    (out := tmp_path / "out.parquet").write_text("earlier")
    result = command("predict", shops_run_file, folder, "--out", out, exit_code=1)
    assert "'code' is int64 in the first rows" in result.stderr
    assert out.read_text() == "earlier"


@pytest.mark.parametrize(
    ("header", "out", "message"),
    [
        ("store,sky,cost", "out.csv", "needs the column 'price'"),
        ("store,sky,price", "out.xlsx", "written as .csv or .parquet, not .xlsx"),
        ("store,sky,price", "new.csv", "would replace the input"),
    ],
)
def test_mistakes_are_named(command, shops_run_file, new_file, header, out, message):
    file = new_file(f"{header}\n7,rain,5\n")
    result = command("predict", shops_run_file, file, "--out", file.with_name(out), exit_code=1)
    assert message in result.stderr
    assert [path.name for path in file.parent.iterdir()] == ["new.csv"]
