"""Decides how a column opens: in which view, as a map or a ranking, and with which categories."""

import numpy as np

from embedder.analysis import verdicts
from embedder.analysis.cache import remembered
from embedder.analysis.groups import group_codes, lies_on_a_line
from embedder.runs import DEFAULT_VIEW, Column, TargetColumn, View
from embedder.stats.neighbours import replication

# Fewer categories make no picture.
MIN_POINTS = 4
# The numbers of the commonest categories to try, where the whole map cannot be relied on.
N_COMMONEST = (400, 200, 100, 50)


def is_line(column: Column, view: View) -> bool:
    """Return whether the categories differ in one figure alone, and fall into no groups by it.

    For the network that figure is the level of the target, which a ranking shows better.
    """
    vectors = column.vectors(view)[~column.rare]
    if not lies_on_a_line(vectors):
        return False
    if isinstance(column, TargetColumn) and view == "effect":
        pattern = column.vectors("pattern")[~column.rare]
        return bool(pattern.var(axis=0).sum() <= vectors.var(axis=0).sum() / 2)
    return not group_codes(column, view)


def makes_a_map(column: Column, view: View) -> bool:
    """Return whether the view is more than a line or noise, and other rows would keep its shape."""
    return (
        column.can_be_read(view)
        and np.sum(~column.rare) >= MIN_POINTS
        and not is_line(column, view)
        and (
            (column.replication(view) or 0) >= verdicts.ROUGHLY_STABLE
            or well_placed(column, view) is not None
        )
    )


def default_view(column: Column) -> View:
    """Return the learned embedding, unless it makes no map and the profile does."""
    first = column.resolved(DEFAULT_VIEW)
    if first == "profile" or "profile" not in column.views or makes_a_map(column, first):
        return first
    return "profile" if makes_a_map(column, "profile") else first


def is_ranked(column: Column, view: View) -> bool:
    """Return whether a ranking by the target says more than a line, two dots or noise would."""
    if not isinstance(column, TargetColumn) or view == "profile":
        return False
    if len(column) < 3 or (not column.is_readable and view != "weights"):
        return True
    placed = ~column.rare if np.sum(~column.rare) > 1 else slice(None)
    effect, pattern = (
        column.vectors(name)[placed].var(axis=0).sum() for name in ("effect", "pattern")
    )
    return bool(view == "effect" and pattern < verdicts.FLAT * effect)


def _commonest_kept(vectors: np.ndarray, noise: np.ndarray, order: np.ndarray) -> np.ndarray | None:
    for n in (n for n in N_COMMONEST if 2 * n <= len(order)):
        top, error = vectors[order[:n]], noise[order[:n]]
        kept = replication(top, np.array([top - error, top + error]), np.ones(n, bool))
        if (kept or 0) >= verdicts.WELL_PLACED:
            return order[:n]
    return None


def well_placed(column: Column, view: View) -> np.ndarray | None:
    """Return the codes of the commonest categories, if only their places can be relied on."""
    noise = column.noise(column.resolved(view))
    if noise is None or not column.can_be_read(view):
        return None
    if (column.replication(view) or 0) >= verdicts.ROUGHLY_STABLE:
        return None
    order = np.argsort(-column.cases, kind="stable")
    return remembered(_commonest_kept, column.vectors(view), noise, order[~column.rare[order]])
