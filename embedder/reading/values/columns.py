"""A whole column in its role, with notes, or an error that names the cells which do not fit."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import EmbedderError
from embedder.notes import Note, Remedy
from embedder.phrases import counted, listed, quoted
from embedder.reading.cells import Cells, TextCells, as_text, flags, from_codes, matches, trimmed
from embedder.reading.options import DATE_ORDER_NAMES
from embedder.reading.values.dates import in_century
from embedder.reading.values.forms import ACTIONS, FORM_NAMES, READERS, Forms
from embedder.reading.values.labels import label_key, read_labels

_NOUNS = {"decimal": "number", "date_order": "date"}
_MOST_LISTED = 10
_BLANK_THEM = Remedy("Treat such cells as blank", "bad_cells", ("blank",))


class BadCells(EmbedderError):
    """Cells among numbers or dates that are neither, and no marker of a missing value."""

    @classmethod
    def together(cls, errors: Sequence["BadCells"]) -> Self:
        remedies = dict.fromkeys(remedy for error in errors for remedy in error.note.remedies)
        return cls(Note(" ".join(error.note.fact for error in errors), "bad-cells", *remedies))


def read_column(
    name: str, role: str, table: Mapping[str, Cells], forms: Forms, rows: range | np.ndarray
) -> tuple[Any, list[str]]:
    """`rows` are the positions in the file, which errors name."""
    cells = table[name]
    if role == "categorical":
        return read_labels(as_text(cells), forms.options)
    is_time = not isinstance(cells, TextCells) and pa.types.is_timestamp(cells.type)
    if role == "date" and is_time:
        return pc.local_timestamp(cells).to_numpy(zero_copy_only=False).astype("datetime64[s]"), []
    if role == "date":
        return _read_text("date_order", name, table, forms, rows)
    if isinstance(cells, TextCells) or is_time:
        numbers, notes = _read_text("decimal", name, table, forms, rows)
    else:
        numbers, notes = cells.cast("float64", safe=False).to_numpy(zero_copy_only=False), []
    if n_infinite := int(np.isinf(numbers).sum()):
        numbers = np.where(np.isinf(numbers), np.nan, numbers)
        notes.append(f"{counted(n_infinite, 'infinite value')} read as missing")
    return numbers, notes


def without_markers(cells: Cells, markers: Sequence[str]) -> tuple[Cells, list[str]]:
    """Blank the cells that hold one of the user's markers, and return the spellings found."""
    if not markers:
        return cells, []
    text = as_text(cells)
    keys = pa.array([label_key(marker, keep_case=False) for marker in markers])
    written = pc.replace_substring_regex(trimmed(text.values), r"^(-?[0-9]+)\.0+$", r"\1")
    is_marker = flags(pc.is_in(pc.utf8_lower(pc.utf8_normalize(written, "NFKC")), keys))
    if not is_marker.any():
        return cells, []
    blank, found = text.spread(is_marker, False), text.values.filter(is_marker).to_pylist()
    if isinstance(cells, TextCells):
        return from_codes(
            np.where(blank, -1, cells.codes), cells.values, ordered=cells.ordered
        ), found
    return pc.if_else(blank, None, cells), found


def _read_text(
    kind: str, name: str, table: Mapping[str, Cells], forms: Forms, rows: range | np.ndarray
) -> tuple[np.ndarray, list[str]]:
    cells = as_text(table[name])
    readings = READERS[kind](cells.values)
    form, matters = forms.decide(kind, name, readings, {**table, name: cells})
    values = readings.values[form]
    notes = [*(_form_notes(form, cells.values) if matters else []), *readings.notes]
    if (short := readings.short_years) is not None and (short := short & ~np.isnat(values)).any():
        values = np.where(short, in_century(values, forms.century(name, values[short])), values)
        years = np.sort(values[short]).astype("datetime64[Y]")
        notes.append(f"years of two digits were given a century: {years[0]} to {years[-1]}")
    is_bad = np.isnan(values) & ~readings.missing
    if len(bad := np.flatnonzero(cells.spread(is_bad, False))):
        places = [f"row {rows[n] + 1:,}: {quoted(cells.cell(n))}" for n in bad[:_MOST_LISTED]]
        more = f" and {len(bad) - len(places):,} more" if len(bad) > len(places) else ""
        # Where most cells are bad, the role or the form is wrong, and blanks would hide that.
        are_strays = len(bad) <= _MOST_LISTED or 2 * len(bad) < len(cells)
        if forms.options.bad_cells != "blank" or not are_strays:
            fits_another = any((is_bad & ~np.isnan(v)).any() for v in readings.values.values())
            how = f" {FORM_NAMES[form]}, as the column is read" if fits_another else ""
            others = f" The same goes for {', '.join(places[1:])}{more}." if places[1:] else ""
            fact = f"Column {quoted(name)}, {places[0]} is not a {_NOUNS[kind]}{how}.{others}"
            remedies = [Remedy(ACTIONS[kind], kind)] * fits_another + [_BLANK_THEM] * are_strays
            way_on = "" if are_strays else " Correct the cells, or give the column another role."
            raise BadCells(Note(fact + way_on, "bad-cells", *remedies))
        fact = f"{counted(len(bad), 'bad cell')} read as blank ({', '.join(places)}{more})"
        notes.append(Note(fact, "blanked-cells"))
    if n_marked := int(cells.spread(readings.missing, False).sum()):
        markers = listed(cells.values.filter(readings.missing).to_pylist(), 3)
        notes.append(f"{counted(n_marked, 'cell')} with {markers} read as missing")
    return cells.spread(values, "nan" if kind == "decimal" else "NaT"), notes


def _form_notes(form: str, values: pa.Array) -> list[str]:
    if form in DATE_ORDER_NAMES:
        return [f"dates were read {DATE_ORDER_NAMES[form]}"]
    if form == ",":
        return ["read with a decimal comma, and any points as thousands marks"]
    return ["commas were read as thousands marks"] if matches(values, ",").any() else []
