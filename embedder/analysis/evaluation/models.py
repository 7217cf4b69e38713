"""The four models of an evaluation. Each fits the scaled target or the class, without tuning."""

import os
import warnings
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn import ensemble, neighbors
from threadpoolctl import threadpool_limits

from embedder.analysis.evaluation.encodings import Matrix
from embedder.base.progress import Listener, Progress, ignore_progress
from embedder.network.encoding.target import Target
from embedder.network.families import ClassificationFamily, Family
from embedder.network.fitting import fit_network
from embedder.network.specification import Rows
from embedder.runs import TargetRun
from embedder.training.chunks import ChunkStore
from embedder.training.preparation import prepare
from embedder.training.row_assignment import EVERYONE
from embedder.training.table import TrainingTable

KNN = "KNN"
FOREST = "random forest"
BOOSTING = "boosted trees"
NETWORK = "network"
MODELS = (KNN, FOREST, BOOSTING, NETWORK)

N_NEIGHBOURS = 10
TIE_BREAK = 1e-3
N_TREES = 48
BLOCK_ROWS = 2_000
# Bytes for each cell of a dense matrix, with the copies that the model makes of it.
BYTES_PER_CELL = {KNN: 12, FOREST: 8, BOOSTING: 20, NETWORK: 20}
TAKES_SPARSE = (KNN, FOREST)
# Below this many features, a dense matrix is the faster one.
SPARSE_FROM = 200


@dataclass(frozen=True)
class Labelled:
    """Training rows. `y` has scaled values or class indices, and `weights` has a mean of 1."""

    features: Matrix
    y: np.ndarray
    weights: np.ndarray
    family: Family


def dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def stays_sparse(model: str, n_features: int) -> bool:
    """Return whether this model is given a one-hot matrix of this width in sparse form."""
    return model in TAKES_SPARSE and n_features >= SPARSE_FROM


def classical_estimates(
    model: str,
    categories: list[Matrix],
    numbers: list[np.ndarray],
    target: Target,
    values: np.ndarray,
    weights: np.ndarray,
    seed: int,
    listener: Listener,
) -> np.ndarray:
    """Fit a model other than the network, and return its estimates for the test rows.

    They are values in the target's units, of the shape (n_test,), or probabilities of the shape
    (n_test, n_classes). `categories` and `numbers` each have a training matrix and a test matrix.
    """
    pairs = list(zip(categories, numbers, strict=True))
    n_features = categories[0].shape[1] + numbers[0].shape[1]
    if sparse.issparse(categories[0]) and stays_sparse(model, n_features):
        training, test = (sparse.hstack([c, sparse.csr_array(n)], format="csr") for c, n in pairs)
    else:
        training, test = (np.hstack([dense(c), n]) for c, n in pairs)
    family = target.family
    y = values.astype(int) if family.is_share else family.scale(values)
    # Each gives levels or, for classes, probabilities.
    fit = {KNN: _knn_estimates, FOREST: _forest_estimates, BOOSTING: _boosting_estimates}[model]
    estimates = fit(Labelled(training, y, weights / weights.mean(), family), test, seed, listener)
    # A count of votes can say "never". One more vote, for the table's mean, keeps the loss fair.
    n_votes = {KNN: N_NEIGHBOURS, FOREST: N_TREES}.get(model)
    if isinstance(family, ClassificationFamily):
        shares = family.shares(y, weights)
        return estimates if n_votes is None else (n_votes * estimates + shares) / (n_votes + 1)
    if family.has_log_link and n_votes is not None:
        # Among amounts that vote is only a floor, so that it lifts no small one.
        estimates = np.maximum(estimates, y[y > 0].min(initial=1.0) / (n_votes + 1))
    return family.in_units(estimates)


def _with_column(matrix: Matrix, column: np.ndarray) -> Matrix:
    column = column.astype(matrix.dtype)[:, None]
    if isinstance(matrix, np.ndarray):
        return np.hstack([matrix, column])
    return sparse.hstack([matrix, sparse.csr_array(column)], format="csr")


