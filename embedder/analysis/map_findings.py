"""Chooses the findings and the groups of one map, whichever view it shows."""

from collections.abc import Sequence
from itertools import combinations, islice, permutations

import numpy as np

from embedder.analysis import basket_claims, findings
from embedder.analysis.basket_claims import BasketClaim
from embedder.analysis.claim_text import members
from embedder.analysis.claims import Codes, rest_of
from embedder.analysis.differences import compared
from embedder.analysis.groups import group_codes
from embedder.analysis.segments.naming import group_names
from embedder.analysis.statements import THESE, Group, SharedStatement, Statement, TestedStatement
from embedder.analysis.traits import Trait, traits
from embedder.runs import DEFAULT_VIEW, BasketColumn, Column, TargetColumn, View
from embedder.runs.facts import JOINT_NAME

N_FINDINGS = 2
N_TRIED = 5
N_OF_GROUP = 3


def apart(column: Column, view: View, first: Codes, second: Codes) -> Sequence[Trait | BasketClaim]:
    """Return what sets some categories apart from others, in a view that is not the network's."""
    if isinstance(column, BasketColumn) and view != "profile":
        return basket_claims.common_partner(column, first, second)
    return traits(column, first, second)


def pair_findings(column: Column, view: View, first: int, second: int) -> Sequence[Statement]:
    """Return how two categories that a person chose differ in the other columns or in baskets."""
    if isinstance(column, BasketColumn) and view != "profile":
        return basket_claims.compared(column, first, second)
    by_column: dict[str, Trait] = {}
    for one, other in permutations((first, second)):
        for trait in traits(column, [one], [other], is_picked=False):
            by_column.setdefault(trait.measure.column, trait)
    widest = sorted(by_column.values(), key=lambda trait: -abs(trait.size))[: 2 * N_OF_GROUP]
    return [trait.worded(against=members(column, trait.second)) for trait in widest]


def distinct_groups(column: Column, view: View) -> list[Codes]:
    """Return the map's groups, or none unless every two differ significantly."""
    if isinstance(column, TargetColumn) and view != "profile":
        return [sides.first for sides in findings.distinct_groups(column, view)]
    sets = group_codes(column, view)
    differ = all(
        apart(column, view, a, b) or apart(column, view, b, a) for a, b in combinations(sets, 2)
    )
    return sets if differ else []


def described_groups(column: Column, view: View) -> list[Group]:
    """Return the map's groups with their names, and what sets each apart from the rest."""
    sets = distinct_groups(column, view)
    reasons: list[Sequence[Statement]]
    if isinstance(column, TargetColumn) and view != "profile":
        reasons = [compared(s, THESE, "the rest") for s in findings.distinct_groups(column, view)]
    else:
        claims = (apart(column, view, codes, rest_of(column, codes)) for codes in sets)
        reasons = [[claim.worded(THESE) for claim in each[:N_OF_GROUP]] for each in claims]
    return [
        Group(name, len(codes), members(column, codes), found)
        for name, codes, found in zip(group_names(column, view), sets, reasons, strict=False)
    ]


def _outlying(column: Column, view: View) -> Sequence[TestedStatement]:
    """Return findings on the categories that account for most of the map's spread."""
    vectors = column.vectors_with_neutral(view)
    spread = column.counts * np.sum((vectors[:-1] - vectors[-1]) ** 2, axis=1)
    ranked = [code for code in np.argsort(-spread).tolist() if code != column.categories.blank]
    clearest = (
        trait.worded()
        for code in ranked[: min(N_TRIED, len(column) - 1)]
        for trait in traits(column, [code], rest_of(column, [code]))[:1]
    )
    return list(islice(clearest, N_FINDINGS))


def tested_findings(column: Column, view: View) -> Sequence[TestedStatement]:
    """Return the findings that tests on this run's own figures give."""
    if isinstance(column, TargetColumn) and view != "profile":
        return findings.findings(column, view)
    if not column.can_be_read(view) or column.name == JOINT_NAME:
        return []
    # Blanks that stand apart from the answers are no finding.
    groups = [c for c in distinct_groups(column, view) if c != (column.categories.blank,)]
    groups = groups if len(groups) > 1 else []
    best = [c for codes in groups for c in apart(column, view, codes, rest_of(column, codes))[:1]]
    # Of two groups, the second sentence would mirror the first.
    chosen: list[TestedStatement] = [
        c.worded() for c in best[::-1][: min(N_OF_GROUP, len(groups) - 1)]
    ]
    if chosen:
        chosen[0] = chosen[0].after(findings.grouping_sentence(column, groups))
    covered = {finding.claim.first for finding in chosen}
    others = (
        basket_claims.pair_findings(column)
        if isinstance(column, BasketColumn) and view != "profile"
        else _outlying(column, view)
    )
    return [*chosen, *(finding for finding in others if finding.claim.first not in covered)]


def findings_of(column: Column, view: View) -> Sequence[Statement]:
    """Return a map's findings. A copy to share has those of the first view stored."""
    is_first = column.resolved(view) == column.resolved(DEFAULT_VIEW) and not column.chosen_measures
    if not is_first or (stored := column.facts.findings) is None:
        return tested_findings(column, view)
    return [SharedStatement(column, finding) for finding in stored]
