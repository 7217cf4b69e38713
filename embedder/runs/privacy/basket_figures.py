"""Hides the pairs of items that rest on too few people, in the shared copy of baskets."""

from dataclasses import replace

import numpy as np

from embedder.runs import BasketColumn
from embedder.runs.arrays import ColumnArrays
from embedder.runs.privacy.plan import CopyPlan


def with_shared_partners(
    plan: CopyPlan, column: BasketColumn, arrays: ColumnArrays
) -> ColumnArrays:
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
