"""Suggests a name for each segment, from the ways in which it differs significantly
from the rest.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from embedder.analysis import claim_text, claims, figure_text
from embedder.analysis.claims import Claim, Sides, rest_of
from embedder.analysis.groups import group_codes
from embedder.analysis.profiles import main_output, profile
from embedder.analysis.segments.space import (
    TINY,
    Space,
    TargetSpace,
    plain_positions,
    space_of,
)
from embedder.analysis.traits import as_name
from embedder.analysis.traits import traits as profile_traits
from embedder.base.text import capitalised
from embedder.network.encoding.categories import unused_name
from embedder.runs import BasketColumn, Column, TargetColumn, View

# The limits are in standard deviations of the categories' levels. If those are normal, a tenth of
# the rows lie in the band at either end, and a quarter in each of the other three.
LEVELS = ((1.25, "Very high"), (0.35, "High"), (-0.35, "Middle"), (-1.25, "Low"))
LOWEST = "Very low"
MAX_TRAITS = 2
# In a column of so few categories, a group is best known by its members.
FEW = 12
# The ends of a number's range are written plainly. A mean has commas, so "2009 to 2016" is none.
_RANGE = re.compile(r"(-?[\d.]+) to (-?[\d.]+)")
_MEAN = r"(-?\d{1,3}(?:,\d{3})*(?:\.\d+)?%?)"
_MEANS = re.compile(rf"^{_MEAN} to {_MEAN}(?: |$)|^{_MEAN}$|^(\d+\.\d%) |\(mean {_MEAN}\)")


def against_the_rest(column: TargetColumn, members: np.ndarray) -> Sides:
    """Return a segment's members and all the other categories as sides to compare."""
    rest = np.setdiff1d(np.arange(len(column)), members, assume_unique=True)
    sides = members.tolist(), (rest if len(rest) else members).tolist()
    return Sides.picked(column, main_output(column), *sides)


def traits(sides: Sides) -> list[Claim]:
    """Return the strongest response to each of a few other columns."""
    by_column: dict[str | None, Claim] = {}
    for claim in claims.responses(sides):
        by_column.setdefault(claim.across, claim)
    return list(by_column.values())[:MAX_TRAITS]


def _standardised_levels(space: TargetSpace, groups: np.ndarray) -> np.ndarray:
    """Return the segments' standardised levels, in the shape (2, n_segments).

    The first row has the level that the view uses, and the second has the plain level.
    """
    column, weights = space.column, space.weights
    figures = profile(column, main_output(column))
    plain = plain_positions(column)[:, main_output(column)]
    adjusted = np.where(np.isfinite(figures.level), column.family.positions(figures.level), plain)
    standings = []
    for levels in (plain if space.view == "actual" else adjusted, plain):
        centred = levels - weights @ levels / weights.sum()
        means = np.bincount(groups, weights * centred) / np.bincount(groups, weights)
        standings.append(means / np.sqrt(max(weights @ centred**2, TINY)))
    return np.array(standings)


def in_order(space: Space, groups: np.ndarray) -> np.ndarray:
    """Renumber the groups from the highest level down or, with no target, from the largest."""
    if isinstance(space, TargetSpace):
        keys = _standardised_levels(space, groups)[0]
    else:
        keys = np.bincount(groups, space.weights)
    return np.argsort(np.argsort(-keys, kind="stable"))[groups]


def _level_word(sides: Sides, standing: float, plain: float) -> str:
    """Return words such as "High sales" for a segment's level, or nothing unless its actual
    figure agrees.
    """
    column, figures = sides.column, [figure.value for figure in sides.actual()]
    word, plain_word = (
        next((word for floor, word in LEVELS if level >= floor), LOWEST)
        for level in (standing, plain)
    )
    what = claim_text.of_class(column, sides.output, "in {}") or figure_text.shortened(
        column.target.title
    )
    if word == "Middle":
        is_middle = plain_word == word and figures[0] * figures[1] >= 0
        return f"{word} {what}" if is_middle and not column.facts.is_untested else ""
    claim = claims.level(sides)
    agrees = claim and claim.estimate * standing > 0 and plain_word != "Middle"
    return f"{plain_word} {what}" if agrees else ""


def _range_text(sides: Sides) -> str:
    """Return the range of the members' plain figures, such as "41,200 to 58,900"."""
    column, members = sides.column, np.array(sides.first)
    means = column.means[members, sides.output]
    ends = (figure_text.amount(column.target, end) for end in (means.min(), means.max()))
    return " to ".join(dict.fromkeys(ends)) + claim_text.of_class(column, sides.output, " {}")


