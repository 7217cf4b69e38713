"""Predictions, or the learned vectors as features, for new rows."""

from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

import numpy as np
import streamlit as st

from embedder.analysis.wording import joined
from embedder.dashboard.reading_form import reading_form
from embedder.dashboard.runs import current_run
from embedder.dashboard.text import md, show_notes, showing_errors
from embedder.dashboard.workspace import Upload, Workspace, workspace
from embedder.outputs.names import file_name
from embedder.outputs.rows import Request, table_bytes
from embedder.phrases import counted
from embedder.reading import ReadOptions, Table
from embedder.run import VIEWS, StoredRun, View, new_rows

NEW_ROWS = "new rows"
N_ROWS_SHOWN = 200
MAX_COLUMNS_NAMED = 12


@dataclass
class NewRows:
    """A visitor's file, as it was last read: by which run, and with which options."""

    upload: Upload
    options: ReadOptions
    run_id: str | None = None
    table: Table | None = None
    surprises: tuple[str, ...] = ()

    def read(self, run: StoredRun, options: ReadOptions) -> Table:
        if self.table is None or (run.id, options) != (self.run_id, self.options):
            self.run_id, self.options, self.table = run.id, options, None
            table = run.read(self.upload.data, options, self.upload.name)
            new_rows.require_columns(run, table)
            found = new_rows.count_surprises(run, table)
            self.table, self.surprises = table, tuple(new_rows.describe_surprises(found))
        return self.table


def take_upload() -> None:
    if (file := st.session_state["new-rows"]) is not None:
        workspace().extras[NEW_ROWS] = NewRows(Upload(file.name, file.getvalue()), ReadOptions())


def take_training_table(space: Workspace, upload: Upload) -> None:
    space.extras[NEW_ROWS] = NewRows(upload, space.options)


def needed_columns(run: StoredRun) -> str:
    names = run.manifest.encoder.sources
    if len(names) > MAX_COLUMNS_NAMED:
        names = [*names[:MAX_COLUMNS_NAMED], f"{len(names) - MAX_COLUMNS_NAMED:,} more"]
    return joined(names)


def choose_view() -> View | None:
    """None for predictions."""
    kinds = ["Predictions", "Features for another model"]
    if st.radio("Add to the rows", kinds, horizontal=True) == kinds[0]:
        return None
    return st.selectbox(
        "Vectors",
        VIEWS,
        VIEWS.index(new_rows.FEATURE_VIEW),
        format_func=str.capitalize,
        width=130,
        help="The same three views as on the maps. The default suits most models.",
    )


def show_output(run: StoredRun, rows: NewRows, table: Table) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = choose_view()
        st.space("stretch")
        stem = f"{PurePath(table.name).stem} {'features' if view else 'predictions'}"
        for label in ("CSV", "Parquet"):
            st.download_button(
                f"Download {label}",
                partial(table_bytes, Request(run, view, as_parquet=label == "Parquet"), table),
                f"{file_name(stem)}.{label.lower()}",
                type="primary" if label == "CSV" else "secondary",
                icon=":material/download:",
                on_click="ignore",
            )
    if rows.surprises:
        st.warning("  \n".join(map(md, rows.surprises)), icon=":material/info:")
    if view:
        st.caption(
            f"Each category is replaced by its learned numbers. Those have seen {md(run.target)} "
            "in the training rows, so test your own model on other rows."
        )
    first = new_rows.annotated(run, table.take(np.arange(min(N_ROWS_SHOWN, len(table)))), view)
    # In a wide table the answer would be out of sight, so it leads here. In the file it comes last.
    answer = [] if view else list(first.columns[list(first).index("prediction") :])
    st.dataframe(
        first,
        column_order=[*answer, *(name for name in first if name not in answer)],
        hide_index=True,
        height=290,
        row_height=28,
        placeholder="",
    )
    cut = f" The first {N_ROWS_SHOWN} are shown." * (len(table) > N_ROWS_SHOWN)
    show_notes([f"{table.name} has {counted(len(table), 'row')}.{cut}", *table.notes])


st.title("Predict")
space, run = workspace(), current_run()
st.file_uploader(
    f"Upload rows to predict **{md(run.target)}** for. They need the columns "
    f"{md(needed_columns(run))}, in any order.",
    key="new-rows",
    on_change=take_upload,
)
rows = space.extras.get(NEW_ROWS)
if rows is not None:
    output = st.container()
    with showing_errors(), st.expander("Change how the file is read"):
        options = reading_form(rows.upload, rows.options, f"new-rows-{id(rows)}")
        with output, showing_errors():
            with st.spinner("Reading"):
                table = rows.read(run, options)
            show_output(run, rows, table)
elif space.upload is not None and space.upload.name == run.manifest.table_name:
    st.button(
        f"Or try it on {md(space.upload.name)}, the training table",
        on_click=take_training_table,
        args=(space, space.upload),
    )
