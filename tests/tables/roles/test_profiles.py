import numpy as np
import pandas as pd
import pytest

from embedder.tables.reading import read_table
from embedder.tables.roles import profile_columns, suggest_target, suggest_task
from tests.paths import FIXTURES

INPUTS = FIXTURES / "inputs"
N = 6_000
rng = np.random.default_rng(0)
COLUMNS = {
    "categorical": {
        "weekday": rng.integers(0, 7, N),
        "hr": rng.integers(0, 24, N),
        "Store": rng.integers(1, 1116, N),
        "q7": rng.permutation(np.arange(N) % 300 + 1),
        "q8": rng.choice(rng.integers(10_000, 99_999, 80), N),
        "q9": rng.choice(["01", "02", "15"], N),
        "店舗番号": rng.integers(100, 900, N),
        "Kundennummer": rng.integers(100, 900, N),
        "price_code": rng.integers(100, 900, N),
        "promo": rng.integers(0, 2, N),
        "rooms": rng.choice(["1", "2", "3", "4", "5+"], N),
        "ticked": rng.choice(["x", ""], N),
    },
    "numeric": {
        "age": rng.integers(18, 70, N),
        "units": rng.integers(1, 6, N),
        "Menge": rng.integers(1, 6, N),
        "数量": rng.integers(1, 6, N),
        "casual": rng.poisson(30, N),
        "store_footfall": rng.poisson(300, N),
        "total day calls": rng.poisson(100, N),
        "q1": rng.integers(-20, 200, N),
        "q2": rng.normal(size=N),
        "q3": [*rng.integers(0, 3_000, N - 1), "oops"],
    },
    "date": {
        "when": pd.date_range("2020", periods=N, freq="h"),
        "q4": pd.date_range("2000", periods=N).strftime("%Y%m%d"),
        "order date": rng.integers(45_000, 45_300, N),
    },
    "ignore": {
        "q5": np.arange(N),
        "order_id": rng.permutation(N) * 7,
        "q6": [f"u{n}" for n in range(N)],
        "review": [f"it was quite good on day {n // 2 + n % 3}{n % 2}" for n in range(N)],
        "constant": [3] * N,
        "empty": [None] * N,
    },
}


@pytest.mark.parametrize("saved", [lambda f: f, lambda f: f.to_csv(index=False).encode()])
def test_suggested_roles(saved):
    frame = pd.DataFrame({name: v for columns in COLUMNS.values() for name, v in columns.items()})
    profiles = {profile.name: profile for profile in profile_columns(read_table(saved(frame)))}
    expected = {name: role for role, columns in COLUMNS.items() for name in columns}
    assert {name: profile.role for name, profile in profiles.items()} == expected
    assert (profiles["review"].reason, profiles["empty"].reason) == ("free text", "empty")
    assert '"oops" is not a number' in profiles["q3"].reason
    assert (profiles["weekday"].distinct, profiles["empty"].missing) == (7, N)
    assert profiles["q6"].examples == ["u0", "u1", "u2", "u3", "u4"]


@pytest.mark.parametrize(
    ("name", "roles", "target"),
    [
        ("title-semicolon", "date categorical categorical numeric", "Umsatz"),
        ("na-is-a-region", "categorical categorical numeric", "units"),
        ("cp932", "categorical categorical numeric", "売上（円）"),
        ("gbk", "categorical categorical numeric", "销量"),
        ("utf16-tab-money", "categorical date numeric numeric", "Price"),
        ("day-first-late", "date categorical numeric", "sales"),
        ("day-or-month", "date categorical numeric", "sales"),
        ("total-row", "categorical categorical numeric", "sales"),
        ("awkward-labels", "categorical numeric categorical numeric", "y/x"),
    ],
)
def test_tiny_files(name, roles, target):
    table = read_table(INPUTS / f"{name}.csv")
    profiles = profile_columns(table)
    assert [profile.role for profile in profiles] == roles.split()
    assert suggest_target(table, profiles) == target
    assert suggest_task(table, target) == "regression"


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("y", ["yes", "no"], "binary"),
        ("y", [0.5, 7], "binary"),
        ("y", ["a", "b", "c"], "multiclass"),
        ("y", [0, 1, 2], "multiclass"),
        ("class", list(range(10)), "multiclass"),
        ("units", [1, 2, 3], "regression"),
        ("y", list(range(1, 11)), "regression"),
        ("y", [0.5, 1.5, 2.5], "regression"),
    ],
)
def test_task(name, values, task):
    assert suggest_task(read_table(pd.DataFrame({name: values * 20})), name) == task


