"""Measures how the input columns depend on one another, and so which of them can be held equal.

A swap puts one category into the rows of another. A network says nothing reliable about rows that
cannot exist, such as a closed store full of customers or a nurse in the sales department. A column
is therefore held equal only if the categories share enough of its values (the overlap, or
positivity, condition). Otherwise it moves with the category.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from embedder.stats.association import (
    SAME_NUMBER,
    agreement,
    combinations_in,
    neighbouring_rows,
    parent_columns,
    twin_columns,
)
from embedder.training.diagnostics.sample import DiagnosticSample

MIN_ROWS = 20_000
# Among hundreds of names, such as those of cities, a good few are used twice.
NESTED, NESTED_AMONG_MANY, MANY = 0.95, 0.85, 100
# The least tau that counts, and its least z-score, which is high since all pairs are tried.
MIN_TIE = 0.02
TIE_BEYOND_CHANCE = 4
# A combination is unsupported with under this share of the rows that independence would give it.
MIN_SUPPORT = 0.02
# Chance leaves a combination empty one time in 400 where it would have this many rows.
MIN_EXPECTED = 6
# With less overlap than this, most of a swap's rows would be ones that the table does not have.
MIN_OVERLAP = 0.4
# A category that fits fewer of the rows than this cannot be set against the others in them.
MIN_FITTING_SHARE = 0.05
MAX_STRANDED = 0.1
N_TRIED = 512
# A number's other forms are looked for among this many of its closest relatives.
N_CLOSEST = 5
MAX_DENSE_CELLS = 4_000_000


@dataclass(frozen=True)
class Swap:
    """Which columns move with a swapped category, and which are held equal.

    `moved` includes the column itself. `loose` is whether any of those can vary within a category.
    `gaps[other]` marks, by category and bin, the combinations that the table clearly lacks.
    """

    name: str
    moved: tuple[str, ...]
    held: tuple[str, ...]
    loose: bool
    gaps: dict[str, np.ndarray]


def _coverage(codes: np.ndarray, bins: np.ndarray, n_bins: int) -> float:
    """Sum, over the categories, the share of other rows whose bin the category has too."""
    category, level, counts = combinations_in(codes, bins, n_bins)
    category_rows, bin_rows = np.bincount(codes)[category], np.bincount(bins)[level]
    supported = counts > MIN_SUPPORT * category_rows * bin_rows / len(codes)
    return float(
        np.sum(supported * (bin_rows - counts) / np.maximum(len(codes) - category_rows, 1))
    )


class Dependence:
    """The dependence between each pair of inputs.

    `tau[a][b]` is Goodman and Kruskal's tau: how well a row's a predicts its b, from 0 to 1.
    `determines[a]` names the columns that a fixes.
    """

    def __init__(self, sample: DiagnosticSample) -> None:
        self.sample = sample
        self._n_categories = {name: sample.sizes[name] for name in sample.categorical}
        self.tau: dict[str, dict[str, float]] = {}
        self.determines: dict[str, tuple[str, ...]] = {}
        self._known_without_overlap: dict[str, list[str]] = {}
        for name in sample.names:
            self._measure(name)

    def _measure(self, name: str) -> None:
        """Fill in `tau` and `determines` for one column."""
        sample, is_category = self.sample, name in self.sample.categorical
        rows = sample.enough_for(name, MIN_ROWS)
        values = sample.positions[name][rows]
        pairs = neighbouring_rows(values, of_one_value=is_category)
        self.tau[name], determined = {}, []
        for other in (other for other in sample.names if other != name):
            tau, z = test = agreement(sample.bins[other][rows], *pairs)
            self.tau[name][other] = tau if tau >= MIN_TIE and z >= TIE_BEYOND_CHANCE else 0.0
            # A number is determined only by a category, and only if its exact value is.
            if test.is_determined and (
                other in sample.categorical
                or (is_category and agreement(sample.positions[other][rows], *pairs).is_determined)
            ):
                determined.append(other)
        self.determines[name] = tuple(determined)

    def twins(self, name: str) -> tuple[str, ...]:
        """Return the categorical columns that are one to one with this one."""
        return twin_columns(name, self.determines, self._n_categories)

    def bound_to(self, number: str) -> list[str]:
        """Return a numeric column with those that must move with it, as a charge with minutes."""
        others = [name for name in self.relatives(number) if name not in self.sample.categorical]
        names = [number, *others[:N_CLOSEST]]
        ranks = pd.DataFrame({name: self.sample.positions[name][:MIN_ROWS] for name in names})
        is_same = ranks.corr()[number].abs() > SAME_NUMBER
        return [*dict.fromkeys([number, *is_same.index[is_same], *self.determines[number]])]

    def owners(self, name: str) -> tuple[str, ...]:
        """Return the finer columns that determine this one, as a store does its type."""
        return tuple(
            other
            for other, determined in self.determines.items()
            if name in determined and other not in self.determines[name]
        )

    def parents(self, name: str) -> list[str]:
        """Return the coarser categorical columns that this one lies in, the finest first.

        The nesting need not be exact, since a few cities have the name of one in another state.
        """
        sizes = self._n_categories
        if name not in sizes:
            return []
        least = NESTED_AMONG_MANY if sizes[name] >= MANY else NESTED
        containing = [other for other in sizes if self.tau[name].get(other, 0) >= least]
        return parent_columns(name, containing, sizes, max_ratio=0.9)

    def relatives(self, name: str) -> list[str]:
        """Return the columns that are associated with this one, the closest first."""
        ties = {other: self.tau[other][name] + tie for other, tie in self.tau[name].items()}
        related = [other for other in ties if ties[other] and other not in self.twins(name)]
        return sorted(related, key=lambda other: -ties[other])

    def swap(self, name: str) -> Swap:
        """Decide which columns move with this one's categories, and which are held equal."""
        fixed = {name, *self.determines[name]}
        moved = self._with_all_bound(fixed)
        gaps = {o: self._gaps(name, o) for o in self.sample.names if o not in moved}
        while True:
            gaps = {o: marked for o, marked in gaps.items() if o not in moved and marked.any()}
            if (narrowest := self._narrowest(name, gaps)) is None:
                break
            moved = self._with_all_bound(moved | {narrowest})
        held = tuple(other for other in self.sample.names if other not in moved)
        along = tuple(other for other in self.sample.names if other in moved)
        return Swap(name, along, held, moved != fixed, gaps)

    def _with_all_bound(self, moved: set[str]) -> set[str]:
        """Return these columns with all that they are bound to in turn, which would else clash."""
        moved, waiting = set(moved), list(moved)
        while waiting:
            column = waiting.pop()
            bound = {
                *self.determines[column],
                *self.owners(column),
                *self._without_overlap(column),
            } - moved
            moved |= bound
            waiting += bound
        return moved

    def _narrowest(self, name: str, gaps: dict[str, np.ndarray]) -> str | None:
        """If the gaps leave many categories hardly a row, return the column most to blame."""
        sample = self.sample
        frequent = np.argsort(-np.bincount(sample.bins[name]), kind="stable")[:N_TRIED]
        unfit = {o: marked[frequent][:, sample.bins[o][:N_TRIED]] for o, marked in gaps.items()}
        if not unfit:
            return None
        stranded = 1 - np.any(list(unfit.values()), axis=0).mean(axis=1) < MIN_FITTING_SHARE
        if stranded.mean() <= MAX_STRANDED:
            return None
        return max(unfit, key=lambda other: unfit[other][stranded].mean())

    def _without_overlap(self, name: str) -> list[str]:
        """Return the columns in which this one's categories, or bins, overlap too little."""
        if name not in self._known_without_overlap:
            self._known_without_overlap[name] = [
                o for o in self.relatives(name) if not self._overlaps(name, o)
            ]
        return self._known_without_overlap[name]

    def _overlaps(self, name: str, other: str) -> bool:
        """Return whether this column's categories share enough of the other's values.

        The yardstick is a shuffle, since rare categories overlap little even under independence.
        """
        sample = self.sample
        rows = sample.enough_for(max(name, other, key=sample.sizes.__getitem__), MIN_ROWS)
        codes, bins, n_bins = sample.bins[name][rows], sample.bins[other][rows], sample.sizes[other]
        covered = _coverage(codes, bins, n_bins)
        if covered >= MIN_OVERLAP * sample.sizes[name]:
            return True
        return covered >= MIN_OVERLAP * _coverage(codes, np.roll(bins, 1), n_bins)

    def _gaps(self, name: str, other: str) -> np.ndarray:
        """Mark the combinations that have far fewer rows than independence would give them."""
        sample = self.sample
        n, n_bins = sample.sizes[name], sample.sizes[other]
        if n * n_bins > MAX_DENSE_CELLS:
            return np.zeros((0, 0), bool)
        rows = sample.enough_for(name, 2 * MIN_ROWS)
        keys = sample.bins[name][rows].astype(np.int64) * n_bins + sample.bins[other][rows]
        counts = np.bincount(keys, minlength=n * n_bins).reshape(n, n_bins)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / len(keys))
        return (expected >= MIN_EXPECTED) & (counts <= MIN_SUPPORT * expected)
