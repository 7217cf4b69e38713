"""Runs a whole evaluation: samples the rows, makes the folds, runs each and gathers the scores."""

from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd

from embedder.analysis.evaluation.fold import Fold, FoldResult, run_fold
from embedder.analysis.evaluation.plan import (
    MIN_ROWS_TO_EVALUATE,
    EvaluationFolds,
    EvaluationPlan,
    make_folds,
)
from embedder.analysis.evaluation.results import Evaluation, gather
from embedder.analysis.figure_text import weighing
from embedder.base.progress import Listener, ignore_progress
from embedder.base.text import counted, listed
from embedder.errors import EmbedderError
from embedder.network.encoding.categories import LabelCounter, read_labels
from embedder.network.encoding.encoder import categorical_inputs
from embedder.network.encoding.target import Target
from embedder.settings import Settings
from embedder.tables.reading import Table, find_name, label_key
from embedder.tables.roles import Roles, warnings_about
from embedder.training.dask_cluster import run_each
from embedder.training.row_assignment import has_target
from embedder.training.table import TrainingTable


def evaluate(
    source: TrainingTable,
    roles: Roles,
    settings: Settings,
    plan: EvaluationPlan,
    listener: Listener = ignore_progress,
    scheduler: str | None = None,
) -> Evaluation:
    """Cross-validate every model with every encoding, and return the scores.

    With the address of a Dask `scheduler`, each fold is a task on its cluster.
    """
    source, rng = source.where(roles.where, listener), np.random.default_rng(settings.seed)
    rows, notes = _sample_rows(source, roles, settings, plan.max_rows, rng)
    table = source.sample.take(rows)
    orders = _checked_orders(source.sample, roles, plan)
    target = _describe_target(table, roles, settings)
    if not target.family.is_share:
        # All folds use one scale, so that one metric suits them all.
        scale = "log" if target.log else "linear"
        settings = settings.model_copy(update={"target_scale": scale, "loss": target.loss})
    folds = make_folds(table, roles, settings.split_by, plan.n_folds, rng)
    works = []
    for number in range(plan.n_folds):
        name = f"Fold {number + 1} of {plan.n_folds}"
        training, test = table.take(folds.training(number)), table.take(folds.test(number))
        if len(np.unique(target.read(training))) < 2:
            raise EmbedderError(
                f"In {name.lower()}, the training rows have only one value of '{roles.target}'. "
                "Add rows with other values, or split in another way."
            )
        works.append(partial(run_fold, Fold(name, training, test, roles, settings, target, orders)))
    with closing(run_each(works, listener, scheduler)) as finished:
        results = list(finished)
    predictions = _prediction_table(
        source.row_numbers[rows], roles.weights(table), target, table, folds, results
    )
    notes += [decision.note for decision in roles.decisions if not decision.is_routine]
    notes += [warning.note for warning in warnings_about(source.sample, roles)]
    notes += filter(None, [weighing(target)])
    return gather(target, len(table), folds.description, notes, results, predictions)


def _sample_rows(
    source: TrainingTable, roles: Roles, settings: Settings, max_rows: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[str]]:
    """Return the positions of at most `max_rows` rows that have a target, and notes on the rest."""
    rows, notes = np.flatnonzero(has_target(source.sample, roles, settings)), source.notes
    if len(rows) < MIN_ROWS_TO_EVALUATE:
        raise EmbedderError(
            f"A comparison needs at least {MIN_ROWS_TO_EVALUATE} rows with a value in "
            f"'{roles.target}', and this table has {len(rows)}. Add more rows."
        )
    is_whole = len(source.sample) == source.n_rows
    if n_blank := len(source.sample) - len(rows):
        left_out = counted(n_blank, "row") if is_whole else "the rows"
        weighed = "".join(f", or none above zero in '{name}'" for name in roles.weighing)
        notes.append(f"Left out {left_out} with no value in the target '{roles.target}'{weighed}.")
    if len(rows) > max_rows or not is_whole:
        rows = np.sort(rng.permutation(rows)[:max_rows])
        whose = "chosen" if source.conditions else "table's"
        notes.append(
            f"Used a random sample of {len(rows):,} of the {whose} {source.n_rows:,} rows. "
            "With all rows, every score would likely be better."
        )
    return rows, notes


def _checked_orders(table: Table, roles: Roles, plan: EvaluationPlan) -> dict[str, list[str]]:
    """Return the plan's label orders by column, or raise an error for an unknown column
    or label.
    """
    inputs, orders = categorical_inputs(table, roles), {}
    for given, order in plan.orders.items():
        try:
            name = find_name(given, list(inputs))
        except EmbedderError:
            raise EmbedderError(
                f"An order is given for '{given}', which is not categorical. The categorical "
                f"columns are {listed(list(inputs), 30)}."
            ) from None
        labels = read_labels(table, *inputs[name]).categories.tolist()
        keep_case = table.keeps_case(inputs[name][0])
        known = {label_key(label, keep_case) for label in labels}
        if unknown := [label for label in order if label_key(label, keep_case) not in known]:
            raise EmbedderError(
                f"The order of '{name}' lists {listed(unknown)}, which it does not have. "
                f"Its categories are {listed(labels, 12)}."
            )
        orders[name] = list(order)
    return orders


def _describe_target(table: Table, roles: Roles, settings: Settings) -> Target:
    """Return the description of the target over the whole sample."""
    if roles.task == "regression":
        return Target.for_numbers(table, np.arange(len(table)), roles, settings)
    classes = LabelCounter(roles.target, roles.target, None, table.keeps_case(roles.target))
    classes.add(table, np.ones(len(table), bool))
    return Target.for_classes(roles, classes.categories(), table.head(1000)[roles.target])


def _prediction_table(
    row_numbers: np.ndarray,
    weights: np.ndarray,
    target: Target,
    table: Table,
    folds: EvaluationFolds,
    results: list[FoldResult],
) -> pd.DataFrame:
    """Return a line for each tested row, in the table's order. The column `row` counts from 1."""

    def shown(values: np.ndarray) -> np.ndarray:
        return target.typed_classes()[values.astype(int)] if target.family.is_share else values

    of_class = f"_{target.class_labels[1]}" if target.task == "binary" else ""
    actual, parts = target.read(table), []
    for number, result in enumerate(results):
        rows = folds.test(number)
        columns = {"row": row_numbers[rows], "fold": number + 1, "actual": shown(actual[rows])}
        columns |= {"weight": weights[rows]} if target.is_weighted else {}
        for (model, encoding), outcome in result.cells.items():
            if outcome.predicted is not None:
                columns[f"{model} with {encoding}"] = shown(outcome.predicted)
            if outcome.probability is not None:
                columns[f"{model} with {encoding}: probability{of_class}"] = outcome.probability
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, join="inner").sort_values("row", ignore_index=True)
