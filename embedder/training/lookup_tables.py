"""Finds the combinations of inputs that the network predicts badly, and fits their corrections.

It has two steps, and each is kept only if held-out rows show that it helps.

1. Where ids are rare, a network memorises its rows within an epoch or two, before it learns any
   pair. A ridge regression on all pairs and triples does better there, so it takes a share of the
   prediction (the wide part of Cheng et al. 2016). It also learns from how often each pair occurs,
   as CatBoost does (Prokhorenkova et al. 2018).
2. Each input, pair and triple is tried on what error is left, and the best are added in turn.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from embedder.network.encoding.encoder import Encoder
from embedder.network.encoding.lookup_tables import MAX_KEY, Combination, Corrections
from embedder.network.specification import Rows
from embedder.network.weights import Weights
from embedder.training.backfitting import Backfit, Cells, Validator, fit_together
from embedder.training.preparation import Prepared
from embedder.training.row_assignment import EVERYONE
from embedder.training.threads import in_threads

# No shift may rest on one row, which it would reveal. That costs 0.005 of AUC on rare ids.
LEAST_ROWS = 2
# These keep the step to about a second. They limit rows × outputs, and that × the tables fitted.
MAX_VALUES = 200_000
MAX_WIDE_VALUES = 8_000_000
# How many of the most important inputs are tried alone, in pairs and in triples.
N_INPUTS = {1: 40, 2: 12, 3: 8}
MAX_ADDED = 10
SCREENING_ROWS = 10_000
# The chance that pure noise gets any correction, split among the candidates (Bonferroni).
FALSE_ALARM = 0.02
# A smaller fall in the loss would not show in a score's three digits.
MIN_GAIN = 0.002

# From here on, the values were chosen on validation rows of the benchmarks' tables.
N_RANGES_ALONE, N_RANGES_COMBINED = 128, 8
PRIORS, SCREENING_PRIORS = (2, 8, 32, 128), (4, 32)
WIDE_PRIORS = {1: 8, 2: 16, 3: 32}
FREQUENCY_PRIOR = 80
N_SWEEPS = 10
NETWORK_SHARES = (0.0, 0.2, 0.4, 0.6, 0.8)
RARE_ROWS, RARE_SHARE = 10, 0.05


@dataclass(frozen=True, eq=False)
class Candidate:
    """A combination of inputs that could get a look-up table. `keys` has each cell's key."""

    combination: Combination
    cells: Cells
    keys: np.ndarray


def range_edges(values: np.ndarray, n_ranges: int) -> tuple[float, ...]:
    """Cut values into ranges of about as many rows each, and return the edges between them.

    A spike, such as zero, counts as one range's worth. So it stands alone, and the other values are
    cut as finely as if it were not there. An edge lies midway between two values, where rounding
    cannot move a row across it.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > n_ranges:
        worth = np.minimum(counts, len(values) / n_ranges)
        worth = np.minimum(worth, worth.sum() / n_ranges) / worth.sum() * n_ranges
        ranges = np.floor(np.cumsum(worth) - worth / 2)
        is_spike = worth > 0.5
        cut = (np.diff(ranges) > 0) | is_spike[1:] | is_spike[:-1]
    else:
        cut = np.ones(len(distinct) - 1, bool)
    below, above = distinct[:-1].astype(float), distinct[1:].astype(float)
    return tuple(((below + above) / 2)[cut & (above - below > 1e-5)].tolist())


class Candidates:
    """Makes the cells of any combination of the `ranked` inputs, once."""

    def __init__(self, encoder: Encoder, rows: Rows, ranked: Sequence[str]) -> None:
        self.encoder, self.rows, self.ranked = encoder, rows, ranked
        # Neither memo refers to `self`, which would keep every row's cells until a collection.
        standard = self._standard = encoder.standardised(rows.numbers[rows.left_out != EVERYONE])
        self._edges = cache(lambda name, n_ranges: range_edges(standard[name], n_ranges))
        self._made: dict[frozenset[str], Candidate | None] = {}

    def of(self, inputs: frozenset[str]) -> Candidate | None:
        """Return the candidate for these inputs, or None if it has too many keys or a constant."""
        if inputs not in self._made:
            self._made[inputs] = self._candidate(inputs)
        return self._made[inputs]

    def usual(self) -> list[Candidate]:
        """Return the most important single inputs, then their pairs, and then their triples."""
        groups = (combinations(self.ranked[:n], order) for order, n in N_INPUTS.items())
        return list(filter(None, map(self.of, map(frozenset, chain.from_iterable(groups)))))

    def finer_than(self, candidate: Candidate) -> list[Candidate]:
        """Return the candidates that split this one's cells by one more input."""
        inputs = frozenset(candidate.combination.inputs)
        others = [name for name in self.ranked[: N_INPUTS[3]] if name not in inputs]
        finer = (self.of(inputs | {name}) for name in others)
        return [other for other in finer if other and other.cells.n > candidate.cells.n]

    def _candidate(self, inputs: frozenset[str]) -> Candidate | None:
        names = sorted(inputs, key=self.ranked.index)
        n_ranges = N_RANGES_ALONE if len(names) == 1 else N_RANGES_COMBINED
        combination = Combination(
            categorical=tuple(name for name in names if name not in self._standard),
            edges={name: self._edges(name, n_ranges) for name in names if name in self._standard},
        )
        radices, rows = combination.radices(self.encoder), self.rows
        if math.prod(radices) >= MAX_KEY or min(radices) == 1:
            return None
        of_row, keys = pd.factorize(combination.keys(self.encoder, rows.codes, rows.numbers))
        # A category's own mean is in the run as it is, however few its rows.
        least_rows = 1 if len(names) == 1 and not combination.edges else LEAST_ROWS
        return Candidate(combination, Cells(of_row.astype(np.int32), len(keys), least_rows), keys)


