"""Roles for a run with no target, which maps categories by their co-occurrence.

The rows may be the lines of baskets, such as the products of orders. This module also suggests the
basket column, and finds the columns that hold its items.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from embedder.base.limits import LARGEST, MIN_ROWS
from embedder.base.notes import Note, Remedy
from embedder.base.text import counted, listed, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table
from embedder.tables.roles import name_hints
from embedder.tables.roles.assignment import checked_roles, named_by
from embedder.tables.roles.calendar import DateParts
from embedder.tables.roles.conditions import Condition, joined
from embedder.tables.roles.people import assign_people
from embedder.tables.roles.profiles import profile_columns
from embedder.tables.roles.proposal import Proposal
from embedder.tables.roles.role import WEIGHING, Role, read_as
from embedder.tables.roles.training_roles import Decisions, Roles

# A column holds items if it differs in more than this share of the pairs of neighbouring lines in a
# basket. A store or a date differs within a basket only by mistake.
_LEAST_CHANGE = 0.02
_FEWEST_BASKETS_TO_SUGGEST = 50
_FEWEST_LINES_TO_SUGGEST = 1.3
_FEWEST_ITEMS_TO_SUGGEST = 10
_MOST_PAIRS = 50_000


@dataclass(frozen=True)
class CooccurrenceRoles:
    """The role of each column in a run with no target. The fields are as in `Roles`.

    With a `basket`, the only inputs are the categorical columns that hold its items.
    """

    categorical: tuple[str, ...]
    numeric: tuple[str, ...]
    dates: tuple[str, ...]
    basket: str | None = None
    where: tuple[Condition, ...] = ()
    labels: tuple[tuple[str, str], ...] = ()
    people: tuple[str, ...] | None = None
    unused_parts: DateParts = ()
    decisions: Decisions = field(default=(), compare=False)
    cluster_by: str | None = None
    outcomes: tuple[str, ...] = ()
    weight: str | None = None
    # Whether the weight counts cases. A survey's weight says less, so its errors are larger.
    counts_cases: bool = False

    def weights(self, table: Table) -> np.ndarray:
        """Return each row's weight, which is 0 if it has none, or no basket."""
        weights = np.ones(len(table)) if self.weight is None else table.numbers(self.weight)
        is_used = weights > 0
        if self.basket is not None:
            is_used &= table.labels(self.basket).codes >= 0
        return np.where(is_used, np.minimum(weights, LARGEST), 0)

    @property
    def where_phrase(self) -> str:
        return joined(self.where)


AnyRoles = Roles | CooccurrenceRoles


