"""Compares two sets of categories, overall and at each level of the other columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from embedder.analysis import claim_text, claims, figure_text
from embedder.analysis.claim_text import Finding
from embedder.analysis.claims import Figure, Sides
from embedder.analysis.profiles import Cells, cells, profile
from embedder.base.text import counted
from embedder.runs import TargetColumn
from embedder.runs.column import MIN_CELL_ROWS
from embedder.runs.facts import Breakdown
from embedder.runs.train_again import TRAIN_AGAIN

MAX_RESPONSES = 3
# A response that could have been missed is slight if it is at most this many least gaps.
SLIGHT = 3


@dataclass(frozen=True)
class Across:
    """The figures of both sides at each level of another column.

    Each array has the shape (2, n_levels), with NaN where a side has no rows. `variation` is the
    standard deviation of the adjusted gap over the levels, on the network's own scale.
    """

    breakdown: Breakdown
    predictions: np.ndarray
    actual: np.ndarray
    rows: np.ndarray
    variation: float


@dataclass(frozen=True)
class Difference:
    """The figures of two sides, for charts and tables. `claims.py` decides what they show.

    `across` starts with the columns that interact with this one, the largest `variation` first.
    """

    sides: Sides
    actual: tuple[Figure, ...]
    adjusted: tuple[Figure, ...]
    across: list[Across]

    @property
    def outcome(self) -> str:
        return figure_text.outcome(self.sides.column.target, self.sides.output)


def _side_means(values: np.ndarray, weights: np.ndarray, sides: Sequence[list[int]]) -> np.ndarray:
    """Return each side's weighted mean of the known values, with the shape (2, ...)."""
    weights = np.where(np.isfinite(values), weights, 0)
    sums, totals = (
        np.array([part[side].sum(axis=0) for side in sides])
        for part in (np.nan_to_num(values) * weights, weights)
    )
    return sums / np.where(totals, totals, np.nan)


def _across(
    column: TargetColumn, grid: Cells, overall: np.ndarray, sides: Sequence[list[int]]
) -> Across:
    """Pool the cells of each side. `overall` has each category's adjusted level."""
    family, weights = column.family, column.weights[:, None]
    # Where some members have no cell, the rest are moved to the whole side's level, so that a
    # missing member adds no gap.
    levels, whole = (
        _side_means(grid.level, weights, sides),
        _side_means(overall[:, None], weights, sides),
    )
    present = _side_means(
        np.where(np.isfinite(grid.level), overall[:, None], np.nan), weights, sides
    )
    levels += np.nan_to_num((whole - present) * family.slope(levels) / family.slope(present))
    rows = np.array([grid.rows[side].sum(axis=0) for side in sides])
    gaps = np.subtract(*family.linked(levels))
    gaps = gaps[np.isfinite(gaps) & ~(rows < MIN_CELL_ROWS).any(axis=0)]
    actual = _side_means(grid.actual, np.nan_to_num(grid.weight), sides)
    variation = float(gaps.std()) if len(gaps) else 0.0
    return Across(grid.breakdown, family.in_units(levels), actual, rows, variation)


def difference(sides: Sides) -> Difference:
    """Return the figures of both sides, overall and across each other column."""
    column, output = sides.column, sides.output
    level = profile(column, output).level
    across = [
        _across(column, cells(column, breakdown.column, output), level, sides.both)
        for breakdown in column.facts.breakdowns
        if len(breakdown.levels) > 1
    ]
    across.sort(key=lambda each: (not each.breakdown.interacts, -each.variation))
    return Difference(sides, sides.actual(), sides.adjusted(), across)


def pair(column: TargetColumn, first: str, second: str) -> Sides:
    """Return two categories, given by their labels, as sides to compare.

    For a multiclass target, the comparison is of the class whose share differs most.
    """
    codes = column.code(first), column.code(second)
    output = int(np.abs(np.subtract(*column.means[list(codes)])).argmax())
    return Sides.chosen(column, output, codes[:1], codes[1:])


def plain_sentence(sides: Sides, first: str, second: str) -> str:
    """Return a sentence with the sides' plain means. It claims nothing, so it needs no test."""
    column = sides.column
    one, other = (
        f"{claim_text.plain(column, figure)} for {name} ({counted(figure.rows, 'row')})"
        for figure, name in zip(sides.actual(), (first, second), strict=True)
    )
    return f"{figure_text.plain_subject(column.target, sides.output)} is {one} and {other}."


def held_equal(sides: Sides, first: str, second: str) -> list[Finding]:
    """Return a finding with the adjusted figures, if they add something to the plain ones."""
    pair = partial(claim_text.adjusted_pair, first=first, second=second)
    if claim := claims.cause(sides):
        return [Finding(lambda c: f"{pair(c)} {claim_text.cause_sentence(c)}", claim)]
    if not claims.level(sides) and (claim := claims.adjusted_level(sides)):
        return [Finding(pair, claim)]
    return []


def compared(sides: Sides, first: str, second: str) -> list[Finding]:
    """Return a finding with the plain figures, and then those that pass the significance test."""
    column, text = sides.column, plain_sentence(sides, first, second)
    if (claim := claims.level(sides)) is None:
        claim = sides.claim("no difference", sides.actual())
        if np.isfinite(claim.error):
            most = figure_text.figure(column.target, max(map(abs, claim.interval)), np.inf)
            unit = most.replace("%", " points")
            text += f" That is no clear difference, though one of {unit} could have been missed."
    responses = [
        Finding(partial(claim_text.response_sentence, subject=first, other=second), response)
        for response in claims.responses(sides)[:MAX_RESPONSES]
    ]
    return [Finding(lambda _: text, claim), *held_equal(sides, first, second), *responses]


def silence(sides: Sides, findings: Sequence[Finding]) -> str:
    """Return a sentence on what it means that `findings` has no response, or nothing if
    it has one.
    """
    column, kinds = sides.column, {finding.claim.kind for finding in findings}
    if column.facts.is_untested:
        return TRAIN_AGAIN["significance tests"]
    if "response" in kinds or not column.facts.breakdowns:
        return ""
    if (unseen := claims.unseen_response(sides)) is None:
        return "They have too few rows to tell whether they respond alike to the other columns."
    if unseen <= SLIGHT * column.facts.evidence.least_gap and kinds & {"level", "adjusted"}:
        return "These two differ in level only."
    missed = claim_text.gap_text(column, unseen, signed=False)
    return (
        "There is no clear difference in how they respond to the other columns. One of about "
        f"{missed} could have been missed."
    )
