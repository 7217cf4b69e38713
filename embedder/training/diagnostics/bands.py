"""The target's figures in each band of a numeric input.

The adjusted figures are accumulated local effects (Apley and Zhu 2020). A row is only ever moved
to the next band, so the network is not asked about rows that are unlike any real one.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from embedder.stats.weighted import averages
from embedder.training.diagnostics.sample import DiagnosticSample, outputs_in_turns

N_MOVED = 6_000


def adjusted_levels(
    sample: DiagnosticSample,
    names: Sequence[str],
    bands: np.ndarray,
    weights: np.ndarray,
    overall: np.ndarray,
) -> np.ndarray:
    """Return the level of each band with the other inputs held equal, as (n_bands, n_outputs).

    `names` are the number and the columns that move with it. `bands` has each sampled row's
    band, and `weights` each band's total. The levels average to `overall`.
    """
    family, members = sample.family, sample.weights.first(sample.n_members)
    features = sample.inputs_of(names)[-sample.rows.numbers.shape[1] :]
    columns = [name in names for name in sample.categorical]
    rows_of = [np.flatnonzero(bands == band) for band in range(len(weights))]
    moved = [np.union1d(*pair)[: N_MOVED // len(weights)] for pair in pairwise(rows_of)]
    step_of_row = np.repeat(np.arange(len(moved)), list(map(len, moved)))
    rows, ends = sample.rows[np.concatenate(moved)], []
    # The rows of each two neighbouring bands take the values of the lower, and then of the upper.
    for donors in (rows_of[:-1], rows_of[1:]):
        drawn = np.concatenate(list(map(np.resize, donors, map(len, moved))))
        donor = sample.rows[drawn]
        rows.numbers[:, features] = donor.numbers[:, features]
        rows.codes[:, columns] = donor.codes[:, columns]
        levels = family.levels(outputs_in_turns(members, rows))
        ends.append(family.link(averages(step_of_row, levels, len(moved), rows.weight)))
    outputs = np.cumsum([np.zeros(family.n_outputs), *(ends[1] - ends[0])], axis=0)
    for _ in range(20):
        mean = np.average(family.levels(outputs), axis=0, weights=weights)
        outputs += np.diff(family.link(np.array([mean, overall])), axis=0)
    return family.levels(outputs)