class Tables:
    """The shifts so far, as means over the members. Several may add up in one candidate."""

    def __init__(self, n_outputs: int) -> None:
        self.network_share, self.constant = 1.0, np.zeros(n_outputs)
        self.shifts: dict[Candidate, np.ndarray] = {}

    def add(self, candidate: Candidate, shifts: np.ndarray) -> None:
        self.shifts[candidate] = self.shifts.get(candidate, 0) + shifts

    def corrections(self, is_training: np.ndarray) -> Corrections:
        """Return the tables as a run stores them: sorted by key, and without the zero shifts."""
        tables = [
            (c.combination, c.keys, shifts, np.bincount(c.cells.of_row, is_training, c.cells.n))
            for c, shifts in self.shifts.items()
        ]
        tables.append((Combination(), np.zeros(1), self.constant[None], is_training.sum()[None]))
        described, all_keys, all_shifts, all_rows = [], [], [], []
        for combination, keys, shifts, rows in tables:
            kept = np.flatnonzero(shifts.any(axis=1))
            if len(kept := kept[np.argsort(keys[kept])]):
                described.append(combination.model_copy(update={"n_cells": len(kept)}))
                all_keys.append(keys[kept].astype(np.float64))
                all_shifts.append(shifts[kept].astype(np.float32))
                all_rows.append(rows[kept].astype(np.float32))
        arrays = tuple(all_keys), tuple(all_shifts), tuple(all_rows)
        return Corrections(self.network_share, tuple(described), *arrays)


def _frequency_class(n_rows: np.ndarray, least_rows: int) -> np.ndarray:
    """Return ⌊log₂(1 + n_rows)⌋, or 0 for a cell with too few rows."""
    return np.log2(1 + n_rows * (n_rows >= least_rows)).astype(np.int64)


