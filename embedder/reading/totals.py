"""Rows that add up other rows. One is left out only on positive evidence."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from embedder.reading.cells import TextCells, matches
from embedder.reading.header import is_value, is_word
from embedder.reading.numbers import number_readings

FOOTER_ROWS = 100
TOTAL = re.compile(
    r"(?i)(?:grand |sub-?|overall )?(?:totals?|totale|totaal|totalt|sum|summe|summa|suma|gesamt"
    r"|gesamtsumme|gesamtergebnis|insgesamt|zusammen|razem|итого|всего"
    r"|合\s*計|合\s*计|総\s*計|总\s*计|總計|総数|計|합계)\b"
)
_SUMMARY = re.compile(r"(?i)(?:average|mean|all|overall|durchschnitt|mittelwert|平均|\*+):?")
_SUBTOTAL = r"(?i) (?:(?:sub-?)?total|ergebnis|集計|汇总)$|^(?:sub-?)?total (?:for )?"


def inner_total(column: TextCells) -> str | None:
    """A label that suggests totals among the rows, which cannot safely be told from data."""
    if len(column.values) > 1_000:
        return None
    return next(filter(TOTAL.fullmatch, column.values.to_pylist()), None)


def subtotal_rows(columns: Sequence[TextCells], labels: TextCells) -> np.ndarray:
    """Where "North Total" follows the rows of North, and holds nothing but their sums."""
    found = np.zeros(len(labels), dtype=bool)
    candidates = np.flatnonzero(matches(labels.values, _SUBTOTAL))
    if not len(candidates):
        return found
    # A pivot table writes a label only in the first row of its group.
    filled = np.flatnonzero(labels.codes >= 0)
    starts = filled[np.diff(labels.codes[filled].astype(np.int64), prepend=-1) != 0]
    others = [column for column in columns if column is not labels]
    readings = cache(lambda at: number_readings(others[at].values).values.values())

    def is_sum(at: int, start: int, row: int) -> bool:
        codes = others[at].codes[start : row + 1]
        groups = (values[codes[codes >= 0]] for values in readings(at))
        return any(np.isclose(np.nansum(group[:-1]), group[-1], rtol=0.002) for group in groups)

    for n in np.flatnonzero(np.isin(labels.codes[starts[1:]], candidates)):
        start, row = map(int, starts[n : n + 2])
        if re.sub(_SUBTOTAL, "", labels.cell(row)).strip() == labels.cell(start).strip():
            given = [at for at, column in enumerate(others) if column.codes[row] >= 0]
            found[row] = bool(given) and all(is_sum(at, start, row) for at in given)
    return found


def is_total(
    columns: Sequence[TextCells],
    cells: list[str],
    position: int,
    row: int,
    blank: np.ndarray,
    cautious: bool,
) -> bool:
    label = cells[position]
    is_exact = bool(TOTAL.fullmatch(label.rstrip(": ")))
    numbers = [n for n, cell in enumerate(cells) if is_value(cell)]
    others = cells[:position] + cells[position + 1 :]
    has_labels = any(is_word(c) and not (TOTAL.match(c) or _SUMMARY.fullmatch(c)) for c in others)
    if not numbers or (has_labels and (cautious or not is_exact)):
        return False
    above = np.flatnonzero(~blank[:row])
    # An average may stand below the total, or the other way round.
    for _ in range(3):
        previous = columns[position].cell(above[-1]).strip(": ") if len(above) > 1 else ""
        if TOTAL.fullmatch(previous) or _SUMMARY.fullmatch(previous):
            above = above[:-1]
    has_gaps = any(
        not cell and (column.codes[above] >= 0).all()
        for cell, column in zip(cells, columns, strict=True)
    )
    if has_labels or any(cells[:position]):
        return is_exact and any(_adds_up(columns[n], above, row) for n in numbers)
    if is_exact or TOTAL.search(label):
        # The rows at hand may be only the last batch, or the top of a longer list.
        or_more = is_exact and (not cautious or row >= FOOTER_ROWS)
        adds_up = any(_adds_up(columns[n], above, row, or_more=or_more) for n in numbers)
        return adds_up or (is_exact and has_gaps and not cautious)
    if cautious:
        return False
    if _SUMMARY.fullmatch(label):
        return has_gaps and any(_adds_up(columns[n], above, row, or_mean=True) for n in numbers)
    is_unlabelled = is_value(label) and position > 0 and has_gaps and len(above) > 3
    return is_unlabelled and all(_adds_up(columns[n], above, row) for n in numbers)


def _adds_up(
    column: TextCells, body: np.ndarray, row: int, *, or_mean: bool = False, or_more: bool = False
) -> bool:
    for values in number_readings(column.values).values.values():
        numbers = column.spread(values, np.nan)
        above = numbers[body][np.isfinite(numbers[body])]
        if len(above) > 1 and numbers[row] != 0:
            with np.errstate(over="ignore", invalid="ignore"):
                summaries = [above.sum(), above.mean()] if or_mean else [above.sum()]
                if np.isclose(summaries, numbers[row], rtol=0.002, atol=0).any():
                    return True
                if or_more and len(above) > 3 and numbers[row] > np.abs(above).sum():
                    return True
    return False
