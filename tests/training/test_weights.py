"""Weights and exposures, against what pandas gives."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import embedder
from embedder import EmbedderError
from sample_data import claims

POLICIES = claims.generate(n_rows=20_000)
INPUTS = {"categorical": ["district", "vehicle"], "numeric": ["driver age"]}
QUICK = {"members": 2, "layers": (16,), "epochs": 8, "library": False}


def rates_by(frame, columns):
    sums = frame.groupby(columns)[["claims", "years insured"]].sum()
    return sums.assign(rate=sums["claims"] / sums["years insured"])


@pytest.fixture(scope="module")
def rates_run():
    return embedder.train(POLICIES.table, "claims", exposure="years insured", **INPUTS, **QUICK)


@pytest.fixture(scope="module")
def orders():
    """A few pairs of shop and day hold most orders. Days of one parity are alike."""
    rng = np.random.default_rng(0)
    shop, day = np.divmod(rng.choice(240, 20_000, p=rng.dirichlet(np.full(240, 0.7))), 20)
    amount = rng.gamma(4, np.exp(shop / 6 + (shop % 2) * (day % 2) / 2))
    return pd.DataFrame({"shop": [f"s{n:02d}" for n in shop], "day": day, "amount": amount})


@pytest.fixture(scope="module")
def groups(orders):
    return orders.groupby(["shop", "day"])["amount"].agg(amount="mean", n="size").reset_index()


def on_groups(table, **options):
    options = QUICK | {"epochs": 150, "batch_size": 32, "categorical": ["shop", "day"]} | options
    return embedder.train(table, "amount", **options)


@pytest.fixture(scope="module")
def grouped_run(groups):
    return on_groups(groups, weight="n")


def test_an_actual_rate_is_the_targets_sum_over_the_exposures(rates_run):
    table, expected = POLICIES.table, rates_by(POLICIES.table, "vehicle")
    found = rates_run.profile("vehicle").set_index("category")
    assert list(found)[-2:] == ["weight", "relative"]
    assert found["actual"].to_dict() == pytest.approx(expected["rate"].to_dict())
    assert found["weight"].to_dict() == pytest.approx(expected["years insured"].to_dict())
    assert found["rows"].to_dict() == table["vehicle"].value_counts().to_dict()
    whole = table["claims"].sum() / table["years insured"].sum()
    assert found["relative"].tolist() == pytest.approx((found["adjusted"] / whole).tolist())

    cells = rates_run.profile("vehicle", "district").set_index(["category", "level"])
    expected = rates_by(table, ["vehicle", "district"])
    assert cells["actual"].to_dict() == pytest.approx(expected["rate"].to_dict(), rel=1e-5)
    assert cells["weight"].to_dict() == pytest.approx(expected["years insured"].to_dict(), rel=1e-5)


def test_adjusted_rates_hold_the_true_ones_in_their_intervals(rates_run):
    table, found = POLICIES.table, rates_run.profile("vehicle").set_index("category")
    others = POLICIES.rates / table["vehicle"].map(claims.VEHICLES)
    true = pd.Series(claims.VEHICLES) * np.average(others, weights=table["years insured"])
    assert true[found.index].between(found["low"], found["high"]).sum() >= 4
    # A Poisson count of n has a standard error of its root.
    expected = 1.96 / np.sqrt(table.groupby("vehicle")["claims"].sum())
    widths = (found["high"] - found["low"]) / 2 / found["adjusted"]
    assert (widths / expected).between(0.9, 2).all()


def test_predictions_are_totals_for_each_rows_own_exposure(rates_run):
    table = POLICIES.table
    total = rates_run.predict(table)["prediction"].sum()
    assert total == pytest.approx(table["claims"].sum(), rel=0.01)
    rows = table.iloc[[0] * 5].assign(**{"years insured": [1, 0.25, 0, None, -1]})
    with pytest.warns(UserWarning, match="2 rows have a blank or negative exposure"):
        found = rates_run.predict(rows)["prediction"].to_numpy()
    assert found / found[0] == pytest.approx([1, 0.25, 0, np.nan, np.nan], nan_ok=True)
    with pytest.raises(EmbedderError, match=r"own .years insured., which this table lacks"):
        rates_run.predict(table.drop(columns="years insured"))
    assert len(rates_run.transform(table.drop(columns="years insured"))) == len(table)


def test_a_segments_rate_is_that_of_its_rows(rates_run):
    from embedder.analysis.segments.profiles import segment_profiles
    from embedder.analysis.segments.segmentation import segment
    from embedder.analysis.segments.space import space_of

    found = segment(space_of(rates_run.column("district"), "effect"), 3, 1)
    names = found.table().set_index("category")["name"]
    expected = rates_by(POLICIES.table, POLICIES.table["district"].map(names))["rate"]
    actual = {
        own.name: own.contrast.difference.actual[0].value
        for own in segment_profiles(rates_run, found)
    }
    assert actual == pytest.approx(expected.to_dict())


def test_a_table_and_its_grouped_form_agree(orders, groups, grouped_run):
    whole = on_groups(orders, epochs=8, batch_size=None, target_scale="log")
    expected = orders.groupby("shop")["amount"].mean().tolist()
    assert groups.groupby("shop")["amount"].mean().tolist() != pytest.approx(expected, rel=0.05)
    for run in (whole, grouped_run):
        assert run.profile("shop")["actual"].tolist() == pytest.approx(expected)
    adjusted = whole.profile("shop")["adjusted"].tolist()
    assert grouped_run.profile("shop")["adjusted"].tolist() == pytest.approx(adjusted, rel=0.1)
    distances = [pdist(run.vectors("shop")) for run in (whole, grouped_run)]
    assert np.corrcoef(distances)[0, 1] > 0.97


def test_larger_weights_make_nothing_surer(groups, grouped_run):
    scaled = on_groups(groups.assign(n=groups["n"] * 1000), weight="n")
    found, expected = (run.profile("shop").drop(columns="weight") for run in (scaled, grouped_run))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-4)
    assert scaled.metrics == pytest.approx(grouped_run.metrics, rel=1e-4)
    facts = [run.column("day").facts for run in (scaled, grouped_run)]
    assert facts[0].signal_z == pytest.approx(facts[1].signal_z, rel=1e-3)


def test_rows_with_no_weight_are_left_out_and_counted(groups):
    spoilt = groups.astype({"n": float})
    spoilt.loc[:2, "n"] = [0, np.nan, -4]
    run, kept = on_groups(spoilt, weight="n", epochs=1), groups[3:]
    assert 'Left out 3 rows whose "n" is blank, zero or negative.' in run.notes
    assert run.summary()["rows"] == len(kept)
    assert run.profile("shop")["weight"].tolist() == kept.groupby("shop")["n"].sum().tolist()


def test_a_weighted_share_is_the_weight_of_its_class(groups):
    table = groups.assign(amount=np.where(groups["amount"] > 12, "large", "small"))
    run = on_groups(table, weight="n", epochs=1)
    small = table["n"].where(table["amount"] == "small", 0).groupby(table["day"]).sum()
    expected = small / table.groupby("day")["n"].sum()
    assert run.profile("day")["actual"].tolist() == pytest.approx(expected.tolist())
    with pytest.raises(EmbedderError, match=r"taken as classes.*weight='n'"):
        on_groups(table, exposure="n")
