"""The families of targets, as in a generalised linear model: link, loss, variance and scores.

To add a loss, write one class in this package and put its name in `FAMILIES`.
"""

from embedder.network.families.classification import Binary, ClassificationFamily, Multiclass
from embedder.network.families.family import Family, Operations
from embedder.network.families.regression import Absolute, RegressionFamily, Squared
from embedder.network.families.tweedie import Gamma, Poisson, Tweedie

__all__ = ["FAMILIES", "ClassificationFamily", "Family", "Operations", "RegressionFamily"]

# The key is the loss for a regression, and the task for a classification.
FAMILIES: dict[str, type[Family]] = {
    "squared": Squared,
    "absolute": Absolute,
    "poisson": Poisson,
    "gamma": Gamma,
    "tweedie": Tweedie,
    "binary": Binary,
    "multiclass": Multiclass,
}
