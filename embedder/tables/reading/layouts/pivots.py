"""Pivot tables, which show an outer label once, or put groups and their items in one column."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from embedder.tables.reading.cells import (
    Cells,
    TextCells,
    as_text,
    from_codes,
    from_strings,
    rows_of,
)
from embedder.tables.reading.cleanup.totals import is_total_label
from embedder.tables.reading.formats.grid import Named

# How Excel heads a pivot table's figures, in its commonest languages.
_FIGURE = re.compile(r"(?i)(sum|count|average|min|max) of |summe von |somme de |suma de |求和项")
_ROW_LABELS = re.compile(r"(?i)row labels|zeilenbeschriftungen|étiquettes de lignes|行标签")
_MOST_LEVELS = 3
_MOST_COMPACT_ROWS = 20_000


def has_pivot_heading(columns: Named) -> bool:
    return any(_FIGURE.match(name) or _ROW_LABELS.fullmatch(name) for name in columns)


def filled_down(cells: Cells, above: str = "") -> TextCells:
    """Return the column with each blank filled from the label above it, or else from `above`."""
    texts = pd.Series(as_text(cells).to_arrow().to_pandas()).ffill().fillna(above)
    return from_strings(pa.array(texts, pa.string()))


def shown_once(columns: Named) -> list[str]:
    """Return the first columns, if each of their labels stands only in the first row of a group.

    The column after them must be full, and have no label twice within a group.
    """
    names, starts = list[str](), np.zeros(len(next(iter(columns.values()))), bool)
    for name, cells in columns.items():
        if not isinstance(cells, TextCells) or not len(cells) or cells.codes[0] < 0:
            return []
        is_filled = cells.codes >= 0
        labels = pd.DataFrame({"group": np.cumsum(starts), "code": cells.codes})[is_filled]
        if labels.duplicated().any() or (starts & ~is_filled).any():
            return []
        if is_filled.all():
            return names if starts.sum() > 1 and starts.mean() < 0.7 else []
        names, starts = [*names, name], is_filled
    return []


def _levels_below(
    figures: list[float], start: int, depth: int, slack: float, losses: float
) -> list[int] | None:
    """Return the depths of a subtotal's row and of the rows that add up to it, or None.

    `losses` is the sum of all negative figures, and so the most by which a total can still fall.
    """
    depths, total = [depth], 0.0
    while depth and (row := start + len(depths)) < len(figures):
        is_reached = len(depths) > 1 and abs(total - figures[start]) <= slack * len(depths)
        if is_reached and (figures[row] or depth > 1):
            break
        if total + losses > figures[start] + slack * len(depths):
            return None
        if (below := _levels_below(figures, row, depth - 1, slack, losses)) is None:
            return None
        depths, total = depths + below, total + figures[row]
    is_sum = len(depths) > 1 and abs(total - figures[start]) <= slack * len(depths)
    return depths if is_sum or not depth else None


def _depths(figures: np.ndarray, depth: int) -> np.ndarray | None:
    """Return each row's depth, if all the rows divide into groups that are led by their totals."""
    slack, depths = 0.006 if (figures % 1).any() else 0.0, list[int]()
    values, losses = figures.tolist(), float(figures[figures < 0].sum())
    while len(depths) < len(figures):
        if (group := _levels_below(values, len(depths), depth, slack, losses)) is None:
            return None
        depths += group
    return np.array(depths)


def with_groups_as_columns(columns: Named) -> Named | None:
    """Return a compact pivot table with a column for each level of groups, or else None."""
    (name, labels), *others = columns.items()
    if not (others and isinstance(labels, TextCells) and 5 < len(labels) <= _MOST_COMPACT_ROWS):
        return None
    texts = pd.Series(as_text(others[0][1]).to_arrow().to_pandas())
    figures = pd.to_numeric(
        texts.str.replace(r"[,$€£ ]", "", regex=True), errors="coerce"
    ).to_numpy(float)
    # With the subtotals among them, the rows add up to a multiple of the grand total.
    figures = figures[:-1] if is_total_label(labels.cell(len(labels) - 1)) else figures
    if np.isnan(figures).any():
        return None
    for depth in range(_MOST_LEVELS, 0, -1):
        if (depths := _depths(figures, depth)) is None:
            continue
        n_groups, items = np.sum(depths == depth), np.flatnonzero(depths == 0)
        # Without a pivot's heading, a few sums could be chance.
        is_proved = has_pivot_heading(columns) or (n_groups > 2 and len(items) > 2 * n_groups)
        if n_groups > 1 and is_proved and len(np.unique(figures[items])) > 2:
            groups: Named = {}
            for level in range(depth, 0, -1):
                heads = filled_down(
                    from_codes(
                        np.where(depths == level, labels.codes[: len(depths)], -1), labels.values
                    )
                )
                groups["Group" if level == depth else f"Group {depth - level + 1}"] = heads
            own = {"Item" if _ROW_LABELS.fullmatch(name) else name: labels}
            return {n: rows_of(c, items) for n, c in (groups | own | dict(others)).items()}
    return None
