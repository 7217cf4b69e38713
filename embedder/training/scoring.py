"""Scores held-out predictions, tests them against a constant guess, and bins them for charts."""

import numpy as np

from embedder.network.encoding.lookup_tables import Corrections
from embedder.network.encoding.target import Target, log_offset
from embedder.network.families import Family
from embedder.network.families.regression import Squared
from embedder.network.specification import Rows
from embedder.network.weights import Weights
from embedder.runs.scores import HeldOutCharts, Histogram, Lift, Line, Scores
from embedder.stats.significance import z_of_t
from embedder.stats.standard_errors import t_of_mean
from embedder.stats.weighted import averages
from embedder.training.preparation import Prepared

N_BINS = 40
ROWS_FOR_MEAN = 50_000
MAX_ROC_CLASSES = 8
# Chance passes this z-score once in 160 times, and more often here, since the same rows chose when
# to stop.
BEYOND_GUESSING = 2.5


def z_of_gain(gains: np.ndarray, clusters: np.ndarray | None = None) -> float:
    """Return the z-score of the rows' mean gain, by a paired t-test with clustered errors."""
    return z_of_t(*t_of_mean(gains, clusters))


def z_of_likelihoods(log_ratios: np.ndarray) -> float:
    """Return the z-score that a likelihood ratio is worth, √(2 log ratio).

    The mean of seven rows cannot reach three standard errors, however plain the case, and a rare
    class has no more. But by chance a ratio passes r at most once in r times (Markov's inequality).
    """
    return float(np.sqrt(2 * max(0.0, log_ratios.sum())))


def beats_guessing(
    family: Family, training: Rows, rows: Rows, outputs: np.ndarray, clusters: np.ndarray | None
) -> bool:
    """Return whether the `outputs` for the held-out `rows` beat a constant, on the trained loss."""
    guess = np.tile(family.best_guess(training.target, training.weight), (len(rows), 1))
    gains = family.loss(guess, rows.target) - family.loss(outputs, rows.target)
    by_likelihood = z_of_likelihoods(gains) if family.is_share and clusters is None else 0.0
    return max(z_of_gain(rows.weight * gains, clusters), by_likelihood) >= BEYOND_GUESSING


def lift(
    target: Target, actual: np.ndarray, estimates: np.ndarray, weights: np.ndarray
) -> Lift | None:
    """Return how much the highest ranked tenth of these rows holds.

    That is of their rarest class, or of the total of a target that is mostly zero. Other targets
    have no lift.
    """
    if target.family.is_share:
        classes = actual.astype(np.int64)
        totals = np.bincount(classes, weights)
        rarest = int(np.where(totals > 0, totals, np.inf).argmin())
        label = target.class_labels[rarest]
        actual, estimates = classes == rarest, estimates[:, rarest]
    elif target.family.has_log_link and np.average(actual == 0, weights=weights) > 0.5:
        label = target.name
    else:
        return None
    order = np.argsort(-estimates, kind="stable")
    top = order[np.cumsum(weights[order]) <= weights.sum() / 10]
    if not len(top) or (actual == actual[0]).all():
        return None
    return Lift(
        label=label,
        share=np.average(actual, weights=weights),
        top_share=np.average(actual[top], weights=weights[top]),
        caught=weights[top] @ actual[top] / (weights @ actual),
    )


def _bins(values: np.ndarray) -> np.ndarray:
    """Return the edges of equal bins that span all but the most extreme values."""
    low, high = np.quantile(values, [0.002, 0.998])
    return np.linspace(low, max(high, low + max(1e-6, abs(low) * 1e-6)), N_BINS + 1)


def _regression_charts(target: Target, actual: np.ndarray, predicted: np.ndarray) -> HeldOutCharts:
    axis = Squared(log=target.log, offset=log_offset(np.abs(actual)))
    scaled = np.array([axis.scale(actual), axis.scale(predicted)])
    edges = _bins(scaled)
    shown = np.clip(scaled, edges[0], edges[-1])
    grid, *_ = np.histogram2d(shown[0], shown[1], bins=[edges, edges])
    residuals = actual - predicted
    bins = _bins(residuals)
    counts, _ = np.histogram(np.clip(residuals, bins[0], bins[-1]), bins)
    return HeldOutCharts(
        grid=grid.astype(int).tolist(),
        edges=axis.in_units(edges).tolist(),
        residuals=Histogram(edges=bins.tolist(), counts=counts.tolist()),
    )


