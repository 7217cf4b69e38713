"""Means and typical values, and numbers that training never saw."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder import EmbedderError
from embedder.network.encoding.target import Target
from embedder.settings import Settings
from embedder.tables.roles import Roles

rng = np.random.default_rng(0)
SHOP = rng.integers(0, 4, 2_000)
CLAIMS = pd.DataFrame({"shop": SHOP, "amount": rng.lognormal(2 + SHOP / 2, 1.1)})


@pytest.fixture(scope="module")
def claims_run(small):
    return embedder.train(
        CLAIMS, "amount", library=False, target_scale="log", loss="squared", **small | {"epochs": 5}
    )


@pytest.mark.parametrize("loss", ["auto", "poisson", "gamma"])
def test_a_skewed_target_is_estimated_by_its_mean(loss, small):
    run = embedder.train(CLAIMS, "amount", library=False, loss=loss, **small | {"epochs": 5})
    predicted, means = run.predict(CLAIMS).prediction, CLAIMS.groupby("shop").amount.mean()
    assert predicted.sum() == pytest.approx(CLAIMS.amount.sum(), rel=0.05)
    assert predicted.groupby(SHOP).mean().tolist() == pytest.approx(means.tolist(), rel=0.1)
    assert run.profile("shop").adjusted.tolist() == pytest.approx(means.tolist(), rel=0.1)
    assert run.predict(CLAIMS, mean=True).prediction.equals(predicted)
    assert "typical" not in str(run.summary())


@pytest.mark.parametrize(
    ("values", "loss"),
    [
        (rng.poisson(0.3, 500), "poisson"),
        (rng.lognormal(5, 1, 500).round(), "tweedie"),
        (rng.lognormal(7, 1, 500).round() * (rng.random(500) < 0.1), "tweedie"),
        (rng.lognormal(5, 1, 500) - 100, "squared"),
        (rng.normal(50, 5, 500), "squared"),
    ],
    ids=["counts", "amounts", "mostly zero", "profit", "even"],
)
def test_the_default_loss_follows_from_the_target(values, loss):
    table, roles = (
        embedder.read_table(pd.DataFrame({"y": values})),
        Roles("y", "regression", (), (), ()),
    )
    target = Target.for_numbers(table, np.arange(500), roles, Settings())
    assert (target.loss, target.log) == (loss, loss != "squared")
    assert (target.family.estimates(np.array([[-99.0]])) >= 0) == (values.min() >= 0)


@pytest.mark.parametrize(
    ("least", "settings", "message"),
    [
        (0, {"loss": "gamma"}, "has zeros.*loss='tweedie'"),
        (-2, {"loss": "poisson"}, "goes down to -2.*loss='auto'"),
        (1, {"loss": "tweedie", "target_scale": "linear"}, "fits ratios"),
    ],
)
def test_a_loss_that_cannot_fit_the_target_says_what_would(least, settings, message):
    table = CLAIMS.assign(amount=CLAIMS.amount.mask(CLAIMS.index < 20, least))
    with pytest.raises(EmbedderError, match=message):
        embedder.train(table, "amount", library=False, **settings)


def changed(run, **parts):
    return replace(run, manifest=run.manifest.model_copy(update=parts))


def test_means_add_up_where_typical_values_fall_short(claims_run, command, tmp_path):
    CLAIMS.to_csv(path := tmp_path / "claims.csv", index=False)
    claims_run.save(saved := tmp_path / "claims.embedder")
    typical, means = command("predict", saved, path), command("predict", saved, path, "--mean")
    totals = [pd.read_csv(io.StringIO(out.stdout)).prediction.sum() for out in (typical, means)]
    assert totals[0] < 0.7 * CLAIMS.amount.sum()
    assert totals[1] == pytest.approx(CLAIMS.amount.sum(), rel=0.1)
    assert claims_run.predict(CLAIMS, mean=True).prediction.sum() == pytest.approx(totals[1])
    assert "typical values" in typical.stderr and "(--mean)" in typical.stderr
    assert "typical" not in means.stderr


def test_a_run_that_cannot_give_means_says_why(claims_run, shops_run, shops):
    scores = claims_run.manifest.scores.model_copy(update={"mean_factor": None})
    with pytest.raises(EmbedderError, match="too old to give means, so train again"):
        changed(claims_run, scores=scores).predict(CLAIMS, mean=True)
    encoder = shops_run.manifest.encoder
    target = encoder.target.model_copy(update={"loss": "absolute"})
    with pytest.raises(EmbedderError, match="loss='auto'"):
        changed(shops_run, encoder=encoder.model_copy(update={"target": target})).predict(
            shops, mean=True
        )


def test_a_linear_target_gives_means_already(shops_run, shops):
    assert shops_run.predict(shops, mean=True).equals(shops_run.predict(shops))


def test_numbers_outside_the_training_range_are_counted_without_quoting_it(shops_run):
    rows = pd.DataFrame({"store": "7", "sky": "sun", "price": [-3, 1, 5, 9.01, 40]})
    with pytest.warns(UserWarning, match=r"^'price': 2 rows have a number outside the range\D+$"):
        shops_run.predict(rows)
