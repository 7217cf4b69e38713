"""Saves segments in a run's annotations, and applies them to a later run or to new rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from embedder.analysis.segments import kmeans
from embedder.analysis.segments.segmentation import Segmentation, checked_name
from embedder.analysis.segments.space import Space, space_of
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
    """Saved segments as they fall on a run, with what changed.

    `moves` has the columns category, rows, before, after and change, which is moved, new or gone.
    """

    segmentation: Segmentation
    moves: pd.DataFrame
    summary: str


def _misplaced(segmentation: Segmentation) -> np.ndarray:
    """Return which categories are clearly nearer to another segment than to their own."""
    is_nearer_another = segmentation.squared_distances.argmin(axis=1) != segmentation.groups
    return is_nearer_another & ~(segmentation.sureness >= MAX_SURENESS_TO_MOVE)


def to_saved(segmentation: Segmentation, name: str) -> SavedSegments:
    """Return segments in their stored form. Categories placed against the figures are pinned."""
    labels = segmentation.column.labels
    return SavedSegments(
        name=checked_name(name),
        column=segmentation.column.name,
        view=segmentation.space.view,
        using=segmentation.space.using,
        names=segmentation.names,
        segments=dict(zip(labels, (segmentation.groups + 1).tolist(), strict=True)),
        pinned=tuple(labels[code] for code in np.flatnonzero(_misplaced(segmentation))),
    )


def with_saved(annotations: Annotations, saved: SavedSegments) -> Annotations:
    """Return the annotations with `saved` added last, in place of that column's segments of that
    name.
    """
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
    """Return the run's saved segments of this name, or raise an error that lists those it has."""
    every = {saved.name: saved for saved in run.annotations.segmentations}
    if name in every:
        return every[name]
    way = f"It has {listed(list(every))}." if every else "Make some, and save them under a name."
    raise EmbedderError(f"This run has no saved segments called {quoted(name)}. {way}")


def _codes_of(column: Column, labels: list[str]) -> np.ndarray:
    """Return each label's code, or -1 if the column lacks it. Another run may use another letter
    case.
    """
    keep_case, codes = column.categories.keep_case, pd.Index(column.labels).get_indexer(labels)
    taken = set(codes.tolist())
    for position in np.flatnonzero(codes < 0):
        code = column.categories.code_by_key.get(label_key(labels[position], keep_case), -1)
        codes[position] = -1 if code in taken else code
        taken.add(code)
    return codes


def _space(saved: SavedSegments, column: Column) -> Space:
    """Return the space that the segments were made in, less any column that this run lacks."""
    known = {measure.column for measure in column.facts.measures}
    return space_of(column, saved.view, [name for name in saved.using if name in known])


def as_saved(saved: SavedSegments, column: Column) -> Segmentation:
    """Return saved segments with nothing moved, on their own run or a copy that lacks some
    categories.
    """
    if lacking := [label for label in column.labels if label not in saved.segments]:
        raise EmbedderError(
            f"The saved segments {quoted(saved.name)} lack {listed(lacking)}. Open them on the "
            "Segments page, and save them again."
        )
    used, groups = np.unique(
        [saved.segments[label] - 1 for label in column.labels], return_inverse=True
    )
    names = tuple(saved.names[number] for number in used)
    return Segmentation(_space(saved, column), groups, names, frozenset(names))


def apply(saved: SavedSegments, column: Column) -> Applied:
    """Apply saved segments to a column of another run, or of their own, where nothing moves.

    Two runs share no axes, so each segment is located again as the centre of its members. New
    categories join the nearest segment, and clearly misplaced ones move unless they are pinned.
    """
    space, labels = _space(saved, column), list(saved.segments)
    codes, numbers = _codes_of(column, labels), np.array(list(saved.segments.values())) - 1
    shared = codes[codes >= 0]
    if not len(shared):
        raise EmbedderError(
            f"{quoted(saved.name)} names no category of {column.name} in this run. It was made for "
            f"{saved.column}, with labels such as {listed(labels[:3], 3)}."
        )
    used, shared_groups = np.unique(numbers[codes >= 0], return_inverse=True)
    centres = kmeans.centres_of(space.points[shared], space.weights[shared], shared_groups)
    groups = kmeans.squared_distances(space.points, centres).argmin(axis=1)
    groups[shared] = shared_groups
    names = tuple(saved.names[number] for number in used)
    segmentation = Segmentation(space, groups, names, frozenset(names))
    is_free = ~np.isin(np.arange(len(column)), _codes_of(column, list(saved.pinned)))
    for _ in range(MAX_ROUNDS):
        leaving = _misplaced(segmentation) & is_free
        # A segment that all would leave keeps them, so that its name does not vanish unasked.
        leaving &= np.bincount(segmentation.groups, ~leaving)[segmentation.groups] > 0
        if not leaving.any():
            break
        # The farthest go first, since they pull their old segment's middle towards the others.
        distances = segmentation.squared_distances
        gains = leaving * (
            distances[np.arange(len(column)), segmentation.groups] - distances.min(axis=1)
        )
        groups = np.where(gains >= gains.max() / 2, distances.argmin(axis=1), segmentation.groups)
        segmentation = Segmentation(space, groups, names, segmentation.chosen)

    before = pd.Series(np.array(saved.names, object)[numbers], dtype="str")
    moves = segmentation.table()[["category", "rows", "name"]].rename(columns={"name": "after"})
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
    return Applied(
        segmentation, moves.sort_values("change", kind="stable", ignore_index=True), summary
    )


def segments_of_rows(run: StoredRun, saved: SavedSegments, table: Table) -> pd.DataFrame:
    """Return each row's segment and its name. Both are blank for a category that the run has not
    seen.
    """
    column = run.column(saved.column)
    codes = column.categories.encode(table, exact=True)
    numbers = pd.array([*map(saved.segments.get, column.labels), None], dtype="Int64")
    names = pd.array([*map(saved.name_of, column.labels), None], dtype="str")
    title = f"{column.name}_segment"
    return pd.DataFrame({title: numbers.take(codes), f"{title}_name": names.take(codes)})
