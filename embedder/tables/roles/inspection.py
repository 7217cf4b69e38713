"""Describing how a table reads and what its columns are, for `embedder inspect`."""

from dataclasses import replace
from typing import Any

import numpy as np

from embedder.errors import EmbedderError
from embedder.tables.reading import NO_DAY, AmbiguousColumn, BadCells, Table
from embedder.tables.roles.assignment import target_role
from embedder.tables.roles.choices import NO_CHOICES, RoleChoices
from embedder.tables.roles.condition_parsing import Where
from embedder.tables.roles.leakage.checks import warnings_about
from embedder.tables.roles.people import assign_people, people_note
from embedder.tables.roles.proposal import Proposal
from embedder.tables.roles.role import Role, count_values, read_as
from embedder.tables.roles.training_roles import roles_from

_TOP_LABELS = 50


def inspect_table(
    table: Table, target: str | None = None, choices: RoleChoices = NO_CHOICES, where: Where = ()
) -> dict[str, Any]:
    """Return a JSON document of the table's rows, notes, columns and people.

    With a target it also has warnings of leakage. A stray cell in a column whose role is only
    suggested becomes a note, but an ambiguous column is always an error. The counts include the
    rows that a suggested filter would leave out.
    """
    target = None if target is None else table.find(target)
    proposal = Proposal(table, target, choices, where)
    role_of, is_chosen = dict(proposal.role_of), not choices.follows_suggestions
    warnings = []
    if target is not None:
        roles = roles_from(role_of, target, proposal.task)
        warnings = warnings_about(proposal.rows, replace(roles, blank_target=proposal.blank_target))
        role_of[target] = target_role(proposal.task)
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
    notes += [decision.note for decision in proposal.decisions]
    people = assign_people(table, choices.person, target)
    notes += [people_note(people)] if people else []
    document: dict[str, Any] = {
        "rows": len(table),
        "notes": notes + [w.note for w in warnings],
        "columns": columns,
        "people": list(people),
        "cluster_by": proposal.cluster_by,
    }
    if target is not None:
        document["warnings"] = [{"columns": list(w.columns), "text": w.note} for w in warnings]
        document["warnings"] += [
            {"columns": [decision.column], "text": decision.note}
            for decision in proposal.decisions
            if decision.kind in ("outcome", "fixed rows")
        ]
        document["where"] = list(map(str, proposal.conditions))
    return document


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
