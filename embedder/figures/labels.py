"""Chooses which labels to show, and on which side of their points. Plotly lets them pile up."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

CHARACTER_WIDTH = 7.0
LINE_HEIGHT = 14.0
CLEARANCE = 7.0
MAX_TRIED = 400
MAX_AVOIDED = 2_000
MAX_SHOWN = 60
CROWD = 25
# The share of a label that points may cover before it is hard to read.
MAX_COVERED = 0.15
SIDES = {
    "top center": (0, 1),
    "bottom center": (0, -1),
    "middle right": (1, 0),
    "middle left": (-1, 0),
    "top right": (1, 1),
    "bottom left": (-1, -1),
    "top left": (-1, 1),
    "bottom right": (1, -1),
}


def text_width(text: str) -> float:
    return CHARACTER_WIDTH * sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _overlap(centres: np.ndarray, half: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The area that each candidate shares with `boxes`: (x, y, half width, half height)."""
    reach = half + boxes[:, 2:] - np.abs(centres[:, None] - boxes[:, :2])
    return np.clip(reach, 0, 2 * np.minimum(half, boxes[:, 2:])).prod(axis=2).sum(axis=1)


def place_labels(
    pixels: np.ndarray, texts: Sequence[str], n_required: int, n_pressing: int
) -> dict[int, str]:
    """Position to side, for the labels that fit. They come most wanted first.

    The first `n_required` show in any case, on their least crowded side. The first
    `n_pressing` may cover points but no labels, and the rest need a nearly clear place.
    """
    directions = np.array(list(SIDES.values()))
    points = np.pad(pixels[:MAX_AVOIDED], [(0, 0), (0, 2)], constant_values=4.0)
    taken = np.empty((0, 4))
    placed: dict[int, str] = {}
    # The thick of a crowd is passed over at a glance, since a control must answer at once.
    crowds = KDTree(points[:, :2]).query_ball_point(pixels[: len(texts)], 20, return_length=True)
    for at, text in enumerate(texts[:MAX_TRIED]):
        if at >= n_required and (
            len(placed) == MAX_SHOWN or (at >= n_pressing and crowds[at] > CROWD)
        ):
            continue
        half = np.array([text_width(text) + 4, LINE_HEIGHT]) / 2
        centres = pixels[at] + directions * (half + CLEARANCE)
        near = points[(np.abs(points[:, :2] - pixels[at]) < 2 * (half + CLEARANCE)).all(axis=1)]
        on_labels, on_points = _overlap(centres, half, taken), _overlap(centres, half, near)
        best = int((10 * on_labels + on_points).argmin())
        is_clear = at < n_pressing or on_points[best] <= MAX_COVERED * 4 * half.prod()
        if at < n_required or (is_clear and on_labels[best] == 0):
            placed[at] = list(SIDES)[best]
            taken = np.vstack([taken, [*centres[best], *half]])
    return placed
