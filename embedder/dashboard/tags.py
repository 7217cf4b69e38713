"""The roles that a visitor has given to a table's columns so far."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import pandas as pd

from embedder.errors import EmbedderError
from embedder.reading import Table
from embedder.roles import Roles, Task, assign_roles, profile_columns, suggest_target, suggest_task
from embedder.roles.profiles import column_profile

ROLES = ("categorical", "numeric", "date", "target", "ignore")


@dataclass
class Tags:
    """`task` is None for as long as it follows from the target."""

    roles: dict[str, str]
    task: Task | None = None

    @classmethod
    def suggested(cls, table: Table) -> Self:
        profiles = profile_columns(table)
        tags = cls({profile.name: profile.role for profile in profiles})
        if target := suggest_target(table, profiles):
            tags.roles[target] = "target"
        return tags

    @classmethod
    def given(cls, table: Table, **columns: Iterable[str]) -> Self:
        """Columns by role. Those that the table lacks are passed over; the rest are ignored."""
        tags = cls(dict.fromkeys(table.columns, "ignore"))
        for role, names in columns.items():
            for name in names:
                with suppress(EmbedderError):
                    tags.roles[table.find(name)] = role
        return tags

    @classmethod
    def like(cls, table: Table, roles: Roles) -> Self:
        inputs = {"categorical": roles.categorical, "numeric": roles.numeric, "date": roles.dates}
        tags = cls.given(table, target=[roles.target], **inputs)
        tags.task = roles.task
        return tags

    @property
    def target(self) -> str | None:
        return next(iter(self.having("target")), None)

    def having(self, role: str) -> list[str]:
        return [name for name, own in self.roles.items() if own == role]

    def set_role(self, table: Table, name: str, role: str) -> None:
        """There is one target: the last one goes back to its suggested role."""
        if role == "target" and name != self.target:
            self.task = None
            if self.target is not None:
                self.roles[self.target] = column_profile(table, self.target).role
        self.roles[name] = role

    def current_task(self, table: Table) -> Task | None:
        with suppress(EmbedderError):
            return None if self.target is None else self.task or suggest_task(table, self.target)
        return None

    def checked(self, table: Table) -> Roles:
        if self.target is None:
            raise EmbedderError("Choose a target: the column that the others should explain.")
        return assign_roles(
            table,
            self.target,
            task=self.task,
            categorical=self.having("categorical"),
            numeric=self.having("numeric"),
            date=self.having("date"),
            ignore=self.having("ignore"),
        )

    def grid(self, table: Table) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "column": profile.name,
                "role": self.roles[profile.name],
                "examples": " · ".join(profile.examples),
                "distinct": profile.distinct,
                "missing": profile.missing,
                "suggested": f"{profile.role}: {profile.reason}",
            }
            for profile in profile_columns(table)
        )

    def reading_notes(self, table: Table) -> list[str]:
        """What is done to read each column in its role. Raises where one cannot be read so."""
        as_target = "numeric" if self.current_task(table) == "regression" else "categorical"
        return [
            note
            for name, role in self.roles.items()
            for note in table.column_notes(name, as_target if role == "target" else role)
        ]
