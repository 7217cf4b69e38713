"""What the suggestions decide reaches the figures, the warnings, the run and its report."""

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder.analysis.comparison import changes
from embedder.exports.report import report_html
from tests.paths import FIXTURES

INPUTS = FIXTURES / "inputs"
QUICK = {"preset": "fast", "epochs": 3, "library": False}


def means(run, name):
    column = run.column(name)
    return dict(zip(column.labels, column.means[:, 0], strict=True))


def test_blanks_count_as_zeros_and_the_report_says_so(tmp_path):
    with pytest.warns(embedder.EmbedderWarning, match="43 blanks .* blank_target='skip'|exposure"):
        run = embedder.train(INPUTS / "blank-means-none.csv", "Results", **QUICK)
    rates = means(run, "Ad name")
    assert (rates["Small C"], rates["Small D"]) == pytest.approx((0.00068, 0.00132), abs=5e-6)
    run.save(tmp_path / "ads.embedder")
    report = report_html(embedder.load(tmp_path / "ads.embedder"))
    assert "are taken as 0" in report and "is taken as the exposure" in report


def test_figures_are_of_the_event_and_compare_with_those_of_the_other_class():
    file = INPUTS / "cancelled-or-not.csv"
    run = embedder.train(file, "booking_status", **QUICK)
    shares = means(run, "channel")
    assert (shares["web"], shares["agent"]) == pytest.approx((0.507, 0.086), abs=5e-4)
    rows = pd.DataFrame({"channel": ["web", "agent"], "room": "A"})
    other = embedder.train(file, "booking_status", positive="not_canceled", **QUICK)
    for each in (run, other):
        web, agent = each.predict(rows)["probability_Canceled"]
        assert web > agent
    assert means(other, "channel")["web"] == pytest.approx(0.493, abs=5e-4)
    compared = changes(run.column("channel"), other.column("channel"), "effect")
    assert not compared.is_by_rank and not compared.table["changed"].any()


def test_closed_days_are_out_of_the_figures_and_still_predicted():
    rng = np.random.default_rng(0)
    days = pd.DataFrame({"shop": rng.choice(list("ABCD"), 600), "Open": rng.random(600) > 0.2})
    days["sales"] = days["Open"] * rng.lognormal(5, 0.2, 600)
    with pytest.warns(embedder.EmbedderWarning, match=r"left out.*where=''"):
        run = embedder.train(days, "sales", **QUICK)
    expected = days[days["Open"]].groupby("shop")["sales"].mean().to_dict()
    assert means(run, "shop") == pytest.approx(expected)
    with pytest.warns(embedder.EmbedderWarning, match="That is their prediction"):
        predicted = run.predict(days)["prediction"]
    assert ((predicted > 0) == days["Open"]).all()


def test_a_possible_outcome_is_warned_of_and_named_in_the_summary():
    rng = np.random.default_rng(0)
    stones = pd.DataFrame({"cut": rng.choice(list("ABCD"), 600), "carat": rng.lognormal(size=600)})
    stones["price"] = stones["carat"] ** 1.7 * rng.lognormal(0, 0.1, 600)
    with pytest.warns(embedder.EmbedderWarning, match='"carat" nearly fixes'):
        run = embedder.train(stones, "price", **QUICK)
    assert "hold carat equal" in run.summary()["summary"][-1]
