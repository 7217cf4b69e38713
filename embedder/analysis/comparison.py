"""Tests which categories of a column changed between two runs, beyond sampling error.

The test does not use the maps, whose axes differ from run to run. It compares each category's
measured figures, overall and at each level of the other columns, allowing for their standard
errors. Runs with different targets or units have no common scale, so only their ranks are compared.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from embedder.analysis import figure_text
from embedder.analysis.claim_text import level_list, of_class
from embedder.analysis.claims import NEAR_PEAK
from embedder.analysis.profiles import cells, main_output, profile
from embedder.errors import EmbedderError
from embedder.runs import TargetColumn, View
from embedder.runs.facts import Breakdown
from embedder.runs.train_again import TRAIN_AGAIN
from embedder.stats import significance
from embedder.stats.pca import procrustes
from embedder.tables.reading import label_key, name_key

# Two models differ by this much however many rows they have. It is in the target's standard
# deviations, or in shares.
MODEL_ERROR = 0.01
LEAST_MOVED = 0.2
N_CLIMBS = 20
# A typical category seldom grows or shrinks by this factor. A week's total against a day's does.
UNIT_FACTOR = 5


@dataclass(frozen=True)
class Changes:
    """The result of comparing one column in two runs.

    `table` has the columns category, rows, distance, changed and how, and a row for each shared
    category. With `is_by_rank`, it also has rank before and rank after, and distance is the number
    of places moved. `codes` has the categories' codes in each run, in the shape (2, n_shared).
    """

    codes: np.ndarray
    table: pd.DataFrame
    summary: str
    is_by_rank: bool


@dataclass(frozen=True)
class _Gaps:
    """The second run's figures less the first's, and the variances of those differences.

    Both arrays have the shape (n_categories, n_levels, n_outputs).
    """

    values: np.ndarray
    variances: np.ndarray

    @property
    def common(self) -> np.ndarray:
        """The change that all categories share, taken as the smallest that many of them have.

        A median would not do: if half of the categories moved further, it would lie between the two
        kinds. So this starts from the fifth that moved least, and climbs to the nearest mode by
        mean shift.
        """
        known = np.isfinite(self.values + self.variances)
        variances = np.where(known, self.variances, 1e24)
        values = np.where(known, self.values, 0)
        low, high = np.quantile(
            values,
            [LEAST_MOVED, 1 - LEAST_MOVED],
            axis=0,
            weights=variances**-0.5,
            method="inverted_cdf",
        )
        peak = np.clip(0, low, high)
        for _ in range(N_CLIMBS):
            weights = np.exp(-((values - peak) ** 2) / variances / 8) / variances
            total = weights.sum(axis=0)
            peak = np.where(
                total > 1e-20, (weights * values).sum(axis=0) / np.maximum(total, 1e-20), peak
            )
        return np.asarray(peak)

    def less_common(self) -> "_Gaps":
        """Return the gaps less the common change, with its variance taken as that of a median."""
        precision = np.nansum(self.variances**-0.5, axis=0)
        n_known = np.isfinite(self.variances).sum(axis=0)
        median_variance = np.pi / 2 * n_known / np.maximum(precision, 1e-12) ** 2
        return _Gaps(self.values - self.common, self.variances + median_variance)

    def deviates(self, *, apart_from_level: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the gaps, and each category's chi-squared statistic as a normal deviate.

        The statistic is Σ gap² / variance over the levels, for the output where it is least likely.
        With `apart_from_level`, a category's mean gap is removed first, at the cost of a degree of
        freedom.
        """
        weights = np.where(np.isfinite(self.values + self.variances), 1 / self.variances, 0)
        values, freedom = np.where(weights > 0, self.values, 0), np.sum(weights > 0, axis=1)
        if apart_from_level:
            total = np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
            values = (values - np.sum(weights * values, axis=1, keepdims=True) / total) * (
                weights > 0
            )
            freedom = freedom - 1
        z = np.vectorize(significance.z_of_chi_squared)(
            np.sum(weights * values**2, axis=1), freedom
        )
        return values, z.max(axis=1)


@dataclass(frozen=True)
class Change:
    """How a category moved, either overall or at the `levels` of `across` against its other levels.

    `gap` is on the scale of the first run's positions.
    """

    gap: float
    output: int
    across: Breakdown | None = None
    levels: tuple[int, ...] = ()


def shared_codes(one: TargetColumn, other: TargetColumn) -> np.ndarray:
    """Return the codes that the shared categories have in each column, in the shape (2,
    n_shared).
    """
    return _paired_labels(
        one.labels, other.labels, one.categories.keep_case or other.categories.keep_case
    )


