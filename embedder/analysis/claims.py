"""What may be said of two sets of categories, as typed facts that have passed the gate.

Each function here gives a claim or nothing. `telling.py` words them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from embedder.analysis.profiles import profile
from embedder.runs import TargetColumn
from embedder.runs.manifest import Breakdown
from embedder.stats import links, significance
from embedder.stats.pca import principal_components

Kind = Literal["level", "adjusted", "cause", "response", "no difference"]
Codes = tuple[int, ...]

# A level is named with the one that stands out most if its gap is this share of that one's.
NEAR_PEAK = 0.5
# A column is named as the cause of a gap once it accounts for so much of it.
MIN_EXPLAINED = 1 / 3
YES = ("yes", "true", "1", "y")
NO = ("no", "false", "0", "n")


@dataclass(frozen=True)
class Figure:
    """A mean over some rows, in the target's units or as a share."""

    rows: int
    value: float
    error: float


@dataclass(frozen=True, eq=False)
class Claim:
    """`estimate` is in the target's units, and is for the `first` categories less the `second`:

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
        reach = significance.INTERVAL * self.error
        return self.estimate - reach, self.estimate + reach

    @property
    def breakdown(self) -> Breakdown:
        return next(b for b in self.column.facts.breakdowns if b.column == self.across)


def _mean(values: np.ndarray, errors: np.ndarray, weights: np.ndarray, rows: float) -> Figure:
    total = weights.sum() or np.nan
    error = np.linalg.norm(weights * errors) / total
    return Figure(int(rows), float(weights @ values / total), float(error))


@dataclass(frozen=True)
class Sides:
    """Two sets of one column's categories. `log_n_picked` is the log of how many such pairs were
    looked at to pick this one: 0 where a person chose it."""

    column: TargetColumn
    output: int
    first: Codes
    second: Codes
    log_n_picked: float = 0.0

    @classmethod
    def chosen(
        cls, column: TargetColumn, output: int, first: Sequence[int], second: Sequence[int]
    ) -> "Sides":
        return cls(column, output, tuple(map(int, first)), tuple(map(int, second)))

    @classmethod
    def picked(
        cls, column: TargetColumn, output: int, first: Sequence[int], second: Sequence[int]
    ) -> "Sides":
        """For sets that the same rows suggested, as groups, segments and extremes are."""
        n, n_smaller = int(np.sum(~column.rare)), min(len(first), len(second))
        log_n = significance.log_n_sets(max(n, 2 * n_smaller), n_smaller)
        if len(first) == len(second) == 1 and n > 2:
            log_n += np.log(n - 1)
        return cls(column, output, tuple(map(int, first)), tuple(map(int, second)), float(log_n))

    @property
    def both(self) -> tuple[list[int], list[int]]:
        return list(self.first), list(self.second)

    def figures(self, values: np.ndarray, errors: np.ndarray) -> tuple[Figure, ...]:
        """Each side's mean of the categories' `values` that are known."""
        weights = np.where(np.isfinite(values), self.column.weights, 0)
        errors = np.where(weights > 0, errors, 0)
        return tuple(
            _mean(np.nan_to_num(values[s]), errors[s], weights[s], self.column.counts[s].sum())
            for s in self.both
        )

    def actual(self) -> tuple[Figure, ...]:
        errors = self.column.arrays.mean_errors[:, self.output].astype(float)
        # A category that the tests' rows missed is too small to move a mean of others.
        errors = np.where(
            np.isnan(errors) & self.column.rare & np.isfinite(errors).any(), 0, errors
        )
        return self.figures(self.column.means[:, self.output].astype(float), errors)

    def adjusted(self) -> tuple[Figure, ...]:
        own = profile(self.column, self.output)
        return self.figures(own.adjusted, own.margin / significance.INTERVAL)

    def measured(self) -> tuple[Figure, ...]:
        """Adjusted figures that the network has not shrunk, so that their errors are known."""
        arrays, family = self.column.arrays, self.column.family
        level, error = (a[:, 0, self.output] for a in (arrays.measured, arrays.measured_error))
        values = family.in_units(level)
        return self.figures(values, family.in_units(level + error) - values)

    def claim(self, kind: Kind, figures: Sequence[Figure], **more: object) -> Claim:
        """`figures` are two sides, or two sides each at some levels and at the others."""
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
        return (
            not self.column.facts.is_untested
            and significance.is_beyond_chance(
                abs(z), 2, *n_looked_at, log_n_sets=self.log_n_picked + log_n
            )
            and abs(claim.gap) >= self.column.facts.evidence.least_gap
            and min(figure.rows for figure in claim.actual) >= significance.FEWEST_ROWS
        )

    def holds_for_most(self, own_gaps: np.ndarray) -> bool:
        """Whether most of the first side's categories have a gap above zero. One of a few rows
        has no say, and one whose gap is unknown counts against."""
        first = np.array(self.first)
        counted = first[~self.column.rare[first]] if not self.column.rare[first].all() else first
        return bool(np.mean(own_gaps[counted] > 0) >= significance.MOST_MEMBERS)


def _z(claim: Claim) -> float:
    return claim.estimate / claim.error if claim.error else np.sign(claim.estimate) * np.inf


def level(sides: Sides) -> Claim | None:
    claim = sides.claim("level", sides.actual())
    own = np.sign(claim.estimate) * (sides.column.means[:, sides.output] - claim.actual[1].value)
    return claim if sides.passes(claim, _z(claim)) and sides.holds_for_most(own) else None


def adjusted_level(sides: Sides) -> Claim | None:
    """The rows must bear out the model's figures, which are the ones that are shown."""
    if not (sides.column.is_readable and sides.column.facts.held_equal):
        return None
    actual, adjusted = sides.actual(), sides.adjusted()
    claim = sides.claim("adjusted", adjusted, actual=actual, adjusted=adjusted)
    measured = sides.claim("adjusted", sides.measured())
    own = profile(sides.column, sides.output).adjusted - adjusted[1].value
    agrees = claim.estimate * measured.estimate > 0 and abs(_z(claim)) > significance.INTERVAL
    holds = agrees and sides.holds_for_most(np.sign(claim.estimate) * own)
    return claim if holds and sides.passes(claim, _z(measured)) else None


