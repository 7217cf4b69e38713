"""Rounds the profiles of a shared copy, and its joint map.

A profile has many totals of the same people, so each is rounded by at least its standard error.
A share is rounded at random to a multiple of the threshold's worth of people, as censuses do.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from embedder.runs import Column
from embedder.runs.arrays import ColumnArrays
from embedder.runs.facts import JOINT, ColumnFacts, JointMap, Measure
from embedder.runs.privacy.plan import CopyPlan
from embedder.runs.privacy.rounding import randomly_rounded, rough, rounded_size, rounding_steps

Arrays = TypeVar("Arrays", bound=ColumnArrays)
Facts = TypeVar("Facts", bound=ColumnFacts)


def _shown_levels(plan: CopyPlan, column: Column, measure: Measure) -> np.ndarray:
    """Mark the levels that the copy may name."""
    if (other := plan.run.embedded.get(measure.column)) is not None:
        return plan.shown.categories[other.name][[other.code_by_label[x] for x in measure.levels]]
    rows = column.blocks[measure].overall * plan.people.n_rows
    return np.asarray((plan.people.among(rows.round()) >= plan.min_rows) | (plan.min_rows == 1))


def _may_show(plan: CopyPlan, name: str) -> bool:
    is_input = name in plan.run.manifest.inputs
    is_chosen = plan.has(name) if is_input else plan.has_all_inputs or name == plan.run.target
    return is_chosen and (plan.min_rows == 1 or name not in plan.people.columns)


def with_shared_profile(
    plan: CopyPlan, column: Column, facts: Facts, arrays: Arrays, people: np.ndarray
) -> tuple[Facts, Arrays]:
    """Return the facts and arrays with only the measures and levels that are shown, rounded."""
    measures, positions, means = [], [], [np.empty((len(column), 0))]
    coarseness = max(1.0, plan.category_coarseness)
    for position, (measure, places) in enumerate(facts.feature_places.items()):
        if not _may_show(plan, measure.column):
            continue
        values, weights = arrays.profile[:, places], arrays.profile_weights[:, position]
        # Few of a category's people may have a value in this column.
        known = people * weights / np.maximum(arrays.profile_weights.max(axis=1), 1e-300)
        steps = plan.min_rows / np.maximum(known, 1)[:, None]
        if not measure.levels:
            steps = rounding_steps(np.array([1.0, measure.spread]), known[:, None], coarseness)
        elif (is_shown := _shown_levels(plan, column, measure)).any():
            values = values[:, is_shown]
            levels = tuple(np.array(measure.levels, object)[is_shown])
            measure = measure.model_copy(update={"levels": levels})
        else:
            continue
        if plan.rounds:
            values = steps * randomly_rounded(values / steps, np.ones(1))
            values = values.clip(0, 1) if measure.levels else values
        means.append(np.where((known < plan.min_rows - 0.5)[:, None], np.nan, values))
        measures.append(measure)
        positions.append(position)
    weights, per_weight = arrays.profile_weights[:, positions], arrays.cases_per_weight
    if plan.rounds:
        weights = rounded_size(weights, people[:, None], coarseness)
        per_weight = rounded_size(per_weight, people, coarseness)
    return facts.model_copy(update={"measures": tuple(measures)}), replace(
        arrays,
        profile=np.hstack(means).astype(np.float32),
        profile_weights=weights,
        cases_per_weight=per_weight,
    )


def shared_joint_map(plan: CopyPlan) -> tuple[JointMap | None, dict[str, np.ndarray]]:
    """Return the joint map without its hidden points, and its arrays."""
    joint, column = plan.run.manifest.joint, plan.run.joint
    if joint is None or column is None or not plan.has_all_inputs:
        return None, {}
    people = plan.people.among(column.counts)

    def is_shown(name: str, label: str) -> bool:
        other = plan.run.embedded.get(name)
        is_hidden = (
            other is not None and not plan.shown.categories[name][other.code_by_label[label]]
        )
        return _may_show(plan, name) and not is_hidden

    kept = np.flatnonzero((people >= plan.min_rows) & [is_shown(*point) for point in joint.points])
    if len(kept) < 3:
        return None, {}
    facts, arrays = with_shared_profile(plan, column, column.facts, column.arrays, people)
    if plan.rounds:
        counts = np.round(rounded_size(arrays.counts, people, 1.0))
        arrays = replace(
            arrays, counts=counts, vectors=rough(arrays.vectors), noise=rough(arrays.noise)
        )
    shown = replace(column, facts=facts, arrays=arrays).among(kept)
    points = tuple(joint.points[place] for place in kept)
    return JointMap(
        categories=shown.categories, points=points, facts=facts
    ), shown.arrays.to_stored(JOINT)
