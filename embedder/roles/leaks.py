"""Warnings about the chosen roles: inputs that give the target away, and very many categories."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from embedder import limits
from embedder.errors import EmbedderError
from embedder.phrases import quoted
from embedder.reading import Table
from embedder.roles.assignment import Roles
from embedder.roles.suggestion import holds_numbers

_SAMPLE_ROWS = 5_000
_FEWEST_ROWS = 12
_MOST_TERMS = 5
_MOST_CANDIDATE_TERMS = 200
_UNEXPLAINED = 1e-5
_WAY_OUT = "The other columns will have little to learn, so ignore {} unless that is intended."


def role_warnings(table: Table, roles: Roles) -> list[str]:
    """Quick, and never an error: a column that cannot be read is passed over."""
    crowded = [
        f"Column {quoted(name)} has {count:,} categories, and the limit is "
        f"{limits.MAX_CATEGORIES:,}. The most frequent are kept and the rest are pooled."
        for name in roles.categorical
        if (count := len(table.labels(name).categories)) > limits.MAX_CATEGORIES
    ]
    return [*_leaks(table, roles).values(), *crowded]


def leaking_columns(table: Table, roles: Roles) -> list[str]:
    """The inputs that `role_warnings` says give the target away."""
    return [name for names in _leaks(table, roles) for name in names]


def _leaks(table: Table, roles: Roles) -> dict[tuple[str, ...], str]:
    """Each group of columns that gives the target away, with its warning."""
    is_regression = roles.task == "regression"
    try:
        target = table.numbers(roles.target) if is_regression else table.labels(roles.target).codes
    except EmbedderError:
        return {}
    rows = np.flatnonzero(~np.isnan(target) if is_regression else target >= 0)
    if len(rows) > _SAMPLE_ROWS:
        rows = np.random.default_rng(0).choice(rows, _SAMPLE_ROWS, replace=False)
    target = target[rows]
    if len(rows) < _FEWEST_ROWS or target.min() == target.max():
        return {}
    coded_numbers = [name for name in roles.categorical if holds_numbers(table, name)]
    numbers = _sampled(table.numbers, [*roles.numeric, *coded_numbers], rows)
    labels = _sampled(lambda name: table.labels(name).codes, roles.categorical, rows)
    found = {}
    for name, codes in labels.items():
        if _fixes(codes, target):
            found[name] = "each of its categories has a single target value"
    for name, values in numbers.items():
        if is_regression and _is_monotone(values, target):
            found[name] = "it is a copy of the target, or rises or falls in step with it"
        elif not is_regression and name in roles.numeric and _splits_classes(values, target):
            found[name] = "the class follows from its value"
    goal = quoted(roles.target)
    warnings: dict[tuple[str, ...], str] = {
        (name,): f"Column {quoted(name)} gives the target {goal} away: {how}. "
        + _WAY_OUT.format("it")
        for name, how in found.items()
    }
    others = {name: values for name, values in numbers.items() if name not in found}
    if is_regression and len(terms := _linear_terms(others, target)) > 1:
        names = f"{', '.join(map(quoted, terms[:-1]))} and {quoted(terms[-1])}"
        warnings[tuple(terms)] = (
            f"Columns {names} give the target {goal} away: it is their sum, or another fixed "
            f"combination of them. {_WAY_OUT.format('them')}"
        )
    return warnings


def _sampled(
    read: Callable[[str], Any], names: Iterable[str], rows: np.ndarray
) -> dict[str, np.ndarray]:
    columns = {}
    for name in names:
        with suppress(EmbedderError):
            columns[name] = read(name)[rows]
    return columns


def _fixes(codes: np.ndarray, target: np.ndarray) -> bool:
    """Whether rows of one category agree on the target far more often than any two rows do."""
    order = np.argsort(codes, kind="stable")
    same_category = np.diff(codes[order]) == 0
    disagreements = (target[order][1:] != target[order][:-1])[same_category].sum()
    shares = np.unique(target, return_counts=True)[1] / len(target)
    by_chance = same_category.sum() * (1 - np.sum(shares**2))
    return bool(by_chance >= 6 and disagreements <= 0.01 * by_chance)


def _is_monotone(values: np.ndarray, target: np.ndarray) -> bool:
    known = ~np.isnan(values)
    if known.sum() < max(_FEWEST_ROWS, len(values) / 2):
        return False
    ranks = [pd.Series(column[known]).rank().to_numpy() for column in (values, target)]
    return all(map(np.ptp, ranks)) and bool(abs(np.corrcoef(*ranks)[0, 1]) > 0.9995)


def _splits_classes(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether, in order of value, the class changes about as seldom as it can."""
    known = np.flatnonzero(~np.isnan(values))
    # Ties are shuffled, or a file sorted by class would make any constant look like a threshold.
    known = np.random.default_rng(0).permutation(known)
    in_order = classes[known[np.argsort(values[known], kind="stable")]]
    counts = np.unique(in_order, return_counts=True)[1]
    if len(counts) < 2 or len(known) < len(values) / 2:
        return False
    by_chance = len(known) * (1 - np.sum((counts / len(known)) ** 2))
    extra_changes = np.count_nonzero(np.diff(in_order)) - (len(counts) - 1)
    return bool(by_chance >= 8 and extra_changes <= 0.01 * by_chance)


def _linear_terms(columns: dict[str, np.ndarray], target: np.ndarray) -> list[str]:
    """The few columns of which the target is a linear combination, if there are such."""
    names = [name for name, values in columns.items() if np.isnan(values).mean() < 0.3]
    names = sorted(names, key=lambda name: np.isnan(columns[name]).sum())[:_MOST_CANDIDATE_TERMS]
    if len(names) < 2:
        return []
    data = np.column_stack([*(columns[name] for name in names), target])
    data = data[~np.isnan(data).any(axis=1)]
    if len(data) < max(_FEWEST_ROWS, 2 * len(names)):
        return []
    data = data / np.maximum(np.abs(data).max(axis=0), 1e-300)
    data -= data.mean(axis=0)
    data /= np.maximum(np.linalg.norm(data, axis=0), 1e-12)
    gram = data.T @ data

    def fit(terms: list[int]) -> tuple[np.ndarray, float]:
        weights = np.linalg.lstsq(gram[np.ix_(terms, terms)], gram[terms, -1], rcond=1e-12)[0]
        return weights, float(1 - weights @ gram[terms, -1])

    weights, unexplained = fit(list(range(len(names))))
    if unexplained > _UNEXPLAINED:
        return []
    terms = [int(term) for term in np.argsort(np.abs(weights))[-4 * _MOST_TERMS :]]
    for term in list(terms):
        rest = [other for other in terms if other != term]
        if rest and fit(rest)[1] <= _UNEXPLAINED:
            terms = rest
    is_exact = len(terms) <= _MOST_TERMS and fit(terms)[1] <= _UNEXPLAINED
    chosen = {names[term] for term in terms}
    return [name for name in columns if name in chosen] if is_exact else []
