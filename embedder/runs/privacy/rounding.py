"""Rounds the figures of a shared copy, so that no difference gives a person's value.

The mean of n people whose values have the standard deviation s is rounded to the next step of 1, 2
or 5 times a power of ten above s max(2 / n, a / √n). The first term hides one person in one total.
But a person is in many totals, and their errors could be averaged away. So the coarseness a, a
share of the standard error, is the least at which all of them together still hide the person.

A figure goes up or down at random, the nearer step being the likelier (random rounding, Fellegi
1975). Rounding to the nearest step would leave most figures the same in two runs, and least squares
can use that. The draw is a hash of the exact figure, so the same rows always give the same copy.

Numbers that are a single row's value, such as a column's greatest, are rounded here too.
"""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from embedder.network.encoding.numbers import TOP_LEVEL, NumberScale
from embedder.runs.facts import Breakdown

# A figure that is rounded to steps of c s / n reveals a person's value with a precision (inverse
# variance) of about 1 / c². The categories and the cells may each reveal this much in all. Least
# squares on all of them then misses the value by about s, as benchmarks/sharing.py measures.
MOST_PRECISION = 0.8
LEAST_STEP = 2
COARSENESSES = (0.0, *np.geomspace(0.01, 100, 49))
# The standard deviation of the error of random rounding, in steps.
ERROR_PER_STEP = 1 / math.sqrt(6)


def least_coarseness(people: np.ndarray, shares: np.ndarray) -> float:
    """Return the least a in `COARSENESSES` with Σ share / max(4, a² n) ≤ `MOST_PRECISION`.

    The sum is over figures. Each rests on n `people`, and on one of the `shares` of the table's
    rows.
    """
    sizes, places = np.unique(people, return_inverse=True)
    squares = np.maximum(LEAST_STEP**2, np.outer(np.square(COARSENESSES), sizes))
    precisions = (np.bincount(places, shares, len(sizes)) / squares).sum(axis=1)
    return float(COARSENESSES[min(np.sum(precisions > MOST_PRECISION), len(COARSENESSES) - 1)])


def rounding_steps(
    spreads: np.ndarray | float, people: np.ndarray | float, coarseness: float = 0.0
) -> np.ndarray:
    """Return the next step of 1, 2 or 5 times a power of ten above s max(2 / n, a / √n)."""
    people = np.maximum(np.asarray(people, float), 1)
    least = np.asarray(spreads, float) * np.maximum(LEAST_STEP / people, coarseness / people**0.5)
    least = np.maximum(least, 1e-30) * (1 + 1e-9)
    power = 10.0 ** np.floor(np.log10(least))
    return np.asarray(power * np.select([least < 2 * power, least < 5 * power], [2, 5], 10))


def _multiples(counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return `counts * steps` without floating-point dust, such as 0.30000000000000004 for 0.3."""
    return np.where(steps < 1, counts / np.round(1 / np.minimum(steps, 1)), counts * steps)


def randomly_rounded(values: np.ndarray | float, steps: np.ndarray) -> np.ndarray:
    """Round to step · floor(value / step + u), where u in [0, 1) is a hash of the value."""
    exact = np.asarray(values, float)
    draws = pd.util.hash_array(exact.astype(np.float32).ravel()).reshape(exact.shape) / 2.0**64
    return _multiples(np.floor(exact / steps + draws), steps)


def rounded_size(
    sizes: np.ndarray | float, people: np.ndarray | float, coarseness: float = 0.0
) -> np.ndarray:
    """Round a weight or a spread, which moves by about 1 / n of itself with one person.

    A positive size stays positive.
    """
    steps = rounding_steps(sizes, people, coarseness)
    return np.where(np.asarray(sizes) > 0, np.maximum(randomly_rounded(sizes, steps), steps), sizes)


def rounded_error(errors: np.ndarray, steps: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Return the standard error of a figure that was rounded to `steps`: √(error² + step² / 6).

    The result is rounded up in turn, since its square is a total too.
    """
    errors = np.hypot(errors, ERROR_PER_STEP * steps)
    error_steps = rounding_steps(errors / LEAST_STEP, people)
    return _multiples(np.ceil(errors / error_steps), error_steps)


def _decimal_places(size: float, n_digits: int) -> int:
    """Return the decimal places that give a number of this size so many significant digits."""
    return n_digits - 1 - math.floor(math.log10(abs(size) or 1))


def to_digits(value: float, n_digits: int) -> float:
    """Round to so many significant digits."""
    return round(value, _decimal_places(value, n_digits)) if math.isfinite(value) else value


def rough(values: np.ndarray) -> np.ndarray:
    """Round an array to two significant digits of its largest value."""
    largest = np.max(np.abs(np.nan_to_num(values)), initial=0)
    return np.round(values.astype(float), _decimal_places(largest, 2)).astype(np.float32)


def shared_scale(scale: NumberScale, n_people: int, threshold: int) -> NumberScale:
    """Return a numeric input's scale with round knots, and much the same quantile function.

    The two ends move outwards. A knot with fewer than `threshold` people beyond it is dropped.
    """
    knots = np.array(scale.knots)
    step = 10.0 ** -_decimal_places(np.ptp(knots) or knots[0], 1)
    ends = [math.floor(knots[0] / step) * step, math.ceil(knots[-1] / step) * step]
    share_beyond = (1 - np.abs(scale.levels) / TOP_LEVEL) / 2
    gaps = np.minimum(np.diff(knots)[:-1], np.diff(knots)[1:])
    inner = [
        round(float(knot), _decimal_places(gap, 1))
        for knot, gap, share in zip(knots[1:-1], gaps, share_beyond[1:-1], strict=True)
        if share * n_people >= threshold
    ]
    rounded = np.unique([*ends, *inner])
    return scale.model_copy(
        update={
            "centre": float(randomly_rounded(scale.centre, rounding_steps(scale.spread, n_people))),
            "spread": float(rounded_size(scale.spread, n_people)),
            "knots": tuple(rounded.tolist()),
            "levels": tuple(np.interp(rounded, knots, scale.levels).round(2).tolist()),
            "fill": round(scale.fill, _decimal_places(scale.spread, 2)),
        }
    )


def shared_ranges(breakdown: Breakdown) -> Breakdown:
    """Return a numeric column's ranges with rounded ends, and the outermost ends left open.

    A range of a single value stays, because it is only shown if enough people have that value.
    """
    ends = np.array(breakdown.spans, float)
    # Each cut between two ranges is rounded to two digits of the narrower one.
    widths = np.nan_to_num(ends[:, 1] - ends[:, 0]).tolist()
    cuts = [_decimal_places(min(filter(None, pair), default=1), 2) for pair in pairwise(widths)]

    def rounded(end: float | None, places: int | None) -> float | None:
        return None if end is None or places is None else round(end, places)

    spans = tuple(
        (low, high) if low == high else (rounded(low, below), rounded(high, above))
        for (low, high), (below, above) in zip(
            breakdown.spans, pairwise([None, *cuts, None]), strict=True
        )
    )
    return breakdown.with_spans(spans)
