"""What a visitor asks of the Matches page, and the controls that it is asked with."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from embedder.dashboard.controls import bound, file_chooser
from embedder.dashboard.drafting.upload import Upload
from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.page_state import page_state
from embedder.dashboard.segments.choosing import change_map, choose_space, selected, usual_column
from embedder.dashboard.text import SEGMENT_CONTROLS, md, show_notes
from embedder.dashboard.workspace import workspace
from embedder.errors import EmbedderError
from embedder.reading import read_table
from embedder.run import Column, StoredRun
from embedder.segments.labels import labels_in_file, pasted_labels
from embedder.segments.matching import DEFAULT_COUNT, shared_values
from embedder.segments.space import Space

MAX_CONTROLS = 100
MAX_LIST_MB = 5


@dataclass(frozen=True)
class Question:
    column: str
    view: str = "effect"
    tests: tuple[str, ...] = ()
    count: int = DEFAULT_COUNT
    same: str | None = None
    once: bool = False
    exclude: tuple[str, ...] = ()


def _questions(run: StoredRun) -> dict[str, Question]:
    """By column, the one in hand last. A look at another column then loses no list."""
    first = usual_column(run).name
    return workspace().extras.setdefault(f"matches {run.id}", {first: Question(first)})


def question(run: StoredRun) -> Question:
    asked = list(_questions(run).values())[-1]
    is_known = asked.same is None or asked.same in shared_values(run, run.column(asked.column))
    return asked if is_known else replace(asked, same=None)


def _change(run: StoredRun, **changes: Any) -> None:
    with workspace().lock:
        name = changes.get("column", question(run).column)
        _questions(run)[name] = replace(_questions(run).pop(name, Question(name)), **changes)


def option_controls(run: StoredRun, space: Space) -> None:
    asked = question(run)

    def field(name: str) -> dict[str, Any]:
        return bound(name, getattr(asked, name), lambda value: _change(run, **{name: value}))

    choose_space(run, space, lambda column, view: _change(run, column=column.name, view=view))
    st.number_input("Controls for each", 1, MAX_CONTROLS, width=140, **field("count"))
    st.selectbox(
        SEGMENT_CONTROLS["same"],
        list(shared_values(run, space.column)),
        None,
        placeholder="Nothing",
        help="A look-up, saved segments, or another column. Add a look-up on the Maps page.",
        width=200,
        **field("same"),
    )
    st.toggle(SEGMENT_CONTROLS["once"], **field("once"))


def _list_box(run: StoredRun, column: Column, name: str, label: str, height: int) -> None:
    st.text_area(
        label,
        height=height,
        placeholder=f"One to a line, or with commas: {', '.join(column.labels[:2])}",
        **bound(
            name,
            "\n".join(getattr(question(run), name)),
            lambda text: _change(run, **{name: pasted_labels(column, text)}),
        ),
    )


def list_controls(run: StoredRun, space: Space) -> None:
    column, lassoed = space.column, selected(run, space)

    def add_lassoed() -> None:
        _change(run, tests=tuple(dict.fromkeys([*question(run).tests, *lassoed])))
        change_map(run, space, selection=(), focus=None)

    def read(upload: Upload) -> None:
        try:
            if isinstance(upload.data, bytes) and len(upload.data) > MAX_LIST_MB * 2**20:
                raise EmbedderError(f"A list may have {MAX_LIST_MB} MB. Upload only the labels.")
            table = read_table(upload.data, name=upload.name, header_row=0)
            _change(run, tests=labels_in_file(column, table))
            page_state()["file notes"] = table.notes
        except EmbedderError as error:
            page_state()["refusal"] = error

    _list_box(run, column, "tests", "Test categories", 100)
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Find controls", type="primary")
        label = f"Add {len(lassoed):,} lassoed" if lassoed else "Add lassoed"
        st.button(label, key="lassoed", on_click=add_lassoed, disabled=not lassoed)
        if not is_read_only():
            with st.popover("Upload"):
                file_chooser("A file of test categories", "list", None, read)
        n_barred = len(question(run).exclude)
        with st.popover(f"Exclude ({n_barred:,})" if n_barred else "Exclude", key="barred"):
            _list_box(run, column, "exclude", "Never use as controls", 140)
    if refusal := page_state().pop("refusal", None):
        st.error(md(refusal), icon=":material/error:")
    show_notes(page_state().pop("file notes", ()))
