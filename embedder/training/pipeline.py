"""The whole of training, in order."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from embedder.base.progress import Listener, Progress, ignore_progress
from embedder.base.text import counted, quoted
from embedder.network.encoding.lookup_tables import Corrections
from embedder.network.fitting import compile_ahead, fit_network
from embedder.network.process import warm_up
from embedder.network.weights import Weights
from embedder.runs import TargetRun
from embedder.runs.annotations import Annotations
from embedder.runs.manifest import Network, RunNote, Scores, TargetManifest
from embedder.settings import Settings
from embedder.tables.roles import Roles, warnings_about
from embedder.tables.roles.identifiers import label_lookups
from embedder.tables.roles.leakage.fixed_rows import fixed_outside
from embedder.training import scoring
from embedder.training.diagnostics import Diagnostics
from embedder.training.diagnostics.glm import fit_main_effects
from embedder.training.diagnostics.sample import averages, outputs_in_turns
from embedder.training.lookup_tables import fit_corrections
from embedder.training.outliers import outlier_note
from embedder.training.people import with_people_counted
from embedder.training.preparation import Prepared, prepare
from embedder.training.row_assignment import outlier_rows
from embedder.training.table import TrainingTable

FITTING_SHARE = 0.9
ROWS_FOR_MEAN = 50_000
ROWS_TO_BALANCE = 200_000


def balanced(prepared: Prepared, weights: Weights) -> Weights:
    """With the one shift that makes the members' predictions add up, each on a part of the rows."""
    family, n_members = prepared.problem.family, prepared.problem.recipe.members
    if not family.has_log_link:
        return weights
    rows = prepared.rows[prepared.studied[:ROWS_TO_BALANCE]]
    outputs = outputs_in_turns(weights.first(n_members), rows)
    return weights.shifted(family.balance(outputs, rows.target, rows.weight))


def mean_factor(prepared: Prepared, weights: Weights, corrections: Corrections) -> float:
    """What makes typical values add up to the rows' total: a ratio form of Duan's smearing."""
    target, which = prepared.encoder.target, prepared.studied[:ROWS_FOR_MEAN]
    if not (target.log and target.family.is_typical):
        return 1.0
    rows = prepared.rows[which]
    outputs = weights.outputs(rows.codes, rows.numbers)
    typical = target.family.estimates(
        corrections.applied(outputs, prepared.encoder, rows.codes, rows.numbers)
    )
    actual, typical = (
        rows.weight @ (own + target.offset) for own in (prepared.values[which], typical)
    )
    return float(actual / typical)


def held_out_deviance(prepared: Prepared, weights: Weights) -> float:
    """The mean deviance of each member on the rows that it left out."""
    family, held_out = prepared.problem.family, prepared.problem.held_out
    deviances = [
        family.deviance(weights.member_outputs(member, rows.codes, rows.numbers), rows.target)
        for member, rows in enumerate(held_out)
    ]
    return float(np.average(np.hstack(deviances), weights=np.hstack([r.weight for r in held_out])))


def held_out_scores(prepared: Prepared, outputs: np.ndarray, mean_factor: float) -> Scores:
    """`outputs` are those of each member in turn, for the rows that it left out."""
    target, split, sample = prepared.encoder.target, prepared.plan.split, prepared.rows
    family, studied, scored = target.family, prepared.studied, np.concatenate(prepared.plan.scored)
    actual, estimates = prepared.values[scored], family.estimates(outputs)
    weights = sample.weight.astype(np.float64)
    # A row that several members left out is still one row to a test.
    rows, places = np.unique(scored, return_inverse=True)
    once = averages(places, outputs, len(rows))
    return Scores(
        metrics=family.scores(actual, estimates, weights[scored]),
        baseline=family.baseline(
            prepared.values[studied], weights[studied], actual, weights[scored]
        ),
        n_rows=len(rows),
        held_out=split.description() if split else "rows drawn at random",
        diagnostics=scoring.diagnose(target, actual, estimates),
        mean_factor=mean_factor,
        beats_guessing=scoring.beats_guessing(family, sample[studied], sample[rows], once),
        lift=scoring.lift(target, prepared.values[rows], family.estimates(once), weights[rows]),
    )


