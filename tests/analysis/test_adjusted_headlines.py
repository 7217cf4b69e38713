"""A headline says when a gap goes with other inputs, and never blames a number's own copy."""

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
