"""The Tag page, where a visitor gives the columns roles, chooses the rows and starts training."""

from dataclasses import replace
from functools import partial
from typing import get_args

import pandas as pd
import streamlit as st

from embedder.analysis.figure_text import weighing
from embedder.base.text import counted, joined
from embedder.dashboard.controls import edit_grid
from embedder.dashboard.maps.view import preload_map
from embedder.dashboard.navigation import dead_end, go_to, link_to
from embedder.dashboard.setup.draft import TAGS, Draft
from embedder.dashboard.setup.drafts import draft_control, edit, shown_drafts, start_button
from embedder.dashboard.setup.filter_form import filter_form, offer_filter_again, show_filter
from embedder.dashboard.setup.settings_form import seed_box, settings_form
from embedder.dashboard.setup.training import (
    TRAINING,
    get_ready,
    link_while_training,
    start_training,
)
from embedder.dashboard.state import callback
from embedder.dashboard.text import READING_CONTROLS, ROWS_FORM, md, show_notes
from embedder.dashboard.workspace import workspace
from embedder.errors import EmbedderError
from embedder.tables.roles import (
    CooccurrenceRoles,
    InputQuestion,
    Task,
    crowded_columns,
    input_questions,
    profile_columns,
)
from embedder.tables.roles.decisions import Decision
from embedder.tables.roles.profiles import column_profile
from embedder.training.rarity import rarity_warnings
from embedder.training.row_assignment import outlier_notes
from embedder.training.table import TrainingTable

TASK_NAMES = {
    "regression": "Regression: an amount",
    "binary": "Binary: one of two",
    "multiclass": "Multiclass: one of several",
}
BLANK_NAMES = {"skip": "Leave the row out", "zero": "Take it as 0"}
# A longer grid scrolls by itself, since a browser limits the height of its canvas.
MAX_GRID_ROWS = 100
ROW_PIXELS, LETTER_PIXELS = 30, 6


def offer_earlier_tags(draft: Draft) -> None:
    """Offer to restore the choices that the visitor made when this file was last open."""
    if not draft.is_edited and (choices := drafts.saved_choices.get(draft.file_key)):
        restore = callback(edit, draft, lambda now: replace(now, **choices))
        st.button("Tag it as you had it before", icon=":material/undo:", on_click=restore)


def choose_target(draft: Draft) -> None:
    def targeting(now: Draft, name: str | None) -> Draft:
        return now.with_tag(name, "target") if name else now

    st.selectbox(
        "Target: what should be explained?",
        draft.table.columns,
        placeholder="None" if draft.has_no_target else "Choose a column",
        width=230,
        **draft_control(draft, "target", draft.target, targeting),
    )
    st.checkbox(
        "No target",
        help="Finds which categories are alike, from their baskets or from the other columns.",
        **draft_control(
            draft, "no-target", draft.has_no_target, lambda now, on: replace(now, has_no_target=on)
        ),
    )
    (choose_basket if draft.has_no_target else choose_task)(draft)


def choose_basket(draft: Draft) -> None:
    st.selectbox(
        "Basket",
        ["", *draft.table.columns],
        format_func=lambda name: name or "None: compare rows",
        help="An order, a user or a visit. Items are then alike if the same other items share "
        "their baskets. With none, categories are alike if the other columns look alike in "
        "their rows.",
        width=240,
        **draft_control(
            draft, "basket", draft.basket or "", lambda now, name: replace(now, chosen_basket=name)
        ),
    )


