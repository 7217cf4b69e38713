"""Reads a DataFrame or an Arrow table as a grid, keeping its columns' types."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from embedder.tables.reading.cells import Cells, TextCells, as_text, from_codes, from_strings
from embedder.tables.reading.formats.grid import Grid
from embedder.tables.reading.names import check_column_count

_DECIMAL_PADDING = r"\.0+$|(\.[0-9]*[1-9])0+$|^(0)E-[0-9]+$"


def frame_grid(frame: pd.DataFrame, name: str) -> Grid:
    check_column_count(frame.shape[1])
    header = [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n in frame]
    columns = [arrow_cells(_to_arrow(series)) for _, series in frame.items()]
    return Grid(name, header=header, blocks=[columns])


def arrow_grid(table: pa.Table, name: str) -> Grid:
    check_column_count(table.num_columns)
    return Grid(name, header=table.column_names, blocks=[list(map(arrow_cells, table.columns))])


def _to_arrow(series: pd.Series) -> pa.Array | pa.ChunkedArray:
    """Copy a Series to Arrow, as text if Arrow has no plain type for it."""
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    try:
        # Arrow would share the frame's memory, and its owner may go on to change it.
        array = pa.array(series.copy(), from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return array
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        pass
    if isinstance(series.dtype, pd.CategoricalDtype):
        labels = pa.array([_text(label) for label in series.cat.categories], pa.string())
        codes = series.cat.codes.to_numpy()
        indices = pa.array(codes, mask=codes < 0)
        return pa.DictionaryArray.from_arrays(indices, labels, ordered=series.cat.ordered)
    blanks = series.isna()
    texts = ["" if blank else _text(value) for value, blank in zip(series, blanks, strict=True)]
    return pa.array(texts, pa.large_string())


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    return "" if value is None else str(value).encode(errors="replace").decode()


def arrow_cells(column: pa.Array | pa.ChunkedArray) -> Cells:
    """Convert an Arrow column to text cells, or to numbers, booleans or timestamps."""
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    kind = array.type
    if pa.types.is_dictionary(kind):
        labels = as_text(categories := arrow_cells(array.dictionary))
        indices = array.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        codes = np.append(labels.codes, -1)[indices]
        cells = from_codes(codes, labels.values, ordered=kind.ordered)
        is_plain = not isinstance(categories, TextCells) and not pa.types.is_timestamp(
            categories.type
        )
        return replace(cells, native_type=kind.value_type) if is_plain else cells
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name.startswith("pandas."):
        return arrow_cells(_to_arrow(array.to_pandas()))
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return from_strings(array.cast(pa.large_string()))
    if pa.types.is_decimal(kind):
        texts = array.cast(pa.string())
        if kind.scale and (pc.max(pc.abs(numbers := texts.cast("float64"))).as_py() or 0) < 1e15:
            return numbers
        # A float would round long ids into one.
        return from_strings(pc.replace_substring_regex(texts, _DECIMAL_PADDING, r"\1\2"))
    if pa.types.is_floating(kind):
        array = array.cast(pa.float32()) if pa.types.is_float16(kind) else array
        is_nan = pc.is_nan(array)
        return pc.if_else(is_nan, None, array) if pc.any(is_nan).as_py() else array
    if pa.types.is_date(kind):
        return array.cast(pa.timestamp("s"), safe=False)
    if pa.types.is_duration(kind):
        return pa.array(array.to_pandas().dt.total_seconds(), from_pandas=True)
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_timestamp(kind):
        return array
    return from_strings(pa.array(map(_text, array.to_pylist()), pa.large_string()))
