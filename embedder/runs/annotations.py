"""What people add to a run after training: a name, notes, views, segments and look-ups.

A library keeps the annotations beside the run, and they travel with its download.
"""

from collections.abc import Iterable
from itertools import chain, count
from typing import Literal, Self, TypeVar

from pydantic import Field, model_validator

from embedder.base.records import OpenRecord
from embedder.runs.column import MIN_CELL_ROWS
from embedder.runs.map_state import MapState

# What "alike" means for segments and matches: a view, or the plain mean.
Alike = Literal["effect", "pattern", "profile", "actual"]


class SavedView(OpenRecord):
    """A map's state, saved under a name."""

    name: str
    note: str = ""
    state: MapState


class SavedSegments(OpenRecord):
    """A saved division of a column's categories into named segments.

    `segments` gives each label its segment's number, which counts from 1 in `names`. `pinned`
    labels were moved by hand against the figures, and stay in their segments on a later run.
    """

    name: str
    column: str
    view: Alike
    using: tuple[str, ...] = ()
    names: tuple[str, ...]
    segments: dict[str, int]
    pinned: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        numbers = set(range(1, len(self.names) + 1))
        if set(self.segments.values()) != numbers or len(set(self.names)) != len(numbers):
            raise ValueError("each segment needs members and a name of its own")
        return self

    def name_of(self, label: str) -> str | None:
        """Return the name of the label's segment, or None if it is in none."""
        return self.names[self.segments[label] - 1] if label in self.segments else None


Saved = TypeVar("Saved", SavedView, SavedSegments)


def with_views(views: tuple[Saved, ...], more: Iterable[Saved]) -> tuple[Saved, ...]:
    """Return `views` followed by those of `more` that are new. It serves for segments too.

    They are chosen by name, so a different one under a name that is taken gets a number.
    """
    named = {view.name: view for view in views}
    added = []
    for view in more:
        names = chain([view.name], (f"{view.name} ({number})" for number in count(2)))
        copies = (view.model_copy(update={"name": name}) for name in names)
        copy = next(copy for copy in copies if named.get(copy.name, copy) == copy)
        if copy.name not in named:
            named[copy.name] = copy
            added.append(copy)
    return views + tuple(added)


def _merged_notes(notes: str, other: str) -> str:
    """Join two texts, keeping each line once, since copies of a run start with the same notes."""
    if other.startswith(notes):
        return other
    known = [line.strip() for line in notes.splitlines()]
    new = [
        line
        for line in other.splitlines()
        if not line.strip() or not any(mine.startswith(line.strip()) for mine in known)
    ]
    return "\n\n".join(filter(None, [notes, "\n".join(new).strip()]))


class Annotations(OpenRecord):
    """Everything that people have added to one run.

    `lookups[column][attribute][label]` is a value, and `orders[column]` lists labels in order.
    `min_rows` is the owner's threshold: others see no category or cell of fewer people. `people`
    are the columns that the owner marked as naming people after training, in place of the run's.
    """

    name: str = ""
    notes: str = ""
    min_rows: int = Field(default=MIN_CELL_ROWS, ge=1)
    people: tuple[str, ...] | None = None
    views: tuple[SavedView, ...] = ()
    segmentations: tuple[SavedSegments, ...] = ()
    lookups: dict[str, dict[str, dict[str, str | float]]] = Field(default_factory=dict)
    orders: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    def merged(self, other: "Annotations") -> "Annotations":
        """Return these annotations, with whatever `other` has besides. These win a conflict."""
        return Annotations(
            **(other.model_extra or {}) | (self.model_extra or {}),
            name=self.name or other.name,
            min_rows=self.min_rows,
            people=self.people,
            notes=_merged_notes(self.notes, other.notes),
            views=with_views(self.views, other.views),
            segmentations=with_views(self.segmentations, other.segmentations),
            lookups={
                column: other.lookups.get(column, {}) | self.lookups.get(column, {})
                for column in self.lookups | other.lookups
            },
            orders=other.orders | self.orders,
        )
