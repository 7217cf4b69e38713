"""What is known of each category, to colour and size its point by."""

import numpy as np
import pandas as pd

from embedder.analysis.explain import explain
from embedder.analysis.groups import NO_GROUP, column_groups
from embedder.network.encoding.categories import unused_name
from embedder.runs import Column, StoredRun, View
from embedder.runs.annotations import SavedSegments
from embedder.runs.display_names import name_sources, usual_source


def _segmentations(run: StoredRun, column: Column) -> dict[str, SavedSegments]:
    return {s.name: s for s in run.annotations.segmentations if s.column == column.name}


def attribute_titles(run: StoredRun, column: Column) -> dict[str, str]:
    """Each attribute's key, as a link carries it, and its title."""
    titles = {key: str(values.name) for key, values in explain(column).colourings().items()}
    titles |= {"rows": "row count", "group": "group"}
    titles |= {f"lookup:{name}": name for name in run.annotations.lookups.get(column.name, {})}
    titles |= {f"segments:{name}": name for name in _segmentations(run, column)}
    for name in column.facts.companions:
        kind = "commonest" if name in run.embedded else "mean"
        is_fixed = name in (*column.facts.determines, *column.facts.same_as, column.facts.parent)
        titles[f"column:{name}"] = name if is_fixed else f"{kind} {name}"
    return titles


def companion(run: StoredRun, column: Column, name: str) -> pd.Series:
    """Each category's commonest label, or its mean, in another column."""
    values = pd.Series(column.arrays.companions[:, column.facts.companions.index(name)])
    if name not in run.embedded:
        return values.astype(float)
    return values.map(dict(enumerate(run.embedded[name].names))).astype("str")


def attribute(run: StoredRun, column: Column, view: View, key: str) -> pd.Series:
    """Numbers or text, indexed by code and named by its title. Missing where unknown."""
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
        saved = _segmentations(run, column)[name]
        values = pd.Series(pd.Categorical(list(map(saved.name_of, column.labels)), saved.names))
    elif kind == "column":
        values = companion(run, column, name)
    else:
        known = run.annotations.lookups[column.name][name]
        is_text = any(isinstance(value, str) for value in known.values())
        values = pd.Series(map(known.get, column.labels), dtype="str" if is_text else float)
    return values.rename(attribute_titles(run, column)[key])


def name_keys(run: StoredRun, column: Column) -> list[str]:
    """The attributes that can label the points."""
    return list(name_sources(column, run.embedded, run.annotations))


def usual_label(run: StoredRun, column: Column) -> str:
    """Codes give way to a look-up's names, or to those of a twin, where these say more."""
    return usual_source(column, name_sources(column, run.embedded, run.annotations)) or "none"


def category_table(
    run: StoredRun, column: Column, view: View, *, as_text: bool = False
) -> pd.DataFrame:
    """A row for each category, indexed by code. `as_text` rounds figures to their errors."""
    table, names = (
        pd.DataFrame({"category": column.labels, "rows": column.counts}),
        name_keys(run, column),
    )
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
