"""What a column's map shows: the claims that are worth a sentence, and have passed the gate.

The plain figure comes first, and then the adjusted one with what was held equal. Nothing is said
of a column that neither goes with the target nor adds to the others.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from embedder.analysis import claim_text, claims, figure_text
from embedder.analysis.claim_text import Finding, members
from embedder.analysis.claims import Claim, Sides
from embedder.analysis.differences import compared, held_equal
from embedder.analysis.explainer import Group
from embedder.analysis.groups import NO_GROUP, column_groups
from embedder.analysis.profiles import main_output, profile
from embedder.runs import DEFAULT_VIEW, Column, TargetColumn, View
from embedder.runs.manifest import Breakdown
from embedder.stats import significance

MAX_NAMED_CATEGORIES = 31
MAX_RESPONSES = 2
# A response that touches few rows, or slightly, is true and still not worth a sentence.
LEAST_WEIGHT = 0.25
# The extremes of small categories are often accidents, so larger ones are tried next.
ROW_FLOORS = (significance.FEWEST_ROWS, 30, 100, 300, 1_000)


def _differ(sides: Sides) -> Claim | None:
    """Any claim that tells the two apart."""
    return claims.level(sides) or next(iter(claims.responses(sides)), claims.adjusted_level(sides))


def _groups(column: TargetColumn, view: View) -> list[Sides]:
    """Each of the map's groups against the others. None unless the rows tell every two apart."""
    groups, output = column_groups(column, view), main_output(column)
    sets = [np.flatnonzero(groups == number).tolist() for number in range(groups.max() + 1)]
    if not all(_differ(Sides.picked(column, output, *pair)) for pair in combinations(sets, 2)):
        return []
    return [
        Sides.picked(
            column, output, own, np.flatnonzero((groups != at) & (groups != NO_GROUP)).tolist()
        )
        for at, own in enumerate(sets)
    ]


def describe_groups(column: TargetColumn, view: View) -> list[Group]:
    return [
        Group(
            f"Group {number}",
            len(s.first),
            members(column, s.first),
            compared(s, "these", "the rest"),
        )
        for number, s in enumerate(_groups(column, view), start=1)
    ]


def _counted(column: TargetColumn, codes: claims.Codes) -> str:
    """Such as "Sat and Sun", or "76 categories of store, such as A and B,"."""
    if len(codes) <= figure_text.MAX_LISTED or (
        column.categories.ordered and len(column) <= MAX_NAMED_CATEGORIES
    ):
        return members(column, codes)
    largest = sorted(codes, key=lambda code: -column.counts[code])[:2]
    names = figure_text.joined([figure_text.shortened(column.names[code]) for code in largest])
    return f"{len(codes):,} categories of {column.name}, such as {names},"


def _response(claim: Claim) -> Finding:
    subject = _counted(claim.column, claim.first)
    return Finding(partial(claim_text.response_sentence, subject=subject), claim, "response")


def _responses(column: TargetColumn, groups: list[Sides]) -> list[Finding]:
    """The few that matter most. Two groups speak for themselves."""
    found: list[Claim] = []
    # A few ids out of hundreds explain nothing to a reader. Their own column tells of them.
    for about in filter(is_nameable, column.facts.breakdowns):
        own = claims.responses(groups[1], about) if len(groups) == 2 else []
        if about.interacts and not own:
            sides = claims.responding_most(column, main_output(column), about)
            own = claims.responses(sides, about) if sides else []
        found += own
    found.sort(key=claims.weight_of, reverse=True)
    least = max([LEAST_WEIGHT, *(claims.weight_of(claim) / 3 for claim in found)])
    return [_response(claim) for claim in found[:MAX_RESPONSES] if claims.weight_of(claim) >= least]


def is_nameable(about: Breakdown) -> bool:
    return about.ordered or len(about.levels) <= MAX_NAMED_CATEGORIES


