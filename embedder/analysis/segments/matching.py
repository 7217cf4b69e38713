"""Controls for test categories: those that are likely to behave as each one does."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from embedder.analysis.attributes import companion
from embedder.analysis.claims import Sides
from embedder.analysis.differences import Difference, difference
from embedder.analysis.profiles import main_output
from embedder.analysis.segments.labels import find_codes
from embedder.analysis.segments.profiles import known_values
from embedder.analysis.segments.space import TargetSpace
from embedder.base.notes import Note, Remedy
from embedder.base.text import counted, listed, quoted
from embedder.errors import EmbedderError, whole_number
from embedder.runs import TargetColumn, TargetRun
from embedder.runs.column import MIN_ROWS_TO_PLACE
from embedder.tables.reading import name_key

DEFAULT_COUNT = 5
# In shares of the distance between two categories taken at random. A quarter of the spread is the
# usual caliper in matched studies (Rosenbaum and Rubin 1985).
GOOD, FAIR = 0.25, 0.5
# The distances that an assignment may hold: 160 MB, and some seconds.
MAX_ASSIGNED = 20_000_000
# Controls are balanced among this many times their number of the nearest.
POOL = 6
# Each place weighs at most so many of them, evenly spread, so the work grows only as the count.
MAX_CANDIDATES = 600
# What a control's own distance counts for, beside the distance of the controls' average. Anything
# from 0.2 to 0.5 did as well on held-out rows.
OWN_WEIGHT = 0.3


@dataclass(frozen=True)
class Matches:
    """`controls[test]` are codes, the nearest first, and `distances[test]` their distances."""

    space: TargetSpace
    controls: dict[int, np.ndarray]
    distances: dict[int, np.ndarray]
    notes: list[str]

    def table(self, *, details: bool = False) -> pd.DataFrame:
        labels = pd.array(self.space.column.labels, dtype="str")
        sizes = [len(own) for own in self.controls.values()]
        distances = np.concatenate(list(self.distances.values()))
        table = pd.DataFrame(
            {
                "category": labels.take(np.repeat(list(self.controls), sizes)),
                "match": labels.take(np.concatenate(list(self.controls.values()))),
                "rank": np.concatenate([np.arange(1, size + 1) for size in sizes]),
                "distance": distances,
            }
        )
        if details:
            table["difference"] = [self.space.distance_text(each) for each in distances]
            table["quality"] = quality(self.space, distances)
            column, controls = self.space.column, np.concatenate(list(self.controls.values()))
            table["rows"] = column.counts[controls]
            table["actual"] = column.means[controls, main_output(column)]
        return table

    def beside_controls(self, test: int) -> Difference:
        column = self.space.column
        controls = self.controls[test].tolist()
        return difference(Sides.chosen(column, main_output(column), [test], controls))

    def _mean_of(self, codes: np.ndarray) -> float:
        """Over all their rows, as a pivot table gives it."""
        column = self.space.column
        means = column.means[codes, main_output(column)]
        return float(np.average(means, weights=column.weights[codes])) if len(codes) else np.nan

    def summary(self) -> pd.DataFrame:
        """A line for each test category, with the plain figure of its controls beside its own."""
        column, space = self.space.column, self.space
        actual = pd.Series(column.means[:, main_output(column)], dtype=float)
        return pd.DataFrame(
            {
                "category": column.labels[test],
                "nearest": "".join(map(space.distance_text, self.distances[test][:1])),
                "best match": next(iter(quality(space, self.distances[test])), "none"),
                "controls": ", ".join(column.names[code] for code in own),
                "rows": column.counts[test],
                "actual": actual[test],
                "rows, controls": column.counts[own].sum(),
                "actual, controls": self._mean_of(own),
            }
            for test, own in self.controls.items()
        )


def typical_distance(space: TargetSpace) -> float:
    return float(np.sqrt(2 * space.variance))


def quality(space: TargetSpace, distances: np.ndarray) -> np.ndarray:
    limits = [distances <= share * typical_distance(space) for share in (GOOD, FAIR)]
    return np.select(limits, ["good", "fair"], "poor")


def shared_values(run: TargetRun, column: TargetColumn) -> dict[str, pd.Series]:
    """By name, what a control can be required to share with its test category."""
    others = [name for name in column.facts.companions if name in run.embedded]
    saved = {
        each.name: pd.Series(map(each.name_of, column.labels), dtype="str")
        for each in run.annotations.segmentations
        if each.column == column.name
    }
    known = known_values(run, column)
    commonest = {name: companion(run, column, name) for name in others if name not in known}
    return known | {name: own for name, own in (saved | commonest).items() if name not in known}


def _strata(run: TargetRun, column: TargetColumn, same: str | None) -> tuple[np.ndarray, list[str]]:
    """A number for each code, equal where `same` is, and -1 where it is unknown."""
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
    return pd.factorize(values[name])[0], [note] * varies


def _distances(space: TargetSpace, test: int, others: np.ndarray) -> np.ndarray:
    """The root of the expected squared gap: what the run measured, plus both sides' errors.

    Among many, the nearest are often those that chance moved closer. Counting the errors prefers
    the controls that are known best.
    """
    squares = np.sum((space.points[others] - space.points[test]) ** 2, axis=1)
    if space.variances is not None:
        squares += space.variances[others] + space.variances[test]
    return np.sqrt(squares)


def _balanced(space: TargetSpace, test: int, others: np.ndarray, count: int) -> np.ndarray:
    """Near controls whose average is near too. A test is read against that average, and the very
    nearest may all lie on one side (Abadie and L'Hour 2021, here with equal weights)."""
    distances = _distances(space, test, others)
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
        rest, own = total - gaps[chosen[place]], slice(place % stride, None, stride)
        now = costs[own] + gaps[own] @ (2 * rest)
        now[is_taken[own]] = np.inf
        chosen[place] = best = own.start + stride * now.argmin()
        is_taken[best], total = True, rest + gaps[best]
    return others[pool[np.sort(chosen)]]


def _assigned(distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a test and a control, as an assignment with a row for each place of each test."""
    from scipy.optimize import linear_sum_assignment

    costs = np.repeat(distances, count, axis=0)
    # Every test's last place costs more than any rearrangement could save, so those stay empty.
    costs[count - 1 :: count] += distances.max(initial=0) * len(costs) + 1
    places, controls = linear_sum_assignment(costs)
    return places // count, controls


def _transported(distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The same pairs, as a transportation problem: a linear programme whose optimum is whole."""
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


def _each_once(
    space: TargetSpace, tests: list[int], others: np.ndarray, count: int
) -> list[np.ndarray]:
    """The least total distance. If controls run short, no test gets two more than another."""
    count = max(1, min(count, math.ceil(len(others) / len(tests))))
    if len(tests) * min(count, len(tests)) * len(others) > MAX_ASSIGNED:
        fact = (
            f"Sharing {len(others):,} controls among {len(tests):,} test categories, {count} each, "
            f"needs more than the limit of {MAX_ASSIGNED:,} distances."
        )
        raise EmbedderError(Note(fact, "too-many", Remedy("Let controls serve twice", "once")))
    distances = np.array([_distances(space, test, others) for test in tests])
    # An assignment slows with the square of the count, and the programme with that of the tests.
    owners, taken = (_assigned if count <= len(tests) else _transported)(distances, count)
    own = (taken[owners == at] for at in range(len(tests)))
    return [others[each[np.argsort(distances[at, each])]] for at, each in enumerate(own)]


def _verdicts(found: Matches, count: int) -> list[str]:
    space, column = found.space, found.space.column

    def among(text: str, codes: Iterable[int]) -> list[str]:
        labels = [column.labels[code] for code in codes]
        return [text.format(listed(labels, 20))] if labels else []

    sizes, typical = (
        {test: len(own) for test, own in found.controls.items()},
        typical_distance(space),
    )
    best = {test: own[0] for test, own in found.distances.items() if len(own)}
    involved = dict.fromkeys([*found.controls, *np.concatenate(list(found.controls.values()))])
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


def meaning(space: TargetSpace) -> list[str]:
    """How to read the matches."""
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
    run: TargetRun,
    space: TargetSpace,
    categories: Iterable[object],
    count: int = DEFAULT_COUNT,
    *,
    same: str | None = None,
    once: bool = False,
    exclude: Iterable[object] = (),
) -> Matches:
    column, count = space.column, whole_number(count, "count")
    if count < 1:
        fact = f"Each test category needs 1 control or more, not {count}."
        raise EmbedderError(Note(fact, "control-count", Remedy("Choose another number", "count")))
    (tests, unknown), (excluded, strays) = (
        find_codes(column, categories),
        find_codes(column, exclude),
    )
    if not tests:
        raise EmbedderError(
            f"{column.name} has no category {listed(unknown, 20)}. " * bool(unknown)
            + f"Name the test categories by their labels, such as {listed(column.labels[:3], 3)}."
        )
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
        own = [test for test in tests if strata[test] == stratum]
        others = np.flatnonzero(is_free & (strata == stratum))
        if once:
            controls.update(zip(own, _each_once(space, own, others, count), strict=True))
        else:
            controls.update({test: _balanced(space, test, others, count) for test in own})
    distances = {test: _distances(space, test, own) for test, own in controls.items()}
    found = Matches(space, controls, distances, [*notes, *space.cautions()])
    found.notes.extend(_verdicts(found, count))
    return found
