"""Cuts a numeric column into bands at round numbers, so that it can be treated as a category."""

import math

import numpy as np

from embedder.runs.facts import Breakdown

N_RANGES = 6
# A cut may move by this share of the rows, to land on a rounder number.
LEEWAY = 0.05
# Up to here, whole numbers read better as "13 to 24" than as "12 to 24".
MAX_COUNTED = 200


def upper_edges(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Return the upper edges of quantile bins. A few different values get a bin each."""
    present = values[np.isfinite(values)]
    if len(distinct := np.unique(present)) <= n_bins:
        return distinct
    return np.unique(np.quantile(present, np.arange(1, n_bins + 1) / n_bins, method="lower"))


def _roundest(low: float, wanted: float, high: float) -> float:
    """Return the number with the fewest digits between `low` and `high`, and near `wanted`."""
    if low <= 0 <= high:
        return 0.0
    first = math.floor(math.log10(max(abs(low), abs(high))))
    for step in (
        digit * 10.0**power for power in range(first, first - 6, -1) for digit in (1, 0.5)
    ):
        if low <= (rounded := float(f"{round(wanted / step) * step:.12g}")) <= high:
            return rounded
    return wanted


def round_bands(name: str, values: np.ndarray, n: int = N_RANGES) -> Breakdown:
    """Return up to `n` bands of about equally many rows. Each includes its upper end."""
    present = np.sort(values[np.isfinite(values)].astype(float))
    cuts = distinct = np.unique(present)
    if len(distinct) > n:
        shares = np.arange(1, n)[:, None] / n + [-LEEWAY, 0, LEEWAY]
        windows = np.quantile(present, shares, method="lower")
        cuts = np.unique([*(_roundest(*window) for window in windows), distinct[-1]])
        # Where nearly all rows have the greatest value, the rest must still get a band.
        cuts = distinct[-2:] if len(cuts) == 1 else cuts
    ends = np.searchsorted(present, cuts, "right")
    has_rows = np.diff(ends, prepend=0) > 0
    cuts, ends = cuts[has_rows], ends[has_rows]
    are_counted = not (distinct % 1).any() and bool(np.abs(cuts[:-1]).max(initial=0) <= MAX_COUNTED)
    spans: list[tuple[float | None, float | None]] = []
    for band, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        least, most = float(present[start]), float(present[end - 1])
        low = math.floor(cuts[band - 1]) + 1 if are_counted else float(cuts[band - 1])
        high = math.floor(cuts[band]) if are_counted else float(cuts[band])
        is_last = band == len(cuts) - 1
        is_single = least == most and (is_last or most == high)
        spans.append(
            (least, most) if is_single else (low if band else None, None if is_last else high)
        )
    bands = Breakdown(
        column=name, levels=(), ordered=True, spans=tuple(spans), excludes_low=not are_counted
    )
    return bands.with_spans(bands.spans)
