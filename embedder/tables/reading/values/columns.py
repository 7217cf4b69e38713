"""Converts a whole column for its role, with notes, or raises an error that names the bad cells.

All the cells of a column are read in one form, which means one decimal mark, date order and
century. New rows are also converted to the units and the time zone of the run's own table.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.base.notes import Note, Remedy
from embedder.base.text import counted, listed, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import (
    Cells,
    TextCells,
    as_text,
    flags,
    from_codes,
    from_strings,
    matches,
    spaced_sample,
    trimmed,
)
from embedder.tables.reading.names import name_key
from embedder.tables.reading.options import (
    DATE_ORDER_NAMES,
    Magnitude,
    Origin,
    ReadOptions,
    Remembered,
)
from embedder.tables.reading.values.dates import date_readings, in_century, likely_century
from embedder.tables.reading.values.labels import label_key
from embedder.tables.reading.values.numbers import Readings, number_readings
from embedder.tables.reading.values.percentages import (
    Scaling,
    as_label,
    has_percent_sign,
    likely_scaling,
    magnitude_of,
    rescaled,
)
from embedder.tables.reading.values.zones import (
    fitting_zones,
    in_utc,
    is_local,
    is_offset,
    on_clock_of,
    zone_of,
    zones_with_offset,
)

# Each kind of form is named as its field of ReadOptions.
READERS: dict[str, Callable[[pa.Array], Readings]] = {
    "decimal": number_readings,
    "date_order": date_readings,
}
# A list of whole numbers has no sign, unit or point, and no padding zero.
_NO_LIST = r"[^0-9, ]|,0[0-9]|^0,[0-9]{2}"
ACTIONS = {"decimal": "Set the decimal mark", "date_order": "Set the date order"}
FORM_NAMES = {".": "with a decimal point", ",": "with a decimal comma"}
FORM_NAMES |= {order: f"written {name}" for order, name in DATE_ORDER_NAMES.items()}
_NOUNS = {"decimal": "number", "date_order": "date"}
_MOST_LISTED = 10
_BLANK_THEM = Remedy("Treat such cells as blank", "bad_cells", ("blank",))


class AmbiguousColumn(EmbedderError):
    """A column has two readings, and nothing in the file says which is meant."""


@dataclass(frozen=True)
class Conversion:
    """A note that `n_rows` rows are written unlike the run's table, and how they were read."""

    n_rows: int
    description: str

    def __str__(self) -> str:
        verb = "has" if self.n_rows == 1 else "have"
        return f"{counted(self.n_rows, 'row')} {verb} {self.description}"


