"""Trains a run that has a target, in two steps.

1. `fit_model` holds rows out, encodes the table and trains the network.
2. `diagnose` measures all that the pages and reports need, and returns the whole run.

`train_run` does both. A caller that needs only features or the network's predictions, as the
scikit-learn transformer and the folds of a cross-validation do, takes `feature_run` in place of the
second step.
"""

import secrets
import time
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from embedder.base.progress import Listener, Progress, ignore_progress
from embedder.base.text import counted, quoted
from embedder.network.fitting import compile_ahead, fit_network
from embedder.network.process import warm_up
from embedder.network.weights import Weights
from embedder.runs import TargetRun, View
from embedder.runs.annotations import Annotations
from embedder.runs.arrays import TargetArrays
from embedder.runs.facts import TargetFacts
from embedder.runs.manifest import Network, RunNote, TargetManifest
from embedder.settings import Settings
from embedder.tables.reading import Table
from embedder.tables.roles import Roles, input_questions, warnings_about
from embedder.tables.roles.identifiers import label_lookups
from embedder.tables.roles.leakage.fixed_rows import fixed_outside
from embedder.training import scoring
from embedder.training.diagnostics.categorical import ColumnDiagnostics
from embedder.training.diagnostics.columns import Diagnostics
from embedder.training.diagnostics.glm import MainEffects, fit_main_effects
from embedder.training.diagnostics.sample import outputs_in_turns
from embedder.training.finishing import finished
from embedder.training.lookup_tables import fit_corrections
from embedder.training.outliers import outlier_note
from embedder.training.preparation import Prepared, prepare
from embedder.training.row_assignment import outlier_rows
from embedder.training.table import TrainingTable, decision_notes
from embedder.training.threads import single_threaded_blas, thread_pool

FITTING_SHARE = 0.9
ROWS_TO_BALANCE = 200_000


def balanced(prepared: Prepared, weights: Weights) -> Weights:
    """Under a log link, shift the outputs so that the predictions add up to the rows' total.

    Each member predicts a part of the rows, and all get the same shift.
    """
    family, n_members = prepared.problem.family, prepared.problem.recipe.members
    if not family.has_log_link:
        return weights
    rows = prepared.rows[prepared.diagnostic_rows[:ROWS_TO_BALANCE]]
    outputs = outputs_in_turns(weights.first(n_members), rows)
    return weights.shifted(family.balance(outputs, rows.target, rows.weight))


def training_notes(source: TrainingTable, roles: Roles, prepared: Prepared) -> list[RunNote]:
    """Return the run's notes: warnings on the roles, and the rows that were left or held out."""
    notes = [*decision_notes(roles), *source.left_out_notes()]

    def note(text: str, *columns: str) -> None:
        notes.append(RunNote(text=text, for_others=text, columns=columns))

    for warning in warnings_about(source.sample, roles):
        note(warning.for_the_run, *warning.columns)
    if n := prepared.n_without_target:
        note(f"Left out {counted(n, 'row')} with no value in the target '{roles.target}'.")
    if n := prepared.n_without_weight:
        names = " or ".join(map(quoted, roles.weighing))
        note(f"Left out {counted(n, 'row')} whose {names} is blank, zero or negative.")
    if prepared.n_outliers:
        text, for_others = (
            outlier_note(roles.target, prepared.n_outliers, numbers, None)
            for numbers in (outlier_rows(source, roles, prepared.plan.bounds)[0], [])
        )
        notes.append(RunNote(text=text, for_others=for_others))
    if duplicates := prepared.plan.duplicates:
        note(
            f"{duplicates.n_repeats / len(source.sample):.0%} of the rows are copies of other "
            "rows, in the target and every input. Copies were held out together, and count once in "
            "each test. If they are a mistake, remove them and train again."
        )
    for column in prepared.encoder.categorical:
        if text := column.pooling_note:
            note(text, column.name)
    if split := prepared.plan.split:
        note(
            f"Held out {split.description()}. Categories found only there are not on the maps.",
            split.key.column,
        )
    return notes


