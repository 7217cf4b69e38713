"""A report, or one map, as a single HTML file that asks the network for nothing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from embedder.analysis.findings import by_importance
from embedder.analysis.trimming import without_small_categories
from embedder.analysis.verdicts import score_sentence
from embedder.errors import EmbedderError
from embedder.maps.scene import codes_of, quick_state
from embedder.outputs.report.method import score_rows, setting_rows
from embedder.outputs.report.sections import map_section, segments_section
from embedder.run import StoredRun
from embedder.run.map_state import MapState
from embedder.segments.saved import as_saved, to_saved
from embedder.viewer import assets

WHAT_IT_HOLDS = (
    "The report holds no rows of the table. It does hold each category's label, row count, means, "
    "vector, segments and look-up values, and the mean of a category of one row is that row's "
    "value."
)
MAX_TSNE_CATEGORIES = 1_500


def _page(template: str, run: StoredRun, **contents: Any) -> str:
    templates = Environment(
        loader=PackageLoader(__name__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(
        manifest=run.manifest,
        score=score_sentence(run),
        files=assets.files(),
        import_map=assets.import_map(),
        **contents,
    )


def _names_of(run: StoredRun, name: str) -> set[str]:
    return {run.column(name).name, *run.column(name).facts.same_as}


def _one_name_a_map(run: StoredRun, names: Sequence[str]) -> list[str]:
    found: list[str] = []
    for name in names:
        if not _names_of(run, name).intersection(found):
            found.append(run.column(name).name)
    return found


def _has_categories(run: StoredRun, state: MapState) -> bool:
    column = run.column(state.column)
    return bool(len(codes_of(column, state.isolated)) if state.isolated else len(column))


def report_html(
    run: StoredRun,
    *,
    columns: Sequence[str] | None = None,
    title: str = "",
    notes: str | None = None,
    min_rows: int = 0,
    views: Sequence[str] | None = None,
) -> str:
    """`notes` are by default the run's own. `views` names saved views, by default all; only those
    of the chosen columns go in."""
    names = _one_name_a_map(run, columns or [c.name for c in by_importance(run)])
    shown = without_small_categories(run, min_rows)
    left_out = {name: len(run.embedded[name]) - len(shown.embedded[name]) for name in run.columns}
    drawn = [name for name in names if len(shown.embedded[name])]
    if not drawn:
        most = max(run.embedded[name].counts.max() for name in names)
        raise EmbedderError(
            f"No category has {min_rows:,} rows; the largest has {most:,}. Choose a lower count."
        )
    covered = set().union(*(_names_of(run, name) for name in names))
    segmented = {
        kept.name: as_saved(kept, shown.column(kept.column))
        for kept in run.annotations.segmentations
        if kept.column in covered and len(shown.column(kept.column))
    }
    # A segment of small categories alone must go with them, since its name may hold their mean.
    left = tuple(to_saved(found, name) for name, found in segmented.items())
    shown = replace(shown, annotations=shown.annotations.model_copy(update={"segmentations": left}))
    chosen = [
        view
        for view in run.annotations.views
        if view.state.column in covered and (views is None or view.name in views)
    ]
    saved = [
        map_section(shown, view.state, view.name, view.note, left_out[view.state.column])
        for view in chosen
        if _has_categories(shown, view.state)
    ]
    segments = [
        segments_section(shown, name, found, left_out[found.column.name])
        for name, found in segmented.items()
    ]
    usual = [
        map_section(
            shown, quick_state(shown.embedded[name], MAX_TSNE_CATEGORIES), name, "", left_out[name]
        )
        for name in drawn
    ]
    return _page(
        "report.html",
        run,
        title=title or run.name,
        notes=run.annotations.notes if notes is None else notes,
        sections=segments + saved + usual,
        whole={
            "scores": score_rows(run),
            "settings": setting_rows(run),
            "holds": WHAT_IT_HOLDS,
            "min_rows": min_rows,
            "empty": [name for name in names if name not in drawn],
            "empty_views": [view.name for view in chosen if not _has_categories(shown, view.state)],
        },
    )


def map_html(run: StoredRun, state: MapState, *, bare: bool = False) -> str:
    """`bare` leaves only the verdict and the map, for a frame inside another page."""
    section = map_section(run, state, state.column, "", 0)
    if bare:
        return _page("cell.html", run, title=state.column, section=section)
    return _page("report.html", run, title=run.name, notes="", sections=[section], whole=None)
