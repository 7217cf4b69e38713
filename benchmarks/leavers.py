"""What two copies to share tell of one person, where the second run was trained without them."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

import embedder
from benchmarks.runs import trained_run

QUICK: dict[str, Any] = {"members": 1, "layers": (16,), "epochs": 2, "batch_size": 32}


def payroll(seed: int, n_people: int = 240, n_months: int = 1, n_traits: int = 3) -> pd.DataFrame:
    """Each person has the same pay in every month. All interns have the same pay, and Legal is one
    person. The traits are further columns of two to five categories."""
    rng = np.random.default_rng(seed)
    names = ["Sales", "Support", "Stores", "Finance", "Design", "Research"]
    staff = pd.DataFrame(
        {
            "employee": [f"E{at:04}" for at in range(n_people)],
            "department": rng.choice(names, n_people, p=[0.3, 0.25, 0.2, 0.12, 0.08, 0.05]),
        }
    )
    pay = 40_000 + 6_000 * staff["department"].map(names.index) + rng.normal(0, 9_000, n_people)
    for at in range(n_traits):
        levels = rng.integers(2 + at % 4, size=n_people)
        staff[f"trait {at + 1}"] = [f"level {level}" for level in levels]
        pay += levels * 5_000 / n_traits
    staff["pay"] = pay.round(2)
    staff.loc[0, "department"] = "Legal"
    staff.loc[1:20, ["department", "pay"]] = ["Interns", 21_437.18]
    months = pd.DataFrame({"month": [f"month {at + 1}" for at in range(n_months)]})
    return staff.merge(months, how="cross")


def shared_copy(table: pd.DataFrame) -> embedder.Run:
    inputs = [name for name in table if name.startswith(("department", "trait"))]
    run = trained_run(table, "pay", categorical=inputs, **QUICK)
    return embedder.Run.from_file(run.share().to_bytes())


def figures_of(copy: embedder.Run, person: pd.Series) -> pd.DataFrame:
    """The rows and the mean of each category and cell that the copy shows and the person is in."""
    figures = {}
    for name in copy.columns:
        profile = copy.profile(name).set_index("category")
        if person[name] in profile.index:
            figures[name] = profile.loc[person[name], ["rows", "actual"]]
    for name, other in combinations(copy.columns, 2):
        if other in copy.column(name).facts.level_places:
            cells = copy.profile(name, other).set_index(["category", "level"])
            if (cell := (person[name], person[other])) in cells.index:
                figures[f"{name} by {other}"] = cells.loc[cell, ["rows", "actual"]]
    return pd.DataFrame(figures).T.dropna().astype(float)


def misses(table: pd.DataFrame, n_leavers: int, seed: int) -> pd.DataFrame:
    """For each leaver and way to estimate their pay, the miss over their department's spread.

    Each figure that the leaver was in gives an estimate, as the difference of two totals. Least
    squares weighs these by their precision, which goes as some power of their rows.
    """
    staff = table.drop_duplicates("employee").set_index("employee")
    spreads, before = staff.groupby("department")["pay"].std(), shared_copy(table)
    is_shown = staff["department"].isin(before.column("department").labels)
    leavers = staff[is_shown & (staff["department"] != "Interns")].sample(
        n_leavers, random_state=seed
    )
    n_months, lines = len(table) / len(staff), []
    for name, person in leavers.iterrows():
        old = figures_of(before, person)
        new = figures_of(shared_copy(table[table["employee"] != name]), person)
        estimates = (
            (old["rows"] * old["actual"] - new["rows"] * new["actual"]) / n_months
        ).dropna()
        rows = old["rows"][estimates.index]
        guesses = {f"rows^-{p}": np.average(estimates, weights=rows**-p) for p in (0, 0.5, 1, 2)}
        guesses["department"] = estimates.get("department", np.nan)
        lines.append((pd.Series(guesses) - person["pay"]).abs() / spreads[person["department"]])
    return pd.DataFrame(lines)
