"""What may be said of categories' company, as claims that have passed the gate, and their words.

Every such claim sets one share against another, so a cross-table of the rows reproduces it.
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
from embedder.runs.manifest import Breakdown
from embedder.stats import significance

# In a copy to share, a share is told only if hidden cells could hardly move it.
MAX_HIDDEN = 0.005
MAX_PARTNERS_NAMED = 3
# The subject of a sentence that stands under a list of its categories.
THESE = "these"


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    @property
    def value(self) -> float:
        return self.count / self.total

    @property
    def variance(self) -> float:
        """With two imagined cases of each kind, so that 0 of 5 is not sure (Agresti and Coull)."""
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
    """`shares` are the first side's and then the second's:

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
        return float(np.sqrt(sum(share.variance for share in self.shares)))

    @property
    def matters(self) -> bool:
        own, other = (share.value for share in self.shares)
        least_ratio = math.exp(significance.LEAST_GAPS["logit"])
        return own > other and own * (1 - other) >= least_ratio * other * (1 - own)

    @property
    def is_dull(self) -> bool:
        """That one column repeats another, or is blank, is the last thing worth saying."""
        levels = [self.across.levels[at] for at in self.levels] if self.across else []
        return self.kind == "share" and (self.estimate == 1 or levels == ["(blank)"])

    @property
    def in_brief(self) -> str:
        own, other = self.shares
        if self.kind == "company":
            return f"often {self.occasion} ({own.count:,} of {own.total:,})"
        return f"{self.occasion} ({own} against {other})"

    @property
    def occasion(self) -> str:
        """Such as "smoker is yes", or "with bread or jam"."""
        if self.across is not None:
            return f"{self.across.column} is {level_list(self.column, self.across, self.levels)}"
        if self.kind == "together":
            return f"with {members(self.column, self.second)}"
        if self.levels == self.first:
            return "with another of them"
        return f"with {members(self.column, self.levels)}"


@dataclass(frozen=True)
class ShareFinding:
    """A claim, and how to `word` it."""

    word: Callable[[ShareClaim], str]
    claim: ShareClaim

    @property
    def text(self) -> str:
        return self.word(self.claim)

    def after(self, lead: str) -> "ShareFinding":
        return replace(self, word=lambda claim: f"{lead} {self.word(claim)}")

    def restated(
        self, column: Any, first: Codes, second: Codes, levels: Codes
    ) -> "ShareFinding | None":
        claim = replace(self.claim, column=column, first=first, second=second, levels=levels)
        if claim.across is not None:
            about = next(b for b in column.facts.breakdowns if b.column == claim.across.column)
            marks = np.isin(np.arange(len(about.levels)), levels)[:, None].astype(float)
            rows, is_known = _rows_at(column, about, marks, (list(first), list(second)))
            own, other = (
                Share(int(rows[list(side)].sum()), int(column.counts[list(side)].sum()))
                for side in (first, second)
            )
            claim = replace(claim, across=about, shares=(own, other))
            return replace(self, claim=claim) if is_known[0] and claim.estimate > 0 else None
        is_shown = claim.kind != "together" or second[0] in column.partners(first[0])
        return replace(self, claim=claim) if is_shown else None

    def evidence(self) -> tuple[pd.DataFrame, str]:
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
                (claim.across.levels if claim.across else labels)[at] for at in claim.levels
            ],
            "estimate": claim.estimate,
            "low": claim.estimate - reach,
            "high": claim.estimate + reach,
            "rows": int(claim.column.counts[[*claim.first, *claim.second]].sum()),
        }


def _level_sets(about: Breakdown) -> np.ndarray:
    """(n_levels, n_sets): each level alone and, where they are in order, the ends of the range."""
    n = len(about.levels)
    alone = np.eye(n)
    if not about.ordered or n < 3:
        return alone
    ends = np.triu(np.ones((n, n)))[:, 1:-1]
    return np.hstack([alone, ends, ends[::-1]])


