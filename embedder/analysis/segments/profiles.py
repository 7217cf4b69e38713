"""Describes each segment by its size, figures, responses, typical members and common values."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from embedder.analysis import claim_text, figure_text
from embedder.analysis.attributes import companion
from embedder.analysis.claims import rest_of
from embedder.analysis.differences import Across, Difference, compared, difference
from embedder.analysis.map_findings import apart
from embedder.analysis.segments.naming import against_the_rest, traits
from embedder.analysis.segments.segmentation import Segmentation
from embedder.analysis.segments.space import MapSpace, Space
from embedder.analysis.statements import THESE, Group, Statement
from embedder.base.text import joined
from embedder.runs import Column, StoredRun, TargetColumn
from embedder.stats import significance

N_TYPICAL = 3
MAX_COMMON = 3
# A value is common in a segment once this share of its members has it.
MIN_COMMON_SHARE = 0.25


@dataclass(frozen=True)
class Contrast:
    """A segment compared with all the other categories.

    `figures` has the segment's actual and adjusted figure, each as a value and as text.
    """

    findings: Sequence[Statement]
    responses: list[str]
    figures: dict[str, tuple[float, str]] = field(default_factory=dict)
    difference: Difference | None = None


@dataclass(frozen=True)
class SegmentProfile:
    """The description of one segment. `n_guesses` counts the members that are too rare to place."""

    name: str
    n_categories: int
    n_guesses: int
    n_rows: int
    contrast: Contrast
    typical: list[str]
    common: list[str]

    def described(self) -> Group:
        """Return the segment in the form in which a map's groups are shown."""
        typical = joined(list(map(figure_text.shortened, self.typical)))
        members = f"such as {typical}" if self.n_categories > len(self.typical) else typical
        common = f"Common here: {'; '.join(self.common)}." if self.common else ""
        return Group(self.name, self.n_categories, members, self.contrast.findings, common)


def _contrast(space: Space, members: np.ndarray) -> Contrast:
    column, codes = space.column, tuple(members.tolist())
    contrast = Contrast([], [])
    if isinstance(column, TargetColumn):
        sides = against_the_rest(column, members)
        comparison = difference(sides)
        actual, adjusted = comparison.actual[0], comparison.adjusted[0]
        contrast = Contrast(
            compared(sides, THESE, "the rest"),
            [
                f"{claim_text.trait(c)} ({claim_text.gap_text(column, c.gap)})"
                for c in traits(sides)
            ],
            {
                "actual": (actual.value, claim_text.plain(column, actual)),
                "adjusted": (adjusted.value, claim_text.rough(column, adjusted)),
            },
            comparison,
        )
    if not isinstance(space, MapSpace):
        return contrast
    claims = [] if space.is_noise else apart(column, space.view, codes, rest_of(column, codes))
    return replace(
        contrast,
        findings=[claim.worded(THESE) for claim in claims[:MAX_COMMON]],
        responses=[claim.in_brief for claim in claims[:MAX_COMMON]],
    )


def known_values(run: StoredRun, column: Column) -> dict[str, pd.Series]:
    """Return, by name, each category's value in the look-ups and in the columns that it
    determines.
    """
    facts, values = column.facts, {}
    for name in facts.companions:
        if name in (*facts.determines, *facts.same_as):
            values[name] = companion(run, column, name)
    for name, known in run.annotations.lookups.get(column.name, {}).items():
        values[name] = pd.Series([known.get(label) for label in column.labels])
    return values


def _common_values(values: dict[str, pd.Series], members: np.ndarray) -> list[str]:
    """Describe the values that are significantly more common among the members than in the column.

    A number is tested by its mean rank, and a label by its share. Both are z-tests with the finite
    population correction.
    """
    scored = []
    for name, attribute in values.items():
        inside = attribute.iloc[members].dropna()
        n, n_all = len(inside), attribute.count()
        if not 0 < n < n_all:
            continue
        # The members are drawn from the column without replacement.
        scale = np.sqrt((1 - n / n_all) / n)
        if pd.api.types.is_numeric_dtype(attribute) and attribute.nunique() > 2:
            ranks = attribute.rank(pct=True)
            z = abs(ranks.iloc[members].mean() - ranks.mean()) / (scale * ranks.std())
            middles = (figure_text.number(each.median()) for each in (inside, attribute))
            scored.append((z, "{} about {} ({} in all)".format(name, *middles)))
            continue
        shares = inside.value_counts(normalize=True)
        for value, share in shares[shares >= MIN_COMMON_SHARE].items():
            if (usual := attribute.eq(value).sum() / n_all) < 1 and share * n > 1:
                z = (share - usual) / (scale * np.sqrt(usual * (1 - usual)))
                shown = figure_text.shortened(value) if isinstance(value, str) else f"{value:g}"
                scored.append((z, f"{name} {shown}: {share:.0%} ({usual:.0%} in all)"))
    best = sorted(scored, reverse=True)[:MAX_COMMON]
    return [text for z, text in best if significance.is_beyond_chance(z, 2, len(values))]


def segment_profiles(run: StoredRun, segmentation: Segmentation) -> list[SegmentProfile]:
    """Return the description of each segment, in order."""
    column, space, profiles = segmentation.column, segmentation.space, []
    values = known_values(run, column)
    for segment, name in enumerate(segmentation.names):
        members = segmentation.members(segment)
        # A rare category lies near the middle only because little is known of it.
        doubts = 0 if space.variances is None else space.variances[members]
        order = np.lexsort(
            (segmentation.squared_distances[members, segment] + doubts, column.rare[members])
        )
        profiles.append(
            SegmentProfile(
                name=name,
                n_categories=len(members),
                n_guesses=int(column.rare[members].sum()),
                n_rows=int(column.counts[members].sum()),
                contrast=_contrast(space, members),
                typical=[column.names[code] for code in members[order[:N_TYPICAL]]],
                common=_common_values(values, members),
            )
        )
    return profiles


def profile_table(profiles: list[SegmentProfile], *, as_text: bool = False) -> pd.DataFrame:
    """Return a table with a line for each segment."""
    return pd.DataFrame(
        {
            "segment": number,
            "name": profile.name,
            "categories": profile.n_categories,
            "guesses": profile.n_guesses,
            "rows": profile.n_rows,
            **{
                n: text if as_text else value
                for n, (value, text) in profile.contrast.figures.items()
            },
            "against the rest": "; ".join(profile.contrast.responses),
            "typical members": ", ".join(profile.typical),
            "common in it": "; ".join(profile.common),
        }
        for number, profile in enumerate(profiles, start=1)
    )


def across_table(comparison: Difference, sides: tuple[str, str]) -> pd.DataFrame:
    """Return a table of both sides' figures at every level of every other column."""

    def part(across: Across) -> pd.DataFrame:
        table = pd.DataFrame({"column": across.breakdown.column, "level": across.breakdown.levels})
        for position, side in enumerate(sides):
            table[f"rows, {side}"] = across.rows[position]
            table[f"actual, {side}"] = across.actual[position]
            table[f"adjusted, {side}"] = across.predictions[position]
        return table

    parts = list(map(part, comparison.across))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["column"])
