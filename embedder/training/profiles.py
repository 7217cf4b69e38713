"""Adds to a run the profile of each categorical column: its categories' means of the other columns.

The other columns include the target and the outcomes. They leave out people, ids, and a column's
own parents and children, which would only redraw the hierarchy. A blank has no weight.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import ndtri

from embedder.network.encoding.categories import Categories, LabelCounter
from embedder.runs import DEFAULT_VIEW, Column, StoredRun, TargetRun
from embedder.runs.arrays import ColumnArrays
from embedder.runs.facts import BEYOND_DOUBT, ColumnFacts, Measure
from embedder.runs.profile import blocks_of
from embedder.stats import significance
from embedder.stats.association import agreement, neighbouring_rows
from embedder.stats.group_profiles import LEAST_SHARE
from embedder.stats.weighted import weighted_deviation
from embedder.tables.reading import Table, is_missing_marker
from embedder.tables.roles import CooccurrenceRoles
from embedder.tables.roles.profiles import column_profile
from embedder.training.clustering import Unit, units_of
from embedder.training.table import TrainingTable

Run = TypeVar("Run", bound=StoredRun)
RowWeights = Callable[[Table], np.ndarray]

MAX_LEVELS = 30
# A column whose numbers or commonest levels cover less of the rows is an id, or mostly blank.
LEAST_COVERED = 0.5
# Two columns are nested if one predicts the other with this tau.
NESTED = 0.8
MAX_DRAWN = 50_000
# These limits on each column keep a run small enough to send.
MAX_MEASURES = 100
MAX_CELLS = 600_000


@dataclass(frozen=True, eq=False)
class Number:
    """A numeric column, with the normal scores of some of its values, to interpolate between."""

    name: str
    read: Callable[[Table], np.ndarray]
    knots: np.ndarray
    scores: np.ndarray
    spread: float

    @classmethod
    def fit(
        cls, name: str, read: Callable[[Table], np.ndarray], values: np.ndarray, weights: np.ndarray
    ) -> "Number | None":
        known = np.isfinite(values)
        knots, places = np.unique(values[known], return_inverse=True)
        if len(knots) < 2 or known.mean() < LEAST_COVERED:
            return None
        shares = np.bincount(places, weights[known]) / weights[known].sum()
        scores = ndtri((np.cumsum(shares) - shares / 2).clip(1e-6, 1 - 1e-6))
        scores = (scores - shares @ scores) / weighted_deviation(scores, shares)
        return cls(name, read, knots, scores, weighted_deviation(knots, shares))

    @property
    def measure(self) -> Measure:
        return Measure(column=self.name, spread=float(f"{self.spread:.2g}"))

    def features(self, table: Table) -> np.ndarray:
        """Return each row's normal score and its value, as (2, n_rows), with NaN for a blank."""
        values = self.read(table)
        return np.array([np.interp(values, self.knots, self.scores), values])


@dataclass(frozen=True, eq=False)
class Labels:
    """A categorical column. `keys` turn a code into its level: -1 for a blank, and one past the
    last for a label that is not listed."""

    name: str
    categories: Categories
    levels: tuple[str, ...]
    keys: np.ndarray

    @classmethod
    def fit(cls, categories: Categories, codes: np.ndarray) -> "Labels | None":
        counts = np.bincount(codes, minlength=len(categories) + 1)
        is_blank = np.append(is_missing_marker(pa.array(categories.labels, pa.string())), True)
        is_blank[[code for code in (categories.blank,) if code is not None]] = True
        counts[is_blank] = 0
        listed = np.sort(np.argsort(-counts, kind="stable")[:MAX_LEVELS])
        listed = listed[(counts[listed] > 0) & (listed != categories.other)]
        if len(listed) < 2 or counts[listed].sum() < LEAST_COVERED * len(codes):
            return None
        keys = np.where(is_blank, -1, len(listed))
        keys[listed] = np.arange(len(listed))
        return cls(categories.name, categories, tuple(categories.labels[c] for c in listed), keys)

    @property
    def measure(self) -> Measure:
        return Measure(column=self.name, levels=self.levels)


Source = Number | Labels


