"""Recognise a column that says how much each row counts: a sample weight or an exposure.

A time at risk beside a count is its exposure. A count of cases beside a rate or a mean is its
weight. The name proposes a column, and the values must bear it out.
"""

import numpy as np

from embedder.base.text import quoted
from embedder.tables.roles import name_hints
from embedder.tables.roles.role import Suggestion

# The power of the exposure that a count grows with. It is 1 in theory, but policies that end
# early are the riskier ones, so a column that is plainly named needs to show much less.
_POWERS_IF_PLAINLY_NAMED = (0.2, 1.5)
_POWERS = (0.75, 1.25)
# The groups of an export differ widely in size, as the guests of a booking do not.
_LEAST_SIZE_OF_LARGEST_GROUP = 15
_NEARLY_ALL = 0.95


def weight_role(
    name: str, values: np.ndarray, target: str, outcomes: np.ndarray
) -> Suggestion | None:
    """Suggest the role of weight or exposure for a column, or return None if it is neither.

    `values` are the column's numbers, and `outcomes` are the target's.
    """
    usable = (values > 0) & np.isfinite(values) & np.isfinite(outcomes)
    if not len(values) or usable.mean() < 0.5 or (values < 0).mean() > 1 - _NEARLY_ALL:
        return None
    values, outcomes = values[usable], outcomes[usable]
    if np.ptp(values) == 0:
        return None
    if _is_weight(name, values, target, outcomes):
        return Suggestion("weight", f"the cases behind each {quoted(target)}")
    if _is_exposure(name, values, target, outcomes):
        return Suggestion("exposure", f"{quoted(target)} grows in proportion to it")
    return None


def _are_whole(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(values - values.round()) < 1e-3)


def _is_weight(name: str, sizes: np.ndarray, target: str, outcomes: np.ndarray) -> bool:
    """Whether the column holds the number of cases behind a target that is a rate or a mean."""
    if name_hints.names_an_exposure(name):
        return name_hints.names_an_average(target)
    if not _are_whole(sizes).all() or sizes.max() < _LEAST_SIZE_OF_LARGEST_GROUP:
        return False
    if name_hints.names_an_average(target) and name_hints.names_cases(name):
        return True
    # A rate times its cases gives back the whole number of events that it was made from.
    fractions = ~_are_whole(1000 * outcomes)
    return bool(
        fractions.mean() > 0.25 and _are_whole(outcomes * sizes)[fractions].mean() > _NEARLY_ALL
    )


def _is_exposure(name: str, spans: np.ndarray, target: str, outcomes: np.ndarray) -> bool:
    """Whether the column is named like an exposure, and the target grows about in proportion to it.

    The power of that growth is the log-log slope between the rows above and below its mean.
    """
    if outcomes.min() < 0 or name_hints.names_an_average(target) or len(np.unique(outcomes)) <= 2:
        return False
    is_count = _are_whole(outcomes).all() and not name_hints.names_money(target)
    if name_hints.names_an_exposure(name):
        least, most = _POWERS_IF_PLAINLY_NAMED
    elif is_count and name_hints.names_what_is_at_risk(name):
        least, most = _POWERS
    else:
        return False
    is_long = spans > spans.mean()
    longer, shorter = outcomes[is_long].mean(), outcomes[~is_long].mean()
    if not longer > shorter > 0:
        return False
    power = np.log(longer / shorter) / np.log(spans[is_long].mean() / spans[~is_long].mean())
    return bool(least <= power <= most)
