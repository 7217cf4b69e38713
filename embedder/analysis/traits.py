"""Tests and words how the rows of some categories differ from those of others, in other columns.

A trait compares two plain means or two shares, so that a pivot table reproduces it. A number is
tested on its normal scores, which a few extreme values cannot move far.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from embedder.analysis import figure_text, small_charts
from embedder.analysis.claim_text import members
from embedder.analysis.claims import Codes
from embedder.analysis.figure_text import NO, YES
from embedder.analysis.statements import Worded
from embedder.base.text import readable
from embedder.runs import Column
from embedder.runs.column import MIN_CLUSTERS_TO_PLACE
from embedder.runs.facts import Measure
from embedder.runs.stored_findings import SmallChart
from embedder.stats import significance
from embedder.stats.standard_errors import share_variance

# In standard deviations of a number's normal scores.
LEAST_GAP = 0.2
# A label this short, such as "RM", says nothing without its column's name.
SHORT_LABEL = 6
N_UNUSUAL = 4
LEVEL_DISCOUNT = 0.7
# Two figures that correlate so closely over the categories tell a reader the same thing.
REDUNDANT = 0.92


def level_text(column: Column, measure: Measure, level: int) -> str:
    """Return the display name of one level of another column."""
    label = measure.levels[level]
    return figure_text.shortened(column.known_names.get(measure.column, {}).get(label, label))


def figure_name(column: Column, measure: Measure, level: int = 0) -> str:
    """Return what a feature's figure is of: "Average sales" or "Contract is Two year"."""
    name = figure_text.shortened(readable(measure.column))
    return (
        f"{name} is {level_text(column, measure, level)}" if measure.levels else f"average {name}"
    )


@dataclass(frozen=True, eq=False)
class Trait:
    """A statement that two sets of categories differ in one other column, as data.

    `levels` has the one level that the first side has more often, and is empty for a number.
    """

    column: Column
    first: Codes
    second: Codes
    measure: Measure
    levels: Codes = ()

    @property
    def feature(self) -> int:
        return self.levels[0] if self.levels else 0

    @cached_property
    def values(self) -> tuple[float, float]:
        """Each side's plain mean, or its share of the level."""
        block = self.column.plain_means(self.measure)
        first, second = (block.mean_of(side)[self.feature] for side in (self.first, self.second))
        return float(first), float(second)

    @property
    def estimate(self) -> float:
        first, second = self.values
        return first - second

    @cached_property
    def size(self) -> float:
        """The gap in standard deviations, taking that of a share as a half."""
        block = self.column.blocks[self.measure]
        gap = (block.mean_of(self.first) - block.mean_of(self.second))[self.feature]
        return float(2 * gap if self.levels else gap)

    @property
    def prominence(self) -> float:
        """A score for choosing among traits. A mean is plainer than the share of one level."""
        return abs(self.size) * (LEVEL_DISCOUNT if self.levels else 1)

    @property
    def error(self) -> float:
        """The standard error of a gap in shares, or in normal scores."""
        block = self.column.blocks[self.measure]
        cases = [max(block.cases[list(side)].sum(), 1e-9) for side in (self.first, self.second)]
        if not self.levels:
            return math.sqrt(sum(1 / n for n in cases))
        return math.sqrt(sum(map(share_variance, self.values, cases)))

    @property
    def texts(self) -> list[str]:
        if self.levels:
            return list(map(figure_text.percent, self.values))
        if figure_text.are_years(self.measure.column, np.array(self.values)):
            return [f"{value:.0f}" for value in self.values]
        return list(map(figure_text.number, self.values))

    @property
    def phrase(self) -> str:
        """The trait as a part of a name, such as "higher price" or "Two year"."""
        name = figure_text.shortened(readable(self.measure.column), 28)
        if not self.levels:
            is_time = figure_text.are_years(self.measure.column, np.array(self.values))
            less, more = ("earlier", "later") if is_time else ("lower", "higher")
            return f"{more if self.size > 0 else less} {name}"
        level = level_text(self.column, self.measure, self.feature)
        if level.casefold() in YES + NO and len(self.measure.levels) == 2:
            state = re.sub("(?i)^is ", "", name)
            return (
                state if level.casefold() in YES else f"{'no' if state == name else 'not'} {state}"
            )
        return (
            f"{name} {level}" if len(level) <= SHORT_LABEL or figure_text.is_bare(level) else level
        )

    @property
    def in_brief(self) -> str:
        """The trait in a few words, for a cell of a table."""
        name = figure_name(self.column, self.measure, self.feature)
        return "{} ({} against {})".format(name, *self.texts)

    def worded(self, subject: str | None = None, against: str = "the rest") -> "TraitFinding":
        """Return the trait as a finding, whose sentence calls the sides by these names."""
        subject = subject or members(self.column, self.first)
        return TraitFinding(partial(_sentence, subject=subject, against=against), self)


