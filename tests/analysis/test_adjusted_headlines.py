"""A headline says when a gap goes with other inputs, and never blames a number's own copy."""

import re

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder.stats.standard_errors import share_interval


@pytest.fixture(scope="module")
def houses():
    rng, n = np.random.default_rng(0), 3_000
    size, garden = rng.normal(100, 20, n), rng.uniform(0, 100, n)
    frame = pd.DataFrame(
        {
            "size": size,
            "windows": (size / 10 + rng.normal(0, 1, n)).round(1),
            "garden": garden,
            "fence": (4 * np.sqrt(garden)).round(2),
            "street": rng.choice(list("abcdef"), n),
        }
    )
    price = 3 * size + garden + rng.normal(0, 15, n)
    numeric = ["size", "windows", "garden", "fence"]
    return embedder.train(
        frame.assign(price=price), "price", numeric=numeric, categorical=["street"], library=False
    )


def test_a_gap_that_goes_with_a_stronger_input_is_also_given_adjusted(houses):
    summary = houses.summary()["summary"]
    [windows] = [text for text in summary if "windows" in text]
    assert "With all else equal" in windows
    assert not any("all else equal" in text for text in summary if text != windows)


def test_a_number_keeps_its_whole_effect_beside_another_form_of_itself(houses):
    actual, adjusted = houses.profile("garden")[["actual", "adjusted"]].to_numpy().T
    assert np.ptp(adjusted) == pytest.approx(np.ptp(actual), rel=0.2)


def test_a_share_of_all_cases_is_not_certain():
    assert share_interval(1.0, 79) == pytest.approx((0.954, 1.0), abs=0.001)


def test_adjusted_figures_keep_the_order_of_the_plain_ones():
    rng, n = np.random.default_rng(0), 4_000
    size = rng.normal(100, 20, n)
    is_flat = size + rng.normal(0, 15, n) < 100
    frame = pd.DataFrame({"size": size, "flat": np.where(is_flat, "yes", "no")})
    frame["price"] = 3 * size - 10 * is_flat + rng.normal(0, 5, n)
    run = embedder.train(frame, "price", numeric=["size"], categorical=["flat"], library=False)
    [text] = [text for text in run.summary()["summary"] if "with flat" in text]
    with_it, without, adjusted_with, adjusted_without = map(float, re.findall(r"\d+\.?\d*", text))
    assert with_it < without
    assert adjusted_without - adjusted_with == pytest.approx(10, abs=3)


def test_a_finding_names_its_column_once(samples):
    bikes = pd.read_csv(samples / "bikes.csv")
    bikes["day"] = pd.factorize(bikes["weekday"])[0]
    run = embedder.train(bikes, "bikers", categorical=["hour", "day"], library=False)
    [text] = [text for text in run.summary()["summary"] if text.startswith("Day")]
    assert text.startswith("Day 0 and 1 stand apart")
