"""Segments that are kept: in a run's annotations, on a later run, and on new rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from embedder.analysis.segments import kmeans
from embedder.analysis.segments.segmentation import Segmentation, checked_name
from embedder.analysis.segments.space import space_of
from embedder.base.text import listed, quoted
from embedder.errors import EmbedderError
from embedder.runs import Column, StoredRun
from embedder.runs.annotations import Annotations, SavedSegments
from embedder.tables.reading import Table, label_key

# A category leaves its segment only once the chance that it still belongs there is below this.
# Otherwise half of those on a border would change sides with every new run.
MAX_SURENESS_TO_MOVE = 0.05
MAX_ROUNDS = 20


@dataclass(frozen=True)
class Applied:
    """`moves` has category, rows, before, after and change, which is moved, new or gone."""

    segmentation: Segmentation
    moves: pd.DataFrame
    summary: str


def _misplaced(found: Segmentation) -> np.ndarray:
    is_nearer_another = found.squared_distances.argmin(axis=1) != found.groups
    return is_nearer_another & ~(found.sureness >= MAX_SURENESS_TO_MOVE)


def to_saved(found: Segmentation, name: str) -> SavedSegments:
    labels = found.column.labels
    return SavedSegments(
        name=checked_name(name),
        column=found.column.name,
        view=found.space.view,
        names=found.names,
        segments=dict(zip(labels, (found.groups + 1).tolist(), strict=True)),
        pinned=tuple(labels[code] for code in np.flatnonzero(_misplaced(found))),
    )


def with_saved(annotations: Annotations, saved: SavedSegments) -> Annotations:
    """It replaces that column's segments of the same name, and comes last, as the latest."""
    for known in annotations.segmentations:
        if known.name == saved.name and known.column != saved.column:
            raise EmbedderError(
                f"{quoted(saved.name)} already names segments of {known.column}. Choose another."
            )
    others = without_saved(annotations, saved.name).segmentations
    return annotations.model_copy(update={"segmentations": (*others, saved)})


def without_saved(annotations: Annotations, name: str) -> Annotations:
    others = tuple(known for known in annotations.segmentations if known.name != name)
    return annotations.model_copy(update={"segmentations": others})


def saved_named(run: StoredRun, name: str) -> SavedSegments:
    every = {saved.name: saved for saved in run.annotations.segmentations}
    if name in every:
        return every[name]
    way = f"It has {listed(list(every))}." if every else "Make some, and save them under a name."
    raise EmbedderError(f"This run has no saved segments called {quoted(name)}. {way}")


def _codes(column: Column, labels: list[str]) -> np.ndarray:
    """-1 for a label that the column lacks. Another run may spell a label in another case."""
    keep_case, codes = column.categories.keep_case, pd.Index(column.labels).get_indexer(labels)
    taken = set(codes.tolist())
    for at in np.flatnonzero(codes < 0):
        code = column.categories.code_by_key.get(label_key(labels[at], keep_case), -1)
        codes[at] = -1 if code in taken else code
        taken.add(code)
    return codes


def as_saved(saved: SavedSegments, column: Column) -> Segmentation:
    """On their own run, or on a copy of it that lacks some categories, with nothing moved."""
    if lacking := [label for label in column.labels if label not in saved.segments]:
        raise EmbedderError(
            f"The saved segments {quoted(saved.name)} lack {listed(lacking)}. Open them on the "
            "Segments page, and save them again."
        )
    used, groups = np.unique(
        [saved.segments[own] - 1 for own in column.labels], return_inverse=True
    )
    names = tuple(saved.names[number] for number in used)
    return Segmentation(space_of(column, saved.view), groups, names, frozenset(names))


def apply(saved: SavedSegments, column: Column) -> Applied:
    """Saved segments on their own run, where nothing moves, or on another.

    Two runs share no axes, so a segment is found again as the middle of its members. New categories
    join the nearest. Those that were put in a segment against the figures stay there.
    """
    space, labels = space_of(column, saved.view), list(saved.segments)
    codes, numbers = _codes(column, labels), np.array(list(saved.segments.values())) - 1
    shared = codes[codes >= 0]
    if not len(shared):
        raise EmbedderError(
            f"{quoted(saved.name)} names no category of {column.name} in this run. It was made for "
            f"{saved.column}, with labels such as {listed(labels[:3], 3)}."
        )
    used, own = np.unique(numbers[codes >= 0], return_inverse=True)
    centres = kmeans.centres_of(space.points[shared], space.weights[shared], own)
    groups = kmeans.squared_distances(space.points, centres).argmin(axis=1)
    groups[shared] = own
    names = tuple(saved.names[number] for number in used)
    found = Segmentation(space, groups, names, frozenset(names))
    is_free = ~np.isin(np.arange(len(column)), _codes(column, list(saved.pinned)))
    for _ in range(MAX_ROUNDS):
        leaving = _misplaced(found) & is_free
        # A segment that all would leave keeps them, so that its name does not vanish unasked.
        leaving &= np.bincount(found.groups, ~leaving)[found.groups] > 0
        if not leaving.any():
            break
        # The farthest go first, since they pull their old segment's middle towards the others.
        distances = found.squared_distances
        gains = leaving * (distances[np.arange(len(column)), found.groups] - distances.min(axis=1))
        groups = np.where(gains >= gains.max() / 2, distances.argmin(axis=1), found.groups)
        found = Segmentation(space, groups, names, found.chosen)

    before = pd.Series(np.array(saved.names, object)[numbers], dtype="str")
    moves = found.table().rename(columns={"name": "after"}).drop(columns="segment")
    moves.insert(2, "before", before[codes >= 0].set_axis(shared))
    moves["change"] = np.where(moves["before"].isna(), "new", "moved")
    gone = pd.DataFrame({"category": labels, "rows": 0, "before": before, "change": "gone"})
    moves = pd.concat([moves[moves["before"].ne(moves["after"])], gone[codes < 0]])
    counts = moves["change"].value_counts()
    summary = (
        f"Of {len(shared):,} categories in both runs, {counts.get('moved', 0):,} clearly moved to "
        f"another segment. New here: {counts.get('new', 0):,}. Gone: {counts.get('gone', 0):,}."
    )
    if lost := [name for name in saved.names if name not in names]:
        summary += f" No member is left of {listed(lost)}, so later segments' numbers are lower."
    return Applied(found, moves.sort_values("change", kind="stable", ignore_index=True), summary)


def segments_of_rows(run: StoredRun, saved: SavedSegments, table: Table) -> pd.DataFrame:
    """Each row's segment and its name. Both are blank for a category that the run has not seen."""
    column = run.column(saved.column)
    codes = column.categories.encode(table, exact=True)
    numbers = pd.array([*map(saved.segments.get, column.labels), None], dtype="Int64")
    names = pd.array([*map(saved.name_of, column.labels), None], dtype="str")
    title = f"{column.name}_segment"
    return pd.DataFrame({title: numbers.take(codes), f"{title}_name": names.take(codes)})
