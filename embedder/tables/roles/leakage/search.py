"""Find the inputs that determine the target, or nearly: alone, within a category, or together.

Closeness runs from 0 to 1. For a numeric target it is the squared rank correlation, which neither
skew nor outliers sway. For classes it is how much less often neighbouring rows disagree than any
two rows do.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from embedder.errors import EmbedderError
from embedder.stats.association import rank_correlation
from embedder.tables.reading import Table
from embedder.tables.roles.column_types import holds_numbers
from embedder.tables.roles.leakage.formulas import exact_terms, signed_terms
from embedder.tables.roles.training_roles import Roles

Kind = Literal[
    "in step", "cut-off", "within", "lookup", "bands", "blank", "sum", "product", "weighted"
]
Columns = dict[str, np.ndarray]

# Enough for a thousand stores to have about twenty rows each. Wide tables get fewer, for speed.
_SAMPLE_ROWS = (4_000, 20_000)
_SAMPLE_CELLS = 1_000_000
_FEWEST_ROWS = 12
# Set so that a diamond's carat is asked about, and a Rossmann store's customers within the store.
NEARLY = 0.9
_NEARLY_WITHIN = 0.8
_EXACTLY = 0.999
# The maps are of categories, so one is asked about only if it fixes the target almost exactly.
_CATEGORY_FIXES = 0.98
# One row in a hundred of another class brings the agreement down to between 0.93 and 0.96.
_GIVES_THE_CLASS = 0.93
# A number with no more values than this may be the code of a status.
_MOST_CODES = 30
# A formula's residual may be at most this share of a single column's, or of a shorter formula's.
_FORMULA_GAIN = 1 / 3
_MOST_FORMULAS = 3
_MOST_PAIRED = 30


@dataclass(frozen=True)
class Relation:
    """One way in which some columns determine the target.

    `signs` are those of a sum's terms or a product's powers. For the kind "within", `group` is the
    categorical column within which the relation holds.
    """

    kind: Kind
    columns: tuple[str, ...]
    is_exact: bool
    signs: tuple[int, ...] = ()
    group: str = ""


def find_relations(table: Table, roles: Roles) -> list[Relation]:
    """Return the relations between inputs and the target, searched on a sample of the rows.

    No column is in two relations. A column that cannot be read is skipped.
    """
    is_number = roles.task == "regression"
    try:
        target = roles.target_numbers(table) if is_number else table.labels(roles.target).codes
        if roles.exposure is not None:
            exposures = table.numbers(roles.exposure)
            target = target / np.where(exposures > 0, exposures, np.nan)
    except EmbedderError:
        return []
    usable = ~np.isnan(target) if is_number else target >= 0
    rows = sampled_rows(usable, len(roles.categorical) + len(roles.numeric))
    target = target[rows]
    if len(rows) < _FEWEST_ROWS or target.min() == target.max():
        return []
    coded = [name for name in roles.categorical if holds_numbers(table, name)]
    numbers = _sampled(
        table.numbers, [n for n in table.columns if n in (*roles.numeric, *coded)], rows
    )
    labels = _sampled(lambda name: table.labels(name).codes, roles.categorical, rows)

    def closeness(values: np.ndarray) -> float:
        return (
            _squared_rank_correlation(values, target)
            if is_number
            else _class_separation(values, target)
        )

    alone = {name: closeness(values) for name, values in numbers.items()}
    kind: Kind = "in step" if is_number else "cut-off"
    relations = [
        Relation(kind, (name,), True)
        for name in numbers
        if alone[name] >= _EXACTLY and (is_number or name in roles.numeric)
    ]
    coded_numbers = {
        name: pd.factorize(values)[0]
        for name, values in numbers.items()
        if not is_number and len(pd.unique(values)) <= _MOST_CODES
    }
    for name, codes in _unclaimed(coded_numbers | labels, relations).items():
        share = _agreement(codes, target)
        if share >= (_CATEGORY_FIXES if is_number else _GIVES_THE_CLASS):
            relations.append(Relation("lookup", (name,), share >= _EXACTLY))
        elif is_number and (share := _banding(codes, target)) >= _CATEGORY_FIXES:
            relations.append(Relation("bands", (name,), share >= _EXACTLY))
    for _ in range(_MOST_FORMULAS):
        formula = _best_formula(_unclaimed(numbers, relations), target, is_number, closeness, alone)
        if formula is None:
            break
        relations.append(formula)
    measures = {name: values for name, values in numbers.items() if name in roles.numeric}
    close = {
        n: values for n, values in _unclaimed(measures, relations).items() if alone[n] >= NEARLY
    }
    relations += [Relation(kind, names, False) for names in _correlated_groups(close)]
    if is_number:
        likeliest = sorted(_unclaimed(measures, relations), key=lambda name: -alone[name])[
            :_MOST_PAIRED
        ]
        return relations + _proportional_within(
            {n: measures[n] for n in likeliest}, _unclaimed(labels, relations), target
        )
    for name, values in _unclaimed(
        measures | _sampled(table.dates, roles.dates, rows), relations
    ).items():
        if (share := _agreement(np.isnan(values).astype(int), target)) >= _GIVES_THE_CLASS:
            relations.append(Relation("blank", (name,), share >= _EXACTLY))
    return relations


def sampled_rows(usable: np.ndarray, n_columns: int) -> np.ndarray:
    """Return the positions of a fixed sample of the usable rows.

    They are in random order, or a file sorted by its target would make ties look like agreement.
    """
    rows = np.flatnonzero(usable)
    most = int(np.clip(_SAMPLE_CELLS // max(n_columns, 1), *_SAMPLE_ROWS))
    return np.random.default_rng(0).choice(rows, min(len(rows), most), replace=False)


def _sampled(read: Callable[[str], Any], names: Iterable[str], rows: np.ndarray) -> Columns:
    """Read these rows of each column, and skip a column that cannot be read."""
    columns = {}
    for name in names:
        with suppress(EmbedderError):
            columns[name] = read(name)[rows]
    return columns


def _unclaimed(columns: Columns, relations: list[Relation]) -> Columns:
    """Return the columns that are in none of the relations."""
    taken = {name for relation in relations for name in relation.columns}
    return {name: values for name, values in columns.items() if name not in taken}


def _squared_rank_correlation(values: np.ndarray, target: np.ndarray) -> float:
    return rank_correlation(values, target, max(_FEWEST_ROWS, len(values) / 2)) ** 2


def _chance_of_differing(values: np.ndarray) -> float:
    """Return the chance that two random rows differ, which is the Gini impurity 1 − Σ p²."""
    return float(1 - np.sum((np.unique(values, return_counts=True)[1] / len(values)) ** 2))


def _agreement(codes: np.ndarray, target: np.ndarray) -> float:
    """Return how well the category determines the target: 1 is exactly, and 0 is chance.

    This is 1 − (pairs of rows in one category whose targets differ) / (those expected by chance).
    """
    order = np.argsort(codes, kind="stable")
    same_category = np.diff(codes[order]) == 0
    disagreements = (np.diff(target[order]) != 0)[same_category].sum()
    by_chance = same_category.sum() * _chance_of_differing(target)
    # Where most categories have one row, the few repeats are likely to be duplicate rows.
    has_enough_pairs = by_chance >= 6 and same_category.mean() >= 0.2
    return float(1 - disagreements / by_chance) if has_enough_pairs else 0.0


def _class_separation(values: np.ndarray, classes: np.ndarray) -> float:
    """Return how cleanly thresholds on the values separate the classes: 1 is exactly, 0 is chance.

    As in a runs test, it counts the changes of class along the sorted values.
    """
    known = np.flatnonzero(~np.isnan(values))
    in_order = classes[known[np.argsort(values[known], kind="stable")]]
    fewest = len(np.unique(in_order)) - 1
    if fewest < 1 or len(known) < max(len(values) / 2, 5 * fewest):
        return 0.0
    by_chance = len(known) * _chance_of_differing(in_order) - fewest
    extra_changes = np.count_nonzero(np.diff(in_order)) - fewest
    return float(1 - extra_changes / by_chance) if by_chance >= 8 else 0.0


def _banding(codes: np.ndarray, target: np.ndarray) -> float:
    """Return how cleanly the categories are ranges of the target.

    There must be at least two ranges. Closed days that all sell 0 are not a range, and get a filter
    instead.
    """
    n_ranges = (pd.Series(target).groupby(codes).nunique() > 1).sum()
    return _class_separation(target, codes) if n_ranges > 1 else 0.0


def _logs(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values > 0, values, np.nan))


def _best_formula(
    numbers: Columns,
    target: np.ndarray,
    is_number: bool,
    closeness: Callable[[np.ndarray], float],
    alone: dict[str, float],
) -> Relation | None:
    """Return the closest sum or product, or else an exact sum with any weights, or None.

    A product is searched for as a sum of logs.
    """
    logs = {name: _logs(values) for name, values in numbers.items() if not (values < 0).any()}
    scales: list[tuple[Kind, Columns, np.ndarray]] = [
        ("sum", numbers, target),
        ("product", logs, _logs(target) if is_number else target),
    ]
    best, best_share = None, 0.0
    for kind, columns, goal in scales:
        for terms in signed_terms(columns, goal, same_units=is_number):
            share = closeness(
                np.sum([sign * columns[name] for name, sign in terms.items()], axis=0)
            )
            rival = max(best_share, *(alone[name] for name in terms))
            if share >= NEARLY and 1 - share < _FORMULA_GAIN * (1 - rival) and rival < _EXACTLY:
                best = Relation(kind, tuple(terms), share >= _EXACTLY, tuple(terms.values()))
                best_share = share
    if is_number and best_share < _EXACTLY and len(names := exact_terms(numbers, target)) > 1:
        rows = np.column_stack([*(numbers[name] for name in names), target])
        rows = rows[np.isfinite(rows).all(axis=1)]
        rows -= rows.mean(axis=0)
        weights = np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0]
        if np.allclose(np.abs(weights), 1, atol=0.01):
            return Relation("sum", tuple(names), True, tuple(map(int, np.sign(weights))))
        return Relation("weighted", tuple(names), True)
    return best


def _correlated_groups(columns: Columns) -> list[tuple[str, ...]]:
    """Group columns that rise and fall together, so that they get one question.

    A stone's weight and its length are such a group.
    """
    groups: list[list[str]] = []
    for name, values in columns.items():
        group = next(
            (g for g in groups if _squared_rank_correlation(columns[g[0]], values) >= NEARLY), None
        )
        if group is None:
            groups.append([name])
        else:
            group.append(name)
    return [tuple(group) for group in groups]


def _proportional_within(measures: Columns, labels: Columns, target: np.ndarray) -> list[Relation]:
    """Find measures that are in proportion to the target, at a separate rate in each category.

    The rate must explain most of what the categories' means leave, so that a strong category does
    not make every measure look close.
    """
    relations, log_target = [], _logs(target)
    for name, values in measures.items():
        log_rate = log_target - _logs(values)
        known = ~np.isnan(log_rate)
        if known.sum() < max(_FEWEST_ROWS, len(values) / 2) or not np.ptp(log_target[known]):
            continue
        rates, levels, shares = log_rate[known], log_target[known], {}
        for group, codes in list(labels.items())[:_MOST_PAIRED]:
            left = _variance_within(codes[known], rates)
            if left < (1 - NEARLY) * levels.var():
                shares[group] = 1 - left / max(_variance_within(codes[known], levels), 1e-12)
        if shares and shares[group := max(shares, key=shares.__getitem__)] >= _NEARLY_WITHIN:
            relations.append(Relation("within", (name,), shares[group] >= _EXACTLY, group=group))
    return relations


def _variance_within(codes: np.ndarray, values: np.ndarray) -> float:
    """Return the pooled variance within categories, or infinity if too few have a second row."""
    codes, values = codes.astype(np.int64) + 1, values - values.mean()
    counts = np.bincount(codes)
    n_free = len(codes) - np.count_nonzero(counts)
    if n_free < max(_FEWEST_ROWS, len(codes) / 5):
        return np.inf
    between = np.sum(np.bincount(codes, values) ** 2 / np.maximum(counts, 1))
    return float((values @ values - between) / n_free)
