"""Joining the parts of a column, which may differ in type and each have their own values."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.reading.cells import Cells, TextCells, as_text, from_codes

_MOST_VALUES_TO_HASH = 1_000_000
_HASH_GROUPS = 8


def join_cells(parts: Sequence[Cells]) -> Cells:
    kinds = {None if isinstance(part, TextCells) else part.type for part in parts}
    if None not in kinds:
        if len(kinds) == 1:
            return pa.concat_arrays(parts)
        if all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds):
            # Text keeps long ids whole, but a column that has fractions is no id.
            natives = [part for part in parts if not isinstance(part, TextCells)]
            if any(pa.types.is_floating(kind) for kind in kinds):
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
    """Return where each value of the parts stands among the distinct values, and those values."""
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
