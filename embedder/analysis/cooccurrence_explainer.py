"""Implements the interface of `explainer.py` for a run that has no target."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd

from embedder.analysis import cooccurrence_claims as claims
from embedder.analysis import figure_text, verdicts
from embedder.analysis.claim_text import members
from embedder.analysis.claims import Codes
from embedder.analysis.cooccurrence_claims import ShareClaim, ShareFinding, finding_of
from embedder.analysis.explainer import ColumnExplainer, Group, RunExplainer
from embedder.analysis.findings import grouping_sentence
from embedder.analysis.groups import column_groups
from embedder.analysis.summary import MAX_COLUMNS, within_limits
from embedder.analysis.verdicts import Verdict
from embedder.runs import DEFAULT_VIEW, BasketColumn, CooccurrenceColumn, CooccurrenceRun, View

N_SINGLED_OUT = 2
N_TRIED = 5
# Sentences are about the frequent items, which a reader knows and whose places are surest.
N_FREQUENT = 200


@dataclass(frozen=True)
class CooccurrenceExplainer(ColumnExplainer):
    """Describes a column by what its categories occur with."""

    column: CooccurrenceColumn

    @abstractmethod
    def apart(self, first: Codes, second: Codes) -> list[ShareClaim]:
        """Return the claims that set the first categories apart from the second, the clearest
        first.
        """

    @abstractmethod
    def singled_out(self) -> list[ShareFinding]:
        """Return the findings on single categories and on pairs."""

    @abstractmethod
    def compared(self, first: int, second: int) -> list[ShareFinding]:
        """Return the findings on two categories that a person chose."""

    @abstractmethod
    def name_for(self, codes: Codes) -> str:
        """Return a name for a segment of these categories, or nothing if nothing sets it apart."""

    @abstractmethod
    def alike(self) -> str:
        """Return a phrase for what similar categories have in common."""

    @abstractmethod
    def what_it_shows(self) -> str:
        """Return the clause of the verdict that says what structure the column has."""

    def rest(self, codes: Sequence[int]) -> Codes:
        """Return the codes of all the other categories."""
        return tuple(np.setdiff1d(np.arange(len(self.column)), codes).tolist())

    def verdict(self, view: View) -> Verdict:
        column, cases = self.column, f"{self.column.case_noun}s"
        figures = f"Signal: {column.facts.signal}."
        if (kept := column.facts.replication[DEFAULT_VIEW]) is not None:
            figures += f" Nearest neighbours kept: about {kept:.0%} on other {cases}."
        if not column.is_readable:
            does = f"{column.name} shows no more structure than shuffled {cases} would."
            return Verdict("bad", does, "Do not read this map.", figures)
        is_firm, is_pair = column.facts.signal == "strong", len(column) < 3
        doubt = "" if is_firm else ", though the evidence is thin"
        does = f"{self.what_it_shows()}{doubt}."
        is_good = is_firm and (is_pair or (kept or 0) >= verdicts.STABLE)
        trust = "" if is_pair else verdicts.trust_in(kept, cases)
        return Verdict("good" if is_good else "caution", does, trust, figures)

    def in_brief(self) -> str:
        is_firm = self.column.facts.signal == "strong"
        return verdicts.with_trust_in_brief(
            self.column, "Clear structure" if is_firm else "Some structure"
        )

    def warning(self) -> str:
        text = f"Do not read this: shuffled {self.column.case_noun}s would show as much."
        return "" if self.column.is_readable else text

    def cautions(self) -> list[str]:
        return [*verdicts.twin_cautions(self.column), *verdicts.rarity_cautions(self.column)]

    def title(self, view: View) -> str:
        return f"{self.column.name}, by the company in its {self.column.case_noun}s"

    def meaning(self, view: View) -> str:
        return f"Close means {self.alike()}. Distances have no unit."

    def _distinct_groups(self) -> list[Codes]:
        """Return the map's groups, or an empty list unless every two differ significantly."""
        groups = column_groups(self.column, DEFAULT_VIEW)
        sets = [
            tuple(np.flatnonzero(groups == group).tolist()) for group in range(groups.max() + 1)
        ]
        differ = all(self.apart(a, b) or self.apart(b, a) for a, b in combinations(sets, 2))
        return sets if differ else []

    def groups(self, view: View) -> list[Group]:
        return [
            Group(
                f"Group {number}",
                len(codes),
                members(self.column, codes),
                [
                    finding_of(claim, claims.THESE)
                    for claim in self.apart(codes, self.rest(codes))[:3]
                ],
            )
            for number, codes in enumerate(self._distinct_groups(), start=1)
        ]

    def no_groups(self) -> str:
        return self.warning() or "No clear groups: the categories shade into one another."

    def tested_findings(self, view: View) -> list[ShareFinding]:
        if not self.column.is_readable:
            return []
        # Blanks that stand apart from the answers are no finding.
        groups = [
            codes for codes in self._distinct_groups() if codes != (self.column.categories.blank,)
        ]
        groups = groups if len(groups) > 1 else []
        best = (claim for codes in groups for claim in self.apart(codes, self.rest(codes))[:1])
        findings = [
            finding_of(c) for c in sorted(best, key=lambda claim: -claim.estimate)[:N_SINGLED_OUT]
        ]
        if findings:
            lead = grouping_sentence(self.column, groups)
            findings[0] = findings[0].after(lead)
        covered = {each.claim.first for each in findings}
        return findings + [each for each in self.singled_out() if each.claim.first not in covered]

    def distance_unit(self, view: View) -> str:
        return ""

    def in_units(self, view: View, distances: np.ndarray) -> np.ndarray:
        return distances

    def distance_text(self, view: View, distance: float) -> str:
        return figure_text.number(distance)

    def colourings(self) -> dict[str, pd.Series]:
        return {}

    def usual_colour(self) -> str:
        return "rows"

    def figure_table(self, *, as_text: bool = False) -> pd.DataFrame:
        return pd.DataFrame(index=range(len(self.column)))

    def figures_meaning(self) -> str:
        return f"Alike means {self.alike()}."

    def is_ranked(self, view: View) -> bool:
        return False

    def held_equal(self) -> tuple[str, ...]:
        return ()

    def as_json(self) -> dict[str, Any]:
        unknown = dict.fromkeys(("association", "verdict", "stability", "importance"))
        return unknown | {"held_equal": []}


