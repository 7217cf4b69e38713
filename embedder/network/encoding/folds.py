"""Which network left out each row of the training table, in a form that holds no row.

With it, a run gives its training rows the vectors of a network that never saw them (cross-fitting).
A row is known again by a fingerprint of its inputs, in any subset and order. Its target plays no
part: a new row's features would then depend on its own target, and the run would give targets away.

Where many rows have the same inputs, they lie in several folds and nothing tells them apart but
their place. Their folds are known only in the whole table, which a checksum recognises.
"""

import numpy as np
import pandas as pd
from pydantic import Field

from embedder.base.records import Record
from embedder.network.encoding.encoder import InputEncoder
from embedder.tables.reading import Table
from embedder.tables.roles import Roles

# The run's arrays of sorted fingerprints, and of the fold of each.
FINGERPRINTS, FINGERPRINT_FOLDS = "folds/fingerprints", "folds/numbers"
# At five bytes each, these add 5 MB to a run. One new row in 4,000 then matches by chance.
MAX_FINGERPRINTS = 1_000_000
# Inputs that more rows share are as likely a new row's, and one row hardly moves their vectors.
MAX_EQUAL_ROWS = 20
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def joined_keys(columns: list[np.ndarray]) -> np.ndarray:
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = (keys ^ column) * _MIXER
    return keys


def input_keys(table: Table, roles: Roles) -> np.ndarray:
    """Equal for rows with the same inputs, in whichever batch they are read."""
    columns = [
        *map(table.labels, roles.categorical),
        *map(table.numbers, roles.numeric),
        *(table.dates(name).astype("datetime64[s]") for name in roles.dates),
    ]
    return joined_keys([pd.util.hash_array(column) for column in columns])


def encoded_keys(table: Table, encoder: InputEncoder, codes: np.ndarray) -> np.ndarray:
    """As `input_keys`, but equal however a label is spelt, and after a number has been through
    text or single precision. The low 32 bits are a row's fingerprint."""
    with np.errstate(over="ignore"):
        numbers = [table.numbers(scale.name).astype(np.float32) for scale in encoder.numeric]
    dates = dict.fromkeys(column.source for column in encoder.categorical if column.part)
    columns = [
        *codes.T.astype(np.int64),
        # Zero and NaN each have several bit patterns.
        *(np.where(np.isnan(values), np.float32("inf"), values + 0) for values in numbers),
        *(table.dates(name).astype("datetime64[s]") for name in dates),
    ]
    return pd.util.hash_array(joined_keys([pd.util.hash_array(column) for column in columns]))


def checksum(table: Table, roles: Roles, start: int) -> int:
    """Of these rows' inputs and places. Those of a table's batches add up to its own."""
    places = pd.util.hash_array(np.arange(start, start + len(table)))
    return int((pd.util.hash_array(input_keys(table, roles) ^ places) >> np.uint64(32)).sum())


def fold_numbers(
    table: Table, roles: Roles, places: np.ndarray, n: int, *, by_inputs: bool
) -> np.ndarray:
    """Each n rows in turn are dealt out to the n folds, from a start that is drawn anew. Where the
    table has copies of rows, the inputs decide instead, so that copies stay together."""
    if by_inputs:
        return (pd.util.hash_array(input_keys(table, roles)) % np.uint64(n)).astype(np.int64)
    return np.asarray(
        (places + (pd.util.hash_array(places // n) % np.uint64(n)).astype(np.int64)) % n
    )


class Folds(Record):
    """`checksum` is of the `n_rows` rows that met the run's filter. `fingerprinted_rows` of the
    training rows are known by the `n_fingerprints`, of which format 3 has none."""

    n: int = Field(ge=2, le=16)
    by_inputs: bool
    n_rows: int
    checksum: int
    n_fingerprints: int = Field(default=0, ge=0, le=MAX_FINGERPRINTS)
    fingerprinted_rows: int = 0

    def of(self, table: Table, roles: Roles, start: int) -> np.ndarray:
        places = np.arange(start, start + len(table))
        return fold_numbers(table, roles, places, self.n, by_inputs=self.by_inputs)
