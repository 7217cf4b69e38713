"""CSV that is safe to open in a spreadsheet."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_BLOCK_CELLS = 2_000_000
# Spreadsheets skip leading spaces, and East Asian ones also take the full-width signs.
_FORMULA = r"^[\t\r]|^[\s\p{Z}\x00\x{feff}]*[=+\-@＝＋－＠]"
_NUMBER = r"^ *(-|[+-]\p{Sc}?[.,]?[0-9][0-9.,' \xa0]*([eE][+-]?[0-9]+)? ?[%\p{Sc}KMB]?) *$"
_NEEDS_QUOTES = r'[,;"\t\r\n]'


def csv_bytes(frame: pd.DataFrame, *, header: bool = True) -> bytes:
    """UTF-8, without the index. Text that would run as a formula gets a leading apostrophe."""
    if not len(frame.columns):
        return b""
    parts = []
    if header:
        parts.append(_lines([_text(pa.array([str(name)])) for name in frame.columns]))
    n_rows = max(1, _BLOCK_CELLS // len(frame.columns))
    for start in range(0, len(frame), n_rows):
        block = frame.iloc[start : start + n_rows]
        parts.append(_lines([_cells(column) for _, column in block.items()]))
    return b"".join(parts)


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_float_dtype(column) or pd.api.types.is_integer_dtype(column):
        numbers = pa.chunked_array(pa.array(column, from_pandas=True))
        return numbers.cast(pa.large_string()).combine_chunks()
    codes, values = pd.factorize(column.astype("str") if column.dtype == object else column)
    distinct = _text(pa.array(values.astype(str).to_numpy(object), pa.large_string()))
    return distinct.take(pa.array(codes, mask=codes < 0))


def _text(cells: pa.Array) -> pa.Array:
    cells = cells.cast(pa.large_string())
    runs = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER)
    )
    cells = pc.if_else(runs, _joined("'", cells), cells)
    quoted = _joined('"', pc.replace_substring(cells, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(cells, _NEEDS_QUOTES), quoted, cells)


def _joined(*parts: pa.Array | str, between: str = "") -> pa.Array:
    arrays = [pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in parts]
    mark = pa.scalar(between, pa.large_string())
    return pc.binary_join_element_wise(*arrays, mark, null_handling="replace")


def _lines(columns: list[pa.Array]) -> bytes:
    lines = _joined(*columns, between=",")
    if len(columns) == 1:
        # Readers skip an empty line, which would shift every row after it.
        lines = pc.if_else(pc.equal(lines, ""), '""', lines)
    lines = _joined(lines, "\n")
    _, offsets, text = lines.buffers()
    return text[: np.frombuffer(offsets, np.int64)[len(lines)]].to_pybytes()
