"""What people add to a run later. It is kept beside the run, and travels with its download."""

from typing import Literal

from pydantic import Field

from embedder.run.manifest import DEFAULT_VIEW, View
from embedder.settings import Record

Method = Literal["auto", "pca", "tsne"]


class MapState(Record):
    """Everything that decides what a map looks like."""

    column: str
    view: View = DEFAULT_VIEW
    method: Method = "auto"
    dims: Literal[2, 3] = 2
    perplexity: float | None = None
    colour: str = "mean"
    size: str = "none"
    focus: str | None = None
    selection: tuple[str, ...] = ()
    isolated: tuple[str, ...] = ()
    hide_rare: bool = False
    line: bool = False


class SavedView(Record):
    name: str
    note: str = ""
    state: MapState


class Annotations(Record):
    """`lookups[column][attribute][label]` is a value; `orders[column]` lists labels in order."""

    name: str = ""
    notes: str = ""
    views: tuple[SavedView, ...] = ()
    lookups: dict[str, dict[str, dict[str, str | float]]] = Field(default_factory=dict)
    orders: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    def merged(self, other: "Annotations") -> "Annotations":
        """These, with whatever `other` has besides."""
        notes = [self.notes] if other.notes in self.notes else [self.notes, other.notes]
        return Annotations(
            name=self.name or other.name,
            notes="\n\n".join(filter(None, notes)),
            views=(*self.views, *(view for view in other.views if view not in self.views)),
            lookups={
                column: other.lookups.get(column, {}) | self.lookups.get(column, {})
                for column in self.lookups | other.lookups
            },
            orders=other.orders | self.orders,
        )
