"""Deciding one decimal mark or date order for a whole column."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from embedder.phrases import quoted
from embedder.reading.cells import Cells, TextCells, as_text, matches, spaced_sample
from embedder.reading.dates import date_readings
from embedder.reading.names import name_key
from embedder.reading.numbers import Readings, number_readings
from embedder.reading.options import DATE_ORDER_NAMES, AmbiguousColumn, ReadOptions

# Each kind of form is named as its field of ReadOptions.
READERS: dict[str, Callable[[pa.Array], Readings]] = {
    "decimal": number_readings,
    "date_order": date_readings,
}


@dataclass
class Forms:
    """The decisions for one file. Its batches share them, so no form changes half-way."""

    options: ReadOptions
    remembered: Mapping[str, Any] = field(default_factory=dict)
    settled: dict[tuple[str, str], str] = field(default_factory=dict)
    _proven: dict[str, set[str]] = field(default_factory=dict)

    def decide(
        self, kind: str, column: str, readings: Readings, table: Mapping[str, Cells]
    ) -> tuple[str, bool]:
        """Return the column's form, and whether another form would have read it otherwise."""
        best = _best_fitting(readings)
        matters = len(best) < len(readings.fits) or _first_difference(readings, best) is not None
        form = self.settled.get((kind, column)) or getattr(self.options, kind)
        remembered = self._remembered_form(kind, column)
        if readings.unlikely_form != remembered:
            best = [other for other in best if other != readings.unlikely_form] or best
        differing = _first_difference(readings, best)
        if form is None and differing is not None:
            cells = as_text(table[column])
            hints = self._hints(kind, remembered, readings, cells, table)
            form = next((hint for hint in hints if hint in best), None)
            if form is None:
                raise _ambiguity(kind, column, cells.values[differing].as_py(), best)
        form = form or best[0]
        # Where two orders read every date alike, a later batch may yet tell them apart.
        if matters and (differing is not None or len(best) == 1):
            self.settled[kind, column] = form
        return form, matters

    def _remembered_form(self, kind: str, column: str) -> str | None:
        earlier = self.remembered.get(kind) or {}
        alike = (form for name, form in earlier.items() if name_key(name) == name_key(column))
        return earlier.get(column) or next(alike, None)

    def _hints(
        self,
        kind: str,
        remembered: str | None,
        readings: Readings,
        cells: TextCells,
        table: Mapping[str, Cells],
    ) -> Iterable[str | None]:
        """Yield what speaks for one form, the strongest first."""
        separator = self.options.separator
        if separator == self.remembered.get("separator"):
            yield remembered
        if kind not in self._proven:
            self._proven[kind] = _proven_forms(kind, table)
        proven = self._proven[kind]
        has_commas = matches(cells.values, ",")
        # In a comma-separated file, a list such as "1,2" next door must not make 1.234 a thousand.
        is_disputed = separator == "," and proven == {","} and not has_commas.any()
        if len(proven) == 1 and not is_disputed:
            yield from proven
        if separator == "," and not is_disputed:
            yield "."
        yield remembered
        if separator is None and not has_commas.any():
            yield "."
        yield readings.customary_form
        if separator is None:
            yield "."
        if separator == ";" and not proven and (has_commas | readings.missing).all():
            yield ","


def readable_share(kind: str, values: pa.Array) -> float:
    """The share of a sample of distinct values, missing markers aside, that is of this kind."""
    readings = READERS[kind](spaced_sample(values, 200))
    readable = np.logical_or.reduce(list(readings.fits.values()))[~readings.missing]
    return float(readable.mean()) if len(readable) else 0.0


def _best_fitting(readings: Readings) -> list[str]:
    n_fitting = {form: int(fits.sum()) for form, fits in readings.fits.items()}
    return [form for form, count in n_fitting.items() if count == max(n_fitting.values())]


def _first_difference(readings: Readings, forms: list[str]) -> int | None:
    first = readings.values[forms[0]]
    for form in forms[1:]:
        other = readings.values[form]
        differs = (first != other) & ~np.isnan(first) & ~np.isnan(other)
        if differs.any():
            return int(differs.argmax())
    return None


def _proven_forms(kind: str, table: Mapping[str, Cells]) -> set[str]:
    proven = set()
    for cells in table.values():
        if isinstance(cells, TextCells) and readable_share(kind, cells.values) == 1:
            readings = READERS[kind](spaced_sample(cells.values, 5_000))
            fitting = [form for form, fits in readings.fits.items() if fits.all()]
            fitting = [form for form in fitting if form != readings.unlikely_form]
            if len(fitting) == 1:
                proven.add(fitting[0])
    return proven


def _ambiguity(kind: str, column: str, example: str, forms: list[str]) -> AmbiguousColumn:
    if kind == "decimal":
        return AmbiguousColumn(
            f"Column {quoted(column)} is ambiguous: the mark in {quoted(example)} could set off "
            "decimals or thousands, and no row settles it. "
            "Set the decimal mark (--decimal . or --decimal ,)."
        )
    return AmbiguousColumn(
        f"Column {quoted(column)} is ambiguous: {quoted(example)} could be "
        f"{' or '.join(DATE_ORDER_NAMES[form] for form in forms)}, and no row settles it. "
        f"Set the date order ({' or '.join(f'--date-order {form}' for form in forms)})."
    )
