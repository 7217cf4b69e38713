"""Adjusted means: each category's mean target with the other inputs held equal.

The network predicts the same rows with one category after another put into them, and the
predictions are averaged (marginal standardisation, or g-computation). That is done over all rows,
and at each level of the other columns. Everything here is a level in the sense of `Family`: the
scaled target, or a class's share. Every mean over rows is weighted.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from embedder.network.families import Family
from embedder.runs.column import MIN_CELL_ROWS
from embedder.stats.weighted import totals
from embedder.training.diagnostics.cells import NO_LEVEL, CellTotals, cell_errors, cell_totals
from embedder.training.diagnostics.counterfactuals import Counterfactuals
from embedder.training.diagnostics.sample import DiagnosticSample
from embedder.training.diagnostics.views import Views
from embedder.training.threads import in_threads

# Only this many categories are put through the network. Four for each axis of the effect view are
# enough to fit the linear map that extends their figures to the rest.
N_ANCHORS = 64
# The number of predictions that each member makes for one column.
BUDGET = 50_000
MIN_ROWS = 256
MIN_LEVEL_ROWS = 16
# A network can miss a constant target by this many of the target's standard deviations.
SLACK = 0.05
# Under a log link, a measured figure with a larger relative error rests on only a few events.
MAX_RELATIVE_ERROR = 0.5
MAX_EXPLAINING = 3
MIN_EXPLAINED = 0.1
EXPLAINING_ROWS = 30_000


@dataclass(frozen=True)
class Adjusted:
    """A column's adjusted means.

    `arrays` are named as in `TargetArrays`, and `explaining` names the columns of `mix`.
    """

    arrays: dict[str, np.ndarray]
    explaining: tuple[str, ...]


def _anchor_outputs(
    counterfactuals: Counterfactuals, anchors: np.ndarray, across: list[tuple[np.ndarray, int]]
) -> np.ndarray:
    """Return the anchors' mean outputs over all rows, and then over each level's rows.

    The shape is (n_anchors, 1 + n_levels, n_outputs). Each member takes another stretch of the
    rows, so a small table is covered whole. On a large one, the rows' own predictions serve as a
    control variate: the mean is shifted by slope × (mean prediction of all the level's rows - that
    of the rows taken), on the link scale.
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
            lacking = MIN_LEVEL_ROWS - np.bincount(levels[taken], minlength=n_levels)
            rest = order[n_taken:][np.append(lacking > 0, False)[levels[order[n_taken:]]]]
            rest = rest[np.argsort(levels[rest], kind="stable")]
            ranks = np.arange(len(rest)) - np.searchsorted(levels[rest], levels[rest])
            rows.append(np.concatenate([taken, rest[ranks < lacking[levels[rest]]]]))
            cells.append(offset + levels[rows[-1]])
        used, places = np.unique(np.concatenate(rows), return_inverse=True)
        weights = sample.row_weights[used]
        members = sparse.csr_array(
            (weights[places], (np.concatenate(cells), places)), (offsets[-1], len(used))
        )
        responses = family.levels(counterfactuals.responses(member, anchors, used))
        sums = members @ responses.transpose(1, 0, 2).reshape(len(used), -1)
        # Members differ most on heavy rows, so the control variate is this member's own prediction.
        fitted = family.levels(sample.outputs_of(member)[used])
        centred = fitted - np.average(fitted, axis=0, weights=weights)
        moments = np.array(
            [np.sum(weights @ (centred * x)) for x in (responses.mean(axis=0), centred)]
        )
        return sums, members @ fitted, members.sum(axis=1)[:, None], moments

    results = in_threads(work, range(n_members))
    sums, fitted, counts, moments = (np.sum(part, axis=0) for part in zip(*results, strict=True))
    counts = np.where(counts, counts, np.nan)
    means = (sums / counts).reshape(len(counts), len(anchors), -1).transpose(1, 0, 2)
    whole = cell_totals(np.zeros(n_rows, np.int64), 1, groups, sample.fitted, sample.row_weights)[0]
    wanted = whole[:, 2:] / np.where(whole[:, :1], whole[:, 1:2], 1)
    slope = np.clip(moments[0] / max(moments[1], 1e-12), 0, 1)
    drift = family.link(wanted) - family.link(fitted / counts)
    return family.link(means) + slope * drift


