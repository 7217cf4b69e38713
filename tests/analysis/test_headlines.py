"""A summary leads with what an analyst would, and its figures are a group-by's."""

import json
from xml.etree.ElementTree import fromstring

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder.analysis.drivers import drivers
from embedder.analysis.figure_text import round_number
from embedder.analysis.small_charts import bars
from embedder.analysis.summary import summary
from embedder.plots.charts.small import small_svg


@pytest.fixture(scope="module")
def lines():
    rng, n = np.random.default_rng(0), 4_000
    state = rng.choice(["Ohio", "Utah", "Iowa", "Texas", "Maine"], n)
    is_deep = rng.random(n) < np.where(state == "Texas", 0.9, 0.1)
    discount = np.where(is_deep, rng.uniform(0.4, 0.8, n), rng.uniform(0, 0.2, n)).round(2)
    return pd.DataFrame(
        {
            "state": state,
            "discount": discount,
            "box_weight": rng.normal(5, 1, n).round(2),
            "profit": (60 - 200 * discount + rng.normal(0, 30, n)).round(2),
        }
    )


@pytest.fixture(scope="module")
def run(lines):
    inputs = {"categorical": ["state"], "numeric": ["discount", "box_weight"]}
    return embedder.train(lines, "profit", **inputs, preset="fast", library=False)


def test_a_number_can_matter_most_and_noise_matters_least(run):
    ranked = drivers(run)
    assert [driver.column for driver in ranked] == ["discount", "state", "box_weight"]
    assert sum(driver.share for driver in ranked) == pytest.approx(1)
    assert ranked[-1].share < 0.01


def test_the_summary_names_the_loser_with_its_total_and_what_accounts_for_it(run, lines):
    said = run.summary()["summary"]
    loss = -lines.groupby("state")["profit"].sum()["Texas"]
    deep = lines.loc[lines["discount"] > 0.5, "profit"]
    assert said[0].endswith(
        f"over 0.5. Those {len(deep)} rows lose {round_number(-deep.sum())} in all."
    )
    assert (
        f"Texas loses {round_number(loss)} in all. With discount and the rest equal, the loss "
        "would go."
    ) in said
    assert "weight" not in " ".join(said)


def test_a_numbers_bands_hold_every_row_and_fall_as_planted(run, lines):
    bands = run.profile("discount")
    assert bands["rows"].sum() == len(lines)
    assert np.average(bands["actual"], weights=bands["rows"]) == pytest.approx(
        lines["profit"].mean(), abs=0.01
    )
    assert bands["actual"].is_monotonic_decreasing
    assert bands["adjusted"].tolist() == pytest.approx(bands["actual"].tolist(), abs=10)


def test_the_command_line_has_the_drivers(run, command, tmp_path):
    run.save(path := tmp_path / "lines.embedder")
    shown = json.loads(command("show", path, "--json").stdout)
    assert shown["drivers"][0]["column"] == "discount"


def test_a_gap_that_turns_round_within_each_group_says_so():
    rng, n = np.random.default_rng(0), 4_000
    sex = rng.choice(["F", "M"], n)
    is_full = rng.random(n) < np.where(sex == "M", 0.9, 0.5)
    pay = np.where(is_full, 80, 40) + 4 * (sex == "F") + rng.normal(0, 5, n)
    staff = pd.DataFrame({"gender": sex, "hours": np.where(is_full, "full", "part"), "pay": pay})
    said = " ".join(embedder.train(staff, "pay", preset="fast", library=False).summary()["summary"])
    plain = staff.groupby("gender")["pay"].mean()
    assert f"{plain['M']:.1f} for men and {plain['F']:.1f} for women" in said
    assert "Within each hours the order is reversed" in said


def test_numbered_weekdays_get_their_names_from_a_date():
    days = pd.Series(pd.date_range("2024-01-01", periods=700))
    sales = 100 + 50 * (days.dt.dayofweek == 5) + np.random.default_rng(0).normal(0, 5, 700)
    frame = pd.DataFrame({"date": days, "DayOfWeek": days.dt.dayofweek + 1, "sales": sales})
    column = embedder.train(frame, "sales", preset="fast", library=False).column("DayOfWeek")
    assert dict(zip(column.labels, column.names, strict=True))["6"] == "Sat"


def test_a_label_stays_text_in_a_small_chart():
    chart = bars("sales", ["<script>", "a & b"], np.array([2.0, -1.0]), is_share=False)
    assert list(fromstring(small_svg(chart)).itertext()) == [
        "sales",
        "<script>",
        "2",
        "a & b",
        "-1",
    ]


def test_the_chart_of_a_long_column_has_its_highest_and_its_lowest():
    rng = np.random.default_rng(0)
    towns = pd.DataFrame({"town": np.repeat([f"T{n}" for n in rng.permutation(50)], 20)})
    towns["sales"] = 10 * towns["town"].str[1:].astype(int) + rng.normal(0, 1, len(towns))
    chart = summary(embedder.train(towns, "sales", preset="fast", library=False))[0].chart()
    assert chart.labels == ("T49", "T48", "T47", "T2", "T1", "T0")
