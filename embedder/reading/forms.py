"""Deciding one decimal mark or date order for a whole column."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from embedder.reading.cells import Cells, TextCells, spaced_sample
from embedder.reading.dates import date_readings
from embedder.reading.names import name_key
from embedder.reading.numbers import Readings, number_readings
from embedder.reading.options import DATE_ORDER_NAMES, AmbiguousColumn, ReadOptions
from embedder.reading.wording import quoted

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
        differing = _first_difference(readings, best)
        matters = differing is not None or len(best) < len(readings.fits)
        form = self.settled.get((kind, column)) or getattr(self.options, kind)
        if form is None and differing is None:
            form = best[0]
        if form is None:
            hints = self._hints(kind, column, readings, table)
            form = next((hint for hint in hints if hint in best), None)
        if form is None:
            assert differing is not None
            raise _ambiguity(kind, column, table[column].values[differing].as_py(), best)
        if matters:
            self.settled[kind, column] = form
        return form, matters

    def _hints(
        self, kind: str, column: str, readings: Readings, table: Mapping[str, Cells]
    ) -> Iterable[str | None]:
        """Yield what speaks for one form, the strongest first."""
        earlier = self.remembered.get(kind, {})
        alike = {name_key(name): form for name, form in earlier.items()}
        remembered = earlier.get(column) or alike.get(name_key(column))
        separator = self.options.separator
        if separator == self.remembered.get("separator"):
            yield remembered
        if kind not in self._proven:
            self._proven[kind] = _proven_forms(kind, table)
        if len(self._proven[kind]) == 1:
            yield from self._proven[kind]
        if kind == "decimal" and separator == ",":
            yield "."
        yield remembered
        yield readings.customary_form
        if kind == "decimal":
            has_commas = np.nansum(np.abs(readings.values["."])) > np.nansum(
                np.abs(readings.values[","])
            )
            if separator is None:
                yield "."
            elif separator == ";" and has_commas and not self._proven[kind]:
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
