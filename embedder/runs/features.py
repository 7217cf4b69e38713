"""A run's vectors as features for another model.

A rare category's vector has partly learnt its own rows' target, so on those rows the next model
would trust it too far. The training rows therefore get cross-fitted features: each row takes its
vectors from a network that left it out, on the same axes as the vectors that new rows get.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd

from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.network.encoding.categories import unused_name
from embedder.network.encoding.folds import FINGERPRINT_FOLDS, FINGERPRINTS, checksum, encoded_keys
from embedder.runs.column import MIN_ROWS_TO_PLACE, Column
from embedder.runs.facts import View
from embedder.runs.run import StoredRun, TargetRun
from embedder.runs.target_column import TargetColumn
from embedder.tables.reading import Table
from embedder.tables.roles.conditions import meets

FEATURE_VIEW: View = "effect"
# As many as the widest default embedding, so a view is never a longer feature than that.
MAX_AXES = 16
# For a row that no network has seen, or that gets the run's own vectors.
NO_FOLD = -1
# A training table may have had this many times the run's rows, the rest without a target.
_MOST_ROWS = 2
# With this share of the training rows known by their fingerprints, the rest need no warning.
_ENOUGH_FINGERPRINTED = 0.95
# In a smaller share of the training table, new rows too can stay within each category's count.
_LEAST_PART = 0.2

# "own" is the training table itself. One that is "alike" seems to have its rows, and too few of
# their folds are known. In any other, each row is a training row or a new one by its fingerprint.
Likeness = Literal["own", "alike", "other"]
LIKENESS_NOTES: dict[Likeness, str] = {
    "own": "This is the table that trained the run, so no row's vectors have seen its target.",
    "alike": (
        "These look like the rows that trained the run, and their vectors have seen their targets, "
        "so another model will trust rare categories too far. For honest features, give a run the "
        "very table that trained it, in the same order. A part of it will not do where many rows "
        "have the same inputs, or for a run of an earlier release. A copy to share cannot give "
        "them."
    ),
    "other": "",
}
RECOGNISED_NOTE = (
    "Some rows have the same inputs as rows that trained the run. They got vectors that have not "
    "seen the targets of those rows."
)


def likeness(run: StoredRun, batches: Iterable[Table]) -> Likeness:
    """Return whether the batches are the training table, look like it, or are other rows.

    It reads no further than a table of the run's size would go.
    """
    # Vectors that saw no target cannot give one away, so to them all rows are new.
    if not isinstance(run, TargetRun):
        return "other"
    manifest, folds, columns = run.manifest, run.manifest.folds, list(run.embedded.values())
    n_rows, total, counts = 0, 0, [np.zeros(len(column) + 1, int) for column in columns]
    for batch in batches:
        batch = batch.take(filtered_rows(run, batch)) if manifest.roles.where else batch
        if n_rows + len(batch) > max(folds.n_rows if folds else 0, _MOST_ROWS * manifest.n_rows):
            return "other"
        total += checksum(batch, manifest.roles, n_rows) if folds and len(batch) else 0
        n_rows += len(batch)
        for column, seen in zip(columns, counts, strict=True):
            seen += np.bincount(column.categories.encode(batch, exact=True), minlength=len(seen))
    if folds and (n_rows, total) == (folds.n_rows, folds.checksum):
        return "own"
    if folds and folds.fingerprinted_rows >= _ENOUGH_FINGERPRINTED * manifest.n_rows:
        return "other"
    pairs = list(zip(counts, columns, strict=True))
    has_all = all((seen[:-1] >= column.counts).all() for seen, column in pairs)
    is_part = n_rows >= _LEAST_PART * manifest.n_rows and all(
        (seen[:-1] <= column.counts).all() for seen, column in pairs
    )
    # Among a few large categories, any longer table has all the rows, and any shorter one a part.
    is_informative = n_rows == manifest.n_rows or any(
        np.sum(column.counts < MIN_ROWS_TO_PLACE) > 20 for column in columns
    )
    return "alike" if (has_all or is_part) and is_informative else "other"


def filtered_rows(run: StoredRun, batch: Table) -> np.ndarray:
    """Return the positions of the rows that meet the run's filter."""
    # New rows need not have a column that only chose the training rows.
    with suppress(EmbedderError):
        return meets(batch, run.manifest.roles.where)
    return np.arange(len(batch))


def recognised_folds(run: StoredRun, batch: Table) -> np.ndarray | None:
    """Return the fold of each row that has a training row's fingerprint, or None if none has."""
    if not len(fingerprints := run.arrays.get(FINGERPRINTS, ())):
        return None
    encoder, rows = run.manifest.encoder, filtered_rows(run, batch)
    keys = encoded_keys(batch, encoder, encoder.codes(batch, exact=True))[rows].astype(np.uint32)
    nearest = np.searchsorted(fingerprints, keys).clip(max=len(fingerprints) - 1)
    is_known = fingerprints[nearest] == keys
    folds = np.full(len(batch), NO_FOLD)
    folds[rows[is_known]] = run.arrays[FINGERPRINT_FOLDS][nearest[is_known]]
    return folds if is_known.any() else None


