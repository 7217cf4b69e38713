"""Computes categories' vectors from the distribution of the other columns in their rows.

A category's profile is its share of rows at each level of each other column. Distances between
profiles are those of correspondence analysis, after each is shrunk towards the whole table's by as
much as its few rows leave in doubt (empirical Bayes). Everything follows from the cross-tables, so
a shared copy can draw its map from the cells that it shows, and from no others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embedder.stats import significance

N_AXES = 32


@dataclass(frozen=True)
class CrossTable:
    """A contingency table of one column's categories against another column's levels.

    `rows` has the shape (n_categories, n_levels), and `shares` has each level's share of all the
    table's rows. Rare levels and blank numbers are not listed. The levels of a number are its
    ranges.
    """

    rows: np.ndarray
    shares: np.ndarray
    is_number: bool
    design_effect: float = 1.0


def association(
    rows: np.ndarray, counts: np.ndarray, design_effect: float = 1.0
) -> tuple[float, float]:
    """Test a contingency table for association, and return a z-score and an effect size.

    Pearson's X² is compared with a scaled chi-squared distribution that has its exact mean and
    variance over all shuffles of the rows (docs/method.md). That matters where many categories have
    few rows. The effect size, √((X² - mean) / n), is the typical share by which a cell departs from
    chance. Clusters multiply what chance gives by their design effect.
    """
    table = np.column_stack([rows, counts - rows.sum(axis=1)]).astype(np.float64)
    table = table[:, table.any(axis=0)]
    totals, n = (table.sum(axis=1), table.sum(axis=0)), table.sum()
    if min(table.shape) < 2:
        return 0.0, 0.0
    statistic = n * (np.sum(table**2 / np.outer(*totals)) - 1)
    mean = (table.shape[0] - 1) * (table.shape[1] - 1) * n / (n - 1)
    spreads = np.array([(k - 1) * (n - k) / (n - 1) for k in table.shape])
    unevenness = np.array(
        [(n * np.sum(1 / margin) - len(margin) ** 2) / (n - 2) for margin in totals]
    )
    variance = 2 * n / (n - 3) * np.prod(spreads - unevenness) + n**2 / (n - 1) * np.prod(
        unevenness
    )
    if variance < 1e-6:
        return 0.0, 0.0
    freedom = 2 * mean**2 / variance
    z = significance.z_of_chi_squared(statistic * freedom / mean / design_effect, freedom)
    return z, float(np.sqrt(max(statistic - design_effect * mean, 0) / n))


def _departures(table: CrossTable, rows: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return (observed - expected) / √share for each cell, as (n_categories, n_features).

    Under independence, each has about the variance `totals`.
    """
    roots = np.sqrt(table.shares)
    departures = (rows - np.outer(totals, table.shares)) / roots
    if not table.is_number or len(roots) < 3:
        return np.asarray(departures)
    # Ranges are in order. So only how high a number lies counts, and how widely it spreads.
    ranks = np.cumsum(table.shares) - table.shares / 2
    return np.asarray(
        departures @ np.linalg.qr(roots[:, None] * np.vander(ranks, 3, True)).Q[:, 1:]
    )


def profile_vectors(
    tables: Sequence[CrossTable], counts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors, and one random draw of their sampling error: (n, n_axes) each.

    A category of n rows has the profile (n_l - n p_l) / (√p_l (n + k / I)) at a level l whose
    overall share is p_l. I is the other column's inertia beyond chance, in k dimensions.
    """
    from sklearn.utils.extmath import randomized_svd

    profiles, errors = [np.zeros((len(counts), 1))], [np.zeros((len(counts), 1))]
    for table in tables:
        departures = _departures(table, table.rows, counts)
        by_chance = (len(counts) - 1) * departures.shape[1] * table.design_effect
        # The inertia beyond chance. Its floor leaves a picture of a column that is only noise.
        inertia = (
            max(np.sum(departures**2 / counts[:, None]) - by_chance, 0.01 * by_chance, 1)
            / counts.sum()
        )
        # No column counts for more than one that the category decides, and that has two levels.
        scale = (counts + table.design_effect * departures.shape[1] / inertia)[:, None] * max(
            1, np.sqrt(inertia)
        )
        noise = np.sqrt(table.design_effect * table.rows) * rng.standard_normal(table.rows.shape)
        profiles.append(departures / scale)
        errors.append(_departures(table, noise, noise.sum(axis=1)) / scale)
    points = np.hstack(profiles)
    points -= points.mean(axis=0)
    n_axes = max(1, min(N_AXES, len(points) - 1, points.shape[1] - 1))
    axes = randomized_svd(points, n_axes, random_state=0)[2].T
    return (points @ axes).astype(np.float32), (np.hstack(errors) @ axes).astype(np.float32)
