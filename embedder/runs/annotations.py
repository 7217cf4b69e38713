"""What people add to a run later. It is kept beside the run, and travels with its download."""

from collections.abc import Iterable
from itertools import chain, count
from typing import Literal, Self, TypeVar

from pydantic import Field, model_validator

from embedder.base.records import OpenRecord
from embedder.runs.column import MIN_CELL_ROWS
from embedder.runs.map_state import MapState

# What "alike" means for segments and matches: a view, or the plain mean.
Alike = Literal["effect", "pattern", "actual"]


class SavedView(OpenRecord):
    name: str
    note: str = ""
    state: MapState


class SavedSegments(OpenRecord):
    """`segments` gives each label of the column its segment, a number from 1 into `names`.

    `pinned` labels were put there against the figures, and stay there on a later run.
    """

    name: str
    column: str
    view: Alike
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
        return self.names[self.segments[label] - 1] if label in self.segments else None


Saved = TypeVar("Saved", SavedView, SavedSegments)


def with_views(views: tuple[Saved, ...], more: Iterable[Saved]) -> tuple[Saved, ...]:
    """Views and segments are chosen by name, so another under a taken name gets a number."""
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


def _merged_notes(own: str, other: str) -> str:
    """Copies of a run start with the same notes and grow apart, so each line is kept once."""
    if other.startswith(own):
        return other
    known = [line.strip() for line in own.splitlines()]
    new = [
        line
        for line in other.splitlines()
        if not line.strip() or not any(mine.startswith(line.strip()) for mine in known)
    ]
    return "\n\n".join(filter(None, [own, "\n".join(new).strip()]))


class Annotations(OpenRecord):
    """`lookups[column][attribute][label]` is a value; `orders[column]` lists labels in order.

    `min_rows` is the owner's threshold: others see no category or cell of fewer people.
    `people` are the columns that the owner has since marked as naming them, in place of the run's.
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
        """These, with whatever `other` has besides."""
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
