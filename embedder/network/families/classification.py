"""Targets that are classes, fitted by their log loss. A level is a class's share."""

from typing import Any

import numpy as np

from embedder.network.families.family import NUMPY, Family, Operations
from embedder.stats.links import logit

TINY_SHARE = 1e-9


def _softmax(outputs: np.ndarray) -> np.ndarray:
    odds = np.exp(outputs.astype(np.float64) - outputs.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _summed_entropy(counts: np.ndarray) -> float:
    """Return −Σ count × log(share), with shares within each row of (n, n_classes) counts."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    return float(-np.sum(counts * np.log(np.where(counts > 0, shares, 1))))


class ClassificationFamily(Family):
    """What binary and multiclass targets have in common."""

    loss_name = "log loss"
    is_share = True
    plain_word = "share"
    usual_metrics = frozenset({"accuracy", "log_loss"})
    # The most that p(1 - p) can be.
    curvature = 0.25

    @property
    def n_classes(self) -> int:
        return max(2, self.n_outputs)

    def scale(self, values: np.ndarray) -> np.ndarray:
        return values

    def in_units(self, levels: np.ndarray) -> np.ndarray:
        return np.clip(levels.astype(np.float64), 0, 1)

    def levels(self, outputs: np.ndarray) -> np.ndarray:
        return self.estimates(outputs)[..., -self.n_outputs :]

    def linked(self, levels: np.ndarray) -> np.ndarray:
        return logit(levels)

    def variance(self, levels: np.ndarray) -> np.ndarray:
        return levels * (1 - levels)

    def whole_spread(self, observed: np.ndarray, weights: np.ndarray) -> float:
        """Return π / √3, the standard deviation of the logistic distribution."""
        return float(np.pi / np.sqrt(3))

    def newton_terms(
        self, outputs: np.ndarray, scaled: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        shares = self.levels(outputs)
        return self.observed(scaled) - shares, self.variance(shares)

    def first_outputs(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Start from the classes' shares, so that no steps are spent on learning them."""
        return self.link(self.shares(scaled, weights, pseudocount=0.5)[-self.n_outputs :])

    def shares(
        self, classes: np.ndarray, weights: np.ndarray, pseudocount: float = 1e-3
    ) -> np.ndarray:
        """Return each class's share. The pseudocount keeps a class with no rows above 0."""
        counts = np.bincount(classes.astype(np.int64), weights / weights.mean(), self.n_classes)
        return (counts + pseudocount) / np.sum(counts + pseudocount)

    def explained(self, codes: np.ndarray, scaled: np.ndarray, weights: np.ndarray) -> float:
        cells, n_cells = codes * self.n_classes + scaled.astype(np.int64), codes.max() + 1
        counts = np.bincount(cells, weights, n_cells * self.n_classes).reshape(n_cells, -1)
        return _summed_entropy(counts.sum(axis=0, keepdims=True)) - _summed_entropy(counts)

    def scores(
        self, actual: np.ndarray, estimates: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        """Return the accuracy, the log loss and the one-versus-rest AUC, averaged over classes."""
        from sklearn.metrics import roc_auc_score

        actual = actual.astype(np.int64)
        chances = np.maximum(estimates[np.arange(len(actual)), actual], 1e-15)
        scores = {
            "accuracy": np.average(estimates.argmax(axis=1) == actual, weights=weights),
            "log_loss": np.average(-np.log(chances), weights=weights),
        }
        if len(present := np.unique(actual)) > 1:
            scores["auc"] = np.mean(
                [
                    roc_auc_score(actual == c, estimates[:, c], sample_weight=weights)
                    for c in present
                ]
            )
        return {name: float(value) for name, value in scores.items()}

    def baseline(
        self,
        training: np.ndarray,
        training_weights: np.ndarray,
        actual: np.ndarray,
        weights: np.ndarray,
    ) -> dict[str, float]:
        guess = np.tile(self.shares(training, training_weights), (len(actual), 1))
        return self.scores(actual, guess, weights)


class Binary(ClassificationFamily):
    """Two classes, with one output: the log-odds of the second class."""

    output_name = "sigmoid"

    @property
    def main_metric(self) -> str:
        return "auc"

    def link(self, levels: np.ndarray) -> np.ndarray:
        return logit(levels, TINY_SHARE)

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        return _softmax(np.concatenate([np.zeros_like(outputs), outputs], axis=-1))

    def loss(self, outputs: Any, scaled: Any, ops: Operations = NUMPY) -> Any:
        return ops.softplus(outputs[..., 0]) - scaled * outputs[..., 0]


class Multiclass(ClassificationFamily):
    """Several classes, with one output for each. A softmax turns them into probabilities."""

    output_name = "softmax"

    @property
    def main_metric(self) -> str:
        return "log_loss"

    def link(self, levels: np.ndarray) -> np.ndarray:
        logs = np.log(np.clip(levels.astype(np.float64), TINY_SHARE, 1 - TINY_SHARE))
        return logs - logs.mean(axis=-1, keepdims=True)

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        return _softmax(outputs)

    def observed(self, scaled: np.ndarray) -> np.ndarray:
        return (scaled[:, None] == np.arange(self.n_outputs)).astype(np.float32)

    def loss(self, outputs: Any, scaled: Any, ops: Operations = NUMPY) -> Any:
        return ops.cross_entropy(outputs, scaled)
