"""Finds the names to display in place of a column's codes, such as store names for numbers.

They come from a look-up that a user attached, or from a column that is one to one with the codes.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from embedder.base.text import says_more
from embedder.runs.annotations import Annotations
from embedder.runs.column import Column

# Two stores may share a name. Where more than a tenth do, the text is a kind and not a name.
MIN_DISTINCT_NAMES = 0.9
# So many different texts are names, even if most categories have none.
ENOUGH_NAMES = 20


def are_names(column: Column, texts: Mapping[str, object]) -> bool:
    """Return whether a look-up names the categories, as a status for a few of them does not."""
    is_distinct = len(set(texts.values())) >= MIN_DISTINCT_NAMES * len(texts)
    return is_distinct and len(texts) >= min(len(column) / 2, ENOUGH_NAMES)


def name_sources(
    column: Column, columns: Mapping[str, Column], annotations: Annotations
) -> dict[str, dict[str, str]]:
    """Return the candidate mappings from label to name, each under the key that a link carries.

    A candidate must have a different text for nearly every label.
    """
    sources = {}
    for title, known in annotations.lookups.get(column.name, {}).items():
        texts = {label: value for label, value in known.items() if isinstance(value, str)}
        if are_names(column, texts) and len(texts) == len(known):
            sources[f"lookup:{title}"] = texts
    for twin in column.facts.same_as:
        if twin in column.facts.companions and twin in columns:
            codes = column.arrays.companions[:, column.facts.companions.index(twin)]
            twin_labels: Sequence[str] = columns[twin].labels
            sources[f"column:{twin}"] = {
                column.labels[code]: twin_labels[int(codes[code])]
                for code in np.flatnonzero(codes < len(twin_labels))
            }
    return sources


def usual_source(column: Column, sources: Mapping[str, Mapping[str, str]]) -> str | None:
    """Return the key of the fullest source that is more informative than the labels, if any."""
    keys = [key for key, names in sources.items() if says_more(list(names.values()), column.labels)]
    return max(keys, key=lambda key: len(sources[key]), default=None)


def shown_names(column: Column, sources: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Return each label's display name. A name that repeats gets its label in brackets."""
    names = sources[key] if (key := usual_source(column, sources)) else {}
    counts = Counter(names.values())
    return {
        label: name if counts[name] == 1 else f"{name} ({label})" for label, name in names.items()
    }
