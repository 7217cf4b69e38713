"""A run file from elsewhere is untrusted, and one from any release must open."""

import io
import json
import pickle
import random
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder import EmbedderError, Run
from embedder.analysis.verdicts import score_sentence
from tests.paths import FIXTURES
from tests.sentences import finding

RELEASED = sorted((FIXTURES / "runs").glob("*.embedder"))
ORIGINAL = RELEASED[0].read_bytes()


def members(data=ORIGINAL):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repacked(changes):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members() | changes).items():
            archive.writestr(name, content)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def described(**changes):
    return {"run.json": json.dumps(json.loads(members()["run.json"]) | changes)}


def test_there_is_a_stored_run_of_each_task():
    tasks = {embedder.load(path).task for path in RELEASED}
    assert tasks == {"regression", "binary", "multiclass", "no target"}


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_stored_run_gives_its_stored_vectors_and_predictions(path):
    run, expected = embedder.load(path), json.loads(path.with_suffix(".json").read_text())
    for view, columns in expected["vectors"].items():
        for column, vectors in columns.items():
            found = run.vectors(column, view)
            assert list(found.index) == list(vectors)
            np.testing.assert_allclose(found, list(vectors.values()), atol=1e-5)
    rows = pd.DataFrame(expected["rows"])
    for key, method in {"predictions": run.predict, "features": run.transform}.items():
        if key in expected:
            stored, found = pd.DataFrame(expected[key]), method(rows)
            stored = stored.astype(found.dtypes) if key == "features" else stored
            pd.testing.assert_frame_equal(found, stored, atol=1e-4)
    assert "predictions" in expected or run.target is None
    assert run.annotations.model_dump(mode="json", exclude_unset=True) == expected["annotations"]


def test_a_run_opens_without_tensorflow(shops_run, shops_run_file):
    script = (
        "import sys, embedder; print(embedder.load(sys.argv[1]).vectors('store').loc['007', 'v1']);"
        "print('tensorflow' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, shops_run_file], text=True)
    assert output.split() == [str(shops_run.vectors("store").loc["007", "v1"]), "False"]


def test_a_file_does_not_grow_with_the_rows(shops, small, shops_run):
    longer = pd.concat([shops] * 50)
    run = embedder.train(longer, "sales", library=False, **small | {"epochs": 1})
    assert len(run.to_bytes()) < 1.2 * len(shops_run.to_bytes())


def test_a_newer_file_says_to_upgrade():
    with pytest.raises(EmbedderError, match="Upgrade Embedder"):
        Run.from_file(repacked(described(format=99)))


@pytest.mark.parametrize(
    "changes",
    [
        {"column0/effect.npy": npy(np.zeros((2, 2), "f4"))},
        {"column0/counts.npy": npy(np.array([print], object))},
        {"column0/counts.npy": pickle.dumps(print)},
        {"layer0/bias.npy": members()["layer0/bias.npy"][:-4] + np.float32("nan").tobytes()},
        {"filler": bytes(50 * 2**20)},
        described(id="../../../x"),
        described(columns=[]),
    ],
    ids=["shape", "objects", "pickle", "nan", "bomb", "path as id", "no columns"],
)
def test_a_forged_file_is_refused(changes):
    with pytest.raises(EmbedderError, match="damaged"):
        Run.from_file(repacked(changes))


def test_a_member_with_a_path_is_never_written(library, tmp_path):
    run = Run.from_file(repacked({"../escaped": "x"}))
    library.add(run)
    assert not list(tmp_path.rglob("escaped"))
    saved = members(library.path(run.id).read_bytes())
    assert saved.keys() == members(Run.from_file(ORIGINAL).to_bytes()).keys()


def opens(data):
    """Whether the file opens. One that does must work throughout."""
    try:
        run = Run.from_file(data)
    except EmbedderError:
        return False
    assert run.summary()["columns"].keys() == set(run.columns)
    assert score_sentence(run)
    for column in run.embedded.values():
        assert len(run.vectors(column.name)) == len(column.labels)
        assert isinstance(finding(column), str)
    return True


def with_mangled_bytes(rng):
    name = rng.choice([None, *members()])
    data = members().get(name, ORIGINAL)
    at, inserted = rng.randrange(len(data)), rng.randbytes(rng.randint(1, 8))
    data = data[:at] + inserted + data[at + rng.choice([len(inserted), rng.randint(0, 40)]) :]
    return repacked({name: data}) if name else data


def with_a_mangled_description(rng):
    holder = description = json.loads(members()["run.json"])
    while True:
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.85):
            break
        holder = holder[key]
    holder[key] = rng.choice([None, -1, 0, 10**12, 0.5, "", "x", [], {}, [[]], True])
    return repacked({"run.json": json.dumps(description)})


@pytest.mark.parametrize("mangle", [with_mangled_bytes, with_a_mangled_description])
def test_a_mangled_file_gives_a_run_or_an_embedder_error(mangle):
    n_opened = sum(opens(mangle(random.Random(seed))) for seed in range(250))
    assert 35 <= n_opened <= 125


def test_nonsense_about_the_reading_is_refused():
    with pytest.raises(EmbedderError, match="damaged"):
        Run.from_file(repacked(described(reading={"columns": 5})))
