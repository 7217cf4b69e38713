"""Chooses the findings of one column: the significant claims that are worth a sentence.

The plain figure comes first, and then the adjusted one with what was held equal. Nothing is said of
a column that is neither associated with the target nor adds to the other columns.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from embedder.analysis import claim_text, claims, figure_text
from embedder.analysis.claim_text import Finding, members, things
from embedder.analysis.claims import Claim, Sides
from embedder.analysis.contrasts import MAX_NAMED_CATEGORIES, extremes, large_floor
from embedder.analysis.differences import held_equal
from embedder.analysis.groups import NO_GROUP, column_groups
from embedder.analysis.profiles import main_output, profile
from embedder.base.text import joined
from embedder.runs import DEFAULT_VIEW, Column, TargetColumn, View
from embedder.runs.column import MIN_CLUSTERS_TO_PLACE
from embedder.runs.facts import Breakdown

MAX_RESPONSES = 2
# A response that touches few rows, or slightly, is true and still not worth a sentence.
LEAST_WEIGHT = 0.25
# The extremes of small categories are often accidents, so larger ones are tried next.
ROW_FLOORS = (30, 100, 300, 1_000)


def _any_difference(sides: Sides) -> Claim | None:
    """Return any significant claim that tells the two sides apart, or None."""
    return claims.level(sides) or next(iter(claims.responses(sides)), claims.adjusted_level(sides))


def distinct_groups(column: TargetColumn, view: View) -> list[Sides]:
    """Return each of the map's groups against the others.

    The list is empty unless every two groups differ significantly.
    """
    groups, output = column_groups(column, view), main_output(column)
    sets = [np.flatnonzero(groups == number).tolist() for number in range(groups.max() + 1)]
    if not all(
        _any_difference(Sides.picked(column, output, *pair)) for pair in combinations(sets, 2)
    ):
        return []
    return [
        Sides.picked(
            column, output, codes, np.flatnonzero((groups != group) & (groups != NO_GROUP)).tolist()
        )
        for group, codes in enumerate(sets)
    ]


def _subject_text(column: TargetColumn, codes: claims.Codes) -> str:
    """Name some categories: "Sat and Sun", or "76 categories of store, such as A and B,"."""
    if len(codes) <= figure_text.MAX_LISTED or (
        column.categories.ordered and len(column) <= MAX_NAMED_CATEGORIES
    ):
        return members(column, codes)
    largest = sorted(codes, key=lambda code: -column.counts[code])[:2]
    names = joined([figure_text.shortened(column.names[code]) for code in largest])
    return f"{things(column, len(codes))}, such as {names},"


def _response_finding(claim: Claim) -> Finding:
    subject = _subject_text(claim.column, claim.first)
    return Finding(partial(claim_text.response_sentence, subject=subject), claim, "response")


def _main_responses(column: TargetColumn, groups: list[Sides]) -> list[Finding]:
    """Return the few responses to other columns that matter most.

    If the map has exactly two groups, these are tried as the sides first.
    """
    candidates: list[Claim] = []
    # A few ids out of hundreds explain nothing to a reader. Their own column's findings cover them.
    for breakdown in filter(is_nameable, column.facts.breakdowns):
        responses = claims.responses(groups[1], breakdown) if len(groups) == 2 else []
        if breakdown.interacts and not responses:
            sides = claims.responding_most(column, main_output(column), breakdown)
            responses = claims.responses(sides, breakdown) if sides else []
        candidates += responses
    candidates.sort(key=claims.weight_of, reverse=True)
    least = max([LEAST_WEIGHT, *(claims.weight_of(claim) / 3 for claim in candidates)])
    return [
        _response_finding(claim)
        for claim in candidates[:MAX_RESPONSES]
        if claims.weight_of(claim) >= least
    ]


def is_nameable(breakdown: Breakdown) -> bool:
    """Return whether a column's levels are ordered, or few enough to name in a sentence."""
    return breakdown.ordered or len(breakdown.levels) <= MAX_NAMED_CATEGORIES


