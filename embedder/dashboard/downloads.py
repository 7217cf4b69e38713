"""A table on a page as a file for a spreadsheet."""

from functools import partial

import pandas as pd
import streamlit as st

from embedder.outputs.names import file_name
from embedder.outputs.spreadsheet import fits_a_sheet, marked_csv_bytes, workbook_bytes

WORKBOOK_HELP = "Excel drops the zeros of a code such as 007 from a CSV file, and keeps them here."


def download_table(table: pd.DataFrame, name: str, label: str, help: str | None = None) -> None:
    """`label` is that of the CSV file. A workbook stands beside it if a sheet holds the table."""
    choices = [(label, marked_csv_bytes, "csv", help)]
    if fits_a_sheet(*table.shape):
        choices.append(("As a workbook", workbook_bytes, "xlsx", WORKBOOK_HELP))
    with st.container(horizontal=True):
        for text, write, suffix, explanation in choices:
            st.download_button(
                text,
                partial(write, table),
                f"{file_name(name)}.{suffix}",
                help=explanation,
                icon=":material/download:",
                on_click="ignore",
                key=f"download-{name}-{suffix}",
            )
