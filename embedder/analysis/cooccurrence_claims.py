"""Tests and words what may be said about co-occurrence, in a run that has no target.

Every claim here compares two shares, so that a cross-table of the rows reproduces it.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from embedder.analysis import figure_text
from embedder.analysis.claim_text import level_list, members
from embedder.analysis.claims import Codes
from embedder.runs import BasketColumn, CooccurrenceColumn
from embedder.runs.column import MIN_CLUSTERS_TO_PLACE
from embedder.runs.manifest import Breakdown
from embedder.stats import significance

# In a copy to share, a share is reported only if hidden cells could hardly move it.
MAX_HIDDEN = 0.005
MAX_PARTNERS_NAMED = 3
# The subject of a sentence that stands under a list of its categories.
THESE = "these"


@dataclass(frozen=True)
class Share:
    """A proportion, kept as a count out of a total."""

    count: int
    total: int

    @property
    def value(self) -> float:
        return self.count / self.total

    @property
    def variance(self) -> float:
        """The variance with two cases of each kind added, so that 0 of 5 is not certain.

        It is p(1 - p) / (total + 4), where p = (count + 2) / (total + 4) (Agresti and Coull 1998).
        """
        share = (self.count + 2) / (self.total + 4)
        return share * (1 - share) / (self.total + 4)

    def __str__(self) -> str:
        return (
            f"{self.value:.0%}"
            if 0.095 <= self.value < 0.995
            else f"{figure_text.number(float(f'{100 * self.value:.2g}'))}%"
        )


@dataclass(frozen=True, eq=False)
class ShareClaim:
    """A statement that two shares differ, as data.

    `shares` has the first side's and then the second's. What they count depends on `kind`:

    - share: of their rows, those at these `levels` of the column `across`.
    - together: of the baskets with the first item, and of the other baskets, those with the second.
    - company: of their items, those that are found with one of the items in `levels`.
    """

    kind: Literal["share", "together", "company"]
    column: CooccurrenceColumn
    first: Codes
    second: Codes
    shares: tuple[Share, Share]
    across: Breakdown | None = None
    levels: Codes = ()

    @property
    def estimate(self) -> float:
        return self.shares[0].value - self.shares[1].value

    @property
    def error(self) -> float:
        design_effect = self.across.design_effect if self.across else 1.0
        return float(np.sqrt(design_effect * sum(share.variance for share in self.shares)))

    @property
    def matters(self) -> bool:
        """Whether the odds ratio of the two shares is large enough to mention."""
        first_share, other = (share.value for share in self.shares)
        least_ratio = math.exp(significance.LEAST_GAPS["logit"])
        return first_share > other and first_share * (1 - other) >= least_ratio * other * (
            1 - first_share
        )

    @property
    def is_dull(self) -> bool:
        """Whether the claim only says that one column repeats another, or is blank."""
        levels = [self.across.levels[level] for level in self.levels] if self.across else []
        return self.kind == "share" and (self.estimate == 1 or levels == ["(blank)"])

    @property
    def in_brief(self) -> str:
        """The claim in a few words, for a cell of a table."""
        first_share, other = self.shares
        if self.kind == "company":
            return f"often {self.occasion} ({first_share.count:,} of {first_share.total:,})"
        return f"{self.occasion} ({first_share} against {other})"

    @property
    def occasion(self) -> str:
        """What the shares count, such as "smoker is yes" or "with bread or jam"."""
        if self.across is not None:
            return f"{self.across.column} is {level_list(self.column, self.across, self.levels)}"
        if self.kind == "together":
            return f"with {members(self.column, self.second)}"
        if self.levels == self.first:
            return "with another of them"
        return f"with {members(self.column, self.levels)}"


@dataclass(frozen=True)
class ShareFinding:
    """A claim together with `word`, the function that puts it into words."""

    word: Callable[[ShareClaim], str]
    claim: ShareClaim

    @property
    def text(self) -> str:
        return self.word(self.claim)

    def after(self, lead: str) -> "ShareFinding":
        """Return the same finding with `lead` in front of its text."""
        return replace(self, word=lambda claim: f"{lead} {self.word(claim)}")

    def restated(
        self, column: Any, first: Codes, second: Codes, levels: Codes
    ) -> "ShareFinding | None":
        """Return the finding with the figures of a copy to share, or None if they do
        not show it.
        """
        claim = replace(self.claim, column=column, first=first, second=second, levels=levels)
        if claim.across is not None:
            breakdown = next(b for b in column.facts.breakdowns if b.column == claim.across.column)
            marks = np.isin(np.arange(len(breakdown.levels)), levels)[:, None].astype(float)
            rows, is_known = _rows_at(column, breakdown, marks, (list(first), list(second)))
            first_share, other = (
                Share(int(rows[list(side)].sum()), int(column.counts[list(side)].sum()))
                for side in (first, second)
            )
            claim = replace(claim, across=breakdown, shares=(first_share, other))
            return replace(self, claim=claim) if is_known[0] and claim.estimate > 0 else None
        is_shown = claim.kind != "together" or second[0] in column.partners(first[0])
        return replace(self, claim=claim) if is_shown else None

    def evidence(self) -> tuple[pd.DataFrame, str]:
        """Return the table of counts behind the finding, and a note on what they are."""
        claim, column = self.claim, self.claim.column
        sides = [members(column, side) for side in (claim.first, claim.second)]
        unit, note = {
            "share": ("rows", "Counts of the table's rows."),
            "together": ("baskets", "An item counts once in a basket."),
            "company": ("items", "Found with means in more baskets than chance would give."),
        }[claim.kind]
        if claim.kind == "together":
            sides = [f"with {sides[0]}", f"without {sides[0]}"]
        cells = [
            [side, f"{share.total:,}", f"{share.count:,} ({share})"]
            for side, share in zip(sides, claim.shares, strict=True)
        ]
        return pd.DataFrame(cells, columns=["", unit, f"of those, {claim.occasion}"]), note

    def as_json(self) -> dict[str, Any]:
        claim, labels = self.claim, self.claim.column.labels
        reach = significance.INTERVAL * claim.error
        return {
            "kind": claim.kind,
            "text": self.text,
            "categories": [labels[code] for code in claim.first],
            "against": [labels[code] for code in claim.second],
            "class": None,
            "across": claim.across and claim.across.column,
            "levels": [
                (claim.across.levels if claim.across else labels)[level] for level in claim.levels
            ],
            "estimate": claim.estimate,
            "low": max(-1.0, claim.estimate - reach),
            "high": min(1.0, claim.estimate + reach),
            "rows": int(claim.column.counts[[*claim.first, *claim.second]].sum()),
        }


def _level_sets(breakdown: Breakdown) -> np.ndarray:
    """Return the sets of levels to try, as indicators of the shape (n_levels, n_sets).

    They are each level alone and, if the levels are ordered, the stretches at either end.
    """
    n = len(breakdown.levels)
    alone = np.eye(n)
    if not breakdown.ordered or n < 3:
        return alone
    ends = np.triu(np.ones((n, n)))[:, 1:-1]
    return np.hstack([alone, ends, ends[::-1]])


def _rows_at(
    column: CooccurrenceColumn, breakdown: Breakdown, sets: np.ndarray, sides: tuple[list[int], ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each category's rows at each set of levels, and whether both sides' shares
    are known.
    """
    cells = column.arrays.cell_rows[:, column.facts.level_places[breakdown.column]]
    counts = column.counts
    in_doubt = (np.isnan(cells) @ sets > 0) * (counts - np.nansum(cells, axis=1))[:, None]
    is_known = [in_doubt[side].sum(axis=0) <= MAX_HIDDEN * counts[side].sum() for side in sides]
    return np.nan_to_num(cells) @ sets, np.all(is_known, axis=0)


