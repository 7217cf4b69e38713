"""What the user is told about a table: a fact, its kind, and the options that mend it.

One option is a flag on the command line, a control on a page and a keyword in Python. So a note
names it by its keyword, and the front that shows the note puts that into its own words.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Remedy:
    """`action` is a sentence without its full stop. `values` are those worth trying, if known."""

    action: str
    option: str
    values: tuple[str, ...] = ()


Spelling = Callable[[Remedy], str]


def as_keyword(remedy: Remedy) -> str:
    return " or ".join(f"{remedy.option}={value!r}" for value in remedy.values) or remedy.option


def _sentences(fact: str, remedies: tuple[Remedy, ...], spell: Spelling) -> str:
    return " ".join([fact, *(f"{remedy.action} ({spell(remedy)})." for remedy in remedies)])


class Note(str):
    """A string, as the public `notes` promise, that reads as it should for a Python program.

    Logic goes by `kind`, and never by the text.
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
        return _sentences(self.fact, self.remedies, spell)


def worded(text: str, spell: Spelling) -> str:
    """A note in a front's own words. Other text stays as it is."""
    return text.worded(spell) if isinstance(text, Note) else text