def choose_task(draft: Draft) -> None:
    st.selectbox(
        "Task",
        get_args(Task),
        format_func=TASK_NAMES.__getitem__,
        placeholder="Follows from the target",
        disabled=draft.target is None,
        width=205,
        **draft_control(draft, "task", draft.task, Draft.with_task),
    )
    if draft.target is None:
        return
    target = column_profile(draft.rows, draft.target)
    if draft.task == "binary" and target.distinct == 2:
        classes = list(draft.rows.labels(draft.target).categories)
        positive = draft.proposal.positive
        st.selectbox(
            "Event",
            classes,
            help="The figures are the share of rows in this class.",
            width=130,
            **draft_control(
                draft,
                "event",
                positive if positive in classes else classes[-1],
                Draft.with_positive,
            ),
        )
    elif draft.task == "regression" and (target.missing or draft.chosen_blank_target == "zero"):
        st.selectbox(
            "Blank target",
            list(BLANK_NAMES),
            format_func=BLANK_NAMES.__getitem__,
            width=170,
            **draft_control(draft, "blanks", draft.proposal.blank_target, Draft.with_blank_target),
        )


def choose_people(draft: Draft) -> None:
    def marking(now: Draft, names: list[str]) -> Draft:
        return replace(now, chosen_people=tuple(names))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.multiselect(
            "Columns that name people",
            [name for name in draft.table.columns if name != draft.target],
            placeholder="None",
            width=440,
            **draft_control(draft, "people", list(draft.people), marking),
        )
        st.caption(
            "Such as employees, customers or patients. Reports leave these columns out, and "
            "hide any group of under 5 people. You still see everything.",
            width=440,
        )


def choose_clusters(draft: Draft) -> None:
    chosen = draft.chosen_cluster
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Rows belong together by",
            ["", *draft.table.columns],
            format_func=lambda name: name or "None",
            width=440,
            **draft_control(
                draft,
                "clusters",
                draft.proposal.cluster_by or "" if chosen is None else draft.find(chosen) or "",
                lambda now, name: replace(now, chosen_cluster=name),
            ),
        )
        st.caption(
            "Such as the lines of an order, or the rows of a day. Each such group counts once, "
            "so that one large order or one odd day does not pass for a pattern.",
            width=440,
        )


def show_grid(draft: Draft) -> None:
    """Draw the table of columns, in which each role can be changed."""

    def suggestion_text(name: str) -> str:
        suggestion = draft.suggested[name]
        return "" if name == draft.basket else f"{suggestion.role}: {suggestion.reason}"

    # The examples come last, since they can be of any length.
    grid = pd.DataFrame(
        {
            "column": profile.name,
            "role": draft.tags[profile.name],
            "suggested": suggestion_text(profile.name),
            "distinct": profile.distinct,
            "missing": profile.missing,
            "examples": " · ".join(profile.examples),
        }
        for profile in profile_columns(draft.rows)
    )
    edit_grid(
        "roles",
        grid,
        "role",
        lambda name, tag: edit(draft, lambda now: now.with_tag(name, tag or "ignore")),
        column_config={
            "role": st.column_config.SelectboxColumn(
                "role (click to change)", options=TAGS, required=True, width=170
            ),
            "suggested": st.column_config.TextColumn(
                width=30 + LETTER_PIXELS * max(10, *map(len, grid["suggested"]))
            ),
        },
        row_height=ROW_PIXELS,
        height=38 + ROW_PIXELS * min(len(grid), MAX_GRID_ROWS),
    )


def ask(draft: Draft, question: InputQuestion) -> None:
    """Ask whether to keep inputs that may leak the target, with a button for each answer."""
    columns, names = question.columns, md(joined(question.columns))
    answers = {
        f"Leave out {names}": (question.if_left_out, lambda now: now.ignoring(columns)),
        f"Keep {names}": (question.if_kept, lambda now: replace(now, kept=now.kept | {columns})),
    }
    with st.container(border=True, gap="xsmall"):
        st.warning(f"{md(question.fact)} **{md(question.question)}**", icon=":material/help:")
        for place, (label, (meaning, change)) in zip(st.columns(2), answers.items(), strict=True):
            place.button(label, on_click=callback(edit, draft, change))
            place.caption(md(meaning))


def undo_label(decision: Decision) -> str:
    match decision.kind:
        case "fixed rows":
            return "Use all rows"
        case "clusters":
            return "Count each row"
        case "blank target":
            return "Leave those rows out"
        case "positive":
            return f"Use {md(decision.other_class)}"
        case "date parts":
            return "Use all its parts"
        case _:
            return f"Use {md(decision.column)} as an input"


