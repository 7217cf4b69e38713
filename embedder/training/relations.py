"""How a column's categories go with the other columns in the rows."""

from dataclasses import dataclass

import numpy as np

MAX_COMPANIONS = 20
# Share of repeated rows that must agree with their category, beyond what chance would give.
DETERMINED = 0.98
MIN_REPEATS = 20


@dataclass(frozen=True)
class Relations:
    """`typical[name]` has, for each category, the commonest code or the mean; NaN if unknown.

    `example` has the number of one row of each category, or -1.
    """

    determines: tuple[str, ...]
    typical: dict[str, np.ndarray]
    example: np.ndarray


def commonest(codes: np.ndarray, others: np.ndarray, n: int) -> np.ndarray:
    base = int(others.max()) + 1
    pairs, counts = np.unique(codes.astype(np.int64) * base + others, return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs // base))]
    found, first = np.unique(pairs // base, return_index=True)
    typical = np.full(n, np.nan)
    typical[found] = pairs[first] % base
    return typical


def mean_by_category(codes: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
    present = np.isfinite(values)
    counts = np.bincount(codes[present], minlength=n)
    sums = np.bincount(codes[present], np.clip(values[present], -1e36, 1e36), n)
    return np.divide(sums, counts, out=np.full(n, np.nan), where=counts > 0)


def relate(
    name: str,
    n: int,
    codes: dict[str, np.ndarray],
    numbers: dict[str, np.ndarray],
    ranked: list[str],
) -> Relations:
    """The rows are in random order. `ranked` lists the columns, the most important first."""
    own = codes[name]
    order = np.argsort(own, kind="stable")
    repeats = own[order[1:]] == own[order[:-1]]
    first, second = order[:-1][repeats], order[1:][repeats]
    determines = []
    for other, values in (codes | numbers).items():
        values = np.nan_to_num(values, nan=np.inf)
        # Two rows of one category, against any two rows.
        differ, by_chance = (
            np.sum(values[first] != values[second]),
            np.mean(values[1:] != values[:-1]),
        )
        expected = by_chance * len(first)
        if other != name and expected >= MIN_REPEATS and differ <= (1 - DETERMINED) * expected:
            determines.append(other)
    companions = [o for o in dict.fromkeys(determines + ranked) if o != name][:MAX_COMPANIONS]
    typical = {
        other: commonest(own, codes[other], n)
        if other in codes
        else mean_by_category(own, numbers[other], n)
        for other in companions
    }
    example = np.full(n, -1)
    found, first_rows = np.unique(own, return_index=True)
    example[found] = first_rows
    return Relations(tuple(determines), typical, example)
