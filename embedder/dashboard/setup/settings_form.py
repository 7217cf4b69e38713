"""The form for the expert settings of a training.

The number boxes have no limits of their own. With limits, a box would show a number that is out of
range but pass on the last good one. Without them, the draft says what is wrong and refuses to
train.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

import pandas as pd
import streamlit as st

from embedder.dashboard.controls import edit_grid
from embedder.dashboard.setup.draft import Draft
from embedder.dashboard.setup.drafts import draft_control, edit
from embedder.dashboard.text import SETTING_CONTROLS
from embedder.errors import EmbedderError
from embedder.settings import MAX_WIDTH, NamedLoss, Preset, TargetScale

AUTOMATIC = "Automatic"


def _control(draft: Draft, name: str) -> dict[str, Any]:
    """Return the label and the other arguments for the widget of one setting."""
    shown = draft.split_by if name == "split_by" else getattr(draft.chosen_settings, name)
    if name == "loss" and shown == "auto":
        shown = None
    arguments = draft_control(draft, name, shown, lambda now, value: now.with_setting(name, value))
    return {"label": SETTING_CONTROLS[name], **arguments}


def _count_box(draft: Draft, name: str, explanation: str) -> None:
    st.number_input(
        value=None, step=1, placeholder=AUTOMATIC, help=explanation, **_control(draft, name)
    )


def split_choice(draft: Draft) -> None:
    """Draw the choice of the column by which rows are held out."""
    st.selectbox(
        options=[name for name in draft.table.columns if name != draft.target],
        index=None,
        placeholder="Random rows",
        help="Holds out the latest rows of a date or number, or whole groups of a category.",
        **_control(draft, "split_by"),
    )


def seed_box(draft: Draft) -> None:
    st.number_input(step=1, **_control(draft, "seed"))


def _width_grid(draft: Draft) -> None:
    def write(name: str, width: float | None) -> None:
        with suppress(EmbedderError):
            edit(draft, lambda now: now.with_width(name, None if width is None else int(width)))

    widths = draft.widths
    edit_grid(
        "widths",
        pd.DataFrame({"column": list(widths), "width": pd.array(list(widths.values()), "Int64")}),
        "width",
        write,
        column_config={
            "width": st.column_config.NumberColumn(
                "embedding width", min_value=1, max_value=MAX_WIDTH, step=1
            )
        },
        placeholder=AUTOMATIC,
        height=min(285, 38 + 35 * len(widths)),
    )


def settings_form(draft: Draft) -> None:
    first, second, third, fourth = st.columns([2, 2, 2, 3])
    not_amounts = draft.task != "regression"
    with first:
        st.selectbox(
            options=get_args(Preset),
            help="Fast gives up a little accuracy. Paper is the recipe of Guo and Berkhahn.",
            **_control(draft, "preset"),
        )
        split_choice(draft)
        st.selectbox(
            options=get_args(TargetScale), disabled=not_amounts, **_control(draft, "target_scale")
        )
        st.selectbox(
            options=get_args(NamedLoss),
            index=None,
            placeholder=AUTOMATIC,
            help="Automatic estimates the mean, so that predictions add up.",
            disabled=not_amounts,
            **_control(draft, "loss"),
        )
    with second:
        _count_box(draft, "members", "Networks trained side by side and averaged.")
        st.text_input(
            SETTING_CONTROLS["layers"],
            placeholder=AUTOMATIC,
            help="The units in each dense layer, such as 128, 64.",
            **draft_control(
                draft, "layers", draft.layers, lambda now, text: replace(now, layers=text)
            ),
        )
        st.number_input(step=0.05, **_control(draft, "dropout"))
    with third:
        _count_box(draft, "epochs", "The most passes through the rows.")
        _count_box(draft, "batch_size", "Rows in each step.")
        seed_box(draft)
        st.checkbox(
            help="Keeps a lone target that lies far from all others, as a slip would.",
            disabled=not_amounts,
            **_control(draft, "keep_extremes"),
        )
    # Which columns are embedded is known only once the tags are valid.
    with fourth, suppress(EmbedderError):
        _width_grid(draft)
