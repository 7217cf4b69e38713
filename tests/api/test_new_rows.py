"""`predict` and `transform` on a Run."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder import EmbedderError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def rows(store, sky="rain", price=5.0):
    return pd.DataFrame({"store": store, "sky": sky, "price": price})


def predicted(run, data):
    return run.predict(data)["prediction"].tolist()


def test_predictions_follow_the_planted_levels(shops_run):
    new = rows(["8", "8", "NA"], ["rain", "sun", "rain"])
    assert predicted(shops_run, new) == pytest.approx([25, 35, 35], abs=2)


def test_columns_are_matched_by_name_and_rows_keep_their_order(shops_run, shops):
    shuffled = shops.sample(frac=1, random_state=0)
    reordered = shuffled.assign(note="x")[["note", "price", "sky", "store"]]
    result = shops_run.predict(reordered.rename(columns={"sky": " Sky"}))
    pd.testing.assert_frame_equal(result, shops_run.predict(shops).loc[shuffled.index], atol=1e-4)


@pytest.mark.parametrize(
    "data",
    [
        rows(["7", "8"]),
        rows([7, 8]),
        rows([7.0, 8.0]),
        rows(pd.array([7, 8], "Int64")),
        rows(pd.Categorical([7, 8])),
        rows(np.array([7, "8"], dtype=object)),
        b"store,sky,price\n7,rain,5\n8,rain,5\n",
        b"store,sky,price\n7.0,RAIN,5\n8.0,rain ,5\n",
    ],
)
def test_store_7_is_one_category_in_any_type(shops_run, data):
    assert predicted(shops_run, data) == pytest.approx([15, 25], abs=2)


def test_store_7_is_found_among_floats_with_blanks(shops_run):
    with pytest.warns(UserWarning, match="'store': 1 row has a blank"):
        assert predicted(shops_run, rows([7, np.nan]))[0] == pytest.approx(15, abs=2)


def test_007_typed_in_a_file_is_not_7(shops_run):
    alone, both = b"store,sky,price\n007,rain,5\n", b"store,sky,price\n007,rain,5\n7,rain,5\n"
    assert predicted(shops_run, alone) == pytest.approx([55], abs=2)
    assert predicted(shops_run, both) == pytest.approx([55, 15], abs=2)


def test_unseen_categories_and_new_blanks_are_neutral_and_counted(shops_run, shops):
    new = rows(["99", "98", None, "8"], price=[5, 5, 5, np.nan])
    with pytest.warns(UserWarning) as caught:
        unseen, other_unseen, blank, no_price = predicted(shops_run, new)
    assert [str(warning.message).split(".")[0] for warning in caught] == [
        "'store': 2 rows have an unseen category",
        "'store': 1 row has a blank, where training had none",
        "'price': 1 row has a blank, where training had none",
    ]
    assert unseen == other_unseen == blank == pytest.approx(40, abs=8)
    assert no_price == pytest.approx(20 + shops["price"].median(), abs=2)


@pytest.mark.parametrize("view", ["effect", "pattern", "weights"])
def test_transform_looks_up_the_vectors_and_passes_numbers_through(shops_run, view):
    features = shops_run.transform(rows(["007", "7"], ["sun", "rain"], [1.25, 1e6]), view)
    stores, skies = shops_run.vectors("store", view), shops_run.vectors("sky", view)
    names = [f"store_{axis}" for axis in stores] + [f"sky_{axis}" for axis in skies]
    assert list(features) == [*names, "price"]
    expected = np.hstack([stores.loc[["007", "7"]], skies.loc[["sun", "rain"]]])
    np.testing.assert_allclose(features[names], expected, rtol=1e-6)
    assert features["price"].tolist() == [1.25, 1e6]


def test_an_unseen_category_sits_amid_the_others(shops_run):
    with pytest.warns(UserWarning, match="unseen"):
        first_axis = shops_run.transform(rows(["7", "99", "=1+1"]))["store_v1"]
    assert first_axis[1] == pytest.approx((first_axis[0] + first_axis[2]) / 2, abs=2)


@pytest.mark.parametrize("method", ["predict", "transform"])
def test_every_missing_column_is_named(shops_run, method):
    with pytest.raises(EmbedderError, match="needs the columns 'store', 'price', which"):
        getattr(shops_run, method)(pd.DataFrame({"sky": ["sun"]}))


def test_text_among_the_numbers_is_refused_and_not_guessed(shops_run):
    with pytest.raises(EmbedderError, match=r"price.*cheap"):
        shops_run.predict(rows(["7", "8"], price=["5", "cheap"]))


def test_no_rows_give_no_rows(shops_run, shops):
    assert shops_run.predict(shops[:0]).shape == (0, 1)
    assert list(shops_run.transform(shops[:0])) == list(shops_run.transform(shops[:1]))


def test_a_guessed_encoding_is_a_warning_and_its_sample_is_in_no_run(
    shops, shops_run, small, tmp_path, recwarn
):
    data = shops.assign(remark="Saída secreta").to_csv(index=False).encode("cp1252")
    guess = r'is a guess. It gives "Sa.+a secreta".*\(the `encoding` of `read_table`\)'
    with pytest.warns(UserWarning, match=guess):
        run = embedder.train(data, "sales", target_scale="linear", library=False, **small)
    run.save(path := tmp_path / "run.embedder")
    with zipfile.ZipFile(path) as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert b"sky" in stored and b"secreta" not in stored
    with pytest.warns(UserWarning, match=guess):
        shops_run.predict(data)
    # The encoding that the run remembers is no new guess.
    assert run.predict(data).equals(run.predict(shops)) and not recwarn.list


def test_classes_keep_their_labels(binary_run, multiclass_run, samples):
    bikes = pd.read_csv(samples / "bikes.csv")
    load = binary_run.predict(bikes)
    assert list(load) == ["prediction", "probability_busy", "probability_quiet"]
    assert (load["prediction"] == np.where(bikes["bikers"] > 110, "busy", "quiet")).mean() > 0.9
    weather = multiclass_run.predict(bikes)
    chances = weather.filter(like="probability_")
    assert set(chances) == {f"probability_{label}" for label in bikes["weather"]}
    assert ("probability_" + weather["prediction"] == chances.idxmax(axis=1)).all()
    np.testing.assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize("classes", [(False, True), (10, 2), ("007", "7")])
def test_classes_keep_their_type(shops, small, classes):
    labels = pd.Series(np.where(shops["sales"] > 45, classes[1], classes[0]))
    table = shops.drop(columns="sales").assign(outcome=labels)
    run = embedder.train(table, "outcome", library=False, **small)
    found = run.predict(rows(["7", "=1+1"]))["prediction"]
    assert found.tolist() == list(classes)
    assert found.dtype.kind == labels.dtype.kind
