"""Totals and footnotes below a table. A row is left out only on positive evidence."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from embedder.reading.cells import TextCells, spaced_sample
from embedder.reading.header import is_value, is_word
from embedder.reading.numbers import number_readings
from embedder.reading.wording import quoted

FOOTER_ROWS = 100
NOTE = re.compile(
    r"(?i)\s*(?:(?:data )?sources?|(?:foot)?notes?|quellen?|hinweise?|anmerkung(?:en)?|stand"
    r"|fuentes?|notas?|fonte|bron|remarks?|legend|(?:last )?updated|generated|exported)\s*[:：]"
    r"|\s*(?:(?:generated|exported|printed|downloaded|created) (?:on|by|at|from) |end of \w+"
    r"|©|\(c\) |copyright\b|※|[*†‡]+ ?\w+ \w|# |_{3}|`{3}|[(\[]?\d{1,2}[.)\]] \w+ \w|(?:foot)?notes$"
    r"|\(?\d+ rows?(?: affected| selected)?\)?\.?$"
    r"|[(（]?(?:注|資料|出典|出所|備考|备注|数据来源|资料来源|来源)\d?[)）:：\s])"
)
_TOTAL = re.compile(
    r"(?i)(?:grand |sub-?|overall )?(?:totals?|totale|totaal|totalt|sum|summe|summa|suma|gesamt"
    r"|gesamtsumme|gesamtergebnis|insgesamt|zusammen|razem|итого|всего"
    r"|合\s*計|合\s*计|総\s*計|总\s*计|總計|総数|計|합계)\b"
)
_SUMMARY = re.compile(r"(?i)(?:average|mean|all|overall|durchschnitt|mittelwert|平均):?")


def find_footer(
    columns: Sequence[TextCells], blank: np.ndarray, *, cautious: bool
) -> tuple[int, list[str]]:
    """Return how many rows stand above the footer, and a note for each thing left out."""
    filled_rows = np.flatnonzero(~blank)
    n_filled = np.zeros(len(blank), dtype=np.int16)
    for column in columns:
        n_filled += column.codes >= 0
    for row in map(int, filled_rows[:0:-1][:FOOTER_ROWS]):
        if n_filled[row] > 1 and not _is_spread_note([column.cell(row) for column in columns]):
            break
        n_filled[row] = 1
    last_full = int(np.flatnonzero(n_filled > 1)[-1]) if (n_filled > 1).any() else len(blank)
    end, notes, footnotes = len(blank), [], []
    for row in map(int, filled_rows[:0:-1][:FOOTER_ROWS]):
        cells = [column.cell(row).strip() for column in columns]
        first = next(n for n, cell in enumerate(cells) if cell)
        first = next((n for n, cell in enumerate(cells) if _TOTAL.fullmatch(cell)), first)
        label = cells[first]
        is_unique = not (columns[first].codes[:row] == columns[first].codes[row]).any()
        is_alone = n_filled[row] == 1 and last_full < len(blank)
        if is_unique and _is_total(columns, cells, first, row, blank, cautious):
            notes.append(f"Left out the total row {quoted(label)} at the bottom.")
        elif is_alone and is_unique and _is_footnote(columns, first, row, n_filled, cautious):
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


def inner_total(column: TextCells) -> str | None:
    """A label that suggests totals among the rows, which cannot safely be told from data."""
    if len(column.values) > 1_000:
        return None
    return next(filter(_TOTAL.fullmatch, column.values.to_pylist()), None)


def _is_spread_note(cells: list[str]) -> bool:
    """Whether a note fills several cells, as `Source:,Census` or one with commas in it does."""
    first, *rest = (cell.strip() for cell in cells if cell)
    return bool(NOTE.match(first)) and (first.endswith(":") or not any(map(is_value, rest)))


def _is_footnote(
    columns: Sequence[TextCells], position: int, row: int, n_filled: np.ndarray, cautious: bool
) -> bool:
    column = columns[position]
    text = column.cell(row).strip()
    if any((earlier.codes >= 0).any() for earlier in columns[:position]) or is_value(text):
        return False
    last_full = int(np.flatnonzero(n_filled[:row] > 1)[-1:].sum())
    body = np.unique(column.codes[: last_full + 1][-5_000:])
    usual = column.values.take(body[body >= 0])
    samples = [cell.strip() for cell in spaced_sample(usual, 100).to_pylist()]
    if NOTE.match(text) and not any(map(NOTE.match, samples)):
        return True
    if any(map(is_value, samples)) and not any(map(is_word, samples)):
        return is_word(text) and (" " in text or not cautious)
    if cautious:
        return False
    below_gap = (n_filled[last_full:row] == 0).any() and (n_filled[:last_full] != 1).all()
    longest = pc.max(pc.utf8_length(usual)).as_py() or 0
    is_prose = len(text.split()) >= 4 and len(text) > 2 * longest
    above = [column.cell(n) for n in range(last_full + 1, row) if n_filled[n]]
    return bool(below_gap or is_prose or any(map(NOTE.match, above)))


def _is_total(
    columns: Sequence[TextCells],
    cells: list[str],
    position: int,
    row: int,
    blank: np.ndarray,
    cautious: bool,
) -> bool:
    label = cells[position]
    is_exact = bool(_TOTAL.fullmatch(label.rstrip(": ")))
    numbers = [n for n, cell in enumerate(cells) if is_value(cell)]
    others = cells[:position] + cells[position + 1 :]
    has_labels = any(is_word(c) and not (_TOTAL.match(c) or _SUMMARY.fullmatch(c)) for c in others)
    if not numbers or (has_labels and (cautious or not is_exact)):
        return False
    above = np.flatnonzero(~blank[:row])
    # An average may stand below the total, or the other way round.
    for _ in range(3):
        previous = columns[position].cell(above[-1]).strip(": ") if len(above) > 1 else ""
        if _TOTAL.fullmatch(previous) or _SUMMARY.fullmatch(previous):
            above = above[:-1]
    has_gaps = any(
        not cell and (column.codes[above] >= 0).all()
        for cell, column in zip(cells, columns, strict=True)
    )
    if has_labels or any(cells[:position]):
        return is_exact and any(_adds_up(columns[n], above, row) for n in numbers)
    if is_exact or _TOTAL.search(label):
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
