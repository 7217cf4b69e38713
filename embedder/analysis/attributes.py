"""What is known of each category, to colour and size its point by."""

import numpy as np
import pandas as pd

from embedder.analysis.groups import NO_GROUP, column_groups
from embedder.encoding.categories import unused_name
from embedder.run import Column, StoredRun, View


def mean_titles(column: Column) -> list[str]:
    target = column.target
    if target.task == "regression":
        return [f"mean {target.name}"]
    labels = target.class_labels[1:] if target.task == "binary" else target.class_labels
    return [f"share with {target.name} {label}" for label in labels]


def attribute_titles(run: StoredRun, column: Column) -> dict[str, str]:
    """Each attribute's key, as a link carries it, and its title."""
    titles = {f"mean:{at}" if at else "mean": t for at, t in enumerate(mean_titles(column))}
    titles |= {"rows": "row count", "group": "group"}
    titles |= {f"lookup:{name}": name for name in run.annotations.lookups.get(column.name, {})}
    for name in column.facts.companions:
        kind = "commonest" if name in run.embedded else "mean"
        titles[f"column:{name}"] = name if name in column.facts.determines else f"{kind} {name}"
    return titles


def companion(run: StoredRun, column: Column, name: str) -> pd.Series:
    """Each category's commonest label, or its mean, in another column."""
    values = pd.Series(column.arrays["companions"][:, column.facts.companions.index(name)])
    if name not in run.embedded:
        return values.astype(float)
    return values.map(dict(enumerate(run.embedded[name].labels))).astype("str")


def attribute(run: StoredRun, column: Column, view: View, key: str) -> pd.Series:
    """Numbers or text, indexed by code and named by its title. Missing where unknown."""
    kind, _, name = key.partition(":")
    if kind == "mean":
        values = pd.Series(column.means[:, int(name or 0)], dtype=float)
    elif kind == "rows":
        values = pd.Series(column.counts)
    elif kind == "group":
        groups = column_groups(column, view)
        names = np.char.add("Group ", (groups + 1).astype(str))
        values = pd.Series(names, dtype="str").mask(groups == NO_GROUP)
    elif kind == "column":
        values = companion(run, column, name)
    else:
        known = run.annotations.lookups[column.name][name]
        is_text = any(isinstance(value, str) for value in known.values())
        values = pd.Series(map(known.get, column.labels), dtype="str" if is_text else float)
    return values.rename(attribute_titles(run, column)[key])


def category_table(run: StoredRun, column: Column, view: View) -> pd.DataFrame:
    """A row for each category, indexed by code."""
    table = pd.DataFrame({"category": column.labels, "rows": column.counts})
    for key in attribute_titles(run, column):
        kind, _, name = key.partition(":")
        if kind in ("mean", "group", "lookup") or name in column.facts.determines:
            values = attribute(run, column, view, key)
            if values.notna().any():
                table[unused_name(str(values.name), table)] = values
    return table