def _class_charts(target: Target, actual: np.ndarray, probabilities: np.ndarray) -> HeldOutCharts:
    from sklearn import metrics
    from sklearn.calibration import calibration_curve

    labels, chosen = target.class_labels, probabilities.argmax(axis=1)
    actual = actual.astype(np.int64)
    grid = np.zeros((len(labels), len(labels)), int)
    np.add.at(grid, (actual, chosen), 1)
    binary = target.n_outputs == 1
    roc, false_alarms = [], np.linspace(0, 1, 101) ** 2
    for shown in [1] if binary else np.argsort(-grid.sum(axis=1))[:MAX_ROC_CLASSES].tolist():
        if 0 < np.sum(actual == shown) < len(actual):
            x, y, _ = metrics.roc_curve(actual == shown, probabilities[:, shown])
            caught = np.interp(false_alarms, x, y).tolist()
            roc.append(Line(name=labels[shown], x=false_alarms.tolist(), y=caught))
    happened = actual == (1 if binary else chosen)
    predicted = probabilities[:, 1] if binary else probabilities.max(axis=1)
    seen, promised = calibration_curve(
        happened, predicted, pos_label=True, n_bins=10, strategy="quantile"
    )
    name = labels[1] if binary else "the predicted class"
    calibration = Line(name=name, x=promised.tolist(), y=seen.tolist())
    return HeldOutCharts(
        grid=tuple(map(tuple, grid.tolist())), roc=tuple(roc), calibration=calibration
    )


def held_out_charts(target: Target, actual: np.ndarray, estimates: np.ndarray) -> HeldOutCharts:
    """Bin the held-out predictions for the charts, since a run may hold no rows."""
    charts = _class_charts if target.family.is_share else _regression_charts
    return charts(target, actual, estimates)


def mean_factor(prepared: Prepared, weights: Weights, corrections: Corrections) -> float:
    """Return the factor that makes typical values add up to the rows' total.

    It is Σw(actual + offset) / Σw(typical + offset), a ratio form of Duan's smearing estimate.
    """
    target, which = prepared.encoder.target, prepared.diagnostic_rows[:ROWS_FOR_MEAN]
    if not (target.log and target.family.is_typical):
        return 1.0
    rows = prepared.rows[which]
    outputs = weights.outputs(rows.codes, rows.numbers)
    typical = target.family.estimates(
        corrections.applied(outputs, prepared.encoder, rows.codes, rows.numbers)
    )
    actual, typical = (
        rows.weight @ (values + target.offset) for values in (prepared.values[which], typical)
    )
    return float(actual / typical)


def held_out_deviance(prepared: Prepared, weights: Weights) -> float:
    """Return the mean deviance of the members, each on the rows that it left out."""
    family, held_out = prepared.problem.family, prepared.problem.held_out
    deviances = [
        family.deviance(weights.member_outputs(member, rows.codes, rows.numbers), rows.target)
        for member, rows in enumerate(held_out)
    ]
    return float(np.average(np.hstack(deviances), weights=np.hstack([r.weight for r in held_out])))


def held_out_scores(prepared: Prepared, outputs: np.ndarray, mean_factor: float) -> Scores:
    """Return the run's scores. `outputs` are each member's in turn, for its held-out rows."""
    target, split, sample = prepared.encoder.target, prepared.plan.split, prepared.rows
    family, training, scored = (
        target.family,
        prepared.diagnostic_rows,
        np.concatenate(prepared.plan.scored),
    )
    actual, estimates = prepared.values[scored], family.estimates(outputs)
    weights = sample.weight.astype(np.float64)
    # A row that several members left out is still one row to a test.
    rows, places = np.unique(scored, return_inverse=True)
    once = averages(places, outputs, len(rows))
    clusters, drawn = prepared.plan.clusters, "rows drawn at random"
    if clusters is not None:
        drawn = "whole clusters of rows, drawn at random"
    return Scores(
        metrics=family.scores(actual, estimates, weights[scored]),
        baseline=family.baseline(
            prepared.values[training], weights[training], actual, weights[scored]
        ),
        n_rows=len(rows),
        held_out=split.description() if split else drawn,
        diagnostics=held_out_charts(target, actual, estimates),
        mean_factor=mean_factor,
        beats_guessing=beats_guessing(
            family,
            sample[training],
            sample[rows],
            once,
            None if clusters is None else clusters[rows],
        ),
        lift=lift(target, prepared.values[rows], family.estimates(once), weights[rows]),
    )
