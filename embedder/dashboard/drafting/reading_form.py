"""The controls for how a file is read, for every page that takes one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from embedder.dashboard.controls import bound
from embedder.dashboard.drafting.upload import Upload
from embedder.dashboard.page_state import page_state
from embedder.dashboard.text import READING_CONTROLS, READING_FORM, showing_errors
from embedder.errors import EmbedderError
from embedder.reading import DATE_ORDER_NAMES, SEPARATOR_NAMES, ReadOptions, sheet_names

ENCODINGS = ("utf-8", "utf-16", "windows-1252", "windows-1250", "windows-1251", "cp932", "gb18030")
DECIMAL_NAMES = {".": "point: 1,234.5", ",": "comma: 1.234,5"}
BAD_CELL_NAMES = {"error": "Stop and name them", "blank": "Treat them as blank"}
AUTOMATIC = "Work it out"


def _sheets(upload: Upload) -> list[str]:
    """None for a workbook that does not open: reading it says why."""
    known = page_state().setdefault("sheets", {})
    if upload.id not in known:
        known[upload.id] = []
        with suppress(EmbedderError):
            known[upload.id] = sheet_names(upload.data)
    return known[upload.id]


def reading_form(
    upload: Upload, options: ReadOptions, write: Callable[[ReadOptions], None]
) -> None:
    """Folded away. `write` is called with the options whenever one changes."""
    latest = options

    def change(name: str, value: Any) -> None:
        nonlocal latest
        with showing_errors():
            latest = replace(latest, **{name: value})
            write(latest)

    def control(name: str) -> dict[str, Any]:
        shown = list(options.missing) if name == "missing" else getattr(options, name)
        arguments = bound(f"read-{name}", shown, lambda value: change(name, value))
        return {"label": READING_CONTROLS[name], **arguments}

    def choice(name: str, names: dict[str, str], empty: str = AUTOMATIC, **more: Any) -> None:
        now = getattr(options, name)
        st.selectbox(
            options=list(names if now is None else names | {now: now}),
            index=None,
            format_func=lambda value: names.get(value, value),
            placeholder=empty,
            **control(name),
            **more,
        )

    with st.expander(READING_FORM):
        first, second, third = st.columns(3)
        with first:
            choice("encoding", {name: name for name in ENCODINGS}, accept_new_options=True)
            choice("decimal", DECIMAL_NAMES)
            choice("bad_cells", BAD_CELL_NAMES, BAD_CELL_NAMES["error"])
        with second:
            choice("separator", SEPARATOR_NAMES)
            choice("date_order", DATE_ORDER_NAMES)
            st.multiselect(
                options=options.missing,
                accept_new_options=True,
                placeholder="Type one, such as -999",
                **control("missing"),
            )
        with third:
            st.number_input(
                value=None,
                step=1,
                placeholder=AUTOMATIC,
                help="The line with the column names, counted from 1. Give 0 if there is none.",
                **control("header_row"),
            )
            if sheets := _sheets(upload):
                choice("sheet", {name: name for name in sheets})
        st.toggle(**control("keep_case"))
        st.toggle(**control("merge_punctuation"))
