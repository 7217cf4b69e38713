"""Cuts a numeric column into ranges, so that it can be crossed with a categorical one."""

from collections.abc import Iterable, Sequence

import numpy as np

from embedder.runs.manifest import Breakdown, range_label

N_RANGES = 6


def upper_edges(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Return the upper edges of quantile bins. A few different values get a bin each."""
    present = values[np.isfinite(values)]
    if len(distinct := np.unique(present)) <= n_bins:
        return distinct
    return np.unique(np.quantile(present, np.arange(1, n_bins + 1) / n_bins, method="lower"))


def range_breakdown(name: str, spans: Iterable[Sequence[float]]) -> Breakdown:
    """Describe a column's ranges, given the least and the greatest value in each."""
    ends = tuple((float(low), float(high)) for low, high in spans)
    labels = tuple(range_label(*span) for span in ends)
    return Breakdown(column=name, levels=labels, ordered=True, spans=ends)
