"""The figures of the small chart that goes with a finding. `plots/charts/small.py` draws it."""

from collections.abc import Sequence

import numpy as np

from embedder.analysis import figure_text
from embedder.analysis.profiles import cells, profile
from embedder.runs import Column, TargetColumn
from embedder.runs.banded_column import BandedColumn
from embedder.runs.facts import as_rows
from embedder.runs.stored_findings import Series, SmallChart

MAX_BARS = 6
# An ordered column of up to so many categories is drawn whole, as a curve.
MAX_CURVE = 31


def _series(names: Sequence[str], values: np.ndarray) -> tuple[Series, ...]:
    rows = as_rows(np.asarray(values, float))
    return tuple(Series(name=name, values=row) for name, row in zip(names, rows, strict=True))


def bars(
    title: str,
    labels: Sequence[str],
    values: np.ndarray,
    *,
    is_share: bool,
    marked: Sequence[int] = (),
) -> SmallChart:
    series = _series([title], np.array([values]))
    return SmallChart(
        kind="bars", labels=tuple(labels), series=series, marked=tuple(marked), is_share=is_share
    )


def curve(
    column: TargetColumn, output: int, marked: Sequence[int] = (), *, with_adjusted: bool = True
) -> SmallChart:
    """Return an ordered column's actual figures, and perhaps its adjusted ones."""
    figures = profile(column, output)
    both = _series(["actual", "all else equal"], np.array([figures.actual, figures.adjusted]))
    return SmallChart(
        kind="curves",
        labels=column.names,
        series=both if with_adjusted else both[:1],
        marked=tuple(marked),
        is_share=column.family.is_share,
    )


def _to_show(column: Column, values: np.ndarray, sides: Sequence[Sequence[int]]) -> list[int]:
    """Return those of each side with the most at stake, and then the largest of the others."""
    known = np.flatnonzero(np.isfinite(values))
    centre = values[known] @ column.counts[known] / max(1, column.counts[known].sum())
    by_size, by_stake = (
        known[np.argsort(-key[known], kind="stable")].tolist()
        for key in (column.counts, column.counts * np.abs(values - centre))
    )
    own = [[code for code in by_stake if code in side][: MAX_BARS // 2] for side in map(set, sides)]
    others = (code for code in by_size if not (column.rare[code] or column.unnamed[code]))
    shown = list(dict.fromkeys([*own[0], *own[1], *others]))[:MAX_BARS]
    return sorted(shown, key=lambda code: -values[code])


def of_sides(
    column: Column,
    title: str,
    values: np.ndarray,
    sides: Sequence[Sequence[int]],
    *,
    is_share: bool,
) -> SmallChart:
    """Return bars of some figure of the categories. Those of the first side are marked."""
    shown = _to_show(column, values, sides)
    marked = [place for place, code in enumerate(shown) if code in sides[0]]
    labels = [column.names[code] for code in shown]
    return bars(title, labels, values[shown], is_share=is_share, marked=marked)


def of_target(
    column: TargetColumn, output: int, sides: Sequence[Sequence[int]], *, is_adjusted: bool
) -> SmallChart:
    is_number = isinstance(column, BandedColumn)
    if is_number or (column.categories.ordered and MAX_BARS < len(column) <= MAX_CURVE):
        return curve(column, output, [*sides[0], *sides[1]], with_adjusted=is_number or is_adjusted)
    title = figure_text.average_of(column.target, output) + (
        ", all else equal" if is_adjusted else ""
    )
    values = profile(column, output).adjusted if is_adjusted else column.means[:, output]
    return of_sides(column, title, values, sides, is_share=column.family.is_share)


def across(
    column: TargetColumn,
    output: int,
    other: str,
    sides: dict[str, list[int]],
    marked: Sequence[int],
) -> SmallChart:
    """Return each side's plain means at the levels of another column, by the side's name."""
    grid = cells(column, other, output)
    weights = np.where(np.isfinite(grid.actual), np.nan_to_num(grid.weight), 0)
    sums, totals = (
        np.array([part[side].sum(axis=0) for side in sides.values()])
        for part in (np.nan_to_num(grid.actual) * weights, weights)
    )
    return SmallChart(
        kind="curves",
        labels=column.level_names(grid.breakdown),
        series=_series(list(sides), sums / np.where(totals, totals, np.nan)),
        marked=tuple(marked),
        is_share=column.family.is_share,
    )
