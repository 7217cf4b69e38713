"""Tests what may be said about two sets of a column's categories.

A claim is typed data, and `claim_text.py` puts it into words. The functions `level`,
`adjusted_level`, `cause` and `responses` return a claim only if it passes the significance test of
`embedder.stats.significance`. They work from the summaries that a run stores, not from rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from embedder.analysis.figure_text import NO, YES
from embedder.analysis.profiles import profile
from embedder.runs import Column, TargetColumn
from embedder.runs.column import MIN_CLUSTERS_TO_PLACE
from embedder.runs.facts import Breakdown
from embedder.stats import links, significance
from embedder.stats.pca import principal_components
from embedder.stats.standard_errors import on_log_scale

Kind = Literal["level", "adjusted", "cause", "response", "no difference"]
Codes = tuple[int, ...]

# A level is named with the one that stands out most if its gap is this share of that one's.
NEAR_PEAK = 0.5
# A column is named as the cause of a gap once it accounts for so much of it.
MIN_EXPLAINED = 1 / 3


@dataclass(frozen=True)
class Figure:
    """A mean over some rows, in the target's units or as a share, with its standard error."""

    rows: int
    value: float
    error: float
    clusters: float = np.nan


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement about two sets of categories, as data.

    `estimate` is in the target's units, and is for the `first` categories less the `second`.
    What it compares depends on `kind`:

    - level, no difference: their plain means.
    - adjusted: their figures with the other inputs held equal.
    - cause: the plain gap less the adjusted one, which `across` accounts for.
    - response: the plain gap at these `levels` of `across`, less that at its other levels.

    `actual` has each side's plain figure or, for a response, each side's at those levels and at
    the others. `gap` is the estimate on the scale of the column's link.
    """

    kind: Kind
    column: TargetColumn
    output: int
    first: Codes
    second: Codes
    estimate: float
    error: float
    gap: float
    actual: tuple[Figure, ...]
    adjusted: tuple[Figure, ...] = ()
    across: str | None = None
    levels: Codes = ()

    @property
    def rows(self) -> int:
        return sum(figure.rows for figure in self.actual)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the estimate."""
        reach = significance.interval(self.column.facts.evidence.freedom) * self.error
        return self.estimate - reach, self.estimate + reach

    @property
    def breakdown(self) -> Breakdown:
        """The description of the column `across` and of its levels."""
        return next(b for b in self.column.facts.breakdowns if b.column == self.across)


def rest_of(column: Column, codes: Sequence[int]) -> Codes:
    """Return the codes of all the other categories."""
    return tuple(np.setdiff1d(np.arange(len(column)), codes).tolist())


def _weighted_mean(
    values: np.ndarray, errors: np.ndarray, weights: np.ndarray, rows: float
) -> Figure:
    """Return the weighted mean of independent values, whose error is √Σ(w·e)² / Σw."""
    total = weights.sum() or np.nan
    error = np.linalg.norm(weights * errors) / total
    return Figure(int(rows), float(weights @ values / total), float(error))


