"""No training row's features have seen its own target, by any way of getting them."""

import datetime
import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline

import embedder
from benchmarks import leakage
from embedder import EntityEmbedder

N_ROWS = 6_000


@pytest.fixture(scope="module")
def chance():
    return leakage.generated(0.0, 0, N_ROWS)


@pytest.fixture(scope="module")
def chance_run(chance):
    X, y = chance
    return embedder.train(X.assign(y=y), "y", categorical=list(X), library=False)


def leak(features, y):
    """How much of the target the ids' features fit, though the ids are pure chance."""
    ids = pd.DataFrame(features).filter(like="id_v").to_numpy()
    return Ridge(1e-6).fit(ids, y).score(ids, y)


def embedding(**options):
    options = {"random_state": 0, "epochs": 15} | options
    return EntityEmbedder(["id", "month", "weekday"], **options).set_output(transform="pandas")


@pytest.mark.parametrize("model", leakage.MODELS)
def test_cross_validating_the_next_model_alone_tells_the_truth(chance, model):
    features = leakage.features_by(embedding(epochs=None), *chance)
    real, seems = leakage.errors(leakage.MODELS[model], features, chance[1])
    assert seems >= 0.95 * real


def test_trees_learn_what_a_row_with_an_unseen_category_is_like():
    rng = np.random.default_rng(0)
    is_director = rng.random(3_000) < 0.05
    titles = np.where(is_director, 100 + np.arange(3_000), rng.integers(30, size=3_000))
    X = pd.DataFrame({"title": titles, "team": rng.integers(8, size=3_000)}).astype(str)
    y = pd.Series(np.where(is_director, 150, 40 + titles) + rng.normal(0, 3, 3_000))
    with pytest.warns(embedder.EmbedderWarning):
        training, new = leakage.features_by(EntityEmbedder(random_state=0), X, y)
    trees = clone(leakage.MODELS["boosted trees"]).fit(training, y[:2_000])
    assert trees.predict(new)[is_director[2_000:]].mean() == pytest.approx(150, abs=10)


@pytest.mark.parametrize("view", ["effect", "pattern", "weights"])
def test_each_view_is_cross_fitted_onto_the_axes_of_new_rows(chance, view):
    X, y = chance
    step = embedding(view=view)
    own, as_new = step.fit_transform(X, y), step.transform(X)
    assert leak(own, y) < 0.02
    assert leak(as_new, y) > 0.05 or view == "pattern"
    assert np.corrcoef(own["month_v1"], as_new["month_v1"])[0, 1] > (
        0.6 if view == "weights" else 0.9
    )


def test_classes_and_weights_are_cross_fitted_too(chance):
    X, y = chance
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    for target in (y > 0, pd.qcut(y, 3, labels=list("abc"))):
        assert leak(embedding().fit_transform(X, target, sample_weight=weights), y) < 0.02


def test_folds_by_group_and_by_time(chance):
    X, y = chance
    by_id = embedding(cv=GroupKFold(2), epochs=5).fit_transform(X, y, groups=X["id"])
    assert by_id["id_v1"].nunique() == 1 < by_id["month_v1"].nunique()
    step = embedding(cv=TimeSeriesSplit(2), epochs=10)
    by_time, later = step.fit_transform(X, y), slice(N_ROWS // 3, None)
    assert by_time["month_v1"][: N_ROWS // 3].nunique() == 1
    assert np.corrcoef(by_time["month_v1"][later], step.transform(X)["month_v1"][later])[0, 1] > 0.9


def test_a_run_gives_its_own_table_honest_features_by_every_way(
    chance, chance_run, command, tmp_path
):
    X, y = chance
    own = chance_run.transform(X)
    assert leak(own, y) < 0.02
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    chance_run.save(tmp_path / "run.embedder")
    printed = command("transform", tmp_path / "run.embedder", tmp_path / "rows.csv")
    assert "no row's vectors have seen its target" in printed.stderr
    np.testing.assert_allclose(pd.read_csv(io.StringIO(printed.stdout))[list(own)], own, atol=1e-5)
    np.testing.assert_allclose(EntityEmbedder.from_run(chance_run).fit_transform(X), own)


def test_in_another_order_the_rows_get_the_same_features(chance, chance_run):
    X, _ = chance
    pd.testing.assert_frame_equal(chance_run.transform(X[::-1])[::-1], chance_run.transform(X))


def test_where_it_cannot_the_table_is_recognised_and_told(chance, chance_run):
    X, _ = chance
    copy = chance_run.share(min_rows=1)
    with pytest.warns(embedder.EmbedderWarning, match="look like the rows that trained the run"):
        shuffled = copy.transform(X[::-1])
    vectors = copy.vectors("month").loc[X["month"][::-1].astype(str), "v1"]
    np.testing.assert_allclose(shuffled["month_v1"], vectors, atol=1e-6)


def test_a_linear_model_gets_amounts_from_a_skewed_target():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"route": rng.choice(list("abcdefghijkl"), 3_000)})
    y = X["route"].map(lambda label: 20 * 1.5 ** (ord(label) - 97)) * rng.lognormal(0, 0.05, 3_000)
    model = make_pipeline(EntityEmbedder(random_state=0, preset="fast"), Ridge()).fit(X, y)
    assert model[0].run_.manifest.encoder.target.log
    assert model.score(X, y) > 0.98


def test_dates_as_objects_are_embedded_by_their_parts():
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(n) for n in range(200)]
    step = EntityEmbedder(epochs=1, members=1).fit(pd.DataFrame({"day": days}), np.arange(200.0))
    assert step.run_.columns == ["day weekday", "day month", "day day"]


@pytest.mark.filterwarnings("error::embedder.UnseenCategoryWarning")
@pytest.mark.parametrize(("trained", "given"), [(bool, int), (int, bool)])
def test_true_and_false_are_one_and_zero(trained, given):
    X = pd.DataFrame({"flag": np.arange(200) % 2})
    step = EntityEmbedder(["flag"], epochs=3, members=1).fit(
        X.astype(trained), X["flag"] + X.index / 200
    )
    np.testing.assert_array_equal(
        step.transform(X.astype(given)), step.transform(X.astype(trained))
    )


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables_read_like_pandas(shops, small, convert):
    assert (
        embedder.read_table(convert(shops)).to_frame().equals(embedder.read_table(shops).to_frame())
    )
    run = embedder.train(convert(shops), "sales", **small)
    pd.testing.assert_frame_equal(run.predict(convert(shops)), run.predict(shops))
    features = (
        EntityEmbedder.from_run(run).set_output(transform="polars").transform(pl.from_pandas(shops))
    )
    assert features.to_pandas().equals(run.transform(convert(shops)).astype(float))


def test_unseen_categories_warn_by_a_class_of_their_own_at_the_callers_line(chance):
    X, y = chance
    model = make_pipeline(embedding(epochs=1, members=1), Ridge())
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        cross_val_score(model, X[:600], y[:600], cv=2)
    ours = {(w.category, w.filename) for w in said if "unseen" in str(w.message)}
    assert ours == {(embedder.UnseenCategoryWarning, __file__)}
