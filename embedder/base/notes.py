"""Notes that tell the user about a table: a fact, its kind, and the options that put it right.

The same option is a flag on the command line, a control on a page and a keyword in Python. So a
note names it by its keyword, and the interface that shows the note puts that into its own words.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Remedy:
    """Something that the user can do, and the option that does it.

    `action` is a sentence without its full stop. `values` are those worth trying, if any are known.
    """

    action: str
    option: str
    values: tuple[str, ...] = ()


Spelling = Callable[[Remedy], str]


def as_keyword(remedy: Remedy) -> str:
    """Write a remedy's option as a Python keyword argument."""
    return " or ".join(f"{remedy.option}={value!r}" for value in remedy.values) or remedy.option


def _sentences(fact: str, remedies: tuple[Remedy, ...], spell: Spelling) -> str:
    return " ".join([fact, *(f"{remedy.action} ({spell(remedy)})." for remedy in remedies)])


class Note(str):
    """A fact with its remedies. It is a string, as the public `notes` promise, worded for Python.

    Code should test its `kind`, and never its text.
    """

    fact: str
    kind: str
    remedies: tuple[Remedy, ...]

    def __new__(cls, fact: str, kind: str, *remedies: Remedy) -> Self:
        note = super().__new__(cls, _sentences(fact, remedies, as_keyword))
        note.fact, note.kind, note.remedies = fact, kind, remedies
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (self.fact, self.kind, *self.remedies)

    def worded(self, spell: Spelling) -> str:
        """Return the text, with each remedy's option written by `spell`."""
        return _sentences(self.fact, self.remedies, spell)


def worded(text: str, spell: Spelling) -> str:
    """Return a note in an interface's own words. Other text stays as it is."""
    return text.worded(spell) if isinstance(text, Note) else text
