"""Finds controls for the test categories of an experiment: those likely to behave as
each one does.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from embedder.analysis.attributes import companion
from embedder.analysis.claims import Sides
from embedder.analysis.differences import Difference, difference
from embedder.analysis.profiles import main_output
from embedder.analysis.segments.labels import find_codes
from embedder.analysis.segments.profiles import known_values
from embedder.analysis.segments.space import Space
from embedder.base.notes import Note, Remedy
from embedder.base.text import counted, listed, quoted
from embedder.errors import EmbedderError, whole_number
from embedder.runs import Column, StoredRun, TargetColumn
from embedder.runs.column import MIN_ROWS_TO_PLACE
from embedder.tables.reading import name_key

DEFAULT_COUNT = 5
# These are shares of the distance between two random categories. A quarter of the spread is the
# usual caliper in matched studies (Rosenbaum and Rubin 1985).
GOOD, FAIR = 0.25, 0.5
# An assignment with this many distances takes 160 MB and some seconds.
MAX_ASSIGNED = 20_000_000
# Controls are balanced among this many times their number of the nearest.
POOL = 6
# Each place tries at most this many of them, evenly spread, so the work is linear in the count.
MAX_CANDIDATES = 600
# This weighs a control's own distance against the distance of the controls' average. Anything
# from 0.2 to 0.5 did as well on held-out rows.
OWN_WEIGHT = 0.3


@dataclass(frozen=True)
class Matches:
    """The controls that were found for each test category.

    `controls[test]` has their codes, the nearest first, and `distances[test]` has their distances.
    """

    space: Space
    controls: dict[int, np.ndarray]
    distances: dict[int, np.ndarray]
    notes: list[str]

    @cached_property
    def _actual(self) -> np.ndarray | None:
        column = self.space.column
        return column.means[:, main_output(column)] if isinstance(column, TargetColumn) else None

    def table(self, *, details: bool = False) -> pd.DataFrame:
        """Return a table with a line for each pair of a test category and a control."""
        column, sizes = self.space.column, [len(codes) for codes in self.controls.values()]
        labels, tests = pd.array(column.labels, dtype="str"), np.repeat(list(self.controls), sizes)
        controls = np.concatenate(list(self.controls.values()))
        distances = np.concatenate(list(self.distances.values()))
        table = pd.DataFrame(
            {
                "category": labels.take(tests),
                "match": labels.take(controls),
                "rank": np.concatenate([np.arange(1, size + 1) for size in sizes]),
                "distance": distances,
            }
        )
        if details:
            table["difference"] = [self.space.distance_text(each) for each in distances]
            table["quality"] = quality(self.space, distances)
            table["rows"] = column.counts[controls]
            if self._actual is not None:
                table["actual"] = self._actual[controls]
        names = column.name_column("category_name", tests) | column.name_column(
            "match_name", controls
        )
        return table.assign(**names)

    def beside_controls(self, test: int) -> Difference | None:
        """Return the target's figures for one test category and its controls, if there is one."""
        if not isinstance(column := self.space.column, TargetColumn):
            return None
        controls = self.controls[test].tolist()
        return difference(Sides.chosen(column, main_output(column), [test], controls))

    def _mean_of(self, codes: np.ndarray | list[int]) -> float:
        """Return the mean over all these categories' rows, as a pivot table gives it."""
        if self._actual is None or not len(codes):
            return np.nan
        return float(np.average(self._actual[codes], weights=self.space.column.weights[codes]))

    def summary(self) -> pd.DataFrame:
        """Return a line for each test category, with its controls' plain figure beside its own."""
        column, space = self.space.column, self.space
        table = pd.DataFrame(
            {
                "category": column.names[test],
                "nearest": "".join(map(space.distance_text, self.distances[test][:1])),
                "best match": next(iter(quality(space, self.distances[test])), "none"),
                "controls": ", ".join(column.names[code] for code in controls),
                "rows": column.counts[test],
                "actual": self._mean_of([test]),
                "rows, controls": column.counts[controls].sum(),
                "actual, controls": self._mean_of(controls),
            }
            for test, controls in self.controls.items()
        )
        return table.drop(columns=["actual", "actual, controls"]) if self._actual is None else table


def typical_distance(space: Space) -> float:
    """Return the root mean square distance between two categories that are taken at random."""
    return float(np.sqrt(2 * space.variance))


def quality(space: Space, distances: np.ndarray) -> np.ndarray:
    """Return "good", "fair" or "poor" for each distance."""
    limits = [distances <= share * typical_distance(space) for share in (GOOD, FAIR)]
    return np.select(limits, ["good", "fair"], "poor")


