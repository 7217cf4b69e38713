"""The figures and sentences are true of the rows, on tables whose columns hang together."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import embedder
from benchmarks import planted
from benchmarks.claims import false_claims
from embedder.analysis.figure_text import adjusted_meaning
from embedder.analysis.hierarchies import by_importance
from embedder.analysis.verdicts import verdict
from tests.sentences import finding


def trained(frame, target, **options):
    return embedder.train(frame, target, library=False, **options)


@pytest.fixture(scope="module")
def chain():
    return planted.chain()


@pytest.fixture(scope="module")
def chain_run(chain):
    return trained(chain, "sales", categorical=list(chain)[:6], numeric=["customers"])


@pytest.fixture(scope="module")
def deliveries_run():
    return trained(planted.deliveries(), "hours")


def figures(run, column, across=None):
    return run.profile(column, across).set_index(["category", "level"] if across else "category")


def test_every_figure_and_claim_agrees_with_the_rows(chain, chain_run, bikes_run, samples):
    assert false_claims(chain_run, chain) == []
    assert false_claims(bikes_run, pd.read_csv(samples / "bikes.csv")) == []


def test_the_check_of_claims_finds_those_that_are_false(chain, chain_run):
    other = chain.assign(type=chain["type"].replace({"a": "b", "b": "a"}))
    assert any("highest" in claim for claim in false_claims(chain_run, other))


def test_the_type_that_sells_most_is_said_to_and_its_customers_explain_it(chain_run):
    text = finding(chain_run.column("type"))
    assert "The mean of sales is highest for b" in text
    assert "the reverse of the plain gap: they also differ in customers" in text
    facts = chain_run.summary()["columns"]["type"]
    # The plain gap rests on the 15 stores of each type, not on their rows.
    assert (facts["association"], facts["signal"]) == ("weak", "strong")
    assert "customers" in facts["held_equal"] and "store" not in facts["held_equal"]


def test_a_type_is_mapped_through_its_stores(chain):
    found = figures(
        trained(
            chain[chain["open"] == "open"], "sales", ignore=["customers"], target_scale="linear"
        ),
        "type",
    )
    assert_allclose(found["adjusted"], found["actual"], rtol=0.06)


def test_closed_days_sell_nothing(chain_run):
    assert figures(chain_run, "open").loc["closed", ["actual", "adjusted"]].tolist() == [0, 0]


def test_a_promotions_plain_gain_stands_beside_its_adjusted_one(chain_run):
    found = figures(chain_run, "promotion")
    assert found["actual"]["yes"] / found["actual"]["no"] > 1.39
    assert found["adjusted"]["yes"] / found["adjusted"]["no"] == pytest.approx(1.07, abs=0.04)
    assert "Most of the plain gap goes with customers" in finding(chain_run.column("promotion"))
    assert verdict(chain_run.column("promotion"), "effect").text == (
        "Promotion goes with a large difference in sales, and adds a small one with customers "
        "and the rest held equal."
    )
    assert "customers" in adjusted_meaning(chain_run.column("promotion"))


def test_a_combination_that_the_table_lacks_has_no_figure(chain_run):
    weekend = figures(chain_run, "promotion", "weekday").loc["yes"].loc[["Sat", "Sun"]]
    assert weekend["rows"].tolist() == [0, 0]
    assert weekend[["actual", "adjusted"]].isna().all(axis=None)


def test_an_id_and_its_name_give_one_map_under_both_names(chain, chain_run):
    assert {"store", "name"} & {column.name for column in by_importance(chain_run)} == {"store"}
    names = chain.groupby("store")["name"].first()
    by_id, by_name = chain_run.vectors("store"), chain_run.vectors("name")
    assert_allclose(by_name.loc[names[by_id.index]].iloc[:, :2], by_id.iloc[:, :2], atol=5)
    columns = chain_run.summary()["columns"]
    assert columns["store"]["signal"] == columns["name"]["signal"] != "none"


def test_a_typical_salary_lies_among_the_salaries_with_that_title():
    frame = planted.salaries()
    run = trained(frame, "salary", target_scale="log", loss="squared")
    found, ranges = figures(run, "title"), frame.groupby("title")["salary"].agg(["min", "max"])
    assert found["adjusted"].between(ranges["min"], ranges["max"]).all()
    assert run.summary()["columns"]["title"]["held_equal"] == ["site"]
    assert "It is a typical value" in adjusted_meaning(run.column("title"))


@pytest.mark.parametrize("proxy", ["courier", "band"])
def test_a_proxy_goes_with_the_target_and_adds_nothing(deliveries_run, proxy):
    columns = deliveries_run.summary()["columns"]
    assert (columns[proxy]["association"], columns[proxy]["signal"]) == ("strong", "none")
    assert columns["shop"]["signal"] == "strong"
    text = verdict(deliveries_run.column(proxy), "effect").text
    assert text.startswith(
        f"{proxy.capitalize()} goes with hours, but adds little to all the other columns"
    )
    assert "The mean of hours is highest for" in " ".join(columns[proxy]["findings"])


def test_a_cell_agrees_with_the_model_over_all_its_rows(bikes_run, samples):
    rows = pd.read_csv(samples / "bikes.csv")
    found = figures(bikes_run, "weekday", "weather")
    for weather in ("cloudy/misty", "light rain/snow"):
        for day in ("Sat", "Mon"):
            own = rows[rows["weather"] == weather]
            mean = bikes_run.predict(own.assign(weekday=day))["prediction"].mean()
            assert found.loc[(day, weather), "adjusted"] == pytest.approx(mean, rel=0.03)


def test_several_classes_have_a_line_each_with_shares_that_add_up(multiclass_run):
    totals = multiclass_run.profile("month").groupby("category")[["actual", "adjusted"]].sum()
    assert_allclose(totals, 1, atol=1e-4)
    assert list(multiclass_run.profile("month", "hour").columns) == [
        *("category", "level", "rows", "actual", "adjusted", "class")
    ]


def test_a_run_stores_no_figure_of_a_very_small_cell(stores_run):
    with zipfile.ZipFile(io.BytesIO(stores_run.to_bytes())) as archive:
        assert json.loads(archive.read("run.json"))["format"] == 4
        rows, means, measured, excess = (
            np.load(io.BytesIO(archive.read(f"column0/{name}.npy")))
            for name in ("cell_rows", "cell_means", "measured", "cell_excess")
        )
    assert (rows == 1).any()
    assert np.isnan(means[rows < 5]).all() and np.isnan(measured[:, 1:][rows < 5]).all()
    assert np.isnan(excess[rows < 5]).all()
    assert np.isfinite(means[rows >= 5]).all()