def precompile(source: TrainingTable, roles: Roles, settings: Settings) -> None:
    """Start compiling the training loop that `train_run` would need, without waiting for it."""
    with closing(prepare(source, roles, settings, ignore_progress)) as prepared:
        compile_ahead(prepared.problem_with_halves(), prepared.chunks)


@dataclass(frozen=True)
class FittedModel:
    """A trained network together with its rows, which the diagnostics need.

    `weights` are those of the members, and `seconds` is how long fitting took.
    """

    source: TrainingTable
    roles: Roles
    settings: Settings
    prepared: Prepared
    weights: Weights
    network: Network
    diagnostics: Diagnostics
    seconds: float

    def manifest_fields(self) -> dict[str, Any]:
        """Return the fields of the run's manifest that need no diagnostics."""
        source, roles, encoder = self.source, self.roles, self.prepared.encoder
        return {
            "id": secrets.token_hex(5),
            "created": datetime.now(UTC),
            "table_name": source.sample.name,
            "n_rows": source.n_rows - self.prepared.n_left_out,
            "reading": source.sample.choices(
                [*encoder.sources, roles.target, *roles.weighing], [c.column for c in roles.where]
            ),
            "roles": roles,
            "where_rows": tuple(map(source.rarest_rows.get, roles.where)),
            "settings": self.settings,
            "encoder": encoder,
            "network": self.network,
            "folds": self.prepared.folds,
        }

    def layer_arrays(self) -> dict[str, np.ndarray]:
        """Return the dense layers under their names in a run."""
        arrays: dict[str, np.ndarray] = {}
        layers = zip(self.weights.kernels, self.weights.biases, strict=True)
        for index, (kernel, bias) in enumerate(layers):
            arrays |= {f"layer{index}/kernel": kernel, f"layer{index}/bias": bias}
        return arrays


def _fit_prepared(
    source: TrainingTable,
    roles: Roles,
    settings: Settings,
    prepared: Prepared,
    listener: Listener,
    started: float,
    main_effects: Future[MainEffects] | None = None,
) -> FittedModel:
    def report(progress: Progress) -> None:
        listener(replace(progress, fraction=progress.fraction * FITTING_SHARE))

    problem = prepared.problem_with_halves()
    fit = fit_network(problem, prepared.chunks, report)
    with_halves = balanced(prepared, fit.weights)
    network = Network(
        members=problem.recipe.members,
        layers=problem.architecture.layers,
        sigmoid_output=problem.architecture.sigmoid_output,
        batch_size=problem.recipe.batch_size,
        curve=fit.curve,
        best_epoch=fit.best_epoch,
    )
    diagnostics = Diagnostics(source.sample, prepared, with_halves, main_effects)
    weights, seconds = with_halves.first(network.members), time.monotonic() - started
    return FittedModel(source, roles, settings, prepared, weights, network, diagnostics, seconds)


def fit_model(
    table: Table, roles: Roles, settings: Settings, listener: Listener = ignore_progress
) -> FittedModel:
    """Train the network on a table in memory, and run no diagnostics."""
    started, source = time.monotonic(), TrainingTable.in_memory(table)
    warm_up()
    prepared = prepare(source, roles, settings, listener)
    return _fit_prepared(source, roles, settings, prepared, listener, started)


