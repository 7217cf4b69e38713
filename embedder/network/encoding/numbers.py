"""Scale a numeric column for the network."""

from typing import Self

import numpy as np

from embedder.base.limits import LARGEST
from embedder.base.records import Record

# This many quantiles lie less than a percent apart, and one of them is the median.
N_KNOTS = 129
# Quantiles run from minus this to plus this, which gives them a variance of about 1.
TOP_LEVEL = 1.7
# Standardised values bend towards this and never pass it: the smooth clipping of RealMLP
# (Holzmüller et al. 2024).
SOFT_LIMIT = 3.0


class NumberScale(Record):
    """Encodes a number twice: standardised, and as a quantile.

    The quantile is interpolated from `knots`, in the column's units, to `levels`. A blank is filled
    with the median, and a third feature flags it if the training rows had blanks.
    """

    name: str
    centre: float
    spread: float
    knots: tuple[float, ...]
    levels: tuple[float, ...]
    fill: float
    flags_blanks: bool

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> Self:
        present = np.clip(values[np.isfinite(values)], -LARGEST, LARGEST)
        flags_blanks = len(present) < len(values)
        present = present if len(present) else np.zeros(1)
        quantiles = np.quantile(present, np.linspace(0, 1, N_KNOTS))
        knots, position = np.unique(quantiles, return_inverse=True)
        spaced = np.linspace(-TOP_LEVEL, TOP_LEVEL, N_KNOTS)
        levels = np.bincount(position, spaced) / np.bincount(position)
        # A few outliers must not squeeze all the other values into one point.
        winsorised = np.clip(present, *np.quantile(present, [0.002, 0.998], method="nearest"))
        return cls(
            name=name,
            centre=winsorised.mean(),
            spread=winsorised.std() or present.std() or 1.0,
            knots=knots.tolist(),
            levels=levels.tolist(),
            fill=float(np.median(present)),
            flags_blanks=flags_blanks,
        )

    @property
    def n_features(self) -> int:
        return 2 + self.flags_blanks

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Return z / √(1 + (z / SOFT_LIMIT)²), where z = (value − centre) / spread."""
        standard = (values - self.centre) / self.spread
        return np.asarray(standard / np.hypot(1, standard / SOFT_LIMIT))

    def in_units(self, standardised: np.ndarray) -> np.ndarray:
        """Return values in the column's units. This is the inverse of `standardised`."""
        unbent = standardised / np.sqrt(np.maximum(1 - (standardised / SOFT_LIMIT) ** 2, 1e-12))
        return np.asarray(unbent * self.spread + self.centre)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Return the features, with the shape (n_rows, n_features)."""
        blank = ~np.isfinite(values)
        values = np.clip(np.where(blank, self.fill, values), -LARGEST, LARGEST)
        features = np.empty((len(values), self.n_features), np.float32)
        features[:, 0] = self.standardised(values)
        features[:, 1] = np.interp(values, self.knots, self.levels)
        if self.flags_blanks:
            features[:, 2] = blank
        return features
