import pandas as pd
import pytest

from embedder.errors import EmbedderError
from embedder.tables.reading import AmbiguousColumn, read_table
from embedder.tables.roles import RoleChoices, Roles, assign_roles, inspect_table
from tests.paths import FIXTURES

INPUTS = FIXTURES / "inputs"
TABLE = read_table(
    pd.DataFrame(
        {
            "id": [f"r{n}" for n in range(120)],
            "shop": ["A", "B", "C"] * 40,
            "day": pd.date_range("2024", periods=120),
            "price": [1.5, 2.5] * 60,
            "same": 1,
            "sales": range(120),
        }
    )
)


def test_suggestions_apply_unless_an_input_is_named():
    assert assign_roles(TABLE, "Sales") == Roles(
        "sales", "regression", ("shop",), ("price",), ("day",), people=()
    )
    assert assign_roles(TABLE, "sales", RoleChoices(ignore=["price"])).numeric == ()
    named = assign_roles(TABLE, "sales", RoleChoices(categorical=["price", "SHOP"]))
    assert named == Roles("sales", "regression", ("shop", "price"), (), (), people=())


@pytest.mark.parametrize(
    ("target", "asked", "message"),
    [
        ("profit", {}, 'no column "profit"'),
        ("sales", {"ignore": ["town"]}, 'no column "town"'),
        ("sales", {"categorical": ["price"], "numeric": ["price"]}, "categorical and numeric"),
        ("sales", {"numeric": ["sales"]}, "is the target"),
        ("sales", {"numeric": ["price"]}, "no categorical column"),
        ("same", {}, "only one value"),
        ("shop", {"task": "binary"}, 'two values, and "shop" has 3'),
        ("shop", {"task": "regression"}, '"A" is not a number'),
        ("id", {}, 'limit is 100 classes in a target, and "id" has 120'),
    ],
)
def test_one_clear_error(target, asked, message):
    with pytest.raises(EmbedderError, match=message):
        assign_roles(TABLE, target, RoleChoices(**asked))


@pytest.mark.parametrize(
    ("data", "message"), [(b"a,y\n", "no rows"), (b"a,y\nx,\nz,\n", "is empty")]
)
def test_nothing_to_learn_from(data, message):
    with pytest.raises(EmbedderError, match=message):
        assign_roles(read_table(data), "y")


def test_inspect_document():
    table = read_table(b"day,shop,same,y\n2024-01-02,A,k,1.5\n2024-01-05,A,k,\n2024-01-05,B,k,3\n")
    document = inspect_table(table)
    assert document["rows"] == 3
    assert document["notes"][-1] == 'Column "same" is ignored: the same in every row.'
    dates = {"min": "2024-01-02", "max": "2024-01-05"}
    assert document["columns"] == [
        {"name": "day", "role": "date", "distinct": 2, "missing": 0, **dates},
        {
            "name": "shop",
            "role": "categorical",
            "distinct": 2,
            "missing": 0,
            "top": {"A": 2, "B": 1},
        },
        {"name": "same", "role": "ignore", "distinct": 1, "missing": 0},
        {"name": "y", "role": "numeric", "distinct": 2, "missing": 1, "min": 1.5, "max": 3},
    ]


def test_inspect_stops_at_an_ambiguous_date_that_is_used():
    table = read_table(INPUTS / "day-or-month.csv")
    with pytest.raises(AmbiguousColumn, match="date_order='dmy'"):
        inspect_table(table)
    ignored = inspect_table(table, choices=RoleChoices(ignore=["date"]))
    assert ignored["columns"][0]["role"] == "ignore"
    as_labels = inspect_table(table, choices=RoleChoices(categorical=["date"]))
    assert as_labels["columns"][0]["distinct"] == 4