def _sentence(trait: Trait, subject: str, against: str) -> str:
    name, (first, second) = figure_name(trait.column, trait.measure, trait.feature), trait.texts
    noun = "case" if trait.column.case_noun == "case" else "row"
    figure = f"in {first} of {noun}s" if trait.levels else f"is {first}"
    return f"For {subject}, {name} {figure}, against {second} for {against}."


@dataclass(frozen=True)
class TraitFinding(Worded[Trait]):
    def restated(
        self, column: Any, first: Codes, second: Codes, levels: Codes
    ) -> "TraitFinding | None":
        """Return the finding with the figures of a copy to share, or None if they lack it."""
        trait = self.claim
        labels = [trait.measure.levels[level] for level in trait.levels]
        for measure in column.facts.measures:
            if measure.column == trait.measure.column and set(labels) <= set(measure.levels):
                same = Trait(
                    column, first, second, measure, tuple(map(measure.levels.index, labels))
                )
                return replace(self, claim=same) if same.estimate * trait.estimate > 0 else None
        return None

    def evidence(self) -> tuple[pd.DataFrame, str]:
        trait, column = self.claim, self.claim.column
        cells = [
            [members(column, side), f"{column.counts[list(side)].sum():,}", text]
            for side, text in zip((trait.first, trait.second), trait.texts, strict=True)
        ]
        titles = ["", "rows", figure_name(column, trait.measure, trait.feature)]
        note = f"Rows with no {readable(trait.measure.column)} are left out of the figure."
        return pd.DataFrame(cells, columns=titles), note

    def chart(self) -> SmallChart:
        trait, column = self.claim, self.claim.column
        title = figure_name(column, trait.measure, trait.feature)
        values = column.plain_means(trait.measure).means[:, trait.feature]
        sides = trait.first, trait.second
        return small_charts.of_sides(column, title, values, sides, is_share=bool(trait.levels))

    def as_json(self) -> dict[str, Any]:
        trait, labels = self.claim, self.claim.column.labels
        reach = significance.INTERVAL * trait.error
        return {
            "kind": "share" if trait.levels else "mean",
            "text": self.text,
            "categories": [labels[code] for code in trait.first],
            "against": [labels[code] for code in trait.second],
            "class": None,
            "across": trait.measure.column,
            "levels": [trait.measure.levels[level] for level in trait.levels],
            "estimate": trait.estimate,
            "low": max(-1.0, trait.estimate - reach) if trait.levels else None,
            "high": min(1.0, trait.estimate + reach) if trait.levels else None,
            "rows": int(trait.column.counts[[*trait.first, *trait.second]].sum()),
        }


def _tested(column: Column, first: Codes, second: Codes, log_n_picked: float) -> Iterator[Trait]:
    """Yield each other column's widest gap, if it is significant and most members share it."""
    voters = [code for code in first if not column.rare[code]] or list(first)
    n_features = sum(block.means.shape[1] for block in column.blocks.values())
    for measure, block in column.profile.blocks.items():
        if not measure.is_related:
            continue
        other = block.mean_of(second)
        gaps = np.nan_to_num(block.mean_of(first) - other)
        signs = 1 if measure.levels else np.sign(gaps)
        holds = np.mean(signs * (block.means[voters] - other) > 0, axis=0)
        sizes = signs * gaps * (holds >= significance.MIN_SHARE_OF_CATEGORIES)
        if sizes.max() <= 0:
            continue
        trait = Trait(column, first, second, measure, (int(sizes.argmax()),)[: len(measure.levels)])
        matters = (
            significance.odds_matter(*trait.values)
            if measure.levels
            else sizes.max() >= LEAST_GAP and trait.estimate * trait.size > 0
        )
        z = sizes.max() / trait.error
        if matters and significance.is_beyond_chance(z, 2, n_features, log_n_sets=log_n_picked):
            yield trait