@dataclass
class Forms:
    """The decisions on how to read one file. Its batches share them, so none changes half-way.

    `settled` maps a kind of decision and a column to its form, as ("decimal", "price") to ",".
    """

    options: ReadOptions
    remembered: Remembered
    settled: dict[tuple[str, str], str] = field(default_factory=dict)
    origin: Origin | None = None
    is_xlsx: bool = False
    local_zones: dict[str, tuple[str, ...]] = field(default_factory=dict)
    scalings: dict[str, Scaling] = field(default_factory=dict)
    _proven: dict[str, dict[str, bool]] = field(default_factory=dict)

    def century(self, column: str, moments: np.ndarray) -> str:
        """Return how far ahead the column's two-digit years may lie: past, near or ahead."""
        is_inferred = self.remembered.rules.infer_century
        earlier = self._recall("century", column) if is_inferred else "ahead"
        return self.settled.setdefault(
            ("century", column), earlier or likely_century(column, moments)
        )

    def on_its_clock(
        self, column: str, written: np.ndarray, offsets: np.ndarray, zone: str | None = None
    ) -> np.ndarray:
        """Return the times as `written`, or moved to the run's time zone if that is another.

        `offsets` are in seconds east of UTC. `zone` is the time zone that the file itself gives, if
        it gives more than offsets.
        """
        is_named = zone is not None and not is_offset(zone)
        zone = zone or zone_of(written, offsets)
        clock = self._recall("zone", column)
        if clock is not None and clock != zone:
            knows_summer_time = self.remembered.rules.summer_time
            places = self._recall("local_zones", column) if knows_summer_time else ()
            places = zones_with_offset(clock) if places is None else places
            stays = ~np.isfinite(offsets) | is_local(places, written, offsets)
            moved = np.where(stays, written, on_clock_of(clock, in_utc(written, offsets)))
            is_moved = not np.array_equal(moved, written, equal_nan=True)
            if is_moved or zone is None or not is_offset(clock):
                self.settled["zone", column], self.local_zones[column] = clock, places
                return moved
        if zone is not None:
            self.settled["zone", column] = zone
            self.local_zones[column] = () if is_named else fitting_zones(written, offsets)
        return written

    def moves(self, column: str, is_moved: np.ndarray) -> list[Conversion]:
        """Return the note on the rows that were moved to the run's time zone, if any were."""
        if not is_moved.any():
            return []
        clock = self.settled["zone", column]
        description = f"a time in another zone. Such times were moved to the run's own, {clock}"
        return [Conversion(int(is_moved.sum()), description)]

    def magnitude(self, column: str) -> Magnitude | None:
        """Return the magnitude that the column had in the run's own table."""
        return self._recall("magnitude", column)

    def has_dotted_codes(self, column: str) -> bool:
        return name_key(column) in map(name_key, self.remembered.dotted_codes)

    def _recall(self, kind: str, column: str) -> Any:
        """Return the column's entry in the field `kind` of `remembered`, or None."""
        earlier = getattr(self.remembered, kind)
        alike = (form for name, form in earlier.items() if name_key(name) == name_key(column))
        return earlier[column] if column in earlier else next(alike, None)

    def decide(
        self, kind: str, column: str, readings: Readings, table: Mapping[str, Cells]
    ) -> tuple[str, bool]:
        """Return the column's form, and whether another form would have read it otherwise."""
        n_fitting = {form: int(fits.sum()) for form, fits in readings.fits.items()}
        best = [form for form, count in n_fitting.items() if count == max(n_fitting.values())]
        matters = len(best) < len(readings.fits) or _first_difference(readings, best) is not None
        form = self.settled.get((kind, column)) or getattr(self.options, kind)
        remembered = self._recall(kind, column)
        if readings.unlikely_form != remembered:
            best = [other for other in best if other != readings.unlikely_form] or best
        differing = _first_difference(readings, best)
        if form is None and differing is not None:
            written = table[column].values
            if kind not in self._proven:
                self._proven[kind] = _proven_forms(kind, table)
            hints = self._hints(self._proven[kind], remembered, readings, matches(written, ","))
            form = next((hint for hint in hints if hint in best), None)
            if form is None:
                fact = (
                    f"Column {quoted(column)} is ambiguous: {quoted(written[differing].as_py())} "
                    f"could be {' or '.join(FORM_NAMES[f] for f in best)}, and no row settles it."
                )
                remedy = Remedy(ACTIONS[kind], kind, tuple(best))
                raise AmbiguousColumn(Note(fact, "ambiguous", remedy))
        form = form or best[0]
        # Where two orders read every date alike, a later batch may yet tell them apart.
        if matters and (differing is not None or len(best) == 1):
            self.settled[kind, column] = form
        return form, matters

    def _hints(
        self,
        proven: dict[str, bool],
        remembered: str | None,
        readings: Readings,
        has_commas: np.ndarray,
    ) -> Iterable[str | None]:
        """Yield the forms that other evidence points to, the strongest evidence first."""
        separator = self.options.separator
        if separator == self.remembered.separator:
            yield remembered
        # In a comma-separated file, a column of lists such as "1,2" is no proof of decimal commas.
        is_disputed = separator == "," and proven == {",": False} and not has_commas.any()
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
    """Return the share of a sample of the values that can be read as numbers or as dates.

    `kind` is a key of `READERS`. Missing markers do not count.
    """
    sample = spaced_sample(values, 200)
    # Every number and date has a digit, and a reader compiles dozens of patterns at each call.
    if not matches(sample, r"\pN|(?i)^\W*inf|∞").any():
        return 0.0
    readings = READERS[kind](sample)
    readable = np.logical_or.reduce(list(readings.fits.values()))[~readings.missing]
    return float(readable.mean()) if len(readable) else 0.0


def _first_difference(readings: Readings, forms: list[str]) -> int | None:
    """Return the index of a value that two of the forms read differently, or None."""
    first, *others = (readings.values[form] for form in forms)
    for other in others:
        differs = (first != other) & ~np.isnan(first) & ~np.isnan(other)
        if differs.any():
            return int(differs.argmax())
    return None


def _proven_forms(kind: str, table: Mapping[str, Cells]) -> dict[str, bool]:
    """Return each form that some column needs, and whether that column can only be numbers."""
    proven: dict[str, bool] = {}
    for cells in table.values():
        if isinstance(cells, TextCells) and readable_share(kind, cells.values) == 1:
            readings = READERS[kind](spaced_sample(cells.values, 5_000))
            fitting = [form for form, fits in readings.fits.items() if fits.all()]
            fitting = [form for form in fitting if form != readings.unlikely_form]
            if len(fitting) == 1:
                figures = spaced_sample(cells.values, 5_000).filter(~readings.missing)
                is_sure = bool(matches(figures, _NO_LIST).any())
                proven[fitting[0]] = is_sure or proven.get(fitting[0], False)
    return proven


