"""Fits each pair of a model and an encoding on one fold's training rows, and scores it on the rest.

Each such pair is a cell of the evaluation's grid.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import psutil

from embedder.analysis.evaluation import models
from embedder.analysis.evaluation.encodings import EMBEDDINGS, ENCODINGS, ONE_HOT, Encodings, Matrix
from embedder.analysis.evaluation.models import MODELS, NETWORK
from embedder.base.progress import Listener, Progress
from embedder.network.encoding.target import Target
from embedder.network.families import ClassificationFamily
from embedder.runs import TargetRun, prediction
from embedder.runs.features import FEATURE_VIEW
from embedder.settings import Settings
from embedder.tables.reading import Table
from embedder.tables.roles import Roles
from embedder.training.pipeline import feature_run, fit_model
from embedder.training.table import TrainingTable

MAX_CELL_BYTES = 2**30
# For the progress bar, a network takes about this many times as long as another model.
NETWORK_WEIGHT = 4


@dataclass(frozen=True)
class Fold:
    """Everything that is needed to evaluate one fold, possibly on another machine.

    `target` describes the whole sample, since the training rows may lack some of its classes.
    """

    name: str
    training: Table
    test: Table
    roles: Roles
    settings: Settings
    target: Target
    orders: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Outcome:
    """The result of one cell in one fold.

    `predicted` has values or class numbers. A cell with no score has the reason in `skipped`.
    """

    n_features: int = 0
    seconds: float = 0.0
    metrics: dict[str, float] = field(default_factory=dict)
    predicted: np.ndarray | None = None
    probability: np.ndarray | None = None
    skipped: str | None = None


@dataclass(frozen=True)
class FoldResult:
    """The scores of a constant guess, and the outcome of each pair of a model and an encoding."""

    baseline: dict[str, float]
    cells: dict[tuple[str, str], Outcome]


def run_fold(fold: Fold, listener: Listener) -> FoldResult:
    """Fit and score every cell.

    A cell's time includes that of its encoding, which for embeddings is the training of the
    network.
    """
    others = [(m, e) for e in ENCODINGS for m in MODELS if (m, e) != (NETWORK, EMBEDDINGS)]
    order = [(NETWORK, EMBEDDINGS), *others]
    weights = np.array([NETWORK_WEIGHT if model == NETWORK else 1 for model, _ in order])

    def report(step: int, progress: Progress) -> None:
        done = (weights[:step].sum() + weights[step] * progress.fraction) / weights.sum()
        listener(Progress(f"{fold.name}: {' with '.join(order[step])}", float(done)))

    started = time.monotonic()
    settings = fold.settings.model_copy(update={"members_are_folds": True})
    run = feature_run(
        fit_model(fold.training, fold.roles, settings, partial(report, 0)), FEATURE_VIEW
    )
    training_seconds = time.monotonic() - started
    encodings = Encodings(run, (fold.training, fold.test), fold.orders)

    @cache
    def encoded(encoding: str) -> tuple[list[Matrix], float]:
        started = time.monotonic()
        matrices = encodings.matrices(encoding)
        seconds = time.monotonic() - started
        return matrices, seconds + training_seconds if encoding == EMBEDDINGS else seconds

    cells = {}
    for step, (model, encoding) in enumerate(order):
        n_features = encodings.n_features(encoding)
        if (model, encoding) == (NETWORK, EMBEDDINGS):
            n_features = sum(c.facts.width for c in run.embedded.values())
            n_features += encodings.numbers[0].shape[1]
            # The network on other encodings has no corrections, so this one must do without.
            estimates = prediction.estimates(run, fold.test, corrected=False)
            seconds = training_seconds
        elif reason := too_large(model, encoding, len(fold.training) + len(fold.test), n_features):
            cells[model, encoding] = Outcome(n_features, skipped=reason)
            continue
        else:
            matrices, seconds = encoded(encoding)
            started = time.monotonic()
            estimates = _fit_and_predict(model, encodings, matrices, partial(report, step))
            seconds += time.monotonic() - started
        cells[model, encoding] = _scored_outcome(fold, run, estimates, n_features, seconds)
    return FoldResult(_baseline_scores(fold), cells)


def too_large(model: str, encoding: str, n_rows: int, n_features: int) -> str | None:
    """Return the reason why a cell would need too much memory, or None if it fits."""
    if encoding == ONE_HOT and models.stays_sparse(model, n_features):
        return None
    needed = n_rows * n_features * models.BYTES_PER_CELL[model]
    allowed = min(MAX_CELL_BYTES, psutil.virtual_memory().available // 2)
    if needed <= allowed:
        return None
    return (
        f"{n_rows:,} rows of {n_features:,} features would take about {needed >> 20:,} MB of "
        f"memory, and a cell may use {allowed >> 20:,} MB"
    )


def _fit_and_predict(
    model: str, encodings: Encodings, matrices: list[Matrix], listener: Listener
) -> np.ndarray:
    """Fit one model on the encoded training rows, and return its estimates for the test rows."""
    run, (training, test) = encodings.run, encodings.tables
    encoder = run.manifest.encoder
    if model == NETWORK:
        source = TrainingTable.in_memory(training)
        return models.network_estimates(run, source, matrices, encoder.numbers(test), listener)
    values, seed = encoder.target.read(training), run.manifest.settings.seed
    weights = run.manifest.roles.weights(training)
    return models.classical_estimates(
        model, matrices, encodings.numbers, encoder.target, values, weights, seed, listener
    )


def _scored_outcome(
    fold: Fold, run: TargetRun, estimates: np.ndarray, n_features: int, seconds: float
) -> Outcome:
    """Score a cell's estimates against the test rows."""
    target, actual = fold.target, fold.target.read(fold.test)
    family, weights = target.family, fold.roles.weights(fold.test)
    if not isinstance(family, ClassificationFamily):
        return Outcome(n_features, seconds, family.scores(actual, estimates, weights), estimates)
    known = [target.class_labels.index(c) for c in run.manifest.encoder.target.class_labels]
    # A class that this fold never saw gets the small share that the baseline gives it.
    probabilities = np.tile(
        family.shares(target.read(fold.training), fold.roles.weights(fold.training)),
        (len(actual), 1),
    )
    probabilities[:, known] = estimates * probabilities[:, known].sum(axis=1, keepdims=True)
    shown = probabilities[:, 1] if target.n_outputs == 1 else probabilities.max(axis=1)
    metrics = family.scores(actual, probabilities, weights)
    return Outcome(n_features, seconds, metrics, probabilities.argmax(axis=1), shown)


def _baseline_scores(fold: Fold) -> dict[str, float]:
    target = fold.target
    return target.family.baseline(
        target.read(fold.training),
        fold.roles.weights(fold.training),
        target.read(fold.test),
        fold.roles.weights(fold.test),
    )
