"""Turning the user's choices and the suggestions into checked roles, for a run with a target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from embedder.base import limits
from embedder.base.notes import Note, Remedy
from embedder.base.text import listed, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table, label_key
from embedder.tables.roles.choices import NO_CHOICES, RoleChoices
from embedder.tables.roles.column_types import holds_numbers
from embedder.tables.roles.condition_parsing import Where
from embedder.tables.roles.identifiers import could_be_twins, is_name_of
from embedder.tables.roles.people import assign_people
from embedder.tables.roles.proposal import Proposal
from embedder.tables.roles.role import Role, count_values, read_as
from embedder.tables.roles.targets import BlankTarget, Task
from embedder.tables.roles.training_roles import Roles, roles_from


def assign_roles(
    table: Table, target: str, choices: RoleChoices = NO_CHOICES, where: Where = ()
) -> Roles:
    """Return the roles for training on `target`, or raise if they cannot be trained on.

    Naming any input column leaves the unnamed ones out. Otherwise the suggestions apply. They are
    based on the rows that meet `where`, in which the filter's own column may well have a single
    value.
    """
    return checked_roles(Proposal(table, table.find(target), choices, where))


def checked_roles(proposal: Proposal) -> Roles:
    """Return the roles that a proposal with a target comes to, or raise if they cannot be used."""
    table, target, role_of = proposal.rows, str(proposal.target), proposal.role_of
    if len(table) == 0:
        raise EmbedderError(f"{table.name} has a header but no rows. Training needs rows of data.")
    task = proposal.task
    read = {name: read_as(role) for name, role in role_of.items()}
    table.check({**read, target: target_role(task)} if holds_numbers(table, target) else read)
    roles = roles_from(role_of, target, task)
    roles = replace(roles, blank_target=proposal.blank_target)
    _check_target(table, roles)
    labels = tuple(
        (name, named_by(table, name, roles.categorical))
        for name, role in role_of.items()
        if role == "label"
    )
    roles = replace(
        roles,
        where=proposal.conditions,
        labels=labels,
        unused_parts=proposal.unused_parts,
        people=assign_people(table, proposal.choices.person, target),
        positive=_checked_positive(table, roles, proposal.positive),
        cluster_by=proposal.cluster_by,
        outcomes=proposal.outcomes,
        decisions=proposal.decisions,
    )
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


def _checked_positive(table: Table, roles: Roles, positive: str | None) -> str | None:
    """Return the table's own spelling of the class, or raise if the target has no such class."""
    if positive is None:
        return None
    if roles.task != "binary":
        fact = f"Only a target of two classes has a positive one, and the task is {roles.task}."
        raise EmbedderError(Note(fact, "positive", Remedy("Name none", "positive", ("",))))
    labels, keep_case = list(table.labels(roles.target).categories), table.keeps_case(roles.target)
    for label in labels:
        if label_key(label, keep_case) == label_key(positive, keep_case):
            return str(label)
    fact = f"{quoted(roles.target)} has no class {quoted(positive)}. It has {listed(labels)}."
    raise EmbedderError(Note(fact, "positive", Remedy("Name one of those", "positive")))


def _check_target(table: Table, roles: Roles) -> None:
    """Refuse a target whose values do not suit the task."""
    target, task, blanks = roles.target, roles.task, roles.blank_target
    if blanks not in get_args(BlankTarget):
        raise EmbedderError(f"A blank target is taken as skip or zero, not {blanks!r}.")
    if blanks == "zero" and task != "regression":
        fact = f"Blanks can be zeros only in a target of numbers, and the task is {task}."
        skip = Remedy("Leave the blank rows out", "blank_target", ("skip",))
        raise EmbedderError(Note(fact, "blank-target", skip))
    if task not in get_args(Task):
        raise EmbedderError(f"The task is regression, binary or multiclass, not {task!r}.")
    name = quoted(target)
    try:
        n_values, n_blank = count_values(table, target, target_role(task))
    except EmbedderError as error:
        fact = f"Regression needs a target of numbers. {error.note.fact}"
        raise type(error)(Note(fact, error.note.kind, *error.note.remedies)) from None
    if blanks == "zero" and n_blank:
        n_values = len(np.unique(roles.target_numbers(table)))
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
