"""Recognise the column whose rows belong together, such as the lines of an order.

Such rows share their luck, so they are held out together and count as one in a standard error.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from embedder.errors import EmbedderError
from embedder.stats.association import agreement, neighbouring_rows
from embedder.tables.reading import Table
from embedder.tables.roles import identifiers, name_hints
from embedder.tables.roles.profiles import column_profile
from embedder.tables.roles.role import Role, Suggestion
from embedder.tables.roles.sample import sample_of

# Fewer clusters are kinds of thing, such as regions, and no sample of things.
FEWEST_CLUSTERS = 10
# A tenth of the days is held out, and must be enough to stop the training by.
_FEWEST_DAYS = 50
_LEAST_MEAN_SIZE = 1.2


def cluster_keys(table: Table, name: str) -> np.ndarray:
    """Return a hash of each row's cluster, which is the same in any batch, and 0 for a blank.

    The cluster of a date is its day.
    """
    if column_profile(table, name).role != "date":
        return table.label_hashes(name)
    days = table.dates(name).astype("datetime64[D]")
    return np.where(np.isnat(days), np.uint64(0), pd.util.hash_array(days.astype(np.int64)))


def cluster_numbers(keys: np.ndarray) -> np.ndarray:
    """Number the clusters from 0. A row with a blank is a cluster by itself."""
    numbers = pd.factorize(keys)[0]
    numbers[keys == 0] = len(keys) + np.arange(np.sum(keys == 0))
    return np.asarray(pd.factorize(numbers)[0])


def suggest_cluster(
    table: Table, role_of: Mapping[str, Role], suggested: Mapping[str, Suggestion]
) -> str | None:
    """Return the id of a transaction, or else of a store or a person, or else a date, or None.

    A store that is an input is not returned, because its embedding needs its rows. The tests on
    facts about it find it by themselves.
    """
    unused = [name for name, role in role_of.items() if role == "ignore"]
    inputs = [name for name, role in role_of.items() if role in ("categorical", "numeric")]
    for name in unused:
        if suggested[name] == identifiers.TRANSACTION and _n_clusters(table, name):
            return name
    ids = [
        name
        for name in unused
        if column_profile(table, name).role == "categorical"
        and suggested[name].role != "label"
        and (name_hints.names_a_code(name) or name_hints.names_a_person(name, has_codes=True))
    ]
    for name in sorted(ids, key=lambda name: -column_profile(table, name).distinct):
        if _n_clusters(table, name) >= FEWEST_CLUSTERS and _fixes_any(table, name, inputs):
            return name
    for name in (name for name in role_of if column_profile(table, name).role == "date"):
        if _n_clusters(table, name) >= _FEWEST_DAYS and (
            role_of[name] == "date" or _fixes_any(table, name, inputs)
        ):
            return name
    return None


def _n_clusters(table: Table, name: str) -> int:
    """Count the clusters, or return 0 if hardly any has a second row."""
    with suppress(EmbedderError):
        n_clusters = int(cluster_numbers(cluster_keys(table, name)).max(initial=-1)) + 1
        return n_clusters if len(table) >= _LEAST_MEAN_SIZE * n_clusters else 0
    return 0


def _fixes_any(table: Table, name: str, inputs: Iterable[str]) -> bool:
    sample = sample_of(table)
    pairs = neighbouring_rows(cluster_numbers(cluster_keys(table, name)[sample.rows]))
    return any(
        agreement(pd.factorize(sample.values(table, other))[0], *pairs).is_determined
        for other in inputs
    )
