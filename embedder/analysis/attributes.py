"""Gathers what is known of each category, for the colour, size and label of its point on a map."""

from collections.abc import Callable

import pandas as pd

from embedder.analysis.figures import all_figures, figure_table
from embedder.analysis.groups import column_groups
from embedder.analysis.segments.naming import group_names
from embedder.network.encoding.categories import unused_name
from embedder.runs import Column, StoredRun, View
from embedder.runs.annotations import SavedSegments
from embedder.runs.display_names import name_sources, usual_source

# Where two attributes have one title, the later one says where it comes from.
SOURCES = {"lookup": "look-up", "segments": "segments", "column": "column"}


def _saved_segments(run: StoredRun, column: Column) -> dict[str, SavedSegments]:
    return {s.name: s for s in run.annotations.segmentations if s.column == column.name}


def attribute_titles(run: StoredRun, column: Column) -> dict[str, str]:
    """Return each attribute's title, by the key that a link carries."""
    titles = {key: str(values.name) for key, values in all_figures(column).items()}
    titles |= {"rows": "row count", "group": "group"}
    titles |= {f"lookup:{name}": name for name in run.annotations.lookups.get(column.name, {})}
    titles |= {f"segments:{name}": name for name in _saved_segments(run, column)}
    for name in column.facts.companions:
        kind = "commonest" if name in run.embedded else "mean"
        is_fixed = name in (*column.facts.determines, *column.facts.same_as, column.facts.parent)
        titles[f"column:{name}"] = name if is_fixed else f"{kind} {name}"
    firsts = {title: key for key, title in reversed(titles.items())}
    return {
        key: title
        if firsts[title] == key
        else f"{title} ({SOURCES.get(key.partition(':')[0], 'map')})"
        for key, title in titles.items()
    }


def companion(run: StoredRun, column: Column, name: str) -> pd.Series:
    """Return each category's commonest label, or its mean, in another column."""
    values = pd.Series(column.arrays.companions[:, column.facts.companions.index(name)])
    if name not in run.embedded:
        return values.astype(float)
    return values.map(dict(enumerate(run.embedded[name].names))).astype("str")


def _values(run: StoredRun, column: Column, view: View, key: str) -> pd.Series:
    kind, _, name = key.partition(":")
    if kind == "rows":
        values = pd.Series(column.counts)
    elif kind == "group":
        names = group_names(column, view)
        values = pd.Series(pd.Categorical.from_codes(column_groups(column, view), names))
    elif kind == "segments":
        saved = _saved_segments(run, column)[name]
        values = pd.Series(pd.Categorical(list(map(saved.name_of, column.labels)), saved.names))
    elif kind == "column":
        values = companion(run, column, name)
    else:
        known = run.annotations.lookups[column.name][name]
        is_text = any(isinstance(value, str) for value in known.values())
        values = pd.Series(map(known.get, column.labels), dtype="str" if is_text else float)
    return values


def attributes(
    run: StoredRun, column: Column, view: View, is_wanted: Callable[[str], bool]
) -> dict[str, pd.Series]:
    """Return the attributes whose keys are wanted, each indexed by code and named by its title.

    A value is missing where it is unknown.
    """
    figures = all_figures(column)
    return {
        key: (figures[key] if key in figures else _values(run, column, view, key)).rename(title)
        for key, title in attribute_titles(run, column).items()
        if is_wanted(key)
    }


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
    added = [values for _, values in figure_table(column, as_text=as_text).items()]

    def is_described(key: str) -> bool:
        kind, _, name = key.partition(":")
        is_fixed = kind == "column" and name in column.facts.determines
        return kind in ("group", "lookup", "segments") or key in names or is_fixed

    added += [v for v in attributes(run, column, view, is_described).values() if v.notna().any()]
    for values in added:
        table[unused_name(str(values.name), table)] = values
    return table
