"""What the user asked for about the roles of columns, before it is checked against a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table
from embedder.tables.roles.calendar import DateParts
from embedder.tables.roles.people import Person
from embedder.tables.roles.profiles import input_role
from embedder.tables.roles.role import Role
from embedder.tables.roles.targets import BlankTarget, Task


@dataclass(frozen=True, kw_only=True)
class RoleChoices:
    """The role keywords of `train`, or the flags of the same names, as one object.

    Whatever is left at its default follows the suggestions. `label` lists columns that give names
    to the codes of a categorical input. `keep` lists columns that are ordinary inputs, whatever the
    suggestions would do with them. `basket` applies only without a target, and `task`, `positive`
    and `blank_target` only with one. An empty `weight`, `exposure`, `positive` or `cluster_by`
    asks for none.

    With `suggest_others`, naming an input does not leave the unnamed columns out.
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
    cluster_by: str | None = None
    keep: Sequence[str] = ()
    positive: str | None = None
    blank_target: BlankTarget | None = None
    unused_parts: DateParts | None = None
    outcomes: Sequence[str] | None = None
    suggest_others: bool = False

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
            "weight": self.weight or (),
            "exposure": self.exposure or (),
            "label": self.label,
            "ignore": self.ignore,
        }
        return {role: [names] if isinstance(names, str) else names for role, names in named.items()}

    @property
    def follows_suggestions(self) -> bool:
        """Whether the columns that are not named get their suggested roles."""
        return self.suggest_others or not (self.categorical or self.numeric or self.date)

    def given_roles(self, table: Table, target: str | None) -> dict[str, Role]:
        """Return the role of each named column, under the table's spelling of its name.

        A column with two roles is refused, and so is the target with any.
        """
        given: dict[str, Role] = {}
        for role, names in self.by_role().items():
            for name in map(table.find, names):
                if name == target:
                    uses = {"ignore": "ignored", "weight": "the weight", "exposure": "the exposure"}
                    use = uses.get(role, "an input")
                    raise EmbedderError(
                        f"Column {quoted(name)} is the target, so it cannot also be {use}. "
                        f"Take it out of the {role} columns, or choose another target."
                    )
                if given.setdefault(name, role) != role:
                    raise EmbedderError(
                        f"A column has one role, but {quoted(name)} is given two: "
                        f"{given[name]} and {role}. Keep one."
                    )
        for name in map(table.find, [self.keep] if isinstance(self.keep, str) else self.keep):
            if name == target or given.get(name) == "ignore":
                raise EmbedderError(
                    f"Column {quoted(name)} cannot be kept as an input, since it is "
                    f"{'the target' if name == target else 'ignored'}. Choose one of the two."
                )
            given.setdefault(name, input_role(table, name))
        return given


NO_CHOICES = RoleChoices()
