"""The controls for how a file is read, for every page that takes one."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from embedder.base.notes import Note
from embedder.dashboard.setup.draft import Upload
from embedder.dashboard.state import State, control
from embedder.dashboard.text import READING_CONTROLS, READING_FORM, md, show_notes
from embedder.errors import EmbedderError
from embedder.tables.reading import (
    DATE_ORDER_NAMES,
    ENCODING_NAMES,
    SEPARATOR_NAMES,
    ReadOptions,
    Table,
    sheet_names,
)

GUESS_CHOICES = {name: f"{use} ({name})" for name, use in ENCODING_NAMES.items()}
ENCODING_CHOICES = {"utf-8": "Unicode (utf-8)", "utf-16": "Unicode (utf-16)", **GUESS_CHOICES}
DECIMAL_NAMES = {".": "point: 1,234.5", ",": "comma: 1.234,5"}
BAD_CELL_NAMES = {"error": "Stop and name them", "blank": "Treat them as blank"}
TOTAL_NAMES = {"drop": "Leave them out", "keep": "Keep every row"}
AUTOMATIC = "Work it out"


def _sheets(upload: Upload) -> list[str]:
    """Return the names of a workbook's sheets.

    The list is empty for a workbook that does not open, since reading the file reports that error.
    """

    def read() -> list[str]:
        with suppress(EmbedderError):
            return sheet_names(upload.data)
        return []

    known: State[list[str]] = State(f"sheets of {upload.id}", read, "tab")
    return known.get()


def _answer_buttons(note: Note) -> dict[str, dict[str, Any]]:
    """Return the label of each button that answers a note, with the options that it sets."""
    offers: dict[str, dict[str, Any]] = {}
    for remedy in note.remedies:
        if note.kind == "ambiguous":
            names = {**DECIMAL_NAMES, **DATE_ORDER_NAMES}
            offers |= {f"Read as {names[form]}": {remedy.option: form} for form in remedy.values}
        elif remedy.option == "bad_cells":
            offers["Treat these as blank"] = {"bad_cells": "blank"}
        elif remedy.option == "totals":
            offers |= {label: {"totals": choice} for choice, label in TOTAL_NAMES.items()}
        elif remedy.option == "merge_punctuation":
            offers["Merge them"] = {"merge_punctuation": True}
    return offers


def _show_encoding_guess(
    note: Note, options: ReadOptions, write: Callable[[ReadOptions], None]
) -> None:
    st.warning(md(note.fact), icon=":material/help:")
    st.selectbox(
        "If that looks wrong, read it as",
        list(GUESS_CHOICES),
        index=None,
        format_func=GUESS_CHOICES.__getitem__,
        placeholder="Choose an encoding",
        width=320,
        **control("other-encoding", None, lambda name: write(replace(options, encoding=name))),
    )


def show_reading_notes(
    table: Table,
    options: ReadOptions,
    write: Callable[[ReadOptions], None],
    column_notes: Callable[[], Iterable[str]] = list,
) -> None:
    """Show the notes on how a table was read.

    Those that ask for a decision come first, each with buttons that call `write` with new options.
    """
    notes, refusal = list(table.notes), None
    try:
        notes += column_notes()
    except EmbedderError as error:
        notes.insert(0, refusal := error.note)
    plain = []
    for position, note in enumerate(notes):
        if isinstance(note, Note) and note.kind == "encoding-guess":
            _show_encoding_guess(note, options, write)
            continue
        offers = _answer_buttons(note) if isinstance(note, Note) else {}
        text = md(note.fact if offers and isinstance(note, Note) else note)
        if note is refusal:
            st.error(text, icon=":material/error:")
        elif offers:
            st.warning(text, icon=":material/help:")
        else:
            plain.append(note)
        if offers:
            with st.container(horizontal=True):
                for label, changes in offers.items():
                    chosen = (replace(options, **changes),)
                    st.button(
                        md(label), key=f"offer-{position}-{changes}", on_click=write, args=chosen
                    )
    show_notes(plain)


def reading_form(
    upload: Upload, options: ReadOptions, write: Callable[[ReadOptions], None]
) -> None:
    """Draw the read options in a folded form. `write` gets the options whenever one changes."""
    latest = options

    def change(name: str, value: Any) -> None:
        nonlocal latest
        latest = replace(latest, **{name: value})
        write(latest)

    def field(name: str) -> dict[str, Any]:
        shown = list(options.missing) if name == "missing" else getattr(options, name)
        arguments = control(f"read-{name}", shown, lambda value: change(name, value))
        return {"label": READING_CONTROLS[name], **arguments}

    def choice(name: str, names: dict[str, str], empty: str = AUTOMATIC, **more: Any) -> None:
        value_shown = getattr(options, name)
        st.selectbox(
            options=list(names if value_shown is None else names | {value_shown: value_shown}),
            index=None,
            format_func=lambda value: names.get(value, value),
            placeholder=empty,
            **field(name),
            **more,
        )

    with st.expander(READING_FORM):
        first, second, third = st.columns(3)
        with first:
            choice("encoding", ENCODING_CHOICES, accept_new_options=True)
            choice("decimal", DECIMAL_NAMES)
            choice("bad_cells", BAD_CELL_NAMES, BAD_CELL_NAMES["error"])
            choice("totals", TOTAL_NAMES, "Ask")
        with second:
            choice("separator", SEPARATOR_NAMES)
            choice("date_order", DATE_ORDER_NAMES)
            st.multiselect(
                options=options.missing,
                accept_new_options=True,
                placeholder="Type one, such as -999",
                **field("missing"),
            )
        with third:
            st.number_input(
                value=None,
                step=1,
                placeholder=AUTOMATIC,
                help="The line with the column names, counted from 1. Give 0 if there is none.",
                **field("header_row"),
            )
            if sheets := _sheets(upload):
                choice("sheet", {name: name for name in sheets})
        st.toggle(**field("keep_case"))
        st.toggle(**field("merge_punctuation"))