def _with_wide_part(
    fit: Backfit, tables: Tables, usual: list[Candidate], start: np.ndarray
) -> Backfit:
    """Blend in a ridge regression on the combinations, if held-out rows show that it helps."""
    validator, known = fit.validator, fit.validator.rows.left_out != EVERYONE
    candidates = usual[: MAX_WIDE_VALUES // fit.outputs[0].size]
    n_rows = {
        candidate: np.bincount(candidate.cells.of_row[known], minlength=candidate.cells.n)
        for candidate in candidates
        if len(candidate.combination.inputs) <= 2
    }
    terms: list[tuple[Cells, float]] = []
    for candidate, counts in n_rows.items():
        cells = candidate.cells
        # A new row will see only other rows in its cell, so a training row must not count itself.
        classes = _frequency_class(counts[cells.of_row] - known, cells.least_rows)
        terms.append((Cells(classes, classes.max() + 2), FREQUENCY_PRIOR))
    terms += [(c.cells, WIDE_PRIORS[len(c.combination.inputs)]) for c in candidates]
    outputs, shifts = fit_together(validator, start, terms, N_SWEEPS)
    wide = Backfit(validator, outputs)

    def blend(share: float) -> list[np.ndarray]:
        return [share * a + (1 - share) * b for a, b in zip(fit.checked, wide.checked, strict=True)]

    gain, share = max((validator.gain(fit.losses, blend(share)), share) for share in NETWORK_SHARES)
    if gain.z < -ndtri(FALSE_ALARM / len(NETWORK_SHARES)) or gain.share < MIN_GAIN:
        return fit
    tables.network_share, rest = share, 1 - share
    tables.constant += rest * start
    for (candidate, counts), by_class in zip(n_rows.items(), shifts, strict=False):
        # An unseen cell is in class 0, so that goes into the constant.
        classes = _frequency_class(counts, candidate.cells.least_rows)
        tables.add(candidate, rest * (by_class[classes] - by_class[0]))
        tables.constant += rest * by_class[0]
    for candidate, by_cell in zip(candidates, shifts[len(n_rows) :], strict=True):
        tables.add(candidate, rest * by_cell)
    return Backfit(validator, share * fit.outputs + rest * outputs)


def _most_promising(fit: Backfit, candidates: list[Candidate]) -> list[Candidate]:
    """Return the candidates that gain enough, the best first, by a few members and priors."""
    n_members = min(len(fit.outputs), math.ceil(SCREENING_ROWS / len(fit.validator.checks[0])))
    gains = in_threads(
        lambda index: (
            fit.best_shifts(candidates[index].cells, SCREENING_PRIORS, n_members)[0].share
        ),
        range(len(candidates)),
    )
    return [
        candidates[index]
        for index in np.argsort(np.negative(gains), kind="stable")
        if gains[index] >= MIN_GAIN
    ]


def _with_best_added(fit: Backfit, tables: Tables, candidates: Candidates) -> Backfit:
    """Add the best candidates in turn, each only if its gain is significant (forward selection)."""
    usual = candidates.usual()
    sure = -ndtri(FALSE_ALARM / max(1, len(usual)))

    def worthwhile_shifts(candidate: Candidate) -> np.ndarray | None:
        gain, shifts = fit.best_shifts(candidate.cells, PRIORS, len(fit.outputs))
        return shifts if gain.z >= sure and gain.share >= MIN_GAIN else None

    for candidate in _most_promising(fit, usual)[:MAX_ADDED]:
        if (shifts := worthwhile_shifts(candidate)) is None:
            continue
        # The gain may belong to finer cells: to one year's holiday, not that date in every year.
        for finer in _most_promising(fit, [candidate, *candidates.finer_than(candidate)])[:1]:
            if finer is not candidate and (better := worthwhile_shifts(finer)) is not None:
                candidate, shifts = finer, better
        tables.add(candidate, shifts.mean(axis=0))
        fit = fit.shifted(candidate.cells, shifts)
    return fit


def _balanced(fit: Backfit, tables: Tables) -> Backfit:
    """Restore the total, which under a log link both the shifts and the members' averaging move."""
    validator, rows = fit.validator, fit.validator.rows

    def balance(outputs: np.ndarray, which: np.ndarray) -> float:
        return validator.family.balance(outputs[which], rows.target[which], rows.weight[which])

    tables.constant += balance(fit.outputs.mean(axis=0), rows.left_out != EVERYONE)
    shifts = np.array(list(map(balance, fit.outputs, validator.trains)), np.float32)
    return Backfit(validator, fit.outputs + shifts[:, None, None]) if shifts.any() else fit


def _has_rare_ids(counts: Sequence[np.ndarray]) -> bool:
    return len(counts) > 1 and any(n[n < RARE_ROWS].sum() > RARE_SHARE * n.sum() for n in counts)


def fit_corrections(
    prepared: Prepared, weights: Weights, ranked: Sequence[str]
) -> tuple[Corrections, np.ndarray]:
    """Return the look-up corrections, and the corrected outputs for the scored rows.

    The outputs are those of one member after another. `ranked` has the inputs' names, the most
    important first.
    """
    problem, scored = prepared.problem, prepared.plan.scored
    n_outputs = problem.architecture.n_outputs
    numbers = np.union1d(
        prepared.diagnostic_rows[: MAX_VALUES // n_outputs], np.concatenate(scored)
    )
    rows = prepared.rows[numbers]
    checks = [np.searchsorted(numbers, member_rows) for member_rows in scored]
    outputs = in_threads(
        lambda member: weights.member_outputs(member, rows.codes, rows.numbers), range(len(scored))
    )
    clusters = None if prepared.plan.clusters is None else prepared.plan.clusters[numbers]
    fit = Backfit(Validator(problem.family, rows, checks, clusters), np.stack(outputs))
    if not problem.recipe.corrects:
        return Corrections(), np.concatenate(fit.checked)
    tables, candidates = Tables(n_outputs), Candidates(prepared.encoder, rows, ranked)
    if _has_rare_ids(problem.counts):
        fit = _with_wide_part(fit, tables, candidates.usual(), problem.output_bias)
    fit = _with_best_added(fit, tables, candidates)
    fit = _balanced(fit, tables)
    return tables.corrections(rows.left_out != EVERYONE), np.concatenate(fit.checked)
