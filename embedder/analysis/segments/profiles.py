"""Each segment's profile: its size, figures, responses, typical members and common values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import singledispatch

import numpy as np
import pandas as pd

from embedder.analysis import claim_text, figure_text
from embedder.analysis.attributes import companion
from embedder.analysis.cooccurrence_claims import THESE, told
from embedder.analysis.cooccurrence_explainer import cooccurrence_explainer_for
from embedder.analysis.differences import Across, Difference, compared, difference
from embedder.analysis.explainer import Group, Statement
from embedder.analysis.segments.naming import against_the_rest, traits
from embedder.analysis.segments.segmentation import Segmentation
from embedder.analysis.segments.space import CooccurrenceSpace, Space, TargetSpace
from embedder.runs import Column, StoredRun
from embedder.stats import significance

N_TYPICAL = 3
MAX_COMMON = 3
# A value is common in a segment once this share of its members has it.
MIN_COMMON_SHARE = 0.25


@dataclass(frozen=True)
class Contrast:
    """A segment against all the other categories. `figures` has each one's value and its text."""

    findings: Sequence[Statement]
    responses: list[str]
    figures: dict[str, tuple[float, str]] = field(default_factory=dict)
    difference: Difference | None = None


@dataclass(frozen=True)
class SegmentProfile:
    name: str
    n_categories: int
    n_guesses: int
    n_rows: int
    contrast: Contrast
    typical: list[str]
    common: list[str]

    def described(self) -> Group:
        typical = figure_text.joined(list(map(figure_text.shortened, self.typical)))
        members = f"such as {typical}" if self.n_categories > len(self.typical) else typical
        common = f"Common here: {'; '.join(self.common)}." * bool(self.common)
        return Group(self.name, self.n_categories, members, self.contrast.findings, common)


@singledispatch
def _contrast(space: Space, members: np.ndarray) -> Contrast:
    raise NotImplementedError


@_contrast.register
def _(space: TargetSpace, members: np.ndarray) -> Contrast:
    column, found = space.column, difference(sides := against_the_rest(space, members))
    actual, adjusted = found.actual[0], found.adjusted[0]
    return Contrast(
        compared(sides, "these", "the rest"),
        [f"{claim_text.trait(c)} ({claim_text.gap_text(column, c.gap)})" for c in traits(sides)],
        {
            "actual": (actual.value, claim_text.plain(column, actual)),
            "adjusted": (adjusted.value, claim_text.rough(column, adjusted)),
        },
        found,
    )


@_contrast.register
def _(space: CooccurrenceSpace, members: np.ndarray) -> Contrast:
    explainer, codes = cooccurrence_explainer_for(space.column), tuple(members.tolist())
    found = [] if space.is_noise else explainer.apart(codes, explainer.rest(codes))[:MAX_COMMON]
    return Contrast(
        [told(claim, THESE) for claim in found],
        [claim.in_brief for claim in found],
    )


def known_values(run: StoredRun, column: Column) -> dict[str, pd.Series]:
    """By name, what look-ups and the columns that it determines say of each code."""
    facts, found = column.facts, {}
    for name in facts.companions:
        if name in (*facts.determines, *facts.same_as):
            found[name] = companion(run, column, name)
    for name, known in run.annotations.lookups.get(column.name, {}).items():
        found[name] = pd.Series([known.get(label) for label in column.labels])
    return found


def _common(values: dict[str, pd.Series], members: np.ndarray) -> list[str]:
    found = []
    for name, own in values.items():
        inside = own.iloc[members].dropna()
        n, n_all = len(inside), own.count()
        if not 0 < n < n_all:
            continue
        # The members are drawn from the column without replacement.
        scale = np.sqrt((1 - n / n_all) / n)
        if pd.api.types.is_numeric_dtype(own) and own.nunique() > 2:
            ranks = own.rank(pct=True)
            z = abs(ranks.iloc[members].mean() - ranks.mean()) / (scale * ranks.std())
            middles = (figure_text.number(each.median()) for each in (inside, own))
            found.append((z, "{} about {} ({} in all)".format(name, *middles)))
            continue
        shares = inside.value_counts(normalize=True)
        for value, share in shares[shares >= MIN_COMMON_SHARE].items():
            if (usual := own.eq(value).sum() / n_all) < 1 and share * n > 1:
                z = (share - usual) / (scale * np.sqrt(usual * (1 - usual)))
                shown = figure_text.shortened(value) if isinstance(value, str) else f"{value:g}"
                found.append((z, f"{name} {shown}: {share:.0%} ({usual:.0%} in all)"))
    best = sorted(found, reverse=True)[:MAX_COMMON]
    return [text for z, text in best if significance.is_beyond_chance(z, 2, len(values))]


def segment_profiles(run: StoredRun, found: Segmentation) -> list[SegmentProfile]:
    column, space, profiles = found.column, found.space, []
    values = known_values(run, column)
    for at, name in enumerate(found.names):
        members = found.members(at)
        # A rare category lies near the middle only because little is known of it.
        doubts = 0 if space.variances is None else space.variances[members]
        order = np.lexsort((found.squared_distances[members, at] + doubts, column.rare[members]))
        profiles.append(
            SegmentProfile(
                name=name,
                n_categories=len(members),
                n_guesses=int(column.rare[members].sum()),
                n_rows=int(column.counts[members].sum()),
                contrast=_contrast(space, members),
                typical=[column.names[code] for code in members[order[:N_TYPICAL]]],
                common=_common(values, members),
            )
        )
    return profiles


def profile_table(profiles: list[SegmentProfile], *, as_text: bool = False) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "segment": number,
            "name": own.name,
            "categories": own.n_categories,
            "guesses": own.n_guesses,
            "rows": own.n_rows,
            **{n: text if as_text else value for n, (value, text) in own.contrast.figures.items()},
            "against the rest": "; ".join(own.contrast.responses),
            "typical members": ", ".join(own.typical),
            "common in it": "; ".join(own.common),
        }
        for number, own in enumerate(profiles, start=1)
    )


def across_table(found: Difference, sides: tuple[str, str]) -> pd.DataFrame:
    """Both sides at every level of every other column."""

    def part(across: Across) -> pd.DataFrame:
        table = pd.DataFrame({"column": across.breakdown.column, "level": across.breakdown.levels})
        for at, side in enumerate(sides):
            table[f"rows, {side}"] = across.rows[at]
            table[f"actual, {side}"] = across.actual[at]
            table[f"adjusted, {side}"] = across.predictions[at]
        return table

    parts = list(map(part, found.across))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["column"])
