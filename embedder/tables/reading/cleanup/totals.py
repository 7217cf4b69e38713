"""Finds the rows that add up other rows, by testing whether the evidence could arise by chance.

A row is a suspect if its label reads like a total, or if it is blank where the usual row is filled.
Suspects with the same blanks are judged together, since a few of many rows equal some sum by luck.
Three things are multiplied: the chance that ordinary rows would look as the suspects do, the chance
that their figures would equal the sums that they do, and the number of other places where that
could have happened. The suspects are left out if the product is negligible. If it is only small
they stay, and the user is asked.

In this module an item is an ordinary row of figures, which a total may add up.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from embedder.tables.reading.cells import TextCells, from_strings, matches, spaced_sample
from embedder.tables.reading.values.numbers import number_readings

Columns = Sequence[TextCells]

_WORD = (
    r"(?:(?:grand |sub-?|sub |overall |report )?totals?|totale|totaal|totalt|sum|summe|summa|suma"
    r"|(?:gesamt|zwischen|end)?(?:summe|ergebnis)|gesamt|insgesamt|zusammen|razem|итого|всего"
    r"|total (?:general|général|geral)|sous-total|(?:overall )?result"
    r"|[合小総总總]\s*[計计]|総数|計|集計|汇总|합계)"
)
# "Total", "Total for North" or "Total: Search".
_PLAIN = rf"(?i)^[\s*]*{_WORD}(?:[\s*]*$|\s*[:：]| for )"
# Also "North Total", and "Total Wine", which may be a shop.
_NAMED = rf"{_PLAIN}|^[\s*]*{_WORD}(?:\s*[(-]\s*|\s+)\S|\S\s+{_WORD}[\s:]*$"
_SUMMARY = (
    r"(?i)^\s*(?:average|mean|all|overall|count|durchschnitt|mittelwert|平均|\*+"
    r"|(?:net|gross|operating) (?:\w+ )?(?:profit|income|loss|earnings|margin).*):?\s*$"
)
_LABEL_COLUMNS, _MOST_COLUMNS, _MOST_SHAPES = 6, 62, 4
# A total's run of rows may span this many earlier totals and headings, or the whole table.
_MOST_NESTED = 60
_ROUNDING = 0.002
# The chance that an ordinary row has blanks; that with them, its label is like a total's or is
# missing; and that it is called just "Total". benchmarks/corpus.py measures the false alarms.
_BLANKS_CHANCE, _ODD_CHANCE, _PLAIN_CHANCE = 0.1, 1e-3, 1e-4
_NEGLIGIBLE, _SMALL = 1e-5, 1e-3
_TRIAL_ROWS = 2_000


def is_total_label(label: str) -> bool:
    return bool(re.search(_NAMED, label))


def is_total_heading(name: str) -> bool:
    """Return whether a column is named for a total alone, unlike "Total area"."""
    pattern = rf"(?i)(?!result$)((annual|year|\d{{4}}) )?{_WORD}( \d{{4}})?"
    return bool(re.fullmatch(pattern, name.strip()))


def without_total_word(label: str) -> str:
    """Remove the word for a total from a label, so that "Total for North" gives "North"."""
    return re.sub(rf"(?i)^{_WORD}(?: for | |: )|\s+{_WORD}:?$", "", label.strip()).strip()


@dataclass(frozen=True)
class Totals:
    """Masks of the rows that are `sure` to be totals, and of those that are `doubtful`.

    `figures` has the positions of the columns that some total adds up.
    """

    sure: np.ndarray
    doubtful: np.ndarray
    figures: set[int]


class _Sheet:
    """A batch of rows, with the evidence on each that it may be a total.

    `is_plain` marks labels such as "Total", `is_named` also those such as "North Total", and
    `is_labelled` also summaries such as "Average".
    """

    def __init__(self, columns: Columns, names: Sequence[str]) -> None:
        self.columns, self.names, self.n_rows = columns, names, len(columns[0])
        # "Total sales" is as plain as "Total" where a column is called sales.
        plain = (
            rf"{_PLAIN}|^\s*{_WORD} (?:{'|'.join(re.escape(n.strip()[:60]) for n in names)})\s*$"
        )
        self.is_plain, self.is_named, self.is_labelled = np.zeros((3, self.n_rows), bool)
        self.label_column = np.zeros(self.n_rows, np.int8)
        for position, column in reversed(list(enumerate(columns[:_LABEL_COLUMNS]))):
            if (is_label := matches(column.values, f"{_NAMED}|{_SUMMARY}")).any():
                self.is_plain |= column.spread(matches(column.values, plain), False)
                self.is_named |= column.spread(matches(column.values, _NAMED), False)
                self.is_labelled |= column.spread(is_label, False)
                self.label_column[column.spread(is_label, False)] = position

    @cached_property
    def gaps(self) -> np.ndarray:
        """A bit mask for each row, of the usually filled columns that it leaves blank."""
        columns = self.columns[:_MOST_COLUMNS]
        top = np.column_stack([column.codes[:_TRIAL_ROWS] >= 0 for column in columns])
        top = top[~self.is_named[:_TRIAL_ROWS] & (top.sum(axis=1) > 1)]
        gaps = np.zeros(self.n_rows, np.int64)
        for bit, position in enumerate(np.flatnonzero(top.sum(axis=0) > len(top) / 2).tolist()):
            gaps[columns[position].codes < 0] |= 1 << bit
        return gaps

    @cached_property
    def figures(self) -> list[tuple[int, np.ndarray]]:
        """The position and numbers of each numeric column, for each decimal mark that fits."""
        figures = []
        for position, column in enumerate(self.columns):
            sample = number_readings(spaced_sample(column.values, 50)).values.values()
            if any(2 * np.isfinite(values).sum() >= len(values) > 0 for values in sample):
                readings = number_readings(column.values)
                most = max(fits.sum() for fits in readings.fits.values())
                best = [
                    v for form, v in readings.values.items() if readings.fits[form].sum() == most
                ]
                for values in best[: 1 if np.array_equal(best[0], best[-1], True) else 2]:
                    finite = np.where(np.abs(values) < 1e300, values, 0)
                    figures.append((position, column.spread(finite, 0)))
        return figures

    @cached_property
    def has_figures(self) -> np.ndarray:
        return np.any([self.columns[position].codes >= 0 for position, _ in self.figures], axis=0)

    @cached_property
    def is_suspect(self) -> np.ndarray:
        """A mask of the rows of figures that are labelled like a total.

        A full row whose later labels recur, such as "Total, Paris, 50", is an ordinary one.
        """
        recurs = np.zeros(self.n_rows, bool)
        for position in set(range(len(self.columns))) - {position for position, _ in self.figures}:
            codes = self.columns[position].codes
            # A currency that all rows have says nothing.
            if len(others := pd.unique(codes[~self.is_named & (codes >= 0)])) > 1:
                recurs |= np.isin(codes, others) & (self.label_column < position)
        is_ordinary = self.is_labelled & recurs & (self.gaps == 0)
        # A name that such a row has, like "Total Wine", is a name in rows with blanks too.
        for position in np.unique(self.label_column[is_ordinary]).tolist():
            codes, is_here = self.columns[position].codes, self.label_column == position
            is_ordinary |= np.isin(codes, codes[is_ordinary & is_here]) & ~self.is_plain
        return self.is_labelled & self.has_figures & ~is_ordinary

    def edges(self, marks: np.ndarray) -> list[np.ndarray]:
        """Return the unbroken runs of marked rows of figures at the top and at the bottom.

        Each run is ordered from the outside inwards.
        """
        rows = np.flatnonzero(self.has_figures)
        ends = rows[:_MOST_NESTED], rows[::-1][:_MOST_NESTED]
        return [end[np.logical_and.accumulate(marks[end])] for end in ends]


def _sum_chances(
    sheet: _Sheet, rows: np.ndarray, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the chance that each figure equals a sum of adjacent items by luck, and their count.

    Both arrays have the shape (n_rows, n_figures). The chance is infinite where the figure is no
    such sum. A run of items reaches to another row that is no item, or is the whole table. The
    chance of hitting one sum is the figure's precision divided by its size, or the share of the
    items that have that very figure, whichever is larger.
    """
    counts = np.r_[0, np.cumsum(items)]
    borders = np.unique(counts[np.r_[0, np.flatnonzero(~items), sheet.n_rows]])
    place, n_items, reach = counts[rows, None], counts[-1], min(_MOST_NESTED, len(borders))
    steps = np.r_[-len(borders), len(borders), -reach:0, 1 : reach + 1]
    ends = borders[(np.searchsorted(borders, place) + steps).clip(0, len(borders) - 1)]
    lengths = np.abs(ends - place)
    is_whole_table = lengths == n_items
    is_set_off = np.all([column.codes[rows - 1, None] < 0 for column in sheet.columns], axis=0)
    least_chances, run_lengths = [], []
    for _, values in sheet.figures:
        figure, terms = values[rows, None], values[items]
        sums, n_terms = (
            (running[ends] - running[place]) * np.sign(steps)
            for running in (np.r_[0, np.cumsum(terms)], np.r_[0, np.cumsum(terms != 0)])
        )
        # Totals by unit or currency add up the table between them, and a label may announce a mean.
        stacked = np.bincount(place[:, 0], values[rows])[place]
        means = np.where(sheet.is_labelled[rows, None], sums / n_terms, np.nan)
        other_errors = np.fmin(np.abs(sums - stacked), np.abs(means - figure))
        errors = np.fmin(np.abs(sums - figure), np.where(is_whole_table, other_errors, np.nan))
        unit = 0.01 if (terms % 1).any() else np.gcd.reduce(terms.clip(-1e18, 1e18).astype(int))
        shares = pd.Series(terms).value_counts(normalize=True).reindex(values[rows], fill_value=0)
        chances = np.maximum(np.maximum(unit, 2 * errors) / abs(figure), shares.to_numpy()[:, None])
        chances *= np.where(is_whole_table, 1, np.abs(steps))
        # A copy of one row may be a total, but is no evidence of it.
        chances = np.where(n_terms > 1, np.minimum(chances, 1), 1)
        chances[~(errors < _ROUNDING * np.abs(figure))] = np.inf
        least_chances.append(chances.min(axis=1))
        run_lengths.append(lengths[np.arange(len(rows)), chances.argmin(axis=1)])
        is_set_off |= (figure > np.abs(terms).sum()) & (np.count_nonzero(terms) > 3)
    chances, lengths = np.column_stack(least_chances), np.column_stack(run_lengths)
    # A total of rows that are not all shown is set off from the rest, by its size or an empty row.
    is_partial = (is_set_off & (place % n_items == 0))[:, 0] & np.isinf(chances).all(axis=1)
    is_partial &= sheet.is_named[rows]
    chances[is_partial, -1], lengths[is_partial, -1] = 1 / n_items, n_items
    return chances, lengths