def _share_claims(column: CooccurrenceColumn, first: Codes, second: Codes) -> Iterator[ShareClaim]:
    """Yield each other column's widest gap, if a z-test of the two proportions passes."""
    sides, counts = (list(first), list(second)), column.counts
    n, n_smaller = int(np.sum(~column.rare)), min(map(len, sides))
    log_n_picked = significance.log_n_sets(max(n, 2 * n_smaller), n_smaller)
    voters = [code for code in first if not column.rare[code]] or list(first)
    for breakdown in column.facts.breakdowns:
        sets = _level_sets(breakdown)
        rows, is_known = _rows_at(column, breakdown, sets, sides)
        totals = [int(counts[side].sum()) for side in sides]
        first_rows, second_rows = (rows[side].sum(axis=0) for side in sides)
        holds = np.mean(rows[voters] / counts[voters, None] > second_rows / totals[1], axis=0)
        gaps = first_rows / totals[0] - second_rows / totals[1]
        gaps *= (
            is_known
            & (holds >= significance.MIN_SHARE_OF_CATEGORIES)
            & (first_rows >= significance.FEWEST_ROWS)
        )
        # A few levels that say nearly as much make the plainer sentence.
        best = int(np.argmax(gaps * 0.95 ** sets.sum(axis=0)))
        shares = Share(int(first_rows[best]), totals[0]), Share(int(second_rows[best]), totals[1])
        levels = tuple(np.flatnonzero(sets[:, best]).tolist())
        claim = ShareClaim("share", column, first, second, shares, breakdown, levels)
        n_looked_at = sets.shape[1] * len(column.facts.breakdowns)
        is_clear = significance.is_beyond_chance(
            claim.estimate / claim.error, 2, n_looked_at, log_n_sets=log_n_picked
        )
        if gaps[best] > 0 and is_clear and claim.matters:
            yield claim


