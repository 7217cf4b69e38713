"""Download buttons. Every file that a page offers goes through `offer_download`.

Streamlit's download button delivers the data that it had when it was drawn, and so misses whatever
was typed just before the click. The button here is an ordinary one. Its click reaches the server
along with every input, the page is drawn again, and the file is made from the new values. A script
then presses a hidden download button, which delivers the file.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from embedder.dashboard.access import library, opened_runs
from embedder.dashboard.state import State, callback
from embedder.dashboard.text import md
from embedder.exports.file_names import file_name
from embedder.exports.spreadsheet import fits_a_sheet, marked_csv_bytes, workbook_bytes

WORKBOOK_HELP = "Excel drops the zeros of a code such as 007 from a CSV file, and keeps them here."
# Waits for the hidden button to appear, and clicks it once however often the page is redrawn.
PRESS_ONCE = """
export default ({ data: key }) => {
  const pressed = (window.embedderDownloads ??= new Set());
  const timer = setInterval(() => {
    const button = document.querySelector(`.st-key-${key} button`);
    if (button && !pressed.has(key)) pressed.add(key) && button.click();
    if (pressed.has(key)) clearInterval(timer);
  }, 20);
  return () => clearInterval(timer);
};
"""


@dataclass(frozen=True)
class _Click:
    """A click on a download button whose file has not been made yet.

    It is kept as state, because a message from the map can restart the page in the meantime.
    """

    button: str | None = None
    name: str = ""
    make: Callable[[], bytes] | None = None


@dataclass(frozen=True)
class _File:
    """A file that is ready for the browser, with the runs that it may hold data from."""

    name: str
    data: bytes
    run_ids: frozenset[str]
    key: str


_CLICK = State("download click", _Click, "tab")
_FILE: State[_File | None] = State("download", lambda: None, "tab")


def offer_download(
    label: str, name: str, make: Callable[[], bytes], key: str | None = None, **options: Any
) -> None:
    """Draw a download button. `make` returns the file's content, and is called only after a click.

    Give a `key` if the label changes or is not unique. The button works in a popover but not in a
    dialog, where a click does not draw the page again.
    """
    key = f"download-{key or label}"
    on_click = callback(_CLICK.set, _Click(key))
    st.button(label, key, icon=":material/download:", on_click=on_click, **options)
    if _CLICK.get().button == key:
        _CLICK.set(_Click(key, name, make))


def offer_table(
    table: pd.DataFrame, name: str, label: str = "Download as CSV", help: str | None = None
) -> None:
    """Draw a CSV download with this `label`, and a workbook download if the table fits a sheet."""
    stem = file_name(name)
    with st.container(horizontal=True):
        offer_download(label, f"{stem}.csv", partial(marked_csv_bytes, table), help=help)
        if fits_a_sheet(*table.shape):
            make = partial(workbook_bytes, table)
            offer_download("As a workbook", f"{stem}.xlsx", make, help=WORKBOOK_HELP)


def hand_over_download() -> None:
    """Make the file that was asked for, if any, and send it to the browser.

    Call it after the page has been drawn. The file stays on offer, because the browser fetches it
    later.
    """
    if (click := _CLICK.get()).make is not None:
        _FILE.set(None)
        with st.bottom, st.spinner(f"Making {md(click.name)}"):
            try:
                key = f"file-{secrets.token_hex(8)}"
                _FILE.set(_File(click.name, click.make(), frozenset(opened_runs()), key))
            except Exception:
                # Not `finally`: if Streamlit restarts the page, the click must still count.
                _CLICK.take()
                raise
    _CLICK.take()
    if (file := _FILE.get()) is None or not all(run_id in library() for run_id in file.run_ids):
        _FILE.set(None)
        return
    opened_runs().update(file.run_ids)
    st.html("<style>div:has(> .st-key-hand-over) { display: none; }</style>")
    with st.container(key="hand-over"):
        st.download_button("File", file.data, file.name, key=file.key, on_click="ignore")
        st.components.v2.component("embedder_download", js=PRESS_ONCE)(data=file.key)
