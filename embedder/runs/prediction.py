"""Applies a run to new rows: predictions, features, and warnings about unfamiliar values."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from embedder.base.notes import Note, Remedy
from embedder.base.text import quoted
from embedder.errors import EmbedderError, EmbedderWarning, UnseenCategoryWarning, warn
from embedder.network.encoding.categories import read_labels, unused_name
from embedder.runs.facts import View
from embedder.runs.features import feature_frame, vector_features
from embedder.runs.run import StoredRun, TargetRun
from embedder.runs.train_again import TRAIN_AGAIN
from embedder.tables.reading import Table
from embedder.tables.roles.conditions import spelled
from embedder.tables.roles.leakage.fixed_rows import FixedTarget

# Counts of rows that training could not have prepared for, by column and kind. The kinds follow.
Surprises = Counter[tuple[str, str]]
UNSEEN = "an unseen category. A neutral vector, the average, was used."
NEW_YEAR = "a year that training did not see. The nearest known year was used, with no trend."
POOLED = "an unseen or very rare category. The vector of the pooled rare ones was used."
NEW_BLANK = "a blank, where training had none. A neutral vector, the average, was used."
NEW_BLANK_NUMBER = "a blank, where training had none. A neutral value, the median, was used."
# The range itself is not given: its ends are values of single training rows.
OUT_OF_RANGE = "a number outside the range seen in training. The prediction there is a guess."
NO_EXPOSURE = "a blank or negative exposure, and so no prediction."
LOST_ZEROS = (
    "a number that stands for several codes, as 250 does for 250 and 250.0. The prediction may be "
    "another code's. Read the column as text."
)
# Held-out rows of the training table itself can lie just past the ends, and are no surprise.
_RANGE_MARGIN = 0.05


def require_columns(run: StoredRun, table: Table) -> None:
    """Raise an error that names the run's inputs which the table lacks, if there are any."""
    missing = []
    for name in run.manifest.encoder.sources:
        try:
            table.find(name)
        except EmbedderError:
            missing.append(f"'{name}'")
    if missing:
        noun = "columns" if len(missing) > 1 else "column"
        raise EmbedderError(
            f"The run needs the {noun} {', '.join(missing)}, which "
            f"this table lacks. Add or rename it. The table has: {', '.join(table.columns[:30])}."
        )


def estimates(run: TargetRun, table: Table, *, corrected: bool = True) -> np.ndarray:
    """Return values or rates, (n_rows,), or probabilities, (n_rows, n_classes).

    If `corrected`, the run's look-up tables adjust the network's outputs.
    """
    require_columns(run, table)
    encoder = run.manifest.encoder
    codes, numbers = encoder.codes(table), encoder.numbers(table)
    outputs = run.weights.outputs(codes, numbers)
    if corrected:
        outputs = run.corrections.applied(outputs, encoder, codes, numbers)
    return run.family.estimates(outputs)


def typical_note(run: TargetRun) -> Note | None:
    """Return a note that the run predicts typical values, or None for means or classes."""
    if not run.family.is_typical:
        return None
    fact = (
        f"Predictions are typical values of {quoted(run.target)}: about as many rows lie above "
        "as below. Added up, they can fall well short of the true total."
    )
    return Note(fact, "typical-values", _way_to_means(run))


def offers_means(run: TargetRun) -> bool:
    """Whether `mean` turns this run's typical values into means."""
    return run.family.is_typical and run.family.log and run.manifest.scores.mean_factor is not None


def _way_to_means(run: TargetRun) -> Remedy:
    """Return the advice on how to get means from this run, or from a new one."""
    if offers_means(run):
        return Remedy("For figures that add up, ask for means", "mean")
    if run.manifest.encoder.target.log:
        return Remedy(TRAIN_AGAIN["means"], "mean")
    # Under the paper's preset, "auto" is the absolute error.
    loss = "squared" if run.manifest.settings.preset == "paper" else "auto"
    return Remedy("For figures that add up, train again with another loss", "loss", (loss,))


