"""Writes the report, or one map, as a single HTML file that works offline.

The functions here gather the facts, and the Jinja files in `templates/` lay them out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from embedder.analysis.attributes import category_table
from embedder.analysis.drivers import drivers_chart
from embedder.analysis.figure_text import number
from embedder.analysis.figures import figures_meaning
from embedder.analysis.headlines import number_sentence
from embedder.analysis.hierarchies import by_importance, first_map, idle_line
from embedder.analysis.map_findings import described_groups, findings_of
from embedder.analysis.map_text import describe_map
from embedder.analysis.profiles import main_output
from embedder.analysis.run_text import describe_run
from embedder.analysis.segments.profiles import segment_profiles
from embedder.analysis.segments.saved import as_saved
from embedder.analysis.segments.segmentation import Segmentation
from embedder.analysis.small_charts import curve
from embedder.analysis.statements import Group
from embedder.analysis.summary import reading_note, summary
from embedder.analysis.verdicts import Verdict
from embedder.exports.shared_copy import shared_copy, shared_state
from embedder.plots.charts.small import small_svg
from embedder.plots.scene import Scene, build_scene, quick_state, shown_meaning
from embedder.plots.viewer import assets
from embedder.plots.viewer.payload import browser_state, map_json
from embedder.plots.viewer.text import evidence
from embedder.runs import Column, StoredRun, TargetRun
from embedder.runs.map_state import MapState
from embedder.runs.stored_findings import SmallChart
from embedder.tables.roles.people import Person

HEIGHT = 420
WHAT_IT_HOLDS = (
    "The report holds no rows of the table. It holds the label, row count, means, vector, segments "
    "and look-up values of each category that it shows."
)
MAX_TSNE_CATEGORIES = 1_500


@dataclass(frozen=True)
class Section:
    """One map of the report, with its text and its table. `data` and `start` go to the script."""

    heading: str
    note: str
    verdict: Verdict
    finding: str
    groups: list[Group]
    remarks: list[str]
    table: pd.DataFrame
    data: str
    start: dict[str, Any]


def _readable_table(scene: Scene) -> pd.DataFrame:
    """Return the shown categories' figures as text: in their own order, or the largest first."""
    column, codes = scene.column, scene.shown
    if not column.categories.ordered:
        codes = codes[np.argsort(-column.counts[codes], kind="stable")]
    table = category_table(scene.run, column, scene.state.view, as_text=True).loc[codes]
    for name in table.select_dtypes("number"):
        table[name] = table[name].map("{:,}".format if name == "rows" else number, "ignore")
    return table.astype(object).fillna("")


def _map_section(run: StoredRun, state: MapState, heading: str, note: str) -> Section:
    scene = build_scene(run, state)
    column, subject = scene.column, scene.subject
    remarks = [figures_meaning(column)]
    if (left_out := run.manifest.left_out) and (n := left_out.n_categories.get(column.name)):
        remarks.append(f"Categories left out, to keep small groups private: {n:,}.")
    if len(scene.shown) < len(column):
        remarks.append(f"This view shows {len(scene.shown):,} of {len(column):,} categories.")
    return Section(
        heading=heading,
        note=note,
        verdict=describe_map(column, state.view).verdict,
        finding=" ".join(finding.text for finding in findings_of(subject, state.view)),
        groups=described_groups(subject, state.view),
        remarks=remarks,
        table=_readable_table(scene),
        data=map_json(scene),
        start={
            "state": browser_state(column, state),
            "options": {"layout": "full", "height": HEIGHT},
        },
    )


def _segments_section(run: StoredRun, name: str, segmentation: Segmentation) -> Section:
    """Return a map coloured by the saved segments of this name, with a profile of each."""
    state = segmentation.space.map_state(f"segments:{name}")
    section = _map_section(run, state, name, " ".join(segmentation.notes()))
    profiles = segment_profiles(run, segmentation) if len(segmentation.names) > 1 else []
    table = segmentation.table(details=True).drop(columns="sureness").loc[section.table.index]
    return replace(
        section,
        groups=[profile.described() for profile in profiles],
        table=table.sort_values("segment", kind="stable"),
    )


def _picture(chart: SmallChart) -> str:
    """Return a small chart as the address of an image."""
    return f"data:image/svg+xml,{quote(small_svg(chart))}"


