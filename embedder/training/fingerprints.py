"""Records which fold left out each training row, by a fingerprint of its inputs."""

import numpy as np
import pandas as pd

from embedder.network.encoding.folds import FINGERPRINT_FOLDS, FINGERPRINTS, MAX_EQUAL_ROWS

_KEY_BITS = 48


class Fingerprints:
    """Gathers the rows' fingerprints over any number of batches, in bounded memory.

    Of a table with over `limit` different inputs, it keeps those with the rarest categories, whose
    vectors have learnt the most from a single row. `bits` mark the folds in a row's `left_out`.
    """

    def __init__(self, category_rows: list[np.ndarray], bits: tuple[int, ...], limit: int) -> None:
        self.category_rows, self.bits, self.limit = category_rows, bits, limit
        self.last_key = np.uint64(2**64 - 1)
        self.keys = np.empty(0, np.uint64)
        self.left_out = np.empty(0, np.uint16)
        self.n_rows = np.empty(0, np.int64)

    def add(self, keys: np.ndarray, codes: np.ndarray, left_out: np.ndarray) -> None:
        by_column = [rows[column] for rows, column in zip(self.category_rows, codes.T, strict=True)]
        rarest = np.minimum(np.min(by_column, axis=0), 2 ** (64 - _KEY_BITS) - 1).astype(np.uint64)
        # With the count in their top bits, the keys of the rarest categories sort first.
        keys = rarest << np.uint64(_KEY_BITS) | keys & np.uint64(2**_KEY_BITS - 1)
        kept = keys <= self.last_key
        self.keys = np.append(self.keys, keys[kept])
        self.left_out = np.append(self.left_out, left_out[kept])
        self.n_rows = np.append(self.n_rows, np.ones(kept.sum(), np.int64))
        if len(self.keys) > 2 * self.limit:
            self._merge_equal_rows()

    def _merge_equal_rows(self) -> None:
        order = np.argsort(self.keys)
        keys, starts = np.unique(self.keys[order], return_index=True)
        self.keys = keys[: self.limit]
        self.left_out = np.bitwise_and.reduceat(self.left_out[order], starts)[: self.limit]
        self.n_rows = np.add.reduceat(self.n_rows[order], starts)[: self.limit]
        if len(keys) > self.limit:
            self.last_key = self.keys[-1]

    def to_stored(self) -> tuple[dict[str, np.ndarray], int]:
        """Return the run's arrays, and the number of rows that they stand for."""
        self._merge_equal_rows()
        is_left_out = np.column_stack([self.left_out >> bit & 1 > 0 for bit in self.bits])
        usable = np.flatnonzero(is_left_out.any(axis=1) & (self.n_rows <= MAX_EQUAL_ROWS))
        fingerprints, first = np.unique(self.keys[usable].astype(np.uint32), return_index=True)
        kept = usable[first]
        # Rows that every network left out are spread over the folds.
        drawn = (pd.util.hash_array(fingerprints) % np.uint64(len(self.bits))).astype(np.int64)
        folds = np.where(is_left_out[kept, drawn], drawn, is_left_out[kept].argmax(axis=1))
        arrays = {FINGERPRINTS: fingerprints, FINGERPRINT_FOLDS: folds.astype(np.uint8)}
        return arrays if len(kept) else {}, int(self.n_rows[kept].sum())
