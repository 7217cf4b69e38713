"""A visitor's file, and what comes of reading it."""

import secrets
from dataclasses import dataclass, field
from typing import Self

from embedder.errors import EmbedderError
from embedder.reading import ReadOptions, Remembered, Snapshot, Table, open_table


@dataclass(frozen=True)
class Upload:
    """A file's bytes, or the rows that were fetched from a database."""

    name: str
    data: bytes | Snapshot = field(repr=False, compare=False)
    id: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass(frozen=True)
class Reading:
    """One try at a file. It has a `table`, a `refusal`, or both for a table that will not do."""

    upload: Upload
    options: ReadOptions
    table: Table | None = None
    refusal: EmbedderError | None = None

    @property
    def is_done(self) -> bool:
        return self.table is not None or self.refusal is not None

    def done(self, remembered: Remembered | None) -> Self:
        upload, options = self.upload, self.options
        try:
            table = open_table(upload.data, options, name=upload.name, remembered=remembered)
        except EmbedderError as error:
            return type(self)(upload, options, refusal=error.with_traceback(None))
        return type(self)(upload, options, table)
