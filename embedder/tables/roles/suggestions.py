"""Suggestions that come of seeing a column beside the others, and beside the target.

They depend on the table and the target alone, so undoing one cannot change another.
`column_types.py` looks at one column by itself, and `proposal.py` adds the user's choices.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import permutations
from weakref import WeakKeyDictionary

from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table, TextCells
from embedder.tables.roles import identifiers, name_hints
from embedder.tables.roles.calendar import follows_closely
from embedder.tables.roles.conditions import chosen_rows
from embedder.tables.roles.leakage.fixed_rows import SuggestedFilter, find_filter
from embedder.tables.roles.outcomes import outcome_columns
from embedder.tables.roles.profiles import profile_columns
from embedder.tables.roles.role import Role, Suggestion
from embedder.tables.roles.sample import sample_of
from embedder.tables.roles.targets import (
    BlankTarget,
    Task,
    blanks_are_zeros,
    suggest_task,
    with_blanks_as,
)
from embedder.tables.roles.training_roles import roles_from
from embedder.tables.roles.weights import frequency_column, weighing_columns


@dataclass(frozen=True)
class TargetSuggestions:
    """What a target calls for. `columns` has the outcome columns, and a weight or an exposure."""

    task: Task
    columns: dict[str, Suggestion] = field(default_factory=dict)
    filter: SuggestedFilter | None = None
    blank_target: BlankTarget = "skip"


_redundant: "WeakKeyDictionary[Table, dict[str, Suggestion]]" = WeakKeyDictionary()
_for_target: "WeakKeyDictionary[Table, dict[str, TargetSuggestions]]" = WeakKeyDictionary()


def redundant_columns(table: Table) -> dict[str, Suggestion]:
    if table not in _redundant:
        _redundant[table] = dict(_redundant_columns(table))
    return _redundant[table]


def suggestions_for(table: Table, target: str) -> TargetSuggestions:
    known = _for_target.setdefault(table, {})
    if target not in known:
        known[target] = _suggestions_for(table, target)
    return known[target]


def _redundant_columns(table: Table) -> Iterator[tuple[str, Suggestion]]:
    """Yield the columns that add next to nothing: close dates, transaction ids and codes' names."""
    profiles = profile_columns(table)
    dates = {}
    for name in (p.name for p in profiles if p.role == "date"):
        with suppress(EmbedderError):
            dates[name] = table.dates(name)
    kept: list[str] = []
    for name in dates:
        if first := next(
            (other for other in kept if follows_closely(dates[name], dates[other])), None
        ):
            yield name, Suggestion("ignore", f"nearly the same as {quoted(first)}", beside=first)
        else:
            kept.append(name)
    codes = {p.name: p.distinct for p in profiles if p.role == "categorical"}
    for name, n_distinct in list(codes.items()):
        if identifiers.is_transaction(table, name, n_distinct, kept):
            del codes[name]
            yield name, identifiers.TRANSACTION
    texts = {
        p.name: p.distinct
        for p in profiles
        if p.role == "ignore" and isinstance(table.cells(p.name), TextCells)
    }
    counts, paired = codes | texts, set[str]()
    for code, name in permutations(counts, 2):
        is_free = code in codes and name not in paired and code not in paired
        if (
            is_free
            and identifiers.could_be_twins(len(table), counts[code], counts[name])
            and identifiers.is_name_of(table, name, code)
        ):
            paired |= {code, name}
            yield name, Suggestion("label", f"the names of {quoted(code)}", beside=code)


def _suggestions_for(table: Table, target: str) -> TargetSuggestions:
    task = suggest_task(table, target)
    if not len(table):
        return TargetSuggestions(task)
    role_of: dict[str, Role] = {
        profile.name: profile.role
        for profile in profile_columns(table)
        if profile.role != "ignore" and profile.name != target
    }
    if task != "regression" and (frequency := frequency_column(table, role_of)):
        return TargetSuggestions(task, frequency)
    if target not in sample_of(table).numbers:
        return TargetSuggestions(task, _outcomes(table, target, task, "skip", role_of))
    blanks: BlankTarget = "zero" if blanks_are_zeros(target, table.numbers(target)) else "skip"
    # A flag such as "purchased" is the target's own event, and its other rows are the denominator.
    flags = [
        name
        for name, role in role_of.items()
        if role == "categorical" and not name_hints.names_an_event_of(name, target)
    ]
    if row_filter := find_filter(table, target, flags):
        table = chosen_rows(table, [row_filter.condition])
        del role_of[row_filter.condition.column]
    numbers = sample_of(table).numbers
    weighing = weighing_columns(
        {name: values for name, values in numbers.items() if name in role_of},
        target,
        with_blanks_as(blanks, numbers[target]),
    )
    # Beside an exposure, a column of 0, 1 and 2 holds counts and not classes.
    if weighing or blanks == "zero":
        task = "regression"
    others = {name: role for name, role in role_of.items() if name not in weighing}
    columns = _outcomes(table, target, task, blanks, others) | weighing
    return TargetSuggestions(task, columns, row_filter, blanks)


def _outcomes(
    table: Table, target: str, task: Task, blanks: BlankTarget, role_of: dict[str, Role]
) -> dict[str, Suggestion]:
    redundant = redundant_columns(table)
    inputs = {
        name: role
        for name, role in role_of.items()
        if name not in redundant or redundant[name].beside is not None
    }
    reasons = outcome_columns(table, replace(roles_from(inputs, target, task), blank_target=blanks))
    # Where nothing would be left to map, the column is what the user came to look at.
    if all(role == "numeric" for name, role in inputs.items() if name not in reasons):
        reasons = {name: why for name, why in reasons.items() if inputs[name] == "numeric"}
    return {name: Suggestion("ignore", why, is_outcome=True) for name, why in reasons.items()}
