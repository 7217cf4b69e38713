"""Recognise outcome columns: those that are measured along with the target, and are no input.

As an input, a day's customers would take the credit for its sales. The rows alone cannot tell an
outcome from a cause, so each rule here needs a sign that only an outcome shows. A column that is
merely close to the target, as a diamond's weight is to its price, stays in, and
`leakage/checks.py` asks about it.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from embedder.base.text import quoted
from embedder.stats.association import rank_correlation
from embedder.tables.reading import Table
from embedder.tables.roles import name_hints
from embedder.tables.roles.leakage.formulas import rounding_step
from embedder.tables.roles.leakage.search import Relation, find_relations
from embedder.tables.roles.sample import sample_of
from embedder.tables.roles.training_roles import Roles

_NEARLY_ALL = 0.995
_FEWEST_EVENTS = 20
_LEAST_CORRELATION = 0.2
_STRONG_CORRELATION = 0.5
_SCALES = (np.positive, np.log, np.log1p, np.sqrt, np.reciprocal)
# What a conversion in single precision may leave, as a share of the standard deviation.
_PRECISION = 1e-4
_COARSEST_ROUNDING = 0.1
_FEWEST_VALUES = 4
_GAPS_COMPARED = 11
_WIDEST_GAP_AT_A_CUT = 5

Numbers = Mapping[str, np.ndarray]
Reasons = Iterator[tuple[str, str]]


def outcome_columns(table: Table, roles: Roles) -> dict[str, str]:
    """Return the outcome columns among the inputs of `roles`, each with a clause that says why."""
    sample, inputs = sample_of(table), (*roles.categorical, *roles.numeric, *roles.dates)
    reasons: dict[str, str] = {}
    for relation in find_relations(table, roles):
        reasons |= _giving_away(relation, table, roles)
    if roles.task != "regression":
        # The date of a status, or the reason for it, is known no earlier than the status.
        for status in list(reasons):
            for name in inputs:
                if name_hints.extends(name, status):
                    reasons.setdefault(name, f"it goes with {quoted(status)}")
    elif roles.target in sample.numbers:
        amounts = {name: sample.numbers[name] for name in roles.numeric if name in sample.numbers}
        reasons = (
            dict(_named_outcomes(amounts, roles.target, sample.numbers[roles.target])) | reasons
        )
    happened = _events(sample.values(table, roles.target))
    for name in (*roles.categorical, *roles.numeric):
        values = sample.values(table, name)
        # One of several kinds that alone has no events is a finding, and no record of them.
        is_a_kind = name not in sample.numbers and len(pd.unique(values[~np.isnan(values)])) > 2
        if name not in reasons and not is_a_kind and _marks_events(values, happened):
            reasons[name] = f"it records the same events as {quoted(roles.target)}"
    return reasons


def _giving_away(relation: Relation, table: Table, roles: Roles) -> Reasons:
    """Yield the columns of a relation that cannot be causes.

    A category that has one value of a numeric target is not among them, since it may be the cause,
    as a product is of its price.
    """
    target, first = quoted(roles.target), relation.columns[0]
    numbers = sample_of(table).numbers
    match relation.kind:
        case "lookup" | "blank" if roles.task != "regression":
            yield first, f"it gives {target} away"
        case "cut-off" if relation.is_exact:
            yield first, f"it gives {target} away"
        case "bands" if relation.is_exact and _is_cut_from(table, first, roles.target):
            yield first, f"its categories are ranges of {target}"
        case "in step" if _is_rescaled(numbers[first], numbers[roles.target]):
            yield first, f"it is {target} on another scale"
        case "sum" if roles.task == "regression":
            yield from _totals_and_parts(relation, roles.target, numbers)


def _totals_and_parts(relation: Relation, target: str, numbers: Numbers) -> Reasons:
    """Yield the parts of a target that is their sum, or the total of which it is a part."""
    terms = zip(relation.columns, relation.signs, strict=True)
    added, outcomes = [name for name, sign in terms if sign > 0], numbers[target]
    signed = np.sum(np.array([numbers[n] for n in relation.columns]).T * relation.signs, axis=1)
    is_exact = _is_rescaled(signed, outcomes)
    # A term with negative values is no part. It was worked out as a difference of the others.
    if differences := [name for name in relation.columns if (numbers[name] < 0).any()]:
        if is_exact and not (outcomes < 0).any():
            yield from ((name, f"it is worked out from {quoted(target)}") for name in differences)
    elif len(added) == len(relation.columns):
        if is_exact:
            yield from ((name, f"it is a part of the total {quoted(target)}") for name in added)
    elif (
        len(added) == 1
        and (is_exact or name_hints.names_a_total(added[0]))
        and rank_correlation(numbers[added[0]], outcomes) >= _LEAST_CORRELATION
    ):
        yield added[0], f"it is a total that includes {quoted(target)}"


def _is_cut_from(table: Table, name: str, target: str) -> bool:
    """Whether categories that are ranges of the target were made by cutting it.

    A cut falls between close values, and splits nothing else. A cause, such as a kind of disk for
    its speed, leaves a gap or splits other measures too. A period splits anything that only grows.
    """
    sample = sample_of(table)
    values, codes = sample.numbers[target], sample.values(table, name)
    steps = np.unique(values[~np.isnan(values)])
    gaps = pd.Series(np.diff(steps), steps[1:])
    usual = gaps.rolling(_GAPS_COMPARED, center=True, min_periods=1).median()
    starts = gaps.index.isin(pd.Series(values).groupby(codes).min())
    if np.median((gaps / usual)[starts]) > _WIDEST_GAP_AT_A_CUT:
        return False

    def is_split(other: np.ndarray) -> bool:
        ends = pd.Series(other).groupby(codes).agg(["min", "max"]).sort_values("min").to_numpy()
        return bool((ends[:, 0] < ends[:, 1]).all() and (ends[1:, 0] > ends[:-1, 1]).all())

    return not name_hints.names_a_calendar_part(name) and not any(
        is_split(other) and not _is_rescaled(other, values)
        for column, other in sample.numbers.items()
        if column not in (name, target)
    )


def _is_rescaled(values: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether one column is the other in another unit, or its log or root, to within rounding.

    Two series that grow together have the same order too, but no formula fits them so closely.
    """
    for given, derived in ((outcomes, values), (values, outcomes)):
        for scale in _SCALES:
            with np.errstate(all="ignore"):
                scaled = scale(given)
            known = np.isfinite(scaled) & np.isfinite(derived)
            if known.mean() < 0.5 or len(pd.unique(scaled[known])) < _FEWEST_VALUES:
                continue
            x, y = scaled[known], derived[known]
            misses = y - np.polynomial.Polynomial.fit(x, y, 1)(x)
            tolerance = np.clip(
                rounding_step(y), _PRECISION * y.std(), _COARSEST_ROUNDING * y.std()
            )
            if np.quantile(np.abs(misses), 0.999) <= tolerance:
                return True
    return False


