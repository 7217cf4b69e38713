"""Removes what a shared copy hides from one column's labels, facts and arrays."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from embedder.network.encoding.categories import Categories
from embedder.runs import Column
from embedder.runs.arrays import Axis, ColumnArrays, Spec, unknown
from embedder.runs.facts import OTHER_COLUMNS, Breakdown, ColumnFacts
from embedder.runs.privacy.plan import CopyPlan
from embedder.runs.privacy.profile_figures import with_shared_profile
from embedder.runs.privacy.rounding import randomly_rounded, rough, rounding_steps, shared_ranges

Arrays = TypeVar("Arrays", bound=ColumnArrays)
Facts = TypeVar("Facts", bound=ColumnFacts)


def shared_categories(plan: CopyPlan, categories: Categories) -> Categories:
    """Return a column's vocabulary with only the labels that are shown."""
    kept, codes = plan.shown.categories[categories.name], plan.new_codes(categories.name)
    special = {
        kind: int(codes[code]) if code is not None and kept[code] else None
        for kind, code in (("blank", categories.blank), ("other", categories.other))
    }
    labels = [label for label, is_kept in zip(categories.labels, kept, strict=True) if is_kept]
    # Even a common label may have a spelling that only one row has.
    spellings = (
        categories.spellings if plan.min_rows == 1 and len(labels) == len(categories) else None
    )
    shown = {"labels": labels, "spellings": spellings}
    return Categories.model_validate(categories.model_dump() | special | shown)


def _shared_breakdowns(plan: CopyPlan, facts: ColumnFacts) -> tuple[list[Breakdown], list[int]]:
    """Return the breakdowns that stay, and the positions of their levels on the level axis."""
    breakdowns, places = [], []
    for whole in facts.breakdowns:
        kept = np.flatnonzero(plan.shown.categories[whole.column][plan.run.level_codes(whole)])
        if whole.column in plan.inputs and len(kept) > 1:
            breakdown = shared_ranges(whole) if whole.spans and plan.rounds else whole
            levels = tuple(breakdown.levels[level] for level in kept)
            spans = tuple(breakdown.spans[level] for level in kept) if breakdown.spans else ()
            breakdowns.append(breakdown.model_copy(update={"levels": levels, "spans": spans}))
            places += (facts.level_places[whole.column].start + kept).tolist()
    return breakdowns, places


def _shared_facts(plan: CopyPlan, facts: Facts, breakdowns: list[Breakdown]) -> Facts:
    """Return the facts without any mention of a column that the copy lacks."""
    lists = ("determines", "same_as", "companions")
    present = {name: tuple(filter(plan.has, getattr(facts, name))) for name in lists}
    parent = facts.parent if facts.parent and plan.has(facts.parent) else None
    changes: dict[str, object] = {
        "parent": parent,
        "breakdowns": tuple(breakdowns),
        "findings": None,
    }
    if facts.clustering and not plan.has_all_inputs and not plan.has(facts.clustering.column):
        changes["clustering"] = facts.clustering.model_copy(update={"column": OTHER_COLUMNS})
    return facts.model_copy(update=present | changes)


def without_hidden_cells(plan: CopyPlan, column: Column, arrays: Arrays) -> Arrays:
    """Return `arrays` with NaN in the hidden cells, and with the counts of people.

    Arrays that mix the figures of several categories are rounded to two digits.
    """
    if plan.min_rows == 1 or not len(column):
        return arrays
    # A stricter copy of this copy needs the same counts. With none, it goes by the rows.
    counted = plan.people.in_categories[column.name], plan.people.in_cells[column.name]
    people, cell_people = (
        counts.astype(np.float32) if plan.people.have_several_rows else unknown(counts.shape)
        for counts in counted
    )
    arrays = replace(arrays, people=people, cell_people=cell_people)
    shown = plan.shown.cells[column.name].copy()
    for places in column.facts.level_places.values():
        # Beside hidden cells an empty one is hidden too, or it would show which have a few rows.
        is_empty = column.arrays.cell_rows[:, places] == 0
        shown[:, places] |= is_empty & (shown[:, places] | is_empty).all(axis=1, keepdims=True)
    with_overall = np.column_stack([np.ones(len(column), bool), shown])
    marks: dict[Axis, np.ndarray] = {"level": shown, "overall_or_level": with_overall}

    def hide(array: np.ndarray, spec: Spec) -> np.ndarray:
        for axis in marks.keys() & spec.axes:
            sizes = {"category": len(column), axis: marks[axis].shape[1]}
            shape = [sizes.get(name, 1) for name in spec.axes]
            array = np.where(marks[axis].reshape(shape), array, np.float32("nan"))
        return rough(array) if spec.mixes_categories else array

    return arrays.mapped(hide)


def _with_shared_companions(plan: CopyPlan, column: Column, arrays: Arrays) -> Arrays:
    """Return `arrays` with each category's summary of the other columns made safe to share.

    Its commonest label in another column is kept only if enough people have it. Its mean of a
    number is a total like any other, and is rounded.
    """
    values, rows = arrays.companions.astype(float), arrays.companion_rows
    if plan.min_rows > 1 and len(column):
        shares = rows / column.counts[:, None]
        people = shares * plan.people.in_categories[column.name][:, None]
        values[~(people >= plan.min_rows)] = np.nan
        rows = np.where((shares == 1) & ~np.isnan(values), rows, np.nan)
    spreads = {scale.name: scale.spread for scale in plan.run.manifest.encoder.numeric}
    for position, other in enumerate(column.facts.companions):
        known = ~np.isnan(values[:, position])
        known_values = values[known, position]
        if other in plan.run.embedded:
            values[known, position] = plan.new_codes(other).take(
                known_values.astype(int), mode="clip"
            )
        elif plan.rounds and other in spreads and known.any():
            steps = rounding_steps(
                spreads[other], people[known, position], plan.category_coarseness
            )
            values[known, position] = randomly_rounded(known_values, steps)
    return replace(arrays, companions=values, companion_rows=rows)


def shared_column(
    plan: CopyPlan, column: Column, facts: Facts, arrays: Arrays
) -> tuple[Facts, Arrays]:
    """Return the column's `facts` and `arrays` without hidden categories and unchosen columns."""
    if len(column):
        people = plan.people.in_categories[column.name]
        facts, arrays = with_shared_profile(plan, column, facts, arrays, people)
    breakdowns, places = _shared_breakdowns(plan, facts)
    facts = _shared_facts(plan, facts, breakdowns)
    codes = np.flatnonzero(plan.shown.categories[column.name]).tolist()
    taken: dict[Axis, list[int]] = {
        "category": codes,
        "category_or_unseen": [*codes, len(column)],
        "fold": [],
        "level": places,
        "overall_or_level": [0, *(1 + place for place in places)],
        "companion": list(map(column.facts.companions.index, facts.companions)),
    }

    def take(array: np.ndarray, spec: Spec) -> np.ndarray:
        for position, axis in enumerate(spec.axes):
            array = array.take(np.array(taken[axis], int), position) if axis in taken else array
        return array

    return facts, _with_shared_companions(plan, column, arrays).mapped(take)