def item_columns(table: Table, basket: str, names: Sequence[str]) -> list[str]:
    """Return those of the named columns that vary within baskets."""
    baskets = table.labels(basket).codes
    order = np.argsort(baskets, kind="stable")
    in_order = baskets[order]
    pairs = np.flatnonzero((in_order[1:] == in_order[:-1]) & (in_order[1:] >= 0))
    pairs = pairs[:: 1 + len(pairs) // _MOST_PAIRS]
    lines = table.take(order[np.concatenate([pairs, pairs + 1])])

    def varies(name: str) -> bool:
        first, second = np.split(lines.labels(name, keep_case=table.keeps_case(name)).codes, 2)
        return bool(np.mean(first != second) > _LEAST_CHANGE)

    return list(filter(varies, names)) if len(pairs) else []


def suggest_basket(table: Table) -> str | None:
    """Return a column whose values each have several lines of different items, if there is one.

    A column named like an order or a visit is preferred to one named like a person.
    """
    profiles = profile_columns(table)
    items = [
        p.name
        for p in profiles
        if p.role == "categorical" and p.distinct >= _FEWEST_ITEMS_TO_SUGGEST
    ]
    most = len(table) / _FEWEST_LINES_TO_SUGGEST
    names = [
        p.name
        for p in profiles
        if p.role != "date" and _FEWEST_BASKETS_TO_SUGGEST <= p.distinct <= most
    ]
    for name in (
        *filter(name_hints.names_a_transaction, names),
        *filter(name_hints.names_a_shopper, names),
    ):
        if item_columns(table, name, [item for item in items if item != name]):
            return name
    return None


def roles_in_baskets(table: Table, basket: str, role_of: Mapping[str, Role]) -> dict[str, Role]:
    """Return the roles with every column ignored, except the items and their labels."""
    words = [name for name, role in role_of.items() if read_as(role) == "categorical"]
    items = item_columns(table, basket, words)
    return {name: role if name in items else "ignore" for name, role in role_of.items()}


def beside_basket(proposal: Proposal, basket: str) -> Proposal:
    """Return the proposal in which the basket is no input, so that its label stands for itself."""
    ignored = (*proposal.choices.by_role()["ignore"], basket)
    return replace(proposal, choices=replace(proposal.choices, ignore=ignored))


def checked_any_roles(proposal: Proposal) -> AnyRoles:
    """Return checked roles of the kind that suits a run with this target, or with none."""
    return _cooccurrence_roles(proposal) if proposal.target is None else checked_roles(proposal)


def _counts_cases(table: Table, weight: str) -> bool:
    """Return whether a weight counts the cases in a row. A survey's may be whole numbers too."""
    is_named = name_hints.names_a_group_size(weight) or name_hints.names_cases(weight)
    return is_named and not np.nan_to_num(table.numbers(weight) % 1).any()


def _cooccurrence_roles(proposal: Proposal) -> CooccurrenceRoles:
    """Return the roles for a run with no target, or raise if they cannot be trained on."""
    table, choices, given = proposal.rows, proposal.choices, proposal.given
    refused = WEIGHING if choices.basket else ("exposure",)
    if weighing := [name for name, role in given.items() if role in refused]:
        raise EmbedderError(
            "An exposure needs a target, and the lines of baskets take no weight. Give "
            f"{listed(weighing)} another role."
        )
    if len(table) < MIN_ROWS:
        raise EmbedderError(
            f"Maps need at least {MIN_ROWS} rows, and {table.name} has "
            f"{counted(len(table), 'row')}."
        )
    if (basket := choices.basket) is None:
        role_of = proposal.role_of
    else:
        role_of = _item_roles(proposal, basket := table.find(basket))
    table.check({name: read_as(role) for name, role in role_of.items()})
    categorical, numeric, date, label = (
        tuple(name for name, role in role_of.items() if role == wanted)
        for wanted in ("categorical", "numeric", "date", "label")
    )
    if basket is None and not (date or (categorical and len(categorical) + len(numeric) > 1)):
        fact = (
            "With no target, a categorical column is mapped by the other columns of its rows, so "
            "there must be one, and at least one more input."
        )
        more = Remedy("Mark more columns as categorical", "categorical")
        raise EmbedderError(
            Note(fact, "too-few-inputs", more, Remedy("Or name a basket", "basket"))
        )
    labels = tuple((name, named_by(table, name, categorical)) for name in label)
    people = assign_people(table, choices.person, None)
    # Without a target, nothing can show that the day of the month matters.
    days: DateParts = tuple((name, "day") for name in date)
    unused = tuple(dict.fromkeys((*proposal.unused_parts, *days))) if date else ()
    decisions = () if basket else proposal.decisions
    outcomes = proposal.outcomes
    if basket and choices.outcomes is None:
        # A line's numbers, such as its rating, are no items, but they describe its item.
        outcomes = tuple(
            n for n, role in proposal.role_of.items() if role == "numeric" and n != basket
        )
    weight = next((name for name, role in role_of.items() if role == "weight"), None)
    roles = CooccurrenceRoles(
        categorical,
        numeric,
        date,
        basket,
        proposal.conditions,
        labels,
        people,
        unused,
        decisions,
        proposal.cluster_by,
        outcomes,
        weight,
        weight is not None and _counts_cases(table, weight),
    )
    if (n_rows := np.count_nonzero(roles.weights(table))) < MIN_ROWS and weight:
        raise EmbedderError(
            f"Maps need at least {MIN_ROWS} rows with a weight over 0, and {quoted(weight)} has "
            f"{n_rows}. Choose another column."
        )
    return roles


def _item_roles(proposal: Proposal, basket: str) -> dict[str, Role]:
    """Return each column's role beside a basket, and refuse an input that is not an item."""
    given = proposal.given
    if given.get(basket, "ignore") != "ignore":
        raise EmbedderError(f"{quoted(basket)} is the basket, so it cannot also be an input.")
    role_of = roles_in_baskets(proposal.rows, basket, beside_basket(proposal, basket).role_of)
    unfit = [name for name, role in given.items() if role != role_of[name]]
    is_refused = any(given[name] not in ("ignore", "label") for name in unfit)
    if is_refused or "categorical" not in role_of.values():
        problem = f"{listed(unfit)} cannot be one" if unfit else "this table has none"
        fact = (
            f"With a basket, the inputs are its items: categorical columns that vary within one "
            f"{quoted(basket)}. But {problem}."
        )
        items = Remedy("Mark only the items as categorical", "categorical")
        raise EmbedderError(
            Note(fact, "no-items", items, Remedy("Or do without a basket", "basket"))
        )
    return role_of
