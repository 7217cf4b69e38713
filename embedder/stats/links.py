"""The link functions of generalised linear models (McCullagh and Nelder 1989).

A link is the scale on which effects add up: as amounts, as ratios, or as odds.
"""

from typing import Literal

import numpy as np

Link = Literal["identity", "log", "logit"]
# A share of none or of all would lie infinitely far from any other.
LEAST_SHARE = 1e-4


def logit(shares: np.ndarray, least: float = LEAST_SHARE) -> np.ndarray:
    """Return log(p / (1 − p)), with p kept at least `least` away from 0 and 1."""
    shares = np.clip(np.asarray(shares, np.float64), least, 1 - least)
    return np.asarray(np.log(shares / (1 - shares)))


def sigmoid(values: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + exp(−x)), in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def apply_link(link: Link, means: np.ndarray) -> np.ndarray:
    """Put means or shares on the scale of the link. A mean of zero is far out, but finite."""
    if link == "identity":
        return np.asarray(means, float)
    if link == "log":
        return np.log(np.maximum(means, 1e-3 * np.nanmax(means, initial=1e-300)))
    return logit(means)


def inverse_link(link: Link, linear: np.ndarray) -> np.ndarray:
    """Return the means for these linear predictors, which are bounded so that none is 0 or 1."""
    if link == "identity":
        return linear
    return sigmoid(linear.clip(-9, 9)) if link == "logit" else np.exp(linear.clip(-12, 12))


def slope(link: Link, means: np.ndarray) -> np.ndarray:
    """Return dμ/dη: how far a mean moves with a step of 1 on the scale of the link."""
    return {"identity": np.ones_like(means), "log": means, "logit": means * (1 - means)}[link]
