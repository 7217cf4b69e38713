"""Who may do what with a run, on a server where people sign in.

A person is an issuer and a subject. Addresses only name people: one can be given to someone else
later, who must not inherit what was shared with its earlier holder.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

from embedder.base.records import Record

Right = Literal["view", "edit"]


class Level(IntEnum):
    """Each includes those before it. Only an owner shares and deletes."""

    NONE = 0
    VIEW = 1
    EDIT = 2
    OWN = 3


_LEVELS = {None: Level.NONE, "view": Level.VIEW, "edit": Level.EDIT}


class Named(Record):
    """With no `person`, nobody had signed in under the address, and it means the first who does."""

    address: str
    person: str | None = None


@dataclass(frozen=True)
class Person:
    """`first_under` has the addresses that nobody had signed in with before this person."""

    id: str
    address: str
    first_under: frozenset[str] = frozenset()

    @property
    def named(self) -> Named:
        return Named(address=self.address, person=self.id)

    def answers_to(self, named: Named | None) -> bool:
        if named is None:
            return False
        return named.person == self.id if named.person else named.address in self.first_under


class People(Record):
    """Each pairing of a person and a verified address that has signed in, the oldest first."""

    seen: tuple[Named, ...] = ()

    def person(self, named: Named) -> Person:
        assert named.person is not None
        firsts = {known.address: known.person for known in reversed(self.seen)}
        own = frozenset(address for address, first in firsts.items() if first == named.person)
        return Person(named.person, named.address, own)

    def holder(self, address: str) -> Named:
        holders = (known for known in reversed(self.seen) if known.address == address)
        return next(holders, Named(address=address))


class Grant(Record):
    to: Named
    right: Right


class Sharing(Record):
    """It stays in its library: a download has none of it.

    `is_decided` is false for a run that has no sharing file, such as one from the command line.
    """

    owner: Named | None
    everyone: Right | None = None
    grants: tuple[Grant, ...] = ()
    is_decided: bool = True

    @property
    def is_open_without_sign_in(self) -> bool:
        """Nobody owns it, and no administrator has kept it to certain people."""
        return self.owner is None and (self.everyone is not None or not self.is_decided)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(exclude={"is_decided"})

    def handed_to(self, owner: Named) -> "Sharing":
        """The earlier owner stays an editor, so that a mistake does not shut them out."""
        grants = {grant.to.address: grant for grant in self.grants}
        if self.owner is not None:
            grants[self.owner.address] = Grant(to=self.owner, right="edit")
        others = tuple(grant for _, grant in sorted(grants.items()) if grant.to != owner)
        return self.model_copy(update={"owner": owner, "grants": others})

    def level(self, person: Person) -> Level:
        if person.answers_to(self.owner):
            return Level.OWN
        level = _LEVELS[self.everyone]
        for grant in self.grants:
            if person.answers_to(grant.to):
                level = max(level, _LEVELS[grant.right])
        return level