def _adjusted_outputs(
    counterfactuals: Counterfactuals,
    views: Views,
    counts: np.ndarray,
    across: list[tuple[np.ndarray, int]],
) -> np.ndarray:
    """Return every category's mean outputs, as (n, 1 + n_levels, n_outputs).

    In a large column only the frequent and the outlying categories are put through the network. A
    least-squares fit on the effect vectors extends their figures to the others.
    """
    effect = views.vectors["effect"]
    frequent = np.argsort(-counts, kind="stable")[:N_ANCHORS]
    anchors = np.unique([*frequent, *effect.argmin(axis=0), *effect.argmax(axis=0)])
    known = _anchor_outputs(counterfactuals, anchors, across)
    if len(anchors) == len(counts):
        return known
    design = np.column_stack([effect, np.ones(len(effect))])
    beyond = np.nan_to_num(known - views.level[anchors, None]).reshape(len(anchors), -1)
    solution, *_ = np.linalg.lstsq(design[anchors], beyond, rcond=1e-6)
    outputs = (design @ solution).reshape(len(counts), *known.shape[1:]) + views.level[:, None]
    outputs[anchors] = known
    return np.where(np.isnan(known[0]), np.nan, outputs)


def _confounders(counterfactuals: Counterfactuals, adjusted: np.ndarray) -> dict[str, np.ndarray]:
    """Return the held columns that best account for the gap between plain and adjusted means.

    Each comes with its lift, (n, n_outputs): how far a category's mix of that column's values
    raises its position. The share explained is 1 - Σw(gap - lift)² / Σw gap².
    """
    sample = counterfactuals.sample
    rows = sample.enough_for(counterfactuals.swap.name, EXPLAINING_ROWS)
    codes, weights = sample.bins[counterfactuals.swap.name][rows], sample.row_weights[rows]
    rest = (sample.observed[rows] - adjusted[codes]) / sample.family.slope(adjusted[codes])
    rest -= np.average(rest, axis=0, weights=weights)
    weighted = rest * weights[:, None]
    counts = np.bincount(codes, weights, counterfactuals.n)[:, None]
    shares = weights[:, None] / counts[codes]
    gaps = totals(codes, rest * shares, counterfactuals.n)
    lifts, explained = {}, {}
    for other in counterfactuals.swap.held:
        bins, n_bins = sample.bins[other][rows], sample.sizes[other]
        # A row is left out of its own level's mean, or a column of rare ids would explain anything.
        others = totals(bins, weighted, n_bins)[bins] - weighted
        lift = others / np.bincount(bins, weights)[bins, None]
        lifts[other] = totals(codes, lift * shares, counterfactuals.n)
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
    """Return the figures without those that lie outside all of their category's targets.

    Such a figure describes rows that the table does not have. It becomes NaN or, if it misses only
    by the network's slack, the plain mean.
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


@dataclass(frozen=True)
class _CellResiduals:
    """Weighted means over each category's own rows: over all of them, and then at each level.

    The shapes are (n, 1 + n_levels, n_outputs), with one output for `n_rows`. A
    residual is the observed level less `carried`, which is the prediction when the category is
    swapped into its own row. `fitted` is the prediction for the row as it is.
    """

    n_rows: np.ndarray
    mean: np.ndarray
    carried: np.ndarray
    fitted: np.ndarray


def _cell_residuals(
    counterfactuals: Counterfactuals, residuals: np.ndarray, across: list[tuple[np.ndarray, int]]
) -> _CellResiduals:
    """Average the residuals r in each cell: the mean is Σwr / Σw."""
    codes, rows, weights = counterfactuals.codes, counterfactuals.rows, counterfactuals.row_weights
    groups = [(np.zeros_like(codes), 1), *((levels[rows], n_levels) for levels, n_levels in across)]
    fitted = counterfactuals.sample.fitted[rows]
    values = np.hstack([residuals, counterfactuals.carried, fitted])
    sums = cell_totals(codes, counterfactuals.n, groups, values, weights)
    n_rows, weight = sums[..., :1], np.where(sums[..., :1], sums[..., 1:2], np.nan)
    return _CellResiduals(n_rows, *np.split(sums[..., 2:] / weight, 3, axis=-1))


def _model_means(
    counterfactuals: Counterfactuals, tally: CellTotals, outputs: np.ndarray, cells: _CellResiduals
) -> np.ndarray:
    """Return the model's adjusted means, g⁻¹(outputs), where g is the link.

    Across a column that moves with the category, a cell stands for the rows that have both, so
    its output is first shifted by g(fitted) - g(carried).
    """
    family = counterfactuals.sample.family
    are_moved = [levels.breakdown.column in counterfactuals.swap.moved for levels in tally.across]
    goes_along = np.repeat([False, *are_moved], [1, *map(len, tally.across)])[:, None]
    shift = np.nan_to_num(family.link(cells.fitted) - family.link(cells.carried))
    return family.levels(outputs + goes_along * shift)


def _augmented_means(
    family: Family, outputs: np.ndarray, cells: _CellResiduals
) -> tuple[np.ndarray, np.ndarray]:
    """Return the model's means plus their mean residuals, and the factor on those residuals.

    augmented = m + factor × mean residual, with m = g⁻¹(outputs) and factor = slope(m) /
    slope(carried). The factor makes the residual count as a ratio under a log link. This follows
    the augmented estimator of Robins, Rotnitzky and Zhao (1994).
    """
    factor = family.slope(family.levels(outputs)) / family.slope(cells.carried)
    return family.levels(outputs) + factor * cells.mean, factor


def _sampling_errors(
    counterfactuals: Counterfactuals,
    residuals: np.ndarray,
    across: list[tuple[np.ndarray, int]],
    cells: _CellResiduals,
    clusters: np.ndarray | None,
) -> np.ndarray:
    """Return the standard error of each mean residual, as (n, 1 + n_levels, n_outputs)."""
    codes, n, family = counterfactuals.codes, counterfactuals.n, counterfactuals.sample.family
    groups = [
        (np.zeros_like(codes), 1),
        *((levels[counterfactuals.rows], k) for levels, k in across),
    ]
    shapes = np.nan_to_num(family.variance(cells.carried), nan=1.0)
    errors, start = np.empty_like(shapes), 0
    for levels, n_levels in groups:
        places = slice(start, start := start + n_levels)
        for output in range(family.n_outputs):
            errors[:, places, output] = cell_errors(
                (codes, n),
                (levels, n_levels),
                residuals[:, output],
                counterfactuals.row_weights,
                clusters,
                shapes[:, places, output],
            )
    return errors


def _optimism_factor(counterfactuals: Counterfactuals, optimism: float) -> float:
    """Return the factor on the errors for the noise that the network has learnt.

    Only its own residuals are too small. What is left when a type stands in for its stores is not.
    """
    sample, rows = counterfactuals.sample, counterfactuals.rows
    in_swap, as_fitted = (
        counterfactuals.row_weights
        @ sample.family.deviance(sample.family.link(levels), sample.rows.target[rows])
        for levels in (counterfactuals.carried, sample.fitted[rows])
    )
    return float(np.sqrt(1 + (optimism - 1) * min(1.0, as_fitted / max(in_swap, 1e-12))))


def _best_figures(
    family: Family, modelled: np.ndarray, measured: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """Return the measured figure of each category that has enough rows, or else the model's."""
    is_known = np.isfinite(measured)
    if family.has_log_link:
        is_known &= errors < MAX_RELATIVE_ERROR * measured
    return np.where(is_known, measured, modelled)


