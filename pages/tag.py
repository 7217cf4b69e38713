"""Give each column its role, and start the training."""

from typing import get_args

import streamlit as st

from embedder.analysis.wording import joined
from embedder.dashboard.navigation import dead_end, go_to, link_to
from embedder.dashboard.settings_form import settings_form
from embedder.dashboard.tags import ROLES, Tags
from embedder.dashboard.text import md, show_notes
from embedder.dashboard.training import TRAINING, get_ready, start_training
from embedder.dashboard.workspace import Workspace, workspace
from embedder.errors import EmbedderError
from embedder.reading import AmbiguousColumn, Table
from embedder.roles import Task, leaking_columns, role_warnings

TASK_NAMES = {
    "regression": "Regression: an amount",
    "binary": "Binary: one of two",
    "multiclass": "Multiclass: one of several",
}


def redraw_grid() -> None:
    st.session_state["grid-version"] = st.session_state.get("grid-version", 0) + 1


def ignore(tags: Tags, names: list[str]) -> None:
    tags.roles |= dict.fromkeys(names, "ignore")
    redraw_grid()


def choose_target(table: Table, tags: Tags) -> None:
    def set_target() -> None:
        tags.set_role(table, st.session_state["target"], "target")
        redraw_grid()

    st.session_state["target"], st.session_state["task"] = tags.target, tags.current_task(table)
    st.selectbox(
        "Target: what should be explained?",
        table.columns,
        key="target",
        on_change=set_target,
        width=300,
    )
    st.selectbox(
        "Task",
        get_args(Task),
        format_func=TASK_NAMES.__getitem__,
        key="task",
        on_change=lambda: setattr(tags, "task", st.session_state["task"]),
        width=260,
    )


def show_grid(table: Table, tags: Tags) -> None:
    key = f"grid-{id(tags)}-{st.session_state.get('grid-version', 0)}"

    def apply_edits() -> None:
        before = tags.target
        for row, edit in st.session_state[key]["edited_rows"].items():
            tags.set_role(table, table.columns[int(row)], edit["role"] or "ignore")
        if tags.target != before:
            redraw_grid()

    # The grid keeps its own edits, and would jump to the top if its data changed under it.
    if key not in st.session_state:
        st.session_state["grid"] = tags.grid(table)
    grid = st.session_state["grid"]
    st.data_editor(
        grid,
        column_config={
            "role": st.column_config.SelectboxColumn(
                "role (click to change)", options=ROLES, required=True, width=170
            )
        },
        disabled=[name for name in grid if name != "role"],
        hide_index=True,
        row_height=30,
        height=min(430, 38 + 30 * len(grid)),
        key=key,
        on_change=apply_edits,
    )


def check_choices(space: Workspace, table: Table, tags: Tags) -> None:
    roles, notes = tags.checked(table), tags.reading_notes(table)
    wanted = space.like.roles if space.like else roles
    for name in (*wanted.categorical, *wanted.numeric, *wanted.dates):
        if name.casefold() not in map(str.casefold, table.columns):
            messages.warning(f"The earlier run used {md(name)}, which this file lacks.")
    for warning in role_warnings(table, roles):
        messages.warning(md(warning), icon=":material/warning:")
    if leaking := leaking_columns(table, roles):
        messages.button(f"Leave out {md(joined(leaking))}", on_click=ignore, args=(tags, leaking))
    show_notes(notes)
    if "setting-Preset" not in st.session_state:
        st.session_state["settings"] = space.settings
    with st.expander("Expert settings"):
        space.settings = settings_form(table, roles, st.session_state["settings"])


space = workspace()
st.title("Tag the columns")
if space.table is None or space.tags is None:
    dead_end("There is no table yet. Upload one, or take a sample.", "data", "Choose a table")
st.caption(
    f"{md(space.table.name)}, {len(space.table):,} rows. Each categorical column gets a map, and "
    "so does each part of a date. Numeric columns help the model. Check the roles and press Train."
)
top = st.container(horizontal=True, vertical_alignment="bottom")
messages = st.container()
with top:
    choose_target(space.table, space.tags)
show_grid(space.table, space.tags)
ready = False
try:
    check_choices(space, space.table, space.tags)
    ready = True
except EmbedderError as error:
    with messages:
        st.error(md(error), icon=":material/error:")
        if isinstance(error, AmbiguousColumn):
            link_to("data", "Choose on the Data page, under “Change how the file is read”")
if space.is_busy(TRAINING):
    with top:
        link_to("train", "A training is under way")
elif top.button("Train", type="primary", disabled=not ready, width=140):
    start_training(space)
    go_to("train")
get_ready()