class Rows:
    """The used rows of one batch, with each column read once."""

    def __init__(self, table: Table, weights: np.ndarray, rows: np.ndarray | None = None) -> None:
        self.table = table
        self.rows = np.flatnonzero(weights > 0) if rows is None else rows
        self.weights = weights[self.rows]
        self._codes: dict[str, np.ndarray] = {}
        self._features: dict[str, np.ndarray] = {}

    def codes(self, categories: Categories) -> np.ndarray:
        if categories.name not in self._codes:
            codes = categories.encode(self.table, exact=True)
            self._codes[categories.name] = codes[self.rows].astype(np.int64)
        return self._codes[categories.name]

    def features(self, source: Source) -> np.ndarray:
        """Return a number's features, or else each row's level."""
        if source.name not in self._features:
            self._features[source.name] = (
                source.features(self.table)[:, self.rows]
                if isinstance(source, Number)
                else source.keys[self.codes(source.categories)]
            )
        return self._features[source.name]

    def sums(self, codes: np.ndarray, n: int, source: Source) -> np.ndarray:
        """Return each of `n` categories' known weight, and then its sums of the features."""
        features = self.features(source)
        if isinstance(source, Labels):
            width = len(source.levels) + 2
            cells = np.bincount(codes * width + features + 1, self.weights, (n + 1) * width)
            cells = cells.reshape(n + 1, width)[:n, 1:]
            return np.column_stack([cells.sum(axis=1), cells[:, :-1]])
        known = np.isfinite(features[1])
        codes = codes if known.all() else np.where(known, codes, n)
        parts = (self.weights, *(self.weights * features))
        return np.column_stack([np.bincount(codes, part, n + 1)[:n] for part in parts])


def sources_of(run: StoredRun, drawn: Rows) -> list[Source]:
    """Return the columns that can describe a category: the target, outcomes and inputs."""
    roles, table = run.manifest.roles, drawn.table
    numbers: dict[str, Callable[[Table], np.ndarray]] = {}
    labelled: list[Categories] = []
    if isinstance(run, TargetRun):
        target = run.manifest.encoder.target
        labelled += [target.classes] if target.classes else []
        numbers |= {} if target.classes else {target.name: target.read}
    has_classes = bool(labelled)
    for name in (*roles.outcomes, *roles.numeric):
        if name in roles.numeric or column_profile(table, name).role == "numeric":
            numbers[name] = lambda batch, name=name: batch.numbers(name)  # type: ignore[misc]
        # Beside classes, such an outcome is the class under another name, as a status is.
        elif column_profile(table, name).role == "categorical" and not has_classes:
            counter = LabelCounter(name, name, None, table.keeps_case(name))
            counter.add(table, np.ones(len(table), bool))
            labelled.append(counter.categories())
    fitted = [
        *(
            Number.fit(n, read, read(table)[drawn.rows], drawn.weights)
            for n, read in numbers.items()
        ),
        *(Labels.fit(c, drawn.codes(c)) for c in (*labelled, *run.manifest.encoder.categorical)),
    ]
    return [each for each in fitted if each and each.name not in (roles.people or ())]


class _Dependence:
    """How the drawn rows' columns nest, and how far their clusters agree."""

    def __init__(self, run: StoredRun, sources: Sequence[Source], drawn: Rows, n_rows: int) -> None:
        self.drawn, self.scale = drawn, n_rows / max(len(drawn.table), 1)
        columns = list(run.manifest.encoder.categorical)
        self.values = {column.name: drawn.codes(column) for column in columns}
        self.pairs = {name: neighbouring_rows(codes) for name, codes in self.values.items()}
        for source in sources:
            features = drawn.features(source)
            self.values.setdefault(source.name, features[0] if features.ndim > 1 else features)
        self.units = units_of(drawn.table, run.manifest.roles, columns, self.values, drawn.rows)
        self._agreements: dict[tuple[object, str], float] = {}
        self._cluster_pairs: dict[object, tuple[np.ndarray, np.ndarray]] = {}

    def are_nested(self, name: str, other: str) -> bool:
        return other in self.pairs and any(
            agreement(self.values[second], *self.pairs[first]).tau >= NESTED
            for first, second in ((name, other), (other, name))
        )

    def _agreement(self, unit: Unit, name: str) -> float:
        """Return a column's intraclass correlation in the unit's clusters."""
        if (key := (unit.clusters, name)) not in self._agreements:
            if unit.clusters not in self._cluster_pairs:
                numbers = unit.clusters.numbers[self.drawn.rows]
                self._cluster_pairs[unit.clusters] = neighbouring_rows(numbers)
            values, (first, second) = self.values[name], self._cluster_pairs[unit.clusters]
            if values.dtype.kind == "f":
                within = pd.Series(values[first] * values[second]).mean()
            else:
                within = agreement(values, first, second).tau
            self._agreements[key] = float(np.clip(np.nan_to_num(within), 0, 1))
        return self._agreements[key]

    def design_effect(self, name: str, other: str) -> float:
        """Return 1 + (m − 1) ρ ρ′, the factor by which clusters of m rows inflate a variance.

        ρ and ρ′ are the two columns' intraclass correlations (Moulton 1990).
        """
        factors = [1.0]
        for unit in (self.units[each] for each in (name, other) if each in self.units):
            if unit.clusters.are_days or unit.clusters.column not in (name, other):
                others = unit.clusters.mean_others * self.scale
                factors.append(
                    1 + others * self._agreement(unit, name) * self._agreement(unit, other)
                )
        return round(max(factors), 2)