@dataclass(frozen=True)
class Sides:
    """Two sets of one column's categories that are compared with each other.

    `log_n_picked` is the log of the number of such pairs that were searched to pick this one, for
    the Bonferroni correction. It is 0 where a person chose the pair.
    """

    column: TargetColumn
    output: int
    first: Codes
    second: Codes
    log_n_picked: float = 0.0

    @classmethod
    def chosen(
        cls, column: TargetColumn, output: int, first: Sequence[int], second: Sequence[int]
    ) -> "Sides":
        """Return sides that a person chose, which need no correction for a search."""
        return cls(column, output, tuple(map(int, first)), tuple(map(int, second)))

    @classmethod
    def picked(
        cls, column: TargetColumn, output: int, first: Sequence[int], second: Sequence[int]
    ) -> "Sides":
        """Return sides that the rows themselves suggested, such as groups, segments or extremes.

        They count as picked from all the sets of their size.
        """
        n, n_smaller = int(np.sum(~column.rare)), min(len(first), len(second))
        log_n = significance.log_n_sets(max(n, 2 * n_smaller), n_smaller)
        if len(first) == len(second) == 1 and n > 2:
            log_n += np.log(n - 1)
        return cls(column, output, tuple(map(int, first)), tuple(map(int, second)), float(log_n))

    @property
    def both(self) -> tuple[list[int], list[int]]:
        return list(self.first), list(self.second)

    def figures(self, values: np.ndarray, errors: np.ndarray) -> tuple[Figure, ...]:
        """Return each side's weighted mean of the categories' `values`, skipping unknown ones."""
        weights = np.where(np.isfinite(values), self.column.weights, 0)
        errors = np.where(weights > 0, errors, 0)
        counts, clusters = self.column.counts, self.column.arrays.clusters
        return tuple(
            replace(
                _weighted_mean(np.nan_to_num(values[s]), errors[s], weights[s], counts[s].sum()),
                clusters=float(clusters[s].sum()),
            )
            for s in self.both
        )

    def actual(self) -> tuple[Figure, ...]:
        """Return each side's plain mean of the target."""
        errors = self.column.arrays.mean_errors[:, self.output].astype(float)
        # A category that is absent from the tests' sample is too small to affect a side's mean.
        errors = np.where(
            np.isnan(errors) & self.column.rare & np.isfinite(errors).any(), 0, errors
        )
        return self.figures(self.column.means[:, self.output].astype(float), errors)

    def adjusted(self) -> tuple[Figure, ...]:
        """Return the model's figure for each side, with the other inputs held equal."""
        by_category = profile(self.column, self.output)
        reach = significance.interval(self.column.facts.evidence.freedom)
        return self.figures(by_category.adjusted, by_category.margin / reach)

    def measured(self) -> tuple[Figure, ...]:
        """Return adjusted figures that the network has not shrunk, so that their errors
        are known.
        """
        arrays, family = self.column.arrays, self.column.family
        level, error = (a[:, 0, self.output] for a in (arrays.measured, arrays.measured_error))
        values = family.in_units(level)
        return self.figures(values, family.in_units(level + error) - values)

    def claim(self, kind: Kind, figures: Sequence[Figure], **more: object) -> Claim:
        """Build a claim from a contrast of `figures`, without testing it.

        Two figures give a difference. Four figures, which are each side at some levels and at the
        others, give a difference of differences. `more` overrides fields of the claim.
        """
        signs = np.array([1, -1] if len(figures) == 2 else [1, -1, -1, 1])
        values = np.array([figure.value for figure in figures])
        facts = {
            "estimate": float(signs @ values),
            "error": float(np.linalg.norm([figure.error for figure in figures])),
            "gap": float(signs @ links.apply_link(self.column.facts.evidence.link, values)),
            "actual": tuple(figures),
        }
        return Claim(kind, self.column, self.output, self.first, self.second, **facts | more)  # type: ignore[arg-type]

    def passes(self, claim: Claim, z: float, *n_looked_at: float, log_n: float = 0.0) -> bool:
        """Return whether a claim is significant, large enough to matter and based on enough rows.

        The test of `z` is two-sided. `n_looked_at` and `log_n` count any further comparisons that
        were searched, beyond the choice of the sides.
        """
        clusters = self.column.arrays.clusters
        return (
            not self.column.facts.is_untested
            and significance.is_beyond_chance(
                significance.z_of_t(abs(z), self.column.facts.evidence.freedom),
                2,
                *n_looked_at,
                log_n_sets=self.log_n_picked + log_n,
            )
            and abs(claim.gap) >= self.column.facts.evidence.least_gap
            and min(figure.rows for figure in claim.actual) >= self.column.fewest_cases
            and not any(clusters[side].sum() < MIN_CLUSTERS_TO_PLACE for side in self.both)
        )

    def holds_for_most(self, category_gaps: np.ndarray) -> bool:
        """Return whether most of the first side's categories have a gap above zero.

        Rare categories are not counted unless all are rare. An unknown gap counts against.
        """
        first = np.array(self.first)
        counted = first[~self.column.rare[first]] if not self.column.rare[first].all() else first
        return bool(np.mean(category_gaps[counted] > 0) >= significance.MIN_SHARE_OF_CATEGORIES)


