"""Cuts a column's categories into named segments, judges the result and applies a user's edits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from embedder.analysis.groups import NO_GROUP
from embedder.analysis.segments import kmeans
from embedder.analysis.segments.naming import in_order, suggested_names
from embedder.analysis.segments.space import TINY, Space
from embedder.base.notes import Note, Remedy
from embedder.base.text import quoted
from embedder.errors import EmbedderError, whole_number
from embedder.runs import Column
from embedder.runs.column import MIN_ROWS_TO_PLACE

MAX_SEGMENTS = 50
MAX_NAME_LENGTH = 120
# The curve goes at least this far, and no more are suggested: people cannot keep more apart.
CURVE_LENGTH = 12
# Another segment is worth having while it keeps this much more of the variance.
MIN_GAIN = 0.02
# The share of categories that must fall as the natural groups do, for the cuts to be their gaps.
MIN_AGREEMENT = 0.9
PLACES = ((0.9, "sure"), (0.7, "likely"), (0.0, "unsure"))
GUESS = "guess"
SURENESS_MEANING = (
    "Sureness is the chance that a category would be nearest to this segment if the table had "
    "endless rows: sure from 90%, likely from 70%."
)


@dataclass(frozen=True)
class Curve:
    """How much of the variance each number of segments keeps, and the number that is suggested.

    `kept[i]` is the share that i + 1 segments keep.
    """

    kept: tuple[float, ...]
    suggested: int

    def table(self) -> pd.DataFrame:
        counts = np.arange(1, len(self.kept) + 1)
        return pd.DataFrame(
            {
                "segments": counts,
                "kept": np.round(self.kept, 6),
                "suggested": counts == self.suggested,
            }
        )


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A division of a column's categories into named segments, none of which is empty.

    `groups` gives each category its position in `names`. `chosen` has the names that a person gave,
    which an edit never replaces by a suggestion. Each edit returns a new segmentation.
    """

    space: Space
    groups: np.ndarray
    names: tuple[str, ...]
    chosen: frozenset[str] = frozenset()

    @property
    def column(self) -> Column:
        return self.space.column

    def members(self, segment: int) -> np.ndarray:
        return np.flatnonzero(self.groups == segment)

    @cached_property
    def kept(self) -> float:
        """The share of the variance among the categories that lies between the segments."""
        return _variance_kept(self.space, self.groups)

    @cached_property
    def centres(self) -> np.ndarray:
        return kmeans.centres_of(self.space.points, self.space.weights, self.groups)

    @cached_property
    def squared_distances(self) -> np.ndarray:
        """The squared distance from each category to each centre, in the shape (n, n_segments)."""
        return kmeans.squared_distances(self.space.points, self.centres)

    @cached_property
    def sureness(self) -> np.ndarray:
        """The probability that, with endless rows, each category would be nearest to its own
        segment.

        The category must stay on its side of every border. Its error across each border is taken as
        normal, and the probabilities are multiplied. It is NaN if the run did not measure its
        errors.
        """
        space, groups = self.space, self.groups
        if space.variances is None:
            return np.full(len(groups), np.nan)
        steps = self.centres[:, None] - self.centres
        across = np.sum(steps @ space.error_shape * steps, axis=2)
        errors = 2 * np.sqrt(np.maximum(space.variances[:, None] * across[groups], TINY**2))
        own_segment = np.arange(len(groups)), groups
        chances = ndtr(
            (self.squared_distances - self.squared_distances[own_segment][:, None]) / errors
        )
        chances[own_segment] = 1
        return chances.prod(axis=1)

    @property
    def places(self) -> np.ndarray:
        """Each category's sureness in a word. One that is too rare to place is a "guess"."""
        words = np.select([self.sureness >= low for low, _ in PLACES], [w for _, w in PLACES], "")
        return np.where(self.column.rare, GUESS, words)

    def table(self, *, details: bool = False) -> pd.DataFrame:
        """Return a table with each category's segment. `details` adds how sure that is."""
        table = pd.DataFrame(
            {
                "category": pd.array(self.column.labels, dtype="str"),
                "rows": self.column.counts,
                "segment": self.groups + 1,
                "name": pd.array(self.names, dtype="str").take(self.groups),
            }
        )
        if details:
            table = table.assign(sureness=self.sureness.round(3), place=self.places)
        return table.assign(**self.column.name_column("category_name", np.arange(len(table))))

    def notes(self) -> list[str]:
        """Return the sentences that must accompany the segments wherever they are shown."""
        n = len(self.names)
        notes = [
            f"{n} {'segment keeps' if n == 1 else 'segments keep'} {self.kept:.0%} of the "
            f"differences among the {len(self.groups):,} categories of {self.column.name}.",
            self.space.meaning(),
            *self.space.cautions(),
            self.borders(),
            self.guesses(),
        ]
        return [note for note in notes if note]

    def guesses(self) -> str:
        """Return a sentence on the categories that are too rare to place, if there are any."""
        if not (n_rare := int(self.column.rare.sum())):
            return ""
        return (
            f"{n_rare:,} {'category has' if n_rare == 1 else 'categories have'} under "
            f"{MIN_ROWS_TO_PLACE} {self.column.case_noun}s, too few to place: "
            "the segment given is a guess."
        )

    def borders(self) -> str:
        """Return a sentence on whether the borders are gaps in the data or only lines drawn through
        it.
        """
        if len(self.names) in (1, len(self.groups)) or self.space.is_noise:
            return ""
        natural = self.space.natural_groups()
        if _follows_natural_groups(self.groups, natural):
            return "Clear gaps divide these segments: they are natural groups."
        text = "These are cuts through a continuum, not natural groups"
        if natural.max() != NO_GROUP:
            text = f"The column has {natural.max() + 1} natural groups, and these cut through them"
        return f"{text}: a category near a border is much like those across it."

    def renamed(self, segment: int, name: str) -> Self:
        name = checked_name(name)
        if name in self.names and self.names.index(name) != segment:
            raise EmbedderError(f"Another segment is called {quoted(name)}. Merge, or rename it.")
        names = (*self.names[:segment], name, *self.names[segment + 1 :])
        return replace(self, names=names, chosen=self.chosen | {name})

    def moved(self, codes: Sequence[int] | np.ndarray, segment: int) -> Self:
        """Move categories to a segment. The number after the last segment makes a new one.

        A segment that is left empty is removed.
        """
        groups = self.groups.copy()
        groups[codes] = segment
        return self._regrouped(groups, [*self.names, None])

    def merged(self, segments: Iterable[int]) -> Self:
        """Merge segments into one, which keeps the first name among them that a person gave."""
        segments = sorted(segments)
        names: list[str | None] = list(self.names)
        chosen_names = (
            self.names[segment] for segment in segments if self.names[segment] in self.chosen
        )
        names[segments[0]] = next(chosen_names, None)
        groups = np.where(np.isin(self.groups, segments), segments[0], self.groups)
        return self._regrouped(groups, names)

    def split(self, segment: int) -> Self:
        """Split a segment in two by k-means. The larger half keeps a name that a person gave."""
        members, name = self.members(segment), self.names[segment]
        if len(members) < 2:
            raise EmbedderError(f"{quoted(name)} has one category, so it cannot be split.")
        halves = kmeans.cut(self.space.points[members], self.space.weights[members], 2)
        larger = np.bincount(halves, self.space.weights[members]).argmax()
        groups = self.groups + (self.groups > segment)
        groups[members[halves != larger]] += 1
        names = [name if name in self.chosen else None, None]
        return self._regrouped(groups, [*self.names[:segment], *names, *self.names[segment + 1 :]])

    def _regrouped(self, groups: np.ndarray, names: Sequence[str | None]) -> Self:
        """Return these groups without the empty ones, and with a suggestion for each name that is
        None.
        """
        used, groups = np.unique(groups, return_inverse=True)
        if len(used) > MAX_SEGMENTS:
            raise EmbedderError(f"There can be {MAX_SEGMENTS} segments at most. Merge some first.")
        named = suggested_names(self.space, groups, [names[segment] for segment in used])
        return replace(self, groups=groups, names=named)


