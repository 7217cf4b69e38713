"""Name a map's axes from the data where a name fits, as in "higher sales".

A name is a claim about the categories at the axis's two ends, and must pass the significance test
like any other claim. It must also describe the map: position along the axis has to correlate
closely with the figure that it names.
"""

from functools import singledispatch

import numpy as np

from embedder.analysis import claim_text, claims, figure_text
from embedder.analysis.claim_text import Finding
from embedder.analysis.claims import Claim, Sides
from embedder.analysis.findings import is_nameable
from embedder.analysis.profiles import cells, main_output, profile
from embedder.plots.projection import Projection
from embedder.runs import Column, TargetColumn, View

# At this correlation, the figure explains about two thirds of the variance along the axis.
MIN_CORRELATION = 0.8
# Fewer points than this would fit almost any name.
MIN_POINTS = 4
# An end of an axis starts this many standard deviations from the mean.
END = 0.5


def _correlation(positions: np.ndarray, values: np.ndarray) -> float:
    """Return Pearson's correlation over the known values, or 0 if too few are known or vary."""
    known = np.isfinite(values)
    if known.sum() < max(MIN_POINTS, len(values) / 2):
        return 0.0
    if not (values[known].std() and positions[known].std()):
        return 0.0
    return float(np.corrcoef(positions[known], values[known])[0, 1])


def _level_name(ends: Sides, codes: np.ndarray, positions: np.ndarray) -> Finding | None:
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
    return Finding(lambda _: f"{'higher' if fit > 0 else 'lower'} {adjusted}{what}", claim)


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


def _response_words(claim: Claim) -> str:
    word = "more" if claim.estimate > 0 else "less"
    of_class = claim_text.of_class(claim.column, claim.output, " {}")
    return f"{word}{of_class} when {claim_text.occasion(claim)}"


def _response_name(ends: Sides, codes: np.ndarray, positions: np.ndarray) -> Finding | None:
    """Return a name such as "more when hour is 8", if the axis follows such a response."""
    for claim in claims.responses(ends):
        if (
            is_nameable(claim.breakdown)
            and _response_correlation(claim, codes, positions) >= MIN_CORRELATION
        ):
            return Finding(_response_words, claim)
    return None


@singledispatch
def axis_findings(
    column: Column, view: View, projection: Projection, codes: np.ndarray
) -> list[Finding | None]:
    """Return the finding that names each axis of the projection of `codes`, or None if none does.

    Names describe a target, so a run without one has none. Nor has t-SNE, whose axes have no
    meaning.
    """
    return [None] * projection.points.shape[1]


@axis_findings.register
def _(
    column: TargetColumn, view: View, projection: Projection, codes: np.ndarray
) -> list[Finding | None]:
    placed, names = ~column.rare[codes], list[Finding | None]()
    can_name = view != "weights" and column.is_readable and projection.method == "pca"
    if not can_name or placed.sum() < MIN_POINTS:
        return [None] * projection.points.shape[1]
    for positions in projection.points[placed].T:
        placed_codes, centred = codes[placed], positions - positions.mean()
        far, near = (
            placed_codes[sign * centred > END * centred.std()].tolist() for sign in (1, -1)
        )
        name = None
        if far and near:
            ends = Sides.picked(column, main_output(column), far, near)
            name = _level_name(ends, placed_codes, positions) if view == "effect" else None
            name = name or _response_name(ends, placed_codes, positions)
        is_taken = name and any(other and other.text == name.text for other in names)
        names.append(None if is_taken else name)
    return names


def axis_names(named: list[Finding | None], projection: Projection) -> list[str]:
    """Return each axis's title: its name if it has one, or else its technical title."""
    pairs = zip(named, projection.axis_titles, strict=True)
    return [f"{name.text} →" if name else title for name, title in pairs]
