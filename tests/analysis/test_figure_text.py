"""Figures are rounded as a spreadsheet rounds them, which is what readers check them against."""

import pytest

from embedder.analysis import figure_text
from embedder.network.encoding.target import Target

AMOUNT, SHARE = Target(name="y", task="regression"), Target(name="y", task="binary")


@pytest.mark.parametrize(
    ("value", "text"),
    [(122.5, "123"), (-122.5, "-123"), (12.25, "12.3"), (1.005, "1.01"), (122.49, "122")],
)
def test_a_half_is_rounded_away_from_zero(value, text):
    assert (
        figure_text.number(value)
        == figure_text.plain_figure(AMOUNT, value, abs(value) / 10)
        == text
    )


def test_shares_and_thousands_are_rounded_alike():
    assert figure_text.amount(SHARE, 1 / 16) == figure_text.figure(SHARE, 1 / 16, 0.01) == "6.3%"
    assert figure_text.figure(AMOUNT, 1250, 100) == "1,300"


def test_a_rounded_mean_shows_no_zeros_that_would_pass_for_precision():
    exact = Target(name="profit", task="regression")
    rounded = exact.model_copy(update={"is_rounded": True})
    assert [figure_text.plain_figure(exact, value, 40) for value in (80, 1.5)] == ["80.0", "1.50"]
    assert [figure_text.plain_figure(rounded, v, 40) for v in (80, 1.5, 1000)] == [
        "80",
        "1.5",
        "1,000",
    ]