def _log_chance_of_all(chances: np.ndarray) -> float:
    """Combine independent p-values by Fisher's method, and return the log of the result.

    For k values with s = -sum(log p), the chance of so small a product is exp(-s) * sum(s**j / j!
    for j < k). This is the upper tail of chi-squared with 2k degrees of freedom at 2s.
    """
    surprise = -np.log(np.minimum(chances, 1)).sum()
    terms = np.r_[0, np.cumsum(np.log(surprise / np.arange(1, len(chances))))]
    return float(np.logaddexp.reduce(terms) - surprise)


def _judge(sheet: _Sheet, rows: np.ndarray, items: np.ndarray, totals: Totals) -> None:
    """Mark `rows` in `totals` as sure or doubtful, judging those with the same blanks together."""
    all_chances, lengths = _sum_chances(sheet, rows, items)
    places, n_items = np.cumsum(items)[rows], items.sum()
    first_is_filled = not (sheet.gaps[items] & 1).any()
    for gaps, alike in pd.Series(rows).groupby(sheet.gaps[rows]).indices.items():
        # Totals that stand together are one trial, and most trials must hit in the same column.
        trials = pd.DataFrame(all_chances[alike]).groupby(places[alike]).min().to_numpy()
        if not len(adding := np.flatnonzero(np.isfinite(trials).mean(axis=0) >= 0.5)):
            continue
        group, is_hit = rows[alike], np.isfinite(all_chances[alike][:, adding])
        hits, look = group[is_hit.any(axis=1)], _BLANKS_CHANCE if gaps else 1.0
        labels = {sheet.columns[sheet.label_column[row]].cell(row) for row in hits[:9]}
        n_odd = len(labels) * bool(gaps) if sheet.is_labelled[hits[0]] else gaps & first_is_filled
        look *= min(_ODD_CHANCE**n_odd, _PLAIN_CHANCE if sheet.is_plain[hits].any() else 1)
        n_uncovered = max(0, n_items - (lengths * (all_chances < 1))[alike].sum(axis=0).max())
        # Columns often follow from each other, so only the best two count, as a choice among all.
        by_column = {sheet.figures[n][0]: _log_chance_of_all(trials[:, n]) for n in adding}
        best_two = np.sort(list(by_column.values()))[:2] + np.log(len(sheet.figures))
        log_chance = np.log(look * (1 + n_uncovered)) + np.cumsum(best_two).min()
        if log_chance < np.log(_NEGLIGIBLE):
            # A row with the label and the blanks of the others is a total even if its sum is off.
            totals.sure[group] = is_hit.any(axis=1) | (sheet.is_named[group] & (gaps != 0))
            totals.figures.update(by_column)
        totals.doubtful[group] |= log_chance < np.log(_SMALL)
        totals.doubtful[hits] |= sheet.is_named[hits]


