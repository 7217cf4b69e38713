"""The interface that every family of targets implements.

A figure stands on one of three scales, as in a generalised linear model:

- *units*: an amount of the target, or a class's share. This is what people see.
- *levels*: where rows are averaged. These are scaled amounts, or shares. Runs store levels.
- *outputs*: what the network gives, and where effects add up. The link turns levels into these.

A row's own target is *scaled*: its level, or its class's index. Levels and outputs have the shape
(..., n_outputs). `weights` say how much each row counts, and only their proportions matter.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np


@dataclass(frozen=True)
class Operations:
    """The functions that a loss may use, so that one formula serves NumPy and TensorFlow."""

    exp: Callable[[Any], Any]
    log: Callable[[Any], Any]
    clip: Callable[[Any, float, float], Any]
    softplus: Callable[[Any], Any]
    # Takes log-odds of the shape (n_rows, n_classes), and the rows' class indices.
    cross_entropy: Callable[[Any, Any], Any]


def _cross_entropy(outputs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    chosen = outputs[np.arange(len(classes)), classes.astype(np.int64)]
    largest = outputs.max(axis=1)
    return np.log(np.exp(outputs - largest[:, None]).sum(axis=1)) + largest - chosen


NUMPY = Operations(np.exp, np.log, np.clip, lambda values: np.logaddexp(0, values), _cross_entropy)


@dataclass(frozen=True)
class Family(ABC):
    """A kind of target, together with the scale that was fitted to it.

    An output of 0 stands for `centre`, and a step of 1 for `spread`. Both are in the target's units
    or, with `log`, in the log of the target plus `offset`. Classes need none of these.
    """

    n_outputs: int = 1
    log: bool = False
    offset: float = 0.0
    centre: float = 0.0
    spread: float = 1.0
    never_negative: bool = False

    # How figures are worded.
    loss_name: ClassVar[str]
    output_name: ClassVar[str]
    is_share: ClassVar[bool]
    plain_word: ClassVar[str]
    # Scores that every run of this family has.
    usual_metrics: ClassVar[frozenset[str]]
    # The loss's curvature in a typical row. It turns a prior that counts rows into a penalty.
    curvature: ClassVar[float]
    # Under a log link, figures are means and their differences are ratios.
    has_log_link: ClassVar[bool] = False
    takes_zeros: ClassVar[bool] = True

    @property
    def is_typical(self) -> bool:
        """Whether it estimates typical values, which do not add up, in place of means."""
        return False

    @property
    @abstractmethod
    def main_metric(self) -> str:
        """The score by which models are ranked."""

    # Converting between the scales.

    def scaled_to(self, values: np.ndarray, weights: np.ndarray) -> Self:
        """Return this family with the centre and spread that suit these values."""
        return self

    @abstractmethod
    def scale(self, values: np.ndarray) -> np.ndarray:
        """Convert units to levels, in any shape. Class indices stay as they are."""

    @abstractmethod
    def in_units(self, levels: np.ndarray) -> np.ndarray:
        """Convert levels to units, in any shape."""

    @abstractmethod
    def levels(self, outputs: np.ndarray) -> np.ndarray:
        """Convert outputs to levels. This is the inverse link."""

    @abstractmethod
    def link(self, levels: np.ndarray) -> np.ndarray:
        """Convert levels to outputs."""

    @abstractmethod
    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        """Convert outputs to amounts, (n_rows,), or to probabilities, (n_rows, n_classes)."""

    def observed(self, scaled: np.ndarray) -> np.ndarray:
        """Return the rows' observed levels, with the shape (n_rows, n_outputs)."""
        return scaled[:, None]

    # Comparing figures. These take levels of any shape.

    def linked(self, levels: np.ndarray) -> np.ndarray:
        """Apply the link to each figure alone. A share becomes its log-odds against the rest."""
        return self.link(levels)

    def positions(self, levels: np.ndarray) -> np.ndarray:
        """Put levels on the scale where equal gaps mean the same to a reader.

        An amount goes through the link, and a share stays as it is.
        """
        return levels

    def slope(self, levels: np.ndarray) -> np.ndarray:
        """Return how far a level moves with a step of 1 in its position."""
        return np.ones_like(levels)

    def interval(self, levels: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the levels that lie `reach`, such as two standard errors, below and above."""
        return levels - reach, levels + reach

    @abstractmethod
    def variance(self, levels: np.ndarray) -> np.ndarray:
        """Return the variance function V(μ). A row's variance is dispersion × V(μ) / weight."""

    @abstractmethod
    def whole_spread(self, observed: np.ndarray, weights: np.ndarray) -> float:
        """Return the target's standard deviation in outputs, as a yardstick for effect sizes."""

    # Fitting.

    @abstractmethod
    def loss(self, outputs: Any, scaled: Any, ops: Operations = NUMPY) -> Any:
        """Return each row's training loss, with the shape (n_rows,)."""

    def deviance(self, outputs: np.ndarray, scaled: np.ndarray) -> np.ndarray:
        """Return each row's loss for significance tests, which is least at the mean."""
        return np.asarray(self.loss(outputs.astype(np.float64), scaled))

    @abstractmethod
    def newton_terms(
        self, outputs: np.ndarray, scaled: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's negative gradient and curvature of the loss, up to a common factor.

        Both have the shape (n_rows, n_outputs). The ratio of their sums is a Newton step.
        """

    def best_guess(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the constant output with the least loss, with the shape (n_outputs,)."""
        return self.link(np.average(self.observed(scaled), axis=0, weights=weights))

    def first_outputs(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the outputs from which training starts, with the shape (n_outputs,)."""
        return np.zeros(self.n_outputs)

    def dispersion(self, held_out_loss: float) -> float:
        """Estimate how noisy the rows are. Like a prior, the penalty grows with the noise."""
        return 1.0

    def balance(self, outputs: np.ndarray, scaled: np.ndarray, weights: np.ndarray) -> float:
        """Return what to add to all outputs, so that predictions add up to these rows' total.

        A network under a log link does not balance by itself (Wüthrich 2021).
        """
        return 0.0

    @abstractmethod
    def explained(self, codes: np.ndarray, scaled: np.ndarray, weights: np.ndarray) -> float:
        """Return the fall in summed deviance from one overall mean to a mean for each code."""

    # Scores. `actual` and `training` are in units, or class indices.

    @abstractmethod
    def scores(
        self, actual: np.ndarray, estimates: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        """Return the scores by name, leaving out any that is not defined for these values."""

    @abstractmethod
    def baseline(
        self,
        training: np.ndarray,
        training_weights: np.ndarray,
        actual: np.ndarray,
        weights: np.ndarray,
    ) -> dict[str, float]:
        """Return the scores of a constant prediction that is fitted to the training rows.

        Each score uses the constant that suits it best, so that no gain comes from a poor baseline.
        """
