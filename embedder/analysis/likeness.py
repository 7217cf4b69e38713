"""Says which categories are alike, from the map that opens first."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from embedder.analysis import claims, figure_text, findings
from embedder.analysis.claim_text import members, things
from embedder.analysis.claims import Codes, rest_of
from embedder.analysis.figures import all_figures, usual_colour
from embedder.analysis.map_findings import distinct_groups
from embedder.analysis.opening import default_view, makes_a_map
from embedder.analysis.small_charts import bars
from embedder.analysis.statements import TestedStatement, Worded
from embedder.analysis.traits import Trait, TraitFinding, figure_name, traits
from embedder.base.text import joined
from embedder.runs import DEFAULT_VIEW, Column, StoredRun, TargetColumn
from embedder.runs.stored_findings import SmallChart
from embedder.stats.neighbours import nearest

N_BESIDE = 2
# A category is named only if it pulls this share as hard as the one that pulls most.
LEAST_PULL = 0.5
N_PAIRS_TRIED = 5
MAX_GROUPS_TOLD = 3


@dataclass(frozen=True)
class SameSide:
    """On the joint map, what lies beside one of the target's own points (`first`),
    and what lies opposite (`second`). The target's point is the first of `first`.
    """

    column: Column
    first: Codes
    second: Codes
    levels: Codes = ()


def _sides_sentence(claim: SameSide) -> str:
    own, *beside = (f"“{claim.column.names[code]}”" for code in claim.first)
    opposite = joined([f"“{claim.column.names[code]}”" for code in claim.second])
    return f"On the map, {own} lies with {joined(beside)}, opposite {opposite}."


@dataclass(frozen=True)
class SameSideFinding(Worded[SameSide]):
    def restated(
        self, column: Any, first: Codes, second: Codes, levels: Codes
    ) -> "SameSideFinding | None":
        is_whole = len(first + second) == len(self.claim.first + self.claim.second)
        return replace(self, claim=SameSide(column, first, second)) if is_whole else None

    def _figures(self) -> pd.Series:
        column = self.claim.column
        return all_figures(column)[usual_colour(column)][
            [*self.claim.first[1:], *self.claim.second]
        ]

    def evidence(self) -> tuple[pd.DataFrame, str]:
        column, figures = self.claim.column, self._figures()
        word = figure_text.percent if figures.attrs["is_share"] else figure_text.number
        cells = [
            [column.names[c], f"{column.counts[c]:,}", word(figures[c])] for c in figures.index
        ]
        note = "A category lies on the side of those that its rows tend to have too."
        return pd.DataFrame(cells, columns=["", "rows", str(figures.name)]), note

    def chart(self) -> SmallChart:
        figures = self._figures()
        names = [self.claim.column.names[code] for code in figures.index]
        return bars(
            str(figures.name), names, figures.to_numpy(), is_share=figures.attrs["is_share"]
        )

    def as_json(self) -> dict[str, Any]:
        return {"kind": "alike", "text": self.text, "across": None}


def beside_the_target(run: StoredRun) -> SameSideFinding | None:
    """Return the finding on the target's class or third that departs most from the average."""
    joint, column = run.manifest.joint, run.joint
    if joint is None or column is None or not (column.is_readable and column.blocks):
        return None
    is_own, vectors = (
        np.array([name == run.target for name, _ in joint.points]),
        column.vectors(DEFAULT_VIEW),
    )
    if not is_own.any():
        return None
    code, others = int(np.argmax(is_own * np.linalg.norm(vectors, axis=1))), np.flatnonzero(~is_own)
    # This is the signed root of a category's contribution to the inertia in that direction.
    pulls = np.sqrt(column.counts[others]) * (vectors[others] @ vectors[code])
    beside, opposite = (
        [
            int(others[p])
            for p in np.argsort(-side)[:N_BESIDE]
            if side[p] > LEAST_PULL * side.max() > 0
        ]
        for side in (pulls, -pulls)
    )
    claim = SameSide(column, (code, *beside), tuple(opposite))
    return SameSideFinding(_sides_sentence, claim) if beside and opposite else None


def _told(verb: str, found: list[Trait]) -> TraitFinding:
    """Return a sentence that names some categories, and gives the figure that marks them most."""

    def word(trait: Trait) -> str:
        subject, (own, other) = members(trait.column, trait.first), trait.texts
        name = figure_name(trait.column, trait.measure, trait.feature)
        figure = f"in {own} of their rows" if trait.levels else f"is {own}"
        return f"{subject} {verb}: {name} {figure}, against {other} for the rest."

    return TraitFinding(word, found[0])


def _groups_finding(column: Column, groups: list[Codes]) -> TraitFinding | None:
    """Return a sentence that gives each group a trait and its largest member."""
    found = [traits(column, codes, rest_of(column, codes)) for codes in groups]
    if not found[-1]:
        return None
    largest = [max(codes, key=lambda code: column.counts[code]) for codes in groups]
    if len(groups) == 2 or len(groups) > MAX_GROUPS_TOLD or not all(found):
        return _told("stand apart" if groups[-1][1:] else "stands apart", found[-1])
    parts = [
        f"{each[0].phrase} (such as {figure_text.shortened(column.names[code])})"
        for each, code in zip(found, largest, strict=True)
    ]
    text = f"The {things(column, None)} fall into {len(groups)} groups: {joined(parts)}."
    return TraitFinding(lambda _: text, found[-1][0])


def _pair_finding(column: Column) -> TraitFinding | None:
    """Return a sentence on two large neighbours that are far from the average."""
    vectors, codes = (
        column.vectors_with_neutral("profile"),
        np.flatnonzero(~column.rare & ~column.unnamed),
    )
    if len(codes) < 4:
        return None
    others = codes[nearest(vectors[codes], 1)[:, 0]]
    away = np.linalg.norm((vectors[codes] + vectors[others]) / 2 - vectors[-1], axis=1)
    apart = np.linalg.norm(vectors[codes] - vectors[others], axis=1)
    stakes = np.sqrt(np.minimum(column.counts[codes], column.counts[others])) * (away - apart)
    for place in np.argsort(-stakes, kind="stable")[:N_PAIRS_TRIED]:
        pair = int(codes[place]), int(others[place])
        if stakes[place] > 0 and (found := traits(column, pair, rest_of(column, pair))):
            return _told("are alike", found)
    return None


def likeness_finding(run: StoredRun, column: Column) -> TestedStatement | None:
    """Return one finding on which categories of this map are alike."""
    if column is run.joint:
        return beside_the_target(run)
    view = default_view(column)
    if view == "profile" and makes_a_map(column, view):
        groups = distinct_groups(column, view)
        return (_groups_finding(column, groups) if groups else None) or _pair_finding(column)
    found = findings.findings(column) if isinstance(column, TargetColumn) else []
    told = (
        f
        for f in found
        if f.topic == "groups" or (f.topic == "response" and claims.is_evident(f.claim))
    )
    return next(told, None)