def training_notes(source: TrainingTable, roles: Roles, prepared: Prepared) -> list[RunNote]:
    notes = list(source.left_out_notes())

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
            for numbers in (outlier_rows(source, roles, prepared.plan.fence)[0], [])
        )
        notes.append(RunNote(text=text, for_others=for_others))
    if copies := prepared.plan.copies:
        note(
            f"{copies.n_repeats / len(source.sample):.0%} of the rows are copies of other rows, in "
            "the target and every input. Copies were held out together, and count once in each "
            "test. If they are a mistake, remove them and train again."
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
    """Gets the loop compiled that `train_run` would need, without waiting for it."""
    with closing(prepare(source, roles, settings, ignore_progress)) as prepared:
        compile_ahead(prepared.problem_with_halves(), prepared.chunks)


def train_run(
    source: TrainingTable,
    roles: Roles,
    settings: Settings,
    listener: Listener = ignore_progress,
) -> TargetRun:
    started = time.monotonic()
    warm_up()
    with (
        closing(prepare(source, roles, settings, listener)) as prepared,
        ThreadPoolExecutor(1) as aside,
    ):
        encoder, problem = prepared.encoder, prepared.problem_with_halves()
        # It needs no network, so it uses the wait while the network's loop compiles.
        effects = aside.submit(fit_main_effects, encoder, prepared.rows[prepared.studied])
        fit = fit_network(
            problem,
            prepared.chunks,
            lambda at: listener(replace(at, fraction=at.fraction * FITTING_SHARE)),
        )
        listener(Progress("Testing which columns matter", FITTING_SHARE, fit.curve))
        with_halves = balanced(prepared, fit.weights)
        weights = with_halves.first(problem.recipe.members)
        deviance = held_out_deviance(prepared, weights)
        study = Diagnostics(source.sample, prepared, with_halves, deviance, effects.result())
        corrections, outputs = fit_corrections(prepared, weights, study.ranked)
        columns = []
        arrays: dict[str, np.ndarray] = {}
        for at, (facts, own) in enumerate(study.columns()):
            columns.append(facts)
            arrays |= own.to_stored(at)
            done = FITTING_SHARE + (1 - FITTING_SHARE) * len(columns) / len(encoder.categorical)
            listener(Progress("Working out the maps", done, fit.curve))
    for at, (kernel, bias) in enumerate(zip(weights.kernels, weights.biases, strict=True)):
        arrays |= {f"layer{at}/kernel": kernel, f"layer{at}/bias": bias}
    arrays |= corrections.to_stored() | prepared.fingerprints
    for array in arrays.values():
        array.flags.writeable = False

    manifest = TargetManifest(
        id=secrets.token_hex(5),
        created=datetime.now(UTC),
        table_name=source.sample.name,
        n_rows=source.n_rows - prepared.n_left_out,
        notes=tuple(training_notes(source, roles, prepared)),
        reading=source.sample.choices(
            [*encoder.sources, roles.target, *roles.weighing], [c.column for c in roles.where]
        ),
        roles=roles,
        where_rows=tuple(map(source.rarest_rows.get, roles.where)),
        fixed=fixed_outside(source.unfiltered, roles),
        settings=settings,
        encoder=encoder,
        network=Network(
            members=problem.recipe.members,
            layers=problem.architecture.layers,
            sigmoid_output=problem.architecture.sigmoid_output,
            batch_size=problem.recipe.batch_size,
            curve=fit.curve,
            best_epoch=fit.best_epoch,
        ),
        network_share=corrections.network_share,
        combinations=corrections.combinations,
        scores=held_out_scores(prepared, outputs, mean_factor(prepared, weights, corrections)),
        importance={name: found.share for name, found in study.signals.items()},
        columns=tuple(columns),
        folds=prepared.folds,
        seconds=time.monotonic() - started,
    )
    labels = {about.name: about.labels for about in encoder.categorical}
    lookups = label_lookups(source.sample, roles.labels, labels)
    run = TargetRun(manifest, arrays, Annotations(lookups=lookups))
    return with_people_counted(run, source, prepared.plan.counts)