def _paired_labels(ours: tuple[str, ...], theirs: tuple[str, ...], keep_case: bool) -> np.ndarray:
    """Return the positions of the labels that both lists have, in the shape (2, n_shared)."""
    places = {label_key(label, keep_case): position for position, label in enumerate(theirs)}
    # Codes such as 250 and 250.0 share a key, so a label that both have is paired with itself.
    exact, ours_too = {label: position for position, label in enumerate(theirs)}, set(ours)
    places = {key: position for key, position in places.items() if theirs[position] not in ours_too}
    pairs = [
        (position, exact.get(label, places.get(label_key(label, keep_case))))
        for position, label in enumerate(ours)
    ]
    return np.array([pair for pair in pairs if pair[1] is not None], int).reshape(-1, 2).T


def _shared_levels(first: TargetColumn, second: TargetColumn) -> dict[str, np.ndarray]:
    """Return, for each other column of both runs, the positions of the levels that both have."""
    theirs, shared = {b.column: b for b in second.facts.breakdowns}, {}
    for ours in first.facts.breakdowns:
        if other := theirs.get(ours.column):
            pairs = _paired_labels(ours.levels, other.levels, keep_case=False)
            if pairs.shape[1] > 1:
                shared[ours.column] = pairs
    return shared


def _paired_outputs(first: TargetColumn, second: TargetColumn) -> np.ndarray:
    """Return the outputs of each run that are compared with each other, in the shape (2, n)."""
    if first.family.n_outputs > 1 and second.family.n_outputs > 1:
        return _paired_labels(
            first.target.class_labels, second.target.class_labels, keep_case=False
        )
    return np.zeros((2, 1), int)


def _are_opposite(first: TargetColumn, second: TargetColumn) -> bool:
    """Return whether the runs have the same two classes, and each has the other as its event."""
    pairs = _paired_labels(first.target.class_labels, second.target.class_labels, keep_case=False)
    return first.target.task == second.target.task == "binary" and pairs[1].tolist() == [1, 0]


def _on_first_scale(first: TargetColumn, second: TargetColumn, levels: np.ndarray) -> np.ndarray:
    """Convert levels of the second run to positions on the first run's scale."""
    one, other = first.family, second.family
    if one.is_share:
        return other.positions(1 - levels if _are_opposite(first, second) else levels)
    amounts = other.in_units(levels)
    return one.positions(one.scale(np.maximum(amounts, 0) if one.log else amounts))


def _have_one_target(first: TargetColumn, second: TargetColumn) -> bool:
    """Return whether both runs predict the same thing.

    A rate and a plain count of one column are different targets, as are shares of different
    classes.
    """
    one, other = first.target, second.target
    kinds = {(name_key(t.name), t.task, name_key(t.exposure or "")) for t in (one, other)}
    shared_classes = _paired_labels(one.output_labels, other.output_labels, keep_case=False)
    return len(kinds) == 1 and (
        not one.output_labels or shared_classes.size > 0 or _are_opposite(first, second)
    )


def _have_one_unit(columns: list[TargetColumn], codes: np.ndarray) -> bool:
    """Return whether the targets seem to have the same unit, judged by a typical
    category's mean.
    """
    if columns[0].family.is_share:
        return True
    smaller, larger = sorted(
        float(np.median(np.abs(column.means[shared])))
        for column, shared in zip(columns, codes, strict=True)
    )
    return smaller == 0 or larger < UNIT_FACTOR * smaller


def _measured_gaps(columns: list[TargetColumn], codes: np.ndarray, places: np.ndarray) -> _Gaps:
    """Return the changes in the measured figures at `places`, where place 0 is the
    overall figure.
    """
    values, errors = (
        [
            getattr(column.arrays, name)[np.ix_(*picks)].astype(float)
            for column, *picks in zip(
                columns, codes, places, _paired_outputs(*columns), strict=True
            )
        ]
        for name in ("measured", "measured_error")
    )
    for side, column in enumerate(columns):
        # In logs, a cell with no events would lie far from any other. It is known to its error.
        if column.family.has_log_link:
            values[side] = np.maximum(values[side], errors[side])
    later, above = (_on_first_scale(columns[0], columns[1], values[1] + e) for e in (0, errors[1]))
    earlier, higher = (columns[0].family.positions(values[0] + e) for e in (0, errors[0]))
    return _Gaps(later - earlier, (higher - earlier) ** 2 + (above - later) ** 2 + MODEL_ERROR**2)


