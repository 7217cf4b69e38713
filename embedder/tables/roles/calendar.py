"""Decide which dates, and which parts of a date, are worth embedding.

A second date that is close to the first is not, and nor is a part that another column holds. The
day of the month is worth it only if the rows show that it affects the target. So are the weekday
and the month of a date such as a birth.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from embedder.stats import significance
from embedder.tables.roles import name_hints

DatePart = Literal["weekday", "month", "day", "year", "hour"]
# Pairs of a date column and one of its parts.
DateParts = tuple[tuple[str, DatePart], ...]

# Two dates within this share of the first one's span have nearly the same year and month.
_CLOSE = 0.05
# A part that explains less of the variance has an effect of under a tenth of a standard deviation.
_LEAST_SHARE = significance.LEAST_GAPS["identity"] ** 2


class UnusedPart(NamedTuple):
    """A part that is not worth embedding. It `repeats` that column, or else shows no effect."""

    part: DatePart
    repeats: str | None = None


def follows_closely(later: np.ndarray, earlier: np.ndarray) -> bool:
    """Whether the two dates lie close together in at least nine rows out of ten."""
    known = ~np.isnat(later) & ~np.isnat(earlier)
    if known.mean() < 0.5:
        return False
    gaps = (later[known] - earlier[known]).astype(float)
    return bool(np.quantile(np.abs(gaps), 0.9) <= _CLOSE * np.ptp(earlier[known]).astype(float))


def part_of(dates: np.ndarray, part: DatePart) -> pd.Index:
    """Return that part of each date as a number, or NaN for a blank."""
    return getattr(pd.DatetimeIndex(dates), "day_of_week" if part == "weekday" else part)


def varying_parts(dates: np.ndarray) -> list[DatePart]:
    """Return the parts in which the dates differ."""
    distinct = pd.unique(dates)
    parts = [part for part in get_args(DatePart) if part_of(distinct, part).nunique() > 1]
    # In monthly figures the weekday of the first of the month means nothing.
    return [part for part in parts if part != "weekday" or "day" in parts]


def residual_ranks(outcomes: np.ndarray, inputs: Iterable[np.ndarray]) -> np.ndarray:
    """Return the target's ranks, less their means by the input that explains the most.

    Otherwise a job whose holders start on Sundays would pass for an effect of Sundays.
    """
    ranks = pd.Series(outcomes).rank(pct=True)
    best, least = ranks, ranks.var()
    for values in inputs:
        groups = ranks.groupby(values, dropna=False)
        if (freedom := ranks.count() - groups.ngroups) > ranks.count() / 2:
            rest = ranks - groups.transform("mean")
            if (variance := (rest**2).sum() / freedom) < least:
                best, least = rest, variance
    return np.asarray(best)


def _has_effect(dates: np.ndarray, part: DatePart, ranks: np.ndarray) -> bool:
    """Whether the part affects the target, by the F test of a one-way ANOVA.

    The test uses the target's ranks, less the means of the other parts. Rows of one date share its
    weather and its luck, so if there are enough dates, each date counts once.
    """
    rows = pd.DataFrame({"date": dates.astype("datetime64[D]"), "rank": ranks}).dropna()
    share, _ = _anova(rows, part)
    if rows["date"].nunique() >= 3 * 31:
        rows = rows.groupby("date", as_index=False).mean()
    return share >= _LEAST_SHARE and _anova(rows, part)[1] < significance.FALSE_CLAIMS


def _anova(rows: pd.DataFrame, part: DatePart) -> tuple[float, float]:
    """Return the share of the variance that the part explains beyond chance, and its p-value."""
    when, rest = rows["date"].dt, rows["rank"]
    others = [when.day_of_week, 12 * when.year + when.month] if part == "day" else [when.year]
    for other in others:
        rest = rest - rest.groupby(other).transform("mean")
    levels = part_of(rows["date"].to_numpy(), part)
    between = rest.groupby(levels.to_numpy()).transform("mean")
    n_steps, within = levels.nunique() - 1, ((rest - between) ** 2).sum()
    freedom = len(rest) - n_steps - 1
    if n_steps < 1 or freedom < 1 or not within:
        return (1.0, 0.0) if between.any() else (0.0, 1.0)
    ratio = (between**2).sum() / n_steps / (within / freedom)
    return (ratio - 1) * n_steps / len(rest), fdtrc(n_steps, freedom, ratio)


def _are_one_to_one(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether each value of one keeps coming with one value of the other. A blank is a value."""
    codes, others = (pd.factorize(values, use_na_sentinel=False)[0] for values in (first, second))
    n_values = codes.max() + 1
    n_pairs = len(pd.unique(codes * n_values + others))
    return bool(n_values == others.max() + 1 == n_pairs <= len(codes) / 2)


def unused_parts(
    name: str, dates: np.ndarray, inputs: Mapping[str, np.ndarray], ranks: np.ndarray | None
) -> list[UnusedPart]:
    """Return the parts of the date column `name` that are not worth embedding.

    `inputs` are the other columns' values, and `ranks` the `residual_ranks` of a target, if any.
    """
    parts, unused = varying_parts(dates), []
    doubtful = ("weekday", "month", "day") if name_hints.names_a_life_event(name) else ("day",)
    for part in parts:
        values = part_of(dates, part).to_numpy()
        if twin := next((n for n, other in inputs.items() if _are_one_to_one(values, other)), None):
            unused.append(UnusedPart(part, twin))
        elif (
            part in doubtful
            and len(parts) > 1
            and (ranks is None or not _has_effect(dates, part, ranks))
        ):
            unused.append(UnusedPart(part))
    return unused
