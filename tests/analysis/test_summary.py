"""An ordinary export, with the suggested roles, gives a first screen that can be read."""

import numpy as np
import pandas as pd
import pytest

import embedder
from benchmarks import planted
from embedder.analysis.hierarchies import chains, inside
from embedder.analysis.run_text import level_shares
from embedder.plots.scene import quick_state
from embedder.tables.reading import read_table
from embedder.tables.roles import RoleChoices, assign_roles, inspect_table
from sample_data import claims


@pytest.fixture(scope="module")
def orders():
    return planted.order_lines()


@pytest.fixture(scope="module")
def orders_run(orders):
    return embedder.train(orders, "Sales", preset="fast", library=False)


def left_out(frame, target):
    found = inspect_table(read_table(frame), target=target)
    ignored = {column["name"] for column in found["columns"] if column["role"] == "ignore"}
    return ignored & {name for warning in found["warnings"] for name in warning["columns"]}


def test_the_roles_are_an_analysts(orders_run):
    parts = [f"Order Date {part}" for part in ("weekday", "month", "year")]
    assert orders_run.columns == ["Customer ID", "Category", "Group", "Product ID", *parts]
    roles = orders_run.manifest.roles
    assert (roles.numeric, roles.labels) == (("Quantity",), (("Product Name", "Product ID"),))


def test_named_roles_are_never_changed(orders):
    named = {
        "categorical": ["Order ID", "Product Name"],
        "numeric": ["Profit"],
        "date": ["Ship Date"],
    }
    roles = assign_roles(read_table(orders), "Sales", RoleChoices(**named))
    assert (roles.categorical, roles.numeric) == (("Order ID", "Product Name"), ("Profit",))
    assert (roles.dates, roles.unused_parts, roles.labels) == (("Ship Date",), (), ())


def test_the_day_of_the_month_stays_where_it_matters(orders):
    payday = orders.assign(Sales=orders["Sales"] * np.where(orders["Order Date"].dt.day > 27, 2, 1))
    assert assign_roles(read_table(payday), "Sales").unused_parts == ()


def test_outcomes_are_left_out_and_named_and_likely_causes_stay(orders, samples):
    policies = claims.generate(n_rows=5_000).table
    policies["paid"] = policies["claims"] * np.random.default_rng(0).lognormal(7, 1, 5_000)
    policies["claimed"] = np.where(policies["claims"] > 0, "yes", "no")
    assert left_out(orders, "Sales") == {"Profit"}
    assert left_out(policies, "claims") == {"paid", "claimed"}
    assert left_out(pd.read_csv(samples / "bikes.csv"), "bikers") == {"casual", "registered"}
    assert left_out(pd.read_csv(samples / "diamonds.csv"), "price") == set()
    assert left_out(planted.chain(), "sales") == {"customers", "open"}


def test_nested_columns_are_one_thing_and_the_parent_gets_its_due(orders_run):
    chain = chains(orders_run)[0]
    assert (chain.title, chain.opening.name) == ("Category › Group › Product ID", "Group")
    shares = level_shares(orders_run, chain.names)
    assert shares[-1] < 0.1 and shares[0] > 0.6
    assert orders_run.summary()["columns"]["Group"]["verdict"] == "matters"
    assert quick_state(chain.opening, 100).colour == "column:Category"
    child, labels = inside(orders_run, chain.opening, "Group B")
    assert (child.name, labels) == ("Product ID", tuple(f"PRD-{n:04d}" for n in range(10, 20)))


def test_names_stand_for_codes_with_the_code_where_they_repeat(orders_run):
    names = orders_run.column("Product Name").names
    assert names[1:3] == ("Splendid article number 0 (PRD-0001)", "Splendid article number 2")
    assert orders_run.vectors("Product Name").index[2] == "Splendid article number 2"
    said = " ".join(orders_run.summary()["columns"]["Product ID"]["findings"])
    assert "highest for Splendid article number 1" in said


def test_the_summary_is_short_and_its_figures_are_a_group_bys(orders, orders_run):
    summary, means = orders_run.summary()["summary"], orders.groupby("Group")["Sales"].mean()
    assert len(summary) <= 5 and len(" ".join(summary).split()) <= 150
    assert summary[1].startswith(
        f"By Group, average Sales is {round(means.max(), -1):,.0f} for {means.idxmax()} and "
        f"{means.min():.0f} for {means.idxmin()}"
    )


def test_the_samples_summaries_tell_their_stories(bikes_run, stores_run):
    assert "Sat and Sun stand apart from Mon to Fri" in " ".join(bikes_run.summary()["summary"])
    assert "Store has 4 groups" in " ".join(stores_run.summary()["summary"])
