"""What a map shows, in sentences. Nothing is said of a column with no signal."""

from dataclasses import dataclass

import numpy as np

from embedder.analysis.attributes import companion
from embedder.analysis.differences import difference, predicted
from embedder.analysis.groups import NO_GROUP, column_groups
from embedder.analysis.wording import amount, is_bare, joined, listed, named, outcome, shortened
from embedder.run import DEFAULT_VIEW, Column, StoredRun, View

MAX_NAMED_CATEGORIES = 31
MIN_LEVEL_SHARE = 0.5


@dataclass(frozen=True)
class Group:
    name: str
    size: int
    members: str
    description: str


def _members(column: Column, codes: np.ndarray) -> str:
    by_frequency = codes[np.argsort(-column.counts[codes], kind="stable")].tolist()
    return listed(column.labels, by_frequency, ordered=column.categories.ordered)


def _shared_traits(
    run: StoredRun, column: Column, inside: np.ndarray, outside: np.ndarray
) -> list[str]:
    traits = []
    for name in column.facts.determines:
        if name in run.embedded and name in column.facts.companions and len(inside) > 2:
            values = companion(run, column, name)
            for value, count in values.iloc[inside].value_counts().head(1).items():
                if count >= 0.75 * len(inside) and values.iloc[outside].eq(value).mean() < 0.25:
                    traits.append(f"mostly {name} {shortened(value)}")
    return traits


def describe_groups(run: StoredRun, column: Column, view: View) -> list[Group]:
    groups, described = column_groups(column, view), []
    for number in range(groups.max() + 1):
        inside = np.flatnonzero(groups == number)
        outside = np.flatnonzero((groups != number) & (groups != NO_GROUP))
        found = difference(column, inside.tolist(), outside.tolist())
        own, rest = (amount(column.target, value) for value in found.overall)
        traits = [
            f"The typical prediction of {found.outcome} is {own}, against {rest} for the rest"
        ]
        traits += [f"relatively high when {a.levels_where(1)}" for a in found.patterns[:2]]
        traits += _shared_traits(run, column, inside, outside)
        name = f"Group {number + 1}"
        described.append(
            Group(name, len(inside), _members(column, inside), "; ".join(traits) + ".")
        )
    return described


def _grouping(column: Column, view: View) -> str:
    groups = column_groups(column, view)
    sets = [np.flatnonzero(groups == number) for number in range(groups.max() + 1)]
    if not sets:
        return ""
    if len(column) > MAX_NAMED_CATEGORIES:
        sizes = joined([f"{len(members):,}" for members in sets])
        return f"There are {len(sets)} groups, of {sizes} categories."
    if len(sets) > 2:
        return f"There are {len(sets)} groups: {'; '.join(_members(column, s) for s in sets)}."
    verb = "stands" if len(sets[1]) == 1 else "stand"
    prefix = f"{column.name} " * is_bare(column.labels[sets[1][0]])
    return f"{prefix}{_members(column, sets[1])} {verb} apart from {_members(column, sets[0])}."


def _radius(column: Column) -> float:
    """The categories' spread in the effect view, on the network's own scale."""
    return float(np.sqrt(column.arrays["effect"][~column.rare].var(axis=0).sum()))


def _extremes(column: Column) -> str:
    placed = np.flatnonzero(~column.rare)
    if len(placed) < 2:
        return ""
    levels = column.arrays["level"][placed]
    by_output = [predicted(column, levels, output) for output in range(levels.shape[1])]
    output = int(np.ptp(by_output, axis=1).argmax())
    values = by_output[output]
    if np.ptp(levels[:, output]) < MIN_LEVEL_SHARE * _radius(column):
        return "The difference is in how they respond to the other columns, hardly in level."
    low, high = (
        f"{named(column.name, column.labels[placed[at]])} ({amount(column.target, values[at])})"
        for at in (values.argmin(), values.argmax())
    )
    return (
        f"Other things equal, the typical prediction of {outcome(column.target, output)} is "
        f"lowest for {low} and highest for {high}."
    )


def finding(column: Column, view: View = DEFAULT_VIEW) -> str:
    if column.facts.signal == "none":
        return ""
    return f"{_grouping(column, view)} {_extremes(column)}".strip()


def by_importance(run: StoredRun) -> list[Column]:
    columns = run.embedded.values()
    return sorted(columns, key=lambda column: (column.facts.signal == "none", -column.importance))


def first_map(run: StoredRun) -> Column:
    """The most important column with enough categories to make a picture."""
    ranked = by_importance(run)
    return next((c for c in ranked if len(c) > 2 and c.facts.signal != "none"), ranked[0])
