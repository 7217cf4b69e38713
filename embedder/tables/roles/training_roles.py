"""The checked roles of a run that has a target."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from embedder.base import limits
from embedder.tables.reading import Table
from embedder.tables.roles.calendar import DateParts
from embedder.tables.roles.conditions import Condition, joined
from embedder.tables.roles.decisions import Decision
from embedder.tables.roles.role import Role
from embedder.tables.roles.targets import BlankTarget, Task, with_blanks_as

# A run keeps its decisions as notes, so they are not stored a second time.
Decisions = Annotated[tuple[Decision, ...], Field(exclude=True)]


@dataclass(frozen=True)
class Roles:
    """The target, the task and the role of each column that a run uses.

    The input columns are in table order. The rows to use meet every condition in `where`. `weight`
    says how precise each row is, as the number of cases behind a mean does. `exposure` is what the
    target is in proportion to, such as a time at risk. `labels` pairs each column of names with the
    input whose codes it names. `unused_parts` pairs dates with the parts that are not embedded.
    `people` are the columns that name people, whether or not they are inputs. It is None in a run
    of an earlier format, which did not record them.

    `positive` is the class of a binary target that the figures are about, or None for the last.
    `cluster_by` is the column whose rows belong together. `outcomes` are no inputs, but describe
    categories in their profiles. `decisions` says what the suggestions did.
    """

    target: str
    task: Task
    categorical: tuple[str, ...]
    numeric: tuple[str, ...]
    dates: tuple[str, ...]
    where: tuple[Condition, ...] = ()
    weight: str | None = None
    exposure: str | None = None
    labels: tuple[tuple[str, str], ...] = ()
    unused_parts: DateParts = ()
    people: tuple[str, ...] | None = None
    positive: str | None = None
    blank_target: BlankTarget = "skip"
    cluster_by: str | None = None
    outcomes: tuple[str, ...] = ()
    decisions: Decisions = field(default=(), compare=False)

    def target_numbers(self, table: Table) -> np.ndarray:
        """Return each row's value of a numeric target, or NaN where it has none."""
        return with_blanks_as(self.blank_target, table.numbers(self.target))

    @property
    def holds_out_clusters(self) -> bool:
        """Whether a cluster's rows are held out together. An input's embedding needs its rows."""
        return self.cluster_by is not None and self.cluster_by not in self.categorical

    @property
    def weighing(self) -> tuple[str, ...]:
        """The columns that say how much a row counts."""
        return tuple(name for name in (self.weight, self.exposure) if name is not None)

    def weights(self, table: Table) -> np.ndarray:
        """Return each row's weight times its exposure, or NaN where either is not above zero."""
        weights = np.ones(len(table))
        for values in map(table.numbers, self.weighing):
            weights *= np.where(values > 0, np.minimum(values, limits.LARGEST), np.nan)
        return weights

    @property
    def where_phrase(self) -> str:
        """The filter as text, such as "Open = 1 and Year >= 2014". It is empty if there is none."""
        return joined(self.where)


def roles_from(role_of: Mapping[str, Role], target: str, task: Task) -> Roles:
    """Group the columns by their roles, with no checks, filter, labels or people."""
    categorical, numeric, dates = (
        tuple(name for name, role in role_of.items() if role == wanted)
        for wanted in ("categorical", "numeric", "date")
    )
    named = {role: name for name, role in role_of.items()}
    return Roles(
        target, task, categorical, numeric, dates, (), named.get("weight"), named.get("exposure")
    )
