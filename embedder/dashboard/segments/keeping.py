"""Saving segments, exporting them, and opening saved ones of this run or an earlier one."""

from functools import partial

import streamlit as st

from embedder.dashboard.access import library
from embedder.dashboard.downloads import download_table
from embedder.dashboard.runs import load_run, may_edit, run_titles
from embedder.dashboard.segments.board import Board
from embedder.dashboard.text import SEGMENT_CONTROLS, md, showing_errors
from embedder.dashboard.undo import offer_undo
from embedder.outputs import segment_files
from embedder.outputs.names import file_name
from embedder.outputs.spreadsheet import marked_csv_bytes
from embedder.outputs.sql import DIALECTS
from embedder.phrases import counted
from embedder.run.annotations import SavedSegments
from embedder.segments.saved import to_saved, with_saved, without_saved
from embedder.segments.segmentation import MAX_NAME_LENGTH

FORMATS = {
    "Excel": "Members with their sureness, profiles and notes. Labels such as 007 stay exact.",
    "CSV": "Each category's rows, segment and name.",
    "SQL": "Creates one table, and fills it with each category's rows, segment and name.",
}


def _keep(run_id: str, kept: SavedSegments) -> None:
    library().annotate(run_id, lambda now: with_saved(now, kept))


def _save_dialog(board: Board) -> None:
    run, step = board.run, board.step
    with st.form("save-segments", border=False), showing_errors():
        usual = step.name or f"{step.found.column.name} segments"[-MAX_NAME_LENGTH:]
        name = st.text_input("Name these segments", usual, max_chars=MAX_NAME_LENGTH)
        st.caption("They will colour the run's maps, go into its report and its download.")
        if st.form_submit_button("Save the segments", type="primary"):
            kept = to_saved(step.found, name)
            before = load_run(run.id).annotations.segmentations
            _keep(run.id, kept)
            for old in (old for old in before if old.name == kept.name and old != kept):
                offer_undo(f"Replaced the saved {old.name}.", partial(_keep, run.id, old))
            board.call(kept.name)
            st.rerun()


def _export_dialog(board: Board) -> None:
    found = board.step.found
    form = st.segmented_control("Format", list(FORMATS), default="Excel", required=True)
    st.caption(FORMATS[form])
    with showing_errors():
        if form == "SQL":
            dialect = st.selectbox("Database", list(DIALECTS), format_func=DIALECTS.__getitem__)
            usual = segment_files.usual_table_name(found.column)
            table = st.text_input(SEGMENT_CONTROLS["table"], usual).strip()
            suffix, data = "sql", segment_files.segments_sql(found, dialect, table)
        elif form == "CSV":
            suffix, data = "csv", marked_csv_bytes(found.table())
        else:
            suffix, data = "xlsx", segment_files.segments_workbook(board.run, found)
        name = f"{file_name(board.step.name or f'{found.column.name} segments')}.{suffix}"
        st.download_button(
            f"Download {md(name)}",
            data,
            name,
            type="primary",
            icon=":material/download:",
            on_click="ignore",
        )


def _is_saved(board: Board) -> bool:
    step = board.step
    known = [own for own in board.run.annotations.segmentations if own.name == step.name]
    return bool(known) and known[0] == to_saved(step.found, step.name)


def keeping_buttons(board: Board) -> None:
    """Each opens a dialog, so that it takes the segments as they are after the last edit."""
    if may_edit(board.run.id):
        is_saved = _is_saved(board)
        label, icon = ("Saved", "check") if is_saved else ("Save", "save")
        if st.button(label, icon=f":material/{icon}:", key="save"):
            st.dialog("Save the segments")(_save_dialog)(board)
    if st.button("Export", icon=":material/download:", type="primary"):
        st.dialog("Export the segments")(_export_dialog)(board)


def _remove(run_id: str, kept: SavedSegments) -> None:
    with showing_errors():
        library().annotate(run_id, lambda now: without_saved(now, kept.name))
        offer_undo(f"Removed the saved {kept.name}.", partial(_keep, run_id, kept))


def saved_panel(board: Board) -> None:
    run, titles = board.run, run_titles()
    if applied := board.step.applied:
        st.markdown(f"**{md(applied.summary)}**")
        if len(applied.moves):
            st.dataframe(applied.moves, hide_index=True, placeholder="")
            download_table(applied.moves, f"{board.step.name} moves", "Download who moved")
    ids = [run.id, *(other for other in titles if other != run.id)]
    source = st.selectbox(
        "Segments saved in",
        ids,
        format_func=lambda other: "This run" if other == run.id else titles[other],
        help="Choose an earlier run to carry its segments and their names over to this one.",
        key=f"source-{run.id}",
    )
    is_own, names = source == run.id, {name.casefold() for name in run.columns}
    every = (run if is_own else load_run(source)).annotations.segmentations
    usable = [kept for kept in every if kept.column.casefold() in names]
    if not usable:
        st.caption("None yet for this run's columns. Make some, and press Save.")
    for at, kept in enumerate(usable):
        with st.container(horizontal=True, vertical_alignment="center"):
            about = f"{counted(len(kept.names), 'segment')} of {kept.column}, by {kept.view}"
            st.markdown(f"**{md(kept.name)}**: {md(about)}", width="content")
            take = partial(board.open, kept, is_from_another_run=not is_own)
            st.button("Open" if is_own else "Apply to this run", f"open-{at}", on_click=take)
            if is_own and may_edit(run.id):
                st.button("Remove", f"remove-{at}", on_click=_remove, args=(run.id, kept))