def popular(n_ids):
    """Ids in no order of popularity, with a few far commoner than the rest."""
    shares = rng.lognormal(0, 1, n_ids)
    return rng.choice(n_ids, N, p=shares / shares.sum()) + 1


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("MoSold", np.clip(rng.normal(6, 3, N).round(), 1, 12), "categorical"),
        ("sales_month", rng.integers(1, 13, N), "categorical"),
        ("birthmonth", rng.integers(1, 13, N), "categorical"),
        ("months_employed", rng.integers(1, 13, N), "numeric"),
        ("hr", rng.geometric(0.1, N) - 1, "numeric"),
        ("YrSold", rng.integers(2006, 2011, N), "categorical"),
        ("YearBuilt", rng.integers(1893, 2011, N), "numeric"),
        ("townid", rng.poisson(300, N), "categorical"),
        ("prepaid", rng.poisson(300, N), "numeric"),
        ("PID", 526_301_100 + rng.permutation(N) * 977, "ignore"),
        ("sales_rep", rng.poisson(300, N), "categorical"),
        ("q", popular(200), "categorical"),
        ("q", rng.gamma(3, 30, N).round(), "numeric"),
        ("q", rng.integers(1_000_000_000, 9_999_999_999, N), "numeric"),
        ("revenue", rng.integers(1_600_000_000, 1_700_000_000, N), "numeric"),
    ],
)
def test_kinds_of_whole_numbers(name, values, role):
    assert profile_columns(read_table(pd.DataFrame({name: values})))[0].role == role


LABELS, AMOUNTS = rng.choice(list("abc"), N), rng.lognormal(size=N)
FLAGS, CODES = rng.choice(["yes", "no"], N), rng.choice([20, 30, 60, 120], N)


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"MSSubClass": CODES, "SalePrice": AMOUNTS, "zone": LABELS}, "SalePrice"),
        ({"Survived": FLAGS, "Pclass": CODES, "Fare": AMOUNTS}, "Survived"),
        ({"sales channel": LABELS, "weight": AMOUNTS, "depth": AMOUNTS, "shop": LABELS}, None),
        ({"film": LABELS, "stars": AMOUNTS, "timestamp": rng.integers(8e8, 9e8, N)}, "stars"),
        ({"shop": LABELS, "lat": AMOUNTS, "lon": AMOUNTS}, None),
        ({"shop": LABELS, "x": AMOUNTS, "y": AMOUNTS}, None),
        ({"shop": LABELS, "built": rng.integers(1900, 2020, N), "sex": FLAGS}, None),
        ({"shop": LABELS, "q1": AMOUNTS, "q2": AMOUNTS}, None),
        ({"shop": LABELS, "humidity": AMOUNTS, "bikers": AMOUNTS}, "bikers"),
        ({"shop": LABELS, "weight": AMOUNTS, "broken": FLAGS}, "broken"),
        ({"shop": LABELS, "years insured": AMOUNTS, "zone": LABELS}, None),
        ({"shop": LABELS, "paid": AMOUNTS, "exposure": AMOUNTS}, "paid"),
    ],
)
def test_suggested_target(columns, target):
    table = read_table(pd.DataFrame(columns))
    assert suggest_target(table, profile_columns(table)) == target


@pytest.mark.parametrize("name", ["timestamp", "created_at", "q"])
@pytest.mark.parametrize("unit", [1, 1000])
def test_time_since_1970_is_a_date(name, unit):
    moments = np.linspace(1_600_000_000, 1_700_000_000, 500).astype(np.int64) * unit
    assert profile_columns(read_table(pd.DataFrame({name: moments})))[0].role == "date"