def own_folds(run: StoredRun, batch: Table, start: int = 0) -> np.ndarray:
    """Return the folds of a batch of the training table. `start` earlier rows met the filter."""
    manifest = run.with_target("Cross-fitting").manifest
    split, folds = manifest.folds, np.full(len(batch), NO_FOLD)
    has_unknown_rows = split and split.fingerprinted_rows < manifest.n_rows
    if split and has_unknown_rows and len(rows := filtered_rows(run, batch)):
        chosen = batch if len(rows) == len(batch) else batch.take(rows)
        try:
            folds[rows] = split.of(chosen, manifest.roles, start)
        except EmbedderError:
            raise EmbedderError(
                f"These are the rows that trained the run. To give them features that have not "
                f"seen their targets, it needs their {quoted(str(manifest.roles.cluster_by))} too. "
                "Add that column."
            ) from None
    recognised = recognised_folds(run, batch)
    return folds if recognised is None else np.where(recognised == NO_FOLD, folds, recognised)


def row_folds(
    run: StoredRun, batch: Table, likeness: Likeness, start: int = 0
) -> np.ndarray | None:
    """Return the folds of a batch of any table, or None if no row needs cross-fitting."""
    return own_folds(run, batch, start) if likeness == "own" else recognised_folds(run, batch)


def cross_fitting_note(likeness: Likeness, folds: np.ndarray | None) -> str:
    """Return the note on whether the features saw these rows' targets, or "" for new rows."""
    return LIKENESS_NOTES[likeness] or ("" if folds is None else RECOGNISED_NOTE)


def as_features(column: Column, view: View, vectors: np.ndarray) -> np.ndarray:
    """Return the vectors as features, with one more axis if they are effects in logs.

    Vectors in logs do not suit a linear model of amounts. So their last axis is the level that each
    stands for, in the target's own units. Runs of earlier releases keep their width.
    """
    if not isinstance(column, TargetColumn):
        return vectors
    if view != "effect" or not column.target.log or column.facts.is_untested:
        return vectors
    category_vectors, family = column.vectors(view), column.family
    levels = family.linked(column.arrays.adjusted[:, 0].astype(float)) * family.spread
    is_common = column.counts >= MIN_ROWS_TO_PLACE
    known = np.isfinite(levels) & (is_common | (is_common.sum() <= category_vectors.shape[1]))
    # The level is the mean of the responses, which the vector holds: one direction, of length 1.
    weights = np.sqrt(column.weights[known])
    centred = [
        part[known] - np.average(part[known], axis=0, weights=weights**2)
        if known.any()
        else part[known]
        for part in (category_vectors, levels)
    ]
    direction = np.linalg.lstsq(centred[0] * weights[:, None], centred[1] * weights, rcond=1e-2)[0]
    direction /= max(1.0, float(np.linalg.norm(direction)))
    mean = np.average(column.means[:, 0], weights=column.weights)
    amounts = mean * np.expm1(
        ((vectors - column.vectors_with_neutral(view)[-1]) @ direction).clip(-20, 20)
    )
    return np.concatenate([vectors[..., : MAX_AXES - 1], amounts[..., None]], axis=-1)


def width(column: Column, view: View) -> int:
    """Return the number of features that the column gives in this view."""
    return int(as_features(column, view, column.vectors(view)[:1]).shape[1])


def vector_features(
    run: StoredRun, table: Table, view: View, folds: np.ndarray | None = None
) -> list[np.ndarray]:
    """Return an array of the shape (n_rows, width) for each embedded column."""
    if view == "profile" and isinstance(run, TargetRun):
        raise EmbedderError(
            "A profile holds the target's own means, so as a feature it would give the target "
            "away. Choose the view effect, pattern or weights."
        )
    blocks = []
    for column in run.embedded.values():
        vectors = column.vectors_with_neutral(view)[:, None]
        if folds is not None:
            by_fold = run.with_target("Cross-fitting").embedded[column.name].fold_vectors(view)
            vectors = np.hstack([by_fold, vectors])
        features = as_features(column, view, vectors).astype(np.float32)
        blocks.append(
            features[column.categories.encode(table), NO_FOLD if folds is None else folds]
        )
    return blocks


def passed_numbers(run: StoredRun, table: Table) -> dict[str, np.ndarray]:
    """Return the numeric inputs, which pass through to the features.

    A blank stays blank only if training had blanks too, so that the next model has met them.
    """
    numbers = {}
    for scale in run.manifest.encoder.numeric:
        values = table.numbers(table.find(scale.name))
        kept = scale.flags_blanks | ~np.isnan(values)
        numbers[scale.name] = np.where(kept, values, scale.fill)
    return numbers


def vector_names(widths: Iterable[tuple[str, int]], taken: Iterable[str]) -> list[str]:
    """Return store_v1, store_v2, ... for each (column, n_axes), avoiding names that are taken."""
    names, used = [], set(taken)
    for column, n_axes in widths:
        for axis in range(n_axes):
            names.append(unused_name(f"{column}_v{axis + 1}", used))
            used.add(names[-1])
    return names


def feature_frame(run: StoredRun, table: Table, blocks: list[np.ndarray]) -> pd.DataFrame:
    """Return the blocks of vectors and the numeric inputs as one frame."""
    numbers = passed_numbers(run, table)
    widths = zip(run.columns, (block.shape[1] for block in blocks), strict=True)
    vectors = pd.DataFrame(np.hstack(blocks), columns=vector_names(widths, numbers), copy=False)
    return pd.concat([vectors, pd.DataFrame(numbers)], axis=1)
