"""Predictions and features for rows that the run has not seen."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from embedder.encoding.categories import read_labels, unused_name
from embedder.errors import EmbedderError
from embedder.reading import Table
from embedder.run.manifest import View
from embedder.run.stored import StoredRun

FEATURE_VIEW: View = "effect"

# Rows by (column, kind) that training could not have prepared for.
Surprises = Counter[tuple[str, str]]
UNSEEN = "an unseen category. A neutral vector, the average, was used."
POOLED = "an unseen or very rare category. The vector of the pooled rare ones was used."
NEW_BLANK = "a blank, where training had none. A neutral vector, the average, was used."
NEW_BLANK_NUMBER = "a blank, where training had none. A neutral value, the median, was used."
# The range itself is not given: its ends are values of single training rows.
OUT_OF_RANGE = "a number outside the range seen in training. The result there is a guess."
# Held-out rows of the training table itself can lie just past the ends, and are no surprise.
_RANGE_MARGIN = 0.05


def require_columns(run: StoredRun, table: Table) -> None:
    missing = []
    for name in run.manifest.encoder.sources:
        try:
            table.find(name)
        except EmbedderError:
            missing.append(f"'{name}'")
    if missing:
        raise EmbedderError(
            f"The run needs the column{'s' * (len(missing) > 1)} {', '.join(missing)}, which "
            f"this table lacks. Add or rename it. The table has: {', '.join(table.columns[:30])}."
        )


def estimates(run: StoredRun, table: Table) -> np.ndarray:
    """Values (n_rows,), or probabilities (n_rows, n_classes)."""
    require_columns(run, table)
    encoder = run.manifest.encoder
    return encoder.target.unscale(run.weights.outputs(encoder.codes(table), encoder.numbers(table)))


def predictions(run: StoredRun, table: Table) -> pd.DataFrame:
    target, values = run.manifest.encoder.target, estimates(run, table)
    if target.task == "regression":
        return pd.DataFrame({"prediction": values})
    frame = pd.DataFrame(values, columns=[f"probability_{c}" for c in target.class_labels])
    frame.insert(0, "prediction", target.typed_classes()[values.argmax(axis=1)])
    return frame


def vector_features(run: StoredRun, table: Table, view: View) -> list[np.ndarray]:
    """For each embedded column, (n_rows, n_axes)."""
    return [
        column.vectors_with_neutral(view).astype(np.float32)[column.categories.encode(table)]
        for column in run.embedded.values()
    ]


def passed_numbers(run: StoredRun, table: Table) -> dict[str, np.ndarray]:
    """A blank stays one only where training had blanks too, so that the next model knows them."""
    numbers = {}
    for scale in run.manifest.encoder.numeric:
        values = table.numbers(table.find(scale.name))
        kept = scale.flags_blanks | ~np.isnan(values)
        numbers[scale.name] = np.where(kept, values, scale.fill)
    return numbers


def vector_names(widths: Iterable[tuple[str, int]], taken: Iterable[str]) -> list[str]:
    """store_v1, store_v2, ... for each (column, n_axes), numbered where a name is taken."""
    names, used = [], set(taken)
    for column, n_axes in widths:
        for axis in range(n_axes):
            names.append(unused_name(f"{column}_v{axis + 1}", used))
            used.add(names[-1])
    return names


def features(run: StoredRun, table: Table, view: View) -> pd.DataFrame:
    require_columns(run, table)
    blocks, numbers = vector_features(run, table, view), passed_numbers(run, table)
    widths = zip(run.columns, (block.shape[1] for block in blocks), strict=True)
    vectors = pd.DataFrame(np.hstack(blocks), columns=vector_names(widths, numbers), copy=False)
    return pd.concat([vectors, pd.DataFrame(numbers)], axis=1)


def beside_input(table: Table, added: pd.DataFrame, *, without: list[str]) -> pd.DataFrame:
    """The table's own columns, then the new ones. An input whose name is taken is renamed."""
    own = table.to_frame().drop(columns=without).reset_index(drop=True)
    taken = {*own.columns, *added.columns}
    clashes = {name: unused_name(f"{name} (input)", taken) for name in own if name in added}
    return pd.concat([own.rename(columns=clashes), added], axis=1)


def annotated(run: StoredRun, table: Table, view: View | None) -> pd.DataFrame:
    """A file's worth of output: with predictions or, given a view, with vectors."""
    if view is None:
        return beside_input(table, predictions(run, table), without=[])
    added = features(run, table, view)
    replaced = [table.find(name) for name in run.manifest.encoder.sources]
    return beside_input(table, added, without=replaced)


def count_surprises(run: StoredRun, table: Table) -> Surprises:
    found: Surprises = Counter()
    for column in run.manifest.encoder.categorical:
        counts = np.bincount(column.encode(table), minlength=len(column) + 1)
        n_blank = 0
        if column.blank is None and counts[-1]:
            n_blank = int(read_labels(table, table.find(column.source), column.part).isna().sum())
        found[column.name, UNSEEN] = int(counts[-1]) - n_blank
        found[column.name, NEW_BLANK] = n_blank
        if column.other is not None:
            found[column.name, POOLED] = int(counts[column.other])
    for scale in run.manifest.encoder.numeric:
        values = table.numbers(table.find(scale.name))
        if not scale.flags_blanks:
            found[scale.name, NEW_BLANK_NUMBER] = int(np.isnan(values).sum())
        low, high = scale.knots[0], scale.knots[-1]
        margin = _RANGE_MARGIN * (high - low)
        outside = (values < low - margin) | (values > high + margin)
        found[scale.name, OUT_OF_RANGE] = int(outside.sum())
    return +found


def describe_surprises(found: Surprises) -> list[str]:
    return [
        f"'{name}': {n:,} {'row has' if n == 1 else 'rows have'} {kind}"
        for (name, kind), n in found.items()
    ]