def _z_score(claim: Claim) -> float:
    return claim.estimate / claim.error if claim.error else np.sign(claim.estimate) * np.inf


def level(sides: Sides) -> Claim | None:
    """Return the claim that the sides' plain means differ, or None if it fails the test."""
    claim = sides.claim("level", sides.actual())
    category_gaps = np.sign(claim.estimate) * (
        sides.column.means[:, sides.output] - claim.actual[1].value
    )
    return (
        claim
        if sides.passes(claim, _z_score(claim)) and sides.holds_for_most(category_gaps)
        else None
    )


def adjusted_level(sides: Sides) -> Claim | None:
    """Return the claim that the sides differ with the other inputs held equal, or None.

    The model's figures are the ones that are shown, so the measured figures must confirm them.
    """
    if not (sides.column.is_readable and sides.column.facts.held_equal):
        return None
    actual, adjusted = sides.actual(), sides.adjusted()
    claim = sides.claim("adjusted", adjusted, actual=actual, adjusted=adjusted)
    measured = sides.claim("adjusted", sides.measured())
    category_gaps = profile(sides.column, sides.output).adjusted - adjusted[1].value
    agrees = claim.estimate * measured.estimate > 0 and abs(_z_score(claim)) > significance.INTERVAL
    holds = agrees and sides.holds_for_most(np.sign(claim.estimate) * category_gaps)
    return claim if holds and sides.passes(claim, _z_score(measured)) else None


def cause(sides: Sides) -> Claim | None:
    """Return the claim that much of the plain gap goes with one other column, or None.

    The sides have different mixes of that column's values, so it confounds their comparison.
    """
    column, actual, adjusted = sides.column, sides.actual(), sides.adjusted()
    if not column.facts.explaining or column.facts.is_untested:
        return None
    plain, model, measured = (sides.claim("cause", f) for f in (actual, adjusted, sides.measured()))
    change = plain.estimate - model.estimate
    # Take the smaller change, because a gap that the network merely shrank has not changed.
    gap = min(plain.gap - model.gap, plain.gap - measured.gap, key=abs)
    if not (
        np.isfinite(gap) and change * gap > 0 and abs(gap) > max(abs(plain.gap), abs(model.gap)) / 3
    ):
        return None
    family = column.family
    positions = family.positions(family.scale(np.array([f.value for f in (*actual, *adjusted)])))
    needed = positions @ [1, -1, -1, 1]
    mix = np.nan_to_num(column.arrays.mix[..., sides.output])
    first, second = (np.average(mix[s], axis=0, weights=column.weights[s]) for s in sides.both)
    parts = np.sign(needed) * (first - second)
    error = max(plain.error, measured.error)
    claim = sides.claim(
        "cause",
        actual,
        estimate=change,
        error=error,
        gap=gap,
        adjusted=adjusted,
        across=column.facts.explaining[parts.argmax()],
    )
    z = min(abs(change), abs(plain.estimate - measured.estimate)) / max(error, 1e-300)
    is_named = parts.max() > MIN_EXPLAINED * abs(needed)
    return claim if is_named and sides.passes(claim, z, len(parts)) else None


