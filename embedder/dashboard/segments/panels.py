"""The Segments page's panels: profiles, categories, saved segments, and saving and exporting."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from embedder.analysis.attributes import attributes, usual_label
from embedder.analysis.differences import Difference
from embedder.analysis.figures import figures_meaning
from embedder.analysis.profiles import main_output, profile
from embedder.analysis.segments.labels import find_codes
from embedder.analysis.segments.profiles import SegmentProfile, profile_table
from embedder.analysis.segments.saved import to_saved, with_saved, without_saved
from embedder.analysis.segments.segmentation import MAX_NAME_LENGTH, SURENESS_MEANING
from embedder.base.text import counted, listed
from embedder.dashboard.access import library
from embedder.dashboard.controls import edit_grid
from embedder.dashboard.downloads import offer_download, offer_table
from embedder.dashboard.maps.panels import figure_format, show_chart
from embedder.dashboard.runs import may_edit, run_titles
from embedder.dashboard.segments.board import Board, Step, board_state, edit, opened, start_afresh
from embedder.dashboard.segments.choosing import selected
from embedder.dashboard.state import State, callback, control
from embedder.dashboard.text import SEGMENT_CONTROLS, md, showing_errors
from embedder.dashboard.undo import change_run
from embedder.exports import segment_files
from embedder.exports.file_names import file_name
from embedder.exports.segment_files import DIALECTS
from embedder.exports.spreadsheet import marked_csv_bytes
from embedder.network.encoding.categories import unused_name
from embedder.plots.charts.contrasts import difference_figure
from embedder.runs import DEFAULT_VIEW, StoredRun, TargetColumn
from embedder.runs.annotations import Annotations, SavedSegments
from embedder.runs.column import MIN_CELL_ROWS

N_CHARTS = 3
FORMATS = {
    "Excel": "Members with their sureness, profiles and notes. Labels such as 007 stay exact.",
    "CSV": "Each category's rows, segment and name.",
    "SQL": "Creates one table, and fills it with each category's rows, segment and name.",
}
# The segments to save, and the stored ones of the same name, until the visitor chooses.
_CONFLICT: State[tuple[SavedSegments, SavedSegments] | None] = State(
    "conflict", lambda: None, "tab"
)


def side_by_side(contrast: Difference, names: tuple[str, str]) -> None:
    """Draw a chart for each of the columns across which the two sides differ most."""
    column = contrast.sides.column
    options = {across.breakdown.column: across for across in contrast.across}
    shown = list(options)
    if len(options) > N_CHARTS:
        shown = st.multiselect("Across", shown, shown[:N_CHARTS], max_selections=N_CHARTS)
    if not shown:
        return
    for position, (place, name) in enumerate(zip(st.columns(len(shown)), shown, strict=True)):
        shares = column.family.is_share
        chart = difference_figure(options[name], names, contrast.outcome, shares=shares)
        with place:
            show_chart(column, chart, "across", f"across-{position}")
    st.caption(f"Actual figures leave out cells of a category with under {MIN_CELL_ROWS} rows.")


def segment_picker(run: StoredRun, board: Board, label: str) -> None:
    """Draw a choice of segment. All such pickers on the page show the same one."""
    names = board.step.segmentation.names

    def pick(name: str) -> None:
        board_state(run).change(picked=names.index(name))

    st.selectbox(label, names, **control(label, names[board.segment], pick))


def profiles_panel(run: StoredRun, board: Board, profiles: list[SegmentProfile]) -> None:
    column = board.step.segmentation.column
    table = profile_table(profiles, as_text=True)
    table = table.loc[:, ~table.isin(["", 0]).all()]
    st.table(
        table.map(lambda cell: md(cell) if isinstance(cell, str) else f"{cell:,}"), hide_index=True
    )
    st.caption(md(figures_meaning(column, with_subject=True)))
    if len(profiles) > 1 and (difference := profiles[board.segment].contrast.difference):
        segment_picker(run, board, "Set against the rest")
        side_by_side(difference, ("Segment", "The rest"))


def categories_panel(run: StoredRun, board: Board) -> None:
    segmentation = board.step.segmentation
    column = segmentation.column
    table = (
        segmentation.table(details=True).drop(columns="segment").rename(columns={"name": "segment"})
    )
    formats: dict[str, Any] = {}
    if isinstance(column, TargetColumn):
        table.insert(2, "actual", profile(column, main_output(column)).actual)
        formats["actual"] = figure_format(column)
    if (key := usual_label(run, column)) != "none":
        names = attributes(run, column, DEFAULT_VIEW, key.__eq__)[key]
        table.insert(1, unused_name(str(names.name), table), names)
    codes = find_codes(column, selected(segmentation.space))[0]
    scope = "the selected categories" if codes else "every category"
    st.caption(f"This lists {scope}. Double-click a segment to move one. {SURENESS_MEANING}")

    def move(label: str, name: str) -> None:
        code, now = column.code(label), board_state(run).get().step.segmentation
        if name in now.names and now.names[now.groups[code]] != name:
            edit(run, "the move", lambda latest: latest.moved([code], latest.names.index(name)))

    formats |= {
        "segment": st.column_config.SelectboxColumn(options=segmentation.names, required=True),
        "sureness": st.column_config.NumberColumn(format="percent"),
        "rows": st.column_config.NumberColumn(format="localized"),
    }
    shown: pd.DataFrame = table.iloc[codes].reset_index(drop=True) if codes else table
    edit_grid("members", shown, "segment", move, column_config=formats, placeholder="")


def _names(annotations: Annotations) -> list[str]:
    return [kept.name for kept in annotations.segmentations]


def _save(run: StoredRun, kept: SavedSegments, may_replace: SavedSegments | None = None) -> None:
    """Save the segments and close the dialog, unless that would replace an unseen version.

    The check runs under the library's lock, so no other save can come between it and the write.
    """
    state = board_state(run)
    board = state.get()
    _CONFLICT.take()

    def change(now: Annotations) -> dict[str, Any]:
        changed = with_saved(now, kept)
        for stored in now.segmentations:
            is_known = stored in (kept, may_replace) or board.has_shown(stored)
            if stored.name == kept.name and not is_known:
                _CONFLICT.set((kept, stored))
                return {}
        return dict(changed)

    change_run(
        run.id,
        change,
        lambda old: f"{'Replaced' if kept.name in _names(old) else 'Saved'} {kept.name}.",
    )
    if _CONFLICT.get() is None:
        state.update(lambda now: now.saved_as(kept))
        st.rerun()
    st.rerun(scope="fragment")


def _ask_about_conflict(run: StoredRun, kept: SavedSegments, stored: SavedSegments) -> None:
    st.warning(
        f"Another version of **{md(kept.name)}** has been saved, which you have not opened here. "
        f"It has {counted(len(stored.names), 'segment')}: {md(listed(stored.names, 3))}.",
        icon=":material/warning:",
    )
    taken = _names(library().load(run.id).annotations)
    other_name = unused_name(kept.name[: MAX_NAME_LENGTH - len(" 999")], taken)
    st.markdown(f"Keep both, with yours as **{md(other_name)}**, or replace it with yours?")
    with st.container(horizontal=True):
        if st.button("Keep both", type="primary"):
            _save(run, kept.model_copy(update={"name": other_name}))
        if st.button("Replace it"):
            _save(run, kept, may_replace=stored)
        if st.button("Cancel"):
            st.rerun()


@st.dialog("Save the segments")
def _save_dialog(run: StoredRun, step: Step) -> None:
    if conflict := _CONFLICT.get():
        with showing_errors():
            _ask_about_conflict(run, *conflict)
        return
    with st.form("save-segments", border=False), showing_errors():
        usual = unused_name(f"{step.segmentation.column.name} segments", _names(run.annotations))
        name = st.text_input(
            "Name these segments", step.name or usual[-MAX_NAME_LENGTH:], max_chars=MAX_NAME_LENGTH
        )
        st.caption("They will colour the run's maps, go into its report and its download.")
        if st.form_submit_button("Save the segments", type="primary"):
            _save(run, to_saved(step.segmentation, name))


def _export_form(run: StoredRun, step: Step) -> None:
    segmentation = step.segmentation
    form = st.segmented_control("Format", list(FORMATS), default="Excel", required=True)
    st.caption(FORMATS[form], width=320)
    if form == "SQL":
        dialect = st.selectbox("Database", list(DIALECTS), format_func=DIALECTS.__getitem__)
        usual = segment_files.usual_table_name(segmentation.column)
        table = st.text_input(SEGMENT_CONTROLS["table"], usual).strip()
        suffix, make = "sql", partial(segment_files.segments_sql, segmentation, dialect, table)
    elif form == "CSV":
        suffix, make = "csv", partial(marked_csv_bytes, segmentation.table())
    else:
        suffix, make = "xlsx", partial(segment_files.segments_workbook, run, segmentation)
    name = f"{file_name(step.name or f'{segmentation.column.name} segments')}.{suffix}"
    offer_download(f"Download {md(name)}", name, make, "segments", type="primary")


def keeping_buttons(run: StoredRun, step: Step) -> None:
    """Draw the Save and Export buttons."""
    label, icon = ("Saved", "check") if step.is_saved_in(run) else ("Save", "save")
    if may_edit(run.id) and st.button(label, icon=f":material/{icon}:", key="save"):
        _CONFLICT.take()
        _save_dialog(run, step)
    with st.popover("Export", icon=":material/download:", type="primary", key="export"):
        _export_form(run, step)


def _show_saved(run: StoredRun, kept: SavedSegments, *, is_own: bool) -> None:
    def without(now: Annotations) -> dict[str, Any]:
        return dict(without_saved(now, kept.name))

    description = f"{counted(len(kept.names), 'segment')} of {kept.column}, by {kept.view}"
    st.markdown(f"**{md(kept.name)}**: {md(description)}", width="content")
    take = callback(start_afresh, run, lambda _: opened(run, kept, is_from_another_run=not is_own))
    st.button("Open" if is_own else "Apply to this run", f"open-{kept.name}", on_click=take)
    if is_own and may_edit(run.id):
        remove = callback(change_run, run.id, without, f"Removed the saved {kept.name}.")
        st.button("Remove", f"remove-{kept.name}", on_click=remove)


def saved_panel(run: StoredRun, step: Step) -> None:
    """List the segments saved in this run or another, with buttons to open or remove them."""
    titles = run_titles()
    if applied := step.applied:
        st.markdown(f"**{md(applied.summary)}**")
        if len(applied.moves):
            st.dataframe(applied.moves, hide_index=True, placeholder="")
            offer_table(applied.moves, f"{step.name} moves", "Download who moved")
    source = st.selectbox(
        "Segments saved in",
        [run.id, *(other for other in titles if other != run.id)],
        format_func=lambda other: "This run" if other == run.id else titles[other],
        help="Choose an earlier run to carry its segments and their names over to this one.",
        key=f"source-{run.id}",
    )
    names = {name.casefold() for name in run.columns}
    every = library().load(source).annotations.segmentations
    usable = [
        k for k in every if k.column.casefold() in names and k.view in step.segmentation.space.views
    ]
    if not usable:
        st.caption("None yet for this run's columns. Make some, and press Save.")
    for kept in usable:
        with st.container(horizontal=True, vertical_alignment="center"):
            _show_saved(run, kept, is_own=source == run.id)
