import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from embedder import EmbedderError, EntityEmbedder

WITHOUT_TENSORFLOW = """
import pickle, sys
import psutil

pipeline, rows = pickle.load(sys.stdin.buffer)
predictions = pipeline.predict(rows)
assert not {"tensorflow", "keras"} & set(sys.modules)
assert not psutil.Process().children()
pickle.dump(predictions, sys.stdout.buffer)
"""


@pytest.fixture(scope="module")
def X(shops):
    return shops.drop(columns="sales")


@pytest.fixture(scope="module")
def embedder(small):
    return EntityEmbedder(random_state=0, target_scale="linear", **small)


@pytest.fixture(scope="module")
def pipeline(embedder, X, shops):
    return make_pipeline(clone(embedder), LinearRegression()).fit(X, shops["sales"])


def test_a_linear_model_finds_the_levels_in_the_vectors(pipeline, X, shops):
    assert pipeline.score(X, shops["sales"]) > 0.99
    assert pipeline[0].run_.columns == ["store", "sky"]


def test_a_pickled_pipeline_predicts_where_tensorflow_is_never_imported(pipeline, X):
    child = subprocess.run(
        [sys.executable, "-c", WITHOUT_TENSORFLOW],
        input=pickle.dumps((pipeline, X)),
        capture_output=True,
    )
    assert child.returncode == 0, child.stderr.decode()
    np.testing.assert_allclose(pickle.loads(child.stdout), pipeline.predict(X))


def test_a_clone_with_the_same_seed_learns_the_same(pipeline, X, shops):
    again = clone(pipeline[0])
    assert not hasattr(again, "run_")
    np.testing.assert_array_equal(
        again.fit(X, shops["sales"]).transform(X), pipeline[0].transform(X)
    )


def test_set_output_names_the_features_and_keeps_the_index(pipeline, X):
    fitted = pickle.loads(pickle.dumps(pipeline[0])).set_output(transform="pandas")
    features = fitted.transform(X.iloc[[5, 2], ::-1])
    assert list(features) == list(fitted.get_feature_names_out())
    assert (features.columns[0], features.columns[-1]) == ("store_v1", "price")
    pd.testing.assert_series_equal(features["price"], X["price"].iloc[[5, 2]])


def test_in_a_column_transformer(embedder, X, shops):
    steps = [("embed", clone(embedder), ["store", "sky"]), ("scale", StandardScaler(), ["price"])]
    columns = ColumnTransformer(steps).set_output(transform="pandas")
    model = make_pipeline(columns, LinearRegression()).fit(X, shops["sales"])
    names = list(columns.get_feature_names_out())
    assert (names[0], names[-1]) == ("embed__store_v1", "scale__price")
    assert model.score(X, shops["sales"]) > 0.99


def test_a_grid_search_fits_the_vectors_in_each_fold(embedder, X, shops):
    model = make_pipeline(embedder, LinearRegression())
    grid = {"entityembedder__epochs": [30], "entityembedder__view": ["effect", "weights"]}
    search = GridSearchCV(model, grid, cv=KFold(2), error_score="raise").fit(X, shops["sales"])
    assert search.cv_results_["mean_test_score"].min() > 0.98
    assert search.best_estimator_[0].view == search.best_params_["entityembedder__view"]


@pytest.mark.parametrize(("task", "cuts"), [("binary", [45]), ("multiclass", [32, 57])])
def test_classes(embedder, X, shops, task, cuts):
    y = np.array(["low", "middle", "high"])[np.digitize(shops["sales"], cuts)]
    model = make_pipeline(clone(embedder), StandardScaler(), LogisticRegression()).fit(X, y)
    assert model[0].run_.task == task
    assert model.score(X, y) > 0.9


def test_the_default_embeds_text_categories_booleans_and_dates(embedder, X, shops):
    typed = pd.DataFrame(
        {
            "target": X["store"],
            "sunny": X["sky"] == "sun",
            "grade": pd.Categorical(np.arange(600) % 3),
            "count": np.arange(600) % 4,
            "when": pd.to_datetime(np.where(np.arange(600) % 2, "2024-01-01", "2024-02-01")),
        }
    )
    fitted = clone(embedder).fit(typed, shops["sales"])
    assert fitted.run_.columns == ["target", "sunny", "grade", "when month"]
    assert list(fitted.get_feature_names_out()[-2:]) == ["when month_v1", "count"]
    np.testing.assert_array_equal(fitted.transform(typed)[:, -1], typed["count"])


def test_an_array_is_embedded_by_position(embedder, pipeline, X, shops):
    fitted = clone(embedder).set_params(categorical=[0, 1]).fit(X.to_numpy(), shops["sales"])
    np.testing.assert_array_equal(fitted.transform(X.to_numpy()), pipeline[0].transform(X))
    assert list(fitted.get_feature_names_out(list(X))) == list(pipeline[0].get_feature_names_out())


def test_from_a_saved_run_fitting_and_cloning_keep_its_vectors(shops_run, shops_run_file, X, shops):
    saved, expected = EntityEmbedder.from_run(shops_run_file), shops_run.transform(X)
    np.testing.assert_array_equal(saved.transform(X), expected)
    refitted = clone(saved).fit(shops.iloc[:, ::-1], np.zeros(len(X)))
    np.testing.assert_array_equal(refitted.transform(shops), expected)
    assert list(refitted.get_feature_names_out()) == list(expected)


def test_an_unseen_category_is_counted(pipeline, X):
    with pytest.warns(UserWarning, match="'store': 3 rows have an unseen category"):
        predictions = pipeline.predict(X[:3].assign(store="new", sky="rain", price=5.0))
    assert predictions == pytest.approx([40] * 3, abs=2)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"categorical": ["stor"]}, 'Did you mean "store"'),
        ({"categorical": [3]}, "positions below 3, not 3"),
        ({"categorical": ["store"]}, r"sky.*(sun|rain)"),
        ({"view": "best"}, "not 'best'"),
        ({"members": 0}, "'members' cannot be 0"),
    ],
)
def test_mistakes_are_named(X, shops, choices, message):
    with pytest.raises(EmbedderError, match=message):
        EntityEmbedder(**choices).fit(X, shops["sales"])


def test_a_missing_column_is_named(pipeline, X):
    with pytest.raises(EmbedderError, match="needs the column 'sky'"):
        pipeline.predict(X.drop(columns="sky"))