def _knn_estimates(training: Labelled, test: Matrix, seed: int, listener: Listener) -> np.ndarray:
    y, family = training.y, training.family
    # Among equally near rows, the choice would otherwise depend on the number of cores.
    tie_breaks = np.random.default_rng(seed).uniform(0, TIE_BREAK, len(y))
    search = neighbors.NearestNeighbors(n_neighbors=min(N_NEIGHBOURS, len(y)), algorithm="brute")
    search.fit(_with_column(training.features, tie_breaks))
    test, blocks = _with_column(test, np.zeros(test.shape[0])), []
    for start in range(0, test.shape[0], BLOCK_ROWS):
        listener(Progress("", start / test.shape[0]))
        nearest = search.kneighbors(test[start : start + BLOCK_ROWS], return_distance=False)
        weights = training.weights[nearest] / training.weights[nearest].sum(axis=1, keepdims=True)
        votes = (
            np.eye(family.n_classes)[y[nearest]]
            if isinstance(family, ClassificationFamily)
            else y[nearest]
        )
        blocks.append(np.einsum("rn,rn...->r...", weights, votes))
    return np.concatenate(blocks)


def _forest_estimates(
    training: Labelled, test: Matrix, seed: int, listener: Listener
) -> np.ndarray:
    y, is_share = training.y, training.family.is_share
    kind = ensemble.RandomForestClassifier if is_share else ensemble.RandomForestRegressor
    model = kind(
        max_features="sqrt" if is_share else 1 / 3,
        min_samples_leaf=3,
        max_samples=min(len(y), 20_000),
        random_state=seed,
        n_jobs=-1,
        warm_start=True,
    )
    step = max(8, os.cpu_count() or 1)
    for n_grown in range(0, N_TREES, step):
        listener(Progress("", n_grown / N_TREES))
        # scikit-learn's threads race over the warning filters, and can leave them empty.
        with warnings.catch_warnings(record=True):
            model.set_params(n_estimators=min(N_TREES, n_grown + step))
            model.fit(training.features, y, training.weights if np.ptp(training.weights) else None)
    # Threads would add the trees up in another order each time.
    model.set_params(n_jobs=1)
    return model.predict_proba(test) if is_share else model.predict(test)


def _boosting_estimates(
    training: Labelled, test: Matrix, seed: int, listener: Listener
) -> np.ndarray:
    features, y, weights = training.features, training.y, training.weights
    is_share = training.family.is_share
    kind = (
        ensemble.HistGradientBoostingClassifier
        if is_share
        else ensemble.HistGradientBoostingRegressor
    )
    model = kind(max_iter=300, early_stopping=True, l2_regularization=1.0, random_state=seed)
    if training.family.has_log_link:
        model.set_params(loss="poisson")
    # The validation rows are chosen here, since scikit-learn's split refuses a class with one row.
    checks = np.random.default_rng(seed).permutation(len(y)) < len(y) // 10 + 1
    if is_share:
        checks[np.unique(y, return_index=True)[1]] = False
    elif training.family.has_log_link:
        # The Poisson loss needs a row above zero to learn from.
        checks[y.argmax()] = False
    listener(Progress("", 0.0))
    # Its threads wait for each other at every split, and crawl when another program has a core.
    with threadpool_limits(1, "openmp"):
        if checks.any():
            held_out = {
                "X_val": features[checks],
                "y_val": y[checks],
                "sample_weight_val": weights[checks],
            }
            model.fit(features[~checks], y[~checks], weights[~checks], **held_out)
        else:
            model.set_params(early_stopping=False).fit(features, y, weights)
        return model.predict_proba(test) if is_share else model.predict(test)


def network_estimates(
    run: TargetRun,
    source: TrainingTable,
    categories: list[Matrix],
    numbers: np.ndarray,
    listener: Listener,
) -> np.ndarray:
    """Train the run's network with these features in place of its embeddings, and predict.

    `numbers` has the numeric inputs of the test rows, as the run encodes them.
    """
    settings = run.manifest.settings
    prepared = prepare(source, run.manifest.roles, settings, ignore_progress)
    prepared.close()
    features = np.hstack([dense(categories[0]), prepared.rows.numbers])
    rows = replace(prepared.rows, codes=prepared.rows.codes[:, :0], numbers=features)
    problem = replace(
        prepared.problem,
        architecture=replace(prepared.problem.architecture, widths=(), n_numbers=features.shape[1]),
        counts=(),
        held_out=tuple(rows[scored] for scored in prepared.plan.scored),
    )
    usable: Rows = rows[rows.left_out != EVERYONE]
    store = ChunkStore(len(usable), features.shape[1], on_disk=False, seed=settings.seed)
    with closing(store) as chunks:
        chunks.add(usable)
        weights = fit_network(problem, chunks, listener).weights
    test = np.hstack([dense(categories[1]), numbers])
    return problem.family.estimates(weights.outputs(np.empty((len(test), 0), int), test))
