"""What every family must answer.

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
    """All that a loss may use beside arithmetic, so one formula serves NumPy and TensorFlow."""

    exp: Callable[[Any], Any]
    log: Callable[[Any], Any]
    clip: Callable[[Any, float, float], Any]
    softplus: Callable[[Any], Any]
    # From (n_rows, n_classes) log-odds and the rows' class indices.
    cross_entropy: Callable[[Any, Any], Any]


def _cross_entropy(outputs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    chosen = outputs[np.arange(len(classes)), classes.astype(np.int64)]
    largest = outputs.max(axis=1)
    return np.log(np.exp(outputs - largest[:, None]).sum(axis=1)) + largest - chosen


NUMPY = Operations(np.exp, np.log, np.clip, lambda values: np.logaddexp(0, values), _cross_entropy)


@dataclass(frozen=True)
class Family(ABC):
    """An output of 0 stands for `centre`, and a step of 1 for `spread`: in the target's units or,
    with `log`, in the log of the target plus `offset`. Classes need none of these."""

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
    # The loss's curvature in a usual row. It turns a prior that counts rows into a penalty.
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

    # From scale to scale.

    def scaled_to(self, values: np.ndarray, weights: np.ndarray) -> Self:
        """With the centre and spread that suit these values."""
        return self

    @abstractmethod
    def scale(self, values: np.ndarray) -> np.ndarray:
        """Units to levels, of any shape. Class indices stay as they are."""

    @abstractmethod
    def in_units(self, levels: np.ndarray) -> np.ndarray:
        """Levels of any shape to units."""

    @abstractmethod
    def levels(self, outputs: np.ndarray) -> np.ndarray:
        """The inverse link."""

    @abstractmethod
    def link(self, levels: np.ndarray) -> np.ndarray:
        """Levels to outputs."""

    @abstractmethod
    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        """(n_rows, n_outputs) to amounts (n_rows,), or to probabilities (n_rows, n_classes)."""

    def observed(self, scaled: np.ndarray) -> np.ndarray:
        """The rows' own levels, (n_rows, n_outputs)."""
        return scaled[:, None]

    # Setting figures against each other. These take levels of any shape.

    def linked(self, levels: np.ndarray) -> np.ndarray:
        """The link of each figure by itself: for a share, its log-odds against all the rest."""
        return self.link(levels)

    def positions(self, levels: np.ndarray) -> np.ndarray:
        """Where equal gaps mean the same to a reader: the link of an amount, a share as it is."""
        return levels

    def slope(self, levels: np.ndarray) -> np.ndarray:
        """How far a level moves with a step of 1 in its position."""
        return np.ones_like(levels)

    def interval(self, levels: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The levels that lie `reach` below and above, such as two standard errors."""
        return levels - reach, levels + reach

    @abstractmethod
    def variance(self, levels: np.ndarray) -> np.ndarray:
        """A row's variance at this mean, up to one factor (the dispersion) and over its weight."""

    @abstractmethod
    def whole_spread(self, observed: np.ndarray, weights: np.ndarray) -> float:
        """The target's own standard deviation in outputs, to set an effect's size against."""

    # Fitting.

    @abstractmethod
    def loss(self, outputs: Any, scaled: Any, ops: Operations = NUMPY) -> Any:
        """(n_rows,): what training lowers."""

    def deviance(self, outputs: np.ndarray, scaled: np.ndarray) -> np.ndarray:
        """(n_rows,): the loss that tests use, which is least at the mean."""
        return np.asarray(self.loss(outputs.astype(np.float64), scaled))

    @abstractmethod
    def newton_terms(
        self, outputs: np.ndarray, scaled: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's pull on its outputs and the loss's curvature, both (n_rows, n_outputs)."""

    def best_guess(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(n_outputs,): the constant output with the least loss."""
        return self.link(np.average(self.observed(scaled), axis=0, weights=weights))

    def first_outputs(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(n_outputs,): where training starts."""
        return np.zeros(self.n_outputs)

    def dispersion(self, held_out_loss: float) -> float:
        """How noisy the rows are. Like a prior, a penalty weighs less where they are less so."""
        return 1.0

    def balance(self, outputs: np.ndarray, scaled: np.ndarray, weights: np.ndarray) -> float:
        """What to add to all outputs, so that predictions add up to these rows' total.

        A network under a log link does not balance by itself (Wüthrich 2021).
        """
        return 0.0

    @abstractmethod
    def explained(self, codes: np.ndarray, scaled: np.ndarray, weights: np.ndarray) -> float:
        """How far the summed deviance falls from one mean for all to a mean for each code."""

    # Scores. `actual` and `training` are in units, or class indices.

    @abstractmethod
    def scores(
        self, actual: np.ndarray, estimates: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        """Only the scores that are defined for these values."""

    @abstractmethod
    def baseline(
        self,
        training: np.ndarray,
        training_weights: np.ndarray,
        actual: np.ndarray,
        weights: np.ndarray,
    ) -> dict[str, float]:
        """Each score for the constant that suits it best, so that no gain is from a poor guess."""