def shared_values(run: StoredRun, column: Column) -> dict[str, pd.Series]:
    """Return, by name, the attributes that a control can be required to share with its test
    category.
    """
    others = [name for name in column.facts.companions if name in run.embedded]
    saved = {
        each.name: pd.Series(map(each.name_of, column.labels), dtype="str")
        for each in run.annotations.segmentations
        if each.column == column.name
    }
    known = known_values(run, column)
    commonest = {name: companion(run, column, name) for name in others if name not in known}
    return known | {
        name: values for name, values in (saved | commonest).items() if name not in known
    }


def _strata(run: StoredRun, column: Column, same: str | None) -> tuple[np.ndarray, list[str]]:
    """Return each category's stratum, and any note that the user needs about it.

    Categories share a stratum if they have the same value of `same`. It is -1 where that is
    unknown.
    """
    if same is None:
        return np.zeros(len(column), int), []
    values = shared_values(run, column)
    names = [name for name in values if name_key(name) == name_key(same)]
    if not names:
        fact = f"No column or look-up {quoted(same)} has a value for each {column.name}."
        choice = Remedy("Choose another, or add a look-up", "same", tuple(values)[:8])
        raise EmbedderError(Note(fact, "unknown-same", choice))
    name = same if same in names else names[0]
    varies = name in run.embedded and name not in known_values(run, column)
    note = f"{name} varies within a {column.name}, so each one's commonest value is compared."
    return pd.factorize(values[name])[0], [note] if varies else []


def _expected_distances(space: Space, test: int, others: np.ndarray) -> np.ndarray:
    """Return the root of the expected squared gap: the measured one plus both sides' variances.

    Among many categories, the nearest are often those that chance moved closer. Adding the
    variances favours the controls that are known best.
    """
    squares = np.sum((space.points[others] - space.points[test]) ** 2, axis=1)
    if space.variances is not None:
        squares += space.variances[others] + space.variances[test]
    return np.sqrt(squares)


def _balanced_controls(space: Space, test: int, others: np.ndarray, count: int) -> np.ndarray:
    """Return `count` near controls whose average is also near the test category.

    A test is read against that average, and the very nearest controls may all lie on one side. This
    is a penalised synthetic control (Abadie and L'Hour 2021), here with equal weights.
    """
    distances = _expected_distances(space, test, others)
    pool = np.argsort(distances, kind="stable")[: POOL * count]
    gaps, chosen = space.points[others[pool]] - space.points[test], np.arange(min(count, len(pool)))
    # With the other controls' gaps summed to `rest`, a candidate costs |rest + gap|² / count² plus
    # OWN_WEIGHT * distance² / count. Times count², these are its terms that are free of `rest`.
    costs = np.sum(gaps**2, axis=1) + OWN_WEIGHT * count * distances[pool] ** 2
    is_taken, total = np.arange(len(pool)) < count, gaps[chosen].sum(axis=0)
    stride = math.ceil(len(pool) / MAX_CANDIDATES)
    # The nearest always stays. Each other place in turn goes to whichever candidate serves best.
    for place in 2 * list(range(len(chosen) - 1, 0, -1)):
        is_taken[chosen[place]] = False
        rest, candidates = total - gaps[chosen[place]], slice(place % stride, None, stride)
        scores = costs[candidates] + gaps[candidates] @ (2 * rest)
        scores[is_taken[candidates]] = np.inf
        chosen[place] = best = candidates.start + stride * scores.argmin()
        is_taken[best], total = True, rest + gaps[best]
    return others[pool[np.sort(chosen)]]


