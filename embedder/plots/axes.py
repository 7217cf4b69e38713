"""Names a picture's axes from the data, where a name fits: "higher sales", "more when hour is 8".

A name is a claim about the categories at the axis's two ends, and passes the gate like any other.
It must also describe the picture: position along the axis has to follow that figure closely.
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

# The figure then accounts for about two thirds of the spread along the axis.
MIN_FIT = 0.8
# Fewer points than this would fit almost any name.
MIN_POINTS = 4
# An end starts so many standard deviations from the middle.
END = 0.5


def _fit(positions: np.ndarray, values: np.ndarray) -> float:
    known = np.isfinite(values)
    if known.sum() < max(MIN_POINTS, len(values) / 2):
        return 0.0
    if not (values[known].std() and positions[known].std()):
        return 0.0
    return float(np.corrcoef(positions[known], values[known])[0, 1])


def _level_name(ends: Sides, codes: np.ndarray, positions: np.ndarray) -> Finding | None:
    column, figures = ends.column, profile(ends.column, ends.output)
    fit = _fit(positions, column.family.positions(figures.level[codes]))
    plain = _fit(positions, np.argsort(np.argsort(figures.actual[codes])).astype(float))
    claim = claims.level(ends) if np.sign(fit) * plain >= MIN_FIT else claims.adjusted_level(ends)
    if abs(fit) < MIN_FIT or claim is None or claim.estimate * fit < 0:
        return None
    what = figure_text.figure_name(column.target, ends.output)
    adjusted = "adjusted " * (claim.kind == "adjusted")
    return Finding(lambda _: f"{'higher' if fit > 0 else 'lower'} {adjusted}{what}", claim)


def _response_fit(claim: Claim, codes: np.ndarray, positions: np.ndarray) -> float:
    column = claim.column
    grid = np.ma.masked_invalid(
        column.family.linked(cells(column, claim.breakdown.column, claim.output).level[codes])
    )
    grid = grid - grid.mean(axis=0)
    response = grid[:, list(claim.levels)].mean(axis=1) - grid.mean(axis=1)
    return float(np.sign(claim.estimate)) * _fit(positions, response.filled(np.nan))


def _response_words(claim: Claim) -> str:
    word = "more" if claim.estimate > 0 else "less"
    of_class = claim_text.of_class(claim.column, claim.output, " {}")
    return f"{word}{of_class} when {claim_text.occasion(claim)}"


def _response_name(ends: Sides, codes: np.ndarray, positions: np.ndarray) -> Finding | None:
    for claim in claims.responses(ends):
        if is_nameable(claim.breakdown) and _response_fit(claim, codes, positions) >= MIN_FIT:
            return Finding(_response_words, claim)
    return None


@singledispatch
def axis_findings(
    column: Column, view: View, projection: Projection, codes: np.ndarray
) -> list[Finding | None]:
    """For each axis of the projection of `codes`. Names are about a target, and the axes of t-SNE
    have no meaning to name."""
    return [None] * projection.points.shape[1]


@axis_findings.register
def _(
    column: TargetColumn, view: View, projection: Projection, codes: np.ndarray
) -> list[Finding | None]:
    placed, found = ~column.rare[codes], list[Finding | None]()
    can_name = view != "weights" and column.is_readable and projection.method == "pca"
    if not can_name or placed.sum() < MIN_POINTS:
        return [None] * projection.points.shape[1]
    for positions in projection.points[placed].T:
        own, centred = codes[placed], positions - positions.mean()
        far, near = (own[sign * centred > END * centred.std()].tolist() for sign in (1, -1))
        name = None
        if far and near:
            ends = Sides.picked(column, main_output(column), far, near)
            name = _level_name(ends, own, positions) if view == "effect" else None
            name = name or _response_name(ends, own, positions)
        is_taken = name and any(other and other.text == name.text for other in found)
        found.append(None if is_taken else name)
    return found


def axis_names(named: list[Finding | None], projection: Projection) -> list[str]:
    """An axis that no name fits keeps its technical title."""
    pairs = zip(named, projection.axis_titles, strict=True)
    return [f"{found.text} →" if found else title for found, title in pairs]