class RowsExplainer(CooccurrenceExplainer):
    """Describes a column by the values that the other columns have in its categories' rows."""

    def apart(self, first: Codes, second: Codes) -> list[ShareClaim]:
        return claims.shares(self.column, first, second)

    def singled_out(self) -> list[ShareFinding]:
        """Return findings on the categories that account for most of the map's spread."""
        column, vectors = self.column, self.column.vectors_with_neutral(DEFAULT_VIEW)
        spread = column.counts * np.sum((vectors[:-1] - vectors[-1]) ** 2, axis=1)
        ranked = [c for c in np.argsort(-spread).tolist() if c != column.categories.blank]
        codes = ranked[: min(N_TRIED, len(column) - 1)]
        findings = [
            finding_of(c) for code in codes for c in self.apart((code,), self.rest([code]))[:1]
        ]
        return findings[:N_SINGLED_OUT]

    def name_for(self, codes: Codes) -> str:
        clearest = self.apart(codes, self.rest(codes))[:2]
        occasions = ", ".join(figure_text.shortened(claim.occasion, 45) for claim in clearest)
        return f"more often: {occasions}" if clearest else ""

    def compared(self, first: int, second: int) -> list[ShareFinding]:
        claims_of = (
            self.apart((one,), (other,))[:2] for one, other in permutations((first, second))
        )
        return [
            finding_of(claim, against=members(self.column, claim.second))
            for one_way in claims_of
            for claim in one_way
        ]

    def _other_columns_text(self) -> str:
        return figure_text.some([breakdown.column for breakdown in self.column.facts.breakdowns])

    def alike(self) -> str:
        return f"that their rows look alike in {self._other_columns_text() or 'the other columns'}"

    def what_it_shows(self) -> str:
        others = self._other_columns_text() or "other columns"
        return f"{self.column.name} goes with {others}, beyond chance"