class BadCells(EmbedderError):
    """Some cells among numbers or dates are neither, and are no marker of a missing value."""

    @classmethod
    def together(cls, errors: Sequence["BadCells"]) -> Self:
        """Combine the errors of several columns into one."""
        remedies = dict.fromkeys(remedy for error in errors for remedy in error.note.remedies)
        return cls(Note(" ".join(error.note.fact for error in errors), "bad-cells", *remedies))


def read_column(
    name: str, role: str, table: Mapping[str, Cells], forms: Forms, rows: range | np.ndarray
) -> tuple[Any, list[str | Conversion]]:
    """Return the column in the role "numeric" or "date", with notes on how it was read.

    `rows` are the positions in the file, which errors name.
    """
    cells = table[name]
    is_time = not isinstance(cells, TextCells) and pa.types.is_timestamp(cells.type)
    if role == "date" and is_time and not isinstance(cells, TextCells):
        written, instants = (
            times.to_numpy(zero_copy_only=False).astype("datetime64[s]")
            for times in (pc.local_timestamp(cells), cells)
        )
        if cells.type.tz is None:
            return written, []
        offsets = (written - instants) / np.timedelta64(1, "s")
        moved = forms.on_its_clock(name, written, offsets, cells.type.tz)
        return moved, [*forms.moves(name, (moved != written) & ~np.isnat(written))]
    if role == "date":
        return _read_text("date_order", name, table, forms, rows)
    if isinstance(cells, TextCells) or is_time:
        numbers, notes = _read_text("decimal", name, table, forms, rows)
    else:
        numbers, notes = cells.cast("float64", safe=False).to_numpy(zero_copy_only=False), []
    if n_infinite := int(np.isinf(numbers).sum()):
        numbers = np.where(np.isinf(numbers), np.nan, numbers)
        notes.append(f"{counted(n_infinite, 'infinite value')} read as missing")
    numbers, conversions = _in_run_units(name, table, forms, numbers)
    return numbers, [*notes, *conversions]