def _pairs_by_assignment(distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pair tests with controls by solving an assignment problem, with `count` rows for
    each test.
    """
    from scipy.optimize import linear_sum_assignment

    costs = np.repeat(distances, count, axis=0)
    # Every test's last place costs more than any rearrangement could save, so those stay empty.
    costs[count - 1 :: count] += distances.max(initial=0) * len(costs) + 1
    places, controls = linear_sum_assignment(costs)
    return places // count, controls


def _pairs_by_transportation(distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Find the same pairs by solving a transportation problem, whose linear optimum is integral."""
    from scipy.optimize import milp
    from scipy.sparse import csr_array

    # No test need look further than its nearest, as many as there are places in all.
    n_places = len(distances) * count
    near = np.argsort(distances, axis=1)[:, :n_places]
    tests, controls = np.repeat(np.arange(len(near)), near.shape[1]), near.ravel()
    pairs, is_short = np.arange(near.size), distances.shape[1] < n_places
    of_test, of_control = (csr_array((np.ones(near.size), (s, pairs))) for s in (tests, controls))
    # If controls run short, every one is used, and a test may get one fewer.
    limits = [(of_test, count - is_short, count), (of_control, is_short, 1)]
    costs = distances[tests, controls] / (distances.max() or 1)
    is_paired = milp(costs, constraints=limits, options={"presolve": False}).x > 0.5
    return tests[is_paired], controls[is_paired]


def _controls_without_replacement(
    space: Space, tests: list[int], others: np.ndarray, count: int
) -> list[np.ndarray]:
    """Return each test's controls, using no control twice and with the least total distance.

    If controls run short, no test gets two more than another.
    """
    count = max(1, min(count, math.ceil(len(others) / len(tests))))
    if len(tests) * min(count, len(tests)) * len(others) > MAX_ASSIGNED:
        fact = (
            f"Sharing {len(others):,} controls among {len(tests):,} test categories, {count} each, "
            f"needs more than the limit of {MAX_ASSIGNED:,} distances."
        )
        raise EmbedderError(Note(fact, "too-many", Remedy("Let controls serve twice", "once")))
    distances = np.array([_expected_distances(space, test, others) for test in tests])
    # An assignment slows with the square of the count, and the programme with that of the tests.
    solve = _pairs_by_assignment if count <= len(tests) else _pairs_by_transportation
    owners, taken = solve(distances, count)
    by_test = (taken[owners == row] for row in range(len(tests)))
    return [others[each[np.argsort(distances[row, each])]] for row, each in enumerate(by_test)]


def _shortfall_notes(matches: Matches, count: int) -> list[str]:
    """Return notes on the test categories whose controls are missing, too few, distant or rare."""
    space, column = matches.space, matches.space.column

    def among(text: str, codes: Iterable[int]) -> list[str]:
        labels = [column.names[code] for code in codes]
        return [text.format(listed(labels, 20))] if labels else []

    sizes = {test: len(codes) for test, codes in matches.controls.items()}
    typical = typical_distance(space)
    best = {test: values[0] for test, values in matches.distances.items() if len(values)}
    involved = dict.fromkeys([*matches.controls, *np.concatenate(list(matches.controls.values()))])
    return [
        *among("No control meets the conditions for {}.", (t for t in sizes if not sizes[t])),
        *among(
            f"Fewer than {counted(count, 'control')} meet the conditions for {{}}.",
            (test for test in sizes if 0 < sizes[test] < count),
        ),
        *among("No good match exists for {}.", (t for t in best if best[t] > GOOD * typical)),
        *among(
            f"With under {MIN_ROWS_TO_PLACE} rows, any match of {{}} is a guess.",
            (code for code in involved if column.rare[code]),
        ),
    ]


def meaning(space: Space) -> list[str]:
    """Return the sentences that explain how to read the matches."""
    typical = typical_distance(space)
    sentences = [
        space.meaning(),
        "A distance allows for the errors of both sides. Two categories taken at random are "
        f"{space.distance_text(typical)} apart, so up to {space.distance_text(GOOD * typical)} is "
        f"good, and up to {space.distance_text(FAIR * typical)} is fair.",
    ]
    if space.view == "pattern":
        sentences.append("These controls differ in level: compare changes, and not amounts.")
    return sentences


def match(
    run: StoredRun,
    space: Space,
    categories: Iterable[object],
    count: int = DEFAULT_COUNT,
    *,
    same: str | None = None,
    once: bool = False,
    exclude: Iterable[object] = (),
) -> Matches:
    """Find `count` controls for each of the test `categories`.

    `same` names an attribute that a control must share with its test category. With `once`, no
    control serves twice. The categories in `exclude` are never controls.
    """
    column, count = space.column, whole_number(count, "count")
    if count < 1:
        fact = f"Each test category needs 1 control or more, not {count}."
        raise EmbedderError(Note(fact, "control-count", Remedy("Choose another number", "count")))
    tests, unknown = find_codes(column, categories)
    excluded, strays = find_codes(column, exclude)
    if not tests:
        fact = f"{column.name} has no category {listed(unknown, 20)}. " if unknown else ""
        way = f"Name the test categories by their labels, such as {listed(column.labels[:3], 3)}."
        raise EmbedderError(fact + way)
    strata, notes = _strata(run, column, same)
    for role, labels in (("matched", unknown), ("excluded", strays)):
        if labels:
            names = ", ".join(map(quoted, labels))
            notes.append(f"Not {role}, since {column.name} has no such category: {names}.")
    # The blank and the pooled rare labels are no categories that anyone could use as a control.
    special = [c for c in (column.categories.blank, column.categories.other) if c is not None]
    is_free = strata >= 0
    is_free[[*tests, *excluded, *special]] = False
    controls: dict[int, np.ndarray] = dict.fromkeys(tests, np.empty(0, int))
    for stratum in set(strata[tests]):
        in_stratum = [test for test in tests if strata[test] == stratum]
        others = np.flatnonzero(is_free & (strata == stratum))
        if once:
            chosen = _controls_without_replacement(space, in_stratum, others, count)
        else:
            chosen = [_balanced_controls(space, test, others, count) for test in in_stratum]
        controls.update(zip(in_stratum, chosen, strict=True))
    distances = {test: _expected_distances(space, test, codes) for test, codes in controls.items()}
    matches = Matches(space, controls, distances, [*notes, *space.cautions()])
    matches.notes.extend(_shortfall_notes(matches, count))
    return matches
