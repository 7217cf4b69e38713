"""Deciding how a table is used in training.

This package gives each column a role, chooses the task and the rows, and checks the inputs for
leakage of the target.
"""

from embedder.tables.roles.assignment import assign_roles, checked_roles
from embedder.tables.roles.choices import RoleChoices
from embedder.tables.roles.condition_parsing import Where, make_condition, parse_condition
from embedder.tables.roles.conditions import Condition, chosen_rows
from embedder.tables.roles.cooccurrence import (
    AnyRoles,
    CooccurrenceRoles,
    checked_any_roles,
    suggest_basket,
)
from embedder.tables.roles.inspection import inspect_table
from embedder.tables.roles.leakage.checks import (
    InputQuestion,
    crowded_columns,
    input_questions,
    warnings_about,
)
from embedder.tables.roles.profiles import profile_columns
from embedder.tables.roles.proposal import Proposal
from embedder.tables.roles.role import Role
from embedder.tables.roles.targets import Task, suggest_target, suggest_task
from embedder.tables.roles.training_roles import Roles

__all__ = [
    "AnyRoles",
    "Condition",
    "CooccurrenceRoles",
    "InputQuestion",
    "Proposal",
    "Role",
    "RoleChoices",
    "Roles",
    "Task",
    "Where",
    "assign_roles",
    "checked_any_roles",
    "checked_roles",
    "chosen_rows",
    "crowded_columns",
    "input_questions",
    "inspect_table",
    "make_condition",
    "parse_condition",
    "profile_columns",
    "suggest_basket",
    "suggest_target",
    "suggest_task",
    "warnings_about",
]
