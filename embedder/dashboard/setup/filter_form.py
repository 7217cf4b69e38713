"""The controls on the Tag page that choose the rows to train on."""

from dataclasses import replace
from typing import Any

import streamlit as st

from embedder.dashboard.setup.draft import Draft
from embedder.dashboard.setup.drafts import edit
from embedder.dashboard.state import State, callback, control
from embedder.dashboard.text import md, showing_errors
from embedder.dashboard.undo import offer_undo
from embedder.errors import EmbedderError
from embedder.tables.roles import (
    Condition,
    chosen_rows,
    make_condition,
)
from embedder.tables.roles.conditions import Operator
from embedder.tables.roles.profiles import column_profile

OPERATOR_NAMES: dict[Operator, str] = {
    "in": "is",
    "not in": "is not",
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
}
FOR_ONE_VALUE: dict[Operator, Operator] = {"in": "=", "not in": "!="}
MAX_LABELS_OFFERED = 2_000


def add_filter(draft: Draft, condition: Condition) -> None:
    edit(draft, lambda now: replace(now, where=tuple(dict.fromkeys((*now.where, condition)))))


def remove_filter(draft: Draft, condition: Condition) -> None:
    edit(draft, lambda now: replace(now, where=tuple(c for c in now.where if c != condition)))
    offer_undo(f"The filter {condition} was removed.", lambda: add_filter(draft, condition))


def add_typed_filter(draft: Draft, column: str, operator: Operator, typed: State[Any]) -> None:
    """Add the condition in the filter form, or raise if it is incomplete or leaves no rows."""
    values = typed.get()
    if operator not in FOR_ONE_VALUE:
        values = [values] if values.strip() else []
    if not values:
        raise EmbedderError(f"Give a value for {column}.")
    if len(values) == 1:
        operator = FOR_ONE_VALUE.get(operator, operator)
    try:
        condition = make_condition(draft.table, column, operator, values)
        chosen_rows(draft.table, (*draft.where, condition))
    except EmbedderError as error:
        # Its remedy would point to this very form.
        raise EmbedderError(error.note.fact) from None
    add_filter(draft, condition)
    typed.take()


def filter_form(draft: Draft) -> None:
    table = draft.table
    column = st.selectbox("Keep the rows where", table.columns, key="filter-column", width=320)
    operator = st.selectbox(
        "Comparison",
        list(OPERATOR_NAMES),
        format_func=OPERATOR_NAMES.__getitem__,
        label_visibility="collapsed",
        key="filter-operator",
    )
    profile, is_list = column_profile(table, column), operator in FOR_ONE_VALUE
    key = f"filter-values-{column}" if is_list else f"filter-value-{column}"
    typed: State[Any] = State(key, list if is_list else str, "tab")
    box = control(key, typed.get(), typed.set)
    if is_list:
        is_listed = profile.role != "numeric" and profile.distinct <= MAX_LABELS_OFFERED
        labels = table.labels(column).categories.tolist() if is_listed else []
        st.multiselect(
            "Values", labels, accept_new_options=True, placeholder="Choose or type", **box
        )
    else:
        example = "2024-12-31" if profile.role == "date" else "A number"
        st.text_input("Value", placeholder=example, **box)
    if st.button("Add the filter"):
        with showing_errors():
            add_typed_filter(draft, column, operator, typed)
            st.rerun()


def offer_filter_again(draft: Draft) -> None:
    """Offer the suggested filter to a visitor who turned it down."""
    if draft.uses_all_rows and (offered := replace(draft, uses_all_rows=False).proposal.filter):
        add = callback(add_filter, draft, offered.condition)
        st.button(f"Use only rows where {md(offered.condition)}", on_click=add)


def show_filter(draft: Draft) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Only rows where")
        for condition in draft.where:
            st.button(
                md(condition),
                f"filter-{condition}",
                "Remove this filter",
                callback(remove_filter, draft, condition),
                icon=":material/close:",
                icon_position="right",
            )
