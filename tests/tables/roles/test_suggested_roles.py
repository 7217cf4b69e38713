"""Columns that look like numbers and are none get the role that their values call for."""

import pytest

from embedder.errors import EmbedderError
from embedder.tables.reading import read_table
from embedder.tables.roles import assign_roles, inspect_table
from tests.paths import FIXTURES

INPUTS = FIXTURES / "inputs"


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("bay-codes.csv", {"name": "bay", "role": "categorical", "distinct": 5}),
        ("versions.csv", {"name": "app version", "role": "categorical", "distinct": 5}),
        ("phone.csv", {"name": "Shipping Phone", "role": "categorical", "distinct": 5}),
        ("date-hour.csv", {"name": "Date + hour", "role": "date", "max": "2024-05-03"}),
        ("clock-times.csv", {"name": "leaves", "role": "date", "min": "05:00", "max": "19:11"}),
        ("durations.xlsx", {"name": "time on task", "role": "numeric", "max": 2900 * 60}),
        ("birth-two-digit-year.csv", {"name": "born", "role": "date", "min": "1958-03-25"}),
        ("percent.xlsx", {"name": "discount", "role": "numeric", "min": 5}),
    ],
)
def test_files(file, expected):
    columns = {
        column["name"]: column for column in inspect_table(read_table(INPUTS / file))["columns"]
    }
    assert expected.items() <= columns[expected["name"]].items()


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("app", "1.1 1.10 1.2 1.9", "categorical"),
        ("x", "2.5 2.50 3.75 1.05", "numeric"),
        ("x", "1E+02 250 1.5E3", "numeric"),
        ("contact", "+15550100001 +15550100002 +442079460000", "categorical"),
        ("mobile", "5550100001 5550100002 5550100777", "categorical"),
        ("change", "+12 +1500 -3", "numeric"),
        ("lap", "1:31 1:29 1:35", "numeric"),
        ("x", "12:30 37:15 40:00", "numeric"),
        ("x", "2024050109 2024050210 2024050323", "date"),
        ("timestamp", "1714555800 1714655800 1714755801", "date"),
    ],
)
def test_lookalikes(name, cells, role):
    text = f"k,{name}\n" + "".join(f"r,{cell}\n" for cell in cells.split() * 2)
    assert inspect_table(read_table(text.encode()))["columns"][1]["role"] == role


def test_one_message_names_the_bad_cells_of_inputs_and_target():
    table = read_table(INPUTS / "one-bad-cell.csv")
    for ask in (
        lambda: assign_roles(table, "takings"),
        lambda: inspect_table(table, target="takings"),
    ):
        with pytest.raises(EmbedderError, match=r"17/032024.*undisclosed.*bad_cells='blank'"):
            ask()
    roles = assign_roles(read_table(table, bad_cells="blank"), "takings")
    assert (roles.task, roles.dates) == ("regression", ("day",))
