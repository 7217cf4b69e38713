"""The controls for how a file is read, for every page that takes one."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from embedder.base.notes import Note
from embedder.dashboard.setup.draft import Upload
from embedder.dashboard.state import State, control
from embedder.dashboard.text import READING_CONTROLS, READING_FORM, md, show_notes
from embedder.errors import EmbedderError
from embedder.tables.reading import (
    DATE_ORDER_NAMES,
    ENCODING_NAMES,
    LAYOUT_NAMES,
    SEPARATOR_NAMES,
    ReadOptions,
    Table,
    is_question,
    read_batches,
    sheet_names,
)

GUESS_CHOICES = {name: f"{use} ({name})" for name, use in ENCODING_NAMES.items()}
ENCODING_CHOICES = {"utf-8": "Unicode (utf-8)", "utf-16": "Unicode (utf-16)", **GUESS_CHOICES}
DECIMAL_NAMES = {".": "point: 1,234.5", ",": "comma: 1.234,5"}
BAD_CELL_NAMES = {"error": "Stop and name them", "blank": "Treat them as blank"}
TOTAL_NAMES = {"drop": "Leave them out", "keep": "Keep every row"}
N_PREVIEWED, N_SHOWN = 2_000, 4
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


def ask_about_layout(
    upload: Upload, note: Note, options: ReadOptions, write: Callable[[ReadOptions], None]
) -> None:
    """Ask whether to reshape the table, with a preview of the result and a button."""
    first = note.remedies[0]
    names = [
        value for remedy in note.remedies if remedy.option != "layout" for value in remedy.values
    ]
    answer: Any = (*getattr(options, first.option), *names) if names else first.values[0]
    answered = replace(options, **{first.option: answer})

    def first_rows() -> pd.DataFrame | None:
        with suppress(EmbedderError):
            batches = read_batches(upload.data, answered, name=upload.name, batch_rows=N_PREVIEWED)
            return next(batches).head(N_SHOWN)
        return None

    with st.container(border=True, gap="xsmall"):
        st.warning(f"{md(note.fact)} **{md(first.action)}?**", icon=":material/help:")
        if (
            rows := State(f"preview of {upload.id} {answered}", first_rows, "tab").get()
        ) is not None:
            st.dataframe(rows, hide_index=True, placeholder="")
        with st.container(horizontal=True):
            key = f"layout-{first.option}-{first.values}"
            st.button("Yes, do that", key, type="primary", on_click=write, args=(answered,))
            if first.option == "layout":
                kept = (replace(options, layout="table"),)
                st.button(
                    "Keep it as it is", f"{key}-no", type="tertiary", on_click=write, args=kept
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
    for position, note in enumerate(note for note in notes if not is_question(note)):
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
    upload: Upload,
    options: ReadOptions,
    write: Callable[[ReadOptions], None],
    columns: Sequence[str] = (),
) -> None:
    """Draw the read options in a folded form. `write` gets the options whenever one changes."""
    latest = options
    mistakes: State[dict[str, str]] = State(f"mistakes in reading {upload.id}", dict, "tab")
    shown_mistakes = mistakes.take()

    def change(name: str, value: Any) -> None:
        nonlocal latest
        try:
            latest = replace(latest, **{name: value})
        except EmbedderError as error:
            mistakes.set({name: error.note.fact})
        else:
            write(latest)

    def field(name: str) -> dict[str, Any]:
        shown = getattr(options, name)
        shown = list(shown) if isinstance(shown, tuple) else shown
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
        show_mistake(name)

    def show_mistake(name: str) -> None:
        if name in shown_mistakes:
            st.error(md(shown_mistakes[name]), icon=":material/error:")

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
            show_mistake("header_row")
            if sheets := _sheets(upload):
                choice("sheet", {name: name for name in sheets})
        first, *places = st.columns(3)
        with first:
            choice("layout", LAYOUT_NAMES, "Ask")
        for place, name in zip(places, ("split", "fill_down"), strict=True):
            place.multiselect(
                options=list(dict.fromkeys([*getattr(options, name), *columns])),
                placeholder="None",
                **field(name),
            )
        st.toggle(**field("keep_case"))
        st.toggle(**field("merge_punctuation"))
