"""Convert a map's state to the query of a URL, and back."""

import base64
import json
import zlib
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from embedder.analysis.attributes import attribute_titles, name_keys
from embedder.analysis.hierarchies import first_map
from embedder.dashboard.state import AddressState
from embedder.plots.scene import codes_of, coloured_as_usual, opening_state
from embedder.runs import Column, StoredRun
from embedder.runs.map_state import MapState

ALWAYS_NAMED = ("column", "view", "method", "dims", "colour")
SETS = ("selection", "isolated")
NUMBER_LISTS = ("zoom", "ranked_zoom", "camera")


def _kept_mask(run: StoredRun, column: Column) -> np.ndarray:
    """Return a mask of the whole run's categories that the visitor's copy of the column has."""
    return run.kept.get(column.name, np.ones(len(column), bool))


def _packed(run: StoredRun, column: Column, labels: tuple[str, ...]) -> str:
    """Encode a set of categories as a compressed bit mask, so that thousands fit in a URL."""
    kept = _kept_mask(run, column)
    marks = np.isin(np.arange(len(kept)), np.flatnonzero(kept)[codes_of(column, labels)])
    data = zlib.compress(np.packbits(marks).tobytes(), 9)
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _unpacked(run: StoredRun, column: Column, text: str) -> tuple[str, ...]:
    """Return the labels that `_packed` encoded."""
    kept, unpacker = _kept_mask(run, column), zlib.decompressobj()
    n_bytes = (len(kept) + 7) // 8
    data = unpacker.decompress(base64.urlsafe_b64decode(f"{text}==="), n_bytes + 1)
    if len(data) != n_bytes or not unpacker.eof:
        raise ValueError("not a set of this column's categories")
    bits = np.unpackbits(np.frombuffer(data, np.uint8), count=len(kept))
    if bits.any() and not bits[kept].any():
        raise ValueError("none of these is in this copy")
    return tuple(column.labels[code] for code in np.flatnonzero(bits[kept]))


def to_query(run: StoredRun, state: MapState) -> dict[str, str]:
    query = {"run": run.id}
    for name, field in MapState.model_fields.items():
        value = getattr(state, name)
        if name in ALWAYS_NAMED or value != field.default:
            query[name] = _format_field(run, run.mapped(state.column), name, value)
    return query


def _format_field(run: StoredRun, column: Column, name: str, value: Any) -> str:
    if name in SETS:
        return _packed(run, column, value)
    if name == "using":
        return json.dumps(value, ensure_ascii=False)
    return "_".join(map(str, value)) if name in NUMBER_LISTS else str(value)


def _parse_field(run: StoredRun, column: Column, name: str, text: str) -> Any:
    """Return a field's value from its text, or raise ValueError if it does not fit the column."""
    if name in SETS:
        return _unpacked(run, column, text)
    if name in NUMBER_LISTS:
        return tuple(map(float, text.split("_")))
    if name == "label" and text not in ("auto", "none", *name_keys(run, column)):
        raise ValueError("no such names")
    if name == "focus":
        return column.labels[column.code(text)]
    if name in ("colour", "size") and text not in ("none", *attribute_titles(run, column)):
        raise ValueError("no such attribute")
    if name in ("x", "y") and text not in ("map", *attribute_titles(run, column)):
        raise ValueError("no such figure")
    if name == "view":
        return column.resolved(text)
    if name == "using":
        return column.using(TypeAdapter(list[str]).validate_json(text)).chosen_measures
    if name == "perplexity" and not 1 <= float(text) <= 100:
        raise ValueError("out of range")
    return int(text) if name == "dims" else text


def from_query(run: StoredRun, query: Mapping[str, str]) -> tuple[MapState, list[str]]:
    """Return the map's state, and the names of the invalid parts, which keep their defaults."""
    try:
        column = run.mapped(query["column"]) if "column" in query else first_map(run)
    except ValueError:
        return opening_state(first_map(run)), ["column"]
    fields: dict[str, Any] = {"column": column.name}
    invalid = []
    for name in MapState.model_fields:
        if name in query and name != "column":
            try:
                value = _parse_field(run, column, name, query[name])
                MapState.model_validate({"column": column.name, name: value})
                fields[name] = value
            except (ValueError, zlib.error):
                invalid.append(name)
    # A link that names its view says all that it shows.
    opening = (
        {} if "view" in fields else opening_state(column).model_dump(include={"view", "isolated"})
    )
    state = MapState(**opening | fields)
    if state.using and state.view != "profile":
        state, invalid = state.changed(using=()), [*invalid, "using"]
    return state if "colour" in fields else coloured_as_usual(column, state), invalid


def map_state(run: StoredRun) -> AddressState[MapState]:
    """Return the state of the Maps page, which is kept in its URL."""
    return AddressState("map", partial(from_query, run), partial(to_query, run))
