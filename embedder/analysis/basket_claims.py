"""Tests and words what may be said about the items of baskets.

Every claim here compares two shares, so that a cross-table of the baskets reproduces it.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, permutations
from typing import Any, Literal

import numpy as np
import pandas as pd

from embedder.analysis import figure_text, small_charts
from embedder.analysis.claim_text import members
from embedder.analysis.claims import Codes, rest_of
from embedder.analysis.statements import THESE, Worded
from embedder.base.text import capitalised
from embedder.runs import DEFAULT_VIEW, BasketColumn
from embedder.runs.stored_findings import SmallChart
from embedder.stats import significance
from embedder.stats.standard_errors import share_variance

MAX_PARTNERS_NAMED = 3
N_PAIRS = 2
# Sentences are about the frequent items, which a reader knows and whose places are surest.
N_FREQUENT = 200


@dataclass(frozen=True)
class Share:
    """A proportion, kept as a count out of a total."""

    count: int
    total: int

    @property
    def value(self) -> float:
        return self.count / self.total

    def __str__(self) -> str:
        return figure_text.percent(self.value)


@dataclass(frozen=True, eq=False)
class BasketClaim:
    """A statement that two shares differ, as data.

    `shares` has the first side's and then the second's. What they count depends on `kind`:

    - together: of the baskets with the first item, and of the other baskets, those with the second.
    - company: of their items, those that are found with one of the items in `levels`.
    """

    kind: Literal["together", "company"]
    column: BasketColumn
    first: Codes
    second: Codes
    shares: tuple[Share, Share]
    levels: Codes = ()

    @property
    def estimate(self) -> float:
        return self.shares[0].value - self.shares[1].value

    @property
    def error(self) -> float:
        return math.sqrt(sum(share_variance(share.value, share.total) for share in self.shares))

    @property
    def in_brief(self) -> str:
        """The claim in a few words, for a cell of a table."""
        return f"often {self.occasion} ({self.shares[0].count:,} of {self.shares[0].total:,})"

    @property
    def occasion(self) -> str:
        """What the shares count, such as "with bread or jam"."""
        if self.kind == "together":
            return f"with {members(self.column, self.second)}"
        if self.levels == self.first:
            return "with another of them"
        return f"with {members(self.column, self.levels)}"

    def worded(self, subject: str | None = None) -> "BasketFinding":
        """Return the claim as a finding, whose sentence calls the first side `subject`."""
        subject = subject or members(self.column, self.first)
        return BasketFinding(partial(_sentence, subject=subject), self)


@dataclass(frozen=True)
class BasketFinding(Worded[BasketClaim]):
    def restated(
        self, column: Any, first: Codes, second: Codes, levels: Codes
    ) -> "BasketFinding | None":
        """Return the finding as a copy to share has it, or None if the copy lacks the pair."""
        claim = replace(self.claim, column=column, first=first, second=second, levels=levels)
        is_shown = claim.kind != "together" or second[0] in column.partners(first[0])
        return replace(self, claim=claim) if is_shown else None

    def evidence(self) -> tuple[pd.DataFrame, str]:
        """Return the table of counts behind the finding, and a note on what they are."""
        claim, column = self.claim, self.claim.column
        sides = [members(column, side) for side in (claim.first, claim.second)]
        unit, note = {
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

    def chart(self) -> SmallChart:
        claim = self.claim
        first = members(claim.column, claim.first)
        labels = [f"with {first}", "without"] if claim.kind == "together" else [first, "the rest"]
        values = np.array([share.value for share in claim.shares])
        return small_charts.bars(claim.occasion, labels, values, is_share=True, marked=[0])

    def as_json(self) -> dict[str, Any]:
        claim, labels = self.claim, self.claim.column.labels
        reach = significance.INTERVAL * claim.error
        return {
            "kind": claim.kind,
            "text": self.text,
            "categories": [labels[code] for code in claim.first],
            "against": [labels[code] for code in claim.second],
            "class": None,
            "across": None,
            "levels": [labels[level] for level in claim.levels],
            "estimate": claim.estimate,
            "low": max(-1.0, claim.estimate - reach),
            "high": min(1.0, claim.estimate + reach),
            "rows": int(claim.column.counts[[*claim.first, *claim.second]].sum()),
        }


def together(column: BasketColumn, code: int) -> list[BasketClaim]:
    """Return a claim for each item that is often in the same basket as this one.

    Training has already tested every pair, but the plain shares must show the association too.
    """
    claims, baskets = [], column.arrays.baskets
    for partner, n_both in column.partners(code).items() if column.is_readable else ():
        with_item = Share(n_both, int(baskets[code]))
        without_item = Share(int(baskets[partner]) - n_both, column.n_baskets - with_item.total)
        claim = BasketClaim("together", column, (code,), (partner,), (with_item, without_item))
        if without_item.total and significance.odds_matter(with_item.value, without_item.value):
            claims.append(claim)
    return claims


def common_partner(column: BasketColumn, first: Codes, second: Codes) -> list[BasketClaim]:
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
            claims.append(BasketClaim("company", column, first, second, (one, other), partners))
    return claims[:1]


def compared(column: BasketColumn, first: int, second: int) -> list[BasketFinding]:
    """Return findings on the surest partners of each item that the other item lacks."""
    distinct = []
    for one, other in permutations((first, second)):
        theirs = column.partners(other)
        distinct += [c for c in together(column, one) if c.second[0] not in theirs][:N_PAIRS]
    return [claim.worded() for claim in distinct]


def _most_alike(column: BasketColumn, codes: np.ndarray) -> list[BasketFinding]:
    """Return a finding on the nearest two items that are not partners, which only a map shows."""
    from scipy.spatial.distance import pdist

    pairs = list(combinations(codes.tolist(), 2))
    distances = pdist(column.vectors(DEFAULT_VIEW)[codes])
    for position in np.argsort(distances, kind="stable")[:N_FREQUENT]:
        one, other = pair = pairs[position]
        if other not in column.partners(one) and one not in column.partners(other):
            for claim in common_partner(column, pair, rest_of(column, pair)):
                return [claim.worded(f"{members(column, pair)} are alike")]
    return []


def _most_together(column: BasketColumn, codes: np.ndarray) -> list[BasketFinding]:
    """Return findings on the pairs that most clearly share baskets, with no item named twice."""
    every = [claim for code in codes.tolist() for claim in together(column, code)[:1]]
    chosen: list[BasketClaim] = []
    for claim in sorted(every, key=lambda claim: -claim.estimate / claim.error):
        named = {code for other in chosen for code in other.first + other.second}
        if len(chosen) < N_PAIRS and named.isdisjoint(claim.first + claim.second):
            chosen.append(claim)
    return [claim.worded() for claim in chosen]


def pair_findings(column: BasketColumn) -> list[BasketFinding]:
    """Return findings on frequent items: two that are alike, and some that go together."""
    frequent = np.argsort(-column.cases, kind="stable")[:N_FREQUENT]
    frequent = frequent[~column.rare[frequent]]
    return [*_most_alike(column, frequent), *_most_together(column, frequent)]


def _sentence(claim: BasketClaim, subject: str) -> str:
    share, other = claim.shares
    if claim.kind == "together":
        partner = members(claim.column, claim.second)
        return (
            f"{partner} is in {share} of the baskets with {subject}, against {other} of the rest."
        )
    count = f"{share.count:,} of {share.total:,} are"
    if share.count == share.total:
        count = {1: "it is", 2: "both are"}.get(share.total, f"all {share.total:,} are")
    text = f"{count} often found {claim.occasion}."
    return capitalised(text) if subject == THESE else f"{subject}: {text}"
