import io
import json
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import embedder
from tests.paths import FIXTURES

SMALL = ("--members", 1, "--layers", 16, "--epochs", 30, "--batch-size", 32)


def table(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype={"category": str}, keep_default_na=False)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "embedder", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "neighbors" in result.stdout and "click" in imported
    assert not imported & {"tensorflow", "streamlit", "pandas", "sklearn"}


def test_inspect_describes_the_columns(command, shops_csv, shops):
    found = json.loads(command("inspect", shops_csv, "--ignore", "sky", "--json").stdout)
    store, sky, price, _ = found["columns"]
    assert (found["rows"], store["role"], sky["role"]) == (600, "categorical", "ignore")
    assert (store["distinct"], store["missing"], store["top"]["007"]) == (6, 0, 100)
    assert (price["min"], price["max"]) == (shops["price"].min(), shops["price"].max())


def test_a_table_keeps_names_as_text_and_lines_them_up(command, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    rows = "[red]a[/],:cat:,店舗,e\x1b[2J\n" + 'x,q\u0301,東京,[/b]\ny,z,京都,"a\tb\u2028c"\n' * 2
    (path := tmp_path / "t.csv").write_text(rows, encoding="utf-8")
    assert command("inspect", path).stdout.splitlines()[2:] == [
        "column      role         distinct  missing  values",
        "[red]a[/]   categorical  2         0        x, y",
        ":cat:       categorical  2         0        q\u0301, z",
        "店舗        categorical  2         0        京都, 東京",
        "e\\u001b[2J  categorical  2         0        [/b], a b c",
    ]


@pytest.mark.parametrize("name", ["train", "evaluate"])
def test_a_guessed_encoding_is_announced_before_a_column_goes_unfound(command, name):
    path = FIXTURES / "inputs" / "portuguese-1252.txt"
    said = command(name, path, "--target", "Referência", "--numeric", "x", exit_code=1).stderr
    assert "is a guess. It gives" in said and "windows-1252 for Western European" in said
    assert "(--encoding)" in said
    chosen = command("inspect", path, "--encoding", "windows-1252")
    assert "Referência  categorical" in chosen.stdout and "guess" not in chosen.stderr


def test_train_saves_a_run_that_the_other_commands_find(command, library, shops_csv, tmp_path):
    out = tmp_path / "run"
    run_id = command("train", shops_csv, "--target", "sales", "--out", out, *SMALL).stdout.strip()
    assert run_id == embedder.load(out).id
    assert f"{run_id}  " in command("runs").stdout
    shown = json.loads(command("show", run_id, "--json").stdout)
    assert (shown["task"], shown["columns"]["store"]["categories"]) == ("regression", 6)
    assert shown["columns"]["store"]["signal"] == "strong"
    assert "Store makes a large difference" in command("show", run_id).stdout


def test_train_again_takes_a_runs_roles_and_settings(command, library, shops_run_file, shops_csv):
    run_id = command("train", shops_csv, "--like", shops_run_file, "--ignore", "sky").stdout.strip()
    run = library.load(run_id)
    assert (run.target, run.columns, run.manifest.network.layers) == ("sales", ["store"], (16,))


def test_a_run_that_the_library_refuses_is_saved_here(
    command, library, shops_csv, tmp_path, monkeypatch
):
    library.folder.write_text("in the way")
    monkeypatch.chdir(tmp_path)
    result = command("train", shops_csv, "--target", "sales", *SMALL)
    assert "Could not write to the library" in result.stderr
    assert embedder.load(result.stdout.strip()).metrics["r2"] > 0.95


def test_vectors_map_and_neighbors(command, shops_run, shops_run_file):
    vectors = table(command("vectors", shops_run_file, "store", "--view", "weights"))
    assert list(vectors) == ["category", "rows", "v1", "v2", "v3", "v4"]
    np.testing.assert_allclose(
        vectors.iloc[:, 2:], shops_run.vectors("store", "weights"), rtol=1e-6
    )
    points = table(command("map", shops_run_file, "store", "--method", "pca", "--dims", 3))
    assert list(points) == ["category", "rows", "x", "y", "z"]
    assert list(points.sort_values("x")["category"]) == ["7", "8", "NA", "12", "007", "'=1+1"]
    nearest = table(command("neighbors", shops_run_file, "store", "7", "--count", 2))
    assert list(nearest["category"]) == ["8", "NA"]


def test_report_map_and_export_write_their_files(command, shops_run_file, tmp_path):
    command(
        "report", shops_run_file, "--out", tmp_path / "r.html", "--column", "sky", "--title", "T"
    )
    command("map", shops_run_file, "store", "--dims", 3, "--out", tmp_path / "m.html")
    assert "<h2>sky</h2>" in (tmp_path / "r.html").read_text()
    assert "Store makes a large difference" in (tmp_path / "m.html").read_text()
    command("export", shops_run_file, "--format", "csv", "--out", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["sky.csv", "store.csv"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train missing.csv --target y", "missing.csv"),
        ("train FILE --target profit", "profit"),
        ("train FILE --target sales --numeric price", "categorical"),
        ("train FILE --target sales --out FILE", "would replace the input"),
        ("show nothing", "neither a run file"),
        ("show FILE", "not a run file"),
        ("vectors RUN shop", "It has: store, sky"),
        ("neighbors RUN store 99", "no category '99'"),
        ("app --host 192.0.2.1", "--open-to-everyone"),
    ],
)
def test_a_mistake_exits_1_with_a_message(command, shops_csv, shops_run_file, line, message):
    words = [{"FILE": shops_csv, "RUN": shops_run_file}.get(word, word) for word in line.split()]
    result = command(*words, exit_code=1)
    assert message in result.stderr and not result.stdout


def test_a_port_in_use_is_named(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("--port", taken.getsockname()[1], exit_code=1)
    assert "Choose another --port" in result.stderr


def test_wrong_usage_exits_2(command, shops_csv):
    assert "--target" in command("train", shops_csv, exit_code=2).stderr
