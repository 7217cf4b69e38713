"""What the user asked for about the roles of columns, before it is checked against a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from embedder.tables.roles.people import Person
from embedder.tables.roles.role import Role
from embedder.tables.roles.targets import Task


@dataclass(frozen=True, kw_only=True)
class RoleChoices:
    """The role keywords of `train`, or the flags of the same names, as one object.

    Whatever is left at its default follows the suggestions. `label` lists columns that give names
    to the codes of a categorical input, and `without_day` lists the dates that get no day of the
    month. `basket` applies only without a target, and `task` and `without_day` only with one.
    """

    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    date: Sequence[str] = ()
    ignore: Sequence[str] = ()
    weight: str | None = None
    exposure: str | None = None
    label: Sequence[str] = ()
    person: Person = None
    basket: str | None = None
    task: Task | None = None
    without_day: tuple[str, ...] | None = None

    @classmethod
    def from_columns(cls, role_of: Mapping[str, str]) -> Self:
        """Return the choices that give each column its role. Other values are passed over."""

        def columns(role: Role) -> tuple[str, ...]:
            return tuple(name for name, chosen in role_of.items() if chosen == role)

        return cls(
            categorical=columns("categorical"),
            numeric=columns("numeric"),
            date=columns("date"),
            ignore=columns("ignore"),
            weight=next(iter(columns("weight")), None),
            exposure=next(iter(columns("exposure")), None),
            label=columns("label"),
        )

    def by_role(self) -> dict[Role, Sequence[str]]:
        """Return the columns named for each role. A single name counts as a list of one."""
        named: dict[Role, Sequence[str]] = {
            "categorical": self.categorical,
            "numeric": self.numeric,
            "date": self.date,
            "weight": () if self.weight is None else [self.weight],
            "exposure": () if self.exposure is None else [self.exposure],
            "label": self.label,
            "ignore": self.ignore,
        }
        return {role: [names] if isinstance(names, str) else names for role, names in named.items()}


NO_CHOICES = RoleChoices()
