"""Words the findings of a summary: short sentences with round figures, for a manager to read."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from embedder.analysis import claims, contrasts, figure_text
from embedder.analysis.claim_text import Finding, members, things
from embedder.analysis.claims import Claim, Codes, Sides
from embedder.analysis.figure_text import NO, YES
from embedder.analysis.profiles import cells, profile
from embedder.base.text import capitalised, counted, joined, readable
from embedder.runs import TargetColumn
from embedder.runs.banded_column import BandedColumn
from embedder.runs.column import MIN_ROWS_TO_PLACE
from embedder.tables.roles import name_hints

MAX_LOSERS_NAMED = 3
MAX_STRATA = 4
# The strata that show a reversal must hold this share of the rows.
MOST_ROWS = 0.9
# A plain gap would mislead by itself, if the adjusted one is under this share of it.
MOSTLY_GONE = 0.2
Part = TypeVar("Part")
SEXES = {"f": "women", "female": "women", "m": "men", "male": "men"}


def _figures(claim: Claim) -> list[str]:
    return figure_text.round_figures(claim.column.target, [f.value for f in claim.actual])


def _subject(claim: Claim) -> str:
    return capitalised(figure_text.average_of(claim.column.target, claim.output))


def _side(column: TargetColumn, codes: Codes) -> str:
    """Name one side without its column, which the sentence names once."""
    names = [
        figure_text.shortened(column.names[c])
        for c in sorted(codes, key=lambda c: -column.counts[c])
    ]
    if name_hints.names_a_sex(column.name):
        names = [SEXES.get(name.casefold(), name) for name in names]
    if not isinstance(column, BandedColumn):
        # A label such as "1. Yes" would run into the figure beside it.
        names = [f'"{n}"' if n[:1].isdigit() and not figure_text.is_bare(n) else n for n in names]
    return joined(
        names if len(names) <= MAX_LOSERS_NAMED else [names[0], f"{len(names) - 1:,} more"]
    )


def _total(column: TargetColumn, codes: Codes) -> float:
    return float(column.counts[list(codes)] @ column.means[list(codes), 0])


def _lose(column: TargetColumn, total: float, *, is_one: bool = False) -> str:
    """Return "lose 1,200" for money, and "add up to -1,200" for anything else."""
    ending = "s" if is_one else ""
    if name_hints.names_a_profit(column.target.name):
        return f"lose{ending} {figure_text.round_number(-total)}"
    return f"add{ending} up to {figure_text.round_number(total)}"


def _is_loss(claim: Claim) -> bool:
    return contrasts.adds_up(claim.column) and _total(claim.column, claim.second) < 0


def _is_yes_or_no(claim: Claim) -> bool:
    names = {name.casefold() for name in claim.column.names}
    return len(claim.column) == 2 and names <= {*YES, *NO}


def _as_told(claim: Claim, pair: Sequence[Part]) -> Sequence[Part]:
    """Put something of each side in the order that all of a finding's sentences keep.

    Yes comes before no, and a low band before a high one. Otherwise the higher figure is first.
    """
    column = claim.column
    if _is_yes_or_no(claim):
        is_reversed = column.names[claim.first[0]].casefold() not in YES
    else:
        is_of_bands = isinstance(column, BandedColumn) and not _is_loss(claim)
        is_reversed = is_of_bands and claim.first > claim.second
    return pair[::-1] if is_reversed else pair


def _of_values(claim: Claim, name: str) -> str:
    """Compare two bands, or two categories whose labels say nothing without the column's name."""
    column, total = claim.column, _total(claim.column, claim.second)
    pairs = list(zip((claim.first, claim.second), _figures(claim), strict=True))
    (one, first), (other, second) = _as_told(claim, pairs)
    text = (
        f"{_subject(claim)} is {first} where {name} is {_side(column, one)}, and {second} where "
        f"it is {_side(column, other)}."
    )
    rows = counted(claim.actual[1].rows, "row")
    return f"{text} Those {rows} {_lose(column, total)} in all." if _is_loss(claim) else text


def contrast_sentence(claim: Claim, *, is_named: bool = False) -> str:
    """Return a sentence with both sides' figures. `is_named` says that the column just was."""
    column, subject, (high, low) = claim.column, _subject(claim), _figures(claim)
    first, second = (_side(column, side) for side in (claim.first, claim.second))
    name, n_compared = column.title, len(claim.first + claim.second)
    if _is_yes_or_no(claim):
        with_it, without = _as_told(claim, (high, low))
        return f"{subject} is {with_it} with {name}, and {without} without."
    if len(claim.first) == 1 and n_compared == len(column) > 2:
        rows = counted(claim.actual[0].rows, "row")
        return f"{subject} is {high} for {name} {first} ({rows}), against {low} for the rest."
    if n_compared > 2:
        top = f"{len(claim.first):,}" if is_named else things(column, len(claim.first))
        bottom = f"{len(claim.second):,}"
        text = f"{subject} is {high} for the top {top}, and {low} for the bottom {bottom}."
        if contrasts.adds_up(column) and column.means.min() >= 0:
            share = _total(column, claim.first) / _total(column, tuple(range(len(column))))
            text += f" The top ones bring {share:.0%} of the total."
        return text
    if isinstance(column, BandedColumn) or any(map(figure_text.is_bare, (first, second))):
        return _of_values(claim, name)
    figures = f"is {high} for {first} and {low} for {second}."
    if is_named or name_hints.names_a_sex(column.name):
        return f"{subject} {figures}"
    return f"By {name}, {figure_text.average_of(column.target, claim.output)} {figures}"