def _blank_small_cells(measured: np.ndarray, errors: np.ndarray, n_rows: np.ndarray) -> None:
    """Set to NaN, in place, what rests on so few of the sample's rows that it would reveal them.

    The mean of one row is that row, even if the whole table has many more in its cell.
    """
    is_small = n_rows[..., 0] < MIN_CELL_ROWS
    errors[np.isnan(measured)] = np.nan
    errors[:, 1:][is_small[:, 1:]] = np.nan
    measured[is_small] = np.nan


def _is_exact(tally: CellTotals, figures: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Mark the categories whose target is constant, and whose adjusted mean is that constant."""
    is_constant = (tally.ranges[0] == tally.ranges[1])[:-1] & (counts >= MIN_CELL_ROWS)
    return np.asarray(is_constant & np.isclose(figures[:, 0, 0], tally.ranges[0, :-1], atol=1e-5))


def adjust(
    counterfactuals: Counterfactuals,
    views: Views,
    tally: CellTotals,
    counts: np.ndarray,
    means: np.ndarray,
    optimism: float,
    clusters: np.ndarray | None,
) -> Adjusted:
    """Return a column's adjusted means with their standard errors, overall and in each cell.

    `optimism` is the held-out deviance over that of the training rows, and scales up the residual
    variances. `clusters` are those of the sample's rows.

    The network shrinks small categories, by an unknown amount. The `measured` figures add its mean
    error in the category's own rows, so their standard errors are known. They are the adjusted
    figures wherever a category has the rows for it.
    """
    sample, family = counterfactuals.sample, counterfactuals.sample.family
    across = [(levels.of(sample.positions), len(levels)) for levels in tally.across]
    outputs = _adjusted_outputs(counterfactuals, views, counts, across)
    residuals = sample.observed[counterfactuals.rows] - counterfactuals.carried
    cells = _cell_residuals(counterfactuals, residuals, across)
    figures = _model_means(counterfactuals, tally, outputs, cells)
    measured, factor = _augmented_means(family, outputs, cells)

    clusters = None if clusters is None else clusters[counterfactuals.rows]
    errors = _sampling_errors(counterfactuals, residuals, across, cells, clusters)
    measured_errors = _optimism_factor(counterfactuals, optimism) * factor * errors
    adjusted_errors = measured_errors[:, 0].copy()
    _blank_small_cells(measured, measured_errors, cells.n_rows)
    best = _best_figures(family, figures[:, 0], measured[:, 0], adjusted_errors)
    # The cells move with their category, so that they still average to its figure.
    figures += (
        (best - figures[:, 0])[:, None] * family.slope(figures) / family.slope(figures[:, :1])
    )
    figures[:, 0] = best
    lifts = _confounders(counterfactuals, best)

    plain = np.concatenate([means[:, None], tally.means], axis=1)
    figures = _within_range(sample, tally, figures, plain, counts)
    is_empty = np.column_stack([counts, tally.rows]) == 0
    figures[is_empty | ~counterfactuals.comparable(views.reference)[:, None]] = np.nan
    if not family.is_share:
        adjusted_errors[_is_exact(tally, figures, counts)] = 0
    arrays = {
        "adjusted": figures[:, 0],
        "adjusted_error": adjusted_errors,
        "measured": measured,
        "measured_error": measured_errors,
        "mix": np.stack([np.zeros_like(means), *lifts.values()], axis=1)[:, 1:],
        "cell_rows": tally.rows,
        "cell_means": np.where((tally.rows >= MIN_CELL_ROWS)[..., None], tally.means, np.nan),
        "cell_adjusted": figures[:, 1:],
    }
    return Adjusted({name: a.astype(np.float32) for name, a in arrays.items()}, tuple(lifts))
