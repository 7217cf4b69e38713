"""The test of whether categories differ in another column."""

import numpy as np

from embedder.stats.group_profiles import Block

CASES = np.array([1.0, *[100] * 20])


def z_of(means):
    return Block(np.array(means)[:, None], CASES, CASES, are_shares=False).z


def test_one_extreme_row_in_a_tiny_category_is_no_difference():
    assert z_of([9.0, *np.tile([0.1, -0.1], 10)]) < 2


def test_a_shift_in_many_categories_is_one():
    assert z_of([0.0, *np.tile([0.3, -0.3], 10)]) > 5