def shares(column: CooccurrenceColumn, first: Codes, second: Codes) -> list[ShareClaim]:
    """Return, for each other column, the levels where the first side's share most exceeds the
    second's.

    The widest gap comes first. For the Bonferroni correction, the sides count as picked from all
    the sets of their size.
    """
    has_rows = all(
        column.counts[list(side)].sum() >= significance.FEWEST_ROWS
        and not column.arrays.clusters[list(side)].sum() < MIN_CLUSTERS_TO_PLACE
        for side in (first, second)
    )
    claims = _share_claims(column, first, second) if has_rows else ()
    return sorted(claims, key=lambda claim: (claim.is_dull, -claim.estimate))


def together(column: BasketColumn, code: int) -> list[ShareClaim]:
    """Return a claim for each item that is often in the same basket as this one.

    Training has already tested every pair, but the plain shares must show the association too.
    """
    claims, baskets = [], column.arrays.baskets
    for partner, n_both in column.partners(code).items() if column.is_readable else ():
        with_item = Share(n_both, int(baskets[code]))
        without_item = Share(int(baskets[partner]) - n_both, column.n_baskets - with_item.total)
        claim = ShareClaim("together", column, (code,), (partner,), (with_item, without_item))
        claims += [claim] if without_item.total and claim.matters else []
    return claims


def common_partner(column: BasketColumn, first: Codes, second: Codes) -> list[ShareClaim]:
    """Return at most one claim, on a partner that most of the first side has and few of the second.

    Failing that, the claim is that the first side's items are partners of each other. Each item's
    partners have already passed the significance test.
    """
    sides = [[code for code in side if not column.rare[code]] for side in (first, second)]
    if not (column.is_readable and all(sides)):
        return []
    listed = np.where(np.isfinite(column.arrays.partner_baskets), column.arrays.partners, np.nan)
    first_partners = listed[sides[0]]
    commonest = Counter(
        first_partners[np.isfinite(first_partners)].astype(int).tolist()
    ).most_common(MAX_PARTNERS_NAMED)
    claims = []
    for partners in (*((code,) for code, _ in commonest), first):
        one, other = (
            Share(int(np.isin(listed[s], partners).any(axis=1).sum()), len(s)) for s in sides
        )
        if (
            one.value >= significance.MIN_SHARE_OF_CATEGORIES
            and other.value <= 1 - significance.MIN_SHARE_OF_CATEGORIES
        ):
            claims.append(
                ShareClaim("company", column, first, second, (one, other), None, partners)
            )
    return claims[:1]


def finding_of(
    claim: ShareClaim, subject: str | None = None, against: str = "the rest"
) -> ShareFinding:
    """Return a claim as a finding, whose sentence calls the sides `subject` and `against`."""
    subject = subject or members(claim.column, claim.first)
    return ShareFinding(partial(_sentence, subject=subject, against=against), claim)


def _sentence(claim: ShareClaim, subject: str, against: str) -> str:
    share, other = claim.shares
    if claim.kind == "together":
        partner = members(claim.column, claim.second)
        text = (
            f"{partner} is in {share} of the baskets with {subject}, against {other} of the rest."
        )
    elif claim.kind == "company":
        count = f"{share.count:,} of {share.total:,} are"
        if share.count == share.total:
            count = {1: "it is", 2: "both are"}.get(share.total, f"all {share.total:,} are")
        text = f"{count} often found {claim.occasion}."
        text = text[0].upper() + text[1:] if subject == THESE else f"{subject}: {text}"
    else:
        text = f"For {subject}, {claim.occasion} in {share} of rows, against {other} for {against}."
    return text