def traits(
    column: Column, first: Sequence[int], second: Sequence[int], *, is_picked: bool = True
) -> list[Trait]:
    """Return what sets the first categories apart from the second, the widest gap first.

    For the Bonferroni correction, sides that the rows suggested count as picked from all the sets
    of their size. That is not needed for a pair that a person chose.
    """
    for side in (list(first), list(second)):
        is_few = column.arrays.clusters[side].sum() < MIN_CLUSTERS_TO_PLACE
        if is_few or column.cases[side].sum() < column.fewest_cases:
            return []
    n, n_smaller = int(np.sum(~column.rare)), min(len(first), len(second))
    log_n = significance.log_n_sets(max(n, 2 * n_smaller), n_smaller) if is_picked else 0.0
    found = _tested(column, tuple(first), tuple(second), log_n)
    # That one column only repeats another is no news.
    ranked = sorted(found, key=lambda trait: (trait.estimate == 1, -trait.prominence))
    # Two columns that say the same, as a status and its flag do, give the same shares.
    by_figures: dict[tuple[str, ...], Trait] = {}
    for trait in ranked:
        by_figures.setdefault(tuple(trait.texts), trait)
    return list(by_figures.values())


def as_name(found: Sequence[Trait]) -> str:
    """Join the first trait with the next that says something else, as "lower price, Duplex"."""
    if not found:
        return ""
    found = found[:N_UNUSUAL]
    first, *others = (t.column.blocks[t.measure].departures[:, t.feature] for t in found)
    fits = (abs(first @ other) / np.linalg.norm(first) / np.linalg.norm(other) for other in others)
    seconds = (trait for trait, fit in zip(found[1:], fits, strict=True) if fit < REDUNDANT)
    return ", ".join(trait.phrase for trait in (found[0], *islice(seconds, 1)))


@dataclass(frozen=True)
class Unusual:
    """What is most unusual about each category.

    `features` are the other columns and their levels. `places` and `values` have the shape
    (n_categories, k): a position among the features, or NaN, and the category's plain figure.
    """

    features: list[tuple[Measure, int]]
    overall: np.ndarray
    places: np.ndarray
    values: np.ndarray


def unusual(column: Column) -> Unusual:
    """Return the few figures in which each category departs most from all rows, beyond chance."""
    blocks, rows = column.profile.blocks, np.arange(len(column))
    features = [(m, level) for m, block in blocks.items() for level in range(block.means.shape[1])]
    least_z, parts, start = significance.least_z(2 * len(features)), [], 0
    for measure, block in blocks.items():
        plain, gaps = column.plain_means(measure), np.nan_to_num(block.means - block.overall)
        best = gaps.argmax(axis=1)
        gap, value = gaps[rows, best], plain.means[rows, best]
        # With the larger variance, a few rows of a rare level are not taken for a departure.
        variance = np.maximum(block.variances[best], value * (1 - value) if measure.levels else 0)
        is_clear = np.abs(gap) * np.sqrt(block.cases / variance) > least_z
        is_clear &= gap * (value - plain.overall[best]) > 0
        size = np.abs(gap) * (2 * LEVEL_DISCOUNT if measure.levels else 1) * is_clear
        parts.append([size, start + best, value])
        start += block.means.shape[1]
    sizes, places, values = np.reshape(parts, (-1, 3, len(column))).transpose(1, 2, 0)
    chosen = rows[:, None], np.argsort(-sizes, axis=1, kind="stable")[:, :N_UNUSUAL]
    overall = np.concatenate([[], *(column.plain_means(measure).overall for measure in blocks)])
    places = np.where(sizes[chosen] >= LEAST_GAP / 2, places[chosen], np.nan)
    return Unusual(features, overall, places, values[chosen])