def grouping_sentence(column: Column, groups: list[claims.Codes]) -> str:
    """Return a sentence that lists the groups by their members or, in a large column, by size."""
    if len(column) > MAX_NAMED_CATEGORIES:
        sizes = [f"{len(group):,}" for group in groups]
        if len(set(sizes)) == 1:
            return f"{column.title} has {len(groups)} groups, of {sizes[0]} categories each."
        return f"{column.title} has {len(groups)} groups, of {joined(sizes)} categories."
    names = [members(column, group) for group in groups]
    if len(groups) > 2:
        return f"{column.title} has {len(groups)} groups: {'; '.join(names)}."
    verb = "stands" if len(groups[1]) == 1 else "stand"
    return f"{names[1]} {verb} apart from {names[0]}."


def _plain_ends_sentence(claim: Claim, floor: int) -> str:
    column = claim.column
    high, low = (
        f"{members(column, side)} ({claim_text.with_rows(column, figure)})"
        for side, figure in zip((claim.first, claim.second), claim.actual, strict=True)
    )
    among = f", among those with {floor:,} rows or more" if floor else ""
    if (column.arrays.clusters < MIN_CLUSTERS_TO_PLACE).any():
        fewest = figure_text.clusters(column, MIN_CLUSTERS_TO_PLACE)
        among += f", leaving aside those with under {fewest}"
    subject = figure_text.plain_subject(column.target, claim.output)
    return f"{subject} is highest for {high} and lowest for {low}{among}."


def _plain_ends(column: TargetColumn) -> list[Finding]:
    """Return findings on the highest and lowest plain mean, if their gap is significant."""
    actual = profile(column, main_output(column)).actual
    large = large_floor(column)
    for floor in (large, *(floor for floor in ROW_FLOORS if floor > large), column.fewest_cases):
        if (sides := extremes(column, actual, floor)) is None:
            continue
        # An untested run has no standard errors, but its extreme plain means are still a fact.
        is_untested = column.facts.is_untested
        if claim := sides.claim("level", sides.actual()) if is_untested else claims.level(sides):
            names = [members(column, side) for side in (sides.first, sides.second)]
            word = partial(
                _plain_ends_sentence,
                floor=floor if column.counts[~column.unnamed].min() < floor else 0,
            )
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
    """Return a finding on the highest and lowest adjusted figure, if their gap is significant."""
    sides = extremes(column, profile(column, main_output(column)).adjusted, large_floor(column))
    if sides is None or (claim := claims.adjusted_level(sides)) is None:
        return []
    return [Finding(_adjusted_ends_sentence, claim, "ends")]


def _how_groups_differ(claim: Claim) -> str:
    """Return what a reader needs to see a gap between groups that their plain means do not show."""
    if claim.kind == "response":
        return _response_finding(claim).text
    held = figure_text.some(claim.column.facts.held_equal)
    return f"That is with {held} held equal." if claim.kind == "adjusted" else ""


def findings(column: TargetColumn, view: View = DEFAULT_VIEW) -> list[Finding]:
    """Return the column's findings: its groups, its responses, and its highest and
    lowest category.
    """
    if column.is_idle:
        return []
    groups = distinct_groups(column, view)
    chosen = _main_responses(column, groups)
    if groups:
        lead = grouping_sentence(column, [sides.first for sides in groups])
        of_group = next(
            (f for f in chosen if len(groups) > 2 or f.claim.first == groups[1].first), None
        )
        if of_group is not None:
            chosen = [
                replace(of_group.after(lead), topic="groups"),
                *(f for f in chosen if f is not of_group),
            ]
        elif claim := _any_difference(groups[1]) or _any_difference(groups[0]):
            chosen.insert(0, Finding(_how_groups_differ, claim, "groups").after(lead))
    ends = _plain_ends(column) if column.facts.association != "none" else []
    return chosen + (ends or _adjusted_ends(column))
