"""The whole of training, in order."""

import secrets
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from embedder.network.fitting import fit_network
from embedder.network.process import warm_up
from embedder.network.weights import Weights
from embedder.progress import Listener, Progress, ignore_progress
from embedder.reading import Table
from embedder.roles import Roles, role_warnings
from embedder.run import StoredRun
from embedder.run.manifest import Manifest, Network, Scores
from embedder.settings import Settings
from embedder.training import scoring
from embedder.training.preparation import Prepared, prepare
from embedder.training.signal import weigh_columns
from embedder.training.study import study_columns
from embedder.training.table import TrainingTable

FITTING_SHARE = 0.9
ROWS_FOR_MEAN = 50_000


def mean_factor(prepared: Prepared, weights: Weights) -> float:
    """What makes typical values add up to the rows' total: a ratio form of Duan's smearing."""
    target, which = prepared.encoder.target, prepared.studied[:ROWS_FOR_MEAN]
    if not target.log:
        return 1.0
    rows = prepared.rows[which]
    typical = target.unscale(weights.outputs(rows.codes, rows.numbers))
    return float(np.sum(prepared.values[which] + target.offset) / np.sum(typical + target.offset))


def held_out_scores(prepared: Prepared, weights: Weights) -> Scores:
    target, plan = prepared.encoder.target, prepared.plan
    outputs = [
        weights.member_outputs(member, rows.codes, rows.numbers)
        for member, rows in enumerate(prepared.problem.held_out)
    ]
    scored = np.concatenate(plan.scored)
    actual, estimates = prepared.values[scored], target.unscale(np.concatenate(outputs))
    guess = scoring.constant_guess(target, prepared.values[prepared.studied], len(actual))
    return Scores(
        metrics=scoring.score(target, actual, estimates),
        baseline=scoring.score(target, actual, guess),
        n_rows=len(np.unique(scored)),
        held_out=plan.split.description() if plan.split else "rows drawn at random",
        diagnostics=scoring.diagnose(target, actual, estimates),
        mean_factor=mean_factor(prepared, weights),
    )


def training_notes(table: Table, roles: Roles, prepared: Prepared) -> tuple[str, ...]:
    notes = role_warnings(table, roles)
    if n := prepared.n_without_target:
        notes.append(
            f"Left out {n:,} row{'s' * (n > 1)} with no value in the target '{roles.target}'."
        )
    for column in prepared.encoder.categorical:
        if column.other is not None:
            notes.append(
                f"'{column.name}' keeps its {column.other:,} most frequent categories. The rest "
                f"are pooled as {column.labels[column.other]}."
            )
    if split := prepared.plan.split:
        notes.append(
            f"Held out {split.description()}. Categories found only there are not on the maps."
        )
    return tuple(notes)


def train_run(
    source: TrainingTable, roles: Roles, settings: Settings, listener: Listener = ignore_progress
) -> StoredRun:
    started = time.monotonic()
    warm_up()
    prepared = prepare(source, roles, settings, listener)
    encoder, problem = prepared.encoder, prepared.problem
    with closing(prepared.chunks) as chunks:
        fit = fit_network(
            problem, chunks, lambda at: listener(replace(at, fraction=at.fraction * FITTING_SHARE))
        )

    listener(Progress("Testing which columns matter", FITTING_SHARE, fit.curve))
    random_rows = [prepared.rows[rows] for rows in prepared.plan.random]
    objective = problem.architecture.objective
    evidence = weigh_columns(encoder, fit.weights, objective, random_rows, settings.seed)
    columns = []
    arrays: dict[str, np.ndarray] = {}
    for at, (facts, own) in enumerate(
        study_columns(source.sample, prepared, fit.weights, evidence)
    ):
        columns.append(facts)
        arrays |= {f"column{at}/{name}": array for name, array in own.items()}
        done = FITTING_SHARE + (1 - FITTING_SHARE) * len(columns) / len(encoder.categorical)
        listener(Progress("Working out the maps", done, fit.curve))
    for at, (kernel, bias) in enumerate(zip(fit.weights.kernels, fit.weights.biases, strict=True)):
        arrays |= {f"layer{at}/kernel": kernel, f"layer{at}/bias": bias}
    for array in arrays.values():
        array.flags.writeable = False

    manifest = Manifest(
        id=secrets.token_hex(5),
        created=datetime.now(UTC),
        table_name=source.sample.name,
        n_rows=source.n_rows - prepared.n_without_target,
        notes=training_notes(source.sample, roles, prepared),
        reading=source.sample.choices([*encoder.sources, roles.target]),
        roles=roles,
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
        scores=held_out_scores(prepared, fit.weights),
        importance={name: found.rise for name, found in evidence.items()},
        columns=tuple(columns),
        seconds=time.monotonic() - started,
    )
    return StoredRun(manifest, arrays)