def _significant_changes(
    columns: list[TargetColumn], codes: np.ndarray, view: View
) -> list[list[Change]]:
    """Return, for each of these categories, the changes that pass the significance test."""
    shared, outputs = _shared_levels(*columns), _paired_outputs(*columns)[0]
    n_tests = codes.shape[1] * len(outputs) * ((view != "pattern") + bool(shared))
    by_category: list[list[Change]] = [[] for _ in codes[0]]
    if view != "pattern":
        gaps = _measured_gaps(columns, codes, np.zeros((2, 1), int)).less_common()
        for moves, values, z in zip(
            by_category, *gaps.deviates(apart_from_level=False), strict=True
        ):
            if significance.is_beyond_chance(z, n_tests):
                output = int(np.abs(values[0]).argmax())
                moves.append(Change(float(values[0, output]), int(outputs[output])))
    for breakdown in (b for b in columns[0].facts.breakdowns if b.column in shared):
        pairs = shared[breakdown.column]
        starts = [[1 + column.facts.level_places[breakdown.column].start] for column in columns]
        gaps = _measured_gaps(columns, codes, pairs + starts).less_common()
        for code, (values, z) in enumerate(zip(*gaps.deviates(apart_from_level=True), strict=True)):
            if significance.is_beyond_chance(z, n_tests, len(shared)):
                sureness = np.nan_to_num(values / np.sqrt(gaps.variances[code]))
                peak, output = np.unravel_index(np.abs(sureness).argmax(), sureness.shape)
                level_gaps, is_known = values[:, output], sureness[:, output] != 0
                is_named = level_gaps / level_gaps[peak] >= NEAR_PEAK
                is_named &= np.abs(sureness[:, output]) >= min(
                    significance.INTERVAL, abs(sureness[peak, output])
                )
                gap = level_gaps[is_named].mean() - level_gaps[is_known & ~is_named].mean()
                levels = tuple(pairs[0][is_named].tolist())
                by_category[code].append(
                    Change(float(gap), int(outputs[output]), breakdown, levels)
                )
    return by_category


def _change_text(column: TargetColumn, change: Change) -> str:
    """Return a text such as "up 23%" or "down 40% when weekday is Sat or Sun"."""
    target, gap = column.target, change.gap * column.target.spread
    if target.family.is_share:
        size = f"{figure_text.number(float(f'{abs(100 * gap):.2g}'))} points"
    else:
        size = (
            f"{abs(np.expm1(min(gap, 30))):,.0%}"
            if target.log
            else figure_text.figure(target, abs(gap), np.inf)
        )
    text = f"{'up' if gap > 0 else 'down'} {size}{of_class(column, change.output, ' in {}')}"
    if (breakdown := change.across) is None:
        return text
    return f"{text} when {breakdown.column} is {level_list(column, breakdown, change.levels)}"


