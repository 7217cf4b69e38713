"""A table as read. Cells stay text until they are asked for as labels, numbers or dates."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from embedder.errors import EmbedderError
from embedder.notes import Note
from embedder.phrases import counted, listed, quoted
from embedder.reading.cells import Cells, TextCells, as_text, join_cells, to_series
from embedder.reading.names import find_name
from embedder.reading.options import ReadOptions, Remembered
from embedder.reading.values.forms import Forms, readable_share
from embedder.reading.values.labels import read_labels

_ROLE_OF_FORM = {"decimal": "numeric", "date_order": "date"}


class Table:
    """Named columns, with `notes` on how they were read. Get one from `read_table`.

    The arrays that it returns are cached and shared: copy one before changing it.
    """

    def __init__(
        self, name: str, cells: Mapping[str, Cells], forms: Forms, notes: Iterable[str], start: int
    ) -> None:
        self.name = name
        self.columns = list(cells)
        self.n_rows = len(next(iter(cells.values()), ()))
        self.notes = list(notes)
        self.options = forms.options
        self._cells, self._forms, self._first_row = dict(cells), forms, start
        self._readings: dict[tuple[str, str], tuple[Any, list[str]]] = {}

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

    def labels(self, column: str) -> pd.Categorical:
        """Text categories in natural order. A blank is missing; "NA" and "007" stay as typed."""
        return self._read(column, "categorical")[0]

    def numbers(self, column: str) -> np.ndarray:
        """float64 (n_rows,), with NaN for what is missing or infinite."""
        return self._read(column, "numeric")[0]

    def dates(self, column: str) -> np.ndarray:
        """datetime64[s] (n_rows,), in wall-clock time as written, with NaT for what is missing."""
        return self._read(column, "date")[0]

    def column_notes(self, column: str, role: str) -> list[str]:
        """What was done to read the column as "categorical", "numeric" or "date"."""
        if role not in ("categorical", "numeric", "date"):
            return []
        name = quoted(self.find(column))
        notes = (n if isinstance(n, Note) else Note(n, "read") for n in self._read(column, role)[1])
        return [Note(f"Column {name}: {n.fact}.", n.kind, *n.remedies) for n in notes]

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
        return Table(self.name, taken, self._forms, self.notes, 0)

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
        notes = dict.fromkeys(note for part in parts for note in part.notes)
        return Table(first.name, cells, first._forms, notes, 0)

    def choices(self, columns: Sequence[str]) -> Remembered:
        """How these columns were read, to read later files alike."""
        names = [self.find(column) for column in columns]
        forms: dict[str, dict[str, str]] = {kind: {} for kind in _ROLE_OF_FORM}
        for name in names:
            cells = self._cells[name]
            for kind, role in _ROLE_OF_FORM.items():
                if isinstance(cells, TextCells) and readable_share(kind, cells.values) == 1:
                    with suppress(EmbedderError):
                        self._read(name, role)
                    if form := self._forms.settled.get((kind, name), getattr(self.options, kind)):
                        forms[kind][name] = form
        return Remembered.model_validate({**asdict(self.options), **forms, "columns": names})

    def with_choices(
        self, options: ReadOptions, remembered: Remembered | None, name: str | None = None
    ) -> "Table":
        """The same cells under other choices. The table's own stay where none is given."""
        given = {kind: form for kind in _ROLE_OF_FORM if (form := getattr(options, kind))}
        resolved = (
            replace(self.options, **given).following(options).following(remembered or options)
        )
        if resolved == self.options and not remembered and name in (None, self.name):
            return self
        forms = Forms(resolved, remembered or self._forms.remembered)
        if resolved == self.options:
            forms.settled.update(self._forms.settled)
        return Table(name or self.name, self._cells, forms, self.notes, self._first_row)

    def _read(self, column: str, role: str) -> tuple[Any, list[str]]:
        name = self.find(column)
        if (name, role) not in self._readings:
            self._readings[name, role] = self._reading(name, role)
        return self._readings[name, role]

    def _reading(self, name: str, role: str) -> tuple[Any, list[str]]:
        cells = self._cells[name]
        if role == "categorical":
            return read_labels(as_text(cells), self.options.keep_case)
        is_time = not isinstance(cells, TextCells) and pa.types.is_timestamp(cells.type)
        if role == "date" and is_time:
            wall_clock = pc.local_timestamp(cells).to_numpy(zero_copy_only=False)
            return wall_clock.astype("datetime64[s]"), []
        if role == "date":
            return self._forms.read("date_order", name, self._cells, self._first_row)
        if isinstance(cells, TextCells) or is_time:
            numbers, notes = self._forms.read("decimal", name, self._cells, self._first_row)
        else:
            numbers, notes = cells.cast("float64", safe=False).to_numpy(zero_copy_only=False), []
        if n_infinite := int(np.isinf(numbers).sum()):
            numbers = np.where(np.isinf(numbers), np.nan, numbers)
            notes.append(f"{counted(n_infinite, 'infinite value')} read as missing")
        return numbers, notes
