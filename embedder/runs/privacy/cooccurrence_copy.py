"""Builds the shared copy of a run that has no target."""

from dataclasses import replace

import numpy as np

from embedder.runs import DEFAULT_VIEW, CooccurrenceColumn, CooccurrenceRun
from embedder.runs.arrays import CooccurrenceArrays
from embedder.runs.cooccurrence.correspondence import CrossTable, profile_vectors
from embedder.runs.manifest import CooccurrenceFacts, CooccurrenceManifest
from embedder.runs.privacy.columns import shared_column, without_hidden_cells
from embedder.runs.privacy.manifest import shared_fields, shared_inputs
from embedder.runs.privacy.plan import CopyPlan
from embedder.stats.neighbours import n_neighbours, shared_neighbours


def _with_shared_partners(
    plan: CopyPlan, column: CooccurrenceColumn, arrays: CooccurrenceArrays
) -> CooccurrenceArrays:
    """Hide the pairs of items whose counts of baskets rest on too few people.

    The baskets that hold both items are a cell, and so are those that hold only one of the two. The
    people in these cells were not counted, so they are estimated from each item's people per
    basket.
    """
    if not len(column):
        return arrays
    per_basket = plan.people.in_categories[column.name] / np.maximum(column.cases, 1)
    codes, both = np.nan_to_num(arrays.partners).astype(int), arrays.partner_baskets
    cells = np.array([both, arrays.baskets[:, None] - both, arrays.baskets[codes] - both])
    partners = plan.new_codes(column.name)[codes]
    people = cells * np.minimum(per_basket[:, None], per_basket[codes])
    is_shown = ((people >= plan.min_rows) | (cells == 0) | (plan.min_rows == 1)).all(
        axis=0
    ) & np.isfinite(partners)
    alone = arrays.baskets - arrays.baskets_with_others
    return replace(
        arrays,
        partners=np.where(is_shown, partners, np.nan),
        partner_baskets=np.where(is_shown, both, np.nan),
        baskets_with_others=arrays.baskets_with_others + alone * (alone < plan.min_rows),
    )


def _imputed_tables(
    column: CooccurrenceColumn, arrays: CooccurrenceArrays, kept: np.ndarray
) -> list[CrossTable]:
    """Return the cross-tables of the `kept` categories, with their hidden cells imputed.

    Each category's hidden rows are spread over its hidden cells as the whole table's rows are.
    """
    tables = []
    for breakdown in column.facts.breakdowns:
        shown = arrays.cell_rows[kept, column.facts.level_places[breakdown.column]]
        counts, rows = column.counts[kept], np.nan_to_num(shown)
        # The levels' shares must not rest on hidden cells either.
        rest = counts - rows.sum(axis=1)
        evenly = np.isnan(shown) * (rest / np.maximum(np.isnan(shown).sum(axis=1), 1))[:, None]
        shares = np.maximum((rows + evenly).sum(axis=0), 1) / counts.sum()
        open_shares = np.isnan(shown) * shares
        rows = rows + open_shares * (rest / np.maximum(open_shares.sum(axis=1), 1e-12))[:, None]
        tables.append(CrossTable(rows, shares, bool(breakdown.spans), breakdown.design_effect))
    return tables


def _with_recomputed_vectors(
    plan: CopyPlan, column: CooccurrenceColumn, arrays: CooccurrenceArrays
) -> tuple[CooccurrenceFacts, CooccurrenceArrays]:
    """Compute the vectors again from the cells that are shown.

    The run's vectors are sums over cells, and would give the hidden ones back. The replication
    score is lowered to allow for what the map loses by this.
    """
    kept, facts = plan.shown.categories[column.name], column.facts
    if plan.min_rows == 1 or not facts.breakdowns or not kept.any():
        return facts, arrays
    rng = np.random.default_rng(0)
    recomputed = profile_vectors(_imputed_tables(column, arrays, kept), column.counts[kept], rng)
    vectors, noise = np.zeros((2, len(column), recomputed[0].shape[1]), np.float32)
    vectors[kept], noise[kept] = recomputed
    placed, share = kept & ~column.rare, None
    if (whole := facts.replication[DEFAULT_VIEW]) is not None and placed.sum() > 2:
        k = n_neighbours(int(placed.sum()))
        share = min(whole, shared_neighbours(column.arrays.vectors[placed], vectors[placed], k))
    changed = {"n_axes": vectors.shape[1], "replication": {DEFAULT_VIEW: share}}
    return facts.model_copy(update=changed), replace(arrays, vectors=vectors, noise=noise)


def copy_of_cooccurrence_run(run: CooccurrenceRun, plan: CopyPlan) -> CooccurrenceRun:
    """Build the copy that `plan` describes, as yet without annotations or findings."""
    stored: dict[str, np.ndarray] = {}
    all_facts: list[CooccurrenceFacts] = []
    for position, categories in enumerate(run.manifest.encoder.categorical):
        if categories.name in plan.inputs:
            column = run.column_at(position)
            arrays = without_hidden_cells(plan, column, column.arrays)
            arrays = _with_shared_partners(plan, column, arrays)
            facts, arrays = _with_recomputed_vectors(plan, column, arrays)
            facts, arrays = shared_column(plan, column, facts, arrays)
            stored |= arrays.to_stored(len(all_facts))
            all_facts.append(facts)
    manifest = CooccurrenceManifest(
        **shared_fields(
            plan, shared_inputs(plan), None if plan.has_all_inputs else "chosen columns"
        ),
        columns=tuple(all_facts),
        n_baskets=run.manifest.n_baskets,
    )
    return CooccurrenceRun(manifest, stored, kept=plan.shown.categories)