def _mark_totals(sheet: _Sheet, shapes: set[int]) -> Totals:
    """Find the totals among the labelled rows, and the others whose gaps are one of `shapes`."""
    totals = Totals(np.zeros(sheet.n_rows, bool), np.zeros(sheet.n_rows, bool), set())
    if not (shapes or sheet.is_labelled.any()) or not sheet.figures:
        return totals
    sure, doubtful, gaps, is_suspect = totals.sure, totals.doubtful, sheet.gaps, sheet.is_suspect
    others = sheet.has_figures & ~is_suspect
    # Inner totals have fewer blanks than outer ones, which are none of their items.
    for shape in sorted(shapes, key=int.bit_count):
        items = others & ~sure & (~gaps & shape != 0)
        if len(rows := np.flatnonzero(others & (gaps == shape))) and items.any():
            _judge(sheet, rows, items, totals)
    if is_suspect.any() and (items := others & ~sure).any():
        _judge(sheet, np.flatnonzero(is_suspect), items, totals)
    # Further totals and means stand with a sure one, though they are of other rows or units.
    # The lowest bits of the gaps are the first columns, where a row has its labels.
    place = np.cumsum(others & ~sure)
    sure |= is_suspect & np.isin(place, place[sure]) & (~sheet.is_named | (gaps != 0))
    for edge in sheet.edges(is_suspect | (gaps & 3 != 0)):
        outer = edge[: np.flatnonzero(sure[edge]).max(initial=0)]
        sure[outer] |= is_suspect[outer] | (gaps[outer] & 1 != 0)
        # An outermost row with blanks that dwarfs the others may add up rows that are not shown.
        last, body = edge[:_MOST_SHAPES], np.setdiff1d(np.flatnonzero(others & ~sure), edge, True)
        for _, values in sheet.figures if len(last) else ():
            if largest := np.abs(values[body]).max(initial=0):
                doubtful[last] |= (np.abs(values[last]) > 2 * largest) & (gaps[last] != 0)
    doubtful |= sheet.has_figures & (sheet.is_plain | (is_suspect & sheet.is_named & (gaps != 0)))
    doubtful &= ~sure
    return totals


