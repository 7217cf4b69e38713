"""A name for each segment, from what sets it apart from the rest beyond chance."""

import re
from collections.abc import Iterator, Sequence
from functools import singledispatch

import numpy as np

from embedder.analysis import claim_text, claims, figure_text
from embedder.analysis.claims import Claim, Sides
from embedder.analysis.cooccurrence_explainer import cooccurrence_explainer_for
from embedder.analysis.profiles import main_output, profile
from embedder.analysis.segments.space import (
    TINY,
    CooccurrenceSpace,
    Space,
    TargetSpace,
    plain_positions,
)
from embedder.network.encoding.categories import unused_name
from embedder.runs import Column

# A segment's level, in standard deviations of the categories' levels. A normal column then has
# a tenth of its rows at either end, and a quarter in each of the other three.
LEVELS = ((1.25, "Very high"), (0.35, "High"), (-0.35, "Middle"), (-1.25, "Low"))
LOWEST = "Very low"
MAX_TRAITS = 2
# The ends of a number's range are written plainly. A mean has commas, so "2009 to 2016" is none.
_RANGE = re.compile(r"(-?[\d.]+) to (-?[\d.]+)")
_MEAN = r"(-?\d{1,3}(?:,\d{3})*(?:\.\d+)?%?)"
_MEANS = re.compile(rf"^{_MEAN} to {_MEAN}(?: |$)|^{_MEAN}$|^(\d+\.\d%) |\(mean {_MEAN}\)")


def against_the_rest(space: TargetSpace, members: np.ndarray) -> Sides:
    column = space.column
    rest = np.setdiff1d(np.arange(len(column)), members, assume_unique=True)
    sides = members.tolist(), (rest if len(rest) else members).tolist()
    return Sides.picked(column, main_output(column), *sides)


def traits(sides: Sides) -> list[Claim]:
    """The strongest response to each of a few columns."""
    by_column: dict[str | None, Claim] = {}
    for claim in claims.responses(sides):
        by_column.setdefault(claim.across, claim)
    return list(by_column.values())[:MAX_TRAITS]


def _standings(space: TargetSpace, groups: np.ndarray) -> np.ndarray:
    """(2, n_segments): the level that the view goes by, then the plain one, both standardised."""
    column, weights = space.column, space.weights
    own = profile(column, main_output(column))
    plain = plain_positions(column)[:, main_output(column)]
    adjusted = np.where(np.isfinite(own.level), column.family.positions(own.level), plain)
    found = []
    for levels in (plain if space.view == "actual" else adjusted, plain):
        centred = levels - weights @ levels / weights.sum()
        means = np.bincount(groups, weights * centred) / np.bincount(groups, weights)
        found.append(means / np.sqrt(max(weights @ centred**2, TINY)))
    return np.array(found)


@singledispatch
def _ranks(space: Space, groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups, space.weights)


@_ranks.register
def _(space: TargetSpace, groups: np.ndarray) -> np.ndarray:
    return np.asarray(_standings(space, groups)[0])


def in_order(space: Space, groups: np.ndarray) -> np.ndarray:
    """The same groups, numbered from the highest down or, with no target, from the largest."""
    return np.argsort(np.argsort(-_ranks(space, groups), kind="stable"))[groups]


def _level_word(sides: Sides, standing: float, plain: float) -> str:
    """Empty where the rows do not bear it out. "High" alone would be false of a segment whose
    plain mean is low."""
    word = next((word for floor, word in LEVELS if standing >= floor), LOWEST)
    named = word + claim_text.of_class(sides.column, sides.output, " in {}")
    if word == "Middle":
        return named if abs(plain) < LEVELS[0][0] and not sides.column.facts.is_untested else ""
    for claim, text in (
        (claims.level(sides), named),
        (claims.adjusted_level(sides), f"{named} once adjusted"),
    ):
        if claim and claim.estimate * standing > 0:
            return text
    return ""


def _band(sides: Sides) -> str:
    """The range of its members' plain figures, such as "41,200 to 58,900"."""
    column, members = sides.column, np.array(sides.first)
    means = column.means[members, sides.output]
    ends = (figure_text.amount(column.target, end) for end in (means.min(), means.max()))
    return " to ".join(dict.fromkeys(ends)) + claim_text.of_class(column, sides.output, " {}")


def has_exact_figure(name: str, column: Column) -> bool:
    """Whether a name has a figure of over two digits, in a form that only suggested names use.

    It goes by the form, since saved segments do not say who named them.
    """
    ranges = {level for b in column.facts.breakdowns if b.spans for level in b.levels}
    ends = {end for level in ranges for end in level.split(" to ")}
    figures = [end for pair in _RANGE.findall(name) for end in pair if end in ends]
    figures += [figure for parts in _MEANS.findall(name) for figure in parts]
    return any(len(re.sub(r"\D", "", figure).strip("0")) > 2 for figure in figures)


@singledispatch
def _drafts(space: Space, groups: np.ndarray, wanted: list[int]) -> Iterator[tuple[str, str]]:
    """For each wanted segment, a name or none, and what tells it from another of that name."""
    raise NotImplementedError


@_drafts.register
def _(space: TargetSpace, groups: np.ndarray, wanted: list[int]) -> Iterator[tuple[str, str]]:
    standings, target = _standings(space, groups), space.column.target
    for at in wanted:
        sides, words = against_the_rest(space, np.flatnonzero(groups == at)), []
        if space.view == "actual":
            words = [_band(sides)]
        elif not space.is_noise:
            level = _level_word(sides, *standings[:, at]) if space.view == "effect" else ""
            words = [level, *map(claim_text.trait, traits(sides))]
        mean = figure_text.figure(target, sides.actual()[0].value, np.inf) * (
            space.view == "effect"
        )
        yield ", ".join(filter(None, words)), f" (mean {mean})" if mean else ""


@_drafts.register
def _(space: CooccurrenceSpace, groups: np.ndarray, wanted: list[int]) -> Iterator[tuple[str, str]]:
    for at in wanted:
        members = tuple(np.flatnonzero(groups == at).tolist())
        yield (
            "" if space.is_noise else cooccurrence_explainer_for(space.column).name_for(members),
            "",
        )


def suggested_names(
    space: Space, groups: np.ndarray, given: Sequence[str | None]
) -> tuple[str, ...]:
    """A name such as "High, strong on promotion" for each segment that is not given one. Where
    nothing clear sets it apart, that is "Segment 3"."""
    unnamed = [at for at, name in enumerate(given) if name is None]
    drafts = {
        at: (name[0].upper() + name[1:] if name else f"Segment {at + 1}", figure)
        for at, (name, figure) in zip(unnamed, _drafts(space, groups, unnamed), strict=True)
    }
    names, wanted = list(given), [*given, *(name for name, _ in drafts.values())]
    for at, (name, figure) in drafts.items():
        names[at] = unused_name(name + figure * (wanted.count(name) > 1), [*filter(None, names)])
    return tuple(map(str, names))
