"""Recognise outcome columns: those that are plainly a result beside the target, and not an input.

As an input, profit would take the credit for a gap in sales. The rows alone cannot tell a result
from a cause, so each rule here needs a sign that only a result shows. A column that is merely close
to the target, as a diamond's weight is to its price, stays in and is left to the checks in
`leakage/`.
"""

import numpy as np
import pandas as pd

from embedder.base.text import quoted
from embedder.stats.association import rank_correlation
from embedder.tables.roles import name_hints
from embedder.tables.roles.leakage.formulas import exact_terms

_NEARLY_ALL = 0.995
_FEWEST_EVENTS = 20
_LEAST_CORRELATION = 0.2
_SAME_ORDER = 0.999
_MANY_VALUES = 20


def _parts_of_a_total(
    numbers: dict[str, np.ndarray], target: str, outcomes: np.ndarray
) -> dict[str, str]:
    """Return the outcome columns in an exact sum with the target, each with its reason.

    Every term must have the coefficient 1 or −1. If the target is the total, all its parts are
    outcomes. If it is a total less the other parts, only the total is.
    """
    if not (names := exact_terms(numbers, outcomes)):
        return {}
    rows = np.column_stack([*(numbers[name] for name in names), outcomes])
    rows = rows[np.isfinite(rows).all(axis=1)]
    weights = np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0]
    if len(names) < 2 or not np.allclose(np.abs(weights), 1, atol=0.01):
        return {}
    if (weights > 0).all():
        return dict.fromkeys(names, f"a part of the total {quoted(target)}")
    added = [name for name, weight in zip(names, weights, strict=True) if weight > 0]
    return dict.fromkeys(added, f"a total that has {quoted(target)} in it")


def amounts_that_follow(
    numbers: dict[str, np.ndarray], target: str, outcomes: np.ndarray
) -> dict[str, str]:
    """Return the outcome columns beside a numeric target, each with its reason."""
    reasons = _parts_of_a_total(numbers, target, outcomes)
    for name, values in numbers.items():
        if name_hints.names_what_comes_of(name, target):
            # Signs are dropped, because a loss grows with the sale just as a profit does.
            correlation = rank_correlation(np.abs(values), np.abs(outcomes), _FEWEST_EVENTS)
            if correlation >= _LEAST_CORRELATION:
                reasons.setdefault(name, f"an amount that comes of {quoted(target)}")
        elif (
            name_hints.share_a_word(name, target)
            and len(np.unique(values)) > _MANY_VALUES
            and abs(rank_correlation(values, outcomes, _FEWEST_EVENTS)) >= _SAME_ORDER
        ):
            reasons.setdefault(name, f"{quoted(target)} on another scale")
    return reasons


def events(values: np.ndarray) -> np.ndarray:
    """Mark the rows that differ from the commonest value, which may be a blank."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    return np.asarray(codes != np.bincount(codes).argmax())


def marks_the_same_events(values: np.ndarray, happened: np.ndarray) -> bool:
    """Whether the column leaves its usual value in just the rows where an event `happened`.

    For example, a claim's amount is filled in just where the count of claims is not 0.
    """
    if not _FEWEST_EVENTS <= happened.sum() <= len(happened) / 2:
        return False
    usual = pd.Series(values[~happened][:100]).mode(dropna=False)[0]
    differs = pd.notna(values) if pd.isna(usual) else values != usual
    return bool(min(differs[happened].mean(), 1 - differs[~happened].mean()) >= _NEARLY_ALL)