def checked_name(text: str) -> str:
    """Return a name with its white space tidied, or raise an error if it is empty or too long."""
    name = " ".join(text.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise EmbedderError(f"A name needs 1 to {MAX_NAME_LENGTH} characters, not {len(name):,}.")
    return name


def _variance_kept(space: Space, groups: np.ndarray) -> float:
    """Return the share of the weighted variance among the categories that lies between
    groups (R²).
    """
    left = kmeans.variance_left(space.points, space.weights, groups)
    return float(np.clip(1 - left / space.variance, 0, 1)) if space.variance > TINY else 1.0


def _follows_natural_groups(groups: np.ndarray, natural: np.ndarray) -> bool:
    """Return whether every segment consists, nearly, of whole natural groups."""
    grouped = natural != NO_GROUP
    if not grouped.any() or groups.max() > natural.max():
        return False
    shared = np.zeros((natural.max() + 1, groups.max() + 1))
    np.add.at(shared, (natural[grouped], groups[grouped]), 1)
    fills_all = len(set(shared.argmax(axis=1))) == shared.shape[1]
    return fills_all and bool(shared.max(axis=1).sum() >= MIN_AGREEMENT * grouped.sum())


def most_segments(column: Column, min_size: int = 1) -> int:
    """Return the largest number of segments that a column can be cut into."""
    return min(MAX_SEGMENTS, len(column) // min_size)


def _check_sizes(column: Column, count: int | None, min_size: int) -> None:
    n = len(column)
    if not 1 <= min_size <= n:
        fact = f"A segment of {column.name} can hold 1 to {n:,} categories, not {min_size:,}."
        raise EmbedderError(Note(fact, "segment-size", Remedy("Choose another size", "min_size")))
    most = most_segments(column, min_size)
    if count is not None and not 1 <= count <= most:
        sized = f" of {min_size:,} or more" if min_size > 1 else ""
        fact = (
            f"The {n:,} categories of {column.name} make 1 to {most} segments{sized}, not {count}."
        )
        raise EmbedderError(Note(fact, "segment-count", Remedy("Choose another number", "count")))


def curve(space: Space, count: int | None = None, min_size: int = 1) -> Curve:
    """Return the variance kept by each number of segments, up to at least `count`.

    The suggestion is the number of natural groups if k-means finds those. Otherwise it is the
    number after which another segment adds little.
    """
    _check_sizes(space.column, count, min_size)
    length = min(most_segments(space.column, min_size), max(CURVE_LENGTH, (count or 0) + 2))
    cuts = [kmeans.cut(space.points, space.weights, n, min_size) for n in range(1, length + 1)]
    kept, natural = [_variance_kept(space, groups) for groups in cuts], space.natural_groups()
    n_natural = int(natural.max()) + 1
    if 2 <= n_natural <= len(cuts) and _follows_natural_groups(cuts[n_natural - 1], natural):
        return Curve(tuple(kept), n_natural)
    last = min(CURVE_LENGTH, len(kept))
    enough = (n for n in range(2, last) if kept[n] - kept[n - 1] < MIN_GAIN)
    return Curve(tuple(kept), next(enough, last))


def segment(space: Space, count: int | None = None, min_size: int = 1) -> Segmentation:
    """Cut a column into `count` segments, or into the suggested number, with the highest first.

    `min_size` is the fewest categories that a segment may have.
    """
    count = None if count is None else whole_number(count, "count")
    min_size = whole_number(min_size, "min_size")
    _check_sizes(space.column, count, min_size)
    count = curve(space, None, min_size).suggested if count is None else count
    groups = in_order(space, kmeans.cut(space.points, space.weights, count, min_size))
    return Segmentation(space, groups, suggested_names(space, groups, [None] * count))