def _distances(columns: list[TargetColumn], codes: np.ndarray, view: View) -> np.ndarray:
    """Return how far each category moved beyond the common change, in the units of the view."""
    first, second = columns
    if view == "weights":
        vectors = [
            c.vectors(view)[shared].astype(float) for c, shared in zip(columns, codes, strict=True)
        ]
        width = max(each.shape[1] for each in vectors)
        one, other = (
            np.pad(v - v.mean(axis=0), [(0, 0), (0, width - v.shape[1])]) for v in vectors
        )
        return np.linalg.norm(procrustes(other, one) - one, axis=1)
    outputs = _paired_outputs(first, second)[:, 0]

    def gaps(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        values = _on_first_scale(first, second, other[codes[1]]) - first.family.positions(
            one[codes[0]]
        )
        return values - _Gaps(values, np.ones_like(values)).common

    levels = (
        profile(column, output).level for column, output in zip(columns, outputs, strict=True)
    )
    squares = np.nan_to_num(gaps(*levels)) ** 2 * (view != "pattern")
    for name, pairs in _shared_levels(first, second).items():
        grids = [
            cells(c, name, o).level[:, shared]
            for c, o, shared in zip(columns, outputs, pairs, strict=True)
        ]
        squares += pd.DataFrame(gaps(*grids)).var(axis=1, ddof=0).fillna(0).to_numpy()
    return np.sqrt(squares) * first.target.spread


def _common_shift_sentence(columns: list[TargetColumn], codes: np.ndarray) -> str:
    first, second = columns
    outputs = _paired_outputs(first, second)[:, 0]
    before, after = (
        np.average(column.means[shared, output], weights=column.weights[shared])
        for column, shared, output in zip(columns, codes, outputs, strict=True)
    )
    after = 1 - after if _are_opposite(first, second) else after
    return (
        f"{figure_text.plain_subject(first.target, outputs[0])} goes from "
        f"{figure_text.amount(first.target, before)} to "
        f"{figure_text.amount(second.target, after)}; "
        "a change that all categories share is not counted."
    )


def _count_sentence(how: pd.Series, n_tested: int, verb: str) -> str:
    if n_tested < 2:
        return "Fewer than two shared categories have enough rows in both runs to be tested."
    n_changed = int(np.sum(how != ""))
    return (
        f"{f'{n_changed:,}' if n_changed else 'None'} of the {n_tested:,} categories with "
        f"enough rows in both runs {verb} by more than other rows would explain."
    )


def _compare_by_size(
    columns: list[TargetColumn], codes: np.ndarray, tested: np.ndarray, view: View
) -> tuple[pd.DataFrame, list[str]]:
    """Return the table's columns and the summary's sentences, for runs that have a common scale."""
    first, second = columns
    how = pd.Series("", range(codes.shape[1]), dtype="str")
    if any(np.isnan(column.arrays.measured_error).all() for column in columns):
        lead = TRAIN_AGAIN["test of changes"]
    else:
        if len(tested) > 1:
            for row, moves in zip(
                tested, _significant_changes(columns, codes[:, tested], view), strict=True
            ):
                how[row] = "; ".join(_change_text(first, change) for change in moves)
        lead = _count_sentence(how, len(tested), "changed")
    sentences = [lead, _common_shift_sentence(columns, codes)]
    if unlike := sorted(set(first.facts.held_equal) ^ set(second.facts.held_equal)):
        sentences.append(
            f"Only one run holds {figure_text.some(unlike)} equal, which can move them."
        )
    distances = _distances(columns, codes, view)
    return pd.DataFrame({"distance": distances, "changed": how != "", "how": how}), sentences


def _rank_interval(column: TargetColumn, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each category's best and worst possible rank, from simultaneous intervals of the
    means.
    """
    output = main_output(column)
    errors = np.nan_to_num(column.arrays.mean_errors[codes, output].astype(float), nan=np.inf)
    means, reach = column.means[codes, output], significance.least_z(2 * len(codes)) * errors
    low, high = means - reach, means + reach
    n_surely_above = len(codes) - np.searchsorted(np.sort(low), high, side="right")
    n_surely_below = np.searchsorted(np.sort(high), low, side="left")
    return 1 + n_surely_above, len(codes) - n_surely_below


def _compare_by_rank(
    columns: list[TargetColumn], codes: np.ndarray, tested: np.ndarray
) -> tuple[pd.DataFrame, list[str]]:
    """Return the table's columns and the summary's sentences, for runs with no common scale.

    The ranks are of the plain figures, so that a pivot table gives the same ones.
    """
    before, after = (
        pd.Series(-column.means[shared, main_output(column)])
        .rank(method="min", na_option="bottom")
        .to_numpy(int)
        for column, shared in zip(columns, codes, strict=True)
    )
    (best_before, worst_before), (best_after, worst_after) = map(
        _rank_interval, columns, codes[:, tested]
    )
    is_clear = (worst_before < best_after) | (worst_after < best_before)
    how = pd.Series("", range(codes.shape[1]), dtype="str")
    for row in tested[is_clear & (before != after)[tested]]:
        how[row] = f"from rank {before[row]:,} to rank {after[row]:,}"
    figures = [figure_text.plain_subject(c.target, main_output(c)) for c in columns]
    if _have_one_target(*columns):
        reason = (
            f"{figures[0]} is over {UNIT_FACTOR} times as large in one run as in the other, so "
            "the units may differ, and only ranks are compared."
        )
    else:
        reason = (
            f"The runs have different targets, so only ranks are compared. {figures[0]} gives the "
            f"rank before. {figures[1]} gives the rank after."
        )
    is_untested = any(np.isnan(column.arrays.mean_errors).all() for column in columns)
    sentences = [
        reason,
        f"Rank 1 is the highest of {len(how):,}, and distance is the number of places moved.",
        TRAIN_AGAIN["test of changes"]
        if is_untested
        else _count_sentence(how, len(tested), "changed rank"),
    ]
    ranks = {"rank before": before, "rank after": after, "distance": np.abs(after - before)}
    return pd.DataFrame(ranks | {"changed": how != "", "how": how}), sentences


def changes(first: TargetColumn, second: TargetColumn, view: View) -> Changes:
    """Return which categories changed from `first` to `second`, and how."""
    columns, codes = [first, second], shared_codes(first, second)
    if codes.shape[1] < 2:
        raise EmbedderError(
            f"These runs share fewer than two categories of '{first.name}'. Choose another column "
            "or run."
        )
    tested = np.flatnonzero(~first.rare[codes[0]] & ~second.rare[codes[1]])
    is_by_rank = not (_have_one_target(first, second) and _have_one_unit(columns, codes))
    table, sentences = (
        _compare_by_rank(columns, codes, tested)
        if is_by_rank
        else _compare_by_size(columns, codes, tested, view)
    )
    if lone := len(first) + len(second) - 2 * codes.shape[1]:
        sentences.append(f"Categories found in one run only are left out: {lone:,}.")
    table.insert(0, "category", pd.array([first.labels[code] for code in codes[0]], dtype="str"))
    table.insert(1, "rows", np.minimum(first.counts[codes[0]], second.counts[codes[1]]))
    return Changes(codes, table, " ".join(sentences), is_by_rank)
