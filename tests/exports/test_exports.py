import csv
import io
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import embedder
from benchmarks import planted
from embedder import Run
from embedder.exports.file_names import distinct_file_names
from embedder.exports.shared_copy import shared_copy
from embedder.exports.spreadsheet import csv_bytes
from embedder.exports.vectors import export_files
from embedder.network.process import Worker

MANUAL = (Path(__file__).parents[2] / "docs/keras.md").read_text(encoding="utf-8")
PLAIN_KERAS = f"""
import sys
sys.modules["embedder"] = None
{MANUAL.split("```python")[1].split("```")[0]}
for folder in sys.argv[1:]:
    model = keras.saving.load_model(folder + "/model.keras")
    about = json.load(open(folder + "/model.json", encoding="utf-8"))
    rows = pd.read_csv(folder + "/rows.csv", dtype=str, keep_default_na=False)
    n_embeddings = sum(isinstance(layer, keras.layers.Embedding) for layer in model.layers)
    print(json.dumps([n_embeddings, model(model_inputs(rows, about)).numpy().tolist()]))
"""


@pytest.fixture(scope="module")
def visits():
    """Day-first dates, an exposure, closed days, percentages, codes and untidy spellings."""
    rng, n_rows = np.random.default_rng(0), 600
    times = pd.Timestamp("2023-11-01") + pd.to_timedelta(rng.integers(0, 3000, n_rows), "h")
    frame = pd.DataFrame(
        {
            "time": times.strftime("%d/%m/%Y %H:%M"),
            "town": rng.choice(["Bath", "BATH", "Bath.", " York", "St. Ives", "St Ives"], n_rows),
            "code": rng.choice(["250", "250.0", "V58.61", "unknown"], n_rows),
            "member": rng.choice(["True", "False"], n_rows),
            "cut": rng.choice(["5%", "12.5%", "30%"], n_rows),
            "hours": rng.uniform(1, 9, n_rows).round(1),
            "open": rng.choice([0, 1], n_rows, p=[0.2, 0.8]),
        }
    )
    rate = 3 + times.day_of_week.to_numpy() + 5 * frame["code"].eq("250")
    return frame.assign(visits=rng.poisson(rate * frame["hours"]) * frame["open"])


@pytest.fixture(scope="module")
def visits_run(visits, small):
    table = embedder.read_table(visits, merge_punctuation=True, missing=["unknown"])
    inputs = {"categorical": ["town", "code", "member"], "numeric": ["cut"], "date": ["time"]}
    return embedder.train(
        table, "visits", exposure="hours", where="open = 1", library=False, **inputs, **small
    )


@pytest.fixture
def one_worker(monkeypatch):
    """Each export would start a process of its own, and load TensorFlow again."""
    with closing(Worker()) as worker:
        kept_open = SimpleNamespace(call=worker.call, close=lambda: None)
        monkeypatch.setattr("embedder.exports.keras_export.Worker", lambda: kept_open)
        yield


@pytest.mark.usefixtures("one_worker")
@pytest.mark.filterwarnings("ignore:.*rows? ha(s|ve) ")
def test_plain_keras_predicts_what_the_run_does(
    bikes_run,
    binary_run,
    multiclass_run,
    permissions_run,
    tariffs_run,
    visits_run,
    visits,
    samples,
    tmp_path,
):
    rows = pd.read_csv(samples / "bikes.csv")[::97].reset_index(drop=True)
    rows.loc[0, "month"] = "never seen"
    new = visits.astype(str)
    new.loc[:5, "town"] = ["bath!", "ＹＯＲＫ", "st-ives", "Ely", "", "york "]
    new.loc[:5, "open"] = ["1", "1", "1", "1", "1", "0.0"]
    new.loc[:1, ["hours", "member", "time"]] = [["", "1", ""], ["-1", "0", "02/01/2031 08:00"]]
    new.loc[2:4, ["member", "time", "cut"]] = ["1", "", ""]
    new.loc[5, "hours"] = ""
    for table in (planted.permissions(n_rows=12_000)[10_000:], planted.tariffs(seed=1), new):
        rows = rows.join(table.reset_index(drop=True))
    assert permissions_run.manifest.network_share < 1 and tariffs_run.manifest.combinations
    assert visits_run.manifest.fixed
    every = [bikes_run, binary_run, multiclass_run, permissions_run, tariffs_run, visits_run]
    every.append(Run.of(shared_copy(visits_run)))
    runs = {tmp_path / str(number): run for number, run in enumerate(every)}
    for folder, run in runs.items():
        folder.mkdir()
        rows.to_csv(folder / "rows.csv", index=False)
        for name, content in export_files(run, "keras").items():
            (folder / name).write_bytes(content)
    output = subprocess.check_output([sys.executable, "-c", PLAIN_KERAS, *runs], cwd=tmp_path)
    for run, line in zip(runs.values(), output.splitlines(), strict=True):
        n_embeddings, predicted = json.loads(line)
        assert n_embeddings == len(run.columns)
        np.testing.assert_allclose(predicted, run.predict(rows).select_dtypes(float), rtol=1e-4)


def test_parquet_keeps_labels_exactly_and_csv_runs_no_formula(shops_run):
    vectors = shops_run.vectors("store")
    exact = pd.read_parquet(io.BytesIO(export_files(shops_run, "parquet")["store.parquet"]))
    assert list(exact) == ["category", "rows", "x", "y", *vectors]
    pd.testing.assert_frame_equal(exact.set_index("category")[list(vectors)], vectors)
    text = export_files(shops_run, "csv")["store.csv"]
    safe = pd.read_csv(io.BytesIO(text), dtype={"category": str}, keep_default_na=False)
    assert set(safe["category"]) == {"7", "007", "8", "12", "NA", "'=1+1"}
    np.testing.assert_allclose(safe[list(vectors)], vectors)


def test_only_what_would_run_gets_an_apostrophe():
    cells = ["=A1", "+x", "@x", " =1", "-5 to 0", "-5", "-1.5e3", 'a,"b"\nc']
    rows = csv.reader(io.StringIO(csv_bytes(pd.DataFrame({"=name": cells})).decode()))
    assert [row[0] for row in rows] == ["'=name", *(f"'{cell}" for cell in cells[:5]), *cells[5:]]


def test_csv_quotes_only_what_a_spreadsheet_could_split():
    cells = ["Sat", "1.5", "a;=1+1", "a\t=1+1", "a,b", None]
    expected = b'day\nSat\n1.5\n"a;=1+1"\n"a\t=1+1"\n"a,b"\n""\n'
    assert csv_bytes(pd.DataFrame({"day": cells})) == expected


def test_projector_files_have_its_documented_form(shops_run):
    """Vectors have no header. Metadata of several columns has one, then a line for each vector."""
    files, vectors = export_files(shops_run, "projector"), shops_run.vectors("store")
    np.testing.assert_allclose(
        np.loadtxt(io.BytesIO(files["store-vectors.tsv"]), delimiter="\t"), vectors, rtol=1e-6
    )
    header, *lines = (
        line.split("\t") for line in files["store-metadata.tsv"].decode().splitlines()
    )
    assert header == ["category", "rows", "mean sales"]
    assert [line[0] for line in lines] == list(vectors.index)
    assert b'tensor_path: "store-vectors.tsv"' in files["projector_config.pbtxt"]


def test_column_names_become_safe_and_distinct_file_names():
    names = distinct_file_names(["../a/b", "A b", "con", "店舗", "***"])
    assert list(names.values()) == ["a-b", "A-b-2", "con_", "店舗", "unnamed"]
