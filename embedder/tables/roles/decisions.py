"""What the suggestions did without being asked, and the option that undoes each such decision."""

from dataclasses import dataclass
from typing import Literal

from embedder.base.notes import Note, Remedy

Kind = Literal[
    "left out",
    "label",
    "day of the month",
    "clusters",
    "outcome",
    "weighing",
    "date parts",
    "fixed rows",
    "blank target",
    "positive",
]
_NEED_NO_UNDO: tuple[Kind, ...] = ("left out", "label")


@dataclass(frozen=True)
class Decision:
    """One decision about a column.

    `for_others` stands in for a `fact` that quotes a cell, in a copy to share. `other_class` is the
    class of the target that was not taken as the event.
    """

    kind: Kind
    column: str
    fact: str
    for_others: str = ""
    other_class: str = ""

    @property
    def is_routine(self) -> bool:
        """Whether it only sets aside what a model has no use for, such as an id."""
        return self.kind in (*_NEED_NO_UNDO, "day of the month")

    @property
    def undo(self) -> Remedy:
        match self.kind:
            case "fixed rows":
                return Remedy("Or keep them, by adding an empty condition", "where", ("",))
            case "clusters":
                return Remedy("Or count each row by itself", "cluster_by", ("",))
            case "blank target":
                return Remedy("Or leave those rows out", "blank_target", ("skip",))
            case "positive":
                return Remedy("Or take the other class", "positive", (self.other_class,))
            case "date parts" | "day of the month":
                return Remedy("Or use all its parts", "keep", (self.column,))
            case _:
                return Remedy("Or use it as an input", "keep", (self.column,))

    @property
    def note(self) -> Note:
        return Note(self.fact, self.kind, *([] if self.kind in _NEED_NO_UNDO else [self.undo]))