def grouping_sentence(column: Column, groups: list[claims.Codes]) -> str:
    if len(column) > MAX_NAMED_CATEGORIES:
        sizes = [f"{len(own):,}" for own in groups]
        if len(set(sizes)) == 1:
            return f"{column.name} has {len(groups)} groups, of {sizes[0]} categories each."
        return f"{column.name} has {len(groups)} groups, of {figure_text.joined(sizes)} categories."
    names = [members(column, own) for own in groups]
    if len(groups) > 2:
        return f"{column.name} has {len(groups)} groups: {'; '.join(names)}."
    return f"{names[1]} stand{'s' * (len(groups[1]) == 1)} apart from {names[0]}."


def _ends(column: TargetColumn, values: np.ndarray, floor: int) -> Sides | None:
    """The highest and the lowest, among the categories with so many rows."""
    among = np.flatnonzero((column.counts >= floor) & np.isfinite(values))
    if len(among) < 2 or not np.ptp(values[among]):
        return None
    high, low = among[values[among].argmax()], among[values[among].argmin()]
    return Sides.picked(column, main_output(column), [high], [low])


def _plain_ends_sentence(claim: Claim, floor: int) -> str:
    column = claim.column
    high, low = (
        f"{members(column, side)} ({claim_text.with_rows(column, figure)})"
        for side, figure in zip((claim.first, claim.second), claim.actual, strict=True)
    )
    among = f", among those with {floor:,} rows or more" if floor else ""
    subject = figure_text.plain_subject(column.target, claim.output)
    return f"{subject} is highest for {high} and lowest for {low}{among}."


def _plain_ends(column: TargetColumn) -> list[Finding]:
    actual = profile(column, main_output(column)).actual
    for floor in ROW_FLOORS:
        if (sides := _ends(column, actual, floor)) is None:
            break
        # An older run has no errors to test by, and a group-by's ends are a fact all the same.
        is_untested = column.facts.is_untested
        if claim := sides.claim("level", sides.actual()) if is_untested else claims.level(sides):
            names = [members(column, side) for side in (sides.first, sides.second)]
            word = partial(_plain_ends_sentence, floor=floor if column.counts.min() < floor else 0)
            return [Finding(word, claim, "ends"), *held_equal(sides, *names)]
    return []


def _adjusted_ends_sentence(claim: Claim) -> str:
    column = claim.column
    high, low = (
        f"{members(column, side)} ({claim_text.rough(column, adjusted)}; "
        f"actual {claim_text.with_rows(column, actual)})"
        for side, adjusted, actual in zip(
            (claim.first, claim.second), claim.adjusted, claim.actual, strict=True
        )
    )
    subject = figure_text.adjusted_subject(column, claim.output)
    return f"{subject} is highest for {high} and lowest for {low}."


def _adjusted_ends(column: TargetColumn) -> list[Finding]:
    """Where the plain means say nothing."""
    sides = _ends(column, profile(column, main_output(column)).adjusted, significance.FEWEST_ROWS)
    if sides is None or (claim := claims.adjusted_level(sides)) is None:
        return []
    return [Finding(_adjusted_ends_sentence, claim, "ends")]


def _how_apart(claim: Claim) -> str:
    """What a reader needs to see a gap between groups that their plain means do not show."""
    if claim.kind == "response":
        return _response(claim).text
    held = figure_text.some(claim.column.facts.held_equal)
    return f"That is with {held} held equal." if claim.kind == "adjusted" else ""


def findings(column: TargetColumn, view: View = DEFAULT_VIEW) -> list[Finding]:
    is_associated = column.facts.association not in ("none", None)
    if not column.is_readable and not is_associated:
        return []
    groups = _groups(column, view)
    found = _responses(column, groups)
    if groups:
        lead = grouping_sentence(column, [sides.first for sides in groups])
        own = next((f for f in found if len(groups) > 2 or f.claim.first == groups[1].first), None)
        if own is not None:
            found = [
                replace(own.after(lead), topic="groups"),
                *(f for f in found if f is not own),
            ]
        elif claim := _differ(groups[1]) or _differ(groups[0]):
            found.insert(0, Finding(_how_apart, claim, "groups").after(lead))
    ends = _plain_ends(column) if column.facts.association != "none" else []
    return found + (ends or _adjusted_ends(column))


def finding(column: TargetColumn, view: View = DEFAULT_VIEW) -> str:
    return " ".join(found.text for found in findings(column, view))
