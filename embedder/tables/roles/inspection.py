"""Describing how a table reads and what its columns are, for `embedder inspect`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from embedder.base.notes import Note, Remedy
from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import NO_DAY, AmbiguousColumn, BadCells, Table
from embedder.tables.roles.assignment import (
    given_roles,
    input_roles,
    names_inputs,
    roles_from,
    target_role,
    task_for,
)
from embedder.tables.roles.choices import NO_CHOICES, RoleChoices
from embedder.tables.roles.leakage.checks import warnings_about
from embedder.tables.roles.people import assign_people, people_note
from embedder.tables.roles.role import WEIGHING, Role, count_values, read_as
from embedder.tables.roles.suggestions import proposed_roles
from embedder.tables.roles.targets import Task

_TOP_LABELS = 50


def inspect_table(
    table: Table, target: str | None = None, choices: RoleChoices = NO_CHOICES
) -> dict[str, Any]:
    """Return a JSON document of the table's rows, notes, columns and people.

    With a target it also has warnings of leakage. A stray cell in a column whose role is only
    suggested becomes a note, but an ambiguous column is always an error.
    """
    target = None if target is None else table.find(target)
    given = given_roles(table, target, choices)
    role_of, is_chosen = input_roles(table, target, None, given), names_inputs(given)
    warnings = []
    if target is not None:
        task = task_for(table, target, role_of)
        warnings = warnings_about(table, roles_from(role_of, target, task))
        role_of[target] = target_role(task)
    notes, columns = list(table.notes), []
    for name in table.columns:
        role = role_of[name]
        try:
            columns.append(_describe_column(table, name, role))
            notes += table.column_notes(name, read_as(role))
        except EmbedderError as error:
            if is_chosen or name == target or isinstance(error, AmbiguousColumn):
                if isinstance(error, BadCells):
                    table.check({n: read_as(role_of[n]) for n in table.columns})
                raise
            unreadable = {"role": role, "min": None, "max": None}
            columns.append(_describe_column(table, name, "ignore") | unreadable)
            notes.append(error.note)
    notes += suggestion_notes(table, target, None, given)
    people = assign_people(table, choices.person, target)
    notes += [people_note(people)] if people else []
    document: dict[str, Any] = {
        "rows": len(table),
        "notes": notes + [w.note for w in warnings],
        "columns": columns,
        "people": list(people),
    }
    if target is not None:
        document["warnings"] = [{"columns": list(w.columns), "text": w.note} for w in warnings]
        document["warnings"] += [
            {"columns": [name], "text": _ignored_note(name, suggestion.reason)}
            for name, suggestion in proposed_roles(table, target, None, given).items()
            if suggestion.is_result and role_of[name] == "ignore" and name not in given
        ]
    return document


def _ignored_note(name: str, reason: str) -> str:
    return f"Column {quoted(name)} is ignored: {reason}."


def suggestion_notes(
    table: Table, target: str | None, task: Task | None, given: Mapping[str, Role]
) -> list[str]:
    """Return a note with the reason for each column that the suggestions do not make an input."""
    if names_inputs(given):
        return []
    notes: list[str] = []
    for name, (role, reason, *_) in proposed_roles(table, target, task, given).items():
        if name in (target, *given):
            continue
        if role == "ignore":
            notes.append(_ignored_note(name, reason))
        elif role == "label":
            notes.append(f"Column {quoted(name)} is a label, and no input: it has {reason}.")
        elif role in WEIGHING:
            fact = f"Column {quoted(name)} is taken as the {role}: {reason}."
            notes.append(
                Note(fact, "weighing", Remedy("If it is not, leave it out", "ignore", (name,)))
            )
    return notes


def _describe_column(table: Table, name: str, role: Role) -> dict[str, Any]:
    """Return a column's counts of distinct and missing values, and its top labels or its range."""
    distinct, missing = count_values(table, name, role)
    facts: dict[str, Any] = {"name": name, "role": role, "distinct": distinct, "missing": missing}
    if read_as(role) == "categorical":
        labels = table.labels(name)
        counts = np.bincount(labels.codes[labels.codes >= 0])
        top = np.argsort(-counts, kind="stable")[:_TOP_LABELS]
        facts["top"] = {str(labels.categories[code]): int(counts[code]) for code in top}
    elif role != "ignore" and distinct == 0:
        facts["min"] = facts["max"] = None
    elif read_as(role) == "numeric":
        numbers = table.numbers(name)
        facts["min"], facts["max"] = float(np.nanmin(numbers)), float(np.nanmax(numbers))
    elif role == "date":
        moments = table.dates(name)[~np.isnat(table.dates(name))]
        is_clock = (moments.astype("datetime64[D]") == NO_DAY).all()
        part = slice(11, 16) if is_clock else slice(10)
        facts["min"], facts["max"] = str(moments.min())[part], str(moments.max())[part]
    return facts