@single_threaded_blas()
def feature_run(model: FittedModel, view: View) -> TargetRun:
    """Return a partial run that gives the features of one view, and uncorrected predictions.

    Both are exactly those of the whole run. A partial run must not be saved or shown to a user:
    the fields that were not worked out are absent, and the arrays that were not are empty.
    """
    diagnostics, encoder = model.diagnostics, model.prepared.encoder
    columns, arrays = [], model.layer_arrays() | model.prepared.fingerprints
    for index, name in enumerate(diagnostics.sample.categorical):
        column = ColumnDiagnostics(diagnostics, name)
        known = column.fitted_arrays()
        if view != "weights":
            known |= column.views.arrays
        if view == "effect" and encoder.target.log:
            # These features have one more axis, which is fitted to the adjusted means.
            known |= column.adjusted.arrays
        columns.append(TargetFacts.model_construct(width=known["embedding"].shape[-1], same_as=()))
        empty = dict.fromkeys(TargetArrays.specs(), np.empty(0))
        arrays |= TargetArrays(**empty | known).to_stored(index)
    manifest = TargetManifest.model_construct(
        **model.manifest_fields(),
        columns=tuple(columns),
        importance=dict.fromkeys(diagnostics.sample.names, np.nan),
    )
    return TargetRun(manifest, arrays)


@single_threaded_blas()
def diagnose(model: FittedModel, listener: Listener = ignore_progress) -> TargetRun:
    """Run all the diagnostics, fit the look-up corrections, and return the whole run."""
    started, curve = time.monotonic(), model.network.curve
    source, roles, prepared = model.source, model.roles, model.prepared
    diagnostics, names = model.diagnostics, model.diagnostics.sample.categorical
    listener(Progress("Testing which columns matter", FITTING_SHARE, curve))
    columns, arrays = [], dict[str, np.ndarray]()
    with thread_pool(1) as background:
        correcting = background.submit(fit_corrections, prepared, model.weights, diagnostics.ranked)
        for index, name in enumerate(names):
            facts, column_arrays = ColumnDiagnostics(diagnostics, name).describe()
            columns.append(facts)
            arrays |= column_arrays.to_stored(index)
            done = FITTING_SHARE + (1 - FITTING_SHARE) * len(columns) / len(names)
            listener(Progress("Working out the maps", done, curve))
        corrections, outputs = correcting.result()
    arrays |= model.layer_arrays() | corrections.to_stored() | prepared.fingerprints
    for array in arrays.values():
        array.flags.writeable = False

    mean_factor = scoring.mean_factor(prepared, model.weights, corrections)
    manifest = TargetManifest(
        **model.manifest_fields(),
        notes=tuple(training_notes(source, roles, prepared)),
        fixed=fixed_outside(source.unfiltered, roles),
        possible_outcomes=tuple(
            name for asked in input_questions(source.sample, roles) for name in asked.columns
        ),
        network_share=corrections.network_share,
        combinations=corrections.combinations,
        scores=scoring.held_out_scores(prepared, outputs, mean_factor),
        importance={name: signal.share for name, signal in diagnostics.signals.items()},
        columns=tuple(columns),
        bands=tuple(diagnostics.bands()),
        seconds=model.seconds + time.monotonic() - started,
    )
    labels = {column.name: column.labels for column in prepared.encoder.categorical}
    lookups = label_lookups(source.sample, roles.labels, labels)
    run = TargetRun(manifest, manifest.completed(arrays), Annotations(lookups=lookups))
    return finished(
        run, source, lambda batch: np.where(prepared.plan.counts(batch), roles.weights(batch), 0)
    )


def train_run(
    source: TrainingTable,
    roles: Roles,
    settings: Settings,
    listener: Listener = ignore_progress,
) -> TargetRun:
    """Fit and then diagnose. The table may be one that is read from disk in batches."""
    started = time.monotonic()
    warm_up()
    with (
        closing(prepare(source, roles, settings, listener)) as prepared,
        thread_pool(1) as background,
    ):
        # The linear model needs no network, so it is fitted while the training loop compiles.
        effects = background.submit(
            fit_main_effects, prepared.encoder, prepared.rows[prepared.diagnostic_rows]
        )
        model = _fit_prepared(source, roles, settings, prepared, listener, started, effects)
        return diagnose(model, listener)