def _rows_at(
    column: CooccurrenceColumn, about: Breakdown, sets: np.ndarray, sides: tuple[list[int], ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Each category's rows at each set of levels, and whether both sides' shares are known."""
    cells, counts = (
        column.arrays.cell_rows[:, column.facts.level_places[about.column]],
        column.counts,
    )
    in_doubt = (np.isnan(cells) @ sets > 0) * (counts - np.nansum(cells, axis=1))[:, None]
    is_known = [in_doubt[side].sum(axis=0) <= MAX_HIDDEN * counts[side].sum() for side in sides]
    return np.nan_to_num(cells) @ sets, np.all(is_known, axis=0)


def _share_claims(column: CooccurrenceColumn, first: Codes, second: Codes) -> Iterator[ShareClaim]:
    sides, counts = (list(first), list(second)), column.counts
    n, n_smaller = int(np.sum(~column.rare)), min(map(len, sides))
    log_n_picked = significance.log_n_sets(max(n, 2 * n_smaller), n_smaller)
    voters = [code for code in first if not column.rare[code]] or list(first)
    for about in column.facts.breakdowns:
        sets = _level_sets(about)
        rows, is_known = _rows_at(column, about, sets, sides)
        totals = [int(counts[side].sum()) for side in sides]
        own, other = (rows[side].sum(axis=0) for side in sides)
        holds = np.mean(rows[voters] / counts[voters, None] > other / totals[1], axis=0)
        gaps = own / totals[0] - other / totals[1]
        gaps *= is_known & (holds >= significance.MOST_MEMBERS) & (own >= significance.FEWEST_ROWS)
        # A few levels that say nearly as much make the plainer sentence.
        at = int(np.argmax(gaps * 0.95 ** sets.sum(axis=0)))
        shares = Share(int(own[at]), totals[0]), Share(int(other[at]), totals[1])
        claim = ShareClaim(
            "share",
            column,
            first,
            second,
            shares,
            about,
            tuple(np.flatnonzero(sets[:, at]).tolist()),
        )
        n_looked_at = sets.shape[1] * len(column.facts.breakdowns)
        is_clear = significance.is_beyond_chance(
            claim.estimate / claim.error, 2, n_looked_at, log_n_sets=log_n_picked
        )
        if gaps[at] > 0 and is_clear and claim.matters:
            yield claim


def shares(column: CooccurrenceColumn, first: Codes, second: Codes) -> list[ShareClaim]:
    """For each other column, where the first side has most rows beyond the second. The widest gap
    comes first. The two sides count as picked from all sets of their size."""
    found = _share_claims(column, first, second) if first and second else ()
    return sorted(found, key=lambda claim: (claim.is_dull, -claim.estimate))


def together(column: BasketColumn, code: int) -> list[ShareClaim]:
    """Training tested every pair. The plain shares must show it too."""
    found, baskets = [], column.arrays.baskets
    for partner, n_both in column.partners(code).items() if column.is_readable else ():
        own = Share(n_both, int(baskets[code]))
        other = Share(int(baskets[partner]) - n_both, column.n_baskets - own.total)
        claim = ShareClaim("together", column, (code,), (partner,), (own, other))
        found += [claim] if other.total and claim.matters else []
    return found


def company(column: BasketColumn, first: Codes, second: Codes) -> list[ShareClaim]:
    """A partner that most of the first side's items have and few of the second's, or else that
    they have each other. Each item's partners have passed the gate already."""
    sides = [[code for code in side if not column.rare[code]] for side in (first, second)]
    if not (column.is_readable and all(sides)):
        return []
    listed = np.where(np.isfinite(column.arrays.partner_baskets), column.arrays.partners, np.nan)
    own = listed[sides[0]]
    commonest = Counter(own[np.isfinite(own)].astype(int).tolist()).most_common(MAX_PARTNERS_NAMED)
    found = []
    for partners in (*((code,) for code, _ in commonest), first):
        one, other = (
            Share(int(np.isin(listed[s], partners).any(axis=1).sum()), len(s)) for s in sides
        )
        if one.value >= significance.MOST_MEMBERS and other.value <= 1 - significance.MOST_MEMBERS:
            found.append(ShareClaim("company", column, first, second, (one, other), None, partners))
    return found[:1]


def told(claim: ShareClaim, subject: str | None = None, against: str = "the rest") -> ShareFinding:
    subject = subject or members(claim.column, claim.first)
    return ShareFinding(partial(_sentence, subject=subject, against=against), claim)


def _sentence(claim: ShareClaim, subject: str, against: str) -> str:
    own, other = claim.shares
    if claim.kind == "together":
        partner = members(claim.column, claim.second)
        text = f"{partner} is in {own} of the baskets with {subject}, against {other} of the rest."
    elif claim.kind == "company":
        count = f"{own.count:,} of {own.total:,} are"
        if own.count == own.total:
            count = {1: "it is", 2: "both are"}.get(own.total, f"all {own.total:,} are")
        text = f"{count} often found {claim.occasion}."
        text = text[0].upper() + text[1:] if subject == THESE else f"{subject}: {text}"
    else:
        text = f"For {subject}, {claim.occasion} in {own} of rows, against {other} for {against}."
    return text
