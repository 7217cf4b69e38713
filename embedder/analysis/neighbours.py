"""Finds a category's nearest neighbours, always from the vectors and never from a 2-D map."""

from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

from embedder.analysis import figure_text
from embedder.errors import EmbedderError
from embedder.runs import Column, View
from embedder.runs.column import MIN_ROWS_TO_PLACE

N_LISTED = 10
MAX_HEAT_MAP = 40


def matching_labels(column: Column, typed: str, n_most: int) -> list[str]:
    """Return a list of the one label that `typed` names, if there is one.

    Otherwise return up to `n_most` labels that contain the text, the most frequent first.
    """
    with suppress(EmbedderError):
        return [column.labels[column.code(typed)]]
    text = typed.strip().casefold()
    matching = (
        column.labels[code]
        for code in np.argsort(-column.counts, kind="stable")
        if text and any(text in each[code].casefold() for each in (column.labels, column.names))
    )
    return list(islice(matching, n_most))


def _possible_neighbours(column: Column, code: int) -> np.ndarray:
    """Return the codes of the other categories, without the rare ones unless all are rare.

    The position of a rare category is only a guess.
    """
    others = np.delete(np.arange(len(column)), code)
    return others if column.rare[others].all() else others[~column.rare[others]]


def rarity_notes(column: Column, label: str) -> list[str]:
    """Return the notes on rare categories that must go with a list of this category's
    neighbours.
    """
    code = column.code(label)
    few = f"under {MIN_ROWS_TO_PLACE} {column.case_noun}s, too few to place"
    listed = _possible_neighbours(column, code)
    notes = []
    if column.rare[code]:
        notes.append(f"'{column.names[code]}' has {few}: take this as a guess.")
    if n_left_out := len(column) - 1 - len(listed):
        notes.append(f"Categories left out for having {few}: {n_left_out:,}.")
    elif column.rare[listed].any():
        notes.append(f"All the other categories have {few}.")
    return notes


def nearest_codes(column: Column, view: View, code: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the codes of the `k` nearest other categories, the nearest first, and
    their distances.
    """
    vectors, others = column.vectors(view), _possible_neighbours(column, code)
    distances = np.linalg.norm(vectors[others] - vectors[code], axis=1)
    order = np.argsort(distances, kind="stable")[:k]
    return others[order], distances[order]


def neighbours(column: Column, view: View, label: str, k: int = N_LISTED) -> pd.DataFrame:
    """Return a table of the `k` nearest categories.

    Its columns are category, rows, distance (between the vectors) and difference (that distance as
    text, in the target's units), and category_name if the categories have names.
    """
    codes, distances = nearest_codes(column, view, column.code(label), k)
    return pd.DataFrame(
        {
            "category": [column.labels[code] for code in codes],
            "rows": column.counts[codes],
            "distance": distances,
            "difference": [figure_text.distance_text(column, view, d) for d in distances],
            **column.name_column("category_name", codes),
        }
    )


def distance_table(column: Column, view: View, codes: np.ndarray) -> pd.DataFrame:
    """Return every pair's distance in the target's units.

    Average-linkage clustering orders the table, so that similar categories are adjacent.
    """
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import pdist, squareform

    distances = pdist(column.vectors(view)[codes])
    order = leaves_list(linkage(distances, "average", optimal_ordering=True))
    labels = [column.names[code] for code in codes[order]]
    square = figure_text.in_units(column, view, squareform(distances)[np.ix_(order, order)])
    return pd.DataFrame(square, index=labels, columns=labels)
