"""The names that stand in for a column's codes: from a look-up, or from a column that is one to one
with it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from embedder.base.text import says_more
from embedder.runs.annotations import Annotations
from embedder.runs.column import Column

# Two stores may share a name. Where more than a tenth do, the text is a kind and not a name.
MIN_DISTINCT_NAMES = 0.9


def name_sources(
    column: Column, columns: Mapping[str, Column], annotations: Annotations
) -> dict[str, dict[str, str]]:
    """By the key that a link carries: texts that are different for nearly every label."""
    found = {}
    for title, known in annotations.lookups.get(column.name, {}).items():
        texts = {label: value for label, value in known.items() if isinstance(value, str)}
        if texts and len(set(texts.values())) >= MIN_DISTINCT_NAMES * len(known):
            found[f"lookup:{title}"] = texts
    for twin in column.facts.same_as:
        if twin in column.facts.companions and twin in columns:
            codes = column.arrays.companions[:, column.facts.companions.index(twin)]
            theirs: Sequence[str] = columns[twin].labels
            found[f"column:{twin}"] = {
                column.labels[at]: theirs[int(codes[at])]
                for at in np.flatnonzero(codes < len(theirs))
            }
    return found


def usual_source(column: Column, sources: Mapping[str, Mapping[str, str]]) -> str | None:
    return next((k for k, s in sources.items() if says_more(list(s.values()), column.labels)), None)


def shown_names(column: Column, sources: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """By label. A name that repeats has its code beside it."""
    names = sources[key] if (key := usual_source(column, sources)) else {}
    counts = Counter(names.values())
    return {
        label: name if counts[name] == 1 else f"{name} ({label})" for label, name in names.items()
    }
