"""Gathers what is known of each category, for the colour, size and label of its point on a map."""

import numpy as np
import pandas as pd

from embedder.analysis.explain import explain
from embedder.analysis.groups import NO_GROUP, column_groups
from embedder.network.encoding.categories import unused_name
from embedder.runs import Column, StoredRun, View
from embedder.runs.annotations import SavedSegments
from embedder.runs.display_names import name_sources, usual_source


def _saved_segments(run: StoredRun, column: Column) -> dict[str, SavedSegments]:
    return {s.name: s for s in run.annotations.segmentations if s.column == column.name}


def attribute_titles(run: StoredRun, column: Column) -> dict[str, str]:
    """Return each attribute's title, by the key that a link carries."""
    titles = {key: str(values.name) for key, values in explain(column).colourings().items()}
    titles |= {"rows": "row count", "group": "group"}
    titles |= {f"lookup:{name}": name for name in run.annotations.lookups.get(column.name, {})}
    titles |= {f"segments:{name}": name for name in _saved_segments(run, column)}
    for name in column.facts.companions:
        kind = "commonest" if name in run.embedded else "mean"
        is_fixed = name in (*column.facts.determines, *column.facts.same_as, column.facts.parent)
        titles[f"column:{name}"] = name if is_fixed else f"{kind} {name}"
    return titles


def companion(run: StoredRun, column: Column, name: str) -> pd.Series:
    """Return each category's commonest label, or its mean, in another column."""
    values = pd.Series(column.arrays.companions[:, column.facts.companions.index(name)])
    if name not in run.embedded:
        return values.astype(float)
    return values.map(dict(enumerate(run.embedded[name].names))).astype("str")


def attribute(run: StoredRun, column: Column, view: View, key: str) -> pd.Series:
    """Return one attribute's numbers or text, indexed by code and named by its title.

    A value is missing where it is unknown.
    """
    kind, _, name = key.partition(":")
    if key in (figures := explain(column).colourings()):
        values = figures[key]
    elif kind == "rows":
        values = pd.Series(column.counts)
    elif kind == "group":
        groups = column_groups(column, view)
        names = np.char.add("Group ", (groups + 1).astype(str))
        values = pd.Series(names, dtype="str").mask(groups == NO_GROUP)
    elif kind == "segments":
        saved = _saved_segments(run, column)[name]
        values = pd.Series(pd.Categorical(list(map(saved.name_of, column.labels)), saved.names))
    elif kind == "column":
        values = companion(run, column, name)
    else:
        known = run.annotations.lookups[column.name][name]
        is_text = any(isinstance(value, str) for value in known.values())
        values = pd.Series(map(known.get, column.labels), dtype="str" if is_text else float)
    return values.rename(attribute_titles(run, column)[key])


def name_keys(run: StoredRun, column: Column) -> list[str]:
    """Return the keys of the attributes that can label the points."""
    return list(name_sources(column, run.embedded, run.annotations))


def usual_label(run: StoredRun, column: Column) -> str:
    """Return the key of the attribute that labels the points by default.

    Names from a look-up, or from a one-to-one column, are preferred where they say more than codes.
    """
    return usual_source(column, name_sources(column, run.embedded, run.annotations)) or "none"


def category_table(
    run: StoredRun, column: Column, view: View, *, as_text: bool = False
) -> pd.DataFrame:
    """Return a table with a row for each category, indexed by code.

    With `as_text`, figures are text that is rounded according to their errors.
    """
    table = pd.DataFrame({"category": column.labels, "rows": column.counts})
    names = name_keys(run, column)
    added = [values for _, values in explain(column).figure_table(as_text=as_text).items()]
    for key in attribute_titles(run, column):
        kind, _, name = key.partition(":")
        is_described = kind in ("group", "lookup", "segments") or key in names
        if is_described or name in column.facts.determines:
            values = attribute(run, column, view, key)
            added += [values] if values.notna().any() else []
    for values in added:
        table[unused_name(str(values.name), table)] = values
    return table