def _named_outcomes(amounts: Numbers, target: str, outcomes: np.ndarray) -> Reasons:
    """Yield the amounts that are named as outcomes beside this target, if they move with it."""
    rules = (
        (name_hints.names_what_comes_of, _LEAST_CORRELATION, "it depends on"),
        (name_hints.names_revenue_behind, _LEAST_CORRELATION, "it is a total that includes"),
        (
            name_hints.names_traffic_behind,
            _STRONG_CORRELATION,
            "it is an outcome too, and would take the credit for",
        ),
    )
    for name, values in amounts.items():
        for is_named_so, least, reason in rules:
            # Signs are dropped, because a loss grows with the sale just as a profit does.
            if (
                is_named_so(name, target)
                and rank_correlation(np.abs(values), np.abs(outcomes), _FEWEST_EVENTS) >= least
            ):
                yield name, f"{reason} {quoted(target)}"


def _events(values: np.ndarray) -> np.ndarray:
    """Mark the rows that differ from the commonest value with 1, and blanks with NaN."""
    known = ~np.isnan(values)
    if not known.any():
        return values
    return np.where(known, values != pd.Series(values).mode()[0], np.nan)


def _marks_events(values: np.ndarray, events: np.ndarray) -> bool:
    """Whether the column leaves its usual value in just the rows where an event happened.

    For example, a claim's amount is filled in just where the count of claims is not 0.
    """
    with_event, without = values[events == 1], values[events == 0]
    if not _FEWEST_EVENTS <= len(with_event) <= len(without):
        return False
    usual = pd.Series(without[:100]).mode(dropna=False)[0]
    unusual_with, unusual_without = (
        np.mean(~np.isnan(part) if np.isnan(usual) else part != usual)
        for part in (with_event, without)
    )
    return bool(min(unusual_with, 1 - unusual_without) >= _NEARLY_ALL)
