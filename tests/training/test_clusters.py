"""Rows that belong together count as one, and verdicts say what was tested."""

import numpy as np
import pandas as pd
import pytest

import embedder
from benchmarks import clusters
from embedder.analysis.hierarchies import idle_line
from embedder.analysis.map_text import describe_map
from embedder.analysis.run_text import describe_run
from embedder.settings import Settings
from embedder.tables.roles import RoleChoices, assign_roles
from embedder.training.duplicates import find_duplicates
from embedder.training.row_assignment import assign_rows
from embedder.training.table import TrainingTable
from tests.paths import FIXTURES


def trained(frame, target="y", **options):
    return embedder.train(frame, target, preset="fast", library=False, **options)


def verdict(run, name):
    return describe_map(run.column(name), "effect").verdict.does


@pytest.mark.parametrize("kind", clusters.KINDS)
def test_shared_luck_is_no_finding_and_a_real_effect_is(kind):
    assert not any(clusters.said_of(kind(0, 0), 0).values())
    table = kind(0, 2)
    assert clusters.said_of(table, 0)[table.facts[0]]


def test_the_model_does_not_beat_guessing_by_knowing_an_orders_other_lines():
    lines = clusters.order_lines(0, 0).frame
    assert not trained(lines).summary()["beats_guessing"]
    assert trained(lines, cluster_by="").summary()["beats_guessing"]


@pytest.mark.parametrize(
    ("kind", "choices", "expected"),
    [
        (clusters.order_lines, {}, "order_id"),
        (clusters.order_lines, {"categorical": ["product"]}, "order_id"),
        (clusters.daily_shocks, {}, "date"),
        (clusters.store_facts, {}, None),
        (clusters.store_facts, {"ignore": ["store"]}, "store"),
    ],
)
def test_a_clusters_rows_are_held_out_together(kind, choices, expected):
    frame = kind(0, 0).frame
    table = embedder.read_table(frame)
    roles = assign_roles(table, "y", RoleChoices(**choices))
    assert roles.cluster_by == expected
    left_out = assign_rows(TrainingTable.in_memory(table), roles, Settings()).left_out
    n_ways = pd.Series(left_out).groupby(frame[expected or "store"].to_numpy()).nunique()
    assert (n_ways == 1).all() == bool(expected)


def test_a_category_of_few_stores_says_so():
    frame = clusters.store_facts(0, 0).frame
    stores = frame["store"].str[1:].astype(int)
    frame["area"] = np.select([stores < 2, stores < 6, stores < 30], ["A", "B", "C"], "D")
    run = trained(frame.assign(y=frame["y"] + 300 * (frame["area"] == "B")))
    assert "in 320 rows of 4 stores" in " ".join(run.summary()["columns"]["area"]["findings"])
    assert "1 of 4 categories has under 3 stores" in " ".join(
        describe_map(run.column("area"), "effect").cautions
    )


def test_shared_luck_is_no_structure_without_a_target():
    lines = clusters.order_lines(0, 0).frame
    columns = embedder.train(lines, None, library=False).summary()["columns"]
    assert {column["signal"] for column in columns.values()} == {"none"}


def test_a_column_that_the_others_determine_is_not_said_to_add_little():
    run = trained(FIXTURES / "inputs" / "only-repeats.csv", "churn")
    assert "cannot be told apart" in verdict(run, "line")
    assert run.summary()["columns"]["line"]["verdict"] == "cannot tell"
    assert "line" in run.summary()["summary"][0] and "line" not in idle_line(run)


def test_a_designed_experiment_gets_its_finding():
    rng = np.random.default_rng(0)
    plots = pd.DataFrame({"spray": list("ABCDEF") * 6})
    plots["y"] = rng.normal(20, 2, 36) + np.tile(np.arange(6) * 3, 6)
    best = plots.groupby("spray")["y"].mean()["F"]
    assert f"average y is {best:.0f} for F" in trained(plots).summary()["summary"][0]
    noise = trained(plots.assign(y=rng.normal(20, 4, 36)))
    assert describe_run(noise).silence.startswith("These rows show no clear difference")


def test_whole_numbers_that_repeat_within_a_store_are_no_duplicates():
    rng, stores = np.random.default_rng(0), np.arange(300).repeat(8)
    sales = rng.normal(rng.normal(500, 100, 300)[stores], 3).round()
    table = embedder.read_table(pd.DataFrame({"store": stores.astype(str), "y": sales}))
    assert find_duplicates(table, assign_roles(table, "y"), np.arange(len(table))) is None


def test_grouping_the_rows_does_not_change_the_verdict():
    rng = np.random.default_rng(0)
    policies = pd.DataFrame(
        {name: rng.choice(list("ABCDE"), 40_000) for name in ("age", "car", "area")}
    )
    policies["y"] = rng.poisson(np.where(policies["age"] == "A", 0.2, 0.125))
    grouped = policies.groupby(["age", "car", "area"])["y"].agg(y="mean", n="size").reset_index()
    verdicts = {
        verdict(trained(policies, task="regression"), "age"),
        verdict(trained(grouped, weight="n"), "age"),
    }
    assert verdicts == {"Age makes a large difference to y."}


def test_adjusted_rates_average_to_the_overall_rate():
    rng, n = np.random.default_rng(0), 1_100
    ads = pd.DataFrame({"ad": rng.choice(list("ABC"), n), "topic": rng.integers(40, size=n)})
    ads["Impressions"] = rng.lognormal(9.5, 2.5, n).round() + 50
    ads["Clicks"] = rng.poisson(ads["Impressions"] * 2e-4 * rng.lognormal(0, 0.3, n))
    ads["Spent"] = (ads["Clicks"] * rng.lognormal(0.4, 0.2, n)).round(2)
    figures = trained(ads, "Clicks").profile("ad")
    assert np.average(figures["relative"], weights=figures["weight"]) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("family", clusters.FAMILIES)
def test_ranges_hold_the_truth_and_are_about_as_wide_as_a_glms(family):
    holds, width = clusters.covered(family, 30, seed=0)
    assert holds.sum() >= 10 and 0.8 < width < 1.3


def test_saturdays_ranges_are_those_of_its_days(bikes_run, samples):
    hours = pd.read_csv(samples / "bikes.csv")
    day = (hours["weekday"] != hours["weekday"].shift()).cumsum()
    by_day = hours[hours["weekday"] == "Sat"].groupby(day)["bikers"].mean()
    column = bikes_run.column("weekday")
    assert column.arrays.mean_errors[column.code("Sat"), 0] == pytest.approx(by_day.sem(), rel=0.15)
