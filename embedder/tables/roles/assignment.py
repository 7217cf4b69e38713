"""Turning the user's choices and the suggestions into checked roles, for a run with a target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from embedder.base import limits
from embedder.base.notes import Note, Remedy
from embedder.base.text import listed, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table
from embedder.tables.roles.calendar import dates_without_day
from embedder.tables.roles.choices import NO_CHOICES, RoleChoices
from embedder.tables.roles.column_types import holds_numbers
from embedder.tables.roles.condition_parsing import Where, parse_conditions
from embedder.tables.roles.conditions import Condition, chosen_rows, joined
from embedder.tables.roles.identifiers import could_be_twins, is_name_of
from embedder.tables.roles.people import assign_people
from embedder.tables.roles.role import WEIGHING, Role, count_values, read_as
from embedder.tables.roles.suggestions import proposed_roles
from embedder.tables.roles.targets import Task, suggest_task


@dataclass(frozen=True)
class Roles:
    """The target, the task and the role of each column that a run uses.

    The input columns are in table order. The rows to use meet every condition in `where`. `weight`
    says how precise each row is, as the number of cases behind a mean does. `exposure` is what the
    target is in proportion to, such as a time at risk. `labels` pairs each column of names with the
    input whose codes it names. The dates in `without_day` get no day of the month. `people` are the
    columns that name people, whether or not they are inputs. It is None in a run of an earlier
    format, which did not record them.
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
    without_day: tuple[str, ...] = ()
    people: tuple[str, ...] | None = None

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


def assign_roles(
    table: Table, target: str, choices: RoleChoices = NO_CHOICES, where: Where = ()
) -> Roles:
    """Return the roles for training on `target`, or raise if they cannot be trained on.

    Naming any input column leaves the unnamed ones out. Otherwise the suggestions apply. They are
    based on the rows that meet `where`, in which the filter's own column may well have a single
    value.
    """
    target, conditions = table.find(target), parse_conditions(table, where)
    table = chosen_rows(table, conditions)
    given = given_roles(table, target, choices)
    role_of = input_roles(table, target, choices.task, given)
    if len(table) == 0:
        raise EmbedderError(f"{table.name} has a header but no rows. Training needs rows of data.")
    task = choices.task or task_for(table, target, role_of)
    read = {name: read_as(role) for name, role in role_of.items()}
    table.check({**read, target: target_role(task)} if holds_numbers(table, target) else read)
    _check_target(table, target, task)
    roles = roles_from(role_of, target, task)
    if (without_day := choices.without_day) is None:
        without_day = (
            () if names_inputs(given) else dates_without_day(table, target, task, roles.dates)
        )
    labels = tuple(
        (name, named_by(table, name, roles.categorical))
        for name, role in role_of.items()
        if role == "label"
    )
    people = assign_people(table, choices.person, target)
    roles = replace(roles, where=conditions, labels=labels, without_day=without_day, people=people)
    _check_weighing(table, roles)
    if not roles.categorical and not roles.dates:
        raise EmbedderError(
            Note(
                "Embeddings are learned for categorical columns, and there is no categorical "
                "column among the inputs.",
                "no-categorical-input",
                Remedy("Mark at least one column as categorical", "categorical"),
                Remedy("A date will do too", "date"),
            )
        )
    return roles


def named_by(table: Table, name: str, categorical: Sequence[str]) -> str:
    """Return the categorical column whose codes the column `name` names, one to one."""
    for code in categorical:
        counts = (len(table.labels(column).categories) for column in (name, code))
        if could_be_twins(len(table), *counts) and is_name_of(table, name, code):
            return code
    raise EmbedderError(
        f"A label gives names to the codes of a categorical column, one to one, and {quoted(name)} "
        "does that for none of them. Make it categorical, or ignore it."
    )