def has_exact_figure(name: str, column: Column) -> bool:
    """Return whether a name has a figure of over two digits, in a form that suggested names use.

    Only the form can tell, since saved segments do not record who named them.
    """
    ranges = {level for b in column.facts.breakdowns if b.spans for level in b.levels}
    ends = {end for level in ranges for end in level.split(" to ")}
    figures = [end for pair in _RANGE.findall(name) for end in pair if end in ends]
    figures += [figure for parts in _MEANS.findall(name) for figure in parts]
    return any(len(re.sub(r"\D", "", figure).strip("0")) > 2 for figure in figures)


def _target_names(
    space: TargetSpace, groups: np.ndarray, wanted: list[int]
) -> Iterator[tuple[str, str]]:
    """Yield a name for each wanted segment, and a suffix to add if another has the same name."""
    standings, target = _standardised_levels(space, groups), space.column.target
    for segment in wanted:
        sides, words = against_the_rest(space.column, np.flatnonzero(groups == segment)), []
        if space.view == "actual":
            words = [_range_text(sides)]
        elif not space.is_noise:
            level = _level_word(sides, *standings[:, segment]) if space.view == "effect" else ""
            words = [level, *map(claim_text.trait, traits(sides))]
        typical = _after_members(space.column, sides.first)
        mean = figure_text.figure(target, sides.actual()[0].value, np.inf)
        yield (
            ", ".join(filter(None, words)) or ("" if space.is_noise else typical),
            f" (mean {mean})" if mean and space.view == "effect" else f" ({typical})",
        )


def _after_members(column: Column, codes: Sequence[int]) -> str:
    """Name some categories after the commonest of them. That claims nothing, so needs no test."""
    largest = sorted(codes, key=lambda code: -column.cases[code])[:2]
    names = claim_text.members(column, tuple(largest))
    return f"like {names}" if len(codes) > 2 else names


def _name_without_target(space: Space, codes: Sequence[int]) -> tuple[str, str]:
    """Name some categories by what sets their rows apart, or else after their commonest."""
    column, typical = space.column, _after_members(space.column, codes)
    is_of_baskets = isinstance(column, BasketColumn) and space.view != "profile"
    found = [] if is_of_baskets else profile_traits(column, codes, rest_of(column, codes))
    suffix = typical
    if found and not found[0].levels and not found[0].texts[0].isdigit():
        suffix = f"mean {figure_text.round_number(found[0].values[0], 2)}"
    return as_name(found) or typical, f" ({suffix})"


def _base_names(space: Space, groups: np.ndarray, wanted: list[int]) -> Iterator[tuple[str, str]]:
    if isinstance(space, TargetSpace):
        return _target_names(space, groups, wanted)
    members = (np.flatnonzero(groups == segment).tolist() for segment in wanted)
    return (("", "") if space.is_noise else _name_without_target(space, codes) for codes in members)


def group_names(column: Column, view: View) -> tuple[str, ...]:
    """Return a short name for each of the map's groups."""
    if not (sets := group_codes(column, view)):
        return ()
    if isinstance(column, TargetColumn) and view != "profile" and len(column) <= FEW:
        return tuple(claim_text.members(column, codes) for codes in sets)
    groups = np.full(len(column), len(sets))
    for number, codes in enumerate(sets):
        groups[list(codes)] = number
    space = space_of(column, "effect" if view == "weights" else view, column.chosen_measures)
    # The rare categories, which are in no group, come last.
    return suggested_names(space, groups, [None] * len(sets))


def _traits_in(name: str) -> frozenset[str]:
    return frozenset(name.casefold().split(", "))


def suggested_names(
    space: Space, groups: np.ndarray, given: Sequence[str | None]
) -> tuple[str, ...]:
    """Return a name for each segment, with a suggestion wherever `given` has None.

    A suggestion reads like "High sales, strong on promotion", or "Like A and B" if nothing clear
    sets it apart. Segments of noise are only numbered.
    """
    unnamed = [segment for segment, name in enumerate(given) if name is None]
    proposed = {
        segment: (capitalised(name) or f"Segment {segment + 1}", figure)
        for segment, (name, figure) in zip(
            unnamed, _base_names(space, groups, unnamed), strict=True
        )
    }
    # The same traits in another order make no other name.
    names = list(given)
    wanted = Counter(
        _traits_in(name) for name in (*filter(None, given), *(n for n, _ in proposed.values()))
    )
    for segment, (name, figure) in proposed.items():
        suffix = figure if wanted[_traits_in(name)] > 1 else ""
        names[segment] = unused_name(name + suffix, [*filter(None, names)])
    return tuple(map(str, names))
