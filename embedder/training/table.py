"""Gives the training rows in one form, whether they fit in memory or must be read in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np

from embedder.base.notes import Note, Remedy
from embedder.base.progress import Listener, Progress, ignore_progress
from embedder.base.text import counted, listed, quoted
from embedder.errors import EmbedderError
from embedder.runs.column import MIN_CELL_ROWS
from embedder.runs.manifest import RunNote
from embedder.tables.reading import (
    LeftOutNote,
    ReadOptions,
    Remembered,
    Snapshot,
    Table,
    read_batches,
    require_answers,
)
from embedder.tables.roles import AnyRoles, Proposal, RoleChoices
from embedder.tables.roles.condition_parsing import Where, asks_for_all_rows, parse_conditions
from embedder.tables.roles.conditions import Condition, chosen_rows, joined, meets, no_rows_error

SAMPLE_CELLS = 4_000_000


def decision_notes(roles: AnyRoles) -> Iterator[RunNote]:
    """Yield the run's record of what the suggestions decided."""
    for decision in roles.decisions:
        for_others = decision.for_others or decision.fact
        yield RunNote(text=decision.fact, for_others=for_others, columns=(decision.column,))


@dataclass(frozen=True)
class TrainingTable:
    """The `n_rows` rows of a table that meet `conditions`.

    `sample` is all of them or a uniform random sample, which lies at `positions` among them.
    `row_numbers` count the sample's rows from 1 in the user's unfiltered table, which has `n_read`
    rows. `value_rows` counts, for each condition, the rows that have each of its values.
    """

    sample: Table
    positions: np.ndarray
    row_numbers: np.ndarray
    n_rows: int
    n_read: int
    path: Path | Snapshot | None = None
    options: ReadOptions | None = None
    remembered: Remembered | None = None
    conditions: tuple[Condition, ...] = ()
    value_rows: tuple[np.ndarray, ...] = ()
    before_filter: Table | None = None

    @classmethod
    def in_memory(cls, table: Table) -> Self:
        return cls(table, np.arange(len(table)), np.arange(len(table)) + 1, len(table), len(table))

    @classmethod
    def on_disk(
        cls,
        path: Path | Snapshot,
        options: ReadOptions,
        listener: Listener,
        remembered: Remembered | None = None,
        conditions: Sequence[Condition] = (),
    ) -> Self:
        """Read a file once, to count its rows and draw a sample that fits in memory."""
        rng = np.random.default_rng(0)
        parts: list[Table] = []
        positions = numbers = np.empty(0, np.int64)
        lots, n_read, n_rows, cut = np.empty(0), 0, 0, 1.0
        value_rows = tuple(np.zeros(len(condition.values), int) for condition in conditions)
        for batch in read_batches(path, options, remembered=remembered):
            room = max(50_000, SAMPLE_CELLS // len(batch.columns))
            chosen = meets(batch, conditions)
            drawn = rng.random(len(chosen))
            kept = np.flatnonzero(drawn < cut)
            parts.append(batch.take(chosen[kept]))
            positions, lots = np.append(positions, kept + n_rows), np.append(lots, drawn[kept])
            numbers = np.append(numbers, chosen[kept] + n_read + 1)
            n_read, n_rows = n_read + len(batch), n_rows + len(chosen)
            for condition, rows in zip(conditions, value_rows, strict=True):
                rows += condition.value_rows(batch)
            if len(lots) > 1.5 * room:
                cut = np.partition(lots, room)[room]
                kept = np.flatnonzero(lots < cut)
                parts = [Table.concat(parts).take(kept)]
                positions, numbers, lots = positions[kept], numbers[kept], lots[kept]
            listener(Progress(f"Reading, {n_read:,} rows so far", 0.0))
        if not n_read:
            raise EmbedderError(f"'{path.name}' has no rows. Choose a file with data in it.")
        read = cls(
            Table.concat(parts), positions, numbers, n_rows, n_read, path, options, remembered
        )
        return replace(read, conditions=tuple(conditions), value_rows=value_rows)

    @property
    def unfiltered(self) -> Table:
        """A sample that has the rows which the filter leaves out, too."""
        return self.sample if self.before_filter is None else self.before_filter

    @property
    def rarest_rows(self) -> dict[Condition, int]:
        """For each condition, the rows that have the rarest of its values."""
        pairs = zip(self.conditions, self.value_rows, strict=True)
        return {condition: int(rows.min()) for condition, rows in pairs}

    @property
    def doubts(self) -> list[Note]:
        """Notes on the filter's labels that no row has, which are likely to be mistyped."""
        return [
            Note(
                f"No row has {listed(sorted(compress(condition.values, rows == 0)))} in column "
                f"{quoted(condition.column)}.",
                "absent-label",
                Remedy("Check the filter's spelling", "where"),
            )
            for condition, rows in zip(self.conditions, self.value_rows, strict=True)
            if condition.read_as == "categorical" and not rows.all()
        ]

    @property
    def notes(self) -> list[str]:
        """Notes on what the filter did."""
        if not self.conditions:
            return []
        kept = f"Kept {self.n_rows:,} of {counted(self.n_read, 'row')}"
        return [f"{kept}: those where {joined(self.conditions)}.", *self.doubts]

    def left_out_notes(self) -> Iterator[RunNote]:
        """Yield notes on rows that the reader or the filter left out, and on doubtful totals."""
        for note in self.sample.notes:
            if isinstance(note, LeftOutNote):
                yield RunNote(text=note.fact, for_others=note.count_only)
            elif isinstance(note, Note) and note.kind == "doubtful-totals":
                for_others = "Some rows may be totals of others. They are in the figures."
                yield RunNote(text=note.fact, for_others=for_others)
        if n_filtered := self.n_read - self.n_rows:
            text = f"The filter left out {counted(n_filtered, 'row')}."
            # Beside the filter itself, a small count would describe those few rows.
            few = f"The filter left out fewer than {MIN_CELL_ROWS} rows."
            yield RunNote(text=text, for_others=text if n_filtered >= MIN_CELL_ROWS else few)

    def where(self, where: Where, listener: Listener = ignore_progress) -> Self:
        """Return the rows that also meet these conditions. A large file is read again for them."""
        added = tuple(c for c in parse_conditions(self.sample, where) if c not in self.conditions)
        if not added:
            return self
        conditions = self.conditions + added
        if self.path is not None and self.options is not None:
            chosen = self.on_disk(self.path, self.options, listener, self.remembered, conditions)
            if not chosen.n_rows:
                raise no_rows_error(self.sample, conditions)
            return replace(chosen, before_filter=self.unfiltered)
        rows = meets(self.sample, conditions)
        return replace(
            self,
            sample=chosen_rows(self.sample, conditions),
            positions=np.arange(len(rows)),
            row_numbers=self.row_numbers[rows],
            n_rows=len(rows),
            conditions=conditions,
            before_filter=self.unfiltered,
            value_rows=self.value_rows + tuple(c.value_rows(self.sample) for c in added),
        )

    def proposal(self, target: str | None, choices: RoleChoices, where: Where = ()) -> Proposal:
        """Return what would be trained on the rows that `where` has chosen already."""
        conditions: list[str | Condition] = [*self.conditions]
        conditions += [""] if asks_for_all_rows(where) else []
        require_answers(self.sample.notes, self.sample.options)
        target = None if target is None else self.sample.find(target)
        if target is None and choices.basket is None and self.sample.options.layout == "baskets":
            choices = replace(choices, basket=self.sample.columns[0])
        return Proposal(self.sample, target, choices, conditions)

    def batches(self) -> Iterator[tuple[int, Table]]:
        """Yield each batch of the chosen rows, after the position of its first row among them."""
        if self.path is None or self.options is None:
            yield 0, self.sample
            return
        start = 0
        for batch in read_batches(self.path, self.options, remembered=self.remembered):
            chosen = meets(batch, self.conditions)
            if len(chosen):
                yield start, batch if len(chosen) == len(batch) else batch.take(chosen)
            start += len(chosen)