def roles_from(role_of: dict[str, Role], target: str, task: Task) -> Roles:
    """Group the columns by their roles, with no checks, filter, labels or people."""
    categorical, numeric, dates = (
        tuple(name for name, role in role_of.items() if role == wanted)
        for wanted in ("categorical", "numeric", "date")
    )
    named = {role: name for name, role in role_of.items()}
    return Roles(
        target, task, categorical, numeric, dates, (), named.get("weight"), named.get("exposure")
    )


def task_for(table: Table, target: str, role_of: dict[str, Role]) -> Task:
    """Return the task that suits the target.

    Beside an exposure, a column of 0, 1 and 2 holds counts and not classes.
    """
    if "exposure" in role_of.values() and holds_numbers(table, target):
        return "regression"
    return suggest_task(table, target)


def given_roles(table: Table, target: str | None, choices: RoleChoices) -> dict[str, Role]:
    """Return the role of each column that the user named, under the table's spelling of its name.

    A column with two roles is refused, and so is the target with any.
    """
    given: dict[str, Role] = {}
    for role, names in choices.by_role().items():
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
    return given


def names_inputs(given: Mapping[str, Role]) -> bool:
    """Return whether the user named any input column, which turns the suggestions off."""
    return any(role not in ("ignore", "label", *WEIGHING) for role in given.values())


def input_roles(
    table: Table, target: str | None, task: Task | None, given: Mapping[str, Role]
) -> dict[str, Role]:
    """Return the role of every column but the target: the given one, or else the default."""
    others: dict[str, Role] = dict.fromkeys(table.columns, "ignore")
    if not names_inputs(given):
        others = {
            n: suggestion.role
            for n, suggestion in proposed_roles(table, target, task, given).items()
        }
    return {name: given.get(name, role) for name, role in others.items() if name != target}


def _check_target(table: Table, target: str, task: Task) -> None:
    """Refuse a target whose values do not suit the task."""
    if task not in get_args(Task):
        raise EmbedderError(f"The task is regression, binary or multiclass, not {task!r}.")
    name = quoted(target)
    try:
        n_values, _ = count_values(table, target, target_role(task))
    except EmbedderError as error:
        fact = f"Regression needs a target of numbers. {error.note.fact}"
        raise type(error)(Note(fact, error.note.kind, *error.note.remedies)) from None
    if n_values < 2:
        problem = "has only one value" if n_values else "is empty"
        raise EmbedderError(
            f"A target needs at least two different values, and {name} {problem}. "
            "Choose another target."
        )
    if task == "binary" and n_values > 2:
        values = listed(list(table.labels(target).categories))
        raise EmbedderError(
            f"A binary target has two values, and {name} has {n_values:,}: {values}. Correct or "
            "empty the cells with other values, or choose multiclass or regression as the task."
        )
    if task == "multiclass" and n_values > limits.MAX_CLASSES:
        raise EmbedderError(
            f"The limit is {limits.MAX_CLASSES} classes in a target, and {name} has {n_values:,}. "
            "Group the classes, choose another target, or use regression if they are numbers."
        )


def _check_weighing(table: Table, roles: Roles) -> None:
    """Refuse an exposure for classes, and a weight or an exposure with no positive value."""
    if roles.exposure is not None and roles.task != "regression":
        raise EmbedderError(
            Note(
                f"An exposure turns counts or amounts into rates, and the target "
                f"{quoted(roles.target)} is taken as classes.",
                "exposure-of-classes",
                Remedy("If it holds numbers, make the task regression", "task", ("regression",)),
                Remedy("Or use the column as a weight", "weight", (roles.exposure,)),
            )
        )
    for name in roles.weighing:
        if not (table.numbers(name) > 0).any():
            raise EmbedderError(
                f"A weight or an exposure is a number above zero, and {quoted(name)} has none. "
                "Choose another column."
            )


def target_role(task: Task) -> Role:
    """Return the role in which the target of this task is read."""
    return "numeric" if task == "regression" else "categorical"
