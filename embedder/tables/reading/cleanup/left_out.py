"""Notes on the rows that the reader left out. A run keeps them, and its report shows the counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, Self

from embedder.base.notes import Note
from embedder.base.text import counted, quoted

_MOST_NAMED = 5


class LeftOutNote(Note):
    """A note on rows that were left out.

    `count_only` says the same without quoting any cell, for a copy to share.
    """

    count_only: str

    def __new__(cls, count_only: str, fact: str | None = None) -> Self:
        note = super().__new__(cls, fact or count_only, "rows-left-out")
        note.count_only = count_only
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return LeftOutNote, (self.count_only, self.fact)


class LeftOutRows:
    """Counts rows over all the batches of a file, by what they were taken for."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._labels: dict[str, list[str]] = defaultdict(list)

    def add(self, noun: str, count: int, labels: Iterable[str] = ()) -> None:
        """Count rows of the kind `noun`, and keep the first few of their `labels` as examples."""
        self.counts[noun] += int(count)
        named = self._labels[noun]
        named += [label for _, label in zip(range(_MOST_NAMED - len(named)), labels, strict=False)]

    def notes(self) -> Iterable[LeftOutNote]:
        for noun, count in (+self.counts).items():
            fact, labels = f"Left out {counted(count, noun)}", self._labels[noun]
            named = ", ".join(map(quoted, labels))
            if count > len(labels):
                named += f" and {count - len(labels):,} more"
            yield LeftOutNote(f"{fact}.", f"{fact}: {named}." if labels else None)
