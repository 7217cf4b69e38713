"""Record which network left out each training row, without storing any row.

With this, a run gives each training row the vectors of a network that never saw it (cross-fitting).
A row is recognised by a fingerprint of its inputs, in any subset and order. Its target plays no
part: a new row's features would then depend on its own target, and the run would reveal targets.

Where many rows have the same inputs, they lie in several folds and differ only in their position.
Their folds are known only in the whole table, which a checksum recognises.
"""

import numpy as np
import pandas as pd
from pydantic import Field

from embedder.base.records import Record
from embedder.network.encoding.encoder import InputEncoder
from embedder.tables.reading import Table
from embedder.tables.roles import Roles
from embedder.tables.roles.clusters import cluster_keys

# The names of two arrays in a run: the sorted fingerprints, and the fold of each.
FINGERPRINTS, FINGERPRINT_FOLDS = "folds/fingerprints", "folds/numbers"
# At five bytes each, these add 5 MB to a run. One new row in 4,000 then matches by chance.
MAX_FINGERPRINTS = 1_000_000
# Inputs that more rows share may just as well be a new row's,
# and one row hardly moves their vectors.
MAX_EQUAL_ROWS = 20
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def joined_keys(columns: list[np.ndarray]) -> np.ndarray:
    """Combine several columns of 64-bit hashes into one hash for each row."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = (keys ^ column) * _MIXER
    return keys


def input_keys(table: Table, roles: Roles) -> np.ndarray:
    """Hash each row's inputs. Equal inputs get equal hashes, in whichever batch they are read."""
    columns = [
        *map(table.labels, roles.categorical),
        *map(table.numbers, roles.numeric),
        *(table.dates(name).astype("datetime64[s]") for name in roles.dates),
    ]
    return joined_keys([pd.util.hash_array(column) for column in columns])


def encoded_keys(table: Table, encoder: InputEncoder, codes: np.ndarray) -> np.ndarray:
    """Hash each row's encoded inputs. The low 32 bits are the row's fingerprint.

    Unlike `input_keys`, the hash stays the same however a label is spelt, and after a number has
    been stored as text or in single precision.
    """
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
    """Return a checksum of the rows' inputs and positions, which are counted from `start`.

    The checksums of a table's batches add up to that of the whole table.
    """
    places = pd.util.hash_array(np.arange(start, start + len(table)))
    return int((pd.util.hash_array(input_keys(table, roles) ^ places) >> np.uint64(32)).sum())


def fold_numbers(
    table: Table, roles: Roles, places: np.ndarray, n: int, *, by_inputs: bool
) -> np.ndarray:
    """Return the fold, from 0 to n - 1, of the rows at the positions `places`.

    Each block of n rows is dealt out to the n folds, from a pseudo-random start. With `by_inputs`,
    which is for tables with duplicate rows, the inputs decide instead, so that duplicates stay
    together. Clusters stay together too.
    """
    if roles.holds_out_clusters:
        keys = cluster_keys(table, str(roles.cluster_by))
        keys = np.where(keys == 0, places.astype(np.uint64), keys)
        return (pd.util.hash_array(keys) % np.uint64(n)).astype(np.int64)
    if by_inputs:
        return (pd.util.hash_array(input_keys(table, roles)) % np.uint64(n)).astype(np.int64)
    return np.asarray(
        (places + (pd.util.hash_array(places // n) % np.uint64(n)).astype(np.int64)) % n
    )


class Folds(Record):
    """How a run's rows were split into `n` folds.

    `checksum` covers the `n_rows` rows that met the run's filter. The `n_fingerprints` fingerprints
    recognise `fingerprinted_rows` of the training rows. A run of format 3 has no fingerprints.
    """

    n: int = Field(ge=2, le=16)
    by_inputs: bool
    n_rows: int
    checksum: int
    n_fingerprints: int = Field(default=0, ge=0, le=MAX_FINGERPRINTS)
    fingerprinted_rows: int = 0

    def of(self, table: Table, roles: Roles, start: int) -> np.ndarray:
        """Return the folds of a batch of rows that begins at position `start` of the table."""
        places = np.arange(start, start + len(table))
        return fold_numbers(table, roles, places, self.n, by_inputs=self.by_inputs)
