"""A whole column as numbers or as dates, with notes, or an error that names the cell."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import EmbedderError
from embedder.phrases import counted, listed, quoted
from embedder.reading.cells import Cells, TextCells, as_text, matches
from embedder.reading.forms import READERS, Forms
from embedder.reading.options import DATE_ORDER_NAMES

_MARK_NAMES = {".": "a decimal point", ",": "a decimal comma"}


def read_numbers(
    column: str, table: Mapping[str, Cells], forms: Forms, first_row: int
) -> tuple[np.ndarray, list[str]]:
    cells = table[column]
    if isinstance(cells, TextCells) or pa.types.is_temporal(cells.type):
        numbers, notes = _read_text("decimal", column, table, forms, first_row)
    else:
        numbers, notes = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), []
    infinite = np.isinf(numbers)
    if infinite.any():
        numbers = np.where(infinite, np.nan, numbers)
        notes.append(f"{counted(int(infinite.sum()), 'infinite value')} read as missing")
    return numbers, notes


def read_dates(
    column: str, table: Mapping[str, Cells], forms: Forms, first_row: int
) -> tuple[np.ndarray, list[str]]:
    cells = table[column]
    if isinstance(cells, TextCells) or not pa.types.is_timestamp(cells.type):
        return _read_text("date_order", column, table, forms, first_row)
    wall_clock = pc.local_timestamp(cells) if cells.type.tz else cells
    return wall_clock.to_numpy(zero_copy_only=False).astype("datetime64[s]"), []


def _read_text(
    kind: str, column: str, table: Mapping[str, Cells], forms: Forms, first_row: int
) -> tuple[np.ndarray, list[str]]:
    cells = as_text(table[column])
    readings = READERS[kind](cells.values)
    form, matters = forms.decide(kind, column, readings, {**table, column: cells})
    values = readings.values[form]
    unfit = cells.spread(np.isnan(values) & ~readings.missing, False)
    if unfit.any():
        row = int(unfit.argmax())
        code = cells.codes[row]
        fits_another = any(not np.isnan(other[code]) for other in readings.values.values())
        raise EmbedderError(
            f"Column {quoted(column)}, row {first_row + row + 1:,}: {quoted(cells.cell(row))} "
            + _complaint(kind, form if fits_another else None)
        )
    notes = [*_form_notes(kind, form, cells.values), *readings.notes] if matters else readings.notes
    if n_marked := int(cells.spread(readings.missing, False).sum()):
        markers = cells.values.filter(readings.missing).to_pylist()
        notes = [*notes, f"{counted(n_marked, 'cell')} with {listed(markers, 3)} read as missing"]
    return cells.spread(values, "nan" if kind == "decimal" else "NaT"), list(notes)


def _complaint(kind: str, form: str | None) -> str:
    if form is None:
        noun = "number" if kind == "decimal" else "date"
        return f"is not a {noun}. Correct or empty the cell, or give the column another role."
    if kind == "decimal":
        return (
            f"is not a number with {_MARK_NAMES[form]}, as the column is read. "
            "Write the whole column one way, or set the decimal mark (--decimal)."
        )
    return (
        f"is not a date written {DATE_ORDER_NAMES[form]}, as the column is read. "
        "Write the whole column one way, or set the date order (--date-order)."
    )


def _form_notes(kind: str, form: str, values: pa.Array) -> list[str]:
    if kind == "date_order":
        return [f"dates were read {DATE_ORDER_NAMES[form]}"]
    if form == ",":
        return ["read with a decimal comma, and any points as thousands marks"]
    return ["commas were read as thousands marks"] if matches(values, ",").any() else []
