"""Decide which dates, and which parts of a date, are worth embedding.

A second date that is close to the first is not. The day of the month is worth it only if the rows
show that it affects the target.
"""

from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from embedder.errors import EmbedderError
from embedder.stats import significance
from embedder.tables.reading import Table
from embedder.tables.roles.targets import Task

# Two dates within this share of the first one's span have nearly the same year and month.
_CLOSE = 0.05
_MOST_ROWS = 200_000


def follows_closely(later: np.ndarray, earlier: np.ndarray) -> bool:
    """Whether the two dates lie close together in at least nine rows out of ten."""
    known = ~np.isnat(later) & ~np.isnat(earlier)
    if known.mean() < 0.5:
        return False
    gaps = (later[known] - earlier[known]).astype(float)
    return bool(np.quantile(np.abs(gaps), 0.9) <= _CLOSE * np.ptp(earlier[known]).astype(float))


def _day_matters(dates: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether the day of the month affects the target, by the F test of a one-way ANOVA.

    The test uses the target's ranks, less the means of their weekday and month. Rows of one date
    share its weather and its luck, so if there are enough dates, each date counts once.
    """
    rows = pd.DataFrame({"date": dates.astype("datetime64[D]"), "rank": outcomes}).dropna()
    rows["rank"] = rows["rank"].rank(pct=True)
    if rows["date"].nunique() >= 3 * 31:
        rows = rows.groupby("date", as_index=False).mean()
    when, rest = rows["date"].dt, rows["rank"]
    for part in (when.day_of_week, 12 * when.year + when.month):
        rest = rest - rest.groupby(part).transform("mean")
    between, n_days = rest.groupby(when.day).transform("mean"), when.day.nunique()
    freedom, within = len(rest) - n_days, ((rest - between) ** 2).sum()
    if n_days < 2 or freedom < 1 or not within:
        return bool(between.any())
    ratio = (between**2).sum() / (n_days - 1) / (within / freedom)
    return bool(fdtrc(n_days - 1, freedom, ratio) < significance.FALSE_CLAIMS)


def dates_without_day(
    table: Table, target: str, task: Task, dates: tuple[str, ...]
) -> tuple[str, ...]:
    """Return the date columns whose day of the month shows no effect on the target."""
    rows, without_day = slice(None, None, 1 + len(table) // _MOST_ROWS), []
    for name in dates:
        with suppress(EmbedderError):
            outcomes = table.numbers(target) if task == "regression" else table.labels(target).codes
            if not _day_matters(table.dates(name)[rows], outcomes[rows]):
                without_day.append(name)
    return tuple(without_day)
