"""Folds, routed metadata, other libraries' frames, pickles and paths."""

import json
import pickle
import pickletools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import embedder
from embedder import EntityEmbedder
from embedder.training import cross_fitting
from tests.paths import FIXTURES

PICKLES = FIXTURES / "pickles"
TINY = {"members": 1, "layers": (8,), "random_state": 0}
STORES = pd.DataFrame({"store": np.repeat(list("abcdef"), 60)})
SALES = np.repeat([10.0, 50, 20, 60, 30, 40], 60) + np.random.default_rng(0).normal(0, 1, 360)


def test_a_number_of_folds_shuffles_rows_that_are_sorted_by_store():
    features = EntityEmbedder(cv=3, epochs=30, batch_size=32, **TINY).fit_transform(STORES, SALES)
    assert Ridge().fit(features, SALES).score(features, SALES) > 0.9


@pytest.fixture
def test_folds(monkeypatch):
    """Filled with the test rows of each fold, which is then not fitted."""
    folds = []

    def record(run, table, view, splits):
        folds.extend(test for _, test in splits)
        return [np.zeros((len(table), 1))]

    monkeypatch.setattr(cross_fitting, "refitted_features", record)
    return folds


def test_a_number_of_folds_stratifies_classes(test_folds):
    y = np.where(np.arange(360) < 90, "yes", "no")
    EntityEmbedder(cv=3, epochs=1, **TINY).fit_transform(STORES, y)
    assert [np.sum(y[rows] == "yes") for rows in test_folds] == [30, 30, 30]


def test_groups_are_routed_to_the_splitter_beside_weights(test_folds):
    with sklearn.config_context(enable_metadata_routing=True):
        step = EntityEmbedder(cv=GroupKFold(2), epochs=1, **TINY)
        model = make_pipeline(step.set_fit_request(sample_weight=True), FunctionTransformer())
        model.fit(STORES, SALES, groups=STORES["store"], sample_weight=np.arange(360) % 3 + 1)
    assert [STORES["store"][rows].nunique() for rows in test_folds] == [3, 3]
    assert step.run_.manifest.roles.weight == "weight"


IDS = [2**60 + 1, 2**60 + 2, 2**60 + 3, None] * 30


@pytest.mark.parametrize(
    "X",
    [
        pl.DataFrame({"x0": IDS}),
        pl.DataFrame({"x0": IDS}, schema={"x0": pl.UInt64}),
        pa.table({"x0": IDS}),
        pa.table({"x0": pa.array(IDS).dictionary_encode()}),
        pd.DataFrame({"x0": pd.array(IDS, "Int64")}),
        pd.DataFrame({"x0": pd.array(IDS, "int64[pyarrow]")}),
        pd.DataFrame({"x0": pd.array(IDS, object)}),
        [[value] for value in IDS],
        [[np.nan if value is None else value] for value in IDS],
    ],
)
def test_long_ids_beside_a_null_stay_apart(X):
    step = EntityEmbedder([0], epochs=1, **TINY).fit(X, SALES[:120])
    labels = list(map(str, IDS[:3]))
    assert list(step.run_.vectors("x0").index) == [*labels, "(blank)"]
    assert len(np.unique(step.set_params(view="weights").transform(X), axis=0)) == 4
    if not isinstance(X, list):
        assert list(map(str, embedder.read_table(X).to_frame()["x0"][:3])) == labels


def named_modules(thing):
    """Protocol 2 writes each module beside the name that it takes from it."""
    steps = pickletools.genops(pickle.dumps(thing, protocol=2))
    return {argument.split()[0] for step, argument, _ in steps if step.name == "GLOBAL"}


def test_a_pickle_holds_the_runs_file_and_names_no_internal_module(shops_run):
    fitted = EntityEmbedder(epochs=1, **TINY).fit(STORES, SALES)
    for thing in (shops_run, fitted, EntityEmbedder.from_run(shops_run)):
        assert {name for name in named_modules(thing) if "embedder" in name} == {"embedder"}
    assert fitted.run_.to_bytes() in pickle.dumps(fitted)


def test_a_stored_pickle_gives_the_features_that_it_gave():
    """Never regenerate it: it stands for those that users hold."""
    step = pickle.loads((PICKLES / "format-4-transformer.pickle").read_bytes())
    expected = json.loads((PICKLES / "format-4-transformer.json").read_text())
    assert list(step.get_feature_names_out()) == expected["names"]
    features = step.transform(pd.DataFrame(expected["rows"]))
    np.testing.assert_allclose(features, expected["features"], atol=1e-5)


def test_every_path_may_start_at_the_home_folder(shops_run, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    shops_run.save("~/run.embedder")
    shops_run.share("~/copy.embedder")
    embedder.plot(shops_run, "store").save("~/map.html")
    assert {"run.embedder", "copy.embedder", "map.html"} <= {p.name for p in tmp_path.iterdir()}
    assert embedder.load("~/run.embedder").id == shops_run.id
