"""`EntityEmbedder.fit` does only what its features need, and `run_` works out the rest."""

import doctest
import pickle

import numpy as np
import pytest

from embedder import EntityEmbedder, read_table
from embedder.tables.roles import RoleChoices, assign_roles
from embedder.training import pipeline
from embedder.training.diagnostics.categorical import ColumnDiagnostics
from embedder.training.diagnostics.columns import Diagnostics
from embedder.training.table import TrainingTable

NEVER_FOR_FEATURES = ["describe"]
FOR_LOG_EFFECTS = ["associations", "tests", "signals", "tallies", "adjusted"]


@pytest.mark.parametrize(
    ("choices", "needless"),
    [
        ({"target_scale": "linear"}, NEVER_FOR_FEATURES + FOR_LOG_EFFECTS),
        ({"target_scale": "linear", "cv": 2}, NEVER_FOR_FEATURES + FOR_LOG_EFFECTS),
        ({"target_scale": "log"}, NEVER_FOR_FEATURES),
        ({"view": "weights"}, [*NEVER_FOR_FEATURES, *FOR_LOG_EFFECTS, "dependence", "views"]),
    ],
)
def test_fit_skips_needless_diagnostics_and_the_run_is_still_a_trained_one(
    shops, small, monkeypatch, choices, needless
):
    rows = shops.copy()
    X, y = rows.drop(columns="sales"), rows["sales"]
    step = EntityEmbedder(random_state=0, **small | {"epochs": 2} | choices)
    with monkeypatch.context() as patch:
        patch.delattr(pipeline, "fit_corrections")
        for name in needless:
            patch.delattr(Diagnostics if hasattr(Diagnostics, name) else ColumnDiagnostics, name)
        step.fit_transform(X, y)
        features, names = step.transform(X), step.get_feature_names_out()
    table = read_table(X.assign(target=y), keep_case=True)
    numeric = list(X.select_dtypes("number"))
    roles = assign_roles(
        table, "target", RoleChoices(categorical=["store", "sky"], numeric=numeric)
    )
    # The caller's data may change before the diagnostics run.
    new_rows = X.copy()
    X.loc[:, numeric], y.iloc[:] = 0, 0

    run = step.run_
    trained = pipeline.train_run(TrainingTable.in_memory(table), roles, run.manifest.settings)
    varying = {"id", "created", "seconds"}
    assert run.manifest.model_dump(exclude=varying) == trained.manifest.model_dump(exclude=varying)
    np.testing.assert_equal(dict(run.arrays), dict(trained.arrays))
    np.testing.assert_array_equal(step.transform(new_rows), features)
    np.testing.assert_array_equal(step.get_feature_names_out(), names)
    assert step.run_ is run


def test_a_pickle_holds_the_run_of_the_latest_fit_and_no_rows(shops, small):
    X, y = shops.drop(columns="sales"), shops["sales"]
    step = EntityEmbedder(random_state=0, **small | {"epochs": 2})
    assert step.fit(X, y).run_.manifest.n_rows == len(X)
    pickled = pickle.dumps(step.fit(X[:200], y[:200]))
    assert len(pickled) < len(step.run_.to_bytes()) + 2_000
    assert pickle.loads(pickled).run_.manifest.n_rows == 200


def test_the_example_in_the_docstring_is_true():
    example = doctest.DocTestParser().get_doctest(EntityEmbedder.__doc__, {}, "example", None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