def cause(sides: Sides) -> Claim | None:
    """A plain gap of which a good part goes with the sides' mix of one other column."""
    column, actual, adjusted = sides.column, sides.actual(), sides.adjusted()
    if not column.facts.explaining or column.facts.is_untested:
        return None
    plain, model, measured = (sides.claim("cause", f) for f in (actual, adjusted, sides.measured()))
    change = plain.estimate - model.estimate
    # The lesser of two readings: a gap that the network only shrank has not changed.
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


class _Cells:
    """One pair of columns' residuals, and its plain figures: (n_categories, n_levels)."""

    def __init__(self, column: TargetColumn, output: int, about: Breakdown) -> None:
        arrays, places = column.arrays, column.facts.level_places[about.column]
        stored = (arrays.cell_excess, arrays.cell_information, arrays.cell_error, arrays.cell_means)
        parts = np.array([array[:, places, output] for array in stored], float)
        self.known = np.isfinite(parts).all(axis=0)
        self.excess, self.information, self.error, self.means = np.where(self.known, parts, 0)
        self.rows, self.weights = (
            np.where(self.known, own[:, places], 0)
            for own in (arrays.cell_rows, column.cell_weights)
        )

    def contrasts(self, at_levels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(n, n_sets) each: a category's residual at each set of levels less that at the others,
        its weight among the categories, and its variance. `at_levels` is (n_levels, n_sets)."""
        parts = (
            self.information * self.excess,
            self.information,
            (self.information * self.error) ** 2,
        )
        (sums, weight, squares), (other_sums, other_weight, other_squares) = (
            [part @ marks for part in parts] for marks in (at_levels, 1 - at_levels)
        )
        weight, other_weight = (np.where(w > 0, w, np.nan) for w in (weight, other_weight))
        gaps = sums / weight - other_sums / other_weight
        variances = squares / weight**2 + other_squares / other_weight**2
        return gaps, np.nan_to_num(1 / (1 / weight + 1 / other_weight)), variances

    def between(self, sides: Sides, at_levels: np.ndarray) -> tuple[np.ndarray, ...]:
        """(n_sets,) each: the first side's mean contrast, the second's, and their gap's error."""
        gaps, weights, variances = map(np.nan_to_num, self.contrasts(at_levels))
        means, variance = [], np.zeros(at_levels.shape[1])
        for side in sides.both:
            total = np.where(weights[side].any(axis=0), weights[side].sum(axis=0), np.nan)
            means.append((weights * gaps)[side].sum(axis=0) / total)
            variance += (weights**2 * variances)[side].sum(axis=0) / total**2
        return means[0], means[1], np.sqrt(variance)

    def figure(self, link: links.Link, side: list[int], marks: np.ndarray) -> Figure:
        means, error, weights, rows, excess = (
            part[side][:, marks].ravel()
            for part in (self.means, self.error, self.weights, self.rows, self.excess)
        )
        # The errors are in proportion to what main effects expect of a cell, not to what it has.
        mean = weights @ means / (weights.sum() or np.nan)
        expected = means / (1 + excess).clip(0.05) if link == "log" else np.full_like(means, mean)
        floor = 0.5 / max(rows.sum(), 1) if link == "logit" else 0.0
        errors = error * np.maximum(links.slope(link, expected), floor)
        return _mean(means, errors, weights, rows.sum())

    def figures(self, sides: Sides, marks: np.ndarray) -> list[Figure]:
        """Each side at the marked levels, and at the others."""
        link = sides.column.facts.evidence.link
        return [self.figure(link, side, m) for side in sides.both for m in (marks, ~marks)]


def _response(sides: Sides, cells: _Cells, about: Breakdown, marks: np.ndarray) -> Claim | None:
    evidence, at_levels = sides.column.facts.evidence, marks[:, None].astype(float)
    figures = cells.figures(sides, marks)
    levels = tuple(np.flatnonzero(marks).tolist())
    claim = sides.claim("response", figures, across=about.column, levels=levels)
    first, second, error = (float(part[0]) for part in cells.between(sides, at_levels))
    sign, values = np.sign(first - second), np.array([figure.value for figure in figures])
    if not np.isfinite([*values, sign]).all():
        return None
    # A pivot table must show it too, whether its reader takes differences or ratios.
    ratios = links.apply_link(
        "logit" if sides.column.family.is_share else "log", values.clip(1e-300)
    )
    is_plain = sign * _z(claim) > significance.INTERVAL and (
        values.min() < 0 or sign * (ratios @ [1, -1, -1, 1]) > 0
    )
    # The other side must have these levels too, and not just through a few of its members.
    own_gaps = cells.contrasts(at_levels)[0][:, 0]
    weights = sides.column.weights[list(sides.second)]
    is_shared = np.average(np.isfinite(own_gaps[list(sides.second)]), weights=weights) >= 0.5
    n_pairs = sum(bool(other.interacts) for other in sides.column.facts.breakdowns)
    log_n = significance.log_n_sets(len(marks), len(levels))
    # Pooled figures can show a gap that is only the members' mix, and that none of them has.
    is_within = abs(first - second) >= evidence.least_gap
    holds = (
        is_plain and is_within and is_shared and sides.holds_for_most(sign * (own_gaps - second))
    )
    return (
        claim
        if holds and sides.passes(claim, (first - second) / error, n_pairs, log_n=log_n)
        else None
    )


def _level_sets(about: Breakdown, gaps: np.ndarray, is_clear: np.ndarray) -> list[np.ndarray]:
    """Where the first side is well above its usual gap, and where well below. The rarer occasion
    comes first: "strong at weekends", not "weak on weekdays". Of a yes and a no, the yes does."""
    lowered = [label.lower() for label in about.levels]
    if len(lowered) == 2:
        return [np.arange(2) == (0 if lowered[0] in YES or lowered[1] in NO else 1)]
    clear = np.where(is_clear, gaps, 0)
    peaks = sorted((clear.max(), clear.min()), key=lambda peak: -abs(peak))
    sets = []
    for peak in filter(None, peaks):
        marks = clear / peak >= NEAR_PEAK
        # Of a number's ranges, only those that adjoin the peak are named.
        stretch = np.cumsum(~marks) if about.spans else np.zeros(len(marks))
        sets.append(marks & (stretch == stretch[np.argmax(clear == peak)]))
    # Where the two cover nearly all levels, one only mirrors the other.
    if len(sets) == 2 and (sets[0] | sets[1]).mean() > significance.MOST_MEMBERS:
        return [min(sets, key=np.sum)]
    return sets


def responses(sides: Sides, only: Breakdown | None = None) -> list[Claim]:
    """Up to two for each column that interacts with this one, the widest column's first."""
    found = []
    for about in (b for b in sides.column.facts.breakdowns if b.interacts and only in (None, b)):
        cells = _Cells(sides.column, sides.output, about)
        first, second, errors = cells.between(sides, np.eye(len(about.levels)))
        is_clear = np.abs(first - second) > significance.INTERVAL * errors
        if sides.column.facts.evidence.link == "log":
            # Half as much stands out as far as twice as much.
            first, second = (np.log1p(np.maximum(own, -0.9)) for own in (first, second))
        sets = _level_sets(about, first - second, is_clear)
        if claims := [c for marks in sets if (c := _response(sides, cells, about, marks))]:
            found.append(claims)
    found.sort(key=lambda claims: -max(map(weight_of, claims)))
    return [claim for claims in found for claim in claims]


def restated(claim: Claim, sides: Sides, levels: Codes) -> Claim | None:
    """The same claim with the figures of another column, which is its own in a copy to share.

    It is not tested again. But it goes if the figures that are left do not show it.
    """
    if claim.kind == "response":
        about = next(b for b in sides.column.facts.breakdowns if b.column == claim.across)
        cells, marks = _Cells(sides.column, sides.output, about), np.zeros(len(about.levels), bool)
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


def weight_of(claim: Claim) -> float:
    """How much a claim matters: the standard deviation that its gap gives all the table's rows,
    in least gaps."""
    evidence, rows = claim.column.facts.evidence, [figure.rows for figure in claim.actual]
    harmonic = 1 / np.sum(1 / np.maximum(rows, 1))
    spread = abs(claim.gap) * np.sqrt(harmonic / claim.column.counts.sum())
    return float(spread / evidence.least_gap)


def responding_most(column: TargetColumn, output: int, about: Breakdown) -> Sides | None:
    """The categories that follow the leading pattern of a pair's residuals, against the rest."""
    cells = _Cells(column, output, about)
    deviates = np.divide(cells.excess, cells.error, where=cells.error > 0, out=0 * cells.error)
    pattern = principal_components(deviates, all_axes=True)[1][:, 0]
    pattern = pattern / np.sqrt(np.maximum(cells.information.sum(axis=0), 1e-300))
    shares = cells.information * pattern
    total = np.where(shares.any(axis=1), shares @ pattern, np.nan)
    slopes = (shares * cells.excess).sum(axis=1) / total
    errors = np.linalg.norm(shares * cells.error, axis=1) / total
    clear = np.where((np.abs(slopes) > significance.INTERVAL * errors) & ~column.rare, slopes, 0)
    peaks = [np.quantile(own, 0.75) * s for s in (1, -1) if len(own := s * clear[s * clear > 0])]
    if not peaks:
        return None
    is_first = clear / max(peaks, key=abs) >= NEAR_PEAK
    first, second = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    return Sides.picked(column, output, first.tolist(), second.tolist()) if len(second) else None


def unseen_response(sides: Sides) -> float | None:
    """How large a difference in response, under the link, the rows could have failed to show."""
    errors = []
    for about in sides.column.facts.breakdowns:
        cells = _Cells(sides.column, sides.output, about)
        halves = (np.arange(len(about.levels)) % 2)[:, None].astype(float)
        errors += [error for error in cells.between(sides, halves)[2] if np.isfinite(error)]
    return 2 * significance.INTERVAL * float(np.median(errors)) if errors else None
