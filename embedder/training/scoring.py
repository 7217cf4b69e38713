"""Scores for held-out predictions, and the binned pictures of them that a run keeps."""

import numpy as np

from embedder.encoding.target import Target
from embedder.network.spec import Objective
from embedder.roles import Task
from embedder.run.manifest import Diagnostics, Histogram, Lift, Line

N_BINS = 40
MAX_ROC_CLASSES = 8
# In standard errors. Chance passes it once in 160 times; more often here, since the same rows chose
# when to stop.
BEYOND_GUESSING = 2.5


def regression_scores(actual: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """In NumPy, since importing scikit-learn would add a fifth to a small table's training."""
    errors = predicted - actual
    scores = {"rmse": np.sqrt(np.mean(errors**2)), "mae": np.mean(np.abs(errors))}
    if np.ptp(actual) > 0:
        scores["r2"] = 1 - np.mean(errors**2) / actual.var()
    if actual.min() >= 0:
        in_logs = np.log1p(np.maximum(predicted, 0)) - np.log1p(actual)
        scores["rmsle"] = np.sqrt(np.mean(in_logs**2))
    if (actual != 0).all():
        scores["mape"] = np.mean(np.abs(errors) / np.maximum(np.abs(actual), np.finfo(float).eps))
    return scores


def class_scores(actual: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    from sklearn import metrics

    actual = actual.astype(np.int64)
    scores = {
        "accuracy": np.mean(probabilities.argmax(axis=1) == actual),
        "log_loss": -np.log(
            np.maximum(probabilities[np.arange(len(actual)), actual], 1e-15)
        ).mean(),
    }
    if len(present := np.unique(actual)) > 1:
        areas = [metrics.roc_auc_score(actual == c, probabilities[:, c]) for c in present]
        scores["auc"] = np.mean(areas)
    return scores


def score(target: Target, actual: np.ndarray, estimates: np.ndarray) -> dict[str, float]:
    """Only the scores that are defined for these values. AUC is the mean over the classes."""
    scorer = regression_scores if target.task == "regression" else class_scores
    return {name: float(value) for name, value in scorer(actual, estimates).items()}


def class_shares(target: Target, training: np.ndarray, n_rows: int) -> np.ndarray:
    """The classes' shares, as an estimate for each of `n_rows`."""
    counts = np.bincount(training.astype(np.int64), minlength=len(target.class_labels)) + 1e-3
    return np.tile(counts / counts.sum(), (n_rows, 1))


def guessed_scores(target: Target, training: np.ndarray, actual: np.ndarray) -> dict[str, float]:
    """Each score for the constant that suits it best, so that no gain comes from a poor guess."""
    if target.task != "regression":
        return score(target, actual, class_shares(target, training, len(actual)))
    guesses = {"mae": np.median(training)}
    if training.min() >= 0:
        guesses["rmsle"] = np.expm1(np.log1p(training).mean())
    if len(others := training[training != 0]):
        guesses["mape"] = np.quantile(others, 0.5, weights=1 / abs(others), method="inverted_cdf")
    scores = score(target, actual, np.full(len(actual), training.mean()))
    for name in scores.keys() & guesses.keys():
        scores[name] = score(target, actual, np.full(len(actual), guesses[name]))[name]
    return scores


def row_losses(task: Task, outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Squared also where training used absolute error, so that they compare between runs."""
    outputs = outputs.astype(np.float64)
    if task == "multiclass":
        chosen = outputs[np.arange(len(target)), target.astype(np.int64)]
        largest = outputs.max(axis=1)
        return np.log(np.exp(outputs - largest[:, None]).sum(axis=1)) + largest - chosen
    if task == "binary":
        return np.logaddexp(0, outputs[:, 0]) - target * outputs[:, 0]
    return (outputs[:, 0] - target) ** 2


def z_of_gain(gains: np.ndarray) -> float:
    """The rows' mean gain, in standard errors."""
    return float(gains.mean() / max(gains.std() / np.sqrt(max(1, len(gains) - 1)), 1e-12))


def z_of_likelihoods(log_ratios: np.ndarray) -> float:
    """The z that a likelihood ratio is worth.

    The mean of seven rows cannot reach three standard errors, however plain the case, and a rare
    class has no more. But by chance a ratio passes r at most once in r times (Markov's inequality).
    """
    return float(np.sqrt(2 * max(0.0, log_ratios.sum())))


def beats_guessing(
    target: Target,
    objective: Objective,
    training: np.ndarray,
    rows: np.ndarray,
    outputs: np.ndarray,
) -> bool:
    """On the loss that was trained. `training` and `rows` are scaled targets or class indices."""
    if objective == "absolute":
        gains = np.abs(rows - np.median(training)) - np.abs(rows - outputs[:, 0])
    else:
        guess = np.tile(target.outputs_for(target.observed(training).mean(axis=0)), (len(rows), 1))
        gains = row_losses(target.task, guess, rows) - row_losses(target.task, outputs, rows)
    by_likelihood = 0.0 if target.task == "regression" else z_of_likelihoods(gains)
    return max(z_of_gain(gains), by_likelihood) >= BEYOND_GUESSING


def lift(target: Target, actual: np.ndarray, probabilities: np.ndarray) -> Lift | None:
    """For the rarest class among these rows: how many of it the highest ranked tenth holds."""
    if target.task == "regression":
        return None
    classes, counts = np.unique(actual.astype(np.int64), return_counts=True)
    rarest, n_top = classes[counts.argmin()], len(actual) // 10
    if len(classes) < 2 or not n_top:
        return None
    top = np.argsort(-probabilities[:, rarest], kind="stable")[:n_top]
    return Lift(
        label=target.class_labels[rarest],
        share=counts.min() / len(actual),
        top_share=np.mean(actual[top] == rarest),
        caught=np.sum(actual[top] == rarest) / counts.min(),
    )


def _bins(values: np.ndarray) -> np.ndarray:
    low, high = np.quantile(values, [0.002, 0.998])
    return np.linspace(low, max(high, low + max(1e-6, abs(low) * 1e-6)), N_BINS + 1)


def _regression_pictures(target: Target, actual: np.ndarray, predicted: np.ndarray) -> Diagnostics:
    scaled = np.array([target.scale(actual), target.scale(predicted)])
    edges = _bins(scaled)
    shown = np.clip(scaled, edges[0], edges[-1])
    grid, *_ = np.histogram2d(shown[0], shown[1], bins=[edges, edges])
    residuals = actual - predicted
    bins = _bins(residuals)
    counts, _ = np.histogram(np.clip(residuals, bins[0], bins[-1]), bins)
    return Diagnostics(
        grid=grid.astype(int).tolist(),
        edges=target.unscale(edges[:, None]).tolist(),
        residuals=Histogram(edges=bins.tolist(), counts=counts.tolist()),
    )


def _class_pictures(target: Target, actual: np.ndarray, probabilities: np.ndarray) -> Diagnostics:
    from sklearn import metrics
    from sklearn.calibration import calibration_curve

    labels, chosen = target.class_labels, probabilities.argmax(axis=1)
    actual = actual.astype(np.int64)
    grid = np.zeros((len(labels), len(labels)), int)
    np.add.at(grid, (actual, chosen), 1)
    binary = target.task == "binary"
    roc, false_alarms = [], np.linspace(0, 1, 101) ** 2
    for shown in [1] if binary else np.argsort(-grid.sum(axis=1))[:MAX_ROC_CLASSES].tolist():
        if 0 < np.sum(actual == shown) < len(actual):
            x, y, _ = metrics.roc_curve(actual == shown, probabilities[:, shown])
            caught = np.interp(false_alarms, x, y).tolist()
            roc.append(Line(name=labels[shown], x=false_alarms.tolist(), y=caught))
    happened = actual == (1 if binary else chosen)
    said = probabilities[:, 1] if binary else probabilities.max(axis=1)
    seen, promised = calibration_curve(
        happened, said, pos_label=True, n_bins=10, strategy="quantile"
    )
    name = labels[1] if binary else "the predicted class"
    calibration = Line(name=name, x=promised.tolist(), y=seen.tolist())
    return Diagnostics(
        grid=tuple(map(tuple, grid.tolist())), roc=tuple(roc), calibration=calibration
    )


def diagnose(target: Target, actual: np.ndarray, estimates: np.ndarray) -> Diagnostics:
    pictures = _regression_pictures if target.task == "regression" else _class_pictures
    return pictures(target, actual, estimates)