def _as_means(run: TargetRun, values: np.ndarray) -> np.ndarray:
    """Convert predictions to means, or raise an error if the run cannot.

    For a fit of logs, the typical values are multiplied by one factor (smearing, Duan 1983).
    """
    target, factor = run.manifest.encoder.target, run.manifest.scores.mean_factor
    if run.family.is_share:
        fact = f"{quoted(target.name)} is a class, and its probabilities add up as they are."
        raise EmbedderError(Note(fact, "no-means", Remedy("Do not ask for means", "mean")))
    if offers_means(run) and factor is not None:
        return np.maximum((values + target.offset) * factor - target.offset, 0)
    if note := typical_note(run):
        raise EmbedderError(note)
    return values


def exposures(run: TargetRun, table: Table) -> np.ndarray:
    """Return each row's exposure: NaN if it is blank or negative, and 1 if the run has none."""
    if (name := run.manifest.encoder.target.exposure) is None:
        return np.ones(len(table))
    try:
        table.find(name)
    except EmbedderError:
        raise EmbedderError(
            f"The run predicts {quoted(run.target)} for each row's own {quoted(name)}, which this "
            "table lacks. Add that column. With 1 in every row, the predictions are rates."
        ) from None
    return np.where(table.numbers(name) >= 0, table.numbers(name), np.nan)


def _fixed_rows(run: TargetRun, table: Table) -> Iterator[tuple[FixedTarget, np.ndarray]]:
    """Yield each rule under which the target was constant, with a mask of the rows it covers."""
    for fixed in run.manifest.fixed:
        # New rows need not have a column that only chose the training rows.
        with suppress(EmbedderError):
            yield fixed, fixed.rows.holds(table)


def predictions(run: TargetRun, table: Table, *, mean: bool = False) -> pd.DataFrame:
    """Return a frame with each row's prediction and, for classes, their probabilities."""
    target, values = run.manifest.encoder.target, estimates(run, table)
    values = _as_means(run, values) if mean else values
    if not run.family.is_share:
        values = values * exposures(run, table)
        for fixed, rows in _fixed_rows(run, table):
            values[rows] = fixed.value
        return pd.DataFrame({"prediction": values})
    frame = pd.DataFrame(values, columns=[f"probability_{c}" for c in target.class_labels])
    frame.insert(0, "prediction", target.typed_classes()[values.argmax(axis=1)])
    return frame


def features(
    run: StoredRun, table: Table, view: View, folds: np.ndarray | None = None
) -> pd.DataFrame:
    """Return the rows' vectors as features. With the training rows' `folds`, cross-fit them."""
    require_columns(run, table)
    return feature_frame(run, table, vector_features(run, table, view, folds))


def beside_input(table: Table, added: pd.DataFrame, *, without: list[str]) -> pd.DataFrame:
    """Return the table's columns, except those in `without`, and then the `added` ones."""
    return beside(table.to_frame().drop(columns=without).reset_index(drop=True), added)