@dataclass(frozen=True)
class BasketExplainer(CooccurrenceExplainer):
    """Describes items by the other items in their baskets."""

    column: BasketColumn

    def apart(self, first: Codes, second: Codes) -> list[ShareClaim]:
        return claims.common_partner(self.column, first, second)

    def singled_out(self) -> list[ShareFinding]:
        frequent = np.argsort(-self.column.cases, kind="stable")[:N_FREQUENT]
        frequent = frequent[~self.column.rare[frequent]]
        return [*self._most_alike(frequent), *self._most_together(frequent)]

    def compared(self, first: int, second: int) -> list[ShareFinding]:
        """Return findings on the surest partners of each item that the other item lacks."""
        distinct = []
        for one, other in permutations((first, second)):
            theirs = self.column.partners(other)
            distinct += [c for c in claims.together(self.column, one) if c.second[0] not in theirs][
                :2
            ]
        return list(map(finding_of, distinct))

    def _most_alike(self, codes: np.ndarray) -> list[ShareFinding]:
        """Return a finding on the nearest two items that are not partners, since partners need no
        map.
        """
        from scipy.spatial.distance import pdist

        column, pairs = self.column, list(combinations(codes.tolist(), 2))
        distances = pdist(column.vectors(DEFAULT_VIEW)[codes])
        for position in np.argsort(distances, kind="stable")[:N_FREQUENT]:
            one, other = pair = pairs[position]
            if other not in column.partners(one) and one not in column.partners(other):
                for claim in self.apart(pair, self.rest(pair)):
                    return [finding_of(claim, f"{members(column, pair)} keep the same company")]
        return []

    def _most_together(self, codes: np.ndarray) -> list[ShareFinding]:
        """Return findings on the pairs that most clearly share baskets, with no item
        named twice.
        """
        every = [
            claim for code in codes.tolist() for claim in claims.together(self.column, code)[:1]
        ]
        findings: list[ShareFinding] = []
        for claim in sorted(every, key=lambda claim: -claim.estimate / claim.error):
            named = {
                code for finding in findings for code in finding.claim.first + finding.claim.second
            }
            if len(findings) < N_SINGLED_OUT and named.isdisjoint(claim.first + claim.second):
                findings.append(finding_of(claim))
        return findings

    def name_for(self, codes: Codes) -> str:
        """Name a segment after its most frequent items. That claims nothing, so it
        needs no test.
        """
        largest = sorted(codes, key=lambda code: -self.column.cases[code])[:2]
        names = members(self.column, tuple(largest))
        return f"like {names}" if len(codes) > 2 else names

    def alike(self) -> str:
        return "being found with the same other items, whether or not with each other"

    def what_it_shows(self) -> str:
        return f"{self.column.name} has more structure than shuffled baskets would"

    def figure_table(self, *, as_text: bool = False) -> pd.DataFrame:
        baskets = pd.Series(self.column.arrays.baskets, dtype=np.int64)
        return pd.DataFrame({"baskets": baskets.map("{:,}".format) if as_text else baskets})


def cooccurrence_explainer_for(column: CooccurrenceColumn) -> CooccurrenceExplainer:
    return BasketExplainer(column) if isinstance(column, BasketColumn) else RowsExplainer(column)


@dataclass(frozen=True)
class CooccurrenceRunExplainer(RunExplainer):
    """Describes a run that has no target, and so no score."""

    run: CooccurrenceRun

    def summary_of(self, names: list[str]) -> list[ShareFinding]:
        """Return each column's first finding and then its others, repeating no subject or pair of
        columns.
        """
        names = names[:MAX_COLUMNS]
        every = [
            cooccurrence_explainer_for(self.run.embedded[name]).tested_findings(DEFAULT_VIEW)
            for name in names
        ]
        ranked = sorted(
            (rank, place, finding)
            for place, findings in enumerate(every)
            for rank, finding in enumerate(findings)
        )
        chosen: list[ShareFinding] = []
        covered: set[object] = set()
        for *_, finding in ranked:
            claim, name = finding.claim, finding.claim.column.name
            topics: set[object] = {(claim.kind, members(claim.column, claim.first))}
            if claim.across is not None:
                topics.add((min(name, claim.across.column), max(name, claim.across.column)))
            if covered.isdisjoint(topics):
                is_clear = len(names) == 1 or finding.text.startswith((name, f"For {name} "))
                chosen.append(finding if is_clear else finding.after(f"{name}:"))
            covered |= topics
        return within_limits(chosen)

    def silence(self) -> str:
        return "No category's company differs from the others' by more than chance would make it."

    def premise(self) -> str:
        alike = (
            "are found with the same other items"
            if self.run.manifest.n_baskets
            else "have rows that look alike in the other columns"
        )
        return (
            f"Each map shows the categories of one column. Those that lie close together {alike}."
        )

    def reminder(self) -> str:
        return self.premise()

    def score(self) -> str:
        manifest = self.run.manifest
        counted = (
            f"{manifest.n_baskets:,} baskets" if manifest.n_baskets else f"{manifest.n_rows:,} rows"
        )
        return f"There is no target, and so no score. The maps come from counts of {counted}."

    def score_rows(self) -> list[tuple[str, float, float | None]]:
        return []

    def settings(self) -> dict[str, str]:
        manifest = self.run.manifest
        named = {
            "Target": "none",
            "Basket": manifest.roles.basket,
            "Categorical": ", ".join(self.run.columns),
            "Numeric": ", ".join(manifest.roles.numeric),
            "Seed": str(manifest.settings.seed),
        }
        return {name: value for name, value in named.items() if value}

    def levels(self, names: Sequence[str], *, brief: bool = False) -> str:
        return ""

    def remarks(self) -> list[str]:
        return [self.premise()]

    def as_json(self) -> dict[str, Any]:
        basket = {"basket": self.run.manifest.roles.basket, "baskets": self.run.manifest.n_baskets}
        return {"target": None, "metrics": {}, "baseline": {}, "beats_guessing": None} | basket
