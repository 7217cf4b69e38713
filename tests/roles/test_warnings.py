import numpy as np
import pandas as pd
import pytest

from embedder import limits
from embedder.reading import read_table
from embedder.roles import assign_roles, role_warnings

N = 3_000
rng = np.random.default_rng(0)
INPUTS = pd.DataFrame(
    {
        "shop": rng.choice(list("ABCDEFGH"), N),
        "customer": [f"c{n}" for n in rng.integers(0, N, N)],
        "casual": rng.poisson(20, N),
        "registered": rng.poisson(150, N),
        "carat": rng.lognormal(size=N),
    }
)


def warnings_for(target):
    table = read_table(INPUTS.assign(y=target))
    return role_warnings(table, assign_roles(table, "y"))


@pytest.mark.parametrize(
    ("target", "start"),
    [
        (INPUTS.casual + INPUTS.registered, 'Columns "casual" and "registered" give'),
        (2 * INPUTS.carat - INPUTS.casual + 5, 'Columns "casual" and "carat" give'),
        (INPUTS.carat, 'Column "carat" gives'),
        (-np.log(INPUTS.carat), 'Column "carat" gives'),
        (INPUTS.registered > 160, 'Column "registered" gives'),
        (pd.cut(INPUTS.carat, [0, 1, 2, 999], labels=list("SML")), 'Column "carat" gives'),
        (INPUTS.shop.isin(["A", "E"]), 'Column "shop" gives'),
    ],
)
def test_columns_that_give_the_target_away(target, start):
    (warning,) = warnings_for(target)
    assert warning.startswith(start)


@pytest.mark.parametrize(
    "target",
    [
        INPUTS.carat * rng.lognormal(0, 0.1, N),
        INPUTS.registered + rng.normal(0, 3, N) > 150,
        np.arange(N) < 2,
        rng.normal(size=N),
    ],
)
def test_a_good_predictor_or_a_rare_class_is_no_leak(target):
    assert warnings_for(target) == []


def test_too_many_categories(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 1_000)
    (warning,) = warnings_for(rng.normal(size=N))
    assert f'"customer" has {INPUTS.customer.nunique():,} categories' in warning