def beside(inputs: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Return the input columns and then the added ones. An input whose name is taken is renamed."""
    taken = {*inputs.columns, *added.columns}
    clashes = {name: unused_name(f"{name} (input)", taken) for name in inputs if name in added}
    return pd.concat([inputs.rename(columns=clashes), added], axis=1)


def annotated(
    run: StoredRun,
    table: Table,
    view: View | None,
    *,
    mean: bool = False,
    folds: np.ndarray | None = None,
) -> pd.DataFrame:
    """Return the table with its predictions or, given a view, with vectors in place of inputs."""
    if view is None:
        return beside_input(
            table, predictions(run.with_target("Predicting"), table, mean=mean), without=[]
        )
    added = features(run, table, view, folds)
    replaced = [table.find(name) for name in run.manifest.encoder.sources]
    return beside_input(table, added, without=replaced)


def _conversions(run: StoredRun, table: Table) -> Surprises:
    """Count the cells that had to be converted to be read, by column and kind."""
    encoder = run.manifest.encoder
    readings = [(c.source, "date" if c.part else "categorical") for c in encoder.categorical]
    readings += [(scale.name, "numeric") for scale in encoder.numeric]
    readings += [(condition.column, condition.read_as) for condition in run.manifest.roles.where]
    if isinstance(run, TargetRun) and (exposure := run.manifest.encoder.target.exposure):
        readings.append((exposure, "numeric"))
    counts: Surprises = Counter()
    for name, role in readings:
        # New rows need not have a column that only chose the training rows.
        with suppress(EmbedderError):
            for conversion in table.conversions(name, role):
                counts[name, f"{conversion.description}."] = conversion.n_rows
    return counts


def count_surprises(run: StoredRun, table: Table, view: View | None = None) -> Surprises:
    """Count the rows with values that training did not prepare for, by column and kind.

    With a `view`, the count is for features, to which numbers pass unchanged whatever their range.
    """
    surprises = _conversions(run, table)
    for column in run.manifest.encoder.categorical:
        counts = np.bincount(column.encode(table), minlength=len(column) + 1)
        n_blank = 0
        if column.blank is None and counts[-1]:
            n_blank = int(read_labels(table, table.find(column.source), column.part).isna().sum())
        if column.is_year:
            is_unseen = column.encode(table, exact=True) == len(column)
            surprises[column.name, NEW_YEAR] = int(is_unseen.sum() - counts[-1])
        surprises[column.name, UNSEEN] = int(counts[-1]) - n_blank
        surprises[column.name, NEW_BLANK] = n_blank
        surprises[column.name, LOST_ZEROS] = column.n_ambiguous(table)
        if column.other is not None:
            surprises[column.name, POOLED] = int(counts[column.other])
    for scale in run.manifest.encoder.numeric:
        values = table.numbers(table.find(scale.name))
        if not scale.flags_blanks:
            surprises[scale.name, NEW_BLANK_NUMBER] = int(np.isnan(values).sum())
        if view is None:
            low, high = scale.knots[0], scale.knots[-1]
            margin = _RANGE_MARGIN * (high - low)
            outside = (values < low - margin) | (values > high + margin)
            surprises[scale.name, OUT_OF_RANGE] = int(outside.sum())
    is_guess = np.ones(len(table), bool)
    if view is None:
        model = run.with_target("Predicting")
        if (exposure := model.manifest.encoder.target.exposure) is not None:
            surprises[exposure, NO_EXPOSURE] = int(np.isnan(exposures(model, table)).sum())
        for fixed, rows in _fixed_rows(model, table):
            kind = f"{fixed.rows}, where '{model.target}' was {spelled(fixed.value)} in training."
            surprises[fixed.rows.column, f"{kind} That is their prediction."] = int(rows.sum())
            is_guess &= ~rows
    for condition in run.manifest.roles.where:
        with suppress(EmbedderError):
            kind = f"a value that training left out, as it kept to {condition}."
            surprises[condition.column, kind] = int((is_guess & ~condition.holds(table)).sum())
    return +surprises


def describe_surprises(surprises: Surprises) -> list[str]:
    """Return a sentence for each count."""
    return [
        f"'{name}': {n:,} {'row has' if n == 1 else 'rows have'} {kind}"
        for (name, kind), n in surprises.items()
    ]


def warn_of_surprises(run: StoredRun, table: Table, view: View | None) -> None:
    """Issue a Python warning for each kind of unfamiliar value in the table."""
    surprises = count_surprises(run, table, view)
    for (_, kind), text in zip(surprises, describe_surprises(surprises), strict=True):
        is_unseen = kind in (UNSEEN, POOLED, NEW_YEAR, NEW_BLANK, NEW_BLANK_NUMBER)
        warn(text, UnseenCategoryWarning if is_unseen else EmbedderWarning)
