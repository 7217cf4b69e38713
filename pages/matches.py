"""The Matches page finds similar categories to serve as controls for test categories."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from embedder.analysis.differences import compared
from embedder.analysis.segments.labels import labels_in_file, pasted_labels
from embedder.analysis.segments.matching import (
    DEFAULT_COUNT,
    Matches,
    match,
    meaning,
    shared_values,
)
from embedder.analysis.segments.space import Space, space_of
from embedder.dashboard.controls import file_chooser
from embedder.dashboard.downloads import offer_download
from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.maps.panels import figure_format
from embedder.dashboard.maps.view import show_findings
from embedder.dashboard.runs import current_run
from embedder.dashboard.segments.choosing import (
    choose_space,
    select_none,
    selected,
    show_coloured_map,
    usual_column,
)
from embedder.dashboard.segments.panels import side_by_side
from embedder.dashboard.setup.draft import Upload
from embedder.dashboard.state import State, callback, control
from embedder.dashboard.text import SEGMENT_CONTROLS, md, show_notes, showing_errors
from embedder.exports.file_names import file_name
from embedder.exports.segment_files import matches_workbook
from embedder.exports.spreadsheet import marked_csv_bytes
from embedder.runs import TargetColumn
from embedder.tables.reading import read_table

MAX_CONTROLS = 100
MAX_LIST_MB = 5


@dataclass(frozen=True)
class Question:
    """The test categories of one column, and the options for matching them."""

    view: str = "effect"
    using: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    count: int = DEFAULT_COUNT
    same: str | None = None
    once: bool = False
    exclude: tuple[str, ...] = ()


def question(name: str) -> State[Question]:
    """Return a column's own choices, so that a look at another column loses no list."""
    return State(f"matches of {name}", Question, "run")


def choose(other: Space) -> None:
    column_name.set(other.column.name)
    question(other.column.name).change(view=other.view, using=other.using)


def option_controls() -> None:
    choose_space(run, space, choose)
    st.number_input("Controls for each", 1, MAX_CONTROLS, width=140, **state.field("count"))
    st.selectbox(
        SEGMENT_CONTROLS["same"],
        shareable,
        None,
        placeholder="Nothing",
        help="A look-up, saved segments, or another column. Add a look-up on the Maps page.",
        width=200,
        **state.field("same"),
    )
    st.toggle(SEGMENT_CONTROLS["once"], **state.field("once"))


def list_box(name: str, label: str, height: int) -> None:
    """Draw a text box for the labels in the field `name` of the question."""

    def write(text: str) -> None:
        state.change(**{name: pasted_labels(column, text)})

    st.text_area(
        label,
        height=height,
        placeholder=f"One to a line, or with commas: {', '.join(column.labels[:2])}",
        **control(name, "\n".join(getattr(asked, name)), write),
    )


def add_lassoed() -> None:
    state.change(tests=tuple(dict.fromkeys([*state.get().tests, *selected(space)])))
    select_none(space)


def read_list(upload: Upload) -> None:
    table = read_table(upload.data, name=upload.name, header_row=0)
    state.change(tests=labels_in_file(column, table))
    file_notes.set(list(table.notes))


def list_controls() -> None:
    list_box("tests", "Test categories", 100)
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Find controls", type="primary")
        n_lassoed, n_barred = len(selected(space)), len(asked.exclude)
        label = f"Add {n_lassoed:,} lassoed" if n_lassoed else "Add lassoed"
        st.button(label, key="lassoed", on_click=callback(add_lassoed), disabled=not n_lassoed)
        if not is_read_only():
            with st.popover("Upload"):
                label = "A file of test categories"
                file_chooser(label, "list", None, read_list, max_upload_size=MAX_LIST_MB)
        with st.popover(f"Exclude ({n_barred:,})" if n_barred else "Exclude", key="barred"):
            list_box("exclude", "Never use as controls", 140)
    show_notes(file_notes.take())


run = current_run()
column_name = State("column to match", lambda: usual_column(run).name, "run")
file_notes: State[list[str]] = State("notes on the file", list, "tab")
column, state = run.column(column_name.get()), question(column_name.get())
shareable = list(shared_values(run, column))
if state.get().same not in (None, *shareable):
    state.change(same=None)
asked = state.get()
space = space_of(column, asked.view, asked.using)

with st.container(horizontal=True, vertical_alignment="bottom"):
    option_controls()
verdicts = st.container()
lists, picture = st.columns(2)
with lists:
    list_controls()

matches: Matches | None = None
with verdicts, showing_errors():
    if asked.tests:
        matches = match(
            run,
            space,
            asked.tests,
            asked.count,
            same=asked.same,
            once=asked.once,
            exclude=asked.exclude,
        )
        if matches.notes:
            st.warning(md(" ".join(matches.notes)), icon=":material/warning:")
        else:
            st.success("Every test category has a good match.")
    else:
        st.info("Paste, upload or lasso the test categories, and each gets its controls.")

roles = np.full(len(column), -1)
for test, controls in matches.controls.items() if matches else ():
    roles[test], roles[controls] = 0, 1
with picture:
    kinds = pd.Categorical.from_codes(roles, ["test", "control"])
    show_coloured_map(run, space, pd.Series(kinds, name="role"))

if matches:
    form = figure_format(column) if isinstance(column, TargetColumn) else None
    formats = dict.fromkeys(("actual", "actual, controls"), form)
    summary = matches.summary()
    height = min(290, 38 + 35 * len(summary))
    lists.dataframe(summary, height=height, hide_index=True, placeholder="", column_config=formats)
    st.caption(md(" ".join(meaning(space))))
    with lists.container(horizontal=True):
        stem = file_name(f"{column.name} matches")
        make = partial(matches_workbook, run, matches)
        offer_download("Download the workbook", f"{stem}.xlsx", make, type="primary")
        offer_download(
            "Download the CSV", f"{stem}.csv", partial(marked_csv_bytes, matches.table())
        )
    if matched := {column.names[t]: t for t, controls in matches.controls.items() if len(controls)}:
        label = st.selectbox("Look closer at", list(matched), width=300)
        table = matches.table(details=True)
        closer = table[table["category"] == column.labels[matched[label]]]
        closer = closer.drop(columns=["category", "category_name", "distance"], errors="ignore")
        st.dataframe(closer.rename(columns={"difference": "distance"}), hide_index=True)
        if versus := matches.beside_controls(matched[label]):
            show_findings(compared(versus.sides, label, "its controls"))
            side_by_side(versus, ("Test", "Controls"))
