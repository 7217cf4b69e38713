"""Who may do what with a run, on a server where people sign in.

A person is identified by the issuer and the subject of their sign-in. An email address is only a
name: it can be given to someone else later, who must not inherit what was shared with its earlier
holder.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

from embedder.base.records import Record

Right = Literal["view", "edit"]


class Level(IntEnum):
    """A level of access, which includes those before it. Only an owner shares and deletes."""

    NONE = 0
    VIEW = 1
    EDIT = 2
    OWN = 3


_LEVELS = {None: Level.NONE, "view": Level.VIEW, "edit": Level.EDIT}


class Named(Record):
    """An email address, with the id of the person who held it.

    `person` is None if nobody had signed in under the address. It then means the first who does.
    """

    address: str
    person: str | None = None


@dataclass(frozen=True)
class Person:
    """Someone who is signed in. `first_under` has the addresses that they were the first to use."""

    id: str
    address: str
    first_under: frozenset[str] = frozenset()

    @property
    def named(self) -> Named:
        return Named(address=self.address, person=self.id)

    def answers_to(self, named: Named | None) -> bool:
        """Return whether `named` refers to this person."""
        if named is None:
            return False
        return named.person == self.id if named.person else named.address in self.first_under


class People(Record):
    """Each pairing of a person and a verified address that has signed in, the oldest first."""

    seen: tuple[Named, ...] = ()

    def person(self, named: Named) -> Person:
        """Return the person who signed in as `named`."""
        assert named.person is not None
        firsts = {known.address: known.person for known in reversed(self.seen)}
        addresses = frozenset(address for address, first in firsts.items() if first == named.person)
        return Person(named.person, named.address, addresses)

    def holder(self, address: str) -> Named:
        """Return the address with the last person who signed in under it, if anyone has."""
        holders = (known for known in reversed(self.seen) if known.address == address)
        return next(holders, Named(address=address))


class Grant(Record):
    """One person's right to view or edit a run."""

    to: Named
    right: Right


class Sharing(Record):
    """The owner of a run, and who else may view or edit it. No download includes this.

    `is_decided` is false for a run that has no sharing file, such as one from the command line.
    """

    owner: Named | None
    everyone: Right | None = None
    grants: tuple[Grant, ...] = ()
    is_decided: bool = True

    @property
    def is_open_without_sign_in(self) -> bool:
        """Whether nobody owns the run, and no administrator has kept it to certain people."""
        return self.owner is None and (self.everyone is not None or not self.is_decided)

    def stored(self) -> dict[str, Any]:
        """Return the fields that the sharing file holds."""
        return self.model_dump(exclude={"is_decided"})

    def handed_to(self, owner: Named) -> "Sharing":
        """Return the permissions with a new owner.

        The earlier owner stays an editor, so that a mistake does not shut them out.
        """
        grants = {grant.to.address: grant for grant in self.grants}
        if self.owner is not None:
            grants[self.owner.address] = Grant(to=self.owner, right="edit")
        others = tuple(grant for _, grant in sorted(grants.items()) if grant.to != owner)
        return self.model_copy(update={"owner": owner, "grants": others})

    def level(self, person: Person) -> Level:
        """Return the highest level of access that the person has."""
        if person.answers_to(self.owner):
            return Level.OWN
        level = _LEVELS[self.everyone]
        for grant in self.grants:
            if person.answers_to(grant.to):
                level = max(level, _LEVELS[grant.right])
        return level
