"""Why do these differ? Two sets of categories, overall and across the other columns."""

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
from embedder.runs.manifest import Breakdown
from embedder.runs.train_again import TRAIN_AGAIN

MAX_RESPONSES = 3
# In least gaps that matter: a response that could have been missed is then a slight one.
SLIGHT = 3


@dataclass(frozen=True)
class Across:
    """Both sides at each level of another column: (2, n_levels), NaN where a side has no rows.

    `variation` is how far the adjusted gap moves over the levels, on the network's own scale.
    """

    breakdown: Breakdown
    predictions: np.ndarray
    actual: np.ndarray
    rows: np.ndarray
    variation: float


@dataclass(frozen=True)
class Difference:
    """The figures of two sides, to chart and to list. `claims.py` decides what they show.

    `across` starts with the columns that interact with this one, the widest first.
    """

    sides: Sides
    actual: tuple[Figure, ...]
    adjusted: tuple[Figure, ...]
    across: list[Across]

    @property
    def outcome(self) -> str:
        return figure_text.outcome(self.sides.column.target, self.sides.output)


def _pooled(values: np.ndarray, weights: np.ndarray, sides: Sequence[list[int]]) -> np.ndarray:
    """(2, ...): each side's mean of the values that are known."""
    weights = np.where(np.isfinite(values), weights, 0)
    sums, totals = (
        np.array([part[side].sum(axis=0) for side in sides])
        for part in (np.nan_to_num(values) * weights, weights)
    )
    return sums / np.where(totals, totals, np.nan)


def _across(
    column: TargetColumn, found: Cells, own: np.ndarray, sides: Sequence[list[int]]
) -> Across:
    family, weights = column.family, column.weights[:, None]
    # Where some members have no cell, the rest are moved to the whole side's level, so that a
    # missing member adds no gap.
    levels, whole = _pooled(found.level, weights, sides), _pooled(own[:, None], weights, sides)
    present = _pooled(np.where(np.isfinite(found.level), own[:, None], np.nan), weights, sides)
    levels += np.nan_to_num((whole - present) * family.slope(levels) / family.slope(present))
    rows = np.array([found.rows[side].sum(axis=0) for side in sides])
    gaps = np.subtract(*family.linked(levels))
    gaps = gaps[np.isfinite(gaps) & ~(rows < MIN_CELL_ROWS).any(axis=0)]
    actual = _pooled(found.actual, np.nan_to_num(found.weight), sides)
    variation = float(gaps.std()) if len(gaps) else 0.0
    return Across(found.breakdown, family.in_units(levels), actual, rows, variation)


def difference(sides: Sides) -> Difference:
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
    """Of several classes, the one whose share differs most is taken."""
    codes = column.code(first), column.code(second)
    output = int(np.abs(np.subtract(*column.means[list(codes)])).argmax())
    return Sides.chosen(column, output, codes[:1], codes[1:])


def plain_sentence(sides: Sides, first: str, second: str) -> str:
    """A group-by's figures, which claim nothing."""
    column = sides.column
    one, other = (
        f"{claim_text.plain(column, figure)} for {name} ({counted(figure.rows, 'row')})"
        for figure, name in zip(sides.actual(), (first, second), strict=True)
    )
    return f"{figure_text.plain_subject(column.target, sides.output)} is {one} and {other}."


def held_equal(sides: Sides, first: str, second: str) -> list[Finding]:
    """The adjusted figures, where they have something to add to the plain ones."""
    pair = partial(claim_text.adjusted_pair, first=first, second=second)
    if claim := claims.cause(sides):
        return [Finding(lambda own: f"{pair(own)} {claim_text.cause_sentence(own)}", claim)]
    if not claims.level(sides) and (claim := claims.adjusted_level(sides)):
        return [Finding(pair, claim)]
    return []


def compared(sides: Sides, first: str, second: str) -> list[Finding]:
    """The plain figures, and then whatever passes the gate."""
    column, text = sides.column, plain_sentence(sides, first, second)
    if (claim := claims.level(sides)) is None:
        claim = sides.claim("no difference", sides.actual())
        if np.isfinite(claim.error):
            most = figure_text.figure(column.target, max(map(abs, claim.interval)), np.inf)
            unit = most.replace("%", " points")
            text += f" That is no clear difference, though one of {unit} could have been missed."
    responses = [
        Finding(partial(claim_text.response_sentence, subject=first, other=second), found)
        for found in claims.responses(sides)[:MAX_RESPONSES]
    ]
    return [Finding(lambda _: text, claim), *held_equal(sides, first, second), *responses]


def silence(sides: Sides, found: Sequence[Finding]) -> str:
    """What it means that no response was found. Empty if one was."""
    column, kinds = sides.column, {finding.claim.kind for finding in found}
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