class _ResidualCells:
    """The residuals and plain figures of the cross-table of two columns.

    Each array has the shape (n_categories, n_levels), and is zero where a cell is unknown.
    """

    def __init__(self, column: TargetColumn, output: int, breakdown: Breakdown) -> None:
        arrays, places = column.arrays, column.facts.level_places[breakdown.column]
        stored = (arrays.cell_excess, arrays.cell_information, arrays.cell_error, arrays.cell_means)
        parts = np.array([array[:, places, output] for array in stored], float)
        self.known = np.isfinite(parts).all(axis=0)
        self.excess, self.information, self.error, self.means = np.where(self.known, parts, 0)
        is_log = column.facts.evidence.link == "log"
        self.test_error = on_log_scale(self.error, self.excess) if is_log else self.error
        self.rows, self.weights = (
            np.where(self.known, totals[:, places], 0)
            for totals in (arrays.cell_rows, column.cell_weights)
        )

    def contrasts(self, at_levels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each category's mean residual at each set of levels, less that at the other
        levels.

        `at_levels` marks the sets, and has the shape (n_levels, n_sets). The results are the
        contrasts, their weights among the categories and their variances, each of the shape
        (n_categories, n_sets). Cells are weighted by their Fisher information.
        """
        parts = (
            self.information * self.excess,
            self.information,
            (self.information * self.test_error) ** 2,
        )
        (sums, weight, squares), (other_sums, other_weight, other_squares) = (
            [part @ marks for part in parts] for marks in (at_levels, 1 - at_levels)
        )
        weight, other_weight = (np.where(w > 0, w, np.nan) for w in (weight, other_weight))
        gaps = sums / weight - other_sums / other_weight
        variances = squares / weight**2 + other_squares / other_weight**2
        return gaps, np.nan_to_num(1 / (1 / weight + 1 / other_weight)), variances

    def between(self, sides: Sides, at_levels: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return each side's mean contrast, and the standard error of the gap between the two.

        Each of the three arrays has the shape (n_sets,).
        """
        gaps, weights, variances = map(np.nan_to_num, self.contrasts(at_levels))
        means, variance = [], np.zeros(at_levels.shape[1])
        for side in sides.both:
            total = np.where(weights[side].any(axis=0), weights[side].sum(axis=0), np.nan)
            means.append((weights * gaps)[side].sum(axis=0) / total)
            variance += (weights**2 * variances)[side].sum(axis=0) / total**2
        return means[0], means[1], np.sqrt(variance)

    def figure(self, link: links.Link, side: list[int], marks: np.ndarray) -> Figure:
        """Return the plain mean of one side's rows at the marked levels."""
        means, error, weights, rows, excess = (
            part[side][:, marks].ravel()
            for part in (self.means, self.error, self.weights, self.rows, self.excess)
        )
        # The errors are in proportion to what main effects expect of a cell, not to what it has.
        mean = weights @ means / (weights.sum() or np.nan)
        expected = means / (1 + excess).clip(0.05) if link == "log" else np.full_like(means, mean)
        floor = 0.5 / max(rows.sum(), 1) if link == "logit" else 0.0
        errors = error * np.maximum(links.slope(link, expected), floor)
        return _weighted_mean(means, errors, weights, rows.sum())

    def figures(self, sides: Sides, marks: np.ndarray) -> list[Figure]:
        """Return each side's plain mean at the marked levels, and at the other levels."""
        link = sides.column.facts.evidence.link
        return [self.figure(link, side, m) for side in sides.both for m in (marks, ~marks)]


def _tested_response(
    sides: Sides, cells: _ResidualCells, breakdown: Breakdown, marks: np.ndarray
) -> Claim | None:
    """Return the claim that the sides' gap is different at the marked levels, or None."""
    evidence, at_levels = sides.column.facts.evidence, marks[:, None].astype(float)
    figures = cells.figures(sides, marks)
    levels = tuple(np.flatnonzero(marks).tolist())
    claim = sides.claim("response", figures, across=breakdown.column, levels=levels)
    first, second, error = (float(part[0]) for part in cells.between(sides, at_levels))
    sign, values = np.sign(first - second), np.array([figure.value for figure in figures])
    if not np.isfinite([*values, sign]).all():
        return None
    # A pivot table must show it too, whether its reader takes differences or ratios.
    ratios = links.apply_link(
        "logit" if sides.column.family.is_share else "log", values.clip(1e-300)
    )
    is_plain = sign * _z_score(claim) > significance.INTERVAL and (
        values.min() < 0 or sign * (ratios @ [1, -1, -1, 1]) > 0
    )
    # The other side must have these levels too, and not just through a few of its members.
    category_gaps = cells.contrasts(at_levels)[0][:, 0]
    weights = sides.column.weights[list(sides.second)]
    is_shared = np.average(np.isfinite(category_gaps[list(sides.second)]), weights=weights) >= 0.5
    n_pairs = sum(bool(other.interacts) for other in sides.column.facts.breakdowns)
    log_n = significance.log_n_sets(len(marks), len(levels))
    # Pooling can show a gap that no single member has (Simpson's paradox).
    is_within = abs(first - second) >= evidence.least_gap
    holds = (
        is_plain
        and is_within
        and is_shared
        and sides.holds_for_most(sign * (category_gaps - second))
    )
    return (
        claim
        if holds and sides.passes(claim, (first - second) / error, n_pairs, log_n=log_n)
        else None
    )


def _level_sets(breakdown: Breakdown, gaps: np.ndarray, is_clear: np.ndarray) -> list[np.ndarray]:
    """Return the levels at which the first side is well above its usual gap, and those well below.

    Where the two sets mirror each other, the smaller is kept: "strong at weekends" rather than
    "weak on weekdays". Of a yes and a no, the yes is kept.
    """
    lowered = [label.lower() for label in breakdown.levels]
    if len(lowered) == 2:
        return [np.arange(2) == (0 if lowered[0] in YES or lowered[1] in NO else 1)]
    clear = np.where(is_clear, gaps, 0)
    peaks = sorted((clear.max(), clear.min()), key=lambda peak: -abs(peak))
    sets = []
    for peak in filter(None, peaks):
        marks = clear / peak >= NEAR_PEAK
        # Of a number's ranges, only those that adjoin the peak are named.
        stretch = np.cumsum(~marks) if breakdown.spans else np.zeros(len(marks))
        sets.append(marks & (stretch == stretch[np.argmax(clear == peak)]))
    # Where the two cover nearly all levels, one only mirrors the other.
    if len(sets) == 2 and (sets[0] | sets[1]).mean() > significance.MIN_SHARE_OF_CATEGORIES:
        return [min(sets, key=np.sum)]
    return sets


def responses(sides: Sides, only: Breakdown | None = None) -> list[Claim]:
    """Return the claims that the two sides respond differently to another column (interactions).

    There are up to two for each column that interacts with this one. The column with the most
    important claim comes first. `only` limits the search to one column.
    """
    by_column = []
    for breakdown in (
        b for b in sides.column.facts.breakdowns if b.interacts and only in (None, b)
    ):
        cells = _ResidualCells(sides.column, sides.output, breakdown)
        first, second, errors = cells.between(sides, np.eye(len(breakdown.levels)))
        is_clear = np.abs(first - second) > significance.INTERVAL * errors
        # A level that most of a side lacks, such as a day when it is shut, says nothing of it.
        is_clear &= cells.known[list(sides.first)].mean(axis=0) >= 0.5
        gaps = first - second
        if sides.column.facts.evidence.link == "log":
            # A reader cares for the gap in the target's units, not for a doubling of very little.
            both = [*sides.first, *sides.second]
            totals = (cells.weights * cells.means)[both].sum(axis=0)
            gaps = gaps * totals / np.maximum(cells.weights[both].sum(axis=0), 1e-300)
        sets = _level_sets(breakdown, gaps, is_clear)
        if claims := [
            c for marks in sets if (c := _tested_response(sides, cells, breakdown, marks))
        ]:
            by_column.append(claims)
    by_column.sort(key=lambda claims: -max(map(weight_of, claims)))
    return [claim for claims in by_column for claim in claims]


def restated(claim: Claim, sides: Sides, levels: Codes) -> Claim | None:
    """Return the same claim with the figures that `sides` has in a copy to share.

    The claim is not tested again, but None is returned if the remaining figures do not show it.
    """
    if claim.kind == "response":
        breakdown = next(b for b in sides.column.facts.breakdowns if b.column == claim.across)
        cells, marks = (
            _ResidualCells(sides.column, sides.output, breakdown),
            np.zeros(len(breakdown.levels), bool),
        )
        marks[list(levels)] = True
        same = sides.claim("response", cells.figures(sides, marks), levels=levels)
    else:
        actual, adjusted = sides.actual(), sides.adjusted() if claim.adjusted else ()
        same = sides.claim(claim.kind, adjusted if claim.kind == "adjusted" else actual)
        if claim.kind == "cause":
            change = same.estimate - sides.claim("cause", adjusted).estimate
            same = replace(same, estimate=change)
        same = replace(same, actual=actual, adjusted=adjusted)
    return replace(same, across=claim.across) if same.estimate * claim.estimate > 0 else None


def is_evident(claim: Claim) -> bool:
    """Return whether a response shows in the plain gap at its levels, with no other to compare."""
    return (claim.actual[0].value - claim.actual[2].value) * claim.estimate > 0


def weight_of(claim: Claim) -> float:
    """Return how much a claim matters, for ranking.

    This is the standard deviation that its gap adds over all the table's rows, in units of the
    least gap that matters.
    """
    evidence, rows = claim.column.facts.evidence, [figure.rows for figure in claim.actual]
    harmonic = 1 / np.sum(1 / np.maximum(rows, 1))
    spread = abs(claim.gap) * np.sqrt(harmonic / claim.column.counts.sum())
    return float(spread / evidence.least_gap)


def responding_most(column: TargetColumn, output: int, breakdown: Breakdown) -> Sides | None:
    """Return the categories that interact most with another column, against the rest.

    They are those that follow the first principal component of the standardised residuals. The
    result is None if no category does so clearly, or if all do.
    """
    cells = _ResidualCells(column, output, breakdown)
    deviates = np.divide(cells.excess, cells.error, where=cells.error > 0, out=0 * cells.error)
    pattern = principal_components(deviates, all_axes=True)[1][:, 0]
    pattern = pattern / np.sqrt(np.maximum(cells.information.sum(axis=0), 1e-300))
    shares = cells.information * pattern
    total = np.where(shares.any(axis=1), shares @ pattern, np.nan)
    slopes = (shares * cells.excess).sum(axis=1) / total
    errors = np.linalg.norm(shares * cells.error, axis=1) / total
    clear = np.where((np.abs(slopes) > significance.INTERVAL * errors) & ~column.rare, slopes, 0)
    peaks = [
        np.quantile(sizes, 0.75) * s for s in (1, -1) if len(sizes := s * clear[s * clear > 0])
    ]
    if not peaks:
        return None
    is_first = clear / max(peaks, key=abs) >= NEAR_PEAK
    first, second = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    return Sides.picked(column, output, first.tolist(), second.tolist()) if len(second) else None


def unseen_response(sides: Sides) -> float | None:
    """Return how large a difference in response the rows could have failed to show.

    This is the median width of the 95% intervals for a contrast of alternate levels, on the scale
    of the link. It is None if no contrast can be estimated.
    """
    errors = []
    for breakdown in sides.column.facts.breakdowns:
        cells = _ResidualCells(sides.column, sides.output, breakdown)
        halves = (np.arange(len(breakdown.levels)) % 2)[:, None].astype(float)
        errors += [error for error in cells.between(sides, halves)[2] if np.isfinite(error)]
    return 2 * significance.INTERVAL * float(np.median(errors)) if errors else None
