"""Counts the distinct people in each category and cell, while the rows are still at hand.

A run holds no rows, so a copy to share could not count them later.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np
import pandas as pd

from embedder.runs import StoredRun
from embedder.runs.arrays import stored_name
from embedder.runs.facts import Breakdown
from embedder.runs.manifest import PeopleCount
from embedder.tables.reading import Table
from embedder.training.table import TrainingTable

Run = TypeVar("Run", bound=StoredRun)

# A table in memory, and the sample of a larger one, are counted in full. After that a group with
# this many people is not followed further, which bounds the memory. Its count is then too low,
# and that errs on the safe side.
ENOUGH_PEOPLE = 100
# A key has a group's number in its low bits, and the rest of a person's hash above them.
GROUP_BITS = np.uint64(2**24 - 1)


class DistinctCounts:
    """Counts the distinct people in each of some groups, over any number of batches."""

    def __init__(self, n_groups: int) -> None:
        self.counts, self._keys = np.zeros(n_groups), np.empty(0, np.uint64)

    def add(self, groups: np.ndarray, people: np.ndarray) -> None:
        """Count a batch. `groups` is -1 for a row in no group, and `people` has each row's hash."""
        is_open = np.append(self.counts < ENOUGH_PEOPLE, False)[groups]
        added = people[is_open] & ~GROUP_BITS | groups[is_open].astype(np.uint64)
        keys = pd.unique(np.concatenate([self._keys, added]))
        groups = (keys & GROUP_BITS).astype(np.int64)
        self.counts = np.maximum(self.counts, np.bincount(groups, minlength=len(self.counts)))
        self._keys = keys[self.counts[groups] < ENOUGH_PEOPLE]


def _levels(run: StoredRun, breakdown: Breakdown, batch: Table, codes: np.ndarray) -> np.ndarray:
    """Return each row's level, or -1. `codes` are used if the column is categorical."""
    if breakdown.spans:
        return breakdown.range_of(batch.numbers(breakdown.column))
    return pd.Index(run.level_codes(breakdown)).get_indexer(codes)


def _groups(run: StoredRun, batch: Table) -> Iterator[tuple[tuple[str, str], int, np.ndarray]]:
    """For each column and each pair, yield its name, its number of groups and each row's group."""
    codes = {n: column.categories.encode(batch, exact=True) for n, column in run.embedded.items()}
    levels: dict[Breakdown, np.ndarray] = {}
    for name, column in run.embedded.items():
        categories = np.where(codes[name] < len(column), codes[name], -1).astype(np.int64)
        yield (name, ""), len(column), categories
        for breakdown in column.facts.breakdowns:
            if breakdown not in levels:
                other_codes = codes.get(breakdown.column, categories)
                levels[breakdown] = _levels(run, breakdown, batch, other_codes)
            other, n_levels = levels[breakdown], len(breakdown.levels)
            cells = np.where((categories >= 0) & (other >= 0), categories * n_levels + other, -1)
            yield (name, breakdown.column), len(column) * n_levels, cells


def with_people_counted(
    run: Run, source: TrainingTable, is_used: Callable[[Table], np.ndarray]
) -> Run:
    """Return the run with the number of people in each category and cell.

    Where several columns name people, the one with the most of them is counted. `is_used` marks the
    rows of a batch that are in the run's figures.
    """
    sample, names = source.sample, run.manifest.roles.people
    if not names:
        return run
    person = max(names, key=lambda name: len(sample.labels(name).categories))
    keep_case = sample.keeps_case(person)
    later = (batch for _, batch in source.batches() if batch is not sample)
    everyone, groups = [], dict[tuple[str, str], DistinctCounts]()
    for batch in chain([sample], later):
        used = is_used(batch)
        # Rows that name nobody could be one person's, so it is right that they share a hash.
        people = batch.label_hashes(person, keep_case=keep_case)[used]
        everyone.append(pd.unique(people))
        if len(everyone[0]) == run.manifest.n_rows:
            break
        for key, n_groups, of_rows in _groups(run, batch):
            groups.setdefault(key, DistinctCounts(n_groups)).add(of_rows[used], people)
    count = PeopleCount(column=person, n=len(pd.unique(np.concatenate(everyone))))
    run = replace(run, manifest=run.manifest.model_copy(update={"people": count}))
    # Where each row is another person, the rows are the count.
    if count.n >= run.manifest.n_rows:
        return run
    arrays = dict(run.arrays)
    for index, (name, column) in enumerate(run.embedded.items()):
        cells = [
            groups[name, b.column].counts.reshape(len(column), -1) for b in column.facts.breakdowns
        ]
        arrays[stored_name(index, "people")] = groups[name, ""].counts.astype(np.float32)
        arrays[stored_name(index, "cell_people")] = np.hstack(
            [np.empty((len(column), 0)), *cells], dtype=np.float32
        )
    return replace(run, arrays=arrays)
