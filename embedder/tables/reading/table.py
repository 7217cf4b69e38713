"""A table as read. Cells stay text until they are asked for as labels, numbers or dates."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from embedder.base.notes import Note
from embedder.base.text import listed, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import Cells, TextCells, join_cells, to_series
from embedder.tables.reading.names import find_name
from embedder.tables.reading.options import ReadOptions, Remembered
from embedder.tables.reading.values.columns import (
    BadCells,
    Conversion,
    Forms,
    column_magnitude,
    label_cells,
    read_column,
    readable_share,
    without_markers,
)
from embedder.tables.reading.values.labels import are_cased_codes, are_dotted_codes, read_labels

_ROLE_OF_FORM = {"decimal": "numeric", "date_order": "date"}
_Reading = tuple[Any, Sequence[str | Conversion]]


class Table:
    """Named columns, with `notes` on how they were read. Get one from `read_table`.

    The arrays that it returns are cached and shared: copy one before changing it.
    """

    def __init__(
        self,
        name: str,
        cells: Mapping[str, Cells],
        forms: Forms,
        notes: Iterable[str],
        rows: range | np.ndarray,
        stored: Mapping[str, Cells],
    ) -> None:
        self.name, self.columns, self.n_rows = name, list(cells), len(rows)
        self.notes = list(dict.fromkeys(notes))
        self.options = forms.options
        # `rows` are the positions in the file. `stored` has columns as the file itself holds them.
        self._cells, self._forms, self._rows, self._stored = dict(cells), forms, rows, dict(stored)
        self._readings: dict[tuple[str, str, bool, bool], _Reading] = {}
        self._dotted: dict[str, bool] = {}

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        return f"<Table {self.name!r}: {self.n_rows:,} rows, {len(self.columns)} columns>"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_readings": {}}

    def find(self, name: str) -> str:
        """The column of that name, apart from case, spaces and Unicode form if need be."""
        return name if name in self._cells else find_name(name, self.columns)

    def cells(self, column: str) -> Cells:
        """The column as it is held, with no reading applied."""
        return self._cells[self.find(column)]

    def stored(self, column: str) -> pa.Array | pa.ChunkedArray | None:
        """The column exactly as a Parquet file of new rows holds it. None for other tables."""
        return None if self.options.sheet else self._stored.get(self.find(column))

    def labels(
        self, column: str, *, keep_case: bool | None = None, keep_zeros: bool | None = None
    ) -> pd.Categorical:
        """Text categories in natural order. A blank is missing; "NA" and "007" stay as typed."""
        return self._read(column, "categorical", keep_case, keep_zeros)[0]

    def keeps_case(self, column: str) -> bool:
        """Whether labels that differ only in letter case stay apart: by choice, or being codes."""
        cells = self.cells(column)
        are_codes = isinstance(cells, TextCells) and are_cased_codes(cells.values)
        return self.options.keep_case or are_codes

    def keeps_zeros(self, column: str) -> bool:
        """Whether 250 and 250.0 stay apart: among codes such as V58.61, here or in the run."""
        name, cells = self.find(column), self.cells(column)
        if not self._forms.remembered.rules.dotted_codes:
            return False
        if name not in self._dotted:
            are_codes = isinstance(cells, TextCells) and are_dotted_codes(cells.values)
            self._dotted[name] = are_codes or self._forms.has_dotted_codes(name)
        return self._dotted[name]

    def numbers(self, column: str) -> np.ndarray:
        """float64 (n_rows,), with NaN for what is missing or infinite."""
        return self._read(column, "numeric")[0]

    def dates(self, column: str) -> np.ndarray:
        """datetime64[s] (n_rows,), in wall-clock time, with NaT for what is missing."""
        return self._read(column, "date")[0]

    def column_notes(self, column: str, role: str) -> list[Note]:
        """What was done to read the column as "categorical", "numeric" or "date"."""
        if role not in ("categorical", "numeric", "date"):
            return []
        name = quoted(self.find(column))
        notes = (
            n if isinstance(n, Note) else Note(str(n), "read") for n in self._read(column, role)[1]
        )
        return [Note(f"Column {name}: {n.fact}.", n.kind, *n.remedies) for n in notes]

    def conversions(self, column: str, role: str) -> list[Conversion]:
        """What was converted to the units and the clock of a run's own table, or left in doubt."""
        name = self.find(column)
        if role == "categorical" and self._forms.magnitude(name) is None:
            return []
        return [note for note in self._read(name, role)[1] if isinstance(note, Conversion)]

    def check(self, roles: Mapping[str, str]) -> None:
        """Raise one error that names the bad cells of all these columns, read in these roles."""
        found: list[BadCells] = []
        for column, role in roles.items():
            try:
                if role in _ROLE_OF_FORM.values():
                    self._read(column, role)
            except BadCells as error:
                found.append(error)
        if found:
            raise BadCells.together(found)

    def to_frame(self) -> pd.DataFrame:
        """The cells as read: text stays text, and a blank is missing."""
        return pd.DataFrame({name: to_series(cells) for name, cells in self._cells.items()})

    def head(self, n: int = 5) -> pd.DataFrame:
        return self.take(np.arange(min(n, self.n_rows))).to_frame()

    def take(self, row_indices: ArrayLike) -> "Table":
        """Some of the rows, read with the forms and label spellings of the whole table."""
        rows = np.asarray(row_indices)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        taken = {name: cells.take(rows) for name, cells in self._cells.items()}
        stored = {name: cells.take(rows) for name, cells in self._stored.items()}
        return Table(self.name, taken, self._forms, self.notes, self._positions()[rows], stored)

    @staticmethod
    def concat(tables: Iterable["Table"]) -> "Table":
        """The rows of several parts of one file, one after another."""
        parts = list(tables)
        if not parts:
            raise EmbedderError("There are no rows to join.")
        first = parts[0]
        for part in parts:
            if different := sorted(set(first.columns) ^ set(part.columns)):
                raise EmbedderError(
                    f"Joined tables need the same columns, but not all have {listed(different)}."
                )
        cells = {name: join_cells([part._cells[name] for part in parts]) for name in first.columns}
        notes = (note for part in parts for note in part.notes)
        rows = np.concatenate([part._positions() for part in parts])
        return Table(first.name, cells, first._forms, notes, rows, {})

    def choices(self, columns: Sequence[str], filtered: Sequence[str] = ()) -> Remembered:
        """How these columns were read, to read later files alike.

        The `filtered` columns only chose the rows, so later files need not have them.
        """
        needed = [self.find(column) for column in columns]
        names = list(dict.fromkeys([*needed, *map(self.find, filtered)]))
        forms: dict[str, dict[str, Any]] = {kind: {} for kind in _ROLE_OF_FORM}
        for name in names:
            cells = self._cells[name]
            if not isinstance(cells, TextCells) and pa.types.is_timestamp(cells.type):
                self._read(name, "date")
            for kind, role in _ROLE_OF_FORM.items():
                if isinstance(cells, TextCells) and readable_share(kind, cells.values) > 0.5:
                    with suppress(EmbedderError):
                        self._read(name, role)
                    if form := self._forms.settled.get((kind, name), getattr(self.options, kind)):
                        forms[kind][name] = form
        settled = self._forms.settled
        for kind in ("century", "zone", "value_labels"):
            forms[kind] = {n: settled[kind, n] for n in names if (kind, n) in settled}
        forms["local_zones"] = {n: z for n, z in self._forms.local_zones.items() if n in names}
        magnitudes = {name: column_magnitude(name, self._cells, self._forms) for name in names}
        forms["magnitude"] = {name: size for name, size in magnitudes.items() if size}
        chosen = {**asdict(self.options), **forms, "columns": needed}
        chosen["dotted_codes"] = list(filter(self.keeps_zeros, names))
        del chosen["table"], chosen["query"]
        return Remembered.model_validate(chosen | {"origin": self._forms.origin})

    def with_choices(
        self, options: ReadOptions, remembered: Remembered | None, name: str | None = None
    ) -> "Table":
        """The same cells under other choices. The table's own stay where none is given."""
        given = {kind: form for kind in _ROLE_OF_FORM if (form := getattr(options, kind))}
        resolved = replace(options.following(self.options), **{**self._layout(), **given})
        resolved = resolved.following(remembered or resolved)
        if resolved == self.options and not remembered and name in (None, self.name):
            return self
        forms = Forms(
            resolved,
            remembered or self._forms.remembered,
            origin=self._forms.origin,
            is_xlsx=self._forms.is_xlsx,
        )
        if resolved == self.options and forms.remembered.rules.keep_settled_forms:
            forms.settled.update(self._forms.settled)
        table = Table(name or self.name, self._cells, forms, self.notes, self._rows, self._stored)
        return table.under_its_options()

    def under_its_options(self) -> Self:
        """Blank the user's missing markers, and apply the rule on workbooks' number formats."""
        rules = self._forms.remembered.rules
        as_shown = rules.xlsx_number_formats if self._forms.is_xlsx else rules.other_number_formats
        for name, cells in self._cells.items():
            if self.options.sheet and name in self._stored:
                if not as_shown:
                    cells = self._stored[name]
                elif not isinstance(self._stored[name], TextCells):
                    self._forms.settled["decimal", name] = "."
            self._cells[name], found = without_markers(cells, self.options.missing)
            note = f"Column {quoted(name)}: {listed(found)} stands for a blank, as you chose."
            self.notes += [note] if found and note not in self.notes else []
        return self

    def _layout(self) -> dict[str, Any]:
        names = ("encoding", "separator", "header_row", "sheet", *_ROLE_OF_FORM)
        return {name: getattr(self.options, name) for name in names}

    def _positions(self) -> np.ndarray:
        rows = self._rows
        return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows

    def _read(
        self, column: str, role: str, keep_case: bool | None = None, keep_zeros: bool | None = None
    ) -> _Reading:
        name = self.find(column)
        if keep_case is None:
            keep_case = role == "categorical" and self.keeps_case(name)
        if keep_zeros is None:
            keep_zeros = role == "categorical" and self.keeps_zeros(name)
        if (key := (name, role, keep_case, keep_zeros)) not in self._readings:
            if role == "categorical":
                cells, conversions = label_cells(name, self._cells, self._forms)
                labels, notes = read_labels(cells, self.options, keep_case, keep_zeros)
                self._readings[key] = labels, [*notes, *conversions]
            else:
                self._readings[key] = read_column(name, role, self._cells, self._forms, self._rows)
        return self._readings[key]
