"""The controls for how a file is read, for every page that takes one."""

from typing import Any

import streamlit as st

from embedder.dashboard.workspace import Upload
from embedder.reading import DATE_ORDER_NAMES, SEPARATOR_NAMES, ReadOptions, sheet_names

ENCODINGS = ("utf-8", "utf-16", "windows-1252", "windows-1250", "windows-1251", "cp932", "gb18030")
DECIMAL_NAMES = {".": "point: 1,234.5", ",": "comma: 1.234,5"}
AUTOMATIC = "Work it out"


def _choice(label: str, names: dict[str, str], now: str | None, key: str, **options: Any) -> Any:
    names = names if now is None or now in names else names | {now: now}
    return st.selectbox(
        label,
        list(names),
        index=None if now is None else list(names).index(now),
        format_func=lambda value: names.get(value, value),
        placeholder=AUTOMATIC,
        key=f"{key}-{label}",
        **options,
    )


def reading_form(upload: Upload, now: ReadOptions, key: str) -> ReadOptions:
    """Lays the controls out where it is called. `key` must change when the file does."""
    first, second, third = st.columns(3)
    with first:
        encodings = {name: name for name in ENCODINGS}
        encoding = _choice("Encoding", encodings, now.encoding, key, accept_new_options=True)
        decimal = _choice("Decimal mark", DECIMAL_NAMES, now.decimal, key)
    with second:
        separator = _choice("Separator", SEPARATOR_NAMES, now.separator, key)
        date_order = _choice("Date order", DATE_ORDER_NAMES, now.date_order, key)
    with third:
        header_row = st.number_input(
            "Header row",
            min_value=0,
            value=now.header_row,
            placeholder=AUTOMATIC,
            help="The line that holds the column names, counted from 1. Give 0 if there is none.",
            key=f"{key}-header",
        )
        sheets = {name: name for name in sheet_names(upload.data)}
        sheet = _choice("Sheet", sheets, now.sheet, key) if sheets else None
    keep_case = st.toggle(
        "Keep labels apart that differ only in letter case", now.keep_case, key=f"{key}-case"
    )
    return ReadOptions(encoding, separator, header_row, decimal, date_order, sheet, keep_case)
