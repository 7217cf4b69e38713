"""The in-memory form of a column, and operations on it.

Text is dictionary-encoded as `TextCells`, so that each distinct value is parsed only once. Numbers,
booleans and timestamps that a source stores as such are Arrow arrays.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# These mean "no value" among numbers and dates only: among labels, "NA" is a region.
_MARKERS = r"""
-|--|---|–|—|−|‐|―|ー|－|.|..|...|…|?|:|/|*|**|***|$-|€-|£-|$ -|€ -|£ -|- €
na|n/a|n.a.|n.a|n\a|nan|-nan|nat|null|(null)|nil|none|missing|unknown|<na>|\n|n.d.|n/d|k.a.|k. a.
(na)|(x)|[x]|[c]|[z]|(blank)|not available|no data|not known|not applicable|suppressed|unreliable
****|*****|(d)|(s)|[u]|[low]|: c|: z|: u|#n/d|#¡div/0!|#spill!|#calc!
#n/a|#na|#nv|#div/0!|#value!|#ref!|#num!|#name?|#null!|#wert!
"""
MISSING_MARKERS = frozenset(_MARKERS.replace("\n", "|").split("|"))
# Statistics offices write x for a withheld figure, but in a header it is a name.
_MARKER_ARRAY = pa.array(sorted(MISSING_MARKERS | {"x"}))
_SLICE_VALUES = 2**17
_MOST_VALUES_TO_HASH = 1_000_000
_HASH_GROUPS = 8
INVISIBLE = "\u200b\ufeff\x1a\0"
SPACES = "".join(c for c in map(chr, range(0x3001)) if c.isspace()) + INVISIBLE


@dataclass(frozen=True, eq=False)
class TextCells:
    """A column of text, as `codes` of shape (n_rows,) into its distinct `values`.

    A blank has the code -1, and `counts` has the number of rows with each value. A selection of
    rows keeps `values` and `counts`, so it is read as the whole column is. `native_type` is the
    type of a DataFrame's categories, if they are booleans or numbers.
    """

    codes: np.ndarray
    values: pa.Array
    counts: np.ndarray
    ordered: bool = False
    native_type: pa.DataType | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: np.ndarray) -> "TextCells":
        return replace(self, codes=self.codes[rows])

    def spread(self, per_value: np.ndarray, blank: object) -> np.ndarray:
        """Turn one result for each distinct value into one for each row."""
        return np.append(per_value, np.array([blank], dtype=per_value.dtype))[self.codes]

    def cell(self, row: int) -> str:
        code = int(self.codes[row])
        return "" if code < 0 else self.values[code].as_py()

    def to_arrow(self) -> pa.Array:
        return self.values.take(pa.array(self.codes, mask=self.codes < 0))


Cells: TypeAlias = TextCells | pa.Array


def trimmed(values: pa.Array) -> pa.Array:
    return pc.utf8_trim(values, SPACES)


def flags(condition: pa.Array) -> np.ndarray:
    """Convert an Arrow condition to a NumPy mask, in which null is False."""
    return condition.fill_null(False).to_numpy(zero_copy_only=False)


def matches(values: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the values that contain a match of the regular expression."""
    return flags(pc.match_substring_regex(values, pattern))


def is_missing_marker(values: pa.Array) -> np.ndarray:
    """Return a mask of the values, such as "n/a", that stand for a missing number or date."""
    return by_slices(
        lambda part: flags(pc.is_in(pc.utf8_lower(trimmed(part)), _MARKER_ARRAY)), values
    )


def by_slices(compute: Callable[[pa.Array], np.ndarray], values: pa.Array) -> np.ndarray:
    """Apply `compute` to a slice of the values at a time, and join the results.

    Each operation on text makes a copy, which would be costly for millions of values at once.
    """
    starts = range(0, max(len(values), 1), _SLICE_VALUES)
    return np.concatenate([compute(values[start : start + _SLICE_VALUES]) for start in starts])


def spaced_sample(values: pa.Array, size: int) -> pa.Array:
    """Return at most `size` of the values, evenly spaced from the first to the last."""
    if len(values) <= size:
        return values
    return values.take(np.linspace(0, len(values) - 1, size).astype(np.int64))


def from_codes(codes: np.ndarray, values: pa.Array, *, ordered: bool = False) -> TextCells:
    """Build `TextCells`, giving blank values the code -1 and dropping values that no row uses."""
    counts = np.bincount(codes.astype(np.int64) + 1, minlength=len(values) + 1)[1:]
    kept = (counts > 0) & by_slices(lambda part: flags(pc.not_equal(trimmed(part), "")), values)
    code_type = np.min_scalar_type(-len(values) - 1)
    renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(code_type)
    values = values if kept.all() else values.filter(kept)
    return TextCells(
        renumbered[codes], values.cast(pa.large_string()), counts[kept].astype(np.int32), ordered
    )


