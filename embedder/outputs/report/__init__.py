"""A report, or one map, as a single HTML file that asks the network for nothing."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from embedder.analysis.findings import by_importance
from embedder.analysis.scene import quick_state
from embedder.analysis.trimming import without_small_categories
from embedder.analysis.verdicts import score_sentence
from embedder.errors import EmbedderError
from embedder.outputs.report.method import score_rows, setting_rows
from embedder.outputs.report.sections import map_section
from embedder.run import StoredRun
from embedder.run.map_state import MapState

WHAT_IT_HOLDS = (
    "The report holds no rows of the table. It does hold each category's label, row count, mean "
    "target, vector and look-up values, and the mean of a category of one row is that row's value."
)
MAX_TSNE_CATEGORIES = 1_500


def _page(run: StoredRun, **contents: Any) -> str:
    templates = Environment(
        loader=PackageLoader(__name__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        manifest=run.manifest, score=score_sentence(run), plotly=get_plotlyjs(), **contents
    )


def report_html(
    run: StoredRun,
    *,
    columns: Sequence[str] | None = None,
    title: str = "",
    notes: str = "",
    min_rows: int = 0,
    views: Sequence[str] | None = None,
) -> str:
    """`views` names saved views; by default, all those of the chosen columns go in."""
    names = [run.column(name).name for name in columns or [c.name for c in by_importance(run)]]
    shown = without_small_categories(run, min_rows)
    left_out = {name: len(run.embedded[name]) - len(shown.embedded[name]) for name in run.columns}
    drawn = [name for name in names if len(shown.embedded[name])]
    if not drawn:
        most = max(run.embedded[name].counts.max() for name in names)
        raise EmbedderError(
            f"No category has {min_rows:,} rows; the largest has {most:,}. Choose a lower count."
        )
    saved = [
        map_section(shown, view.state, view.name, view.note, left_out[view.state.column])
        for view in run.annotations.views
        if (view.state.column in names if views is None else view.name in views)
        and len(shown.embedded.get(view.state.column, ()))
    ]
    usual = [
        map_section(
            shown, quick_state(shown.embedded[name], MAX_TSNE_CATEGORIES), name, "", left_out[name]
        )
        for name in drawn
    ]
    return _page(
        run,
        title=title or run.name,
        notes=notes or run.annotations.notes,
        sections=saved + usual,
        whole={
            "scores": score_rows(run),
            "settings": setting_rows(run),
            "holds": WHAT_IT_HOLDS,
            "min_rows": min_rows,
            "empty": [name for name in names if name not in drawn],
        },
    )


def map_html(run: StoredRun, state: MapState, title: str = "") -> str:
    section = map_section(run, state, state.column, "", 0)
    return _page(run, title=title or run.name, notes="", sections=[section], whole=None)