def _written_numbers(
    name: str, table: Mapping[str, Cells], forms: Forms
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the column's values as numbers, their row counts, and which have a percent sign."""
    cells = table[name]
    if isinstance(cells, TextCells) and readable_share("decimal", cells.values) > 0.5:
        readings = number_readings(cells.values)
        try:
            # The column may be labels, for which no decimal mark must be settled.
            form = replace(forms, settled={**forms.settled}).decide(
                "decimal", name, readings, table
            )[0]
        except AmbiguousColumn:
            form = "."
        return readings.values[form], cells.counts, has_percent_sign(cells.values)
    if isinstance(cells, TextCells):
        numbers = np.full(len(cells.values), np.nan)
    elif pa.types.is_timestamp(cells.type) or pa.types.is_boolean(cells.type):
        numbers = np.full(len(cells), np.nan)
    else:
        numbers = cells.cast("float64", safe=False).to_numpy(zero_copy_only=False)
    return numbers, np.ones(len(numbers), np.int8), np.zeros(len(numbers), bool)


def _percent_signs(cells: Cells) -> pa.Array:
    """Return the distinct values that have a percent sign."""
    values = cells.values if isinstance(cells, TextCells) else pa.array([], pa.string())
    return values.filter(has_percent_sign(values))


def column_magnitude(name: str, table: Mapping[str, Cells], forms: Forms) -> Magnitude | None:
    """Return the magnitude that a run should remember of the column.

    A column that was converted to an earlier run's units keeps that run's magnitude.
    """
    signed, known = _percent_signs(table[name]), forms.magnitude(name)
    if known and (_scaling(name, table, forms).power or (known.in_percent and not len(signed))):
        return known
    return magnitude_of(*_written_numbers(name, table, forms)[:2], signed)


def _scaling(name: str, table: Mapping[str, Cells], forms: Forms) -> Scaling:
    """Decide how to scale cells with a percent sign where the run's had none, or the reverse."""
    known = forms.magnitude(name)
    if known is None or not (known.in_percent or len(_percent_signs(table[name]))):
        return Scaling()
    if name not in forms.scalings:
        numbers, counts, is_signed = _written_numbers(name, table, forms)
        differs = is_signed != known.in_percent
        if (scaling := likely_scaling(known, numbers[differs], counts[differs])) is None:
            return Scaling()
        if known.in_percent and is_signed.any():
            # Training reads a number among percentages as written, so new rows must do the same.
            scaling = Scaling(is_doubtful=scaling != Scaling())
        forms.scalings[name] = scaling
    return forms.scalings[name]


def _in_run_units(
    name: str, table: Mapping[str, Cells], forms: Forms, numbers: np.ndarray
) -> tuple[np.ndarray, list[Conversion]]:
    """Convert `numbers`, one for each row, to percentages or fractions as the run had them."""
    cells, known, scaling = table[name], forms.magnitude(name), _scaling(name, table, forms)
    if known is None or scaling == Scaling():
        return numbers, []
    is_signed = np.zeros(len(cells), bool)
    if isinstance(cells, TextCells):
        is_signed = cells.spread(has_percent_sign(cells.values), False)
    differs = (is_signed != known.in_percent) & np.isfinite(numbers) & (numbers != 0)
    if not differs.any():
        return numbers, []
    if scaling.power:
        is_single = getattr(cells, "type", None) == pa.float32()
        numbers = numbers.copy()
        numbers[differs] = rescaled(numbers[differs], scaling.power, is_single=is_single)
    if known.in_percent and scaling.power:
        description = "a fraction, where training had percentages. So 0.3 was read as 30%"
    elif known.in_percent:
        description = (
            "a number that could be a fraction or a percentage. It was read as a percentage, so "
            "0.5 is 0.5% and not 50%. Write it with a % sign to settle that"
        )
    elif scaling.power:
        description = "a percentage, where training had fractions. So 30% was read as 0.3"
    else:
        description = (
            "a percentage, where training had plain numbers that could be fractions. It was read "
            "as written, so 1% is 1 and not 0.01. Write it as in training to settle that"
        )
    return numbers, [Conversion(int(differs.sum()), description)]


def label_cells(
    name: str, table: Mapping[str, Cells], forms: Forms
) -> tuple[TextCells, list[Conversion]]:
    """Return the column as text, with percentages spelled as the run's own labels are."""
    cells, known = as_text(table[name]), forms.magnitude(name)
    if known is None or not (known.in_percent or _scaling(name, table, forms).power):
        return cells, []
    if known.in_percent and len(_percent_signs(cells)):
        return cells, []
    numbers = _written_numbers(name, {**table, name: cells}, forms)[0]
    in_units, conversions = _in_run_units(name, table, forms, cells.spread(numbers, np.nan))
    numbers = np.full(len(numbers) + 1, np.nan)
    numbers[cells.codes] = in_units
    labels = [
        as_label(number, known) if np.isfinite(number) else text
        for number, text in zip(numbers[:-1], cells.values.to_pylist(), strict=True)
    ]
    respelled = from_strings(replace(cells, values=pa.array(labels, pa.string())).to_arrow())
    return respelled, conversions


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
    blank, spellings = text.spread(is_marker, False), text.values.filter(is_marker).to_pylist()
    if isinstance(cells, TextCells):
        codes = np.where(blank, -1, cells.codes)
        return from_codes(codes, cells.values, ordered=cells.ordered), spellings
    return pc.if_else(blank, None, cells), spellings


def _read_text(
    kind: str, name: str, table: Mapping[str, Cells], forms: Forms, rows: range | np.ndarray
) -> tuple[np.ndarray, list[str | Conversion]]:
    """Parse a column's text as numbers or dates in one form, and deal with the bad cells."""
    cells = as_text(table[name])
    readings = READERS[kind](cells.values)
    form, matters = forms.decide(kind, name, readings, {**table, name: cells})
    values = readings.values[form]
    notes: list[str | Conversion] = [
        *(_form_notes(form, cells.values) if matters else []),
        *readings.notes,
    ]
    if (short := readings.short_years) is not None and (short := short & ~np.isnat(values)).any():
        values = np.where(short, in_century(values, forms.century(name, values[short])), values)
        years = np.sort(values[short]).astype("datetime64[Y]")
        notes.append(f"years of two digits were given a century: {years[0]} to {years[-1]}")
    if (offsets := readings.offsets) is not None:
        written, values = values, forms.on_its_clock(name, values, offsets)
        is_moved = cells.spread((values != written) & ~np.isnat(written), False)
        notes += forms.moves(name, is_moved) or ["times are as written, not moved between zones"]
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
            remedies = [Remedy(ACTIONS[kind], kind)] if fits_another else []
            if are_strays:
                remedies.append(_BLANK_THEM)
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
