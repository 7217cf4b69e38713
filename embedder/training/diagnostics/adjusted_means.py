"""Each category's figure with the other inputs held equal, overall and at each of their levels.

Everything here is a level in the sense of `Family`: the scaled target, or a class's share.
Every mean over rows is weighted.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from embedder.runs.column import MIN_CELL_ROWS
from embedder.training.diagnostics.cells import NO_LEVEL, CellTotals, cell_totals
from embedder.training.diagnostics.counterfactuals import Counterfactuals
from embedder.training.diagnostics.sample import (
    DiagnosticSample,
    averages,
    for_each_network,
    totals,
)
from embedder.training.diagnostics.views import Views

# Categories that are put through the network. Four for each axis of the effect view are enough to
# fit the linear map that carries their figures to the rest.
N_ANCHORS = 64
# Predictions that each member makes for one column.
BUDGET = 50_000
MIN_ROWS = 256
MIN_LEVEL_ROWS = 16
# A category's own variance counts as much as the column's once it has so many rows.
PRIOR_ROWS = 10
# In the target's standard deviations: what a network misses a constant by.
SLACK = 0.05
# A category's residuals say nothing of the model's error in the adjustment itself, the gap between
# its actual and adjusted figure. A tenth of that gap covered it, between halves of Rossmann's rows.
ADJUSTMENT_ERROR = 0.1
MAX_EXPLAINING = 3
MIN_EXPLAINED = 0.1
EXPLAINING_ROWS = 30_000


@dataclass(frozen=True)
class Adjusted:
    """`arrays` are named as in `TargetArrays`. `explaining` names the columns of `mix`."""

    arrays: dict[str, np.ndarray]
    explaining: tuple[str, ...]


def _averaged(
    counterfactuals: Counterfactuals, anchors: np.ndarray, across: list[tuple[np.ndarray, int]]
) -> np.ndarray:
    """(n_anchors, 1 + n_levels, n_outputs): mean outputs over all rows, then over each level's.

    Each member takes another stretch of the rows, so a small table is covered whole. On a large
    one, the rows taken are corrected by how their own predictions differ from all the level's (a
    control variate).
    """
    sample, family = counterfactuals.sample, counterfactuals.sample.family
    n_rows, n_members = len(sample), sample.n_members
    n_taken = min(n_rows, max(MIN_ROWS, min(BUDGET // len(anchors), -(-n_rows // n_members))))
    groups = [(np.zeros(n_rows, np.int64), 1), *across]
    offsets = np.cumsum([0, *(n_levels for _, n_levels in groups)])

    def work(member: int) -> tuple[np.ndarray, ...]:
        order = np.roll(np.arange(n_rows), -(member * n_rows // n_members))
        cells, rows = [], []
        for (levels, n_levels), offset in zip(groups, offsets, strict=False):
            taken = order[:n_taken][levels[order[:n_taken]] != NO_LEVEL]
            short = np.bincount(levels[taken], minlength=n_levels) < MIN_LEVEL_ROWS
            rest = order[n_taken:][np.append(short, False)[levels[order[n_taken:]]]]
            rest = rest[np.argsort(levels[rest], kind="stable")]
            ranks = np.arange(len(rest)) - np.searchsorted(levels[rest], levels[rest])
            rows.append(np.concatenate([taken, rest[ranks < MIN_LEVEL_ROWS]]))
            cells.append(offset + levels[rows[-1]])
        used, places = np.unique(np.concatenate(rows), return_inverse=True)
        weights = sample.row_weights[used]
        members = sparse.csr_array(
            (weights[places], (np.concatenate(cells), places)), (offsets[-1], len(used))
        )
        responses = family.levels(counterfactuals.responses(member, anchors, used))
        sums = members @ responses.transpose(1, 0, 2).reshape(len(used), -1)
        own = sample.fitted[used] - np.average(sample.fitted[used], axis=0, weights=weights)
        moments = np.array([np.sum(weights @ (own * x)) for x in (responses.mean(axis=0), own)])
        return sums, members @ sample.fitted[used], members.sum(axis=1)[:, None], moments

    results = for_each_network(work, range(n_members))
    sums, fitted, counts, moments = (np.sum(part, axis=0) for part in zip(*results, strict=True))
    counts = np.where(counts, counts, np.nan)
    means = (sums / counts).reshape(len(counts), len(anchors), -1).transpose(1, 0, 2)
    whole = cell_totals(np.zeros(n_rows, np.int64), 1, groups, sample.fitted, sample.row_weights)[0]
    wanted = whole[:, 2:] / np.where(whole[:, :1], whole[:, 1:2], 1)
    slope = np.clip(moments[0] / max(moments[1], 1e-12), 0, 1)
    drift = family.link(wanted) - family.link(fitted / counts)
    return family.link(means) + slope * drift


def _for_all(
    counterfactuals: Counterfactuals,
    views: Views,
    counts: np.ndarray,
    across: list[tuple[np.ndarray, int]],
) -> np.ndarray:
    """(n, 1 + n_levels, n_outputs). In a large column, a linear map from the effect vectors
    carries the figures of the frequent and the outlying categories over to the others."""
    effect = views.vectors["effect"]
    frequent = np.argsort(-counts, kind="stable")[:N_ANCHORS]
    anchors = np.unique([*frequent, *effect.argmin(axis=0), *effect.argmax(axis=0)])
    known = _averaged(counterfactuals, anchors, across)
    if len(anchors) == len(counts):
        return known
    design = np.column_stack([effect, np.ones(len(effect))])
    beyond = np.nan_to_num(known - views.level[anchors, None]).reshape(len(anchors), -1)
    solution, *_ = np.linalg.lstsq(design[anchors], beyond, rcond=1e-6)
    outputs = (design @ solution).reshape(len(counts), *known.shape[1:]) + views.level[:, None]
    outputs[anchors] = known
    return np.where(np.isnan(known[0]), np.nan, outputs)


def _explaining(counterfactuals: Counterfactuals, adjusted: np.ndarray) -> dict[str, np.ndarray]:
    """The held columns that best account for the gap between plain and adjusted figures, each
    with how far a category's mix of that column's values lifts its position: (n, n_outputs)."""
    sample = counterfactuals.sample
    rows = sample.enough_for(counterfactuals.swap.name, EXPLAINING_ROWS)
    codes, weights = sample.bins[counterfactuals.swap.name][rows], sample.row_weights[rows]
    rest = (sample.observed[rows] - adjusted[codes]) / sample.family.slope(adjusted[codes])
    rest -= np.average(rest, axis=0, weights=weights)
    weighted = rest * weights[:, None]
    counts = np.bincount(codes, weights, counterfactuals.n)[:, None]
    gaps = np.nan_to_num(averages(codes, rest, counterfactuals.n, weights))
    lifts, explained = {}, {}
    for other in counterfactuals.swap.held:
        bins, n_bins = sample.bins[other][rows], sample.sizes[other]
        # A row is left out of its own level's mean, or a column of rare ids would explain anything.
        others = totals(bins, weighted, n_bins)[bins] - weighted
        lift = others / np.bincount(bins, weights)[bins, None]
        lifts[other] = np.nan_to_num(averages(codes, lift, counterfactuals.n, weights))
        left = np.sum(counts * (gaps - lifts[other]) ** 2)
        explained[other] = 1 - left / max(np.sum(counts * gaps**2), 1e-12)
    best = sorted(explained, key=lambda other: -explained[other])[:MAX_EXPLAINING]
    return {other: lifts[other] for other in best if explained[other] > MIN_EXPLAINED}


def _within_range(
    sample: DiagnosticSample,
    tally: CellTotals,
    figures: np.ndarray,
    plain: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """A figure outside all of its category's rows describes rows that the table does not have.

    It is dropped or, if it misses only by the network's slack, replaced by the plain mean.
    """
    family = sample.family
    if family.is_share:
        return figures
    low, high = tally.ranges[:, :-1, None, None]
    beyond = np.maximum(low - figures, figures - high)
    slack = SLACK * family.whole_spread(sample.observed, sample.row_weights)
    is_close = beyond < slack * family.slope(np.where(high > 0, figures, 1))
    mended = np.where(is_close | (low == high), family.scale(plain), np.nan)
    # That twenty policies had no claim does not make their rate zero, unless the model agrees.
    may_be_chance = family.has_log_link & (high == 0) & ~is_close[:, :1]
    is_mended = (beyond > 0) & (counts >= MIN_CELL_ROWS)[:, None, None] & ~may_be_chance
    return np.where(is_mended, mended, figures)


def _variances(
    counterfactuals: Counterfactuals, residuals: np.ndarray, carried: np.ndarray
) -> np.ndarray:
    """(n, n_outputs): the variance of a row of weight 1 about its prediction, in each category.

    Over the category's weight, that is the sandwich variance of its mean (White 1980). It is shrunk
    towards the column's dispersion times the family's variance at its `carried` level.
    """
    family, codes, weights, n = (
        counterfactuals.sample.family,
        counterfactuals.codes,
        counterfactuals.row_weights,
        counterfactuals.n,
    )
    counts, summed = (np.bincount(codes, own, n)[:, None] for own in (None, weights))
    squares = np.nan_to_num(averages(codes, weights[:, None] * residuals**2, n, weights))
    # A share near 0 keeps the column's variance, which stands for the cases it may have missed.
    shape = np.ones_like(carried) if family.is_share else family.variance(carried)
    expected = shape * np.maximum(np.average(squares / shape, axis=0, weights=summed[:, 0]), 1e-12)
    # Where it takes many rows to see one event, it takes as many times more to judge a variance.
    prior = PRIOR_ROWS * np.maximum(1, expected / family.slope(carried) ** 2)
    return np.asarray((counts * squares + prior * expected) / (counts + prior))


def adjust(
    counterfactuals: Counterfactuals,
    views: Views,
    tally: CellTotals,
    counts: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    optimism: float,
) -> Adjusted:
    """`weights` are the categories', in rows of the mean weight. `optimism` is the held-out
    deviance over that of the training rows.

    Besides the model's figures come `measured` ones: the model's, plus its mean error in the
    category's own rows (augmented weighting, Robins et al. 1994). They are not shrunk, so their
    standard errors are known, and two runs can be tested against each other.
    """
    sample, family, codes, n = (
        counterfactuals.sample,
        counterfactuals.sample.family,
        counterfactuals.codes,
        counterfactuals.n,
    )
    across = [(levels.of(sample.positions), len(levels)) for levels in tally.across]
    outputs = _for_all(counterfactuals, views, counts, across)
    across = [(levels[counterfactuals.rows], n_levels) for levels, n_levels in across]
    residuals = sample.observed[counterfactuals.rows] - counterfactuals.carried
    row_weights = counterfactuals.row_weights
    squared = row_weights[:, None] * residuals**2
    parts = np.hstack(
        [residuals, squared, counterfactuals.carried, sample.fitted[counterfactuals.rows]]
    )
    sums = cell_totals(codes, n, [(np.zeros_like(codes), 1), *across], parts, row_weights)
    n_seen, seen = sums[..., :1], np.where(sums[..., :1], sums[..., 1:2], np.nan)
    missed, squares, carried, fitted = np.split(sums[..., 2:] / seen, 4, axis=-1)
    # Across a column that moves with the category, a cell is of the rows that have both.
    are_moved = [levels.breakdown.column in counterfactuals.swap.moved for levels in tally.across]
    goes_along = np.repeat([False, *are_moved], [1, *map(len, tally.across)])[:, None]
    narrowing = np.nan_to_num(family.link(fitted) - family.link(carried))
    # Under a log link, what own rows miss by carries over to the common rows as a ratio.
    stretch = family.slope(family.levels(outputs)) / family.slope(carried)
    measured = family.levels(outputs) + stretch * missed
    figures = family.levels(outputs + goes_along * narrowing)
    lifts = _explaining(counterfactuals, figures[:, 0])

    own_level = np.where(n_seen[:, 0], carried[:, 0], figures[:, 0])
    variances = optimism * _variances(counterfactuals, residuals, own_level)
    by_level = np.nansum(squares * seen, axis=0) / np.maximum(np.nansum(seen, axis=0), 1e-12)
    modelled = variances[:, None] * by_level / np.maximum(by_level[0], 1e-12)
    errors = stretch * np.sqrt(np.fmax(modelled, squares - missed**2 * seen / n_seen) / seen)
    # The halves show how much more a position moves than its own rows alone would make it.
    apart = np.subtract(*family.positions(family.levels(views.half_levels))) / 2
    apart = (apart - np.average(apart, axis=0, weights=weights)) ** 2
    alone = variances / weights[:, None] / family.slope(own_level) ** 2
    excess = np.maximum(1, np.mean(apart / alone, axis=0))
    errors[:, 0] *= np.sqrt(excess)
    step = family.positions(family.levels(outputs)) - family.positions(carried)
    errors = np.hypot(errors, ADJUSTMENT_ERROR * step * family.slope(family.levels(outputs)))
    spreads = np.sqrt(np.maximum(excess * alone, (excess * alone + apart) / 2))
    spreads *= family.slope(figures[:, 0])

    rows = np.column_stack([counts, tally.rows])
    plain = np.concatenate([means[:, None], tally.means], axis=1)
    figures = _within_range(sample, tally, figures, plain, counts)
    unsupported = (rows == 0) | ~counterfactuals.comparable(views.reference)[:, None]
    figures[unsupported] = np.nan
    # The mean of one row is that row, also where it is the only one studied of many.
    is_thin = n_seen[..., 0] < MIN_CELL_ROWS
    errors[np.isnan(measured)] = np.nan
    errors[:, 1:][is_thin[:, 1:]] = np.nan
    measured[is_thin] = np.nan
    if not family.is_share:
        is_constant = (tally.ranges[0] == tally.ranges[1])[:-1] & (counts >= MIN_CELL_ROWS)
        spreads[is_constant & np.isclose(figures[:, 0, 0], tally.ranges[0, :-1], atol=1e-5)] = 0
    arrays = {
        "adjusted": figures[:, 0],
        "adjusted_error": spreads,
        "measured": measured,
        "measured_error": errors,
        "mix": np.stack([np.zeros_like(means), *lifts.values()], axis=1)[:, 1:],
        "cell_rows": tally.rows,
        "cell_means": np.where((tally.rows >= MIN_CELL_ROWS)[..., None], tally.means, np.nan),
        "cell_adjusted": figures[:, 1:],
    }
    return Adjusted({name: a.astype(np.float32) for name, a in arrays.items()}, tuple(lifts))
