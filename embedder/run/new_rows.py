"""Predictions and features for rows that the run has not seen."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from embedder.encoding.categories import unused_name
from embedder.errors import EmbedderError
from embedder.reading import Table
from embedder.run.manifest import View

if TYPE_CHECKING:
    from embedder.run.run import Run

FEATURE_VIEW: View = "effect"


def require_columns(run: "Run", table: Table) -> None:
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


def estimates(run: "Run", table: Table) -> np.ndarray:
    """Values (n_rows,), or probabilities (n_rows, n_classes)."""
    require_columns(run, table)
    encoder = run.manifest.encoder
    return encoder.target.unscale(run.weights.outputs(encoder.codes(table), encoder.numbers(table)))


def predictions(run: "Run", table: Table) -> pd.DataFrame:
    target, values = run.manifest.encoder.target, estimates(run, table)
    if target.task == "regression":
        return pd.DataFrame({"prediction": values})
    frame = pd.DataFrame(values, columns=[f"probability_{c}" for c in target.class_labels])
    frame.insert(0, "prediction", target.typed_classes()[values.argmax(axis=1)])
    return frame


def vector_names(run: "Run", view: View, taken: list[str]) -> list[str]:
    names: dict[str, None] = dict.fromkeys(taken)
    for column in run.embedded.values():
        for axis in range(column.vectors(view).shape[1]):
            names[unused_name(f"{column.name}_v{axis + 1}", names)] = None
    return list(names)[len(set(taken)) :]


def vector_features(run: "Run", table: Table, view: View) -> np.ndarray:
    return np.hstack(
        [
            column.vectors_with_neutral(view).astype(np.float32)[column.categories.encode(table)]
            for column in run.embedded.values()
        ]
    )


def features(run: "Run", table: Table, view: View) -> pd.DataFrame:
    require_columns(run, table)
    numbers = {s.name: table.numbers(table.find(s.name)) for s in run.manifest.encoder.numeric}
    names = vector_names(run, view, table.columns + list(numbers))
    vectors = pd.DataFrame(vector_features(run, table, view), columns=names, copy=False)
    return pd.concat([vectors, pd.DataFrame(numbers)], axis=1)


def beside_input(table: Table, added: pd.DataFrame, *, without: list[str]) -> pd.DataFrame:
    """The table's own columns, then the new ones. An input whose name is taken is renamed."""
    own = table.to_frame().drop(columns=without).reset_index(drop=True)
    taken = {*own.columns, *added.columns}
    clashes = {name: unused_name(f"{name} (input)", taken) for name in own if name in added}
    return pd.concat([own.rename(columns=clashes), added], axis=1)


def annotated(run: "Run", table: Table, view: View | None) -> pd.DataFrame:
    """A file's worth of output: with predictions or, given a view, with vectors."""
    if view is None:
        return beside_input(table, predictions(run, table), without=[])
    added = features(run, table, view)
    replaced = [table.find(name) for name in run.manifest.encoder.sources]
    return beside_input(table, added, without=replaced)


def count_surprises(run: "Run", table: Table) -> Counter[tuple[str, str]]:
    """Rows by (column, kind) that training could not have prepared for."""
    found: Counter[tuple[str, str]] = Counter()
    for column in run.manifest.encoder.categorical:
        n_unseen = int(np.sum(column.encode(table) == len(column)))
        found[column.name, "an unseen category or a new blank"] = n_unseen
    for scale in run.manifest.encoder.numeric:
        if not scale.flags_blanks:
            n_blank = int(np.isnan(table.numbers(table.find(scale.name))).sum())
            found[scale.name, "a blank, where training had none"] = n_blank
    return +found


def describe_surprises(found: Counter[tuple[str, str]]) -> list[str]:
    return [
        f"'{name}': {n:,} {'row has' if n == 1 else 'rows have'} {kind}. A neutral value was used."
        for (name, kind), n in found.items()
    ]
