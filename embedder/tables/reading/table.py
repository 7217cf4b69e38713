"""The `Table` class, whose cells stay text until they are asked for as labels, numbers or dates."""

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
    r"""Named columns, with notes on how they were read. Get one from `read_table`.

    Cells stay as the source has them until a column is asked for as `labels`, `numbers` or `dates`.
    The arrays that those methods return are cached and shared, so copy one before changing it.

    Parameters
    ----------
    name : str
        What the table is called in messages.
    cells : mapping of str to Cells
        The columns, by name.
    forms : Forms
        The options and decisions for the file, which all its batches share.
    notes : iterable of str
        Sentences on how the source was read.
    rows : range or ndarray
        The position of each row in the file, which error messages name.
    stored : mapping of str to Cells
        Columns as the file itself holds them, where that is needed besides `cells`.

    Attributes
    ----------
    name : str
        What the table is called in messages.
    columns : list of str
        The column names, in order.
    n_rows : int
        The number of rows, which `len` also gives.
    notes : list of str
        What was detected, changed or left out in reading.
    options : ReadOptions
        The options as given, with the detected encoding, separator, header row and sheet.

    Examples
    --------
    >>> from embedder import read_table
    >>> table = read_table(b"store,sales\nNorth,$5\nnorth,$7\nNorth,n/a\nSouth,$9\n")
    >>> table.columns, len(table)
    (['store', 'sales'], 4)
    >>> list(table.labels("store"))
    ['North', 'North', 'North', 'South']
    >>> table.numbers("sales").tolist()
    [5.0, 7.0, nan, 9.0]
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
        """Return the column's exact name, ignoring case, spaces and Unicode form if need be."""
        return name if name in self._cells else find_name(name, self.columns)

    def cells(self, column: str) -> Cells:
        """Return the column as it is held, with no conversion applied."""
        return self._cells[self.find(column)]

    def stored(self, column: str) -> pa.Array | pa.ChunkedArray | None:
        """Return a column of new rows exactly as Parquet or a database holds it, or else None."""
        return None if self.options.sheet else self._stored.get(self.find(column))

    def labels(
        self, column: str, *, keep_case: bool | None = None, keep_zeros: bool | None = None
    ) -> pd.Categorical:
        """Return the column as text categories in natural order.

        A blank is missing, while "NA" and "007" stay as typed. `keep_case` and `keep_zeros` default
        to what `keeps_case` and `keeps_zeros` say.
        """
        return self._read(column, "categorical", keep_case, keep_zeros)[0]

    def label_hashes(self, column: str, *, keep_case: bool | None = None) -> np.ndarray:
        """Return a hash of each row's label, and 0 for a blank.

        A hash tells labels apart across batches, with no list of millions of labels.
        """
        labels = self.labels(column, keep_case=keep_case)
        hashes = pd.util.hash_pandas_object(labels.categories).to_numpy()
        return np.append(hashes, np.uint64(0))[labels.codes]

    def keeps_case(self, column: str) -> bool:
        """Return whether labels that differ only in letter case stay apart.

        They do if the user chose so, or if they look like case-sensitive codes.
        """
        cells = self.cells(column)
        are_codes = isinstance(cells, TextCells) and are_cased_codes(cells.values)
        return self.options.keep_case or are_codes

    def keeps_zeros(self, column: str) -> bool:
        """Return whether 250 and 250.0 are different labels.

        They are if the column has codes such as V58.61, in this table or in the run's.
        """
        name, cells = self.find(column), self.cells(column)
        if not self._forms.remembered.rules.dotted_codes:
            return False
        if name not in self._dotted:
            are_codes = isinstance(cells, TextCells) and are_dotted_codes(cells.values)
            self._dotted[name] = are_codes or self._forms.has_dotted_codes(name)
        return self._dotted[name]

    def numbers(self, column: str) -> np.ndarray:
        """Return the column as float64 of shape (n_rows,), with NaN where missing or infinite."""
        return self._read(column, "numeric")[0]

    def dates(self, column: str) -> np.ndarray:
        """Return the column as datetime64[s] in wall-clock time, with NaT where missing."""
        return self._read(column, "date")[0]

    def column_notes(self, column: str, role: str) -> list[Note]:
        """Return notes on what was done to read a column as "categorical", "numeric" or "date"."""
        if role not in ("categorical", "numeric", "date"):
            return []
        name = quoted(self.find(column))
        notes = (
            n if isinstance(n, Note) else Note(str(n), "read") for n in self._read(column, role)[1]
        )
        return [Note(f"Column {name}: {n.fact}.", n.kind, *n.remedies) for n in notes]

    def conversions(self, column: str, role: str) -> list[Conversion]:
        """Return what was converted to the run's units or time zone, or was left in doubt."""
        name = self.find(column)
        if role == "categorical" and self._forms.magnitude(name) is None:
            return []
        return [note for note in self._read(name, role)[1] if isinstance(note, Conversion)]

    def check(self, roles: Mapping[str, str]) -> None:
        """Raise one error that names the bad cells of all these columns, read in these roles."""
        errors: list[BadCells] = []
        for column, role in roles.items():
            try:
                if role in _ROLE_OF_FORM.values():
                    self._read(column, role)
            except BadCells as error:
                errors.append(error)
        if errors:
            raise BadCells.together(errors)

    def to_frame(self) -> pd.DataFrame:
        r"""Return the cells as a DataFrame, without converting text to numbers or dates.

        Returns
        -------
        pandas.DataFrame
            One column for each of `columns`. Text stays text, so "007" keeps its zeros, and a
            blank is missing. Numbers and dates that Parquet, a DataFrame or a database stores
            as such stay numbers and dates.

        Examples
        --------
        >>> from embedder import read_table
        >>> frame = read_table(b"code,sales\n007,5\n012,\n020,9\n").to_frame()
        >>> frame["code"].tolist()
        ['007', '012', '020']
        >>> frame["sales"].isna().tolist()
        [False, True, False]
        """
        return pd.DataFrame({name: to_series(cells) for name, cells in self._cells.items()})

    def head(self, n: int = 5) -> pd.DataFrame:
        """Return the first `n` rows as `to_frame` gives them."""
        return self.take(np.arange(min(n, self.n_rows))).to_frame()

    def take(self, row_indices: ArrayLike) -> "Table":
        """Return some of the rows, read with the forms and label spellings of the whole table."""
        rows = np.asarray(row_indices)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        taken = {name: cells.take(rows) for name, cells in self._cells.items()}
        stored = {name: cells.take(rows) for name, cells in self._stored.items()}
        return Table(self.name, taken, self._forms, self.notes, self._positions()[rows], stored)

    @staticmethod
    def concat(tables: Iterable["Table"]) -> "Table":
        """Join several parts of one file into one table, in order."""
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
        """Return the record of how these columns were read, so that later files are read alike.

        The `filtered` columns were used only to select rows, so later files need not have them.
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
        """Return the same cells under other options. The table's own stay where none is given."""
        given = {kind: form for kind in _ROLE_OF_FORM if (form := getattr(options, kind))}
        resolved = replace(options.following(self.options), **{**self._layout_options(), **given})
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

    def with_cells(self, cells: Mapping[str, Cells], notes: Iterable[str]) -> "Table":
        """Return a table of other cells, which is read in the same way."""
        return Table(
            self.name, cells, self._forms, notes, range(len(next(iter(cells.values())))), {}
        )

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
            self._cells[name], markers = without_markers(cells, self.options.missing)
            note = f"Column {quoted(name)}: {listed(markers)} stands for a blank, as you chose."
            self.notes += [note] if markers and note not in self.notes else []
        return self

    def _layout_options(self) -> dict[str, Any]:
        names = ("encoding", "separator", "header_row", "sheet", *_ROLE_OF_FORM)
        return {name: getattr(self.options, name) for name in names}

    def _positions(self) -> np.ndarray:
        rows = self._rows
        return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows

    def _read(
        self, column: str, role: str, keep_case: bool | None = None, keep_zeros: bool | None = None
    ) -> _Reading:
        """Return the column in a role, with the notes on it, converting it only the first time."""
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