def show_decisions(draft: Draft) -> None:
    """List what the suggestions did, each with a button that undoes it."""
    if not (decisions := [d for d in draft.any_roles.decisions if not d.is_routine]):
        return
    with st.container(border=True, gap="xxsmall"):
        for decision in decisions:
            fact, offer = st.columns([3, 1], vertical_alignment="center")
            meaning = f" {weighing(draft.roles)}" if decision.kind == "weighing" else ""
            fact.markdown(f":material/auto_fix_high: {md(decision.fact + meaning)}")
            offer.button(
                undo_label(decision),
                f"undo-{decision.kind}-{decision.column}",
                on_click=callback(edit, draft, partial(Draft.undoing, decision=decision)),
                width="stretch",
                wrap=True,
            )


def show_advice(draft: Draft) -> None:
    """Show the warnings and suggestions about the roles and rows of a draft with a target."""
    is_explained = any(decision.kind == "weighing" for decision in draft.roles.decisions)
    if (meaning := weighing(draft.roles)) and not is_explained:
        st.info(md(meaning), icon=":material/balance:")
    for name in draft.earlier.inputs if draft.earlier else ():
        if not draft.find(name):
            st.warning(f"The earlier run used {md(name)}, which this file lacks.")
    rows = TrainingTable.in_memory(draft.table).where(draft.roles.where)
    outliers = outlier_notes(rows, draft.roles, draft.chosen_settings)
    for warning in (*rows.doubts, *outliers, *crowded_columns(draft.table, draft.roles)):
        st.warning(md(warning), icon=":material/warning:")
    for question in input_questions(draft.table, draft.roles):
        if question.columns in draft.kept:
            st.caption(f"You keep {md(joined(question.columns))}. {md(question.if_kept)}")
        else:
            ask(draft, question)


def check(draft: Draft) -> list[str] | None:
    """Show the draft's advice and return its reading notes, or show its error and return None."""
    try:
        draft.check()
    except EmbedderError as error:
        (st.info if draft.target is None and not draft.has_no_target else st.error)(md(error))
        if any(remedy.option in READING_CONTROLS for remedy in error.note.remedies):
            link_to("data", "Go to the Data page")
        return None
    show_decisions(draft)
    if isinstance(roles := draft.any_roles, CooccurrenceRoles):
        for warning in rarity_warnings(draft.rows, roles):
            st.warning(md(warning), icon=":material/warning:")
    else:
        show_advice(draft)
    return draft.reading_notes()


st.title("Tag the columns")
drafts = shown_drafts()
draft = drafts.draft
if draft is None:
    dead_end("There is no table yet. Upload one, or take a sample.")
some = f"{len(draft.rows):,} of its " if len(draft.rows) < len(draft.table) else ""
st.caption(
    f"{md(draft.table.name)}, {some}{counted(len(draft.table), 'row')}. Each categorical column "
    "gets a map, and so does each part of a date. Numeric columns get a chart. Check the roles "
    "and press Train."
)
with st.container():
    offer_earlier_tags(draft)
top = st.container(horizontal=True, vertical_alignment="bottom")
with top:
    choose_target(draft)
    with st.popover(ROWS_FORM, icon=":material/filter_alt:"):
        filter_form(draft)
with st.container():
    if draft.where:
        show_filter(draft)
    offer_filter_again(draft)
    notes = check(draft)
with st.container(key="roles"):
    show_grid(draft)
choose_people(draft)
if draft.basket is None:
    choose_clusters(draft)
with st.container():
    show_notes(notes or ())
with st.expander("Expert settings"):
    (seed_box if draft.has_no_target else settings_form)(draft)
with top:
    if workspace().is_busy(TRAINING):
        link_while_training(workspace().jobs[TRAINING].job)
    elif start_button("Train", disabled=notes is None, width=100) and notes is not None:
        start_training(draft)
        go_to("train")
get_ready(draft)
preload_map()
