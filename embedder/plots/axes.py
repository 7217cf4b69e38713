"""Name a map's axes from the data where a name fits, as in "higher sales".

A name is a claim about the categories at the axis's two ends, and must pass the significance test
like any other claim. It must also describe the map: position along the axis has to correlate
closely with the figure that it names.
"""

from dataclasses import dataclass

import numpy as np

from embedder.analysis import claim_text, claims, figure_text
from embedder.analysis.claim_text import Finding
from embedder.analysis.claims import Claim, Sides
from embedder.analysis.findings import is_nameable
from embedder.analysis.profiles import cells, main_output, profile
from embedder.analysis.statements import Statement
from embedder.analysis.traits import Trait, as_name, traits
from embedder.plots.projection import Projection
from embedder.runs import Column, TargetColumn, View
from embedder.runs.facts import JOINT_NAME

# At this correlation, the figure explains about two thirds of the variance along the axis.
MIN_CORRELATION = 0.8
# Fewer points than this would fit almost any name.
MIN_POINTS = 4
# An end of an axis starts this many standard deviations from the mean.
END = 0.5
# An axis of a profile blends several columns, so each of them follows it less closely.
MIN_TRAIT_CORRELATION = 0.62
N_MEMBERS = 2


@dataclass(frozen=True)
class Axis:
    """The names of an axis's two ends, and the finding that they rest on."""

    low: str
    high: str
    finding: Statement | None


def _correlation(positions: np.ndarray, values: np.ndarray) -> float:
    """Return Pearson's correlation over the known values, or 0 if too few are known or vary."""
    known = np.isfinite(values)
    if known.sum() < max(MIN_POINTS, len(values) / 2):
        return 0.0
    if not (values[known].std() and positions[known].std()):
        return 0.0
    return float(np.corrcoef(positions[known], values[known])[0, 1])


def _level_name(ends: Sides, codes: np.ndarray, positions: np.ndarray) -> Axis | None:
    """Return a name such as "higher sales", if the axis follows the level of the target."""
    column, figures = ends.column, profile(ends.column, ends.output)
    fit = _correlation(positions, column.family.positions(figures.level[codes]))
    plain = _correlation(positions, np.argsort(np.argsort(figures.actual[codes])).astype(float))
    claim = (
        claims.level(ends)
        if np.sign(fit) * plain >= MIN_CORRELATION
        else claims.adjusted_level(ends)
    )
    if abs(fit) < MIN_CORRELATION or claim is None or claim.estimate * fit < 0:
        return None
    what = figure_text.figure_name(column.target, ends.output)
    adjusted = "adjusted " if claim.kind == "adjusted" else ""
    low, high = (f"{word} {adjusted}{what}" for word in ("lower", "higher")[:: int(np.sign(fit))])
    return Axis(low, high, Finding(lambda _: high, claim))


def _response_correlation(claim: Claim, codes: np.ndarray, positions: np.ndarray) -> float:
    """Return the correlation of the positions with the response that the claim describes.

    A category's response is its mean over the claim's levels minus its mean over all levels, on the
    link scale and after centring each level. The result is positive if it agrees with the claim.
    """
    column = claim.column
    grid = np.ma.masked_invalid(
        column.family.linked(cells(column, claim.breakdown.column, claim.output).level[codes])
    )
    grid = grid - grid.mean(axis=0)
    response = grid[:, list(claim.levels)].mean(axis=1) - grid.mean(axis=1)
    return float(np.sign(claim.estimate)) * _correlation(positions, response.filled(np.nan))


def _response_words(claim: Claim, sign: int = 1) -> str:
    word = "more" if sign * claim.estimate > 0 else "less"
    of_class = claim_text.of_class(claim.column, claim.output, " {}")
    return f"{word}{of_class} when {claim_text.occasion(claim)}"


def _response_name(ends: Sides, codes: np.ndarray, positions: np.ndarray) -> Axis | None:
    """Return a name such as "more when hour is 8", if the axis follows such a response."""
    for claim in claims.responses(ends):
        if (
            is_nameable(claim.breakdown)
            and _response_correlation(claim, codes, positions) >= MIN_CORRELATION
        ):
            return Axis(
                _response_words(claim, -1), _response_words(claim), Finding(_response_words, claim)
            )
    return None


def _trait_names(
    column: Column, ends: tuple[list[int], ...], codes: np.ndarray, positions: np.ndarray
) -> Axis | None:
    """Name each end by the traits of its categories that the axis follows most closely."""
    named: list[list[Trait]] = []
    for sign, (first, second) in zip((1, -1), (ends, ends[::-1]), strict=True):
        scored = []
        for trait in traits(column, first, second):
            values = column.blocks[trait.measure].means[codes, trait.feature]
            fit = sign * np.sign(trait.size) * _correlation(positions, values)
            scored += [(fit * trait.prominence, trait)] if fit >= MIN_TRAIT_CORRELATION else []
        named.append([trait for _, trait in sorted(scored, key=lambda pair: -pair[0])])
    high, low = map(as_name, named)
    every = named[0] + named[1]
    return Axis(low, high, every[0].worded(against="the other end")) if every else None


def _member_names(column: Column, codes: np.ndarray, positions: np.ndarray) -> Axis:
    """Name each end of the joint map by the categories that pull on it most."""
    ranked = codes[np.argsort(column.counts[codes] * positions * np.abs(positions))]
    low, high = (
        ", ".join(column.names[code] for code in end[:N_MEMBERS]) for end in (ranked, ranked[::-1])
    )
    return Axis(low, high, None)


def _name(column: Column, view: View, codes: np.ndarray, positions: np.ndarray) -> Axis | None:
    centred = positions - positions.mean()
    far, near = (codes[sign * centred > END * centred.std()].tolist() for sign in (1, -1))
    if not (far and near):
        return None
    if column.name == JOINT_NAME:
        return _member_names(column, codes, centred)
    if isinstance(column, TargetColumn) and view != "profile":
        ends = Sides.picked(column, main_output(column), far, near)
        name = _level_name(ends, codes, positions) if view == "effect" else None
        return name or _response_name(ends, codes, positions)
    return _trait_names(column, (far, near), codes, positions)


def named_axes(
    column: Column, view: View, projection: Projection, codes: np.ndarray
) -> list[Axis | None]:
    """Return the name of each axis of the projection of `codes`, or None where none fits.

    The axes of t-SNE have no meaning, and so no names.
    """
    placed, axes = ~column.rare[codes], list[Axis | None]()
    can_name = view != "weights" and column.can_be_read(view) and projection.method == "pca"
    if not can_name or placed.sum() < MIN_POINTS:
        return [None] * projection.points.shape[1]
    for positions in projection.points[placed].T:
        axis = _name(column, view, codes[placed], positions)
        is_taken = axis and any(other and other.high == axis.high for other in axes)
        axes.append(None if is_taken else axis)
    return axes


def axis_titles(axes: list[Axis | None], projection: Projection) -> list[str]:
    """Return the title at each axis's high end: its name if it has one, or else a technical one."""
    pairs = zip(axes, projection.axis_titles, strict=True)
    return [(f"{axis.high} →" if axis.high else "") if axis else title for axis, title in pairs]
