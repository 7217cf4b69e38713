"""Recognise the columns that name people.

A copy to share hides these columns, and counts people in place of rows.
"""

from collections.abc import Sequence

from embedder.base.notes import Note, Remedy
from embedder.base.text import listed, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table
from embedder.tables.roles import name_hints
from embedder.tables.roles.profiles import column_profile

# What `--person` gives. None follows the suggestion, and an empty name turns it off.
Person = str | Sequence[str] | None

# With fewer values, a "customer" or a "member" is a kind of person, such as retail or trade.
_FEWEST_PEOPLE = 6


def names_people(
    name: str, columns: Sequence[str], n_distinct: int, examples: Sequence[str]
) -> bool:
    """Whether this one of a table's `columns`, with such values, is likely to name people."""
    if name_hints.names_a_persons_id(name) or name_hints.is_a_persons_name(name, columns):
        return n_distinct > 1
    are_codes = all(any(map(str.isdigit, label)) for label in examples)
    return n_distinct >= _FEWEST_PEOPLE and name_hints.names_a_person(name, has_codes=are_codes)


def suggest_people(table: Table) -> tuple[str, ...]:
    """Return the columns that are likely to name people."""

    def is_people(name: str) -> bool:
        profile = column_profile(table, name)
        is_a_label = profile.role in ("categorical", "ignore")
        if not is_a_label and not name_hints.names_a_persons_id(name):
            return False
        return names_people(name, table.columns, profile.distinct, profile.examples)

    # The name alone rules most columns out, and their values need not be read.
    named = (
        name for name in table.columns if names_people(name, table.columns, _FEWEST_PEOPLE, ())
    )
    return tuple(filter(is_people, named))


def listed_people(person: str | Sequence[str]) -> tuple[str, ...]:
    """Return the `person` option as a tuple of names, without empty ones."""
    return tuple(filter(None, [person] if isinstance(person, str) else person))


def assign_people(table: Table, person: Person, target: str | None) -> tuple[str, ...]:
    """Return the columns of people that the user named, or else the suggested ones."""
    if person is None:
        return tuple(name for name in suggest_people(table) if name != target)
    names = tuple(dict.fromkeys(map(table.find, listed_people(person))))
    if target in names:
        raise EmbedderError(
            f"Column {quoted(str(target))} is the target, so it cannot also be hidden as naming "
            "people. Name another column, or choose another target."
        )
    return names


def people_note(names: Sequence[str]) -> Note:
    """Return the note that tells the user what follows from these columns naming people."""
    fact = (
        f"{listed(names)} {'names' if len(names) == 1 else 'name'} people. What you share shows "
        "nobody by name or id, and counts people in place of rows."
    )
    return Note(fact, "people", Remedy("If these are no people, mark none", "person", ("",)))
