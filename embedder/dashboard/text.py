"""Prepare text for a page: escape users' text, and name the control that a note refers to.

Streamlit reads labels, captions and alerts as Markdown, so all such text goes through `md`.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import get_args

import streamlit as st

from embedder.base.notes import Remedy, worded
from embedder.errors import EmbedderError
from embedder.tables.roles import Role

# The forms take their labels from here, by option, so a note cannot name a control that has gone.
READING_FORM = "Change how the file is read"
READING_CONTROLS = {
    "totals": "Rows that may be totals",
    "layout": "Layout",
    "split": "Columns with several ticks in a cell",
    "fill_down": "Columns to fill down",
    "encoding": "Encoding",
    "separator": "Separator",
    "header_row": "Header row",
    "decimal": "Decimal mark",
    "date_order": "Date order",
    "sheet": "Sheet",
    "keep_case": "Keep labels apart that differ only in letter case",
    "merge_punctuation": "Merge labels that differ only in punctuation",
    "missing": "Texts that mean blank",
    "bad_cells": "Cells that are no number or date",
}
SETTING_CONTROLS = {
    "preset": "Preset",
    "split_by": "Validate by time or group",
    "target_scale": "Target scale",
    "loss": "Loss",
    "keep_extremes": "Keep extremes",
    "members": "Members",
    "layers": "Layers",
    "dropout": "Dropout",
    "epochs": "Epochs",
    "batch_size": "Batch size",
    "seed": "Seed",
    "widths": "embedding width",
}
EVALUATION_CONTROLS = {"folds": "Folds", "max_rows": "Most rows to use"}
SEGMENT_CONTROLS = {
    "count": "Segments",
    "min_size": "Smallest size",
    "table": "Table to create",
    "same": "Controls must share",
    "once": "Use each control once",
}
ROWS_FORM = "Choose the rows"
_PLACES = {
    **{key: f"“{name}”, under “{READING_FORM}”" for key, name in READING_CONTROLS.items()},
    **{key: f"“{name}”, in Tag's expert settings" for key, name in SETTING_CONTROLS.items()},
    **{k: f"“{name}”, in Evaluate's expert settings" for k, name in EVALUATION_CONTROLS.items()},
    **{key: f"“{name}”" for key, name in SEGMENT_CONTROLS.items()},
    **dict.fromkeys(get_args(Role), "its role, on the Tag page"),
    "keep": "its role, on the Tag page",
    "cluster_by": "“Rows belong together by”, on the Tag page",
    "positive": "“Event”, on the Tag page",
    "blank_target": "“Blank target”, on the Tag page",
    "target": "“Target”, on the Tag page",
    "basket": "“Basket”, on the Tag page",
    "person": "“Columns that name people”, on the Tag page",
    "task": "“Task”, on the Tag page",
    "where": f"“{ROWS_FORM}”, on the Tag page",
    "mean": "“Averages”, on the Predict page",
}

_MARKUP = re.compile(r"""[\\`*_{}\[\]<>()#+\-!|~$&:=@]|(?<=www)\.|^\d+\.""", re.IGNORECASE)
# Links, emoji and arrows are made from the text after its escapes are undone. An empty span
# between their characters keeps them from being recognised, and adds nothing to the text.
_REMADE = re.compile(r"(?<=\\[:@.])(?=\S)|(?<=\\[-<>~])(?=\\[->=])")


def _as_control(remedy: Remedy) -> str:
    """Say where in the dashboard the remedy's option is set."""
    return _PLACES.get(remedy.option, "on the command line")


def md(text: object) -> str:
    """Return text or an error as one line of escaped Markdown, with remedies named as controls."""
    plain = text.note if isinstance(text, EmbedderError) else text
    words = worded(plain, _as_control) if isinstance(plain, str) else str(plain)
    one_line = " ".join(words.split("\n")).strip()
    escaped = _MARKUP.sub(lambda match: f"{match[0][:-1]}\\{match[0][-1]}", one_line)
    return _REMADE.sub(":red[]", escaped)


def show_notes(notes: Iterable[str]) -> None:
    if lines := [f"- {md(note)}" for note in notes]:
        st.caption("\n".join(lines))


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show an `EmbedderError` from the block as a message, and go on with the rest of the page."""
    try:
        yield
    except EmbedderError as error:
        st.error(md(error), icon=":material/error:")
