"""Segments and matches of one column, as both `Run` and the command line offer them."""

from collections.abc import Iterable, Sequence

from pandas.api.types import is_list_like

from embedder.analysis.segments import matching, saved
from embedder.analysis.segments.segmentation import Segmentation, segment
from embedder.analysis.segments.space import space_of
from embedder.errors import EmbedderError
from embedder.runs import StoredRun


def segment_column(
    run: StoredRun,
    column: str,
    count: int | None,
    view: str | None,
    *,
    min_size: int | None,
    use: str | None,
    source: StoredRun | None,
    class_: str | None,
    using: str | Sequence[str],
) -> tuple[Segmentation, saved.Applied | None]:
    """Make new segments of a column, or apply those that `source` or the run has saved as `use`.

    The second value says which categories moved between saved segments. It is None for new ones.
    """
    chosen = run.column(column).of_class(class_)
    if use is None and source is None:
        space = space_of(chosen, view or "effect", using)
        return segment(space, count, 1 if min_size is None else min_size), None
    if use is None or using or (count, view, min_size) != (None,) * 3:
        raise EmbedderError("Saved segments are named by `use`, with no count, view or size.")
    applied = saved.apply(saved.saved_named(source or run, use), chosen)
    return applied.segmentation, applied


def match_categories(
    run: StoredRun,
    column: str,
    categories: str | Iterable[object],
    count: int,
    view: str,
    *,
    same: str | None,
    once: bool,
    exclude: str | Iterable[object],
    using: str | Sequence[str],
) -> matching.Matches:
    """Find `count` controls for each test category. A single label counts as a list of one."""
    tests, excluded = (x if is_list_like(x) else [x] for x in (categories, exclude))
    space = space_of(run.column(column), view, using)
    return matching.match(run, space, tests, count, same=same, once=once, exclude=excluded)
