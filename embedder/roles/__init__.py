"""A table in; a role for each column, the task and warnings out."""

from embedder.roles.assignment import Roles, assign_roles
from embedder.roles.inspection import inspect_table
from embedder.roles.leaks import leaking_columns, role_warnings
from embedder.roles.profiles import ColumnProfile, profile_columns
from embedder.roles.role import Role
from embedder.roles.targets import Task, suggest_target, suggest_task

__all__ = [
    "ColumnProfile",
    "Role",
    "Roles",
    "Task",
    "assign_roles",
    "inspect_table",
    "leaking_columns",
    "profile_columns",
    "role_warnings",
    "suggest_target",
    "suggest_task",
]
