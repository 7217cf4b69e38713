"""Suggest a role for each column, once the target is known.

`column_types.py` looks at one column alone. Here each is seen beside the target and the others.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import permutations
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table, TextCells
from embedder.tables.roles import identifiers, outcomes
from embedder.tables.roles.calendar import follows_closely
from embedder.tables.roles.column_types import holds_numbers
from embedder.tables.roles.profiles import profile_columns
from embedder.tables.roles.role import WEIGHING, Role, Suggestion
from embedder.tables.roles.targets import Task
from embedder.tables.roles.weights import weight_role

_MOST_ROWS = 20_000
Proposal = dict[str, Suggestion]


class _Sample(NamedTuple):
    """Rows drawn at random, and their values in every column that reads as numbers."""

    rows: np.ndarray
    numbers: dict[str, np.ndarray]


_samples: "WeakKeyDictionary[Table, _Sample]" = WeakKeyDictionary()
_redundant: "WeakKeyDictionary[Table, Proposal]" = WeakKeyDictionary()
_outcomes: "WeakKeyDictionary[Table, dict[str, Proposal]]" = WeakKeyDictionary()


def proposed_roles(
    table: Table, target: str | None, task: Task | None, given: Mapping[str, Role]
) -> Proposal:
    """Return a suggestion for every column. `task` and `given` are the user's choices, if any."""
    proposed = {p.name: Suggestion(p.role, p.reason) for p in profile_columns(table)}
    if table not in _redundant:
        _redundant[table] = dict(_redundant_columns(table))
    # A column stands aside for another only while that other is an input.
    proposed |= {
        name: suggestion
        for name, suggestion in _redundant[table].items()
        if suggestion.beside is None
        or (
            suggestion.beside != target
            and given.get(suggestion.beside) in (None, proposed[suggestion.beside].role)
        )
    }
    if target is None or not len(table):
        return proposed
    known = _outcomes.setdefault(table, {})
    if target not in known:
        known[target] = _outcome_columns(table, target)
    proposed |= known[target]
    if task in (None, "regression"):
        proposed |= _weight_column(table, target, given, skipped=known[target])
    return proposed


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
            yield name, Suggestion("ignore", "the id of a transaction, which does not come again")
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


def _sample(table: Table) -> _Sample:
    if table not in _samples:
        rows = np.random.default_rng(0).permutation(len(table))[:_MOST_ROWS].copy()
        numbers = {}
        for name in table.columns:
            with suppress(EmbedderError):
                if holds_numbers(table, name):
                    numbers[name] = table.numbers(name)[rows]
        _samples[table] = _Sample(rows, numbers)
    return _samples[table]


def _outcome_columns(table: Table, target: str) -> Proposal:
    """Suggest ignoring the columns that are outcomes beside the target."""
    rows, numbers = _sample(table)
    inputs = {p.name: p for p in profile_columns(table) if p.role != "ignore" and p.name != target}
    reasons = {}
    if target in numbers:
        amounts = {name: column for name, column in numbers.items() if name in inputs}
        reasons = outcomes.amounts_that_follow(amounts, target, numbers[target])

    def values(name: str) -> np.ndarray:
        return numbers[name] if name in numbers else table.labels(name).codes[rows]

    if (happened := outcomes.events(values(target))).mean() <= 0.5:
        for name in inputs.keys() - reasons.keys():
            if outcomes.marks_the_same_events(values(name), happened):
                reasons[name] = f"it tells of the same events as {quoted(target)}"
    # Where nothing would be left to map, the column is what the user came to look at.
    if not any(p.role != "numeric" for name, p in inputs.items() if name not in reasons):
        reasons = {name: why for name, why in reasons.items() if inputs[name].role == "numeric"}
    return {
        name: Suggestion("ignore", f"a second result: {reason}", is_result=True)
        for name, reason in reasons.items()
    }


def _weight_column(
    table: Table, target: str, given: Mapping[str, Role], skipped: Proposal
) -> Proposal:
    """Suggest at most one column as the weight or exposure, and none if the user named another."""
    numbers = {
        name: values for name, values in _sample(table).numbers.items() if name not in skipped
    }
    if (outcomes := numbers.pop(target, None)) is None:
        return {}
    chosen = [name for name, role in given.items() if role in WEIGHING]
    for name in numbers.keys() & chosen if chosen else numbers:
        if suggestion := weight_role(name, numbers[name], target, outcomes):
            return {name: suggestion}
    return {}
