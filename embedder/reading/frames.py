"""Columns from a DataFrame or an Arrow table, in their own types."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from embedder.reading.cells import Cells, as_text, check_cell_length, from_codes, from_strings
from embedder.reading.names import check_column_count, distinct_names


def frame_cells(frame: pd.DataFrame) -> tuple[dict[str, Cells], list[str]]:
    check_column_count(frame.shape[1])
    header = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]
    return named_cells(header, [_to_arrow(series) for _, series in frame.items()])


def named_cells(
    header: Sequence[str], arrays: Sequence[pa.Array | pa.ChunkedArray]
) -> tuple[dict[str, Cells], list[str]]:
    names, notes = distinct_names(header)
    columns = {name: _cells(array) for name, array in zip(names, arrays, strict=True)}
    for name, cells in columns.items():
        check_cell_length(cells, name)
    return columns, notes


def _to_arrow(series: pd.Series) -> pa.Array | pa.ChunkedArray:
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


def _cells(column: pa.Array | pa.ChunkedArray) -> Cells:
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    kind = array.type
    if pa.types.is_dictionary(kind):
        labels = as_text(_cells(array.dictionary))
        indices = array.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        codes = np.append(labels.codes, -1)[indices]
        return from_codes(codes, labels.values, ordered=kind.ordered)
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return from_strings(array)
    if pa.types.is_null(kind) or pa.types.is_string_view(kind):
        return from_strings(array.cast(pa.large_string()))
    if pa.types.is_decimal(kind):
        texts = array.cast(pa.string())
        return from_strings(texts) if kind.scale == 0 else texts.cast(pa.float64())
    if pa.types.is_floating(kind):
        array = array.cast(pa.float32()) if pa.types.is_float16(kind) else array
        return (
            pc.if_else(pc.is_nan(array), None, array) if pc.any(pc.is_nan(array)).as_py() else array
        )
    if pa.types.is_date(kind):
        return array.cast(pa.timestamp("s"), safe=False)
    if pa.types.is_duration(kind):
        return pa.array(array.to_pandas().dt.total_seconds(), from_pandas=True)
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_timestamp(kind):
        return array
    return from_strings(pa.array(map(_text, array.to_pylist()), pa.large_string()))
