"""What people add to a run later. It is kept beside the run, and travels with its download."""

from collections.abc import Iterable
from itertools import chain, count

from pydantic import Field

from embedder.records import OpenRecord
from embedder.run.map_state import MapState


class SavedView(OpenRecord):
    name: str
    note: str = ""
    state: MapState


def with_views(views: tuple[SavedView, ...], more: Iterable[SavedView]) -> tuple[SavedView, ...]:
    """Views are chosen by name, so another view under a name that is taken gets a number."""
    for view in more:
        named = {known.name: known for known in views}
        names = chain([view.name], (f"{view.name} ({number})" for number in count(2)))
        copies = (view.model_copy(update={"name": name}) for name in names)
        copy = next(copy for copy in copies if named.get(copy.name, copy) == copy)
        views = views if copy.name in named else (*views, copy)
    return views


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
    """`lookups[column][attribute][label]` is a value; `orders[column]` lists labels in order."""

    name: str = ""
    notes: str = ""
    views: tuple[SavedView, ...] = ()
    lookups: dict[str, dict[str, dict[str, str | float]]] = Field(default_factory=dict)
    orders: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    def merged(self, other: "Annotations") -> "Annotations":
        """These, with whatever `other` has besides."""
        return Annotations(
            **(other.model_extra or {}) | (self.model_extra or {}),
            name=self.name or other.name,
            notes=_merged_notes(self.notes, other.notes),
            views=with_views(self.views, other.views),
            lookups={
                column: other.lookups.get(column, {}) | self.lookups.get(column, {})
                for column in self.lookups | other.lookups
            },
            orders=other.orders | self.orders,
        )
