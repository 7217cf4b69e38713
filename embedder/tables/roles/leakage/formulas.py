"""Searches for the few columns that add up to a target. Given logs, it finds products and ratios.

Both searches work on the columns' covariances, so their cost hardly grows with the rows.
"""

import numpy as np

_FEWEST_ROWS = 12
_MOST_TERMS = 5
_MOST_CANDIDATE_TERMS = 200
_UNEXPLAINED = 1e-5
_BEAM = 400
_MOST_DECIMALS = 7
# A total is the sum of its parts give or take a tax or a discount, and not a multiple of it.
_SLOPES = (0.7, 1.4)


def signed_terms(
    columns: dict[str, np.ndarray], target: np.ndarray, *, same_units: bool
) -> list[dict[str, int]]:
    """Return the sums that track the target best, with two terms, three terms and so on.

    Each sum maps its columns to their sign, 1 or −1. This is a beam search, since the columns of a
    ratio may each say nothing alone. It only proposes: blanks may be filled with the mean here, so
    the caller must check a sum against the rows.
    """
    names = [name for name, values in columns.items() if np.isnan(values).mean() < 0.3]
    names, known = names[:_MOST_CANDIDATE_TERMS], ~np.isnan(target)
    if len(names) < 2 or known.sum() < max(_FEWEST_ROWS, len(target) / 2):
        return []
    low, high = np.quantile(target[known], [0.002, 0.998], method="nearest")
    data = np.column_stack([*(columns[name] for name in names), target])
    data = data[(target >= low) & (target <= high)]
    # Each column with rare blanks costs a few rows, which is better than a made-up value in them.
    blanks = np.isnan(data)
    is_whole = ~blanks.any(axis=1)
    data = data[is_whole] if is_whole.mean() > 0.3 else np.ma.masked_invalid(data)
    data = np.ma.filled(data - data.mean(axis=0), 0)
    data /= max(np.abs(data).max(), 1e-300)
    gram = data.T @ data
    between, with_target = gram[:-1, :-1], gram[:-1, -1]
    steps = np.vstack([np.eye(len(names)), -np.eye(len(names))])
    beam, proposals = steps, []
    for _ in range(min(_MOST_TERMS, len(names), len(data) // 6) - 1):
        reach = beam @ between
        spread = (reach * beam).sum(axis=1)[:, None] + 2 * reach @ steps.T
        spread = np.maximum(spread + np.tile(np.diag(between), 2), 1e-300)
        shared = (beam @ with_target)[:, None] + steps @ with_target
        # In the target's units, fit is the fall in squared error. Otherwise it goes by correlation.
        fit = 2 * shared - spread if same_units else shared * np.abs(shared) / spread
        fit[np.abs(beam) @ np.abs(steps).T > 0] = -np.inf
        order = np.argsort(-fit, axis=None, kind="stable")[:_BEAM]
        grown, step = np.unravel_index(order[np.isfinite(fit.flat[order])], fit.shape)
        beam, slope = beam[grown] + steps[step], (shared / spread)[grown[0], step[0]]
        if not same_units or _SLOPES[0] <= slope <= _SLOPES[1]:
            proposals.append(
                {names[index]: int(beam[0, index]) for index in np.flatnonzero(beam[0])}
            )
        beam = np.unique(beam, axis=0)
    return proposals


def exact_terms(columns: dict[str, np.ndarray], target: np.ndarray) -> list[str]:
    """Return the few columns of which the target is a linear combination, or an empty list.

    It fits least squares to all columns, and then drops terms while the fit stays exact (backward
    elimination).
    """
    names = [name for name, values in columns.items() if np.isnan(values).mean() < 0.3]
    names = sorted(names, key=lambda name: np.isnan(columns[name]).sum())[:_MOST_CANDIDATE_TERMS]
    if len(names) < 2:
        return []
    data = np.column_stack([*(columns[name] for name in names), target])
    data = data[~np.isnan(data).any(axis=1)]
    if len(data) < max(_FEWEST_ROWS, 2 * len(names)):
        return []
    data = data / np.maximum(np.abs(data).max(axis=0), 1e-300)
    data -= data.mean(axis=0)
    data /= np.maximum(np.linalg.norm(data, axis=0), 1e-12)
    gram = data.T @ data

    def fit(terms: list[int]) -> tuple[np.ndarray, float]:
        weights = np.linalg.lstsq(gram[np.ix_(terms, terms)], gram[terms, -1], rcond=1e-12)[0]
        return weights, float(1 - weights @ gram[terms, -1])

    weights, unexplained = fit(list(range(len(names))))
    if unexplained > _UNEXPLAINED:
        return []
    terms = [int(term) for term in np.argsort(np.abs(weights))[-4 * _MOST_TERMS :]]
    for term in list(terms):
        rest = [other for other in terms if other != term]
        if rest and fit(rest)[1] <= _UNEXPLAINED:
            terms = rest
    is_exact = len(terms) <= _MOST_TERMS and fit(terms)[1] <= _UNEXPLAINED
    chosen = {names[term] for term in terms}
    return [name for name in columns if name in chosen] if is_exact else []


def rounding_step(values: np.ndarray) -> float:
    """Return the unit of the last decimal that the values have, such as 0.01, or 0 if unrounded."""
    known = values[np.isfinite(values)]
    for n_decimals in range(_MOST_DECIMALS + 1):
        if np.allclose(known, known.round(n_decimals), rtol=1e-9, atol=0):
            return float(10.0**-n_decimals)
    return 0.0
