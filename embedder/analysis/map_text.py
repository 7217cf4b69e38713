"""Describes one view of a column: what it shows, and how far it can be trusted."""

from dataclasses import dataclass

import numpy as np

from embedder.analysis import figure_text, verdicts
from embedder.analysis.opening import well_placed
from embedder.analysis.verdicts import Verdict
from embedder.base.text import readable
from embedder.runs import BasketColumn, Column, TargetColumn, View
from embedder.runs.facts import JOINT_NAME
from embedder.runs.train_again import TRAIN_AGAIN

_VIEW_NAMES = {
    "effect": "Learned embedding",
    "pattern": "Learned pattern",
    "weights": "Learned weights",
    "profile": "Profile",
}
_NO_GROUPS = "No clear groups in this view: the categories shade into one another."


@dataclass(frozen=True)
class MapText:
    """The words that go with a map.

    `meaning` says what it means to be close. `brief` is the verdict in a few words, and `warning`
    is stamped on a map that must not be read. `no_groups` is shown if the map has no groups.
    """

    title: str
    meaning: str
    verdict: Verdict
    brief: str
    warning: str
    cautions: list[str]
    no_groups: str


def view_name(column: Column, view: str) -> str:
    """Return what a reader knows a view as."""
    is_learned = isinstance(column, TargetColumn)
    return _VIEW_NAMES[view] if is_learned or view == "profile" else "Co-occurrence"


def _of_network(column: TargetColumn, view: View) -> MapText:
    name, warning, no_groups = figure_text.shortened(column.name), "", _NO_GROUPS
    if not column.is_readable:
        warning = f"Do not read this map: {name} has no clear effect of its own."
        no_groups = "This column has no effect of its own, so any groups in its map are noise."
    elif column.facts.is_untested:
        no_groups = TRAIN_AGAIN["significance tests"]
    return MapText(
        title=f"{column.title} and {column.target.title} ({_VIEW_NAMES[view].lower()})",
        meaning=verdicts.view_meaning(column, view),
        verdict=verdicts.verdict(column, view),
        brief=verdicts.in_brief(column),
        warning=warning,
        cautions=verdicts.cautions(column),
        no_groups=no_groups,
    )


def _likeness(column: Column, view: View) -> tuple[str, str, str]:
    """Return the title, what the rows show, and what it means to be close."""
    name = readable(column.name)
    if column.name == JOINT_NAME:
        close = "Categories lie close together if the same rows tend to have them."
        return name, "The categories of these columns tend to occur together.", close
    if isinstance(column, BasketColumn) and view != "profile":
        close = "Close means being found with the same other items, whether or not with each other."
        return (
            f"{name}, by the other items in its baskets",
            "Some items clearly go together.",
            close,
        )
    names = list(map(readable, column.profile.names))
    related = {readable(m.column) for m in column.profile.blocks if m.is_related}
    does = (
        f"The categories differ most in {figure_text.some([n for n in names if n in related][:3])}."
    )
    others = figure_text.some(names) or "the other columns"
    close = f"Close means that their rows look alike in {others}."
    return f"{name}, by the other columns", does, close


def _trust(column: Column, view: View) -> str:
    cases = f"{column.case_noun}s"
    if (placed := well_placed(column, view)) is None:
        return verdicts.trust_in(column.replication(view), cases)
    return (
        f"The {len(placed):,} with {np.min(column.cases[placed]):,} {cases} or more are placed "
        "well. Do not rely on the neighbours of the rarer ones."
    )


def describe_map(column: Column, view: View) -> MapText:
    view = column.resolved(view)
    if isinstance(column, TargetColumn) and view != "profile":
        return _of_network(column, view)
    title, does, meaning = _likeness(column, view)
    cases, kept, warning = f"{column.case_noun}s", column.replication(view), ""
    signal = column.profile.signal if view == "profile" else column.facts.signal
    figures, is_firm, is_pair = f"Signal: {signal}.", signal == "strong", len(column) < 3
    if kept is not None:
        figures += f" Nearest neighbours kept: about {kept:.0%} on other {cases}."
    if column.can_be_read(view):
        does += "" if is_firm else " The evidence is thin."
        is_good = is_firm and (is_pair or (kept or 0) >= verdicts.STABLE)
        trust = "" if is_pair else _trust(column, view)
        verdict = Verdict("good" if is_good else "caution", does, trust, figures)
    else:
        does = f"{readable(column.name)} shows no more structure than shuffled {cases} would."
        verdict = Verdict("bad", does, "Do not read this map.", figures)
        warning = f"Do not read this: shuffled {cases} would show as much."
    return MapText(
        title=title,
        meaning=meaning,
        verdict=verdict,
        brief=verdicts.with_trust_in_brief(
            column, view, "Clear differences" if is_firm else "Slight differences"
        ),
        warning=warning,
        cautions=[*verdicts.twin_cautions(column), *verdicts.rarity_cautions(column)],
        no_groups=warning or _NO_GROUPS,
    )
