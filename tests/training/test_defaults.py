"""Tables on which a careless default would predict the wrong thing."""

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder.base.limits import MAX_CATEGORIES
from embedder.network.encoding.categories import LabelCounter
from embedder.settings import Settings
from embedder.tables.reading import read_table
from embedder.tables.roles import RoleChoices, assign_roles
from embedder.training.row_assignment import has_target


def train(frame, target, **options):
    return embedder.train(frame, target, preset="fast", library=False, **options)


def subscriptions():
    rng = np.random.default_rng(0)
    plan = [*rng.choice(["basic", "plus", "team"], 4_000), *["enterprise"] * 25]
    price = pd.Series(plan).map({"basic": 9, "plus": 19, "team": 29, "enterprise": 999})
    extra = rng.integers(0, 5, len(plan)) * (price < 999)
    return pd.DataFrame(
        {"plan": plan, "seats": rng.integers(1, 9, len(plan)), "fee": price + extra}
    )


def left_out(frame, **settings):
    table = read_table(frame)
    roles = assign_roles(
        table, "fee", RoleChoices(task="regression", categorical=["plan"], numeric=["seats"])
    )
    return np.flatnonzero(~has_target(table, roles, Settings(**settings))).tolist()


def test_a_rare_dear_plan_is_data_and_a_lone_slip_is_not():
    frame = subscriptions()
    frame.loc[7, "fee"] = 999_999
    assert left_out(frame) == [7]
    assert left_out(frame, keep_extremes=True) == []
    predicted = train(frame, "fee").predict(frame.tail(25))["prediction"]
    assert predicted.mean() == pytest.approx(999, rel=0.05)


def test_a_far_value_that_a_number_explains_is_data():
    frame = subscriptions().head(4_000)
    frame.loc[7, ["seats", "fee"]] = 400, 9_000
    frame.loc[8, ["seats", "fee"]] = 99_999_999
    assert left_out(frame) == [8]


@pytest.mark.filterwarnings("ignore:.*unseen category")
def test_a_new_year_is_like_the_nearest_known_one():
    days = pd.date_range("2019-01-01", "2023-12-31")
    noise = np.random.default_rng(0).normal(1, 0.05, len(days))
    run = train(
        pd.DataFrame({"day": days, "sales": 100 * 1.3 ** (days.year - 2019) * noise}), "sales"
    )
    with pytest.warns(UserWarning, match="2 rows have a year that training did not see"):
        found = run.predict(pd.DataFrame({"day": pd.to_datetime(["2024-03-05", "2018-03-05"])}))
    assert found["prediction"].tolist() == pytest.approx([100 * 1.3**4, 100], rel=0.1)


def test_rows_outside_the_filter_get_the_value_that_they_always_had_or_are_flagged():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": rng.choice(list("abc"), 900), "open": rng.integers(0, 2, 900)})
    frame["sales"] = rng.normal(500, 20, 900) * frame["open"]
    run = train(frame, "sales", where=["open = 1", "shop != c"])
    with pytest.warns(UserWarning, match="1 row has") as said:
        found = run.predict(pd.DataFrame({"shop": list("aaac"), "open": [0, 1, None, 1]}))
    assert found["prediction"].tolist() == pytest.approx([0, 500, 500, 500], rel=0.05)
    notes = "\n".join(str(note.message) for note in said)
    assert "'open': 1 row has open = 0, where 'sales' was 0 in training" in notes
    assert "'shop': 1 row has a value that training left out" in notes


def test_ties_at_the_limit_of_categories_lose_no_more_than_they_must():
    labels = [f"k{number}" for number in range(MAX_CATEGORIES + 1)]
    kept = []
    for ordered in (labels, labels[::-1]):
        table, tally = (
            read_table(pd.DataFrame({"key": ordered})),
            LabelCounter("key", "key", None, False),
        )
        tally.add(table, np.ones(len(table), bool))
        kept.append(set(tally.categories().labels) - {"(other)"})
    assert kept[0] == kept[1]
    assert len(kept[0]) == MAX_CATEGORIES