def _render(template: str, run: StoredRun, **contents: Any) -> str:
    """Fill in a template with `contents`, and with what every page needs."""
    templates = Environment(
        loader=PackageLoader(__name__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(
        manifest=run.manifest,
        run_notes=run.notes,
        premise=describe_run(run).premise,
        score=describe_run(run).score,
        number_text=number,
        evidence=evidence,
        picture=_picture,
        files=assets.files(),
        import_map=assets.import_map(),
        **contents,
    )


def _mapped_columns(copy: StoredRun, columns: Sequence[str] | None) -> list[Column]:
    """Return the columns that get a map, in the chosen order or else by importance.

    Columns that are one to one share a map.
    """
    maps = by_importance(copy)
    if columns:
        codes = dict(copy.manifest.roles.labels)
        order = [codes.get(name, name).strip().casefold() for name in columns]
        maps.sort(key=lambda column: order.index(column.name.strip().casefold()))
        return maps
    first = first_map(copy)
    return [first, *(column for column in (*maps, copy.joint) if column and column is not first)]


def report_html(
    run: StoredRun,
    *,
    columns: Sequence[str] | None = None,
    title: str = "",
    notes: str | None = None,
    min_rows: int | None = None,
    person: Person = None,
    views: Sequence[str] | None = None,
    weights: bool = False,
) -> str:
    """Return the report on the run's shared copy.

    `notes` are by default the run's own, and `views` are by default all its saved views. `weights`
    adds a map of each column's learned weights.
    """
    copy = shared_copy(run, min_rows, columns, person)
    segments = [
        _segments_section(copy, saved.name, as_saved(saved, copy.column(saved.column)))
        for saved in copy.annotations.segmentations
    ]
    saved_views = [
        _map_section(copy, view.state, view.name, view.note)
        for view in copy.annotations.views
        if views is None or view.name in views
    ]
    usual = [
        _map_section(copy, quick_state(column, MAX_TSNE_CATEGORIES), column.name, "")
        for column in _mapped_columns(copy, columns)
    ]
    for column in _mapped_columns(copy, columns) if weights else ():
        if "weights" in column.views and len(column) > 2:
            state = quick_state(column, MAX_TSNE_CATEGORIES, "weights")
            usual.append(_map_section(copy, state, f"{column.name}: learned weights", ""))
    text, findings = describe_run(copy), summary(copy)
    best = build_scene(copy, quick_state(_mapped_columns(copy, columns)[0], MAX_TSNE_CATEGORIES))
    numbers = (
        sorted(copy.banded.values(), key=lambda c: -c.prominence)
        if isinstance(copy, TargetRun)
        else []
    )
    place = {
        section.heading: position
        for position, section in enumerate(usual, len(segments + saved_views) + 1)
    }
    return _render(
        "report.html",
        copy,
        title=title or text.title,
        notes=copy.annotations.notes if notes is None else notes,
        sections=segments + saved_views + usual,
        whole={
            "summary": [(finding, place.get(finding.claim.column.name)) for finding in findings],
            "silence": text.silence,
            "caveat": f"{text.caveat} {reading_note(copy, findings)}".strip(),
            "best": {
                "title": best.column.title,
                "verdict": describe_map(best.column, best.state.view).brief,
                "meaning": shown_meaning(best.column, best.state),
                "data": map_json(best, small=True),
                "start": {
                    "state": browser_state(best.column, best.state),
                    "options": {"layout": "small", "height": HEIGHT - 60},
                },
            },
            "drivers": drivers_chart(copy),
            "about_drivers": text.drivers,
            "numbers": [(number_sentence(c), curve(c, main_output(c))) for c in numbers],
            "idle": idle_line(copy),
            "scores": [row for row in text.score_rows if row[2] is not None],
            "settings": text.settings,
            "holds": WHAT_IT_HOLDS,
        },
    )


def map_html(
    run: StoredRun, state: MapState, min_rows: int | None = None, person: Person = None
) -> str:
    """Return a page with one map of the run's shared copy."""
    copy = shared_copy(run, min_rows, person=person)
    section = _map_section(copy, shared_state(state, copy), state.column, "")
    return _render("report.html", copy, title=copy.name, notes="", sections=[section], whole=None)


def cell_html(run: StoredRun, state: MapState) -> str:
    """Return the verdict and the map alone, with nothing hidden, for the owner's notebook."""
    section = _map_section(run, state, state.column, "")
    return _render("cell.html", run, title=state.column, section=section)
