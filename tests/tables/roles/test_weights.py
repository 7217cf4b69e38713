"""A weight or an exposure is suggested where the name and the values agree, and nowhere else."""

import numpy as np
import pandas as pd
import pytest

from embedder.tables.reading import read_table
from embedder.tables.roles import RoleChoices, assign_roles, inspect_table
from sample_data import claims

N = 2_000


def suggested(frame, target, **named):
    roles = assign_roles(read_table(frame), target, RoleChoices(**named))
    return roles.weight, roles.exposure


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def groups(rng):
    return pd.DataFrame({"kind": rng.choice(list("abcdef"), N)})


@pytest.mark.parametrize("name", ["years insured", "Exposure", "expo", "DaysAtRisk", "duration"])
def test_a_time_at_risk_beside_a_count_is_the_exposure(name):
    table = read_table(claims.generate(n_rows=20_000).table.rename(columns={"years insured": name}))
    roles = assign_roles(table, "claims")
    assert (roles.exposure, roles.task, roles.numeric) == (name, "regression", ("driver age",))
    notes = inspect_table(table, target="claims")["notes"]
    assert any(f'"{name}" is taken as the exposure' in note for note in notes)


def test_what_the_user_names_is_never_changed():
    frame = claims.generate(n_rows=20_000).table
    assert suggested(frame, "claims", categorical=["vehicle"]) == (None, None)
    assert suggested(frame, "claims", ignore=["years insured"]) == (None, None)
    assert suggested(frame, "claims", task="multiclass") == (None, None)
    assert suggested(frame, "claims", weight="driver age") == ("driver age", None)


@pytest.mark.parametrize(
    ("size", "target", "digits"),
    [("n", "conversion rate", 3), ("visitors", "CTR", 2), ("k", "y", 9)],
)
def test_a_count_of_cases_beside_a_rate_is_the_weight(rng, groups, size, target, digits):
    sizes = rng.integers(3, 3_000, N)
    frame = groups.assign(**{size: sizes, target: (rng.binomial(sizes, 0.2) / sizes).round(digits)})
    assert suggested(frame, target) == (size, None)


@pytest.mark.parametrize(
    ("other", "target"),
    [("quantity", "sales"), ("units", "revenue"), ("duration", "fare"), ("visitors", "sales")],
)
def test_an_ordinary_quantity_beside_sales_is_neither(rng, groups, other, target):
    sizes = rng.integers(1, 60, N)
    frame = groups.assign(**{other: sizes, target: sizes * rng.integers(5, 50, N)})
    assert suggested(frame, target) == (None, None)


def test_a_name_alone_makes_no_exposure(rng, groups):
    frame = groups.assign(exposure=rng.random(N), errors=rng.poisson(3, N))
    assert suggested(frame, "errors") == (None, None)
