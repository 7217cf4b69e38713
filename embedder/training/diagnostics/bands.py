"""The target's figures in each band of a numeric input.

The adjusted figures are accumulated local effects (Apley and Zhu 2020). A row is only ever moved
to the next band, so the network is not asked about rows that are unlike any real one.
"""

import numpy as np

from embedder.training.diagnostics.sample import DiagnosticSample, outputs_in_turns

N_MOVED = 6_000


def adjusted_levels(
    sample: DiagnosticSample, name: str, bands: np.ndarray, weights: np.ndarray, overall: np.ndarray
) -> np.ndarray:
    """Return the level of each band with the other inputs held equal, as (n_bands, n_outputs).

    `bands` has each sampled row's band, and `weights` each band's total. The levels average to
    `overall`.
    """
    family, members = sample.family, sample.weights.first(sample.n_members)
    first_number = sum(table.shape[-1] for table in members.embeddings)
    features = slice(
        *(end - first_number for end in (sample.spans[name].start, sample.spans[name].stop))
    )
    steps = np.zeros((len(weights), family.n_outputs))
    for band in range(1, len(weights)):
        moved = np.flatnonzero((bands == band - 1) | (bands == band))[: N_MOVED // len(weights)]
        means = []
        for donors in (np.flatnonzero(bands == band - 1), np.flatnonzero(bands == band)):
            rows = sample.rows[moved]
            rows.numbers[:, features] = sample.rows.numbers[np.resize(donors, len(moved)), features]
            levels = family.levels(outputs_in_turns(members, rows))
            means.append(np.average(levels, axis=0, weights=rows.weight))
        steps[band] = np.diff(family.link(np.array(means)), axis=0)[0]
    outputs = np.cumsum(steps, axis=0)
    for _ in range(20):
        mean = np.average(family.levels(outputs), axis=0, weights=weights)
        outputs += np.diff(family.link(np.array([mean, overall])), axis=0)
    return family.levels(outputs)