def _sides(claim: Claim) -> Sides:
    return Sides.picked(claim.column, claim.output, claim.first, claim.second)


def _loss_sentence(claim: Claim, explaining: str | None) -> str:
    column = claim.column
    worst = sorted(claim.first, key=lambda code: _total(column, (code,)))
    lose = _lose(column, _total(column, claim.first), is_one=len(worst) == 1)
    text = f"{members(column, tuple(worst))} {lose} in all."
    if len(worst) > 1:
        is_few = len(worst) <= MAX_LOSERS_NAMED
        subject = members(column, tuple(worst)) if is_few else things(column, len(worst))
        most = figure_text.round_number(abs(_total(column, (worst[0],))))
        text = f"{subject} {lose} in all, {_side(column, (worst[0],))} the most ({most})."
    if explaining:
        text += f" With {readable(explaining)} and the rest equal, the loss would go."
    return capitalised(text)


def loss_finding(column: TargetColumn) -> Finding | None:
    """Return the finding on the categories that lose money, and on what goes with that."""
    if (claim := contrasts.losses(column)) is None:
        return None
    cause = claims.cause(_sides(claim))
    explaining = cause.across if cause and cause.adjusted[0].value >= 0 else None
    return Finding(lambda stated: _loss_sentence(stated, explaining), claim)


def _within(claim: Claim, other: str) -> tuple[str, np.ndarray] | None:
    """Return the largest level of a small column and both sides' means there, if the gap is
    reversed at every level (Simpson's paradox).
    """
    if other not in claim.column.facts.level_places:
        return None
    grid, sides = cells(claim.column, other, claim.output), [claim.first[0], claim.second[0]]
    rows, means = np.nan_to_num(grid.rows[sides]), grid.actual[sides]
    shown = (rows >= MIN_ROWS_TO_PLACE).all(axis=0) & np.isfinite(means).all(axis=0)
    is_whole = 1 < shown.sum() <= MAX_STRATA and rows[:, shown].sum() >= MOST_ROWS * claim.rows
    if not is_whole or (claim.estimate * (means[0] - means[1])[shown] >= 0).any():
        return None
    level = int((rows.sum(axis=0) * shown).argmax())
    return claim.column.level_names(grid.breakdown)[level], means[:, level]


def _reversal(claim: Claim) -> str:
    for breakdown in claim.column.facts.breakdowns:
        if found := _within(claim, breakdown.column):
            means = _as_told(claim, found[1].tolist())
            one, other = figure_text.round_figures(claim.column.target, means)
            return (
                f"Within each {readable(breakdown.column)} the order is reversed: {one} against "
                f"{other} for {figure_text.shortened(found[0])}."
            )
    return ""


def _comparable(claim: Claim) -> list[float]:
    """Return the adjusted figures of the categories that have one, and are not rare."""
    adjusted = profile(claim.column, claim.output).adjusted[~claim.column.rare]
    return list(adjusted[np.isfinite(adjusted)])


def _gap_sentence(claim: Claim, equal: str | None, lead: str) -> str:
    """Return a plain gap, and then what the same two groups show when they are more alike."""
    parts = [lead, contrast_sentence(claim, is_named=bool(lead))]
    if len(claim.first + claim.second) == 2:
        parts.append(_reversal(claim))
        adjusted = _as_told(claim, [figure.value for figure in _sides(claim).adjusted()])
        if equal and np.isfinite(adjusted).all():
            one, other = figure_text.round_figures(claim.column.target, adjusted)
            parts.append(f"With {equal} equal, it is {one} against {other}.")
        elif equal and len(known := _comparable(claim)) > 2:
            low, high = figure_text.round_figures(claim.column.target, [min(known), max(known)])
            parts.append(f"With {equal} equal, it stays between {low} and {high}.")
    return " ".join(filter(None, parts))


def contrast_finding(claim: Claim, stronger: Sequence[str] = (), lead: str = "") -> Finding:
    """Return the finding on a gap. It is also given adjusted, if the `stronger` inputs
    account for it, or if it is between groups of people.
    """
    column, cause = claim.column, claims.cause(_sides(claim))
    equal = cause.across if cause and cause.across in stronger else None
    if name_hints.names_a_social_group(column.name):
        equal = equal or next(iter(column.held_equal), None)
    high, low = (figure.value for figure in _sides(claim).adjusted())
    share_left = (high - low) / claim.estimate
    if np.isnan(share_left) and len(known := _comparable(claim)) > 2:
        share_left = np.ptp(known) / abs(claim.estimate)
    if equal:
        equal = f"{readable(equal)} and the rest"
    elif stronger and abs(share_left) < MOSTLY_GONE:
        equal = "all else"
    return Finding(partial(_gap_sentence, equal=equal, lead=lead), claim, "ends")


def adjusted_sentence(claim: Claim) -> str:
    """Return a sentence on a gap that shows only with the other inputs held equal."""
    column = claim.column
    high, low = figure_text.round_figures(column.target, [f.value for f in claim.adjusted])
    return (
        f"With the other inputs equal, {figure_text.average_of(column.target, claim.output)} is "
        f"{high} where {column.title} is {_side(column, claim.first)}, and {low} where it is "
        f"{_side(column, claim.second)}."
    )


def number_sentence(column: TargetColumn) -> str:
    """Return what there is to say of a numeric input."""
    if claim := contrasts.main_contrast(column):
        return contrast_sentence(claim)
    return f"The rows show no clear difference in {column.target.title} by {column.title}."
