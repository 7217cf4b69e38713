"""Pay tables with nested columns and tiny categories, and the groups that a copy publishes."""

from dataclasses import replace

import numpy as np
import pandas as pd

import embedder
from embedder.runs.annotations import Annotations, SavedView
from embedder.runs.map_state import MapState

CATEGORICAL = ["department", "division", "title", "gender"]


def pay_table(seed):
    """Every label, and every number in a row, is a marker that occurs nowhere else."""
    rng = np.random.default_rng(seed)

    def marker(kind):
        return f"{kind}{''.join(rng.choice(list('bcdfghjkmnpqrstvwxz'), 9))}"

    titles, genders, rows = [marker("T") for _ in range(5)], [marker("G") for _ in range(2)], []
    # The last department is tiny, and the one before it is all one title but for one row.
    departments = [rng.choice([1, 1, 2, 3, 6, 14, 30, 60], rng.integers(2, 6)) for _ in range(6)]
    for at, sizes in enumerate([[90, 70, 40], *departments, [11, 10], [rng.integers(1, 4)]]):
        department, own_title, start = marker("D"), marker("T"), len(rows)
        for size in sizes:
            division = marker("V")
            for _ in range(size):
                title = marker("T") if rng.random() < 0.01 else rng.choice([*titles, own_title])
                if at == 7:
                    title = titles[0] if len(rows) == start else own_title
                rows.append((department, division, title, rng.choice(genders)))
    table = pd.DataFrame(rows, columns=CATEGORICAL).astype(str)
    # Numbers end in a 7, so that no rounded figure is one of them by chance.
    table["years"] = (rng.uniform(101, 140, len(table)).round(2) + 0.007).round(3)
    level = sum(table[name].map(lambda label: ord(label[1]) % 7) for name in CATEGORICAL)
    noise = rng.normal(0, 3000, len(table))
    table["pay"] = ((40_000 + 4000 * level + 300 * table["years"] + noise).round(1) + 0.07).round(2)
    return table.sample(frac=1, random_state=seed, ignore_index=True)


def small_labels(table):
    counts = pd.concat([table[name].value_counts() for name in CATEGORICAL])
    return tuple(counts.index[counts < 5])


def annotated_pay_run(table, settings):
    """With a look-up, an order, saved views and segments that all name small categories."""
    roles = {"categorical": CATEGORICAL, "numeric": ["years"]}
    run = embedder.train(table, "pay", library=False, **roles, **settings | {"epochs": 10})
    divisions = run.column("division").labels
    tiny = tuple(label for label in small_labels(table) if label in divisions)
    states = {
        f"About {tiny[0]}": {},
        "Focused": {"focus": tiny[0]},
        "All": {"selection": divisions, "colour": "lookup:head"},
    }
    annotations = Annotations(
        views=[
            SavedView(name=name, state=MapState(column="division", method="pca", **state))
            for name, state in states.items()
        ],
        lookups={"division": {"head": {label: f"Head of {label}" for label in divisions}}},
        orders={"division": divisions},
    )
    run = replace(run, annotations=annotations)
    run.segments("division", 3, view="actual", save="Bands")
    return run


def levels_of(table, whole, name):
    """Each row's label in a column, or the position of its range in a numeric one."""
    if name in whole.columns:
        return table[name].astype(str)
    breakdowns = (b for column in whole.embedded.values() for b in column.facts.breakdowns)
    spans = next(b.spans for b in breakdowns if b.column == name)
    return pd.Series(np.searchsorted([high for _, high in spans[:-1]], table[name]))


def published_totals(table, whole, copy):
    """Each total in the copy with its published parts, as marks on the table's rows.

    Every figure is checked against a group-by: its rows are exact, and its mean is rounded by less
    than the standard deviation of all rows.
    """
    target = table[copy.target]

    def rows_of(marks, n_rows, actual):
        assert marks.sum() == n_rows and abs(target[marks].mean() - actual) < target.std()
        return marks.to_numpy()

    categories = {
        name: {
            label: rows_of(table[name] == label, n_rows, actual)
            for label, n_rows, actual in copy.profile(name).iloc[:, :3].to_numpy()
        }
        for name in copy.columns
    }
    totals = [(np.ones(len(table), bool), list(own.values())) for own in categories.values()]
    for department in categories["department"].values():
        totals.append(
            (department, [own for own in categories["division"].values() if department[own].all()])
        )
    for name in copy.columns:
        for breakdown in copy.column(name).facts.breakdowns:
            theirs = levels_of(table, whole, breakdown.column)
            cells = copy.profile(name, breakdown.column).dropna(subset="actual")
            parts = {label: [] for label in categories[name]}
            for label, level, n_rows, actual in cells.iloc[:, :4].to_numpy():
                if breakdown.column not in whole.columns:
                    level = breakdown.levels.index(level)
                marks = (table[name] == label) & (theirs == level)
                parts[label].append(rows_of(marks, n_rows, actual))
            totals += [(categories[name][label], own) for label, own in parts.items()]
    return totals


def rows_left(totals, fewest=1):
    """What each total leaves, once its parts of at least so many rows are taken from it."""
    left = (
        total.sum() - sum(part.sum() for part in parts if part.sum() >= fewest)
        for total, parts in totals
    )
    return [n_rows for n_rows in left if n_rows]
