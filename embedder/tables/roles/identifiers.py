"""Recognise the ids of transactions, and columns that hold the readable names of an id."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from embedder.base.text import says_more
from embedder.stats.association import combinations_in
from embedder.tables.reading import Table
from embedder.tables.roles import name_hints
from embedder.tables.roles.role import Suggestion

TRANSACTION = Suggestion("ignore", "the id of a transaction, which does not come again")

# A few values are more likely days or kinds of order, and two small columns may agree by chance.
_FEWEST_TRANSACTIONS = 50
_FEWEST_IF_PLAINLY_NAMED = 15
_FEWEST_NAMED = 5
_MOST_LINES_IF_NAMED_SO = 30
_MOST_LINES = 5
_NEARLY_ALL = 0.95


def _n_pairs(codes: np.ndarray, values: np.ndarray) -> int:
    """Count the distinct pairs of a code and a value. A blank counts as any other does."""
    bins, distinct = pd.factorize(values, use_na_sentinel=False)
    # A blank has the code -1, and `combinations_in` takes no negative code.
    return len(combinations_in(codes.astype(np.int64) + 1, bins, len(distinct))[0])


def is_transaction(table: Table, name: str, n_distinct: int, dates: list[str]) -> bool:
    """Whether the column holds the ids of transactions, such as orders.

    An order has a few lines, which are all of one day. A customer, by contrast, comes back. In a
    file of one day that is so of any code, so the same must not hold when the codes are shuffled.
    """
    n_lines = len(table) / max(n_distinct, 1)
    is_named_so = name_hints.names_a_transaction(name)
    is_plain = is_named_so and name_hints.names_a_code(name)
    fewest = _FEWEST_IF_PLAINLY_NAMED if is_plain else _FEWEST_TRANSACTIONS
    if n_distinct < fewest or n_lines > _MOST_LINES_IF_NAMED_SO:
        return False
    if is_named_so:
        return True
    if n_lines > _MOST_LINES or not dates:
        return False
    codes = table.labels(name).codes
    shuffled = np.random.default_rng(0).permutation(codes)

    def is_of_one_day(date: str) -> bool:
        days = table.dates(date).astype("datetime64[D]")
        n_further_days, by_chance = (_n_pairs(c, days) - n_distinct for c in (codes, shuffled))
        return n_further_days < (1 - _NEARLY_ALL) * by_chance

    return all(map(is_of_one_day, dates))


def could_be_twins(n_rows: int, n_distinct: int, n_other: int) -> bool:
    """Whether two columns with these numbers of distinct values could match one to one."""
    fewer, more = sorted((n_distinct, n_other))
    return fewer >= max(_FEWEST_NAMED, _NEARLY_ALL * more) and 2 * more <= n_rows


def is_name_of(table: Table, name: str, code: str) -> bool:
    """Whether the two columns match one to one, or nearly, and `name` is the readable one."""
    names, codes = table.labels(name), table.labels(code)
    if not says_more(names.categories.tolist(), codes.categories.tolist()):
        return False
    return _NEARLY_ALL * _n_pairs(codes.codes, names.codes) <= len(codes.categories)


def names_by_code(table: Table, name: str, code: str) -> dict[str, str]:
    """Return each code's commonest name."""
    pairs = pd.DataFrame({"code": table.labels(code), "name": table.labels(name)})
    counts = pairs.groupby(["code", "name"], observed=True).size()
    commonest = counts.sort_values(ascending=False, kind="stable").reset_index()
    commonest = commonest.drop_duplicates("code")
    return dict(zip(commonest["code"].astype(str), commonest["name"].astype(str), strict=True))


def label_lookups(
    table: Table, pairs: Iterable[tuple[str, str]], labels: Mapping[str, Iterable[str]]
) -> dict[str, Any]:
    """Return {code column: {name column: {code: name}}} for the (name, code) `pairs` of columns.

    Only the codes in `labels` are included.
    """
    lookups: dict[str, Any] = {}
    for name, code in pairs:
        names = names_by_code(table, name, code)
        known = {label: names[label] for label in labels[code] if label in names}
        lookups.setdefault(code, {})[name] = known
    return lookups
