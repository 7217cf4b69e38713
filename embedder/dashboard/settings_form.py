"""The expert settings of a training."""

from typing import Any, get_args

import pandas as pd
import streamlit as st

from embedder.encoding.encoder import categorical_inputs
from embedder.errors import EmbedderError
from embedder.reading import Table
from embedder.roles import Roles
from embedder.settings import MAX_MEMBERS, MAX_WIDTH, Loss, Preset, Settings, TargetScale

AUTOMATIC = "Automatic"


def _choice(label: str, options: tuple[str, ...], now: str | None, **more: Any) -> Any:
    index = options.index(now) if now in options else None
    return st.selectbox(label, options, index, key=f"setting-{label}", **more)


def _count(label: str, now: int | None, most: int, explanation: str) -> int | None:
    return st.number_input(
        label, 1, most, now, placeholder=AUTOMATIC, help=explanation, key=f"setting-{label}"
    )


def _layers(text: str) -> tuple[int, ...] | None:
    try:
        return tuple(int(size) for size in text.replace(",", " ").split()) or None
    except ValueError:
        raise EmbedderError(f"Layers are whole numbers, such as 128, 64, not '{text}'.") from None


def _widths(table: Table, roles: Roles, now: dict[str, int]) -> dict[str, int]:
    inputs = categorical_inputs(table, roles)
    widths = [now.get(name, now.get(source)) for name, (source, _) in inputs.items()]
    edited = st.data_editor(
        pd.DataFrame({"column": list(inputs), "width": pd.array(widths, "Int64")}),
        column_config={
            "width": st.column_config.NumberColumn(
                "embedding width", min_value=1, max_value=MAX_WIDTH, step=1
            )
        },
        disabled=["column"],
        hide_index=True,
        placeholder=AUTOMATIC,
        height=min(285, 38 + 35 * len(inputs)),
    )
    return {name: int(width) for name, width in edited.dropna().itertuples(index=False)}


def settings_form(table: Table, roles: Roles, now: Settings) -> Settings:
    """`now` must stay the same for as long as the form is on the page."""
    first, second, third, fourth = st.columns([2, 2, 2, 3])
    not_amounts = roles.task != "regression"
    with first:
        preset = _choice(
            "Preset",
            get_args(Preset),
            now.preset,
            help="Fast gives up a little accuracy. Paper is the recipe of Guo and Berkhahn.",
        )
        split_by = _choice(
            "Validate by time or group",
            tuple(name for name in table.columns if name != roles.target),
            now.split_by if now.split_by in table.columns else None,
            placeholder="Random rows",
            help="Holds out the latest rows of a date or number, or whole groups of a category.",
        )
        scale = _choice(
            "Target scale", get_args(TargetScale), now.target_scale, disabled=not_amounts
        )
        loss = _choice(
            "Loss", get_args(Loss), now.loss, placeholder=AUTOMATIC, disabled=not_amounts
        )
    with second:
        members = _count(
            "Members", now.members, MAX_MEMBERS, "Networks trained side by side and averaged."
        )
        layers = st.text_input(
            "Layers",
            ", ".join(map(str, now.layers or ())),
            placeholder=AUTOMATIC,
            help="The units in each dense layer, such as 128, 64.",
        )
        dropout = st.number_input("Dropout", 0.0, 0.9, now.dropout, 0.05)
    with third:
        epochs = _count("Epochs", now.epochs, 10_000, "The most passes through the rows.")
        batch_size = _count("Batch size", now.batch_size, 16_384, "Rows in each step.")
        seed = st.number_input("Seed", 0, 2**32 - 1, now.seed)
    with fourth:
        widths = _widths(table, roles, now.widths)
    return Settings.checked(
        preset=preset,
        seed=seed,
        target_scale=scale,
        loss=loss,
        split_by=split_by,
        members=members,
        layers=_layers(layers),
        dropout=dropout,
        epochs=epochs,
        batch_size=batch_size,
        widths=widths,
    )
