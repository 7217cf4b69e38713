"""Builds the shared copy of a run that has no target."""

from dataclasses import replace
from typing import Literal

import numpy as np

from embedder.runs import BasketColumn, StoredRun
from embedder.runs.facts import ColumnFacts
from embedder.runs.manifest import Manifest
from embedder.runs.privacy.basket_figures import with_shared_partners
from embedder.runs.privacy.columns import shared_column, without_hidden_cells
from embedder.runs.privacy.manifest import shared_fields, shared_inputs
from embedder.runs.privacy.plan import CopyPlan
from embedder.runs.privacy.profile_figures import shared_joint_map


def copy_without_target(run: StoredRun, plan: CopyPlan) -> StoredRun:
    """Build the copy that `plan` describes, as yet without annotations or findings."""
    joint, stored = shared_joint_map(plan)
    all_facts: list[ColumnFacts] = []
    for position, categories in enumerate(run.manifest.encoder.categorical):
        if categories.name in plan.inputs:
            column = run.column_at(position)
            facts, arrays = column.facts, without_hidden_cells(plan, column, column.arrays)
            if isinstance(column, BasketColumn):
                arrays = with_shared_partners(plan, column, arrays)
            elif plan.min_rows > 1:
                # Vectors that are sums over cells would give the hidden ones back.
                facts, none = facts.model_copy(update={"n_axes": 0}), np.empty((len(column), 0))
                arrays = replace(arrays, vectors=none, noise=none)
            facts, arrays = shared_column(plan, column, facts, arrays)
            stored |= arrays.to_stored(len(all_facts))
            all_facts.append(facts)
    no_model: Literal["chosen columns"] | None = None if plan.has_all_inputs else "chosen columns"
    manifest = Manifest(
        **shared_fields(plan, shared_inputs(plan), no_model),
        columns=tuple(all_facts),
        joint=joint,
        n_baskets=run.manifest.n_baskets,
    )
    return StoredRun(manifest, stored, kept=plan.shown.categories)