def profile_arrays(sums: Sequence[np.ndarray], weights: np.ndarray) -> dict[str, np.ndarray]:
    """Return a column's arrays, from each measure's sums and the categories' Σw and Σw²."""
    nothing = np.empty((weights.shape[1], 0))
    means = (part[:, 1:] / np.where(part[:, :1], part[:, :1], np.nan) for part in sums)
    return {
        "profile": np.hstack([nothing, *means]).clip(-1e36, 1e36).astype(np.float32),
        "profile_weights": np.hstack([nothing, *(part[:, :1] for part in sums)]),
        "cases_per_weight": weights[0] / np.where(weights[1], weights[1], np.nan),
    }


def _tested(facts: ColumnFacts, arrays: ColumnArrays) -> tuple[Measure, ...]:
    """Return the measures, each with the result of its test."""
    blocks, measures = blocks_of(facts, arrays), []
    for measure, block in blocks.items():
        is_related = block.between >= LEAST_SHARE and significance.is_beyond_chance(
            block.z, len(blocks)
        )
        signal = "none" if not is_related else "strong" if block.z >= BEYOND_DOUBT else "weak"
        measures.append(measure.model_copy(update={"signal": signal}))
    return tuple(measures)


def _judged_by_profile(column: Column) -> ColumnFacts:
    """Return the facts of a column that has no other view, with its profile's verdict."""
    related = {m: block for m, block in column.blocks.items() if m.is_related}
    judged = {
        "is_readable": bool(related),
        "signal": column.profile.signal,
        "size": float(np.sqrt(sum(block.between for block in related.values()))),
        "replication": {DEFAULT_VIEW: column.replication("profile")},
    }
    return column.facts.model_copy(update=judged)


def _affordable(sources: Sequence[Source], n_categories: int) -> Iterator[Source]:
    n_cells = 0
    for source in sources[:MAX_MEASURES]:
        if n_cells + (size := n_categories * source.measure.n_features) <= MAX_CELLS:
            n_cells += size
            yield source


def counts_cases(run: StoredRun) -> bool:
    roles = run.manifest.roles
    return isinstance(roles, CooccurrenceRoles) and roles.counts_cases


def drawn_rows(sample: Table, weights: RowWeights) -> Rows:
    """Return some of the sample's used rows, in random order."""
    by_row = weights(sample)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(by_row > 0))[:MAX_DRAWN]
    return Rows(sample, by_row, rows)


def with_profiles(
    run: Run, source: TrainingTable, weights: RowWeights, sources: Sequence[Source], drawn: Rows
) -> Run:
    """Return the run with every column's profile. `weights` is 0 for a row that is not used."""
    dependence, columns = (
        _Dependence(run, sources, drawn, source.n_rows),
        run.manifest.encoder.categorical,
    )
    chosen: Mapping[str, list[Source]] = {
        c.name: list(
            _affordable(
                [
                    s
                    for s in sources
                    if s.name != c.name and not dependence.are_nested(c.name, s.name)
                ],
                len(c),
            )
        )
        for c in columns
    }
    # A survey's rows are worth (Σw)² / Σw² cases (Kish 1965), and counted ones Σw.
    powers = (1, 1) if counts_cases(run) else (1, 2)
    sums: dict[tuple[str, str], np.ndarray] = {}
    totals = {column.name: np.zeros((2, len(column))) for column in columns}
    for _, batch in source.batches():
        rows = Rows(batch, weights(batch))
        for column in columns:
            codes, n = rows.codes(column), len(column)
            totals[column.name] += [np.bincount(codes, rows.weights**p, n + 1)[:n] for p in powers]
            for other in chosen[column.name]:
                key = column.name, other.name
                sums[key] = sums.get(key, 0) + rows.sums(codes, n, other)
    all_facts, arrays = [], dict(run.arrays)
    for position, column in enumerate(columns):
        name, stored = column.name, run.column_at(position)
        measures = tuple(
            other.measure.model_copy(
                update={"design_effect": dependence.design_effect(name, other.name)}
            )
            for other in chosen[name]
        )
        added = profile_arrays([sums[name, other.name] for other in chosen[name]], totals[name])
        added |= {"cases": totals[name][0]} if counts_cases(run) else {}
        facts = stored.facts.model_copy(update={"measures": measures})
        if (unit := dependence.units.get(name)) and facts.clustering is None:
            facts = facts.model_copy(update={"clustering": unit.clustering})
            added["clusters"] = unit.counts(source.sample, column)
        column_arrays = replace(stored.arrays, **added)
        facts = facts.model_copy(update={"measures": _tested(facts, column_arrays)})
        if not stored.own_views:
            facts = _judged_by_profile(replace(stored, facts=facts, arrays=column_arrays))
        all_facts.append(facts)
        arrays |= column_arrays.to_stored(position)
    return replace(
        run, manifest=run.manifest.model_copy(update={"columns": tuple(all_facts)}), arrays=arrays
    )
