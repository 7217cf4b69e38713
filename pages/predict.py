"""The Predict page adds predictions to new rows, or the learned vectors as features."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

import streamlit as st

from embedder.analysis.figure_text import some
from embedder.base.text import counted
from embedder.dashboard.controls import file_chooser
from embedder.dashboard.downloads import offer_download
from embedder.dashboard.navigation import dead_end
from embedder.dashboard.runs import current_run
from embedder.dashboard.serving.memory import room_to_read
from embedder.dashboard.setup.draft import Upload
from embedder.dashboard.setup.drafts import current_draft
from embedder.dashboard.setup.reading_form import reading_form, show_reading_notes
from embedder.dashboard.state import State
from embedder.dashboard.text import md, show_notes, showing_errors
from embedder.dashboard.undo import offer_undo
from embedder.exports.file_names import file_name
from embedder.exports.row_files import Request, table_bytes, table_workbook
from embedder.runs import VIEWS, StoredRun, TargetRun, View, features, prediction
from embedder.runs.features import FEATURE_VIEW
from embedder.tables.reading import ReadOptions, Table

FILES = {"Download as CSV": "csv", "As a workbook": "xlsx", "As Parquet": "parquet"}
N_ROWS_SHOWN = 200
MAX_COLUMNS_NAMED = 12


@dataclass(frozen=True)
class NewRows:
    """A visitor's file and, once it has been read, the table that one run made of it."""

    upload: Upload
    options: ReadOptions
    run_id: str | None = None
    table: Table | None = None

    def read_by(self, run: StoredRun) -> "NewRows":
        """Return these rows with the table as this run reads it, reading the file only once."""
        if self.run_id == run.id:
            return self
        with room_to_read(self.upload.data):
            table = run.read(self.upload.data, self.options, self.upload.name)
        return replace(self, run_id=run.id, table=table)


@dataclass(frozen=True)
class Choices:
    as_features: bool = False
    vectors: View = FEATURE_VIEW
    mean: bool = False


CHOICES = State("predict", Choices, "visit")
ROWS: State[NewRows | None] = State("new rows", lambda: None, "visit")


def take(upload: Upload, options: ReadOptions) -> None:
    """Use this file as the new rows, and offer Undo if it replaces another."""
    before = ROWS.get()
    ROWS.set(NewRows(upload, options))
    if before is not None and before.upload != upload:
        text = f"{upload.name} took the place of {before.upload.name}."
        offer_undo(text, partial(ROWS.set, NewRows(before.upload, before.options)))


def choose_view() -> View | None:
    """Ask what to add to the rows. Return the view of the vectors, or None for predictions."""
    if model is None:
        return FEATURE_VIEW
    kinds = {False: "Predictions", True: "Features for another model"}
    st.radio(
        "Add to the rows",
        list(kinds),
        format_func=kinds.__getitem__,
        horizontal=True,
        **CHOICES.field("as_features"),
    )
    if not CHOICES.get().as_features:
        return None
    return st.selectbox(
        "Vectors",
        VIEWS,
        format_func=str.capitalize,
        width=130,
        help="The same three views as on the maps. The default suits most models.",
        **CHOICES.field("vectors"),
    )


def choose_mean() -> bool:
    return st.toggle(
        "Averages",
        help="Off, each prediction is a typical value, the best guess for that row. On, it is an "
        "average, which is higher and is the one to add up.",
        **CHOICES.field("mean"),
    )


def show_output(run: StoredRun, table: Table) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = choose_view()
        mean = (
            view is None and model is not None and prediction.offers_means(model) and choose_mean()
        )
        st.space("stretch")
        stem = f"{PurePath(table.name).stem} {'features' if view else 'predictions'}"
        for label, suffix in FILES.items():
            request = Request(run, view, as_parquet=suffix == "parquet", mean=mean)
            offer_download(
                label,
                f"{file_name(stem)}.{suffix}",
                partial(table_workbook if suffix == "xlsx" else table_bytes, request, table),
                type="primary" if suffix == "csv" else "secondary",
            )
    if surprises := prediction.describe_surprises(prediction.count_surprises(run, table, view)):
        st.warning("  \n".join(map(md, surprises)), icon=":material/info:")
    if mean:
        st.caption("These are averages: over many rows, they add up to about the true total.")
    elif view is None and model and (note := prediction.typical_note(model)):
        st.caption(md(note))
    request = Request(run, view, mean=mean)
    if view:
        likeness = request.likeness([table])
        fitting_note = features.cross_fitting_note(likeness, features.recognised_folds(run, table))
        show = st.warning if likeness == "alike" else st.caption
        show(md(f"Each category is replaced by its learned numbers. {fitting_note}"))
    first = request.frame(table, N_ROWS_SHOWN)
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
    cut = f" The first {N_ROWS_SHOWN} are shown." if len(table) > N_ROWS_SHOWN else ""
    size = f"{table.name} has {counted(len(table), 'row')}.{cut}"
    show_notes([size, *request.blanked(table)])


st.title("Predict")
run = current_run()
model = run if isinstance(run, TargetRun) else None
needed, purpose = run.manifest.encoder.sources, "add vectors to"
if model is None:
    st.info(
        "This run has no target, so it cannot predict. It can give your rows its vectors, "
        "as features for another model."
    )
elif model.why_no_model:
    dead_end(md(model.why_no_model), "overview", "See its maps")
else:
    needed += filter(None, [model.manifest.roles.exposure])
    purpose = f"predict **{md(model.target)}** for"
if (left_out := run.manifest.left_out) and left_out.min_rows > 1:
    st.caption(
        "This is a copy to share. It takes the categories that it leaves out for unseen ones, and "
        "its predictions can differ a little from the whole run's."
    )
rows, draft = ROWS.get(), current_draft()
file_chooser(
    f"Upload rows to {purpose}. They need the columns "
    f"{md(some(needed, MAX_COLUMNS_NAMED))}, in any order.",
    "new-rows",
    rows.upload if rows else None,
    partial(take, options=ReadOptions()),
)
if rows is not None:
    read_again = partial(take, rows.upload)
    with st.container(), showing_errors():
        with st.spinner("Reading"):
            if (read := rows.read_by(run)) is not rows:
                ROWS.update(lambda now: read if now is rows else now)
        assert read.table is not None
        # These notes come first, since a wrongly guessed encoding can be why a column is missing.
        show_reading_notes(read.table, rows.options, read_again)
        prediction.require_columns(run, read.table)
        show_output(run, read.table)
    options = rows.options.following(run.manifest.reading)
    reading_form(rows.upload, options, read_again)
elif draft is not None and draft.is_table_of(run.manifest):
    st.button(
        f"Or try it on {md(draft.upload.name)}, the training table",
        on_click=take,
        args=(draft.upload, draft.options),
    )
