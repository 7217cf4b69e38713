"""What kind of thing a target is, and all that follows from that: link, loss, variance, scores.

A new loss is one class here, and its name in `FAMILIES`.
"""

from embedder.network.families.classification import Binary, ClassificationFamily, Multiclass
from embedder.network.families.family import Family, Operations
from embedder.network.families.regression import Absolute, RegressionFamily, Squared
from embedder.network.families.tweedie import Gamma, Poisson, Tweedie

__all__ = ["FAMILIES", "ClassificationFamily", "Family", "Operations", "RegressionFamily"]

# By the loss of a regression, or by the task.
FAMILIES: dict[str, type[Family]] = {
    "squared": Squared,
    "absolute": Absolute,
    "poisson": Poisson,
    "gamma": Gamma,
    "tweedie": Tweedie,
    "binary": Binary,
    "multiclass": Multiclass,
}