def _likely_shapes(sheet: _Sheet) -> set[int]:
    """Return the patterns of gaps that totals with no label may have.

    In a long table, only the first and last rows are searched.
    """
    if sheet.n_rows > _TRIAL_ROWS + _MOST_NESTED:
        ends = np.r_[:_TRIAL_ROWS, -_MOST_NESTED:0]
        texts = (column.take(ends).to_arrow() for column in sheet.columns)
        trial = _Sheet(list(map(from_strings, texts)), sheet.names)
        totals = _mark_totals(trial, _likely_shapes(trial))
        return set(trial.gaps[(totals.sure | totals.doubtful) & ~trial.is_labelled].tolist()) - {0}
    if not sheet.gaps.any() or not sheet.figures:
        return set()
    common = pd.Series(sheet.gaps[sheet.has_figures & (sheet.gaps != 0)]).value_counts()
    at_edges = [sheet.gaps[edge[:_MOST_SHAPES]] for edge in sheet.edges(sheet.gaps != 0)]
    return set(np.hstack([common.index[:_MOST_SHAPES], *at_edges]).tolist())


def find_totals(columns: Columns, names: Sequence[str], *, new_rows: bool) -> Totals:
    """Find the rows that are totals of other rows.

    Among `new_rows` to predict, any cell may be blank, so only a total with a label counts.
    """
    sheet = _Sheet(columns, names)
    with np.errstate(all="ignore"):
        totals = _mark_totals(sheet, set() if new_rows else _likely_shapes(sheet))
    if new_rows:
        return Totals(totals.sure & sheet.is_named, np.zeros(sheet.n_rows, bool), totals.figures)
    return totals
