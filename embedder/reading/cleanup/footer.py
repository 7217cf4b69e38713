"""Totals and footnotes. A row is left out only on positive evidence."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow.compute as pc

from embedder.phrases import quoted
from embedder.reading.cells import TextCells, matches, spaced_sample
from embedder.reading.formats.grid import NOTE, is_value, is_word
from embedder.reading.values.numbers import number_readings

Columns = Sequence[TextCells]
FOOTER_ROWS = 100
TOTAL = re.compile(
    r"(?i)(?:grand |sub-?|overall )?(?:totals?|totale|totaal|totalt|sum|summe|summa|suma|gesamt"
    r"|gesamtsumme|gesamtergebnis|insgesamt|zusammen|razem|итого|всего"
    r"|合\s*計|合\s*计|総\s*計|总\s*计|總計|総数|計|합계)\b"
)
_SUMMARY = re.compile(r"(?i)(?:average|mean|all|overall|durchschnitt|mittelwert|平均|\*+):?")
_SUBTOTAL = r"(?i) (?:(?:sub-?)?total|ergebnis|集計|汇总)$|^(?:sub-?)?total (?:for )?"


def find_footer(columns: Columns, blank: np.ndarray, *, new_rows: bool) -> tuple[int, list[str]]:
    """Return how many rows stand above the footer, and a note for each thing left out."""
    filled_rows = np.flatnonzero(~blank)
    n_filled = sum((column.codes >= 0 for column in columns), np.zeros(len(blank), np.int16))
    for row in map(int, filled_rows[:0:-1][:FOOTER_ROWS]):
        if n_filled[row] > 1 and not _is_spread_note(_cells(columns, row)):
            break
        n_filled[row] = 1
    last_full = int(np.flatnonzero(n_filled > 1)[-1]) if (n_filled > 1).any() else len(blank)
    end, notes = _start_of_notes(columns, blank, n_filled), []
    footnotes = [
        next(filter(None, _cells(columns, n))) for n in filled_rows[filled_rows >= end][::-1]
    ]
    for row in map(int, filled_rows[filled_rows < end][:0:-1][:FOOTER_ROWS]):
        cells = _cells(columns, row)
        first = next(n for n, cell in enumerate(cells) if cell)
        first = next((n for n, cell in enumerate(cells) if TOTAL.fullmatch(cell)), first)
        label = cells[first]
        earlier = np.flatnonzero(columns[first].codes[:row] == columns[first].codes[row])
        is_unique = not len(earlier)
        is_alone = n_filled[row] == 1 and last_full < len(blank)
        if (earlier == row - 1).all() and _is_total(columns, first, row, blank, new_rows):
            notes.append(f"Left out the total row {quoted(label)} at the bottom.")
        elif is_alone and is_unique and _is_footnote(columns, first, row, n_filled, new_rows):
            footnotes.append(label)
        else:
            break
        end = row
    if footnotes:
        more = f" and {len(footnotes) - 1} more" if len(footnotes) > 1 else ""
        notes.append(f"Left out the footnote {quoted(footnotes[-1])}{more} below the table.")
    while end < len(blank) and end and blank[end - 1]:
        end -= 1
    return end, notes


def _cells(columns: Columns, row: int) -> list[str]:
    return [column.cell(row).strip() for column in columns]


def _start_of_notes(columns: Columns, blank: np.ndarray, n_filled: np.ndarray) -> int:
    """Where a heading such as "Footnotes:" or a rule opens a last part that holds no figures."""
    start = len(blank)
    for row in map(int, np.flatnonzero(~blank)[:0:-1][:FOOTER_ROWS]):
        text, *others = _cells(columns, row)
        if any(map(is_value, others)):
            return start
        is_heading = blank[row - 1] and (text.endswith((":", "：")) or NOTE.match(text))
        if n_filled[row] == 1 and (is_heading or re.fullmatch("[-_=]{3,}", text)):
            start = row
    return len(blank)


def _is_spread_note(cells: list[str]) -> bool:
    """Whether a note fills several cells, as `Source:,Census` or one with commas in it does."""
    first, *rest = filter(None, cells)
    return bool(NOTE.match(first)) and (first.endswith(":") or not any(map(is_value, rest)))


def _is_footnote(columns: Columns, at: int, row: int, n_filled: np.ndarray, new_rows: bool) -> bool:
    column = columns[at]
    text = column.cell(row).strip()
    if any((earlier.codes >= 0).any() for earlier in columns[:at]) or is_value(text):
        return False
    last_full = int(np.flatnonzero(n_filled[:row] > 1)[-1:].sum())
    body = np.unique(column.codes[: last_full + 1][-5_000:])
    usual = column.values.take(body[body >= 0])
    samples = [cell.strip() for cell in spaced_sample(usual, 100).to_pylist()]
    if NOTE.match(text) and not any(map(NOTE.match, samples)):
        return True
    if any(map(is_value, samples)) and not any(map(is_word, samples)):
        return is_word(text) and (" " in text or not new_rows)
    if new_rows:
        return False
    below_gap = (n_filled[last_full:row] == 0).any() and (n_filled[:last_full] != 1).all()
    longest = pc.max(pc.utf8_length(usual)).as_py() or 0
    is_prose = len(text.split()) >= 4 and len(text) > 2 * longest
    above = [column.cell(n) for n in range(last_full + 1, row) if n_filled[n]]
    return bool(below_gap or is_prose or any(map(NOTE.match, above)))


def subtotal_rows(columns: Columns, labels: TextCells) -> np.ndarray:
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


def _is_total(columns: Columns, position: int, row: int, blank: np.ndarray, new_rows: bool) -> bool:
    cells = _cells(columns, row)
    label = cells[position]
    is_exact = bool(TOTAL.fullmatch(label.rstrip(": ")))
    numbers = [n for n, cell in enumerate(cells) if is_value(cell)]
    others = cells[:position] + cells[position + 1 :]
    has_labels = any(is_word(c) and not (TOTAL.match(c) or _SUMMARY.fullmatch(c)) for c in others)
    if not numbers or (has_labels and (new_rows or not is_exact)):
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
        or_more = is_exact and (not new_rows or row >= FOOTER_ROWS)
        or_mean = is_exact and has_gaps and not new_rows
        if or_mean and blank[row - 1] and not blank[: row - 1].any():
            return True
        return any(
            _adds_up(columns[n], above, row, or_mean=or_mean, or_more=or_more) for n in numbers
        )
    if new_rows:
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
                if or_more and len(body) > 3 and numbers[row] > np.abs(above).sum():
                    return True
    return False
