"""Columns that are plainly a second result beside the target, and so no input.

Held equal, profit would take the credit for a gap in sales. The rows alone cannot tell a result
from a cause, so each rule here needs what only a result shows. What is merely close to the target,
as a diamond's weight is to its price, stays in and is asked about.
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
    """Parts add up exactly, each once. Of a total less its other parts, the total is the result."""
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
    """By column, why it is a second result beside a target of numbers."""
    found = _parts_of_a_total(numbers, target, outcomes)
    for name, values in numbers.items():
        if name_hints.names_what_comes_of(name, target):
            # A loss is as large as the sale was, too.
            if (
                rank_correlation(np.abs(values), np.abs(outcomes), _FEWEST_EVENTS)
                >= _LEAST_CORRELATION
            ):
                found.setdefault(name, f"an amount that comes of {quoted(target)}")
        elif (
            name_hints.share_a_word(name, target)
            and len(np.unique(values)) > _MANY_VALUES
            and abs(rank_correlation(values, outcomes, _FEWEST_EVENTS)) >= _SAME_ORDER
        ):
            found.setdefault(name, f"{quoted(target)} on another scale")
    return found


def events(values: np.ndarray) -> np.ndarray:
    """Marks the rows that differ from the commonest value, which may be a blank."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    return np.asarray(codes != np.bincount(codes).argmax())


def marks_the_same_events(values: np.ndarray, happened: np.ndarray) -> bool:
    """As a claim's amount is filled in just where the count of claims is not 0."""
    if not _FEWEST_EVENTS <= happened.sum() <= len(happened) / 2:
        return False
    usual = pd.Series(values[~happened][:100]).mode(dropna=False)[0]
    differs = pd.notna(values) if pd.isna(usual) else values != usual
    return bool(min(differs[happened].mean(), 1 - differs[~happened].mean()) >= _NEARLY_ALL)