def rows_of(cells: Cells, rows: np.ndarray) -> Cells:
    """Return these rows as a column of their own, which knows nothing of the other rows."""
    if isinstance(cells, TextCells):
        chosen = from_codes(cells.codes[rows], cells.values, ordered=cells.ordered)
        return replace(chosen, native_type=cells.native_type)
    return cells.take(rows)


def from_strings(strings: pa.Array) -> TextCells:
    encoded = pc.dictionary_encode(strings)
    return from_codes(encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary)


def as_text(cells: Cells) -> TextCells:
    """Write native values as a person would: 7.0 is "7", and midnight is left off a date."""
    if isinstance(cells, TextCells):
        return cells
    encoded = pc.dictionary_encode(cells)
    distinct = encoded.dictionary
    if pa.types.is_floating(cells.type):
        numbers = distinct.to_numpy()
        with np.errstate(invalid="ignore"):
            whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 1e18)
        integers = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
        texts = pc.if_else(whole, integers, distinct.cast(pa.string()))
    elif pa.types.is_boolean(cells.type):
        texts = pc.if_else(distinct, "True", "False")
    else:
        texts = distinct.cast(pa.string())
        if pa.types.is_timestamp(cells.type):
            texts = pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "")
    return from_codes(encoded.indices.fill_null(-1).to_numpy(), texts)


def to_series(cells: Cells) -> pd.Series:
    if isinstance(cells, TextCells):
        texts = cells.to_arrow()
        return to_series(texts.cast(cells.native_type)) if cells.native_type else texts.to_pandas()
    if cells.null_count and pa.types.is_integer(cells.type):
        # Floats would round a long id.
        return pd.Series(pd.arrays.ArrowExtensionArray(cells))
    return cells.to_pandas()


def slice_cells(cells: Cells, start: int, stop: int) -> Cells:
    """Copy a range of rows as a column of its own, which keeps only the values that it uses."""
    if isinstance(cells, TextCells):
        return from_codes(cells.codes[start:stop], cells.values, ordered=cells.ordered)
    return cells.take(np.arange(start, stop))


def join_cells(parts: Sequence[Cells]) -> Cells:
    """Concatenate the parts of a column, which may differ in type and in their distinct values."""
    pa.default_memory_pool().release_unused()
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    natives = [part for part in parts if not isinstance(part, TextCells)]
    if len(natives) == len(parts):
        if len(kinds := {part.type for part in natives}) == 1:
            return pa.concat_arrays(natives)
        # Text keeps long ids whole, but a column that has fractions is no id.
        others = [kind for kind in kinds if not pa.types.is_integer(kind)]
        if others and all(map(pa.types.is_floating, others)):
            return pa.concat_arrays([part.cast(pa.float64(), safe=False) for part in natives])
    texts = [as_text(part) for part in parts]
    renumbered, values = _merge_values([text.values for text in texts])
    code_type = np.min_scalar_type(-len(values) - 1)
    ends = np.cumsum([len(text.values) for text in texts])
    renumberings = np.split(renumbered.astype(code_type), ends[:-1])
    codes = [text.spread(new, -1) for text, new in zip(texts, renumberings, strict=True)]
    ordered = all(text.ordered for text in texts)
    return from_codes(np.concatenate(codes), values, ordered=ordered)


def _merge_values(parts: list[pa.Array]) -> tuple[np.ndarray, pa.Array]:
    """Return the position of each of the parts' values among the distinct ones, and those."""
    values = pa.chunked_array(parts)
    if len(values) <= _MOST_VALUES_TO_HASH:
        merged = pc.dictionary_encode(values.combine_chunks())
        return merged.indices.to_numpy(), merged.dictionary
    # A hash table takes several times the memory of its values. Equal values end alike, so each
    # group of endings can be hashed on its own.
    endings = pc.dictionary_encode(pc.utf8_slice_codeunits(values, -2)).combine_chunks()
    groups = (endings.indices.to_numpy() % _HASH_GROUPS).astype(np.int8)
    positions = np.empty(len(values), dtype=np.int32)
    distinct: list[pa.Array] = []
    for group in range(_HASH_GROUPS):
        members = groups == group
        merged = pc.dictionary_encode(values.filter(members).combine_chunks())
        positions[members] = merged.indices.to_numpy() + sum(map(len, distinct))
        distinct.append(merged.dictionary)
    return positions, pa.concat_arrays(distinct)
