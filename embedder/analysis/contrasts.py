"""Chooses which categories of a column to compare, by what is at stake.

The widest gap is often between two tiny categories. A reader wants large groups, or one large group
against the rest. Blanks and markers such as "NULL" are never a side by themselves.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from embedder.analysis import claims
from embedder.analysis.claims import Claim, Sides, rest_of
from embedder.analysis.profiles import main_output
from embedder.runs import TargetColumn
from embedder.runs.banded_column import BandedColumn
from embedder.stats.weighted import weighted_median
from embedder.tables.roles import name_hints

MAX_NAMED_CATEGORIES = 31
LARGE_SHARE = 0.02
# One category of many is set against the rest if it has this share of the rows.
DOMINANT_SHARE = 0.2
# In a long column, the categories at either end are taken together, up to this share of the rows.
END_SHARE = 0.1
# The first and the last band are compared if they show this much of the widest gap.
NEARLY = 0.8
NEAR_CERTAIN = 0.9
MAX_LOSS_CATEGORIES = 60
LEAST_LOSS_SHARE = 0.01


def large_floor(column: TargetColumn) -> int:
    """Return the round number of rows from which a category counts as large."""
    counts = column.counts
    floor = max(1.0, min(LARGE_SHARE * counts.sum(), weighted_median(counts, counts) / 2))
    power = 10 ** int(np.log10(floor))
    return int(max(column.fewest_cases, *(d * power for d in (1, 2, 5) if d * power <= floor)))


def named_codes(column: TargetColumn, floor: int = 0) -> np.ndarray:
    """Return the codes of the categories that a sentence may be about."""
    return np.flatnonzero((column.counts >= floor) & ~column.rare & ~column.unnamed)


def _means(column: TargetColumn) -> np.ndarray:
    return column.means[:, main_output(column)]


def _picked(
    column: TargetColumn, first: np.ndarray | list[int], second: np.ndarray | list[int]
) -> Sides:
    return Sides.picked(column, main_output(column), list(first), list(second))


def extremes(column: TargetColumn, values: np.ndarray, floor: int) -> Sides | None:
    """Return the highest and the lowest category, among those with at least `floor` rows."""
    among = named_codes(column, floor)
    among = among[np.isfinite(values[among])]
    if len(among) < 2 or not np.ptp(values[among]):
        return None
    return _picked(column, [among[values[among].argmax()]], [among[values[among].argmin()]])


def _candidates(column: TargetColumn) -> Iterator[Sides | None]:
    """Yield the pairs of sides that could stand for a column, the best first."""
    means, named, shares = _means(column), named_codes(column), column.counts / column.counts.sum()
    if len(named) < 2:
        return
    if isinstance(column, BandedColumn):
        ends = sorted(named[[0, -1]], key=lambda code: -means[code])
        if np.ptp(means[ends]) >= NEARLY * np.ptp(means[named]):
            yield _picked(column, ends[:1], ends[1:])
    elif len(column) > MAX_NAMED_CATEGORIES:
        largest = named[shares[named].argmax()]
        if shares[largest] >= DOMINANT_SHARE:
            yield _picked(column, [largest], list(rest_of(column, [largest])))
        ranked = named[np.argsort(-means[named], kind="stable")]
        top, bottom = (
            order[: np.searchsorted(np.cumsum(shares[order]), END_SHARE) + 1]
            for order in (ranked, ranked[::-1])
        )
        if len(top) + len(bottom) <= len(named):
            yield _picked(column, top, bottom)
    yield extremes(column, means, large_floor(column))


def main_contrast(column: TargetColumn) -> Claim | None:
    """Return the tested gap in plain means that best stands for the column."""
    if column.facts.association == "none":
        return None
    tested = (claims.level(sides) for sides in _candidates(column) if sides)
    return next(filter(None, tested), None)


def is_follow_up(column: TargetColumn) -> bool:
    """Return whether a category only marks the rows to which the column does not apply.

    "No internet service" under online backup has the very rows of "No" under internet service.
    """
    for measure, block in column.blocks.items():
        for code, level in (
            zip(*np.nonzero(block.means > 0.999), strict=True) if measure.levels else ()
        ):
            is_same = np.isclose(
                block.overall[level], column.weights[code] / column.weights.sum(), 0.001
            )
            if is_same and len(column.labels[code]) > len(measure.levels[level]):
                return len(column) > 2
    return False


def adds_up(column: TargetColumn) -> bool:
    """Return whether the target is an amount whose total means something."""
    target = column.target
    return not (target.classes or target.is_weighted) and name_hints.names_a_flow(target.name)


def losses(column: TargetColumn) -> Claim | None:
    """Return the claim that the categories whose total is below zero are behind the rest."""
    totals, named = _means(column) * column.counts, named_codes(column)
    losing = named[totals[named] < 0]
    is_minority = 0 < column.counts[losing].sum() < column.counts.sum() / 2
    is_short = len(column) <= MAX_LOSS_CATEGORIES and column.facts.association != "none"
    is_large = -totals[losing].sum() >= LEAST_LOSS_SHARE * np.abs(totals).sum()
    if not (adds_up(column) and is_minority and is_short and is_large):
        return None
    # That a total is below zero is a fact of the table, so the set counts as one category's pick.
    sides = _picked(column, losing, list(rest_of(column, losing.tolist())))
    return claims.level(replace(sides, log_n_picked=np.log(len(named))))


def near_certain(column: TargetColumn) -> Claim | None:
    """Return the claim on a category that nearly always has the event, against the commonest."""
    means, named = _means(column), named_codes(column)
    is_sure = (means[named] >= NEAR_CERTAIN) & (column.counts[named] >= column.counts.sum() / 100)
    if not column.family.is_share or len(column) > MAX_NAMED_CATEGORIES or not is_sure.any():
        return None
    sure, commonest = (codes[column.counts[codes].argmax()] for codes in (named[is_sure], named))
    is_far = means[commonest] < 2 / 3 * means[sure]
    return claims.level(_picked(column, [sure], [commonest])) if is_far else None
