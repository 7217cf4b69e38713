"""What people add to a run later. It is kept beside the run, and travels with its download."""

from pydantic import Field

from embedder.records import OpenRecord
from embedder.run.map_state import MapState


class SavedView(OpenRecord):
    name: str
    note: str = ""
    state: MapState


class Annotations(OpenRecord):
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
            **(other.model_extra or {}) | (self.model_extra or {}),
            name=self.name or other.name,
            notes="\n\n".join(filter(None, notes)),
            views=(*self.views, *(view for view in other.views if view not in self.views)),
            lookups={
                column: other.lookups.get(column, {}) | self.lookups.get(column, {})
                for column in self.lookups | other.lookups
            },
            orders=other.orders | self.orders,
        )
